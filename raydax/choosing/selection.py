"""Choosing among a study's trials: a pure function of their records, with no target label."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from raydax.choosing import advice, ensembles, readings
from raydax.choosing.agreement import Agreement
from raydax.choosing.baselines import is_unadapted
from raydax.choosing.blends import Scores, Weights, blended, consensus, idle
from raydax.spec.learnt import learnt
from raydax.spec.objectives import BLEND, CONSENSUS, score_name
from raydax.trials.records import OFFSET_FIT, STANDARDS, STANDARDS_GAP, Trial

# By the standards, how far a trial may lie behind the best: a multiple of its error; for
# classes, a share of the rows.
WORSE_ERROR, WORSE_SHARE = 1.15, 0.1
FEWEST = 3


@dataclass(frozen=True)
class Choice:
    """What a study chose. Trials are named by their numbers. A folder stores its fields as JSON.

    members: the ensemble, best first.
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
    if all(STANDARDS in trial.scores for trial in trials):
        return _by_standards(trials, objective, source_labels)
    return _by_scores(trials, objective, source_labels, weights, evidence)


def _by_number(trials: Sequence[Trial], scores: Scores) -> dict[int, dict[str, float]]:
    return {
        trial.number: {name: float(column[place]) for name, column in scores.items()}
        for place, trial in enumerate(trials)
    }


def _by_scores(
    trials: Sequence[Trial],
    objective: str,
    source_labels: np.ndarray,
    weights: Weights | None = None,
    evidence: Sequence[float] | None = None,
) -> Choice:
    scores, agreement = scores_of(trials, objective, source_labels, weights)
    settings = [trial.setting for trial in trials]
    read: dict[str, Any] = {}
    if objective != BLEND:
        places = ensembles.leaders(scores[score_name(objective)], settings)
    else:
        evidence = evidence or learnt(agreement.regression)["reading"]
        candidates = ensembles.Candidates(
            scores[BLEND], settings, agreement, ~idle(scores, settings)
        )
        if agreement.regression:
            places, read = _read_quantities(trials, candidates, scores, source_labels, evidence)
        else:
            places, read = _read_classes(trials, candidates, scores, evidence)
    vote, narrow = agreement.vote(places), read.get("real", 0) > 0.5
    agreements = agreement.with_predictions(vote)[places]
    dont_adapt = objective == BLEND and all(is_unadapted(settings[place]) for place in places)
    return Choice(
        best=trials[places[0]].number,
        members=tuple(trials[place].number for place in places),
        scores=_by_number(trials, scores),
        notes=advice.notes(vote, source_labels, trials[0].scores, dont_adapt),
        warnings=advice.warnings(vote, source_labels, agreements, narrow),
        soft=objective != BLEND and len(places) > 1,
        **read,
    )


def _read_classes(
    trials: Sequence[Trial],
    candidates: ensembles.Candidates,
    scores: Scores,
    evidence: Sequence[float],
) -> tuple[list[int], dict[str, Any]]:
    """The members under the likelier reading, and the `Choice`'s fields.

    The voters alone decide between the readings, so that further trials cannot tip it.
    """
    places, voters = candidates.members(), trials[: candidates.voters]
    if OFFSET_FIT not in scores or not (rivals := readings.unaligned(voters)):
        return places, {}
    early = candidates.members(np.arange(len(trials)) < candidates.voters)
    log_odds = readings.class_terms(candidates.agreement, scores, early, rivals) @ evidence
    if (real := readings.probability(log_odds, scores, early, rivals)) > 0.5:
        places, rivals = readings.voting(trials, rivals), places
    return places, {"real": real, "rivals": tuple(trials[place].number for place in rivals)}


def _read_quantities(
    trials: Sequence[Trial],
    candidates: ensembles.Candidates,
    scores: Scores,
    labels: np.ndarray,
    evidence: Sequence[float],
) -> tuple[list[int], dict[str, Any]]:
    """As `_read_classes`. Here the readings differ mostly in a level, which can lie in between."""
    places, vote = candidates.members(), candidates.agreement.vote
    if (level := readings.Level.of(trials[: candidates.voters], scores, labels)) is None:
        return places, {}
    real = readings.probability(level.terms @ evidence, scores, places, level.group)
    # As far as the target lies among the source's rows, the blend has already left it alone.
    share = real * (1 - level.belief)
    mean, doubt = level.settled(vote(places), share)
    if share > 0.5 and any(readings.stretches(trials[place]) for place in places):
        places = candidates.members(~np.array(list(map(readings.stretches, trials))))
    adapts = not all(is_unadapted(trials[place].setting) for place in places)
    offset = (mean - vote(places).mean(axis=0)) * adapts
    return places, {"real": real, "offset": tuple(offset.tolist()), "doubt": tuple(doubt.tolist())}


def _by_standards(trials: Sequence[Trial], objective: str, source_labels: np.ndarray) -> Choice:
    """Standards are measured evidence, so they come first, and the scores choose among the rest.

    They rule out the trials that answer differently for the two measurements of one specimen, such
    as those that centre a target which is really higher.
    """
    losses = np.array([1 - trial.scores[STANDARDS] for trial in trials])
    regression, least = source_labels.ndim == 2, losses.min()
    limit, wider = (
        least * WORSE_ERROR**n if regression else least + WORSE_SHARE * n for n in (1, 2)
    )
    limit = max(limit, min(np.sort(losses)[:FEWEST].max(), wider))
    left = [trial for trial, loss in zip(trials, losses, strict=True) if loss <= limit]
    choice = _by_scores(left, objective, source_labels)
    scores = _by_number(trials, scores_of(trials, objective, source_labels)[0])
    choice = replace(choice, scores=scores, notes=(), real=0.0, rivals=())
    if not regression:
        return choice
    # They have settled the target's level, as far as they agree with each other.
    gap = np.mean([t.scores[STANDARDS_GAP] for t in left if t.number in choice.members])
    spreads = source_labels.std(axis=0)
    doubt = gap * spreads / (np.linalg.norm(spreads) or 1.0)
    return replace(choice, offset=(0.0,) * len(spreads), doubt=tuple(doubt.tolist()))
