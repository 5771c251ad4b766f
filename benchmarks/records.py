"""`auto`'s trials on every pair that we have, computed once and kept for the other benchmarks.

Run it once for each core: a pair that one process has begun is left to it, and none is redone.
"""

import argparse
import contextlib
import itertools
import pickle
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from cuts import CUTS
from field import FieldPair, as_pair, field_pairs
from filelock import FileLock, Timeout
from shifts import FAMILIES

from raydax.choosing.outcome import Outcome, conclude
from raydax.data.dataset import Dataset
from raydax.engine.inputs import Reader
from raydax.engine.methods import load_methods
from raydax.engine.problem import read_problem
from raydax.engine.runs import InMemory, Run
from raydax.engine.searching import search
from raydax.engine.studies.driver import InProcess
from raydax.engine.user_code import OwnCode
from raydax.io.writing import atomic_write
from raydax.spec.job import Job
from raydax.trials.pair import Pair
from raydax.trials.records import Trial
from raydax.trials.task import Task

CACHE = Path("runs/records")
FIELD, MORE, MADE_NARROW = "field", "more", "made-narrow"
REAL = (FIELD, MORE, *CUTS)
# Of each set, the pairs that the cuts other than `narrow` are made from.
CUT_PAIRS = 2


@dataclass
class Record:
    """family: a folder of real pairs, a cut of cuts.py, or a family of shifts.py.

    set: what is left out together. place: among the set's pairs.
    spread: the error of the whole target's median, before any cut.
    """

    family: str
    set: str
    name: str
    task: Task
    pair: Pair
    trials: dict[int, Trial]
    seconds: float
    place: int = 0
    spread: float = 1.0

    @cached_property
    def outcome(self) -> Outcome:
        return conclude("auto", "blend", [(self.pair, self.trials)])[0]

    @property
    def complete(self) -> list[Trial]:
        return [trial for _, trial in sorted(self.trials.items()) if trial.complete]

    @property
    def truth(self) -> np.ndarray:
        assert self.pair.truth is not None
        return self.pair.truth.values[0]

    def grade(self, predictions: np.ndarray, rows: np.ndarray | slice = slice(None)) -> float:
        """Accuracy in percent; or the mean error over the `spread`."""
        truth, predictions = self.truth[rows], predictions[rows]
        if not self.pair.regression:
            return 100 * float(np.mean(predictions == truth))
        return float(np.linalg.norm(predictions - truth, axis=1).mean() / self.spread)


def real_pairs(family: str, data_dir: Path) -> Iterator[tuple[FieldPair, FieldPair]]:
    """Each pair of a family that is made of data frames, after its cut and before."""
    if family == MADE_NARROW:
        for name in ("office", "reviews", "sensors", "pixels", "tables", "faint"):
            for number, data in enumerate(
                itertools.islice(FAMILIES[name](0, data_dir), 0, None, 2)
            ):
                whole, cut = as_pair(name, data), CUTS["few" if number % 3 == 2 else "narrow"]
                if pair := cut(whole, np.random.default_rng(number)):
                    yield pair, whole
        return
    for folder in [MORE] if family == MORE else [FIELD, MORE] if family in CUTS else [FIELD]:
        for number, whole in enumerate(field_pairs(data_dir / folder)):
            if family not in CUTS:
                yield whole, whole
            elif (family == "narrow" or whole.place < CUT_PAIRS) and (
                pair := CUTS[family](whole, np.random.default_rng(number))
            ):
                yield pair, replace(whole, y_target=whole.y) if "same" in family else whole


def pairs_of(family: str, data_dir: Path) -> Iterator[tuple[FieldPair, Callable[[], Dataset]]]:
    """Each pair before any cut, and what makes the data to search."""
    if family in FAMILIES:
        for data in FAMILIES[family](0, data_dir):
            yield as_pair(family.removesuffix("-skewed"), data), lambda data=data: data
    else:
        yield from ((whole, pair.dataset) for pair, whole in real_pairs(family, data_dir))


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
    parser.add_argument("--families", default=",".join([*REAL, *FAMILIES, MADE_NARROW]))
    parser.add_argument("--cache", type=Path, default=CACHE)
    options = parser.parse_args()
    for family in options.families.split(","):
        for whole, data in pairs_of(family, options.data_dir):
            file = options.cache / f"{family} {whole.set} {whole.name}.pickle"
            with contextlib.suppress(Timeout), FileLock(f"{file}.lock", blocking=False):
                if not file.exists():
                    record = searched(family, whole.set, whole.name, data())
                    record.place, record.spread = whole.place, whole.spread
                    atomic_write(file, pickle.dumps(vars(record)))
                    print(f"{file.stem}: {record.seconds:.1f} s", flush=True)


if __name__ == "__main__":
    main()
