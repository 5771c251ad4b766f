"""Metrics and calibration against scikit-learn, and against probabilities that are known."""

import functools

import numpy as np
import pytest
from scipy import special
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

from raydax.errors import InputError
from raydax.trials.calibration import fit_calibration, packed, unpacked
from raydax.trials.metrics import METRICS, Answers, metric_named, rarest_class

WEIGHTS = pytest.mark.parametrize("weights", [None, np.arange(200) % 4.0], ids=["even", "weighted"])


def guesses(classes, rows=200):
    """Labels drawn from known probabilities, which are coarse so that some tie."""
    rng = np.random.default_rng(0)
    probabilities = special.softmax(rng.integers(0, 4, (rows, classes)) - np.arange(classes), 1)
    return rng.multinomial(1, probabilities).argmax(axis=1), probabilities


@pytest.mark.filterwarnings("ignore::UserWarning")
@WEIGHTS
@pytest.mark.parametrize("unseen", [0, 15])
@pytest.mark.parametrize(("classes", "rare"), [(2, 0), (2, 1), (4, 3)])
def test_metrics_of_classes_equal_scikit_learns(classes, rare, unseen, weights):
    truth, probabilities = guesses(classes)
    truth[:unseen] = -1
    predicted, by = probabilities.argmax(axis=1).astype(np.uint8), {"sample_weight": weights}
    judged = [rare] if classes == 2 else None
    areas = [metrics.roc_auc_score(truth == c, p, **by) for c, p in enumerate(probabilities.T)]
    padded = np.c_[np.full(200, 1e-7), probabilities]
    expected = {
        "accuracy": 100 * metrics.accuracy_score(truth, predicted, **by),
        "balanced-accuracy": 100 * metrics.balanced_accuracy_score(truth, predicted, **by),
        "f1": 100 * metrics.f1_score(truth, predicted, labels=judged, average="macro", **by),
        "auc": 100 * np.mean(areas),
        "log-loss": metrics.log_loss(truth, padded, labels=range(-1, classes), **by),
    }
    answers = Answers(truth, predicted, probabilities, weights, rare)
    found = {name: metric(answers) for name, metric in METRICS.items() if not metric.regression}
    assert found == pytest.approx(expected)


def test_f1_of_three_classes_is_a_mean_even_where_only_two_occur():
    truth, predicted = np.array([0, 0, 0, 1]), np.array([0, 0, 1, 1])
    found = METRICS["f1"](Answers(truth, predicted, np.eye(3)[predicted]))
    assert found == pytest.approx(100 * metrics.f1_score(truth, predicted, average="macro"))


@WEIGHTS
@pytest.mark.parametrize("outputs", [1, 3])
def test_metrics_of_quantities_equal_scikit_learns(outputs, weights):
    truth, noise = np.random.default_rng(0).normal(size=(2, 200, outputs)) * np.arange(
        1, outputs + 1
    )
    pair, by = (truth, truth + noise / 2), {"sample_weight": weights}
    expected = {
        "error": np.average(np.diag(metrics.pairwise_distances(*pair)), weights=weights),
        "rmse": np.sqrt(outputs * metrics.mean_squared_error(*pair, **by)),
        "r2": metrics.r2_score(*pair, multioutput="variance_weighted", **by),
    }
    answers = Answers(*pair, None, weights)
    assert {n: m(answers) for n, m in METRICS.items() if m.regression} == pytest.approx(expected)


def test_the_rarest_class_is_the_last_of_equals():
    assert [rarest_class(np.array(y)) for y in ([0, 1, 1], [0, 1], [0, 1, 2, 2])] == [0, 1, 1]


@pytest.mark.parametrize("classes", [2, 4])
def test_balanced_accuracy_divides_each_probability_by_its_classs_share(classes):
    margins = np.random.default_rng(0).normal(size=(3000, classes)) - np.arange(classes)
    probabilities = special.softmax(margins, axis=1)
    weights = METRICS["balanced-accuracy"].class_weights(probabilities, classes - 1)
    products = weights * probabilities.mean(axis=0)
    np.testing.assert_allclose(products, products[0], rtol=0.15)
    assert METRICS["accuracy"].class_weights(probabilities, 1) is None


@pytest.mark.parametrize(
    ("name", "regression", "sign"),
    [
        ("cohen_kappa_score", False, 1),
        ("zero_one_loss", False, -1),
        ("median_absolute_error", True, -1),
    ],
)
def test_a_function_is_a_metric_whose_direction_is_found(name, regression, sign):
    truth, probabilities = guesses(3)
    pair, weights = (truth, probabilities.argmax(axis=1)), np.arange(200) % 4.0
    metric = metric_named(f"sklearn.metrics:{name}", regression)
    answers = Answers(*(v[:, None] if regression else v for v in pair), None, weights)
    assert metric(answers) == getattr(metrics, name)(*pair, sample_weight=weights)
    assert metric.sign == sign
    assert metric.quality(answers._replace(predictions=answers.truth)) == 1


def test_a_metric_for_two_classes_has_no_value_where_the_target_has_a_third():
    metric = metric_named("sklearn.metrics:f1_score", False)
    assert np.isnan(metric(Answers(np.array([0, 1, -1]), np.array([0, 1, 1]))))


@pytest.mark.parametrize(
    ("name", "message"),
    [("rmse", "for classes"), ("absent:f", "imported"), ("math:sqrt", "sample_weight")],
)
def test_what_is_no_metric_of_classes_is_refused(name, message):
    with pytest.raises(InputError, match=message):
        metric_named(name, False)


def calibrated(margins, y, weights=None):
    return unpacked(packed(margins, fit_calibration(margins, y, weights)))


@pytest.mark.parametrize("unit", [1e-3, 50])
def test_calibration_recovers_probabilities_from_stretched_and_offset_margins(unit):
    y, probabilities = guesses(3, 1500)
    found = calibrated(unit * (np.log(probabilities) + np.array([2, 0, -1])), y)
    assert np.abs(found - probabilities).mean() < 0.02


def test_weighted_calibration_of_two_classes_is_logistic_regression():
    y, probabilities = guesses(2, 1000)
    margins, weights = np.log(probabilities), 1 + 4.0 * y
    fit = functools.partial(LogisticRegression(C=1e6).fit, np.diff(margins), y)
    expected = fit(sample_weight=weights).predict_proba(np.diff(margins))
    np.testing.assert_allclose(calibrated(margins, y, weights), expected, atol=0.015)


def test_perfect_margins_give_no_certainty_and_misleading_ones_the_class_shares():
    y = (np.arange(40) % 4 == 0).astype(int)
    assert 0.9 < calibrated(np.eye(2)[y], y).max() < 0.999
    np.testing.assert_allclose(calibrated(-np.eye(2)[y], y)[:, 1], 0.25, atol=0.06)
