"""What the methods that compare every row with every other start from."""

import numpy as np
from scipy import linalg

from raydax.geometry import moments
from raydax.geometry.kernels import median_squared_distance
from raydax.methods.memo import shared

QUICK_AXES = 48
# Below this share of the first variance, float32 cannot be trusted with an axis.
QUICK_VARIANCE = 1e-4
# The median of so many rows' distances is within a few percent, and every fold needs its own.
WIDTH_ROWS = 400


def sample_rows(X: np.ndarray, limit: int) -> np.ndarray:
    return X if len(X) <= limit else X[moments.spread_rows(len(X), limit)]


def typical_squared_distance(rows: np.ndarray) -> float:
    """σ: the median squared distance between distinct rows, among at most 400 seeded ones."""
    return median_squared_distance(sample_rows(rows, WIDTH_ROWS).astype(np.float64))


@shared
def working_rows(Xs: np.ndarray, Xt: np.ndarray, limit: int) -> np.ndarray:
    """At most `limit` seeded rows of each domain, the source's first, in float32.

    They are centred and brought to a mean square of 1 beforehand, so that neither the features'
    offset nor their unit costs digits.
    """
    rows = np.vstack([sample_rows(X, limit) for X in (Xs, Xt)])
    rows -= rows[0].copy()  # constant columns become exactly 0, which their mean would not give
    rows -= rows.mean(axis=0)
    factor = 1 / (np.sqrt(np.vdot(rows, rows) / rows.size) or 1.0)
    return np.multiply(rows, factor, out=np.empty(rows.shape, np.float32))


@shared
def joint_mean(Xs: np.ndarray, Xt: np.ndarray) -> np.ndarray:
    return (Xs.sum(axis=0) + Xt.sum(axis=0)) / (len(Xs) + len(Xt))


def leading_axes(rows: np.ndarray, count: int) -> np.ndarray:
    """The `count` leading principal axes (D, count) of float32 rows, or as many as there are."""
    return np.ascontiguousarray(_axes(rows, max(count, QUICK_AXES))[:, :count])


@shared
def _axes(rows: np.ndarray, count: int) -> np.ndarray:
    """Every fold needs its own axes, and a few in float32 cost a fraction of them all."""
    columns = rows.shape[1]
    if 4 * count < columns < 2 * len(rows):
        centred = rows - rows.mean(axis=0)
        wanted = columns - count, columns - 1
        values, vectors = linalg.eigh(centred.T @ centred, subset_by_index=wanted)
        if len(values) == count and values[0] > QUICK_VARIANCE * values[-1]:
            axes = np.linalg.qr(vectors[:, ::-1].astype(np.float64)).Q
            return axes * np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(count)])
    return moments.principal_axes(rows.astype(np.float64)).vectors[:, :count].copy()
