"""The settings that were chosen, as they were used."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from raydax.choosing.outcome import Outcome
from raydax.report.wording import shown
from raydax.spec.space import Setting, Space, Value
from raydax.trials.records import Trial


def as_used(trial: Trial) -> Setting:
    """The data may allow fewer dimensions than a setting asks for."""
    return trial.setting if trial.dim_used is None else trial.setting | {"dim": trial.dim_used}


def searched(space: Space) -> list[str]:
    return [
        name for name, forms in space.parameters.items() if len(forms) > 1 or not forms[0].fixed
    ]


def of_members(space: Space, outcomes: Sequence[Outcome]) -> list[str]:
    """The searched parameters that some chosen trial has."""
    used = {name for outcome in outcomes for trial in outcome.members for name in trial.setting}
    return [name for name in searched(space) if name in used]


def is_number(value: object) -> bool:
    return type(value) in (int, float)


def _typical(values: list[Value]) -> str:
    commonest, count = Counter(values).most_common(1)[0]
    if count == len(values):
        return shown(commonest)
    if not all(map(is_number, values)):
        return f"{shown(commonest)} ({count} of {len(values)})"
    ordered = sorted(values)  # type: ignore[type-var]
    low, middle, high = (ordered[place] for place in (0, (len(ordered) - 1) // 2, -1))
    low, middle, high = (float(f"{v:.2g}") if type(v) is float else v for v in (low, middle, high))
    return f"{shown(middle)} ({shown(low)} to {shown(high)})"


@dataclass(frozen=True)
class SettingRow:
    """A row of a table of settings: one trial, or what a method's top trials have in common.

    place: the trial's pair or number, in words. score and grade: means over the trials.
    """

    method: str
    place: str
    objective: str
    score: float
    grade: float | None
    setting: dict[str, str]


def choice(space: Space, place: str, trials: Sequence[tuple[Outcome, Trial]]) -> SettingRow:
    """Without what the method always fixes, unless that is everything."""
    settings = [as_used(trial) for _, trial in trials]
    values = {name: [s[name] for s in settings if name in s] for name in chain(*settings)}
    names = [name for name in searched(space) if name in values] or list(values)
    grades = [o.grades[trial.number] for o, trial in trials if trial.number in o.grades]
    outcome = trials[0][0]
    return SettingRow(
        outcome.method,
        place,
        outcome.objective,
        float(np.mean([o.objective_values.get(trial.number, np.nan) for o, trial in trials])),
        float(np.mean(grades)) if grades else None,
        {name: _typical(values[name]) for name in names},
    )
