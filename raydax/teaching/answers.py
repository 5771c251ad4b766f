"""The labels that a user has taught, and the selection that comes of them."""

import hashlib
import json
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from raydax.trials.grading import Truth
from raydax.trials.pair import Pair
from raydax.trials.records import Prediction

# By position in the target: a class as the source gives it, or a list of outputs.
Labels = dict[int, Any]
NO_ROWS = np.empty((0, 0))


def digest_of(labels: Labels) -> str:
    return hashlib.sha256(json.dumps(sorted(labels.items())).encode()).hexdigest()[:16]


def classes_with(labels: Labels, classes: np.ndarray | None) -> np.ndarray | None:
    """The source's classes, which so keep their numbers, and then those that only `labels` has."""
    if classes is None:
        return None
    new = sorted(set(labels.values()) - set(classes.tolist()))
    return np.array([*classes.tolist(), *new]) if new else classes


def without_rows(pair: Pair, rows: np.ndarray) -> Pair:
    """The pair, in which these target rows grade nothing."""
    if pair.truth is None or not len(rows):
        return pair
    known = pair.truth.known & ~np.isin(pair.target_rows, rows)
    return replace(pair, truth=Truth(pair.truth.values, known) if known.any() else None)


@dataclass(frozen=True, eq=False)
class TaughtSelection:
    """What the taught model says of the trials' target rows (draws, m).

    rows: the taught ones, which `pair` does not grade. Its classes include any new ones.
    """

    rows: np.ndarray
    digest: str
    pair: Pair
    prediction: Prediction

    @property
    def count(self) -> int:
        return len(self.rows)

    @property
    def grades(self) -> np.ndarray | None:
        return self.pair.grades(self.prediction) if self.pair.truth else None
