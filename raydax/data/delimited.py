"""Reading CSV and its relatives."""

import csv
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.csv

from raydax.data.grid import Row, find_header, grid_table, is_blank, read_head
from raydax.data.limits import check_size
from raydax.data.table import Table
from raydax.errors import InputError
from raydax.spec.reading import ReadOptions

_LARGE_FILE = 2_000_000
# The comma is last, since a file with another delimiter may have decimal commas in every row.
_DELIMITERS = ("\t", ";", "|", ",")


def read_delimited(path: Path, options: ReadOptions, expected: set[str]) -> Table:
    """`expected` are loose names that the header may hold."""
    given = {"tab": "\t", "\\t": "\t", "space": " "}.get(options.delimiter or "", options.delimiter)
    if given is not None and (len(given) != 1 or given in '"\r\n'):
        raise InputError(f"--delimiter {given!r}: give one character, 'tab' or 'space'.")

    def fitness(delimiter: str) -> tuple[int, bool]:
        try:
            head = read_head(_records(path, delimiter, options, strict=False), options)
        except InputError:
            return -1, False
        widths = [len(row) for row in head if not is_blank(row)][-3:]
        regular = len(set(widths)) == 1 and widths[0] > 1
        return find_header(head, options, expected)[1], regular or delimiter == given

    delimiter = max((given, *_DELIMITERS) if given else _DELIMITERS, key=fitness)
    bulk = None
    if path.stat().st_size > _LARGE_FILE and not options.encoding:
        bulk = partial(_read_in_bulk, path, delimiter)
    rows = _records(path, delimiter, options)
    return grid_table(str(path), rows, options, expected, delimiter, bulk)


def _read_in_bulk(path: Path, delimiter: str, skip: int, width: int) -> list[Any] | None:
    """Arrow is several times faster than `csv`, but cannot say where a file is irregular."""
    lines = 0
    with path.open("rb") as file:
        for block in iter(partial(file.read, 1 << 22), b""):
            lines += block.count(b"\n")
            ends_line = block.endswith(b"\n")
    rows = lines + (not ends_line) - skip
    # The surplus may be blank lines; reading row by row then gives the exact count.
    check_size(str(path), rows // 2, width)
    names = [str(i) for i in range(width)]
    try:
        table = pyarrow.csv.read_csv(
            path,
            pyarrow.csv.ReadOptions(
                use_threads=False, block_size=1 << 24, skip_rows=skip, column_names=names
            ),
            pyarrow.csv.ParseOptions(delimiter=delimiter),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
    except pa.ArrowInvalid:
        return None
    columns = table.columns
    ends = zip(columns[0].to_pylist(), columns[-1].to_pylist(), strict=True)
    # Blank rows, padding and quotes that swallow lines are left to `csv`.
    if len(table) != rows or any(not (a + b).strip() or b[:1] == " " for a, b in ends):
        return None
    check_size(str(path), rows, width)
    return columns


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
