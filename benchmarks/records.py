"""Every candidate for `auto`'s start on every pair that we have, kept for the other benchmarks.

Run `record` once for each core: a pair that one process has begun is left to it, and no trial is
redone.
"""

import contextlib
import itertools
import json
import pickle
import re
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout

from benchmarks.cuts import CUTS
from benchmarks.field import FieldPair, as_pair, field_pairs, further_pairs
from benchmarks.page import Folders
from benchmarks.shifts import FAMILIES
from raydax.choosing.outcome import Outcome, conclude
from raydax.data.dataset import Dataset
from raydax.engine.inputs import Reader
from raydax.engine.methods import load_methods
from raydax.engine.problem import Problem, read_problem
from raydax.engine.runs import InMemory, Run
from raydax.engine.searching import search
from raydax.engine.studies.driver import InProcess
from raydax.engine.user_code import OwnCode
from raydax.io.writing import atomic_write
from raydax.methods.memo import Memo
from raydax.methods.registry import SOURCES_KEY
from raydax.spec.files import read_mapping
from raydax.spec.job import Job
from raydax.spec.learnt import FILE
from raydax.spec.objectives import BLEND
from raydax.spec.space import Setting, Space, load_space
from raydax.trials.pair import Pair
from raydax.trials.records import SPECTRA, Trial
from raydax.trials.running import run_trials
from raydax.trials.task import Task

FIELD, MORE, MEDIA, MADE_NARROW = "field", "more", "media", "made-narrow"
# The pairs that tasks.csv does not list, whole and narrow. They are many, so they keep few rows.
EVERY, EVERY_NARROW, FEW_ROWS = "every", "every-narrow", 300
REAL = (FIELD, MORE, MEDIA, EVERY, EVERY_NARROW, *CUTS)
WHOLE = (FIELD, MORE, MEDIA, EVERY, "office", "reviews")
KINDS = ("classes", "quantities")
# Of each set, the pairs that the cuts other than `narrow` are made from.
CUT_PAIRS = 2
_AUTO = load_space("auto")


def _key(setting: Setting) -> str:
    return json.dumps(setting, sort_keys=True)


@dataclass
class Record:
    """family: a folder of real pairs, a cut of cuts.py, or a family of shifts.py.

    set: what is left out together. place: among the set's pairs.
    spread: the error of the whole target's median, before any cut.
    pool: every candidate's trial, by its setting.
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
    pool: dict[str, Trial] = field(default_factory=dict)

    def _as_run(self, given: Setting) -> Setting:
        setting = auto_space(self.pair.regression).completed(given)
        return self.task.effective({k: v for k, v in setting.items() if k != SOURCES_KEY})

    def fill_pool(self) -> int:
        """Run the candidates that it lacks, and say how many those were."""
        settings = map(self._as_run, candidates(self.pair.regression)[0])
        missing = {_key(s): s for s in settings if _key(s) not in self.pool}
        trials = run_trials(self.task, list(enumerate(missing.values())), BLEND, Memo())
        self.pool |= dict(zip(missing, trials, strict=True))
        return len(missing)

    def _with(self, listed: Iterable[Setting]) -> "Record":
        pooled = (self.pool[_key(self._as_run(given))] for given in listed)
        trials = {number: replace(trial, number=number) for number, trial in enumerate(pooled)}
        return replace(self, trials=trials, seconds=sum(t.seconds for t in trials.values()))

    def starting(self, places: Iterable[int]) -> "Record":
        """With these of the candidates as its trials."""
        return self._with(candidates(self.pair.regression)[0][place] for place in places)

    def as_started(self) -> "Record":
        spectra = bool(next(iter(self.pool.values())).scores.get(SPECTRA))
        return self._with([{}, *auto_space(self.pair.regression).for_rows(spectra).start])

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
    if family in (EVERY, EVERY_NARROW):
        further = (pair for folder in (FIELD, MORE) for pair in further_pairs(data_dir / folder))
        for number, whole in enumerate(further):
            rng = np.random.default_rng(number)
            if pair := whole if family == EVERY else CUTS["narrow"](whole, rng):
                yield pair.thinned(FEW_ROWS), whole
        return
    for folder in [FIELD, MORE] if family in CUTS else [family]:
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


@cache
def auto_space(regression: bool) -> Space:
    return _AUTO.for_task(regression)


@cache
def candidates(regression: bool) -> tuple[list[Setting], int]:
    """Those of candidates.yaml, and how many of the first are required."""
    space, lines = auto_space(regression), read_mapping(Path(__file__).with_name("candidates.yaml"))
    listed = [line | own for line in lines[KINDS[regression]] for own in line["each"]]
    listed.sort(key=lambda given: "required" not in given)
    applying = [
        {k: v for k, v in g.items() if (k, v) in space.completed(g).items()} for g in listed
    ]
    return applying, sum("required" in given for given in listed)


def _problem(name: str, data: Dataset, **options: Any) -> Problem:
    job = Job(**{"methods": ["auto"], "task": data.kind} | options)
    methods = load_methods(job, own_data=True), OwnCode()
    return read_problem(Reader(name, job, name, lambda _: data, name, lambda _: methods))


def searched(family: str, set_name: str, name: str, data: Dataset, **options: Any) -> Record:
    """The default search as on a user's own data, or that with other options of one method."""
    start, store = time.process_time(), InMemory()
    problem = _problem(name, data, **options)
    search([Run(problem, store)], contextlib.closing(InProcess()))
    seconds = time.process_time() - start
    (names, task), (method,) = next(iter(problem.tasks.items())), problem.manifest.methods
    return Record(
        family, set_name, name, task, problem.pairs[names], store.trials(method, 0), seconds
    )


def _unsearched(family: str, whole: FieldPair, data: Dataset) -> Record:
    problem = _problem(whole.name, data)
    names, task = next(iter(problem.tasks.items()))
    about = family, whole.set, whole.name
    return Record(*about, task, problem.pairs[names], {}, 0.0, whole.place, whole.spread)


def recorded(cache: Path, *families: str) -> list[Record]:
    """Those of these families, or all, with `auto`'s start as their trials."""
    patterns = (f"{family} *.pickle" for family in families or ["*"])
    files = (file for pattern in patterns for file in sorted(cache.glob(pattern)))
    if not (records := [Record(**pickle.loads(file.read_bytes())) for file in files]):
        raise SystemExit(f"{cache} has no records: run `python -m benchmarks record` first.")
    return [record.as_started() for record in records]


def write(learnt: dict[str, dict[str, Any]]) -> None:
    """learnt.json, with a line for each setting, so that a change can be read."""
    text = json.dumps(learnt, indent=1)
    flat = re.sub(r"\{[^][{}]*\}|\[[^][{}]*\]", lambda part: " ".join(part[0].split()), text)
    atomic_write(FILE, f"{flat}\n".encode())


def record(folders: Folders) -> None:
    for family in (*REAL, *FAMILIES, MADE_NARROW):
        for whole, data in pairs_of(family, folders.data):
            file = folders.records / f"{family} {whole.set} {whole.name}.pickle"
            with contextlib.suppress(Timeout), FileLock(f"{file}.lock", blocking=False):
                stored = file.exists() and Record(**pickle.loads(file.read_bytes()))
                kept = stored or _unsearched(family, whole, data())
                if added := kept.fill_pool():
                    atomic_write(file, pickle.dumps(vars(kept)))
                    print(f"{file.stem}: {added} trials", flush=True)
