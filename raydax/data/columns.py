"""The step that looks at each column of both sides and decides what it is.

`fit_encoder` decides on the source, so its features are the same for any target. `extended` then
learns how a target writes the same columns, and `check_target` refuses one that cannot be told.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow.compute as pc
from scipy import sparse

from raydax.data.categories import (
    NO_AND_YES,
    category_cells,
    filled,
    lookalike_warnings,
    matched,
    merged,
    spelling_key,
)
from raydax.data.clocks import are_dates, breaks_in, find_clocks, holds_dates, words_of
from raydax.data.dataset import Decision, Domain
from raydax.data.encoders import Categories, ColumnEncoder, Numbers
from raydax.data.encoding import TableEncoder, reduced_columns
from raydax.data.evidence import Evidence, linear_fit
from raydax.data.limits import MAX_CATEGORIES, check_size
from raydax.data.missing_codes import Span, find_codes, is_code
from raydax.data.numbers import NumberReader, read_number
from raydax.data.reduction import Reduction, is_wide_and_sparse
from raydax.data.table import Column, Remarks, Table, cell_text, listing, loose
from raydax.errors import InputError
from raydax.spec.reading import ReadOptions, Step

_FREE_TEXT_VALUES = 200
_POSTAL_NAME = re.compile(r"(.* )?(zip|zipcode|postal|postcode|post code|plz|fips)( code)?")
# The R² that a column must add, or a value explain, to be of use to a model.
_USEFUL = 0.03
# The share of the rows from which unmatched categories are a problem of the whole column.
_MANY_ROWS = 0.2


@dataclass
class ColumnRemarks(Remarks):
    """possible_clocks, label_copies: columns of the source that `check_target` looks at again."""

    decisions: list[Decision] = field(default_factory=list)
    possible_clocks: list[str] = field(default_factory=list)
    label_copies: list[str] = field(default_factory=list)

    def decide(self, column: str, kind: str, reason: str, option: str = "--as-is") -> None:
        self.decisions.append(Decision.overruled_by(option, column, kind, reason))

    def leave_out(self, column: str, reason: str, option: str = "--as-is") -> ColumnEncoder:
        self.decide(column, "left out", reason, option)
        return ColumnEncoder(column)

    def found_codes(self, column: str, codes: Sequence[float], origin: str) -> None:
        values = " and ".join(f"{code:.7g}" if code % 1 else cell_text(code) for code in codes)
        reason = f"In {origin}, {values} lies apart from the other values, and is read as empty."
        if column:
            self.decide(column, "missing code", reason)
        else:
            self.decisions.append(Decision("", "missing code", reason, "--skip missing-codes"))


def applies(step: Step, name: str, options: ReadOptions) -> bool:
    return step not in options.skip and loose(name) not in map(loose, options.as_is)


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
    source = _Source(table, None if labels is None else Evidence(labels), options, remarks)
    encoder = TableEncoder(source.encoders(), *rules)
    if not encoder.used:
        reasons = "".join(f" {d.column!r}: {d.reason}" for d in remarks.decisions[:3])
        raise InputError(f"{origin} has no column of numbers or categories to learn from.{reasons}")
    for other in others:
        encoder = extended(encoder, other, options, remarks, is_domain=True)[0]
    if texts := [raw.name for raw in encoder.used if raw.categories]:
        remarks.notes.append(f"Encoded {listing(texts)} as a 0/1 feature per category.")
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
    reduction = Reduction.fit(matrix)
    remarks.notes.append(
        f"Reduced {matrix.shape[1]:,} sparse columns to the {len(reduction.kept):,} that many rows "
        f"set, and {reduction.directions} summaries of {len(reduction.rare):,} rarer ones."
    )
    columns = reduced_columns([raw.name for raw in whole.source_columns], reduction)
    return replace(whole, source_columns=columns, reduction=reduction)


class _Source:
    """A source's columns, while they are decided on. `numbers` are those that read as numbers."""

    def __init__(
        self, table: Table, evidence: Evidence | None, options: ReadOptions, remarks: ColumnRemarks
    ) -> None:
        self.table, self.evidence, self.options, self.remarks = table, evidence, options, remarks
        self.stated = {table.require(name, "--categorical") for name in options.categorical}
        self.stated |= {column for column in table.columns if column.categorical}
        reader = NumberReader(table, options.decimal, options.missing)
        read = {column.name: self._read(column, reader) for column in table.columns}
        self.numbers = {name: values for name, values in read.items() if values is not None}

    def _read(self, column: Column, reader: NumberReader) -> np.ndarray | None:
        if column in self.stated or column.worded:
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
        real = self.numbers | {n: _without(searched[n], codes[n]) for n in codes}
        found = {c.name: self._encoder(c, real.get(c.name)) for c in self.table.columns}
        numbers = {name: real[name] for name, raw in found.items() if isinstance(raw, Numbers)}
        if (
            "clocks" not in self.options.skip
            and sum(r.kind != "unused" for r in found.values()) > 1
        ):
            clocks, self.remarks.possible_clocks = find_clocks(numbers, self.evidence)
            for name in (name for name in clocks if self._applies("clocks", name)):
                reason = "It is a clock, a counter or an id, and says nothing of other rows."
                found[name] = self.remarks.leave_out(name, reason)
        for name, raw in found.items():
            if isinstance(raw, Numbers) and name in searched:
                found[name] = replace(raw, codes=(*codes.get(name, ()),), span=Span.of(real[name]))
                if name in codes:
                    self.remarks.found_codes(name, codes[name], self.table.origin)
            elif raw.categories:
                self.numbers.pop(name, None)
        return tuple(found.values())

    def parsed(self) -> Table:
        return _with_numbers(self.table, self.numbers)

    def _is_meaningful(self, name: str, value: float) -> bool:
        return not self.evidence or self.evidence.explained(self.numbers[name] == value) > _USEFUL

    def _encoder(self, column: Column, values: np.ndarray | None) -> ColumnEncoder:
        name = column.name
        if values is None:
            return self._categories(column)
        if not len(present := values[~np.isnan(values)]):
            return self.remarks.leave_out(name, "It has no values.", "")
        # pandas' index repeats itself after a `concat`.
        if name == "column 1" and not np.any(values % 1):
            return self.remarks.leave_out(name, "It has no name, and holds row numbers.", "")
        if self._applies("dates", name) and holds_dates(name, present):
            return self._dates(name, "--as-is")
        if self._applies("padded-codes", name) and self._holds_codes(column, values):
            return self._categories(column, digits=True)
        marked = len(present) < len(values) and "marks" not in self.options.skip
        return Numbers(name, float(np.median(present)), marked=marked)

    def _dates(self, name: str, option: str) -> ColumnEncoder:
        reason = "It holds dates, which say when a row was measured and not what it is."
        return self.remarks.leave_out(name, reason, option)

    def _holds_codes(self, column: Column, values: np.ndarray) -> bool:
        """Quantities may be padded too. Their labels change gradually from value to value."""
        is_postal = _POSTAL_NAME.fullmatch(words_of(column.name))
        if np.any(values % 1 > 0) or not (is_postal or is_padded(column)):
            return False
        count = len(np.unique(values))
        if self.evidence is None:
            return count == len(values) or not _hardly_repeats(count, len(values))
        gradual = _gradual(values, self.evidence)
        return not gradual or gradual < 0.8 * self.evidence.explained(values)

    def _categories(self, column: Column, digits: bool = False) -> ColumnEncoder:
        """`digits`: it would read as numbers, but holds codes."""
        name, rows = column.name, len(self.table)
        texts = sorted(set(category_cells(column, self.options.missing)[0]))
        if column not in self.stated:
            if self._applies("dates", name) and are_dates(filled(texts)):
                return self._dates(name, "--categorical")
            most = MAX_CATEGORIES if digits else _FREE_TEXT_VALUES
            if _hardly_repeats(len(texts), rows) or len(texts) > most:
                reason = f"It is an id or free text, with {len(texts):,} values in {rows:,} rows."
                return self.remarks.leave_out(
                    name, reason, "--as-is" if digits else "--categorical"
                )
        kept, spellings = texts, dict[str, str]()
        if digits:
            self.remarks.decide(name, "categories", "Its numbers are codes, and not quantities.")
        if self._applies("spellings", name):
            kept, spellings = merged(texts, digits)
        raw = Categories(name, spellings, categories=tuple(kept))
        _report_spellings(raw, sorted({*texts} - {*kept}), self.table.origin, self.remarks)
        _check_categories(self.table, name, len(kept))
        self.remarks.warnings += lookalike_warnings(f"{self.table.origin}, column {name!r}", kept)
        return raw


