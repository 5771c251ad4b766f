"""Real pairs from hospitals, instruments and sensors, and what plain scikit-learn reaches on them.

The data folder has `field/`, `more/` and `media/`. Each has SET/DOMAIN.parquet, whose label column
is `label`, and a tasks.csv with the columns set,task,source,target,paired. docs/figures.md names
the sets and their authors.
"""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import permutations
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import (
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.preprocessing import OneHotEncoder, StandardScaler, scale

from raydax.data.dataset import Dataset
from raydax.data.own import sources_of_arrays, table_of_arrays
from raydax.geometry.moments import spread_rows
from raydax.spec.reading import ReadOptions

MOST_ROWS = 1500
# Classes times columns. Past that, boosting takes minutes.
BOOSTED_CELLS = 2000
# Its people are cut into domains twice, so only the halves of one cut make a pair.
OVERLAPPING = ("parkinsons_voice",)


@dataclass
class FieldPair:
    set: str
    name: str
    regression: bool
    X: pd.DataFrame
    y: np.ndarray
    X_target: pd.DataFrame
    y_target: np.ndarray
    place: int = 0  # among its set's listed pairs

    @property
    def spread(self) -> float:
        """The mean error of always giving the target's median; 1 for classes."""
        if not self.regression:
            return 1.0
        y = self.y_target.reshape(len(self.y_target), -1)
        return float(np.linalg.norm(y - np.median(y, axis=0), axis=1).mean())

    def thinned(self, rows: int) -> "FieldPair":
        a, b = (spread_rows(len(y), rows) for y in (self.y, self.y_target))
        sides = {"X": self.X.iloc[a], "y": self.y[a], "X_target": self.X_target.iloc[b]}
        return replace(self, **sides, y_target=self.y_target[b])

    def dataset(self) -> Dataset:
        options = ReadOptions(task="regression" if self.regression else "classification")
        target = table_of_arrays(self.X_target, self.y_target, "_target", options)
        return sources_of_arrays(self.X, self.y, options).with_target(target).dataset


def field_pair(
    root: Path, name: str, domains: tuple[str, str], task: str, paired: bool
) -> FieldPair:
    sides = [pd.read_parquet(root / name / f"{domain}.parquet") for domain in domains]
    if paired:  # the same samples on each instrument, so the sides take different halves
        order = np.random.default_rng(0).permutation(len(sides[0]))
        sides = [sides[0].iloc[order[: len(order) // 2]], sides[1].iloc[order[len(order) // 2 :]]]
    sides = [s.sample(MOST_ROWS, random_state=0) if len(s) > MOST_ROWS else s for s in sides]
    source, target = (side.reset_index(drop=True) for side in sides)
    y, y_target = source.pop("label").to_numpy(), target.pop("label").to_numpy()
    return FieldPair(name, "-".join(domains), task == "regression", source, y, target, y_target)


def field_pairs(root: Path) -> Iterator[FieldPair]:
    listed = pd.read_csv(root / "tasks.csv", dtype={"source": str, "target": str})
    for row in listed.assign(place=listed.groupby("set").cumcount()).itertuples():
        pair = field_pair(root, row.set, (row.source, row.target), row.task, row.paired)
        yield replace(pair, place=row.place)


def further_pairs(root: Path) -> Iterator[FieldPair]:
    """Every ordered pair of a set's domains that tasks.csv does not list."""
    listed = pd.read_csv(root / "tasks.csv", dtype={"source": str, "target": str})
    for name, rows in listed.groupby("set"):
        known, first = set(zip(rows.source, rows.target, strict=True)), rows.iloc[0]
        domains = sorted(file.stem for file in (root / name).glob("*.parquet"))
        every = (pair[::-1] for pair in known) if name in OVERLAPPING else permutations(domains, 2)
        for place, pair in enumerate(sorted(set(every) - known), start=len(known)):
            yield replace(field_pair(root, name, pair, first.task, first.paired), place=place)


def as_pair(set_name: str, data: Dataset) -> FieldPair:
    source, target = data.pair("source", "target")
    X, X_target = (pd.DataFrame(side.features).add_prefix("x") for side in (source, target))
    regression = data.kind == "regression"
    return FieldPair(set_name, data.name, regression, X, source.labels, X_target, target.labels)


def encoded(pair: FieldPair) -> tuple[np.ndarray, np.ndarray]:
    encoder = make_column_transformer(
        (SimpleImputer(strategy="median"), make_column_selector(dtype_include="number")),
        (OneHotEncoder(handle_unknown="ignore"), make_column_selector(dtype_exclude="number")),
        sparse_threshold=0,
    ).fit(pair.X)
    return encoder.transform(pair.X).astype(float), encoder.transform(pair.X_target).astype(float)


def linear(regression: bool) -> RidgeCV | LogisticRegression:
    return RidgeCV(np.logspace(-4, 4, 17)) if regression else LogisticRegression(max_iter=300)


def plain_predictions(pair: FieldPair) -> dict[str, np.ndarray]:
    """`z-linear` standardises each domain by itself: the simplest adaptation there is."""
    (Xs, Xt), y = encoded(pair), pair.y
    z = StandardScaler().fit(Xs).transform
    forest = RandomForestRegressor if pair.regression else RandomForestClassifier
    boosting = HistGradientBoostingRegressor if pair.regression else HistGradientBoostingClassifier
    with warnings.catch_warnings(action="ignore"):
        said = {
            "linear": linear(pair.regression).fit(z(Xs), y).predict(z(Xt)),
            "z-linear": linear(pair.regression).fit(scale(Xs), y).predict(scale(Xt)),
            "forest": forest(200, max_features="sqrt", random_state=0).fit(Xs, y).predict(Xt),
        }
        if pair.regression or len(set(y)) * Xs.shape[1] <= BOOSTED_CELLS:
            said["boosting"] = boosting(random_state=0).fit(Xs, y).predict(Xt)
    return said
