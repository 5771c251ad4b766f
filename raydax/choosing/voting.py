"""Combining several members' predictions."""

import numpy as np


def combine(predictions: np.ndarray, regression: bool) -> tuple[np.ndarray, np.ndarray]:
    """The joint prediction of members (members, ..., [outputs]), best first, and its confidence.

    Classes: the vote, with a tie going to the best member in it, and the share that agrees.
    Outputs: the median, and in place of a confidence the members' mean distance from it.
    """
    if regression:
        median = np.median(predictions, axis=0)
        return median, np.linalg.norm(predictions - median, axis=-1).mean(axis=0)
    support = np.stack([np.sum(predictions == member, axis=0) for member in predictions])
    winner = support.argmax(axis=0)[None]
    return np.take_along_axis(predictions, winner, 0)[0], support.max(axis=0) / len(predictions)


def confidence(agreement: np.ndarray, label_spread: float | None) -> np.ndarray:
    """The share that agrees; or for outputs s / (s + distance), with s the labels' own spread."""
    return agreement if label_spread is None else label_spread / (label_spread + agreement)
