"""Refusing a target in which a column would mislead the model, and cannot be put right."""

import numpy as np

from raydax.errors import InputError
from raydax.features.categories import (
    category_cells,
    filled,
)
from raydax.features.clocks import breaks_in
from raydax.features.decisions import ColumnRemarks, applies
from raydax.features.encoders import Categories, ColumnEncoder, Numbers
from raydax.features.encoding import TableEncoder
from raydax.features.evidence import USEFUL, Evidence, linear_fit
from raydax.io.numbers import is_padded
from raydax.io.table import Remarks, Table, listing
from raydax.spec.reading import ReadOptions

# The share of the rows from which unmatched categories are a problem of the whole column.
_MANY_ROWS = 0.2


def check_target(
    encoder: TableEncoder,
    source: np.ndarray,
    labels: np.ndarray,
    table: Table,
    features: np.ndarray,
    options: ReadOptions,
    remarks: ColumnRemarks,
) -> None:
    """`source` (n, D) has the `labels`. `features` (m, D) are those of the target's `table`."""
    if encoder.reduction:
        return
    evidence, unmatched = Evidence(labels), {}
    for (raw, block), column in zip(encoder.blocks, encoder.match(table), strict=True):
        name, ours, theirs = raw.name, source[:, block], features[:, block]
        problem, remedy = None, f"Leave it out with --ignore {name}"
        if name in remarks.possible_clocks and applies("clocks", name, options):
            if breaks_in(features, source[evidence.rows], block.start):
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
                f"{table.origin}, column {name!r} {problem}. {remedy}, "
                f"or go on with --as-is {name}."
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


def _is_erratic(values: np.ndarray, evidence: Evidence) -> bool:
    """Whether the labels depend on the values, but not on their order."""
    return evidence.explained(values) > max(USEFUL, 2 * evidence.gradual(values))


def _needed(blocks: dict[str, slice], source: np.ndarray, evidence: Evidence) -> str | None:
    """The most telling of these columns, if without them all the labels are predicted worse."""
    if not blocks:
        return None
    X = source[evidence.rows]
    others = np.delete(X, np.r_[tuple(blocks.values())], axis=1)
    gain = linear_fit(X, evidence.outputs)[0] - linear_fit(others, evidence.outputs)[0]
    shares = {n: evidence.explained(source[:, b].argmax(axis=1)) for n, b in blocks.items()}
    return max(shares, key=shares.__getitem__) if gain > USEFUL else None
