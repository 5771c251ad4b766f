"""A ridge of the source, kept in a form that takes further rows without being solved again."""

import numpy as np

from raydax.teaching.similarity import standardising

PENALTIES = np.logspace(-4, 5, 19)


class SourceRidge:
    """Y ≈ intercept + Z·slopes on z-scores, with the penalty α that does best on rows left out.

    Refitting it with further rows of weight w is a Gaussian process on its residuals there, with
    the kernel w·z (ZᵀZ + α)⁻¹ z'ᵀ and a noise of 1.
    """

    def __init__(self, X: np.ndarray, Y: np.ndarray, weights: np.ndarray | None) -> None:
        """X (n, D); Y (n, width) holds outputs, or a 1 for each row's class."""
        if weights is None or not weights.any():
            weights = np.ones(len(X))
        X, Y, weights = (part[weights > 0] for part in (X, Y, weights / weights.mean()))
        roots, shares = np.sqrt(weights)[:, None], weights / weights.sum()
        centre, factor = standardising(X)
        Z = (X - centre) * factor
        middle, mean = shares @ Z, shares @ Y
        Z, Y = roots * (Z - middle), roots * (Y - mean)
        wide = Z.shape[1] > len(Z)
        powers, axes = np.linalg.eigh(Z @ Z.T if wide else Z.T @ Z)
        kept = powers > 1e-10 * max(powers[-1], 1)
        powers, axes = powers[kept], axes[:, kept]
        others = (Z.T if wide else Z) @ axes / np.sqrt(powers)
        U, V = (axes, others) if wide else (others, axes)
        loads, squares = U.T @ Y, U**2

        def left_out_error(penalty: float) -> float:
            shrunk = powers / (powers + penalty)
            room = np.maximum(1 - shares - squares @ shrunk, 1e-12)
            return float(np.mean(((Y - U @ (shrunk[:, None] * loads)) / room[:, None]) ** 2))

        self.penalty = float(min(PENALTIES, key=left_out_error))
        self.slopes = V @ ((np.sqrt(powers) / (powers + self.penalty))[:, None] * loads)
        self.intercept = mean - middle @ self.slopes
        self._axes, self._shrunk = V, powers / (powers + self.penalty)

    def leverage(self, Z: np.ndarray) -> np.ndarray:
        """Z (ZᵀZ + α)⁻¹ for new rows (m, D): how each moves the slopes."""
        return (Z - (Z @ self._axes * self._shrunk) @ self._axes.T) / self.penalty
