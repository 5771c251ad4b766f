"""Slips of scikit-learn's users that would otherwise give a useless model in silence."""

import inspect
import itertools
import warnings
from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline

from raydax.errors import InputError

MANY_CLASSES = 20
# Only these stand between a scikit-learn pipeline and the `fit` of one of its steps.
_FORWARDERS = ("sklearn.", "joblib.", "raydax.methods.base")


def _numbers(y: Any) -> np.ndarray:
    """The labels that are present, if they are numbers; else none."""
    values = np.asarray(y).ravel()
    if values.dtype.kind == "O":
        values = np.array([value for value in values.tolist() if value is not None])
    return values[np.isfinite(values)] if values.dtype.kind in "iuf" else np.empty(0)


def are_quantities(y: Any) -> bool:
    """Floats with two of three signs: fractions, over 20 values, values that hardly repeat."""
    values = _numbers(y)
    distinct = np.unique(values)
    signs = np.any(distinct % 1), len(distinct) > MANY_CLASSES, len(distinct) > len(values) / 2
    return values.dtype.kind == "f" and sum(map(bool, signs)) >= 2


def check_classes(y: Any, remedy: str) -> None:
    """Refuse quantities as classes. Integers may be classes of one row each, so they only warn."""
    values = _numbers(y)
    count = len(np.unique(values))
    message = (
        f"y holds numbers that look like continuous quantities ({count:,} values in "
        f"{len(values):,} rows). {remedy}, or give y as text if they are classes."
    )
    if are_quantities(values):
        raise InputError(message)
    if count > max(MANY_CLASSES, len(values) / 2):
        warnings.warn(message, stacklevel=3)


def check_aligned(name: str, X: Any, **by_row: Any) -> None:
    """Rows are paired by position, so refuse pandas indexes that would pair them otherwise.

    A plain 0, 1, 2... beside an index of other values is taken for one that was reset.
    """
    given = {name: X, **by_row}.items()
    indexes = {key: v.index for key, v in given if isinstance(v, pd.Series | pd.DataFrame)}
    for (one, first), (other, second) in itertools.combinations(indexes.items(), 2):
        if len(first) != len(second) or first.equals(second) or first.nlevels != second.nlevels:
            continue
        shared, plain = first.isin(second), pd.RangeIndex(len(first))
        if shared.all() or (shared.any() and not (plain.equals(first) or plain.equals(second))):
            raise InputError(
                f"The pandas indexes of {one} and {other} differ: they begin {first[:3].tolist()} "
                f"and {second[:3].tolist()}, and rows are paired by position. Give "
                f"{other}.loc[{one}.index] to pair them by index, or {other}.to_numpy() if their "
                "order is right."
            )


def check_target_steps(estimator: Any, X_target: Any) -> None:
    """Call from `fit`. A pipeline transforms X on its way there, but other arguments only if told.

    The rows cannot show this, since it looks like any other shift, and scikit-learn has no public
    way to tell a step of its pipeline. PRIVATE REACH: so the callers' frames are looked at.
    """
    frame = inspect.currentframe()
    frame = frame and frame.f_back and frame.f_back.f_back
    while frame and frame.f_globals.get("__name__", "").startswith(_FORWARDERS):
        if frame.f_globals["__name__"] == Pipeline.__module__:
            pipeline, given = frame.f_locals.get("self"), frame.f_locals.get("params")
            if skipped := _skipped_steps(pipeline, given or {}, estimator, X_target):
                raise InputError(
                    f"X went through the pipeline's {', '.join(map(repr, skipped))}, but X_target "
                    "did not, so the two are in different units. Call "
                    "sklearn.set_config(enable_metadata_routing=True), make the Pipeline with "
                    'transform_input=["X_target"], and fit it with X_target=... as it was measured.'
                )
        frame = frame.f_back


def _skipped_steps(pipeline: Any, given: dict, estimator: Any, X_target: Any) -> list[str]:
    """The steps before the estimator's, if X_target is still the object that the pipeline got."""
    if not isinstance(pipeline, Pipeline):
        return []
    transformed = pipeline.transform_input or ()
    if not any(value is X_target and name not in transformed for name, value in given.items()):
        return []
    earlier: list[str] = []
    for name, step in pipeline.steps:
        parts = step.get_params().values() if hasattr(step, "get_params") else ()
        if type(estimator) in map(type, (step, *parts)):  # the estimator may be a clone
            return earlier
        if step not in (None, "passthrough"):
            earlier.append(name)
    return []
