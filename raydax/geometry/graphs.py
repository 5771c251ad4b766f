"""Nearest-neighbour graphs and their diffusion kernels."""

import numpy as np
from scipy import sparse, special

from raydax.geometry.kernels import nearest_rows, unit_rows

TRACE_PROBES = 64


def normalised_adjacency(X: np.ndarray, k: int) -> sparse.csr_array:
    """S = D^-½ W D^-½ (n, n) of the symmetric k-nearest-neighbour graph under cosine distance.

    The normalised Laplacian is I − S.
    """
    nearest = nearest_rows(unit_rows(X), None, k)
    starts = np.repeat(np.arange(len(X)), nearest.shape[1])
    edges = sparse.csr_array((np.ones(nearest.size), (starts, nearest.ravel())), (len(X), len(X)))
    edges = edges.maximum(edges.T)
    scale = sparse.diags_array(1 / np.sqrt(np.maximum(edges.sum(axis=1), 1)))
    return (scale @ edges @ scale).tocsr()


def _exponential_times(adjacency: sparse.csr_array, rate: float, X: np.ndarray) -> np.ndarray:
    """exp(rate·(L − 2I)) X for L = I − S, by its Chebyshev series in −S."""
    weights = special.ive(np.arange(int(2 * rate) + 30), rate)
    previous, current = X, -(adjacency @ X)
    total = weights[0] * previous + 2 * weights[1] * current
    for weight in weights[2:][weights[2:] > 1e-7 * weights[0]]:
        previous, current = current, -2 * (adjacency @ current) - previous
        total += 2 * weight * current
    return total


def diffusion_scatter(X: np.ndarray, adjacency: sparse.csr_array, sigma2: float) -> np.ndarray:
    """Xᵀ K⁻¹ X / n (D, D), with K⁻¹ = exp(σ² L / 2) rescaled to mean eigenvalue 1.

    K⁻¹ is applied as a polynomial of the sparse Laplacian L. Its mean eigenvalue is exact up to
    256 rows, and past that estimated from 64 seeded probes, to about 1%.
    """
    rows = len(X)
    if rows <= 4 * TRACE_PROBES:
        probes = np.eye(rows)
    else:
        probes = np.random.default_rng(0).choice([-1.0, 1.0], (rows, TRACE_PROBES))
    roughened = _exponential_times(adjacency, sigma2 / 4, X)
    mean_eigenvalue = np.sum(_exponential_times(adjacency, sigma2 / 4, probes) ** 2) / np.sum(
        probes**2
    )
    return roughened.T @ roughened / (rows * mean_eigenvalue)
