import numpy as np
import pytest

from raydax.choosing.selection import choose
from raydax.choosing.voting import combine
from raydax.trials.records import Trial

LABELS = np.arange(300) % 3


def trial(number, score, predictions):
    return Trial(number, {"C": number}, {"product": score}, np.asarray(predictions)[None])


def with_errors(rows):
    predictions = LABELS.copy()
    predictions[rows] = (predictions[rows] + 1) % 3
    return predictions


def test_the_ensemble_prefers_good_trials_that_differ_to_near_copies():
    copies = [trial(n, 0.9 - n / 1e4, with_errors(slice(0, 45))) for n in range(15)]
    others = [trial(15 + n, 0.88, with_errors(slice(45 + 30 * n, 90 + 30 * n))) for n in range(7)]
    poor = [trial(22 + n, 0.2, with_errors(slice(n, None, 2))) for n in range(24)]
    trials = copies + others + poor
    choice = choose(trials, "product", LABELS)
    assert choice.best == choice.members[0] == 0
    assert set(range(15, 22)) < set(choice.members) < set(range(22))
    vote = combine(np.stack([trials[n].predictions for n in choice.members]), False)[0]
    assert np.mean(vote == LABELS) == 1
    assert choice.warnings == ()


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
