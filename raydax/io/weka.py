"""Reading ARFF, dense or sparse, as Weka, OpenML and KEEL write it.

liac-arff parses the rows, once the slips that Weka forgives are mended. It is told that every
attribute is text, since it knows no dates or ranges, cuts 2.5 to 2 in an integer attribute, and
cannot say which cell is no number.
"""

import re
from array import array
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, groupby, islice
from typing import IO, Any

import arff
import numpy as np

from raydax.errors import InputError
from raydax.io.delimited import encoding_error, text_lines
from raydax.io.grid import Row, told_apart, transposed
from raydax.io.limits import MAX_COLUMNS, WIDE, check_blank_rows, check_size
from raydax.io.numbers import as_floats
from raydax.io.table import Column, Table, counted, listing, loose, text_cells, tidy
from raydax.spec.reading import ReadOptions

_QUOTED = r"""'(?:\\.|[^'\\])*+'|"(?:\\.|[^"\\])*+\""""
_BEFORE_COMMENT = re.compile(rf"(?:{_QUOTED}|[^%]|(?<=\w)%)*+")
_ATTRIBUTE = re.compile(
    rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(?:\{{((?:{_QUOTED}|[^}}])*+)|([a-z]+))", re.IGNORECASE
)
_WORD = re.compile(rf"{_QUOTED}|[^\s,]+")
_FIELD = re.compile(rf"""(?:^|,|(?<=['"])\s++(?!,))\s*+((?:{_QUOTED})(?![^\s,])|[^,]*)""")
_PLAIN_ROW = re.compile(r"""[^\s'"{}]*""")
_ESCAPES = str.maketrans({"'": r"\'", "\\": r"\\"})
_WEIGHT = re.compile(r",\s*+\{\s*+([-+.\deE]++)\s*+\}$")
_NUMERIC, _TEXT = ("numeric", "real", "integer"), ("string", "date")
_UNUSED = ("@relation", "@input", "@inputs", "@output", "@outputs")
# KEEL writes <null> where Weka writes ?.
_EMPTY = (None, "<null>")
# The column that holds the rows' weights, if --weight asks for it.
_WEIGHTS = "weight in braces"

Lines = Iterator[tuple[int, str]]
Values = list[str] | dict[int, str]


@dataclass(frozen=True)
class _Attribute:
    """unset: the value in a sparse row that leaves it out. is_flag: its values are {0, 1}."""

    name: str
    is_number: bool
    unset: str = "0"
    is_flag: bool = False


def read_arff(
    origin: str, file: IO[bytes], options: ReadOptions, expected: set[str], top: int | None = None
) -> Table:
    lines = _lines(origin, file, options)
    attributes = [_attribute(origin, *line) for line in _declarations(origin, lines)]
    numbers: list[int] = []
    weights: list[float] = []
    rows = islice(_rows(origin, lines, len(attributes), numbers, weights), top)
    if (first := next(rows, None)) is None:
        raise InputError(f"{origin} has no rows of data.")
    if isinstance(first, dict):
        columns = _sparse_columns(origin, attributes, chain([first], rows), numbers)
    else:
        columns = _dense_columns(origin, attributes, chain([first], rows), options)
    columns, notes = told_apart(origin, columns, options, expected)
    if loose(options.weight or "") == _WEIGHTS:
        columns.append(Column(_WEIGHTS, np.array(weights)))
    elif len(set(weights)) > 1:
        notes.append(f"{origin}: its rows have weights. To use them, give --weight {_WEIGHTS!r}.")
    return Table(origin, columns, np.array(numbers), notes=tuple(notes)).heeding(encoding=True)


def _lines(origin: str, file: IO[bytes], options: ReadOptions) -> Lines:
    """Those that say something, without their comments, and each with its number."""
    skipped = 0
    # Old files have accents of any encoding in their comments, so only the rest must decode.
    for number, line in enumerate(text_lines(origin, file, options, "surrogateescape"), 1):
        if "%" in line and (before := _BEFORE_COMMENT.match(line)):
            line = before[0]
        if not line.isascii() and re.search("[\udc80-\udcff]", line):
            raise encoding_error(origin, options)
        if line := line.strip().strip("\ufeff\x1a"):
            yield number, line
        else:
            check_blank_rows(origin, skipped := skipped + 1)


def _declarations(origin: str, lines: Lines) -> Lines:
    """The header's attributes, each as one line, however many it runs over."""
    found: list[tuple[int, list[str]]] = []
    parts: list[str] = []
    for count, (number, line) in enumerate(lines):
        keyword = line.split(None, 1)[0].lower()
        if keyword == "@data" and found:
            return ((number, " ".join(parts)) for number, parts in found)
        if keyword.startswith("@"):
            parts = []
            found += [] if keyword in _UNUSED else [(number, parts)]
        parts.append(line)
        check_size(origin, count - MAX_COLUMNS, len(found), 0)
    raise InputError(f"{origin} has no @data line. Check that the file is whole.")


def _attribute(origin: str, number: int, line: str) -> _Attribute:
    if not (found := _ATTRIBUTE.match(line)):
        raise InputError(
            f"{origin}, row {number}: ARFF needs @attribute, a name and a type here, or @data "
            f"after the last of those. It has {listing([line])}."
        )
    name, nominal, kind = tidy(_unquoted(found[1])), found[2], found[3]
    if nominal is not None:
        values = [_unquoted(field).strip() for field in _fields(nominal.strip()) if field] or [""]
        return _Attribute(name, False, values[0], values == ["0", "1"])
    if kind.lower() not in _NUMERIC + _TEXT:
        raise InputError(
            f"{origin}, row {number}: the attribute {name!r} has the type {kind!r}. Only "
            "numeric, nominal, string and date attributes can be read."
        )
    is_number = kind.lower() in _NUMERIC
    return _Attribute(name, is_number, "0" if is_number else "")


