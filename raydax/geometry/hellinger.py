"""The squared Hellinger distance ∫(√p − √q)², estimated from a sample of each density.

With Gaussian kernel density estimates p and q, and T = p / (p + q), it is the mean of
(√T − √(1 − T))² over the source rows plus that over the target rows (Baktashmotlagh, Harandi,
Lovell and Salzmann, 2014). A row's term equals 1 − sech(r/2) for r = log p − log q.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

from raydax.errors import InputError, unknown_name
from raydax.geometry.tiles import (
    exponent_factors,
    exponentiate,
    strips,
    weighted_differences,
    with_ones,
)

SHAPES = ("diagonal", "isotropic", "full")
# The share of the pooled variance that is added to a domain's, in case that is singular.
VARIANCE_FLOOR = 1e-5


class Bandwidth(NamedTuple):
    """A domain's kernel covariance is H = smoothing · c · shape(its covariance).

    c is the maximal-smoothing constant, and a `smoothing` of None means max(1, d/2).
    """

    smoothing: float | None = None
    shape: str = "diagonal"
    leave_one_out: bool = True

    def check(self) -> None:
        if self.shape not in SHAPES:
            raise unknown_name("shape", self.shape, SHAPES)
        if self.smoothing is not None and not 0 < self.smoothing < np.inf:
            raise InputError(f"smoothing must be a number above 0, not {self.smoothing!r}")

    def factor(self, rows: int, dim: int) -> float:
        smoothing = max(1, dim / 2) if self.smoothing is None else self.smoothing
        return smoothing * maximal_smoothing(rows, dim)

    def shaped(self, matrix: np.ndarray) -> np.ndarray:
        if self.shape == "isotropic":
            return np.trace(matrix) / len(matrix) * np.eye(len(matrix))
        return np.diag(np.diag(matrix)) if self.shape == "diagonal" else matrix


def maximal_smoothing(rows: int, dim: int) -> float:
    """Terrell's c = [(d+8)^((d+6)/2) / (2^d · 16 · rows · (d+2) · Γ((d+8)/2))]^(2/(d+4))."""
    above = (dim + 6) / 2 * np.log(dim + 8)
    below = dim * np.log(2) + np.log(16 * rows * (dim + 2)) + special.gammaln((dim + 8) / 2)
    return float(np.exp(2 * (above - below) / (dim + 4)))


