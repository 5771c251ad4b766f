"""Checking the rows and labels that a user gives, from Python or as a table's columns.

Further rows are labelled ones that the target does not hold. Their positions follow its own.
"""

import operator
import warnings
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from raydax.data.labels import target_labels
from raydax.errors import InputError
from raydax.features.categories import spelling_key
from raydax.features.media import UNREADABLE
from raydax.io.frames import label_columns
from raydax.io.limits import check_limit
from raydax.io.table import Column, Remarks, Table, listing
from raydax.spec.reading import ReadOptions
from raydax.teaching.answers import Labels, classes_with
from raydax.teaching.correction import row_digests
from raydax.teaching.posterior import Posterior
from raydax.trials.pair import Pair

MOST_FURTHER_ROWS = 10_000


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


def new_classes(labels: Iterable[Any], pair: Pair, earlier: Labels) -> list[Any]:
    if (classes := classes_with(earlier, pair.classes)) is None:
        return []
    known = {None, *classes.tolist()}
    return [label for label in dict.fromkeys(labels) if label not in known]


def labels_by_row(
    places: np.ndarray, labels: Any, pair: Pair, earlier: Labels, options: ReadOptions
) -> Labels:
    """Those of the `labels` from Python that are not empty, in the source's terms."""
    table = Table("labels", label_columns(labels, len(places), "labels"), places)
    values = labels_in(table, table.columns, pair, earlier, options)
    given: Labels = {}
    for row, value in zip(places.tolist(), values, strict=True):
        if value is not None and given.setdefault(row, value) != value:
            raise InputError(f"labels: row {row} has both {given[row]!r} and {value!r}. Give one.")
    return given


def with_given(
    earlier: Labels, places: np.ndarray, labels: Any, pair: Pair, options: ReadOptions
) -> Labels:
    """The `earlier` labels, with those from Python on top."""
    if not len(places) and not np.size(labels):
        return dict(earlier)
    given = labels_by_row(places, labels, pair, earlier, options)
    if empty := [row for row in places.tolist() if row not in given]:
        raise InputError(f"labels: that of row {empty[0]} is empty. Leave the row out.")
    if new := new_classes(given.values(), pair, earlier):
        warnings.warn(
            f"The source has no class {listing(new)}, so it is learnt as a new class. If it is "
            "misspelt, teach those rows again.",
            stacklevel=4,
        )
    return earlier | given


def are_rows(rows: Any) -> bool:
    """Whether these are rows of features, and no positions in the target."""
    if hasattr(rows, "columns"):
        return True
    shape = rows.shape if hasattr(rows, "shape") else np.asarray(rows, dtype=object).shape
    return len(shape) == 2 and (shape[1] > 1 or np.asarray(rows).dtype.kind == "f")


def placed(
    features: np.ndarray,
    remarks: Remarks,
    target: np.ndarray,
    further: np.ndarray,
    known: Sequence[int | None] = (),
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's position, and the `further` rows (F, D) with the new ones after them.

    A row is the target's if its position is `known`, or if just one target row equals it. One that
    was taught before keeps its position, so that teaching a file again only corrects its labels.
    """
    if UNREADABLE in remarks.gaps:
        raise InputError(
            f"The picture of labelled row {remarks.gaps[UNREADABLE][0] + 1} is unreadable."
        )
    digests, first, copies = np.unique(row_digests(target), return_index=True, return_counts=True)
    free = defaultdict(
        list, {d: [r] for d, r, n in zip(digests, first, copies, strict=True) if n == 1}
    )
    for row, digest in enumerate(row_digests(further), len(target)):
        free[digest].append(row)
    new: list[int] = []
    places, taken = [], set(known)
    for row, digest in enumerate(row_digests(features)):
        place = known[row] if known else None
        if place is None:
            place = next((each for each in free[digest] if each not in taken), None)
        if place is None:
            place = len(target) + len(further) + len(new)
            new.append(row)
        places.append(place)
        taken.add(place)
    further = np.vstack([further.reshape(len(further), target.shape[1]), features[new]])
    check_limit("The teaching", len(further), MOST_FURTHER_ROWS, "rows from outside the target")
    return np.array(places), further
