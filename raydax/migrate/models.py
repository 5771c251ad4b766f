"""Models of earlier formats: their header, and the names and attributes of their objects.

Classes go by their names in `CLASSES` of the store, and the model's own fields by "model".
"""

import dataclasses
import inspect
from typing import Any

from raydax.migrate.folders import SKIPPED

# By class, what an object that lacks an attribute behaved as. An argument of the constructor needs
# an entry only where its default is not that.
ADDED: dict[str, dict[str, Any]] = {
    "ensemble": {"decision": None, "correction": None},
    "pipeline": {"preparation_": None},
    "adapted-regressor": {"preparation_": None},
    "adapted-classifier": {"preparation_": None, "sharpness_": 1.0},
    **{name: {"max_gap": None} for name in ("dip", "dip-cc", "sie", "sie-cc")},
    **{name: {"whiten": True} for name in ("tca", "sstca")},
}
# By class, an attribute's old name and its new one; None for one that is gone.
RENAMED: dict[str, dict[str, str | None]] = {
    "ensemble": {"rule": None},
    "correction": {"pulls": "duals", "likeness": "similarity"},
}

# Format 1 named a class by where it was in the package at the time. This table never changes.
FORMAT_1_NAMES = {
    "evaluation.ensemble.Ensemble": "ensemble",
    "methods.pipeline.Pipeline": "pipeline",
    "methods.pipeline.AdaptedClassifier": "adapted-classifier",
    "methods.pipeline.AdaptedRegressor": "adapted-regressor",
    "methods.scaling.Scaler": "scaler",
    "methods.refinement.Refinement": "refinement",
    "methods.pca.RowSpan": "row-span",
    "methods.foreign.PlainAdapter": "plain-adapter",
    "methods.skada_bridge.FromSkada": "from-skada",
    "methods.skada_bridge.ToSkada": "to-skada",
    "methods.base.NoAdaptation": "none",
    "methods.pca.PCAProjection": "pca",
    "methods.coral.CORAL": "coral",
    "methods.gca.GCA": "gca1",
    "methods.gca.GCA2": "gca2",
    "methods.gca.GCA3": "gca3",
    "methods.gca.CascadedGCA2": "cascaded-gca2",
    "methods.gca.CascadedGCA3": "cascaded-gca3",
    "methods.projections.DIP": "dip",
    "methods.projections.DIPCC": "dip-cc",
    "methods.projections.SIE": "sie",
    "methods.projections.SIECC": "sie-cc",
    "methods.selectors.SISS": "siss",
    "methods.selectors.KMM": "kmm",
    "methods.selectors.KMMLandmarks": "kmm-lm",
    "methods.subspaces.SubspaceAlignment": "sa",
    "methods.subspaces.GFS": "gfs",
    "methods.subspaces.GFK": "gfk",
    "methods.tca.TCA": "tca",
    "methods.tca.SSTCA": "sstca",
    "methods.landmarks.Landmarks": "lm",
    "methods.dlda.DLDA": "dlda",
    "methods.learners.neighbours.NearestNeighbours": "knn",
    "methods.learners.ridge.Ridge": "ridge",
    "methods.learners.ridge.RBFRidge": "rbf-ridge",
    "methods.learners.svm.LinearSVM": "linear-svm",
    "methods.learners.svm.RBFSVM": "rbf-svm",
    "geometry.moments.Axes": "axes",
}


def class_name(path: str) -> str | None:
    """The name of the class that format 1 stored under this import path, if it was one of ours."""
    package, _, inside = path.partition(".")
    return FORMAT_1_NAMES.get(inside) if package == "raydax" else None


def lifted_header(header: dict[str, Any]) -> dict[str, Any]:
    """An earlier model goes on reading rows without the steps that came after it."""
    if header["format"] not in SKIPPED:
        return header
    options = header["options"] | {"skip": list(SKIPPED[header["format"]])}
    return header | {"options": options, "encoder": _lifted_encoder(header["encoder"])}


def _lifted_encoder(stored: dict[str, Any]) -> dict[str, Any]:
    """Every column had the same fields, and the marked ones were listed apart."""
    marked = set(stored.get("marked", ()))
    columns = [
        {"name": column["name"], "kind": {"text": "category"}.get(column["kind"], column["kind"])}
        | ({"fill": column["fill"]} if column["kind"] == "number" else {})
        | {"categories": column["categories"], "marked": column["name"] in marked}
        for column in stored.get("columns", ())
    ]
    return stored | {"columns": columns}


def lift_state(name: str, kind: type, state: dict[str, Any]) -> None:
    """Bring the attributes of a loaded object, whose class has this name, up to date."""
    for old, new in RENAMED.get(name, {}).items():
        if old in state:
            value = state.pop(old)
            state |= {new: value} if new else {}
    for attribute, value in (_defaults(kind) | ADDED.get(name, {})).items():
        state.setdefault(attribute, value)


def _defaults(kind: type) -> dict[str, Any]:
    arguments = inspect.signature(kind).parameters.values()
    defaults = {
        given.name: given.default for given in arguments if given.default is not given.empty
    }
    for field in dataclasses.fields(kind) if dataclasses.is_dataclass(kind) else ():
        if field.default_factory is not dataclasses.MISSING:
            defaults[field.name] = field.default_factory()
    return defaults
