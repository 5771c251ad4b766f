"""`blend`, the score by which `auto` chooses: a weighted sum of label-free terms."""

from collections.abc import Mapping, Sequence

import numpy as np

from raydax.choosing.agreement import Agreement
from raydax.choosing.baselines import is_unadapted
from raydax.features.views import VIEW_KEY
from raydax.geometry.shares import class_shares
from raydax.spec.learnt import learnt
from raydax.spec.space import Setting
from raydax.trials.records import MOVE, OFFSET_FIT, OVERLAP, SCALED_OVERLAP, SPECTRA, TRANSFER

# As many as `auto`'s start. Later trials would vote for whatever the sampler has settled on.
VOTERS = 36
UNADAPTED_VOTERS = 5
WEIGHT_SCALE = 0.25
# For classes and for quantities. The records hold single sources, so these are not learnt.
TRANSFER_WEIGHTS = (4.0, 1.0)

Scores = dict[str, np.ndarray]
Weights = Mapping[str, float]


def voter_count(settings: Sequence[Setting]) -> int:
    """How many of the first trials judge all. The start is run once for each embedding."""
    views = {setting.get(VIEW_KEY) for setting in settings[:VOTERS]}
    return min(VOTERS * len(views), len(settings))


def voter_weights(scores: Scores, settings: Sequence[Setting]) -> np.ndarray:
    """(voters,): less for one that fails on the source; 0 for `nearest`, of the other reading."""
    count = voter_count(settings)
    quality = scores.get("source-cv", np.zeros(count))[:count]
    fair = np.array([setting.get("scaling") != "nearest" for setting in settings[:count]])
    return np.exp((quality - quality.max()) / WEIGHT_SCALE) * (fair | ~fair.any()) + 1e-300


def consensus(scores: Scores, agreement: Agreement, settings: Sequence[Setting]) -> np.ndarray:
    """Each trial's mean agreement with the voters."""
    weights = voter_weights(scores, settings)
    return np.average(list(map(agreement.with_trial, range(len(weights)))), 0, weights)


def idle(scores: Scores, settings: Sequence[Setting]) -> np.ndarray:
    """Which trials of `nearest` found no move to make, and so only repeat an unadapted one."""
    return np.array([s.get("scaling") == "nearest" for s in settings]) & (scores.get(MOVE, 1) == 0)


def belief(scores: Scores) -> np.ndarray:
    """In a model of the source: overlap², and less where standardising each domain raises that."""
    overlap, scaled = scores[OVERLAP], scores.get(SCALED_OVERLAP, scores[OVERLAP])
    return overlap**3 / np.maximum(np.maximum(overlap, scaled), 1e-9)


def same_shape(scores: Scores, fit: float) -> float:
    """From 0 to 1: an offset would `fit`, and the standardised target is just like the source."""
    return float(scores[SCALED_OVERLAP][0] ** 8 * fit)


def terms(scores: Scores, agreement: Agreement, settings: Sequence[Setting]) -> Scores:
    """Each (trials,). A trial's terms depend on itself and the voters alone.

    As far as the target lies among the source's rows, a model of the source can be believed, and a
    trial gains by its closeness to the best unadapted ones. As far as the target has clusters (κ),
    a trial should follow them; where it has none, the fitted class shares are the better guide.
    No score shows what carries over to another spectrometer, so there the setting itself counts.
    """
    voters = settings[: voter_count(settings)]
    found = {name: scores[name] for name in ("consensus", "source-cv")}
    found["caution"] = belief(scores) * _closeness_to_unadapted(scores, agreement, voters)
    if agreement.regression:
        kernel = [setting.get("regressor") == "rbf-ridge" for setting in settings]
        prepared = {key: [bool(s.get(key)) for s in settings] for key in ("derivative", "snv")}
        spectra = scores.get(SPECTRA, 0.0)
        return found | {
            k: spectra * np.array(v) for k, v in (prepared | {"kernel": kernel}).items()
        }
    if OFFSET_FIT in scores:  # an offset of the same shape misleads a model of the source
        found["caution"] *= 1 - same_shape(scores, scores[OFFSET_FIT][0])
    kappa = max(np.quantile(scores["neighbours"][: len(voters)], 0.9), 0)
    found |= {name: kappa * scores[name] for name in ("neighbours", "smoothness")}
    return found | {"shares": (1 - kappa) * _nearness_to_fitted_shares(agreement, voters)}


def blended(
    scores: Scores,
    agreement: Agreement,
    settings: Sequence[Setting],
    weights: Weights | None = None,
) -> np.ndarray:
    """With several sources, `transfer` is a further term."""
    regression = agreement.regression
    weights = {
        TRANSFER: TRANSFER_WEIGHTS[regression],
        **learnt(regression)["blend"],
        **(weights or {}),
    }
    found = terms(scores, agreement, settings) | {TRANSFER: scores.get(TRANSFER, np.zeros(1))}
    return sum((weights[name] * term for name, term in found.items()), np.zeros(len(settings)))


def _closeness_to_unadapted(
    scores: Scores, agreement: Agreement, voters: Sequence[Setting]
) -> np.ndarray:
    ranked = np.argsort(-scores["source-cv"][: len(voters)], kind="stable").tolist()
    best = [place for place in ranked if is_unadapted(voters[place])][:UNADAPTED_VOTERS]
    if not best:
        return np.zeros(len(agreement.predictions))
    # A shift too faint for the overlap can still throw outputs out of all known range.
    return agreement.within_range(best) * np.mean(list(map(agreement.with_trial, best)), axis=0)


def _nearness_to_fitted_shares(agreement: Agreement, voters: Sequence[Setting]) -> np.ndarray:
    """(1 − the gap to the median shares of the voters that fit them) / the shares to fit."""
    shares = np.array([class_shares(each, agreement.classes) for each in agreement.predictions])
    fitting = [
        place
        for place, setting in enumerate(voters)
        if setting.get("fit_shares") and setting.get("scaling") == "domain"
        if not setting.get("refine")
    ]
    if not fitting:
        return np.zeros(len(shares))
    gaps = np.abs(shares - np.median(shares[fitting], axis=0)).sum(axis=1) / 2
    return (1 - gaps) / (agreement.classes - 1)
