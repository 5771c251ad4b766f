"""Refusing a target in which a column would mislead the model, and cannot be put right."""

from collections.abc import Sequence

import numpy as np

from raydax.errors import InputError
from raydax.features.categories import category_cells, filled
from raydax.features.clocks import breaks_in
from raydax.features.decisions import ColumnRemarks, applies
from raydax.features.encoders import Categories, ColumnEncoder, Numbers
from raydax.features.encoding import TableEncoder
from raydax.features.evidence import USEFUL, LabelEvidence, linear_fit
from raydax.io.numbers import is_padded
from raydax.io.table import Column, Table, cell_text, listing
from raydax.spec.reading import ReadOptions

# The share of the rows from which unmatched categories are a problem of the whole column.
_MANY_ROWS = 0.1
_TWO_LEVELS = ([0, 1], [1, 2], [-1, 1])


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
    evidence, unmatched = LabelEvidence(labels), {}
    for (raw, block), column in zip(encoder.blocks, encoder.match(table), strict=True):
        if raw.is_embedded:
            continue
        name, ours, theirs = raw.name, source[:, block], features[:, block]
        problem, remedy = None, f"Leave it out with --ignore {name}"
        if table.layout == "named" or raw.categories:
            found = _unmatched(raw, column, ours, theirs, encoder.missing)
            if found and applies("spellings", name, options):
                unmatched[name] = (block, *found)
        doubtful = name in remarks.possible_clocks and applies("clocks", name, options)
        if doubtful and breaks_in(features, source[evidence.rows], block.start):
            problem = "looks like a clock: it fixes the source's labels, but not the target's"
        padded = isinstance(raw, Numbers) and is_padded(column)
        if padded and applies("padded-codes", name, options) and _is_erratic(ours[:, 0], evidence):
            problem = "holds codes with leading zeros, where the source has numbers"
            remedy = f"If all are codes, give --categorical {name}"
        if name in remarks.label_copies and name not in unmatched:
            empty = encoder.unknown(features, remarks.gaps)[:, block.start]
            if empty.mean() > 0.5 and applies("copies", name, options):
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


def _unmatched(
    raw: ColumnEncoder, column: Column, ours: np.ndarray, theirs: np.ndarray, missing: Sequence[str]
) -> tuple[list[str], list[str]] | None:
    """The target's values and the source's, where each may be the other's in another spelling."""
    if not isinstance(raw, Categories):
        if np.ptp(ours) > 2 or raw.spellings:
            return None
        new, old = np.unique(theirs).tolist(), np.unique(ours).tolist()
        differ = new != old and new in _TWO_LEVELS and old in _TWO_LEVELS
        return (list(map(cell_text, new)), list(map(cell_text, old))) if differ else None
    vacant = ~theirs.any(axis=0)
    if min(1 - theirs.sum(axis=1).mean(), ours[:, vacant].sum(axis=1).mean()) < _MANY_ROWS:
        return None
    texts = set(category_cells(column, missing)[0])
    new = filled(sorted(texts - raw.readings([*texts]).keys()))
    # One value in all rows is a new place or batch, and no spelling of several.
    return (new, np.array(raw.categories)[vacant].tolist()) if new and len(texts) > 1 else None


def _is_erratic(values: np.ndarray, evidence: LabelEvidence) -> bool:
    """Whether the labels depend on the values, but not on their order."""
    return evidence.explained(values) > max(USEFUL, 2 * evidence.gradual(values))


def _needed(blocks: dict[str, slice], source: np.ndarray, evidence: LabelEvidence) -> str | None:
    """The most telling of these columns, if without them all the labels are predicted worse."""
    if not blocks:
        return None
    X = source[evidence.rows]
    others = np.delete(X, np.r_[tuple(blocks.values())], axis=1)
    gain = linear_fit(X, evidence.outputs)[0] - linear_fit(others, evidence.outputs)[0]
    shares = {
        n: evidence.explained(np.unique(source[:, b], axis=0, return_inverse=True)[1])
        for n, b in blocks.items()
    }
    return max(shares, key=shares.__getitem__) if gain > USEFUL else None
