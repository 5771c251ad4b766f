"""Joining members' answers into one prediction, with its probabilities or its interval."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri

from raydax.choosing.agreement import combine
from raydax.choosing.selection import Choice
from raydax.geometry.moments import spread_rows
from raydax.trials.calibration import unpacked
from raydax.trials.pair import Pair
from raydax.trials.records import OVERLAP, STANDARDS, Prediction, Trial

COVERAGE = 0.9
SPREAD_WEIGHT = 2.0
# Away from the source the rule may differ too: by this much of what it misses there, at most.
NEW_RULE = 1.3
LEAD = 1e-3
COMPARED_CELLS, COMPARED_TRIALS = 4000, 64
SHARPNESSES = np.geomspace(1, 0.3, 9)


@dataclass(frozen=True, eq=False)
class Decision:
    """With no more than `regression`, it is the members' vote or median and nothing else.

    calibrations (members, classes + 1): what turns each member's margins into probabilities.
    sharpness: the power, at most 1, to which their mean is raised.
    class_weights (classes,): if given, argmax(probabilities · weights) decides, and not the vote.
    residuals (outputs,): half the 90% interval's width, less twice the members' spread in a row.
    offset (outputs,): added to the median. reach (outputs,): of an error that all rows may share.
    """

    regression: bool
    calibrations: np.ndarray | None = None
    class_weights: np.ndarray | None = None
    residuals: np.ndarray | None = None
    sharpness: float = 1.0
    offset: np.ndarray | None = None
    reach: np.ndarray | None = None

    def of_trials(self, members: Sequence[Trial]) -> Prediction:
        scores = None
        if self.calibrations is not None:
            scores = np.array([trial.target_scores for trial in members])
        return self.of(np.stack([trial.predictions for trial in members]), scores)

    def of(self, answers: np.ndarray, scores: np.ndarray | None) -> Prediction:
        """From the members' classes or outputs (members, ...), and their `packed` probabilities."""
        values, agreement = combine(answers, self.regression)
        if self.residuals is not None:
            spread = np.abs(answers - values).mean(axis=0)
            half_widths = np.maximum(self.residuals + SPREAD_WEIGHT * spread, spread)
            if self.offset is not None and self.reach is not None:
                values, half_widths = values + self.offset, np.hypot(half_widths, self.reach)
            return Prediction(values, agreement, half_widths=half_widths)
        if scores is None:
            return Prediction(values, agreement)
        probabilities = _tempered(mean_probabilities(scores), self.sharpness)
        if self.class_weights is None:
            return Prediction(values, agreement, _led_by(probabilities, values))
        values = (probabilities * self.class_weights).argmax(axis=-1)
        own = (_tempered(unpacked(one), self.sharpness) * self.class_weights for one in scores)
        agreement = np.mean([each.argmax(axis=-1) == values for each in own], axis=0)
        return Prediction(values, agreement, probabilities)


def mean_probabilities(scores: np.ndarray) -> np.ndarray:
    """Over members (members, ..., classes), one at a time, which spares memory."""
    return functools.reduce(np.add, map(unpacked, scores)) / len(scores)


def conformal_bound(errors: np.ndarray, rows: int, least: np.ndarray | float) -> np.ndarray:
    """Of `errors` (n, outputs) on n of `rows` rows, the ⌈0.9 (rows + 1)⌉-th smallest.

    Where they are too few for that rank, it is the largest, or `least` if that is more.
    """
    errors, rank = np.sort(errors, axis=0), int(np.ceil(COVERAGE * (rows + 1) - 1e-9))
    return errors[rank - 1] if rank <= len(errors) else np.maximum(errors[-1], least)


def _tempered(probabilities: np.ndarray, sharpness: float) -> np.ndarray:
    powers = probabilities**sharpness
    return powers / powers.sum(axis=-1, keepdims=True)


def _led_by(probabilities: np.ndarray, leaders: np.ndarray) -> np.ndarray:
    """Where another class is likelier than the leader, as little as will do is moved to that."""
    leads = leaders[..., None] == np.arange(probabilities.shape[-1])
    gap = np.where(leads, 0, probabilities).max(axis=-1) - (probabilities * leads).sum(axis=-1)
    moved = (np.maximum(gap + LEAD, 0) / (1 + gap + 1e-12))[..., None]
    return (1 - moved) * probabilities + moved * leads


def _first_draws(trials: Sequence[Trial], name: str) -> np.ndarray:
    return np.array([getattr(trial, name)[0] for trial in trials])


def _residuals(members: Sequence[Trial], pair: Pair, spread_weight: float) -> np.ndarray:
    """The conformal quantile of the source's out-of-fold errors, less what the spread explains."""
    outputs, rows = _first_draws(members, "source_scores"), pair.source_rows
    median = np.median(outputs, axis=0)
    spread = np.abs(outputs - median).mean(axis=0)
    misses = np.abs(median - pair.source_labels[rows]) - spread_weight * spread
    level = min(COVERAGE * (1 + 1 / len(misses)), 1)
    weights = None if pair.source_weights is None else pair.source_weights[rows] + 1e-12
    return np.quantile(misses, level, axis=0, weights=weights, method="inverted_cdf")


def _sharpness(members: Sequence[Trial], committee: Sequence[Trial]) -> float:
    """Members were chosen for agreeing, so they are too sure; all the trials are too unsure.

    So it goes half the way, on a log scale, to the power that best mimics all on the target.
    """
    ours, theirs = (
        _first_draws(some, "target_scores") for some in (members, committee[:COMPARED_TRIALS])
    )
    rows = spread_rows(ours.shape[1], max(COMPARED_CELLS // ours.shape[2], 100))
    ours, theirs = mean_probabilities(ours[:, rows]), mean_probabilities(theirs[:, rows])
    return float(min(SHARPNESSES, key=lambda s: np.sum((_tempered(ours, s) - theirs) ** 2)) ** 0.5)


def decide(
    members: Sequence[Trial], committee: Sequence[Trial], pair: Pair, choice: Choice | None = None
) -> Decision:
    """How these `members` answer together. The `committee` is all that they were chosen from."""
    decision = Decision(pair.regression)
    if any(trial.source_scores is None for trial in committee):
        return decision
    if pair.regression:
        decision = replace(decision, residuals=_residuals(members, pair, SPREAD_WEIGHT))
        if choice is None or not choice.offset:
            return decision
        apart = 0 if STANDARDS in members[0].scores else 1 - members[0].scores[OVERLAP]
        new_rule = NEW_RULE * np.sqrt(apart) * _residuals(members, pair, 0)
        reach = np.hypot(ndtri((1 + COVERAGE) / 2) * np.array(choice.doubt), new_rule)
        return replace(decision, offset=np.array(choice.offset), reach=reach)
    calibrations = np.array([trial.calibration for trial in members])
    sharpness = _sharpness(members, committee) if len(committee) > 1 else 1.0
    decision = replace(decision, calibrations=calibrations, sharpness=sharpness)
    if not pair.metric.moves_decision:
        even = np.ones(calibrations.shape[1] - 1)
        return replace(decision, class_weights=even) if choice and choice.soft else decision
    mean = _tempered(mean_probabilities(_first_draws(members, "target_scores")), sharpness)
    return replace(decision, class_weights=pair.metric.class_weights(mean, pair.rare))
