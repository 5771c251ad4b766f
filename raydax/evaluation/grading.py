"""The only place where predictions meet the target's labels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from raydax.data.dataset import Domain

UNSEEN_CLASS = -1


@dataclass(frozen=True, eq=False)
class Truth:
    """Class numbers (draws, m) or outputs (draws, m, outputs), and which are known (draws, m)."""

    values: np.ndarray
    known: np.ndarray

    @property
    def regression(self) -> bool:
        return self.values.ndim == 3

    def grade(self, predictions: np.ndarray) -> np.ndarray:
        """Accuracy in percent, or the mean distance, for each draw that has a known label."""
        if self.regression:
            marks = np.linalg.norm(predictions - self.values, axis=-1)
        else:
            marks = 100.0 * (predictions == self.values)
        counts = self.known.sum(axis=1)
        return np.where(self.known, marks, 0).sum(axis=1)[counts > 0] / counts[counts > 0]

    def merit(self, predictions: np.ndarray) -> float:
        """The `oracle` score: the mean grade, signed so that higher is better."""
        return float(self.grade(predictions).mean()) * (-1 if self.regression else 1)


def truth_of(
    target: Domain, classes: np.ndarray | None, rows: Sequence[np.ndarray]
) -> Truth | None:
    """The truth for each draw's `rows`, numbered by the source's `classes`; None if unlabelled."""
    drawn = np.stack(rows)
    known = np.isin(drawn, target.labelled_rows)
    if target.labels is None or not known.any():
        return None
    if classes is None:
        return Truth(target.labels[drawn], known)
    numbers = {label: number for number, label in enumerate(classes.tolist())}
    values = np.array([numbers.get(label, UNSEEN_CLASS) for label in target.labels.tolist()])
    return Truth(values[drawn], known)
