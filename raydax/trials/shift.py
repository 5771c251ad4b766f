"""What can be said of the shift between two domains before any trial, in one fixed space."""

import numpy as np
from scipy import optimize, special

from raydax.features.views import Views, compared
from raydax.geometry.kernels import (
    gaussian_kernel,
    median_squared_distance,
    nearest_rows,
    squared_distances,
    unit_rows,
)
from raydax.geometry.moments import spread_rows
from raydax.geometry.registration import FIXED_ROWS, Registration
from raydax.geometry.shares import as_wide, class_shares
from raydax.methods.memo import shared
from raydax.methods.scaling import Scaler
from raydax.methods.statistics import take_columns
from raydax.spec.conventions import FEW_COLUMNS

NEIGHBOURS = 5
COMPARED_ROWS = 1500
AMONG = 1.2


def _directions(Z: np.ndarray, few_columns: int) -> np.ndarray:
    """Rows of z-scores as they are compared: by cosine, unless they have only a few columns.

    There a row's length is much of what is known of it, and in one column all but its sign.
    """
    return Z if Z.shape[1] <= few_columns else unit_rows(Z)


@shared
def target_neighbours(target: np.ndarray, power: float, few_columns: int) -> np.ndarray:
    scaled = Scaler(power=power).fit_transform(target, X_target=target)
    return nearest_rows(_directions(scaled, few_columns), None, NEIGHBOURS)


def _pooled_z_scores(source: np.ndarray, target: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    scaler = Scaler("pooled").fit(source, X_target=target)
    return scaler.transform(source, "source"), scaler.transform(target, "target")


def _compared(source: np.ndarray, target: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Rows of both domains, the source's first, and the numbers of those source rows."""
    Zs, Zt = _pooled_z_scores(source, target)
    kept = spread_rows(len(Zs), COMPARED_ROWS)
    return np.vstack([Zs[kept], Zt[spread_rows(len(Zt), COMPARED_ROWS)]]), kept


@shared
def overlap(source: np.ndarray, target: np.ndarray, few_columns: int = FEW_COLUMNS) -> float:
    """How often a target row's nearest rows are source rows, relative to chance.

    Near 1 the target lies among the source's rows; at 0 the domains are apart.
    """
    Z, kept = _compared(source, target)
    nearest = nearest_rows(_directions(Z, few_columns), None, NEIGHBOURS)[len(kept) :]
    return min(1.0, float(np.mean(nearest < len(kept)) * len(Z) / len(kept)))


@shared
def scaled_overlap(source: np.ndarray, target: np.ndarray) -> float:
    """The `overlap` once each domain is standardised by itself."""
    scaler = Scaler("domain").fit(source, X_target=target)
    return overlap(scaler.transform(source, "source"), scaler.transform(target, "target"))


@shared
def offset_fit(source: np.ndarray, labels: np.ndarray, target: np.ndarray) -> float:
    """From 0 to 1: how well a mere offset explains the target, where the classes differ.

    Along those directions each class is taken for a Gaussian. An offset must then be likelier than
    any other shares of the unmoved classes, and the target no narrower than the source.
    """
    scaler = Scaler().fit(source, X_target=target)
    Zs, Zt = scaler.transform(source, "source"), scaler.transform(target, "target")
    groups = np.unique(labels, return_inverse=True)[1]
    means = np.array([Zs[groups == group].mean(axis=0) for group in range(groups.max() + 1)])
    axes = np.linalg.svd(means - means.mean(axis=0), full_matrices=False)[2][: len(means) - 1].T
    Ps, Pt, means = Zs @ axes, Zt @ axes, means @ axes
    spread = np.sqrt(Pt.var(axis=0).sum() / (Ps.var(axis=0).sum() or 1.0))
    within = Ps - means[groups]
    values, vectors = np.linalg.eigh(within.T @ within / len(within))
    white = vectors / np.sqrt(values.clip(0) + 0.01)
    moved, unmoved = (
        -squared_distances(P @ white, means @ white) / 2 for P in (Pt - Pt.mean(axis=0), Pt)
    )
    shares = usual = class_shares(groups, len(means))
    for _ in range(20):
        shares = special.softmax(unmoved + np.log(shares + 1e-9), axis=1).mean(axis=0)
    gains = special.logsumexp(moved, 1, usual) - special.logsumexp(unmoved, 1, shares + 1e-9)
    clearly = special.expit(gains.sum() / 2 - 1)
    return float(clearly * as_wide(spread))


def sampled(
    source: np.ndarray, target: np.ndarray, views: Views, rows: int
) -> tuple[np.ndarray, np.ndarray]:
    """So many rows of each domain, with the features in which trials compare them."""
    spans = compared(views, source.shape[1])
    Xs, Xt = (take_columns(X[spread_rows(len(X), rows)], spans) for X in (source, target))
    return Xs, Xt


def lies_among(source: np.ndarray, target: np.ndarray, views: Views = ()) -> bool:
    """Whether the target's rows are about as near to source rows as those are to each other.

    Unlike the `overlap`, it holds for a target that crowds one part of the source.
    """
    Xs, Xt = sampled(source, target, views, FIXED_ROWS)
    scaler = Scaler().fit(Xs, X_target=Xt)
    distances = Registration(scaler.transform(Xs, "source")).distances(scaler.transform(Xt))
    return bool(distances.max() < AMONG)


@shared
def target_shares(source: np.ndarray, labels: np.ndarray, target: np.ndarray) -> np.ndarray:
    """The mixture π of the source's classes that is nearest the target, (classes,).

    Minimises ‖Σ π_k μ_k − μ_target‖ over π ≥ 0 with Σ π = 1, for Gaussian kernel means μ. It uses
    no classifier, and is right as far as each class looks the same in both domains.
    """
    Z, kept = _compared(source, target)
    present, groups = np.unique(labels[kept], return_inverse=True)
    groups = np.r_[groups, np.full(len(Z) - len(kept), len(present))]
    averaging = np.eye(len(present) + 1)[groups] / np.bincount(groups)
    products = averaging.T @ gaussian_kernel(Z, Z, median_squared_distance(Z)) @ averaging
    means = np.linalg.cholesky(products + 1e-10 * np.eye(len(products))).T
    means = np.vstack([means, np.full(len(products), 100.0)])  # a heavy row that asks for Σ π = 1
    shares = np.zeros(labels.max() + 1)
    shares[present] = optimize.nnls(means[:, :-1], means[:, -1])[0]
    return shares / shares.sum()


@shared
def importance_weights(
    source: np.ndarray, target: np.ndarray, few_columns: int = FEW_COLUMNS
) -> np.ndarray:
    """An estimate (n,) of p_target / p_source at each source row, with mean 1.

    It counts the target rows that have the row among their 5 nearest source rows. One is
    added, so that a few rows cannot take all the weight.
    """
    Zs, Zt = (_directions(Z, few_columns) for Z in _pooled_z_scores(source, target))
    counts = np.bincount(nearest_rows(Zt, Zs, NEIGHBOURS).ravel(), minlength=len(Zs)) + 1
    return counts / counts.mean()
