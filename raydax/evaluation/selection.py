"""Choosing among a study's trials: a pure function of their records, with no target label."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from raydax.evaluation import advice
from raydax.evaluation.agreement import Agreement
from raydax.evaluation.baselines import is_unadapted
from raydax.evaluation.blends import Weights, blended, consensus
from raydax.evaluation.records import Trial
from raydax.spec.objectives import BLEND, CONSENSUS, DEFAULT_OBJECTIVE, score_name
from raydax.spec.space import Setting

ENSEMBLE_SIZE = 10
# `auto`'s trials differ more than one method's, and a larger vote of them is steadier.
BLENDED_SIZE = 15


@dataclass(frozen=True)
class Choice:
    """What a study chose. Trials are named by their numbers. A folder stores its fields as JSON.

    members: the ensemble, best first. weights: each one's share of the vote; they sum to 1.
    scores: each trial's scores, with those that are known only afterwards, such as `consensus`.
    notes and warnings: sentences for the user.
    """

    best: int
    members: tuple[int, ...]
    weights: tuple[float, ...]
    scores: dict[int, dict[str, float]]
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()


def steering_score(objective: str) -> str:
    """The score that guides the sampler. It must be known as soon as a trial ends."""
    return DEFAULT_OBJECTIVE if objective in (CONSENSUS, BLEND) else score_name(objective)


def common_scores(trials: Sequence[Trial]) -> list[str]:
    """A later version of raydax may have recorded more for the trials that it added."""
    return [name for name in trials[0].scores if all(name in trial.scores for trial in trials)]


def choose(
    trials: Sequence[Trial],
    objective: str,
    source_labels: np.ndarray,
    weights: Weights | None = None,
) -> Choice:
    """Choose among complete `trials`, given the source's class numbers (n,) or outputs (n, o).

    When several pairs share one setting, each trial holds their draws' rows end to end.
    `weights` are for trying others than the blend's own.
    """
    agreement = Agreement(trials, source_labels)
    settings = [trial.setting for trial in trials]
    scores = {name: np.array([t.scores[name] for t in trials]) for name in common_scores(trials)}
    scores[CONSENSUS] = consensus(scores, agreement)
    size = ENSEMBLE_SIZE
    if objective == BLEND:
        scores[BLEND], size = blended(scores, agreement, settings, weights), BLENDED_SIZE
    values = scores[score_name(objective)]

    good = values >= np.median(values)
    places = _diverse(values, good, settings, agreement, size)
    unadapted = np.array(list(map(is_unadapted, settings)))
    dont_adapt = objective == BLEND and unadapted[places[0]] and unadapted[places].mean() >= 0.5
    if dont_adapt:
        places = _diverse(values, good & unadapted, settings, agreement, size)
    vote = agreement.vote(places)
    warnings = advice.warnings(vote, source_labels, agreement.with_predictions(vote)[places])
    if agreement.regression:
        warnings += advice.narrow_batch(trials, [trials[place] for place in places])
    return Choice(
        best=trials[places[0]].number,
        members=tuple(trials[place].number for place in places),
        weights=(1 / len(places),) * len(places),
        scores={
            trial.number: {name: float(column[place]) for name, column in scores.items()}
            for place, trial in enumerate(trials)
        },
        notes=advice.notes(vote, source_labels, trials[0].scores, dont_adapt),
        warnings=warnings,
    )


def _diverse(
    values: np.ndarray,
    allowed: np.ndarray,
    settings: list[Setting],
    agreement: Agreement,
    size: int,
) -> list[int]:
    """The best trial, then in turn the one with the least shortfall plus likeness to a member.

    A shortfall runs from 0 for the best value to 1 for the median.
    """
    shortfalls = (values.max() - values) / (values.max() - np.median(values) or 1.0)
    candidates = allowed.copy()
    likeness = np.zeros(len(values))
    places: list[int] = []
    while candidates.any() and len(places) < size:
        costs = np.where(candidates, shortfalls + likeness, np.inf)
        places.append(int(costs.argmin()))
        candidates &= [setting != settings[places[-1]] for setting in settings]
        likeness = np.maximum(likeness, agreement.with_trial(places[-1]))
    return places
