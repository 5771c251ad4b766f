"""Learners and preparation against independent truth, and how groups and weights bind them."""

import numpy as np
import pytest
import sklearn
from scipy import special, stats
from sklearn import linear_model
from sklearn.calibration import CalibratedClassifierCV
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.multiclass import OneVsOneClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR

from raydax.methods import AdaptedClassifier, AdaptedRegressor, Preparation, Ridge
from raydax.methods.learners.base import PLAIN, Context
from raydax.methods.learners.catalogue import LEARNERS, as_learner, make_learner
from raydax.methods.learners.ridge import ALPHAS
from raydax.methods.memo import Memo
from raydax.methods.registry import build_pipeline
from raydax.trials.running import run_trials
from raydax.trials.task import make_task

rng = np.random.default_rng(0)
y = np.arange(90) % 3
X, Xt = 4 * np.eye(3, 5)[y] + rng.normal(size=(2, 90, 5))
# Four nearly equal rows a patient, whose label has nothing to do with them.
patient = np.repeat(np.arange(40), 4)
visits = rng.normal(size=(40, 60))[patient] + rng.normal(0, 0.05, (160, 60))
outcome = rng.permutation(40)[patient] % 2
FEW_TREES = {"n_estimators": 30, "max_iter": 20, "min_samples_leaf": 2}


def trial_of(setting, source, labels, target, context=PLAIN):
    task = make_task(source, labels, target, context=context, folds=4)
    (trial,) = run_trials(task, [(0, setting)], "source-cv", Memo())
    assert not trial.reason
    return trial


@pytest.mark.parametrize(
    "setting",
    [
        *({"classifier": name, "C": 100, "n_components": 20} for name in LEARNERS["classifier"]),
        {"classifier": "ridge", "alpha": "tuned"},
        {"classifier": "rbf-ridge", "alpha": "tuned", "refine": 1},
        {"classifier": "knn", "adapter": "sstca"},
        {"classifier": "knn", "adapter": "dip-cc"},
        {"classifier": "sklearn.linear_model:RidgeClassifierCV"},
    ],
    ids=str,
)
def test_groups_keep_a_learner_from_recognising_patients(setting):
    leaky, honest = (
        trial_of(FEW_TREES | setting, visits, outcome, visits[:40], Context(groups=groups))
        for groups in (None, patient)
    )
    assert honest.scores["source-cv"] < 0.7 < 0.85 < leaky.scores["source-cv"]


@pytest.mark.parametrize("cv", [None, 3, KFold(3, shuffle=True, random_state=0)], ids=str)
@pytest.mark.parametrize("context", [Context(groups=patient), Context(1.0 + patient % 3)])
def test_a_learners_own_folds_keep_groups_and_repeated_rows_together(cv, context):
    rows = visits if context.weights is None else np.random.default_rng(1).normal(size=(160, 5))
    inner = GridSearchCV(KNeighborsClassifier(), {"n_neighbors": [1]}, cv=cv)
    learner = as_learner(make_pipeline(StandardScaler(), inner), "classifier")
    assert learner.train(rows, outcome, context).estimator_[-1].best_score_ < 0.65