def is_padded(column: Column) -> bool:
    """Whether a cell is a whole number with a leading zero, such as 01234."""
    return column.is_text and pc.any(pc.match_substring_regex(column.cells, r"^ *0\d+ *$")).as_py()


def _hardly_repeats(values: int, rows: int) -> bool:
    return values > max(10, rows / 2) or values == rows >= 5


def _without(values: np.ndarray, codes: Sequence[float]) -> np.ndarray:
    return np.where(is_code(values, codes, None), np.nan, values)


def _with_numbers(table: Table, numbers: dict[str, np.ndarray]) -> Table:
    columns = [Column(c.name, numbers[c.name]) if c.name in numbers else c for c in table.columns]
    return replace(table, columns=columns)


def _check_categories(table: Table, name: str, count: int) -> None:
    if count > MAX_CATEGORIES:
        raise InputError(
            f"{table.origin}, column {name!r} is past the limit of {MAX_CATEGORIES:,} "
            "categories. Group them, or leave it out with --ignore."
        )


def _report_spellings(
    raw: Categories, texts: list[str], origin: str, remarks: ColumnRemarks
) -> None:
    places = zip(texts, raw.places(texts), strict=True)
    _report_pairs(raw.name, {t: raw.categories[i] for t, i in places if i >= 0}, origin, remarks)


