"""The search's metric on the target, with a 90% interval; or with 95% if labels measure it.

`level.py` says how right the predictions may be. Any metric follows from that, by grading them
against made-up truths that leave them just that right.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy

from raydax.assessment import level
from raydax.assessment.intervals import Figure, with_interval
from raydax.assessment.signs import Signs, signs_of
from raydax.choosing.outcome import Outcome
from raydax.geometry.moments import spread_rows
from raydax.trials.metrics import Answers, Metric, accuracy, error
from raydax.trials.records import Prediction

# With labels on this many rows, or on half of the target, they alone give the estimate.
ENOUGH_LABELS = 30
# A taught row was picked for being hard, so it says less of the others than a random one.
TAUGHT_WORTH = 0.5
MADE_UP_TRUTHS, MADE_UP_CELLS = 40, 400_000
COMPARED_COLUMNS, FALSE_ALARMS = 100, 0.005


@dataclass(frozen=True, eq=False)
class Taught:
    """rows (t,): places in the target. truth: their class numbers (t,) or outputs (t, outputs).

    left_out: what the taught model says of each of them when that row's label is withheld.
    """

    rows: np.ndarray
    truth: np.ndarray
    left_out: Prediction


class Estimate(NamedTuple):
    """figure: of the search's metric. plain: of accuracy in percent, or of the mean error.

    constant: `plain` for always giving the source's commonest class, or its median.
    basis: `no labels`, `labels`, `taught` or `audit`.
    measured: whether there were labels enough to give it by themselves.
    unfair: whether the labelled rows are unlike the others.
    """

    figure: Figure
    plain: Figure
    constant: float
    basis: str
    measured: bool = False
    unfair: bool = False

    @property
    def level(self) -> float:
        return 0.95 if self.measured else 0.9


def estimated(outcome: Outcome, predicted: Prediction, taught: Taught | None = None) -> Figure:
    """From a study's records alone. `predicted` is of the first draw's target rows."""
    return estimate(outcome.pair.metric, signs_of(outcome), predicted, taught=taught).figure


def estimate(
    metric: Metric,
    signs: Signs,
    predicted: Prediction,
    graded: Answers | None = None,
    taught: Taught | None = None,
    weights: level.Weights | None = None,
    unfair: np.ndarray | None = None,
) -> Estimate:
    """`predicted`: the target, or a sample of it. `graded`: its labelled rows, if not taught.

    unfair (m,): which of the predicted rows those are, if they are no fair sample of them.
    """
    plain = error if metric.regression else accuracy
    if unfair is not None:
        graded_alone = estimate(metric, signs, predicted.take(unfair), graded, None, weights)
        rest = estimate(metric, signs, predicted.take(~unfair), None, taught, weights)
        return _joined(metric, graded_alone, rest, float(unfair.mean()))
    if graded and len(graded.truth) >= min(ENOUGH_LABELS, len(predicted.values) / 2):
        direct = [with_interval(m, graded) for m in (metric, plain)]
        if np.isfinite(direct).all():
            return Estimate(
                direct[0], direct[1], plain(constant_answers(graded, signs.source)), "labels", True
            )
    terms, labelled = level.terms_of(signs, predicted), _labelled(graded, taught)
    ends = level.figures(terms, weights or level.WEIGHTS[metric.regression], predicted, labelled)
    worst, middle, best = (list(_made_up(signs.source, predicted, end)) for end in ends)
    own = _figure(plain, *(ends * (100 if plain.percent else 1)))
    figure = own if metric is plain else _over(metric, worst, middle, best)
    constant = float(
        np.mean([plain(constant_answers(answers, signs.source)) for answers in middle])
    )
    basis = "taught" if taught else "labels" if graded else "no labels"
    return Estimate(figure, own, constant, basis)


def is_fair_sample(labelled: np.ndarray, features: np.ndarray, predicted: Prediction) -> bool:
    """Whether the `labelled` (m,) rows rank as the others do, in each feature and prediction."""
    if labelled.all() or not labelled.any():
        return True
    outputs = [predicted.values] if predicted.probabilities is None else [predicted.probabilities]
    sure = [] if predicted.probabilities is None else [predicted.probabilities.max(axis=1)]
    compared = features[:, spread_rows(features.shape[1], COMPARED_COLUMNS)]
    ranks = scipy.stats.rankdata(np.column_stack([*outputs, *sure, compared]), axis=0) / len(
        labelled
    )
    ranks = ranks[:, ranks.var(axis=0) > 1 / 48]  # among many ties, chance is far from normal
    chance = ranks.std(axis=0) * np.sqrt(1 / labelled.sum() + 1 / (~labelled).sum())
    gaps = np.abs(ranks[labelled].mean(axis=0) - ranks[~labelled].mean(axis=0)) / chance
    return not np.any(2 * len(gaps) * scipy.stats.norm.sf(gaps) < FALSE_ALARMS)


def _joined(metric: Metric, graded: Estimate, rest: Estimate, share: float) -> Estimate:
    """The labels speak for their own `share` of the rows. The others may be as bad, or not."""

    def figure(sign: int, first: Figure, second: Figure) -> Figure:
        value, low, high = share * np.array(first) + (1 - share) * np.array(second)
        if sign > 0:
            return Figure(value, np.fmin(low, first.value), high)
        return Figure(value, low, np.fmax(high, first.value))

    return Estimate(
        figure(metric.sign, graded.figure, rest.figure),
        figure(-1 if metric.regression else 1, graded.plain, rest.plain),
        share * graded.constant + (1 - share) * rest.constant,
        "taught" if rest.basis == "taught" else "labels",
        unfair=True,
    )


def constant_answers(answers: Answers, learnt: Answers | None = None) -> Answers:
    """Always the commonest class, with the shares as probabilities; or always the median.

    Those are of the `learnt` rows, by default the answers' own.
    """
    truth = (learnt or answers).truth
    if truth.ndim == 2:
        median = np.median(truth, axis=0)
        return answers._replace(predictions=np.broadcast_to(median, answers.truth.shape))
    assert answers.probabilities is not None
    shape = answers.probabilities.shape
    shares = np.bincount(truth[truth >= 0], minlength=shape[1]) / len(truth)
    commonest = np.full(shape[0], shares.argmax())
    return answers._replace(predictions=commonest, probabilities=np.broadcast_to(shares, shape))


def _labelled(graded: Answers | None, taught: Taught | None) -> level.Labelled | None:
    parts = [(graded, 1.0)] if graded else []
    if taught and len(taught.rows):
        left_out = taught.left_out
        parts.append((Answers(taught.truth, left_out.values, left_out.probabilities), TAUGHT_WORTH))
    if not parts:
        return None
    worth = np.concatenate([np.full(len(answers.truth), each) for answers, each in parts])
    return level.Labelled(Answers.joined(*(answers for answers, _ in parts)), worth)


def _figure(metric: Metric, worst: float, middle: float, best: float) -> Figure:
    low, high = (worst, best) if metric.sign > 0 else (best, worst)
    if metric.percent:  # the ends are not known to a tenth of a point
        low, high = np.floor(low), np.ceil(high)
    return Figure(float(middle), float(low), float(high))


def _over(metric: Metric, *truths: list[Answers]) -> Figure:
    """From the truths at the worst end, the middle and the best end, and the chance among them."""
    grades = [np.array([metric(answers) for answers in made_up]) for made_up in truths]
    grades = [g[np.isfinite(g)] if np.isfinite(g).any() else np.full(1, np.nan) for g in grades]
    worst, middle, best = (g.mean() for g in grades)
    if np.isnan(middle):  # as for an AUC of two rows, which may be of one class
        return Figure(50.0, 0.0, 100.0) if metric.percent else Figure(np.nan, np.nan, np.nan)
    noise = 1.645 * grades[1].std()
    down, up = (np.hypot(np.nan_to_num(end - middle), noise) for end in (worst, best))
    ends = np.array([middle - metric.sign * down, middle, middle + metric.sign * up])
    # Chance adds nothing beyond a perfect figure.
    perfect = metric.best(truths[1][0])
    ends = metric.sign * np.fmin(metric.sign * ends, metric.sign * perfect)
    return _figure(metric, *(ends.clip(0, 100) if metric.percent else ends))


def _made_up(source: Answers, predicted: Prediction, figure: float) -> Iterator[Answers]:
    """Truths against which the predictions have about that accuracy, or that mean error."""
    values, probabilities = predicted.values, predicted.probabilities
    cells = values.size if probabilities is None else probabilities.size
    count, rng = np.clip(MADE_UP_CELLS // cells, 3, MADE_UP_TRUTHS), np.random.default_rng(0)
    if probabilities is None:
        misses = _misses(source, figure)
        for _ in range(count):
            yield Answers(values + rng.choice(misses, len(values)), values)
        return
    right = level.own_probabilities(values, probabilities)
    # What a shift costs falls on sure rows too, which an AUC or a log loss feels.
    if figure < right.mean():
        right = right * figure / right.mean()
    else:
        right = 1 - (1 - right) * (1 - figure) / (1 - right.mean())
    others = np.where(
        values[:, None] == range(probabilities.shape[1]), 0, probabilities + 1e-9
    ).cumsum(axis=1)
    for _ in range(count):
        hit, which = rng.random((2, len(values)))
        other = (others < (which * others[:, -1])[:, None]).sum(axis=1)
        yield Answers(
            np.where(hit < right, values, other), values, probabilities, None, source.rare
        )


def _misses(source: Answers, size: float) -> np.ndarray:
    """The source's, at that mean size. What a shift adds is taken to be a bias, as it mostly is."""
    misses = source.truth - source.predictions

    def excess(bias: float) -> float:
        return float(np.linalg.norm(misses + bias * size, axis=1).mean() / size - 1)

    if excess(0) >= 0:
        return misses / (excess(0) + 1)
    return misses + size * scipy.optimize.brentq(excess, 0, 3)
