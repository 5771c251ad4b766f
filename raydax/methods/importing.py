"""Finding the class or function that a space file names."""

import functools
import pkgutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import sklearn

from raydax.errors import InputError


def is_import_path(name: str) -> bool:
    return ":" in name or "." in name


@functools.cache
def imported(path: str, role: str) -> Callable[..., Any]:
    try:
        with sklearn.config_context():  # importing skada changes a global setting
            found = pkgutil.resolve_name(path)
    except (ImportError, AttributeError, ValueError, SyntaxError) as error:
        remedy = ". Run: pip install skada" if getattr(error, "name", "") == "skada" else ""
        if (module := path.rpartition(":")[0]).endswith(".py") or "/" in module:
            meant = f"{Path(module).stem}:{path.rpartition(':')[2]}"
            remedy = f". Write it as {meant}, and run from the file's folder or set PYTHONPATH."
        raise InputError(f"the {role} {path!r} cannot be imported: {error}{remedy}") from error
    if not callable(found):
        raise InputError(f"the {role} {path!r} is not a class: write it as module:Class")
    return found
