"""What a few labels are worth: asked five at a time in one half of the target, graded on the other.

It reads the trials that records.py has kept. Each half takes its turn at being asked about.
"""

import itertools
from collections.abc import Callable, Iterator

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.preprocessing import scale

from benchmarks.choosing import TITLES
from benchmarks.field import linear
from benchmarks.page import ROOT, Folders, mean, shown
from benchmarks.records import FIELD, Record, recorded
from raydax.teaching.committee import Committee
from raydax.teaching.posterior import Posterior

BATCH, PLAIN_WEIGHT, SHOWN, TURNS = 5, 10, [0, 5, 10, 20, 50], 4
WAYS = ASKED, RANDOM, WRONG, PLAIN = "raydax", "Random rows", "One in ten wrong", "Plain loop"

# From the labels so far, by row: the predictions for all rows, and the next rows to ask for.
Step = Callable[[dict[int, np.ndarray], np.ndarray], tuple[np.ndarray, np.ndarray]]


def raydax_step(record: Record, committee: Committee, graded: np.ndarray, asks: bool) -> Step:
    classes, before = record.pair.classes, record.outcome.prediction().values[0]

    def step(known: dict[int, np.ndarray], rest: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        labels = {r: (y if classes is None else classes[y]).tolist() for r, y in known.items()}
        posterior, predictions = Posterior(committee, labels), before.copy()
        if known:
            scores = posterior.scores(graded)
            predictions[graded] = scores if classes is None else scores.argmax(axis=1)
        return predictions, posterior.ask(BATCH, rest) if asks else rest[:BATCH]

    return step


def plain_step(record: Record) -> Step:
    """A linear model on each domain's z-scores, refitted; it asks where it is least certain."""
    task, regression = record.task, record.pair.regression
    Xs, Xt = scale(task.source), scale(task.target)
    if Xs.shape[1] > len(Xs) + len(Xt):  # the same model in the rows' span, and much sooner
        Xs, Xt = np.split(np.linalg.qr(np.vstack([Xs, Xt]).T, mode="r").T, [len(Xs)])
    # A column that marks the target lets the model move its intercept there.
    Xs, Xt = np.c_[Xs, np.zeros(len(Xs))], np.c_[Xt, np.ones(len(Xt))]

    def step(known: dict[int, np.ndarray], rest: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        X, y = np.vstack([Xs, Xt[list(known)]]), np.array([*task.labels, *known.values()])
        weights = np.r_[np.ones(len(Xs)), np.full(len(known), PLAIN_WEIGHT)]
        model = linear(regression).fit(X, y, sample_weight=weights)
        if not regression and len(rest):
            ranked = np.sort(model.predict_proba(Xt[rest]))
            rest = rest[np.argsort(ranked[:, -1] - ranked[:, -2])]
        return model.predict(Xt).reshape(record.truth.shape), rest[:BATCH]

    return step


def mistaken(record: Record, rng: np.random.Generator) -> np.ndarray:
    """For each row another class, or another row's outputs."""
    if record.pair.classes is None:
        return rng.permutation(record.truth)
    classes = len(record.pair.classes)
    return (record.truth + rng.integers(1, classes, len(record.truth))) % classes


def curves(record: Record) -> Iterator[dict]:
    assert len(record.truth) == len(record.task.target), "trials must have seen every target row"
    committee = Committee(record.outcome, record.task, record.task.target)
    plain = plain_step(record)
    for turn, way in itertools.product(range(TURNS), WAYS):
        halves = np.array_split(np.random.default_rng(turn // 2).permutation(len(record.truth)), 2)
        offered, graded = halves[::-1] if turn % 2 else halves
        step = plain if way == PLAIN else raydax_step(record, committee, graded, way != RANDOM)
        rng = np.random.default_rng(turn)
        slips, slip, known = mistaken(record, rng), rng.integers(10), {}
        for count in range(0, SHOWN[-1] + 1, BATCH):
            predictions, rows = step(known, offered[~np.isin(offered, list(known))])
            grade = record.grade(predictions, graded)
            yield {"set": record.set, "way": way, "labels": count, "grade": grade}
            for row in rows.tolist():
                wrong = way == WRONG and len(known) % 10 == slip
                known[row] = (slips if wrong else record.truth)[row]


def labels(folders: Folders) -> Iterator[pd.DataFrame]:
    """It also draws docs/labels.png."""
    records = recorded(folders.records, FIELD)
    figure, panels = plt.subplots(1, 2, figsize=(9, 3.4), layout="constrained")
    for regression, title, panel in zip((False, True), TITLES, panels, strict=True):
        rows = (row for r in records if r.pair.regression == regression for row in curves(r))
        grades = pd.DataFrame(rows).set_index(["way", "labels", "set"])
        by_set = mean(grades, ["way", "labels", "set"], regression)
        table = mean(by_set, ["way", "labels"], regression).grade.unstack().loc[list(WAYS)]
        table.T.plot(ax=panel, style=["o-", "s--", "^:", "d-."], title=title, xlabel="Labels")
        panel.legend(frameon=False)
        yield shown(table[SHOWN], f"{title}, by labels", 1 + regression)
    figure.savefig(ROOT / "docs/labels.png", dpi=110)
