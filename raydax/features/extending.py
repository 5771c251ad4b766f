"""Learning how a further table writes the source's columns: its codes and its spellings."""

import re
from dataclasses import replace

import numpy as np

from raydax.errors import InputError
from raydax.features.categories import NO_AND_YES, category_cells, filled, matched, spelling_key
from raydax.features.clocks import find_clocks
from raydax.features.decisions import ColumnRemarks, applies
from raydax.features.encoders import Categories, ColumnEncoder, Numbers
from raydax.features.encoding import TableEncoder
from raydax.features.missing_codes import Span, find_codes, without_codes
from raydax.io.limits import check_categories
from raydax.io.numbers import NumberReader, read_number
from raydax.io.table import Column, Table, listing, loose
from raydax.spec.reading import ReadOptions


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
                remarks.recoded(raw.name, raw.readings(other), table.origin)
            raw = replace(raw, spellings=raw.spellings | given.get(raw.name, {}))
            if is_domain:
                new = [t for t, place in zip(texts, raw.places(texts), strict=True) if place < 0]
                check_categories(table.origin, raw.name, len(raw.categories) + len(new))
                raw = replace(raw, categories=(*raw.categories, *new))
        elif isinstance(raw, Numbers):
            raw = replace(raw, spellings=raw.spellings | given.get(raw.name, {}))
            raw, values = _read_as_numbers(raw, column, reader, table, options, remarks)
            if column.is_text and not raw.spellings:
                parsed[column.name] = values
            numbers[raw.name], spans[raw.name] = without_codes(values, raw.codes), raw.span
        found[raw.name] = raw
    codes = find_codes({name: numbers[name] for name in numbers if spans[name]}, spans)
    for name, values in numbers.items():
        raw, new_codes = found[name], codes.get(name, [])
        assert isinstance(raw, Numbers)
        values = numbers[name] = without_codes(values, new_codes)
        if new_codes:
            remarks.found_codes(name, new_codes, table.origin)
        marks = is_domain and "marks" not in options.skip and bool(np.isnan(values).any())
        span = raw.span and raw.span.joined(Span.of(values))
        codes_so_far = (*raw.codes, *new_codes)
        found[name] = replace(raw, codes=codes_so_far, span=span, marked=raw.marked or marks)
    for name in find_clocks(numbers, None)[0] if is_domain and len(encoder.used) > 1 else ():
        if applies("clocks", name, options):
            remarks.decide(name, "left out", f"In {table.origin}, it is a clock or a counter.")
            found[name] = ColumnEncoder(name)
    return replace(encoder, source_columns=tuple(found.values())), table.with_numbers(parsed)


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
    remarks.recoded(raw.name, pairs, table.origin)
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
