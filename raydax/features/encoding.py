"""A table's columns to a matrix of finite numbers."""

import hashlib
import re
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np

from raydax.errors import InputError
from raydax.features.bridge import Bridge
from raydax.features.categories import filled
from raydax.features.encoders import Categories, ColumnEncoder, Numbers
from raydax.features.media import UNREADABLE, Embedded, Pictures, Text
from raydax.features.missing_codes import Span, is_code
from raydax.features.reduction import Reduction
from raydax.features.renaming import refusal
from raydax.io.frames import as_table
from raydax.io.limits import check_size
from raydax.io.numbers import NumberReader
from raydax.io.pictures import names_pictures
from raydax.io.table import Column, Layout, Remarks, SparseCells, Table, counted, listing, tidy

KINDS = {kind.kind: kind for kind in (ColumnEncoder, Numbers, Categories, Text, Pictures)}


@dataclass(frozen=True)
class TableEncoder:
    """Joins the features of each column's encoder. `fitting.py` decides which encoder that is.

    source_columns: all that were offered as features, in order, the unused ones too.
    reduction: what stands in for the columns of a wide sparse source.
    sparse_cells: the codes for "not measured" in all the cells of such a source.
    bridge: what makes the source's columns from a target's other ones, before they are encoded.
    """

    source_columns: tuple[ColumnEncoder, ...]
    layout: Layout = "named"
    decimal: str | None = None
    missing: tuple[str, ...] = ()
    reduction: Reduction | None = None
    sparse_cells: Numbers | None = None
    bridge: Bridge | None = None

    @cached_property
    def used(self) -> list[ColumnEncoder]:
        return [raw for raw in self.source_columns if raw.kind != "unused"]

    @property
    def columns(self) -> dict[str, str]:
        """The raw columns that `transform` needs, each with its kind, a key of `KINDS`."""
        return {raw.name: raw.kind for raw in self.used}

    @cached_property
    def blocks(self) -> list[tuple[ColumnEncoder, slice]]:
        """The columns that have features of their own, each with their places in an encoded row."""
        own = [self.source_columns[i] for i in self.reduction.kept] if self.reduction else self.used
        ends = np.cumsum([0, *(len(raw.feature_names) for raw in own)]).tolist()
        return list(zip(own, map(slice, ends, ends[1:]), strict=True))

    @property
    def embedded(self) -> list[tuple[Embedded, slice]]:
        """The `blocks` of text and of pictures."""
        return [(raw, block) for raw, block in self.blocks if isinstance(raw, Embedded)]

    @property
    def feature_names(self) -> list[str]:
        names = [name for raw, _ in self.blocks for name in raw.feature_names]
        if self.reduction:
            return names + [f"rare columns {i + 1}" for i in range(self.reduction.directions)]
        return names + [f"{name} is empty" for name in self._marks]

    @cached_property
    def _marks(self) -> dict[str, int]:
        """The place of each marked column's mark, counted from the end of an encoded row."""
        names = [raw.name for raw in self.used if raw.marked]
        return {name: place - len(names) for place, name in enumerate(names)}

    def transform(self, data: Any) -> np.ndarray:
        """(rows, D) float64 from a frame, matched by name, or an array, matched by position."""
        return self.encode(as_table(data, "the input"), Remarks())

    def unknown(self, features: np.ndarray, gaps: dict[str, np.ndarray]) -> np.ndarray:
        """(rows, D) bool: the features that were filled in, or are of an unknown category.

        `gaps` are those of the `Remarks` with which the rows were encoded.
        """
        unknown = np.zeros(features.shape, bool)
        for raw, block in self.blocks:
            if raw.categories:
                unknown[~features[:, block].any(axis=1), block] = True
            elif raw.name in gaps:
                unknown[gaps[raw.name], block] = True
        return unknown

    def encode(self, table: Table, remarks: Remarks) -> np.ndarray:
        """As `transform`. The `remarks` learn what was filled in, unknown or left out."""
        columns = self.match(table)
        check_size(f"{table.origin}, once encoded,", len(table), len(self.feature_names))
        if self.reduction:
            features = self.reduction.apply(self.sparse(table, remarks))
        else:
            features = self._dense(table, columns, remarks)
        taken = {*columns, *(table.find(c.name) for c in self.source_columns if c.kind == "unused")}
        if extra := [column.name for column in table.columns if column not in taken]:
            remarks.notes.append(f"{table.origin}: left out {listing(extra)}, not in the source.")
        return features

    def reader(self, table: Table) -> NumberReader:
        return NumberReader(table, self.decimal, self.missing)

    def sparse(self, table: Table, remarks: Remarks) -> Any:
        """The columns in use, all of numbers, as a sparse matrix."""
        matrix = self.reader(table).read_sparse(self.match(table))
        if cells := self.sparse_cells:
            matrix.data[is_code(matrix.data, cells.codes, cells.span)] = np.nan
        if empty := int(np.isnan(matrix.data).sum()):
            remarks.notes.append(f"{table.origin}: filled {counted(empty, 'empty cell')} with 0.")
            np.nan_to_num(matrix.data, copy=False)
        return matrix

    def _dense(self, table: Table, columns: list[Column], remarks: Remarks) -> np.ndarray:
        features, reader = np.zeros((len(table), len(self.feature_names))), self.reader(table)
        remarks.gaps, codes = {}, set()
        for (raw, block), column in zip(self.blocks, columns, strict=True):
            if isinstance(raw, Embedded):
                continue
            features[:, block], unknown = raw.encode(column, reader, self.missing)
            if raw.marked:
                features[:, self._marks[raw.name]] = unknown
            if not len(rows := np.flatnonzero(unknown)):
                continue
            cells = sorted(set(map(tidy, column.take(rows).distinct()[0])))
            if raw.categories:
                (remarks.warnings if 2 * len(rows) > len(table) else remarks.notes).append(
                    f"{table.origin}, column {raw.name!r}: the source has no "
                    f"{listing(text or '(empty)' for text in cells)}, "
                    f"so no category is set in {counted(len(rows), 'row')}."
                )
            else:
                remarks.gaps[raw.name] = rows
                codes.update(filled(cells))
        if imputed := {name: len(rows) for name, rows in remarks.gaps.items()}:
            also = f" {listing(sorted(codes))} counted as empty." if codes else ""
            remarks.notes.append(
                f"{table.origin}: filled {counted(sum(imputed.values()), 'empty cell')} in "
                f"{listing(imputed)} with the source's median.{also}"
            )
        if void := [name for name, count in imputed.items() if count == len(table)]:
            remarks.warnings.append(f"{table.origin} has no values at all in {listing(void)}.")
        if self.embedded:
            self._embed(table, columns, features, remarks)
        return features

    def _embed(
        self, table: Table, columns: list[Column], features: np.ndarray, remarks: Remarks
    ) -> None:
        """Fill in the features of text and pictures, and note the rows that cannot be predicted."""
        remarks.contents = hashlib.sha256(features.data).digest()
        unreadable, void = np.zeros(len(table), bool), np.ones(len(table), bool)
        for (raw, block), column in zip(self.blocks, columns, strict=True):
            if isinstance(raw, Embedded):
                features[:, block], empty, broken = raw.embed(column, table, self.missing, remarks)
                unreadable |= broken
                if empty.any():
                    remarks.gaps[raw.name] = np.flatnonzero(empty)
                    count = counted(empty.sum(), "empty cell")
                    remarks.notes.append(f"{table.origin}, column {column.name!r} has {count}.")
            void &= empty if isinstance(raw, Pictures) else False
        if (unreadable := unreadable | void).any():
            remarks.gaps[UNREADABLE] = rows = np.flatnonzero(unreadable)
            # Copies of the other rows stand in for them, so that they sway no statistic.
            if len(others := np.flatnonzero(~unreadable)):
                features[rows] = features[np.resize(others, len(rows))]

    def match(self, table: Table) -> list[Column]:
        """The table's column for each one in use."""
        used = self.used
        if table.layout == "indexed":
            return self._match_indices(table)
        # A frame's columns may be numbered, and in another order than the source's.
        if table.layout == "named" or (self.layout == "named" and not table.find("x0")):
            exact = {raw.name for raw in used}
            found = [table.find(raw.name) for raw in used]
            if None in found and len(pictures := [r for r in used if r.kind == "pictures"]) == 1:
                # A folder's pictures have no column name of their own.
                offered = list(filter(names_pictures, table.columns))
                place = used.index(pictures[0])
                if len(offered) == 1:
                    found[place] = found[place] or offered[0]
            # With both x and X in the source, the one cannot stand in for the other.
            absent = [
                raw
                for raw, column in zip(used, found, strict=True)
                if column is None or (column.name != raw.name and column.name in exact)
            ]
            if not absent:
                return [column for column in found if column]
            if self.layout == table.layout:
                extra = table.without(table.find(raw.name) for raw in self.source_columns)
                raise refusal(table, absent, extra.columns, self.reader(table))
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
        """For JSON. Each column is its kind and its encoder's fields, unless empty or 0."""
        stored: dict[str, Any] = {"layout": self.layout, "decimal": self.decimal}
        stored["missing"] = list(self.missing)
        if self.reduction:
            names = _stored_names([raw.name for raw in self.source_columns])
            stored |= {"cells": _stored_column(self.sparse_cells)} if self.sparse_cells else {}
            return stored | {"names": names, "reduction": self.reduction.to_dict()}
        stored |= {"bridge": self.bridge.to_dict()} if self.bridge else {}
        return stored | {"columns": list(map(_stored_column, self.source_columns))}

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> "TableEncoder":
        rules = (stored["layout"], stored["decimal"], tuple(stored["missing"]))
        if "reduction" not in stored:
            bridge = Bridge.from_dict(stored["bridge"]) if "bridge" in stored else None
            return cls(tuple(map(_loaded_column, stored["columns"])), *rules, bridge=bridge)
        reduction, names = Reduction.from_dict(stored["reduction"]), stored["names"]
        if isinstance(names, dict):
            numbers = {*range(names["from"], names["to"])} - {*names["but"]}
            names = [f"x{i}" for i in sorted(numbers)]
        cells = _loaded_column(stored["cells"]) if "cells" in stored else None
        return cls(reduced_columns(names, reduction), *rules, reduction, cells)


