"""Metrics, groups, weights and other people's learners, through whole searches."""

import functools
import shutil

import numpy as np
import pandas as pd
import pytest
import yaml
from scipy import special
from sklearn import metrics

from raydax import AutoAdapter
from raydax.errors import InputError
from raydax.predict import load_model
from tests.runs import run_of

SPACE = "parameters: {classifier: [logistic, ridge], regressor: ridge, alpha: [1.0, 0.1]}"


@pytest.fixture
def small(search, tmp_path):
    (tmp_path / "linear.yaml").write_text(SPACE)
    return functools.partial(search, methods=str(tmp_path / "linear.yaml"), trials=4, label="part")


def parts(seed, rows=400):
    """One part in ten is bad, and measures a little higher."""
    rng, bad = np.random.default_rng(seed), np.arange(rows) % 10 == 0
    frame = pd.DataFrame(rng.normal(size=(rows, 2)) + bad[:, None], columns=["width", "mass"])
    return frame.assign(part=np.where(bad, "bad", "good"))


SOURCE, TARGET = parts(0), parts(1)
BAD = TARGET.part == "bad"


def graded(result, metric):
    """The figure of metrics.csv, which results.csv and the report must agree with."""
    row = pd.read_csv(result.out / "metrics.csv").set_index("metric").loc[metric]
    assert row.low < row.value < row.high
    shown = result.results.set_index("selection").loc[row.selection]
    assert (shown.metric, shown["mean"]) == (metric, pytest.approx(row.value, abs=0.01))
    return row.value, (result.out / "report.html").read_text("utf-8")


@pytest.mark.parametrize("metric", ["balanced-accuracy", "f1"])
def test_the_rare_class_is_found_more_often(small, tmp_path, metric):
    plain = small(source=SOURCE, target=TARGET, out=tmp_path / "plain").predictions
    result = small(source=SOURCE, target=TARGET, metric=metric)
    table = load_model(result.out).predict_table(TARGET)
    assert list(table.prediction) == list(result.predictions.prediction)
    flagged = table.prediction == "bad"
    assert flagged[BAD].mean() > (plain.prediction[BAD] == "bad").mean() + 0.15
    np.testing.assert_array_equal(table.probability, table.p_bad.where(flagged, table.p_good))
    assert table.probability.min() < 0.5
    assert flagged[~BAD].mean() < 0.4
    truth = metrics.f1_score if metric == "f1" else metrics.balanced_accuracy_score
    assert graded(result, metric)[0] == pytest.approx(100 * truth(BAD, flagged), abs=0.01)


@pytest.mark.parametrize(
    ("metric", "title", "truth"),
    [
        ("auc", "AUC", lambda p: 100 * metrics.roc_auc_score(BAD, p)),
        ("log-loss", "log loss", lambda p: metrics.log_loss(BAD, p)),
    ],
)
def test_probabilities_are_searched_for(small, metric, title, truth):
    result = small(source=SOURCE, target=TARGET, metric=metric)
    value, report = graded(result, metric)
    assert value == pytest.approx(truth(result.predictions.p_bad), rel=1e-3)
    assert title in report
    assert metrics.roc_auc_score(BAD, result.predictions.p_bad) > 0.8


@pytest.mark.parametrize("metric", ["balanced-accuracy", "f1", "auc"])
def test_a_trial_is_scored_and_graded_by_the_metric_as_its_model_is(small, metric):
    result = small(source=SOURCE, target=TARGET, metric=metric, trials=1)
    assert 100 * result.trials["source-cv"][0] == pytest.approx(result.summary["on_source"], abs=3)
    assert result.trials[metric][0] == pytest.approx(graded(result, metric)[0], abs=3)


def test_the_oracle_objective_takes_the_least_loss(small):
    result = small(source=SOURCE, target=TARGET, metric="log-loss", objective="oracle")
    losses = result.trials["log-loss"]
    assert losses.min() < losses.max()
    assert metrics.log_loss(BAD, result.predictions.p_bad) == pytest.approx(losses.min(), rel=1e-4)


def test_with_no_shift_the_probabilities_are_bayes(small):
    """The members' margins are in unlike units, so each needs its own calibration."""
    table = small(source=parts(0, 2000), target=TARGET, metric="log-loss", trials=8).predictions
    truth = special.expit(TARGET.width + TARGET.mass - 1 - np.log(9))
    assert np.abs(table.p_bad - truth).mean() < 0.02


@pytest.fixture(params=["run", "AutoAdapter"])
def fit(request, search, tmp_path):
    """The model and the trial of one setting, given groups or weights in either way."""

    def fitted(setting, X, y, Xt, task="classification", **by_row):
        (space := tmp_path / "one.yaml").write_text(yaml.safe_dump({"parameters": setting}))
        options = {"task": task, "skip": "copies"}  # which would find the groups by itself
        if request.param == "run":
            result = search(X, y, Xt, methods=space, trials=1, **options, **by_row)
            shutil.rmtree(result.out)
            return result.model, result.trials["source-cv"][0]
        auto = AutoAdapter(str(space), trials=1, **options).fit(X, y, X_target=Xt, **by_row)
        return auto.model_, run_of(auto, X, y, Xt, **by_row).chosen.scores[0]["source-cv"]

    return fitted


