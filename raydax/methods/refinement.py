"""The last stage: let the target's own rows move the decision boundaries."""

import copy

import numpy as np
from scipy import sparse, special
from sklearn.base import BaseEstimator

from raydax.geometry.kernels import nearest_rows
from raydax.methods.base import check_range
from raydax.methods.learners import Learner, LinearSVM, RBFRidge, Ridge
from raydax.methods.learners.base import is_regression
from raydax.methods.learners.ridge import (
    left_out,
    leverages,
    penalised_factor,
    solve,
    weighted_scatter,
)
from raydax.methods.memo import shared

TEMPERATURE = 0.4
GRAPH_NEIGHBOURS = 7
GRAPH_ROWS = 2500
ONE_SIDED_WEIGHT = 0.05
SPREADING_STEPS = 4


@shared
def neighbour_means(Z: np.ndarray) -> sparse.csr_array:
    """The sparse (m, m) matrix that averages over each row's nearest rows.

    A link counts fully only if it is mutual; else a few central rows would hand their class to
    all. Past 2,500 rows, neighbours are found within seeded parts, so the cost stays linear.
    """
    order = np.random.default_rng(0).permutation(len(Z))
    starts, ends = [], []
    for part in map(np.sort, np.array_split(order, -(-len(Z) // GRAPH_ROWS))):
        nearest = nearest_rows(Z[part] - Z[part].mean(axis=0), None, GRAPH_NEIGHBOURS)
        starts.append(np.repeat(part, nearest.shape[1]))
        ends.append(part[nearest.ravel()])
    edges = np.concatenate(starts), np.concatenate(ends)
    links = sparse.csr_array((np.ones(len(edges[0])), edges), (len(Z), len(Z)))
    links = links.minimum(links.T) + ONE_SIDED_WEIGHT * (links + links.T)
    return (sparse.diags_array(1 / np.maximum(links.sum(axis=1), 1e-12)) @ links).tocsr()


@shared
def _joint_scatter(source: tuple, target: tuple, n: int, m: int) -> tuple[np.ndarray, np.ndarray]:
    gap = source[0] - target[0]
    between = n * m / (n + m) * np.outer(gap, gap)
    return (n * source[0] + m * target[0]) / (n + m), source[1] + target[1] + between


def _successor(learner: Learner) -> Ridge:
    """The ridge that carries on from `learner`."""
    if isinstance(learner, Ridge):
        return copy.copy(learner)
    if isinstance(learner, LinearSVM):
        return Ridge()
    return RBFRidge(0.3, getattr(learner, "width", 1.0))


class Refinement(BaseEstimator):
    """`refine` rounds of ridge on the source's labels and soft labels for the target.

    A target row's soft label is softmax(scores / (0.4·std)), from the last round's fit without
    that row, so that no row confirms itself. Before the softmax:

    even_means, even_spreads (0 to 1): how far the classes' scores are given the same mean, and the
        same deviation, over the target. A shift often weakens all of a class's scores, and
        self-training would then lose the class. No class share is imposed.
    propagation (0 to 1): the weight of a row's nearest target rows in its scores.

    The result is a plain ridge, which predicts a new row by itself. A regression is not refined.
    """

    def __init__(
        self,
        refine: int = 0,
        even_means: float = 0.0,
        even_spreads: float = 0.0,
        propagation: float = 0.0,
    ) -> None:
        self.refine = refine
        self.even_means = even_means
        self.even_spreads = even_spreads
        self.propagation = propagation

    def applies(self, y: np.ndarray) -> bool:
        check_range("refine", self.refine, 0)
        return self.refine > 0 and not is_regression(y)

    def train(
        self,
        learner: Learner,
        Zs: np.ndarray,
        y: np.ndarray,
        Zt: np.ndarray,
        weights: np.ndarray | None,
    ) -> Learner:
        """A fitted learner: a copy of `learner`, or the ridge that refining it gives."""
        if not self.applies(y):
            return copy.copy(learner).fit(Zs, y, weights)
        for name in ("even_means", "even_spreads", "propagation"):
            check_range(name, getattr(self, name), 0, 1)
        refined = _successor(learner).span(Zs, Zt)
        Fs, Ft = refined.features(Zs), refined.features(Zt)
        if isinstance(learner, Ridge):
            first: Learner = Ridge(learner.alpha).fit(Fs, y, weights)
            scores = first.scores(Ft)
        else:
            first = copy.copy(learner).fit(Zs, y, weights)
            scores = first.scores(Zt)
        known = (y[:, None] == first.classes_).astype(float)
        if weights is not None:
            weights = weights / weights.mean() if weights.any() else None
        known *= 1 if weights is None else weights[:, None]

        n, m = len(Fs), len(Ft)
        mean, scatter = _joint_scatter(
            weighted_scatter(Fs, weights), weighted_scatter(Ft, None), n, m
        )
        factor = penalised_factor(scatter, n + m, refined.alpha)
        leverage, from_source = leverages(Ft, mean, factor, n + m), Fs.T @ known
        graph = neighbour_means(Zt) if self.propagation else None
        for _ in range(self.refine):
            soft = self._soft_labels(scores, graph)
            totals = known.sum(axis=0) + soft.sum(axis=0)
            refined.coef_ = solve(factor, from_source + Ft.T @ soft - np.outer(mean, totals))
            refined.intercept_ = totals / (n + m) - mean @ refined.coef_
            scores = left_out(Ft @ refined.coef_ + refined.intercept_, soft, leverage)
        refined.classes_ = first.classes_
        return refined

    def _soft_labels(self, scores: np.ndarray, graph: sparse.csr_array | None) -> np.ndarray:
        means, spreads = scores.mean(axis=0), scores.std(axis=0)
        stretch = ((spreads.mean() + 1e-12) / (spreads + 1e-12)) ** self.even_spreads
        own = scores = (scores - means) * stretch + (1 - self.even_means) * (means - means.mean())
        if graph is not None:
            for _ in range(SPREADING_STEPS):
                scores = (1 - self.propagation) * own + self.propagation * (graph @ scores)
        return special.softmax(scores / (TEMPERATURE * (scores.std() or 1.0)), axis=1)

    def cross_predict(
        self,
        learner: Learner,
        Zs: np.ndarray,
        y: np.ndarray,
        Zt: np.ndarray,
        weights: np.ndarray | None,
        folds: np.ndarray,
    ) -> np.ndarray:
        """Each source row's prediction by the learner that refinement starts from.

        The rounds serve the target, and the source's labels cannot judge them.
        """
        if self.applies(y) and isinstance(learner, Ridge):
            features = copy.copy(learner).span(Zs, Zt).features(Zs)
            return Ridge(learner.alpha).cross_predict(features, y, folds, weights)
        return learner.cross_predict(Zs, y, folds, weights)
