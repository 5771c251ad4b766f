"""Noticing that the user's own code has changed, by hashes of its source files.

The standard library's `modulefinder` would also walk every installed library that they import.
"""

import ast
import contextlib
import hashlib
import importlib.util
import site
import sys
import sysconfig
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path


def is_installed(place: Path) -> bool:
    installed = [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]
    return any(map(place.is_relative_to, installed))


def code_digests(modules: Iterable[str], own: Collection[str] = ()) -> dict[str, str]:
    """By file, as in `pack/helpers.py`: of these modules and of all that they import, in turn.

    The user's packages are those in `own`, or else all but the installed ones and the running
    script. Nothing is imported.
    """
    digests, waiting, seen = {}, list(modules), set()
    while waiting:
        if (module := waiting.pop()) in seen:
            continue
        seen.add(module)
        parent = module.rpartition(".")[0]
        waiting += filter(None, [parent])
        if file := _own_file(module, own):
            is_package = file.name == "__init__.py"
            source = file.read_bytes().replace(b"\r\n", b"\n")  # git may change the line ends
            name = module.replace(".", "/") + ("/__init__.py" if is_package else ".py")
            digests[name] = hashlib.sha256(source).hexdigest()[:16]
            waiting += imports_in(source, module if is_package else parent)
    return dict(sorted(digests.items()))


def changed_file(recorded: dict[str, str], modules: Iterable[str]) -> str | None:
    """The first of the `recorded` files that these modules now have with another content."""
    # A model's wheel installs them, and may be that of another model.
    own = {name.removesuffix(".py").partition("/")[0] for name in recorded}
    now = code_digests(modules, own) if recorded else {}
    return next((name for name in now if recorded.get(name, now[name]) != now[name]), None)


def imports_in(source: str | bytes, package: str = "") -> Iterator[str]:
    """All that may be a module in its import statements, also in those inside functions."""
    with contextlib.suppress(SyntaxError, ValueError):
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                with contextlib.suppress(ImportError):
                    base = importlib.util.resolve_name(
                        "." * node.level + (node.module or ""), package
                    )
                    yield from (f"{base}.{alias.name}" for alias in node.names)


def _own_file(module: str, own: Collection[str]) -> Path | None:
    top, *inner = module.split(".")
    if top in ("raydax", "__main__", *sys.stdlib_module_names):
        return None
    try:
        spec = importlib.util.find_spec(top)  # for a dotted name it would import the parents
    except (ImportError, ValueError):
        return None
    if spec is None:
        return None
    files = [] if inner or not spec.origin else [Path(spec.origin)]
    for place in (Path(folder, *inner) for folder in spec.submodule_search_locations or ()):
        files += [place / "__init__.py", place.parent / f"{place.name}.py"] if inner else []
    files = [file for file in files if (top in own if own else not is_installed(file.absolute()))]
    return next((file for file in files if file.suffix == ".py" and file.is_file()), None)
