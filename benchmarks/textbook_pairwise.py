"""SIE and DIP in plain float64 NumPy, with raydax's optimiser and start.

They build whole kernel matrices, and take their start from a full eigendecomposition.
"""

from functools import partial

import numpy as np

from raydax.geometry import grassmann
from raydax.geometry.hellinger import maximal_smoothing
from raydax.methods.projections import DIP, SIE


def distances(A: np.ndarray, B: np.ndarray) -> np.ndarray:
    return (A**2).sum(axis=1)[:, None] + (B**2).sum(axis=1) - 2 * A @ B.T


def plain_mmd(Z: np.ndarray, n: int, sigma: float) -> tuple[float, np.ndarray]:
    signs = np.repeat([1 / n, -1 / (len(Z) - n)], [n, len(Z) - n])
    terms = np.outer(signs, signs) * np.exp(-distances(Z, Z) / sigma)
    return terms.sum(), 4 / sigma * (terms @ Z - terms.sum(axis=1)[:, None] * Z)


def plain_hellinger(Z: np.ndarray, n: int) -> tuple[float, np.ndarray]:
    logs, parts, dim = [], [], Z.shape[1]
    for own in (np.arange(n), np.arange(n, len(Z))):
        variances = Z[own].var(axis=0, ddof=1)
        widths = np.sqrt(dim / 2 * maximal_smoothing(len(own), dim) * variances)
        U = Z / widths
        exponents = -distances(U, U[own]) / 2
        exponents[own, np.arange(len(own))] = -np.inf
        largest = exponents.max(axis=1)
        kernels = np.exp(exponents - largest[:, None])
        sums, counts = kernels.sum(axis=1), len(own) - np.isin(np.arange(len(Z)), own)
        logs.append(largest + np.log(sums / counts) - np.log(widths).sum())
        parts.append((own, variances, widths, U, kernels / sums[:, None]))
    half = (logs[0] - logs[1]) / 2
    shares = np.repeat([1 / n, 1 / (len(Z) - n)], [n, len(Z) - n])
    slopes = shares * np.tanh(half) / np.cosh(half) / 2
    gradient = np.zeros_like(Z)
    for sign, (own, variances, widths, U, responsibilities) in zip((1, -1), parts, strict=True):
        pull = sign * slopes[:, None] * responsibilities
        by_U = pull @ U[own] - pull.sum(axis=1)[:, None] * U
        by_U[own] += pull.T @ U - pull.sum(axis=0)[:, None] * U[own]
        by_log_width = -(by_U * U).sum(axis=0) - sign * slopes.sum()
        gradient += by_U / widths
        gradient[own] += by_log_width * (Z[own] - Z[own].mean(axis=0)) / variances / (len(own) - 1)
    return shares @ (1 - 1 / np.cosh(half)), gradient


def plain_fit(adapter: DIP | SIE, Xs: np.ndarray, Xt: np.ndarray) -> np.ndarray:
    X, n = np.vstack([Xs, Xt]), len(Xs)
    X = X - X.mean(axis=0)
    start = np.linalg.eigh(X.T @ X)[1][:, ::-1][:, : adapter.dim]
    measure = plain_hellinger
    if isinstance(adapter, DIP):
        Zs = X[:n] @ start
        measure = partial(plain_mmd, sigma=np.median(distances(Zs, Zs)[np.triu_indices(n, 1)]))

    def objective(basis: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = measure(X @ basis, n)
        return value, X.T @ gradient

    return grassmann.minimise(objective, start, adapter.steps)
