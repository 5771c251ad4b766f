"""Target rows of a class that the source lacks.

Such rows form an island: they are each other's neighbours, no class of the source has its nearest
target rows among them, and they lie as far from the source as another class would. A known class
that has moved looks the same, but leaves its own source rows deserted, or its share missing.
"""

from typing import NamedTuple

import joblib
import numpy as np
from scipy.sparse.csgraph import connected_components
from sklearn.cluster import KMeans
from sklearn.utils.extmath import randomized_svd

from raydax.geometry.kernels import nearest_rows, squared_distances
from raydax.geometry.moments import row_blocks, spread_rows
from raydax.methods.memo import shared
from raydax.methods.scaling import inverse_deviations

ROWS, DIMENSIONS, CLUSTERS, ROWS_A_CLUSTER, NEIGHBOURS = 800, 24, 24, 15, 8
FEWEST_CLASS_ROWS, LEAST_SHARE = 5, 0.03
# Clusters are one island if this share of their links joins them, or one's links mostly leave it.
JOINING_LINKS, LEAVING_LINKS = 0.1, 0.25
CLAIMED, MISSING = 0.3, 0.3
# In distances that the other rows have: of an island, of a plain outlier, of a deserted class.
APART, FAR, DESERTED = 1.9, 3.0, 2.25
# In the classes' own radius: an island's distance, and that between classes that are clusters.
BEYOND_CLASS, DISTINCT = 0.75, 1.25


class Islands(NamedTuple):
    """A row x is a stranger if the nearest of `centres` (k, d) to x·`axes` (D, d) is `strange`."""

    axes: np.ndarray
    centres: np.ndarray
    strange: np.ndarray

    def holds(self, X: np.ndarray) -> np.ndarray:
        """(rows,) booleans, each from its own row alone."""
        nearest = (nearest_rows(X[b] @ self.axes, self.centres, 1) for b in row_blocks(*X.shape))
        return self.strange[np.concatenate([np.empty((0, 1), int), *nearest])[:, 0]]


# The final fit, the verdict and the report ask about the same rows, each outside the others' memo.
_latest: list[tuple[str, Islands | None]] = [("", None)]


@shared
def find_strangers(source: np.ndarray, labels: np.ndarray, target: np.ndarray) -> Islands | None:
    """From rows (n, D) and (m, D) and class numbers (n,). None, unless 3% of the target are."""
    kept = spread_rows(len(source), ROWS)
    # A rare class must be there to claim its own rows.
    rare = np.bincount(labels[kept], minlength=labels.max() + 1) < FEWEST_CLASS_ROWS
    for number in np.flatnonzero(rare):
        kept = np.union1d(kept, np.flatnonzero(labels == number)[:FEWEST_CLASS_ROWS])
    Xs, y, Xt = source[kept], labels[kept], target[spread_rows(len(target), ROWS)]
    if (key := joblib.hash((Xs, y, Xt))) != (latest := _latest[0])[0]:
        latest = _latest[0] = key, _strangers_among(Xs, y, Xt)
    return latest[1]


