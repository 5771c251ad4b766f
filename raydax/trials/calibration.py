"""From a learner's margins to probabilities that hold on the source, and keeping those small.

scikit-learn calibrates an estimator, by a curve for each class or by one temperature. Here there
are only margins, and each class needs an offset beside the temperature.
"""

import numpy as np

from raydax.geometry.moments import spread_rows

FITTED_ROWS = 1500
NEWTON_STEPS = 25
STEPS_A_NAT = 16
DEEPEST = 12 * STEPS_A_NAT


def fit_calibration(margins: np.ndarray, y: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """(b, β) as (classes + 1,), for which softmax(β·margins + b) best predicts y; β > 0.

    `margins` (n, classes) are out of fold. As in Platt's scaling, one row's worth of doubt is
    spread over the labels, so that rows which all are right do not give certainty.
    """
    rows = spread_rows(len(y), FITTED_ROWS)
    rows = rows[np.isfinite(margins[rows, y[rows]])]
    classes = margins.shape[1]
    if not len(rows):
        return np.r_[np.zeros(classes), 1.0]
    S = _finite(margins[rows])
    centre = S.mean(axis=0)
    unit = max((S - centre).std(), 1e-3 * S.std()) or 1.0
    S = (S - centre) / unit
    w = np.ones(len(rows)) if weights is None else weights[rows] / (weights[rows].mean() or 1.0)
    doubt = 1 / (len(rows) + 1)
    wanted = (np.arange(classes)[:, None] == y[rows]).T * (1 - doubt) + doubt / classes
    # The offsets' penalty keeps a class with a row or two near the others.
    penalty, fitted = np.r_[np.full(classes, 0.5), 1e-3], np.zeros(classes + 1)

    def loss(at: np.ndarray) -> tuple[float, np.ndarray]:
        logs = at[-1] * S + at[:-1]
        logs -= logs.max(axis=1, keepdims=True)
        logs -= np.log(np.exp(logs).sum(axis=1, keepdims=True))
        return penalty @ at**2 / 2 - w @ np.einsum("ij,ij->i", wanted, logs), np.exp(logs)

    value, p = loss(fitted)
    for _ in range(NEWTON_STEPS):
        gaps = S - np.einsum("ij,ij->i", p, S)[:, None]
        misses, mass = w[:, None] * (p - wanted), w[:, None] * p
        cross = np.einsum("ij,ij->j", mass, gaps)
        curvature = np.diag(np.append(mass.sum(axis=0), np.vdot(mass * gaps, gaps)) + penalty)
        curvature[:-1, :-1] -= mass.T @ p
        curvature[-1, :-1] = curvature[:-1, -1] = cross
        slope = np.append(misses.sum(axis=0), np.vdot(misses, S)) + penalty * fitted
        step = np.linalg.solve(curvature, slope)
        if step @ slope < 1e-3:
            break
        while (tried := loss(fitted - step))[0] > value + 1e-9:
            step /= 2
        fitted, (value, p) = fitted - step, tried
    if fitted[-1] < 0.1:  # the margins say nothing, or mislead
        fitted = np.r_[np.log(w @ wanted / len(w) + 1e-12), 0.1]
    return np.r_[fitted[:-1] - fitted[-1] * centre / unit, fitted[-1] / unit]


def _finite(margins: np.ndarray) -> np.ndarray:
    """Each row less its mean. A class that the learner never saw is as low as the row's lowest."""
    margins = np.asfortranarray(margins)  # sums over a few classes are much faster so
    seen = np.isfinite(margins)
    if not seen.all():
        margins = np.where(seen, margins, np.where(seen, margins, np.inf).min(axis=1)[:, None])
    return margins - margins.mean(axis=1, keepdims=True)


def packed(margins: np.ndarray, calibration: np.ndarray) -> np.ndarray:
    """A byte for each class: how far its log probability is below the row's top, in 1/16ths."""
    logits = calibration[-1] * _finite(margins) + calibration[:-1]
    logits[np.isneginf(margins)] = -np.inf
    depths = (logits.max(axis=1, keepdims=True) - logits) * STEPS_A_NAT
    return np.minimum(np.round(depths), DEEPEST).astype(np.uint8, order="C")


_ODDS = np.exp(-np.arange(256) / STEPS_A_NAT)


def unpacked(depths: np.ndarray) -> np.ndarray:
    """Probabilities (..., classes) from `packed` bytes."""
    odds = _ODDS[depths]
    return odds / odds.sum(axis=-1, keepdims=True)
