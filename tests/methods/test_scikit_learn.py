"""Our estimators among scikit-learn's: in its pipelines and searches, and around its learners."""

import warnings

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import sklearn
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, StandardScaler
from sklearn.svm import LinearSVC

from raydax import AutoAdapter
from raydax.errors import InputError
from raydax.methods import (
    CORAL,
    SSTCA,
    AdaptedClassifier,
    AdaptedRegressor,
    LinearSVM,
    NearestNeighbours,
    Ridge,
    Scaler,
)

rng = np.random.default_rng(0)
ys, yt = np.arange(90) % 3, np.arange(60) % 3
Xs, Xt = (100 + 5 * np.eye(3, 4)[y] + rng.normal(size=(len(y), 4)) for y in (ys, yt))
AUTO = AutoAdapter("none", trials=1, folds=2)
LAST_STEPS = pytest.mark.parametrize(
    "last", [AUTO, AdaptedClassifier(scaler=Scaler()), AdaptedRegressor(), CORAL()], ids=repr
)


@pytest.fixture
def routing():
    with sklearn.config_context(enable_metadata_routing=True):
        yield


@LAST_STEPS
@pytest.mark.parametrize("first", [StandardScaler(copy=False), MinMaxScaler(), PCA()], ids=repr)
def test_a_target_that_skips_a_pipelines_steps_is_refused(first, last):
    pipeline = clone(Pipeline([("first", first), ("a", last)]))
    with pytest.raises(InputError, match=r"'first', but X_target did not.*transform_input"):
        pipeline.fit(Xs.copy(), ys, a__X_target=Xt)


def test_so_it_is_in_the_middle_nested_searched_or_routed_untransformed():
    first, last = ("first", StandardScaler()), ("a", AdaptedClassifier())
    middle = Pipeline([first, ("a", CORAL()), ("last", LinearSVC())])
    nested = Pipeline([first, ("inner", Pipeline([last]))])
    searched = GridSearchCV(Pipeline([first, last]), {}, cv=2)
    for model, name, routed in [
        (middle, "a__X_target", False),
        (nested, "inner__a__X_target", False),
        (searched, "a__X_target", False),
        (searched, "X_target", True),
    ]:
        with (
            sklearn.config_context(enable_metadata_routing=routed),
            pytest.raises(ValueError, match=r"'first', but X_target"),
        ):
            model.fit(Xs, ys, **{name: Xt})


@LAST_STEPS
def test_no_false_alarm(last):
    with warnings.catch_warnings(action="error"):
        Pipeline([("none", "passthrough"), ("a", clone(last))]).fit(Xs, ys, a__X_target=Xt)
        Pipeline([("a", CORAL()), ("last", LinearSVC())]).fit(Xs - 100, ys, a__X_target=Xt - 100)
        with sklearn.config_context(enable_metadata_routing=True):
            for first in (StandardScaler(), FunctionTransformer()):
                routed = make_pipeline(first, clone(last), transform_input=["X_target"])
                routed.fit(Xs, ys, X_target=Xt)


@pytest.mark.parametrize(
    ("last", "grid"),
    [(AUTO, {"a__seed": [0, 1]}), (AdaptedClassifier(), {"a__learner__C": [1, 9]})],
)
def test_the_routed_recipe_scores_and_is_searched(routing, last, grid):
    last = clone(last).set_fit_request(X_target=True)
    pipeline = Pipeline([("s", StandardScaler()), ("a", last)], transform_input=["X_target"])
    assert pipeline.fit(Xs, ys, X_target=Xt).score(Xt, yt) > 0.95
    search = GridSearchCV(pipeline, grid, cv=2, error_score="raise").fit(Xs, ys, X_target=Xt)
    assert search.cv_results_["mean_test_score"].min() > 0.9


@pytest.mark.parametrize(
    ("learner", "name", "value"),
    [
        (RandomForestClassifier(10), "max_depth", 3),
        (LinearDiscriminantAnalysis(), "tol", 0.01),
        (make_pipeline(PCA(), LogisticRegression()), "pca__n_components", 3),
        (LinearSVC(), "C", 0.5),
        ("forest", "n_estimators", 10),
        ("pls", "n_components", 3),
        ("rbf-svm", "C", 3.0),
        ("sklearn.naive_bayes:GaussianNB", "var_smoothing", 0.01),
    ],
    ids=str,
)
def test_any_learner_follows_an_adapter_and_is_searched(learner, name, value):
    names, model = np.array(["c", "a", "b"]), AdaptedClassifier(CORAL(), learner)
    search = GridSearchCV(model, {f"learner__{name}": [value]}, cv=2, error_score="raise")
    best = search.fit(Xs, names[ys], X_target=Xt + 9).best_estimator_
    assert getattr(best.learner_, "estimator_", best.learner_).get_params()[name] == value
    assert best.score(Xt + 9, names[yt]) > 0.9
    assert log_loss(names[yt], best.predict_proba(Xt + 9)) < 0.3
    assert model.fit(Xs, ys, X_target=Xt + 9).score(Xt + 9, yt) > 0.9
    assert not hasattr(learner, "n_features_in_")


