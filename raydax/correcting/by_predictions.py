"""Choosing a transfer without standards, from what a search's model says of the target.

The target's columns are matched, not to the whole source's, but to those of source rows with the
predicted labels. So a target of one class, or a high batch, stays what it is.
"""

from collections.abc import Iterator

import numpy as np
from scipy.special import ndtri

from raydax.correcting.transfer import PlainRidge, Transfer
from raydax.geometry.kernels import nearest_rows
from raydax.geometry.moments import principal_axes
from raydax.geometry.transfers import Affine, ratio
from raydax.methods.learners.base import as_outputs

FEWEST_ROWS = 5
# A column has moved if its mean or its spread has: by this many deviations, and beyond chance.
LEAST_MOVE, FALSE_ALARMS = 0.2, 0.01
# By how much more the plain models must agree with the search's: for each further step, and for
# the first where the search saw no need to adapt.
STEP_GAIN, CLEAR_GAIN = 0.005, 0.03
PENALTY, NEIGHBOURS = 0.01, 3


class _Expected:
    """What the source has for the labels `predicted` (m, width): rows (m, d), and variance (d,)."""

    def __init__(
        self, X: np.ndarray, Y: np.ndarray, predicted: np.ndarray, regression: bool
    ) -> None:
        if regression:
            Y, predicted = (
                np.c_[np.ones(len(Z)), ratio(Z - Y.mean(axis=0), Y.std(axis=0))]
                for Z in (Y, predicted)
            )
        fit = np.linalg.lstsq(Y, X)[0]
        squares, self.rows = (X - Y @ fit) ** 2, predicted @ fit
        # Each source row counts as much as its class does in the target.
        weights = np.ones(len(Y)) if regression else Y @ ratio(predicted.sum(axis=0), Y.sum(axis=0))
        self.variance = self.rows.var(axis=0) + np.average(squares, axis=0, weights=weights)
        self.mean, self.predicted = self.rows.mean(axis=0), predicted - predicted.mean(axis=0)
        self.chance = np.sqrt(1 / len(predicted) + (weights**2).sum() / weights.sum() ** 2)

    def differs_from(self, X: np.ndarray) -> bool:
        spreads = np.sqrt(self.variance), X.std(axis=0)
        means = ratio(np.abs(X.mean(axis=0) - self.mean), np.maximum(*spreads))
        # Heavy tails make a spread far less sure than a mean.
        gains = np.log(ratio(np.maximum(*spreads), np.minimum(*spreads), 1.0)) / 2
        beyond = -ndtri(FALSE_ALARMS / (4 * X.shape[1])) * self.chance
        return max(means.max(), gains.max()) > max(LEAST_MOVE, beyond)


def _candidates(X: np.ndarray, expected: _Expected) -> Iterator[tuple[str, tuple[Affine, ...]]]:
    """The simplest first. `by label` moves each row by what its own label's rows miss, as far as
    a ridge can tell the label from the row.
    """
    start, units = X.mean(axis=0), X.std(axis=0)
    gains = {"offset": np.ones(len(start)), "slope": ratio(np.sqrt(expected.variance), units, 1.0)}
    plain = {name: Affine(start, expected.mean, gain[None]) for name, gain in gains.items()}
    yield from ((name, (step,)) for name, step in plain.items())
    Z, predicted = ratio(X - start, units), expected.predicted
    if predicted.any():
        _, variances, axes = principal_axes(Z)
        labels = axes / (variances + PENALTY) @ (axes.T @ (Z.T @ predicted)) / len(Z)
        for name, step in plain.items():
            misses = np.linalg.lstsq(predicted, expected.rows - step.apply(X), rcond=1e-6)[0]
            yield (
                f"{name}, by label",
                (step._replace(left=ratio(labels, units[:, None]), right=misses),),
            )


def learnt_transfer(
    source: np.ndarray,
    labels: np.ndarray,
    target: np.ndarray,
    predictions: np.ndarray,
    columns: np.ndarray,
    adapted: bool,
) -> Transfer:
    """The one with which a ridge and the nearest rows of the source agree most with `predictions`.

    source (n, D), target (m, D): samples of the features, of which those at `columns` may change.
    adapted: whether the model behind the predictions adapts.
    """
    regression = labels.ndim == 2
    known = np.ones(len(target), bool) if regression else np.isin(predictions, labels)
    target, predictions = target[known], predictions[known]
    if len(target) < FEWEST_ROWS or not len(columns):
        return Transfer()
    Y = as_outputs(labels)
    expected = _Expected(source[:, columns], Y, as_outputs(predictions, Y.shape[1]), regression)
    if not expected.differs_from(target[:, columns]):
        return Transfer()
    ridge, centre, units = PlainRidge(source, Y), source.mean(axis=0), source.std(axis=0)
    Zs, spread = ratio(source - centre, units), np.abs(Y - Y.mean(axis=0)).mean() or 1.0

    def agreement(transfer: Transfer) -> float:
        X = transfer.apply(target)
        nearest = nearest_rows(ratio(X - centre, units), Zs, NEIGHBOURS)
        plain = np.array([ridge.predict(X), Y[nearest].mean(axis=1)])
        if regression:
            return -float(np.abs(plain - predictions).mean() / spread)
        return float(np.mean(plain.argmax(axis=2) == predictions))

    best = Transfer()
    least = agreement(best) + (-STEP_GAIN if adapted else CLEAR_GAIN)
    for name, steps in _candidates(target[:, columns], expected):
        if (reached := agreement(transfer := Transfer(name, columns, steps))) >= least:
            best, least = transfer, reached + STEP_GAIN
    return best
