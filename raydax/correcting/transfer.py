"""The correction of a target's features, and the plain models by which one is chosen."""

from dataclasses import dataclass

import numpy as np

from raydax.geometry.moments import principal_axes, row_blocks
from raydax.geometry.transfers import Affine, ratio

NONE = "none"
PENALTIES = np.logspace(-7, 2, 19)


@dataclass(frozen=True, eq=False)
class Transfer:
    """Its `steps` map the features at `columns` in turn. With none, the target is left alone.

    tried: with standards, by transfer, plain models' error as a multiple of that on the source.
    """

    name: str = NONE
    columns: np.ndarray | None = None
    steps: tuple[Affine, ...] = ()
    tried: dict[str, float] | None = None

    def apply(self, X: np.ndarray) -> np.ndarray:
        """(rows, D), each from its own row alone."""
        if not self.steps:
            return X
        corrected = X.copy()
        for block in row_blocks(*X.shape):
            part = X[block][:, self.columns]
            for step in self.steps:
                part = step.apply(part)
            corrected[block, self.columns] = part
        return corrected


class PlainRidge:
    """A ridge of the source's z-scores, such as a user may have, tuned by leaving each row out.

    `RidgeCV` gives the same, but on 1,500 wide rows takes seven times as long.
    error: the root of its mean squared miss on those rows.
    """

    def __init__(self, X: np.ndarray, Y: np.ndarray) -> None:
        self._centre, self._mean, units = X.mean(axis=0), Y.mean(axis=0), X.std(axis=0)
        Z, Y = ratio(X - self._centre, units), Y - self._mean
        _, variances, axes = principal_axes(Z)
        scores = Z @ axes
        loads, squares = scores.T @ Y, scores**2
        inverses = 1 / ((len(Z) - 1) * variances + PENALTIES[:, None] * (variances.sum() or 1.0))

        def left_out(inverse: np.ndarray) -> float:
            room = np.maximum(1 - 1 / len(Z) - squares @ inverse, 1e-12)[:, None]
            return float(np.sqrt((((Y - scores * inverse @ loads) / room) ** 2).sum() / len(Z)))

        best = min(inverses, key=left_out)
        self.error = left_out(best) + 1e-6 * float(Y.std()) + 1e-100
        self._slopes = ratio(axes * best @ loads, units[:, None])

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self._mean + (X - self._centre) @ self._slopes
