"""Manifold embedded distribution alignment (Wang, Feng, Chen, Yu, Huang and Yu, 2018)."""

from typing import ClassVar, NamedTuple

import numpy as np
from scipy import linalg

from raydax.geometry.kernels import nearest_rows
from raydax.geometry.moments import spread_rows
from raydax.methods.base import check_range
from raydax.methods.class_gaps import gap_factor
from raydax.methods.learners.base import (
    PLAIN,
    Context,
    Learner,
    as_outputs,
    fold_rows,
    is_regression,
    no_scores,
)
from raydax.methods.learners.catalogue import LEARNERS
from raydax.methods.learners.features import fit_landmarks, folded, kernel_features
from raydax.methods.memo import shared
from raydax.methods.pairwise import sample_rows, typical_squared_distance
from raydax.methods.statistics import normalised_adjacency

ESTIMATED = "estimated"


class _Rows(NamedTuple):
    """What no label enters: both domains' rows (N, d), the source's first, and their kernel.

    K ≈ Φ Φᵀ for the features Φ (N, r), and `roughness` is Φᵀ L Φ.
    """

    rows: np.ndarray
    landmarks: tuple
    features: np.ndarray
    roughness: np.ndarray


class MEDA(Learner):
    """A kernel ridge that also reads the target, and predicts alike in both domains.

    This is the classifier of Wang, Feng, Chen, Yu, Huang and Yu (2018); their whole method is
    `GFK`, then unit rows, then this. It gets the target's rows from `AdaptedClassifier` or
    `AdaptedRegressor`. Fitted by itself it has none, and aligns nothing.

    f minimises Σ weight·‖y − f(z)‖² over the source + `eta`·‖f‖² + `alignment`·fᵀ M f + `rho`·fᵀ L
    f, under the kernel exp(−‖z − z'‖²/σ). L is the normalised Laplacian of both domains'
    nearest-neighbour graph. M weighs the gap between the domains' means by 1 − `mu`, and each
    class's by `mu`. Quantities have only the first gap. It is fitted on a seeded 4,000 rows of a
    larger domain.

    Parameters
    ----------
    eta : float
        The ridge's penalty.
    alignment : float
        How much the gaps between the domains count.
    rho : float
        How much it counts that neighbouring rows get like scores.
    mu : float or "estimated"
        The share of the classes' gaps, from 0 to 1.
    k : int
        Each row's number of neighbours in the graph.
    width : float
        σ, in units of the median squared distance.
    steps : int
        The most rounds, in each of which the target's classes are guessed anew.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from raydax.methods import GFK, MEDA, AdaptedClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> alone = MEDA().fit(X, y)  # it has no target, so a shift misleads it
    >>> print((alone.predict(X + 2) == y).mean() > 0.75)
    False
    >>> model = AdaptedClassifier(GFK(dim=2), MEDA(), unit_rows=True)
    >>> model.fit(X, y, X_target=X + 2).score(X + 2, y) > 0.75
    True
    """

    max_rows: ClassVar[int] = 4000

    def __init__(
        self,
        eta: float = 0.1,
        alignment: float = 10.0,
        rho: float = 1.0,
        mu: float | str = ESTIMATED,
        k: int = 10,
        width: float = 1.0,
        steps: int = 10,
    ) -> None:
        self.eta = eta
        self.alignment = alignment
        self.rho = rho
        self.mu = mu
        self.k = k
        self.width = width
        self.steps = steps

    def _fit(self, Z: np.ndarray, y: np.ndarray, context: Context) -> None:
        kept, both = self._rows(Z, y, context)
        weights = np.ones(len(y)) if context.weights is None else context.weights
        coef, self.intercept_ = self._solve(both, y[kept], weights[kept])
        self.landmarks_ = folded(both.landmarks, coef)[0]

    def _scores(self, Z: np.ndarray) -> np.ndarray:
        return kernel_features(Z, self.landmarks_) + self.intercept_

    def cross_margins(
        self, Z: np.ndarray, y: np.ndarray, folds: np.ndarray, context: Context = PLAIN
    ) -> np.ndarray:
        """Held-out rows stay in the graph without their labels, so all folds share one kernel."""
        kept, both = self._rows(Z, y, context)
        if len(kept) < len(y):
            return super().cross_margins(Z, y, folds, context)
        margins = no_scores(y, len(y))
        for train, held_out in fold_rows(folds):
            weights, labels = np.zeros(len(y)), np.zeros_like(y)
            given = context.take(train).weights
            weights[train] = given if given is not None and given.any() else 1
            labels[train] = y[train]
            coef, intercept = self._solve(both, labels, weights / weights[weights > 0].mean())
            seen = np.arange(y.shape[1]) if is_regression(y) else np.unique(labels[weights > 0])
            margins[np.ix_(held_out, seen)] = (both.features[held_out] @ coef + intercept)[:, seen]
        return margins

    def _rows(self, Z: np.ndarray, y: np.ndarray, context: Context) -> tuple[np.ndarray, _Rows]:
        """The source rows that are used, with one of each class at least, and their kernel."""
        check_range("k", self.k, 1)
        check_range("width", self.width, 1e-6)
        kept = spread_rows(len(Z), self.max_rows)
        if not is_regression(y):
            kept = np.union1d(kept, np.unique(y, return_index=True)[1])
        return kept, _prepared(_stacked(Z, kept, context.target, self.max_rows), self.k, self.width)

    def _solve(self, both: _Rows, y: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, ...]:
        """The coefficients (r, outputs) of the features, and the intercept."""
        check_range("eta", self.eta, 1e-9)
        check_range("alignment", self.alignment, 0)
        check_range("rho", self.rho, 0)
        check_range("steps", self.steps, 1)
        if self.mu != ESTIMATED:
            check_range("mu", self.mu, 0, 1)
        n, outputs, features = len(y), as_outputs(y), both.features
        intercept = np.zeros(outputs.shape[1])
        if is_regression(y):
            intercept = np.average(outputs, axis=0, weights=weights)
        system = _labelled_scatter(features, weights) + self.rho * both.roughness
        system[np.diag_indices_from(system)] += self.eta
        factor = linalg.cho_factor(system, overwrite_a=True, check_finite=False)
        right = features[:n].T @ ((outputs - intercept) * weights[:, None])
        unaligned = linalg.cho_solve(factor, right, check_finite=False)
        if n == len(features):
            return unaligned, intercept

        def aligned(classes: np.ndarray, guesses: np.ndarray, mu: float) -> np.ndarray:
            """M has a low rank, so Woodbury's identity spares each round its factorisation."""
            gaps = gap_factor(classes, weights, guesses, 1 - mu, mu) @ features
            solved = self.alignment * linalg.cho_solve(factor, gaps.T, check_finite=False)
            small = np.eye(len(gaps)) + gaps @ solved
            return unaligned - solved @ np.linalg.solve(small, gaps @ unaligned)

        if is_regression(y):
            return aligned(np.zeros(n, int), np.zeros(len(features) - n, int), 0), intercept
        source, labels, target = both.rows[:n][weights > 0], y[weights > 0], both.rows[n:]
        guesses, seen = labels[nearest_rows(target, source, 1)[:, 0]], np.unique(labels)
        overall = separation(source, target) if self.mu == ESTIMATED else 0.0
        for _ in range(self.steps):
            mu = self.mu
            if isinstance(mu, str):
                pairs = ((source[labels == c], target[guesses == c]) for c in np.unique(guesses))
                by_class = sum(separation(*pair) for pair in pairs)
                mu = 1 - overall / (overall + by_class or 1.0)
            coef = aligned(y, guesses, mu)
            before, guesses = guesses, seen[(features[n:] @ coef)[:, seen].argmax(axis=1)]
            if np.array_equal(before, guesses):
                break
        return coef, intercept


