"""Statistics and products that many methods need, shared between trials."""

import numpy as np

from raydax.geometry import graphs, kernels, moments
from raydax.methods.memo import shared

covariance = shared(moments.covariance)
principal_axes = shared(moments.principal_axes)
median_squared_distance = shared(kernels.median_squared_distance)
normalised_adjacency = shared(graphs.normalised_adjacency)
unit_rows = shared(kernels.unit_rows)


@shared
def column_moments(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Means (D,) and variances (D,)."""
    mean = X.mean(axis=0)
    return mean, moments.column_variances(X, mean)


@shared
def is_finite(X: np.ndarray) -> bool:
    return bool(np.isfinite(X.sum()))


@shared
def take_rows(X: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return X[rows]


@shared
def leading_columns(X: np.ndarray, count: int) -> np.ndarray:
    return np.ascontiguousarray(X[:, :count])


@shared
def take_columns(X: np.ndarray, spans: tuple[tuple[int, int], ...]) -> np.ndarray:
    """Those from each start to before its stop, side by side."""
    return np.hstack([X[:, start:stop] for start, stop in spans])


@shared
def project(X: np.ndarray, centre: np.ndarray | None, basis: np.ndarray) -> np.ndarray:
    """(X − centre) basis, with no centred copy of X."""
    if centre is None:
        return X @ basis
    projected = np.empty((len(X), basis.shape[1]))
    for block in moments.row_blocks(*X.shape):
        projected[block] = (X[block] - centre) @ basis
    return projected


def variance_unit(Xs: np.ndarray, Xt: np.ndarray, unit: float | None) -> float:
    """`unit`, or else the average variance of a feature within the two domains."""
    if unit is not None:
        return unit
    return float(column_moments(Xs)[1].mean() + column_moments(Xt)[1].mean()) / 2 or 1.0
