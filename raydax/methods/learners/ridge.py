"""Ridge regression, on outputs or on one-hot classes."""

import numpy as np
from scipy import linalg

from raydax.geometry.moments import row_blocks
from raydax.methods.base import check_range
from raydax.methods.learners.base import Learner, as_outputs, is_regression
from raydax.methods.learners.features import fit_landmarks, kernel_features
from raydax.methods.memo import shared
from raydax.methods.statistics import median_squared_distance


@shared
def _weighted_scatter(Z: np.ndarray, weights: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """The weighted mean (d,), and Σ weight·(z − mean)ᵀ(z − mean) (d, d)."""
    mean = Z.mean(axis=0) if weights is None else weights @ Z / weights.sum()
    total = np.zeros((Z.shape[1], Z.shape[1]))
    for block in row_blocks(*Z.shape):
        centred = Z[block] - mean
        if weights is not None:
            centred *= np.sqrt(weights[block, None])
        total += centred.T @ centred
    return mean, total


@shared
def _factor(Z: np.ndarray, weights: np.ndarray | None, alpha: float) -> np.ndarray:
    """The Cholesky factor of the scatter plus alpha × the mean squared length of a centred row."""
    scatter = _weighted_scatter(Z, weights)[1]
    penalty = alpha * (np.trace(scatter) / len(Z) or 1.0)
    return np.linalg.cholesky(scatter + penalty * np.eye(len(scatter)))


class Ridge(Learner):
    """Least squares with an intercept. `alpha` is the penalty for rows of mean length 1.

    Without weights it is cross-validated by leave-one-out, in closed form.
    """

    def __init__(self, alpha: float = 1.0) -> None:
        self.alpha = alpha

    def _features(self, Z: np.ndarray, fitting: bool = False) -> np.ndarray:
        return Z

    def _fit(self, Z: np.ndarray, y: np.ndarray, weights: np.ndarray | None) -> None:
        check_range("alpha", self.alpha, 1e-10)
        Z, outputs = self._features(Z, fitting=True), as_outputs(y)
        mean_output = np.average(outputs, axis=0, weights=weights)
        centred = (outputs - mean_output) * (1 if weights is None else weights[:, None])
        self.coef_ = linalg.cho_solve((_factor(Z, weights, self.alpha), True), Z.T @ centred)
        self.intercept_ = mean_output - _weighted_scatter(Z, weights)[0] @ self.coef_

    def _scores(self, Z: np.ndarray) -> np.ndarray:
        return self._features(Z) @ self.coef_ + self.intercept_

    def cross_predict(
        self, Z: np.ndarray, y: np.ndarray, folds: np.ndarray, weights: np.ndarray | None = None
    ) -> np.ndarray:
        """(fit − h·label) / (1 − h), where h is the row's leverage."""
        if weights is not None or (not is_regression(y) and np.ptp(y) == 0):
            return super().cross_predict(Z, y, folds, weights)
        fitted = type(self)(**self.get_params()).fit(Z, y)
        features = fitted._features(Z)
        centred = features - _weighted_scatter(features, None)[0]
        whitened = linalg.solve_triangular(
            _factor(features, None, self.alpha), centred.T, lower=True
        )
        leverage = (np.einsum("ij,ij->j", whitened, whitened) + 1 / len(Z))[:, None]
        outputs = y if fitted.classes_ is None else y[:, None] == fitted.classes_
        scores = features @ fitted.coef_ + fitted.intercept_
        left_out = (scores - leverage * outputs) / np.maximum(1 - leverage, 1e-12)
        return left_out if fitted.classes_ is None else fitted.classes_[left_out.argmax(axis=1)]


class RBFRidge(Ridge):
    """Ridge on Gaussian kernel features; `width` multiplies the median squared distance."""

    def __init__(self, alpha: float = 1.0, width: float = 1.0) -> None:
        super().__init__(alpha)
        self.width = width

    def _features(self, Z: np.ndarray, fitting: bool = False) -> np.ndarray:
        if fitting:
            check_range("width", self.width, 1e-6)
            self.landmarks_ = fit_landmarks(Z, self.width * median_squared_distance(Z))
        return kernel_features(Z, self.landmarks_)
