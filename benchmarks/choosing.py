"""What `auto` reaches without target labels: the figures of docs/auto.md.

By default it reads the trials of `auto`'s start from what records.py has kept. With --data-dir it
runs the whole default search on each listed real pair, beside plain scikit-learn.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from field import plain_predictions
from records import CACHE, FIELD, MORE, Record, real_pairs, recorded, searched, show

from raydax.choosing.baselines import NOT_ADAPTING


def numbered_as(record: Record, labels: np.ndarray) -> np.ndarray:
    classes = record.pair.classes
    return (
        labels[:, None] if classes is None else classes.searchsorted(labels.astype(classes.dtype))
    )


def figures_of(record: Record) -> dict[str, float]:
    outcome, truth = record.outcome, record.truth
    grades = {trial.number: record.grade(trial.predictions[0]) for trial in record.complete}
    predicted = outcome.prediction()
    figures = {
        NOT_ADAPTING: grades[outcome.baselines[NOT_ADAPTING]],
        "auto": record.grade(predicted.values[0]),
        "oracle": (min if record.pair.regression else max)(grades.values()),
    }
    if record.pair.regression:
        half_widths = predicted.half_widths[0]
        inside = 100 * np.mean(np.abs(predicted.values[0] - truth) <= half_widths)
        width = 2 * np.linalg.norm(half_widths, axis=1).mean() / record.spread
        return figures | {"width": width, "coverage": inside, "70% or more": 100.0 * (inside >= 70)}
    probabilities = predicted.probabilities[0]
    misses = probabilities - (truth[:, None] == np.arange(probabilities.shape[1]))
    sure = 100 * probabilities.max(axis=1).mean()
    return figures | {"probability": sure, "Brier": np.sum(misses**2, axis=1).mean()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cache", type=Path, default=CACHE)
    parser.add_argument("--data-dir", type=Path)
    options = parser.parse_args()
    rows = [] if options.data_dir else [(r, figures_of(r)) for r in recorded(options.cache)]
    for family in (FIELD, MORE) if options.data_dir else ():
        for pair, _ in real_pairs(family, options.data_dir):
            record = searched(family, pair.set, pair.name, pair.dataset())
            record.spread, plain = pair.spread, plain_predictions(pair)
            grades = {name: record.grade(numbered_as(record, said)) for name, said in plain.items()}
            rows.append((record, grades | figures_of(record) | {"seconds": record.seconds}))
    for regression in (False, True):
        records, figures = zip(
            *(r for r in rows if r[0].pair.regression == regression), strict=True
        )
        show(pd.DataFrame(figures), list(records), ["coverage", "70% or more"])


if __name__ == "__main__":
    main()