@pytest.mark.parametrize(
    "learner",
    [
        OneVsOneClassifier(linear_model.RidgeClassifierCV()),
        CalibratedClassifierCV(linear_model.RidgeClassifierCV()),
        make_pipeline(SVC(decision_function_shape="ovo")),
    ],
)
def test_nested_learners_work_with_groups(learner):
    model = AdaptedClassifier(None, learner).fit(X, y, X_target=Xt, groups=np.arange(90) // 3)
    assert model.score(Xt, y) > 0.9


@pytest.mark.parametrize("name", [*LEARNERS["classifier"], "sklearn.naive_bayes:GaussianNB", "lda"])
def test_weights_decide_between_rows_that_contradict_each_other(name):
    learner = {
        "lda": LinearDiscriminantAnalysis(),
        "knn": make_learner("classifier", "knn", {"neighbours": 8}),
    }
    for heavy, shift in (([9.0, 1.0], 0), ([1.0, 9.0], 1), ([0.0, 1.0], 1)):
        model = AdaptedClassifier(None, learner.get(name, name))
        if name in ("forest", "boosting"):
            model.set_params(
                **{f"learner__{'n_estimators' if name == 'forest' else 'max_iter'}": 20}
            )
        labels, weights = np.r_[y, (y + 1) % 3], np.repeat(heavy, 90)
        model.fit(np.vstack([X, X]), labels, X_target=Xt, sample_weight=weights)
        assert model.score(Xt, (y + shift) % 3) > 0.75


def test_a_balanced_svm_is_scikit_learns_and_ranks_a_rare_class():
    rare = (np.arange(300) % 10 == 0).astype(int)
    Z = np.random.default_rng(0).normal(size=(300, 2)) + rare[:, None]
    ours = make_learner("classifier", "linear-svm", {"balanced": True})
    theirs = SVC(kernel="linear", C=1 / Z.var(axis=0).sum(), class_weight="balanced").fit(Z, rare)
    margins = ours.validate(Z, rare, np.arange(300) // 60)
    np.testing.assert_allclose(ours.margins(Z)[:, 1], theirs.decision_function(Z), atol=0.02)
    assert roc_auc_score(rare, margins[:, 1]) > 0.8


def test_a_class_too_light_to_be_repeated_keeps_its_place():
    weights = np.where(y == 1, 1e-9, 1)
    model = AdaptedClassifier(None, "pls").fit(X, y, X_target=Xt, sample_weight=weights)
    assert model.score(Xt[y != 1], y[y != 1]) > 0.9


def test_a_regressor_of_one_output_serves_several():
    model = AdaptedRegressor(None, SVR(kernel="linear")).fit(X, X[:, :2], X_target=Xt)
    assert model.score(Xt, Xt[:, :2]) > 0.99


@pytest.mark.parametrize("weights", [None, np.linspace(0.2, 1.8, 30)], ids=["even", "weighted"])
@pytest.mark.parametrize("groups", [None, np.arange(30) // 6], ids=["rows", "groups"])
def test_the_tuned_penalty_is_the_one_that_refitting_finds_best(weights, groups):
    Z = np.random.default_rng(1).normal(size=(30, 12))
    outputs = Z[:, :1] + np.random.default_rng(2).normal(size=(30, 1))
    w, folds = (
        np.ones(30) if weights is None else weights,
        np.arange(30) if groups is None else groups,
    )

    def error(alpha, out):
        rows = np.full(30, True) if groups is None else ~out
        length = w[rows] @ (Z[rows] - np.average(Z[rows], 0, w[rows])) ** 2 / rows.sum()
        ridge = linear_model.Ridge(alpha * length.sum()).fit(Z[~out], outputs[~out, 0], w[~out])
        return w[out] @ (ridge.predict(Z[out]) - outputs[out, 0]) ** 2

    errors = [sum(error(alpha, folds == fold) for fold in set(folds)) for alpha in ALPHAS]
    assert 0 < np.argmin(errors) < len(ALPHAS) - 1
    tuned = Ridge("tuned").train(Z, outputs, Context(weights, groups))
    assert tuned.alpha_ == ALPHAS[np.argmin(errors)]


def test_a_forests_margins_are_scikit_learns_out_of_bag():
    arguments = {"n_estimators": 40, "oob_score": True}
    forest = make_learner("classifier", "forest", arguments)
    margins = forest.validate(X, y, np.arange(90) % 5)
    np.testing.assert_allclose(np.exp(margins) - 1 / 40, forest.oob_decision_function_, atol=1e-9)
    forest = make_learner("regressor", "forest", arguments)
    outputs = forest.validate(X, X[:, :2], np.arange(90) % 5)
    np.testing.assert_allclose(outputs, forest.oob_prediction_)


def test_a_forest_samples_many_rows_and_keeps_every_class():
    labels = np.r_[np.arange(60_000) % 2, 2:12]
    forest = make_learner("classifier", "forest", {"n_estimators": 1, "bootstrap": False})
    forest.train(labels[:, None] * 1.0, labels)
    assert 50_000 <= forest.estimators_[0].tree_.n_node_samples[0] <= 50_012
    assert list(forest.margins(np.arange(12.0)[:, None]).argmax(axis=1)) == list(range(12))


@pytest.mark.parametrize("name", ["linear-svm", "knn", "logistic", "forest"])
def test_refinement_keeps_its_learner_unless_told_to_hand_over(name):
    for by in ("learner", "ridge"):
        setting = {"classifier": name, "refine": 2, "refine_by": by, "n_estimators": 10}
        pipeline = build_pipeline(setting, "classification", "source").fit_stages(X, y, Xt + 0.5)
        assert isinstance(pipeline.learner_, Ridge if by == "ridge" else type(pipeline.learner))
        assert np.mean(pipeline.predict_rows(Xt + 0.5) == y) > 0.9


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ["CORAL", "OTMapping", "JDOTClassifier"])
def test_skadas_whole_estimators_are_learners(name):
    with sklearn.config_context():
        pytest.importorskip("skada")
    before, shift = sklearn.get_config(), 0 if name == "JDOTClassifier" else 20
    trial = trial_of({"classifier": f"skada:{name}"}, X, y, Xt + shift)
    assert np.mean(trial.predictions == y) > 0.85
    assert trial.scores["source-cv"] > 0.85
    assert sklearn.get_config() == before


def prepared(source, target, **steps):
    preparation = Preparation(**steps).fit(source, X_target=target)
    return preparation.transform(source, "source"), preparation.transform(target, "target")


def test_the_normal_variate_removes_each_rows_baseline_and_gain():
    for side in prepared(X, X * np.exp(Xt[:, :1]) + Xt[:, 1:2], snv=True):
        np.testing.assert_allclose(side, stats.zscore(X, axis=1) / np.sqrt(5), atol=1e-9)


@pytest.mark.parametrize("order", [1, 2])
def test_derivatives_of_a_wave(order):
    angles = np.arange(200)[None] / 10
    found = prepared(np.sin(angles), np.sin(angles), derivative=order)[0]
    expected = np.sin(angles + order * np.pi / 2)
    np.testing.assert_allclose(10**order * found[:, 10:-10], expected[:, 10:-10], atol=0.04)


def test_quantiles_are_ranks_in_the_source_or_in_each_domain():
    ranks = (stats.rankdata(X, axis=0) - 1) / 89
    for side in prepared(X, special.expit(X) + 50, quantiles="domain"):
        np.testing.assert_allclose(side, ranks, atol=0.04)
    assert (prepared(X, X + 50, quantiles="source")[1] == 1).all()
    assert prepared(X, Xt, drop_last=2)[1].tolist() == Xt[:, :3].tolist()
