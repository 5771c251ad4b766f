"""Standards: the same specimens, measured in the source's setting and in the target's."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import linear_sum_assignment

from raydax.errors import InputError
from raydax.features.categories import spelling_key
from raydax.features.encoders import ColumnEncoder, Numbers
from raydax.features.encoding import TableEncoder
from raydax.geometry.kernels import nearest_rows, squared_distances
from raydax.geometry.moments import spread_rows
from raydax.geometry.registration import Registration
from raydax.geometry.transfers import is_spectrum, kennard_stone, ratio
from raydax.io.limits import check_limit
from raydax.io.table import Remarks, Table, counted, listing
from raydax.spec.reading import ReadOptions

MOST_STANDARDS, SUGGESTED, COMPARED_ROWS = 5000, 10, 500
# Another pairing of the rows must leave under this share of their squared differences.
BETTER_PAIRING = 0.1
# The target's distance from the source's rows, over their own spacing, if it is measured otherwise.
APART = 1.3


@dataclass(frozen=True, eq=False)
class Standards:
    """source, target (k, D): each specimen's features on either side.

    columns: the features that a transfer may correct. names: the specimens' ids or row numbers.
    """

    source: np.ndarray
    target: np.ndarray
    columns: np.ndarray
    names: list[str]


def measured_columns(encoder: TableEncoder, source: np.ndarray) -> dict[str, int]:
    """The place of each feature that is a column of numbers, but for flags such as 0 and 1."""
    if encoder.reduction:
        return {}
    flags = ((source == source.min(axis=0)) | (source == source.max(axis=0))).all(axis=0)
    numbers = ((raw, block.start) for raw, block in encoder.blocks if isinstance(raw, Numbers))
    return {raw.name: place for raw, place in numbers if not flags[place]}


def suggested_standards(
    table: Table, features: np.ndarray, encoder: TableEncoder, options: ReadOptions, gaps: dict
) -> list[dict[str, object]]:
    """The source's rows that span it best, by Kennard and Stone's rule; none with an empty cell."""
    columns = list(measured_columns(encoder, features).values())
    rows = np.setdiff1d(np.arange(len(table)), np.concatenate([np.arange(0), *gaps.values()]))
    if not columns or len(rows) < 2:
        return []
    X = features[np.ix_(rows := rows[spread_rows(len(rows), 2 * COMPARED_ROWS)], columns)]
    chosen = rows[kennard_stone(X if is_spectrum(X) else ratio(X, X.std(axis=0)), SUGGESTED)]
    ids, origins = table.find(options.id) if options.id else None, table.row_origins
    return [
        {"row": int(table.row_numbers[row])}
        | ({} if origins is None else {"source": str(origins[row])})
        | ({} if ids is None else {"id": ids.text_at(row)})
        for row in chosen.tolist()
    ]


def paired(ours: Table, theirs: Table, options: ReadOptions) -> tuple[np.ndarray, list[str] | None]:
    """For each of our rows, theirs of the same specimen; and the ids, if those matched them."""
    both = f"--standards: {ours.origin} and {theirs.origin}"
    check_limit(ours.origin, len(ours), MOST_STANDARDS, "standards")
    if len(ours) < 2:
        raise InputError(f"{both} need two specimens or more, so that one can be left out.")
    first, second = _ids(ours, options), _ids(theirs, options)
    if first is None or second is None:
        if len(ours) != len(theirs):
            raise InputError(
                f"{both} have {counted(len(ours), 'row')} and {len(theirs):,}. Both must hold the "
                "same specimens, in the same order or named by --id."
            )
        return np.arange(len(ours)), None
    for table, own, other in ((ours, first, second), (theirs, second, first)):
        if alone := [text for key, text in own.items() if key not in other]:
            raise InputError(
                f"{both} must hold the same specimens, but only {table.origin} has the "
                f"{options.id} {listing(alone)}."
            )
    places = {key: place for place, key in enumerate(second)}
    return np.array([places[key] for key in first]), list(first.values())


def _ids(table: Table, options: ReadOptions) -> dict[str, str] | None:
    """As typed, by a spelling that survives a spreadsheet."""
    if not (options.id and (column := table.find(options.id))):
        return None
    texts = [column.text_at(row) for row in range(len(table))]
    keys = list(map(spelling_key, texts))
    counts = Counter(keys)
    for row, key in enumerate(keys):
        if not key or counts[key] > 1:
            problem = "names several standards. Average repeats" if key else "is no id. Fill it in"
            raise table.fault(column, row, f"{problem}.")
    return dict(zip(keys, texts, strict=True))


def numbers_of(table: Table, encoder: TableEncoder, names: list[str]) -> np.ndarray:
    """(rows, names) of a table of features, with NaN for an empty cell. It may lack the others."""
    wanted, remarks = set(names), Remarks()
    only_used = table.layout != "named" and len(table.columns) == len(encoder.used)
    only = [
        replace(raw, marked=False) if raw.name in wanted else ColumnEncoder(raw.name)
        for raw in (encoder.used if only_used else encoder.source_columns)
    ]
    encoder = replace(encoder, source_columns=tuple(only))
    X, places = encoder.encode(table, remarks), {n: p for p, n in enumerate(encoder.columns)}
    for name, rows in remarks.gaps.items():
        X[rows, places[name]] = np.nan
    return X[:, [places[name] for name in names]]


def completed(ours: np.ndarray, theirs: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Where either side's cell is empty, both get their column's mean, which tells a fit nothing.

    Also which columns have two whole pairs or more.
    """
    whole = ~np.isnan(ours + theirs)
    A, B = (np.where(whole, X, 0) for X in (ours, theirs))
    A, B = (np.where(whole, X, ratio(X.sum(axis=0), whole.sum(axis=0))) for X in (A, B))
    return A, B, whole.sum(axis=0) > 1


