"""Columns that say when a row was measured, or which row it is, and not what it is.

A source that was measured class by class lets such a column predict its labels, and no others.
The hard part is to tell it from a real feature by which a file happens to be sorted. Sorted
measurements crowd in some places and lie far apart in others, while a clock takes even steps.
"""

import re
from collections.abc import Callable, Mapping
from functools import cached_property

import numpy as np
import pandas as pd

from raydax.features.evidence import USEFUL, LabelEvidence, linear_fit, standardised

_FEWEST_ROWS = 20
# The R² from which a column all but fixes the label, as when the classes follow one another.
_DECISIVE = 0.7

_UNIT = r"( (time|s|ms|secs?|seconds|min|minutes|h|hours|no|nr|num|number|index))*"
_CLOCK_NAME = re.compile(
    rf"(.* )?(elapsed|timestamp|clock|uptime|counter|id|idx|seq|serial){_UNIT}|unnamed 0"
    r"|(.* )?(run|row|sample|injection|measurement|acquisition) (order|no|nr|number|index)"
)
# Names that a real feature may have too.
_POSSIBLE_NAME = re.compile(
    r"(t|time|secs?|seconds|minutes?|hours?|days?|week|index|row|order|sequence|frame|tick|step"
    rf"|epoch|run|batch|session|plate|sample|key|no|nr|number){_UNIT}|.* since .*"
)
_DATE_NAME = re.compile(r"\b(date|datetime|timestamp|time|ts|epoch|day|month|period|at|when)\b")
_DATE_TEXT = re.compile(
    r"(\d{4}([-/.])\d\d?\2\d\d?|\d\d?([-/. ])(\d\d?|[a-z]{3})\3\d{4}|\d\d?([/.])\d\d?\5\d\d"
    r"|[a-z]{3,9}\.? \d\d?, \d{4}|\d\d?-[a-z]{3}-\d\d"
    r"|(19|20)\d\d-(0\d|1[012]))([ t]\d\d?:\d\d.*)?",
    re.IGNORECASE,
)
_TIME_TEXT = re.compile(r"\d\d?(:[0-5]\d){1,2}(\.\d+)?( ?[ap]m)?", re.IGNORECASE)
# A layout, its digits, and how many different values must fit it to rule out chance.
_DATE_LAYOUTS = (
    ("%Y%m%d", 8, 1),
    ("%Y%m%d%H", 10, 1),
    ("%Y%m%d%H%M", 12, 1),
    ("%Y%m%d%H%M%S", 14, 1),
    ("%d%m%Y", 8, 3),
    ("%m%d%Y", 8, 3),
    ("%Y%m", 6, 4),
    ("%y%m%d", 6, 32),
)
# From 1990 to 2050: Unix time in seconds to nanoseconds, and the days that spreadsheets count.
_UNIX_TIMES = [(6.3e8 * 1000**power, 2.6e9 * 1000**power) for power in range(4)]
_SPREADSHEET_DAYS = (32_874, 54_789)


def words_of(name: str) -> str:
    """`RunOrder`, `run_order` and `Run order` are all `run order`."""
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold()))


def are_dates(texts: list[str]) -> bool:
    """Or times of day, but for a few fixed ones, such as those at which shifts begin."""
    are_times = len(texts) > 10 and all(map(_TIME_TEXT.fullmatch, texts))
    return are_times or (bool(texts) and all(map(_DATE_TEXT.fullmatch, texts)))


