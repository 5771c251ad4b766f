"""The last stage: let the target's own rows move the decision boundaries."""

import copy
from dataclasses import replace

import numpy as np
from scipy import sparse, special
from sklearn.base import BaseEstimator

from raydax.geometry.kernels import nearest_rows
from raydax.geometry.moments import spread_rows
from raydax.methods.base import check_choice, check_range
from raydax.methods.learners import Learner, LinearSVM, RBFRidge, Ridge, sharing
from raydax.methods.learners.base import INNER_FOLDS, Context, is_regression
from raydax.methods.learners.catalogue import as_learner, role_of
from raydax.methods.learners.ridge import (
    left_out,
    leverages,
    penalised_factor,
    solve,
    weighted_scatter,
)
from raydax.methods.memo import shared
from raydax.methods.shares import fit_shares

TEMPERATURE = 0.4
GRAPH_NEIGHBOURS = 7
GRAPH_ROWS = 2500
ONE_SIDED_WEIGHT = 0.05
SPREADING_STEPS = 4
SHARE_ROWS = 4000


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
    if isinstance(learner, LinearSVM):
        return Ridge()
    return RBFRidge(0.3, getattr(learner, "width", 1.0))


def _correct_shares(
    ridge: Ridge, Zs: np.ndarray, y: np.ndarray, context: Context, margins: np.ndarray
) -> np.ndarray:
    """Correct the fitted `ridge` in place, and return the source's `margins` in its new units."""
    assert context.target is not None
    classes, groups = np.asarray(ridge.classes_), context.groups
    folds = np.unique(np.arange(len(y)) if groups is None else groups, return_inverse=True)[1]
    if not folds.any():
        return margins
    unseen = Ridge(ridge.alpha_).cross_margins(ridge.features(Zs), y, folds % INNER_FOLDS, context)
    weights = 1.0 if context.weights is None else context.weights[:, None] + 1e-12
    discriminants = fit_shares(
        np.nan_to_num(unseen[:, classes], neginf=0),
        (y[:, None] == classes) * weights,
        ridge.scores(context.target[spread_rows(len(context.target), SHARE_ROWS)]),
    )
    if discriminants is None:
        return margins
    of_source, of_target = discriminants
    ridge.coef_, ridge.intercept_ = ridge.coef_ @ of_target.slopes, of_target(ridge.intercept_)
    if margins.size:
        margins[:, classes] = of_source(np.nan_to_num(margins[:, classes], neginf=0))
    return margins


