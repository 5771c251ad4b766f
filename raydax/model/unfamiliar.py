"""Which rows are unlike everything that a model learnt from.

The source is kept as a few centres of clusters. A row is measured against them twice: as it is,
and with the bulk of the target moved onto the source, so that a shift of the whole target marks
no row. Target rows are no centres, since strangers that come together would vouch for each other.
Wide rows, such as spectra, must also lie near the subspace that both domains span.
A spectrum must have no jump or spike: no step between channels that is far from the usual one.
"""

import warnings

import numpy as np
from sklearn.cluster import KMeans
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.utils.extmath import randomized_svd

from raydax.geometry.kernels import nearest_rows
from raydax.geometry.moments import row_blocks, spread_rows
from raydax.geometry.transfers import SMOOTH, is_spectrum, ratio
from raydax.methods.strangers import Islands, find_strangers
from raydax.model.columns import Profile, sampled

CENTRES, ROWS_A_CENTRE, CLUSTERED_ROWS, DIMENSIONS = 32, 8, 2000, 12
FEWEST_ROWS = 3
BEYOND_SOURCE, BEYOND_TARGET, BEYOND_SUBSPACE = 2.0, 3.0, 4.0
LEAST_STEP = 5.0
# The share of a model's importance that unknown cells must have for their row to be marked.
RESTS_ON_UNKNOWN = 1 / 3


def territory(source: np.ndarray, labels: np.ndarray, target: np.ndarray) -> Profile:
    """origins, factors (2, D): the two scalings. centres (k, D). limits (2,): see `_distances`.

    importances (D,). Where they apply, `_subspace` and the fields of the strangers' `Islands`.
    """
    islands = find_strangers(source, labels, target) if labels.ndim == 1 else None
    known = {f"island_{k}": part for k, part in islands._asdict().items()} if islands else {}
    rows, target = sampled(source), target[sampled(target)]
    source, known["importances"] = source[rows], _importances(source[rows], labels[rows])
    units = _units(source)
    if len(target) < FEWEST_ROWS:  # or an outlier would be the bulk, and vouch for itself
        target = source
    bulk = _bulk(target, _inverse(units))
    own = _units(bulk)
    # A column that the source never varied has taught the model nothing.
    factors = np.array([_inverse(units), _inverse(np.where(own * units > 0, own, units))])
    known |= {"origins": np.array([source.mean(axis=0), bulk.mean(axis=0)]), "factors": factors}
    rng = np.random.default_rng(0)
    ours, theirs = (
        rng.permutation((X[spread_rows(len(X), CLUSTERED_ROWS)] - origin) * factor)
        for X, origin, factor in zip((source, bulk), known["origins"], factors, strict=True)
    )
    known["centres"] = _centres(ours).astype(np.float32)
    half = len(ours) // 2
    held_out = _distances(ours[half:], _centres(ours[:half]))
    usual = np.median(_least_distances(target, known), axis=0)
    limits = BEYOND_SOURCE * np.quantile(held_out, 0.99, axis=0), BEYOND_TARGET * usual
    known["limits"] = np.max([*limits, np.full(2, BEYOND_SOURCE)], axis=0)
    return known | _subspace(ours, theirs) | _usual_steps(source, target)


def unfamiliar(features: np.ndarray, known: Profile) -> np.ndarray:
    """(rows,) booleans, each from its own row alone."""
    marks = np.zeros(len(features), dtype=bool)
    for block in row_blocks(len(features), features.shape[1] + CENTRES):
        marks[block] = (_least_distances(features[block], known) > known["limits"]).any(axis=1)
        if "axes" in known:
            residuals = [_residuals(Z, known["axes"]) for Z in _scaled(features[block], known)]
            marks[block] |= np.minimum(*residuals) > known["residual"]
        if "step_limit" in known:
            marks[block] |= _oddest_steps(features[block], known) > known["step_limit"]
    return marks | strangers(features, known)


def strangers(features: np.ndarray, known: Profile) -> np.ndarray:
    """(rows,) booleans: those that seem to be of a class that the source lacks."""
    if "island_axes" not in known:
        return np.zeros(len(features), dtype=bool)
    return Islands(*(known[f"island_{name}"] for name in Islands._fields)).holds(features)


def acquainted(known: Profile, taught: np.ndarray) -> Profile:
    """Clusters that hold one of the `taught` rows (t, D) are no longer of strangers."""
    if "island_axes" not in known:
        return known
    strange = known["island_strange"].copy()
    strange[nearest_rows(taught @ known["island_axes"], known["island_centres"], 1)] = False
    return known | {"island_strange": strange}


def unknown_share(unknown: np.ndarray, known: Profile) -> np.ndarray:
    """(rows,) from 0 to 1: how far a prediction rests on the `unknown` (rows, D) features."""
    importances = known.get("importances", np.zeros(unknown.shape[1]))
    return np.einsum("ij,j->i", unknown, importances)


