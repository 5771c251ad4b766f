"""Moving one set of rows onto another, without asking that it cover the other."""

import numpy as np

from raydax.geometry.kernels import squared_distances
from raydax.geometry.moments import spread_rows

NEIGHBOURS, STEPS = 3, 12
FIXED_ROWS, MOVED_ROWS = 1500, 200
# Rows that are already in place gain a little too, by drifting to where the others are dense.
LEAST_GAIN = 0.12


def neighbour_distance(fixed: np.ndarray, rows: np.ndarray | None = None) -> float:
    """The median, over `rows` (m, D), of the mean distance to the 3 nearest of `fixed` (n, D).

    With no `rows`, that of the fixed rows to each other.
    """
    fixed = fixed[spread_rows(len(fixed), FIXED_ROWS)]
    asked = fixed if rows is None else rows
    distances = squared_distances(asked[spread_rows(len(asked), MOVED_ROWS)], fixed)
    first = int(rows is None and len(fixed) > 1)
    return float(np.median(np.sqrt(np.sort(distances)[:, first : first + NEIGHBOURS]).mean(axis=1)))


def nearest_shift(fixed: np.ndarray, moved: np.ndarray) -> np.ndarray:
    """The translation (D,) that lays `moved` (m, D) on its nearest rows of `fixed` (n, D).

    It is found by iterating closest points from no translation, and stays 0 unless it cuts the
    `neighbour_distance` by 12%.
    """
    fixed = fixed[spread_rows(len(fixed), FIXED_ROWS)]
    moved = moved[spread_rows(len(moved), MOVED_ROWS)]
    count, shift = min(NEIGHBOURS, len(fixed)), np.zeros(fixed.shape[1])
    distances = squared_distances(moved, fixed)
    for _ in range(STEPS):
        # ‖x + s − y‖² = ‖x − y‖² − 2 s·y + what does not depend on y
        nearest = np.argpartition(distances - 2 * fixed @ shift, count - 1)[:, :count]
        shares = np.bincount(nearest.ravel(), minlength=len(fixed)) / nearest.size
        shift = shares @ fixed - moved.mean(axis=0)
    before, after = (neighbour_distance(fixed, rows) for rows in (moved, moved + shift))
    return shift if after < (1 - LEAST_GAIN) * before else np.zeros_like(shift)
