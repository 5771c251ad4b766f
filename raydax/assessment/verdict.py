"""From what is known of the predictions to findings, and from those to the verdict."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import Any

import numpy as np

from raydax.assessment.estimate import Estimate, constant_answers
from raydax.assessment.intervals import Figure
from raydax.assessment.signs import Signs
from raydax.choosing import advice
from raydax.choosing.agreement import output_spread
from raydax.trials.metrics import Metric, accuracy

VERDICTS = GOOD, CHECK, POOR = "good", "check", "poor"
# In percent. `good` needs a high estimate and a fair low end of its interval, or a high low end.
HIGH_VALUE, FAIR_LOW, HIGH_LOW, POOR_VALUE = 89, 70, 80, 60
# Errors as a share of those of always giving one answer.
GOOD_ERROR, USELESS_ERROR = 0.6, 0.9
MANY_UNFAMILIAR, MUCH_UNKNOWN = 0.05, 0.2
# A share of the rows; and for quantities, of the source's spread.
MUCH_DOUBT = {False: 0.05, True: 0.4}
MUCH_GAP, FEW_STANDARDS = {False: 0.2, True: 0.6}, 3
NEAR, PARTLY, FAR = 0.2, 0.4, 0.7
# A class is missed if this many rows of it were to be expected, and none is predicted.
EXPECTED_ROWS = 5
ASKED_ROWS = 10


class Finding(StrEnum):
    WORSE_THAN_NOT_ADAPTING = "worse-than-not-adapting"
    COLLAPSED = "collapsed"
    STRANGERS = "unknown-classes"
    UNFAMILIAR = "unfamiliar-rows"
    UNKNOWN_CELLS = "unknown-cells"
    TWO_READINGS = "two-readings"
    STANDARDS = "standards-disagree"
    ESTIMATE = "estimate"
    ACCURACY = "accuracy"
    ADDS_LITTLE = "adds-little"
    ORACLE = "oracle"
    MISSES_CLASS = "misses-a-class"
    UNFAIR_LABELS = "unfair-labels"
    NEVER_PREDICTS = "never-predicts-a-class"
    DISAGREEMENT = "disagreement"
    FEW_MODELS = "few-models"


@dataclass(frozen=True, eq=False)
class Case:
    """predictions: of the target, or a sample of it. names: of the classes.

    graded, changes, sources: as in summary.json. labels: how many went into the estimate.
    """

    metric: Metric
    estimate: Estimate
    signs: Signs
    predictions: np.ndarray
    names: Sequence[str]
    labels: int = 0
    graded: dict[str, Any] | None = None
    changes: dict[str, Any] = field(default_factory=dict)
    oracle: bool = False
    sources: Sequence[dict[str, Any]] = ()

    @cached_property
    def findings(self) -> dict[Finding, str]:
        """Each with the best verdict that it allows; the gravest first."""
        found = dict([*self._doubts(), *self._of_the_estimate(), *self._of_the_labels()])
        gain = (self.graded or {}).get("gain")
        if gain and gain.high < 0:
            found[Finding.WORSE_THAN_NOT_ADAPTING] = CHECK if {*found.values()} == {GOOD} else POOR
        order = sorted(found, key=lambda f: (-VERDICTS.index(found[f]), list(Finding).index(f)))
        return {finding: found[finding] for finding in order}

    @property
    def verdict(self) -> str:
        return next(iter(self.findings.values()))

    @property
    def judged(self) -> tuple[Metric, Figure]:
        """What classes are judged by: the search's metric if it is a percentage."""
        estimate = self.estimate
        return (self.metric, estimate.figure) if self.metric.percent else (accuracy, estimate.plain)

    @property
    def collapse(self) -> str | None:
        """A narrow target explains narrow predictions, so then they have not collapsed."""
        truth = self.signs.source.truth
        return None if self.signs.narrow else advice.collapse(self.predictions, truth)

    @property
    def missed_classes(self) -> list[str]:
        """Never predicted, though the source's shares or the target's labels call for them."""
        if self.metric.regression:
            return []
        source, size = self.signs.source.truth, len(self.names)
        expected = np.bincount(source, minlength=size) / len(source) * len(self.predictions)
        labelled = {row["name"] for row in (self.graded or {}).get("recall", ())}
        given = np.bincount(self.predictions, minlength=size)
        return [
            name
            for name, due, count in zip(self.names, expected, given, strict=True)
            if not count and ((due >= EXPECTED_ROWS and not self.signs.narrow) or name in labelled)
        ]

    @property
    def weak_classes(self) -> list[dict[str, Any]]:
        recall = (self.graded or {}).get("recall", ())
        return sorted((row for row in recall if row["high"] < 50), key=lambda row: row["high"])

    def _of_the_estimate(self) -> Iterator[tuple[Finding, str]]:
        plain = self.estimate.plain
        constant = self.estimate.constant
        measured = self.estimate.measured
        if self.metric.regression:
            useless = (plain.value if measured else plain.low) >= USELESS_ERROR * constant
            small = plain.high <= GOOD_ERROR * constant
            yield Finding.ESTIMATE, POOR if useless else GOOD if small else CHECK
            return
        judge, figure = self.judged
        sure = figure.low >= (FAIR_LOW if figure.value >= HIGH_VALUE else HIGH_LOW)
        yield Finding.ESTIMATE, POOR if figure.value < POOR_VALUE else GOOD if sure else CHECK
        if sure and plain.low < FAIR_LOW:
            yield Finding.ACCURACY, CHECK
        # In a batch that is nearly all of the commonest class, a constant is only lucky.
        lucky = 100 - constant < (100 - accuracy(constant_answers(self.signs.source))) / 2
        if judge is accuracy and not lucky and 100 - plain.value > USELESS_ERROR * (100 - constant):
            yield Finding.ADDS_LITTLE, POOR if measured else CHECK

    def _of_the_labels(self) -> Iterator[tuple[Finding, str]]:
        if self.oracle:
            yield Finding.ORACLE, CHECK
        if self.weak_classes:
            yield Finding.MISSES_CLASS, CHECK
        if self.estimate.unfair:
            yield Finding.UNFAIR_LABELS, CHECK

    def _doubts(self) -> Iterator[tuple[Finding, str]]:
        """What speaks against the predictions whatever the estimate, until labels measure them."""
        signs = self.signs
        if self.estimate.measured:
            return
        if self.collapse:
            yield Finding.COLLAPSED, CHECK if self.labels else POOR
        unanswered = self.labels < ASKED_ROWS and self.estimate.basis != "taught"
        regression = self.metric.regression
        unit = output_spread(signs.source.truth) if regression else 1
        many = signs.unfamiliar > MANY_UNFAMILIAR
        doubts = {
            # Among the source's rows the model can be believed that a class is absent.
            Finding.NEVER_PREDICTS: not self.collapse
            and self.missed_classes
            and signs.apart > PARTLY,
            Finding.STRANGERS: many and signs.strangers,
            Finding.UNFAMILIAR: many and not signs.strangers,
            Finding.UNKNOWN_CELLS: unanswered and signs.unknown > MUCH_UNKNOWN,
            Finding.STANDARDS: unanswered and (signs.gap or 0) > MUCH_GAP[regression] * unit,
            Finding.TWO_READINGS: unanswered
            and signs.gap is None
            and signs.doubt > MUCH_DOUBT[regression] * unit
            and not self.collapse,
            Finding.DISAGREEMENT: unanswered and signs.agreement < advice.LEAST_AGREEMENT,
            Finding.FEW_MODELS: not (signs.varied or signs.standards >= FEW_STANDARDS)
            and signs.apart > NEAR
            and not self.labels,
        }
        yield from ((finding, CHECK) for finding, holds in doubts.items() if holds)
