"""A study's stored trials, made ready to ask for labels and to learn from them."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from raydax.choosing.outcome import Outcome
from raydax.errors import InputError
from raydax.geometry.kernels import squared_distances
from raydax.geometry.moments import spread_rows
from raydax.spec.objectives import ORACLE
from raydax.teaching.similarity import Embedding, Similarity, opinions_of, standardising
from raydax.trials.task import Task

RIDGE_PENALTIES = np.logspace(-4, 5, 19)
MOST_TRIALS = 200
RIDGE_ROWS = 1500
MEASURED_ROWS = 300
# Before any answer, the ensemble and the whole of the trials each have a weight of 1.
RIDGE_PRIOR = 0.2
# The trials whose disagreement steers the questions: the ensemble, and every third of the best 60.
ASKED_TRIALS = slice(0, 60, 3)


class SourceRidge:
    """Y ≈ intercept + Z·slopes on z-scores, with the penalty α that does best on rows left out.

    Refitting it with further rows of weight w is a Gaussian process on its residuals there, with
    the kernel w·z (ZᵀZ + α)⁻¹ z'ᵀ and a noise of 1. `RidgeCV` keeps no such inverse.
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

        self.penalty = float(min(RIDGE_PENALTIES, key=left_out_error))
        self.slopes = V @ ((np.sqrt(powers) / (powers + self.penalty))[:, None] * loads)
        self.intercept = mean - middle @ self.slopes
        self._axes, self._shrunk = V, powers / (powers + self.penalty)

    def leverage(self, Z: np.ndarray) -> np.ndarray:
        """Z (ZᵀZ + α)⁻¹ for new rows (m, D): how each moves the slopes."""
        return (Z - (Z @ self._axes * self._shrunk) @ self._axes.T) / self.penalty