class Refinement(BaseEstimator):
    """Self-training: refits a classifier on the source's labels and its guesses for the target.

    Give it to `AdaptedClassifier`; a regression is not refined. A target row's soft label is
    softmax(scores / (0.4·std)), from a fit without that row, so that no row confirms itself. A
    ridge leaves each row out in closed form. Any other learner is refitted on the likeliest labels
    of each half of the target in turn. The result predicts a new row by itself.

    Parameters
    ----------
    refine : int
        The number of rounds.
    even_means, even_spreads : float
        From 0 to 1: how far the classes' scores are given the same mean, and the same deviation,
        over the target before the softmax. A shift often weakens all of a class's scores, and
        self-training would then lose the class. No class share is imposed.
    propagation : float
        From 0 to 1: the weight of a row's nearest target rows in its scores.
    refine_by : {"learner", "ridge"}
        With "ridge", the learner hands over to a ridge after its first fit, which is quicker.
    fit_shares : bool
        Afterwards, correct a ridge for the class shares that the target seems to have.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from raydax.methods import AdaptedClassifier, Refinement
    >>> X, y = load_iris(return_X_y=True)
    >>> for refinement in (None, Refinement(8, even_means=1, even_spreads=1)):
    ...     model = AdaptedClassifier(learner="rbf-ridge", refinement=refinement)
    ...     print(model.fit(X, y, X_target=X * 1.3).score(X * 1.3, y) > 0.85)
    False
    True
    """

    def __init__(
        self,
        refine: int = 0,
        even_means: float = 0.0,
        even_spreads: float = 0.0,
        propagation: float = 0.0,
        refine_by: str = "learner",
        fit_shares: bool = False,
    ) -> None:
        self.refine = refine
        self.even_means = even_means
        self.even_spreads = even_spreads
        self.propagation = propagation
        self.refine_by = refine_by
        self.fit_shares = fit_shares

    def applies(self, y: np.ndarray) -> bool:
        check_range("refine", self.refine, 0)
        return self.refine > 0 and not is_regression(y)

    def learn(
        self,
        learner: Learner,
        Zs: np.ndarray,
        y: np.ndarray,
        context: Context,
        folds: np.ndarray | None = None,
    ) -> tuple[Learner, np.ndarray]:
        """A fitted and refined copy of `learner`; and given `folds`, the source's margins.

        Those are out of fold, and from before the rounds. The rounds serve the target, and the
        source's labels cannot judge them.
        """
        fitted, margins = self._refined(learner, Zs, y, context, folds)
        if (
            self.fit_shares
            and isinstance(fitted, Ridge)
            and not is_regression(y)
            and len(np.asarray(fitted.classes_)) > 1
        ):
            margins = _correct_shares(fitted, Zs, y, context, margins)
        return fitted, margins

    def _refined(
        self,
        learner: Learner,
        Zs: np.ndarray,
        y: np.ndarray,
        context: Context,
        folds: np.ndarray | None,
    ) -> tuple[Learner, np.ndarray]:
        first, Zt = as_learner(learner, role_of(is_regression(y))), context.target
        assert Zt is not None
        refined, Fs, Ft = None, Zs, Zt
        if self.applies(y) and isinstance(first, Ridge):
            refined = first.span(Zs, Zt)
            first, Fs, Ft = Ridge(first.alpha), refined.features(Zs), refined.features(Zt)
        first, margins = sharing.fitted(first, Fs, y, folds, context)
        if not self.applies(y):
            return first, margins
        for name in ("even_means", "even_spreads", "propagation"):
            check_range(name, getattr(self, name), 0, 1)
        check_choice("refine_by", self.refine_by, ("learner", "ridge"))
        if context.weights is not None:
            mean = context.weights.mean()
            context = replace(context, weights=context.weights / mean if mean else None)
        graph = neighbour_means(Zt) if self.propagation else None
        if refined is None and self.refine_by == "learner":
            return self._refitted(first, Zs, y, Zt, context, graph), margins
        scores, hands_over = first.scores(Ft), refined is None
        if refined is None:
            refined = _successor(first).span(Zs, Zt)
            Fs, Ft = refined.features(Zs), refined.features(Zt)
        refined.classes_, refined.alpha_ = first.classes_, refined.penalty(Fs, y, context)
        self._solve_rounds(refined, Fs, y, Ft, context.weights, scores, graph)
        if hands_over and margins.size:  # into the units of the ridge's margins
            margins *= refined.scores(Zt).std() / (first.margins(Zt)[:, first.classes_].std() or 1)
        return refined, margins

    def _solve_rounds(
        self,
        ridge: Ridge,
        Fs: np.ndarray,
        y: np.ndarray,
        Ft: np.ndarray,
        weights: np.ndarray | None,
        scores: np.ndarray,
        graph: sparse.csr_array | None,
    ) -> None:
        known = (y[:, None] == ridge.classes_) * (1.0 if weights is None else weights[:, None])
        n, m = len(Fs), len(Ft)
        mean, scatter = _joint_scatter(
            weighted_scatter(Fs, weights), weighted_scatter(Ft, None), n, m
        )
        factor = penalised_factor(scatter, n + m, ridge.alpha_)
        leverage, from_source = leverages(Ft, mean, factor, n + m), Fs.T @ known
        for _ in range(self.refine):
            soft = self._soft_labels(scores, graph)
            totals = known.sum(axis=0) + soft.sum(axis=0)
            ridge.coef_ = solve(factor, from_source + Ft.T @ soft - np.outer(mean, totals))
            ridge.intercept_ = totals / (n + m) - mean @ ridge.coef_
            scores = left_out(Ft @ ridge.coef_ + ridge.intercept_, soft, leverage)

    def _refitted(
        self,
        first: Learner,
        Zs: np.ndarray,
        y: np.ndarray,
        Zt: np.ndarray,
        context: Context,
        graph: sparse.csr_array | None,
    ) -> Learner:
        classes, groups = np.asarray(first.classes_), context.groups
        weights = np.ones(len(y)) if context.weights is None else context.weights
        scores = first.margins(Zt)[:, classes]

        def fitted_with(rows: np.ndarray) -> Learner:
            soft = self._soft_labels(scores, graph)[rows]
            joint = Context(
                np.r_[weights, soft.max(axis=1)],
                None if groups is None else np.r_[groups, groups.max() + 1 + rows],
                Zt,
            )
            labels = np.r_[y, classes[soft.argmax(axis=1)]]
            return copy.copy(first).train(np.vstack([Zs, Zt[rows]]), labels, joint)

        order = np.random.default_rng(0).permutation(len(Zt))
        for turn in range(self.refine - 1 if len(Zt) > 1 else 0):
            taught, judged = order[turn % 2 :: 2], order[1 - turn % 2 :: 2]
            scores[judged] = fitted_with(taught).margins(Zt[judged])[:, classes]
        return fitted_with(np.arange(len(Zt)))

    def _soft_labels(self, scores: np.ndarray, graph: sparse.csr_array | None) -> np.ndarray:
        means, spreads = scores.mean(axis=0), scores.std(axis=0)
        stretch = ((spreads.mean() + 1e-12) / (spreads + 1e-12)) ** self.even_spreads
        own = scores = (scores - means) * stretch + (1 - self.even_means) * (means - means.mean())
        if graph is not None:
            for _ in range(SPREADING_STEPS):
                scores = (1 - self.propagation) * own + self.propagation * (graph @ scores)
        return special.softmax(scores / (TEMPERATURE * (scores.std() or 1.0)), axis=1)
