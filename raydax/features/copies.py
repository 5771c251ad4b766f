"""Source rows that are copies of one another, and so must share a fold.

Otherwise cross-validation asks for rows that the learner has seen, and the estimate is too high.
"""

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from raydax.features.categories import category_cells
from raydax.features.decisions import ColumnDecision, ColumnRemarks
from raydax.features.encoding import TableEncoder
from raydax.io.table import Column

# With fewer rows to spare, the estimate moves by less than its noise.
_LEAST_SHARE = 0.05
_FEWEST_GROUPS = 10
_MOST_BY_CHANCE = 0.01
_MOST_COLUMNS_TO_COMPARE = 200
# Near copies lie this share of the distance to a row's 20th neighbour apart, at most.
_NEAR, _NEIGHBOURS = 0.1, 20
_LEAST_NEAR_SHARE = 0.25
_DIRECTIONS = 12


def groups_of_copies(
    features: np.ndarray,
    encoder: TableEncoder,
    ids: Column | None,
    sources: np.ndarray | None,
    remarks: ColumnRemarks,
) -> np.ndarray | None:
    """(rows,) groups of the rows that are copies, or have one id within one of the `sources`."""
    found = {}
    columns = [
        column
        for raw, block in encoder.blocks
        for column in (
            [features[:, block].argmax(axis=1)] if raw.categories else features[:, block].T[:8]
        )
    ]
    if (copies := _copies_in(list(features.T) if encoder.reduction else columns)) is not None:
        found["", "are a copy of another"] = copies
    elif (copies := _near_copies_in(features)) is not None:
        found["", "are all but equal to another"] = copies
    if ids is not None:
        texts, codes = category_cells(ids, ())
        # Rows without an id are each by themselves.
        empty = np.array([not text for text in texts])[codes]
        codes = np.where(empty, -1 - np.arange(len(codes)), codes)
        found[ids.name, "have the id of another"] = codes + (
            0 if sources is None else 2 * len(codes) * sources
        )
    repeats = {key: len(groups) - len(np.unique(groups)) for key, groups in found.items()}
    if not any(repeats.values()) or (groups := _joined(list(found.values()))) is None:
        return None
    for (column, relation), count in repeats.items():
        reason = f"{count:,} of the source's {len(groups):,} rows {relation}, and share its fold."
        remarks.decisions += [ColumnDecision(column, "copies", reason, "--skip copies")] * bool(
            count
        )
    return groups


def _copies_in(columns: list[np.ndarray]) -> np.ndarray | None:
    """(rows,) numbers that are equal for copies; None if there are few, or only by chance.

    A bad join also adds columns in which the copies differ. So rows are compared a second time,
    by just the varied columns that repeat, if those are most of them.
    """
    if (found := _equal_rows(columns)) is not None or len(columns) > _MOST_COLUMNS_TO_COMPARE:
        return found
    repeating = [c for c in columns if 10 <= len(pd.unique(c)) <= (1 - _LEAST_SHARE) * len(c)]
    most = max(3, 0.6 * len(columns)) <= len(repeating) < len(columns)
    return _equal_rows(repeating) if most else None


def _equal_rows(columns: list[np.ndarray]) -> np.ndarray | None:
    rows = len(columns[0])
    groups, log_chance = np.zeros(rows, np.int64), np.zeros(rows)
    for column in columns:
        codes, values = pd.factorize(column)
        groups, distinct = pd.factorize(groups * len(values) + codes)
        if len(distinct) > (1 - _LEAST_SHARE) * rows:
            return None
        log_chance += np.log(np.bincount(codes) / rows)[codes]
    if len(sizes := np.bincount(groups)) >= 2 * _FEWEST_GROUPS and np.gcd.reduce(sizes) > 1:
        # The whole table is repeated. Rows that were equal before that stay apart.
        turns = pd.Series(groups).groupby(groups).cumcount().to_numpy()
        return groups * rows + turns % (sizes[groups] // np.gcd.reduce(sizes))
    # How many equal rows there would be if the columns were independent.
    unlikely = groups[log_chance + np.log(rows) < np.log(_MOST_BY_CHANCE)]
    return groups if len(unlikely) - len(np.unique(unlikely)) >= _LEAST_SHARE * rows else None


def _near_copies_in(features: np.ndarray) -> np.ndarray | None:
    """As `_copies_in`, for copies that were rounded or jittered, or measured again at once.

    Those stand out: many rows have a very near one, and at twice that distance hardly more do.
    """
    rng, width = np.random.RandomState(0), features.shape[1]
    directions = np.linalg.qr(rng.normal(size=(width, min(width, _DIRECTIONS))))[0]
    spreads = features.std(axis=0)[:, None]
    projected = features @ (directions / np.where(spreads > 0, spreads, np.inf))
    _, firsts, places = np.unique(projected[:, 0], return_index=True, return_inverse=True)
    points = projected[firsts]
    if len(points) <= 2 * _NEIGHBOURS:
        return None
    tree = KDTree(points, balanced_tree=False)
    distances = tree.query(points[rng.permutation(len(points))[:200]], _NEIGHBOURS + 1)[0]
    radius = _NEAR * np.median(distances[:, -1])
    # A dense core, as of skewed counts, has all its neighbours near.
    apart = np.mean((distances[:, 1] < radius) & (distances[:, -1] > 5 * radius))
    if apart < max(_LEAST_NEAR_SHARE, 0.9 * np.mean(distances[:, 1] < 2 * radius)):
        return None
    rows = np.arange(len(points))[:, None]
    neighbours = tree.query(points, _NEIGHBOURS // 2, distance_upper_bound=radius)[1]
    return _components(np.where(neighbours < len(points), neighbours, rows))[places]


def _components(links: np.ndarray) -> np.ndarray:
    """(rows,) groups from 0, in which each row is with the rows that its `links` (rows, k) name."""
    rows, count = links.shape
    ends = (np.arange(rows).repeat(count), links.ravel())
    graph = sparse.coo_array((np.ones(links.size), ends), (rows, rows))
    return connected_components(graph, directed=False)[1].astype(np.int64)


def _joined(groupings: list[np.ndarray]) -> np.ndarray | None:
    """(rows,) groups from 0, which keep together what any grouping does; None if too few."""
    firsts = []
    for grouping in groupings:
        _, first, places = np.unique(grouping, return_index=True, return_inverse=True)
        firsts.append(first[places])
    groups = _components(np.column_stack(firsts))
    return groups if groups.max() + 1 >= _FEWEST_GROUPS else None
