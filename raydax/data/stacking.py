"""Several domains in one table: taking one apart, and joining several sources into one."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from raydax.data.roles import features_of, label_columns_of, weights_of
from raydax.errors import InputError
from raydax.features.categories import Vocabulary, category_cells
from raydax.io.limits import check_size
from raydax.io.numbers import NumberReader, is_padded
from raydax.io.pictures import names_pictures, pictures_in
from raydax.io.table import Column, Remarks, SparseCells, Table, counted, listing, text_cells
from raydax.spec.job import comma_list
from raydax.spec.reading import ReadOptions

SOURCE_COLUMN = "(source)"


class DomainTable:
    """One table of several domains, which a column tells apart."""

    def __init__(self, table: Table, column: str | None) -> None:
        if column is None:
            raise InputError(
                f"{table.origin}: name the column that tells the domains with --domain."
            )
        self.table, self.column = table.heeding(domain=True), table.require(column, "--domain")
        self._texts, self._codes = category_cells(self.column, ())
        self._values = sorted(set(self._texts) - {""})
        self._known = Vocabulary(self._values)

    def listed(self, given: Sequence[str]) -> list[str]:
        """Comma lists taken apart. A value of the column stays whole, whatever it holds."""
        items = []
        for text in map(str, given):
            items += comma_list(text) if self._known.find(text) is None else [text.strip()]
        return list(dict.fromkeys(items))

    def value(self, given: str | None, option: str) -> str:
        """As the column spells it."""
        if given is None or (index := self._known.find(str(given))) is None:
            raise InputError(
                f"{self.table.origin}: {option} must be a value of the column {self.column.name!r}"
                f"{f', and {str(given)!r} is not' if given else ''}. "
                f"It has {listing(self._values, 12)}."
            )
        return self._values[index]

    def part(self, values: Sequence[str]) -> Table:
        rows = np.flatnonzero(np.array([text in values for text in self._texts])[self._codes])
        return replace(self.table.take(rows), origin=f"{self.table.origin} ({', '.join(values)})")


def stacked(tables: dict[str, Table], options: ReadOptions, remarks: Remarks) -> Table:
    """The `tables`, whose rows have labels, with a column that says which each row came from.

    Each file's numbers are read by themselves, since one may have commas where another has points.
    """
    parts = list(tables.values())
    origin = " + ".join(table.origin for table in parts)
    features = [features_of(table, options) for table in parts]
    for role, names in (("--ignore", options.ignore), ("--categorical", options.categorical)):
        for name in names:
            next((table for table in parts if table.find(name)), parts[0]).require(name, role)
    matched, rows = _matched(features, remarks), sum(map(len, parts))
    sparse = all(cells.is_sparse for column in matched for cells in column)
    check_size(origin, rows, len(matched), 0 if sparse else None)
    stated = {table.find(name) for table in parts for name in (*options.categorical, *options.text)}
    readers = [NumberReader(table, options.decimal, options.missing) for table in parts]
    columns = [_joined(_as_numbers(column, readers, stated)) for column in matched]
    if options.group:
        columns.append(_joined([table.require(options.group, "--group") for table in parts]))
    elif options.id and all(ids := [table.find(options.id) for table in parts]):
        columns += [] if features[0].find(options.id) else [_joined(list(filter(None, ids)))]
    if options.weight:
        columns.append(_joined([Column(options.weight, weights_of(t, options)) for t in parts]))
    names = np.repeat(list(tables), list(map(len, parts))).tolist()
    columns.append(Column(SOURCE_COLUMN, text_cells(names)))
    numbers = np.concatenate([table.row_numbers for table in parts])
    origins = np.array([table.origin for table in parts], object).repeat(list(map(len, parts)))
    labels = _labels(parts, options)
    return Table(origin, columns, numbers, parts[0].layout, labels, row_origins=origins)


def _labels(tables: list[Table], options: ReadOptions) -> list[Column]:
    found = [label_columns_of(table, options, required=True) for table in tables]
    for table, columns in zip(tables, found, strict=True):
        if len(columns) != len(found[0]):
            raise InputError(
                f"{table.origin} has {counted(len(columns), 'label column')}, but "
                f"{tables[0].origin} has {len(found[0])}."
            )
        if options.task == "regression":
            numbers = NumberReader(table, options.decimal, ())
            columns[:] = [Column(column.name, numbers.read(column)) for column in columns]
    return list(map(_joined, zip(*found, strict=True)))


def _matched(tables: list[Table], remarks: Remarks) -> list[list[Column]]:
    """For each feature, its column in every table."""
    layouts = {table.layout for table in tables}
    if layouts == {"indexed"}:
        names = sorted({c.name for t in tables for c in t.columns}, key=lambda name: int(name[1:]))
        zeros = {table: SparseCells.of(np.zeros(len(table))) for table in tables}
        return [[t.find(name) or Column(name, zeros[t]) for t in tables] for name in names]
    if layouts == {"named"}:
        found = [[table.find(column.name) for table in tables] for column in tables[0].columns]
        shared = [list(filter(None, columns)) for columns in found if all(columns)]
        if not shared:
            raise InputError(f"{listing(t.origin for t in tables)} have no feature in common.")
        used = {column for columns in shared for column in columns}
        if lacking := {c.name: None for t in tables for c in t.columns if c not in used}:
            remarks.warnings.append(f"Left out {listing(lacking)}, which some sources lack.")
        return shared
    for table in tables:
        if len(table.columns) != len(tables[0].columns):
            raise InputError(
                f"{table.origin} has {counted(len(table.columns), 'feature column')} but "
                f"{tables[0].origin} has {len(tables[0].columns):,}. Without names, they must be "
                "the same."
            )
    return list(map(list, zip(*(table.columns for table in tables), strict=True)))


def _as_numbers(
    columns: list[Column], readers: list[NumberReader], stated: set[Column | None]
) -> list[Column]:
    """Parsed if every one holds numbers, and otherwise as they are."""
    are_words = any(c in stated or c.categorical or c.worded for c in columns)
    if are_words or all(c.is_sparse for c in columns):
        return columns
    read = [reader.read_if_numeric(c) for reader, c in zip(readers, columns, strict=True)]
    if len(values := [numbers for numbers in read if numbers is not None]) < len(read):
        return columns
    if any(map(is_padded, columns)) and not any(np.any(numbers % 1 > 0) for numbers in values):
        return columns  # they may be codes
    return [Column(columns[0].name, numbers) for numbers in values]


def _joined(columns: Sequence[Column]) -> Column:
    """End to end; as text, if any is text."""
    whole = Column(columns[0].name, None, categorical=any(c.categorical for c in columns))
    whole = replace(whole, worded=any(column.worded for column in columns))
    if all(column.is_sparse for column in columns):
        parts = [column.cells for column in columns]
        starts = np.cumsum([0, *(part.length for part in parts)])
        rows = np.concatenate([p.rows + start for p, start in zip(parts, starts, strict=False)])
        values = np.concatenate([part.values for part in parts])
        return replace(whole, cells=SparseCells(rows, values, int(starts[-1])))
    if not any(column.is_text for column in columns):
        return replace(whole, cells=np.concatenate([np.asarray(c.cells) for c in columns]))
    distinct = [column.distinct() for column in columns]
    cells = text_cells([texts[code] for texts, codes in distinct for code in codes])
    if any(map(names_pictures, columns)):
        pictures = (picture for column in columns for picture in pictures_in(column))
        whole = replace(whole, objects=np.fromiter(pictures, object))
    return replace(whole, cells=cells, typed=all(c.is_text and c.typed for c in columns))
