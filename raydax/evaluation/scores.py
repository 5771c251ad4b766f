"""Scores of a trial that need no target label. Higher is better."""

import pkgutil
from dataclasses import dataclass

import numpy as np

from raydax.evaluation import shift
from raydax.evaluation.agreement import output_spread
from raydax.geometry.kernels import nearest_rows, unit_rows
from raydax.methods.learners.base import is_regression
from raydax.methods.memo import shared
from raydax.methods.pipeline import Pipeline
from raydax.methods.scaling import Scaler
from raydax.spec.objectives import BLEND, CUSTOM, is_import_path

# Facts about the pair. Every trial's record carries them, so that choosing needs no data.
OVERLAP, SHARE_GAP = "overlap", "share-gap"


@dataclass(frozen=True, eq=False)
class Evidence:
    """One draw of one trial, as a score function sees it. Do not change the arrays.

    source (n, D), target (m, D): the features, unscaled.
    labels: the source's class numbers (n,) or outputs (n, outputs).
    adapted_source (n, d), adapted_target (m, d): the rows as the learner saw them.
    source_predictions: cross-validated. target_predictions: by the learner fitted on all n rows.
    """

    source: np.ndarray
    target: np.ndarray
    labels: np.ndarray
    adapted_source: np.ndarray
    adapted_target: np.ndarray
    source_predictions: np.ndarray
    target_predictions: np.ndarray
    pipeline: Pipeline


def _quality(
    predictions: np.ndarray, labels: np.ndarray, weights: np.ndarray | None = None
) -> float:
    """Accuracy, or 1 − the mean distance relative to that of predicting the mean."""
    if not is_regression(labels):
        return float(np.average(predictions == labels, weights=weights))
    baseline = output_spread(labels) or 1.0
    distances = np.linalg.norm(predictions - labels, axis=1)
    return float(1 - np.average(distances, weights=weights) / baseline)


def source_cv(evidence: Evidence) -> float:
    return _quality(evidence.source_predictions, evidence.labels)


def importance_weighted_cv(evidence: Evidence) -> float:
    weights = shift.importance_weights(evidence.source, evidence.target)
    return _quality(evidence.source_predictions, evidence.labels, weights)


@shared
def _fixed_neighbours(target: np.ndarray, power: float) -> np.ndarray:
    scaled = Scaler(power=power).fit_transform(target, X_target=target)
    return nearest_rows(unit_rows(scaled), None, shift.NEIGHBOURS)


def neighbours(evidence: Evidence) -> float:
    """Cohen's kappa between a target row's prediction and its 5 nearest rows'.

    They are found in one fixed space (z-scores, cosine), which no trial can bend.
    """
    predicted = evidence.target_predictions
    theirs = predicted[_fixed_neighbours(evidence.target, 1.0)]
    if theirs.size == 0:
        return 0.0
    chance = (np.bincount(predicted) / len(predicted))[theirs].mean()
    return float((np.mean(theirs == predicted[:, None]) - chance) / (1 - chance or 1.0))


def smoothness(evidence: Evidence) -> float:
    """The share of a target row's 5 nearest rows that get its class.

    Unlike kappa it does not favour even class shares. Square roots tame heavy tails here.
    """
    predicted = evidence.target_predictions
    same = predicted[_fixed_neighbours(evidence.target, 0.5)] == predicted[:, None]
    return float(same.mean()) if same.size else 0.0


def _share_scores(evidence: Evidence) -> dict[str, float]:
    """How near the predicted class shares are to the estimated, and those to the source's."""
    estimated = shift.target_shares(evidence.source, evidence.labels, evidence.target)
    predicted, source = (
        shift.share_gap(shift.class_shares(numbers, len(estimated)), estimated)
        for numbers in (evidence.target_predictions, evidence.labels)
    )
    return {"shares": 1 - predicted, SHARE_GAP: source}


def diversity(evidence: Evidence) -> float:
    """exp(entropy of the predicted class shares) / classes."""
    shares = np.unique_counts(evidence.target_predictions).counts / len(evidence.target)
    return float(np.exp(-shares @ np.log(shares)) / (evidence.labels.max() + 1))


def reverse(evidence: Evidence) -> float:
    """Train on the predicted target, and test on the source."""
    learner = evidence.pipeline.new_learner(evidence.labels)
    learner.fit(evidence.adapted_target, evidence.target_predictions)
    return _quality(learner.predict(evidence.adapted_source), evidence.labels)


def compute_scores(evidence: Evidence, objective: str) -> dict[str, float]:
    """The cheap scores, and the objective's whatever it costs."""
    scores = {"source-cv": source_cv(evidence), "iwcv": importance_weighted_cv(evidence)}
    if is_regression(evidence.labels):
        scores["reverse"] = reverse(evidence)
        scores["product"] = (scores["source-cv"] + scores["reverse"]) / 2
    else:
        scores |= {"neighbours": neighbours(evidence), "diversity": diversity(evidence)}
        scores["product"] = scores["source-cv"] * max(scores["neighbours"], 0) * scores["diversity"]
        if objective == "reverse":
            scores["reverse"] = reverse(evidence)
        if objective in (BLEND, "smoothness"):
            scores["smoothness"] = smoothness(evidence)
        if objective in (BLEND, "shares"):
            scores |= _share_scores(evidence)
    if objective == BLEND:
        scores[OVERLAP] = shift.overlap(evidence.source, evidence.target)
    if is_import_path(objective):
        scores[CUSTOM] = float(pkgutil.resolve_name(objective)(evidence))
    if not np.isfinite(list(scores.values())).all():
        raise FloatingPointError(f"a score is not finite: {scores}")
    return scores
