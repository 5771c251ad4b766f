"""Questions for a colleague: each row's own values, as CSV, a workbook or a page."""

import base64
import hashlib
import io
from dataclasses import dataclass
from importlib import resources
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
import pandas as pd

from raydax.engine.problem import Problem
from raydax.errors import InputError, as_called, warn
from raydax.io.files import read_file
from raydax.io.numbers import read_number
from raydax.io.pictures import thumbnail
from raydax.io.table import Column, cell_text, counted, loose
from raydax.io.writing import as_csv, as_workbook, atomic_write, first_formula, print_csv, set_aside
from raydax.label.interview import show, target_as_given
from raydax.label.sheet import ASKED_FOR, LABEL, ROW, Sheet
from raydax.spec.reading import ReadOptions

FORMATS = (".csv", ".xlsx", ".html")
# Nobody reads more, and a spreadsheet's cell holds little more.
MOST_COLUMNS, MOST_CHARACTERS = 200, 20_000
PICTURE_PIXELS = 160
_PAGE_MARK = b'<meta name="generator" content="raydax questions">'


def check_output(path: Path | None) -> None:
    """Questions replace only other questions."""
    if path is None:
        return
    if path.suffix.lower() not in FORMATS:
        raise InputError(f"--output {path}: its name must end in {', '.join(FORMATS)}")
    if not path.parent.is_dir():
        raise InputError(f"--output {path}: there is no folder {path.parent}")
    _holds_answers(path)


def _holds_answers(path: Path) -> bool:
    if not path.exists() or (path.is_file() and not path.stat().st_size):
        return False
    if path.is_file() and path.suffix.lower() == ".html":
        if _PAGE_MARK in path.read_bytes():
            return False
    elif path.is_file():
        table = read_file(path, ReadOptions(), [ROW, LABEL, ASKED_FOR])
        if table.find(ASKED_FOR):
            answers = (column for column in table.columns if loose(column.name).startswith(LABEL))
            return any(any(column.distinct()[0]) for column in answers)
    raise InputError(f"--output {path} exists, and holds no questions. Give another name.")


