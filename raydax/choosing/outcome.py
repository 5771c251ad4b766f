"""What a study came to: its choices, made without target labels, and then their grades."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from raydax.choosing.baselines import baselines_among
from raydax.choosing.decision import Decision, decide
from raydax.choosing.selection import Choice, choose, common_scores
from raydax.spec.objectives import ORACLE, score_name
from raydax.trials.pair import Pair
from raydax.trials.records import Prediction, Trial

# From a study's complete trials, its objective and the source's labels.
Chooser = Callable[[Sequence[Trial], str, np.ndarray], Choice]


@dataclass(frozen=True, eq=False)
class Selection:
    """Trial numbers, how their answers are joined, and given target labels the metric by draw."""

    members: tuple[int, ...]
    decision: Decision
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

    @property
    def headline(self) -> str:
        """The selection that stands for the study: the ensemble, unless target labels steered."""
        return ORACLE if self.objective == ORACLE else "ensemble"

    @property
    def members(self) -> list[Trial]:
        """The headline's trials, best first; none if no trial is complete."""
        chosen = self.selections[self.headline].members if self.objective_values else ()
        return [self.trials[number] for number in chosen]

    @property
    def baselines(self) -> dict[str, int]:
        """By name, the trials that stand for not adapting and for plain scikit-learn, if any do."""
        return baselines_among([trial for trial in self.trials.values() if trial.complete])

    def prediction(self, selection: str | None = None) -> Prediction:
        """A selection's, by default the headline's, for the trials' target rows (draws, m)."""
        chosen = self.selections[selection or self.headline]
        return chosen.decision.of_trials([self.trials[number] for number in chosen.members])


def pooled(same_setting: Sequence[Trial]) -> Trial:
    """One trial for a setting's runs on several pairs: mean scores, and their rows end to end."""
    first = same_setting[0]
    if len(same_setting) == 1:
        return first
    names = common_scores(same_setting)
    scores = {name: float(np.mean([t.scores[name] for t in same_setting])) for name in names}
    predictions = np.concatenate([trial.predictions for trial in same_setting], axis=1)
    return replace(
        first, scores=scores, predictions=predictions, source_scores=None, target_scores=None
    )


def conclude(
    method: str,
    objective: str,
    runs: Sequence[tuple[Pair, dict[int, Trial]]],
    chooser: Chooser = choose,
) -> list[Outcome]:
    """The outcomes of one study: of one pair, or of all the pairs that share their settings."""
    usable = sorted(
        set.intersection(*({n for n, t in trials.items() if t.complete} for _, trials in runs))
    )
    choice, values = None, {}
    chosen: dict[str, tuple[int, ...]] = {}
    if usable and objective == ORACLE:
        graded = [(pair, trials) for pair, trials in runs if pair.truth]
        values = {
            n: float(np.mean([pair.merit(trials[n]) for pair, trials in graded])) for n in usable
        }
        chosen = {ORACLE: (max(values, key=values.__getitem__),)}
    elif usable:
        joint = [pooled([trials[number] for _, trials in runs]) for number in usable]
        labels = np.concatenate([pair.source_labels for pair, _ in runs])
        choice = chooser(joint, objective, labels)
        values = {number: choice.scores[number][score_name(objective)] for number in usable}
        chosen = {"best": (choice.best,), "ensemble": choice.members}
    return [
        _graded(method, pair, objective, trials, choice, values, chosen, len(runs) == 1)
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
    grades = {n: pair.grade(trial) for n, trial in complete.items()} if pair.truth else {}
    grades = {n: grade for n, grade in grades.items() if not np.isnan(grade)}
    if grades:
        chosen.setdefault(ORACLE, (max(grades, key=lambda n: pair.metric.sign * grades[n]),))
    selections = {}
    for name, numbers in chosen.items():
        members = [trials[number] for number in numbers]
        committee = list(complete.values()) if name == "ensemble" else members
        decision = decide(members, committee, pair, choice if name == "ensemble" else None)
        by_draw = pair.grades(decision.of_trials(members)) if grades else None
        selections[name] = Selection(numbers, decision, by_draw)
    return Outcome(method, pair, objective, trials, choice, scores, values, grades, selections)
