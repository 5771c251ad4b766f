"""A user's own data, from files, frames or arrays, as a data set and its encoder."""

import copy
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from raydax.data.dataset import Dataset, Domain, check_target_rows
from raydax.data.instruments import StandardTables, bridged, read_standards, with_own_fills
from raydax.data.labels import incumbent_of, predictions_of, with_task
from raydax.data.roles import features_of, ids_as_typed, label_columns_of
from raydax.data.sides import as_target, dataset_of, encoded, labelled_part, source_of
from raydax.data.stacking import SOURCE_COLUMN, DomainTable, stacked
from raydax.data.standards import Standards
from raydax.errors import InputError
from raydax.features.checks import check_target
from raydax.features.decisions import ColumnDecision, ColumnRemarks
from raydax.features.encoding import TableEncoder
from raydax.features.extending import extended
from raydax.features.renaming import renamed, renamings
from raydax.io.files import read_file
from raydax.io.frames import as_table, label_columns, retyped, with_index_column
from raydax.io.table import Remarks, Table, counted
from raydax.io.unheeded import heeded_by
from raydax.spec.reading import ReadOptions


@dataclass(frozen=True, eq=False)
class OwnData:
    """The domains are `source` and `target`; `ids`, as typed, and `gaps` are the target's.

    incumbent: what the model in use today predicts for it, like the source's labels.
    suggested: the source's rows that would make good standards.
    """

    dataset: Dataset
    encoder: TableEncoder
    ids: np.ndarray | None
    gaps: dict[str, np.ndarray] = field(default_factory=dict)
    incumbent: np.ndarray | None = None
    standards: Standards | None = None
    suggested: Sequence[dict[str, object]] = ()

    @property
    def decisions(self) -> list[ColumnDecision]:
        return list(self.dataset.decisions)


@dataclass(frozen=True, eq=False)
class Sources:
    """The labelled rows of one source or of several, read and encoded once for any target."""

    domain: Domain
    encoder: TableEncoder
    options: ReadOptions
    remarks: ColumnRemarks
    # From Python: a fitted estimator, or its predictions for the target.
    incumbent: Any = None

    def with_target(self, target: Any, standards: Sequence[Any] = ()) -> OwnData:
        """`target`, and each of the two `standards` if any, is a path, a data frame or a table."""
        options, remarks = self.options, copy.deepcopy(self.remarks)
        table = target_table(target, "the target", options, self.encoder)
        remarks.notes += table.notes
        ids = None
        if options.id:
            # A target need not have the groups, even where they double as the source's ids.
            optional = options.id == options.group
            ids = ids_as_typed(
                table.find(options.id) if optional else table.require(options.id, "--id")
            )
        given = self._standard_tables(standards, remarks) if standards else None
        encoder, X = bridged(
            self.encoder, self.domain.features, features_of(table, options), given, remarks
        )
        source, offered = replace(self.domain, features=X), offered_by(table, encoder, options)
        encoder, parsed = extended(encoder, offered, options, remarks)
        rows = encoded("target", parsed, encoder, remarks)
        check_target_rows(table.origin, len(rows.readable_rows))
        assert source.labels is not None
        check_target(encoder, X, source.labels, offered, rows.features, options, remarks)
        if pairs := read_standards(given, encoder, (X, rows.features), remarks) if given else None:
            encoder = with_own_fills(encoder, pairs, rows.features, remarks)
        predictions = predictions_of(self.incumbent, target, options)
        incumbent = incumbent_of(table, predictions, source.labels, options, remarks)
        target = as_target(rows, table, source, options, remarks)
        if target.known is not None:
            remarks.notes.append(
                f"{table.origin}: {target.known.sum():,} of {len(table):,} rows have a label, "
                "used for grading only."
            )
        domains = {"source": source, "target": target}
        dataset = dataset_of("own", domains, encoder, options, remarks)
        dataset = replace(dataset, pairs=(("source", "target"),))
        return OwnData(dataset, encoder, ids, remarks.gaps, incumbent, pairs, remarks.suggested)

    def _standard_tables(self, standards: Sequence[Any], remarks: Remarks) -> StandardTables:
        options, encoder = self.options, self.encoder
        ours = open_table(standards[0], "the source's standards", options, encoder)
        theirs = target_table(standards[1], "the target's standards", options, encoder)
        remarks.notes += ours.notes + theirs.notes
        remarks.heeded |= heeded_by(ours, options) | heeded_by(theirs, options)
        return StandardTables(ours, theirs, options)

    def with_part(
        self,
        whole: DomainTable,
        sources: Sequence[str],
        target: str | None,
        standards: Sequence[Any] = (),
    ) -> OwnData:
        """`sources` and `target` are values of the table's domain column."""
        values = [whole.value(source, "--source") for source in sources]
        if (value := whole.value(target, "--target")) in values:
            raise InputError(f"--source and --target are both {target!r}. Name two domains.")
        remarks = copy.deepcopy(self.remarks)
        if others := len(whole.table) - len(whole.part([*values, value])):
            left_out = f"left out {counted(others, 'row')} with another {whole.column.name!r}"
            remarks.notes.insert(0, f"{whole.table.origin}: {left_out}.")
        return replace(self, remarks=remarks).with_target(whole.part([value]), standards)


