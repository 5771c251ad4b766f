"""Two readings of a difference between the domains, and how likely the second is.

Read as an artefact, the target is a fair sample that was measured otherwise, and aligning it helps.
Read as real, it is a part of what the source holds, such as one class or a high batch, and aligning
it erases what is to be measured. The blend takes the first reading. The evidence for the second is
weighed by a logistic rule, whose weights benchmarks/learn.py fits and judges.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from raydax.choosing.agreement import Agreement, output_spread
from raydax.choosing.baselines import is_unadapted
from raydax.choosing.blends import Scores, belief, same_shape
from raydax.geometry.shares import as_wide
from raydax.trials.records import (
    MOVE,
    OFFSET_FIT,
    OVERLAP,
    SCALED_OVERLAP,
    SHARE_GAP,
    TRANSFER,
    Trial,
)

TRANSFER_WEIGHT = 10
GROUP, LEVEL_GROUP, FEWEST = 9, 14, 3
# How far a trial's `source-cv` may lie under its group's best for it to vote.
SHORTFALL = 0.04
# Of what may hide a level, in its variance: a narrow target, and unadapted trials that disagree.
NARROWNESS, DISAGREEMENT = 0.4**2, 0.7**2
# The least probabilities of the reading not taken: of a high batch, and of a mere offset.
EITHER, SAME_SHAPE = 0.1, 0.4


def _best_first(trials: Sequence[Trial], places: Sequence[int]) -> list[int]:
    return sorted(places, key=lambda place: -trials[place].scores["source-cv"])


def _unadapted(trials: Sequence[Trial]) -> list[int]:
    return _best_first(trials, [i for i, trial in enumerate(trials) if is_unadapted(trial.setting)])


def unaligned(trials: Sequence[Trial]) -> list[int]:
    """The places of the best trials that take no fair sample for granted, best first.

    They are those of `nearest` scaling, if that found a move to make; or else the unadapted.
    """
    nearest = [
        place
        for place, trial in enumerate(trials)
        if trial.setting.get("scaling") == "nearest"
        and is_unadapted(trial.setting | {"scaling": "source"})
    ]
    moved = sum(trials[place].scores.get(MOVE, 0) > 0 for place in nearest)
    found = _best_first(trials, nearest) if 0 < len(nearest) <= 2 * moved else _unadapted(trials)
    return found[:GROUP] if len(found) >= FEWEST else []


def voting(trials: Sequence[Trial], group: list[int]) -> list[int]:
    """Those of an `unaligned` group that learnt the source about as well as its best."""
    least = trials[group[0]].scores["source-cv"] - SHORTFALL
    return group[: max(sum(trials[place].scores["source-cv"] >= least for place in group), FEWEST)]


def probability(
    log_odds: float, scores: Scores, blended: Sequence[int], unaligned: Sequence[int]
) -> float:
    """Of a real difference. With several sources, it falls as far as aligning helps among them."""
    if TRANSFER in scores:
        gain = scores[TRANSFER][list(blended)].mean() - scores[TRANSFER][list(unaligned)].mean()
        log_odds -= TRANSFER_WEIGHT * max(gain, 0)
    return float(expit(log_odds))


def class_terms(
    agreement: Agreement, scores: Scores, blended: list[int], group: list[int]
) -> np.ndarray:
    """(6,): 1; how much firmer the `unaligned` group is than the blend's members; and four facts.

    Under the wrong reading rows fall between the classes, where learners disagree. So firmness is
    the gap between the groups' mean agreements with their own votes, over the share of rows on
    which those votes differ. The facts: the target already lies among the source's rows; it does
    so in other class shares; standardising leaves the domains wholly apart, so that the rows have
    changed their shape; and `same_shape`.
    """
    votes = agreement.vote(group), agreement.vote(blended)
    ours, theirs = (
        agreement.with_predictions(vote)[places].mean()
        for vote, places in zip(votes, (group, blended), strict=True)
    )
    firmness = np.clip((ours - theirs) / (np.mean(votes[0] != votes[1]) + 0.1), -0.5, 0.5)
    reshaped = min(np.log((scores[SCALED_OVERLAP][0] + 0.03) / 0.3), 0)
    same = same_shape(scores, scores[OFFSET_FIT][0])
    among, other_shares = belief(scores)[0], scores[OVERLAP][0] * scores[SHARE_GAP][0]
    return np.array([1, firmness, among, other_shares, reshaped, same])


def stretches(trial: Trial) -> bool:
    """Whether it gives the target the source's spread."""
    return "domain" in (trial.setting.get("scaling"), trial.setting.get("quantiles"))


