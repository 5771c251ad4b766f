"""A table as a source or as a target, with what the user should be told about it."""

import hashlib
from dataclasses import replace
from typing import Any

import numpy as np

from raydax.data.dataset import Dataset, Domain
from raydax.data.labels import LabelColumn, source_labels, target_labels
from raydax.data.roles import (
    features_of,
    groups_of,
    label_columns_of,
    numbered_by,
    warn_of_label_copies,
    weights_of,
)
from raydax.data.standards import suggested_standards
from raydax.errors import InputError, NoLabels
from raydax.features.categories import Vocabulary
from raydax.features.copies import groups_of_copies
from raydax.features.decisions import ColumnRemarks
from raydax.features.encoding import TableEncoder
from raydax.features.fitting import fit_encoder
from raydax.features.media import UNREADABLE, pinned_models
from raydax.features.views import views_of
from raydax.io.limits import check_limit
from raydax.io.table import Remarks, Table, cell_text, counted, listing
from raydax.io.unheeded import heeded_by, unheeded_reading
from raydax.spec.reading import ReadOptions

MAX_SOURCES = 200


def labelled_part(
    table: Table, options: ReadOptions, remarks: ColumnRemarks, fewest: int = 2
) -> tuple[LabelColumn, Table]:
    """A source's labels, of which `fewest` must differ, and the rows that have one."""
    remarks.heeded |= heeded_by(table, options)
    columns = label_columns_of(table, options, required=True)
    labels = source_labels(table, columns, options, remarks)
    values = labels.values[labels.known]
    if len(distinct := np.unique(values, axis=0)) < fewest:
        found = f"only the label {listing(distinct.ravel())}" if len(values) else "no labels"
        raise (InputError if len(values) else NoLabels)(
            f"{table.origin}, column {columns[0].name!r} has {found}. A source needs two or more."
        )
    if labels.known.all():
        return labels, table
    remarks.warnings.append(
        f"{table.origin}: left out {counted(len(table) - len(values), 'row')} without a label "
        f"(the first is row {table.row_numbers[labels.known.argmin()]}) from the source."
    )
    return labels, table.take(np.flatnonzero(labels.known))


def source_of(
    table: Table, options: ReadOptions, remarks: ColumnRemarks, several: bool = False
) -> tuple[Domain, TableEncoder]:
    """With `several`, the column `options.domain` says which source each row is of."""
    remarks.notes += table.notes
    labels, table = labelled_part(table, options, remarks)
    values = labels.values[labels.known]
    groups, weights = groups_of(table, options), weights_of(table, options)
    sources, names = _sources_of(table, str(options.domain)) if several else (None, ())
    if sources is not None and values.ndim == 1:
        remarks.warnings += _of_own_classes(values, sources, names)
    offered = features_of(table, options, required=True)
    encoder, parsed = fit_encoder(offered, values, options, remarks)
    warn_of_label_copies(own_columns(encoder, parsed), values, remarks)
    rows = encoded("source", parsed, encoder, remarks)
    if rows.unreadable:
        return source_of(readable_part(table, rows), options, remarks, several)
    remarks.suggested = suggested_standards(table, rows.features, encoder, options, remarks.gaps)
    if groups is None:
        groups = found_groups(table, rows.features, encoder, sources, options, remarks)
    by_row: dict[str, Any] = {"groups": groups, "weights": weights, "sources": sources}
    return replace(rows, labels=values, source_names=names, **by_row), encoder


def encoded(name: str, table: Table, encoder: TableEncoder, remarks: Remarks) -> Domain:
    """A table of just features, as a domain without labels."""
    domain = Domain(name, encoder.encode(table, remarks))
    if not encoder.embedded:
        return domain
    columns = zip(encoder.used, encoder.match(table), strict=True)
    return replace(
        domain,
        cells=tuple(column for raw, column in columns if raw.is_embedded),
        contents=hashlib.sha256(remarks.contents).hexdigest()[:16],
        unreadable=tuple(np.array(remarks.gaps.get(UNREADABLE, ())).tolist()),
    )


def readable_part(table: Table, domain: Domain) -> Table:
    if not len(domain.readable_rows):
        raise InputError(f"{table.origin}: none of its pictures can be read.")
    return table.take(domain.readable_rows)


