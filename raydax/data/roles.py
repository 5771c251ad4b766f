"""The columns that are not features: labels, ids, groups and weights."""

from dataclasses import replace

import numpy as np

from raydax.errors import InputError, NoLabels
from raydax.features.categories import category_cells, spelling_key
from raydax.features.decisions import ColumnRemarks
from raydax.io.formats import TOGETHER
from raydax.io.numbers import NumberReader
from raydax.io.pictures import names_pictures
from raydax.io.table import Column, Table, cell_text, listing
from raydax.spec.reading import ReadOptions

# In fewer rows, a column may match the classes one to one by chance.
_ROWS_TO_PROVE_A_RECODING = 30


def label_columns_of(table: Table, options: ReadOptions, required: bool = False) -> list[Column]:
    if table.carried:
        return table.carried
    if not required:
        return [column for name in options.label if (column := table.find(name))]
    if table.layout != "named" and not any(map(table.find, options.label)):
        raise NoLabels(" ".join((f"{table.origin} has no labels.", *table.notes[-1:], TOGETHER)))
    if table.is_folder:
        raise NoLabels(
            f"{table.origin} has no labels. Put each class's pictures in a folder of its name; or "
            "if a table in it is meant, name that file."
        )
    if not options.label:
        names = listing((column.name for column in reversed(table.columns)), 12)
        raise InputError(
            f"{table.origin}: name the column to predict with --label. It has {names}."
        )
    try:
        return [table.require(name, "--label") for name in options.label]
    except InputError as error:
        raise NoLabels(str(error)) from None


def has_labels(table: Table, options: ReadOptions) -> bool:
    columns = label_columns_of(table, options)
    return any(any(category_cells(column, options.unlabelled)[0]) for column in columns)


def features_of(table: Table, options: ReadOptions, required: bool = False) -> Table:
    """The table without the columns that have another role."""
    if required:
        for name in options.ignore:
            table.require(name, "--ignore")
        for name in options.as_is if not table.carried else ():
            table.require(name, "--as-is")
    features = table.without(map(table.find, (*options.roles, *options.ignore)))
    # A picture's path is a natural id, and may be all that a table has.
    ids = table.find(options.id) if options.id else None
    stated = set(map(table.find, options.images))
    if ids and (ids in stated or (not features.columns and names_pictures(ids))):
        return replace(features, columns=[*features.columns, ids])
    return features


def ids_as_typed(ids: Column | None) -> np.ndarray | None:
    if ids is None:
        return None
    if not ids.is_text and ids.cells.dtype.kind in "iu":
        return np.array(ids.cells)
    texts, codes = ids.distinct()
    # As objects, or every row would take the room of the longest. Some exports pad with NULs.
    return np.array([text.rstrip("\0") for text in texts], object)[codes]


def numbered_by(table: Table, name: str, role: str) -> tuple[np.ndarray, np.ndarray]:
    """The sorted values of the column with this role, and (rows,) each row's place among them."""
    column = table.require(name, f"--{role}")
    texts, codes = category_cells(column, ())
    if "" in texts:
        row = int(np.array([not text for text in texts])[codes].argmax())
        raise table.fault(column, row, f"is no {role}. Give every source row one.")
    names, numbers = np.unique(texts, return_inverse=True)
    return names, numbers[codes].astype(np.int64)


def groups_of(table: Table, options: ReadOptions) -> np.ndarray | None:
    """(rows,) the groups that a source's column names, numbered from 0."""
    if options.group is None:
        return None
    names, groups = numbered_by(table, options.group, "group")
    if len(names) < 2:
        raise InputError(
            f"{table.origin}, column {options.group!r} has only the group {listing(names)}. "
            "Cross-validation needs two or more."
        )
    return groups


def weights_of(table: Table, options: ReadOptions) -> np.ndarray | None:
    """(rows,) a source's weights, as given."""
    if options.weight is None:
        return None
    column = table.require(options.weight, "--weight")
    weights = np.array(NumberReader(table, options.decimal, (), option=None).read(column))
    if (bad := ~(weights >= 0)).any():
        problem = "is no weight. Give every source row a number that is 0 or more."
        raise table.fault(column, int(bad.argmax()), problem)
    if not weights.any():
        raise InputError(
            f"{table.origin}, column {column.name!r}: every weight is 0. Give some rows a weight."
        )
    return weights


def warn_of_label_copies(features: Table, labels: np.ndarray, remarks: ColumnRemarks) -> None:
    """`features` has its numbers parsed. `labels` are (rows,) classes or (rows, outputs)."""
    if labels.ndim == 2:
        copies = [c.name for c in features.columns if _holds_an_output(c, labels)]
    else:
        classes, first, numbers = np.unique(labels, return_index=True, return_inverse=True)
        copies = [c.name for c in features.columns if _holds_classes(c, classes, first, numbers)]
    if copies:
        remarks.label_copies += copies
        remarks.warnings.append(
            f"{features.origin}: the label is copied in the feature {listing(copies)}, which the "
            "model will only repeat. To learn from the other columns, name it with --ignore."
        )


def _holds_an_output(column: Column, outputs: np.ndarray) -> bool:
    return not column.is_text and any(
        column.cells[0] == output[0] and np.array_equal(column.cells, output)
        for output in outputs.T
    )


def _holds_classes(
    column: Column, classes: np.ndarray, first: np.ndarray, numbers: np.ndarray
) -> bool:
    """Whether the column is the classes, maybe under other names. `first` is a row of each."""
    # Two looks at single cells settle nearly every column.
    twin = first[numbers[-1]]
    if column.text_at(len(numbers) - 1) != column.text_at(twin):
        return False
    if column.text_at(first[0]) == column.text_at(first[1]):
        return False
    texts, codes = column.distinct()
    if len(texts) != len(classes) or not np.array_equal(codes, codes[first][numbers]):
        return False
    spelt_alike = all(
        spelling_key(texts[code]) == spelling_key(cell_text(value))
        for code, value in zip(codes[first], classes, strict=True)
    )
    return spelt_alike or len(numbers) - len(classes) >= _ROWS_TO_PROVE_A_RECODING
