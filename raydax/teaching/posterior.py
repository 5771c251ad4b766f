"""Given some labels: the committee's weights and corrections, and the rows to ask about next.

No trial is fitted again for them.
"""

from functools import cached_property

import numpy as np

from raydax.choosing.decision import conformal_bound
from raydax.geometry.moments import row_blocks, spread_rows
from raydax.teaching.answers import Labels, classes_with, digest_of
from raydax.teaching.committee import Committee
from raydax.teaching.correction import Correction, as_prediction, probabilities_of, row_digests
from raydax.teaching.similarity import Embedding
from raydax.teaching.weighing import ExpertWeights, TaughtRows
from raydax.trials.grading import as_numbers
from raydax.trials.records import Prediction

# The work grows with the cube of the answers that shape the model; further ones are only kept.
MOST_ANSWERS = 2000
CANDIDATES = 1000
MOST_PICKED = 200
# Even a row that all trials agree on may be wrong.
LEAST_UNCERTAINTY = 0.05
IDENTICAL = 1 - 1e-9


class Posterior:
    """rows (L,): the taught rows that shape the model, rising. truth: their numbers or outputs.

    classes: the source's, and then any new ones.
    """

    def __init__(self, committee: Committee, labels: Labels) -> None:
        self.committee, self.labels = committee, labels
        self.classes = classes_with(labels, committee.pair.classes)
        self.width = committee.width if self.classes is None else len(self.classes)
        self.all_rows = np.array(sorted(labels), dtype=int)
        self.rows = self.all_rows[spread_rows(len(labels), MOST_ANSWERS)]
        self.truth = self._numbered(self.rows)
        self._refitted: np.ndarray | None = None
        self._chosen: np.ndarray | None = None

    def ask(self, count: int, among: np.ndarray | None = None) -> np.ndarray:
        """The untaught rows most worth labelling, best first; fewer if there are no more."""
        committee = self.committee
        order = np.random.default_rng(0).permutation(committee.size)
        order = order[~np.isin(order, [*self.all_rows, *committee.unreadable])]
        order = order if among is None else order[np.isin(order, among)]
        order = order[np.argsort(~np.isin(order, committee.sample), kind="stable")]
        pool = order[:CANDIDATES]
        if not len(pool):
            return pool
        uncertainty = np.ones(len(pool))
        if self.classes is not None:
            probabilities = probabilities_of(self.scores(pool))
            uncertainty = uncertainty_of(
                probabilities if self.class_weights is None else probabilities * self.class_weights
            )
        rows, similarity = np.r_[pool, self.rows], committee.asking_similarity
        opinions = committee.opinions(committee.asked_trials, rows, committee.width)
        embedded = similarity.embed(committee.target[rows], opinions)
        picks = most_informative(
            similarity.kernels(embedded, embedded), uncertainty, min(count, MOST_PICKED)
        )
        return np.r_[pool[picks], np.delete(order, picks)][:count]

    def predict(self, rows: np.ndarray) -> Prediction:
        """What the model will predict, as far as the stored trials tell."""
        if not self.labels:
            seen = self.committee.places_in_sample(rows)
            return self.committee.outcome.prediction().take(0).take(seen)
        return as_prediction(self.scores(rows), self.class_weights, self.half_widths)

    def scores(self, rows: np.ndarray) -> np.ndarray:
        """(rows, width): the weighted and corrected opinions of the stored trials."""
        committee, weights = self.committee, self.weights
        experts = np.flatnonzero(weights.experts)
        used = ExpertWeights(weights.experts[experts], weights.coefficients)
        parts = []
        for block in row_blocks(len(rows), len(experts) * self.width + 8 * len(self.rows)):
            kernels = (
                committee.kernels(self._embedded(rows[block]), self._taught)
                if used.coefficients
                else {}
            )
            parts.append(used.scores(committee.opinions(experts, rows[block], self.width), kernels))
        return np.vstack(parts)

    @cached_property
    def weights(self) -> ExpertWeights:
        if not self.labels:
            prior = np.append(self.committee.prior[:-1], 0)
            return ExpertWeights(prior / prior.sum(), {})
        return self._taught_rows.weigh(self.committee.prior, self.committee.optional, self._chosen)

    @property
    def promoted(self) -> np.ndarray:
        """The places among the committee's trials of those that join the ensemble."""
        optional = self.committee.optional
        return (
            optional[self.weights.experts[optional] > 0] if self._chosen is None else self._chosen
        )

    @cached_property
    def class_weights(self) -> np.ndarray | None:
        pair = self.committee.pair
        if not pair.metric.moves_decision:
            return None
        probabilities = probabilities_of(self.scores(self.committee.sample))
        weights = pair.metric.class_weights(probabilities, pair.rare)
        known = pair.source_labels.max() + 1
        assert weights is not None
        # An answer or two say too little of a new class's share to favour it for being rare.
        return np.r_[weights[:known], np.minimum(weights[known:], weights[:known].max())]

    @cached_property
    def half_widths(self) -> np.ndarray | None:
        """The conformal 90% bound of the left-out errors. Under nine answers there is none, and
        the largest error stands in, or the bound from before the teaching if that is larger."""
        if self.classes is not None:
            return None
        outcome = self.committee.outcome
        before = outcome.prediction().half_widths
        bound = np.zeros(self.width) if before is None else before[0].mean(axis=0)
        if not self.labels:
            return bound
        return conformal_bound(np.abs(self._left_out_scores - self.truth), len(self.truth), bound)

    @property
    def left_out(self) -> Prediction:
        """For each of `rows`, by a posterior that never saw its label."""
        return as_prediction(self._left_out_scores, self.class_weights, self.half_widths)

    def with_refitted(self, opinions: np.ndarray) -> "Posterior":
        """The same, given what the members and the `promoted` say of `rows` once refitted.

        On large data that differs from what they said as trials.
        """
        posterior = Posterior(self.committee, self.labels)
        posterior._refitted, posterior._chosen = opinions, self.promoted
        return posterior

    def correction(self) -> Correction:
        """For an ensemble of the members and then the `promoted`."""
        committee = self.committee
        experts = self.weights.experts
        coefficients = dict(self.weights.coefficients)
        directions = committee.directions(self._taught)
        linear = np.zeros((directions["offset"].shape[1], self.width))
        for name in (name for name in directions if name in coefficients):
            linear += directions[name].T @ coefficients.pop(name)
        ridge = np.vstack([committee.ridge.intercept, committee.ridge.slopes])
        linear[: len(ridge), : committee.width] += experts[-1] * ridge
        # A row with copies in the target cannot be told from them, so its label is only evidence.
        digests, first, copies = np.unique(
            row_digests(committee.target), return_index=True, return_counts=True
        )
        known = (copies == 1) & np.isin(first, self.all_rows)
        return Correction(
            committee.similarity,
            np.r_[experts[: committee.members], experts[self.promoted]],
            intercept=linear[0],
            slopes=linear[1:],
            anchors=np.hstack(self._taught),
            duals=coefficients,
            class_weights=self.class_weights,
            half_widths=self.half_widths,
            known=digests[known],
            known_labels=self._numbered(first[known]),
            count=len(self.labels),
            digest=digest_of(self.labels),
        )

    def _numbered(self, rows: np.ndarray) -> np.ndarray:
        numbers = as_numbers([self.labels[row] for row in rows.tolist()], self.classes)
        return numbers.reshape(len(rows), self.width) if self.classes is None else numbers

    def _embedded(self, rows: np.ndarray) -> Embedding:
        committee = self.committee
        opinions = committee.opinions(np.arange(committee.members), rows, committee.width)
        return committee.similarity.embed(committee.target[rows], opinions)

    @cached_property
    def _opinions(self) -> np.ndarray:
        committee = self.committee
        opinions = committee.opinions(np.arange(len(committee.prior)), self.rows, self.width)
        if self._refitted is not None:
            opinions[np.r_[: committee.members, self.promoted]] = self._refitted
        return opinions

    @cached_property
    def _taught(self) -> Embedding:
        committee = self.committee
        return committee.similarity.embed(
            committee.target[self.rows], self._opinions[: committee.members]
        )

    @cached_property
    def _taught_rows(self) -> TaughtRows:
        committee = self.committee
        wanted = committee.wanted(self.truth, self.width)
        novel = wanted[:, committee.width :].sum(axis=1) > 0
        kernels = committee.kernels(self._taught, self._taught)
        return TaughtRows(wanted, self._opinions, kernels, novel, self.classes is None)

    @cached_property
    def _left_out_scores(self) -> np.ndarray:
        """The whole weighing is done again without them: one by one, or in folds if many."""
        committee, evidence = self.committee, self._taught_rows
        folds = np.arange(len(self.rows)) % (10 if len(self.rows) <= 60 else 3)
        scores = np.empty(evidence.wanted.shape)
        for fold in np.unique(folds):
            out, rest = np.flatnonzero(folds == fold), np.flatnonzero(folds != fold)
            weights = evidence.take(rest).weigh(committee.prior, committee.optional, None)
            kernels = {name: K[np.ix_(out, rest)] for name, K in evidence.kernels.items()}
            scores[out] = weights.scores(evidence.opinions[:, out], kernels)
        return scores


