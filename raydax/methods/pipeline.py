"""scale → reduce → adapt → classify → refine, stage by stage."""

import copy
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator

from raydax.geometry.moments import row_blocks
from raydax.methods.base import Adapter, NoAdaptation, Side, check_choice
from raydax.methods.learners import Learner
from raydax.methods.learners.base import (
    PLAIN,
    Context,
    decided,
    fold_rows,
    is_regression,
    no_scores,
)
from raydax.methods.learners.catalogue import as_learner, role_of
from raydax.methods.pca import PCAProjection, RowSpan
from raydax.methods.preparation import Preparation
from raydax.methods.refinement import Refinement
from raydax.methods.scaling import Scaler
from raydax.methods.sources import TREATMENTS, aligned, row_weights
from raydax.methods.statistics import take_rows, unit_rows
from raydax.methods.strangers import known_rows

BothDomains = tuple[np.ndarray, np.ndarray]


def _both(step: Adapter, Xs: np.ndarray, Xt: np.ndarray) -> BothDomains:
    return step.transform(Xs, "source"), step.transform(Xt, "target")


class Pipeline(BaseEstimator):
    """The stages, on class numbers (n,) or outputs (n, outputs).

    The search calls the stages one by one, since it draws rows and cross-validates between them.
    Each stage fits a copy of its part and returns both domains as the next stage takes them. Where
    the source pools several, `sources` (n,) numbers each row's, and `treatment` applies.

    Parameters
    ----------
    adapter : Adapter or None
        Makes the domains look alike. None adapts nothing.
    learner : estimator, str or None
        Is trained on the adapted source: one of ours, any of scikit-learn's, a short name such as
        "forest", or an import path. Its parameters are searchable as `learner__NAME`.
    scaler : Scaler or None
        Scales the features before the adapter. None means the source's z-scores.
    pca_dim : int or None
        Reduce the scaled rows to this many principal components of both domains.
    unit_rows : bool
        Give each adapted row length 1.
    refinement : Refinement or None
        Goes on to train a classifier on its own guesses for the target.
    preparation : Preparation or None
        Steps for spectra and heavy tails, which come first of all.
    treatment : {"pool", "align", "weight", "align-weight"}
        What a search does with several sources. `fit` takes one source, so it has no effect there.
    known_only : bool
        Adapt only to the target's rows that seem to be of the source's classes.

    Attributes
    ----------
    scaler_, adapter_, learner_ : estimator
        The fitted stages.
    n_features_in_ : int
        How many features it was fitted on. A data frame's names are in `feature_names_in_`.
    """

    treatment = "pool"
    known_only = False
    preparation: Preparation | None = None
    preparation_: Adapter | None = None

    def __init__(
        self,
        adapter: Adapter | None = None,
        learner: Any = None,
        *,
        scaler: Scaler | None = None,
        pca_dim: int | None = None,
        unit_rows: bool = False,
        refinement: Refinement | None = None,
        preparation: Preparation | None = None,
        treatment: str = "pool",
        known_only: bool = False,
    ) -> None:
        self.adapter = adapter
        self.learner = learner
        self.scaler = scaler
        self.pca_dim = pca_dim
        self.unit_rows = unit_rows
        self.refinement = refinement
        self.preparation = preparation
        self.treatment = treatment
        self.known_only = known_only

    def select(self, Xs: np.ndarray, y: np.ndarray, Xt: np.ndarray) -> np.ndarray:
        """The numbers of the target's rows that the other stages are to be fitted on."""
        return known_rows(Xs, y, Xt) if self.known_only else np.arange(len(Xt))

    def scale(
        self, Xs: np.ndarray, Xt: np.ndarray, sources: np.ndarray | None = None
    ) -> BothDomains:
        check_choice("sources", self.treatment, TREATMENTS)
        if self.preparation is not None:
            self.preparation_ = copy.copy(self.preparation).fit(Xs, X_target=Xt)
            Xs, Xt = _both(self.preparation_, Xs, Xt)
        self.scaler_ = copy.copy(self.scaler or Scaler()).fit(Xs, X_target=Xt)
        Xs, Xt = _both(self.scaler_, Xs, Xt)
        if sources is not None and "align" in self.treatment:
            return aligned(Xs, sources, Xt), Xt
        return Xs, Xt

    def weighted(
        self, context: Context, reduced: BothDomains, sources: np.ndarray | None
    ) -> Context:
        """The context, with each source weighted by its closeness to the target if it is to be."""
        if sources is None or "weight" not in self.treatment:
            return context
        weights = row_weights(reduced[0], sources, reduced[1])
        given = 1 if context.weights is None else context.weights
        return replace(context, weights=given * weights)

    def reduce(self, Xs: np.ndarray, Xt: np.ndarray) -> BothDomains:
        """A joint PCA if `pca_dim` cuts anything; else the rows' span, if that saves work."""
        rows, columns = len(Xs) + len(Xt), Xs.shape[1]
        reducer: Adapter = NoAdaptation()
        if self.pca_dim is not None and self.pca_dim < columns:
            reducer = PCAProjection(self.pca_dim)
        elif rows + 1 < columns and self.adapter is not None and self.adapter.works_in_span:
            reducer = RowSpan()
        self.reducer_ = reducer.fit(Xs, X_target=Xt)
        return _both(reducer, Xs, Xt)

    def adapt(self, Xs: np.ndarray, y: np.ndarray, Xt: np.ndarray) -> BothDomains:
        self.adapter_ = copy.copy(self.adapter or NoAdaptation())
        if getattr(self.adapter_, "unit", 0) is None:
            self.adapter_.unit = 1.0  # the scaler's, whatever the reducer made of it
        self.adapter_.fit(Xs, y, X_target=Xt)
        return self._adapted(Xs, "source"), self._adapted(Xt, "target")

    def learn(
        self, Zs: np.ndarray, y: np.ndarray, Zt: np.ndarray, context: Context = PLAIN
    ) -> None:
        self._learn((Zs, Zt), y, context, None)

    def validate(
        self,
        reduced: BothDomains,
        adapted: BothDomains,
        y: np.ndarray,
        folds: np.ndarray,
        context: Context,
    ) -> np.ndarray:
        """`learn`, and return each source row's margins by stages that never saw its label."""
        if not self.adapter_.uses_labels:
            return self._learn(adapted, y, context, folds)
        (Xs, Xt), margins = reduced, no_scores(y, len(y))
        for train, held_out in fold_rows(folds):
            fold = copy.copy(self)
            Zs, Zt = fold.adapt(take_rows(Xs, train), y[train], Xt)
            fold.learn(Zs, y[train], Zt, context.take(train))
            unseen = fold._adapted(take_rows(Xs, held_out), "source")
            margins[held_out] = fold.learner_.margins(unseen, margins.shape[1], "source")
        self._learn(adapted, y, context, None)
        return margins

    def fit_stages(
        self,
        Xs: np.ndarray,
        y: np.ndarray,
        Xt: np.ndarray,
        context: Context = PLAIN,
        sources: np.ndarray | None = None,
    ) -> Self:
        if len(known := self.select(Xs, y, Xt)) < len(Xt):
            Xt = take_rows(Xt, known)
        # Each stage's input is let go as soon as the next exists, which matters on large data.
        Xs, Xt = self.scale(Xs, Xt, sources)
        Xs, Xt = self.reduce(Xs, Xt)
        context = self.weighted(context, (Xs, Xt), sources)
        Xs, Xt = self.adapt(Xs, y, Xt)
        self.learn(Xs, y, Xt, context)
        return self

    def embed(self, X: np.ndarray, domain: Side) -> np.ndarray:
        """Rows as the learner sees them."""
        for step in filter(None, (self.preparation_, self.scaler_, self.reducer_)):
            X = step.transform(X, domain)
        return self._adapted(X, domain)

    def margins(self, X: np.ndarray, classes: int = 0, domain: Side = "target") -> np.ndarray:
        """The learner's outputs, or its score for each of at least `classes` class numbers."""
        blocks = (self.embed(X[block], domain) for block in row_blocks(*X.shape))
        return np.vstack([self.learner_.margins(Z, classes, domain) for Z in blocks])

    def predict_rows(self, X: np.ndarray, domain: Side = "target") -> np.ndarray:
        classes = self.learner_.classes_
        blocks = row_blocks(len(X), X.shape[1] + (0 if classes is None else len(classes)))
        margins = (self.margins(X[block], 0, domain) for block in blocks)
        return np.concatenate([decided(part, classes is None) for part in margins])

    def new_learner(self, y: np.ndarray) -> Learner:
        return as_learner(self.learner, role_of(is_regression(y)))

    def source_weights(self) -> np.ndarray | None:
        return getattr(self.adapter_, "weights_", None)

    def _learn(
        self, adapted: BothDomains, y: np.ndarray, context: Context, folds: np.ndarray | None
    ) -> np.ndarray:
        weights = self.source_weights()
        if context.weights is not None:
            weights = context.weights if weights is None else context.weights * weights
        self.learner_, margins = (self.refinement or Refinement()).learn(
            self.new_learner(y), adapted[0], y, Context(weights, context.groups, adapted[1]), folds
        )
        return margins

    def _adapted(self, X: np.ndarray, domain: Side) -> np.ndarray:
        adapted = self.adapter_.transform(X, domain)
        return unit_rows(adapted) if self.unit_rows else adapted
