"""Checking the rows and labels that a user gives, from Python or as a table's columns."""

import operator
import warnings
from typing import Any

import numpy as np

from raydax.data.labels import target_labels
from raydax.errors import InputError
from raydax.features.categories import spelling_key
from raydax.io.frames import label_columns
from raydax.io.table import Column, Table, listing
from raydax.spec.reading import ReadOptions
from raydax.teaching.answers import Labels, classes_with
from raydax.teaching.posterior import Posterior
from raydax.trials.pair import Pair


def positions(rows: Any, size: int, name: str) -> np.ndarray:
    given = np.asarray(list(rows) if isinstance(rows, set | frozenset) else rows)
    if given.ndim > 1 or (given.size and given.dtype.kind not in "iu"):
        raise InputError(
            f"{name} must be positions in the target: whole numbers, from 0. "
            "For a mask, give numpy.flatnonzero(mask)."
        )
    given = np.atleast_1d(given).astype(int)
    if len(outside := given[(given < 0) | (given >= size)]):
        raise InputError(
            f"{name}: the target has the rows 0 to {size - 1}, and no row {outside[0]}."
        )
    return given


def asked(posterior: Posterior, count: Any, among: Any) -> np.ndarray:
    if not hasattr(count, "__index__") or operator.index(count) < 0:
        raise InputError(f"Ask for a whole number of rows, 0 or more, and not for {count!r}.")
    among = None if among is None else positions(among, posterior.committee.size, "among")
    return posterior.ask(operator.index(count), among)


def labels_in(
    table: Table, columns: list[Column], pair: Pair, earlier: Labels, options: ReadOptions
) -> list[Any]:
    """Each row's label in the source's terms, or None where it has none."""
    classes = classes_with(earlier, pair.classes)
    task = "regression" if classes is None else "classification"
    options = options.model_copy(update={"task": task})
    read = target_labels(
        table, columns, pair.source_labels if classes is None else classes, options
    )
    values = read.values.tolist()
    if classes is None:
        for row in np.flatnonzero(~read.known & ~np.isnan(read.values).all(axis=1)).tolist():
            empty = columns[np.isnan(read.values[row]).argmax()]
            raise table.fault(empty, row, "is no number. Give all of a row's outputs, or none.")
    else:
        # Two spellings of one new class are that class.
        known, spellings = set(classes.tolist()), {}  # type: ignore[var-annotated]
        values = [
            v if v in known else spellings.setdefault(spelling_key(str(v)), v) for v in values
        ]
    return [value if known else None for value, known in zip(values, read.known, strict=True)]


def new_classes(labels: list[Any], pair: Pair, earlier: Labels) -> list[Any]:
    if (classes := classes_with(earlier, pair.classes)) is None:
        return []
    known = {None, *classes.tolist()}
    return [label for label in dict.fromkeys(labels) if label not in known]


def with_given(
    earlier: Labels, places: np.ndarray, labels: Any, pair: Pair, options: ReadOptions
) -> Labels:
    """The `earlier` labels, with those from Python on top."""
    if not len(places) and not np.size(labels):
        return dict(earlier)
    table = Table("labels", label_columns(labels, len(places), "labels"), places)
    values = labels_in(table, table.columns, pair, earlier, options)
    given: Labels = {}
    for row, value in zip(places.tolist(), values, strict=True):
        if value is None:
            raise InputError(f"labels: that of row {row} is empty. Leave the row out.")
        if given.setdefault(row, value) != value:
            raise InputError(f"labels: row {row} has both {given[row]!r} and {value!r}. Give one.")
    if new := new_classes(values, pair, earlier):
        warnings.warn(
            f"The source has no class {listing(new)}, so it is learnt as a new class. If it is "
            "misspelt, teach those rows again.",
            stacklevel=4,
        )
    return earlier | given
