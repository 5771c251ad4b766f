"""scale → reduce → adapt → classify → refine, as a classifier or a regressor."""

import copy
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from raydax.geometry.moments import row_blocks
from raydax.methods.base import (
    SIDES,
    Adapter,
    NoAdaptation,
    Side,
    check_choice,
    checked_labels,
    checked_rows,
)
from raydax.methods.learners import Learner, LinearSVM, NearestNeighbours
from raydax.methods.learners.base import fold_rows, is_regression
from raydax.methods.pca import PCAProjection, RowSpan
from raydax.methods.refinement import Refinement
from raydax.methods.scaling import Scaler
from raydax.methods.statistics import take_rows, unit_rows

Pair = tuple[np.ndarray, np.ndarray]


def _both(step: Adapter, Xs: np.ndarray, Xt: np.ndarray) -> Pair:
    return step.transform(Xs, "source"), step.transform(Xt, "target")


class Pipeline(BaseEstimator):
    """The stages, on class numbers (n,) or outputs (n, outputs).

    The search calls the stages one by one, since it draws rows and cross-validates between them.
    Each stage fits a copy of its part and returns both domains as the next stage takes them.
    """

    def __init__(
        self,
        adapter: Adapter | None = None,
        learner: Learner | None = None,
        *,
        scaler: Scaler | None = None,
        pca_dim: int | None = None,
        unit_rows: bool = False,
        refinement: Refinement | None = None,
    ) -> None:
        self.adapter = adapter
        self.learner = learner
        self.scaler = scaler
        self.pca_dim = pca_dim
        self.unit_rows = unit_rows
        self.refinement = refinement

    def scale(self, Xs: np.ndarray, Xt: np.ndarray) -> Pair:
        self.scaler_ = copy.copy(self.scaler or Scaler()).fit(Xs, X_target=Xt)
        return _both(self.scaler_, Xs, Xt)

    def reduce(self, Xs: np.ndarray, Xt: np.ndarray) -> Pair:
        """A joint PCA if `pca_dim` cuts anything; else the rows' span, if that saves work."""
        rows, columns = len(Xs) + len(Xt), Xs.shape[1]
        reducer: Adapter = NoAdaptation()
        if self.pca_dim is not None and self.pca_dim < columns:
            reducer = PCAProjection(self.pca_dim)
        elif rows + 1 < columns and self.adapter is not None and self.adapter.works_in_span:
            reducer = RowSpan()
        self.reducer_ = reducer.fit(Xs, X_target=Xt)
        return _both(reducer, Xs, Xt)

    def adapt(self, Xs: np.ndarray, y: np.ndarray, Xt: np.ndarray) -> Pair:
        self.adapter_ = copy.copy(self.adapter or NoAdaptation())
        if getattr(self.adapter_, "unit", 0) is None:
            self.adapter_.unit = 1.0  # the scaler's, whatever the reducer made of it
        self.adapter_.fit(Xs, y, X_target=Xt)
        return self._adapted(Xs, "source"), self._adapted(Xt, "target")

    def learn(self, Zs: np.ndarray, y: np.ndarray, Zt: np.ndarray) -> None:
        refinement = self.refinement or Refinement()
        self.learner_ = refinement.train(self.new_learner(y), Zs, y, Zt, self.source_weights())

    def cross_predict(
        self, reduced: Pair, adapted: Pair, y: np.ndarray, folds: np.ndarray
    ) -> np.ndarray:
        """Each source row's prediction by stages that never saw its label. Call after `adapt`."""
        if not self.adapter_.uses_labels:
            return (self.refinement or Refinement()).cross_predict(
                self.new_learner(y), adapted[0], y, adapted[1], self.source_weights(), folds
            )
        (Xs, Xt), predictions = reduced, np.empty_like(y)
        for train, held_out in fold_rows(folds):
            fold = copy.copy(self)
            Zs, Zt = fold.adapt(take_rows(Xs, train), y[train], Xt)
            fold.learn(Zs, y[train], Zt)
            unseen = fold._adapted(take_rows(Xs, held_out), "source")
            predictions[held_out] = fold.learner_.predict(unseen)
        return predictions

    def fit_stages(self, Xs: np.ndarray, y: np.ndarray, Xt: np.ndarray) -> Self:
        # Each stage's input is let go as soon as the next exists, which matters on large data.
        Xs, Xt = self.scale(Xs, Xt)
        Xs, Xt = self.reduce(Xs, Xt)
        Xs, Xt = self.adapt(Xs, y, Xt)
        self.learn(Xs, y, Xt)
        return self

    def embed(self, X: np.ndarray, domain: Side) -> np.ndarray:
        """Rows as the learner sees them."""
        for step in (self.scaler_, self.reducer_):
            X = step.transform(X, domain)
        return self._adapted(X, domain)

    def predict_rows(self, X: np.ndarray, domain: Side = "target") -> np.ndarray:
        blocks = row_blocks(*X.shape)
        return np.concatenate([self.learner_.predict(self.embed(X[b], domain)) for b in blocks])

    def new_learner(self, y: np.ndarray) -> Learner:
        return copy.copy(self.learner or (NearestNeighbours() if is_regression(y) else LinearSVM()))

    def source_weights(self) -> np.ndarray | None:
        return getattr(self.adapter_, "weights_", None)

    def _adapted(self, X: np.ndarray, domain: Side) -> np.ndarray:
        adapted = self.adapter_.transform(X, domain)
        return unit_rows(adapted) if self.unit_rows else adapted


class _Estimator(Pipeline):
    def _fit(self, X: Any, numbers: np.ndarray, X_target: Any) -> Self:
        Xs = checked_rows(self, X, first=True)
        return self.fit_stages(Xs, checked_labels(numbers, len(Xs)), checked_rows(self, X_target))

    def _predict(self, X: Any, domain: Side) -> np.ndarray:
        check_is_fitted(self, "learner_")
        check_choice("domain", domain, SIDES)
        return self.predict_rows(checked_rows(self, X), domain)


class AdaptedClassifier(ClassifierMixin, _Estimator):
    """The pipeline for any class labels; by default source z-scores and a linear SVM."""

    def fit(self, X: Any, y: Any, *, X_target: Any) -> Self:
        self.classes_, numbers = np.unique(np.ravel(y), return_inverse=True)
        return self._fit(X, numbers, X_target)

    def predict(self, X: Any, domain: Side = "target") -> np.ndarray:
        numbers = self._predict(X, domain)
        return self.classes_[numbers]


class AdaptedRegressor(RegressorMixin, _Estimator):
    """The pipeline for one output or several; by default source z-scores and the nearest row."""

    def fit(self, X: Any, y: Any, *, X_target: Any) -> Self:
        outputs = np.asarray(y, dtype=float)
        self.output_shape_ = outputs.shape[1:]
        return self._fit(X, outputs.reshape(len(outputs), -1), X_target)

    def predict(self, X: Any, domain: Side = "target") -> np.ndarray:
        outputs = self._predict(X, domain)
        return outputs.reshape(-1, *self.output_shape_)
