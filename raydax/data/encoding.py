"""Raw columns to a matrix of finite numbers, by rules fixed on the source."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from raydax.data.categories import Vocabulary
from raydax.data.columns import RawColumn, category_cells, check_categories, fit_columns
from raydax.data.frames import as_table
from raydax.data.limits import check_size
from raydax.data.numbers import NumberReader
from raydax.data.reduction import Reduction, is_wide_and_sparse
from raydax.data.table import Column, Layout, Remarks, SparseCells, Table, counted, listing
from raydax.errors import InputError
from raydax.spec.reading import ReadOptions

# The newest rules for fitting an encoder, and the newest stored form of one.
ENCODING_VERSION = 2


@dataclass(frozen=True)
class TableEncoder:
    """Imputes and one-hot encodes. A row's result never depends on the other rows.

    source_columns: all that were offered as features, in order, the unused ones too.
    reduction: what stands in for the columns of a wide sparse source.
    """

    source_columns: tuple[RawColumn, ...]
    layout: Layout = "named"
    decimal: str | None = None
    missing: tuple[str, ...] = ()
    reduction: Reduction | None = None

    @property
    def columns(self) -> dict[str, str]:
        """The raw columns that `transform` needs, each with its kind: `number` or `text`."""
        return {raw.name: raw.kind for raw in self._used}

    @property
    def feature_names(self) -> list[str]:
        if self.reduction:
            kept = [self.source_columns[number].name for number in self.reduction.kept]
            return kept + [f"rare columns {i + 1}" for i in range(self.reduction.directions)]
        names = [
            name
            for raw in self._used
            for name in [f"{raw.name}={value}" for value in raw.categories] or [raw.name]
        ]
        return names + [f"{raw.name} is empty" for raw in self._used if raw.marked]

    @property
    def _used(self) -> list[RawColumn]:
        return [raw for raw in self.source_columns if raw.kind != "unused"]

    @classmethod
    def fit(
        cls,
        table: Table,
        options: ReadOptions,
        remarks: Remarks,
        version: int = 1,
        others: Sequence[Table] = (),
    ) -> tuple["TableEncoder", Table]:
        """`table` holds just the source's features. It comes back quicker to `encode`.

        `others` are further domains, whose categories, empty cells and sparse columns count too.
        Version 2 marks empty numbers and reduces wide sparse tables. Version 1 does neither, and
        must stay as it is for the searches that began under it.
        """
        rules = (table.layout, options.decimal, tuple(options.missing))
        if version > 1 and not options.categorical and is_wide_and_sparse(table):
            whole = cls(tuple(RawColumn(c.name, "number") for c in table.columns), *rules)
            return whole._reduced([table, *others], remarks), table
        origin, full = table.origin, [c for c in table.columns if not c.is_sparse]
        if version > 1 and full and is_wide_and_sparse(table.without(full)):
            names = listing(column.name for column in full)
            origin += f", which would stay sparse with --ignore {names},"
            remarks.warnings.append(f"{origin} is made dense.")
        check_size(origin, len(table), len(table.columns))
        columns, parsed = fit_columns(table, options, remarks)
        encoder = cls(columns, *rules)
        for other in others:
            encoder = encoder._with_categories_of(other)
        return encoder._marking([parsed, *others], remarks) if version > 1 else encoder, parsed

    def _reduced(self, tables: list[Table], remarks: Remarks) -> "TableEncoder":
        matrices = [self._sparse(table, self._match(table), Remarks()) for table in tables]
        reduction = Reduction.fit(sparse.vstack(matrices, format="csc"))
        remarks.notes.append(
            f"Reduced {len(self.source_columns):,} sparse columns to the {len(reduction.kept):,} "
            f"that many rows set, and {reduction.directions} summaries of {len(reduction.rare):,} "
            "rarer ones."
        )
        columns = _reduced_columns([raw.name for raw in self.source_columns], reduction)
        return replace(self, source_columns=columns, reduction=reduction)

    def _marking(self, tables: list[Table], remarks: Remarks) -> "TableEncoder":
        gappy = {
            raw.name
            for table in tables
            for raw, column in zip(self._used, self.parsed(table).columns, strict=True)
            if raw.kind == "number" and np.isnan(column.cells).any()
        }
        columns = tuple(replace(raw, marked=raw.name in gappy) for raw in self.source_columns)
        if marked := [raw.name for raw in columns if raw.marked]:
            remarks.notes.append(f"Added a 0/1 feature for the empty cells of {listing(marked)}.")
        return replace(self, source_columns=columns)

    def _with_categories_of(self, table: Table) -> "TableEncoder":
        grown = {}
        for raw, column in zip(self._used, self._match(table), strict=True):
            if raw.kind == "text":
                known = Vocabulary(raw.categories)
                new = {t for t in category_cells(column, self.missing)[0] if known.find(t) is None}
                check_categories(table, column, len(raw.categories) + len(new))
                grown[raw.name] = replace(raw, categories=(*raw.categories, *sorted(new)))
        return replace(
            self, source_columns=tuple(grown.get(c.name, c) for c in self.source_columns)
        )

    def parsed(self, table: Table) -> Table:
        """The columns that are features by themselves, with their numbers parsed."""
        numbers = NumberReader(table, self.decimal, self.missing)
        pairs = list(zip(self._used, self._match(table), strict=True))
        if self.reduction:
            pairs = [pairs[i] for i in self.reduction.columns.searchsorted(self.reduction.kept)]
        columns = [
            Column(column.name, numbers.read(column)) if raw.kind == "number" else column
            for raw, column in pairs
        ]
        return replace(table, columns=columns)

    def transform(self, data: Any) -> np.ndarray:
        """(rows, D) float64 from a frame, matched by name, or an array, matched by position."""
        return self.encode(as_table(data, "the input"), Remarks())

    def encode(self, table: Table, remarks: Remarks) -> np.ndarray:
        columns = self._match(table)
        check_size(f"{table.origin}, once encoded,", len(table), len(self.feature_names))
        if self.reduction:
            features = self.reduction.apply(self._sparse(table, columns, remarks))
        else:
            features = self._dense(table, columns, remarks)
        taken = {*columns, *(table.find(c.name) for c in self.source_columns if c.kind == "unused")}
        if extra := [column.name for column in table.columns if column not in taken]:
            remarks.notes.append(f"{table.origin}: left out {listing(extra)}, not in the source.")
        return features

    def unknown(self, features: np.ndarray, gaps: dict[str, np.ndarray]) -> np.ndarray:
        """(rows, D) bool: the features that were filled in, or are of an unknown category.

        `gaps` are those of the `Remarks` with which the rows were encoded.
        """
        unknown, start = np.zeros(features.shape, bool), 0
        for raw in () if self.reduction else self._used:
            block = slice(start, start := start + (len(raw.categories) or 1))
            rows = ~features[:, block].any(axis=1) if raw.categories else gaps.get(raw.name, [])
            unknown[rows, block] = True
        return unknown

    def _sparse(self, table: Table, columns: list[Column], remarks: Remarks) -> Any:
        matrix = NumberReader(table, self.decimal, self.missing).read_sparse(columns)
        if empty := int(np.isnan(matrix.data).sum()):
            remarks.notes.append(f"{table.origin}: filled {counted(empty, 'empty cell')} with 0.")
            np.nan_to_num(matrix.data, copy=False)
        return matrix

    def _dense(self, table: Table, columns: list[Column], remarks: Remarks) -> np.ndarray:
        used, width = self._used, len(self.feature_names)
        numbers = NumberReader(table, self.decimal, self.missing)
        features = np.zeros((len(table), width))
        remarks.gaps = {}
        start, mark = 0, width - sum(raw.marked for raw in used)
        for raw, column in zip(used, columns, strict=True):
            if raw.kind == "text":
                places = self._places(raw, table, column, remarks)
                rows = np.flatnonzero(places >= 0)
                features[rows, start + places[rows]] = 1.0
            else:
                values = numbers.read(column)
                empty = np.isnan(values)
                if empty.any():
                    remarks.gaps[raw.name] = np.flatnonzero(empty)
                    values = np.where(empty, raw.fill, values)
                features[:, start] = values
                if raw.marked:
                    features[:, mark] = empty
                    mark += 1
            start += len(raw.categories) or 1
        if imputed := {name: len(rows) for name, rows in remarks.gaps.items()}:
            remarks.notes.append(
                f"{table.origin}: filled {counted(sum(imputed.values()), 'empty cell')} in "
                f"{listing(imputed)} with the source's median."
            )
        if void := [name for name, count in imputed.items() if count == len(table)]:
            remarks.warnings.append(f"{table.origin} has no values at all in {listing(void)}.")
        return features

    def _places(self, raw: RawColumn, table: Table, column: Column, remarks: Remarks) -> np.ndarray:
        """Each row's index among the categories; -1 for one that the source lacks."""
        texts, codes = category_cells(column, self.missing)
        known = Vocabulary(raw.categories)
        places = np.array([-1 if (i := known.find(text)) is None else i for text in texts])
        if unseen := sorted({text for text, i in zip(texts, places, strict=True) if i < 0}):
            rows = int((places[codes] < 0).sum())
            (remarks.warnings if 2 * rows > len(table) else remarks.notes).append(
                f"{table.origin}, column {raw.name!r}: the source has no "
                f"{listing(text or '(empty)' for text in unseen)}, "
                f"so no category is set in {counted(rows, 'row')}."
            )
        return places[codes]

    def _match(self, table: Table) -> list[Column]:
        """The table's column for each one in use."""
        used = self._used
        if table.layout == "indexed":
            return self._match_indices(table)
        if table.layout == "named":
            exact = {raw.name for raw in used}
            found = [table.find(raw.name) for raw in used]
            # With both x and X in the source, the one cannot stand in for the other.
            absent = [
                raw.name
                for raw, column in zip(used, found, strict=True)
                if column is None or (column.name != raw.name and column.name in exact)
            ]
            if not absent:
                return [column for column in found if column]
            if self.layout == "named":
                raise InputError(
                    f"{table.origin} lacks the source's column {listing(absent)}. "
                    "Add it, or search without it by --ignore."
                )
        if len(table.columns) == len(used):
            return table.columns
        if len(table.columns) != len(self.source_columns):
            raise InputError(
                f"{table.origin} has {counted(len(table.columns), 'feature column')} but the "
                f"source has {len(self.source_columns):,}. Without names, they must be the same."
            )
        pairs = zip(self.source_columns, table.columns, strict=True)
        return [column for raw, column in pairs if raw.kind != "unused"]

    def _match_indices(self, table: Table) -> list[Column]:
        names = [raw.name for raw in self.source_columns]
        if self.layout != "indexed":
            from_zero = table.find("x0") is not None
            if len(table.columns) > len(names) or not (from_zero or table.find(f"x{len(names)}")):
                raise InputError(
                    f"{table.origin}: its indices do not clearly match the source's "
                    f"{counted(len(names), 'column')}. Save both in one format."
                )
            names = [f"x{i + (not from_zero)}" for i in range(len(names))]
        zeros = SparseCells.of(np.zeros(len(table)))
        return [
            table.find(name) or Column(name, zeros)
            for name, raw in zip(names, self.source_columns, strict=True)
            if raw.kind != "unused"
        ]

    def to_dict(self) -> dict[str, Any]:
        """In the oldest format that can hold it."""
        stored = {"layout": self.layout, "decimal": self.decimal, "missing": list(self.missing)}
        if self.reduction:
            names = _stored_names([raw.name for raw in self.source_columns])
            return {"format": 2, **stored, "names": names, "reduction": self.reduction.to_dict()}
        columns = [
            {"name": c.name, "kind": c.kind, "fill": c.fill, "categories": list(c.categories)}
            for c in self.source_columns
        ]
        if marked := [raw.name for raw in self.source_columns if raw.marked]:
            return {"format": 2, **stored, "columns": columns, "marked": marked}
        return {"format": 1, **stored, "columns": columns}

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> "TableEncoder":
        if stored["format"] > ENCODING_VERSION:
            raise InputError("This model was saved by a newer raydax. Upgrade raydax to use it.")
        rules = (stored["layout"], stored["decimal"], tuple(stored["missing"]))
        if "reduction" in stored:
            reduction, names = Reduction.from_dict(stored["reduction"]), stored["names"]
            if isinstance(names, dict):
                numbers = {*range(names["from"], names["to"])} - {*names["but"]}
                names = [f"x{i}" for i in sorted(numbers)]
            return cls(_reduced_columns(names, reduction), *rules, reduction)
        marked = set(stored.get("marked", ()))
        columns = tuple(
            RawColumn(c["name"], c["kind"], c["fill"], tuple(c["categories"]), c["name"] in marked)
            for c in stored["columns"]
        )
        return cls(columns, *rules)


def _stored_names(names: list[str]) -> list[str] | dict[str, Any]:
    """As a span, where they are a matrix's x1, x2 and so on."""
    numbers = [int(name[1:]) for name in names if re.fullmatch(r"x\d{1,6}", name)]
    if names != [f"x{i}" for i in sorted(numbers)]:
        return names
    span = range(numbers[0], numbers[-1] + 1)
    return {"from": span.start, "to": span.stop, "but": sorted({*span} - {*numbers})}


def _reduced_columns(names: list[str], reduction: Reduction) -> tuple[RawColumn, ...]:
    read = set(reduction.columns.tolist())
    return tuple(RawColumn(n, "number" if i in read else "unused") for i, n in enumerate(names))
