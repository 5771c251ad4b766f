"""Finding the table in a grid of cells that a person laid out: its header, names and rows.

pandas and Arrow must be told where the header is, and keep no row's place for a message.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, dropwhile, islice, zip_longest

import numpy as np

from raydax.errors import InputError
from raydax.io.limits import check_blank_rows, check_size
from raydax.io.numbers import is_number
from raydax.io.table import Column, Table, counted, listing, loose, text_cells, tidy
from raydax.spec.reading import ReadOptions

Row = list[str]

_HEAD_ROWS = 50
_HEAD_CELLS = 50_000
_ROW_NAMES = "column 1"
_NUMERIC = re.compile(r"[-+.,\deE]*\d")
_FRACTION = re.compile(r"[-+]?\d*[.,]\d+([eE][-+]?\d+)?")
_BLOCK_CELLS = 200_000
_UNIT = re.compile(r"[-–—]|\[\D*\]|\(\D*\)")
_TOTAL = re.compile(r"(grand |sub)?totals?:?|sum|summe|gesamt|average")


def grid_table(
    origin: str,
    rows: Iterator[Row],
    options: ReadOptions,
    expected: set[str],
    delimiter: str | None,
) -> Table:
    """`expected` are loose names that the header may hold. A sheet has no `delimiter`."""
    head = read_head(rows, options)
    if all(map(is_blank, head)):
        raise InputError(f"{origin} is empty, or has only blank rows at its top.")
    start, matches = find_header(head, options, expected)
    if options.samples_in == "columns" and options.header_row != 0 and matches < 2:
        head = list(_within_limits(origin, chain(head, rows)))
        if turned := _turned_rows(head, expected, matches, delimiter):
            origin += " (each column read as a row)"
            plain = options.model_copy(update={"samples_in": None, "header_row": None})
            return replace(grid_table(origin, turned, plain, expected, delimiter), turned=True)
    heeded, notes, has_row_names = options.header_row in (0, start + 1), [], False
    if options.header_row == 0:
        start = _below_remarks(head) if delimiter else start
        width = max(i + 1 for row in head[start:] for i, cell in enumerate(row) if cell.strip())
        names = _numbered_names(width, options, expected)
        notes.append(f"{origin} has no header, so its columns are named {listing(names, 3)}.")
        if not all(map(is_blank, head[:start])):
            notes.append(f"{origin}: skipped the remarks above row {start + 1}.")
    else:
        names = [tidy(cell) for cell in head[start]]
        widths = {len(row) for row in head[start + 1 :] if row}
        if delimiter == " " and names[:1] == ["#"] and widths == {len(names) - 1}:
            del names[0]  # as numpy.savetxt and gnuplot mark a header
        if has_row_names := bool(delimiter) and _lacks_first_name(head[start:], expected):
            names.insert(0, "")
        elif delimiter and _is_one_short(head[start:]):
            notes.append(_of_empty_ends(origin, head[start:], options, expected))
        while names and not names[-1]:
            names.pop()
        if not matches:
            _check_header(origin, names, start + 1)
        if not all(map(is_blank, head[:start])):
            notes.append(f"{origin}: the header is row {start + 1}; what is above it was skipped.")
        start += 1
    check_size(origin, 0, len(names))
    numbers: list[int] = []
    body = enumerate(chain(head[start:], rows), start + 1)
    cells = transposed(_full_rows(origin, body, len(names), delimiter, numbers), len(names))
    columns = [
        Column(name or f"column {i + 1}", column, typed=False)
        for i, (name, column) in enumerate(zip(names, cells, strict=True))
        if name or not is_blank(column.tolist())
    ]
    if has_row_names and _ROW_NAMES not in {*expected, *map(loose, options.ignore)}:
        del columns[0]
        notes.append(
            f"{origin}: the header is one cell short, so each row's first cell is its name. "
            f"--id {_ROW_NAMES!r} copies it to the predictions."
        )
    columns, renamings = told_apart(origin, columns, options, expected)
    notes += renamings
    if numbers and (blank := numbers[-1] - numbers[0] + 1 - len(numbers)):
        notes.append(f"{origin}: skipped {counted(blank, 'blank row')}.")
    table = Table(origin, columns, np.array(numbers), delimiter=delimiter, notes=tuple(notes))
    _refuse_totals(table)
    _refuse_units(table)
    return table.heeding(header_row=heeded)


def _within_limits(origin: str, rows: Iterable[Row]) -> Iterator[Row]:
    cells = 0
    for count, row in enumerate(rows):
        check_size(origin, count, 0, cells := cells + len(row))
        yield row


def _full_rows(
    origin: str,
    rows: Iterable[tuple[int, Row]],
    width: int,
    delimiter: str | None,
    numbers: list[int],
) -> Iterator[Row]:
    """The rows that are not blank, each `width` long; their numbers are added to `numbers`."""
    for number, row in rows:
        if is_blank(row):
            check_blank_rows(origin, number - len(numbers))
            continue
        if len(row) != width:
            # A sheet leaves out its empty cells, but a short line of text has lost some.
            if not is_blank(row[width:]) or (delimiter and len(row) < width):
                hint = f" If the first column has no name, give {_ROW_NAMES!r} as --label or --id."
                raise InputError(
                    f"{origin}, row {number} has {counted(len(row), 'cell')} but the header has "
                    f"{width:,}. Correct the row (it starts with {listing(row[:1])}), "
                    "or check --header-row and --delimiter."
                    + (hint if delimiter and not numbers and len(row) == width + 1 else "")
                )
            row = row[:width] + [""] * (width - len(row))
        numbers.append(number)
        if len(numbers) % 100 == 1:
            check_size(origin, len(numbers), width)
        yield row
    check_size(origin, len(numbers), width)


def transposed(rows: Iterator[Row], width: int) -> list[np.ndarray]:
    """`text_cells`, built a block at a time: Python's strings take several times the memory."""
    parts = [[text_cells([])] for _ in range(width)]
    height = max(128, _BLOCK_CELLS // width)
    while flat := list(chain.from_iterable(islice(rows, height))):
        for i, part in enumerate(parts):
            part.append(text_cells(flat[i::width]))
    return [np.concatenate(parts.pop(0)) for _ in range(width)]


def _refuse_totals(table: Table) -> None:
    last = len(table) - 1
    column = next(column for column in table.columns if column.text_at(last).strip())
    text = column.text_at(last)
    if last > 1 and _TOTAL.fullmatch(loose(text)) and column.cells.tolist().count(text) == 1:
        raise table.fault(column, last, "starts a row of totals, which is no sample. Delete it.")


def _refuse_units(table: Table) -> None:
    """Other rows of units are refused as text among numbers; dashes would pass as empty cells."""
    filled = [column for column in table.columns if column.text_at(0).strip()]
    if len(filled) > 1 and all(_UNIT.fullmatch(column.text_at(0).strip()) for column in filled):
        raise table.fault(filled[0], 0, "starts a row of units, which is no sample. Delete it.")


def is_blank(row: Row) -> bool:
    return not any(map(str.strip, row))


def read_head(rows: Iterator[Row], options: ReadOptions) -> list[Row]:
    head, cells = [], 0
    for row in rows:
        head.append(row)
        cells += len(row)
        enough = len(head) >= _HEAD_ROWS or (cells > _HEAD_CELLS and len(head) > 2)
        if enough and len(head) >= (options.header_row or 0):
            break
    return head


def find_header(head: list[Row], options: ReadOptions, expected: set[str]) -> tuple[int, int]:
    """The index of the header, or of the first row if there is none; the expected names in it."""
    if options.header_row == 0 or not head:
        return next((i for i, row in enumerate(head) if not is_blank(row)), 0), 0
    filled = [sum(map(bool, map(str.strip, row))) for row in head]
    wide = [i for i, count in enumerate(filled) if 2 * count > max(filled)] or [0]
    matches = [_names_in(row, expected, i == wide[0]) for i, row in enumerate(head)]
    if options.header_row and options.header_row <= len(head):
        stated = options.header_row - 1
        # The option serves every file of a search, and not all of them need it.
        if matches[stated] or not any(matches):
            return stated, matches[stated]
    index = max(wide, key=matches.__getitem__)
    return index, matches[index]


def _names_in(row: Row, expected: set[str], is_first: bool) -> int:
    """A column's number may as well be a value, unless the first row holds no other numbers."""
    cells = list(map(loose, row))
    found = expected.intersection(cells)
    if not found or not found <= (places := set(map(str, range(len(row) + 2)))):
        return len(found)
    numbers = list(filter(_NUMERIC.fullmatch, cells))
    return len(found) if is_first and len(places.intersection(numbers)) == len(numbers) else 0


def _check_header(origin: str, names: list[str], number: int) -> None:
    """Say why a header that has none of the expected names may be no header at all."""
    if names and re.match(r"[-+.\d]+\s+\d+:", " ".join(names)):
        raise InputError(f"{origin} looks like svmlight. Give --format svmlight.")
    numeric = sum(bool(_NUMERIC.fullmatch(name)) for name in names)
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


def has_header(head: list[Row], expected: set[str]) -> bool:
    """Whether a row holds an expected name, or holds only words above rows with numbers."""
    width = max(map(len, head), default=0)
    # Where the file lacks the label's column, the last feature's number is past its width.
    names = expected - {str(number) for number in range(1, width + 2)}
    if any(names.intersection(map(loose, row)) for row in head):
        return True
    numbers = [
        any(is_number(cell) or cell == "?" for cell in row)
        for row in head
        if len(row) >= width - 1 and len(row) > 1
    ]
    return len(numbers) > 1 and not numbers[0] and all(numbers[1:])


def _below_remarks(head: list[Row]) -> int:
    """The index of the first row of data, in a text without a header."""
    width = len(next(row for row in reversed(head) if not is_blank(row)))
    return next(
        index
        for index, row in enumerate(head)
        if not is_blank(row)
        and (len(row) == width or not (len(row) == 1 or row[0].startswith(tuple("#%|;"))))
    )


def _numbered_names(width: int, options: ReadOptions, expected: set[str]) -> list[str]:
    """Names for columns without any. Rows that come without labels keep the source's numbers."""
    labels = set(map(loose, options.label))
    full = [str(i + 1) for i in range(width + len(labels))]
    if full and full[-1] in expected - labels and labels <= set(full):
        return [name for name in full if name not in labels]
    return full[:width]


def _is_one_short(rows: list[Row]) -> bool:
    """Whether the header, `rows[0]`, has one cell fewer than every other row."""
    return {len(row) for row in rows[1:] if not is_blank(row)} == {len(rows[0]) + 1}


def _lacks_first_name(rows: list[Row], expected: set[str]) -> bool:
    """Whether the header, `rows[0]`, is as R writes it: with no cell above the rows' names."""
    body = [row for row in rows[1:] if not is_blank(row)]
    if not _is_one_short(rows):
        return False
    if is_blank([row[-1] for row in body]):  # as likely, each row ends with a delimiter
        return _ROW_NAMES in expected and loose(rows[0][0]) not in ("", _ROW_NAMES)
    # Names differ and are no measurements. Otherwise it is as likely that another name is lacking.
    firsts = [row[0] for row in body]
    fractions = sum(bool(_FRACTION.fullmatch(first)) for first in firsts)
    return _ROW_NAMES in expected or (len(set(firsts)) == len(body) > 2 * fractions)


def _of_empty_ends(origin: str, rows: list[Row], options: ReadOptions, expected: set[str]) -> str:
    """A note on rows that are one empty cell longer than the header, `rows[0]`.

    R writes such rows too, with their numbers in front, when the last column has no labels yet.
    """
    doubt = (
        f"{origin}: each row ends with an empty cell that the header lacks. If instead each "
        f"starts with its name, as in R's tables, give --id {_ROW_NAMES!r}."
    )
    firsts = [row[0].strip() for row in rows[1:] if not is_blank(row)]
    numbers = [int(first) for first in firsts if first.isdecimal()]
    count_up = len(firsts) > 2 and firsts == list(map(str, sorted(set(numbers))))
    features = expected - set(map(loose, options.roles))
    if count_up and loose(rows[0][0]) in features and loose(rows[0][-1]) in expected - features:
        raise InputError(f"{doubt} Otherwise end the header with a delimiter too.")
    return doubt


def _turned_rows(
    rows: list[Row], expected: set[str], across: int, delimiter: str | None
) -> Iterator[Row] | None:
    """The grid's columns as rows, if its first column is a better header than its best row.

    `across` is the number of expected names in that row.
    """
    rows = [row for row in rows if not is_blank(row)]
    if delimiter and _lacks_first_name(rows, set()):
        rows[0] = ["", *rows[0]]
    width = max(map(len, rows))
    rows = list(dropwhile(lambda row: 2 * len(row) <= width, rows))
    firsts = [loose(row[0]) for row in rows]
    down = len(expected.intersection(firsts))
    # One name may be in both. Then classes below it would repeat, and quantities be numbers.
    are_names = len(set(firsts)) == len(firsts) and not any(map(_NUMERIC.fullmatch, firsts))
    if down < across or (down == across and not (down and are_names)):
        return None
    if delimiter and len(widths := set(map(len, rows))) > 1:
        raise ValueError(f"its rows have from {min(widths):,} to {max(widths):,} cells")
    return map(list, zip_longest(*rows, fillvalue=""))


def told_apart(
    origin: str, columns: list[Column], options: ReadOptions, expected: set[str]
) -> tuple[list[Column], list[str]]:
    """The columns, with later ones of a name as NAME.1, NAME.2 and so on; and notes on that.

    Only their order tells such columns apart, and two files may differ in it. So where they are
    numbers or have a role, the user must say what is meant.
    """
    by_name = defaultdict(list)
    for column in columns:
        by_name[column.name].append(column)
    roles, ignored = set(map(loose, options.roles)), set(map(loose, options.ignore))
    mentioned = expected | ignored | set(map(loose, options.categorical))
    in_source = expected - roles
    renamed: dict[Column, Column | None] = {}
    notes = []
    for name, copies in by_name.items():
        if len(copies) == 1:
            continue
        key, numbers = loose(name), range(1, len(columns) + 1)
        free = (f"{name}.{n}" for n in numbers if f"{name}.{n}" not in by_name)
        later = {c: replace(c, name=new) for c, new in zip(copies[1:], free, strict=False)}
        names = [column.name for column in later.values()]
        kept = {c: new for c, new in later.items() if loose(new.name) in mentioned}
        if key in ignored:
            renamed |= dict.fromkeys(later) | kept
            continue
        is_feature = key in in_source or not in_source
        if not kept and (key in roles or (is_feature and all(map(_has_numbers, copies)))):
            raise InputError(
                f"{origin}: several columns are named {name!r}. Rename them, or leave them all "
                f"out with --ignore. In an option, the later ones are {listing(names, 3)}, so "
                f"--ignore {names[0]!r} keeps the first."
            )
        renamed |= later
        notes.append(f"{origin}: after the first, columns named {name!r} are {listing(names, 3)}.")
    return [new for column in columns if (new := renamed.get(column, column))], notes[:3]


def _has_numbers(column: Column) -> bool:
    cells = column.cells[:20].tolist() if column.is_text else ["0"]
    return any(map(is_number, cells))
