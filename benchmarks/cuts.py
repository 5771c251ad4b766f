"""Targets that really differ from the source, cut from a real pair by choosing rows.

A cut takes a pair and a generator, and gives a pair, or None where it does not apply.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from benchmarks.field import FieldPair

Cut = Callable[[FieldPair, np.random.Generator], FieldPair | None]
FEWEST_ROWS = 12


def _keeping(pair: FieldPair, kept: np.ndarray) -> FieldPair | None:
    if kept.sum() < FEWEST_ROWS:
        return None
    return replace(pair, X_target=pair.X_target[kept], y_target=pair.y_target[kept])


def narrow(pair: FieldPair, rng: np.random.Generator) -> FieldPair | None:
    """The target's commonest class, or its highest third."""
    y = pair.y_target
    if pair.regression:
        return _keeping(pair, y >= np.quantile(y, 2 / 3))
    classes, counts = np.unique(y[np.isin(y, pair.y)], return_counts=True)
    return _keeping(pair, y == classes[counts.argmax()])


def few(pair: FieldPair, rng: np.random.Generator) -> FieldPair | None:
    """A third of the classes, with one row in twenty of the rest; or the lower half."""
    y = pair.y_target
    if pair.regression:
        return _keeping(pair, y <= np.median(y))
    classes = rng.permutation(np.intersect1d(y, pair.y))
    strays = np.isin(y, classes) & (rng.random(len(y)) < 0.05)
    return _keeping(pair, np.isin(y, classes[: -(-len(classes) // 3)]) | strays)


def chosen(pair: FieldPair, rng: np.random.Generator) -> FieldPair | None:
    """The rows that are high, or low, in one of the five columns that say most of the label."""
    numbers = pair.X.select_dtypes("number")
    numbers = numbers.loc[:, (numbers.nunique() > 5) & (pair.X_target[numbers.columns].std() > 0)]
    label = pair.y if pair.regression else pair.y == rng.choice(pair.y)
    telling = numbers.rank().apply(lambda c: abs(np.corrcoef(c.fillna(c.mean()), label)[0, 1]))
    ranks = pair.X_target[rng.choice(telling.nlargest(5).index)].rank(pct=True).fillna(0.5)
    key = rng.choice([-1, 1]) * ranks.to_numpy() + rng.normal(0, 0.15, len(ranks))
    return _keeping(pair, key > np.quantile(key, 0.6))


def new_class(pair: FieldPair, rng: np.random.Generator) -> FieldPair | None:
    """The source lacks a fifth of the classes."""
    classes = [] if pair.regression else rng.permutation(np.intersect1d(pair.y_target, pair.y))
    if len(classes) < 3:
        return None
    kept = ~np.isin(pair.y, classes[: max(len(classes) // 5, 1)])
    return replace(pair, X=pair.X[kept], y=pair.y[kept])


def in_the_same_setting(cut: Cut) -> Cut:
    """The cut, with an unseen half of the source as the target."""

    def halved(pair: FieldPair, rng: np.random.Generator) -> FieldPair | None:
        a, b = np.array_split(np.random.default_rng(0).permutation(len(pair.y)), 2)
        sides = {"X": pair.X.iloc[a], "y": pair.y[a], "X_target": pair.X.iloc[b]}
        return cut(replace(pair, **sides, y_target=pair.y[b]), rng)

    return halved


_OTHER: dict[str, Cut] = {"narrow": narrow, "few": few, "chosen": chosen, "new-class": new_class}
CUTS = _OTHER | {f"same-{name}": in_the_same_setting(cut) for name, cut in _OTHER.items()}
