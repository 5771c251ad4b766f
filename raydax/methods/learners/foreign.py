"""Other people's classifiers and regressors, and whole methods, as learners."""

import inspect
from collections.abc import Collection
from contextlib import AbstractContextManager
from numbers import Integral
from typing import Any

import numpy as np
import sklearn
from sklearn.base import clone
from sklearn.multioutput import MultiOutputRegressor
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from raydax.geometry.moments import spread_rows
from raydax.methods.base import Side
from raydax.methods.learners.base import (
    INNER_FOLDS,
    PLAIN,
    Context,
    Learner,
    as_outputs,
    fold_rows,
    group_folds,
    is_regression,
)
from raydax.methods.skada_bridge import DOMAIN_NUMBERS, is_skada_pipeline, stacked

# A probability of 0 would make one wrong row cost without bound.
LEAST_PROBABILITY = 1e-7
MOST_REPEATS = 4.0


def takes(candidate: Any, method: str, argument: str) -> bool:
    function = getattr(candidate, method, None)
    return callable(function) and argument in inspect.signature(function).parameters


def _parameters(estimator: Any) -> dict[str, Any]:
    return estimator.get_params() if hasattr(estimator, "get_params") else {}


def _by_weight(weights: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Row numbers that repeat each row in proportion to its weight, which has mean 1.

    However light a class is, it keeps a row.
    """
    repeats = min(1 / weights.min(), MOST_REPEATS)
    counts = np.diff(np.round(np.cumsum(weights) * repeats), prepend=0).astype(int)
    if not is_regression(y):
        counts[np.unique(y, return_index=True)[1][np.bincount(y, counts) == 0]] = 1
    return np.repeat(np.arange(len(weights)), counts)


def _keep_together(estimator: Any, y: np.ndarray, groups: np.ndarray) -> None:
    """Give an estimator with a `cv`, or such steps of a pipeline, as many folds of whole groups.

    One that lies deeper may get only some of the rows, which these folds would not fit.
    """
    if isinstance(estimator, Pipeline):
        for _, step in estimator.steps:
            _keep_together(step, y, groups)
    cv, count = _parameters(estimator).get("cv", "none"), len(np.unique(groups))
    if count > 1 and (isinstance(cv, Integral | None) or hasattr(cv, "get_n_splits")):
        asked = cv.get_n_splits(y, y, groups) if hasattr(cv, "get_n_splits") else cv
        folds = group_folds(y, groups, min(asked or INNER_FOLDS, count))
        estimator.set_params(cv=list(fold_rows(folds)))


def _is_skadas(estimator: Any) -> bool:
    return is_skada_pipeline(estimator) or takes(estimator, "fit", "sample_domain")


def _routing_for(estimator: Any, extras: Collection[str] = ()) -> AbstractContextManager[None]:
    """skada needs metadata routing. Under it, other estimators refuse what they did not request."""
    unrequested = extras and "X_target" not in extras
    routing = True if _is_skadas(estimator) else False if unrequested else None
    return sklearn.config_context(enable_metadata_routing=routing)


class ForeignLearner(Learner):
    """An estimator with `fit(X, y)` and `predict(X)`. It is cloned, and gets copies of the rows.

    One whose `fit` takes `X_target`, or skada's `sample_domain`, is a whole method, and gets the
    target's rows. One that takes no `sample_weight` gets rows repeated by their weight. An unset
    `random_state` becomes 0. Its own `cv` keeps each group, and the repeats of a row, together.
    Past `most_rows` it is trained on a seeded sample of that many, and a row of each class.
    """

    def __init__(self, estimator: Any, most_rows: int | None = None) -> None:
        self.estimator = estimator
        self.most_rows = most_rows

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or "estimator_" not in vars(self):
            raise AttributeError(name)
        return getattr(self.estimator_, name)

    def _fit(self, Z: np.ndarray, y: np.ndarray, context: Context) -> None:
        if self._samples(y):
            firsts = np.empty(0, int) if is_regression(y) else np.unique(y, return_index=True)[1]
            rows = np.union1d(spread_rows(len(y), self.most_rows or 0), firsts)
            Z, y, context = Z[rows], y[rows], context.take(rows)
        estimator = clone(self.estimator, safe=False)
        weights = context.weights
        groups = context.groups
        skadas = _is_skadas(estimator)
        if weights is not None and (skadas or not takes(estimator, "fit", "sample_weight")):
            rows = _by_weight(weights, y)
            Z, y, weights, groups = Z[rows], y[rows], None, rows if groups is None else groups[rows]
        if groups is not None and not skadas:
            _keep_together(estimator, y, groups)
        for name, value in _parameters(estimator).items():
            if name.rpartition("__")[2] == "random_state" and value is None:
                estimator.set_params(**{name: 0})
        offered = {"X_target": context.target, "sample_weight": weights, "groups": groups}
        extras = {
            name: value.copy()
            for name, value in offered.items()
            if value is not None and takes(estimator, "fit", name)
        }
        tags = get_tags(estimator) if hasattr(estimator, "__sklearn_tags__") else None
        if not is_regression(y) and tags and tags.estimator_type == "regressor":
            y = as_outputs(y)  # as in PLS discriminant analysis
        if y.ndim == 2 and y.shape[1] == 1:
            y = y[:, 0]
        elif y.ndim == 2 and tags and not tags.target_tags.multi_output:
            whole = skadas or "X_target" in extras
            estimator = estimator if whole else MultiOutputRegressor(estimator)
        if skadas and context.target is not None:
            Z, y, extras["sample_domain"] = stacked(Z, y, context.target)
        self.estimator_ = estimator
        with _routing_for(estimator, extras):
            estimator.fit(Z.copy(), y.copy(), **extras)

    def is_shareable(self) -> bool:
        """Only scikit-learn's own are known to be, and only if no other object is inside."""
        plain = (
            isinstance(v, str | int | float | None) for v in _parameters(self.estimator).values()
        )
        return type(self.estimator).__module__.startswith("sklearn.") and all(plain)

    def _samples(self, y: np.ndarray) -> bool:
        return self.most_rows is not None and len(y) > self.most_rows

    def _scores(self, Z: np.ndarray) -> np.ndarray:
        return self._margins(Z, "target")

    def _margins(self, Z: np.ndarray, domain: Side) -> np.ndarray:
        estimator = self.estimator_

        def call(method: str) -> np.ndarray:
            side: dict[str, Any] = {"domain": domain} if takes(estimator, method, "domain") else {}
            if domain == "source" and is_skada_pipeline(estimator):
                side["sample_domain"] = np.full(len(Z), DOMAIN_NUMBERS[domain])
                if estimator.get_metadata_routing().consumes(method, ["allow_source"]):
                    side["allow_source"] = True
            with _routing_for(estimator):
                return np.asarray(getattr(estimator, method)(Z.copy(), **side))

        if self.classes_ is None:
            return call("predict").reshape(len(Z), -1).astype(float)
        if hasattr(estimator, "predict_proba"):
            return self._of_probabilities(call("predict_proba"))
        by_pairs = "ovo" in (
            value
            for name, value in _parameters(estimator).items()
            if name.endswith("decision_function_shape")
        )
        if hasattr(estimator, "decision_function") and not by_pairs:
            own = call("decision_function")
            return np.column_stack([-own, own]) / 2 if own.ndim == 1 else own
        own = call("predict")
        return own if own.ndim == 2 else np.eye(len(self.classes_))[own.astype(int)]

    def _of_probabilities(self, probabilities: np.ndarray) -> np.ndarray:
        return np.log(probabilities + LEAST_PROBABILITY)


class Forest(ForeignLearner):
    """A forest judges each row by the trees that did not draw it, which spares the folds."""

    def _of_probabilities(self, probabilities: np.ndarray) -> np.ndarray:
        return np.log(probabilities + 1 / self.estimator.n_estimators)

    def validate(
        self, Z: np.ndarray, y: np.ndarray, folds: np.ndarray, context: Context = PLAIN
    ) -> np.ndarray:
        bagged = (
            self.estimator.bootstrap and self.estimator.n_estimators >= 30 and not self._samples(y)
        )
        if context.groups is not None or context.weights is not None or not bagged:
            return super().validate(Z, y, folds, context)
        forest = self.train(Z, y, context)
        if forest._is_constant():
            return forest.margins(Z)
        totals, counts, rows = 0.0, 0, Z.astype(np.float32)
        for tree, drawn in zip(forest.estimators_, forest.estimators_samples_, strict=True):
            unseen = (np.bincount(drawn, minlength=len(Z)) == 0)[:, None]
            predict = tree.predict if forest.classes_ is None else tree.predict_proba
            totals = totals + unseen * predict(rows, check_input=False).reshape(len(Z), -1)
            counts = counts + unseen
        means = totals / np.maximum(counts, 1)
        if forest.classes_ is None:
            return means
        margins = np.full((len(Z), y.max() + 1), -np.inf)
        margins[:, forest.classes_] = self._of_probabilities(means)
        return margins


class PartialLeastSquares(ForeignLearner):
    """Takes no more components than the rows have dimensions."""

    def _fit(self, Z: np.ndarray, y: np.ndarray, context: Context) -> None:
        asked = self.estimator
        rank = min(len(Z) - 1, Z.shape[1])
        if rank < 100:  # past that, it costs much and is seldom below the components
            rank = int(np.linalg.matrix_rank(Z - Z.mean(axis=0)))
        self.estimator = clone(asked).set_params(n_components=max(min(asked.n_components, rank), 1))
        super()._fit(Z, y, context)
        self.estimator = asked
