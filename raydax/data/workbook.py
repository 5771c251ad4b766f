"""Reading a sheet of an .xlsx file."""

import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from raydax.data.grid import Row, find_header, grid_table, is_blank, read_head
from raydax.data.numbers import unambiguous_text
from raydax.data.table import Table, listing, loose
from raydax.errors import InputError, unknown_name
from raydax.spec.reading import ReadOptions


def read_workbook(path: Path, options: ReadOptions, expected: set[str]) -> Table:
    from openpyxl import load_workbook

    with warnings.catch_warnings(), path.open("rb") as file:
        warnings.filterwarnings("ignore", module="openpyxl")
        book = load_workbook(file, read_only=True, data_only=True)
        sheet = _choose_sheet(path, book.worksheets, options, expected)
        origin = f"{path}, sheet {sheet.title!r}" if len(book.worksheets) > 1 else str(path)
        return grid_table(origin, _sheet_rows(sheet), options, expected, None)


def _choose_sheet(path: Path, sheets: list[Any], options: ReadOptions, expected: set[str]) -> Any:
    if len(sheets) == 1:
        return sheets[0]
    if options.sheet is not None:
        for sheet in sheets:
            if loose(sheet.title) == loose(options.sheet):
                return sheet
        raise unknown_name("sheet", options.sheet, [sheet.title for sheet in sheets], str(path))
    heads = [read_head(_sheet_rows(sheet), options) for sheet in sheets]
    scores = [(find_header(h, options, expected)[1], not all(map(is_blank, h))) for h in heads]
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
