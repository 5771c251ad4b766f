"""How right the predictions are: accuracy, or for quantities the mean error, as a distribution.

Both are put on a scale, the level, on which higher is better and chance has one size everywhere:
arcsin √accuracy, or −log(error). Without labels the level is what the model expects of itself,
moved by one fitted term, and the interval's ends lie a few fitted terms from it. Sources that were
left out in turn can lower both. Labels then update it by Bayes' rule.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special

from raydax.assessment.signs import Signs, distance
from raydax.spec.learnt import learnt
from raydax.trials.metrics import Answers, accuracy, error
from raydax.trials.records import Prediction

ENDS = np.array([0.05, 0.5, 0.95])
# Student's tails, so that a few labels can overturn what the signs suggested.
FREEDOM = 4
GRID = 2000
OFFSETS = np.linspace(-16, 16, 129)


class Weights(NamedTuple):
    """Of `Terms.move` in the middle, and of `Terms.widths` in its distance to each end."""

    middle: float
    below: Sequence[float]
    above: Sequence[float]


# By whether the task is a regression.
WEIGHTS = {regression: Weights(**learnt(regression)["estimate"]) for regression in (False, True)}


@dataclass(frozen=True, eq=False)
class Terms:
    """start: the level that the model expects of itself. noise: what chance adds at each end.

    tested: with several sources, its level on each when that one stood in for the target.
    """

    regression: bool
    start: float
    move: float
    widths: np.ndarray
    noise: float
    tested: tuple[float, ...] = ()

    def ends(self, weights: Weights) -> np.ndarray:
        """The level's 5th, 50th and 95th percentiles."""
        # A target is not expected to beat every source, and may do as badly as any.
        middle = min(self.start + self.move * weights.middle, max(self.tested, default=np.inf))
        below, above = (np.hypot(self.widths @ w, self.noise) for w in weights[1:])
        return np.array([min([middle - below, *self.tested]), middle, middle + above])


class Labelled(NamedTuple):
    """Labelled target rows, and what each counts for (rows,): 1 for a row picked at random."""

    answers: Answers
    worth: np.ndarray


def to_level(figure: float, regression: bool) -> float:
    return float(-np.log(max(figure, 1e-150)) if regression else np.arcsin(min(figure, 1) ** 0.5))


def from_level(level: np.ndarray, regression: bool) -> np.ndarray:
    return np.exp(-level) if regression else np.sin(np.clip(level, 0, np.pi / 2)) ** 2


def own_probabilities(values: np.ndarray, probabilities: np.ndarray | None) -> np.ndarray:
    """The probability of each row's predicted class."""
    assert probabilities is not None
    return probabilities[np.arange(len(values)), values].clip(1e-3, 1 - 1e-3)


def terms_of(signs: Signs, predicted: Prediction) -> Terms:
    source = signs.source
    chance = 1.645 * np.sqrt(1 / len(source.truth) + 1 / len(predicted.values))
    regression = source.truth.ndim == 2
    held_out = () if signs.held_out is None else signs.held_out[~np.isnan(signs.held_out)]
    tested = tuple(to_level(each if regression else each / 100, regression) for each in held_out)
    if regression:
        spread = distance(source.truth, source.truth.mean(axis=0)) or 1.0
        known = float(np.hypot(error(source), signs.dissent)) + 1e-9 * spread
        unseen = np.hypot(signs.doubt, spread * signs.unknown**0.5)
        # The median of a shared error's size, and what it seldom exceeds.
        expected, worst = np.hypot(known, 0.55 * unseen), np.hypot(known, 1.645 * unseen)
        # A new rule would spoil what the model knows, not what is in doubt already.
        apart = signs.apart * known / expected
        widths = np.array([1, apart, np.log(worst / expected), np.log(expected / known)])
        return Terms(True, to_level(expected, True), apart, widths, 0.8 * chance, tested)
    assert predicted.probabilities is not None
    # Unfamiliar rows are taken to be the least sure. They are guesses, and strangers are wrong.
    sure = np.sort(own_probabilities(predicted.values, predicted.probabilities))
    familiar = sure[min(int(signs.unfamiliar * len(sure)), len(sure) - 1) :].mean()
    guessed = (signs.unfamiliar - signs.strangers) / predicted.probabilities.shape[1]
    expected = (1 - signs.unfamiliar) * familiar + guessed
    start = to_level(expected * (1 - signs.doubt), False)
    on_source = to_level(accuracy(source) / 100, False)
    changed = signs.dissent if signs.changed is None else signs.changed
    doubts = signs.doubt**0.5, signs.unknown**0.5, signs.strangers, signs.narrow
    widths = np.array([1, signs.apart**0.5, signs.dissent, changed, *doubts])
    move = on_source - start if not signs.strangers else min(on_source - start, 0)
    return Terms(False, start, move, widths, chance / 2, tested)


def _offsets_for(logits: np.ndarray, accuracies: np.ndarray) -> np.ndarray:
    """What must be added to rows' log odds of being right for their mean chance to be each."""
    return np.interp(accuracies, special.expit(logits + OFFSETS[:, None]).mean(axis=1), OFFSETS)


def figures(
    terms: Terms, weights: Weights, predicted: Prediction, labelled: Labelled | None
) -> np.ndarray:
    """Accuracy from 0 to 1, or the mean error: the worst end, the middle and the best end."""
    low, middle, high = ends = terms.ends(weights)
    if labelled is None:
        return from_level(ends, terms.regression)
    if terms.regression:
        seen = to_level(max(error(labelled.answers), 1e-6 * np.exp(-middle)), True)
        levels = np.linspace(min(low, seen) - 2, max(high, seen) + 2, GRID)
        evidence = _evidence_of_errors(levels, labelled)
    else:
        levels = np.linspace(0, np.pi / 2, GRID)
        evidence = _evidence_of_hits(from_level(levels, False), predicted, labelled)
    reach = np.where(levels < middle, middle - low, high - middle) / special.stdtrit(FREEDOM, 0.95)
    logs = evidence - (FREEDOM + 1) / 2 * np.log1p(((levels - middle) / reach) ** 2 / FREEDOM)
    mass = np.cumsum(special.softmax(logs - np.log(reach)))
    return from_level(np.interp(ENDS, mass, levels), terms.regression)


def _evidence_of_hits(
    accuracies: np.ndarray, predicted: Prediction, labelled: Labelled
) -> np.ndarray:
    """The log likelihood of each accuracy. A miss on a row that the model doubted says little."""
    answers = labelled.answers
    logits = special.logit(own_probabilities(predicted.values, predicted.probabilities)) / 2
    theirs = special.logit(own_probabilities(answers.predictions, answers.probabilities)) / 2
    sides = np.where(answers.predictions == answers.truth, 1, -1)
    odds = sides * (theirs + _offsets_for(logits, accuracies)[:, None])
    return special.log_expit(odds) @ labelled.worth


def _evidence_of_errors(levels: np.ndarray, labelled: Labelled) -> np.ndarray:
    """The log likelihood of each level, for errors of a gamma distribution with shape 1.5."""
    answers, worth = labelled
    total = worth @ np.linalg.norm(answers.predictions - answers.truth, axis=1)
    return 1.5 * (worth.sum() * levels - total * np.exp(levels))
