"""What raydax tells its user of bad input and failures, without a traceback."""

import contextlib
import difflib
import errno
import importlib.util
import os
import re
import sys
from collections import Counter
from collections.abc import Collection, Iterable
from pathlib import Path

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")
# By module, the packages of raydax's that go by another name.
_PACKAGES = {"arff": "liac-arff", "ot": "pot", "PIL": "pillow"}


class InputError(ValueError):
    """Bad input, as a `ValueError`. The message names the place, the cause and the remedy.

    A command ends with exit status 2.

    Examples
    --------
    >>> from raydax.search import run
    >>> run(protocol="sampled", pairs="blur:glaer")
    Traceback (most recent call last):
    raydax.errors.InputError: --pairs: unknown domain 'glaer'. Did you mean 'glare'? Valid: blur,
    bold, glare, grain.
    """


class NoLabels(InputError):
    """A source has none."""


class SearchError(RuntimeError):
    """The input was fine but the search could not go on, as a `RuntimeError`.

    A command ends with exit status 1.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from raydax import AutoAdapter
    >>> X, y = load_iris(return_X_y=True)
    >>> def broken(evidence):
    ...     raise ValueError("no score")
    >>> AutoAdapter("coral", trials=1, objective=broken).fit(X, y, X_target=X + 2)
    Traceback (most recent call last):
    raydax.errors.SearchError: no trial succeeded; the first failed with ValueError: no score
    """


def is_disk_fault(error: BaseException) -> bool:
    faults = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS, errno.EACCES)
    return isinstance(error, OSError) and error.errno in faults


def as_called(command: str) -> str:
    """How to run `command`, in the form that started this process."""
    started = getattr(getattr(sys.modules["__main__"], "__spec__", None), "name", "")
    if started == "raydax.__main__":
        return f"python -m raydax {command}"
    return f"python -m raydax.{command}" if started.startswith("raydax.") else f"raydax {command}"


def printable(text: str) -> str:
    """Users' text with no control characters that a terminal would obey."""
    return _CONTROL.sub(lambda found: repr(found[0])[1:-1], text)


def warn(text: str) -> None:
    print(printable(f"Warning: {text}"), file=sys.stderr)


def did_you_mean(name: object, valid: Iterable[str]) -> str:
    """A sentence that suggests the nearest valid name, after a space; empty if none is near."""
    names = {known.casefold(): known for known in valid}
    nearest = difflib.get_close_matches(str(name).casefold(), names, n=1, cutoff=0.5)
    return f" Did you mean {names[nearest[0]]!r}?" if nearest else ""


def unknown_name(kind: str, name: object, valid: Iterable[str], where: str = "") -> InputError:
    """The error for a misspelt name, with the nearest valid one."""
    names = list(dict.fromkeys(valid))
    message = f"{where}{': ' if where else ''}unknown {kind} {name!r}.{did_you_mean(name, names)}"
    if 1 < len(names) <= 12:
        message += f" Valid: {', '.join(names)}."
    return InputError(message)


def unknown_method(
    kind: str, name: str, valid: Iterable[str], where: str = "", own: str = "class"
) -> InputError:
    """`unknown_name`, with the remedy for a class or function without its module, or the reverse.

    The working folder's modules are looked through for one that defines it.
    """
    if name and os.path.isdir(name) and any(Path(name).glob("*.y*ml")):
        return not_a_file(Path(name), suffixes=(".yaml", ".yml"))
    error, stem = unknown_name(kind, name, valid, where), name.removesuffix(".py")
    if own == "class" and os.path.isfile(f"{name}.yaml"):
        return InputError(f"{error} A space file is named with its extension: {name}.yaml.")
    is_module = stem != name or os.path.isfile(f"{name}.py") or (own == "class" and name.islower())
    example = (
        f"{stem}:{'MyClass' if own == 'class' else 'my_function'}"
        if is_module
        else f"my_module:{name}"
    )
    definition = re.compile(rf"^(class|def) {re.escape(name)}\b", re.MULTILINE)
    for file in sorted(Path().glob("*.py"), reverse=True):
        with contextlib.suppress(OSError, ValueError):
            example = f"{file.stem}:{name}" if definition.search(file.read_text()) else example
    return InputError(f"{error} A {own} of your own is named with its module, as in {example}.")


def not_a_file(folder: Path, detail: str = "", suffixes: Collection[str] = ()) -> InputError:
    """The error for a folder where a file belongs, with a file in it that has such a suffix."""
    files = (f for f in sorted(folder.glob("[!.]*")) if set(suffixes) & set(f.suffixes[-2:]))
    example = next((f" in it, such as {file}" for file in files if file.is_file()), "")
    return InputError(f"{folder} is a folder{detail}. Name a file{example or ' instead'}.")


def not_installed(error: ModuleNotFoundError) -> str:
    """The end of a sentence about what lacks a module, as where a saved model was installed."""
    module = str(error.name).partition(".")[0]
    package = _PACKAGES.get(module, module)
    return f"needs the package {package}, which is not installed here. Run: pip install {package}"


def check_installed_whole() -> None:
    """Otherwise a search would find out only after its trials."""
    for module in ("optuna", "ray", "mlflow", "matplotlib"):
        if module not in sys.modules and not importlib.util.find_spec(module):
            raise SearchError(
                f"{module} is not installed, so this raydax only predicts and transforms. For all "
                "else, run in a checkout of raydax: pip install ."
            )


def warn_of_repeats(names: Iterable[str], where: str = "") -> None:
    """For names that take one value. The values go unsaid, since a URI may hold a password."""
    for name, count in Counter(names).items():
        if count > 1:
            repeat = f"{name} is given {'twice' if count == 2 else f'{count} times'}"
            place = f"{where}: " if where else ""
            warn(f"{place}{repeat}; only the last one counts.")
