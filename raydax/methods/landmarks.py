"""Landmarks (Gong, Grauman and Sha, 2013): source rows that look like the target."""

from typing import Any, ClassVar

import numpy as np

from raydax.geometry.kernels import median_squared_distance, squared_distances
from raydax.geometry.moments import principal_axes as axes_of
from raydax.geometry.moments import spread_rows
from raydax.geometry.weighting import minimise_quadratic
from raydax.methods.base import Adapter, Side, check_range
from raydax.methods.groups import label_groups
from raydax.methods.memo import shared
from raydax.methods.statistics import column_moments, principal_axes, project
from raydax.methods.subspaces import common_dim, flow_basis

SOLVER_STEPS = 40
WIDTH_RATIO = 4.0


class Landmarks(Adapter):
    """Uses the source rows that look like the target as a bridge to it. It needs `y`.

    This is LM (Gong, Grauman and Sha, 2013). At each of several kernel widths, source weights of
    mean 1 in every class minimise the MMD to the target, under a Gaussian kernel on `GFK`'s
    distances. Rows of weight 1 or more are landmarks. They join the target, and a geodesic flow
    runs to that from the rest of the source. The flows' kernels are averaged. Landmarks come from a
    seeded 1,500 rows of a larger domain.

    Parameters
    ----------
    dim : int
        The dimension of each flow.
    scales : int
        How many widths. They are a factor of 4 apart, around the median squared distance.
    rest_weight : float
        The weight, from 0 to 1, of a source row that is never a landmark.

    Attributes
    ----------
    dim_ : int
        `dim`, or a domain's rank if that is lower.
    weights_ : ndarray of shape (n,)
        1 for a row that is a landmark at any width, and `rest_weight` for the others.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from raydax.methods import Landmarks
    >>> X, y = load_iris(return_X_y=True)
    >>> wide = X[:, 1] > 3  # the target has only flowers with wide sepals
    >>> adapter = Landmarks(dim=2).fit(X, y, X_target=X[wide])
    >>> print(adapter.weights_[wide].mean() > adapter.weights_[~wide].mean())
    True
    """

    uses_labels: ClassVar[bool] = True
    works_in_span: ClassVar[bool] = True
    max_rows: ClassVar[int] = 1500

    def __init__(self, dim: int = 20, scales: int = 3, rest_weight: float = 0.0) -> None:
        self.dim = dim
        self.scales = scales
        self.rest_weight = rest_weight

    def _fit(self, Xs: np.ndarray, y: Any, Xt: np.ndarray) -> None:
        check_range("dim", self.dim, 1)
        check_range("scales", self.scales, 1, 13)
        check_range("rest_weight", self.rest_weight, 0, 1)
        self.dim_ = common_dim(principal_axes(Xs), principal_axes(Xt), self.dim)
        self.mean_ = column_moments(Xt)[0]
        rows = spread_rows(len(Xs), self.max_rows)
        chosen, self.basis_ = _landmarks_and_basis(
            Xs, Xt, label_groups(y[rows]), self.dim_, self.scales, self.max_rows
        )
        self.weights_ = np.full(len(Xs), float(self.rest_weight))
        self.weights_[rows[chosen]] = 1

    def _transform(self, X: np.ndarray, domain: Side) -> np.ndarray:
        return project(X, self.mean_, self.basis_)


@shared
def _landmarks_and_basis(
    Xs: np.ndarray, Xt: np.ndarray, groups: np.ndarray, dim: int, scales: int, limit: int
) -> tuple[np.ndarray, np.ndarray]:
    """Which sampled source rows are landmarks at any width, and the kernels' factors in a row."""
    flow, mean = flow_basis(principal_axes(Xs), principal_axes(Xt), dim), column_moments(Xt)[0]
    source, target = (X[spread_rows(len(X), limit)] - mean for X in (Xs, Xt))
    Zs, Zt = source @ flow, target @ flow
    within, across = squared_distances(Zs, Zs), squared_distances(Zs, Zt)
    median = median_squared_distance(Zt)
    ever, factors = np.zeros(len(source), dtype=bool), []
    for width in median * WIDTH_RATIO ** (np.arange(scales) - (scales - 1) / 2):
        linear = len(source) * np.exp(across / -width).mean(axis=1)
        chosen = (
            minimise_quadratic(np.exp(within / -width), linear, groups, SOLVER_STEPS) > 1 - 1e-6
        )
        rest = source[~chosen] if np.sum(~chosen) > dim else source
        factors.append(flow_basis(axes_of(rest), axes_of(target, source[chosen]), dim))
        ever |= chosen
    return ever, np.hstack(factors) / np.sqrt(scales)
