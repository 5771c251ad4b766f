"""Import paths for functions that are passed as objects. Folders store these paths."""

import re
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

from raydax.errors import InputError

given = SimpleNamespace()


def import_path_of(function: Callable) -> str:
    name = re.sub(r"\W", "", getattr(function, "__name__", type(function).__name__))
    name = f"{name}_" if name == "lambda" else name
    setattr(given, name, function)
    return f"{__name__}:given.{name}"


def _class_path(kind: type) -> str:
    if not kind.__qualname__.isidentifier():
        raise InputError(f"methods: define {kind.__name__} at the top of a module or a script")
    return f"{kind.__module__}:{kind.__name__}"


def with_import_paths(options: dict[str, Any]) -> dict[str, Any]:
    """The options, with a function that is the objective or the metric replaced by its path.

    So is a class that is a method.
    """
    paths: dict[str, Any] = {}
    methods = options.get("methods")
    if isinstance(methods := [methods] if isinstance(methods, type) else methods, list | tuple):
        paths["methods"] = [_class_path(m) if isinstance(m, type) else m for m in methods]
    if callable(objective := options.get("objective")):
        paths["objective"] = import_path_of(objective)
    if callable(metric := options.get("metric")):
        module, name = (getattr(metric, key, "<>") for key in ("__module__", "__qualname__"))
        if module == "__main__" or "<" in name:
            raise InputError(
                "metric: reports and MLflow compute it again later, so define it with def at the "
                "top of a module of its own, and import it"
            )
        paths["metric"] = f"{module}:{name}"
    return options | paths
