"""What a study came to: its choices, made without target labels, and then their grades."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from raydax.evaluation.grading import Truth
from raydax.evaluation.records import Trial
from raydax.evaluation.selection import Choice, choose
from raydax.evaluation.voting import combine
from raydax.spec.objectives import ORACLE, score_name


@dataclass(frozen=True, eq=False)
class Pair:
    """What is kept of a domain pair, so that results can be rebuilt without the data.

    source_labels: class numbers (n,) or outputs (n, outputs). classes: the labels by number, or
    None in a regression. target_rows (draws, m): the target's rows that trials predicted.
    """

    source: str
    target: str
    source_labels: np.ndarray
    classes: np.ndarray | None
    target_rows: np.ndarray
    truth: Truth | None

    @property
    def regression(self) -> bool:
        return self.classes is None

    @property
    def metric(self) -> str:
        return "error" if self.regression else "accuracy"


@dataclass(frozen=True, eq=False)
class Selection:
    """Trial numbers (several for an ensemble), and the metric by draw if the target has labels."""

    members: tuple[int, ...]
    grades: np.ndarray | None


@dataclass(frozen=True, eq=False)
class Outcome:
    """One method on one pair.

    trials: by number, failed ones too. choice: None if no trial is complete, or under `oracle`.
    scores: each complete trial's scores; under `--scope shared`, still this pair's own.
    objective_values: what each was ranked by. grades: each one's mean metric, given labels.
    selections: those of default, best, ensemble and oracle that exist.
    """

    method: str
    pair: Pair
    objective: str
    trials: dict[int, Trial]
    choice: Choice | None
    scores: dict[int, dict[str, float]]
    objective_values: dict[int, float]
    grades: dict[int, float]
    selections: dict[str, Selection]

    def predictions(self, selection: str) -> tuple[np.ndarray, np.ndarray]:
        """A selection's predictions (draws, m, [outputs]) and their confidence (draws, m)."""
        return _vote(self.trials, self.selections[selection].members, self.pair)


def _vote(trials: dict[int, Trial], members: Sequence[int], pair: Pair) -> tuple:
    return combine(np.stack([trials[number].predictions for number in members]), pair.regression)


def _pooled(same_setting: Sequence[Trial]) -> Trial:
    """One trial for a setting's runs on several pairs: mean scores, and their rows end to end."""
    first = same_setting[0]
    if len(same_setting) == 1:
        return first
    scores = {key: float(np.mean([t.scores[key] for t in same_setting])) for key in first.scores}
    predictions = np.concatenate([trial.predictions for trial in same_setting], axis=1)
    return replace(first, scores=scores, predictions=predictions)


def conclude(
    method: str, objective: str, runs: Sequence[tuple[Pair, dict[int, Trial]]]
) -> list[Outcome]:
    """The outcomes of one study: of one pair, or of all the pairs that share their settings."""
    usable = sorted(
        set.intersection(*({n for n, t in trials.items() if t.complete} for _, trials in runs))
    )
    choice, values = None, {}
    chosen: dict[str, tuple[int, ...]] = {}
    if usable and objective == ORACLE:
        graded = [(pair.truth, trials) for pair, trials in runs if pair.truth]
        values = {
            n: float(np.mean([truth.merit(trials[n].predictions) for truth, trials in graded]))
            for n in usable
        }
        chosen = {ORACLE: (max(values, key=values.__getitem__),)}
    elif usable:
        pooled = [_pooled([trials[number] for _, trials in runs]) for number in usable]
        choice = choose(pooled, objective, np.concatenate([pair.source_labels for pair, _ in runs]))
        values = {number: choice.scores[number][score_name(objective)] for number in usable}
        chosen = {"best": (choice.best,), "ensemble": choice.members}
    return [
        _graded(method, pair, objective, trials, choice, values, chosen, alone=len(runs) == 1)
        for pair, trials in runs
    ]


def _graded(
    method: str,
    pair: Pair,
    objective: str,
    trials: dict[int, Trial],
    choice: Choice | None,
    values: dict[int, float],
    chosen: dict[str, tuple[int, ...]],
    alone: bool,
) -> Outcome:
    trials = dict(sorted(trials.items()))
    complete = {number: trial for number, trial in trials.items() if trial.complete}
    later = choice.scores if choice else {}
    scores = {
        n: trial.scores | later.get(n, {}) if alone else later.get(n, {}) | trial.scores
        for n, trial in complete.items()
    }
    chosen = ({"default": (0,)} if 0 in complete else {}) | chosen
    grades, truth = {}, pair.truth
    if truth and complete:
        grades = {n: float(truth.grade(trial.predictions).mean()) for n, trial in complete.items()}
        top = (min if pair.regression else max)(grades, key=grades.__getitem__)
        chosen.setdefault(ORACLE, (top,))
    selections = {
        name: Selection(members, truth.grade(_vote(trials, members, pair)[0]) if truth else None)
        for name, members in chosen.items()
    }
    return Outcome(method, pair, objective, trials, choice, scores, values, grades, selections)
