"""The table that `--ask` prints, and reading it back once it is filled in."""

import hashlib
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from raydax.assessment.draws import AuditRecord
from raydax.engine.runs import Run
from raydax.errors import InputError, unknown_name, warn
from raydax.features.categories import Vocabulary, spelling_key
from raydax.io.files import read_file
from raydax.io.table import Column, Table, cell_text, listing, loose, tidy
from raydax.io.unheeded import heeded_by, unheeded_reading
from raydax.spec.reading import ReadOptions
from raydax.store.targets import listed_name, stored_name
from raydax.teaching.answers import Labels, classes_with
from raydax.teaching.given import labels_in, new_classes
from raydax.trials.pair import Pair

ROW, PREDICTION, LABEL, ASKED_FOR = "row", "prediction", "label", "asked_for"


def target_asked_about(path: Path, reading: dict[str, Any]) -> str:
    """The name of the target whose questions these are; empty if the file does not say."""
    table = read_file(path, ReadOptions(**reading), [ROW, LABEL, ASKED_FOR])
    stamps = map(column.text_at, range(len(table))) if (column := table.find(ASKED_FOR)) else ()
    return next(filter(None, stamps), "").rpartition(" #")[0]


class Sheet:
    """ids: the target's, if it has any. size: its rows. options: the search's.

    stamp: the target's name, and a fingerprint of its rows and of the source's labels, so that no
    other search learns the answers. An audit's questions add a hyphen and their draw's name.
    """

    def __init__(self, run: Run) -> None:
        assert run.problem.own is not None
        pair, options, manifest = run.committee.pair, run.problem.options, run.search.manifest
        self.pair, self.options, self.ids = pair, options, run.problem.own.ids
        source, target = manifest.domains["source"], manifest.domains["target"]
        asking = f"{source.labels} {target.features}".encode()
        self.size, self.fingerprint = target.rows, hashlib.sha256(asking).hexdigest()[:8]
        self.stamp = f"{listed_name(stored_name(manifest))} #{self.fingerprint}"
        outputs = pair.source_labels.shape[1] if pair.regression else 1
        names = options.label if len(options.label) == outputs else range(outputs)
        self.suffixes = [f"_{name}" for name in names] if outputs > 1 else [""]
        self.label_names = [LABEL + suffix for suffix in self.suffixes]
        self.prediction_names = [PREDICTION + suffix for suffix in self.suffixes]
        taken = {ROW, ASKED_FOR, *self.label_names, *self.prediction_names}
        name = str(options.id)
        self.id_name = f"id_{name}" if loose(name) in taken else name

    def blank(
        self, rows: np.ndarray, predicted: pd.DataFrame | None = None, draw: str | None = None
    ) -> pd.DataFrame:
        """`predicted`: those rows of predictions.csv. An audit shows none."""
        columns: dict[str, Any] = {ROW: rows + 1}
        if self.ids is not None:
            columns[self.id_name] = self.ids[rows]
        if predicted is not None:
            columns |= {name: predicted[name].to_numpy() for name in self.prediction_names}
        stamp = f"{self.stamp}-{draw}" if draw else self.stamp
        return pd.DataFrame(columns | dict.fromkeys(self.label_names, "") | {ASKED_FOR: stamp})

    def read(
        self,
        path: Path,
        reading: dict[str, Any],
        earlier: Labels,
        new: bool,
        audit: AuditRecord | None = None,
    ) -> Labels:
        """The file's labels, or an error and none of them. `new` allows classes not yet known.

        With an `audit`, they must be of the rows that it drew.
        """
        expected = [ROW, self.id_name, *self.label_names, *self.options.label]
        options = ReadOptions(unlabelled=self.options.unlabelled, **reading)
        table = read_file(path, options, expected)
        for warning in unheeded_reading(reading, heeded_by(table, options)):
            warn(warning)
        self._check_stamps(table, audit)
        values = self.labels_of(table, options, earlier, new)
        row_of, labels, lines = self.finder(table), {}, {}  # type: ignore[var-annotated]
        drawn = audit.drawn if audit else None
        for line in (line for line, value in enumerate(values) if value is not None):
            row = row_of(line)
            if drawn is not None and row not in drawn:
                raise InputError(
                    f"{table.origin}, row {table.row_numbers[line]}: {self.name(row)} was not "
                    "drawn for the audit, and only rows drawn at random can judge the model."
                )
            first = lines.setdefault(row, line)
            if labels.setdefault(row, values[line]) != values[line]:
                raise InputError(
                    f"{table.origin}, rows {table.row_numbers[first]} and "
                    f"{table.row_numbers[line]}: {self.name(row)} has two labels, "
                    f"{listing([labels[row], values[line]])}. Keep one."
                )
        return labels

    def labels_of(
        self, table: Table, options: ReadOptions, earlier: Labels, new: bool
    ) -> list[Any]:
        """Each line's label, or None."""
        columns = table.carried or self._label_columns(table)
        values = labels_in(table, columns, self.pair, earlier, options)
        if not new and (unknown := new_classes(values, self.pair, earlier)):
            place = f"{table.origin}, row {table.row_numbers[values.index(unknown[0])]}"
            problem = misspelt(unknown[0], self.pair, earlier, place)
            raise InputError(f"{problem} If it is a new class, give --new-classes.")
        if all(value is None for value in values):
            raise InputError(
                f"{table.origin}: the column {columns[0].name!r} is empty. Fill it in."
            )
        return values

    def name(self, row: int) -> str:
        named = "" if self.ids is None else f" ({self.options.id} {listing([self.ids[row]])})"
        return f"the target's row {row + 1}{named}"

    def _check_stamps(self, table: Table, audit: AuditRecord | None) -> None:
        if (column := table.find(ASKED_FOR)) is None:
            return
        for line in range(len(table)):
            if not (stamp := column.text_at(line).strip()):
                continue
            fingerprint, _, draw = stamp.rpartition("#")[2].partition("-")
            if fingerprint != self.fingerprint:
                raise table.fault(
                    column,
                    line,
                    f"is another search than this one, {self.stamp!r}. Give the RUN and the "
                    "--target that asked; or, if both surely ask the same, delete the column.",
                )
            if audit and draw not in audit.stamps:
                cause = (
                    "another draw than this audit's" if draw else "`label`, not of a random draw"
                )
                remedy = "Give the answers to the questions of the latest `audit --ask`."
                raise table.fault(column, line, f"marks questions of {cause}. {remedy}")

    def _label_columns(self, table: Table) -> list[Column]:
        """Those that `--ask` prints, or else those of the source."""
        for names in (self.label_names, self.options.label):
            if (columns := list(filter(None, map(table.find, names)))) and len(columns) == len(
                names
            ):
                return columns
        raise InputError(
            f"{table.origin} needs its answers under {listing(self.label_names)}. It has "
            f"{listing((column.name for column in table.columns), 12)}."
        )

    def finder(self, table: Table) -> Callable[[int], int]:
        """From a line of the table to the target's row: by its id, or else by its `row`."""
        numbers = table.find(ROW)
        ids = None if self.ids is None else table.find(self.id_name)
        if ids is None and numbers is None:
            either = "" if self.ids is None else f"{self.id_name!r} or "
            raise InputError(f"{table.origin} needs a column {either}{ROW!r} to say which rows.")
        rows_by_id = defaultdict(list)
        for row, known in enumerate(self.ids.tolist() if ids and self.ids is not None else ()):
            rows_by_id[tidy(cell_text(known))].append(row)
        # A spreadsheet may have made 7 of 007.
        spellings, groups = Vocabulary(rows_by_id), list(rows_by_id.values())

        def by_number(line: int, column: Column) -> int:
            text = spelling_key(column.text_at(line))
            if not (text.isascii() and text.isdigit() and 0 < float(text) <= self.size):
                raise table.fault(column, line, f"is no row of the target: 1 to {self.size}.")
            return int(text) - 1

        def row_of(line: int) -> int:
            if numbers and not (ids and tidy(ids.text_at(line))):
                return by_number(line, numbers)
            assert ids is not None
            if (found := spellings.find(tidy(ids.text_at(line)))) is None:
                raise table.fault(ids, line, "is no id of the target. Correct it.")
            if len(rows := groups[found]) == 1:
                return rows[0]
            if numbers and (row := by_number(line, numbers)) in rows:
                return row
            problem = f"is the id of {len(rows)} target rows. Say which in a column {ROW!r}."
            raise table.fault(ids, line, problem)

        return row_of


def misspelt(label: Any, pair: Pair, earlier: Labels, place: str = "") -> str:
    classes = classes_with(earlier, pair.classes)
    assert classes is not None
    return str(unknown_name("class", str(label), map(str, classes.tolist()), place))
