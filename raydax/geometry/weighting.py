"""Weights on source rows that bring the source near the target."""

from collections.abc import Callable

import numpy as np
from scipy import optimize

from raydax.geometry.hellinger import Bandwidth, Density, row_terms
from raydax.geometry.tiles import exponent_factors, exponentiate, strips

# Weights β (n,) that sum to 1 → the value there, and its gradient (n,).
Objective = Callable[[np.ndarray], tuple[float, np.ndarray]]

LEAST_LOG_WEIGHT = -25.0
LEAST_GAIN = 1e-6
MATCHING_STEPS = 500
MATCHING_TOLERANCE = 1e-5
POWER_STEPS = 8


def mean_kernels(Z: np.ndarray, sources: int, width: float) -> tuple[np.ndarray, np.ndarray]:
    """K (n, n) among the first `sources` rows of Z, and κ (n,), their mean kernel with the rest.

    The kernel is exp(−‖x − y‖² / width). MMD² under weights β is βᵀKβ − 2κᵀβ plus a constant.
    """
    left, right = exponent_factors((Z - Z.mean(axis=0)) * (2 / float(width)) ** 0.5)
    among = exponentiate(left[:sources] @ right[:sources].T)
    across = exponentiate(left[:sources] @ right[sources:].T)
    return among, across.mean(axis=1, dtype=np.float64)


def weighted_mmd(among: np.ndarray, across: np.ndarray) -> Objective:
    """βᵀKβ − 2κᵀβ, for the two results of `mean_kernels`."""

    def objective(weights: np.ndarray) -> tuple[float, np.ndarray]:
        gap = among @ weights.astype(among.dtype) - across
        return float(weights @ (gap - across)), 2 * gap

    return objective


def weighted_hellinger(Z: np.ndarray, sources: int, bandwidth: Bandwidth) -> Objective:
    """The Hellinger estimate with β in the source's density and in the mean over its rows.

    The bandwidths are those of the unweighted rows, so the kernels are computed once.
    """
    targets = len(Z) - sources
    p, q = Density(Z, slice(0, sources), bandwidth), Density(Z, slice(sources, len(Z)), bandwidth)
    kernels, log_scale, _ = p.kernels(slice(0, len(Z)))
    offsets = log_scale - np.concatenate([q.evaluate(rows) for rows in strips(len(Z), targets)])

    def objective(weights: np.ndarray) -> tuple[float, np.ndarray]:
        sums = kernels @ weights.astype(kernels.dtype)
        others = np.maximum(1 - weights * p.leaves_out, 1e-12)
        log_ratio = offsets + np.log(sums)
        log_ratio[:sources] -= np.log(others)
        terms, slopes = row_terms(log_ratio)
        shares = np.append(weights, np.full(targets, 1 / targets))
        slopes *= shares
        gradient = terms[:sources] + (slopes / sums).astype(kernels.dtype) @ kernels
        return float(shares @ terms), gradient + slopes[:sources] * p.leaves_out / others

    return objective


def balanced_weights(
    objective: Objective, groups: np.ndarray, entropy: float, steps: int
) -> np.ndarray:
    """nβ (n,) for β ≥ 0 that minimises objective(β) + entropy · Σ β log(nβ).

    Each of the `groups` (n,), numbered without gaps, keeps its share of the weight. The method is
    exponentiated gradient from equal weights; a step that fails is counted, and halves the rate.
    """
    rows, sizes = len(groups), np.bincount(groups)

    def penalised(logs: np.ndarray) -> tuple[float, np.ndarray]:
        weights = np.exp(logs) / rows
        value, gradient = objective(weights)
        return value + entropy * weights @ logs, gradient + entropy * logs

    def balanced(logs: np.ndarray) -> np.ndarray:
        largest = np.full(len(sizes), -np.inf)
        np.maximum.at(largest, groups, logs)
        logs = np.maximum(logs - largest[groups], LEAST_LOG_WEIGHT)
        return logs - np.log(np.bincount(groups, np.exp(logs)) / sizes)[groups]

    logs = np.zeros(rows)
    value, gradient = penalised(logs)
    rate = 1 / max(np.ptp(gradient), LEAST_GAIN)
    for _ in range(steps):
        moved = balanced(logs - rate * gradient)
        moved_value, moved_gradient = penalised(moved)
        if abs(moved_value - value) < LEAST_GAIN:
            break
        if moved_value < value:
            logs, value, gradient, rate = moved, moved_value, moved_gradient, 1.5 * rate
        else:
            rate /= 2
    return np.exp(logs)


def matching_weights(
    among: np.ndarray, across: np.ndarray, bound: float, slack: float
) -> np.ndarray:
    """w (n,) in [0, bound], of mean within `slack` of 1, that minimises ½wᵀKw − nκᵀw.

    By accelerated projected gradient from equal weights. K is near singular in few dimensions;
    the weights then stay equal in the directions that hardly change the MMD.
    """
    rows = len(across)
    # A row sum bounds the largest eigenvalue. Only w − 1 meets K, which keeps float32's digits.
    totals = among.sum(axis=1, dtype=np.float64)
    at_ones, rate = totals - rows * across, 1 / totals.max()
    weights = ahead = np.ones(rows)
    for step in range(MATCHING_STEPS):
        gradient = at_ones + among @ (ahead - 1).astype(among.dtype)
        previous, weights = weights, _feasible(ahead - rate * gradient, bound, slack)
        if np.abs(weights - previous).max() < MATCHING_TOLERANCE:
            break
        ahead = weights + step / (step + 3) * (weights - previous)
    return weights


def _feasible(weights: np.ndarray, bound: float, slack: float) -> np.ndarray:
    """The nearest point of the box whose mean is within `slack` of 1: a shift, then a clip."""
    clipped = np.clip(weights, 0, bound)
    mean = clipped.mean()
    if abs(mean - 1) <= slack:
        return clipped
    wanted = np.clip(mean, 1 - slack, 1 + slack)
    shift = optimize.brentq(
        lambda shift: np.clip(weights + shift, 0, bound).mean() - wanted,
        -weights.max() - 1,
        bound - weights.min() + 1,
    )
    return np.clip(weights + shift, 0, bound)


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
    """Minimise ½ wᵀ matrix w − linearᵀ w over `nearest_weights`, by fast steps from w = 1."""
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
