"""Support vector machines: libsvm on a shared Gram matrix, or a primal solver for large data."""

import functools
import warnings

import numpy as np
import sklearn
from scipy import optimize
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import SVC

from raydax.errors import InputError
from raydax.geometry.kernels import gaussian_kernel
from raydax.methods.base import Side, check_range
from raydax.methods.learners.base import (
    PLAIN,
    Context,
    Learner,
    as_outputs,
    fold_rows,
    is_regression,
    no_scores,
)
from raydax.methods.learners.features import fit_landmarks, folded, kernel_features
from raydax.methods.memo import shared
from raydax.methods.statistics import column_moments, median_squared_distance

KERNEL_ROWS = 5000
KERNEL_CLASSES = 64
DUAL_ITERATIONS = 200_000
PRIMAL_ITERATIONS = 100
# libsvm draws nothing unless it fits probabilities.
_UNUSED = np.random.RandomState(0)


def _solve_dual(
    gram: np.ndarray, y: np.ndarray, weights: np.ndarray | None, C: float, one_vs_rest: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Coefficients (n, machines) and intercepts, with a machine per class or per pair of classes.

    A pair's machine is positive for its first class.
    """
    classes = y.max() + 1
    if one_vs_rest:
        parts = [_solve_dual(gram, (y != c) * 1, weights, C, False) for c in range(classes)]
        return np.hstack([part[0] for part in parts]), np.hstack([part[1] for part in parts])
    # With kernel="precomputed" and a seed, SVC would spend a third more time on a small problem.
    svm = SVC(C=C, kernel=lambda gram, _: gram, max_iter=DUAL_ITERATIONS, random_state=_UNUSED)
    with (
        sklearn.config_context(assume_finite=True, skip_parameter_validation=True),
        warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
    ):
        svm.fit(gram, y, sample_weight=weights)
    sign = -1 if classes == 2 else 1  # with two classes, SVC is positive for the second
    support, compact, intercepts = svm.support_, sign * svm.dual_coef_, sign * svm.intercept_
    coefficients = np.zeros((len(y), len(intercepts)))
    coefficients[support[:, None], _duels(classes)[0][y[support]]] = compact.T
    return coefficients, intercepts


@functools.cache
def _sides(classes: int) -> np.ndarray:
    """(pairs, classes): 1 for a pair's first class and −1 for its second."""
    first, second = np.triu_indices(classes, 1)
    return np.eye(classes)[first] - np.eye(classes)[second]


@functools.cache
def _duels(classes: int) -> tuple[np.ndarray, np.ndarray]:
    """The pairs that each class is in, (classes, classes − 1), and its side in each."""
    sides = _sides(classes).T
    return sides.nonzero()[1].reshape(classes, -1), sides[sides != 0].reshape(classes, -1)


def _votes(decisions: np.ndarray, classes: int) -> np.ndarray:
    """Wins of each class (m, classes) over the pairs; a tie goes to the earlier, as in libsvm."""
    return (decisions > 0) @ _sides(classes) + np.arange(classes)


def _worst_duels(decisions: np.ndarray, classes: int) -> np.ndarray:
    """Each class's least margin against another (m, classes), with the vote's winner on top."""
    pairs, sides = _duels(classes)
    margins = np.ascontiguousarray(decisions.T)[pairs]
    margins *= sides[:, :, None]
    worst = margins.min(axis=1)
    winners = _votes(decisions, classes).argmax(axis=1)
    worst[winners, np.arange(len(decisions))] = worst.max(axis=0) + 1e-9
    return worst.T


def _solve_primal(
    Z: np.ndarray, y: np.ndarray, weights: np.ndarray | None, C: float, length: float
) -> tuple[np.ndarray, np.ndarray]:
    """One-vs-rest machines with the squared hinge loss on rows (z − mean)/length, by L-BFGS."""
    signs, mean = 2 * as_outputs(y) - 1, Z.mean(axis=0)
    costs = C * (np.ones(len(y)) if weights is None else weights)[:, None]
    # Steps are taken in units of each feature's curvature, which saves most iterations.
    steps = (1 + 2 * C * len(y) * np.append(column_moments(Z)[1] / length**2, 1)[:, None]) ** -0.5

    def unpack(flat: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        packed = flat.reshape(-1, signs.shape[1]) * steps
        return packed[:-1] / length, packed[-1] - mean @ packed[:-1] / length

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        coef, intercept = unpack(flat)
        slack = np.maximum(1 - signs * (Z @ coef + intercept), 0)
        by_margin = -2 * costs * signs * slack
        total = by_margin.sum(axis=0)
        slope = ((by_margin.T @ Z).T - np.outer(mean, total)) / length + coef * length
        value = np.sum(costs * slack**2) + np.sum((coef * length) ** 2) / 2
        return value, (np.vstack([slope, total]) * steps).ravel()

    start = np.zeros((Z.shape[1] + 1) * signs.shape[1])
    options = {"maxiter": PRIMAL_ITERATIONS, "ftol": 1e-7}
    return unpack(optimize.minimize(loss, start, jac=True, method="L-BFGS-B", options=options).x)


@shared
def _fold_classes(y: np.ndarray, folds: np.ndarray) -> list[tuple[np.ndarray, ...]]:
    """Each fold's training and held-out rows, its classes, and the former's class numbers."""
    return [
        (train, held_out, *np.unique(y[train], return_inverse=True))
        for train, held_out in fold_rows(folds)
    ]


class _SVM(Learner):
    """A classifier of one machine for each pair of classes, or for each class.

    Parameters
    ----------
    C : float
        The cost of a mistake. A larger one fits the rows more closely.
    one_vs_rest : bool
        Train a machine for each class, in place of one for each pair of classes. Past 5,000 rows or
        64 classes that is always so, and they are solved in the primal.
    balanced : bool
        Give each class the same total weight. Where a rare class overlaps a common one, the best
        linear SVM is otherwise a constant, whose margins rank nothing.
    """

    C: float
    one_vs_rest: bool
    balanced: bool

    def _costs(self, y: np.ndarray, weights: np.ndarray | None) -> np.ndarray | None:
        if not self.balanced:
            return weights
        costs = (1 if weights is None else weights) / np.bincount(y, weights)[y]
        return costs / costs.mean()

    def _gram(self, Z: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def _fits_gram(self, y: np.ndarray) -> bool:
        if is_regression(y):
            raise InputError("an SVM classifies; for a regression use ridge, rbf-ridge or knn")
        check_range("C", self.C, 1e-12)
        return len(y) <= KERNEL_ROWS and y.max() < KERNEL_CLASSES

    def _decisions(self, Z: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def _scores(self, Z: np.ndarray) -> np.ndarray:
        decisions = self._decisions(Z)
        return _votes(decisions, self.pairs_of_) if self.pairs_of_ else decisions

    def _margins(self, Z: np.ndarray, domain: Side) -> np.ndarray:
        decisions = self._decisions(Z)
        return _worst_duels(decisions, self.pairs_of_) if self.pairs_of_ else decisions

    def _dual(self, Z: np.ndarray, y: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
        self.pairs_of_ = 0 if self.one_vs_rest else int(y.max()) + 1
        dual, self.intercept_ = _solve_dual(self._gram(Z), y, weights, self.C, self.one_vs_rest)
        return dual

    def cross_margins(
        self, Z: np.ndarray, y: np.ndarray, folds: np.ndarray, context: Context = PLAIN
    ) -> np.ndarray:
        if context.weights is not None or not self._fits_gram(y):
            return super().cross_margins(Z, y, folds, context)
        gram, margins = self._gram(Z), no_scores(y, len(y))
        for train, held_out, classes, numbers in _fold_classes(y, folds):
            if len(classes) == 1:
                margins[held_out, classes[0]] = 1.0
                continue
            columns = gram.take(train, axis=1)
            costs = self._costs(numbers, None)
            dual, intercept = _solve_dual(columns[train], numbers, costs, self.C, self.one_vs_rest)
            decisions = columns[held_out] @ dual + intercept
            if not self.one_vs_rest:
                decisions = _worst_duels(decisions, len(classes))
            margins[held_out[:, None], classes] = decisions
        return margins


@shared
def _linear_gram(Z: np.ndarray) -> np.ndarray:
    mean, variances = column_moments(Z)
    centred = Z - mean
    return centred @ centred.T / (variances.sum() or 1.0)


@shared
def _gaussian_gram(Z: np.ndarray, width: float) -> np.ndarray:
    centred = Z - column_moments(Z)[0]
    return gaussian_kernel(centred, centred, width)


class LinearSVM(_SVM):
    """A linear support vector classifier, whose `C` means the same at any scale of the features.

    For that, the kernel of centred rows is scaled to mean diagonal 1.

    Attributes
    ----------
    coef_, intercept_ : ndarray of shape (d, machines) and (machines,)
        Each machine's weights and intercept.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from raydax.methods import LinearSVM
    >>> X, y = load_iris(return_X_y=True)
    >>> learner = LinearSVM().fit(X, y)
    >>> learner.predict(X[[0, 50, 100]])
    array([0, 1, 2])
    """

    def __init__(self, C: float = 1.0, one_vs_rest: bool = False, balanced: bool = False) -> None:
        self.C = C
        self.one_vs_rest = one_vs_rest
        self.balanced = balanced

    def _gram(self, Z: np.ndarray) -> np.ndarray:
        return _linear_gram(Z)

    def _fit(self, Z: np.ndarray, y: np.ndarray, context: Context) -> None:
        fits_gram, weights = self._fits_gram(y), self._costs(y, context.weights)
        mean, variances = column_moments(Z)
        squared_length = variances.sum() or 1.0
        if fits_gram:
            self.coef_ = (Z - mean).T @ self._dual(Z, y, weights) / squared_length
            self.intercept_ = self.intercept_ - mean @ self.coef_
        else:
            self.pairs_of_ = 0
            self.coef_, self.intercept_ = _solve_primal(Z, y, weights, self.C, squared_length**0.5)

    def _decisions(self, Z: np.ndarray) -> np.ndarray:
        return Z @ self.coef_ + self.intercept_


class RBFSVM(_SVM):
    """A support vector classifier with the Gaussian kernel exp(−‖x − y‖² / σ).

    Parameters
    ----------
    width : float
        σ, in units of the median squared distance between rows.

    Attributes
    ----------
    sigma_ : float
        σ.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from raydax.methods import RBFSVM
    >>> X, y = load_iris(return_X_y=True)
    >>> learner = RBFSVM(C=10).fit(X, y)
    >>> learner.predict(X[[0, 50, 100]])
    array([0, 1, 2])
    """

    def __init__(
        self, C: float = 1.0, width: float = 1.0, one_vs_rest: bool = False, balanced: bool = False
    ) -> None:
        self.C = C
        self.width = width
        self.one_vs_rest = one_vs_rest
        self.balanced = balanced

    def _sigma(self, Z: np.ndarray) -> float:
        check_range("width", self.width, 1e-6)
        return self.width * median_squared_distance(Z)

    def is_shareable(self) -> bool:
        return True

    def _gram(self, Z: np.ndarray) -> np.ndarray:
        return _gaussian_gram(Z, self._sigma(Z))

    def _fit(self, Z: np.ndarray, y: np.ndarray, context: Context) -> None:
        fits_gram, weights = self._fits_gram(y), self._costs(y, context.weights)
        self.sigma_, self.centre_ = self._sigma(Z), column_moments(Z)[0]
        self.landmarks_ = None
        if fits_gram:
            dual = self._dual(Z, y, weights)
            support = dual.any(axis=1)
            self.support_, self.coef_ = Z[support] - self.centre_, dual[support]
        else:
            self.pairs_of_ = 0
            self.landmarks_ = fit_landmarks(Z, self.sigma_)
            features = kernel_features(Z, self.landmarks_)
            self.coef_, self.intercept_ = _solve_primal(features, y, weights, self.C, 1.0)

    def compact(self) -> None:
        if not self._is_constant() and self.landmarks_ is not None:
            self.landmarks_, self.coef_ = folded(self.landmarks_, self.coef_)

    def _decisions(self, Z: np.ndarray) -> np.ndarray:
        if self.landmarks_ is None:
            features = gaussian_kernel(Z - self.centre_, self.support_, self.sigma_)
        else:
            features = kernel_features(Z, self.landmarks_)
        return features @ self.coef_ + self.intercept_
