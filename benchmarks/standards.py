"""What five standards give on the paired sets, and what `transform` gives a user's own model.

Errors are over that of the whole target's median, as geometric means of each set's pairs.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.cross_decomposition import PLSRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, scale

from benchmarks.field import FieldPair, linear
from benchmarks.page import Folders, mean, shown
from benchmarks.records import Record, recorded
from raydax import AutoAdapter
from raydax.assessment.correction import FEWEST_ROWS, MOST_CELLS, MOST_ROWS
from raydax.assessment.signs import adapts
from raydax.correcting.by_predictions import learnt_transfer
from raydax.geometry.moments import spread_rows
from raydax.geometry.transfers import kennard_stone

STANDARDS = 5
# How the specimens are halved. Only the first way shaped the defaults.
SEEDS = 0, 7
CUTS = {"field": "Whole", "narrow": "One class", "same-narrow": "One class, with no shift"}


def paired_sets(root: Path, seed: int) -> Iterator[tuple[FieldPair, pd.DataFrame]]:
    """Each pair, whose sides are halves of the specimens; and the source's on the other side."""
    for folder in (root / "field", root / "more"):
        listed = pd.read_csv(folder / "tasks.csv")
        for row in listed[listed.paired].itertuples():
            ours, theirs = (
                pd.read_parquet(folder / row.set / f"{side}.parquet")
                for side in (row.source, row.target)
            )
            y, _ = ours.pop("label").to_numpy(), theirs.pop("label")
            a, b = np.split(np.random.default_rng(seed).permutation(len(y)), [len(y) // 2])
            name = f"{row.source}-{row.target}"
            pair = FieldPair(row.set, name, True, ours.iloc[a], y[a], theirs.iloc[b], y[b])
            yield pair, theirs.iloc[a]


def with_standards(whole: FieldPair, twins: pd.DataFrame) -> dict:
    rows = kennard_stone(whole.X.to_numpy(float), STANDARDS)
    standards, Xt = (whole.X.iloc[rows], twins.iloc[rows]), whole.X_target.astype(float)
    top = whole.y_target >= np.quantile(whole.y_target, 2 / 3)
    model, for_top = (
        AutoAdapter(task="regression").fit(whole.X, whole.y, X_target=X, standards=standards)
        for X in (Xt, Xt[top])
    )
    errors = {"raydax": model.predict(Xt) - whole.y_target}
    errors["Highest third"] = for_top.predict(Xt[top]) - whole.y_target[top]
    offset = (standards[0] - standards[1]).mean()
    corrected = {"offset": Xt + offset, "`transform`": model.transform(Xt)}
    own = {
        "Ridge": make_pipeline(StandardScaler(), linear(True)),
        "PLS": GridSearchCV(PLSRegression(scale=False), {"n_components": range(1, 16)}),
    }
    for name, regressor in own.items():
        predict = regressor.fit(whole.X.astype(float), whole.y).predict
        errors |= {f"{name}, {how}": predict(X) - whole.y_target for how, X in corrected.items()}
    relative = {name: np.abs(values).mean() / whole.spread for name, values in errors.items()}
    return {"set": f"`{whole.set}`"} | relative


def standards(folders: Folders) -> Iterator[pd.DataFrame]:
    halvings = []
    for seed in SEEDS:
        pairs = pd.DataFrame(with_standards(*each) for each in paired_sets(folders.data, seed))
        halvings.append(shown(mean(pairs.set_index("set"), "set", True), "Relative error", 2))
    yield halvings[0] + " (" + halvings[1] + ")"


def without_standards(record: Record) -> dict:
    """The correction that a recorded search's predictions give, on samples as in a search."""
    task, outcome = record.task, record.outcome
    Xs, Xt = (X[:, : X.shape[1] - task.marks] for X in (task.source, task.target))
    columns = np.flatnonzero([len(np.unique(values)) > 2 for values in Xs.T])
    most = int(np.clip(MOST_CELLS // Xs.shape[1], FEWEST_ROWS, MOST_ROWS))
    ours, theirs = spread_rows(len(Xs), most), spread_rows(len(Xt), most)
    said = outcome.prediction().values[0, theirs]
    transfer = learnt_transfer(
        Xs[ours], task.labels[ours], Xt[theirs], said, columns, adapts(outcome)
    )
    z = StandardScaler().fit(Xs).transform
    model = linear(False).fit(z(Xs), task.labels)
    given = {"Uncorrected": z(Xt), "Standardised": scale(Xt), "`transform`": z(transfer.apply(Xt))}
    grades = {name: record.grade(model.predict(Z)) for name, Z in given.items()}
    return {"target": CUTS[record.family], "set": record.set} | grades


def transform(folders: Folders) -> Iterator[pd.DataFrame]:
    records = (r for r in recorded(folders.records, *CUTS) if not r.pair.regression)
    by_set = mean(pd.DataFrame(map(without_standards, records)), ["target", "set"])
    yield shown(mean(by_set, "target"), "Accuracy (%), by target")
