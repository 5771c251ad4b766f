"""Subspaces as orthonormal bases (D, d): descent over them, and the geodesic between two."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

# A basis (D, d) → the value there, and its Euclidean gradient (D, d).
Objective = Callable[[np.ndarray], tuple[float, np.ndarray]]

FIRST_ANGLE = 0.1
LARGEST_ANGLE = 0.8
SMALLEST_ANGLE = 1e-4
# A gradient that leaves the subspace by less than this share of itself is rounding noise.
STATIONARY = 1e-5
DISAGREEMENT = 0.99
ZERO_SINE = 1e-9


def tangent(basis: np.ndarray, change: np.ndarray) -> np.ndarray:
    """(I − W Wᵀ) change: the part that moves the subspace, rather than the basis within it."""
    return change - basis @ (basis.T @ change)


def geodesic(basis: np.ndarray, direction: np.ndarray) -> Callable[[float], np.ndarray]:
    """angle → the basis whose largest principal angle to `basis` is that, along a tangent."""
    left, rates, right = np.linalg.svd(direction, full_matrices=False)
    inside, rates = basis @ right.T, rates / rates[0]
    return lambda angle: (inside * np.cos(rates * angle) + left * np.sin(rates * angle)) @ right


def minimise(objective: Objective, basis: np.ndarray, steps: int) -> np.ndarray:
    """The basis after at most `steps` conjugate gradient steps, each of which lowers the value.

    Directions are Polak-Ribière's. A step is shortened until it meets Armijo's condition, and
    the parabola through it gives the next one's length, so most steps cost one evaluation.
    """
    if steps == 0:
        return basis
    value, euclidean = objective(basis)
    gradient = tangent(basis, euclidean)
    direction, angle = -gradient, FIRST_ANGLE
    for _ in range(steps):
        if np.linalg.norm(gradient) <= STATIONARY * np.linalg.norm(euclidean):
            break
        along = geodesic(basis, direction)
        slope = np.vdot(gradient, direction) / np.linalg.norm(direction, 2)
        while True:
            if angle < SMALLEST_ANGLE:
                return basis
            moved = along(angle)
            moved_value, euclidean = objective(moved)
            # The share of the decrease that the slope promised; ½ at a parabola's lowest point.
            achieved = (moved_value - value) / (slope * angle)
            factor = 0.5 / min(5.0, max(0.25, 1 - achieved))
            if achieved >= 1e-4:
                break
            angle *= min(factor, 0.5)
        basis, value, angle = moved, moved_value, min(angle * factor, LARGEST_ANGLE)
        previous, gradient = gradient, tangent(basis, euclidean)
        momentum = np.vdot(gradient, gradient - previous) / np.vdot(previous, previous)
        direction = max(momentum, 0) * tangent(basis, direction) - gradient
        if np.vdot(direction, gradient) >= 0:
            direction = -gradient
    return basis


def disagreement_dimension(
    source: np.ndarray, target: np.ndarray, joint: np.ndarray, limit: int
) -> int:
    """The subspace disagreement rule (Gong, Shi, Sha and Grauman, 2012), on principal axes.

    The first d at which ½(sin α + sin β) reaches 0.99, where α and β are the largest principal
    angles from the d leading `source` and `target` axes to the d leading `joint` axes. It is at
    most `limit`, and at most the axes there are.
    """
    limit = min(limit, source.shape[1], target.shape[1], joint.shape[1])
    overlaps = np.array([axes[:, :limit].T @ joint[:, :limit] for axes in (source, target)])
    for dim in range(1, limit):
        cosines = np.linalg.svd(overlaps[:, :dim, :dim], compute_uv=False)[:, -1]
        if np.sqrt(np.maximum(1 - cosines**2, 0)).mean() >= DISAGREEMENT:
            return dim
    return limit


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
