"""CORAL (Sun, Feng and Saenko, 2016): give the source the target's mean and covariance."""

from typing import Any

import numpy as np

from raydax.geometry.moments import row_blocks
from raydax.methods.base import Adapter, Side, check_range
from raydax.methods.memo import shared
from raydax.methods.statistics import principal_axes, variance_unit


class CORAL(Adapter):
    """Source rows become (x − μs) As^-½ At^½ + μt, with A = cov + reg·unit·I; target rows stay.

    `unit` is the variance that counts as 1; None means the average variance of a feature.
    """

    def __init__(self, reg: float = 1.0, unit: float | None = None) -> None:
        self.reg = reg
        self.unit = unit

    def _fit(self, Xs: np.ndarray, y: Any, Xt: np.ndarray) -> None:
        check_range("reg", self.reg, 1e-12)
        self.ridge_ = self.reg * variance_unit(Xs, Xt, self.unit)
        self.source_axes_ = tuple(principal_axes(Xs))
        self.target_axes_ = tuple(principal_axes(Xt))

    def _transform(self, X: np.ndarray, domain: Side) -> np.ndarray:
        if domain == "target":
            return X
        return _recolour(X, self.source_axes_, self.target_axes_, self.ridge_)


@shared
def _recolour(X: np.ndarray, source: tuple, target: tuple, ridge: float) -> np.ndarray:
    """Uses (I + cov/ridge)^p = I + V diag((1 + w/ridge)^p − 1) Vᵀ, where V may be thin."""
    recoloured = np.empty_like(X)
    for block in row_blocks(*X.shape):
        rows = X[block] - source[0]
        for (_, variances, vectors), exponent in ((source, -0.5), (target, 0.5)):
            rows += ((rows @ vectors) * ((1 + variances / ridge) ** exponent - 1)) @ vectors.T
        recoloured[block] = rows + target[0]
    return recoloured
