"""Several sources: each domain of four field sets in turn is the target, the rest the sources."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.field import FieldPair, plain_predictions
from benchmarks.learn import chosen_by
from benchmarks.page import MEAN, PLAIN, Folders, mean, shown
from benchmarks.records import FEW_ROWS, FIELD, searched
from raydax.engine.inputs import readers_of
from raydax.spec.conventions import CURRENT
from raydax.spec.job import Job

SETS = ("defects_promise", "emg_myo", "heart", "hipc_flow")


def accuracies(folder: Path) -> Iterator[dict]:
    whole = {file.stem: pd.read_parquet(file) for file in sorted(folder.glob("*.parquet"))}
    cut = {k: d.sample(min(len(d), FEW_ROWS), random_state=0) for k, d in whole.items()}
    for name, target in cut.items():
        others = {other: table for other, table in cut.items() if other != name}
        (reader,) = readers_of(Job(label=["label"]), {"source": others, "target": target})
        record = searched(FIELD, folder.name, name, reader.data(CURRENT).dataset)
        X, X_target = pd.concat(others.values()), target.copy()
        y, truth = X.pop("label").to_numpy(), X_target.pop("label").to_numpy()
        said = plain_predictions(FieldPair(folder.name, name, False, X, y, X_target, truth))
        plain = (100 * np.mean(labels == truth) for labels in said.values())
        row = {"set": f"`{folder.name}`"} | dict(zip(PLAIN, plain, strict=True))
        yield row | {"`auto`": chosen_by(record)}


def sources(folders: Folders) -> Iterator[pd.DataFrame]:
    rows = (row for name in SETS for row in accuracies(folders.data / FIELD / name))
    table = mean(pd.DataFrame(rows), "set")
    yield shown(pd.concat([table, mean(table, lambda _: MEAN)]), "Accuracy (%)")
