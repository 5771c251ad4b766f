"""Reading a sheet of an .xlsx file."""

import operator
import re
import warnings
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import compress, islice, repeat
from typing import IO, Any

import numpy as np

from raydax.errors import InputError, unknown_name
from raydax.io import limits
from raydax.io.grid import Row, find_header, grid_table, is_blank, read_head
from raydax.io.numbers import unambiguous_text
from raydax.io.table import Table, listing, loose
from raydax.spec.reading import ReadOptions

_CELL_CHARACTERS = 32_767
_BLOCK_BYTES = 1 << 20
_FILLED = re.compile(rb"</(?:\w+:)?(?:v|is|f)>")
_FORMULA = re.compile(rb"</(?:\w+:)?f>")
_CALCULATED = re.compile(rb"</f><v>[^<]*[^0<]")
_TO_RECALCULATE = re.compile(rb'fullCalcOnLoad="(?:1|true)"')
# How a control character is stored. Other codes, and digits in a word, are left alone: openpyxl
# does not tell them from a name such as tile_x0012_y0034.
_ESCAPE = re.compile(r"_x005F_|_x00[01](?:[A-Fa-f]_|\d_(?![^\W_]))")
# No cell can hold this text, since XML has no U+FFFF.
_UNCALCULATED = "\uffff"


@dataclass(frozen=True)
class _Survey:
    """filled_rows: for each sheet, at least as many as hold a value.

    is_stale: its writer stored 0 for every formula, and asks that they be calculated.
    """

    filled_rows: list[int]
    has_formulas: bool
    is_stale: bool


def read_workbook(
    origin: str, file: IO[bytes], options: ReadOptions, expected: set[str], top: int | None = None
) -> Table:
    from openpyxl import load_workbook

    survey = _survey(origin, file)
    limits.check_size(origin, min(survey.filled_rows, default=0) - 1, 0)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")
        sheets = load_workbook(file, read_only=True, data_only=True).worksheets
        declared = {sheet: sheet.max_row or 0 for sheet in sheets}
        sheet = _choose_sheet(origin, sheets, options, expected)
        origin += f", sheet {sheet.title!r}" if len(sheets) > 1 else ""
        most = max(survey.filled_rows, default=0)
        limits.check_size(origin, min(declared[sheet], most) - 1, 0)
        rows = _sheet_rows(origin, sheet, most)
        if survey.has_formulas:
            formulas = load_workbook(file, read_only=True)[sheet.title]
            rows = _sheet_rows(origin, sheet, most, formulas, survey.is_stale)
        table = grid_table(origin, islice(rows, top), options, expected, None)
    table = _calculated(table, options, expected) if survey.has_formulas else table
    return table.heeding(sheet=loose(sheet.title) == loose(options.sheet or ""))


def _survey(origin: str, file: IO[bytes]) -> _Survey:
    """From the bytes: openpyxl takes minutes, and much memory, to find that a sheet is too big."""
    filled_rows, signs, found = [], (_FORMULA, _CALCULATED, _TO_RECALCULATE), set()
    with zipfile.ZipFile(file) as archive:
        parts = [part for part in archive.infolist() if part.filename.endswith((".xml", ".rels"))]
        limits.check_packed_text(origin, ((part.compress_size, part.file_size) for part in parts))
        limits.check_bytes(origin, sum(part.file_size for part in parts))
        for part in parts:
            filled, rest = 0, b""
            with archive.open(part) as stream:
                for block in iter(partial(stream.read, _BLOCK_BYTES), b""):
                    if len(block) == _BLOCK_BYTES and b"<" not in block:
                        raise InputError(
                            f"{origin} is past the limit of {_CELL_CHARACTERS:,} characters in a "
                            "cell. Shorten that cell."
                        )
                    # A row that two blocks share may count twice, but is never missed.
                    block, rest = rest + block, block[-32:]
                    filled += sum(map(bool, map(_FILLED.search, block.split(b"row>"))))
                    found |= {sign for sign in signs if sign.search(block)}
            filled_rows += [filled] if filled else []
    return _Survey(filled_rows, _FORMULA in found, found == {_FORMULA, _TO_RECALCULATE})


