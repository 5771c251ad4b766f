"""A metric on labelled rows, with its interval."""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from raydax.trials.metrics import Answers, Metric

BLOCKS = 20


class Figure(NamedTuple):
    value: float
    low: float
    high: float


def pseudo_values(metric: Metric, answers: Answers, blocks: int = BLOCKS) -> np.ndarray:
    """The jackknife's b·M − (b − 1)·(M without one of b blocks of rows), (b,).

    Their spread gives M's standard error. For a mean over rows they are each block's own mean.
    """
    places = np.random.default_rng(0).permutation(len(answers.truth)) % blocks
    without = [metric(answers.take(places != block)) for block in np.unique(places)]
    return len(without) * metric(answers) - (len(without) - 1) * np.array(without)


def with_interval(metric: Metric, answers: Answers, blocks: int = BLOCKS) -> Figure:
    """The metric and its 95% interval: Student's on the jackknife, or for a percentage Wilson's.

    Wilson's takes the number of rows that would give that variance, so it stays open at 100%.
    """
    value, rows = metric(answers), len(answers.truth)
    parts = pseudo_values(metric, answers, blocks) if rows > 1 else np.empty(0)
    parts = parts[np.isfinite(parts)]
    if len(parts) < 2 or np.isnan(value):
        return Figure(value, np.nan, np.nan)
    variance, t = parts.var(ddof=1) / len(parts), stdtrit(len(parts) - 1, 0.975)
    if not metric.percent:
        low, high, best = value - t * variance**0.5, value + t * variance**0.5, metric.best(answers)
        low, high = (low, min(high, best)) if metric.sign > 0 else (max(low, best), high)
        return Figure(value, low, high)
    share = value / 100
    count = 1e4 * share * (1 - share) / variance if variance > 1e-12 and 0 < share < 1 else rows
    _, low, high = wilson(share, count, t)
    return Figure(value, min(100 * low, value), max(100 * high, value))


def wilson(share: float, count: float, quantile: float = 1.96) -> Figure:
    """A share of `count` rows, from 0 to 1, and its interval.

    SciPy's takes only whole counts and the normal quantile, and these may be neither.
    """
    square = quantile**2
    centre = (count * share + square / 2) / (count + square)
    half = quantile * np.sqrt(count * share * (1 - share) + square / 4) / (count + square)
    return Figure(share, min(max(centre - half, 0), share), max(min(centre + half, 1), share))