def _stored_column(raw: ColumnEncoder) -> dict[str, Any]:
    values = {field.name: getattr(raw, field.name) for field in fields(raw)}
    return {"name": raw.name, "kind": raw.kind} | {k: v for k, v in values.items() if v}


def _loaded_column(stored: dict[str, Any]) -> Any:
    values: dict[str, Any] = {k: tuple(v) if isinstance(v, list) else v for k, v in stored.items()}
    if (kind := values.pop("kind")) not in KINDS:
        raise InputError("This model was saved by a newer raydax. Upgrade raydax to use it.")
    if values.get("span"):
        values["span"] = Span(*values["span"])
    return KINDS[kind](**values)


def _stored_names(names: list[str]) -> list[str] | dict[str, Any]:
    """As a span, where they are a matrix's x1, x2 and so on."""
    numbers = [int(name[1:]) for name in names if re.fullmatch(r"x\d{1,6}", name)]
    if names != [f"x{i}" for i in sorted(numbers)]:
        return names
    span = range(numbers[0], numbers[-1] + 1)
    return {"from": span.start, "to": span.stop, "but": sorted({*span} - {*numbers})}


def reduced_columns(names: list[str], reduction: Reduction) -> tuple[ColumnEncoder, ...]:
    read = set(reduction.columns.tolist())
    return tuple(Numbers(n) if i in read else ColumnEncoder(n) for i, n in enumerate(names))