def _report_pairs(name: str, pairs: dict[str, str], origin: str, remarks: ColumnRemarks) -> None:
    if pairs:
        reason = f"In {origin}, {listing(pairs)} is read as {listing(pairs.values())}."
        remarks.decide(name, "recoded", reason)


def extended(
    encoder: TableEncoder,
    table: Table,
    options: ReadOptions,
    remarks: ColumnRemarks,
    is_domain: bool = False,
) -> tuple[TableEncoder, Table]:
    """The encoder with this table's codes and spellings, and the table, quicker to `encode`.

    is_domain: it may be a source too, so its own categories, empty cells and clocks count.
    """
    if encoder.reduction:
        return encoder, table
    reader, given = encoder.reader(table), _given_spellings(encoder, options)
    found: dict[str, ColumnEncoder] = {raw.name: raw for raw in encoder.source_columns}
    numbers, spans, parsed = {}, {}, {}
    for raw, column in zip(encoder.used, encoder.match(table), strict=True):
        if isinstance(raw, Categories):
            texts = sorted(set(category_cells(column, encoder.missing)[0]))
            if applies("spellings", raw.name, options):
                raw = replace(raw, spellings=_spellings_of(raw, texts))
                own = set(map(spelling_key, raw.categories)) | set(given.get(raw.name, ()))
                other = [text for text in texts if spelling_key(text) not in own]
                _report_spellings(raw, other, table.origin, remarks)
            raw = replace(raw, spellings=raw.spellings | given.get(raw.name, {}))
            if is_domain:
                new = [t for t, place in zip(texts, raw.places(texts), strict=True) if place < 0]
                _check_categories(table, raw.name, len(raw.categories) + len(new))
                raw = replace(raw, categories=(*raw.categories, *new))
        elif isinstance(raw, Numbers):
            raw = replace(raw, spellings=raw.spellings | given.get(raw.name, {}))
            raw, values = _read_as_numbers(raw, column, reader, table, options, remarks)
            if column.is_text and not raw.spellings:
                parsed[column.name] = values
            numbers[raw.name], spans[raw.name] = _without(values, raw.codes), raw.span
        found[raw.name] = raw
    codes = find_codes({name: numbers[name] for name in numbers if spans[name]}, spans)
    for name, values in numbers.items():
        raw, new_codes = found[name], codes.get(name, [])
        assert isinstance(raw, Numbers)
        values = numbers[name] = _without(values, new_codes)
        if new_codes:
            remarks.found_codes(name, new_codes, table.origin)
        marks = is_domain and "marks" not in options.skip and bool(np.isnan(values).any())
        span = raw.span and raw.span.joined(Span.of(values))
        codes_so_far = (*raw.codes, *new_codes)
        found[name] = replace(raw, codes=codes_so_far, span=span, marked=raw.marked or marks)
    for name in find_clocks(numbers, None)[0] if is_domain and len(encoder.used) > 1 else ():
        if applies("clocks", name, options):
            found[name] = remarks.leave_out(name, f"In {table.origin}, it is a clock or a counter.")
    return replace(encoder, source_columns=tuple(found.values())), _with_numbers(table, parsed)


