"""What is kept of a domain pair, so that results can be rebuilt without the data."""

from dataclasses import dataclass

import numpy as np

from raydax.trials.grading import Truth
from raydax.trials.metrics import Answers, Metric, metric_named, rarest_class
from raydax.trials.records import Prediction, Trial


@dataclass(frozen=True, eq=False)
class Pair:
    """source_labels: class numbers (n,) or outputs (n, outputs), with their `source_weights`.

    classes: the labels by number, or None in a regression.
    target_rows (draws, m): the target's rows that trials predicted.
    source_rows: the places in `source_labels` of the first draw's rows, if trials keep scores.
    """

    source: str
    target: str
    source_labels: np.ndarray
    classes: np.ndarray | None
    target_rows: np.ndarray
    truth: Truth | None
    source_rows: np.ndarray | None = None
    source_weights: np.ndarray | None = None
    metric_name: str | None = None

    @property
    def names(self) -> tuple[str, str]:
        return self.source, self.target

    @property
    def regression(self) -> bool:
        return self.classes is None

    @property
    def metric(self) -> Metric:
        return metric_named(self.metric_name, self.regression)

    @property
    def rare(self) -> int:
        return rarest_class(self.source_labels)

    def answers(self, predicted: Prediction) -> list[Answers]:
        """The labelled target rows of each draw that has any."""
        if self.truth is None:
            return []
        draws, rare = np.flatnonzero(self.truth.known.any(axis=1)), self.rare
        return [self.truth.answers(draw, predicted, rare) for draw in draws.tolist()]

    def grades(self, predicted: Prediction) -> np.ndarray:
        """The metric on the target, by draw."""
        return np.array(list(map(self.metric, self.answers(predicted))))

    def grade(self, trial: Trial) -> float:
        return float(self.grades(trial.prediction(self.metric.reads_probabilities)).mean())

    def merit(self, trial: Trial) -> float:
        """The `oracle` score: the grade, signed so that higher is better."""
        return self.metric.sign * self.grade(trial)
