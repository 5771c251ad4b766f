"""Reading cells as numbers, without guessing what 1,234 or 1.234 means."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from raydax.io.table import Column, SparseCells, Table, cell_text, loose, tidy

EMPTY_SPELLINGS = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "?", "-", "."})
_TRUTH = {"false": 0.0, "true": 1.0}
_MARKS = {"point": ".", "comma": ","}
_OTHER = {".": ",", ",": "."}
# Beyond this, squares and their sums overflow.
_LARGEST = 1e100

_AMBIGUOUS = re.compile(r"\s*[+-]?(?!0)\d{1,3}[.,]\d{3}\s*")
_PADDED = re.compile(r" *0[0-9]+ *")
_NUMBER = {
    mark: re.compile(
        rf"[+-]?((\d+|[1-9]\d{{0,2}}([{other} '’]\d{{3}})+)([{mark}]\d*)?|[{mark}]\d+)"
        r"([eE][+-]?\d+)?",
        re.ASCII,
    )
    for mark, other in _OTHER.items()
}
# $5, 12%, <0.1, (3.2), 3.2-, 12 kg and 1.5kg are quantities; 1st, 4WD and A1 are names.
_DRESSED_NUMBER = re.compile(
    r"[-+(<>≤≥~$€£¥ ]*\d[\d.,]* ?[-)%‰$€£¥]*|[-+]?\d[\d.,]*( |[.,]\d+|(?=°))[^\d\s]{1,8}"
)
_DATE = re.compile(r"\d\d?\.\d\d?\.(\d\d){1,2}|\d{4}\.\d\d?\.\d\d?")
_WITH_SUFFIX = re.compile(r"[-+]?\d[\d.,]*([^\d\s.,][^\d\s]{0,7})")


def unambiguous_text(value: Any) -> str:
    """A typed value as text in which a decimal point cannot be taken for a thousands mark."""
    text = cell_text(value)
    return text + "0" if not isinstance(value, str) and _AMBIGUOUS.fullmatch(text) else text


def read_number(text: str, mark: str) -> float | None:
    """The value if `mark` is the decimal mark; the other mark and spaces may group thousands."""
    text = unicodedata.normalize("NFKC", tidy(text)).replace("−", "-")
    if not _NUMBER[mark].fullmatch(text):
        return None
    return float(re.sub(f"[{_OTHER[mark]} '’]", "", text).replace(",", "."))


def is_number(text: str) -> bool:
    """Under either decimal mark."""
    return any(read_number(text, mark) is not None for mark in _OTHER)


def is_padded(column: Column) -> bool:
    """Whether a cell is a whole number with a leading zero, such as 01234."""
    if not column.is_text:
        return False
    cells = column.cells
    # Comparing is far quicker than matching. These begin with 0 and a digit, or with a space.
    likely = ((cells >= "00") & (cells < "0:")) | ((cells >= " ") & (cells < "!"))
    return any(map(_PADDED.fullmatch, cells[likely]))


def _readings(texts: Sequence[str]) -> dict[str, np.ndarray]:
    """For each decimal mark, the values; NaN where the text is no number under it."""
    return {m: np.array([read_number(text, m) for text in texts], dtype=float) for m in _OTHER}


def _only_under(mark: str, readings: dict[str, np.ndarray]) -> np.ndarray:
    return ~np.isnan(readings[mark]) & np.isnan(readings[_OTHER[mark]])


def _share_a_unit(keys: set[str]) -> bool:
    """12kg alone could be a name like 4WD. Five or more, and little else, are quantities."""
    units = Counter(found[1] for key in keys if (found := _WITH_SUFFIX.fullmatch(key)))
    del units["th"]
    return max(units.values(), default=0) >= max(5, 0.8 * len(keys))


class NumberReader:
    """Reads one table's columns. `missing` are the user's own spellings of an empty cell."""

    def __init__(
        self,
        table: Table,
        decimal: str | None,
        missing: Sequence[str],
        option: str | None = "--missing",
    ) -> None:
        self._table = table
        self._mark = _MARKS.get(decimal or "")
        self._option = option
        self._empty = EMPTY_SPELLINGS | {loose(text) for text in missing}
        codes = (read_number(text, ".") for text in missing)
        self._empty_codes = [code for code in codes if code is not None]

    def read(self, column: Column) -> np.ndarray:
        """(rows,) float64, NaN where empty. Any other cell that is no number is refused."""
        values = self._plain(column)
        return self._checked(column, self._cell_by_cell(column, "") if values is None else values)

    def read_if_numeric(self, column: Column) -> np.ndarray | None:
        """As `read`, but None for a column that is mostly words."""
        values = self._plain(column)
        if values is None and self._holds_numbers(column):
            values = self._cell_by_cell(column, ", or the column with --categorical or --ignore")
        return None if values is None else self._checked(column, values)

    def read_sparse(self, columns: Sequence[Column]) -> Any:
        """As `read`, for (rows, columns) as a sparse matrix."""
        from scipy import sparse

        parts = [c.cells if c.is_sparse else SparseCells.of(self.read(c)) for c in columns]
        starts = np.cumsum([0, *(len(part.rows) for part in parts)])
        values = self._emptied(np.concatenate([part.values for part in parts], dtype=np.float64))
        for place in np.flatnonzero(np.abs(values) > _LARGEST)[:1]:
            self.read(columns[starts.searchsorted(place, "right") - 1])  # raises, naming the cell
        rows = np.concatenate([part.rows for part in parts])
        return sparse.csc_array((values, rows, starts), (len(self._table), len(columns)))

    def _emptied(self, values: np.ndarray) -> np.ndarray:
        if not self._empty_codes:
            return values
        return np.where(np.isin(values, self._empty_codes), np.nan, values)

    def _checked(self, column: Column, values: np.ndarray) -> np.ndarray:
        values = self._emptied(values)
        too_large = np.abs(values) > _LARGEST
        if too_large.any():
            problem = f"is infinite or beyond {_LARGEST:g}. Correct it, or empty the cell."
            raise self._table.fault(column, int(too_large.argmax()), problem)
        return values

    def _holds_numbers(self, column: Column) -> bool:
        """Whether at least half of the filled cells are, or are meant as, numbers."""
        texts, codes = column.distinct()
        keys = [loose(text) for text in texts]
        filled = np.array([key not in self._empty for key in keys])
        if (values := set(keys) - self._empty) <= set(_TRUTH) or _share_a_unit(values):
            return True
        dressed = (_DRESSED_NUMBER.fullmatch(key) and not _DATE.fullmatch(key) for key in keys)
        numeric = np.array(list(map(bool, dressed))) | list(map(is_number, keys))
        # A few readings among many repeats of one word, such as "ND", are numbers too.
        many = numeric.sum() >= max(5, 2 * (filled & ~numeric).sum())
        return bool(many or 2 * (numeric & filled)[codes].sum() >= filled[codes].sum())

    def _plain(self, column: Column) -> np.ndarray | None:
        """The fast path: nothing but digits and one decimal mark, which leaves no doubt."""
        cells = column.cells
        if not column.is_text:
            return np.ascontiguousarray(cells, dtype=np.float64)
        mark, values = ".", as_floats(cells, "NA")
        if values is None and _have(cells, ",").any() and not _have(cells, ".").any():
            mark, values = ",", as_floats(np.strings.replace(cells, ",", "."), "NA")
        if values is None or any(mark in t and not _AMBIGUOUS.fullmatch(t) for t in cells[:8]):
            return values
        marked = cells[_have(cells, mark)]
        doubt = len(marked) and all(map(_AMBIGUOUS.fullmatch, marked))
        return None if doubt and self._decimal_mark(mark) != mark else values

    def _cell_by_cell(self, column: Column, remedy: str) -> np.ndarray:
        texts, codes = column.distinct()
        keys = [loose(text) for text in texts]
        if set(keys) - self._empty <= set(_TRUTH):
            return np.array([_TRUTH.get(key, np.nan) for key in keys])[codes]
        empty = np.array([key in self._empty for key in keys])
        readings = _readings(["" if key in self._empty else key for key in keys])
        votes = {mark: _only_under(mark, readings)[codes].sum() for mark in _OTHER}
        mark = "," if votes[","] > votes["."] else "."
        bad = (np.isnan(readings[mark]) & ~empty)[codes]
        if bad.any():
            row = int(bad.argmax())
            other = f", or name it with {self._option}{remedy}" if self._option else ""
            problem = f"is not a number. Correct it{other}."
            if _only_under(_OTHER[mark], readings)[codes[row]]:
                problem = "has another decimal mark than the rest of its column. Correct it."
            raise self._table.fault(column, row, problem)
        doubtful = np.abs(readings["."] - readings[","]) > 0
        if not doubtful.any():
            return readings[mark][codes]
        seen = {m for m in _OTHER for i in np.flatnonzero(doubtful) if m in keys[i]}
        settled: str | None = mark
        if not votes[mark]:
            settled = self._decimal_mark(seen.pop()) if len(seen) == 1 else self._mark
        elif _OTHER[mark] in seen and self._mark != mark:
            # 1,234 among 1.5 and 2.25 may be a slip: only the likes of 1,234.5 prove grouping.
            proofs = np.flatnonzero(_only_under(mark, readings))
            if not any(_OTHER[mark] in keys[i] for i in proofs):
                doubtful &= np.array([_OTHER[mark] in key for key in keys])
                settled = None
        if settled is None:
            problem = "may have decimals or thousands. Say --decimal point or --decimal comma."
            if self._mark:
                problem = "is ambiguous, and the file's other numbers contradict --decimal."
            raise self._table.fault(column, int(doubtful[codes].argmax()), problem)
        return readings[settled][codes]

    def _decimal_mark(self, seen: str) -> str | None:
        """For a column whose only mark, `seen`, always has three digits after it."""
        if self._shown_marks == {seen}:
            return seen if self._mark in (None, seen) else None
        if self._mark:
            return self._mark
        usual = seen == "." and not self._shown_marks and self._table.delimiter != ";"
        return seen if usual else None

    @cached_property
    def _shown_marks(self) -> set[str]:
        """The decimal marks that any of the table's numbers prove."""
        columns = [column.cells for column in self._table.columns if column.is_text]
        return {mark for mark in _OTHER if any(_proves(cells, mark) for cells in columns)}


def _have(cells: np.ndarray, sign: str) -> np.ndarray:
    return np.strings.find(cells, sign) >= 0


def _proves(cells: np.ndarray, mark: str) -> bool:
    """Whether a cell is a number only under this decimal mark, in a column mostly of numbers."""
    other = _OTHER[mark]
    marked = set(cells[_have(cells, mark) | (np.strings.count(cells, other) > 1)].tolist())
    if all(read_number(t, mark) is None or read_number(t, other) is not None for t in marked):
        return False
    filled = Counter(text for text in cells.tolist() if text.lower() not in EMPTY_SPELLINGS)
    numbers = sum(count for text, count in filled.items() if read_number(text, mark) is not None)
    return 2 * numbers >= filled.total()


def as_floats(cells: np.ndarray, empty: str = "") -> np.ndarray | None:
    """Text cells as numbers, with NaN for "" and for `empty`; None if any other is no number."""
    numbers = np.full(len(cells), np.nan)
    try:
        np.copyto(numbers, cells, "unsafe", where=(cells != "") & (cells != empty))
    except ValueError:
        return None
    return None if _have(cells, "_").any() else numbers  # Python reads 2024_01 as 202401