def _sources(
    table: Table, options: ReadOptions, several: bool, roles: dict[str, Any] | None = None
) -> Sources:
    """`roles` are options that name the columns which were added to the table."""
    remarks = ColumnRemarks()
    options = with_task([label_columns_of(table, options)], options, remarks)
    named = options.model_copy(update=roles)
    return Sources(*source_of(table, named, remarks, several), options, remarks)


def sources_from(given: dict[str, Any], options: ReadOptions) -> Sources:
    """From paths or data frames, by name. Their order changes nothing."""
    if len(given) == 1:
        return _sources(
            open_table(next(iter(given.values())), "the source", options), options, False
        )
    tables = {n: open_table(given[n], f"the source {n!r}", options) for n in sorted(given)}
    remarks = ColumnRemarks()
    options = with_task([label_columns_of(t, options) for t in tables.values()], options, remarks)
    for name, table in tables.items():
        remarks.notes += table.notes
        tables[name] = labelled_part(table, options, remarks, fewest=1)[1]
    table = stacked(tables, options, remarks)
    rest: dict[str, Any] = {"domain": SOURCE_COLUMN, "ignore": []}
    rest["categorical"] = list(filter(table.find, options.categorical))
    source = source_of(table, options.model_copy(update=rest), remarks, several=True)
    return Sources(*source, options, remarks)


def sources_in(whole: DomainTable, given: Sequence[str | None], options: ReadOptions) -> Sources:
    """From the rows that have one of these values in the table's domain column."""
    values = sorted({whole.value(value, "--source") for value in given})
    part = whole.part(values)
    # In a frame, a gap among the target's labels would turn the source's True into text.
    part = retyped(part, label_columns_of(part, options))
    sources = _sources(part, options, len(values) > 1)
    for value in values if len(values) > 1 else ():
        labelled_part(whole.part([value]), sources.options, ColumnRemarks(), fewest=1)
    return sources


def sources_of_arrays(X: Any, y: Any, options: ReadOptions, **by_row: Any) -> Sources:
    """`by_row` are the `groups`, `weights` and `domains` of the rows of `X`, or None."""
    if y is None and not (options.label or isinstance(X, str | Path)):
        raise InputError("y is None. Give the source's labels.")
    table, roles = table_of_arrays(X, y, "", options), {}
    for name, values in by_row.items():
        if values is None:
            continue
        if getattr(options, role := name.removesuffix("s")):
            raise InputError(f"Give the {name} as values or as a column's name, not both.")
        columns = label_columns(values, len(table), name)
        if len(columns) != 1:
            raise InputError(f"{name} has {len(columns):,} columns. Give one value for each row.")
        column = replace(columns[0], name=f"({name})")
        table = replace(table, columns=[*table.columns, column])
        roles[role] = column.name
    return _sources(table, options, by_row.get("domains") is not None, roles)


def table_of_arrays(features: Any, labels: Any, suffix: str, options: ReadOptions) -> Table:
    rows = open_table(features, f"X{suffix}", options)
    if labels is None:
        return rows
    return replace(rows, carried=label_columns(labels, len(rows), f"y{suffix}"))


def read_new_rows(
    path: Any, encoder: TableEncoder, options: ReadOptions, remarks: Remarks | None = None
) -> tuple[np.ndarray, np.ndarray | None]:
    """The encoded (rows, D) features, and the ids if the file has that column."""
    table, remarks = target_table(path, "the input", options, encoder), remarks or Remarks()
    remarks.heeded |= heeded_by(table, options)
    ids = table.find(options.id) if options.id else None
    ids = ids or (table.columns[0] if table.is_folder else None)
    if options.id and ids is None:
        remarks.notes.append(f"{table.origin} has no {options.id!r}, so the rows get no ids.")
    return encoder.encode(offered_by(table, encoder, options), remarks), ids_as_typed(ids)


def target_table(data: Any, origin: str, options: ReadOptions, encoder: TableEncoder) -> Table:
    """Rows of the target's kind, whose columns have the source's names where `rename` says so."""
    known = [*(raw.name for raw in encoder.source_columns), *options.roles, *options.ignore]
    names = renamings(options.rename, known) if options.rename else {}
    return renamed(open_table(data, origin, options, encoder, names), names)


def offered_by(table: Table, encoder: TableEncoder, options: ReadOptions) -> Table:
    """A `target_table`'s features, as the encoder takes them."""
    offered = features_of(table, options)
    return encoder.bridge.apply(offered, encoder.reader(offered)) if encoder.bridge else offered


def open_table(
    data: Any,
    origin: str,
    options: ReadOptions,
    like: TableEncoder | None = None,
    also: Iterable[str] = (),
) -> Table:
    """A file is expected to have the columns of the source that it is `like`, or `also` those."""
    if isinstance(data, Table):
        return data
    if not isinstance(data, str | Path):
        return as_table(with_index_column(data, options.roles), origin)
    if like is None:
        return read_file(Path(data), options)
    own = like.bridge.inputs if like.bridge else ()
    return read_file(
        Path(data), options, [*like.columns, *own, *also], len(own or like.source_columns)
    )
