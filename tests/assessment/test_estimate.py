"""The estimate and the verdict, on made-up answers whose truth is known."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from raydax.assessment.estimate import Estimate, Taught, estimate, is_fair_sample
from raydax.assessment.graded import against_not_adapting, graded
from raydax.assessment.intervals import Figure
from raydax.assessment.sentences import in_words
from raydax.assessment.signs import Signs
from raydax.assessment.verdict import Case
from raydax.trials.metrics import METRICS, Answers, accuracy, error
from raydax.trials.records import Prediction


def classes(rows, seed, sharpness=3.0, leaning=(0, 0, 0)):
    """Probabilities that are exactly right, since the truth is drawn from them."""
    rng = np.random.default_rng(seed)
    odds = np.exp(sharpness * rng.normal(size=(rows, len(leaning))) + leaning)
    probabilities = odds / odds.sum(axis=1, keepdims=True)
    truth = (probabilities.cumsum(axis=1) < rng.random((rows, 1))).sum(axis=1)
    return Answers(truth, probabilities.argmax(axis=1), probabilities)


def quantities(rows, seed, bias=0.0):
    predictions, noise = np.random.default_rng(seed).normal(size=(2, rows, 1))
    return Answers(5 * predictions + noise + bias, 5 * predictions)


def said(answers):
    return Prediction(answers.predictions, None, answers.probabilities)


def no_shift(source):
    return Signs(source, apart=0.0, dissent=0.0, changed=0.0, varied=True)


def width(found):
    return found.figure.high - found.figure.low


def judged(signs, target, labels=None):
    found = estimate(accuracy, signs, said(target), labels)
    names = ["ash", "elm", "oak"][: target.probabilities.shape[1]]
    grades = labels and graded(accuracy, labels, names, None) | {"gain": None}
    return Case(accuracy, found, signs, target.predictions, names, graded=grades)


@pytest.mark.parametrize("metric", METRICS.values(), ids=METRICS)
def test_with_no_shift_every_metric_is_estimated_closely(metric):
    source, target = map(quantities if metric.regression else classes, (3000, 3000), (0, 1))
    value, low, high = estimate(metric, no_shift(source), said(target)).figure
    assert low < metric(target) < high
    assert value == pytest.approx(metric(target), rel=0.08)


@pytest.mark.parametrize(("metric", "made"), [(accuracy, classes), (error, quantities)])
def test_the_interval_widens_with_the_shift_and_the_change_and_narrows_with_labels(metric, made):
    signs, target = no_shift(made(500, 0)), made(500, 1)
    apart = replace(signs, apart=0.8)
    changed = replace(apart, changed=0.5, doubt=1.0 if metric.regression else 0.05)
    rising = [width(estimate(metric, s, said(target))) for s in (signs, apart, changed)]
    labelled = [target.take(np.arange(count)) for count in (20, 100, 500)]
    falling = [width(estimate(metric, changed, said(target), labels)) for labels in labelled]
    assert rising[0] < rising[1] < rising[2] > falling[0] > falling[1] > falling[2] > 0


def test_labels_on_every_row_give_the_figure_itself_and_wilsons_interval():
    target = classes(400, 1)
    found = estimate(accuracy, no_shift(classes(400, 0)), said(target), target)
    hits = int(np.sum(target.truth == target.predictions))
    ends = stats.binomtest(hits, 400).proportion_ci(0.95, "wilson")
    assert found.figure.value == pytest.approx(hits / 4)
    assert found.figure[1:] == pytest.approx((100 * ends.low, 100 * ends.high), abs=1)


def findings(metric, figure, constant, measured=False):
    source = quantities(300, 0) if metric.regression else classes(300, 0)
    found = Estimate(Figure(*figure), Figure(*figure), constant, "labels", measured)
    return Case(metric, found, no_shift(source), source.predictions, ["ash", "elm", "oak"])


@pytest.mark.parametrize(
    ("metric", "figure", "constant", "verdict"),
    [
        (accuracy, (85, 80, 90), 33, "good"),
        (accuracy, (88, 79, 95), 33, "check"),
        (accuracy, (89, 70, 95), 33, "good"),
        (accuracy, (89, 69, 95), 33, "check"),
        (accuracy, (60, 40, 80), 33, "check"),
        (accuracy, (59, 40, 80), 33, "poor"),
        (error, (5, 4, 5.9), 10, "good"),
        (error, (5, 4, 6.1), 10, "check"),
        (error, (10, 8.9, 12), 10, "check"),
        (error, (10, 9.1, 12), 10, "poor"),
    ],
)
def test_the_verdicts_bounds_are_the_manuals(metric, figure, constant, verdict):
    assert in_words(findings(metric, figure, constant))["verdict"] == verdict


MISSED = {"recall": [{"name": "elm", "found": 1, "rows": 20, "high": 25}], "gain": None}


@pytest.mark.parametrize(
    ("signs", "facts", "words", "unmeasured", "measured"),
    [
        ({}, {"oracle": True}, "chose this model", "check", "check"),
        ({}, {"graded": MISSED}, "1 of 20 'elm'", "check", "check"),
        ({}, {"predictions": np.zeros(300, int)}, "vary far less", "poor", "good"),
        ({"apart": 0.5}, {"predictions": np.arange(300) % 2}, "never predicts", "check", "good"),
        ({"unfamiliar": 0.11}, {}, "11% of the rows", "check", "good"),
        ({"unfamiliar": 0.2, "strangers": 0.2}, {}, "other classes", "check", "good"),
        ({"unknown": 0.3}, {}, "categories that the source lacks", "check", "good"),
        ({"doubt": 0.2}, {}, "allows for both", "check", "good"),
        ({"agreement": 0.6}, {}, "disagree widely", "check", "good"),
        ({"apart": 0.3, "varied": False}, {}, "Too few unlike", "check", "good"),
    ],
)
def test_each_finding_lowers_a_good_verdict(signs, facts, words, unmeasured, measured):
    def told(by_labels):
        found = findings(accuracy, (95, 90, 99), 33, by_labels)
        return in_words(replace(found, signs=replace(found.signs, **signs), **facts))

    assert (told(False)["verdict"], told(True)["verdict"]) == (unmeasured, measured)
    assert words in told(False)["reasons"][0]
    assert not any("at least" in reason for reason in told(False)["reasons"])


def test_labels_on_a_special_part_of_the_target_speak_for_that_part_alone():
    signs, target = replace(no_shift(classes(900, 0, 1)), apart=0.5), classes(900, 1, 1)
    features = np.random.default_rng(0).normal(size=(900, 3))
    easy = target.probabilities.max(axis=1) > np.quantile(target.probabilities.max(axis=1), 0.75)
    assert is_fair_sample(np.arange(900) < 225, features, said(target))
    assert not is_fair_sample(features[:, 1] > 0.7, features, said(target))
    assert not is_fair_sample(easy, features, said(target))
    found = estimate(accuracy, signs, said(target), target.take(easy), unfair=easy)
    assert accuracy(target.take(easy)) > found.figure.high > accuracy(target) > found.figure.low
    assert not found.measured


def test_a_few_labels_overturn_signs_that_were_all_good():
    signs, target = no_shift(classes(500, 0, 12)), classes(500, 1, 12)
    assert in_words(judged(signs, target))["verdict"] == "good"
    wrong = target._replace(truth=(target.predictions + 1) % 3).take(np.arange(15))
    assert in_words(judged(signs, target, wrong))["verdict"] == "poor"

    biased = quantities(500, 1, bias=20)
    found = estimate(error, no_shift(quantities(500, 0)), said(biased), biased.take(np.arange(10)))
    assert found.figure.low < 20 < found.figure.high


def test_misses_on_taught_rows_count_for_little_if_those_were_the_doubtful_ones():
    signs, target = replace(no_shift(classes(500, 0)), apart=0.6), classes(500, 1)
    order = target.probabilities.max(axis=1).argsort()

    def after_missing_half_of(rows):
        part = target.take(rows)
        truth = (part.predictions + np.arange(len(rows)) % 2) % 3
        return estimate(accuracy, signs, said(target), taught=Taught(rows, truth, said(part)))

    doubtful, sure = after_missing_half_of(order[:10]), after_missing_half_of(order[-10:])
    assert doubtful.figure.low < accuracy(target) < doubtful.figure.high
    assert sure.figure.value < doubtful.figure.value
    assert sure.figure.low < 50


def test_a_model_that_only_repeats_the_majority_is_not_good():
    source, target = (classes(2000, seed, 0.3, (3, 0)) for seed in (0, 1))
    assert accuracy(target) > 90
    without, with_labels = (judged(no_shift(source), target, labels) for labels in (None, target))
    assert in_words(without)["verdict"] != "good"
    assert in_words(with_labels)["verdict"] == "poor"
    assert f"class would be right on about {100 * np.mean(target.truth == 0):.1f}%" in str(
        in_words(with_labels)["reasons"]
    )
    assert "'elm'" in in_words(without)["warnings"][-1]


def test_what_the_labels_show_matches_scikit_learn():
    from sklearn.metrics import confusion_matrix, recall_score

    answers = classes(300, 0)
    answers.truth[:7] = -1
    shown = graded(accuracy, answers, ["ash", "elm", "oak"], None)
    pairs = answers.truth, answers.predictions
    np.testing.assert_equal(
        shown["confusion"]["counts"], confusion_matrix(*pairs, labels=[0, 1, 2, -1])
    )
    recall = 100 * recall_score(*pairs, labels=[0, 1, 2, -1], average=None)
    assert [row["value"] for row in shown["recall"]] == pytest.approx(recall)
    assert sum(row["rows"] for row in shown["calibration"]) == 300

    biased = quantities(300, 0, bias=2)
    shown = graded(error, biased, ["depth"], np.full((300, 1), 2.0))
    ends = stats.ttest_1samp((biased.predictions - biased.truth)[:, 0], 0).confidence_interval()
    assert shown["residuals"][0]["bias"][1:] == pytest.approx(tuple(ends))
    assert shown["covered"].low < 50 < shown["covered"].high


@pytest.mark.parametrize("name", ["accuracy", "f1", "log-loss"])
def test_being_clearly_worse_than_not_adapting_is_said_first(name):
    metric, plain = METRICS[name], classes(400, 1, 12)
    probabilities = plain.probabilities.copy()
    probabilities[:60] = np.roll(probabilities[:60], 1, axis=1)
    ours = Answers(plain.truth, probabilities.argmax(axis=1), probabilities)
    signs, names = no_shift(classes(400, 0, 12)), ["ash", "elm", "oak"]
    grades = graded(metric, ours, names, None) | against_not_adapting(metric, ours, [ours, plain])
    found = estimate(metric, signs, said(ours), ours)
    told = in_words(Case(metric, found, signs, ours.predictions, names, 400, grades))
    assert told["verdict"] != "good"
    assert "clearly worse than not adapting" in told["reasons"][0]
    assert "Teach the model" in told["next_step"]
