"""The last stage: let the target's own predictions move the decision boundaries."""

import copy

import numpy as np
from scipy import linalg, special
from sklearn.base import BaseEstimator

from raydax.methods.learners import Learner, Ridge
from raydax.methods.learners.base import as_outputs, fold_rows, is_regression


class Refinement(BaseEstimator):
    """`refine` rounds of ridge self-training on the source plus soft target labels."""

    def __init__(self, refine: int = 0, refine_alpha: float = 1.0) -> None:
        self.refine = refine
        self.refine_alpha = refine_alpha

    def train(
        self,
        learner: Learner,
        Zs: np.ndarray,
        y: np.ndarray,
        Zt: np.ndarray,
        weights: np.ndarray | None,
    ) -> Learner:
        """A fitted learner: a copy of `learner`, or the one that refining it gives."""
        fitted = copy.copy(learner).fit(Zs, y, weights)
        if not self.refine or is_regression(y) or fitted.classes_ is None:
            return fitted
        Z = np.vstack([Zs, Zt])
        mean = Z.mean(axis=0)
        Z -= mean
        scatter = Z.T @ Z
        penalty = self.refine_alpha * (np.trace(scatter) / len(Z) or 1.0)
        solver = linalg.solve(scatter + penalty * np.eye(len(scatter)), Z.T, assume_a="pos")
        leverage = (np.einsum("ij,ji->i", Z, solver) + 1 / len(Z))[len(Zs) :, None]
        known, scores = as_outputs(np.searchsorted(fitted.classes_, y)), fitted.scores(Zt)
        refined = Ridge(self.refine_alpha)
        for _ in range(self.refine):
            soft = special.softmax(scores / (0.4 * (scores.std() or 1.0)), axis=1)
            labels = np.vstack([known, soft])
            refined.coef_ = solver @ labels
            fit = Z[len(Zs) :] @ refined.coef_ + labels.mean(axis=0)
            scores = (fit - leverage * soft) / (1 - leverage)
        refined.classes_ = fitted.classes_
        refined.intercept_ = labels.mean(axis=0) - mean @ refined.coef_
        return refined

    def cross_predict(
        self,
        learner: Learner,
        Zs: np.ndarray,
        y: np.ndarray,
        Zt: np.ndarray,
        weights: np.ndarray | None,
        folds: np.ndarray,
    ) -> np.ndarray:
        """Each source row's prediction by a refined learner that never saw its label."""
        if not self.refine or is_regression(y):
            return learner.cross_predict(Zs, y, folds, weights)
        predictions = np.empty_like(y)
        for train, held_out in fold_rows(folds):
            share = None if weights is None else weights[train]
            fitted = self.train(learner, Zs[train], y[train], Zt, share)
            predictions[held_out] = fitted.predict(Zs[held_out])
        return predictions
