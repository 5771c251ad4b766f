"""Labelled rows that the target does not hold. Their positions follow the target's own."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from raydax.errors import InputError
from raydax.features.media import UNREADABLE
from raydax.io.limits import check_limit
from raydax.io.table import Remarks
from raydax.teaching.correction import row_digests

NO_ROWS = np.empty((0, 0))
MOST_ROWS = 10_000


def are_rows(rows: Any) -> bool:
    """Whether these are rows of features, and no positions in the target."""
    if hasattr(rows, "columns"):
        return True
    shape = rows.shape if hasattr(rows, "shape") else np.asarray(rows, dtype=object).shape
    return len(shape) == 2 and (shape[1] > 1 or np.asarray(rows).dtype.kind == "f")


def placed(
    features: np.ndarray,
    remarks: Remarks,
    target: np.ndarray,
    further: np.ndarray,
    known: Sequence[int | None] = (),
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's position, and the `further` rows (F, D) with the new ones after them.

    A row is the target's if its position is `known`, or if just one target row equals it. One that
    was taught before keeps its position, so that teaching a file again only corrects its labels.
    """
    if UNREADABLE in remarks.gaps:
        raise InputError(
            f"The picture of labelled row {remarks.gaps[UNREADABLE][0] + 1} is unreadable."
        )
    digests, first, copies = np.unique(row_digests(target), return_index=True, return_counts=True)
    free = defaultdict(
        list, {d: [r] for d, r, n in zip(digests, first, copies, strict=True) if n == 1}
    )
    for row, digest in enumerate(row_digests(further), len(target)):
        free[digest].append(row)
    new: list[int] = []
    places, taken = [], set(known)
    for row, digest in enumerate(row_digests(features)):
        place = known[row] if known else None
        if place is None:
            place = next((each for each in free[digest] if each not in taken), None)
        if place is None:
            place = len(target) + len(further) + len(new)
            new.append(row)
        places.append(place)
        taken.add(place)
    further = np.vstack([further.reshape(len(further), target.shape[1]), features[new]])
    check_limit("The teaching", len(further), MOST_ROWS, "rows from outside the target")
    return np.array(places), further
