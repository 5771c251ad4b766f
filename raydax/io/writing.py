"""Writing files whole or not at all, and tables whose text stays text."""

import contextlib
import csv
import io
import itertools
import os
import re
import sys
import uuid
from pathlib import Path
from typing import TYPE_CHECKING, Any

from raydax.errors import printable

if TYPE_CHECKING:
    import pandas as pd

_SIGNED_NUMBER = r"[+-](\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?\s*\Z"
_FORMULA = re.compile(rf"\s*(?!{_SIGNED_NUMBER})(=|[+\-@].)", re.DOTALL)
_TEMPORARY = re.compile(r"\.(.+)\.[0-9a-f]{8}\.tmp")


def atomic_write(path: Path, data: bytes) -> None:
    """Replace the file at once: a reader, or a crash, sees the old content or all of the new."""
    temporary = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.tmp")
    try:
        with temporary.open("xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(path)
    except OSError as error:  # which names the temporary file, or none
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        with contextlib.suppress(OSError):
            temporary.unlink()


def meant_for(temporary: Path) -> Path | None:
    """The file that `atomic_write` was replacing, if this has the name of its temporary file."""
    found = _TEMPORARY.fullmatch(temporary.name)
    return temporary.parent / found[1] if found else None


def _unused(path: Path, word: str = "") -> Path:
    names = (path.with_stem(f"{path.stem}-{word}{n}") for n in itertools.count(1))
    return next(name for name in names if not os.path.lexists(name))


def set_aside(path: Path) -> Path:
    """Rename the file, as results.csv to results-kept-1.csv, so that its name is free."""
    return path.rename(_unused(path, "kept-"))


def as_csv(frame: "pd.DataFrame") -> bytes:
    text = frame.to_csv(index=False, lineterminator="\n")
    if "\r" in text:
        # Older Pythons leave a lone carriage return unquoted, which would split its row.
        text = frame.to_csv(index=False, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    return text.encode()


def print_csv(frame: "pd.DataFrame") -> None:
    """To standard output: a file's exact bytes, or for a terminal with control codes as text."""
    content = as_csv(frame)
    sys.stdout.flush()
    sys.stdout.buffer.write(
        printable(content.decode()).encode() if sys.stdout.isatty() else content
    )
    sys.stdout.flush()


def write_table(frame: "pd.DataFrame", path: Path) -> str | None:
    """Write exact values as CSV; return a notice if a spreadsheet would take one for a formula.

    In that case an .xlsx with text cells is written beside it, under a name that no file has.
    """
    atomic_write(path, as_csv(frame))
    formula = first_formula(frame)
    if formula is None:
        return None
    workbook = path.with_suffix(".xlsx")
    if os.path.lexists(workbook):
        workbook = _unused(workbook)
    atomic_write(workbook, as_workbook(frame))
    return formula_notice(path.name, formula, workbook.name)


def formula_notice(table: str, formula: str, workbook: str | None) -> str:
    remedy = f"open {workbook} there instead" if workbook else "import its columns there as text"
    return (
        f"{table} holds text that a spreadsheet would run as a formula, such as "
        f"{formula[:40]!r}: {remedy}."
    )


def is_formula(text: object) -> bool:
    return isinstance(text, str) and bool(_FORMULA.match(text))


def first_formula(frame: "pd.DataFrame") -> str | None:
    """The first header or text cell that a spreadsheet would read as a formula."""
    texts = frame.select_dtypes(exclude=["number", "bool"]).to_numpy().ravel()
    return next(map(str, filter(is_formula, (*frame.columns, *texts))), None)


def as_workbook(frame: "pd.DataFrame", **further: "pd.DataFrame") -> bytes:
    """`further` sheets go by their names."""
    from openpyxl import Workbook
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell

    book = Workbook(write_only=True)

    def cell(value: Any) -> Any:
        if not isinstance(value, str):
            return value
        escaped = ILLEGAL_CHARACTERS_RE.sub(lambda found: f"_x{ord(found[0]):04X}_", value)
        text = WriteOnlyCell(sheet, escaped)
        text.data_type = "s"
        return text

    for title, table in {"Sheet": frame, **further}.items():
        sheet = book.create_sheet(title)
        for row in (table.columns, *table.astype(object).where(table.notna(), None).to_numpy()):
            sheet.append([cell(value) for value in row])
    buffer = io.BytesIO()
    book.save(buffer)
    return buffer.getvalue()
