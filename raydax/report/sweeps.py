"""How a method's result varies with one or two of its parameters, over all its pairs."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from raydax.evaluation.outcome import Outcome
from raydax.evaluation.records import Trial
from raydax.spec.space import Space, Value

# GCA's two ways to use its matrix answer to t so differently that a mean of both would say nothing.
MODE = "mode"
MOST_BINS = 8
# Fewer sampled values, or trials in a bin, would show the other parameters' effects instead.
FEWEST = 3


@dataclass(frozen=True, eq=False)
class Sweep:
    """A row of `table` for each cell: the parameters' values, then `value` and `trials`.

    grid: the cells are a grid's own, with the parameters in `held` at their defaults. Otherwise
    they are bins of sampled trials, in which the other parameters vary.
    """

    table: pd.DataFrame
    grid: bool
    held: dict[str, Value]


def _used(trial: Trial, name: str) -> Value:
    """The data may allow fewer dimensions than a setting asks for."""
    return trial.dim_used or trial.setting.get(name) if name == "dim" else trial.setting.get(name)


def _binned(values: pd.Series, bins: int, log: bool) -> pd.Series:
    """Each value's bin, of equal widths, named by its middle."""
    if values.nunique() <= bins:
        return values
    scaled = np.log(values) if log else values
    width = (scaled.max() - scaled.min()) / bins
    middles = scaled.min() + width * (np.minimum((scaled - scaled.min()) // width, bins - 1) + 0.5)
    return np.exp(middles) if log else middles


def sweep(
    space: Space, outcomes: Sequence[Outcome], names: Sequence[str], graded: bool
) -> Sweep | None:
    """The metric if `graded`, or else the objective, against the numeric parameters `names`.

    A sweep of t alone has a `mode` column too. None unless each of the parameters varies.
    """
    if not all(name in space.parameters for name in names):
        return None
    grid, default = space.sampler == "grid", space.default()
    split = [MODE] if list(names) == ["t"] and len(space.values(MODE)) > 1 else []
    held = {
        name: value
        for name, value in default.items()
        if name not in (*names, *split)
        and len(set(space.values(name))) > 1
        and (grid or (name == MODE and "t" in names))
    }
    studies = [
        (o, values) for o in outcomes if (values := o.grades if graded else o.objective_values)
    ]
    # A grid's cells compare only if each is a mean over the same pairs.
    furthest = max((len(outcome.trials) for outcome, _ in studies), default=0)
    rows = [
        (place, value, *cell, *(str(trial.setting.get(name)) for name in split))
        for place, (outcome, values) in enumerate(studies)
        if not grid or len(outcome.trials) == furthest
        for number, value in values.items()
        if (trial := outcome.trials[number])
        and all(trial.setting.get(name, kept) == kept for name, kept in held.items())
        and (cell := [trial.setting.get(name) if grid else _used(trial, name) for name in names])
        and all(type(coordinate) in (int, float) for coordinate in cell)
    ]
    table = pd.DataFrame(rows, columns=["pair", "value", *names, *split])
    if any(table[name].nunique() < (2 if grid else FEWEST) for name in names):
        return None
    # Pairs differ far more than settings do, and a bin may hold more trials of an easy pair.
    levels = table.groupby("pair").value.mean()
    table["value"] += levels.mean() - table.pair.map(levels)
    if not grid:
        bins = int(np.clip((len(table) / 3) ** (1 / (len(names) + 1)), 3, MOST_BINS))
        for name in names:
            table[name] = _binned(table[name], bins, log=name == "dim" and table[name].min() > 0)
    cells = table.groupby([*names, *split], as_index=False)
    means = cells.agg(value=("value", "mean"), trials=("value", "size"))
    means = means[grid | (means.trials >= min(FEWEST, len(levels)))]
    return Sweep(means, grid, held) if all(means[name].nunique() > 1 for name in names) else None