def _spellings_of(raw: Categories, texts: list[str]) -> dict[str, str]:
    """The column's spellings, with those of `texts` that have only one sensible reading."""
    spellings = dict(raw.spellings)
    keys = {spelling_key(text) for text in texts}
    digits = {key for key in keys if re.fullmatch(r"-?[0-8]", key)}
    if "no" in spellings and digits == {"-1", "1"}:
        spellings |= {"-1": spellings["no"], "1": spellings["yes"]}
    elif "no" in spellings and digits == {"0", "1"}:
        spellings |= {"0": spellings["no"], "1": spellings["yes"]}
    elif digits - {"0", "1"}:
        # Beside a 2, a 1 may as well be no as yes.
        spellings = {key: name for key, name in spellings.items() if not key.isdigit()}
    places = replace(raw, spellings=spellings).places(texts)
    unknown = [text for text, place in zip(texts, places, strict=True) if place < 0]
    vacant = [name for place, name in enumerate(raw.categories) if place not in places]
    shared = bool(filled({*texts} - {*unknown}))
    return spellings | {spelling_key(t): c for t, c in matched(unknown, vacant, shared).items()}


def _read_as_numbers(
    raw: Numbers,
    column: Column,
    reader: NumberReader,
    table: Table,
    options: ReadOptions,
    remarks: ColumnRemarks,
) -> tuple[Numbers, np.ndarray]:
    """Where the source has 0 and 1, the table may have no and yes."""
    try:
        return raw, reader.read(raw.respelt(column))
    except InputError as error:
        texts = filled(set(category_cells(raw.respelt(column), options.missing)[0]))
        words = sorted(text for text in texts if read_number(text, ".") is None)
        if len(texts) > 10 or len(words) < 2 or not all(word[0].isalpha() for word in words):
            raise
        pairs = {w: str(n) for w in words for n in (0, 1) if spelling_key(w) in NO_AND_YES[n]}
        binary = raw.span and {raw.span.low, raw.span.high} <= {0, 1}
        if not (binary and len(pairs) == len(words) and applies("spellings", raw.name, options)):
            raise InputError(
                f"{error} The source has numbers there. If {listing(words)} stand for some of "
                f"them, say which with --recode {raw.name}:{words[0]}=NUMBER."
            ) from error
    _report_pairs(raw.name, pairs, table.origin, remarks)
    raw = replace(raw, spellings=raw.spellings | {spelling_key(w): n for w, n in pairs.items()})
    return raw, reader.read(raw.respelt(column))


def _given_spellings(encoder: TableEncoder, options: ReadOptions) -> dict[str, dict[str, str]]:
    """`--recode`, by column. Names and categories may hold a : or an = themselves."""
    given: dict[str, dict[str, str]] = {}
    for entry in options.recode:
        readings = [
            (raw, entry[colon.end() : equals.start()], entry[equals.end() :].strip())
            for colon in re.finditer(":", entry)
            for raw in encoder.used
            if loose(raw.name) == loose(entry[: colon.start()])
            for equals in re.compile("=").finditer(entry, colon.end())
        ]
        for raw, theirs, ours in readings:
            keys = map(spelling_key, raw.categories)
            if spelling_key(ours) in keys if raw.categories else read_number(ours, ".") is not None:
                given.setdefault(raw.name, {})[spelling_key(theirs)] = ours
                break
        else:
            has = listing(readings[0][0].categories, 12) or "numbers" if readings else None
            problem = f"The source has {has} there" if has else "It must name a feature"
            raise InputError(f"--recode {entry!r}: write COLUMN:TARGET=SOURCE. {problem}.")
    return given


