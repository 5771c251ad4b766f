"""The intervals against exact enumeration of every draw, and against SciPy."""

import itertools
from functools import cache

import numpy as np
import pytest
from scipy import stats

from raydax.assessment import bounds
from raydax.trials.metrics import METRICS, Answers, Metric, accuracy, error

TAIL = bounds.TAIL


@pytest.mark.parametrize(("size", "drawn"), [(30, 30), (60, 20), (400, 50)])
def test_each_end_of_a_share_is_wrong_once_in_forty_at_most_and_within_clopper_pearson(size, drawn):
    counts = np.arange(drawn + 1)
    _, low, high = np.array(
        [bounds.exact_share(size, drawn, k, 0, TAIL) for k in counts.tolist()]
    ).T
    truths = np.arange(size + 1)[:, None]
    chances = stats.hypergeom.pmf(counts, size, truths, drawn)
    for wrong in (low > 100 * truths / size, high < 100 * truths / size):
        worst = (chances * wrong).sum(axis=1).max()
        assert worst == 0 if drawn == size else 0.8 * TAIL < worst <= TAIL
    usual = 100 * np.array([stats.binomtest(k, drawn).proportion_ci() for k in counts.tolist()])
    assert (high - low < usual[:, 1] - usual[:, 0]).all()


def test_an_unanswered_row_is_wrong_for_the_low_end_and_right_for_the_high():
    gaps = bounds.exact_share(500, 50, 40, 5, TAIL)
    assert gaps.value == pytest.approx(100 * 40 / 45)
    assert gaps.low == bounds.exact_share(500, 50, 40, 0, TAIL).low
    assert gaps.high == bounds.exact_share(500, 50, 45, 0, TAIL).high


@pytest.mark.parametrize("grid", [bounds.GRID, 6])
def test_two_strata_hold_for_every_pair_of_truths_and_narrow_a_good_guess(grid, monkeypatch):
    monkeypatch.setattr(bounds, "GRID", grid)
    sizes, drawn = np.array([40, 70]), np.array([8, 11])
    found = itertools.product(*map(range, drawn + 1))
    lows = np.reshape(
        [bounds.fewest_in_two(sizes, drawn, np.array(k), TAIL) for k in found], drawn + 1
    )
    first, second = (
        stats.hypergeom.pmf(np.arange(n + 1), size, np.arange(size + 1)[:, None], n)
        for size, n in zip(sizes, drawn, strict=True)
    )
    truths = itertools.product(*map(range, sizes + 1))
    worst = max(first[a] @ (lows > a + b) @ second[b] for a, b in truths)
    assert worst <= TAIL
    assert (lows[8, 0] > bounds.fewest(110, 19, 8, TAIL)) == (grid > 6)


def test_no_way_of_extending_an_audit_makes_its_low_end_wrong_over_once_in_twenty():
    """After each result the worst further count is chosen, and the audit stops once it is wrong."""
    size, first, looks = 120, 15, 4

    def risk(right):
        @cache
        def chances(drawn, found, more):
            return stats.hypergeom.pmf(np.arange(more + 1), size - drawn, right - found, more)

        def drawing(drawn, found, more, look):
            outcomes = enumerate(chances(drawn, found, more))
            return sum(p * after(drawn + more, found + k, look) for k, p in outcomes if p > 1e-9)

        @cache
        def after(drawn, found, look):
            if bounds.fewest(size, drawn, found, bounds.tail_at(look)) > right:
                return 1
            further = range(15, size - drawn, 15) if look < looks else ()
            return max((drawing(drawn, found, more, look + 1) for more in further), default=0)

        return drawing(0, 0, first, 1)

    assert TAIL < max(map(risk, (63, 83, 92))) <= 2 * TAIL


