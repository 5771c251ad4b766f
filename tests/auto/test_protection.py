"""`auto` adapts where that helps, and holds back where it would do harm."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_friedman1
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.preprocessing import scale

from raydax import AutoAdapter
from raydax.choosing.baselines import is_unadapted
from raydax.methods import AdaptedClassifier, Refinement, Ridge, Scaler
from raydax.store.folder import Folder

pytestmark = pytest.mark.filterwarnings("ignore:The predictions have collapsed")


def blobs(counts, seed):
    y = np.repeat(np.arange(3), counts)
    return 3.5 * np.eye(6)[y] + np.random.default_rng(seed).normal(size=(len(y), 6)), y


def test_other_class_shares_are_noticed_and_not_forced_back():
    (X, y), (Xt, yt) = blobs([60, 60, 60], 0), blobs([130, 20, 0], 1)
    model = AutoAdapter().fit(X, y, X_target=Xt)
    assert model.score(Xt, yt) > 0.95
    assert AutoAdapter("coral").fit(X, y, X_target=Xt).score(Xt, yt) < 0.8
    assert any("class shares seem to differ" in note for note in model.notes_)


def test_a_recalibrated_target_is_adapted():
    (X, y), (Xt, yt) = blobs([60, 60, 60], 0), blobs([50, 50, 50], 1)
    Xt = Xt * [2, 0.5, 1, 1, 3, 1] + [9, -4, 0, 5, 5, 0]
    model = AutoAdapter().fit(X, y, X_target=Xt)
    assert model.score(Xt, yt) > 0.95
    assert AutoAdapter("none").fit(X, y, X_target=Xt).score(Xt, yt) < 0.6
    assert model.notes_ == []


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_no_harm_is_done_when_only_the_choice_of_rows_differs(task):
    X = np.random.default_rng(0).uniform(-1, 1, (700, 3))
    output = X[:, 0] + 0.5 * X[:, 1]
    y = output if task == "regression" else (output > 0.2).astype(int)
    target = np.flatnonzero(X[300:, 0] > -0.1) + 300
    model = AutoAdapter(task=task).fit(X[:300], y[:300], X_target=X[target])
    assert model.score(X[target], y[target]) > 0.95
    assert (
        AutoAdapter("coral", task=task)
        .fit(X[:300], y[:300], X_target=X[target])
        .score(X[target], y[target])
        < 0.85
    )
    if task == "regression":
        assert model.notes_[0].startswith("Don't adapt")
        assert all(map(is_unadapted, model.members_))


def test_one_feature_that_moved_is_moved_back():
    rng, y = np.random.default_rng(0), np.arange(200) % 2
    X, Xt = ((rng.normal(10 + 4 * y, 1) + shift)[:, None] for shift in (0, 3))
    assert AutoAdapter().fit(X, y, X_target=Xt).score(Xt, y) > 0.95


def test_shares_that_change_while_the_features_move_are_fitted():
    rng, y, yt = np.random.default_rng(0), np.arange(500) % 2, 1 * (np.arange(500) % 7 == 0)
    X, Xt = (rng.normal(size=(500, 8)) + 0.9 * labels[:, None] for labels in (y, yt))
    Xt += 3

    def accuracy(fit_shares):
        refinement, scaler = Refinement(fit_shares=fit_shares), Scaler("domain")
        model = AdaptedClassifier(learner=Ridge(), scaler=scaler, refinement=refinement)
        return model.fit(X, y, X_target=Xt).score(Xt, yt)

    assert accuracy(False) < 0.75
    assert accuracy(True) > 0.9  # Bayes' rule reaches 0.94


def test_fitting_shares_finds_no_signal_in_leaving_rows_out(search, tmp_path):
    (tmp_path / "s.yaml").write_text("parameters: {classifier: ridge, fit_shares: true}")
    X, y = np.random.default_rng(0).normal(size=(60, 2)), np.arange(60) % 2
    X[1::2] = X[::2]
    trials = search(X, y, X + 1, methods=tmp_path / "s.yaml", trials=1).trials
    assert trials["source-cv"][0] <= 0.5


def spectra(levels, seed, gain=1.0):
    """A faint peak that tells the level, under a strong and varying baseline."""
    rng, waves = np.random.default_rng(seed), np.linspace(0, 1, 60)
    baseline = rng.normal(0, 30, (len(levels), 3)) @ np.array([waves**0, waves, waves**2])
    peak = np.exp(-(((waves - 0.5) / 0.05) ** 2))
    return (
        baseline
        + levels[:, None] * peak
        + (gain - 1) * 5 * peak
        + rng.normal(0, 0.02, (len(levels), 60))
    )


def test_a_faint_peak_is_read_on_another_instrument_and_a_high_batch_stays_high():
    y, yt = np.random.default_rng(0).normal(size=(2, 120))
    X, Xt = spectra(y, 1), spectra(yt, 2, gain=2)
    assert AutoAdapter(task="regression").fit(X, y, X_target=Xt).score(Xt, yt) > 0.75
    high = yt[yt > 0.3]
    batch = spectra(high, 2) + 40 * np.sin(np.linspace(0, 1, 60))
    table = AutoAdapter(task="regression").fit(X, y, X_target=batch).model_.predict_table(batch)
    assert np.abs(table.prediction - high).mean() < high.mean() / 3
    assert np.mean((table.low <= high) & (high <= table.high)) > 0.85


def test_the_interval_holds_nine_rows_in_ten_with_no_shift(search):
    X, y = make_friedman1(1300, 6, noise=1.0, random_state=0)
    table = search(
        X[:300], y[:300], X[300:], task="regression", methods="auto", trials=16
    ).predictions
    assert 0.85 < np.mean((table.low <= y[300:]) & (y[300:] <= table.high)) < 0.95


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_the_plain_baselines_are_scikit_learns(search, task):
    (X, y), Xt = blobs([30, 30, 30], 0), blobs([40, 20, 10], 1)[0] * 2 + 1
    y = y + X[:, 3] if task == "regression" else y
    out = search(X, y, Xt, task=task, methods="auto", trials=12).out
    outcome = Folder(out).read().outcomes[0]
    assert list(outcome.baselines) == ["not adapting", "linear", "z-linear", "forest"]
    plain = RidgeCV(np.logspace(-4, 4, 17)) if task == "regression" else LogisticRegression()
    plain.fit(scale(X), y)
    for name, rows in (("linear", (Xt - X.mean(0)) / X.std(0)), ("z-linear", scale(Xt))):
        ours = outcome.trials[outcome.baselines[name]].predictions.ravel()
        np.testing.assert_allclose(ours, plain.predict(rows), atol=0.1)


def test_costly_learners_give_way_on_many_classes(search):
    y = np.arange(280) % 70
    X = np.random.default_rng(0).normal(size=(70, 8))[y] + np.random.default_rng(1).normal(
        0, 0.1, (280, 8)
    )
    trials = search(X, y, X + 0.01, task="classification", methods="auto", trials=8, folds=2).trials
    assert set(trials.state) == {"complete"}
    assert set(trials.classifier) <= {"ridge", "rbf-ridge", "knn"}


def test_empty_cells_can_be_information_but_not_for_none(search):
    rng, y = np.random.default_rng(0), np.arange(400) % 2
    table = pd.DataFrame(
        {"a": rng.normal(size=400), "b": np.where(y, np.nan, rng.integers(2, size=400))}
    )
    table.loc[::4, "b"] = 1.0  # so that an empty cell is filled with a common value
    results = search(table[:200], y[:200], table[200:], y[200:]).results
    best = results.query("selection == 'oracle'").set_index("method")["mean"]
    assert best["auto"] > 99
    assert best["none"] < 80
