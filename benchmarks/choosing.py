"""What `auto` reaches without target labels, from the trials that records.py has kept.

It prints the figures of docs/auto.md. The weights of the evidence for a real difference are fitted
anew with each set left out, and judged on that set. It also prints them as fitted on all sets, for
raydax/choosing/readings.py. `--blend` judges the blend's weights likewise.
"""

import argparse
import itertools
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from field import plain_predictions
from records import CACHE, FIELD, MORE, REAL, Record, real_pairs, recorded
from sklearn.linear_model import LogisticRegression

from raydax.choosing import readings
from raydax.choosing.agreement import Agreement
from raydax.choosing.baselines import NOT_ADAPTING
from raydax.choosing.blends import Weights
from raydax.choosing.selection import choose
from raydax.choosing.voting import combine
from raydax.spec.objectives import BLEND

BLENDS = {
    False: [Weights(0.5, *rest) for rest in itertools.product((0.5, 1), (0.5, 1), (0, 1, 2))],
    True: [Weights(*pair) for pair in itertools.product((0.5, 1, 2), (1, 2, 4, 8))],
}
LEVELS = [(*pair, 1.0, -4.0) for pair in itertools.product((-3.5, -2.5, -1.5), (-4, -8, -12))]
NEVER, ALWAYS = (-50, 0, 0, 0, 0), (50, 0, 0, 0, 0)
# Most targets are whole, but most records are cuts.
WHOLE, WHOLE_COUNTS = (FIELD, MORE, "office", "reviews"), 3


def chosen_by(
    record: Record, blend: Weights | None = None, evidence: Sequence[float] | None = None
) -> float:
    choice = choose(record.complete, BLEND, record.pair.source_labels, blend, evidence)
    predictions = np.stack([record.trials[number].predictions[0] for number in choice.members])
    joint = combine(predictions, record.pair.regression)[0]
    return record.grade(joint + choice.offset if choice.offset else joint)


def masses(records: list[Record]) -> np.ndarray:
    """A set counts as its number of tasks to the power ¾."""
    sizes = Counter(record.set for record in records)
    return np.array(
        [sizes[r.set] ** -0.25 * (WHOLE_COUNTS if r.family in WHOLE else 1) for r in records]
    )


def best_of_the_others(records: list[Record], grades: np.ndarray, grid: list) -> np.ndarray:
    """Of `grades` (records, grid), each record's in the column that the other sets prefer."""
    merits = masses(records)[:, None] * (-np.log(grades) if records[0].pair.regression else grades)
    sets = np.array([record.set for record in records])
    print("best on all sets:", grid[merits.sum(axis=0).argmax()])
    return np.array(
        [row[merits[sets != s].sum(axis=0).argmax()] for row, s in zip(grades, sets, strict=True)]
    )


def terms_of(record: Record) -> np.ndarray:
    trials, labels = record.complete, record.pair.source_labels
    members = choose(trials, BLEND, labels, evidence=NEVER).members
    places = [[trial.number for trial in trials].index(number) for number in members]
    scores = {name: np.array([value]) for name, value in trials[0].scores.items()}
    return readings.class_terms(
        Agreement(trials, labels), scores, places, readings.unaligned(trials)
    )


def with_each_set_left_out(records: list[Record]) -> np.ndarray:
    """For classes, a logistic regression in which a task counts by what the wrong reading costs."""
    if records[0].pair.regression:
        grades = [[chosen_by(record, evidence=weights) for weights in LEVELS] for record in records]
        return best_of_the_others(records, np.array(grades), LEVELS)
    fair, real = np.array([[chosen_by(r, evidence=e) for r in records] for e in (NEVER, ALWAYS)])
    terms, sets = np.array([terms_of(r)[1:] for r in records]), np.array([r.set for r in records])
    # The last term guards against a case that the records hardly hold, so its weight is given.
    terms, guard = terms[:, :-1], terms[:, -1] * readings.CLASS_WEIGHTS[-1]
    costs, units = masses(records) * np.abs(real - fair) ** 0.75, terms.std(axis=0)

    def fitted(rows: np.ndarray) -> LogisticRegression:
        model = LogisticRegression(C=250 / costs[rows].sum())
        return model.fit(terms[rows] / units, (real > fair)[rows], sample_weight=costs[rows])

    model, grades = fitted(sets == sets), fair.copy()
    print("fitted on all sets:", np.r_[model.intercept_, model.coef_[0] / units].round(1))
    for rows in (sets == name for name in np.unique(sets)):
        odds = fitted(~rows).decision_function(terms[rows] / units) + guard[rows]
        grades[rows] = np.where(odds > 0, real[rows], fair[rows])
    return grades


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
        "blend alone": chosen_by(record, evidence=NEVER[: 5 - record.pair.regression]),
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


def show(records: list[Record], plain: dict[tuple, dict[str, np.ndarray]], blend: bool) -> None:
    table = pd.DataFrame(
        {name: record.grade(numbered_as(record, given)) for name, given in baselines.items()}
        | figures_of(record)
        for record in records
        for baselines in [plain.get((record.family, record.set, record.name), {})]
    )
    table["left out"], regression = with_each_set_left_out(records), records[0].pair.regression
    if blend:
        grid = BLENDS[regression]
        grades = [[chosen_by(record, weights) for weights in grid] for record in records]
        table["blend left out"] = best_of_the_others(records, np.array(grades), grid)
    ratios = list(table.columns.drop(["coverage", "70% or more"])) if regression else []
    table[ratios] = np.log(table[ratios])  # errors are averaged as ratios
    about = pd.DataFrame(
        [(r.family, r.set, r.place) for r in records], columns=["family", "set", "place"]
    )
    first = (about.place == 0) & about.set.isin(about.set[about.family == FIELD])
    views = {
        "By set": table[about.family.isin([FIELD, MORE, "narrow"])]
        .groupby([about.family, about.set])
        .mean(),
        "By family, sets counting alike": table.groupby([about.family, about.set])
        .mean()
        .groupby("family")
        .mean(),
        "Each field set's first pair": table[first].groupby(about.family).mean(),
        "Narrow, first pairs": table[first & (about.family == "narrow")].groupby(about.set).mean(),
        "By task, of real data or not": table.groupby(about.family.isin(REAL)).mean(),
    }
    for title, means in views.items():
        means[ratios] = np.exp(means[ratios])
        print(f"\n{title}\n{means.round(2).to_string()}")
    print(about.groupby("family").size().to_dict(), "\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cache", type=Path, default=CACHE)
    parser.add_argument("--data-dir", type=Path, help="Also run plain scikit-learn on real pairs.")
    parser.add_argument("--blend", action="store_true")
    options = parser.parse_args()
    plain = {
        (family, pair.set, pair.name): plain_predictions(pair)
        for family in ([FIELD, MORE] if options.data_dir else [])
        for pair, _ in real_pairs(family, options.data_dir)
    }
    records = recorded(options.cache)
    for regression in (False, True):
        show([r for r in records if r.pair.regression == regression], plain, options.blend)


if __name__ == "__main__":
    main()
