import numpy as np
import pytest

from raydax.choosing.agreement import combine
from raydax.choosing.selection import choose
from raydax.trials.records import Trial

LABELS = np.arange(300) % 3


def trial(number, score, predictions):
    return Trial(number, {"C": number}, {"product": score}, np.asarray(predictions)[None])


def with_errors(rows):
    predictions = LABELS.copy()
    predictions[rows] = (predictions[rows] + 1) % 3
    return predictions


def blended(number, quality, predictions):
    scores = {"source-cv": quality, "overlap": 0.0, "neighbours": 0.0, "smoothness": 0.0}
    return Trial(number, {"C": number}, scores, predictions[None])


def test_the_blends_ensemble_prefers_good_trials_that_differ_to_near_copies():
    copies = [blended(n, 0.9 - n / 1e4, with_errors(slice(0, 45))) for n in range(10)]
    others = [blended(10 + n, 1, with_errors(slice(45 + 30 * n, 90 + 30 * n))) for n in range(7)]
    poor = [blended(17 + n, 0.2, with_errors(slice(n, None, 2))) for n in range(19)]
    trials = copies + others + poor
    choice = choose(trials, "blend", LABELS)
    assert set(range(10, 17)) < set(choice.members) < set(range(17))
    vote = combine(np.stack([trials[n].predictions for n in choice.members]), False)[0]
    assert np.mean(vote == LABELS) == 1
    assert choice.warnings == ()


def test_sampled_trials_move_no_voters_score_and_cannot_outvote_the_start():
    rng = np.random.default_rng(0)
    start = [blended(n, 0.5, with_errors(rng.random(300) < 0.1)) for n in range(36)]
    pleasing = [blended(36 + n, 1, with_errors(slice(0, 60))) for n in range(60)]
    before, after = (choose(trials, "blend", LABELS) for trials in (start, start + pleasing))
    assert all(after.scores[n] == before.scores[n] for n in range(36))
    assert after.best >= 36
    assert sum(number >= 36 for number in after.members) == 3 < len(after.members) / 2


@pytest.mark.parametrize(
    ("scores", "members"),
    [
        ([0.9, 0.8, 0.7, 0.6], (0,)),
        ([0.7, 0.8, 0.69, 0.6], (1, 0)),
        ([0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0], (9, 8, 7, 6, 0)),
    ],
)
def test_one_methods_ensemble_is_its_default_and_the_best_that_beat_it(scores, members):
    trials = [trial(n, score, LABELS) for n, score in enumerate(scores)]
    assert choose(trials, "product", LABELS).members == members


def test_a_setting_votes_once_and_tied_leaders_admit_no_poor_trial():
    same = [Trial(n, {"C": 1}, {"product": 0.9}, LABELS[None]) for n in range(3)]
    poor = trial(3, 0.89, with_errors(slice(None)))
    assert choose([*same, poor], "product", LABELS).members == (0,)


def test_consensus_is_the_mean_agreement_with_the_first_trials():
    trials = [trial(n, 0, with_errors(slice(0, 30 * (n == 0)))) for n in range(4)]
    choice = choose(trials, "consensus", LABELS)
    assert [choice.scores[n]["consensus"] for n in (0, 1)] == pytest.approx([0.925, 0.975])
    assert choice.best == 1


def test_a_collapse_does_not_win_by_smoothness_where_neighbours_say_little():
    def scored(number, predictions, kappa, smoothness):
        scores = {"source-cv": 0.5, "shares": 0.5, "overlap": 0.0, "neighbours": kappa}
        return Trial(number, {"C": number}, scores | {"smoothness": smoothness}, predictions[None])

    rng = np.random.default_rng(0)
    weak = [scored(n, with_errors(rng.random(300) < 0.35), 0.1, 0.4) for n in range(9)]
    collapsed = scored(9, np.zeros(300, int), 0.0, 1.0)
    assert 9 not in choose([*weak, collapsed], "blend", LABELS).members


def test_confidence_is_agreement_and_a_tie_goes_to_the_best_member():
    vote, confidence = combine(np.array([[2, 0, 1], [0, 1, 1], [1, 1, 1], [1, 0, 1]]), False)
    assert list(vote) == [1, 0, 1]
    assert list(confidence) == [0.5, 0.5, 1]
    median, spread = combine(np.array([1.0, 2, 9]).reshape(3, 1, 1), True)
    assert (median.item(), spread.item()) == (2, pytest.approx(8 / 3))


@pytest.mark.parametrize(
    ("source", "predictions", "collapsed"),
    [
        (LABELS, np.zeros(300, int), True),
        (np.arange(300) % 10, np.arange(300) % 2, True),
        (np.arange(300) % 10, np.arange(300) % 6, False),
        ((np.arange(300) < 6).astype(int), (np.arange(300) < 5).astype(int), False),
        (np.arange(300.0)[:, None], np.arange(300.0)[:, None] / 10, True),
        (np.arange(300.0)[:, None], np.arange(300.0)[:, None] / 2, False),
    ],
)
def test_a_collapse_draws_a_warning(source, predictions, collapsed):
    warnings = choose([trial(0, 1, predictions)], "product", source).warnings
    assert ["collapsed" in warning for warning in warnings] == [True] * collapsed


def test_wide_disagreement_draws_a_warning():
    guesses = np.random.default_rng(0).integers(3, size=(20, 300))
    (warning,) = choose([trial(n, 1, g) for n, g in enumerate(guesses)], "product", LABELS).warnings
    assert "disagree widely" in warning