class Committee:
    """The experts are `trials`, with the ensemble's members first, and then a ridge of the source.

    target: all of its rows (M, D), of which trials predicted the `sample`. Further labelled rows
    may follow its `size` own. unreadable: as in `Domain`.
    It reads the trials and their label-free scores, and never a label of the target's file.
    """

    def __init__(
        self, outcome: Outcome, task: Task, target: np.ndarray, unreadable: Sequence[int] = ()
    ) -> None:
        if outcome.objective == ORACLE:
            raise InputError(
                "target labels steered this search, so it neither asks for labels nor learns from "
                "them; search again without --objective oracle"
            )
        self.outcome, self.task, self.target = outcome, task, target
        self.unreadable = unreadable
        self.size = len(target)
        self._further: tuple[np.ndarray, np.ndarray | None] | None = None
        self.pair, self.sample = outcome.pair, outcome.pair.target_rows[0]
        values, members = outcome.objective_values, outcome.members
        ranked = sorted(values, key=lambda number: -values[number])
        others = [outcome.trials[n] for n in ranked if outcome.trials[n] not in members]
        self.members, self.trials = len(members), [*members, *others][:MOST_TRIALS]
        self.optional = np.arange(self.members, len(self.trials))
        merits = np.array([values[trial.number] for trial in self.trials])
        self.prior = _prior(merits, self.members)
        spaced = np.argsort(-merits, kind="stable")[ASKED_TRIALS]
        self.asked_trials = np.union1d(np.arange(self.members), spaced)
        self.keeps_scores = all(trial.target_scores is not None for trial in self.trials)
        labels = self.pair.source_labels
        self.width = labels.shape[1] if self.pair.classes is None else len(self.pair.classes)

    def add(self, rows: np.ndarray, answers: np.ndarray, scores: np.ndarray | None) -> None:
        """Further `rows` (F, D), with the trials' answers (trials, F, …) and `packed` scores."""
        self.target, self._further = np.vstack([self.target, rows]), (answers, scores)

    @cached_property
    def similarity(self) -> Similarity:
        """By the ensemble's members, which the model holds and so can ask about new rows."""
        return self._similarity(np.arange(self.members))

    @cached_property
    def asking_similarity(self) -> Similarity:
        return self._similarity(self.asked_trials)

    @cached_property
    def ridge(self) -> SourceRidge:
        task = self.task
        rows = spread_rows(len(task.source), RIDGE_ROWS)
        weights = None if task.weights is None else task.weights[rows]
        return SourceRidge(task.source[rows], self.wanted(task.labels[rows], self.width), weights)

    def wanted(self, labels: np.ndarray, width: int) -> np.ndarray:
        return opinions_of(labels[None], None, width)[0]

    def opinions(self, experts: np.ndarray, rows: np.ndarray, width: int) -> np.ndarray:
        """(experts, rows, width). For a row that trials never saw, the nearest one stands in."""
        trials = [self.trials[place] for place in experts if place < len(self.trials)]
        opinions = np.zeros((len(experts), len(rows), width))
        if trials:
            seen = self.places_in_sample(rows)
            answers = np.array([trial.predictions[0, seen] for trial in trials])
            scores = [t.target_scores[0, seen] for t in trials if t.target_scores is not None]
            packed = np.array(scores) if self.keeps_scores else None
            opinions[: len(trials)] = opinions_of(answers, packed, width)
        if trials and self._further and (beyond := rows >= self.size).any():
            at = np.ix_(experts[: len(trials)], rows[beyond] - self.size)
            answers, packed = self._further
            further = opinions_of(answers[at], None if packed is None else packed[at], width)
            opinions[: len(trials), beyond] = further
        if len(trials) < len(experts):
            Z = self.similarity.z_scores(self.target[rows])
            opinions[-1, :, : self.width] = self.ridge.intercept + Z @ self.ridge.slopes
        return opinions

    def directions(self, taught: Embedding) -> dict[str, np.ndarray]:
        """By linear kernel, the rows (L, ·) whose product with [1, features, opinions] it is."""
        Z, U = taught
        ones, no_Z, no_U = np.ones((len(Z), 1)), np.zeros(Z.shape), np.zeros(U.shape)
        return {
            "offset": np.hstack([ones, no_Z, no_U]),
            "refit": np.hstack([0 * ones, self.ridge.leverage(Z), no_U]),
            "features": np.hstack([0 * ones, Z / Z.shape[1], no_U]),
            "opinions": np.hstack([0 * ones, no_Z, U]),
        }

    def kernels(self, rows: Embedding, taught: Embedding) -> dict[str, np.ndarray]:
        extended = np.hstack([np.ones((len(rows.features), 1)), *rows])
        linear = {name: extended @ along.T for name, along in self.directions(taught).items()}
        return self.similarity.kernels(rows, taught) | linear

    def _similarity(self, experts: np.ndarray) -> Similarity:
        rows = self.sample[spread_rows(len(self.sample), MEASURED_ROWS)]
        opinions = self.opinions(experts, rows, self.width)
        target = self.target[self.sample]
        return Similarity.fit(target, self.target[rows], opinions, self.pair.regression)

    @cached_property
    def _stand_ins(self) -> np.ndarray:
        """Each target row's place in the sample, or −1 until it is first needed."""
        places = np.full(len(self.target), -1)
        places[self.sample] = np.arange(len(self.sample))
        return places

    def places_in_sample(self, rows: np.ndarray) -> np.ndarray:
        if len(unseen := rows[self._stand_ins[rows] < 0]):
            sides = (self.similarity.z_scores(self.target[side]) for side in (unseen, self.sample))
            self._stand_ins[unseen] = squared_distances(*map(np.arcsinh, sides)).argmin(axis=1)
        return self._stand_ins[rows]


def _prior(merits: np.ndarray, members: int) -> np.ndarray:
    """(trials + 1,). A trial with the median label-free score has e⁻² of the best one's weight."""
    with np.errstate(invalid="ignore"):
        shortfalls = (merits.max() - merits) / (merits.max() - np.median(merits) or 1.0)
    weights = np.exp(-2 * np.nan_to_num(shortfalls).clip(0, 20))
    weights /= weights.sum()
    weights[:members] += 1 / members
    return np.append(weights, RIDGE_PRIOR) / (2 + RIDGE_PRIOR)
