"""Gaussian kernels a strip at a time, in the rows' own precision.

A strip stays in the processor's cache from the product that makes it to those that use it, and
nothing of size rows × rows is ever held.
"""

from collections.abc import Iterator

import numpy as np

STRIP_CELLS = 130_000
LEAST_STRIP_ROWS = 32
# Far smaller kernel values, times small weights, are subnormal in float32 and very slow.
LEAST_EXPONENT = -40.0


def strips(rows: int, width: int) -> Iterator[slice]:
    step = max(LEAST_STRIP_ROWS, STRIP_CELLS // max(width, 1))
    return (slice(start, min(start + step, rows)) for start in range(0, rows, step))


def with_ones(U: np.ndarray) -> np.ndarray:
    """[U, 1], (n, d + 1): one product with a kernel then gives weighted sums and their weights."""
    return np.column_stack([U, np.ones(len(U), U.dtype)])


def exponent_factors(U: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """L (n, d + 2) and R (n, d + 2) with (L Rᵀ)ᵢⱼ = −½‖uᵢ − uⱼ‖²."""
    halves, ones = -0.5 * np.einsum("ij,ij->i", U, U), np.ones(len(U), U.dtype)
    return np.column_stack([U, ones, halves]), np.column_stack([U, halves, ones])


def exponentiate(exponents: np.ndarray) -> np.ndarray:
    """exp in place, of exponents that are at most 0 but for rounding."""
    np.clip(exponents, LEAST_EXPONENT, 0, out=exponents)
    return np.exp(exponents, out=exponents)


def weighted_differences(sums: np.ndarray, U: np.ndarray) -> np.ndarray:
    """Σⱼ Kᵢⱼ (vⱼ − uᵢ), (n, d), from sums = K [V, 1]."""
    return sums[:, :-1] - sums[:, -1:] * U
