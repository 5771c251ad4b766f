"""What `auto` reaches without target labels, from the trials that records.py has kept.

It tries a grid of the blend's weights against those records, and judges the grid by leaving each
set out: the weights that do best on all other sets choose for it. It prints the figures of
docs/auto.md.
"""

import argparse
import itertools
from pathlib import Path

import numpy as np
import pandas as pd
from field import field_pairs, plain_predictions
from records import BACKWARDS, CACHE, FIELD, Record, recorded

from raydax.choosing.baselines import NOT_ADAPTING
from raydax.choosing.blends import Weights
from raydax.choosing.selection import choose
from raydax.choosing.voting import combine
from raydax.spec.objectives import BLEND

GRIDS = {
    False: [Weights(0.5, *rest) for rest in itertools.product((0.5, 1), (0.5, 1), (0, 1, 2))],
    True: [Weights(*pair) for pair in itertools.product((0.5, 1, 2), (1, 2, 4, 8))],
}


def row_name(record: Record) -> str:
    return record.set if record.family == FIELD else record.family


def chosen_by(record: Record, weights: Weights | None = None) -> float:
    trials = [trial for trial in record.trials.values() if trial.complete]
    members = choose(trials, BLEND, record.pair.source_labels, weights).members
    predictions = np.stack([record.trials[number].predictions[0] for number in members])
    return record.grade(combine(predictions, record.pair.regression)[0])


def preferred_by_the_others(merits: pd.DataFrame) -> dict:
    """For each set, a row of `merits`, the column with the best mean over the other sets."""
    return {name: merits.drop(name).mean().idxmax() for name in merits.index}


def with_each_set_left_out(records: list[Record], regression: bool) -> np.ndarray:
    """Each record's grade under the weights that the other sets prefer. Sets count alike."""
    grid = GRIDS[regression]
    grades = pd.DataFrame([[chosen_by(r, weights=w) for w in grid] for r in records])
    sets = [record.set for record in records]
    merits = (-np.log(grades) if regression else grades).groupby(sets).mean()
    print("best on all sets:", grid[merits.mean().idxmax()])
    picks = preferred_by_the_others(merits)
    return grades.to_numpy()[np.arange(len(records)), [picks[name] for name in sets]]


def numbered_as(record: Record, labels: np.ndarray) -> np.ndarray:
    classes = record.pair.classes
    return (
        labels[:, None] if classes is None else classes.searchsorted(labels.astype(classes.dtype))
    )


def figures_of(record: Record) -> dict[str, float]:
    outcome, truth = record.outcome, record.truth
    grades = {n: record.grade(t.predictions[0]) for n, t in record.trials.items() if t.complete}
    predicted = outcome.prediction()
    figures = {
        NOT_ADAPTING: grades[outcome.baselines[NOT_ADAPTING]],
        "auto": record.grade(predicted.values[0]),
        "oracle": (min if record.pair.regression else max)(grades.values()),
    }
    if record.pair.regression:
        inside = np.abs(predicted.values[0] - truth) <= predicted.half_widths[0]
        return figures | {"coverage": 100 * inside.mean()}
    chances = predicted.probabilities[0]
    misses = chances - (truth[:, None] == np.arange(chances.shape[1]))
    sure = 100 * chances.max(axis=1).mean()
    return figures | {"probability": sure, "Brier": np.sum(misses**2, axis=1).mean()}


def show(records: list[Record], regression: bool, plain: dict[str, dict[str, np.ndarray]]) -> None:
    table = pd.DataFrame(
        {name: record.grade(numbered_as(record, given)) for name, given in baselines.items()}
        | figures_of(record)
        for record in records
        for baselines in [plain.get(f"{record.family} {record.set} {record.name}", {})]
    )
    table["left out"] = with_each_set_left_out(records, regression)
    names, errors = [row_name(record) for record in records], []
    if regression:  # errors are averaged as ratios
        errors = list(table.columns.drop("coverage"))
        names = [
            r.name.partition("-")[2] or r.name if r.set == "regression" else row_name(r)
            for r in records
        ]
    table[errors] = np.log(table[errors])
    means = table.groupby(names).mean()
    field = [record.family == FIELD for record in records]
    means.loc["field, by set"] = table[field].groupby(np.array(names)[field]).mean().mean()
    means.loc["field, by pair"] = table[field].mean()
    means[errors] = np.exp(means[errors])
    print(means.assign(pairs=table.groupby(names).size()).round(3).to_string(), "\n")
    for words in ("Don't adapt", "shares seem", "collapsed", "disagree", "narrow batch"):
        choices = [record.outcome.choice for record in records]
        said = pd.Series([words in " ".join(c.notes + c.warnings) for c in choices])
        print(words, said.groupby(names).mean().round(2).pipe(lambda s: s[s > 0]).to_dict())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cache", type=Path, default=CACHE)
    parser.add_argument("--data-dir", type=Path, help="Also run plain scikit-learn on the field.")
    options = parser.parse_args()
    plain = {
        f"{family} {pair.set} {pair.name}": plain_predictions(pair)
        for family in ([FIELD, BACKWARDS] if options.data_dir else [])
        for pair in field_pairs(options.data_dir / "field", backwards=family == BACKWARDS)
    }
    records = recorded(options.cache)
    for regression in (False, True):
        show([r for r in records if r.pair.regression == regression], regression, plain)


if __name__ == "__main__":
    main()
