"""Choosing the rows whose labels would tell the most."""

import numpy as np

# Even a row that all trials agree on may be wrong.
LEAST_UNCERTAINTY = 0.05
IDENTICAL = 1 - 1e-9


def uncertainty_of(probabilities: np.ndarray) -> np.ndarray:
    """(m,): 1 where the two likeliest classes tie."""
    second, first = np.sort(probabilities, axis=1)[:, -2:].T
    return 1 - (first - second) / probabilities.sum(axis=1) + LEAST_UNCERTAINTY


def most_informative(
    kernels: dict[str, np.ndarray], uncertainty: np.ndarray, count: int
) -> list[int]:
    """Places among the kernels' first len(uncertainty) rows; the rows after those are taught.

    Each pick most reduces a Gaussian process's variance over the rows, weighted by `uncertainty`.
    That needs no label, so the next pick counts it as answered, and goes elsewhere.
    """
    rows = len(uncertainty)
    K, twins = 2 * kernels["votes"] + kernels["both"], kernels["near"][:, :rows] > IDENTICAL
    across, taught = K[rows:, :rows], K[rows:, rows:]
    K = K[:rows, :rows] - across.T @ np.linalg.solve(taught + np.eye(len(taught)), across)
    # A copy of a row that is taught or picked comes after all others.
    tiers, picks = twins[rows:].any(axis=0).astype(int), []
    for _ in range(min(count, rows)):
        gains = uncertainty @ K**2 / (K.diagonal() + 1)
        pick = int(np.where(tiers == tiers.min(), gains, -1).argmax())
        K -= np.outer(K[pick], K[pick] / (K[pick, pick] + 1))
        tiers = np.maximum(tiers, twins[pick])
        tiers[pick] = 2
        picks.append(pick)
    return picks
