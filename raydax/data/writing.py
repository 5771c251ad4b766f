"""Writing files whole or not at all, and tables whose text stays text."""

import csv
import io
import os
import re
import uuid
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

_SIGNED_NUMBER = r"[+-](\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?\s*\Z"
_FORMULA = re.compile(rf"\s*(?!{_SIGNED_NUMBER})(=|[+\-@].)", re.DOTALL)


def atomic_write(path: Path, data: bytes) -> None:
    """Replace the file at once: a reader, or a crash, sees the old content or all of the new."""
    temporary = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.tmp")
    try:
        with temporary.open("xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def write_table(frame: "pd.DataFrame", path: Path) -> str | None:
    """Write exact values as CSV; return a notice if a spreadsheet would take one for a formula.

    In that case an .xlsx with text cells is written beside it.
    """
    text = frame.to_csv(index=False, lineterminator="\n")
    if "\r" in text:
        # Older Pythons leave a lone carriage return unquoted, which would split its row.
        text = frame.to_csv(index=False, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    atomic_write(path, text.encode())
    formula = first_formula(frame)
    if formula is None:
        return None
    workbook = path.with_suffix(".xlsx")
    atomic_write(workbook, _as_workbook(frame))
    return (
        f"{path.name} holds text that a spreadsheet would run as a formula, such as "
        f"{formula[:40]!r}: open {workbook.name} there instead."
    )


def first_formula(frame: "pd.DataFrame") -> str | None:
    """The first header or text cell that a spreadsheet would read as a formula."""
    texts = frame.select_dtypes(exclude=["number", "bool"]).to_numpy().ravel()
    for text in (*frame.columns, *texts):
        if isinstance(text, str) and _FORMULA.match(text):
            return str(text)
    return None


def _as_workbook(frame: "pd.DataFrame") -> bytes:
    from openpyxl import Workbook
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell

    book = Workbook(write_only=True)
    sheet = book.create_sheet()

    def cell(value: Any) -> Any:
        if not isinstance(value, str):
            return value
        escaped = ILLEGAL_CHARACTERS_RE.sub(lambda found: f"_x{ord(found[0]):04X}_", value)
        text = WriteOnlyCell(sheet, escaped)
        text.data_type = "s"
        return text

    rows = frame.astype(object).where(frame.notna(), None).to_numpy()
    for row in (frame.columns, *rows):
        sheet.append([cell(value) for value in row])
    buffer = io.BytesIO()
    book.save(buffer)
    return buffer.getvalue()