def test_weights_reach_the_model_its_probabilities_and_its_scores(fit):
    """Two rows in three have the wrong label, but only a tenth of the weight."""
    side, heavy = np.arange(300) % 2, np.arange(300) % 3 == 0
    X, Xt = np.random.default_rng(0).normal(size=(2, 300, 2)) + 8 * side[:, None]
    labels, weights = np.where(heavy, side, 1 - side), np.where(heavy, 18, 1)
    model, score = fit({"classifier": "ridge"}, X, labels, Xt, sample_weight=weights)
    assert list(model.predict(Xt)) == list(side)
    assert model.predict_table(Xt).probability.mean() == pytest.approx(0.9, abs=0.03)
    assert (score, model.summary["on_source"]) == pytest.approx((0.9, 90), rel=0.01)


def test_weights_reach_the_interval(fit):
    rng, heavy = np.random.default_rng(0), np.arange(300) % 2 == 0
    X, Xt = rng.normal(size=(2, 300, 2))
    y, setting = (
        X[:, 0] + rng.normal(0, np.where(heavy, 0.1, 3)),
        {"regressor": "ridge", "alpha": 1e-3},
    )
    model, _ = fit(setting, X, y, Xt, "regression", sample_weight=np.where(heavy, 1000, 1))
    table = model.predict_table(Xt)
    assert np.mean(table.high - table.low) == pytest.approx(2 * 1.645 * 0.1, rel=0.3)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_groups_reach_the_scores_and_the_models_own_tuning(fit):
    """Four nearly equal rows a patient, whose label has nothing to do with them."""
    rng, patient = np.random.default_rng(0), np.repeat(np.arange(40), 4)
    X = rng.normal(size=(40, 60))[patient] + rng.normal(0, 0.05, (160, 60))
    data = {"classifier": "ridge", "alpha": "tuned"}, X, rng.permutation(40)[patient] % 2, X + 0.1
    (leaky, flattered), (honest, score) = (fit(*data, groups=g) for g in (None, patient))
    assert score < 0.7 < 0.9 < flattered
    penalties = [model.ensemble.pipelines_[0].learner_.alpha_ for model in (leaky, honest)]
    assert penalties[1] > 10 * penalties[0]


def test_the_default_svm_does_not_ignore_the_rare_class(small):
    result = small(source=SOURCE, target=TARGET, methods="none", metric="balanced-accuracy")
    assert graded(result, "balanced-accuracy")[0] > 70


def test_a_class_of_no_weight_is_never_predicted(small):
    source = SOURCE.assign(weight=1.0)
    source.loc[1:40:3, ["part", "weight"]] = "odd", 0.0
    result = small(source=source, target=TARGET, weight="weight", metric="balanced-accuracy")
    assert set(result.predictions.prediction) == {"good", "bad"}


def test_a_metric_with_a_domain_stops_neither_the_verdict_nor_teaching(small, tmp_path):
    X, Xt = (frame[["width", "mass"]] for frame in (SOURCE, TARGET))
    metric = "sklearn.metrics:mean_squared_log_error"
    result = small(X, 6 + X.width, Xt + 2, label=None, task="regression", metric=metric)
    assert (result.predictions.prediction - Xt.width - 8).abs().mean() < 0.3
    result = small(
        X, 1 * BAD, Xt, label=None, metric="sklearn.metrics:f1_score", out=tmp_path / "f"
    )
    with pytest.warns(UserWarning, match="class"):
        result.teach([0], [2])
    assert result.predictions.prediction[0] == 2


def test_r2_is_searched_for(small):
    source, target = (side.assign(part=side.width + side.mass**2) for side in (SOURCE, TARGET))
    result = small(source=source, target=target, metric="r2", task="regression")
    value, report = graded(result, "r2")
    assert value == pytest.approx(
        metrics.r2_score(target.part, result.predictions.prediction), 1e-3
    )
    assert "R²" in report


def test_a_search_is_not_resumed_with_another_metric_group_or_weight(search):
    X, rows = SOURCE[["width", "mass"]], np.arange(400)
    first = {"metric": "f1", "groups": rows // 4, "sample_weight": 1 + rows % 2}

    def run(**changes):
        return search(X, SOURCE.part, X + 1, methods="none", trials=1, **first | changes)

    before = run().trials
    for name, other in {
        "metric": "auc",
        "groups": rows // 8,
        "sample_weight": 1 + rows % 3,
    }.items():
        for value in (other, None):
            with pytest.raises(InputError, match="--out"):
                run(**{name: value})
    pd.testing.assert_frame_equal(run().trials, before)


LEARNERS = {
    "logistic": {"C": [1.0, 0.1]},
    "forest": {"n_estimators": 30, "max_depth": [3, 6]},
    "boosting": {"max_iter": 20, "learner.min_samples_leaf": [5, 10]},
    "pls": {"n_components": [3, 50]},
    "sklearn.discriminant_analysis:LinearDiscriminantAnalysis": {"learner.tol": [1e-4, 1e-3]},
}


@pytest.mark.parametrize("name", LEARNERS)
def test_a_learner_in_a_space_file_is_searched_and_loads_without_trust(
    search, plants, tmp_path, name
):
    space = {
        "sampler": "grid",
        "parameters": {"scaling": "domain", "classifier": name} | LEARNERS[name],
    }
    (tmp_path / "mine.yaml").write_text(yaml.safe_dump(space))
    lab, field = plants
    options = {"methods": str(tmp_path / "mine.yaml"), "label": "species", "id": "sample"}
    result = search(source=lab, target=field, **options)
    assert list(result.trials.state) == ["complete"] * 2
    predicted = load_model(result.out).predict(field)
    assert list(predicted) == list(result.predictions.prediction)
    assert np.mean(predicted == field.species) > 0.9