def holds_dates(name: str, values: np.ndarray) -> bool:
    """Whether the numbers are dates, such as 20251231. A 0 may stand for none."""
    if not len(values := values[values > 0]) or values.min() < 10_000:
        return False
    words, low, high = words_of(name), values.min(), values.max()
    named = bool(_DATE_NAME.search(words))
    if any(first < low and high < last for first, last in _UNIX_TIMES) and named:
        return True
    is_day = "date" in words.split() or _DATE_NAME.fullmatch(words)
    if _SPREADSHEET_DAYS[0] < low and high < _SPREADSHEET_DAYS[1] and is_day:
        return True
    if high >= 1e14 or np.any(values % 1):
        return False
    distinct = np.unique(values).astype(np.int64)
    sample = [str(number) for number in distinct[:: len(distinct) // 200 + 1]]
    for layout, digits, fewest in _DATE_LAYOUTS:
        if 10 ** (digits - 2) <= low and high < 10**digits and (named or len(distinct) >= fewest):
            texts = [text.zfill(digits) for text in sample]
            dates = pd.to_datetime(texts, format=layout, errors="coerce")
            if ((dates.year >= 1900) & (dates.year < 2100)).all():
                return True
    return False


class _Sequence:
    """The signs by which a column's values (rows,), in the file's order, look like a clock.

    ordered: they go one way. fine: most steps are not 0. runs: both hold.
    """

    def __init__(self, name: str, values: np.ndarray) -> None:
        self.words, self.values = words_of(name), values[~np.isnan(values)]
        steps = np.diff(self.values)
        ups, downs = int((steps > 0).sum()), int((steps < 0).sum())
        # A clock may start again with each session.
        self.ordered = ups + downs > 0 and min(ups, downs) <= 0.1 * (ups + downs)
        self.gaps = np.diff(np.sort(self.values))
        self.steps = np.sort(np.abs(steps) if self.ordered else self.gaps)
        self.fine = 2 * np.count_nonzero(self.steps) >= len(steps)
        self.runs = self.ordered and self.fine

    @cached_property
    def unevenness(self) -> float:
        """The width of the middle 80% of the steps, over their median. Chance gives 3 or more."""
        low, median, high = self.steps[(len(self.steps) * np.array([0.1, 0.5, 0.9])).astype(int)]
        return float((high - low) / median) if low else np.inf

    @cached_property
    def whole_and_distinct(self) -> bool:
        return bool(self.steps[0] >= 1 and not np.any(self.values % 1))

    @cached_property
    def regular(self) -> bool:
        """Whether the steps are more even, or whole numbers collide less, than chance allows."""
        rows = len(self.values)
        if self.unevenness < 2 - 5 / np.sqrt(rows):
            return True
        return self.whole_and_distinct and rows > 20 * self.steps.mean()

    @cached_property
    def steady(self) -> bool:
        """Whether the values are about as dense everywhere, but for a few pauses."""
        gaps = np.minimum(self.gaps, np.sort(self.gaps)[len(self.gaps) * 19 // 20])
        means = [part.mean() for part in np.array_split(gaps, min(8, 2 + len(gaps) // 50))]
        return bool(self.fine and max(means) < 2.5 * min(means))


def find_clocks(
    columns: Mapping[str, np.ndarray], evidence: LabelEvidence | None
) -> tuple[list[str], list[str]]:
    """The columns that are clocks, counters or ids; and those that only a target can show to be.

    Without `evidence`, only those are found that need no labels to tell.
    """
    sequences = {
        name: _Sequence(name, values)
        for name, values in columns.items()
        if np.count_nonzero(~np.isnan(values)) >= _FEWEST_ROWS
    }
    # Many regular columns are ranks, or the settings of a designed experiment.
    ranked = sum(s.regular and not s.ordered for s in sequences.values()) > 2
    verdicts = {}
    for name, sequence in sequences.items():

        def is_echoed(name: str = name) -> bool:
            others = [columns[n] for n, s in sequences.items() if not (s.runs or n == name)]
            return evidence is not None and _is_echoed(columns[name], others, evidence.rows)

        regular = sequence.regular and not ranked
        verdicts[name] = _verdict(sequence, regular, columns[name], evidence, is_echoed)
    possible = [name for name, verdict in verdicts.items() if verdict is None]
    # Many columns that each fix the labels, as in a spectrum, are measurements.
    possible = [name for name in possible if len(possible) <= 2 or sequences[name].ordered]
    return [name for name, verdict in verdicts.items() if verdict], possible


def _verdict(
    sequence: _Sequence,
    regular: bool,
    values: np.ndarray,
    evidence: LabelEvidence | None,
    is_echoed: Callable[[], bool],
) -> bool | None:
    """Whether it is a clock; None if a target must tell."""
    named = sequence.fine and bool(_CLOCK_NAME.fullmatch(sequence.words))
    maybe_named = named or bool(_POSSIBLE_NAME.fullmatch(sequence.words))
    counts = regular and sequence.whole_and_distinct and np.median(sequence.steps) == 1
    # A dose may rise in even steps too, but in exact ones.
    jitters = regular and sequence.unevenness > 0.02
    if sequence.runs and (named or jitters or (counts and (not evidence or evidence.has_classes))):
        return True
    if not (evidence and (sequence.ordered or regular or maybe_named or sequence.steady)):
        return False
    distinct = int(np.count_nonzero(sequence.gaps)) + 1
    share = evidence.along(values, distinct if distinct <= 30 else min(distinct // 3, 300))
    if share >= _DECISIVE or (share and regular and sequence.runs):
        if regular or (maybe_named and (sequence.fine or sequence.ordered)):
            return named or is_echoed()
        return None if sequence.ordered or (sequence.steady and is_echoed()) else False
    # What says nothing about the labels is left out on fewer signs, since nothing is lost.
    numbers_rows = counts or (named and sequence.whole_and_distinct)
    looks_like_one = numbers_rows or (sequence.runs and (regular or maybe_named))
    return bool(looks_like_one and not (share or evidence.along(values, 6)))


def _is_echoed(values: np.ndarray, others: list[np.ndarray], rows: np.ndarray) -> bool:
    """A clock that follows the labels also follows whatever else does. A free setting does not."""
    X = np.array([other[rows] for other in others]).reshape(-1, len(rows)).T
    return linear_fit(X, standardised(values[rows, None]))[0] >= max(USEFUL, 6 / len(rows))


def breaks_in(target: np.ndarray, source: np.ndarray, place: int) -> bool:
    """Whether a feature that fixes the labels of the source (n, D) is a clock in the target (m, D).

    It is if it runs on from where the source ended, or no longer follows the other features.
    Correlations are the same after an offset or a change of units. They also vanish in a target
    of one class, but there a real feature is narrower than in the source, and in no order.
    """
    ours, theirs = source[:, place], target[:, place]
    if len(theirs) < _FEWEST_ROWS:
        return False
    ordered = _Sequence("", theirs).ordered
    beyond = theirs.min() >= ours.max() or theirs.max() <= ours.min()
    if ordered and beyond and _Sequence("", ours).ordered:
        return True
    if theirs.std() < 0.75 * ours.std() and not ordered:
        return False
    others = np.delete(np.arange(source.shape[1]), place)
    share, weights = linear_fit(source[:, others], standardised(ours[:, None]))
    pair = standardised(np.c_[theirs, standardised(target[:, others]) @ weights])
    before, after = np.sqrt(max(share, 0)), pair.prod(axis=1).mean()
    # The correlation must fall by half, and by more than two standard errors.
    return bool(share > USEFUL and before - after > max(before / 2, 2.5 / np.sqrt(len(theirs))))
