"""What a few labels are worth: asked five at a time in one half of the target, graded on the other.

It reads the trials that records.py has kept. Each half takes its turn at being asked about.
"""

import argparse
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from field import linear
from records import CACHE, FIELD, Record, recorded
from sklearn.preprocessing import scale

from raydax.teaching.committee import Committee
from raydax.teaching.posterior import Posterior

BATCH, PLAIN_WEIGHT, SHOWN = 5, 10, [0, 5, 10, 20, 50]
ASKED, RANDOM, WRONG, PLAIN = "raydax", "raydax, random rows", "one in ten wrong", "plain loop"
# The label-free choice is "short" where the best trial is this many points ahead of it.
SHORT = 10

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


def curves(record: Record, ways: list[str], most: int, turns: int) -> Iterator[dict]:
    assert len(record.truth) == len(record.task.target), "trials must have seen every target row"
    committee = Committee(record.outcome, record.task, record.task.target)
    plain = plain_step(record) if PLAIN in ways else None
    for turn, way in ((turn, way) for turn in range(turns) for way in ways):
        halves = np.array_split(np.random.default_rng(turn // 2).permutation(len(record.truth)), 2)
        offered, graded = halves[::-1] if turn % 2 else halves
        step = plain if way == PLAIN else raydax_step(record, committee, graded, way != RANDOM)
        rng = np.random.default_rng(turn)
        slips, slip, known = mistaken(record, rng), rng.integers(10), {}
        for count in range(0, most + 1, BATCH):
            predictions, rows = step(known, offered[~np.isin(offered, list(known))])
            grade = record.grade(predictions, graded)
            yield {"way": way, "labels": count, "grade": grade}
            for row in rows.tolist():
                wrong = way == WRONG and len(known) % 10 == slip
                known[row] = (slips if wrong else record.truth)[row]


def measured(options: argparse.Namespace) -> pd.DataFrame:
    rows = []
    for family in options.families.split(","):
        for record in recorded(options.cache, family):
            regression = record.pair.regression
            best = (
                max(record.outcome.grades.values())
                - record.outcome.selections["ensemble"].grades[0]
            )
            about = {"family": family, "set": record.set, "pair": record.name}
            about |= {"quantities": regression, "short": not regression and best >= SHORT}
            ways = [way for way in (ASKED, RANDOM, WRONG, PLAIN) if options.plain or way != PLAIN]
            rows += [about | row for row in curves(record, ways, options.most, options.turns)]
    return pd.DataFrame(rows)


def means(table: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """Over the pairs of a set and then over the sets; geometric for quantities."""
    table = table.assign(grade=np.log(table.grade).where(table.quantities, table.grade))
    keys = ["quantities", *by, "way", "labels"]
    sets = table.groupby(list(dict.fromkeys([*keys, "set"]))).grade.mean()
    mean = sets.groupby(keys).mean()
    return np.exp(mean.clip(upper=9)).where(mean.index.get_level_values(0), mean).unstack()


def draw(table: pd.DataFrame, path: Path) -> None:
    field = means(table[table.family == FIELD], [])
    figure, panels = plt.subplots(1, 2, figsize=(9, 3.4), layout="constrained")
    titles = "Classes: accuracy (%)", "Quantities: relative error (lower is better)"
    looks = {ASKED: "o-", RANDOM: "s--", WRONG: "^:", PLAIN: "d-."}
    for panel, title, quantities in zip(panels, titles, (False, True), strict=True):
        for way in (way for way in looks if way in field.loc[quantities].index):
            panel.plot(field.loc[quantities, way], looks[way], label=way, markersize=4)
        panel.set(title=title, xlabel="Labels")
        panel.grid(alpha=0.3)
    panels[1].legend(frameon=False)
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cache", type=Path, default=CACHE)
    parser.add_argument("--families", default=FIELD)
    parser.add_argument("--most", type=int, default=50, help="labels")
    parser.add_argument("--turns", type=int, default=4)
    parser.add_argument("--plain", action=argparse.BooleanOptionalAction, default=True)
    parser.add_argument("--picture", type=Path)
    options = parser.parse_args()
    with warnings.catch_warnings(action="ignore"):
        table = measured(options)
        shown = table[table.labels.isin(SHOWN)]
        print(means(shown, ["family"]).round(3).to_string(), end="\n\n")
        print(means(shown[shown.way == ASKED], ["family", "set"]).round(3).to_string(), end="\n\n")
        if len(short := shown[shown.short]):
            pairs = len(short.groupby(["family", "pair"]))
            print(f"The {pairs} pairs whose best trial is {SHORT} points or more ahead:")
            print(means(short.assign(set=short.family + short.pair), []).round(1).to_string())
        if options.picture:
            draw(table, options.picture)


if __name__ == "__main__":
    main()