def row_terms(log_ratio: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """1 − sech(r/2), and its derivative ½ sech(r/2) tanh(r/2)."""
    half = np.clip(log_ratio / 2, -20, 20)
    sech = 1 / np.cosh(half)
    return 1 - sech, sech * np.tanh(half) / 2


class Density:
    """The kernel density estimate of the rows `own` of Z (N, d), to be read at all of Z's rows.

    `evaluate` gives its logs; `add_slopes` and then `gradient` differentiate a function of them.
    """

    def __init__(self, Z: np.ndarray, own: slice, bandwidth: Bandwidth) -> None:
        self.own, self.bandwidth, self.rows = own, bandwidth, own.stop - own.start
        self.leaves_out = bandwidth.leave_one_out and self.rows > 1
        self.centred = Z - Z[own].mean(axis=0, dtype=np.float64)
        self.factor = bandwidth.factor(self.rows, Z.shape[1])
        covariance = self.centred[own].T @ self.centred[own] / max(self.rows - 1, 1)
        floor = VARIANCE_FLOOR * self.centred.var(axis=0).mean() or 1.0
        variances, axes = np.linalg.eigh(bandwidth.shaped(covariance))
        variances = self.factor * (variances + floor)
        self.whitening = axes / np.sqrt(variances)
        self.log_height = -np.log(2 * np.pi * variances).sum() / 2
        self.whitened = (self.centred @ self.whitening).astype(Z.dtype)
        self.left, right = exponent_factors(self.whitened)
        self.right, self.extended = right[own].T.copy(), with_ones(self.whitened)
        self.sums, self.total_slope = np.zeros_like(self.extended), 0.0

    def kernels(self, rows: slice) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The kernels at `rows` (b, n), each row scaled to a largest value of 1.

        With them come the log of that scale (b,), and whether a row's own was left out (b,).
        """
        exponents = self.left[rows] @ self.right
        columns = np.arange(rows.start, rows.stop) - self.own.start
        left_out = (columns >= 0) & (columns < self.rows) & self.leaves_out
        exponents[left_out, columns[left_out]] = -np.inf
        largest = exponents.max(axis=1)
        exponents -= largest[:, None]
        kernels = exponentiate(exponents)
        kernels[left_out, columns[left_out]] = 0
        return kernels, largest.astype(np.float64) + self.log_height, left_out

    def evaluate(self, rows: slice) -> np.ndarray:
        """The log density at `rows`, (b,)."""
        self._kernels, log_scale, left_out = self.kernels(rows)
        self._moments = self._kernels @ self.extended[self.own]
        return log_scale + np.log(self._moments[:, -1] / (self.rows - left_out))

    def add_slopes(self, rows: slice, slopes: np.ndarray) -> None:
        """Take a function's derivatives (b,) by the logs that `evaluate` has just returned."""
        shares = (slopes / self._moments[:, -1]).astype(self.sums.dtype)[:, None]
        self.sums[rows] += shares * self._moments
        self.sums[self.own] += ((shares * self.extended[rows]).T @ self._kernels).T
        self.total_slope += slopes.sum()

    def gradient(self) -> np.ndarray:
        """That function's gradient by Z, (N, d), with the part that acts through H."""
        A, dim = self.whitening, len(self.whitening)
        by_whitened = weighted_differences(self.sums, self.whitened).astype(np.float64)
        # With A Aᵀ = H⁻¹ and U = Z A: ∂/∂H = −½ A (Uᵀ ∂/∂U + Σ slopes · I) Aᵀ.
        inner = self.whitened.T @ by_whitened + self.total_slope * np.eye(dim)
        by_covariance = -self.factor / 4 * A @ (inner + inner.T) @ A.T
        gradient = by_whitened @ A.T
        gradient[self.own] += self.centred[self.own] @ (
            self.bandwidth.shaped(by_covariance) * 2 / max(self.rows - 1, 1)
        )
        by_floor = VARIANCE_FLOOR * np.trace(by_covariance) * 2 / self.centred.size
        return gradient + by_floor * (self.centred - self.centred.mean(axis=0))


def hellinger_and_gradient(
    Z: np.ndarray, sources: int, bandwidth: Bandwidth
) -> tuple[float, np.ndarray]:
    """The estimate between the first `sources` rows of Z (N, d) and the rest, and its gradient."""
    p, q = Density(Z, slice(0, sources), bandwidth), Density(Z, slice(sources, len(Z)), bandwidth)
    shares = np.repeat([1 / p.rows, 1 / q.rows], [p.rows, q.rows])
    value = 0.0
    for rows in strips(len(Z), len(Z)):
        terms, slopes = row_terms(p.evaluate(rows) - q.evaluate(rows))
        value += shares[rows] @ terms
        p.add_slopes(rows, shares[rows] * slopes)
        q.add_slopes(rows, -shares[rows] * slopes)
    return float(value), (p.gradient() + q.gradient()).astype(Z.dtype)


def squared_hellinger_distance(
    source: np.ndarray,
    target: np.ndarray,
    *,
    smoothing: float | None = None,
    shape: str = "diagonal",
    leave_one_out: bool = True,
) -> float:
    """How different two sets of rows are, from 0 (alike) to 2 (no overlap).

    This estimates ∫(√p − √q)², for the densities p and q that the rows were drawn from, by putting
    a Gaussian kernel on each row. The paper's form, `smoothing=1, leave_one_out=False`, is near 2
    for any samples in 20 dimensions. Time grows as (n + m)², memory as n + m.

    Parameters
    ----------
    source : array of shape (n, d)
        Rows drawn from p. A vector is read as one feature.
    target : array of shape (m, d)
        Rows drawn from q.
    smoothing : float or None
        Multiplies the maximal-smoothing kernel covariance. None means max(1, d/2).
    shape : {"diagonal", "isotropic", "full"}
        The shape of that covariance.
    leave_one_out : bool
        Whether a row's own kernel is left out of the density at that row.

    Returns
    -------
    float

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from raydax.methods import squared_hellinger_distance
    >>> X, y = load_iris(return_X_y=True)
    >>> [round(squared_hellinger_distance(X[::2], X[1::2] + gap), 1) for gap in (0, 1, 9)]
    [0.0, 1.0, 2.0]
    """
    bandwidth = Bandwidth(smoothing, shape, leave_one_out)
    bandwidth.check()
    source, target = _checked_sample("source", source), _checked_sample("target", target)
    if source.shape[1] != target.shape[1]:
        raise InputError(
            f"the source has {source.shape[1]} columns and the target {target.shape[1]}: "
            "give both the same features"
        )
    return hellinger_and_gradient(np.vstack([source, target]), len(source), bandwidth)[0]


def _checked_sample(name: str, sample: np.ndarray) -> np.ndarray:
    try:
        rows = np.asarray(sample, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"the {name} must be a dense array of numbers: {error}") from error
    if rows.ndim not in (1, 2) or rows.size == 0:
        raise InputError(f"the {name} must be rows × features, not of shape {rows.shape}")
    if not np.isfinite(rows).all():
        raise InputError(f"the {name} holds NaN or infinity: fill in or drop those rows")
    return rows.reshape(len(rows), -1)