def _importances(X: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Each feature's share of what shallow trees explain. Asking the ensemble costs far more."""
    rows = spread_rows(len(X), CLUSTERED_ROWS // 2)
    Y = labels[rows]
    if Y.ndim == 1:
        Y = Y[:, None] == np.argsort(-np.bincount(Y))[:CENTRES]
    trees = ExtraTreesRegressor(
        20, max_features=min(X.shape[1], 40), max_leaf_nodes=24, min_samples_leaf=3, random_state=0
    )
    trees.fit(X[rows], Y.squeeze(axis=1) if Y.shape[1] == 1 else Y)
    with np.errstate(invalid="ignore"):  # 0 / 0, where no split explains anything
        return np.nan_to_num(trees.feature_importances_)


def _subspace(source: np.ndarray, target: np.ndarray) -> Profile:
    """axes (d, D), fitted to every other row; and residual (1,), a limit set by the rest."""
    if source.shape[1] < 2 * DIMENSIONS or min(len(source), len(target)) < DIMENSIONS:
        return {}
    fitted = np.vstack([source[::2], target[::2]])
    axes = randomized_svd(fitted, DIMENSIONS, n_iter=2, random_state=0)[2].astype(np.float32)
    usual = max(np.quantile(_residuals(X[1::2], axes), 0.9) for X in (source, target))
    return {"axes": axes, "residual": np.array([max(BEYOND_SUBSPACE * usual, 0.1)])}


def _usual_steps(source: np.ndarray, target: np.ndarray) -> Profile:
    """Of spectra. A step is a third difference, in which smooth bands leave almost nothing.

    step_channels (c,): where four channels go closely together.
    step_origins, step_factors (2, c): what standardises those steps, in each domain.
    """
    if not is_spectrum(source):
        return {}
    Z = ratio(source - source.mean(axis=0), source.std(axis=0))
    close = (Z[:, 1:] * Z[:, :-1]).mean(axis=0) > SMOOTH
    if not len(channels := np.flatnonzero(close[:-2] & close[1:-1] & close[2:])):
        return {}
    ours, theirs = (np.diff(X, 3)[:, channels] for X in (source, target))
    # Medians, or a faulty spectrum in the target would vouch for itself.
    origins = np.array([np.median(steps, axis=0) for steps in (ours, theirs)])
    usual, own = ours.std(axis=0), 1.5 * np.median(np.abs(theirs - origins[1]), axis=0)
    known = {
        "step_channels": channels,
        "step_origins": origins,
        "step_factors": np.array([_inverse(usual), _inverse(np.maximum(usual, own))]),
    }
    limits = (
        BEYOND_SOURCE * np.quantile(_oddest_steps(source, known), 0.95),
        BEYOND_TARGET * np.median(_oddest_steps(target, known)),
    )
    return known | {"step_limit": np.array([max(*limits, LEAST_STEP)])}


def _oddest_steps(features: np.ndarray, known: Profile) -> np.ndarray:
    """(rows,) in the deviations of the domain that a row fits better."""
    steps = np.diff(features, 3)[:, known["step_channels"]]
    sides = zip(known["step_origins"], known["step_factors"], strict=True)
    return np.minimum(*(np.abs((steps - origin) * factor).max(axis=1) for origin, factor in sides))


def _residuals(rows: np.ndarray, axes: np.ndarray) -> np.ndarray:
    return np.linalg.norm(rows - rows @ axes.T @ axes, axis=1)


def _units(X: np.ndarray) -> np.ndarray:
    """Each column's standard deviation; but more where a rare value would seem far by that."""
    low, high = X.min(axis=0), X.max(axis=0)
    two_valued = ((low == X) | (high == X)).all(axis=0)
    return np.where(two_valued, high - low, np.maximum(X.std(axis=0), (high - low) / 8))


def _inverse(units: np.ndarray) -> np.ndarray:
    return np.divide(1, units, out=np.zeros(len(units)), where=units > 0)


def _bulk(X: np.ndarray, factors: np.ndarray) -> np.ndarray:
    distances = _distances(X * factors, np.median(X * factors, axis=0, keepdims=True))
    return X[(distances <= BEYOND_TARGET * np.median(distances, axis=0)).all(axis=1)]


def _centres(rows: np.ndarray) -> np.ndarray:
    """A few steps of k-means, from the first rows."""
    first = rows[: min(CENTRES, len(rows) // ROWS_A_CENTRE + 1)]
    with warnings.catch_warnings(action="ignore"):  # of rows that repeat
        return KMeans(len(first), init=first, max_iter=4).fit(rows).cluster_centers_


def _distances(rows: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """To the nearest centre (rows, 2): over all columns, and in the one that differs most."""
    gaps = np.abs(rows - centres[nearest_rows(rows, centres, 1)[:, 0]])
    return np.column_stack([np.linalg.norm(gaps, axis=1), gaps.max(axis=1)])


def _scaled(features: np.ndarray, known: Profile) -> list[np.ndarray]:
    return [(features - o) * f for o, f in zip(known["origins"], known["factors"], strict=True)]


def _least_distances(features: np.ndarray, known: Profile) -> np.ndarray:
    centres = known["centres"].astype(float)
    return np.minimum(*(_distances(Z, centres) for Z in _scaled(features, known)))