def _strangers_among(Xs: np.ndarray, y: np.ndarray, Xt: np.ndarray) -> Islands | None:
    classes = [y == c for c in np.flatnonzero(np.bincount(y) >= FEWEST_CLASS_ROWS)]
    count = min(CLUSTERS, len(np.unique(Xt, axis=0)) // ROWS_A_CLUSTER)
    if len(classes) < 2 or count < 2:
        return None
    axes = _common_axes(Xs, Xt)
    Zs, Zt = Xs @ axes, Xt @ axes
    clusters = KMeans(count, n_init=1, max_iter=15, random_state=0).fit(Zt)
    neighbours = nearest_rows(Zt, None, NEIGHBOURS)
    islands = _islands(clusters.labels_, neighbours, count)
    of_rows = islands[clusters.labels_]
    strange = _strange(Zs, y, classes, Zt + _offset(Zs, Zt), of_rows, neighbours)
    if np.isin(of_rows, strange).mean() < LEAST_SHARE:
        return None
    return Islands(axes, clusters.cluster_centers_, np.isin(islands, strange))


@shared
def known_rows(source: np.ndarray, labels: np.ndarray, target: np.ndarray) -> np.ndarray:
    """The numbers of the target's rows that are no strangers. Quantities have none."""
    islands = find_strangers(source, labels, target) if labels.ndim == 1 else None
    return np.flatnonzero(~islands.holds(target)) if islands else np.arange(len(target))


def _common_axes(Xs: np.ndarray, Xt: np.ndarray) -> np.ndarray:
    """(D, d): z-scores by the spread within the domains, then their principal components."""
    centred = np.vstack([Xs - Xs.mean(axis=0), Xt - Xt.mean(axis=0)])
    factors = inverse_deviations(Xs.mean(axis=0), (Xs.var(axis=0) + Xt.var(axis=0)) / 2)
    if len(factors) <= DIMENSIONS:
        return np.diag(factors)
    axes = randomized_svd(centred * factors, DIMENSIONS, n_iter=2, random_state=0)[2]
    return (axes * factors).T


def _offset(Zs: np.ndarray, Zt: np.ndarray) -> np.ndarray:
    """What moves the target onto the source, by mutual nearest rows, which strangers seldom are."""
    offset = np.zeros(Zs.shape[1])
    for _ in range(4):
        distances = squared_distances(Zt + offset, Zs)
        theirs = distances.argmin(axis=1)
        mutual = distances.argmin(axis=0)[theirs] == np.arange(len(Zt))
        offset = (Zs[theirs[mutual]] - Zt[mutual]).mean(axis=0)
    return offset


def _islands(clusters: np.ndarray, neighbours: np.ndarray, count: int) -> np.ndarray:
    """Each cluster's island, (count,), from each row's cluster (m,) and nearest rows (m, k)."""
    links = np.zeros((count, count))
    np.add.at(links, (clusters[:, None], clusters[neighbours]), 1)
    links /= links.sum(axis=1, keepdims=True).clip(1)
    np.fill_diagonal(links, 0)
    joined = (links + links.T > JOINING_LINKS) & (np.minimum(links, links.T) > 0)
    loose = links.sum(axis=1) > LEAVING_LINKS
    joined[loose, links[loose].argmax(axis=1)] = True
    return connected_components(joined, directed=False)[1]


def _strange(
    Zs: np.ndarray,
    y: np.ndarray,
    classes: list[np.ndarray],
    Zt: np.ndarray,
    islands: np.ndarray,
    neighbours: np.ndarray,
) -> list[int]:
    """The islands of strangers. `classes` are masks of the larger ones; `islands` is by row."""
    distances = np.sqrt(squared_distances(Zt, Zs))
    back, closest = distances.min(axis=0), distances.argmin(axis=0)
    landing = islands[closest]
    size = islands.max() + 1
    every = (y == number for number in np.unique(y))
    claims = np.array([np.bincount(landing[c], minlength=size) / c.sum() for c in every])
    claimed = claims.max(axis=0) >= CLAIMED
    known, deserted = claimed[islands], max(np.median(back[c]) for c in classes)
    if known.all() or not known.any() or deserted > DESERTED * np.median(back):
        return []
    means = np.array([Zs[c].mean(axis=0) for c in classes])
    radius = np.sqrt(
        np.concatenate([((Zs[c] - Zs[c].mean(axis=0)) ** 2) for c in classes]).sum(1).mean()
    )
    distinct = (
        np.median(np.sort(np.sqrt(squared_distances(means, means)))[:, 1]) > DISTINCT * radius
    )
    # Between local means, in which the rows' own noise cancels.
    local = Zt[neighbours].mean(axis=1)
    gaps = np.linalg.norm(local - Zs[nearest_rows(local, Zs, NEIGHBOURS)].mean(axis=1), axis=1)
    nearest = distances.min(axis=1)
    # The known rows of each class, as a share of the target; and what the source leads to expect.
    theirs = distances[known].argmin(axis=1)
    found = np.array([c[theirs].sum() for c in classes]) / known.sum()
    expected = np.mean(classes, axis=1)
    missing = expected[found < MISSING * expected].max(initial=0)

    def is_strange(rows: np.ndarray) -> bool:
        if rows.sum() < NEIGHBOURS or np.mean(rows[closest]) > CLAIMED * rows.mean():
            return False
        if missing and 1 / 2 < rows.mean() / missing < 2:
            return False
        gap = np.median(gaps[rows])
        far = np.median(nearest[rows]) > FAR * np.median(nearest[known])
        apart = gap > max(APART * np.median(gaps[known]), BEYOND_CLASS * radius)
        return apart and (distinct or far)

    return [island for island in np.flatnonzero(~claimed).tolist() if is_strange(islands == island)]
