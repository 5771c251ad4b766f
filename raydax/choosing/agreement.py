"""Trials' predictions together: their vote, and how alike they are."""

from collections.abc import Sequence

import numpy as np

from raydax.geometry.moments import spread_rows
from raydax.trials.records import Trial

COMPARED_PREDICTIONS = 4000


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


def output_spread(outputs: np.ndarray) -> float:
    """The mean distance of outputs (..., outputs) from their mean."""
    rows = outputs.reshape(-1, outputs.shape[-1])
    return float(np.linalg.norm(rows - rows.mean(axis=0), axis=1).mean())


class Agreement:
    """The trials' predictions of at most 4,000 seeded target rows, over all draws.

    Outputs agree no less than −1, so that one wild trial cannot outweigh the rest.
    """

    def __init__(self, trials: Sequence[Trial], source_labels: np.ndarray) -> None:
        self._range = source_labels.min(axis=0), source_labels.max(axis=0)
        self.regression = source_labels.ndim == 2
        flat = [trial.predictions.reshape(-1, *source_labels.shape[1:]) for trial in trials]
        rows = spread_rows(len(flat[0]), COMPARED_PREDICTIONS)
        self.predictions = np.stack([predictions[rows] for predictions in flat])
        self.classes = 0 if self.regression else max(int(source_labels.max()) + 1, 2)
        self._spread = (output_spread(source_labels) or 1.0) if self.regression else 1.0

    def with_predictions(self, other: np.ndarray) -> np.ndarray:
        """Each trial's share of equal classes, or 1 − its distance over the source's spread."""
        if not self.regression:
            return np.mean(self.predictions == other, axis=1)
        distances = np.linalg.norm(self.predictions - other, axis=-1).mean(axis=1)
        return np.maximum(1 - distances / self._spread, -1)

    def within_range(self, places: Sequence[int]) -> float:
        """The share of these trials' predictions within the range of the source's labels."""
        predicted, (least, greatest) = self.predictions[list(places)], self._range
        return float(np.mean((least <= predicted) & (predicted <= greatest)))

    def with_trial(self, place: int) -> np.ndarray:
        return self.with_predictions(self.predictions[place])

    def vote(self, places: Sequence[int]) -> np.ndarray:
        return combine(self.predictions[list(places)], self.regression)[0]

    def with_vote(self, places: Sequence[int]) -> np.ndarray:
        return self.with_predictions(self.vote(places))