def own_columns(encoder: TableEncoder, table: Table) -> Table:
    """The table's columns that have features of their own."""
    names = {raw.name for raw, _ in encoder.blocks}
    pairs = zip(encoder.used, encoder.match(table), strict=True)
    return replace(table, columns=[column for raw, column in pairs if raw.name in names])


def found_groups(
    table: Table,
    features: np.ndarray,
    encoder: TableEncoder,
    sources: np.ndarray | None,
    options: ReadOptions,
    remarks: ColumnRemarks,
) -> np.ndarray | None:
    """(rows,) the groups of a source that names none."""
    if "copies" in options.skip:
        return None
    ids = table.find(options.id) if options.id else None
    return groups_of_copies(features, encoder, ids, sources, remarks)


def _sources_of(table: Table, name: str) -> tuple[np.ndarray | None, tuple[str, ...]]:
    names, numbers = numbered_by(table, name, "domain")
    check_limit(table.origin, len(names), MAX_SOURCES, "sources")
    if len(names) == 1:
        return None, ()
    return numbers, tuple(names.tolist())


def _of_own_classes(labels: np.ndarray, sources: np.ndarray, names: tuple[str, ...]) -> list[str]:
    """A source whose classes are all its own most likely spells them in another way."""
    classes, numbers = np.unique(labels, return_inverse=True)
    has = np.zeros((len(names), len(classes)), bool)
    has[sources, numbers] = True
    apart = [
        f"{name!r} ({listing(classes[own], 3)})"
        for name, own in zip(names, has, strict=True)
        if own.sum() > 1 and has[:, own].sum() == own.sum()
    ]
    remedy = "If they mean the same, spell them alike"
    return (
        [f"No other source has any class of {' or '.join(apart[:3])}. {remedy}."] if apart else []
    )


def as_target(
    domain: Domain, table: Table, source: Domain, options: ReadOptions, remarks: Remarks
) -> Domain:
    """The domain with the table's labels, if it has any, in the source's terms."""
    assert source.labels is not None
    remarks.heeded |= heeded_by(table, options)
    if np.array_equal(domain.features, source.features):
        remarks.warnings.append(f"{table.origin}: the target's rows are the same as the source's.")
    for number, name in enumerate(source.source_names):
        rows = np.flatnonzero(source.sources == number)
        if len(rows) == len(table) and np.array_equal(domain.features, source.features[rows]):
            remarks.warnings.append(
                f"{table.origin}: the target's rows are the same as those of the source {name!r}, "
                "whose labels the model learns. Its figures say nothing of other rows."
            )
    if not (columns := label_columns_of(table, options)):
        return domain
    taught = source.labels[source.labelled_rows]
    if table.is_folder and not _are_classes(columns[0].distinct()[0], taught):
        remarks.notes.append(f"{table.origin}: its folders are not the source's classes.")
        return domain
    labels: LabelColumn | None = target_labels(table, columns, taught, options)
    if labels and options.task != "regression":
        labels = _reviewed(table, labels, taught, remarks)
    return with_labels(domain, labels)


def _are_classes(folders: list[str], source: np.ndarray) -> bool:
    """A target's pictures may as well be sorted by day or by camera."""
    classes = Vocabulary(map(cell_text, np.unique(source)))
    return 2 * sum(classes.find(name) is not None for name in folders) >= sum(map(bool, folders))


def _reviewed(
    table: Table, labels: LabelColumn, source: np.ndarray, remarks: Remarks
) -> LabelColumn | None:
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


def with_labels(domain: Domain, labels: LabelColumn | None) -> Domain:
    if labels is None:
        return domain
    known = labels.known & ~np.isin(np.arange(len(labels.known)), domain.unreadable)
    if not known.any():
        return domain
    return replace(domain, labels=labels.values, known=None if known.all() else known)


def dataset_of(
    name: str,
    domains: dict[str, Domain],
    encoder: TableEncoder,
    options: ReadOptions,
    remarks: ColumnRemarks,
) -> Dataset:
    unheeded = unheeded_reading(options.model_dump(exclude_defaults=True), remarks.heeded)
    return Dataset(
        name,
        domains,
        kind=options.task or "classification",
        scaling="source",
        marks=sum(column.marked for column in encoder.source_columns),
        notes=tuple(dict.fromkeys(remarks.notes)),
        warnings=(*dict.fromkeys(remarks.warnings), *unheeded),
        decisions=tuple(dict.fromkeys(remarks.decisions)),
        views=views_of(encoder),
        models=pinned_models([raw for raw, _ in encoder.embedded]),
    )
