"""Columns that have another name than in the source: renaming them, and guessing which they are."""

import difflib
import re
import shlex
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from raydax.errors import InputError, unknown_name
from raydax.features.categories import category_cells
from raydax.features.encoders import Categories, ColumnEncoder, Numbers
from raydax.io.numbers import NumberReader
from raydax.io.table import Column, Table, listing, loose

# Pairs are compared one by one, and so many more would be another kind of table.
_MOST_COMPARED = 60
_ALIKE_NAMES, _ALIKE_VALUES = 0.8, 0.75


def renamings(entries: Sequence[str], known: Collection[str]) -> dict[str, str]:
    """`--rename`: the source's name by the other, `loose`. Either may hold a = itself."""
    names, found = {loose(name): name for name in known} | {name: name for name in known}, {}
    for entry in entries:
        splits = [(entry[: m.start()], entry[m.end() :].strip()) for m in re.finditer("=", entry)]
        if not splits:
            raise InputError(f"--rename {entry!r}: write NEW=OLD, where OLD is the source's name.")
        for new, old in splits:
            if name := names.get(old, names.get(loose(old))):
                found[loose(new)] = name
                break
        else:
            new, old = splits[0]
            if loose(new) in names:
                raise InputError(f"--rename {entry!r}: the source's name comes last: {old}={new}.")
            raise unknown_name("column of the source", old, known, "--rename")
    return found


def renamed(table: Table, names: dict[str, str]) -> Table:
    """`names` are `renamings`. A table that has the source's names already stays as it is."""
    new = {
        column: names[loose(column.name)] for column in table.columns if loose(column.name) in names
    }
    if not new:
        return table
    for column, name in new.items():
        for other in table.columns:
            if other is not column and new.get(other, other.name) == name:
                raise InputError(
                    f"{table.origin}: with --rename, both {column.name!r} and {other.name!r} would "
                    f"be {name!r}. Remove one."
                )
    columns = [replace(c, name=new[c]) if c in new else c for c in table.columns]
    return replace(table, columns=columns).heeding(rename=True)


def evident_matches(
    lacking: Sequence[ColumnEncoder], extra: Sequence[Column], reader: NumberReader
) -> dict[str, str]:
    """By its name, the source's column that an `extra` one clearly is: by name, or by values."""
    if max(len(lacking), len(extra)) > _MOST_COMPARED or not (lacking and extra):
        return {}
    by_name = np.array([[_like_names(raw.name, c.name) for raw in lacking] for c in extra])
    found = _clear(by_name, _ALIKE_NAMES)
    by_values = np.array([_like_values(lacking, column, reader) for column in extra])
    by_values[list(found)] = by_values[:, list(found.values())] = 0
    found |= _clear(by_values, _ALIKE_VALUES)
    return {extra[theirs].name: lacking[ours].name for theirs, ours in sorted(found.items())}


def refusal(
    table: Table, lacking: Sequence[ColumnEncoder], extra: Sequence[Column], reader: NumberReader
) -> InputError:
    lacks = f"{table.origin} lacks the source's column {listing(raw.name for raw in lacking)}."
    remedy = "it, or search without it by --ignore."
    if matches := evident_matches(lacking, extra, reader):
        entries = [f"{new}={old}" for new, old in matches.items()]
        values = entries if any("," in entry for entry in entries) else [",".join(entries)]
        flags = " ".join(f"--rename {shlex.quote(value)}" for value in values)
        seems = f"Its {listing(matches)} may be the source's {listing(matches.values())}"
        return InputError(f"{lacks} {seems}: if so, give {flags}. Or add {remedy}")
    if extra:
        return InputError(
            f"{lacks} Add {remedy} If it is one of {listing(c.name for c in extra)}, give --rename "
            "NEW=OLD. To learn one instrument's columns from another's, search with --standards."
        )
    return InputError(f"{lacks} Add {remedy}")


def _clear(likeness: np.ndarray, least: float) -> dict[int, int]:
    """The rows' columns, where no other entry of either is even half as near to 1."""
    found = {}
    for row, column in enumerate(likeness.argmax(axis=1).tolist()):
        rivals = np.r_[np.delete(likeness[row], column), np.delete(likeness[:, column], row), 0]
        if likeness[row, column] >= least and 1 - rivals.max() > 2 * (1 - likeness[row, column]):
            found[row] = column
    return found


def _like_names(*names: str) -> float:
    short, long = sorted((re.sub(r"[\W_]", "", loose(name)) for name in names), key=len)
    if re.sub(r"\d", "", short) == re.sub(r"\d", "", long):  # x1 is not x2
        return float(short == long)
    alike = difflib.SequenceMatcher(None, short, long).ratio()
    return max(alike, 0.9) if len(short) >= 3 and short in long else alike


def _like_values(
    lacking: Sequence[ColumnEncoder], column: Column, reader: NumberReader
) -> list[float]:
    values = numbers_in(column, reader)

    def likeness(raw: ColumnEncoder) -> float:
        if isinstance(raw, Categories):
            texts, codes = category_cells(column, ())
            return float(np.mean(raw.places(texts)[codes] >= 0))
        if not (isinstance(raw, Numbers) and raw.span and values is not None):
            return 0.0
        ours = np.array([raw.span.low, raw.fill, raw.fill, raw.span.high])
        gaps = np.abs(np.nanquantile(values, [0, 0.5, 0.5, 1]) - ours)
        return float(1 - gaps.mean() / (np.ptp(ours) or 1.0))

    return list(map(likeness, lacking))


def numbers_in(column: Column, reader: NumberReader) -> np.ndarray | None:
    """None for a column that is not of numbers, or has none."""
    try:
        values = None if column.categorical or column.worded else reader.read_if_numeric(column)
    except InputError:  # a column that nothing has asked for yet is not refused
        return None
    return None if values is None or np.isnan(values).all() else values