def check_target(
    encoder: TableEncoder,
    source: Domain,
    table: Table,
    features: np.ndarray,
    options: ReadOptions,
    remarks: ColumnRemarks,
) -> None:
    """Refuse a target, encoded as `features`, in which a column that the model needs misleads."""
    assert source.labels is not None
    if encoder.reduction:
        return
    evidence, unmatched = Evidence(source.labels), {}
    for (raw, block), column in zip(encoder.blocks, encoder.match(table), strict=True):
        name, ours, theirs = raw.name, source.features[:, block], features[:, block]
        problem, remedy = None, f"Leave it out with --ignore {name}"
        if name in remarks.possible_clocks and applies("clocks", name, options):
            if breaks_in(features, source.features[evidence.rows], block.start):
                problem = "looks like a clock: it fixes the source's labels, but not the target's"
        elif isinstance(raw, Numbers) and applies("padded-codes", name, options):
            if is_padded(column) and _is_erratic(ours[:, 0], evidence):
                problem = "holds codes with leading zeros, where the source has numbers"
                remedy = f"If all are codes, give --categorical {name}"
        elif isinstance(raw, Categories) and applies("spellings", name, options):
            vacant = ~theirs.any(axis=0)
            if min(1 - theirs.sum(axis=1).mean(), ours[:, vacant].sum(axis=1).mean()) >= _MANY_ROWS:
                texts = sorted(set(filled(category_cells(column, encoder.missing)[0])))
                new = [text for text, i in zip(texts, raw.places(texts), strict=True) if i < 0]
                # One value in all rows is a new place or batch, and no spelling of several.
                if new and len(texts) > 1:
                    unmatched[name] = (block, new, np.array(raw.categories)[vacant])
        is_copy = name in remarks.label_copies and applies("copies", name, options)
        if (
            is_copy
            and 2 * _empty_cells(raw, theirs, remarks) > len(table)
            and name not in unmatched
        ):
            problem = "is a copy of the label in the source, and mostly unknown here"
        if problem:
            raise InputError(
                f"{table.origin}, column {name!r} {problem}. {remedy}, or go on with --as-is {name}."
            )
    if needed := _needed({name: found[0] for name, found in unmatched.items()}, source, evidence):
        _, new, lacking = unmatched[needed]
        raise InputError(
            f"{table.origin}, column {needed!r} has {listing(new)} where the source has "
            f"{listing(lacking)}, and the model needs it. Say what each means with --recode "
            f"{needed}:{new[0]}=CATEGORY. If they are new categories, leave the column out "
            f"with --ignore {needed}, or go on with --as-is {needed}."
        )


def _empty_cells(raw: ColumnEncoder, features: np.ndarray, remarks: Remarks) -> int:
    return (
        int((~features.any(axis=1)).sum())
        if raw.categories
        else len(remarks.gaps.get(raw.name, ()))
    )


def _gradual(values: np.ndarray, evidence: Evidence) -> float:
    """What a few ranges of the values explain, each of which holds four or more different ones."""
    return evidence.along(values, int(np.clip(len(np.unique(values)) // 4, 1, 8)))


def _is_erratic(values: np.ndarray, evidence: Evidence) -> bool:
    """Whether the labels depend on the values, but not on their order."""
    return evidence.explained(values) > max(_USEFUL, 2 * _gradual(values, evidence))


def _needed(blocks: dict[str, slice], source: Domain, evidence: Evidence) -> str | None:
    """The most telling of these columns, if without them all the labels are predicted worse."""
    if not blocks:
        return None
    X = source.features[evidence.rows]
    others = np.delete(X, np.r_[tuple(blocks.values())], axis=1)
    gain = linear_fit(X, evidence.outputs)[0] - linear_fit(others, evidence.outputs)[0]
    shares = {
        n: evidence.explained(source.features[:, b].argmax(axis=1)) for n, b in blocks.items()
    }
    return max(shares, key=shares.__getitem__) if gain > _USEFUL else None