def answers_of(rng, size, classes):
    truth = rng.choice(classes, size, p=np.arange(1, classes + 1) / sum(range(classes + 1)))
    odds = np.exp(rng.normal(size=(size, classes)) + 2 * np.eye(classes)[truth])
    return Answers(truth, odds.argmax(axis=1), odds / odds.sum(axis=1, keepdims=True), None, 0)


def test_simulated_targets_give_the_exact_interval_where_there_is_one():
    errors = (np.arange(50) < 10).astype(float)[:, None]
    low = bounds.metric_interval(
        error, *map(Answers(errors, 0 * errors).take, (np.arange(50), np.arange(0))), 300, TAIL
    ).low
    assert 100 * low == pytest.approx(bounds.exact_share(300, 50, 10, 0, TAIL).low, abs=0.7)


@pytest.mark.parametrize(
    "metric", [m for m in METRICS.values() if m is not accuracy], ids=lambda m: m.name
)
def test_other_metrics_hold_widen_for_gaps_and_close_on_the_whole_target(metric: Metric):
    rng, size = np.random.default_rng(0), 200
    whole = answers_of(rng, size, 3)
    if metric.regression:
        truth = rng.lognormal(size=(size, 2))
        whole = Answers(truth, truth + 0.2 * rng.standard_t(4, (size, 2)))

    def interval(rows, gaps=0):
        seen, unanswered = whole.take(rows[gaps:]), whole.take(rows[:gaps])
        return bounds.metric_interval(metric, seen, unanswered, size, TAIL, 2)

    draws = [rng.permutation(size)[:30] for _ in range(12)]
    found = np.array(list(map(interval, draws)))
    assert np.sum((found[:, 1] <= metric(whole)) & (metric(whole) <= found[:, 2])) >= 11
    _, low, high = interval(draws[0], gaps=8)
    assert high - low > found[0, 2] - found[0, 1]
    assert interval(np.arange(size)) == pytest.approx([metric(whole)] * 3)


@pytest.mark.parametrize(("wins", "losses", "neither"), [(20, 20, 0), (12, 12, 16), (3, 3, 34)])
def test_equal_models_seldom_give_a_gain_over_every_outcome_of_a_draw(wins, losses, neither):
    """Of 100 rows they dispute 40, and 15 of those are drawn."""
    ours, theirs = np.zeros(100, int), (np.arange(100) < 40).astype(int)
    rows, switched, held = np.r_[:15, 40:60], 0, 0
    for won, lost in itertools.product(range(16), repeat=2):
        counts = [won, lost, 15 - won - lost]
        if won + lost <= 15:
            truth = np.r_[np.repeat([0, 1, 2], counts), np.zeros(20, int)]
            gain = bounds.gain_interval(accuracy, (ours, theirs), rows, truth, TAIL)
            chance = stats.multivariate_hypergeom.pmf(counts, [wins, losses, neither], 15)
            assert gain.value == pytest.approx(40 * (won - lost) / 15)
            switched += chance * (gain.low > 0)
            held += chance * (gain.low <= 0 <= gain.high)
    assert switched <= TAIL
    assert held >= 0.95
    assert bounds.gain_interval(accuracy, (ours, theirs), rows, np.zeros(35, int), TAIL).low > 20


def test_the_error_saved_holds_despite_a_wild_row_which_does_not_set_its_width():
    rng, size = np.random.default_rng(0), 400
    truth = rng.normal(size=(size, 1))
    models = tuple(truth + rng.normal(0, spread, (size, 1)) for spread in (0.2, 0.6))
    models[0][0] += 20
    saved = error(Answers(truth, models[1])) - error(Answers(truth, models[0]))
    draws = [rng.permutation(size)[:count] for count in (size, *[60] * 100)]
    whole, *found = (bounds.gain_interval(error, models, r, truth[r], TAIL) for r in draws)
    assert whole == pytest.approx([saved] * 3)
    assert np.mean([low <= saved <= high for _, low, high in found]) >= 0.95
    assert np.median([low for _, low, _ in found]) > 0
