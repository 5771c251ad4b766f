"""Two-dimensional pictures of a pair's rows, small enough to keep beside the results."""

import warnings
from dataclasses import dataclass

import numpy as np

from raydax.geometry.moments import spread_rows
from raydax.methods.pca import PCAProjection
from raydax.methods.pipeline import Pipeline
from raydax.methods.scaling import Scaler
from raydax.spec.space import Setting
from raydax.trials.task import Task

VIEW_ROWS = 500


@dataclass(frozen=True, eq=False)
class Plane:
    """Rows of the source (n, 2) and the target (m, 2), on the two leading axes of both."""

    source: np.ndarray
    target: np.ndarray


@dataclass(frozen=True, eq=False)
class View:
    """What one setting does to a sample of the first draw's rows.

    weights: the shown source rows' (n,), if the adapter weights or drops rows.
    """

    setting: Setting
    before: Plane
    after: Plane
    weights: np.ndarray | None


def _plane(Xs: np.ndarray, Xt: np.ndarray) -> Plane:
    axes = PCAProjection(2).fit(Xs, X_target=Xt)
    sides = axes.transform(Xs, "source"), axes.transform(Xt, "target")
    return Plane(*(np.pad(Z, ((0, 0), (0, 2 - Z.shape[1]))).astype(np.float32) for Z in sides))


def _adapt(pipeline: Pipeline, task: Task) -> tuple[np.ndarray, np.ndarray]:
    draw = task.draws[0]
    known = pipeline.select(task.source, task.labels, task.target)
    Xs, Xt = pipeline.scale(task.source, task.target[known], task.sources)
    Xs, Xt = pipeline.reduce(Xs[draw.source_rows], Xt[np.isin(known, draw.target_rows)])
    Zs = pipeline.adapt(Xs, task.labels[draw.source_rows], Xt)[0]
    return Zs, pipeline.embed(task.target[draw.target_rows], "target")


def view_of(task: Task, setting: Setting) -> View:
    """Fit the setting's stages up to its adapter. No label of the target is at hand."""
    draw = task.draws[0]
    shown = spread_rows(len(draw.source_rows), VIEW_ROWS)
    targets = spread_rows(len(draw.target_rows), VIEW_ROWS)
    Xs, Xt = task.source[draw.source_rows[shown]], task.target[draw.target_rows[targets]]
    pipeline = task.pipeline(setting)
    with warnings.catch_warnings(action="ignore"):
        Zs, Zt = _adapt(pipeline, task)
        # Scaling each domain by itself would already hide part of the shift.
        scaler = Scaler(scaling="none" if task.scaling == "none" else "pooled").fit(Xs, X_target=Xt)
        before = _plane(scaler.transform(Xs, "source"), scaler.transform(Xt, "target"))
        after = _plane(Zs[shown], Zt[targets])
    weights = pipeline.source_weights()
    return View(setting, before, after, None if weights is None else weights[shown])
