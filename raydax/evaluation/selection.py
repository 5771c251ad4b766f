"""Choosing among a study's trials: a pure function of their records, with no target label."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from raydax.evaluation.records import Trial
from raydax.evaluation.voting import combine
from raydax.spec.objectives import DEFAULT_OBJECTIVE, score_name

ENSEMBLE_SIZE = 10


@dataclass(frozen=True)
class Choice:
    """What a study chose. Trials are named by their numbers.

    members: the ensemble, best first.
    scores: each trial's scores, with those that are known only afterwards, such as `consensus`.
    notes and warnings: sentences for the user.
    """

    best: int
    members: tuple[int, ...]
    scores: dict[int, dict[str, float]]
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()


def steering_score(objective: str) -> str:
    """The score that guides the sampler. It must be known as soon as a trial ends."""
    return DEFAULT_OBJECTIVE if objective == "consensus" else score_name(objective)


def choose(trials: Sequence[Trial], objective: str, source_labels: np.ndarray) -> Choice:
    """Choose among complete `trials`, given the source's class numbers (n,) or outputs (n, o).

    When several pairs share one setting, each trial holds their draws' rows end to end.
    """
    regression = source_labels.ndim == 2
    scores = {trial.number: dict(trial.scores) for trial in trials}
    vote = combine(np.stack([trial.predictions for trial in trials[:50]]), regression)[0]
    for trial in trials:
        gap = trial.predictions - vote if regression else trial.predictions != vote
        scores[trial.number]["consensus"] = float(1 - np.abs(gap).mean())
    ranked = sorted(scores, key=lambda number: -scores[number][score_name(objective)])
    return Choice(ranked[0], tuple(ranked[:ENSEMBLE_SIZE]), scores)
