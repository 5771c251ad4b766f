"""A FILE that has the feature columns, and so may teach rows that the target does not hold."""

import contextlib
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from raydax.data.own import offered_by, target_table
from raydax.engine.runs import Run
from raydax.errors import InputError, warn
from raydax.io.table import Remarks, Table, counted
from raydax.io.unheeded import heeded_by, unheeded_reading
from raydax.label.sheet import ASKED_FOR, ROW, Sheet
from raydax.spec.reading import ReadOptions
from raydax.teaching.answers import Labels
from raydax.teaching.given import placed

# A spreadsheet may have rounded a target row's values by this share of a column's deviation.
ROUNDING = 0.01


def read_rows(
    run: Run, path: Path, reading: dict[str, Any], earlier: Labels, new: bool
) -> tuple[Labels, np.ndarray] | None:
    """The file's labels, and all the run's further rows. None if it only answers questions."""
    own, sheet = run.problem.own, Sheet(run)
    assert own is not None
    options = ReadOptions(**run.problem.options.model_dump() | reading)
    encoder, remarks = replace(own.encoder, decimal=options.decimal), Remarks()
    try:
        table = target_table(path, "", options, encoder)
    except InputError:  # the sheet's reading asks less of a file, and says what is wrong with it
        return None
    names = [ROW, sheet.id_name, *sheet.label_names, *sheet.prediction_names]
    rest = table.without(table.find(name) for name in names if name not in encoder.columns)
    if table.find(ASKED_FOR) or not rest.columns:
        return None
    named = _named_rows(sheet, table)
    try:
        encoder.match(offered_by(rest, encoder, options))
    except InputError:
        expected = [*encoder.columns, *(encoder.bridge.inputs if encoder.bridge else ())]
        if None in named and not table.find(ROW) and any(map(rest.find, expected)):
            raise
        return None
    values = sheet.labels_of(table, options, earlier, new)
    lines = np.flatnonzero([value is not None for value in values])
    features = encoder.encode(offered_by(rest.take(lines), encoder, options), remarks)
    known = _confirmed(
        [named[line] for line in lines], features, run.problem.target.features, table
    )
    places, further = placed(
        features, remarks, run.problem.target.features, run.store.further(), known
    )
    labels: Labels = {}
    for line, place in zip(lines.tolist(), places.tolist(), strict=True):
        if labels.setdefault(place, values[line]) != values[line]:
            raise InputError(
                f"{table.origin}, row {table.row_numbers[line]}: {sheet.name(place)} has another "
                "label further up. Keep one."
            )
    drift = (
        run.model({}).drift_of(features, remarks)
        if len(further) > len(run.store.further())
        else None
    )
    for warning in (*remarks.warnings, *unheeded_reading(reading, heeded_by(table, options))):
        warn(warning)
    if drift:
        warn(drift)
    return labels, further


def _named_rows(sheet: Sheet, table: Table) -> list[int | None]:
    """The target's row that each line names by its id or its number, if any."""
    rows: list[int | None] = [None] * len(table)
    with contextlib.suppress(InputError):  # it has neither column
        row_of = sheet.finder(table)
        for line in range(len(table)):
            with contextlib.suppress(InputError):
                rows[line] = row_of(line)
    return rows


def _confirmed(
    named: list[int | None], features: np.ndarray, target: np.ndarray, table: Table
) -> list[int | None]:
    """Another batch may use the same ids, so a line must have its named row's values too."""
    slack = ROUNDING * target.std(axis=0)
    rows = [
        row if row is not None and np.allclose(values, target[row], 1e-3, slack) else None
        for row, values in zip(named, features, strict=True)
    ]
    if others := rows.count(None) - named.count(None):
        warn(
            f"{table.origin}: {counted(others, 'row')} named like the target's, but with other "
            "values, will be taught as further rows. To label the target's, leave out the features."
        )
    return rows
