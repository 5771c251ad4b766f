"""The only place where predictions meet the target's labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from raydax.data.dataset import Domain
from raydax.trials.metrics import Answers
from raydax.trials.records import Prediction

UNSEEN_CLASS = -1


@dataclass(frozen=True, eq=False)
class Truth:
    """Class numbers (draws, m) or outputs (draws, m, outputs), and which are known (draws, m)."""

    values: np.ndarray
    known: np.ndarray

    def answers(self, draw: int, predicted: Prediction, rare: int) -> Answers:
        """A draw's labelled rows, as true and as predicted."""
        probabilities = None if predicted.probabilities is None else predicted.probabilities[draw]
        answers = Answers(self.values[draw], predicted.values[draw], probabilities, None, rare)
        return answers.take(self.known[draw])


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
    return Truth(as_numbers(target.labels.tolist(), classes)[drawn], known)


def as_numbers(labels: Sequence[Any], classes: np.ndarray | None) -> np.ndarray:
    """Outputs (n, outputs) as they are; or the numbers (n,) that labels have among `classes`."""
    if classes is None:
        return np.array(labels, dtype=float)
    numbers = {label: number for number, label in enumerate(classes.tolist())}
    return np.array([numbers.get(label, UNSEEN_CLASS) for label in labels], dtype=int)
