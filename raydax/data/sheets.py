"""Delimited text and .xlsx: finding the table in a grid of cells that a person laid out."""

import csv
import re
import warnings
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from raydax.data.limits import check_size
from raydax.data.numbers import unambiguous_text
from raydax.data.table import Column, Table, counted, listing, loose, tidy
from raydax.errors import InputError, unknown_name
from raydax.spec.reading import ReadOptions

Row = list[str]

_HEAD_ROWS = 50
_HEAD_CELLS = 200_000
_BLOCK_CELLS = 200_000
_LARGE_FILE = 100_000_000
# The comma is last, since a file with another delimiter may have decimal commas in every row.
_DELIMITERS = ("\t", ";", "|", ",")
_TOTAL = re.compile(r"(grand |sub)?totals?:?|sum|summe|gesamt|average")


def read_delimited(path: Path, options: ReadOptions, expected: set[str]) -> Table:
    """`expected` are loose names that the header may hold."""
    given = {"tab": "\t", "\\t": "\t", "space": " "}.get(options.delimiter or "", options.delimiter)
    if given is not None and (len(given) != 1 or given in '"\r\n'):
        raise InputError(f"--delimiter {given!r}: give one character, 'tab' or 'space'.")

    def fitness(delimiter: str) -> tuple[int, bool]:
        try:
            head = _head(_records(path, delimiter, options, strict=False), options)
        except InputError:
            return -1, False
        widths = [len(row) for row in head if not _blank(row)][-3:]
        regular = len(set(widths)) == 1 and widths[0] > 1
        return _find_header(head, options, expected)[1], regular or delimiter == given

    delimiter = max((given, *_DELIMITERS) if given else _DELIMITERS, key=fitness)
    if path.stat().st_size > _LARGE_FILE:
        head = _head(_records(path, delimiter, options), options)
        with path.open("rb") as file:
            lines = sum(block.count(b"\n") for block in iter(lambda: file.read(1 << 22), b""))
        check_size(str(path), lines - len(head), max(map(len, head)))
    return _table(str(path), _records(path, delimiter, options), options, expected, delimiter)


def _records(
    path: Path, delimiter: str, options: ReadOptions, strict: bool = True
) -> Iterator[Row]:
    number = 0
    try:
        with path.open(encoding=options.encoding or "utf-8-sig", newline="") as file:
            for row in csv.reader(file, delimiter=delimiter, skipinitialspace=True, strict=strict):
                number += 1
                yield row
    except UnicodeError as error:
        raise InputError(
            f"{path} is not {options.encoding or 'UTF-8'} text. "
            "Name its encoding with --encoding, such as cp1252 or utf-16."
        ) from error
    except LookupError as error:
        raise InputError(f"--encoding {options.encoding!r} is unknown. Try cp1252.") from error
    except csv.Error as error:
        raise InputError(
            f"{path}, row {number + 1}: {error}. Look for a stray quotation mark there."
        ) from error


def read_workbook(path: Path, options: ReadOptions, expected: set[str]) -> Table:
    from openpyxl import load_workbook

    with warnings.catch_warnings(), path.open("rb") as file:
        warnings.filterwarnings("ignore", module="openpyxl")
        book = load_workbook(file, read_only=True, data_only=True)
        sheet = _choose_sheet(path, book.worksheets, options, expected)
        origin = f"{path}, sheet {sheet.title!r}" if len(book.worksheets) > 1 else str(path)
        return _table(origin, _sheet_rows(sheet), options, expected, None)


def _choose_sheet(path: Path, sheets: list[Any], options: ReadOptions, expected: set[str]) -> Any:
    if len(sheets) == 1:
        return sheets[0]
    if options.sheet is not None:
        for sheet in sheets:
            if loose(sheet.title) == loose(options.sheet):
                return sheet
        raise unknown_name("sheet", options.sheet, [sheet.title for sheet in sheets], str(path))
    heads = [_head(_sheet_rows(sheet), options) for sheet in sheets]
    scores = [(_find_header(h, options, expected)[1], not all(map(_blank, h))) for h in heads]
    best = [sheet for sheet, score in zip(sheets, scores, strict=True) if score == max(scores)]
    if len(best) > 1:
        titles = listing(sheet.title for sheet in best)
        raise InputError(f"{path} has the sheets {titles}. Choose one with --sheet.")
    return best[0]


def _sheet_rows(sheet: Any) -> Iterator[Row]:
    def text(cell: Any) -> str:
        # The number 7 in the format 000 is shown, and meant, as 007.
        if type(cell.value) is int and set(cell.number_format) == {"0"}:
            return str(cell.value).zfill(len(cell.number_format))
        return unambiguous_text(cell.value)

    # The size that a sheet states for itself is often wrong.
    sheet.reset_dimensions()
    return ([text(cell) for cell in row] for row in sheet.iter_rows())


def _blank(row: Row) -> bool:
    return not any(map(str.strip, row))


def _head(rows: Iterator[Row], options: ReadOptions) -> list[Row]:
    head, cells = [], 0
    for row in rows:
        head.append(row)
        cells += len(row)
        enough = len(head) >= _HEAD_ROWS or cells > _HEAD_CELLS
        if enough and len(head) >= (options.header_row or 0):
            break
    return head


