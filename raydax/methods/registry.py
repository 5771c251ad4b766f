"""From a setting, a flat mapping of names to values, to a pipeline.

A name goes to the first stage that takes it: the pipeline, the scaler, the refinement, the learner,
the adapter, the preparation. `learner.NAME` and `adapter.NAME` always go to those, and
`tca.NAME` goes to the adapter only if it is `tca`. `dim` is the adapter's if it has one, and
otherwise that of a joint PCA before it.
"""

import functools
import inspect
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from raydax.data.dataset import Kind
from raydax.errors import InputError, unknown_method, unknown_name
from raydax.features.views import VIEW_KEY, Views
from raydax.methods.foreign import make_adapter
from raydax.methods.importing import imported, is_import_path
from raydax.methods.learners.catalogue import DEFAULT_LEARNERS, learner_keys, make_learner, role_of
from raydax.methods.pipeline import Pipeline
from raydax.methods.preparation import Preparation
from raydax.methods.refinement import Refinement
from raydax.methods.scaling import SCALINGS, Scaler
from raydax.spec.space import Setting, Space, Value

# The built-in ones, by the name that a space file gives as `adapter`.
ADAPTERS: dict[str, str] = {
    "none": "raydax.methods.base:NoAdaptation",
    "pca": "raydax.methods.pca:PCAProjection",
    "coral": "raydax.methods.coral:CORAL",
    "gca1": "raydax.methods.gca:GCA",
    "gca2": "raydax.methods.gca:GCA2",
    "gca3": "raydax.methods.gca:GCA3",
    "cascaded-gca2": "raydax.methods.gca:CascadedGCA2",
    "cascaded-gca3": "raydax.methods.gca:CascadedGCA3",
    "dip": "raydax.methods.projections:DIP",
    "dip-cc": "raydax.methods.projections:DIPCC",
    "sie": "raydax.methods.projections:SIE",
    "sie-cc": "raydax.methods.projections:SIECC",
    "siss": "raydax.methods.selectors:SISS",
    "kmm": "raydax.methods.selectors:KMM",
    "kmm-lm": "raydax.methods.selectors:KMMLandmarks",
    "sa": "raydax.methods.subspaces:SubspaceAlignment",
    "gfs": "raydax.methods.subspaces:GFS",
    "gfk": "raydax.methods.subspaces:GFK",
    "tca": "raydax.methods.tca:TCA",
    "sstca": "raydax.methods.tca:SSTCA",
    "lm": "raydax.methods.landmarks:Landmarks",
    "dlda": "raydax.methods.dlda:DLDA",
    "jda": "raydax.methods.jda:JDA",
    "ot": "raydax.methods.transport:OptimalTransport",
}
SOURCES_KEY = "sources"
_OWN_KEYS = ("dim", "pca_dim", "unit_rows", "known_only", SOURCES_KEY)
# Under it, the pipeline is given the target as standards correct it.
CORRECTED_KEY = "corrected"
PIPELINE_KEYS = ("adapter", "classifier", "regressor", CORRECTED_KEY, *_OWN_KEYS)
CLASS_LIMIT_KEY = "most_classes"
MARKS_KEY = "mark_empty"
_OF_THE_DATA = ("drop_last", "columns")


@functools.cache
def _keys(stage: Any) -> tuple[str, ...]:
    return tuple(inspect.signature(stage).parameters)


def adapter_class(name: str) -> Any:
    """A built-in adapter, or the class at an import path such as `my_module:MyAdapter`."""
    if name not in ADAPTERS and not is_import_path(name):
        raise unknown_method("adapter", name, ADAPTERS)
    return imported(ADAPTERS.get(name, name), "adapter")


def _either_way(stage: str, keys: Iterable[str]) -> list[str]:
    return [name for key in keys for name in (key, f"{stage}.{key}")]


@functools.cache
def _routes(role: str, learner: Value, adapter: str) -> dict[str, str]:
    """The stage that reads each name."""
    adapter_keys = _keys(adapter_class(adapter))
    unread = "classifier" if role == "regressor" else "regressor"
    refining = [
        k for k in _keys(Refinement) if k != "fit_shares" or learner in ("ridge", "rbf-ridge")
    ]
    stages = {
        "pipeline": [key for key in PIPELINE_KEYS if key != unread],
        "scaler": _keys(Scaler),
        "refinement": refining if role == "classifier" else (),
        "learner": _either_way("learner", learner_keys(role, learner)),
        "adapter": _either_way("adapter", adapter_keys) + _either_way(adapter, adapter_keys),
        "preparation": [
            *(k for k in _keys(Preparation) if k not in _OF_THE_DATA),
            MARKS_KEY,
            VIEW_KEY,
        ],
    }
    routes = {key: stage for stage, keys in reversed(stages.items()) for key in keys}
    return routes | ({"dim": "adapter"} if "dim" in adapter_keys else {})


