"""What every learner is."""

import copy
from collections.abc import Iterator
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator

from raydax.geometry.moments import row_blocks

BLOCK_WIDTH = 2048


def is_regression(y: np.ndarray) -> bool:
    """Inside the pipeline, y is either class numbers (n,) or outputs (n, outputs)."""
    return y.ndim == 2


def fold_rows(folds: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """(training rows, held-out rows) for each value in `folds` (n,)."""
    for fold in np.unique(folds):
        yield np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)


class Learner(BaseEstimator):
    """Subclasses write `_fit` and `_scores`. Their fitted state is plain arrays.

    `_fit` gets rows of positive weight, and either outputs or classes numbered from 0 with no gaps.
    """

    def fit(self, Z: np.ndarray, y: np.ndarray, weights: np.ndarray | None = None) -> Self:
        if weights is not None:
            kept = np.flatnonzero(weights > 0) if np.any(weights > 0) else np.arange(len(y))
            Z, y, weights = Z[kept], y[kept], np.maximum(weights[kept], 1e-12)
            weights = weights / weights.mean()
        self.classes_ = None
        if not is_regression(y):
            self.classes_, y = np.unique(y, return_inverse=True)
        if not self._is_constant():
            self._fit(Z, y, weights)
        return self

    def scores(self, Z: np.ndarray) -> np.ndarray:
        """The outputs, or a score for each of `classes_` of which the highest wins."""
        if self._is_constant():
            return np.ones((len(Z), 1))
        blocks = list(row_blocks(len(Z), BLOCK_WIDTH))
        return np.vstack([self._scores(Z[block]) for block in blocks])

    def predict(self, Z: np.ndarray) -> np.ndarray:
        scores = self.scores(Z)
        return scores if self.classes_ is None else self.classes_[scores.argmax(axis=1)]

    def cross_predict(
        self, Z: np.ndarray, y: np.ndarray, folds: np.ndarray, weights: np.ndarray | None = None
    ) -> np.ndarray:
        """Each row's prediction by a learner that never saw its label."""
        predictions = np.empty_like(y)
        for train, held_out in fold_rows(folds):
            fitted = copy.copy(self).fit(
                Z[train], y[train], None if weights is None else weights[train]
            )
            predictions[held_out] = fitted.predict(Z[held_out])
        return predictions

    def _is_constant(self) -> bool:
        return self.classes_ is not None and len(self.classes_) == 1

    def _fit(self, Z: np.ndarray, y: np.ndarray, weights: np.ndarray | None) -> None:
        raise NotImplementedError

    def _scores(self, Z: np.ndarray) -> np.ndarray:
        raise NotImplementedError


def as_outputs(y: np.ndarray) -> np.ndarray:
    """Outputs as they are, and class numbers as one-hot rows."""
    return y if is_regression(y) else (y[:, None] == np.arange(y.max() + 1)).astype(float)
