"""The first stage: a power transform, then centring and scaling."""

from typing import Any

import numpy as np

from raydax.geometry.moments import spread_rows
from raydax.geometry.registration import FIXED_ROWS, MOVED_ROWS, Registration
from raydax.methods.base import Adapter, Side, check_choice, check_range
from raydax.methods.memo import shared
from raydax.methods.statistics import column_moments

SCALINGS = ("domain", "source", "pooled", "centre", "none", "nearest")


class Scaler(Adapter):
    """Centres and scales the features, to an average variance near 1.

    It is an adapter too: scaling each domain by itself undoes any offset or gain of a column.

    Parameters
    ----------
    scaling : {"source", "domain", "pooled", "centre", "none", "nearest"}
        "source": the source's z-scores for both; the target is not read. "domain": z-scores of each
        domain by itself. "pooled": z-scores of both together. "centre": each domain's own mean, and
        one factor for all features. "none": the source's mean and one factor for all features, so
        distances keep their order. "nearest": the source's z-scores, and the target is then moved
        onto the source rows that are nearest to it, if that brings it clearly nearer. Unlike the
        others that read the target, this suits a target of only a few of the classes.
    power : float
        Each value first becomes sign(x)·|x|^power. From 0.01 to 4.
    ratios : bool
        Divide each powered row by its length, so that only the ratios of its features count and not
        its intensity. Each feature enters that length in its own typical size.

    Attributes
    ----------
    means_, factors_ : dict
        For "source" and "target": what is subtracted, and what the rest is multiplied by.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from raydax.methods import Scaler
    >>> X, y = load_iris(return_X_y=True)
    >>> scaler = Scaler("domain").fit(X, X_target=3 * X + 2)
    >>> scaler.transform(X[:1], "source").round(1), scaler.transform(3 * X[:1] + 2).round(1)
    (array([[-0.9,  1. , -1.3, -1.3]]), array([[-0.9,  1. , -1.3, -1.3]]))
    """

    def __init__(self, scaling: str = "source", power: float = 1.0, ratios: bool = False) -> None:
        self.scaling = scaling
        self.power = power
        self.ratios = ratios

    def _fit(self, Xs: np.ndarray, y: Any, Xt: np.ndarray) -> None:
        check_choice("scaling", self.scaling, SCALINGS)
        check_range("power", self.power, 0.01, 4)
        self.sizes_ = _inverse_squares(Xs, self.power) if self.ratios else None
        source = target = _powered_moments(Xs, self.power, self.sizes_)
        if self.scaling in ("domain", "pooled", "centre"):
            target = _powered_moments(Xt, self.power, self.sizes_)
        if self.scaling == "pooled":
            source = target = _pooled(source, target, len(Xs) / (len(Xs) + len(Xt)))
        self.means_ = {"source": source[0], "target": target[0]}
        if self.scaling in ("centre", "none"):
            common = inverse_deviations(np.abs(source[0]).max(), np.mean([source[1], target[1]]))
            self.factors_ = {"source": common, "target": common}
        else:
            self.factors_ = {
                "source": inverse_deviations(*source),
                "target": inverse_deviations(*target),
            }
        if self.scaling == "nearest":
            self.means_["target"], self.factors_["target"] = _nearest(
                Xs, Xt, self.power, self.sizes_
            )

    def _transform(self, X: np.ndarray, domain: Side) -> np.ndarray:
        return _scaled(X, self.power, self.sizes_, self.means_[domain], self.factors_[domain])


def _powered(X: np.ndarray, power: float, sizes: np.ndarray | None) -> np.ndarray:
    powered = X
    if power != 1:
        powered = np.abs(X)
        powered **= power
        np.copysign(powered, X, out=powered)
    if sizes is None:
        return powered
    lengths = np.sqrt(np.einsum("ij,ij,j->i", powered, powered, sizes))[:, None]
    return np.divide(powered, np.where(lengths, lengths, 1), out=None if powered is X else powered)


@shared
def _inverse_squares(X: np.ndarray, power: float) -> np.ndarray:
    """1 / each powered feature's mean square, and 0 for one that is always 0."""
    mean, variance = _powered_moments(X, power, None)
    return inverse_deviations(0.0, mean**2 + variance) ** 2


@shared
def _powered_moments(
    X: np.ndarray, power: float, sizes: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    return column_moments(_powered(X, power, sizes))


@shared
def _nearest(
    Xs: np.ndarray, Xt: np.ndarray, power: float, sizes: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """The target's mean and factors. No choice of rows has a deviation beyond the source's whole
    range, so a column that has is in other units, and is standardised by itself first.
    """
    source, target = (_powered_moments(X, power, sizes) for X in (Xs, Xt))
    fixed = _powered(Xs[spread_rows(len(Xs), FIXED_ROWS)], power, sizes)
    moved = _powered(Xt[spread_rows(len(Xt), MOVED_ROWS)], power, sizes)
    ranges = np.maximum(np.ptp(fixed, axis=0), 2 * np.sqrt(source[1]))
    mean, variance = np.where((target[1] > ranges**2) & (source[1] > 0), target, source)
    factors = inverse_deviations(mean, variance)
    fixed = (fixed - source[0]) * inverse_deviations(*source)
    return mean - Registration(fixed).shift((moved - mean) * factors) * np.sqrt(variance), factors


@shared
def _pooled(first: tuple, second: tuple, share: float) -> tuple[np.ndarray, np.ndarray]:
    mean = share * first[0] + (1 - share) * second[0]
    between = share * (1 - share) * (first[0] - second[0]) ** 2
    return mean, share * first[1] + (1 - share) * second[1] + between


@shared
def inverse_deviations(mean: Any, variance: Any) -> np.ndarray:
    """1/σ, and 0 for a constant feature, whose rounding noise must not be blown up."""
    deviation = np.sqrt(np.atleast_1d(variance))
    varies = deviation > 1e-12 * np.abs(mean)
    return np.divide(1, deviation, out=np.zeros_like(deviation), where=varies)


@shared
def _scaled(
    X: np.ndarray, power: float, sizes: np.ndarray | None, mean: np.ndarray, factors: np.ndarray
) -> np.ndarray:
    powered = _powered(X, power, sizes)
    scaled = np.subtract(powered, mean, out=None if powered is X else powered)
    scaled *= factors
    return scaled