@dataclass(frozen=True, eq=False)
class Questions:
    """blank: the `sheet`'s table of the `rows`. classes: as text; None for quantities.

    command: that which reads the answers.
    """

    problem: Problem
    sheet: Sheet
    rows: np.ndarray
    blank: pd.DataFrame
    classes: np.ndarray | None
    command: str

    def write(self, path: Path | None) -> None:
        """By the file's extension; without one, as CSV to standard output."""
        columns = self._columns()
        if path is None:
            print_table(self._table(columns))
            return
        forms = {".csv": self._csv, ".xlsx": self._workbook, ".html": self._page}
        content = forms[path.suffix.lower()](columns)
        if _holds_answers(path):
            warn(f"{path} held answers, so it is kept as {set_aside(path)}.")
        atomic_write(path, content)
        answers = "the file that it saves" if path.suffix.lower() == ".html" else "that file"
        show(f"Wrote {counted(len(self.rows), 'question')} to {path}.")
        show(f"Once they are answered, give {answers} to `{as_called(self.command)} RUN FILE`.")

    def _columns(self) -> list[Column]:
        """The target's, but for those that the sheet has, and the incumbent's guess."""
        table, options, own = target_as_given(self.problem), self.problem.options, self.problem.own
        assert own is not None
        hidden = filter(None, (options.id, options.domain, *options.incumbent))
        unread = (name for name in hidden if name not in own.encoder.columns)
        columns = table.without(map(table.find, unread)).columns
        if len(columns) > MOST_COLUMNS:
            warn(f"The questions show {MOST_COLUMNS} of the target's {len(columns):,} columns.")
            kinds = own.encoder.columns
            columns.sort(key=lambda column: kinds.get(column.name) == "number")
        return columns[:MOST_COLUMNS]

    def _cells(self, column: Column) -> list[str]:
        texts = map(column.text_at, self.rows.tolist())
        return [t if len(t) <= MOST_CHARACTERS else f"{t[:MOST_CHARACTERS]}…" for t in texts]

    def _pictures(self, column: Column) -> list[bytes | None]:
        return [thumbnail(column, row) for row in self.rows.tolist()]

    def _table(self, columns: list[Column]) -> pd.DataFrame:
        taken, values = set(map(loose, [*self.blank, *self.sheet.prediction_names])), {}
        for column in columns:
            name = column.name
            while loose(name) in taken:
                name = f"value_{name}"
            taken.add(loose(name))
            values[name] = self._cells(column)
        return pd.concat([self.blank, pd.DataFrame(values)], axis=1)

    def _csv(self, columns: list[Column]) -> bytes:
        _warn_of_formulas(table := self._table(columns))
        return as_csv(table)

    def _workbook(self, columns: list[Column]) -> bytes:
        from openpyxl import load_workbook
        from openpyxl.drawing.image import Image
        from openpyxl.styles import Alignment, Font, PatternFill
        from openpyxl.worksheet.datavalidation import DataValidation

        table = self._table(columns)
        values = table.iloc[:, self.blank.shape[1] :].map(_as_number)
        front = self.blank.drop(columns=[*self.sheet.prediction_names, ASKED_FOR], errors="ignore")
        table = pd.concat([front, values, self.blank[ASKED_FOR]], axis=1).replace("", None)
        sheets = {}
        if self.classes is None:
            rule = DataValidation("decimal", "-1E+300", "1E+300", error="Give a number.")
        else:
            sheets["classes"] = pd.DataFrame({"class": list(map(cell_text, self.classes))})
            rule = DataValidation("list", f"classes!$A$2:$A${len(self.classes) + 1}")
            rule.errorStyle, rule.error = "warning", "That is not in the list. Is it a new class?"
        rule.allow_blank = rule.showErrorMessage = True
        book = load_workbook(io.BytesIO(as_workbook(table, **sheets)))
        sheet = book.worksheets[0]
        sheet.add_data_validation(rule)
        sheet.freeze_panes = sheet.cell(2, front.shape[1] + 1)
        for name, (head, *cells) in zip(table, sheet.iter_cols(), strict=True):
            head.font = Font(bold=True)
            longest = max(len(str(cell.value or "")) for cell in (head, *cells))
            width = 20 if name in self.sheet.label_names else min(longest + 3, 70)
            sheet.column_dimensions[head.column_letter].width = width
            for cell in cells:
                cell.alignment = Alignment(vertical="top", wrap_text=longest > width)
                if name in self.sheet.label_names:
                    cell.fill = PatternFill("solid", fgColor="FFF6E0")
                    cell.number_format = "General" if self.classes is None else "@"
                    rule.add(cell)
        for place, column in enumerate(columns, front.shape[1] + 1):
            for line, picture in enumerate(self._pictures(column), 2):
                if picture:
                    image, cell = Image(io.BytesIO(picture)), sheet.cell(line, place)
                    scale = PICTURE_PIXELS / max(image.width, image.height)
                    image.width, image.height = scale * image.width, scale * image.height
                    sheet.add_image(image, cell.coordinate)
                    sheet.row_dimensions[line].height = 0.8 * PICTURE_PIXELS
                    sheet.column_dimensions[cell.column_letter].width = PICTURE_PIXELS / 6
        book.save(content := io.BytesIO())
        return content.getvalue()

    def _page(self, columns: list[Column]) -> bytes:
        def shown(column: Column) -> list[Any]:
            pictures = (p and base64.b64encode(p).decode() for p in self._pictures(column))
            cells = zip(self._cells(column), pictures, strict=True)
            return [{"picture": picture} if picture else text for text, picture in cells]

        sheet, stamp = self.sheet, self.blank[ASKED_FOR][0]
        values = [[column.name, shown(column)] for column in columns]
        if sheet.ids is not None:
            values.insert(0, [str(sheet.options.id), list(map(cell_text, sheet.ids[self.rows]))])
        asked = {
            "key": hashlib.sha256(f"{stamp} {self.rows.tolist()}".encode()).hexdigest(),
            "header": [ROW, *sheet.label_names, ASKED_FOR],
            "stamp": stamp,
            "command": self.command,
            "rows": (self.rows + 1).tolist(),
            "values": values,
            "outputs": sheet.options.label or sheet.label_names,
            "classes": None if self.classes is None else list(map(cell_text, self.classes)),
            "numeric": self.classes is None or self.classes.dtype.kind != "U",
        }
        template = resources.files(__package__).joinpath("questions.html").read_text("utf-8")
        page = jinja2.Environment(autoescape=True).from_string(template)
        return page.render(asked=asked, title=stamp.rpartition(" #")[0]).encode()


def print_table(table: pd.DataFrame) -> None:
    print_csv(table)
    _warn_of_formulas(table)


def _warn_of_formulas(table: pd.DataFrame) -> None:
    if formula := first_formula(table):
        warn(f"a spreadsheet would run {formula[:40]!r} as a formula; use --output FILE.xlsx")


def _as_number(text: str) -> Any:
    """Only where a spreadsheet shows it just as it was written, unlike 007 or 1.10."""
    number = read_number(text, ".")
    plain = number is not None and np.isfinite(number) and len(text) < 12
    return number if plain and cell_text(number) == text else text