LEARNERS["classifier"]["meda"] = LEARNERS["regressor"]["meda"] = MEDA


def separation(source: np.ndarray, target: np.ndarray) -> float:
    """The A-distance 2(1 − 2ε), where ε is a linear discriminant's mean error on the two sets."""
    means = source.mean(axis=0), target.mean(axis=0)
    residuals = np.vstack([source - means[0], target - means[1]])
    scatter = residuals.T @ residuals
    scatter[np.diag_indices_from(scatter)] += np.trace(scatter) / len(residuals) or 1.0
    direction = np.linalg.solve(scatter, means[1] - means[0])
    middle = (means[0] + means[1]) @ direction / 2
    errors = np.mean(source @ direction > middle) + np.mean(target @ direction <= middle)
    return max(2 * (1 - float(errors)), 0.0)


@shared
def _stacked(Z: np.ndarray, kept: np.ndarray, target: np.ndarray | None, limit: int) -> np.ndarray:
    return Z[kept] if target is None else np.vstack([Z[kept], sample_rows(target, limit)])


@shared
def _prepared(rows: np.ndarray, k: int, width: float) -> _Rows:
    landmarks = fit_landmarks(rows, width * typical_squared_distance(rows))
    features = kernel_features(rows, landmarks)
    roughness = features.T @ (features - normalised_adjacency(rows, k) @ features)
    return _Rows(rows, landmarks, features, roughness)


@shared
def _labelled_scatter(features: np.ndarray, weights: np.ndarray) -> np.ndarray:
    labelled = np.flatnonzero(weights)
    weighted = features[labelled] * np.sqrt(weights[labelled, None])
    return weighted.T @ weighted
