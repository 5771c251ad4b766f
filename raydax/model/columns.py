"""A small profile of a table's raw columns, and how far other rows stray from it."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from raydax.features.encoding import TableEncoder
from raydax.geometry.moments import spread_rows

QUANTILES = np.array([0, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 1])
MEDIAN = 4
FALSE_ALARMS = 0.02
MOST_ROWS, FEWEST_ROWS, MOST_CELLS = 5000, 200, 2_000_000

Profile = dict[str, np.ndarray]
# By a number column's name, the rows in which it was empty.
Gaps = dict[str, np.ndarray]


class RawColumn(NamedTuple):
    """features: its places in an encoded row. place: among the numbers, or among the texts.

    derived: it sums up the rare columns of a sparse table, and was fitted to the source's rows.
    """

    name: str
    features: slice
    place: int
    categories: tuple[str, ...] = ()
    derived: bool = False


def sampled(features: np.ndarray) -> np.ndarray:
    """The numbers of as many rows as tell a column's distribution, and fit in little memory."""
    rows, width = features.shape
    return spread_rows(rows, min(MOST_ROWS, max(FEWEST_ROWS, MOST_CELLS // width)))


def raw_columns(encoder: TableEncoder) -> tuple[list[RawColumn], list[RawColumn]]:
    """The numbers and the categories. A wide sparse table has those that its reduction gives."""
    if encoder.reduction:
        names, kept = enumerate(encoder.feature_names), len(encoder.reduction.kept)
        return [RawColumn(name, slice(i, i + 1), i, derived=i >= kept) for i, name in names], []
    numbers: list[RawColumn] = []
    texts: list[RawColumn] = []
    for raw, block in encoder.blocks:
        if not raw.is_embedded:
            kind = texts if raw.categories else numbers
            kind.append(RawColumn(raw.name, block, len(kind), raw.categories))
    return numbers, texts


@dataclass(frozen=True, eq=False)
class Sample:
    """Rows as they were before encoding.

    values (rows, numbers): NaN where a cell was empty.
    shares: for each text, those of its categories, and last that of the ones the source lacks.
    """

    numbers: list[RawColumn]
    texts: list[RawColumn]
    values: np.ndarray
    shares: list[np.ndarray]

    @classmethod
    def of(cls, features: np.ndarray, encoder: TableEncoder, gaps: Gaps) -> "Sample":
        numbers, texts = raw_columns(encoder)
        rows = sampled(features)
        features = features[rows]
        values = features[:, [column.features.start for column in numbers]].astype(float)
        marked = [raw.name for raw in encoder.source_columns if raw.marked]
        marks = dict(zip(marked[::-1], features.T[::-1], strict=False))
        for column in numbers:
            if column.name in marks:
                values[marks[column.name] > 0, column.place] = np.nan
            elif column.name in gaps:
                values[np.isin(rows, gaps[column.name]), column.place] = np.nan
        known = [features[:, column.features].mean(axis=0) for column in texts]
        return cls(numbers, texts, values, [np.r_[k, max(1 - k.sum(), 0)] for k in known])

    @property
    def columns(self) -> list[RawColumn]:
        return self.numbers + self.texts

    @cached_property
    def present(self) -> np.ndarray:
        return (~np.isnan(self.values)).sum(axis=0)

    @cached_property
    def quantiles(self) -> np.ndarray:
        """(QUANTILES, numbers); NaN for a column with no values."""
        places = np.round(QUANTILES[:, None] * np.maximum(self.present - 1, 0)).astype(int)
        return np.take_along_axis(np.sort(self.values, axis=0), places, axis=0)

    def below(self, quantiles: np.ndarray) -> np.ndarray:
        """How many values lie under each, and up to each: (2 · QUANTILES, numbers).

        The slack keeps a common value in its place when a file is saved with fewer digits.
        """
        slack = 1e-3 * (quantiles[-2] - quantiles[1]) + 1e-6 * np.abs(quantiles)
        under = [(self.values < edge).sum(axis=0) for edge in quantiles - slack]
        return np.array(under + [(self.values <= edge).sum(axis=0) for edge in quantiles + slack])

    def profile(self) -> Profile:
        return {
            "rows": np.array([len(self.values)]),
            "present": self.present,
            "quantiles": self.quantiles,
            "below": self.below(self.quantiles).astype(np.uint16),
            "shares": np.concatenate([np.empty(0), *self.shares]),
        }


class Shift(NamedTuple):
    """size: from 0 to 1, about the share of rows that would have to change to undo it."""

    column: RawColumn
    size: float
    in_gaps: bool = False


def shifts(profile: Profile, sample: Sample, least: float) -> list[Shift]:
    """The columns that differ by `least` or more, and by more than chance; the largest first.

    Numbers differ by the largest gap between their cumulative shares (Kolmogorov and Smirnov) or
    their shares of empty cells, and texts by half the sum of the gaps between their shares.
    Chance is Hoeffding's bound on such a gap, with `FALSE_ALARMS` divided among the columns.
    """
    nats = np.log(2 * max(len(sample.columns), 1) / FALSE_ALARMS) / 2

    def notable(size: np.ndarray, inverse_rows: np.ndarray, noise: float = 0) -> np.ndarray:
        return np.where(size > np.maximum(least, noise + np.sqrt(nats * inverse_rows)), size, 0)

    rows, known = len(sample.values), profile["rows"][0]
    inverse_rows = 1 / rows + 1 / known
    with np.errstate(divide="ignore", invalid="ignore"):
        ours = sample.below(profile["quantiles"]) / sample.present
        apart = np.abs(ours - profile["below"] / profile["present"]).max(axis=0)
        moved = notable(apart, 1 / sample.present + 1 / profile["present"])
        quantiles = profile["quantiles"]
        far = np.abs(sample.quantiles - quantiles)[MEDIAN] / (quantiles[-1] - quantiles[0])
    emptied = notable(np.abs(sample.present / rows - profile["present"] / known), inverse_rows)
    found = [
        Shift(column, float(max(values, gaps)), bool(gaps > values))
        for column, values, gaps in zip(sample.numbers, moved, emptied, strict=True)
    ]
    for column, before in zip(sample.texts, category_shares(profile, sample), strict=True):
        after = sample.shares[column.place]
        pooled = np.clip((before * known + after * rows) / (known + rows), 0, 1)
        noise = 0.4 * np.sqrt(pooled * (1 - pooled) * inverse_rows).sum()
        size = notable(np.abs(after - before).sum() / 2, inverse_rows, noise)
        found.append(Shift(column, float(size)))
    # Columns that share no value at all are ranked by how far they went.
    distances = np.r_[np.nan_to_num(far), np.zeros(len(sample.texts))]
    order = np.lexsort((-distances, [-round(shift.size, 2) for shift in found]))
    return [found[place] for place in order if found[place].size]


def category_shares(profile: Profile, sample: Sample) -> list[np.ndarray]:
    """The profile's, as `Sample.shares` has them."""
    return np.split(profile["shares"], np.cumsum([len(s) for s in sample.shares], dtype=int))[:-1]


def difference(shift: Shift, profile: Profile, sample: Sample) -> str:
    """From the profile to the sample, in the user's own units."""
    place = shift.column.place
    if categories := shift.column.categories:
        before, after = category_shares(profile, sample)[place], sample.shares[place]
        most = int(np.round(np.abs(after - before), 6)[::-1].argmax())
        if most == 0:
            what = "categories that the source lacks"
        else:
            what = repr(categories[-most][:40]) if categories[-most] else "empty cells"
        return f"{what} went from {before[-1 - most]:.0%} to {after[-1 - most]:.0%} of the rows"
    if shift.in_gaps:
        empty = 1 - profile["present"][place] / profile["rows"][0]
        now = 1 - sample.present[place] / len(sample.values)
        return f"empty cells went from {empty:.0%} to {now:.0%} of the rows"
    before, after = profile["quantiles"][:, place], sample.quantiles[:, place]
    moves = np.abs(after - before)
    if len(np.unique([before, after])) > 2:
        if moves[MEDIAN] > moves[1:-1].max() / 3:
            medians = _told_apart(before[MEDIAN], after[MEDIAN])
            return "the median went from {} to {}".format(*medians)
        if moves[1] or moves[-2]:
            ends = _told_apart(before[1], before[-2], after[1], after[-2])
            return "the middle 80% went from between {} and {} to between {} and {}".format(*ends)
    # A column of a few values, such as 0 and 1, changes in their shares.
    was = 1 - profile["below"][:, place] / profile["present"][place]
    now = 1 - sample.below(profile["quantiles"])[:, place] / sample.present[place]
    most = int(np.abs(now - was)[::-1].argmax())
    (edge,) = _told_apart(np.tile(before, 2)[-1 - most])
    which = f"above {edge}" if most < len(before) else f"of {edge} or more"
    return f"values {which} went from {was[-1 - most]:.0%} to {now[-1 - most]:.0%} of the rows"


def _told_apart(*values: float) -> list[str]:
    """With three digits, or as many more as show that they differ."""
    for digits in range(3, 12):
        texts = [f"{float(f'{value:.{digits}g}'):z,.12g}" for value in values]
        if len(set(texts)) == len(set(values)):
            break
    return texts
