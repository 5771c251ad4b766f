"""What every learner is."""

import copy
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, assert_all_finite
from sklearn.utils.validation import check_is_fitted

from raydax.geometry.moments import row_blocks
from raydax.methods.base import Side, checked_labels, checked_rows, checked_weights
from raydax.methods.mistakes import are_quantities, check_aligned

BLOCK_WIDTH = 2048
INNER_FOLDS = 5


def is_regression(y: np.ndarray) -> bool:
    """Inside the pipeline, y is either class numbers (n,) or outputs (n, outputs)."""
    return y.ndim == 2


def fold_rows(folds: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """(training rows, held-out rows) for each value in `folds` (n,)."""
    for fold in np.unique(folds):
        yield np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)


def group_folds(y: np.ndarray, groups: np.ndarray, folds: int = INNER_FOLDS) -> np.ndarray:
    """A fold for each row (n,). Groups are dealt round in order of a class that each holds."""
    _, first, places = np.unique(groups, return_index=True, return_inverse=True)
    turns = places if is_regression(y) else y[first].argsort(kind="stable").argsort()[places]
    return turns % folds


def as_outputs(y: np.ndarray, width: int = 0) -> np.ndarray:
    """Outputs as they are, and class numbers as one-hot rows of at least `width` columns."""
    return y if is_regression(y) else 1.0 * (y[:, None] == np.arange(max(width, y.max() + 1)))


def no_scores(y: np.ndarray, rows: int) -> np.ndarray:
    """A column for each output, or for each class number. A class left at −∞ is never predicted."""
    return np.full((rows, y.shape[1] if is_regression(y) else y.max() + 1), -np.inf)


def decided(scores: np.ndarray, regression: bool) -> np.ndarray:
    return scores if regression else scores.argmax(axis=-1)


@dataclass(frozen=True, eq=False)
class Context:
    """What a learner may know beside the rows (n, d) and their labels.

    weights (n,). groups (n,): rows of one group stay together in any fold. target (m, d).
    """

    weights: np.ndarray | None = None
    groups: np.ndarray | None = None
    target: np.ndarray | None = None

    def take(self, rows: np.ndarray) -> "Context":
        weights, groups = (None if v is None else v[rows] for v in (self.weights, self.groups))
        return Context(weights, groups, self.target)


PLAIN = Context()


class Learner(BaseEstimator):
    """Subclasses write `_fit` and `_scores`. Their fitted state is plain arrays.

    `_fit` gets rows of positive weight, and either outputs or classes numbered from 0 with no gaps.
    `fit`, `scores` and `predict` check their input; the pipeline calls `train` and `margins`.

    Attributes
    ----------
    classes_ : ndarray or None
        The classes, in the order of the columns of `scores`. None in a regression.
    n_features_in_ : int
        How many features `fit` was given. A data frame's names are in `feature_names_in_`.
    """

    one_output_ = False

    def fit(self, Z: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from labelled rows.

        Parameters
        ----------
        Z : DataFrame or array of shape (n, d)
            The rows, of finite numbers.
        y : array of shape (n,) or (n, outputs)
            Classes or quantities. It is quantities if it has two axes, or is floats with two of
            three signs: fractions, over 20 values, and values that hardly repeat.
        sample_weight : array of shape (n,) or None
            How much each row counts.

        Returns
        -------
        self
        """
        check_aligned("Z", Z, y=y, sample_weight=sample_weight)
        Z = checked_rows(self, Z, first=True)
        y = checked_labels(y, len(Z))
        assert_all_finite(y, input_name="y")
        self.one_output_ = y.ndim == 1 and are_quantities(y)
        y = y[:, None].astype(float) if self.one_output_ else y
        return self.train(Z, y, Context(checked_weights(sample_weight, len(Z))))

    def scores(self, Z: Any) -> np.ndarray:
        """What the prediction is made from.

        Parameters
        ----------
        Z : DataFrame or array of shape (m, d)
            The rows.

        Returns
        -------
        ndarray of shape (m, classes) or (m, outputs)
            A score for each of `classes_`, of which the highest wins; or the quantities.
        """
        check_is_fitted(self, "classes_")
        return self._in_blocks(self._scores, checked_rows(self, Z))

    def predict(self, Z: Any) -> np.ndarray:
        """Predict each row's class or quantities.

        Parameters
        ----------
        Z : DataFrame or array of shape (m, d)
            The rows.

        Returns
        -------
        ndarray of shape (m,) or (m, outputs)
        """
        scores = self.scores(Z)
        if self.classes_ is not None:
            return self.classes_[scores.argmax(axis=1)]
        return scores[:, 0] if self.one_output_ else scores

    def train(self, Z: np.ndarray, y: np.ndarray, context: Context = PLAIN) -> Self:
        if (weights := context.weights) is not None:
            kept = np.flatnonzero(weights > 0) if np.any(weights > 0) else np.arange(len(y))
            Z, y, weights = Z[kept], y[kept], np.maximum(weights[kept], 1e-12)
            context = Context(weights / weights.mean(), context.take(kept).groups, context.target)
        self.classes_ = None
        if not is_regression(y):
            self.classes_, y = np.unique(y, return_inverse=True)
        if not self._is_constant():
            self._fit(Z, y, context)
        return self

    def margins(self, Z: np.ndarray, classes: int = 0, domain: Side = "target") -> np.ndarray:
        """The outputs; or (m, classes) scores by class number, which say how far one wins."""
        own = self._in_blocks(lambda block: self._margins(block, domain), Z)
        if self.classes_ is None:
            return own
        margins = np.full((len(Z), max(classes, self.classes_[-1] + 1)), -np.inf)
        margins[:, self.classes_] = own
        return margins

    def cross_margins(
        self, Z: np.ndarray, y: np.ndarray, folds: np.ndarray, context: Context = PLAIN
    ) -> np.ndarray:
        """Each row's `margins` by a learner that saw neither its label nor its group's."""
        margins = no_scores(y, len(y))
        for train, held_out in fold_rows(folds):
            fitted = copy.copy(self).train(Z[train], y[train], context.take(train))
            margins[held_out] = fitted.margins(Z[held_out], margins.shape[1], "source")
        return margins

    def validate(
        self, Z: np.ndarray, y: np.ndarray, folds: np.ndarray, context: Context = PLAIN
    ) -> np.ndarray:
        """`train` and `cross_margins` at once, for which some learners need only one fit."""
        margins = self.cross_margins(Z, y, folds, context)
        self.train(Z, y, context)
        return margins

    def is_shareable(self) -> bool:
        """Whether its fit is slow, repeatable, and never reads the target."""
        return False

    def compact(self) -> None:
        """Let go of whatever predicting does not need."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.target_tags.required = True
        return tags

    def _in_blocks(self, score: Any, Z: np.ndarray) -> np.ndarray:
        if self._is_constant():
            return np.ones((len(Z), 1))
        return np.vstack([score(Z[block]) for block in row_blocks(len(Z), BLOCK_WIDTH)])

    def _is_constant(self) -> bool:
        return self.classes_ is not None and len(self.classes_) == 1

    def _fit(self, Z: np.ndarray, y: np.ndarray, context: Context) -> None:
        raise NotImplementedError

    def _scores(self, Z: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def _margins(self, Z: np.ndarray, domain: Side) -> np.ndarray:
        return self._scores(Z)
