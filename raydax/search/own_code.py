"""A user's own adapters and score functions, and how they reach the workers."""

import pkgutil
import re
import site
import sys
import sysconfig
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from raydax.errors import InputError

# Functions that were passed as objects live here, so that they too have an import path.
given = SimpleNamespace()


@dataclass(frozen=True)
class OwnCode:
    """modules: files and package folders to upload. objects: by import path, those with no file."""

    modules: list[str] = field(default_factory=list)
    objects: dict[str, Any] = field(default_factory=dict)


def import_path_of(function: Callable) -> str:
    name = re.sub(r"\W", "", getattr(function, "__name__", type(function).__name__))
    name = f"{name}_" if name == "lambda" else name
    setattr(given, name, function)
    return f"{__name__}:given.{name}"


def install(objects: dict[str, Any]) -> None:
    """In a worker: make these import paths resolve."""
    for path, value in objects.items():
        owner, name = re.split(r"[.:](?=\w+$)", path)
        setattr(pkgutil.resolve_name(owner), name, value)


def allow_imports_from(folder: Path) -> None:
    if str(folder.resolve()) not in sys.path:
        sys.path.append(str(folder.resolve()))


def find_own_code(import_paths: Iterable[str]) -> OwnCode:
    """What workers need beyond the installed packages. A path that doesn't resolve is refused."""
    installed = [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]
    code = OwnCode()
    for path in dict.fromkeys(import_paths):
        try:
            found = pkgutil.resolve_name(path)
        except Exception as error:
            raise InputError(f"{path!r} cannot be imported: {error}") from error
        if not callable(found):
            raise InputError(f"{path!r} is not a function or a class")
        if path.startswith(("__main__", __name__)):
            code.objects[path] = found
            path = getattr(found, "__module__", "__main__")
        package = re.split("[.:]", path)[0]
        if package in ("__main__", "raydax") or (module := sys.modules.get(package)) is None:
            continue
        place = next(iter(getattr(module, "__path__", [])), getattr(module, "__file__", None))
        if (
            place
            and place not in code.modules
            and not any(map(Path(place).is_relative_to, installed))
        ):
            code.modules.append(place)
    return code
