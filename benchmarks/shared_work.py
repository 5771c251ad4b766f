"""What trials gain by sharing work, in CPU time on one thread, on Office-Caltech10 (sampled).

The data comes from RAYDAX_DATA or the cache.
"""

import argparse
import itertools
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import textbook
from threadpoolctl import threadpool_limits

from raydax.data.benchmarks import load_benchmark
from raydax.engine.studies.driver import InProcess, drive
from raydax.engine.studies.study import Lane, Study
from raydax.methods.memo import Memo
from raydax.spec.space import Space, load_space
from raydax.trials.running import run_trials
from raydax.trials.task import Task, make_task, numbered

DATA = load_benchmark("office-caltech10", None)


def task_of(source: str, target: str) -> Task:
    domain = DATA.domains[source]
    labels = numbered(domain.labels, regression=False)[1]
    options = {"scaling": "domain", "protocol": "sampled", "name": source}
    per_class = DATA.per_class.get(source, 20)
    features = DATA.domains[target].features
    return make_task(domain.features, labels, features, per_class=per_class, **options)


def timed(function: Callable, *arguments: Any) -> tuple[float, Any]:
    start = time.process_time()
    result = function(*arguments)
    return time.process_time() - start, result


def compare(name: str, task: Task, seconds: float, trials: list) -> None:
    runs = [timed(textbook.trial, task, trial.setting) for trial in trials]
    plain = sum(spent for spent, _ in runs)
    same = np.mean([ours.predictions[0] == run[1] for ours, run in zip(trials, runs, strict=True)])
    print(
        f"{name}: {1000 * seconds / len(trials):.1f} ms a trial, textbook "
        f"{1000 * plain / len(trials):.0f} ms, {plain / seconds:.1f}×; "
        f"{same:.2%} of the predictions are the same"
    )


def further() -> None:
    task, memo, default = task_of("amazon", "caltech"), Memo(), load_space("gca1").default()
    run_trials(task, [(0, default)], "product", memo)
    for name, values in {"t": (0.2, 0.4, 0.6, 0.8), "C": (0.1, 0.3, 3.0, 10.0)}.items():
        settings = list(enumerate(default | {name: value} for value in values))
        compare(f"Another {name}", task, *timed(run_trials, task, settings, "product", memo))


def study() -> None:
    lane = Lane(task_of("amazon", "caltech"))
    studies = [Study("study", load_space("cascaded-gca3"), "product", 50, 0, [lane])]
    seconds, _ = timed(drive, studies, InProcess())
    compare("A cascaded-gca3 study", lane.task, seconds, list(lane.trials.values()))


def batches() -> None:
    """Costly parameters drawn once a batch, or afresh for each trial, for the same time."""
    space = load_space("cascaded-gca3")
    all_cheap = {
        name: [form.model_copy(update={"cheap": True}) for form in forms]
        for name, forms in space.parameters.items()
    }
    tasks = {pair: task_of(*pair) for pair in itertools.permutations(DATA.domains, 2)}

    def searched(space: Space, trials: int, seed: int) -> list[list]:
        lanes = {pair: Lane(task) for pair, task in tasks.items()}
        drive(
            [Study(str(p), space, "product", trials, seed, [lanes[p]]) for p in lanes], InProcess()
        )
        return [[lane.trials[n] for n in range(trials)] for lane in lanes.values()]

    for seed in range(2):
        batched = searched(space, 48, seed)
        afresh = searched(Space(parameters=all_cheap), 24, seed)
        for place, (ours, theirs) in enumerate(zip(batched, afresh, strict=True)):
            spent = [np.cumsum([trial.seconds for trial in trials]) for trials in (ours, theirs)]
            allowed = min(spent[0][-1], spent[1][-1])
            batched[place] = ours[: np.searchsorted(spent[0], allowed, "right")]
            afresh[place] = theirs[: np.searchsorted(spent[1], allowed, "right")]
        for name, studies in {"once a batch": batched, "each trial": afresh}.items():
            top = np.mean([max(trial.scores["product"] for trial in trials) for trials in studies])
            count = np.mean(list(map(len, studies)))
            print(f"Seed {seed}, {name}: {count:.0f} trials, best score {top:.4f}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (further, study, batches)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    with threadpool_limits(1):
        parts[parser.parse_args().part]()