def _choose_sheet(origin: str, sheets: list[Any], options: ReadOptions, expected: set[str]) -> Any:
    if len(sheets) == 1:
        return sheets[0]
    if options.sheet is not None:
        for sheet in sheets:
            if loose(sheet.title) == loose(options.sheet):
                return sheet
        raise unknown_name("sheet", options.sheet, [sheet.title for sheet in sheets], origin)
    heads = [read_head(_sheet_rows(origin, sheet), options) for sheet in sheets]
    scores = [(find_header(h, options, expected)[1], not all(map(is_blank, h))) for h in heads]
    best = [sheet for sheet, score in zip(sheets, scores, strict=True) if score == max(scores)]
    if len(best) > 1:
        titles = listing(sheet.title for sheet in best)
        raise InputError(f"{origin} has the sheets {titles}. Choose one with --sheet.")
    return best[0]


def _sheet_rows(
    origin: str, sheet: Any, most: int = 0, formulas: Any = None, is_stale: bool = False
) -> Iterator[Row]:
    """Each row up to its last value, until `most` rows had one: a format may run on for a million.

    formulas: the same sheet, opened to show those in place of their values.
    """
    from openpyxl.cell.read_only import EMPTY_CELL

    def cells_of(sheet: Any) -> Iterator[tuple]:
        sheet.reset_dimensions()  # the size that a sheet states for itself is often wrong
        return sheet.iter_rows()

    filled = spanned = characters = 0
    written = repeat(()) if formulas is None else cells_of(formulas)
    for row, as_written in zip(cells_of(sheet), written, strict=False):
        if (spanned := spanned + len(row)) > limits.MAX_CELLS:
            raise InputError(
                f"{origin} is past the limit of {limits.MAX_CELLS:,} cells (rows times columns), "
                "counting empty ones that have a format. Copy just the table to a new workbook."
            )
        texts = {}
        # One formatted cell in the last column pads its row with 16,000 others.
        for cell in compress(row, map(operator.is_not, row, repeat(EMPTY_CELL))):
            is_formula = bool(as_written) and as_written[cell.column - 1].data_type == "f"
            is_unset = cell.value is None or (is_stale and cell.value == 0)
            if is_formula and is_unset and cell.data_type == "n":
                texts[cell.column] = _UNCALCULATED
            elif cell.value is not None:
                texts[cell.column] = _text(cell)
        # A text is stored once however many cells repeat it.
        limits.check_bytes(origin, characters := characters + sum(map(len, texts.values())))
        yield [texts.get(column, "") for column in range(1, max(texts, default=0) + 1)]
        if set(texts.values()) - {"", _UNCALCULATED} and (filled := filled + 1) == most:
            return


def _text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, str):
        return _ESCAPE.sub(lambda found: chr(int(found[0][2:6], 16)), value)
    # The number 7 in the format 000 is shown, and meant, as 007.
    if type(value) is int and set(cell.number_format) == {"0"}:
        return str(value).zfill(len(cell.number_format))
    return unambiguous_text(value)


def _calculated(table: Table, options: ReadOptions, expected: set[str]) -> Table:
    """Refuses a formula without a value in any column that is, or may become, of use."""
    features_known = bool(expected - set(map(loose, options.roles)))
    ignored = set(map(table.find, options.ignore))
    has_values = np.zeros(len(table), bool)
    for column in table.columns:
        is_needed = loose(column.name) in expected if features_known else column not in ignored
        uncalculated = column.cells == _UNCALCULATED
        row = uncalculated.argmax() if uncalculated.any() else -1
        if (is_needed and row >= 0) or _UNCALCULATED in column.name:
            place = f"row {table.row_numbers[row]}, column {column.name!r}"
            raise InputError(
                f"{table.origin}, {'a name in the header' if row < 0 else place} is a formula "
                "whose value was never calculated. Open the file in a spreadsheet program and "
                "save it, or leave the column out with --ignore."
            )
        has_values |= (column.cells != "") & ~uncalculated
    # A formula is often filled down past the table's end.
    return table.take(np.flatnonzero(has_values))
