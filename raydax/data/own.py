"""A user's own data, from files, frames or arrays, as a data set and its encoder."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from raydax.data.categories import Vocabulary
from raydax.data.columns import category_cells
from raydax.data.dataset import Dataset, Domain
from raydax.data.encoding import TableEncoder
from raydax.data.files import FORMATS, read_file
from raydax.data.frames import as_table, label_columns, with_index_column
from raydax.data.labels import Labels, source_labels, target_labels
from raydax.data.table import Column, Remarks, Table, counted, listing
from raydax.errors import InputError
from raydax.spec.reading import ReadOptions


@dataclass(frozen=True, eq=False)
class OwnData:
    """The domains are `source` and `target`; `ids` are the target's, as typed."""

    dataset: Dataset
    encoder: TableEncoder
    ids: np.ndarray | None


def load_own(source: Any, target: Any, options: ReadOptions) -> OwnData:
    """Each of `source` and `target` is a path or a data frame."""
    remarks = Remarks()
    domain, encoder = _source(_open(source, "the source", options), options, remarks)
    table = _open(target, "the target", options, encoder)
    return _with_target(domain, encoder, table, options, remarks)


def load_arrays(
    X: Any, y: Any, X_target: Any, y_target: Any = None, options: ReadOptions | None = None
) -> OwnData:
    """From arrays, sparse matrices, lists or data frames."""
    options, remarks = options or ReadOptions(), Remarks()

    def table(features: Any, labels: Any, suffix: str) -> Table:
        rows = _open(features, f"X{suffix}", options)
        if labels is None:
            return rows
        return replace(rows, carried=label_columns(labels, len(rows), f"y{suffix}"))

    if y is None and not options.label:
        raise InputError("y is None. Give the source's labels.")
    domain, encoder = _source(table(X, y, ""), options, remarks)
    return _with_target(domain, encoder, table(X_target, y_target, "_target"), options, remarks)


def load_table(path: Any, options: ReadOptions, source: str | None, target: str | None) -> OwnData:
    """From one table, in whose `options.domain` column `source` and `target` are values."""
    table = _open(path, "the table", options)
    if options.domain is None:
        raise InputError(f"{table.origin}: name the column that tells the domains with --domain.")
    column = table.require(options.domain, "--domain")
    texts, codes = category_cells(column, ())
    values = sorted(set(texts) - {""})
    chosen = []
    for option, value in (("--source", source), ("--target", target)):
        index = None if value is None else Vocabulary(values).find(str(value))
        if index is None:
            raise InputError(
                f"{table.origin}: {option} must be a value of the column {column.name!r}"
                f"{f', and {str(value)!r} is not' if value else ''}. It has {listing(values, 12)}."
            )
        chosen.append(np.flatnonzero(np.array([text == values[index] for text in texts])[codes]))
    if chosen[0][0] == chosen[1][0]:
        raise InputError(f"--source and --target are both {source!r}. Name two domains.")
    remarks = Remarks()
    if others := len(table) - sum(map(len, chosen)):
        remarks.notes.append(
            f"{table.origin}: left out {counted(others, 'row')} with another {column.name!r}."
        )
    parts = [
        replace(table.take(rows), origin=f"{table.origin} ({value})")
        for rows, value in zip(chosen, (source, target), strict=True)
    ]
    domain, encoder = _source(parts[0], options, remarks)
    return _with_target(domain, encoder, parts[1], options, remarks)


def load_folder(path: Path, options: ReadOptions) -> Dataset:
    """A domain from each file, named by its stem. The first file's columns are the features."""
    files = _domain_files(path)
    remarks = Remarks()
    tables = {name: read_file(file, options) for name, file in list(files.items())[:1]}
    first = _features(next(iter(tables.values())), options, required=True)
    names = [column.name for column in first.columns]
    for name, file in list(files.items())[1:]:
        tables[name] = read_file(file, options, names, len(names))
    features = {name: _features(table, options) for name, table in tables.items()}
    if all(table.layout == "indexed" for table in features.values()):
        first = max(features.values(), key=lambda table: len(table.columns))
    encoder, _ = TableEncoder.fit(first, options, remarks)
    for table in features.values():
        encoder = encoder.with_categories_of(table)
    domains, reference = {}, None
    for name, table in tables.items():
        remarks.notes += table.notes
        labels = None
        if (columns := _label_columns(table, options)) and reference is None:
            labels = source_labels(table, columns, options, remarks)
            reference = labels.values[labels.known] if labels.known.any() else None
        elif columns and reference is not None:
            labels = target_labels(table, columns, reference, options)
        domains[name] = _domain(name, encoder.encode(features[name], remarks), labels)
        if domains[name].labels is None:
            remarks.notes.append(f"{table.origin} has no labels, so it is a target only.")
    if reference is None:
        _label_columns(next(iter(tables.values())), options, required=True)
        raise InputError(f"{path}: no file has any labels.")
    return _dataset(path.resolve().name, domains, options, remarks)


def read_new_rows(
    path: Any, encoder: TableEncoder, options: ReadOptions, remarks: Remarks | None = None
) -> tuple[np.ndarray, np.ndarray | None]:
    """The encoded (rows, D) features, and the ids if the file has that column."""
    table, remarks = _open(path, "the input", options, encoder), remarks or Remarks()
    ids = table.find(options.id) if options.id else None
    if options.id and ids is None:
        remarks.notes.append(f"{table.origin} has no {options.id!r}, so the rows get no ids.")
    return encoder.encode(_features(table, options), remarks), _as_typed(ids)


