"""The maximum mean discrepancy (MMD) under the kernel exp(−‖x − y‖² / width)."""

import numpy as np

from raydax.geometry.tiles import (
    exponent_factors,
    exponentiate,
    strips,
    weighted_differences,
    with_ones,
)


def mmd_and_gradient(Z: np.ndarray, sources: int, width: float) -> tuple[float, np.ndarray]:
    """MMD² between the first `sources` rows of Z (N, d) and the rest, and its gradient (N, d).

    MMD² = aᵀ K a, with a = 1/n on source rows and −1/m on target rows. K is symmetric, so only
    its upper half is computed.
    """
    scale = (2 / float(width)) ** 0.5
    U = (Z - Z.mean(axis=0)) * scale
    signs = np.full((len(Z), 1), -1 / (len(Z) - sources), Z.dtype)
    signs[:sources] = 1 / sources
    left, right = exponent_factors(U)
    signed = signs * with_ones(U)
    sums = np.zeros_like(signed)
    for strip in strips(len(Z), len(Z)):
        kernel = exponentiate(left[strip] @ right[strip.start :].T)
        sums[strip] += kernel @ signed[strip.start :]
        sums[strip.stop :] += (signed[strip].T @ kernel[:, len(kernel) :]).T
    value = np.sum(signs * sums[:, -1:], dtype=np.float64)
    return float(value), 2 * scale * signs * weighted_differences(sums, U)
