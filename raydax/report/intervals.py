"""One method's gain over another, with a paired 95% interval."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from raydax.evaluation.grading import Truth
from raydax.evaluation.outcome import Outcome


@dataclass(frozen=True)
class Gain:
    """Positive is better. `margin` is half the interval; None where nothing varies to give one.

    unit: what was paired, "pairs", "draws" or "rows". count: how many of them.
    """

    mean: float
    margin: float | None
    unit: str
    count: int

    @property
    def clear(self) -> bool:
        return self.margin is not None and abs(self.mean) > self.margin


def mean_gain(differences: np.ndarray, unit: str) -> Gain:
    """Student's interval: mean ± t(n − 1, 0.975) · s / √n."""
    count, margin = len(differences), None
    if count > 1 and not np.allclose(differences, differences[0], rtol=1e-9, atol=0):
        margin = float(stdtrit(count - 1, 0.975) * differences.std(ddof=1) / np.sqrt(count))
    return Gain(float(differences.mean()), margin, unit, count)


def graded(outcome: Outcome, selection: str) -> np.ndarray | None:
    """A selection's metric by draw, if it exists and the target has labels."""
    return outcome.selections[selection].grades if selection in outcome.selections else None


def _by_row(outcome: Outcome, selection: str, truth: Truth) -> np.ndarray:
    """The metric of each labelled target row, as a mean over the draws."""
    by_row = Truth(truth.values.swapaxes(0, 1), truth.known.T)
    return by_row.grade(outcome.predictions(selection)[0].swapaxes(0, 1))


def paired_gain(ours: Sequence[Outcome], theirs: Sequence[Outcome], selection: str) -> Gain | None:
    """Paired by the domain pairs that both have; on a single pair, by target row.

    Where the draws differ in their target rows, a single pair is paired by draw instead.
    """
    others = {(other.pair.source, other.pair.target): other for other in theirs}
    both = [
        (one, other, a - b)
        for one in ours
        if (other := others.get((one.pair.source, one.pair.target)))
        and (a := graded(one, selection)) is not None
        and (b := graded(other, selection)) is not None
    ]
    if not both:
        return None
    one, other, by_draw = both[0]
    pair = one.pair
    sign = -1 if pair.regression else 1
    if len(both) > 1:
        return mean_gain(sign * np.array([gaps.mean() for *_, gaps in both]), "pairs")
    if pair.truth is None or (pair.target_rows != pair.target_rows[0]).any():
        return mean_gain(sign * by_draw, "draws")
    by_row = _by_row(one, selection, pair.truth) - _by_row(other, selection, pair.truth)
    return mean_gain(sign * by_row, "rows")