def _unquoted(text: str) -> str:
    return re.sub(r"\\(['\"\\%])", r"\1", text[1:-1]) if text[0] in "'\"" else text


def _fields(text: str) -> list[str]:
    """Weka separates values by commas or by blanks. Others leave blanks in a value unquoted."""
    words = _WORD.findall(text)
    has_commas = text.count(",") > "".join(words).count(",")
    return [field.strip() for field in _FIELD.findall(text)] if has_commas else words


def _mended(line: str, width: int) -> str:
    """A dense row as liac-arff takes it: no spare comma, and no blank or apostrophe left bare."""
    if _PLAIN_ROW.fullmatch(tight := line.replace(", ", ",")) and line.count(",") == width - 1:
        return tight
    fields = _fields(line)
    if len(fields) > width:
        fields = fields[:width] if fields[width:] == [""] else list(filter(None, fields))
    return ",".join(
        field if field == "?" or field[:1] in "'\"" else f"'{field.translate(_ESCAPES)}'"
        for field in fields
    )


def _rows(
    origin: str, lines: Lines, width: int, numbers: list[int], weights: list[float]
) -> Iterator[Values]:
    """A list for a dense row and a dict for a sparse one. Fills `numbers` and `weights`."""
    header = ["@relation r", *(f"@attribute a{i} string" for i in range(width)), "@data"]
    line, cells = "", 0

    def prepared(run: Iterable[tuple[int, str]], is_sparse: bool) -> Iterator[str]:
        nonlocal line
        for number, line in run:
            weight = _WEIGHT.search(line) if line.endswith("}") else None
            numbers.append(number)
            weights.append(float(weight[1]) if weight else 1.0)
            row = line[: weight.start()].rstrip() if weight else line
            yield row if is_sparse else _mended(row, width) or ","

    try:
        for is_sparse, run in groupby(lines, lambda numbered: numbered[1].startswith("{")):
            form = arff.LOD_GEN if is_sparse else arff.DENSE_GEN
            for row in arff.load(chain(header, prepared(run, is_sparse)), return_type=form)["data"]:
                check_size(origin, len(numbers), 0, cells := cells + len(row))
                if is_sparse:
                    yield {i: "" if value in _EMPTY else value for i, value in row.items()}
                else:
                    yield ["" if value in _EMPTY else value for value in row]
    except InputError:
        raise
    except (arff.ArffException, ValueError) as error:
        raise InputError(
            f"{origin}, row {numbers[-1]} does not fit the header's {counted(width, 'attribute')}. "
            f"Correct the row (it starts with {listing([line])}): count its values, and check its "
            "quotation marks."
        ) from error


def _dense_columns(
    origin: str, attributes: list[_Attribute], rows: Iterator[Values], options: ReadOptions
) -> list[Column]:
    def in_full(count: int, row: Values) -> Row:
        if isinstance(row, list):
            return row
        check_size(origin, count, len(attributes))
        return [row.get(i, attribute.unset) for i, attribute in enumerate(attributes)]

    full = (in_full(count, row) for count, row in enumerate(rows, 1))
    return [
        _column(attribute, cells, as_typed=loose(attribute.name) == loose(options.id or ""))
        for attribute, cells in zip(attributes, transposed(full, len(attributes)), strict=True)
    ]


def _column(attribute: _Attribute, cells: Any, as_typed: bool = False) -> Column:
    # A cell that is no number leaves its column as text, and is named if that is used.
    if attribute.is_number and not as_typed and (numbers := as_floats(cells)) is not None:
        return Column(attribute.name, numbers)
    return Column(attribute.name, cells, typed=False, worded=not attribute.is_number)


def _sparse_columns(
    origin: str, attributes: list[_Attribute], rows: Iterator[Values], lines: list[int]
) -> list[Column]:
    from scipy import sparse

    from raydax.io.frames import as_table

    # Words in a text are often declared as flags. As categories they could not stay sparse.
    flags_count = len(attributes) > WIDE
    texts: dict[int, dict[int, str]] = {
        i: {} for i, a in enumerate(attributes) if not (a.is_number or (a.is_flag and flags_count))
    }
    starts, places, numbers = array("q", [0]), array("q"), array("d")
    for count, row in enumerate(rows):
        for place, value in row.items() if isinstance(row, dict) else enumerate(row):
            if place in texts:
                texts[place][count] = value
                continue
            try:
                numbers.append(float(value or "nan"))
            except ValueError as error:
                raise InputError(
                    f"{origin}, row {lines[-1]}, column {attributes[place].name!r}: "
                    f"{listing([value])} is not a number. Correct it."
                ) from error
            places.append(place)
        starts.append(len(places))
    check_size(origin, len(lines), len(texts))
    matrix = sparse.csr_array((numbers, places, starts), (len(lines), len(attributes)))
    columns = as_table(matrix, origin).columns
    for place, given in texts.items():
        cells = [given.get(row, attributes[place].unset) for row in range(len(lines))]
        columns[place] = _column(attributes[place], text_cells(cells))
    return [replace(c, name=a.name) for c, a in zip(columns, attributes, strict=True)]
