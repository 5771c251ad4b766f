"""Powers of symmetric positive definite (SPD) matrices, and the geodesic between two."""

import numpy as np
from scipy import linalg


def spectrum(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Ascending eigenvalues (D,) and eigenvectors (D, D) of an SPD matrix.

    Rounding can push a small eigenvalue below zero, so they are floored.
    """
    values, vectors = np.linalg.eigh(matrix)
    return np.maximum(values, np.finfo(float).eps * values[-1]), vectors


def power(matrix: np.ndarray, exponent: float) -> np.ndarray:
    """V diag(w^exponent) Vᵀ for the eigenpairs (w, V) of an SPD matrix."""
    values, vectors = spectrum(matrix)
    return (vectors * values**exponent) @ vectors.T


def geodesic(start: np.ndarray, end: np.ndarray, t: float) -> np.ndarray:
    """P ♯_t Q = P^½ (P^-½ Q P^-½)^t P^½, computed as L (L⁻¹ Q L⁻ᵀ)^t Lᵀ with P = L Lᵀ."""
    lower = np.linalg.cholesky(start)
    half = linalg.solve_triangular(lower, end, lower=True)
    values, vectors = spectrum(linalg.solve_triangular(lower, half.T, lower=True))
    factor = (lower @ vectors) * values ** (t / 2)
    return factor @ factor.T


def inverse_geodesic_factors(start: np.ndarray, end: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """w (D,) and P (D, D) such that start⁻¹ ♯_t end = P diag(w^t) Pᵀ for every t.

    With start = L Lᵀ and (w, V) the eigenpairs of Lᵀ end L, P = L⁻ᵀ V.
    """
    lower = np.linalg.cholesky(start)
    values, vectors = spectrum(lower.T @ end @ lower)
    return values, linalg.solve_triangular(lower, vectors, lower=True, trans="T")
