"""A user's own adapters and score functions, and how they reach the workers."""

import contextlib
import functools
import hashlib
import inspect
import pkgutil
import re
import sys
import textwrap
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from raydax.engine.captured import captured_digest
from raydax.errors import InputError
from raydax.store.code_digests import code_digests, imports_in, is_installed

# The import paths of what has no file that a worker could import.
_WITHOUT_FILE = ("__main__", "raydax.search.own_code:")


@dataclass(frozen=True)
class OwnCode:
    """paths: the import paths that the search names. objects: by path, those that have no file.

    modules: the files and package folders to upload. digests: of the user's source code, by import
    path and by file; and of the values that an object holds.
    """

    paths: list[str] = field(default_factory=list)
    modules: list[str] = field(default_factory=list)
    objects: dict[str, Any] = field(default_factory=dict)
    digests: dict[str, str] = field(default_factory=dict)


def allow_imports_from(folder: Path) -> None:
    if str(folder.resolve()) not in sys.path:
        sys.path.append(str(folder.resolve()))


def _place(module: object) -> Path | None:
    """A module's file, or a package's folder."""
    attributes = getattr(module, "__dict__", {})
    place = next(iter(attributes.get("__path__") or ()), attributes.get("__file__"))
    return Path(place).absolute() if isinstance(place, str) else None


def _modules_beside(packages: set[str]) -> list[str]:
    """These modules and the imported ones in their folders, which they may need; none installed."""
    places = {
        name: place
        for name, module in list(sys.modules.items())
        if "." not in name and name != "raydax" and (place := _place(module))
    }
    folders = {places[name].parent for name in packages & places.keys()}
    if "__main__" in packages and "__main__" not in places:  # a notebook
        folders.add(Path.cwd())
    return [
        str(place)
        for name, place in places.items()
        if place.parent in folders
        and name == place.name.removesuffix(".py")
        and not is_installed(place)
    ]


def _is_own(found: Any) -> bool:
    module = inspect.getmodule(found)
    place, name = _place(module), getattr(module, "__name__", "")
    return not (place and is_installed(place)) and not name.startswith("raydax.")


def _digest(found: Any, alone: bool) -> str | None:
    """Of the module that defines `found`, or of it `alone`: a script changes for other reasons."""
    if not _is_own(found):
        return None
    module = inspect.getmodule(found)
    with contextlib.suppress(OSError, TypeError):  # a notebook's class has no source
        source = inspect.getsource(found if alone or module is None else module)
        return hashlib.sha256(source.encode()).hexdigest()[:16]
    return None


def _modules_used(found: Any) -> set[str]:
    """By something that a script or a notebook defines: those that it or the script imports."""
    home = inspect.getmodule(found)
    values = list(vars(home).values()) if home and _is_own(found) else []
    names = {getattr(inspect.getmodule(value), "__name__", "") for value in values}
    with contextlib.suppress(OSError, TypeError):
        names.update(imports_in(textwrap.dedent(inspect.getsource(found))))
    return names - {"", getattr(home, "__name__", "")}


def find_own_code(import_paths: Iterable[str]) -> OwnCode:
    """What workers need beyond the installed packages. A path that doesn't resolve is refused."""
    paths, objects, digests, packages = list(dict.fromkeys(import_paths)), {}, {}, set()
    for path in paths:
        try:
            found = pkgutil.resolve_name(path)
        except Exception as error:
            raise InputError(f"{path!r} cannot be imported: {error}") from error
        if not callable(found):
            raise InputError(f"{path!r} is not a function or a class")
        if digest := _digest(found, alone=_in_script(path)):
            digests[path] = digest
        if _in_script(path):
            objects[path] = found
            if not isinstance(found, type) and (digest := captured_digest(found, _is_own)):
                digests[f"{path} (the values it holds)"] = digest
            inner = found.func if isinstance(found, functools.partial) else found
            digests |= code_digests(_modules_used(inner))
            path = getattr(inner, "__module__", None) or "__main__"
        else:
            digests |= code_digests([path.replace(":", ".")])
        packages.add(re.split("[.:]", path)[0])
    return OwnCode(paths, _modules_beside(packages) if packages else [], objects, digests)


def digests_now(recorded: dict[str, str]) -> dict[str, str]:
    """`OwnCode.digests` for the import paths among the `recorded`, as far as they still resolve."""
    digests: dict[str, str] = {}
    for path in recorded:
        if not (_in_script(path) or path.endswith(".py")):
            with contextlib.suppress(InputError):
                digests |= find_own_code([path]).digests
    return digests


def _in_script(path: str) -> bool:
    return path.startswith(_WITHOUT_FILE)
