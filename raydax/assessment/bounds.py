"""Intervals for all of a target's rows, from a simple random sample of them.

`tail` is the chance that each end may be wrong. A drawn row that has no answer counts as badly as
it can for one end and as well as it can for the other, since hard rows are the ones left out.
"""

import bisect
import functools
from collections.abc import Callable

import numpy as np
from scipy.special import betaincinv, gammaln

from raydax.assessment.intervals import Figure
from raydax.trials.metrics import METRICS, Answers, Metric, accuracy, error, log_loss

TAIL = 0.025
# Each further look at an audit gets this share of the tail of the look before.
LATER_LOOK = 0.4
# A quantity's errors have no limit, so none is taken to be over this many times the largest seen.
WORST_ERROR = 2.5
GRID = 400
# Of the simulated targets, this many fall beyond each end, if `MOST_URNS` allow.
BEYOND, FEW_BEYOND, MOST_URNS = 25, 5, 5000


def tail_at(look: int) -> float:
    return TAIL * LATER_LOOK ** (look - 1)


def _log_choose(n: np.ndarray | int, k: np.ndarray | int) -> np.ndarray:
    return gammaln(n + 1) - gammaln(k + 1) - gammaln(np.maximum(n - k + 1, 0))


def _hypergeometric(size: int, marked: np.ndarray, drawn: int) -> np.ndarray:
    """(len(marked), drawn + 1): the chance of each count. SciPy's is too slow to search with."""
    marked, counts = marked[:, None], np.arange(drawn + 1)
    log_draws = _log_choose(marked, counts) + _log_choose(size - marked, drawn - counts)
    return np.exp(log_draws - _log_choose(size, drawn))


@functools.lru_cache(4096)
def fewest(size: int, drawn: int, found: int, tail: float) -> int:
    """The fewest marked rows of `size` with which finding so many has a chance over `tail`."""

    def plausible(marked: int) -> bool:
        return _hypergeometric(size, np.array([marked]), drawn)[0, found:].sum() > tail

    return bisect.bisect_left(range(size), True, key=plausible)


def exact_share(size: int, drawn: int, found: int, unanswered: int, tail: float) -> Figure:
    """In percent. It is Clopper and Pearson's interval, for draws without replacement.

    Accuracy is not stratified by the model's probabilities: with few labels that is often wider.
    """
    others = drawn - found - unanswered
    low, high = fewest(size, drawn, found, tail), size - fewest(size, drawn, others, tail)
    return _around(100 * found / (found + others), 100 * low / size, 100 * high / size)


