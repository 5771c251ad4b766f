"""The pipeline as a scikit-learn classifier or regressor."""

from typing import Any, ClassVar, Self

import numpy as np
from scipy import optimize, special
from sklearn.base import ClassifierMixin, RegressorMixin, is_regressor
from sklearn.utils import Tags, assert_all_finite, column_or_1d
from sklearn.utils.validation import check_is_fitted

from raydax.geometry.moments import spread_rows
from raydax.methods.base import (
    SIDES,
    Side,
    check_choice,
    checked_labels,
    checked_rows,
    checked_weights,
)
from raydax.methods.learners.base import Context, group_folds
from raydax.methods.learners.catalogue import as_learner, role_of
from raydax.methods.learners.foreign import ForeignLearner
from raydax.methods.mistakes import check_aligned, check_classes, check_target_steps
from raydax.methods.pipeline import Pipeline

SHARPNESS_ROWS = 1000


class _Estimator(Pipeline):
    __metadata_request__fit: ClassVar = {"X_target": True}

    def set_params(self, **params: Any) -> Self:
        """A learner that was named becomes an object once a `learner__` parameter is set."""
        learner = params.get("learner", self.learner)
        if isinstance(learner, str | None) and any(key.startswith("learner__") for key in params):
            made = as_learner(learner, role_of(is_regressor(self)))
            params["learner"] = made.estimator if isinstance(made, ForeignLearner) else made
        return super().set_params(**params)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _checked(
        self, X: Any, y: Any, X_target: Any, weights: Any, groups: Any
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, Context]:
        check_aligned("X", X, y=y, sample_weight=weights, groups=groups)
        Xs = checked_rows(self, X, first=True)
        if groups is not None:
            groups = np.unique(np.ravel(checked_labels(groups, len(Xs))), return_inverse=True)[1]
        context = Context(checked_weights(weights, len(Xs)), groups)
        labels = checked_labels(y, len(Xs))
        assert_all_finite(labels, input_name="y")
        return Xs, labels, checked_rows(self, X_target), context

    def _rows(self, X: Any, domain: Side) -> np.ndarray:
        check_is_fitted(self, "learner_")
        check_choice("domain", domain, SIDES)
        return checked_rows(self, X)