def is_taken(name: str, stage: str) -> bool:
    """Whether a stage before the "learner", or the "adapter", may read this name."""
    taken = {*PIPELINE_KEYS, *_keys(Scaler), *_keys(Refinement)}
    if stage == "adapter":
        taken |= {
            key for role, usual in DEFAULT_LEARNERS.items() for key in learner_keys(role, usual)
        }
        taken.remove("dim")
    return name in taken


def _route(setting: Mapping[str, Value], kind: Kind) -> dict[str, str]:
    """The stage that reads each name of the setting; names that none reads are left out."""
    role = role_of(kind == "regression")
    learner = setting.get(role, DEFAULT_LEARNERS[role])
    routes = _routes(role, learner, str(setting.get("adapter", "none")))
    return {key: routes[key] for key in setting if key in routes}


def effective(setting: Setting, kind: Kind, classes: int = 0) -> Setting:
    """The part of a setting that its stages read. Past `most_classes` a classifier gives way."""
    if isinstance(most := setting.get(CLASS_LIMIT_KEY), int) and classes > most:
        setting = setting | {"classifier": "rbf-ridge"}
    return {key: setting[key] for key in _route(setting, kind)}


def build_pipeline(
    setting: Mapping[str, Value],
    kind: Kind,
    default_scaling: str,
    marks: int = 0,
    views: Views = (),
) -> Pipeline:
    """`scaling: default`, or no scaling given, means the data's `default_scaling`.

    The data's last `marks` columns say which cells were empty, and count only under `mark_empty`.
    `embedding` names one of its `views`.
    """
    given: dict[str, dict[str, Any]] = defaultdict(dict)
    for key, stage in _route(setting, kind).items():
        given[stage][key.rpartition(".")[2]] = setting[key]
    own, role = given["pipeline"], role_of(kind == "regression")
    if given["scaler"].get("scaling", "default") == "default":
        given["scaler"]["scaling"] = default_scaling
    if not given["preparation"].pop(MARKS_KEY, False) and marks:
        given["preparation"]["drop_last"] = marks
    if (view := given["preparation"].pop(VIEW_KEY, None)) is not None:
        if view not in dict(views):
            raise unknown_name(VIEW_KEY, view, dict(views))
        given["preparation"]["columns"] = dict(views)[view]
    return Pipeline(
        make_adapter(adapter_class(str(own.get("adapter", "none"))), given["adapter"]),
        make_learner(role, own.get(role, DEFAULT_LEARNERS[role]), given["learner"]),
        scaler=Scaler(**given["scaler"]),
        pca_dim=own.get("dim", own.get("pca_dim")),
        unit_rows=own.get("unit_rows", False),
        refinement=Refinement(**given["refinement"]),
        preparation=Preparation(**given["preparation"]) if given["preparation"] else None,
        treatment=own.get(SOURCES_KEY, "pool"),
        known_only=own.get("known_only", False),
    )


def import_paths(space: Space) -> list[tuple[str, str]]:
    """(key, path) for each adapter and learner that the space names by an import path."""
    named = (
        (key, str(name)) for key in ("adapter", *DEFAULT_LEARNERS) for name in space.values(key)
    )
    return [(key, name) for key, name in named if is_import_path(name)]


def _check_own_stage(space: Space, key: str, path: str) -> None:
    """Make a stage that is not built in, on its default setting."""
    setting = space.draw(lambda name, form: path if name == key else form.first)
    setting.pop(VIEW_KEY, None)
    kind: Kind = "regression" if key == "regressor" else "classification"
    build_pipeline({**setting, key: path}, kind, "source")


def check_space(space: Space, where: str) -> None:
    """Refuse a name that no stage of the space reads, or a stage that does not exist."""
    try:
        valid = {
            key
            for role, default in DEFAULT_LEARNERS.items()
            for learner in space.values(role) or [default]
            for adapter in space.values("adapter") or ["none"]
            for key in _routes(role, learner, str(adapter))
        }
        for scaling in space.values("scaling"):
            if scaling not in ("default", *SCALINGS):
                raise unknown_name("scaling", scaling, ("default", *SCALINGS))
        for key in space.parameters:
            if key not in valid and key != CLASS_LIMIT_KEY:
                raise unknown_name("parameter", key, sorted(k for k in valid if "." not in k))
        for key, path in import_paths(space):
            _check_own_stage(space, key, path)
    except InputError as error:
        raise InputError(f"{where}: {error}") from error
