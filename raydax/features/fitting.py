"""Looking at each column of a source, and picking its encoder."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse

from raydax.errors import InputError
from raydax.features.categories import (
    NO_AND_YES,
    category_cells,
    filled,
    lookalike_warnings,
    merged,
    spelling_key,
)
from raydax.features.clocks import are_dates, find_clocks, holds_dates, words_of
from raydax.features.decisions import ColumnRemarks, applies
from raydax.features.encoders import Categories, ColumnEncoder, Numbers
from raydax.features.encoding import TableEncoder, reduced_columns
from raydax.features.evidence import USEFUL, LabelEvidence
from raydax.features.extending import extended
from raydax.features.media import Pictures, Text, pinned_models, words_in
from raydax.features.missing_codes import Span, find_codes, is_code, without_codes
from raydax.features.reduction import Reduction, is_wide_and_sparse
from raydax.io.limits import MAX_CATEGORIES, check_categories, check_size
from raydax.io.numbers import NumberReader, is_padded
from raydax.io.pictures import holds_pictures, names_pictures
from raydax.io.table import Column, Remarks, Table, listing
from raydax.spec.reading import ReadOptions, Step

_FREE_TEXT_VALUES = 200
# The words that make free text of cells that hardly repeat; and of those that could be categories.
_FEW_WORDS, _MANY_WORDS, _MANY_SENTENCES = 3, 5, 30
_POSTAL_NAME = re.compile(r"(.* )?(zip|zipcode|postal|postcode|post code|plz|fips)( code)?")


def fit_encoder(
    table: Table,
    labels: np.ndarray | None,
    options: ReadOptions,
    remarks: ColumnRemarks,
    others: Sequence[Table] = (),
) -> tuple[TableEncoder, Table]:
    """`table` holds just the source's features. It comes back with its numbers parsed.

    `others` are a folder's further domains, whose columns count too. Any of them may be a target,
    so there are no `labels` then.
    """
    rules = (table.layout, options.decimal, tuple(options.missing))
    reduces = "reduction" not in options.skip
    if reduces and not options.categorical and is_wide_and_sparse(table):
        whole = TableEncoder(tuple(Numbers(column.name) for column in table.columns), *rules)
        return _reduced(whole, [table, *others], options, remarks), table
    origin, full = table.origin, [c for c in table.columns if not c.is_sparse]
    if reduces and full and is_wide_and_sparse(table.without(full)):
        origin += f", which would stay sparse with --ignore {listing(c.name for c in full)},"
        remarks.warnings.append(f"{origin} is made dense.")
    check_size(origin, len(table), len(table.columns))
    source = _Source(
        table, None if labels is None else LabelEvidence(labels), options, remarks, others
    )
    encoder = TableEncoder(source.encoders(), *rules)
    if not encoder.used:
        reasons = "".join(f" {d.column!r}: {d.reason}" for d in remarks.decisions[:3])
        hint = " Name a column of free text with --text, or of pictures with --images."
        raise InputError(
            f"{origin} has no column of numbers or categories to learn from.{reasons}{hint}"
        )
    for other in others:
        encoder = extended(encoder, other, options, remarks, is_domain=True)[0]
    if texts := [raw.name for raw in encoder.used if raw.categories]:
        remarks.notes.append(f"Encoded {listing(texts)} as a 0/1 feature per category.")
    remarks.heeded.update(pinned_models([raw for raw, _ in encoder.embedded]))
    for raw, _ in encoder.embedded:
        models = " and ".join(raw.model_names)
        remarks.notes.append(f"Read {raw.name!r} as {raw.kind}, through {models}.")
    if marked := [raw.name for raw in encoder.used if raw.marked]:
        remarks.notes.append(f"Added a 0/1 feature for the empty cells of {listing(marked)}.")
    return encoder, source.parsed()


def _reduced(
    whole: TableEncoder, tables: list[Table], options: ReadOptions, remarks: ColumnRemarks
) -> TableEncoder:
    matrix = sparse.vstack([whole.sparse(table, Remarks()) for table in tables], format="csc")
    if "missing-codes" not in options.skip:
        codes = find_codes({"": matrix.data}, {}, lambda name, value: True).get("", [])
        if codes:
            remarks.found_codes("", codes, tables[0].origin)
        empty = is_code(matrix.data, codes, None)
        cells = Numbers("", codes=tuple(codes), span=Span.of(matrix.data[~empty]))
        whole, matrix.data[empty] = replace(whole, sparse_cells=cells), 0
    reduction = Reduction.fit(matrix, unit="unit-summaries" not in options.skip)
    remarks.notes.append(
        f"Reduced {matrix.shape[1]:,} sparse columns to the {len(reduction.kept):,} that many rows "
        f"set, and {reduction.directions} summaries of {len(reduction.rare):,} rarer ones."
    )
    columns = reduced_columns([raw.name for raw in whole.source_columns], reduction)
    return replace(whole, source_columns=columns, reduction=reduction)


class _Source:
    """A source's columns, while they are decided on. `numbers` are those that read as numbers."""

    def __init__(
        self,
        table: Table,
        evidence: LabelEvidence | None,
        options: ReadOptions,
        remarks: ColumnRemarks,
        others: Sequence[Table],
    ) -> None:
        self.table, self.evidence, self.options, self.remarks = table, evidence, options, remarks
        self.others = others
        self.texts = {table.require(name, "--text") for name in options.text}
        self.pictures = {table.require(name, "--images") for name in options.images}
        self.stated = {table.require(name, "--categorical") for name in options.categorical}
        self.stated |= {column for column in table.columns if column.categorical}
        free = (c for c in table.columns if c not in self.stated and c not in self.texts)
        self.pictures |= {c for c in free if holds_pictures(c) and self._applies("images", c.name)}
        reader = NumberReader(table, options.decimal, options.missing)
        read = {column.name: self._read(column, reader) for column in table.columns}
        self.numbers = {name: values for name, values in read.items() if values is not None}

    def _read(self, column: Column, reader: NumberReader) -> np.ndarray | None:
        if column.worded or any(
            column in kind for kind in (self.stated, self.texts, self.pictures)
        ):
            return None
        try:
            return reader.read_if_numeric(column)
        except InputError:
            # Sources that were joined may have 0 and 1 beside no and yes.
            keys = set(map(spelling_key, filled(category_cells(column, self.options.missing)[0])))
            if self._applies("spellings", column.name) and keys <= set().union(*NO_AND_YES):
                return None
            raise

    def _applies(self, step: Step, name: str) -> bool:
        return applies(step, name, self.options)

    def encoders(self) -> tuple[ColumnEncoder, ...]:
        """Codes come first, since they would hide a date or a clock, and clocks need all else."""
        searched = {n: v for n, v in self.numbers.items() if self._applies("missing-codes", n)}
        codes = find_codes(searched, {}, self._is_meaningful)
        real = self.numbers | {n: without_codes(searched[n], codes[n]) for n in codes}
        found = {c.name: self._encoder(c, real.get(c.name)) for c in self.table.columns}
        numbers = {name: real[name] for name, raw in found.items() if isinstance(raw, Numbers)}
        if (
            "clocks" not in self.options.skip
            and sum(r.kind != "unused" for r in found.values()) > 1
        ):
            clocks, self.remarks.possible_clocks = find_clocks(numbers, self.evidence)
            for name in (name for name in clocks if self._applies("clocks", name)):
                reason = "It is a clock, a counter or an id, and says nothing of other rows."
                found[name] = self._left_out(name, reason)
        for name, raw in found.items():
            if isinstance(raw, Numbers) and name in searched:
                found[name] = replace(raw, codes=(*codes.get(name, ()),), span=Span.of(real[name]))
                if name in codes:
                    self.remarks.found_codes(name, codes[name], self.table.origin)
            elif raw.categories:
                self.numbers.pop(name, None)
        return tuple(found.values())

    def parsed(self) -> Table:
        return self.table.with_numbers(self.numbers)

    def _is_meaningful(self, name: str, value: float) -> bool:
        return not self.evidence or self.evidence.explained(self.numbers[name] == value) > USEFUL

    def _encoder(self, column: Column, values: np.ndarray | None) -> ColumnEncoder:
        name = column.name
        if column in self.pictures:
            return Pictures.fit(column, self.table, self.options)
        if column in self.texts:
            return self._text(column)
        if values is None:
            return self._categories(column)
        if not len(present := values[~np.isnan(values)]):
            return self._left_out(name, "It has no values.", "")
        # pandas' index repeats itself after a `concat`.
        if name == "column 1" and not np.any(values % 1):
            return self._left_out(name, "It has no name, and holds row numbers.", "")
        if self._applies("dates", name) and holds_dates(name, present):
            return self._dates(name, "--as-is")
        if self._applies("padded-codes", name) and self._holds_codes(column, values):
            return self._categories(column, digits=True)
        marked = len(present) < len(values) and "marks" not in self.options.skip
        return Numbers(name, float(np.median(present)), marked=marked)

    def _text(self, column: Column) -> ColumnEncoder:
        if not filled(category_cells(column, self.options.missing)[0]):
            return self._left_out(column.name, "It has no values.", "")
        further = filter(None, (table.find(column.name) for table in self.others))
        return Text.fit([column, *further], self.options, self.remarks)

    def _left_out(self, name: str, reason: str, option: str = "--as-is") -> ColumnEncoder:
        self.remarks.decide(name, "left out", reason, option)
        return ColumnEncoder(name)

    def _dates(self, name: str, option: str) -> ColumnEncoder:
        reason = "It holds dates, which say when a row was measured and not what it is."
        return self._left_out(name, reason, option)

    def _holds_codes(self, column: Column, values: np.ndarray) -> bool:
        """Quantities may be padded too. Their labels change gradually from value to value."""
        is_postal = _POSTAL_NAME.fullmatch(words_of(column.name))
        if np.any(values % 1 > 0) or not (is_postal or is_padded(column)):
            return False
        count = len(np.unique(values))
        if self.evidence is None:
            return count == len(values) or not _hardly_repeats(count, len(values))
        gradual = self.evidence.gradual(values)
        return not gradual or gradual < 0.8 * self.evidence.explained(values)

    def _categories(self, column: Column, digits: bool = False) -> ColumnEncoder:
        """`digits`: it would read as numbers, but holds codes."""
        name, rows = column.name, len(self.table)
        texts = sorted(set(category_cells(column, self.options.missing)[0]))
        if column not in self.stated:
            if self._applies("dates", name) and are_dates(filled(texts)):
                return self._dates(name, "--categorical")
            most = MAX_CATEGORIES if digits else _FREE_TEXT_VALUES
            varied = _hardly_repeats(len(texts), rows) or len(texts) > most
            if varied and names_pictures(column) and self._applies("images", name):
                reason = "It names pictures that are not beside the file or in the current folder."
                return self._left_out(name, reason, "--images")
            if varied or len(texts) > _MANY_SENTENCES:
                wordy = words_in(texts) >= (_FEW_WORDS if varied else _MANY_WORDS)
                if wordy and self._applies("text", name):
                    return self._text(column)
            if varied:
                reason = f"It is an id or free text, with {len(texts):,} values in {rows:,} rows."
                return self._left_out(name, reason, "--as-is" if digits else "--categorical")
        kept, spellings = texts, dict[str, str]()
        if digits:
            self.remarks.decide(name, "categories", "Its numbers are codes, and not quantities.")
        if self._applies("spellings", name):
            kept, spellings = merged(texts, digits)
        raw = Categories(name, spellings=spellings, categories=tuple(kept))
        self.remarks.recoded(name, raw.readings(sorted({*texts} - {*kept})), self.table.origin)
        check_categories(self.table.origin, name, len(kept))
        self.remarks.warnings += lookalike_warnings(f"{self.table.origin}, column {name!r}", kept)
        return raw


def _hardly_repeats(values: int, rows: int) -> bool:
    return values > max(10, rows / 2) or values == rows >= 5
