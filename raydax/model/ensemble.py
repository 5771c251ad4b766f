"""A study's chosen settings, refitted on all rows."""

import copy
import warnings
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import replace
from typing import Self

import numpy as np

from raydax.choosing.agreement import output_spread
from raydax.choosing.decision import Decision
from raydax.correcting.transfer import Transfer
from raydax.data.dataset import Kind
from raydax.data.protocol import SEARCH_ROWS
from raydax.features.views import Views
from raydax.geometry.moments import row_blocks
from raydax.methods.base import Side
from raydax.methods.learners.base import PLAIN, Context
from raydax.methods.memo import Memo
from raydax.methods.registry import build_pipeline
from raydax.spec.space import Setting
from raydax.teaching.correction import Correction
from raydax.trials.calibration import packed
from raydax.trials.records import Prediction
from raydax.trials.task import fingerprint


class Ensemble:
    """A pipeline for each distinct setting. Listing a setting twice gives it two votes.

    scaling, marks, views: as in the trials' `Task`. defaults: as in its `Conventions`.
    decision: None for a plain vote or median.
    correction: once labels are taught, it decides, and `decision` only calibrates the members.
    transfer: if standards gave one, it corrects the target's rows before any member sees them.
    """

    decision: Decision | None = None
    correction: Correction | None = None
    transfer: Transfer | None = None

    def __init__(
        self,
        settings: Sequence[Setting],
        scaling: str,
        defaults: Setting | None = None,
        marks: int = 0,
        views: Views = (),
    ) -> None:
        self.settings = list(settings)
        self.scaling = scaling
        self.defaults = defaults
        self.marks = marks
        self.views = views

    def fit(
        self,
        source: np.ndarray,
        labels: np.ndarray,
        target: np.ndarray,
        context: Context = PLAIN,
        sources: np.ndarray | None = None,
        on_member: Callable[[int, int], None] = lambda number, count: None,
        memo: Memo | None = None,
    ) -> Self:
        """`labels`: class numbers (n,) or outputs (n, outputs). `memo`: one that trials used."""
        self.regression_ = labels.ndim == 2
        distinct = [s for place, s in enumerate(self.settings) if s not in self.settings[:place]]
        self.votes_ = [distinct.index(setting) for setting in self.settings]
        kind: Kind = "regression" if self.regression_ else "classification"
        self.pipelines_ = [
            build_pipeline(
                (self.defaults or {}) | setting, kind, self.scaling, self.marks, self.views
            )
            for setting in distinct
        ]
        if self.regression_:
            self.label_spread_ = output_spread(labels)
        memo, target = memo or Memo(), self._corrected(target, "target")
        # On large data the memo would only keep each stage's rows from being freed.
        if small := max(len(source), len(target)) <= SEARCH_ROWS:
            source, target = (np.ascontiguousarray(X).view() for X in (source, target))
            for X in (source, target):
                memo.adopt(X, fingerprint(X).encode())
        with memo.in_use() if small else nullcontext(), warnings.catch_warnings(action="ignore"):
            for number, pipeline in enumerate(self.pipelines_, 1):
                on_member(number, len(distinct))
                pipeline.fit_stages(source, labels, target, context, sources).learner_.compact()
        return self

    def member_predictions(self, X: np.ndarray, domain: Side = "target") -> np.ndarray:
        """(votes, m) class numbers, or (votes, m, outputs)."""
        X = self._corrected(X, domain)
        predictions = [pipeline.predict_rows(X, domain) for pipeline in self.pipelines_]
        return np.stack([predictions[place] for place in self.votes_])

    def joined(self, other: "Ensemble") -> Self:
        """A copy that has the other's members after its own."""
        both = copy.copy(self)
        both.settings = self.settings + other.settings
        both.votes_ = self.votes_ + [len(self.pipelines_) + place for place in other.votes_]
        both.pipelines_ = self.pipelines_ + other.pipelines_
        if self.decision and other.decision and self.decision.calibrations is not None:
            calibrations = np.r_[self.decision.calibrations, other.decision.calibrations]
            both.decision = replace(self.decision, calibrations=calibrations)
        return both

    def predict(self, X: np.ndarray, domain: Side = "target") -> Prediction:
        if self.correction:
            return self.correction.of(X, *self.answers(X, domain))
        return (self.decision or Decision(self.regression_)).of(*self.answers(X, domain))

    def answers(
        self, X: np.ndarray, domain: Side = "target"
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """`member_predictions`, and the members' `packed` probabilities if they have any."""
        decision = self.decision
        if decision is None or decision.calibrations is None:
            return self.member_predictions(X, domain), None
        X, classes = self._corrected(X, domain), decision.calibrations.shape[1] - 1
        answers = np.empty((len(self.votes_), len(X)), dtype=int)
        scores = np.empty((*answers.shape, classes), dtype=np.uint8)
        for member, place in enumerate(self.votes_):
            for block in row_blocks(len(X), classes):
                margins = self.pipelines_[place].margins(X[block], classes, domain)
                answers[member, block] = margins.argmax(axis=1)
                scores[member, block] = packed(margins, decision.calibrations[member])
        return answers, scores

    def _corrected(self, X: np.ndarray, domain: Side) -> np.ndarray:
        return self.transfer.apply(X) if self.transfer and domain == "target" else X
