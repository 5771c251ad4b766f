"""Whether two methods differ: a paired 95% interval, and Wilcoxon's test with Holm's correction."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from scipy import stats

from raydax.assessment.intervals import pseudo_values
from raydax.trials.pair import Pair
from raydax.trials.records import Prediction

LEVEL = 0.05
# Up to here, scipy's permutation test tries every way to sign the ranks.
MOST_ENUMERATED = 13
_LIMITS = {
    "pairs": "Pairs that share a domain are not independent, so p may be too small.",
    "draws": "The draws share their data, so this says nothing of other data or other domains.",
}


def _verdict(significant: bool, lead: float) -> str:
    return ("better" if lead > 0 else "worse") if significant else "not significant"


@dataclass(frozen=True)
class Gain:
    """Positive is better. `margin` is half the interval; None where nothing varies to give one.

    unit: what was paired, "pairs", "draws" or "rows". count: how many of them.
    tested: the sign of a test's finding, 0 for none; None if the two were not tested.
    """

    mean: float
    margin: float | None
    unit: str
    count: int
    tested: int | None = None

    @property
    def significant(self) -> bool:
        """By the test where there is one, so that a comparison has one answer."""
        if self.tested is not None:
            return bool(self.tested)
        return self.margin is not None and abs(self.mean) > self.margin

    @property
    def verdict(self) -> str:
        return _verdict(self.significant, self.tested or self.mean)


def mean_gain(differences: np.ndarray, unit: str) -> Gain:
    """Student's interval: mean ± t(n − 1, 0.975) · s / √n."""
    mean, margin = float(differences.mean()), None
    if not np.allclose(differences, differences[0], rtol=1e-9, atol=0):
        margin = float(stats.ttest_1samp(differences, 0).confidence_interval().high - mean)
    return Gain(mean, margin, unit, len(differences))


def _by_row(pair: Pair, predicted: Prediction) -> np.ndarray:
    """Each labelled target row's part in the metric, or each block's, as a mean over the draws."""
    metric, draws = pair.metric, pair.answers(predicted)
    if metric.of_each_row:
        return np.mean([metric.of_each_row(answers) for answers in draws], axis=0)
    return np.mean([pseudo_values(metric, answers) for answers in draws], axis=0)


def paired_gain(pair: Pair, ours: Prediction, theirs: Prediction) -> Gain:
    """On one labelled pair: paired by target row, or by draw where those differ in their rows."""
    assert pair.truth is not None
    sign = pair.metric.sign
    by_draw = sign * (pair.grades(ours) - pair.grades(theirs))
    if (pair.target_rows != pair.target_rows[0]).any():
        return mean_gain(by_draw, "draws")
    by_row = sign * (_by_row(pair, ours) - _by_row(pair, theirs))
    gain = mean_gain(np.nan_to_num(by_row, nan=by_draw.mean()), "rows")
    return replace(gain, mean=float(by_draw.mean()), count=int(pair.truth.known[0].sum()))


@dataclass(frozen=True)
class Comparison:
    """One method against the reference, over the `count` pairs or draws that both have.

    gain: the mean; positive is better. p: two-sided. p_holm: corrected for the other methods.
    sign: 1 if significantly better, −1 if worse, else 0. It follows the ranks, not the mean.
    """

    count: int
    gain: float
    wins: int
    ties: int
    losses: int
    p: float
    p_holm: float
    sign: int

    @property
    def verdict(self) -> str:
        return _verdict(bool(self.sign), self.sign)


@dataclass(frozen=True)
class ReferenceTests:
    """One selection's tests against the method that sentences call `reference_name`.

    unit: what is paired, "pairs" or on a single pair its "draws".
    """

    reference_name: str
    unit: str
    methods: dict[str, Comparison]

    @property
    def description(self) -> str:
        """The test by name, with its limits; or why there is none."""
        name, tested = self.reference_name, len(self.methods)
        if not tested:
            return (
                f"No method is tested against {name}: that takes results of both on two or more "
                "pairs, or draws of one pair."
            )
        counts = {comparison.count for comparison in self.methods.values()}
        over = f"{max(counts)} {'domain pairs' if self.unit == 'pairs' else 'draws of one pair'}"
        corrected = f", with Holm's correction for {tested} comparisons" if tested > 1 else ""
        sentences = [
            f"Each method is tested against {name} by a two-sided Wilcoxon signed-rank test over "
            f"{over}{corrected}, at the {LEVEL:.0%} level."
        ]
        if len(counts) > 1:
            sentences.append("A method that lacks some pairs is tested on the others.")
        if max(counts) < (needed := fewest_pairs(tested)):
            sentences.append(
                f"With fewer than {needed} {self.unit}, no difference can be significant."
            )
        return " ".join([*sentences, _LIMITS[self.unit]])


def _signed_ranks(gains: np.ndarray) -> np.ndarray:
    """Without the gains of zero. Those that differ only by rounding errors share their rank."""
    gains = np.round(gains / (np.abs(gains).max() or 1), 9)
    gains = gains[gains != 0]
    return np.sign(gains) * stats.rankdata(np.abs(gains))


def _wilcoxon(ranks: np.ndarray) -> float:
    """The two-sided p-value of signed ranks."""
    if len(ranks) > len(set(np.abs(ranks))) and len(ranks) <= MOST_ENUMERATED:
        # With tied ranks, stats.wilcoxon gives the same figure but takes a second.
        return float(stats.permutation_test((ranks,), np.sum, permutation_type="samples").pvalue)
    return float(stats.wilcoxon(ranks).pvalue) if len(ranks) else 1.0


def holm(p: np.ndarray) -> np.ndarray:
    """The k-th smallest of m p-values times m − k + 1, and no less than those before it.

    SciPy corrects only for the false discovery rate.
    """
    order, corrected = np.argsort(p), np.empty(len(p))
    corrected[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return corrected.clip(max=1)


def fewest_pairs(methods: int) -> int:
    """Below this, not even a win on every pair is significant: its p is methods · 2 / 2ⁿ."""
    return math.floor(math.log2(2 * methods / LEVEL)) + 1


def compared(gains: Mapping[str, np.ndarray]) -> dict[str, Comparison]:
    """From each method's gains over the reference, by pair or by draw."""
    ranks = {method: _signed_ranks(values) for method, values in gains.items()}
    p = np.array(list(map(_wilcoxon, ranks.values())))
    found = {}
    for (method, values), alone, corrected in zip(gains.items(), p, holm(p), strict=True):
        wins, losses = int((ranks[method] > 0).sum()), int((ranks[method] < 0).sum())
        sign = int(np.sign(ranks[method].sum())) if corrected < LEVEL else 0
        found[method] = Comparison(
            *(len(values), float(values.mean()), wins, len(values) - wins - losses, losses),
            *(float(alone), float(corrected), sign),
        )
    return found
