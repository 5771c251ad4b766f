"""What some kinds of data need before they are scaled: spectra, and heavy tails."""

from typing import Any

import numpy as np
from scipy import ndimage

from raydax.geometry.kernels import unit_rows
from raydax.methods.base import Adapter, Side, check_choice, check_range
from raydax.methods.memo import shared
from raydax.methods.statistics import leading_columns, take_columns

KNOTS = 33
QUANTILES = ("none", "source", "domain")


class Preparation(Adapter):
    """What spectra and heavy tails need before they are scaled.

    Each step is off by default. They run in the order `columns`, `drop_last`, `snv`,
    `derivative`, `quantiles`.

    Parameters
    ----------
    snv : bool
        The standard normal variate: each row loses its own mean and gets length 1.
    derivative : {0, 1, 2}
        Take this derivative along each row.
    smoothing : float
        The width, in columns, of the Gaussian that smooths the derivative.
    quantiles : {"none", "source", "domain"}
        Each value becomes its rank, from 0 to 1, in the source or in its own domain.
    drop_last : int
        How many columns to leave out, from the end.
    columns : tuple of (start, stop), or None
        Read only these ranges of columns.

    Attributes
    ----------
    knots_ : dict
        For "source" and "target": each column's quantiles, (D, 33). Empty without `quantiles`.

    Examples
    --------
    >>> from raydax.methods import Preparation
    >>> X = [[1], [10], [1000]]
    >>> preparation = Preparation(quantiles="source").fit(X, X_target=X)
    >>> preparation.transform(X).round(1).tolist()
    [[0.1], [0.5], [0.9]]
    """

    def __init__(
        self,
        snv: bool = False,
        derivative: int = 0,
        smoothing: float = 2.0,
        quantiles: str = "none",
        drop_last: int = 0,
        columns: tuple[tuple[int, int], ...] | None = None,
    ) -> None:
        self.snv = snv
        self.derivative = derivative
        self.smoothing = smoothing
        self.quantiles = quantiles
        self.drop_last = drop_last
        self.columns = columns

    def _fit(self, Xs: np.ndarray, y: Any, Xt: np.ndarray) -> None:
        check_choice("quantiles", self.quantiles, QUANTILES)
        check_range("derivative", self.derivative, 0, 2)
        check_range("smoothing", self.smoothing, 0.5)
        self.knots_ = {}
        if self.quantiles != "none":
            source = _knots(self._filtered(Xs))
            target = _knots(self._filtered(Xt)) if self.quantiles == "domain" else source
            self.knots_ = {"source": source, "target": target}

    def _transform(self, X: np.ndarray, domain: Side) -> np.ndarray:
        X = self._filtered(X)
        return _ranks(X, self.knots_[domain]) if self.knots_ else X

    def _filtered(self, X: np.ndarray) -> np.ndarray:
        X = take_columns(X, self.columns) if self.columns else X
        X = leading_columns(X, X.shape[1] - self.drop_last) if self.drop_last else X
        X = _normal_variate(X) if self.snv else X
        return _derivative(X, int(self.derivative), self.smoothing) if self.derivative else X


@shared
def _normal_variate(X: np.ndarray) -> np.ndarray:
    return unit_rows(X - X.mean(axis=1, keepdims=True))


@shared
def _derivative(X: np.ndarray, order: int, smoothing: float) -> np.ndarray:
    return ndimage.gaussian_filter1d(X, smoothing, axis=1, order=order, mode="nearest")


@shared
def _knots(X: np.ndarray) -> np.ndarray:
    """Evenly spaced quantiles of each column, (D, knots). They are values of the column."""
    places = np.round(np.linspace(0, len(X) - 1, KNOTS)).astype(int)
    return np.ascontiguousarray(np.sort(X, axis=0)[places].T)


@shared
def _ranks(X: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """Equal values share the mean of their ranks."""
    levels, ranks = np.linspace(0, 1, knots.shape[1]), np.empty_like(X)
    for column, quantiles in enumerate(knots):
        values, places = np.unique(quantiles, return_inverse=True)
        means = np.bincount(places, levels) / np.bincount(places)
        ranks[:, column] = np.interp(X[:, column], values, means)
    return ranks
