"""A study's chosen settings, refitted on all rows."""

import warnings
from collections.abc import Sequence
from contextlib import nullcontext
from typing import Self

import numpy as np

from raydax.data.protocol import SEARCH_ROWS
from raydax.evaluation.agreement import output_spread
from raydax.evaluation.voting import combine
from raydax.methods.base import Side
from raydax.methods.memo import Memo
from raydax.methods.registry import build_pipeline
from raydax.spec.space import Setting


class Ensemble:
    """A pipeline for each distinct setting. Listing a setting twice gives it two votes."""

    def __init__(self, settings: Sequence[Setting], scaling: str) -> None:
        self.settings = list(settings)
        self.scaling = scaling

    def fit(self, source: np.ndarray, labels: np.ndarray, target: np.ndarray) -> Self:
        """`labels` are class numbers (n,) or outputs (n, outputs)."""
        self.regression_ = labels.ndim == 2
        distinct = [s for place, s in enumerate(self.settings) if s not in self.settings[:place]]
        self.votes_ = [distinct.index(setting) for setting in self.settings]
        self.pipelines_ = [
            build_pipeline(s, "regression" if self.regression_ else "classification", self.scaling)
            for s in distinct
        ]
        if self.regression_:
            self.label_spread_ = output_spread(labels)
        memo, source, target = Memo(), source.view(), target.view()
        memo.adopt(source, b"source")
        memo.adopt(target, b"target")
        # On large data the memo would only keep each stage's rows from being freed.
        small = max(len(source), len(target)) <= SEARCH_ROWS
        with memo.in_use() if small else nullcontext(), warnings.catch_warnings(action="ignore"):
            for pipeline in self.pipelines_:
                pipeline.fit_stages(source, labels, target)
        return self

    def member_predictions(self, X: np.ndarray, domain: Side = "target") -> np.ndarray:
        """(votes, m) class numbers, or (votes, m, outputs)."""
        predictions = [pipeline.predict_rows(X, domain) for pipeline in self.pipelines_]
        return np.stack([predictions[place] for place in self.votes_])

    def predict(self, X: np.ndarray, domain: Side = "target") -> tuple[np.ndarray, np.ndarray]:
        """Predictions, with the share of votes that agree or, for outputs, the members' spread."""
        return combine(self.member_predictions(X, domain), self.regression_)
