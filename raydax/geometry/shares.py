"""Comparing two domains by their shares of the classes, and of a spread."""

import numpy as np

# The logarithm of a ratio of spreads at which a target counts as narrower than the source.
NARROWER = 0.2


def share_gap(first: np.ndarray, second: np.ndarray) -> float:
    """The part of the rows that must change class to turn one set of shares into the other."""
    return float(np.abs(first - second).sum() / 2)


def class_shares(numbers: np.ndarray, classes: int) -> np.ndarray:
    return np.bincount(numbers.ravel(), minlength=classes) / numbers.size


def as_wide(spread: float) -> float:
    """From 0 to 1: how far a target with this share of the source's spread is no narrower."""
    return float(np.exp(-((np.log(np.clip(spread, 1e-3, 1)) / NARROWER) ** 2)))