class Level(NamedTuple):
    """What the trials say of a target's mean output, in the source's deviations from its mean.

    group: the best unadapted trials' places.
    unadapted, scatter (outputs,): their median, and their median distance from it.
    spread: the target's over the source's, by the best trials that only centre it.
    belief: as in the blend. mean, unit (outputs,): of the source's outputs.
    """

    group: list[int]
    unadapted: np.ndarray
    scatter: np.ndarray
    spread: float
    same_shape: float
    belief: float
    mean: np.ndarray
    unit: np.ndarray

    @classmethod
    def of(cls, trials: Sequence[Trial], scores: Scores, labels: np.ndarray) -> "Level | None":
        """None without enough trials of both kinds that kept their outputs on the source."""
        group = _unadapted(trials)[:LEVEL_GROUP]
        centring = [
            place
            for place, trial in enumerate(trials)
            if trial.setting.get("scaling") == "centre" and not stretches(trial)
        ]
        ratios = [
            output_spread(trial.predictions) / (output_spread(trial.source_scores) or np.inf)
            for trial in (trials[place] for place in _best_first(trials, centring)[:8])
            if trial.source_scores is not None
        ]
        if len(group) < FEWEST or not ratios or SCALED_OVERLAP not in scores:
            return None
        mean, unit = labels.mean(axis=0), labels.std(axis=0)
        unit = np.maximum(unit, 1e-6 * unit.max() or 1.0)
        levels = [(trials[place].predictions.mean(axis=(0, 1)) - mean) / unit for place in group]
        median = np.median(levels, axis=0)
        scatter = np.median(np.abs(levels - median), axis=0)
        spread = float(np.median(ratios))
        same = same_shape(scores, as_wide(spread))
        return cls(
            group,
            median,
            scatter,
            spread,
            same,
            belief(scores)[0],
            mean,
            unit,
        )

    @property
    def terms(self) -> np.ndarray:
        """(4,): 1; how narrow the target is; how clearly unadapted trials show a level; its shape.

        A part of a range varies less than the whole, which an offset does not change.
        """
        clarity = (np.abs(self.unadapted).mean() + 0.05) / (self.scatter.mean() + 0.05)
        return np.array(
            [1, np.log(np.clip(self.spread, 0.05, 1.2)), np.log(clarity), self.same_shape]
        )

    def settled(self, blended: np.ndarray, share: float) -> tuple[np.ndarray, np.ndarray]:
        """The target's mean output, and the deviation of its error; both (outputs,).

        It lies a `share` of the way from the mean of the `blended` outputs (m, outputs) to that of
        the unadapted trials, which is first shrunk by their scatter s as u / (1 + s²).
        """
        first = (blended.mean(axis=0) - self.mean) / self.unit
        noise = self.scatter**2
        gap = self.unadapted / (1 + noise) - first
        # An offset and a batch of the same shape look alike, so the interval allows for both.
        either = max(share, EITHER * (1 - self.belief))
        variance = either * noise / (1 + noise) + either * (1 - share) * np.minimum(gap**2, 4)
        variance += SAME_SHAPE * self.same_shape * (1 - self.belief) * first**2
        unseen = NARROWNESS * max(1 - self.spread**2, 0) + DISAGREEMENT * np.minimum(noise, 0.25)
        doubt = np.sqrt(variance + (1 - self.belief) ** 2 * unseen)
        return self.mean + self.unit * (first + share * gap), self.unit * doubt
