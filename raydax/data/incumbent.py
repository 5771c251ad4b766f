"""The predictions of the model in use today, in the source's terms."""

from pathlib import Path
from typing import Any

import numpy as np

from raydax.data.labels import target_labels
from raydax.errors import InputError
from raydax.io.frames import label_columns
from raydax.io.table import Remarks, Table, listing
from raydax.spec.reading import ReadOptions


def predictions_of(given: Any, target: Any, options: ReadOptions) -> Any:
    """Those of a fitted estimator, for the `target` as the user gave it; or else `given` itself."""
    if not hasattr(given, "predict"):
        return given
    if isinstance(target, Table | Path):
        raise InputError(
            "incumbent: an estimator needs a target that is a data frame or an array of its own. "
            "Give its predictions, or the name of their column."
        )
    try:
        if hasattr(target, "columns"):
            others = [name for name in target.columns if name not in options.roles]
            target = target[list(getattr(given, "feature_names_in_", others))]
        return given.predict(target)
    except Exception as error:
        raise InputError(f"incumbent: it fails to predict the target: {error}") from error


def incumbent_of(
    table: Table, predictions: Any, source: np.ndarray, options: ReadOptions, remarks: Remarks
) -> np.ndarray | None:
    """(rows,) classes or (rows, outputs), like the `source`'s labels.

    They are the `predictions` from Python, or else the table's columns that the options name.
    """
    columns = [table.require(name, "--incumbent") for name in options.incumbent]
    if predictions is not None:
        columns = label_columns(predictions, len(table), "incumbent")
    if not columns:
        return None
    if len(columns) != (outputs := source.shape[1] if source.ndim == 2 else 1):
        raise InputError(
            f"The incumbent needs as many columns as the label, {outputs}, and has {len(columns)}."
        )
    read = target_labels(table, columns, source, options)
    if not read.known.all():
        row = int(read.known.argmin())
        column = columns[np.isnan(read.values[row]).argmax() if source.ndim == 2 else 0]
        raise table.fault(column, row, "is no prediction. The incumbent needs one for every row.")
    if source.ndim == 1 and (foreign := ~np.isin(read.values, source)).any():
        unknown = listing(np.unique(read.values[foreign]), 3)
        found = f"{table.origin}: the incumbent predicts {unknown}, which the source lacks"
        if foreign.mean() > 0.5:
            known = listing(np.unique(source), 3)
            raise InputError(f"{found}. Give classes, spelt as the source does: {known}.")
        remarks.warnings.append(f"{found}. If that is another spelling, it is judged unfairly.")
    return read.values
