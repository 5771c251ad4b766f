"""What the trials after a search's start are worth: the figures of docs/search.md.

office: each sampler at equal cost, for t, γ, μ and dimension on Office-Caltech10.
headline: a single method's ensemble, against its best-scored trial and its default.
more: three times the default trials. pruning: what dropping hopeless trials saves and costs.
"""

import argparse
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from records import FEW_ROWS, FIELD, MORE, real_pairs, searched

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
    return {name: np.mean(chosen.grades) for name, chosen in outcome.selections.items()}


def office(data_dir: Path) -> Iterator[dict]:
    whole = load_space("cascaded-gca3")
    parameters = whole.default() | {name: whole.parameters[name] for name in SEARCHED}
    for task, pair in pairs_of(OFFICE, data_dir):
        executor = InProcess()
        for sampler in ("tpe", "random", "qmc"):
            space = Space(parameters=parameters, sampler=sampler)
            outcome = studied(space, task, pair, OFFICE_TRIALS, executor)
            score = 100 * max(outcome.objective_values.values())
            yield {"by": sampler, "score": score} | grades_of(outcome)


def headline(data_dir: Path) -> Iterator[dict]:
    for data in ("digits", OFFICE):
        for task, pair in pairs_of(data, data_dir):
            executor = InProcess()
            for method in METHODS:
                outcome = studied(load_space(method), task, pair, DEFAULT_TRIALS, executor)
                yield {"by": f"{data} {method}"} | grades_of(outcome)


def more(data_dir: Path) -> Iterator[dict]:
    """On each listed pair, cut to few rows. A search's first trials are those of a shorter one."""
    for pair, _ in (pair for family in (FIELD, MORE) for pair in real_pairs(family, data_dir)):
        budgets = {"auto": load_space("auto").trials} | ({} if pair.regression else {"coral": 28})
        for method, trials in budgets.items():
            about = FIELD, pair.set, pair.name, pair.thinned(FEW_ROWS).dataset()
            record, row = searched(*about, methods=[method], trials=3 * trials), {}
            record.spread, objective = pair.spread, load_space(method).objective_given(None)
            for name, count in {
                "start": trials - 4,
                "default": trials,
                "thrice": 3 * trials,
            }.items():
                first = {n: trial for n, trial in record.trials.items() if n < count}
                (outcome,) = conclude(method, objective, [(record.pair, first)])
                row[name] = record.grade(outcome.prediction().values[0])
            yield {"by": f"{method} {pair.set}"} | row


def pruning(data_dir: Path) -> Iterator[dict]:
    for task, pair in pairs_of("digits", data_dir, protocol="sampled"):
        for prunes in (False, True):
            conventions = task.conventions.model_copy(update={"prunes": prunes})
            start, own = time.process_time(), replace(task, conventions=conventions)
            outcome = studied(load_space("gca1"), own, pair, 60, InProcess())
            pruned = sum(not trial.complete for trial in outcome.trials.values())
            row = {"by": prunes, "seconds": time.process_time() - start, "pruned": pruned}
            yield row | grades_of(outcome)


def main() -> None:
    measurements = {each.__name__: each for each in (office, headline, more, pruning)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measurement", choices=measurements)
    parser.add_argument("--data-dir", type=Path, required=True)
    options, rows = parser.parse_args(), []
    for row in measurements[options.measurement](options.data_dir):
        print(row, flush=True)
        rows.append(row)
    print(pd.DataFrame(rows).groupby("by").mean().round(2).to_string())


if __name__ == "__main__":
    main()
