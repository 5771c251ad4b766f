"""From a setting, a flat mapping of names to values, to a pipeline.

A name goes to the first stage that takes it: the pipeline, the scaler, the refinement, the learner,
the adapter. `adapter.NAME` always goes to the adapter. `dim` is the adapter's if it has one, and
otherwise that of a joint PCA before it.
"""

import functools
import inspect
import pkgutil
from collections.abc import Callable, Mapping
from typing import Any

import sklearn

from raydax.data.dataset import Kind
from raydax.errors import InputError, unknown_name
from raydax.methods.foreign import make_adapter
from raydax.methods.learners import CLASSIFIERS, REGRESSORS, Learner
from raydax.methods.pipeline import Pipeline
from raydax.methods.refinement import Refinement
from raydax.methods.scaling import SCALINGS, Scaler
from raydax.spec.adapters import ADAPTERS
from raydax.spec.space import Setting, Space, Value

PIPELINE_KEYS = ("adapter", "classifier", "regressor", "dim", "pca_dim", "unit_rows")
LEARNERS = {"classifier": CLASSIFIERS, "regressor": REGRESSORS}
DEFAULT_LEARNERS = {"classifier": "linear-svm", "regressor": "knn"}


@functools.cache
def _keys(stage: Any) -> tuple[str, ...]:
    return tuple(inspect.signature(stage).parameters)


@functools.cache
def adapter_class(name: str) -> Any:
    """A built-in adapter, or the class at an import path such as `my_module:MyAdapter`."""
    if name not in ADAPTERS and not set(name) & set(".:"):
        raise unknown_name("adapter", name, ADAPTERS)
    try:
        with sklearn.config_context():  # importing skada changes a global setting
            found = pkgutil.resolve_name(ADAPTERS.get(name, name))
    except (ImportError, AttributeError, ValueError, SyntaxError) as error:
        remedy = ". Install raydax[skada]." if getattr(error, "name", "") == "skada" else ""
        raise InputError(f"the adapter {name!r} cannot be imported: {error}{remedy}") from error
    if not callable(found):
        raise InputError(f"the adapter {name!r} is not a class: write it as module:Class")
    return found


def _role(kind: Kind) -> str:
    return "regressor" if kind == "regression" else "classifier"


def _learner_class(role: str, name: Value) -> Callable[..., Learner]:
    if name not in LEARNERS[role]:
        raise unknown_name(role, name, LEARNERS[role])
    return LEARNERS[role][str(name)]


def _route(setting: Mapping[str, Value], kind: Kind) -> dict[str, str]:
    """The stage that reads each name of the setting; names that none reads are left out."""
    role = _role(kind)
    learner = _learner_class(role, setting.get(role, DEFAULT_LEARNERS[role]))
    adapter_keys = _keys(adapter_class(str(setting.get("adapter", "none"))))
    unread = "classifier" if role == "regressor" else "regressor"
    stages = {
        "pipeline": [key for key in PIPELINE_KEYS if key != unread],
        "scaler": _keys(Scaler),
        "refinement": _keys(Refinement) if role == "classifier" else (),
        "learner": _keys(learner),
        "adapter": [*adapter_keys, *(f"adapter.{key}" for key in adapter_keys)],
    }
    routes = {key: stage for stage, keys in reversed(stages.items()) for key in keys}
    if "dim" in adapter_keys:
        routes["dim"] = "adapter"
    return {key: routes[key] for key in setting if key in routes}


def effective(setting: Setting, kind: Kind) -> Setting:
    """The part of a setting that its stages read."""
    return {key: setting[key] for key in _route(setting, kind)}


def build_pipeline(setting: Mapping[str, Value], kind: Kind, default_scaling: str) -> Pipeline:
    """`scaling: default`, or no scaling given, means the data's `default_scaling`."""
    given: dict[str, dict[str, Any]] = {
        stage: {} for stage in ("pipeline", "scaler", "refinement", "learner", "adapter")
    }
    for key, stage in _route(setting, kind).items():
        given[stage][key.removeprefix("adapter.")] = setting[key]
    own, role = given["pipeline"], _role(kind)
    if given["scaler"].get("scaling", "default") == "default":
        given["scaler"]["scaling"] = default_scaling
    return Pipeline(
        make_adapter(adapter_class(str(own.get("adapter", "none"))), given["adapter"]),
        _learner_class(role, own.get(role, DEFAULT_LEARNERS[role]))(**given["learner"]),
        scaler=Scaler(**given["scaler"]),
        pca_dim=own.get("dim", own.get("pca_dim")),
        unit_rows=own.get("unit_rows", False),
        refinement=Refinement(**given["refinement"]),
    )


def _check_own_adapter(space: Space, name: Value) -> None:
    """Make an adapter that is not built in, on its default setting."""
    setting = space.draw(lambda key, form: name if key == "adapter" else form.first)
    build_pipeline({**setting, "adapter": name}, "classification", "source")


def check_space(space: Space, where: str) -> None:
    """Refuse a name that no stage of the space reads, or a stage that does not exist."""
    try:
        valid = {*PIPELINE_KEYS, *_keys(Scaler), *_keys(Refinement)}
        for name in space.values("adapter"):
            keys = _keys(adapter_class(str(name)))
            valid.update(
                keys, (f"adapter.{key}" for key in keys if f"adapter.{key}" in space.parameters)
            )
        for role, default in DEFAULT_LEARNERS.items():
            for name in space.values(role) or [default]:
                valid.update(_keys(_learner_class(role, name)))
        for scaling in space.values("scaling"):
            if scaling not in ("default", *SCALINGS):
                raise unknown_name("scaling", scaling, ("default", *SCALINGS))
        for key in space.parameters:
            if key not in valid:
                raise unknown_name("parameter", key, sorted(valid))
        for name in space.values("adapter"):
            if name not in ADAPTERS:
                _check_own_adapter(space, name)
    except InputError as error:
        raise InputError(f"{where}: {error}") from error
