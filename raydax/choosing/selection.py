"""Choosing among a study's trials: a pure function of their records, with no target label."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from raydax.choosing import advice, ensembles, readings
from raydax.choosing.agreement import Agreement
from raydax.choosing.baselines import is_unadapted
from raydax.choosing.blends import Scores, Weights, blended, consensus, idle
from raydax.spec.learnt import learnt
from raydax.spec.objectives import BLEND, CONSENSUS, score_name
from raydax.trials.records import OFFSET_FIT, Trial


@dataclass(frozen=True)
class Choice:
    """What a study chose. Trials are named by their numbers. A folder stores its fields as JSON.

    members: the ensemble, best first. weights: each one's share of the vote; they sum to 1.
    scores: each trial's scores, with those that are known only afterwards, such as `consensus`.
    soft: whether their mean probabilities decide, where there are any, and not their vote.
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
    soft: bool = False


def common_scores(trials: Sequence[Trial]) -> list[str]:
    """A later version of raydax may have recorded more for the trials that it added."""
    return [name for name in trials[0].scores if all(name in trial.scores for trial in trials)]


def scores_of(
    trials: Sequence[Trial],
    objective: str,
    source_labels: np.ndarray,
    weights: Weights | None = None,
) -> tuple[Scores, Agreement]:
    """The trials' own scores, and those that compare each with the voters, who come first."""
    agreement, settings = Agreement(trials, source_labels), [trial.setting for trial in trials]
    scores = {name: np.array([t.scores[name] for t in trials]) for name in common_scores(trials)}
    scores[CONSENSUS] = consensus(scores, agreement, settings)
    if objective == BLEND:
        scores[BLEND] = blended(scores, agreement, settings, weights)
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
    read: dict[str, Any] = {}
    if objective != BLEND:
        places = ensembles.leaders(scores[score_name(objective)], settings)
    else:
        evidence = evidence or learnt(agreement.regression)["reading"]
        company = ensembles.Company(scores[BLEND], settings, agreement, ~idle(scores, settings))
        if agreement.regression:
            places, read = _read_quantities(trials, company, scores, source_labels, evidence)
        else:
            places, read = _read_classes(trials, company, scores, evidence)
    vote, narrow = agreement.vote(places), read.get("real", 0) > 0.5
    agreements = agreement.with_predictions(vote)[places]
    dont_adapt = objective == BLEND and all(is_unadapted(settings[place]) for place in places)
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
        soft=objective != BLEND and len(places) > 1,
        **read,
    )


def _read_classes(
    trials: Sequence[Trial], company: ensembles.Company, scores: Scores, evidence: Sequence[float]
) -> tuple[list[int], dict[str, Any]]:
    """The members under the likelier reading, and the `Choice`'s fields.

    The voters alone decide between the readings, so that further trials cannot tip it.
    """
    places, voters = company.members(), trials[: company.voters]
    if OFFSET_FIT not in scores or not (rivals := readings.unaligned(voters)):
        return places, {}
    early = company.members(np.arange(len(trials)) < company.voters)
    log_odds = readings.class_terms(company.agreement, scores, early, rivals) @ evidence
    if (real := readings.probability(log_odds, scores, early, rivals)) > 0.5:
        places, rivals = readings.voting(trials, rivals), places
    return places, {"real": real, "rivals": tuple(trials[place].number for place in rivals)}


def _read_quantities(
    trials: Sequence[Trial],
    company: ensembles.Company,
    scores: Scores,
    labels: np.ndarray,
    evidence: Sequence[float],
) -> tuple[list[int], dict[str, Any]]:
    """As `_read_classes`. Here the readings differ mostly in a level, which can lie in between."""
    places, vote = company.members(), company.agreement.vote
    if (level := readings.Level.of(trials[: company.voters], scores, labels)) is None:
        return places, {}
    real = readings.probability(level.terms @ evidence, scores, places, level.group)
    # As far as the target lies among the source's rows, the blend has already left it alone.
    share = real * (1 - level.belief)
    mean, doubt = level.settled(vote(places), share)
    if share > 0.5 and any(readings.stretches(trials[place]) for place in places):
        places = company.members(~np.array(list(map(readings.stretches, trials))))
    adapts = not all(is_unadapted(trials[place].setting) for place in places)
    offset = (mean - vote(places).mean(axis=0)) * adapts
    return places, {"real": real, "offset": tuple(offset.tolist()), "doubt": tuple(doubt.tolist())}