def _find_header(head: list[Row], options: ReadOptions, expected: set[str]) -> tuple[int, int]:
    """The index of the header, or of the first row if there is none; the expected names in it."""
    if options.header_row == 0 or not head:
        return next((i for i, row in enumerate(head) if not _blank(row)), 0), 0
    filled = [sum(map(bool, map(str.strip, row))) for row in head]
    matches = [len(expected.intersection(map(loose, row))) for row in head]
    if options.header_row and options.header_row <= len(head):
        stated = options.header_row - 1
        # The option serves every file of a search, and not all of them need it.
        if matches[stated] or not any(matches):
            return stated, matches[stated]
    wide = [i for i, count in enumerate(filled) if 2 * count > max(filled)] or [0]
    index = max(wide, key=matches.__getitem__)
    return index, matches[index]


def _table(
    origin: str,
    rows: Iterator[Row],
    options: ReadOptions,
    expected: set[str],
    delimiter: str | None,
) -> Table:
    head = _head(rows, options)
    if all(map(_blank, head)):
        raise InputError(f"{origin} is empty, or has only blank rows at its top.")
    start, matches = _find_header(head, options, expected)
    notes = []
    if options.header_row == 0:
        width = max(i + 1 for row in head for i, cell in enumerate(row) if cell.strip())
        names = [str(i + 1) for i in range(width)]
    else:
        names = [tidy(cell) for cell in head[start]]
        while names and not names[-1]:
            names.pop()
        if not matches:
            _check_header(origin, names, start + 1)
        if not all(map(_blank, head[:start])):
            notes.append(f"{origin}: the header is row {start + 1}; what is above it was skipped.")
        start += 1
    check_size(origin, 0, len(names))
    numbers: list[int] = []
    body = enumerate(chain(head[start:], rows), start + 1)
    cells = _transpose(_full_rows(origin, body, len(names), delimiter, numbers), len(names))
    columns = [
        Column(name or f"column {i + 1}", column, typed=False)
        for i, (name, column) in enumerate(zip(names, cells, strict=True))
        if name or not _blank(column.unique().to_pylist())
    ]
    if numbers and (blank := numbers[-1] - numbers[0] + 1 - len(numbers)):
        notes.append(f"{origin}: skipped {counted(blank, 'blank row')}.")
    table = Table(origin, columns, np.array(numbers), delimiter=delimiter, notes=tuple(notes))
    _refuse_totals(table)
    return table


def _check_header(origin: str, names: list[str], number: int) -> None:
    """Say why a header that has none of the expected names may be no header at all."""
    numeric = sum(bool(re.fullmatch(r"[-+.,\deE]*\d", name)) for name in names)
    if 2 * numeric >= len(names) and names[:2] not in (["0", "1"], ["1", "2"]):
        raise InputError(
            f"{origin}, row {number} lacks the expected column names: it has {listing(names)}.\n"
            "Give the header's row with --header-row, or --header-row 0 if there is none."
        )
    if len(names) == 1:
        raise InputError(
            f"{origin} has just one column, {listing(names)}. "
            "If it should have more, give --delimiter or --encoding."
        )


def _full_rows(
    origin: str,
    rows: Iterable[tuple[int, Row]],
    width: int,
    delimiter: str | None,
    numbers: list[int],
) -> Iterator[Row]:
    """The rows that are not blank, each `width` long; their numbers are added to `numbers`."""
    for number, row in rows:
        if _blank(row):
            continue
        if len(row) != width:
            # A sheet leaves out its empty cells, but a short line of text has lost some.
            if not _blank(row[width:]) or (delimiter and len(row) < width):
                raise InputError(
                    f"{origin}, row {number} has {counted(len(row), 'cell')} but the header has "
                    f"{width:,}. Correct the row (it starts with {listing(row[:1])}), "
                    "or check --header-row and --delimiter."
                )
            row = row[:width] + [""] * (width - len(row))
        numbers.append(number)
        if len(numbers) % 100 == 1:
            check_size(origin, len(numbers), width)
        yield row


def _transpose(rows: Iterator[Row], width: int) -> list[Any]:
    """Arrow columns, built a block at a time: Python's strings take several times the memory."""
    parts: list[list[Any]] = [[] for _ in range(width)]
    height = max(128, _BLOCK_CELLS // width)
    while flat := list(chain.from_iterable(islice(rows, height))):
        order = np.arange(len(flat)).reshape(-1, width).T
        block = pa.array(flat, pa.string()).take(order.ravel())
        for i, part in enumerate(parts):
            part.append(block.slice(i * order.shape[1], order.shape[1]))
    return [pa.chunked_array(part, pa.string()) for part in parts]


def _refuse_totals(table: Table) -> None:
    last = len(table) - 1
    column = next(column for column in table.columns if column.text_at(last).strip())
    text = column.text_at(last)
    if last > 1 and _TOTAL.fullmatch(loose(text)) and column.cells.to_pylist().count(text) == 1:
        raise table.fault(column, last, "starts a row of totals, which is no sample. Delete it.")
