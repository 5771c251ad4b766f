"""How much a column says about the source's labels. Quick figures, for deciding what it is."""

import numpy as np
from scipy.special import fdtrc

# The R² that a column must add, or a value explain, to be of use to a model.
USEFUL = 0.03
_MOST_ROWS = 2000
_SIGNIFICANCE = 0.01


class LabelEvidence:
    """A sample of a source's rows, with their labels as standardised `outputs` (sample, k).

    `labels` are (rows,) classes or (rows, outputs) quantities. Target labels never come here.
    """

    def __init__(self, labels: np.ndarray) -> None:
        self.rows = np.sort(np.random.RandomState(0).permutation(len(labels))[:_MOST_ROWS])
        self.has_classes, labels = labels.ndim == 1, labels[self.rows]
        if self.has_classes:
            classes, numbers = np.unique(labels, return_inverse=True)
            labels = np.eye(len(classes))[numbers]
        self.outputs = standardised(labels)

    def explained(self, groups: np.ndarray) -> float:
        """The adjusted R² of the means of the `groups` (rows,); 0 if chance could give as much."""
        _, places, sizes = np.unique(groups[self.rows], return_inverse=True, return_counts=True)
        between, within = len(sizes) - 1, len(places) - len(sizes)
        if not (between and within and (total := np.square(self.outputs).sum())):
            return 0.0
        sums = np.add.reduceat(self.outputs[places.argsort()], sizes.cumsum() - sizes)
        share = min((np.square(sums) / sizes[:, None]).sum() / total, 1 - 1e-12)
        outputs = max(self.outputs.shape[1] - self.has_classes, 1)
        ratio = share / between / ((1 - share) / within)
        if fdtrc(between * outputs, within * outputs, ratio) > _SIGNIFICANCE:
            return 0.0
        return float(1 - (1 - share) * (between + within) / within)

    def along(self, values: np.ndarray, parts: int) -> float:
        """`explained`, by up to `parts` ranges that each hold as many of the different values."""
        distinct, ranks = np.unique(values[self.rows], return_inverse=True)
        groups = np.zeros(len(values), int)
        groups[self.rows] = ranks * min(parts, len(distinct)) // len(distinct)
        return self.explained(groups)

    def gradual(self, values: np.ndarray) -> float:
        """What a few ranges of the values explain, each with four or more different ones."""
        return self.along(values, int(np.clip(len(np.unique(values)) // 4, 1, 8)))


def standardised(X: np.ndarray) -> np.ndarray:
    """Columns at mean 0 and standard deviation 1. Empty cells and constant columns become 0."""
    centred = np.ma.masked_invalid(X).anom(axis=0).filled(0)
    return centred / np.where((spread := centred.std(axis=0)) > 0, spread, 1)


def linear_fit(X: np.ndarray, Y: np.ndarray) -> tuple[float, np.ndarray]:
    """A ridge from X (n, D) to standardised Y (n, k): its leave-one-out R², and weights (D, k)."""
    from sklearn.linear_model import RidgeCV

    if not X.shape[1]:
        return 0.0, np.zeros((0, Y.shape[1]))
    ridge = RidgeCV(np.logspace(0, 5, 6)).fit(standardised(X), Y)
    return 1 + ridge.best_score_ / (Y.var() or 1), ridge.coef_.reshape(Y.shape[1], -1).T
