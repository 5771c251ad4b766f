"""A target's rows as the source would have measured them, in the source's columns and units."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from raydax.correcting.transfer import Transfer
from raydax.data.own import offered_by, target_table
from raydax.data.roles import features_of
from raydax.errors import InputError
from raydax.features.encoders import Categories, ColumnEncoder, Numbers
from raydax.features.encoding import TableEncoder
from raydax.io.frames import as_frame
from raydax.io.table import Column, Remarks, Table, cell_text, listing, loose, tidy
from raydax.io.unheeded import heeded_by
from raydax.spec.reading import ReadOptions

DIGITS = 10


def corrected_rows(
    rows: Any, encoder: TableEncoder, transfer: Transfer, options: ReadOptions, remarks: Remarks
) -> tuple[Any, np.ndarray]:
    """A frame for a frame or a file, and an array for an array; and the features as they were."""
    if encoder.reduction:
        raise InputError("The source is wide and sparse, and such data cannot be corrected.")
    given = rows if isinstance(rows, str | Path) else as_frame(rows)
    table = target_table(given, "the input", options, encoder)
    remarks.heeded |= heeded_by(table, options)
    offered, read = offered_by(table, encoder, options), Remarks()
    features = encoder.encode(offered, read)
    remarks.gaps = read.gaps
    frame = given if isinstance(given, pd.DataFrame) else None
    labels, counterparts = _labels(table, frame), _counterparts(offered, encoder)
    if extra := offered.without(column for _, column in counterparts).columns:
        names = listing(column.name for column in extra)
        remarks.notes.append(f"{table.origin}: left out {names}, not in the source.")
    numbers = _numbers(transfer, features, encoder, offered, read.gaps)
    own, by_position = {}, "positional" in (table.layout, encoder.layout)
    for raw, column in counterparts:
        cells = numbers[raw.name] if raw.name in numbers else _cells(column, labels, frame)
        label = labels.get(column) if frame is not None else None
        kept = label is not None and (by_position or tidy(str(label)) == raw.name)
        own[label if kept else raw.name] = _recoded(raw, cells, options)
    # The other columns, such as the id, keep their places among the features.
    columns, due, features_given = {}, list(own.items()), set(features_of(table, options).columns)
    for column in filter(labels.__contains__, table.columns):  # but for a frame's index
        if column not in features_given:
            columns[labels[column]] = _cells(column, labels, frame)
        elif due:
            count = len(due) if len(features_given) == 1 else 1
            columns, due = columns | dict(due[:count]), due[count:]
        features_given.discard(column)
    return _like(rows, pd.DataFrame(columns), frame), features


def _numbers(
    transfer: Transfer,
    features: np.ndarray,
    encoder: TableEncoder,
    table: Table,
    gaps: dict[str, np.ndarray],
) -> dict[str, np.ndarray]:
    """By name, each column of numbers. An empty cell, or a code for one, stays as it is."""
    changed = (
        {}
        if transfer.columns is None
        else dict(zip(transfer.columns, transfer.steps[0].start, strict=True))
    )
    features = features.copy()
    for raw, block in encoder.blocks:  # at the centre, an empty cell moves no other
        if raw.name in gaps and block.start in changed:
            features[gaps[raw.name], block.start] = changed[block.start]
    corrected, reader, numbers = transfer.apply(features), encoder.reader(table), {}
    for (raw, block), column in zip(encoder.blocks, encoder.match(table), strict=True):
        if not isinstance(raw, Numbers):
            continue
        values = corrected[:, block.start].copy()
        if block.start in changed and raw.span:
            size = max(abs(raw.span.low), abs(raw.span.high)) or 1.0
            values = values.round(DIGITS - int(np.log10(size)))
        if raw.name in gaps:
            values[gaps[raw.name]] = reader.read(raw.respelt(column))[gaps[raw.name]]
        if block.start not in changed and not column.is_text:
            values = np.array(column.cells)
        elif block.start not in changed and np.all((values % 1 == 0) & (np.abs(values) < 2**53)):
            values = values.astype(int)
        numbers[raw.name] = values
    return numbers


def _counterparts(table: Table, encoder: TableEncoder) -> list[tuple[ColumnEncoder, Column]]:
    """In the source's order, those of its columns that the table has, used or not."""
    used = dict(zip(encoder.columns, encoder.match(table), strict=True))
    by_position = "positional" in (table.layout, encoder.layout)
    whole = by_position and len(table.columns) == len(encoder.source_columns)
    found = (
        (raw, used.get(raw.name) or (table.columns[place] if whole else table.find(raw.name)))
        for place, raw in enumerate(encoder.source_columns)
    )
    return [(raw, column) for raw, column in found if column]


def _labels(table: Table, frame: pd.DataFrame | None) -> dict[Column, Any]:
    """Each column's name as it was given."""
    names = [c.name for c in table.columns] if frame is None else list(frame.columns)
    return dict(zip(table.columns[::-1], names[::-1], strict=False))


def _cells(column: Column, labels: dict[Column, Any], frame: pd.DataFrame | None) -> Any:
    if frame is not None:
        return frame[labels[column]].reset_index(drop=True)
    # A picture's path stays as it was written, and not as it was found.
    if column.objects is not None and not any(isinstance(cell, Path) for cell in column.objects):
        return column.objects
    return column.cells.astype(object) if column.is_text else np.asarray(column.cells)


def _recoded(raw: ColumnEncoder, cells: Any, options: ReadOptions) -> Any:
    """In the source's spelling, where the user has said what that is."""
    named = any(loose(entry).startswith(f"{loose(raw.name)}:") for entry in options.recode)
    if not (named and isinstance(raw, Categories)):
        return cells
    texts = [cell_text(cell) for cell in cells]
    readings = raw.readings(sorted(set(texts)))
    return [readings.get(text) or cell for text, cell in zip(texts, cells, strict=True)]


def _like(rows: Any, corrected: pd.DataFrame, frame: pd.DataFrame | None) -> Any:
    if isinstance(rows, str | Path):
        return corrected
    if frame is None:
        return corrected.to_numpy()
    if isinstance(rows, pd.DataFrame):
        return corrected.set_axis(rows.index)
    if isinstance(rows, np.ndarray):
        return corrected.to_records(index=False)
    import narwhals as nw
    import pyarrow as pa  # only such frames need it

    table = pa.Table.from_pandas(corrected)
    if isinstance(rows, pa.RecordBatch):
        return table
    return nw.from_arrow(table, backend=nw.get_native_namespace(rows)).to_native()
