"""Scores of a trial that need no target label. Higher is better. A new one is one function."""

import pkgutil
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from raydax.errors import unknown_name
from raydax.geometry.shares import class_shares, share_gap
from raydax.geometry.transfers import is_spectrum
from raydax.methods.learners.base import Context, decided, is_regression
from raydax.methods.memo import shared
from raydax.methods.pipeline import Pipeline
from raydax.spec.conventions import FEW_COLUMNS
from raydax.spec.objectives import BLEND, CONSENSUS, CUSTOM, ORACLE, is_import_path
from raydax.trials import shift
from raydax.trials.metrics import Answers, Metric, metric_named
from raydax.trials.records import (
    FACTS,
    MOVE,
    OFFSET_FIT,
    OVERLAP,
    SCALED_OVERLAP,
    SHARE_GAP,
    SPECTRA,
    TRANSFER,
)


@dataclass(frozen=True, eq=False)
class Evidence:
    """One draw of one trial, as a score function sees it. Do not change the arrays.

    source (n, D), target (m, D): the features, unscaled.
    labels: the source's class numbers (n,) or outputs (n, outputs). weights: its rows', or None.
    adapted_source (n, d), adapted_target (m, d): the rows as the learner saw them.
    source_predictions: cross-validated. target_predictions: by the learner fitted on all n rows.
    source_probabilities (n, classes), target_probabilities (m, classes): likewise, or None.
    transfer: with several sources, the mean quality on each when the others alone were learnt.
    """

    source: np.ndarray
    target: np.ndarray
    labels: np.ndarray
    adapted_source: np.ndarray
    adapted_target: np.ndarray
    source_predictions: np.ndarray
    target_predictions: np.ndarray
    pipeline: Pipeline
    source_probabilities: np.ndarray | None = None
    target_probabilities: np.ndarray | None = None
    weights: np.ndarray | None = None
    metric: Metric | None = None
    few_columns: int = FEW_COLUMNS
    rare: int = 1
    transfer: float | None = None
    _known: dict[str, float] = field(default_factory=dict, repr=False, init=False)

    def score(self, name: str) -> float:
        """A built-in score, computed once."""
        if name not in self._known:
            self._known[name] = float(SCORES[name].compute(self))
        return self._known[name]


Function = Callable[[Evidence], float]


class Score(NamedTuple):
    """classes, quantities: the objectives under which it is recorded for that kind of task,
    beside its own; `ALWAYS`; or None where it does not apply.
    """

    compute: Function
    classes: tuple[str, ...] | None
    quantities: tuple[str, ...] | None


ALWAYS = ("any",)
SCORES: dict[str, Score] = {}


def _score(
    name: str, classes: tuple[str, ...] | None, quantities: tuple[str, ...] | None = None
) -> Callable[[Function], Function]:
    return lambda compute: SCORES.setdefault(name, Score(compute, classes, quantities)).compute


def _source_quality(evidence: Evidence, emphasis: np.ndarray | None = None) -> float:
    labels, predictions = evidence.labels, evidence.source_predictions
    probabilities = evidence.source_probabilities
    answers = Answers(labels, predictions, probabilities, evidence.weights, evidence.rare)
    return (evidence.metric or metric_named(None, is_regression(labels))).quality(answers, emphasis)


@_score("source-cv", ALWAYS, ALWAYS)
def source_cv(evidence: Evidence) -> float:
    return _source_quality(evidence)


@_score("iwcv", ALWAYS, ALWAYS)
def importance_weighted_cv(evidence: Evidence) -> float:
    emphasis = shift.importance_weights(evidence.source, evidence.target, evidence.few_columns)
    return _source_quality(evidence, emphasis)


@_score("neighbours", ALWAYS)
def neighbours(evidence: Evidence) -> float:
    """Cohen's kappa between a target row's prediction and its 5 nearest rows'.

    They are found in one fixed space, which no trial can bend.
    """
    predicted = evidence.target_predictions
    theirs = predicted[shift.target_neighbours(evidence.target, 1.0, evidence.few_columns)]
    if theirs.size == 0:
        return 0.0
    chance = (np.bincount(predicted) / len(predicted))[theirs].mean()
    return (np.mean(theirs == predicted[:, None]) - chance) / (1 - chance or 1.0)


@_score("diversity", ALWAYS)
def diversity(evidence: Evidence) -> float:
    """exp(entropy of the predicted class shares) / classes."""
    shares = np.unique_counts(evidence.target_predictions).counts / len(evidence.target)
    return np.exp(-shares @ np.log(shares)) / (evidence.labels.max() + 1)