def _open(data: Any, origin: str, options: ReadOptions, like: TableEncoder | None = None) -> Table:
    if not isinstance(data, str | Path):
        roles = [*options.label, options.id, options.domain]
        return as_table(with_index_column(data, roles), origin)
    if like is None:
        return read_file(Path(data), options)
    return read_file(Path(data), options, like.columns, len(like.source_columns))


def _domain_files(folder: Path) -> dict[str, Path]:
    try:
        entries = sorted(folder.iterdir())
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}.") from error
    files: dict[str, Path] = {}
    for file in entries:
        # Hidden files, Excel's lock files and a folder's description are no domains.
        aside = file.name.lower().startswith((".", "~$", "readme", "license", "licence"))
        if not aside and file.suffix.lower() in FORMATS and file.is_file():
            if file.stem in files:
                raise InputError(f"{files[file.stem]} and {file} name one domain. Remove one.")
            files[file.stem] = file
    if len(files) < 2:
        raise InputError(
            f"{folder} has {counted(len(files), 'data file')}. "
            f"It needs one for each of two or more domains ({', '.join(FORMATS)})."
        )
    return files


def _label_columns(table: Table, options: ReadOptions, required: bool = False) -> list[Column]:
    if table.carried:
        return table.carried
    if not required:
        return [column for name in options.label if (column := table.find(name))]
    if table.layout != "named" and not any(map(table.find, options.label)):
        raise InputError(" ".join((f"{table.origin} has no labels.", *table.notes[-1:])))
    if not options.label:
        names = listing((column.name for column in reversed(table.columns)), 12)
        raise InputError(
            f"{table.origin}: name the column to predict with --label. It has {names}."
        )
    return [table.require(name, "--label") for name in options.label]


def _features(table: Table, options: ReadOptions, required: bool = False) -> Table:
    """The table without the columns that have another role."""
    if required:
        for name in options.ignore:
            table.require(name, "--ignore")
    roles = (*options.label, options.id, options.domain, *options.ignore)
    return table.without(table.find(name) for name in roles if name)


def _source(table: Table, options: ReadOptions, remarks: Remarks) -> tuple[Domain, TableEncoder]:
    remarks.notes += table.notes
    columns = _label_columns(table, options, required=True)
    labels = source_labels(table, columns, options, remarks)
    values, table = labels.values[labels.known], _features(table, options, required=True)
    if len(distinct := np.unique(values, axis=0)) < 2:
        found = f"only the label {listing(distinct.ravel())}" if len(values) else "no labels"
        raise InputError(
            f"{table.origin}, column {columns[0].name!r} has {found}. A source needs two or more."
        )
    if not labels.known.all():
        remarks.warnings.append(
            f"{table.origin}: left out {counted(len(table) - len(values), 'row')} without a label "
            f"(the first is row {table.row_numbers[labels.known.argmin()]})."
        )
        table = table.take(np.flatnonzero(labels.known))
    encoder, table = TableEncoder.fit(table, options, remarks)
    return Domain("source", encoder.encode(table, remarks), values), encoder


def _with_target(
    source: Domain, encoder: TableEncoder, table: Table, options: ReadOptions, remarks: Remarks
) -> OwnData:
    assert source.labels is not None
    remarks.notes += table.notes
    ids = _as_typed(table.require(options.id, "--id")) if options.id else None
    features = encoder.encode(_features(table, options), remarks)
    if len(table) < 2:
        raise InputError(f"{table.origin} has one row. Adapting to a target needs two or more.")
    if np.array_equal(features, source.features):
        remarks.warnings.append("The target's rows are the same as the source's.")
    labels = None
    if columns := _label_columns(table, options):
        labels = target_labels(table, columns, source.labels, options)
        if options.task != "regression":
            labels = _reviewed(table, labels, source.labels, remarks)
    target = _domain("target", features, labels)
    if target.known is not None:
        remarks.notes.append(
            f"{table.origin}: {target.known.sum():,} of {len(table):,} rows have a label, "
            "used for grading only."
        )
    dataset = _dataset("own", {"source": source, "target": target}, options, remarks)
    return OwnData(replace(dataset, pairs=(("source", "target"),)), encoder, ids)


def _reviewed(table: Table, labels: Labels, source: np.ndarray, remarks: Remarks) -> Labels | None:
    """Point out target classes that would distort the grades."""
    classes = np.unique(labels.values[labels.known])
    unseen = np.setdiff1d(classes, source)
    # svmlight has no way to leave a label out, so people write one value in every row.
    if len(classes) == 1 and labels.known.all():
        same = f"{table.origin}: every label is {listing(classes)}"
        if len(unseen):
            remarks.notes.append(f"{same}, which the source lacks, so it is read as unlabelled.")
            return None
        remarks.warnings.append(f"{same}. If that is a filler, the grades mean nothing.")
    elif len(unseen):
        remarks.warnings.append(
            f"{table.origin}: the source has no class {listing(unseen)}, so those rows are graded "
            "as wrong. If it means no label, give --unlabelled."
        )
    return labels


def _domain(name: str, features: np.ndarray, labels: Labels | None) -> Domain:
    if labels is None or not labels.known.any():
        return Domain(name, features)
    return Domain(name, features, labels.values, None if labels.known.all() else labels.known)


def _dataset(
    name: str, domains: dict[str, Domain], options: ReadOptions, remarks: Remarks
) -> Dataset:
    return Dataset(
        name,
        domains,
        kind=options.task or "classification",
        scaling="source",
        notes=tuple(dict.fromkeys(remarks.notes)),
        warnings=tuple(dict.fromkeys(remarks.warnings)),
    )


def _as_typed(ids: Column | None) -> np.ndarray | None:
    if ids is None:
        return None
    if not ids.is_text and ids.cells.dtype.kind in "iu":
        return np.array(ids.cells)
    texts, codes = ids.distinct()
    return np.array(texts)[codes]
