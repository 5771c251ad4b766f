"""What the trials after a search's start are worth."""

import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.choosing import TITLES
from benchmarks.page import MEAN, Folders, mean, shown
from benchmarks.records import FEW_ROWS, FIELD, MORE, real_pairs, searched
from raydax.choosing.outcome import Outcome, conclude
from raydax.engine.inputs import readers_of
from raydax.engine.problem import read_problem
from raydax.engine.studies.driver import InProcess, drive
from raydax.engine.studies.study import Lane, Study
from raydax.spec.job import DEFAULT_TRIALS, Job
from raydax.spec.objectives import DEFAULT_OBJECTIVE
from raydax.spec.space import Space, load_space
from raydax.trials.pair import Pair
from raydax.trials.task import Task

OFFICE, SEARCHED, OFFICE_TRIALS = "office-caltech10", ("t", "gamma", "mu", "dim"), 32
METHODS = ("none", "coral", "gca1", "gca3")


def pairs_of(data: str, data_dir: Path, **options: object) -> Iterator[tuple[Task, Pair]]:
    (reader,) = readers_of(Job(data=data, data_dir=data_dir, methods=["none"], **options), {})
    problem = read_problem(reader)
    return zip(problem.tasks.values(), problem.pairs.values(), strict=True)


def studied(space: Space, task: Task, pair: Pair, trials: int, executor: InProcess) -> Outcome:
    space = space.within(min(task.source.shape[1], len(task.source) + len(task.target) - 1))
    lane = Lane(task)
    drive(
        [Study(f"{pair.source}:{pair.target}", space, DEFAULT_OBJECTIVE, trials, 0, [lane])],
        executor,
    )
    return conclude("method", DEFAULT_OBJECTIVE, [(pair, lane.trials)])[0]


def grades_of(outcome: Outcome) -> dict[str, float]:
    return {f"`{name}`": np.mean(chosen.grades) for name, chosen in outcome.selections.items()}


def samplers(folders: Folders) -> Iterator[pd.DataFrame]:
    """Each at equal cost, for t, γ, μ and dimension on Office-Caltech10."""
    whole, rows = load_space("cascaded-gca3"), []
    parameters = whole.default() | {name: whole.parameters[name] for name in SEARCHED}
    for task, pair in pairs_of(OFFICE, folders.data):
        executor = InProcess()
        for sampler in ("tpe", "random", "qmc"):
            space = Space(parameters=parameters, sampler=sampler)
            outcome = studied(space, task, pair, OFFICE_TRIALS, executor)
            score = 100 * max(outcome.objective_values.values())
            rows.append({"by": f"`{sampler}`", "100 × the best score": score} | grades_of(outcome))
    yield shown(mean(pd.DataFrame(rows), "by"), "Sampler")


def ensembles(folders: Folders) -> Iterator[pd.DataFrame]:
    """A single method's ensemble, against its best-scored trial and its default."""
    rows = []
    for data in ("digits", OFFICE):
        for task, pair in pairs_of(data, folders.data):
            executor = InProcess()
            for method in METHODS:
                outcome = studied(load_space(method), task, pair, DEFAULT_TRIALS, executor)
                rows.append({"by": f"`{method}`"} | grades_of(outcome))
    table = mean(pd.DataFrame(rows), "by")
    yield shown(pd.concat([table, mean(table, lambda _: MEAN)]), "Method")


def more_trials(folders: Folders) -> Iterator[pd.DataFrame]:
    """On each listed pair, cut to few rows. A search's first trials are those of a shorter one."""
    rows: dict[tuple[bool, str], list[dict]] = defaultdict(list)
    for pair, _ in (pair for family in (FIELD, MORE) for pair in real_pairs(family, folders.data)):
        budgets = {"auto": load_space("auto").trials} | ({} if pair.regression else {"coral": 28})
        for method, trials in budgets.items():
            about = FIELD, pair.set, pair.name, pair.thinned(FEW_ROWS).dataset()
            record, row = searched(*about, methods=[method], trials=3 * trials), {"set": pair.set}
            record.spread, objective = pair.spread, load_space(method).objective_given(None)
            for name, count in {"Fewer": trials, "Three times as many": 3 * trials}.items():
                first = {n: trial for n, trial in record.trials.items() if n < count}
                (outcome,) = conclude(method, objective, [(record.pair, first)])
                row[name] = record.grade(outcome.prediction().values[0])
            rows[pair.regression, f"`{method}`, {trials} trials"].append(row)
    tables = []
    for (regression, name), pairs in sorted(rows.items()):
        by_set = mean(pd.DataFrame(pairs).set_index("set"), "set", regression)
        gains = by_set.diff(axis=1).iloc[:, 1] * (-1 if regression else 1)
        title = f"{TITLES[regression]}; {name}"
        table = mean(by_set, [title] * len(by_set), regression)
        table["The worst set's loss"] = max(0.0, -gains.min())
        tables.append(shown(table, "Trials", 1 + regression))
    yield pd.concat(tables)


def pruning(folders: Folders) -> Iterator[pd.DataFrame]:
    """What dropping hopeless trials saves and costs."""
    rows = []
    for task, pair in pairs_of("digits", folders.data, protocol="sampled"):
        for prunes in (False, True):
            conventions = task.conventions.model_copy(update={"prunes": prunes})
            start, own = time.process_time(), replace(task, conventions=conventions)
            outcome = studied(load_space("gca1"), own, pair, 60, InProcess())
            row = {"by": "With" if prunes else "Without", "CPU (s)": time.process_time() - start}
            row["Pruned"] = sum(not trial.complete for trial in outcome.trials.values())
            rows.append(row | grades_of(outcome))
    yield shown(mean(pd.DataFrame(rows), "by"), "Pruning")