@_score("product", ALWAYS, ALWAYS)
def product(evidence: Evidence) -> float:
    score = evidence.score
    learnt = score("source-cv")
    if evidence.transfer is not None:
        learnt = (learnt + evidence.transfer) / 2
    if is_regression(evidence.labels):
        return (learnt + score("reverse")) / 2
    return learnt * max(score("neighbours"), 0) * score("diversity")


@_score("reverse", (), ALWAYS)
def reverse(evidence: Evidence) -> float:
    """Train on the predicted target, and test on the source."""
    Zs, labels, regression = evidence.adapted_source, evidence.labels, evidence.labels.ndim == 2
    learner = evidence.pipeline.new_learner(labels)
    learner.train(evidence.adapted_target, evidence.target_predictions, Context(target=Zs))
    answers = Answers(labels, decided(learner.margins(Zs), regression), None, evidence.weights)
    return metric_named(None, regression).quality(answers)


@_score("smoothness", (BLEND,))
def smoothness(evidence: Evidence) -> float:
    """The share of a target row's 5 nearest rows that get its class.

    Unlike kappa it does not favour even class shares. Square roots tame heavy tails here.
    """
    predicted = evidence.target_predictions
    nearest = shift.target_neighbours(evidence.target, 0.5, evidence.few_columns)
    return (predicted[nearest] == predicted[:, None]).mean() if nearest.size else 0.0


def _gap_to_estimate(evidence: Evidence, numbers: np.ndarray) -> float:
    estimated = shift.target_shares(evidence.source, evidence.labels, evidence.target)
    return share_gap(class_shares(numbers, len(estimated)), estimated)


@_score("shares", (BLEND,))
def shares(evidence: Evidence) -> float:
    """How near the predicted class shares are to those estimated without a classifier."""
    return 1 - _gap_to_estimate(evidence, evidence.target_predictions)


@_score(SHARE_GAP, (BLEND, "shares"))
def source_share_gap(evidence: Evidence) -> float:
    return _gap_to_estimate(evidence, evidence.labels)


@_score(OVERLAP, (BLEND,), (BLEND,))
def overlap(evidence: Evidence) -> float:
    return shift.overlap(evidence.source, evidence.target, evidence.few_columns)


@_score(SCALED_OVERLAP, (BLEND,), (BLEND,))
def scaled_overlap(evidence: Evidence) -> float:
    return shift.scaled_overlap(evidence.source, evidence.target)


@_score(OFFSET_FIT, (BLEND,))
def offset_fit(evidence: Evidence) -> float:
    return shift.offset_fit(evidence.source, evidence.labels, evidence.target)


@_score(SPECTRA, None, (BLEND,))
def spectra(evidence: Evidence) -> float:
    return shared(is_spectrum)(evidence.source)


@_score(MOVE, (BLEND,))
def move(evidence: Evidence) -> float:
    """How far scaling moves the target against the source, in the mean square of its units."""
    scaler = evidence.pipeline.scaler_
    gap = (scaler.means_["target"] - scaler.means_["source"]) * scaler.factors_["source"]
    return np.sqrt(np.mean(gap**2))


def _applying(regression: bool) -> dict[str, tuple[str, ...]]:
    under = {name: s.quantities if regression else s.classes for name, s in SCORES.items()}
    return {name: objectives for name, objectives in under.items() if objectives is not None}


def label_free(regression: bool = False) -> list[str]:
    """The names that `--objective` takes, `oracle` aside."""
    scores = [name for name in _applying(regression) if name not in (*FACTS, MOVE)]
    return [BLEND, CONSENSUS, *scores]


def check_objective(objective: str, regression: bool = False) -> None:
    valid = [*label_free(regression), ORACLE]
    if not is_import_path(objective) and objective not in valid:
        what = "objective for a regression" if regression else "objective"
        raise unknown_name(what, objective, valid)


def compute_scores(evidence: Evidence, objective: str) -> dict[str, float]:
    """The cheap scores, and the objective's whatever it costs."""
    for name, objectives in _applying(is_regression(evidence.labels)).items():
        if objectives is ALWAYS or objective in (name, *objectives):
            evidence.score(name)
    scores = dict(evidence._known)
    if evidence.transfer is not None:
        scores[TRANSFER] = evidence.transfer
    if is_import_path(objective):
        scores[CUSTOM] = float(pkgutil.resolve_name(objective)(evidence))
    if not np.isfinite(list(scores.values())).all():
        raise FloatingPointError(f"a score is not finite: {scores}")
    return scores
