"""Reading CSV and its relatives. `csv.reader` parses every file, whatever its size.

pandas and Arrow refuse or drop rows of another length, such as a title above the header.
"""

import csv
import io
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial
from itertools import islice
from typing import IO

import numpy as np

from raydax.errors import InputError
from raydax.io import limits
from raydax.io.grid import Row, find_header, grid_table, has_header, is_blank, read_head
from raydax.io.table import Column, Table, loose, text_cells
from raydax.spec.reading import ReadOptions

# csv's limit is one for the whole process, and its default refuses a long document in a cell.
csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_LINE))

# The comma is last, since a file with another delimiter may have decimal commas in every row.
_DELIMITERS = ("\t", ";", "|", ",")
# In C4.5's files a row may end with a point, a bar and its number.
_REMARK = r"\.\|\d+$"
_TWO_NUMBERS = re.compile(r"[-+]?\d*\.\d* +[-+.\d]|[-+]?\d+ +[-+]?\d*\.\d|\d+  +\d")


def read_delimited(
    origin: str,
    file: IO[bytes],
    options: ReadOptions,
    expected: set[str],
    plain: bool = False,
    top: int | None = None,
) -> Table:
    """`expected` are loose names that the header may hold.

    plain: as in the UCI repository, the file need have no header, and ? is an empty cell.
    top: how many rows to read, if not all.
    """
    given = {"tab": "\t", "\\t": "\t", "space": " "}.get(options.delimiter or "", options.delimiter)
    if given is not None and (len(given) != 1 or given in '"\r\n'):
        raise InputError(f"--delimiter {given!r}: give one character, 'tab' or 'space'.")

    @cache
    def head(delimiter: str) -> list[Row]:
        try:
            return read_head(_records(origin, file, delimiter, options, strict=False), options)
        except InputError:
            return []

    # A column's number may as well be the value of a cell.
    words = {name for name in expected if not (plain and name.isdigit())}
    delimiter = _best_delimiter(head, given, options, words)
    if plain and not given and _ends_in_remarks(head(",")):
        delimiter = ","
    if options.label and all(map(str.isdigit, expected)) and options.header_row is None:
        # The columns go by numbers, so a file without those numbers has no header.
        if features := expected - set(map(loose, options.roles)):
            plain |= not any(features <= set(map(loose, row)) for row in head(delimiter))
        elif not all(map(is_blank, head(delimiter))):
            plain |= not find_header(head(delimiter), options, expected)[1]
    if plain and options.header_row is None and not has_header(head(delimiter), expected):
        options = options.model_copy(update={"header_row": 0})
    rows = islice(_records(origin, file, delimiter, options), top)
    table = grid_table(origin, rows, options, expected, delimiter)
    if plain:
        table = replace(table, columns=list(map(_as_plain_data, table.columns)))
    return table.heeding(delimiter=delimiter == given, encoding=True)


def _best_delimiter(
    head: Callable[[str], list[Row]], given: str | None, options: ReadOptions, expected: set[str]
) -> str:
    def fitness(delimiter: str) -> tuple[int, bool]:
        widths = [len(row) for row in head(delimiter) if not is_blank(row)][-3:]
        regular = len(set(widths)) == 1 and widths[0] > 1
        matches = find_header(head(delimiter), options, expected)[1] if widths else -1
        return matches, regular or delimiter == given

    delimiter = max((given, *_DELIMITERS) if given else _DELIMITERS, key=fitness)
    # Blanks are in many cells, so they must fit better, not just as well.
    (matches, regular), (blank_matches, blank_regular) = fitness(delimiter), fitness(" ")
    in_doubt = delimiter == "\t" and given != "\t" and not matches
    unfit = in_doubt and (not regular or _is_padding(head("\t"), head(" ")))
    return " " if blank_regular and (blank_matches > matches or unfit) else delimiter


def _is_padding(by_tabs: list[Row], by_blanks: list[Row]) -> bool:
    """Whether tabs only line up a table that blanks divide: a few are doubled, or are spaces."""

    def widths(rows: list[Row]) -> set[int]:
        return {len("\t".join(row).rstrip().split("\t")) for row in rows if not is_blank(row)}

    joined = any(_TWO_NUMBERS.match(cell) for row in by_tabs for cell in row)
    return len(widths(by_blanks)) == 1 and (joined or len(widths(by_tabs)) > 1)


def _ends_in_remarks(rows: list[Row]) -> bool:
    return any(len(row) > 2 and re.search(_REMARK, row[-1]) for row in rows)


def _as_plain_data(column: Column) -> Column:
    cells = column.cells
    if re.search(_REMARK, column.text_at(0)):
        cells = text_cells([re.sub(_REMARK, ".", cell) for cell in cells])
    return replace(column, cells=np.where(np.strings.strip(cells) == "?", "", cells))


def text_lines(
    origin: str, file: IO[bytes], options: ReadOptions, errors: str = "strict"
) -> Iterator[str]:
    """From the file's start, each with its line end. The file stays open."""
    file.seek(0)
    try:
        text = io.TextIOWrapper(file, options.encoding or "utf-8-sig", errors, newline="")
    except LookupError as error:
        raise InputError(f"--encoding {options.encoding!r} is unknown. Try cp1252.") from error
    try:
        for line in iter(partial(text.readline, limits.MAX_LINE + 1), ""):
            limits.check_limit(origin, len(line), limits.MAX_LINE, "characters in a line")
            yield line
    except UnicodeError as error:
        raise encoding_error(origin, options) from error
    finally:
        if not file.closed:
            text.detach()


def encoding_error(origin: str, options: ReadOptions) -> InputError:
    return InputError(
        f"{origin} is not {options.encoding or 'UTF-8'} text. "
        "Name its encoding with --encoding, such as cp1252 or utf-16."
    )


def _as_csv(line: str, delimiter: str) -> str:
    """Without DOS's end mark or blanks after a quoted cell, and with R's \\" as the usual ""."""
    line = line.rstrip("\x1a")
    if delimiter == " ":
        line = line.replace("\t", " ").rstrip() + "\n"
    if '\\"' in line:
        as_usual, as_in_r = (
            '"' not in _quoted_cell(delimiter, inside).sub("", line)
            for inside in ('[^"]|""', r'\\"|[^"]')
        )
        line = line.replace('\\"', '""') if as_in_r and not as_usual else line
    if delimiter != " " and '" ' in line:
        line = _quoted_cell(delimiter, '[^"]|""').sub(r"\1", line)
    return line


@cache
def _quoted_cell(delimiter: str, inside: str) -> re.Pattern[str]:
    """A whole cell in quotation marks, and the blanks around it."""
    edge, blanks = rf"[^{re.escape(delimiter)}\r\n]", "" if delimiter == " " else " *+"
    return re.compile(rf'(?<!{edge})({blanks}"(?:{inside})*+"){blanks}(?!{edge})')


def _records(
    origin: str, file: IO[bytes], delimiter: str, options: ReadOptions, strict: bool = True
) -> Iterator[Row]:
    """A space as the delimiter stands for any run of spaces and tabs."""
    lines, number = (_as_csv(line, delimiter) for line in text_lines(origin, file, options)), 0
    try:
        for row in csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict):
            number += 1
            yield row
    except csv.Error as error:
        raise InputError(
            f"{origin}, row {number + 1}: {error}. Look for a stray quotation mark there."
        ) from error
