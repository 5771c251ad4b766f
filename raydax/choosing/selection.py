"""Choosing among a study's trials: a pure function of their records, with no target label."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from raydax.choosing import advice, readings
from raydax.choosing.agreement import Agreement
from raydax.choosing.baselines import is_unadapted
from raydax.choosing.blends import Scores, Weights, blended, consensus
from raydax.spec.objectives import BLEND, CONSENSUS, score_name
from raydax.spec.space import Setting
from raydax.trials.records import Trial
from raydax.trials.scores import MOVE, OFFSET_FIT

ENSEMBLE_SIZE = 10
# `auto`'s trials differ more than one method's, and a larger vote of them is steadier.
BLENDED_SIZE = 15


@dataclass(frozen=True)
class Choice:
    """What a study chose. Trials are named by their numbers. A folder stores its fields as JSON.

    members: the ensemble, best first. weights: each one's share of the vote; they sum to 1.
    scores: each trial's scores, with those that are known only afterwards, such as `consensus`.
    notes and warnings: sentences for the user.

    Under `blend`, of the two `readings`:

    real: the probability that the target really differs, and is no fair sample.
    rivals: for classes, the ensemble that the other reading would give.
    offset, doubt: for each output, what is added to the members' median, and the deviation of the
        error that all rows may share.
    """

    best: int
    members: tuple[int, ...]
    weights: tuple[float, ...]
    scores: dict[int, dict[str, float]]
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    real: float = 0.0
    rivals: tuple[int, ...] = ()
    offset: tuple[float, ...] = ()
    doubt: tuple[float, ...] = ()


def common_scores(trials: Sequence[Trial]) -> list[str]:
    """A later version of raydax may have recorded more for the trials that it added."""
    return [name for name in trials[0].scores if all(name in trial.scores for trial in trials)]


def scores_of(
    trials: Sequence[Trial],
    objective: str,
    source_labels: np.ndarray,
    weights: Weights | None = None,
) -> tuple[Scores, Agreement]:
    """The trials' own scores, and those that compare each with the first `VOTERS` of them."""
    agreement = Agreement(trials, source_labels)
    scores = {name: np.array([t.scores[name] for t in trials]) for name in common_scores(trials)}
    scores[CONSENSUS] = consensus(scores, agreement)
    if objective == BLEND:
        scores[BLEND] = blended(scores, agreement, [trial.setting for trial in trials], weights)
    return scores, agreement


def choose(
    trials: Sequence[Trial],
    objective: str,
    source_labels: np.ndarray,
    weights: Weights | None = None,
    evidence: Sequence[float] | None = None,
) -> Choice:
    """Choose among complete `trials`, given the source's class numbers (n,) or outputs (n, o).

    When several pairs share one setting, each trial holds their draws' rows end to end.
    `weights` of the blend and of the `evidence` for a real difference are for trying others.
    """
    scores, agreement = scores_of(trials, objective, source_labels, weights)
    settings = [trial.setting for trial in trials]
    size = BLENDED_SIZE if objective == BLEND else ENSEMBLE_SIZE
    values = scores[score_name(objective)]

    # One that found no move to make only repeats an unadapted trial.
    idle = np.array([s.get("scaling") == "nearest" for s in settings]) & (scores.get(MOVE, 1) == 0)
    good = ~idle & (values >= np.median(values[~idle])) if not idle.all() else idle
    places = _diverse(values, good, settings, agreement, size)
    unadapted = np.array(list(map(is_unadapted, settings)))
    if objective == BLEND and unadapted[places[0]] and unadapted[places].mean() >= 0.5:
        places = _diverse(values, good & unadapted, settings, agreement, size)
    if agreement.regression:
        # A median outvotes a wild member, but the intervals would still reach out to it.
        strays = 1 - agreement.with_vote(places)
        limit = np.clip(4 * np.median(strays[places]), 0.5, 1.99)
        places = [place for place in places if strays[place] <= limit] or places
    read: dict[str, Any] = {}
    if objective == BLEND and agreement.regression:
        places, read = _read_quantities(trials, agreement, scores, places, source_labels, evidence)
    elif objective == BLEND:
        places, read = _read_classes(trials, agreement, scores, places, evidence)
    vote, narrow = agreement.vote(places), read.get("real", 0) > 0.5
    agreements = agreement.with_predictions(vote)[places]
    dont_adapt = objective == BLEND and bool(unadapted[places].all())
    return Choice(
        best=trials[places[0]].number,
        members=tuple(trials[place].number for place in places),
        weights=(1 / len(places),) * len(places),
        scores={
            trial.number: {name: float(column[place]) for name, column in scores.items()}
            for place, trial in enumerate(trials)
        },
        notes=advice.notes(vote, source_labels, trials[0].scores, dont_adapt),
        warnings=advice.warnings(vote, source_labels, agreements, narrow),
        **read,
    )


