"""Labels as the source gives them; and in its terms, a target's, or the incumbent's predictions."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from raydax.errors import InputError
from raydax.features.categories import (
    category_cells,
    filled,
    lookalike_warnings,
    merged,
    spelling_key,
)
from raydax.features.decisions import ColumnDecision, ColumnRemarks, applies
from raydax.features.encoders import Categories
from raydax.features.missing_codes import USUAL_CODES, Span, find_codes, is_code
from raydax.io.frames import label_columns
from raydax.io.limits import MAX_CLASSES
from raydax.io.numbers import EMPTY_SPELLINGS, NumberReader, is_number, is_padded, read_number
from raydax.io.table import Column, Remarks, Table, cell_text, listing, loose
from raydax.spec.reading import ReadOptions

# Only spellings that an integer gives back: 007 and +1 stay text. 1.0 is pandas' way to write 1.
_INTEGER = re.compile(r"(0|-?[1-9]\d{0,17})(\.0+)?", re.ASCII)


@dataclass(frozen=True, eq=False)
class LabelColumn:
    """`values` has a row for every row of the table; it is a filler where not `known`."""

    values: np.ndarray
    known: np.ndarray


def with_task(
    labels: list[list[Column]], options: ReadOptions, remarks: ColumnRemarks
) -> ReadOptions:
    """The options, for a regression if no task is given and all tables' `labels` are quantities."""
    columns = [column for columns in labels for column in columns]
    if options.task or not columns or any(_signs_of_quantities(c, options) < 2 for c in columns):
        return options
    reason = "Its labels are quantities, so the search is a regression."
    remarks.notes.append(f"The labels in {columns[0].name!r} are quantities: this is a regression.")
    remarks.decisions.append(
        ColumnDecision(columns[0].name, "quantity", reason, "--task classification")
    )
    return options.model_copy(update={"task": "regression"})


def _signs_of_quantities(column: Column, options: ReadOptions) -> int:
    """0 for classes, 2 or more for quantities, and 1 for numbers that could be either.

    The signs are fractions, over 20 values, and more values than half the rows.
    """
    if column.worded or (column.is_text and column.typed):
        return 0
    texts, codes = category_cells(column, options.unlabelled)
    names = filled(sorted(set(texts)))
    if not all(map(is_number, names[:MAX_CLASSES])):
        return 0
    numbers = [read_number(name, ".") or read_number(name, ",") for name in names[:MAX_CLASSES]]
    fractions, many = any(number and number % 1 for number in numbers), len(names) > 20
    hardly_repeats = 2 * len(names) > np.array([text != "" for text in texts])[codes].sum()
    signs = fractions + many + int(hardly_repeats)
    if not fractions and signs < 2:
        return 0
    return 1 if column.categorical or is_padded(column) else signs


def source_labels(
    table: Table, columns: list[Column], options: ReadOptions, remarks: ColumnRemarks
) -> LabelColumn:
    if options.task == "regression":
        return _outputs(table, columns, None, options, remarks)
    column = _only_column(table, columns)
    place = f"{table.origin}, column {column.name!r}"
    texts, codes = category_cells(column, options.unlabelled)
    names = sorted(set(texts) - {""})
    known = np.array([text != "" for text in texts])[codes]
    if options.task is None and _signs_of_quantities(column, options):
        raise InputError(
            f"{place} holds numbers that look like quantities ({listing(names, 3)}). "
            "Say --task regression, or --task classification if they are classes."
        )
    negative = [name for name in names if name.startswith("-")]
    if len(names) > 2 and len(negative) == 1 and _is_code(negative[0], column, options):
        raise InputError(
            f"{place} has {negative[0]} among its classes. Give --unlabelled={negative[0]} if it "
            f"means no label, or --as-is {column.name} if it is a class."
        )
    if len(names) > MAX_CLASSES:
        raise InputError(
            f"{place} is past the limit of {MAX_CLASSES:,} classes. "
            "Check --label, or say --task regression if they are quantities."
        )
    if column.is_text and applies("spellings", column.name, options):
        commonest = [texts[code] for code in np.argsort(-np.bincount(codes), kind="stable")]
        kept, spellings = merged([text for text in dict.fromkeys(commonest) if text])
        readings = Categories("", spellings=spellings, categories=tuple(kept)).readings(names)
        remarks.recoded(column.name, {t: c for t, c in readings.items() if t != c}, table.origin)
        texts = [readings.get(text, text) for text in texts]
    values = _as_given(column, texts, codes)
    classes = [cell_text(value) for value in np.unique(values[known])]
    remarks.warnings += lookalike_warnings(place, classes)
    odd = [name for name in classes if loose(name) in EMPTY_SPELLINGS]
    if not all(map(is_number, set(classes) - set(odd))):
        # Beside Mild and Severe, or beside +, these are classes like any other.
        odd = [name for name in odd if loose(name) not in ("none", "-")]
    if odd and len(classes) > len(odd):
        remarks.warnings.append(
            f"{place}: {listing(odd)} is read as a class. If it means none, give --unlabelled."
        )
    return LabelColumn(values, known)


