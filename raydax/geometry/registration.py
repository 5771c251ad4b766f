"""Moving one set of rows onto another, without asking that it cover the other."""

import numpy as np

from raydax.geometry.kernels import squared_distances
from raydax.geometry.moments import spread_rows

NEIGHBOURS, STEPS = 3, 12
FIXED_ROWS, MOVED_ROWS = 1000, 200
# Rows that are already in place gain a little too, by drifting to where the others are dense. So
# a move must cut the distances, and also cut them relative to the spacing where the rows land.
LEAST_GAINS = np.array([0.12, 0.06])


class Registration:
    """Of other rows onto a sample of the `fixed` ones (n, D).

    spacing (sample,): each fixed row's mean distance from its 3 nearest others.
    """

    def __init__(self, fixed: np.ndarray) -> None:
        self.fixed = fixed[spread_rows(len(fixed), FIXED_ROWS)]
        self.count = max(min(NEIGHBOURS, len(self.fixed) - 1), 1)
        own = np.sqrt(np.sort(squared_distances(self.fixed, self.fixed))[:, : self.count + 1])
        spacing = own.sum(axis=1) / self.count
        # Rows that repeat have none, and a ratio needs some.
        self.spacing = np.maximum(spacing, 0.1 * spacing.mean() + 1e-9)

    def distances(self, rows: np.ndarray) -> np.ndarray:
        """Two medians of a row's mean distance from its 3 nearest fixed rows, (2,).

        The first is relative to the usual spacing, the second to that of those three.
        """
        squares = squared_distances(rows[spread_rows(len(rows), MOVED_ROWS)], self.fixed)
        nearest = self._nearest(squares)
        found = np.sqrt(np.take_along_axis(squares, nearest, axis=1)).mean(axis=1)
        spacings = np.median(self.spacing), self.spacing[nearest].mean(axis=1)
        return np.array([np.median(found / spacing) for spacing in spacings])

    def shift(self, rows: np.ndarray) -> np.ndarray:
        """The translation (D,) that lays `rows` (m, D) on their nearest fixed rows.

        It iterates closest points from no translation, and is 0 unless it clearly gains.
        """
        rows, shift = rows[spread_rows(len(rows), MOVED_ROWS)], np.zeros(rows.shape[1])
        # Among many columns a few central rows are nearest to all, and would attract everything.
        handicaps = np.minimum(self.spacing, np.median(self.spacing)) ** 2
        squares = squared_distances(rows, self.fixed) - handicaps
        for _ in range(STEPS):
            # ‖x + s − y‖² = ‖x − y‖² − 2 s·y + what does not depend on y
            nearest = self._nearest(squares - 2 * self.fixed @ shift)
            shares = np.bincount(nearest.ravel(), minlength=len(self.fixed)) / nearest.size
            shift = shares @ self.fixed - rows.mean(axis=0)
        gains = self.distances(rows + shift) < (1 - LEAST_GAINS) * self.distances(rows)
        return shift * gains.all()

    def _nearest(self, squares: np.ndarray) -> np.ndarray:
        return np.argpartition(squares, self.count - 1)[:, : self.count]