def as_rows(
    ours: np.ndarray, theirs: np.ndarray, columns: list[int], source: np.ndarray
) -> list[np.ndarray]:
    """Both sides (k, D). The other features are those of the nearest source row, on both."""
    sample = source[spread_rows(len(source), COMPARED_ROWS)]
    units = sample[:, columns].std(axis=0)
    nearest = nearest_rows(ratio(ours, units), ratio(sample[:, columns], units), 1)[:, 0]
    sides = [sample[nearest], sample[nearest]]
    sides[0][:, columns], sides[1][:, columns] = ours, theirs
    return sides


def mismatch(
    ours: np.ndarray, theirs: np.ndarray, source: np.ndarray, target: np.ndarray
) -> str | None:
    """Why these cannot be the standards (k, d) of these domains, if their sides show it."""
    units = source.std(axis=0)
    if np.array_equal(ours, theirs):  # as when one file is given twice
        fixed, moved = (
            ratio(X[spread_rows(len(X), COMPARED_ROWS)], units) for X in (source, target)
        )
        if Registration(fixed).distances(moved).min() > APART:
            return "hold the same values. Give the source's measurements, and then the target's"
    A, B, here, there = (ratio(X.mean(axis=0), units) for X in (ours, theirs, source, target))
    apart = np.linalg.norm(there - here)
    chance = np.sqrt(len(units) * (1 / len(source) + 1 / len(target)))
    # The standards differ just as the domains do, but the other way round.
    opposite = apart > 2 * chance and np.linalg.norm(there - here + B - A) < apart / 2
    crossed = np.linalg.norm(B - here) < np.linalg.norm(A - here)
    copied = _are_among(theirs, source) or _are_among(ours, target)
    if (opposite and crossed) or (
        copied and not (_are_among(ours, source) or _are_among(theirs, target))
    ):
        return "seem to be swapped. Give the source's measurements first"
    return None


def _are_among(rows: np.ndarray, others: np.ndarray) -> bool:
    return all(np.isclose(others, row, 1e-6, 0).all(axis=1).any() for row in rows[:5])


def misplaced(ours: np.ndarray, theirs: np.ndarray) -> list[int]:
    """The standards that another pairing would fit far better. Few values could by chance."""
    if len(ours) < 3 or ours.shape[1] < 3:
        return []
    A, B = (ratio(X - X.mean(axis=0), X.std(axis=0)) for X in (ours, theirs))
    costs = squared_distances(A, B)
    rows, better = linear_sum_assignment(costs)
    clear = costs[rows, better].sum() < BETTER_PAIRING * np.trace(costs)
    return rows[rows != better].tolist() if clear else []