def _read_classes(
    trials: Sequence[Trial],
    agreement: Agreement,
    scores: Scores,
    places: list[int],
    evidence: Sequence[float] | None,
) -> tuple[list[int], dict[str, Any]]:
    """The members under the likelier reading, given the blend's; and the `Choice`'s fields."""
    if OFFSET_FIT not in scores or not (rivals := readings.unaligned(trials)):
        return places, {}
    terms = readings.class_terms(agreement, scores, places, rivals)
    log_odds = terms @ (evidence or readings.CLASS_WEIGHTS)
    if (real := readings.probability(log_odds, scores, places, rivals)) > 0.5:
        places, rivals = readings.voting(trials, rivals), places
    return places, {"real": real, "rivals": tuple(trials[place].number for place in rivals)}


def _read_quantities(
    trials: Sequence[Trial],
    agreement: Agreement,
    scores: Scores,
    places: list[int],
    labels: np.ndarray,
    evidence: Sequence[float] | None,
) -> tuple[list[int], dict[str, Any]]:
    """As `_read_classes`. Here the readings differ mostly in a level, which can lie in between."""
    if (level := readings.Level.of(trials, scores, labels)) is None:
        return places, {}
    log_odds = level.terms @ (evidence or readings.LEVEL_WEIGHTS)
    real = readings.probability(log_odds, scores, places, level.group)
    # As far as the target lies among the source's rows, the blend has already left it alone.
    share = real * (1 - level.belief)
    mean, doubt = level.settled(agreement.vote(places), share)
    if share > 0.5 and any(readings.stretches(trials[place]) for place in places):
        values, allowed = scores[BLEND], ~np.array(list(map(readings.stretches, trials)))
        allowed &= values >= np.median(values[allowed])
        places = _diverse(values, allowed, [t.setting for t in trials], agreement, BLENDED_SIZE)
    adapts = not all(is_unadapted(trials[place].setting) for place in places)
    offset = (mean - agreement.vote(places).mean(axis=0)) * adapts
    return places, {"real": real, "offset": tuple(offset.tolist()), "doubt": tuple(doubt.tolist())}


def _diverse(
    values: np.ndarray,
    allowed: np.ndarray,
    settings: list[Setting],
    agreement: Agreement,
    size: int,
) -> list[int]:
    """The best trial, then in turn the one with the least shortfall plus similarity to a member.

    A shortfall runs from 0 for the best value to 1 for the median.
    """
    shortfalls = (values.max() - values) / (values.max() - np.median(values) or 1.0)
    candidates = allowed.copy()
    similarity = np.zeros(len(values))
    places: list[int] = []
    while candidates.any() and len(places) < size:
        costs = np.where(candidates, shortfalls + similarity, np.inf)
        places.append(int(costs.argmin()))
        candidates &= [setting != settings[places[-1]] for setting in settings]
        similarity = np.maximum(similarity, agreement.with_trial(places[-1]))
    return places
