"""`--methods module:Class`: the space of a class that states its own."""

import inspect
from collections.abc import Mapping
from typing import Any

from raydax.errors import InputError
from raydax.methods.importing import imported
from raydax.methods.registry import is_taken
from raydax.spec.files import validated
from raydax.spec.space import Parameter, Space, load_space

ATTRIBUTE = "search_space"


def class_space(path: str, regression: bool) -> Space:
    """Its `search_space` has what a space file has under `parameters`.

    A class that predicts is the learner. Any other is the adapter, and unless it names a learner it
    gets the usual one, with the range of `C` that `coral` has.
    """
    found = imported(path, "method")
    stated = getattr(found, ATTRIBUTE, {})
    if not (isinstance(stated, Mapping) and all(isinstance(name, str) for name in stated)):
        raise InputError(
            f"{path}: `{ATTRIBUTE}` must be a dict by parameter, such as "
            '{"strength": {"low": 0.0, "high": 1.0}}'
        )
    stage, learner = "adapter", "regressor" if regression else "classifier"
    parameters: dict[str, Any] = {"adapter": path}
    if hasattr(found, "predict") and not hasattr(found, "transform"):
        stage, parameters = "learner", {learner: path}
    elif learner not in stated:
        parameters["C"] = load_space("coral").parameters["C"]
    # The class's own arguments are its own, even where another stage has one of that name.
    arguments = inspect.signature(found).parameters
    names = {n: f"{stage}.{n}" for n in stated if n in arguments and is_taken(n, stage)}

    def renamed(entry: Any) -> Any:
        if isinstance(entry, list | tuple):
            return list(map(renamed, entry))
        if isinstance(entry, dict) and isinstance(when := entry.get("when"), dict):
            return entry | {"when": {names.get(name, name): v for name, v in when.items()}}
        return entry

    own = {names.get(name, name): renamed(entry) for name, entry in stated.items()}
    content = {"description": (found.__doc__ or "").strip().partition("\n")[0]}
    space = content | {"parameters": parameters | own}
    return validated(Space, space, f"{path}.{ATTRIBUTE}", nested=Parameter)