def target_labels(
    table: Table, columns: list[Column], source: np.ndarray, options: ReadOptions
) -> LabelColumn:
    """Labels that compare equal to the `source`'s wherever they mean the same."""
    if options.task == "regression":
        if len(columns) != source.shape[1]:
            raise InputError(
                f"{table.origin} has {len(columns)} of the source's {source.shape[1]} outputs. "
                "Give all of them or none."
            )
        return _outputs(table, columns, source, options, ColumnRemarks())
    column = _only_column(table, columns)
    classes = np.unique(source)
    names = tuple(map(cell_text, classes))
    kept, spellings = merged(names)
    if len(kept) < len(names) or not applies("spellings", column.name, options):
        spellings = {}
    texts, codes = category_cells(column, options.unlabelled)
    values, known = [], np.ones(len(texts), dtype=bool)
    find = Categories("", spellings=spellings, categories=names).places
    # Some published test files end each row with a point, which their training files lack.
    places = zip(find(texts), find([text.removesuffix(".") for text in texts]), strict=True)
    for code, (text, (place, without_point)) in enumerate(zip(texts, places, strict=True)):
        key = spelling_key(text)
        if (index := without_point if place < 0 else place) >= 0:
            values.append(classes[index])
        elif (
            not text
            or (classes.dtype.kind != "U" and key in EMPTY_SPELLINGS)
            or _is_code(key, column, options)
        ):
            values.append(classes[0])
            known[code] = False
        elif classes.dtype.kind == "U":
            values.append(text)
        elif classes.dtype.kind == "b" and key in ("0", "1"):
            values.append(key == "1")
        elif classes.dtype.kind != "b" and (number := read_number(key, ".")) is not None:
            values.append(int(key) if _INTEGER.fullmatch(key) else number)
        else:
            problem = (
                f"is not like the source's classes ({listing(classes)}). "
                "Correct it or empty it; a search also takes --unlabelled for what means no label."
            )
            raise table.fault(column, int((codes == code).argmax()), problem)
    return LabelColumn(np.array(values)[codes], known[codes])


def _only_column(table: Table, columns: list[Column]) -> Column:
    if len(columns) > 1:
        raise InputError(
            f"{table.origin} has {len(columns)} label columns. "
            "Give one column of classes, or say --task regression."
        )
    return columns[0]


def _as_given(column: Column, texts: list[str], codes: np.ndarray) -> np.ndarray:
    if not column.is_text and column.cells.dtype.kind == "b":
        return np.array(column.cells)
    if not (column.is_text and column.typed) and all(_INTEGER.fullmatch(t) for t in texts if t):
        return np.array([int(text.split(".")[0] or 0) for text in texts], dtype=np.int64)[codes]
    return np.array(texts)[codes] if column.is_text else np.array(column.cells)


def _is_code(label: str, column: Column, options: ReadOptions) -> bool:
    """Whether a class is spelt like -999. Smaller ones, such as -1, are classes like any other."""
    number = read_number(label, ".") or 0
    return (
        number <= -99 and number in USUAL_CODES and applies("missing-codes", column.name, options)
    )


def _outputs(
    table: Table,
    columns: list[Column],
    source: np.ndarray | None,
    options: ReadOptions,
    remarks: ColumnRemarks,
) -> LabelColumn:
    """`source`: the (rows, outputs) labels that these are like, if they are a target's."""
    numbers = NumberReader(table, options.decimal, options.unlabelled, "--unlabelled")
    values = np.column_stack([numbers.read(column) for column in columns])
    for place, (column, output) in enumerate(zip(columns, values.T, strict=True)):
        if applies("missing-codes", name := column.name, options):
            known = {name: None if source is None else Span.of(source[:, place])}
            # A common value far above the rest, or a 0, may well be what there is to predict.
            if codes := find_codes({name: output}, known, lambda _, value: value >= 0).get(name):
                output[is_code(output, codes, None)] = np.nan
                remarks.found_codes(name, codes, table.origin)
    return LabelColumn(values, ~np.isnan(values).any(axis=1))


def predictions_of(given: Any, target: Any, options: ReadOptions) -> Any:
    """Those of the model in use today, for the `target` as it came; or else `given` itself."""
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
