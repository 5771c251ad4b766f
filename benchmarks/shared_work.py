"""raydax against textbook code, in CPU time on one thread, from amazon to caltech."""

import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from benchmarks import textbook
from benchmarks.page import Folders, of_rows
from benchmarks.textbook_pairwise import plain_fit
from raydax.data.benchmarks import load_benchmark
from raydax.data.dataset import Domain
from raydax.engine.studies.driver import InProcess, drive
from raydax.engine.studies.study import Lane, Study
from raydax.methods.learners import RBFSVM
from raydax.methods.memo import Memo
from raydax.methods.projections import DIP, SIE
from raydax.methods.scaling import Scaler
from raydax.spec.space import load_space
from raydax.trials.records import Trial
from raydax.trials.running import run_trials
from raydax.trials.task import Task, make_task, numbered

Row = tuple[str, str, float, float]


def timed(function: Callable, *arguments: Any, **keywords: Any) -> tuple[float, Any]:
    start = time.process_time()
    result = function(*arguments, **keywords)
    return time.process_time() - start, result


def row(plain: float, ours: float, same: np.ndarray) -> Row:
    return f"{1000 * plain:,.0f}", f"{1000 * ours:,.0f}", plain / ours, 100 * np.mean(same)


def against_textbook(task: Task, seconds: float, trials: list[Trial]) -> Row:
    spent, said = zip(*(timed(textbook.trial, task, t.setting) for t in trials), strict=True)
    same = np.equal(said, [trial.predictions[0] for trial in trials])
    return row(np.mean(spent), seconds / len(trials), same)


def gca_rows(source: Domain, target: Domain) -> Iterator[tuple[str, Row]]:
    labels = numbered(source.labels, regression=False)[1]
    options = {"scaling": "domain", "protocol": "sampled", "name": source.name, "per_class": 20}
    task = make_task(source.features, labels, target.features, **options)
    memo, default = Memo(), load_space("gca1").default()
    run_trials(task, [(0, default)], "product", memo)
    settings = list(enumerate(default | {"t": t} for t in (0.2, 0.4, 0.6, 0.8)))
    further = timed(run_trials, task, settings, "product", memo)
    yield "A further trial of `gca1`, with another t", against_textbook(task, *further)
    lane = Lane(task)
    study = Study("study", load_space("cascaded-gca3"), "product", 28, 0, [lane])
    whole = timed(drive, [study], InProcess())[0], list(lane.trials.values())
    yield "A trial of a whole study of `cascaded-gca3`", against_textbook(task, *whole)


def pairwise_rows(source: Domain, target: Domain) -> Iterator[tuple[str, Row]]:
    scaler = Scaler("domain").fit(source.features, X_target=target.features)
    Xs, Xt = scaler.transform(source.features, "source"), scaler.transform(target.features)
    for adapter in (SIE(20), DIP(20)):
        plain, basis = timed(plain_fit, adapter, Xs, Xt)
        ours, _ = timed(adapter.fit, Xs, X_target=Xt)
        said = (
            RBFSVM(one_vs_rest=True).fit(Xs @ B, source.labels).predict(Xt @ B)
            for B in (basis, adapter.basis_)
        )
        yield f"A fit of {type(adapter).__name__}", row(plain, ours, np.equal(*said))


def shared_work(folders: Folders) -> Iterator[pd.DataFrame]:
    pair = load_benchmark("office-caltech10", folders.data).pair("amazon", "caltech")
    rows = dict([*gca_rows(*pair), *pairwise_rows(*pair)])
    yield of_rows(rows, "Work", "Textbook (ms)", "raydax (ms)", "Ratio", "Same predictions (%)")
