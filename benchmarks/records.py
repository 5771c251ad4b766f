"""`auto`'s trials on every pair that we have, computed once and kept for the other benchmarks.

Run it once for each core: a pair that one process has begun is left to it, and none is redone.
"""

import argparse
import contextlib
import pickle
import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from field import field_pairs
from filelock import FileLock, Timeout
from shifts import FAMILIES

from raydax.data.dataset import Dataset
from raydax.engine.inputs import Reader
from raydax.engine.methods import load_methods
from raydax.engine.problem import read_problem
from raydax.engine.runs import InMemory, Run
from raydax.engine.searching import search
from raydax.engine.studies.driver import InProcess
from raydax.engine.user_code import OwnCode
from raydax.evaluation.outcome import Outcome, conclude
from raydax.evaluation.pair import Pair
from raydax.evaluation.records import Trial
from raydax.evaluation.task import Task
from raydax.io.writing import atomic_write
from raydax.spec.job import Job

CACHE = Path("runs/records")
FIELD, BACKWARDS = "field", "field-backwards"


@dataclass
class Record:
    """family: `FIELD`, `BACKWARDS` or one of shifts.py's. set: what is left out together."""

    family: str
    set: str
    name: str
    task: Task
    pair: Pair
    trials: dict[int, Trial]
    seconds: float

    @cached_property
    def outcome(self) -> Outcome:
        return conclude("auto", "blend", [(self.pair, self.trials)])[0]

    @property
    def truth(self) -> np.ndarray:
        assert self.pair.truth is not None
        return self.pair.truth.values[0]

    def grade(self, predictions: np.ndarray, rows: np.ndarray | slice = slice(None)) -> float:
        """Accuracy in percent; or the mean error over that of the target's own median."""
        truth, predictions = self.truth[rows], predictions[rows]
        if not self.pair.regression:
            return 100 * float(np.mean(predictions == truth))
        errors = [
            np.linalg.norm(p - truth, axis=1) for p in (predictions, np.median(truth, axis=0))
        ]
        return float(errors[0].mean() / errors[1].mean())


def pairs_of(family: str, data_dir: Path) -> Iterator[tuple[str, str, Dataset]]:
    """The set, the name and the data of each pair."""
    if family in (FIELD, BACKWARDS):
        for pair in field_pairs(data_dir / "field", backwards=family == BACKWARDS):
            yield pair.set, pair.name, pair.dataset()
    else:
        for data in FAMILIES[family](0, data_dir):
            yield family.removesuffix("-skewed"), data.name, data


def searched(family: str, set_name: str, name: str, data: Dataset, method: str = "auto") -> Record:
    """The default search, as on a user's own data."""
    job, start = Job(methods=[method], task=data.kind), time.process_time()
    methods = load_methods(job, own_data=True), OwnCode()
    problem = read_problem(Reader(name, job, name, lambda _: data, name, lambda _: methods))
    store = InMemory()
    search([Run(problem, store)], contextlib.closing(InProcess()))
    seconds = time.process_time() - start
    names, task = next(iter(problem.tasks.items()))
    trials = store.trials(method, 0)
    return Record(family, set_name, name, task, problem.pairs[names], trials, seconds)


def recorded(cache: Path = CACHE, *families: str) -> list[Record]:
    """Those of these families, or all."""
    files = [
        file for family in families or ["*"] for file in sorted(cache.glob(f"{family} *.pickle"))
    ]
    return [Record(**pickle.loads(file.read_bytes())) for file in files]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-dir", type=Path, required=True)
    parser.add_argument("--families", default=",".join([FIELD, *FAMILIES, BACKWARDS]))
    parser.add_argument("--cache", type=Path, default=CACHE)
    options = parser.parse_args()
    for family in options.families.split(","):
        for set_name, name, data in pairs_of(family, options.data_dir):
            file = options.cache / f"{family} {set_name} {name}.pickle"
            with contextlib.suppress(Timeout), FileLock(f"{file}.lock", blocking=False):
                if not file.exists():
                    record = searched(family, set_name, name, data)
                    atomic_write(file, pickle.dumps(vars(record)))
                    print(f"{file.stem}: {record.seconds:.1f} s", flush=True)


if __name__ == "__main__":
    main()