class AdaptedClassifier(ClassifierMixin, _Estimator):
    """A classifier that scales, adapts and then learns, with settings that you choose.

    The default learner is `LinearSVM`. `AutoAdapter` searches these settings for you.

    Attributes
    ----------
    classes_ : ndarray
        The classes, in the order of `predict_proba`'s columns.
    sharpness_ : float
        Multiplies the learner's scores before the softmax. It is fitted on held-out source rows.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from raydax.methods import CORAL, AdaptedClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> X_target = X + 1
    >>> for model in (AdaptedClassifier(), AdaptedClassifier(CORAL())):
    ...     print(round(model.fit(X, y, X_target=X_target).score(X_target, y), 1))
    0.7
    1.0
    """

    def fit(
        self, X: Any, y: Any, *, X_target: Any, sample_weight: Any = None, groups: Any = None
    ) -> Self:
        """Fit each stage in turn.

        Parameters
        ----------
        X : DataFrame or array of shape (n, D)
            The source's rows, of finite numbers.
        y : array of shape (n,)
            Their classes.
        X_target : DataFrame or array of shape (m, D)
            The target's rows.
        sample_weight, groups : array of shape (n,) or None
            As in `AutoAdapter.fit`.

        Returns
        -------
        self
        """
        check_target_steps(self, X_target)
        y = np.ravel(y) if np.asarray(y).shape[:1] == (1,) else y  # as MATLAB's row vectors
        Xs, labels, Xt, context = self._checked(X, y, X_target, sample_weight, groups)
        labels = column_or_1d(labels, warn=True)
        check_classes(labels, "Use AdaptedRegressor")
        self.classes_, numbers = np.unique(labels, return_inverse=True)
        self.fit_stages(Xs, numbers, Xt, context)
        self.sharpness_ = self._sharpness(Xs, numbers, Xt, context)
        return self

    def predict(self, X: Any, domain: Side = "target") -> np.ndarray:
        """Predict each row's class.

        Parameters
        ----------
        X, domain
            The rows and where they come from, as in `Adapter.transform`.

        Returns
        -------
        ndarray of shape (rows,)
        """
        numbers = self.predict_rows(self._rows(X, domain), domain)
        return self.classes_[numbers]

    def predict_proba(self, X: Any, domain: Side = "target") -> np.ndarray:
        """The probability of each class: softmax(`sharpness_` · the learner's margins).

        Parameters
        ----------
        X, domain
            As for `predict`.

        Returns
        -------
        ndarray of shape (rows, classes)
            A row's first largest is its prediction.
        """
        margins = self.margins(self._rows(X, domain), len(self.classes_), domain)
        probabilities = special.softmax(self.sharpness_ * margins, axis=1)
        # Rounding can level margins that differ.
        winners = np.arange(len(margins)), margins.argmax(axis=1)
        levelled = probabilities.argmax(axis=1) != winners[1]
        probabilities[winners] = np.nextafter(
            probabilities[winners], probabilities[winners] + levelled
        )
        return probabilities

    def _sharpness(self, Xs: np.ndarray, y: np.ndarray, Xt: np.ndarray, context: Context) -> float:
        """The factor with the least log loss out of fold; 1 for a learner with probabilities."""
        rows = spread_rows(len(y), SHARPNESS_ROWS)
        y, context = y[rows], context.take(rows)
        folds = group_folds(y, rows if context.groups is None else context.groups)
        if hasattr(self.learner_, "predict_proba") or not folds.any():
            return 1.0
        weights = np.ones(len(y)) if context.weights is None else context.weights
        Zt = self.embed(Xt[spread_rows(len(Xt), SHARPNESS_ROWS)], "target")
        margins = self.learner_.cross_margins(
            self.embed(Xs[rows], "source"), y, folds, Context(context.weights, context.groups, Zt)
        )
        judged = np.isfinite(margins[np.arange(len(y)), y]) & (weights > 0)
        if not judged.any():
            return 1.0
        margins, y, weights = margins[judged], y[judged], weights[judged]
        seen, doubt = np.isfinite(margins), 1 / (len(y) + 1)
        unit = margins[seen].std() or 1.0

        def loss(exponent: float) -> float:
            """One row's worth of doubt keeps rows that all are right from giving certainty."""
            logs = special.log_softmax(np.exp(exponent) / unit * margins, axis=1)
            own = logs[np.arange(len(y)), y]
            return -weights @ ((1 - doubt) * own + doubt * logs.mean(axis=1, where=seen))

        return float(np.exp(optimize.minimize_scalar(loss, bounds=(-4, 5)).x) / unit)


class AdaptedRegressor(RegressorMixin, _Estimator):
    """A regressor that scales, adapts and then learns, for one output or several.

    The default learner is `NearestNeighbours`.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from raydax.methods import CORAL, AdaptedRegressor
    >>> X, y = load_diabetes(return_X_y=True)
    >>> X_target = X + 0.1
    >>> for adapter in (None, CORAL()):
    ...     model = AdaptedRegressor(adapter, "ridge").fit(X, y, X_target=X_target)
    ...     print(round(model.score(X_target, y), 1))
    -1.1
    0.5
    """

    def fit(
        self, X: Any, y: Any, *, X_target: Any, sample_weight: Any = None, groups: Any = None
    ) -> Self:
        """Fit each stage in turn.

        Parameters
        ----------
        X, X_target, sample_weight, groups
            As in `AdaptedClassifier.fit`.
        y : array of shape (n,) or (n, outputs)
            The source's quantities.

        Returns
        -------
        self
        """
        check_target_steps(self, X_target)
        Xs, outputs, Xt, context = self._checked(X, y, X_target, sample_weight, groups)
        self.output_shape_ = outputs.shape[1:]
        return self.fit_stages(Xs, outputs.astype(float).reshape(len(Xs), -1), Xt, context)

    def predict(self, X: Any, domain: Side = "target") -> np.ndarray:
        """Predict each row's quantities.

        Parameters
        ----------
        X, domain
            The rows and where they come from, as in `Adapter.transform`.

        Returns
        -------
        ndarray of shape (rows,) or (rows, outputs)
        """
        outputs = self.predict_rows(self._rows(X, domain), domain)
        return outputs.reshape(-1, *self.output_shape_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
