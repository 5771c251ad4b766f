"""A convex quadratic over non-negative weights whose sum in each group is fixed."""

import numpy as np

POWER_STEPS = 8


def nearest_weights(point: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """The nearest w ≥ 0 to `point` (n,) whose mean in each group is 1, by Michelot's method.

    `groups` (n,) are numbered from 0 with no gaps.
    """
    sizes, active = np.bincount(groups), np.ones(len(point), dtype=bool)
    while True:
        excess = (np.bincount(groups, point * active) - sizes) / np.bincount(groups, active)
        weights = (point - excess[groups]) * active
        if weights.min() >= 0:
            return weights
        active = weights > 0


def minimise_quadratic(
    matrix: np.ndarray, linear: np.ndarray, groups: np.ndarray, steps: int
) -> np.ndarray:
    """Minimise ½ wᵀ matrix w − linearᵀ w over such weights, by accelerated steps from w = 1."""
    sizes = np.bincount(groups)
    # Only the curvature along moves that keep the groups' sums limits the step.
    move, curvature = np.random.default_rng(0).standard_normal(len(linear)), 0.0
    for _ in range(POWER_STEPS):
        move -= (np.bincount(groups, move) / sizes)[groups]
        curvature = float(np.linalg.norm(move))
        if curvature < 1e-9:
            break
        move = matrix @ (move / curvature)
    step = 1 / max(1.3 * curvature, 1e-6)
    weights = ahead = np.ones(len(linear))
    for done in range(steps):
        moved = nearest_weights(ahead - step * (matrix @ ahead - linear), groups)
        weights, ahead = moved, moved + done / (done + 3) * (moved - weights)
    return weights