def uncertainty_of(probabilities: np.ndarray) -> np.ndarray:
    """(m,): 1 where the two likeliest classes tie."""
    second, first = np.sort(probabilities, axis=1)[:, -2:].T
    return 1 - (first - second) / probabilities.sum(axis=1) + LEAST_UNCERTAINTY


def most_informative(
    kernels: dict[str, np.ndarray], uncertainty: np.ndarray, count: int
) -> list[int]:
    """Places among the kernels' first len(uncertainty) rows; the rows after those are taught.

    Each pick most reduces a Gaussian process's variance over the rows, weighted by `uncertainty`.
    That needs no label, so the next pick counts it as answered, and goes elsewhere.
    """
    rows = len(uncertainty)
    K, twins = 2 * kernels["votes"] + kernels["both"], kernels["near"][:, :rows] > IDENTICAL
    across, taught = K[rows:, :rows], K[rows:, rows:]
    K = K[:rows, :rows] - across.T @ np.linalg.solve(taught + np.eye(len(taught)), across)
    # A copy of a row that is taught or picked comes after all others.
    tiers, picks = twins[rows:].any(axis=0).astype(int), []
    for _ in range(min(count, rows)):
        gains = uncertainty @ K**2 / (K.diagonal() + 1)
        pick = int(np.where(tiers == tiers.min(), gains, -1).argmax())
        K -= np.outer(K[pick], K[pick] / (K[pick, pick] + 1))
        tiers = np.maximum(tiers, twins[pick])
        tiers[pick] = 2
        picks.append(pick)
    return picks
