"""The geodesic between two subspaces, and kernels that average projections along it."""

from typing import NamedTuple

import numpy as np

ZERO_SINE = 1e-9


class Flow(NamedTuple):
    """Φ(t) = start·cos(t·angles) + away·sin(t·angles), from one subspace at 0 to another at 1.

    start and away are (D, d) and angles (d,). A column of `away` is zero where its angle is.
    """

    start: np.ndarray
    away: np.ndarray
    angles: np.ndarray


def flow_between(first: np.ndarray, second: np.ndarray) -> Flow:
    """The geodesic between the spans of two orthonormal bases (D, d)."""
    left, cosines, right = np.linalg.svd(first.T @ second)
    start = first @ left
    rest = second @ right.T - start * cosines
    sines = np.linalg.norm(rest, axis=0)
    sines[sines < ZERO_SINE] = 0
    away = np.divide(rest, sines, out=np.zeros_like(rest), where=sines > 0)
    return Flow(start, away, np.arctan2(sines, cosines))


def flow_factor(flow: Flow, points: int | None = None) -> np.ndarray:
    """F (D, 2d) such that F Fᵀ is the mean of Φ(t) Φ(t)ᵀ over t in [0, 1].

    The mean is over `points` evenly spaced t, both ends included, or else it is the integral.
    """
    start, away, angles = flow
    if points is None:
        cos_cos = (1 + np.sinc(2 * angles / np.pi)) / 2
        cos_sin = np.sin(angles) * np.sinc(angles / np.pi) / 2
    else:
        turns = np.outer(np.linspace(0, 1, points), angles)
        cos_cos = np.mean(np.cos(turns) ** 2, axis=0)
        cos_sin = np.mean(np.cos(turns) * np.sin(turns), axis=0)
    # The Cholesky factor of each angle's 2 × 2 matrix of means, whose trace is 1.
    first = (start * cos_cos + away * cos_sin) / np.sqrt(cos_cos)
    second = away * np.sqrt(np.maximum(1 - cos_cos - cos_sin**2 / cos_cos, 0))
    return np.hstack([first, second])
