"""Distances between rows, and the Gaussian kernel."""

import numpy as np

from raydax.geometry.moments import row_blocks, spread_rows

MEDIAN_ROWS = 1000


def unit_rows(X: np.ndarray) -> np.ndarray:
    """Each row divided by its length; a zero row stays zero."""
    lengths = np.sqrt(np.einsum("ij,ij->i", X, X))[:, None]
    return X / np.where(lengths > 0, lengths, 1)


def squared_distances(A: np.ndarray, B: np.ndarray) -> np.ndarray:
    """‖a − b‖² for each row a of A (n, D) and b of B (m, D), as (n, m)."""
    distances = A @ B.T
    distances *= -2
    distances += np.einsum("ij,ij->i", A, A)[:, None]
    distances += np.einsum("ij,ij->i", B, B)
    return np.maximum(distances, 0, out=distances)


def median_squared_distance(X: np.ndarray) -> float:
    """The median of ‖x − y‖² over distinct rows (of at most 1,000); 1 if all are the same."""
    sample = X[spread_rows(len(X), MEDIAN_ROWS)]
    sample = sample - sample.mean(axis=0)
    distances = squared_distances(sample, sample)
    distinct = distances[distances > 1e-12 * distances.max()]
    return float(np.median(distinct)) if distinct.size else 1.0


def gaussian_kernel(A: np.ndarray, B: np.ndarray, width: float) -> np.ndarray:
    """exp(−‖a − b‖² / width), as (n, m)."""
    kernel = squared_distances(A, B)
    kernel *= -1 / width
    return np.exp(kernel, out=kernel)


def nearest_rows(A: np.ndarray, B: np.ndarray | None, k: int) -> np.ndarray:
    """For each row of A, its k nearest rows of B, (n, k); with B None, its nearest other rows.

    k is capped at the rows there are. Equal distances go to the earlier row whatever the
    rounding, so that a row's answer does not depend on the rows that come with it.
    """
    pool = A if B is None else B
    k = min(k, len(pool) - (B is None))
    nearest = np.empty((len(A), k), dtype=np.intp)
    if k == 0:
        return nearest
    lengths = np.einsum("ij,ij->i", pool, pool)
    order = lengths + 1e-13 * (lengths.mean() or 1.0) * np.arange(len(pool))
    for block in row_blocks(len(A), len(pool)):
        distances = order - 2 * (A[block] @ pool.T)
        if B is None:
            np.fill_diagonal(distances[:, block], np.inf)
        if k == 1:
            nearest[block, 0] = distances.argmin(axis=1)
        else:
            nearest[block] = np.sort(np.argpartition(distances, k - 1, axis=1)[:, :k], axis=1)
    return nearest
