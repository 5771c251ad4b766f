"""Numbers such as -999 that stand for "not measured".

A code is told by its distance from the column's other values. Distances are measured in widths,
a width being the distance from the lowest to the highest of those.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

_NINES = [10**digits - 1 for digits in range(2, 11)]
_WHOLE = [
    *(nines - less for nines in _NINES for less in (0, 1, 2)),
    *(nines // 9 * digit for nines in _NINES[1:] for digit in (7, 8)),
    *(2**bits - less for bits in (15, 31) for less in (0, 1)),
    *(2**bits - 1 for bits in (16, 32)),
]
# Those of well logs, weather records, instruments and netCDF among them.
_OTHER = [nines + part for nines in _NINES[:5] for part in (0.9, 0.99, 0.999, 0.25)]
_OTHER += [1e20, 1e30, 1e35, 1e36, 1e37, 1e38, 9.9e37, 9.91e37, 9.96921e36, 3.4028235e38]
_SIZES = np.r_[_WHOLE, _OTHER, np.array(_OTHER, np.float32), 1e99]
USUAL_CODES = np.unique(np.r_[_SIZES, -_SIZES, -9])

# How many widths away a value must lie, to be a code.
_USUAL_ONCE, _USUAL_REPEATED, _USUAL_LIKELY = 5, 3, 0.5
_OTHER_LIKELY, _ONLY_NEGATIVE_LIKELY, _ZERO_LIKELY = 3, 0.2, 10
# With fewer different values, a column may be a scale with uneven steps.
_VARIED = 10


class Span(NamedTuple):
    """The lowest and the highest real value, and how far beyond them one more might lie."""

    low: float
    high: float
    reach: float

    @classmethod
    def of(cls, values: np.ndarray) -> "Span | None":
        """A heavy tail, whose end lies more than three standard deviations out, reaches further."""
        if not len(values := values[~np.isnan(values)]):
            return None
        low, high, mean = float(values.min()), float(values.max()), values.mean()
        if not (spread := values.std()) or low == high:
            return cls(low, high, _USUAL_ONCE * max(abs(high), 1))
        tail = max(high - mean, mean - low) / (3 * spread)
        return cls(low, high, float(_USUAL_ONCE * (high - low) * max(tail, 1)))

    def joined(self, other: "Span | None") -> "Span":
        low, high, reach = other or self
        return Span(min(self.low, low), max(self.high, high), max(self.reach, reach))

    def distance(self, values: np.ndarray) -> np.ndarray:
        return np.maximum(np.maximum(self.low - values, values - self.high), 0)

    def rules_out(self, values: np.ndarray) -> np.ndarray:
        """Whether a single usual code of each value would be no real value."""
        return (self.distance(values) > self.reach) | ((values <= -99) & (self.low >= 0))


def is_code(values: np.ndarray, codes: Sequence[float], span: Span | None) -> np.ndarray:
    """(rows,) which values are among the `codes`, or are usual codes far from the `span`."""
    found = np.zeros(len(values), bool)
    for code in codes:
        # One file may hold it in single precision, and the next in double.
        found |= (
            values == code if abs(code) > 1e38 else np.isin(values, [code, float(np.float32(code))])
        )
    if span and (far := span.rules_out(values)).any():
        found |= far & np.isin(values, USUAL_CODES)
    return found


def without_codes(values: np.ndarray, codes: Sequence[float]) -> np.ndarray:
    return np.where(is_code(values, codes, None), np.nan, values)


def find_codes(
    columns: Mapping[str, np.ndarray],
    known: Mapping[str, Span | None],
    is_meaningful: Callable[[str, float], bool] = lambda name, value: False,
) -> dict[str, list[float]]:
    """The codes of each column that has any.

    known: where the columns' real values lay in the tables before this one.
    is_meaningful: whether a value that is only likely to be a code tells something, and so stays.
    """
    found = [
        (name, value, sign)
        for name, values in columns.items()
        for value, sign in _candidates(values[~np.isnan(values)], known.get(name))
    ]
    sure = {value for _, value, sign in found if sign == "sure"}
    codes: dict[str, list[float]] = {}
    for name, value, sign in found:
        if value in sure or (sign == "likely" and not is_meaningful(name, value)):
            codes.setdefault(name, []).append(value)
    return codes


def _candidates(values: np.ndarray, known: Span | None) -> Iterator[tuple[float, str]]:
    """Each is `sure`, `likely`, or a `spike`: far commoner than its neighbours, but among them."""
    distinct, counts = np.unique(values, return_counts=True)
    usual = USUAL_CODES.take(USUAL_CODES.searchsorted(distinct), mode="clip") == distinct
    odd = _repeated_ends(distinct, np.where(usual, 0, counts), len(values))
    if not (suspects := usual | odd).any():
        return
    varied = (~suspects).sum() >= _VARIED
    span = Span.of(values[~np.isin(values, distinct[suspects])])
    if known and not varied:
        span = known.joined(span)
    for place in np.flatnonzero(suspects):
        value, count = distinct[place], counts[place]
        # The only other value of a column, or most of it, is a level like any other.
        prevails = 2 * count > len(values) and (value < 100 or odd[place])
        a_level = not span or span.low == span.high or prevails
        widths = span.distance(value) / (span.high - span.low or 1) if span else 0
        neighbours = np.r_[counts[max(place - 5, 0) : place], counts[place + 1 : place + 6], 1]
        spike = usual[place] and abs(value) >= 99 and varied and count >= 3 * neighbours.max()
        if value <= -999 and (spike or not span):
            yield float(value), "sure"
        elif (known and not known.distance(value)) or not span or (a_level and value > -99):
            yield from [(float(value), "spike")] * int(spike)
        elif usual[place] and (span.rules_out(value) or (count > 1 and widths > _USUAL_REPEATED)):
            yield float(value), "sure"
        elif odd[place] or (varied and count >= 3 and widths > _USUAL_LIKELY):
            yield float(value), "likely"
        elif spike or (varied and value < 0 <= span.low and count >= 3):
            yield float(value), "spike" if spike else "likely"


def _repeated_ends(distinct: np.ndarray, counts: np.ndarray, rows: int) -> np.ndarray:
    """Which of the two lowest and the two highest values are common, and far from all the rest.

    Values whose count is 0 are passed over.
    """
    places, odd = np.flatnonzero(counts), np.zeros(len(distinct), bool)
    common = counts >= max(5, rows / 100)
    if len(places) < _VARIED + 4 or not common[places[[0, -1]]].any():
        return odd
    width = distinct[places[-3]] - distinct[places[2]]
    for ends in (places[:3], places[:-4:-1]):
        for taken in (1, 2):
            outer, inner = distinct[ends[taken - 1]], distinct[ends[taken]]
            widths: float = _ZERO_LIKELY if outer == 0 else _OTHER_LIKELY
            if outer < 0 <= inner and outer.is_integer():
                widths = _ONLY_NEGATIVE_LIKELY
            odd[ends[:taken]] |= common[ends[:taken]].all() and abs(outer - inner) > widths * width
    return odd