def fewest_in_two(sizes: np.ndarray, drawn: np.ndarray, found: np.ndarray, tail: float) -> int:
    """`fewest`, in two strata (2,) together: Buehler's bound, the least M₀ + M₁ with which counts
    that rank as high as those found have a chance over `tail`.

    That is exact for any ranking that rises with the counts, and narrow if they rank by a rough
    bound. The chance then rises with M₀, so a step of its grid is judged at the top.
    """
    if not drawn.all():
        return sum(map(fewest, sizes.tolist(), drawn.tolist(), found.tolist(), [tail] * 2))
    estimates, variances = [], []
    for size, n in zip(sizes, drawn, strict=True):
        counts = np.arange(n + 1)
        shortfall = counts / n - np.nan_to_num(betaincinv(counts, n - counts + 1, tail))
        estimates.append(size * counts / n)
        variances.append(size * (size - n) * shortfall**2)
    ranks = np.add.outer(*estimates) - np.sqrt(np.add.outer(*variances))
    ranks = np.maximum.accumulate(np.maximum.accumulate(ranks), axis=1)
    first, second = sizes
    tops = np.unique(np.round(first * np.sin(np.linspace(0, np.pi / 2, GRID)) ** 2)).astype(int)
    reaching = _hypergeometric(first, tops, drawn[0]) @ (ranks >= ranks[tuple(found)])
    low, high = np.zeros(len(tops), int), np.full(len(tops), second + 1)
    while (low < high).any():
        middle = np.minimum((low + high) // 2, second)
        plausible = (reaching * _hypergeometric(second, middle, drawn[1])).sum(axis=1) > tail
        low, high = np.where(plausible, low, middle + 1), np.where(plausible, middle, high)
    return int((np.r_[0, tops[:-1] + 1] + low)[low <= second].min())


def stratified_share(
    inside: np.ndarray, rows: np.ndarray, marked: np.ndarray, answered: np.ndarray, tail: float
) -> Figure:
    """The percentage of marked rows, exactly, narrowed by a guess `inside` (size,) at which are.

    rows (n,): those drawn. marked, answered (n,): what was found of them.
    """
    sizes = np.array([inside.sum(), (~inside).sum()])

    def count(these: np.ndarray) -> np.ndarray:
        return np.bincount(~inside[rows[these]], minlength=2)

    drawn = count(answered | ~answered)
    yes = count(answered & marked)
    no = count(answered & ~marked)
    low = fewest_in_two(sizes, drawn, yes, tail)
    high = len(inside) - fewest_in_two(sizes, drawn, no, tail)
    value = sizes @ np.where(yes + no, yes / np.maximum(yes + no, 1), [1, 0])
    return _around(*(100 * rows / len(inside) for rows in (value, low, high)))


def _around(value: float, low: float, high: float) -> Figure:
    return Figure(float(value), float(np.fmin(low, value)), float(np.fmax(high, value)))


@functools.lru_cache(4)
def _urns(size: int, drawn: int, extremes: int, count: int) -> np.ndarray:
    """(count, drawn + extremes): how often each row stands in a simulated target of `size` rows.

    The rows not drawn are filled in by Pólya's urn, which starts with the drawn and the extremes.
    """
    rng = np.random.default_rng(0)
    copies = rng.multinomial(size - drawn, rng.dirichlet(np.ones(drawn + extremes), count))
    return copies + (np.arange(drawn + extremes) < drawn).astype(float)


def _urn_count(metric: Metric, tail: float, beyond: int = BEYOND) -> int:
    if METRICS.get(metric.name) is not metric:  # scikit-learn's take milliseconds a call
        beyond = FEW_BEYOND
    return min(round(beyond / tail), MOST_URNS) - 1


def _on_urns(metric: Metric, answers: Answers, urns: np.ndarray) -> np.ndarray:
    """(urns,), signed so that higher is better."""
    if metric.of_each_row:
        return metric.sign * urns @ metric.of_each_row(answers) / urns.sum(axis=1)
    return metric.sign * np.array([metric(answers._replace(weights=urn)) for urn in urns])


def _lowest(values: np.ndarray, tail: float) -> float:
    values = np.sort(values[np.isfinite(values)])
    return values[max(int(tail * (len(values) + 1) + 1e-9), 1) - 1] if len(values) else np.nan


def _extremes(metric: Metric, seen: Answers, unanswered: Answers) -> tuple[Answers, Answers]:
    """At their worst, and at their best: the unanswered rows, then rows that a draw could miss.

    Those are one row for a mean over rows, and else one for each class.
    """
    if seen.probabilities is None:
        centre, count = seen.truth.mean(axis=0), len(unanswered.predictions) + 1
        miss = WORST_ERROR * np.abs(seen.predictions - seen.truth).max(axis=0)
        far = centre + WORST_ERROR * np.abs(seen.truth - centre).max(axis=0)
        centre, far = np.tile(centre, (count, 1)), np.tile(far, (count, 1))
        return Answers(centre, centre + miss), Answers(far, far)
    assert unanswered.probabilities is not None
    width = seen.probabilities.shape[1]
    classes = np.arange(1 if metric is log_loss else width)
    others, certain = (classes + 1) % width, np.eye(width)
    predicted, probabilities = unanswered.predictions, unanswered.probabilities
    unlikeliest = (probabilities + certain[predicted]).argmin(axis=1)
    wrong, right = (Answers(truth, predicted, probabilities) for truth in (unlikeliest, predicted))
    return (
        wrong.joined(Answers(classes, others, certain[others])),
        right.joined(Answers(classes, classes, certain[classes])),
    )


def metric_interval(
    metric: Metric, seen: Answers, unanswered: Answers, size: int, tail: float, beyond: int = BEYOND
) -> Figure:
    """Of `unanswered`, only the predictions and probabilities count.

    Accuracy's is exact. Any other metric's ends are its tails over simulated targets, made of the
    drawn rows and of extreme ones; for accuracy that would give the exact interval again.
    """
    drawn = len(seen.truth) + (gaps := len(unanswered.predictions))
    if metric is accuracy:
        return exact_share(size, drawn, int(np.sum(seen.truth == seen.predictions)), gaps, tail)
    ends = []
    for side, extremes in zip((1, -1), _extremes(metric, seen, unanswered), strict=True):
        answers = seen.joined(extremes)
        urns = _urns(size, drawn, len(answers.truth) - drawn, _urn_count(metric, tail, beyond))
        ends.append(metric.sign * side * _lowest(side * _on_urns(metric, answers, urns), tail))
    return _around(metric(seen), *ends[:: metric.sign])


def disputed(ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    """(rows,): where two models' classes or outputs differ."""
    rounding = 1e-8 * np.abs(ours).max()
    return (np.abs(ours - theirs) > rounding).reshape(len(ours), -1).any(axis=1)


def _error_saved(
    models: tuple[np.ndarray, np.ndarray], rows: np.ndarray, truth: np.ndarray, tail: float
) -> Figure:
    """No row saves more than the two models' distance there, which is known.

    Savings are simulated up to a cap, so that one wild row doesn't set the extreme. What lies
    over the cap is counted in full: as found, or else as wholly lost or won.
    """
    distances, answered = np.linalg.norm(models[0] - models[1], axis=1), rows[: len(truth)]
    ours, theirs = (np.linalg.norm(model[answered] - truth, axis=1) for model in models)
    cap, size = np.quantile(distances, max(1 + np.log(tail) / len(rows), 0)), len(distances)
    capped = np.clip(theirs - ours, -cap, cap)
    found = np.sum(theirs - ours - capped)
    unknown = np.maximum(np.delete(distances, answered) - cap, 0).sum()
    extremes = np.r_[np.minimum(distances[rows[len(truth) :]], cap), cap]
    urns = _urns(size, len(rows), 1, _urn_count(error, tail))
    low, high = (
        (side * (_lowest(urns @ np.r_[side * capped, -extremes], tail) - unknown) + found) / size
        for side in (1, -1)
    )
    return _around(np.mean(theirs - ours), low, high)


def gain_interval(
    metric: Metric,
    models: tuple[np.ndarray, np.ndarray],
    rows: np.ndarray,
    truth: np.ndarray,
    tail: float,
    answers: Callable[[np.ndarray, np.ndarray], Answers] = Answers,
) -> Figure:
    """By how much the first of two models' predictions (size, ...) is better than the second's.

    rows: those drawn, of which the first len(truth) are answered. answers: of (truth, predictions).
    It is known which rows they dispute, so those are simulated apart from the rest, with extreme
    ones on which the other model is right.
    """
    apart, answered, count = disputed(*models), rows[: len(truth)], _urn_count(metric, tail)
    if not apart.any():
        return Figure(0.0, 0.0, 0.0)
    if metric is error:
        return _error_saved(models, rows, truth, tail)

    def gains(places: np.ndarray, true: np.ndarray, urns: np.ndarray, side: int) -> np.ndarray:
        ours, theirs = (_on_urns(metric, answers(true, model[places]), urns) for model in models)
        return side * (ours - theirs)

    ends = []
    for side, (loser, winner) in ((1, models), (-1, models[::-1])):
        if metric.regression:
            lengths = np.linalg.norm(winner - loser, axis=1, keepdims=True)
            past = np.linalg.norm(winner[answered] - truth, axis=1).max()
            favoured = winner + past * (winner - loser) / np.where(lengths > 0, lengths, 1)
            extremes = lengths.argmax(axis=0)
        else:
            favoured, first = winner, np.unique(winner[apart], return_index=True)[1]
            extremes = np.flatnonzero(apart)[first[: 1 if metric.of_each_row else None]]
        # Rows on which they agree must be there, too, even if the draw has none.
        alike = np.flatnonzero(~apart)[: int(apart[rows].all())]
        places = np.r_[rows, extremes, alike]
        urns = np.zeros((count, len(places)))
        for stratum in (apart, ~apart):
            drawn, own, size = int(stratum[rows].sum()), stratum[places], int(stratum.sum())
            if metric.of_each_row and stratum is not apart:  # they cancel out
                urns[:, own] = size / max(own.sum(), 1)
            elif size:
                urns[:, own] = _urns(size, drawn, int(own.sum()) - drawn, count)
        true = np.concatenate([truth, favoured[places[len(truth) :]]])
        ends.append(side * _lowest(gains(places, true, urns, side), tail))
    strata = apart[answered].astype(int)
    weights = np.bincount(apart, minlength=2)[strata] / np.bincount(strata)[strata]
    # A stratum without an answer adds nothing, but still has its share of the rows.
    value = gains(answered, truth, weights[None], 1)[0] * weights.sum() / len(apart)
    # Sums of whole rows tie exactly, but for their last bits.
    return _around(*(round(figure, 10) if metric.percent else figure for figure in (value, *ends)))