@pytest.mark.parametrize(
    "learner", [None, NearestNeighbours(2), KNeighborsClassifier(2), DummyClassifier(), "ridge"]
)
def test_the_likeliest_class_is_the_prediction_even_in_a_tie(learner):
    noise = np.random.default_rng(1).normal(size=(290, 2))
    model = AdaptedClassifier(None, learner).fit(noise[:90], ys, X_target=noise)
    probabilities = model.predict_proba(noise[90:])
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    np.testing.assert_array_equal(probabilities.argmax(axis=1), model.predict(noise[90:]))


@pytest.mark.parametrize("learner", ["linear-svm", "ridge", "logistic"])
def test_probabilities_are_near_the_true_ones(learner):
    y = np.arange(400) % 2
    X = np.random.default_rng(0).normal(2 * y - 1)[:, None]
    found = AdaptedClassifier(None, learner).fit(X, y, X_target=X).predict_proba(X)[:, 1]
    assert np.abs(found - 1 / (1 + np.exp(-2 * X[:, 0]))).mean() < 0.04


QUANTITIES = [Xs[:, 0], np.round(1e4 * Xs[:, 0]), list(Xs[:, 0]), pd.Series(Xs[:, 0], dtype=object)]


@pytest.mark.parametrize("y", QUANTITIES, ids=["floats", "whole", "list", "objects"])
def test_quantities_are_never_classes(y):
    for model in (AUTO, AdaptedClassifier()):
        with pytest.raises(InputError, match=r"quantities \(90 values.*egress"):
            clone(model).fit(Xs, y, X_target=Xt)
    with pytest.raises(InputError, match="an SVM classifies"):
        LinearSVM().fit(Xs, y)
    truth = np.array(y, dtype=float)
    np.testing.assert_allclose(Ridge(1e-6).fit(Xs, y).predict(Xs), truth, rtol=1e-5)


def test_a_few_floats_are_classes_and_many_integers_draw_a_warning():
    for model in (AUTO, AdaptedClassifier()):
        assert set(clone(model).fit(Xs, ys / 2, X_target=Xt).predict(Xt)) == {0, 0.5, 1}
    with pytest.warns(UserWarning, match="quantities"):
        model = AdaptedClassifier(None, "knn").fit(Xs, np.arange(90), X_target=Xt)
    assert model.score(Xs, np.arange(90)) == 1


@pytest.mark.parametrize(
    "model", [AdaptedClassifier(), AdaptedRegressor(), SSTCA(2), Ridge()], ids=repr
)
def test_shuffled_rows_beside_unshuffled_labels_are_refused(model):
    target = {} if isinstance(model, Ridge) else {"X_target": Xt}
    with pytest.raises(InputError, match=r"indexes of . and y differ"):
        clone(model).fit(pd.DataFrame(Xs)[::-1], pd.Series(ys), **target)


@pytest.mark.parametrize("convert", [pl.from_pandas, pa.Table.from_pandas])
def test_any_frame_is_matched_by_name(convert):
    source, target = (pd.DataFrame(X, columns=list("abcd")) for X in (Xs, Xt))
    turned = convert(target.iloc[:, ::-1])
    model = AdaptedClassifier(CORAL()).fit(convert(source), ys, X_target=turned)
    assert model.score(turned, yt) == model.score(target, yt) > 0.95


def test_weights_reach_each_output_under_metadata_routing(routing):
    outputs, weights = Xs[:, :2], np.where(ys == 0, 1e-3, 1)
    fitted = [
        AdaptedRegressor(None, "boosting").fit(Xs, outputs, X_target=Xt, sample_weight=given)
        for given in (None, weights)
    ]
    plain, weighted = (model.score(Xs[ys == 0], outputs[ys == 0]) for model in fitted)
    assert weighted < plain
