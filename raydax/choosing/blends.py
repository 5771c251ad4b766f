"""`blend`, the score by which `auto` chooses."""

from typing import NamedTuple

import numpy as np

from raydax.choosing.agreement import Agreement
from raydax.choosing.baselines import is_unadapted
from raydax.spec.space import Setting
from raydax.trials.scores import OVERLAP, SCALED_OVERLAP, TRANSFER
from raydax.trials.shift import class_shares

# Later trials are steered, and would vote for whatever the sampler has settled on.
VOTERS = 64
UNADAPTED_VOTERS = 5
WEIGHT_SCALE = 0.25

Scores = dict[str, np.ndarray]


class Weights(NamedTuple):
    """Of the blend's terms, beside a consensus of weight 1."""

    source: float
    caution: float
    clusters: float = 0.0
    shares: float = 0.0
    transfer: float = 1.0


FOR_CLASSES, FOR_QUANTITIES = Weights(0.5, 1.0, 1.0, 2.0, 4.0), Weights(1.0, 4.0)


def consensus(scores: Scores, agreement: Agreement) -> np.ndarray:
    """Each trial's mean agreement with the voters. One that fails on the source counts less."""
    voters = range(min(VOTERS, len(agreement.predictions)))
    quality, weights = scores.get("source-cv"), None
    if quality is not None:
        weights = np.exp((quality[voters] - quality[voters].max()) / WEIGHT_SCALE)
    return np.average([agreement.with_trial(place) for place in voters], axis=0, weights=weights)


def _best_unadapted(scores: Scores, settings: list[Setting]) -> list[int]:
    ranked = np.argsort(-scores["source-cv"][:VOTERS], kind="stable").tolist()
    return [place for place in ranked if is_unadapted(settings[place])][:UNADAPTED_VOTERS]


def _attainable_kappa(scores: Scores) -> float:
    """How much a target row's neighbours can say of its class."""
    return float(np.quantile(scores["neighbours"][:VOTERS], 0.9))


def belief(scores: Scores) -> np.ndarray:
    """In a model of the source: overlap², and less where standardising each domain raises that."""
    overlap, scaled = scores[OVERLAP], scores.get(SCALED_OVERLAP, scores[OVERLAP])
    return overlap**3 / np.maximum(np.maximum(overlap, scaled), 1e-9)


def blended(
    scores: Scores, agreement: Agreement, settings: list[Setting], weights: Weights | None = None
) -> np.ndarray:
    """consensus + source-cv + belief·closeness + κ·clusters + (1 − κ)·shares, each weighted.

    As far as the target lies among the source's rows, a model of the source can be believed, and a
    trial gains by its closeness to the best unadapted ones. As far as the target has clusters (κ),
    a trial should follow them; where it has none, the fitted class shares are the better guide.
    With several sources, `transfer` is a further term.
    """
    weights = weights or (FOR_QUANTITIES if agreement.regression else FOR_CLASSES)
    blend = scores["consensus"] + weights.source * scores["source-cv"]
    blend += weights.transfer * scores.get(TRANSFER, 0)
    if reference := _best_unadapted(scores, settings):
        closeness = np.mean([agreement.with_trial(place) for place in reference], axis=0)
        # A shift too faint for the overlap can still throw outputs out of all known range.
        blend += weights.caution * belief(scores) * agreement.within_range(reference) * closeness
    if agreement.regression:
        return blend
    kappa = max(_attainable_kappa(scores), 0)
    blend += weights.clusters * kappa * (scores["neighbours"] + scores["smoothness"]) / 2
    return blend + weights.shares * (1 - kappa) * _nearness_to_fitted_shares(agreement, settings)


def _nearness_to_fitted_shares(agreement: Agreement, settings: list[Setting]) -> np.ndarray:
    """(1 − the gap to the median shares of the trials that fit them) / the shares to fit."""
    classes = max(int(agreement.predictions.max()) + 1, 2)
    shares = np.array([class_shares(predicted, classes) for predicted in agreement.predictions])
    fitting = [
        place
        for place, setting in enumerate(settings[:VOTERS])
        if setting.get("fit_shares") and setting.get("scaling") == "domain"
        if not setting.get("refine")
    ]
    if not fitting:
        return np.zeros(len(shares))
    gaps = np.abs(shares - np.median(shares[fitting], axis=0)).sum(axis=1) / 2
    return (1 - gaps) / (classes - 1)
