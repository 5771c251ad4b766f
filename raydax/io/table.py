"""What every reader returns: named columns of raw cells that know their place in the file."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np

from raydax.errors import InputError, unknown_name

# How columns are told apart: by name, by position, or by svmlight's indices (absent means zero).
Layout = Literal["named", "positional", "indexed"]


def tidy(text: str) -> str:
    """Without the differences that cannot be seen."""
    return unicodedata.normalize("NFC", text).strip().strip("\0\ufeff\u200b")


def loose(text: str) -> str:
    """Without letter case, character width and repeated spaces either."""
    if not (text.isascii() and text.isprintable()):
        text = unicodedata.normalize("NFKC", tidy(text))
    return " ".join(text.casefold().split())


def cell_text(value: Any) -> str:
    """A typed value as a CSV file would hold it; whole numbers have no point."""
    if isinstance(value, float | np.floating):
        if np.isnan(value):
            return ""
        if float(value).is_integer() and abs(float(value)) < 2**53:
            return str(int(value))
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return "" if value is None else str(value)


def first_few(texts: Sequence[str], most: int) -> str:
    """As in `a, b and 3 more`."""
    more = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + more


def listing(values: Iterable[object], most: int = 6) -> str:
    """The first few values, quoted, for a message."""
    texts = map(str, values)
    return first_few([repr(text if len(text) <= 40 else text[:40] + "…") for text in texts], most)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


@dataclass
class Remarks:
    """What the user is told about the reading.

    gaps: of the table that was encoded last, the rows in which each number column was empty.
    contents: of the same table, a digest that stands for its features if it has text or pictures.
    heeded: the reading options that had an effect on any table so far.
    """

    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    gaps: dict[str, np.ndarray] = field(default_factory=dict)
    heeded: set[str] = field(default_factory=set)
    contents: bytes = b""


@dataclass(frozen=True, eq=False, slots=True)
class SparseCells:
    """Zeros but for `values` in the rising `rows`. NumPy makes them dense when it needs to."""

    rows: np.ndarray
    values: np.ndarray
    length: int

    @classmethod
    def of(cls, cells: np.ndarray) -> "SparseCells":
        rows = np.flatnonzero(cells)
        return cls(rows, cells[rows], len(cells))

    @property
    def dtype(self) -> np.dtype:
        return self.values.dtype

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        cells = np.zeros(self.length, dtype or self.dtype)
        cells[self.rows] = self.values
        return cells

    def __getitem__(self, row: int) -> Any:
        place = self.rows.searchsorted(row)
        is_set = place < len(self.rows) and self.rows[place] == row
        return self.values[place] if is_set else self.dtype.type(0)

    def take(self, rows: np.ndarray) -> "SparseCells":
        """`rows` must rise."""
        places = rows.searchsorted(self.rows)
        taken = rows.take(places, mode="clip") == self.rows
        return SparseCells(places[taken], self.values[taken], len(rows))


@dataclass(frozen=True, eq=False, slots=True)
class Column:
    """cells: an array of numbers, `SparseCells`, or `text_cells`, in which an empty cell is "".

    typed: the format tells text from numbers, so the text "1" is not the number 1.
    categorical: the format says that the values are categories.
    objects: the Python values that the text stands for, where they were not all text.
    worded: the format says that the cells are no quantities, though they may be digits.
    """

    name: str
    cells: Any
    typed: bool = True
    categorical: bool = False
    objects: np.ndarray | None = None
    worded: bool = False

    @property
    def is_text(self) -> bool:
        return self.cells.dtype.kind == "T"

    @property
    def is_sparse(self) -> bool:
        return isinstance(self.cells, SparseCells)

    def distinct(self) -> tuple[list[str], np.ndarray]:
        """The different cells as text, and each row's index among them."""
        if self.is_text:
            texts = self.cells.tolist()
            places = {text: place for place, text in enumerate(dict.fromkeys(texts))}
            return list(places), np.fromiter(map(places.get, texts), np.int32, len(texts))
        values, codes = np.unique(np.asarray(self.cells), return_inverse=True)
        return [cell_text(value) for value in values], codes

    def take(self, rows: np.ndarray) -> "Column":
        objects = None if self.objects is None else self.objects[rows]
        return replace(self, cells=self.cells.take(rows), objects=objects)

    def text_at(self, row: int) -> str:
        return cell_text(self.cells[row])


