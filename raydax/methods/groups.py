"""Classes for the methods that need them, whether the labels are classes or outputs."""

import numpy as np

MOST_SPLITS = 3
LEAST_GROUP_ROWS = 5


def label_groups(y: np.ndarray) -> np.ndarray:
    """A group number from 0 for each row, (n,), in order of first appearance.

    Each distinct label is a group. So is each distinct row of floats, if at least half the rows
    share theirs with another, as measured places do. Other floats are cut into up to eight groups.
    """
    rows = y.reshape(len(y), -1)
    numbers: dict[tuple, int] = {}
    groups = np.array([numbers.setdefault(tuple(row), len(numbers)) for row in rows.tolist()])
    if y.dtype.kind != "f" or np.mean(np.bincount(groups)[groups] > 1) >= 0.5:
        return groups
    return label_groups(_median_cells(rows, MOST_SPLITS))


def _median_cells(outputs: np.ndarray, splits: int) -> np.ndarray:
    """Cell numbers (n,), from halving the rows at the median of their widest output."""
    cells = np.zeros(len(outputs), dtype=int)
    if splits > 0 and len(outputs) >= 2 * LEAST_GROUP_ROWS:
        order = np.argsort(outputs[:, outputs.var(axis=0).argmax()], kind="stable")
        for side, half in enumerate(np.array_split(order, 2)):
            cells[half] = 2 * _median_cells(outputs[half], splits - 1) + side
    return cells


def group_residuals(X: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Each row less the mean of its group, (n, D)."""
    sums = np.zeros((groups.max() + 1, X.shape[1]), X.dtype)
    np.add.at(sums, groups, X)
    return X - sums[groups] / np.bincount(groups).astype(X.dtype)[groups, None]
