"""Means, covariances and principal axes of rows."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

BLOCK_CELLS = 4_000_000
NEGLIGIBLE_VARIANCE = 1e-11


class Axes(NamedTuple):
    """mean (D,), descending variances (r,) and orthonormal vectors (D, r), for rank r ≥ 1."""

    mean: np.ndarray
    variances: np.ndarray
    vectors: np.ndarray


def row_blocks(rows: int, width: int) -> Iterator[slice]:
    """Slices of `rows` such that a block of `width` columns takes about 32 MB."""
    step = max(1, BLOCK_CELLS // max(width, 1))
    return (slice(start, min(start + step, rows)) for start in range(0, rows, step))


def spread_rows(rows: int, limit: int) -> np.ndarray:
    """All row numbers, or `limit` of them drawn without replacement, in order."""
    if rows <= limit:
        return np.arange(rows)
    return np.sort(np.random.default_rng(0).choice(rows, limit, replace=False))


def scatter(X: np.ndarray, centre: np.ndarray) -> np.ndarray:
    """Σ (x − centre)ᵀ (x − centre) over rows, (D, D), with no centred copy of X."""
    total = np.zeros((X.shape[1], X.shape[1]))
    for block in row_blocks(*X.shape):
        centred = X[block] - centre
        total += centred.T @ centred
    return total


def covariance(X: np.ndarray) -> np.ndarray:
    """The sample covariance (D, D); zero for a single row."""
    return scatter(X, X.mean(axis=0)) / max(len(X) - 1, 1)


def column_variances(X: np.ndarray, mean: np.ndarray) -> np.ndarray:
    """Mean of (x − mean)² by column, (D,)."""
    total = np.zeros(X.shape[1])
    for block in row_blocks(*X.shape):
        centred = X[block] - mean
        total += np.einsum("ij,ij->j", centred, centred)
    return total / len(X)


def principal_axes(*parts: np.ndarray) -> Axes:
    """The PCA of the parts' rows together, cut at their rank, with deterministic signs.

    Wide data is decomposed through its rows × rows Gram matrix, so it costs what its span costs.
    """
    rows, columns = sum(map(len, parts)), parts[0].shape[1]
    mean = np.sum([part.sum(axis=0) for part in parts], axis=0) / rows
    if rows < columns:
        centred = np.vstack(parts) - mean
        values, vectors = np.linalg.eigh(centred @ centred.T)
    else:
        values, vectors = np.linalg.eigh(np.sum([scatter(part, mean) for part in parts], axis=0))
    rank = int(np.sum(values > NEGLIGIBLE_VARIANCE * values[-1]))
    if values[-1] <= 0:
        return Axes(mean, np.zeros(1), np.eye(columns, 1))
    values, vectors = values[::-1][:rank], vectors[:, ::-1][:, :rank]
    if rows < columns:
        vectors = centred.T @ (vectors / np.sqrt(values))
    signs = np.sign(vectors[np.abs(vectors).argmax(axis=0), np.arange(rank)])
    return Axes(mean, values / max(rows - 1, 1), np.ascontiguousarray(vectors * signs))