def text_cells(texts: Sequence[str]) -> np.ndarray:
    """NumPy's strings of any length. Arrow's would add a third to what a saved model installs."""
    return np.array(texts, np.dtypes.StringDType())


@dataclass(frozen=True, eq=False)
class Table:
    """origin: what messages call it. row_numbers: each row's number there, from 1.

    carried: the labels of a format that keeps them apart from the features.
    turned: each column of the file became a row. heeded: the options that its reader obeyed.
    row_origins: each row's own `origin`, in a table that is made of several.
    is_folder: its rows are a folder's pictures, and their subfolders are what it `carried`.
    """

    origin: str
    columns: list[Column]
    row_numbers: np.ndarray
    layout: Layout = "named"
    carried: list[Column] = field(default_factory=list)
    delimiter: str | None = None
    notes: tuple[str, ...] = ()
    turned: bool = False
    heeded: frozenset[str] = frozenset()
    row_origins: np.ndarray | None = None
    is_folder: bool = False

    def __post_init__(self) -> None:
        if not len(self):
            raise InputError(f"{self.origin} has no rows of data.")
        if len(self._exact) < len(self.columns):
            counts = Counter(column.name for column in self.columns)
            repeated = [name for name, count in counts.items() if count > 1]
            raise InputError(
                f"{self.origin}: several columns are named {listing(repeated)}. Rename them."
            )

    def __len__(self) -> int:
        return len(self.row_numbers)

    @cached_property
    def _exact(self) -> dict[str, Column]:
        return {column.name: column for column in self.columns}

    @cached_property
    def _loose(self) -> dict[str, Column | None]:
        found: dict[str, Column | None] = {}
        for column in self.columns:
            key = loose(column.name)
            found[key] = None if key in found else column
        return found

    def find(self, name: str) -> Column | None:
        """The column of that name, or the only one that differs just in spaces and letter case."""
        return self._exact.get(tidy(name)) or self._loose.get(loose(name))

    def require(self, name: str, option: str) -> Column:
        column = self.find(name)
        if column is None:
            raise unknown_name(f"{option} column", name, self._exact, self.origin)
        return column

    def without(self, columns: Iterable[Column | None]) -> "Table":
        dropped = set(columns)
        return replace(self, columns=[c for c in self.columns if c not in dropped])

    def with_numbers(self, numbers: dict[str, np.ndarray]) -> "Table":
        """With these columns' cells parsed, by name."""
        parsed = (Column(c.name, numbers[c.name]) if c.name in numbers else c for c in self.columns)
        return replace(self, columns=list(parsed))

    def heeding(self, **obeyed: bool) -> "Table":
        return replace(self, heeded=self.heeded.union(filter(obeyed.get, obeyed)))

    def take(self, rows: np.ndarray) -> "Table":
        return replace(
            self,
            columns=[column.take(rows) for column in self.columns],
            carried=[column.take(rows) for column in self.carried],
            row_numbers=self.row_numbers[rows],
            row_origins=None if self.row_origins is None else self.row_origins[rows],
        )

    def fault(self, column: Column, row: int, problem: str) -> InputError:
        """The error for one cell; `problem` continues a sentence that starts with its value."""
        origin = self.origin if self.row_origins is None else self.row_origins[row]
        return InputError(
            f"{origin}, row {self.row_numbers[row]}, column {column.name!r}: "
            f"{listing([column.text_at(row)])} {problem}"
        )
