"""What `auto` reaches without target labels."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from benchmarks import learn
from benchmarks.field import plain_predictions
from benchmarks.page import MEAN, PLAIN, Folders, mean, shown
from benchmarks.records import FIELD, MORE, Record, real_pairs, recorded, searched
from raydax.choosing.baselines import NOT_ADAPTING

TITLES = "Classes: accuracy (%)", "Quantities: relative error"
# By whether it is a regression: what a row is called, and the families that it joins.
ROWS = {
    False: {
        "The first six field sets": ["field"],
        "All further pairs of the field sets": ["every"],
        "Pictures and text": ["media"],
        "Office-Caltech10": ["office"],
        "Amazon reviews": ["reviews"],
        "Those two, with skewed class shares": ["office-skewed", "reviews-skewed"],
        "Field targets cut to one class": ["narrow", "every-narrow"],
        "Cut to a third of the classes, or by a column": ["few", "chosen"],
        "Such cuts with no shift": ["same-narrow", "same-few", "same-chosen"],
        "One domain cut in two": ["no-shift"],
        "Simulated shifts": ["sensors", "pixels", "tables", "faint", "blobs"],
        "Simulated, and cut to few classes": ["made-narrow"],
        "Only the choice of rows differs": ["harmful"],
    },
    True: {
        "The first three field sets": ["field"],
        "All further pairs of the field sets": ["every"],
        "Field targets cut to their highest third": ["narrow", "every-narrow"],
        "Cut to the lower half, or by a column": ["few", "chosen"],
        "Such cuts with no shift": ["same-narrow", "same-few", "same-chosen"],
    },
}


def numbered_as(record: Record, labels: np.ndarray) -> np.ndarray:
    classes = record.pair.classes
    return (
        labels[:, None] if classes is None else classes.searchsorted(labels.astype(classes.dtype))
    )


def grades_of(record: Record) -> dict[str, float]:
    outcome = record.outcome
    grades = {trial.number: record.grade(trial.predictions[0]) for trial in record.complete}
    return {
        "Not adapting": grades[outcome.baselines[NOT_ADAPTING]],
        "`auto`": record.grade(outcome.prediction().values[0]),
        "`oracle`": (min if record.pair.regression else max)(grades.values()),
    }


def field(folders: Folders) -> Iterator[pd.DataFrame]:
    """The whole default search on each listed real pair, beside plain scikit-learn."""
    rows: dict[tuple, dict[str, float]] = {}
    for family in (FIELD, MORE):
        for pair, _ in real_pairs(family, folders.data):
            record = searched(family, pair.set, pair.name, pair.dataset())
            record.spread, said = pair.spread, plain_predictions(pair).values()
            plain = (record.grade(numbered_as(record, labels)) for labels in said)
            row = dict(zip(PLAIN, plain, strict=False)) | grades_of(record)
            rows[pair.regression, family, f"`{pair.set}`", pair.name] = row
    table = pd.DataFrame(rows).T[[*PLAIN, "`auto`", "`oracle`"]].sort_index()
    for regression, title in zip((False, True), TITLES, strict=True):
        first, rest = (
            mean(pairs, pairs.index.get_level_values(0), regression)
            for pairs in (table.loc[regression, FIELD], table.loc[regression, MORE])
        )
        overall = mean(first.dropna(axis=1), lambda _: MEAN, regression)
        yield shown(pd.concat([first, overall, rest]), title, 1 + regression)


def left_out(folders: Folders) -> Iterator[pd.DataFrame]:
    """The start on the kept trials, and one that was learnt without the task's set."""
    every = recorded(folders.records)
    for regression, title in zip((False, True), TITLES, strict=True):
        records = [record for record in every if record.pair.regression == regression]
        table = pd.DataFrame(map(grades_of, records))
        table.insert(2, "Left out", learn.left_out(learn.pools_of(records)))
        about = pd.DataFrame([(r.family, r.set) for r in records], columns=["family", "set"])
        rows = []
        for name, families in ROWS[regression].items():
            own = about.family.isin(families)
            by_set = mean(table[own], about.set[own], regression)
            rows.append(mean(by_set, [name] * len(by_set), regression).assign(Tasks=own.sum()))
        yield shown(pd.concat(rows), title, 1 + regression)
