import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.preprocessing import scale

from raydax import AutoAdapter
from raydax.data import protocol
from raydax.errors import InputError
from raydax.predict import load_model
from raydax.teaching.committee import SourceRidge
from raydax.teaching.posterior import Posterior
from tests.label.conftest import blobs
from tests.runs import run_of

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
SOURCE, (XT, YT), (NEW, NEW_Y) = blobs(60, 0), blobs(60, 1, True), blobs(90, 2, True)


def fitted(target=XT, **options):
    return AutoAdapter(trials=12, **options).fit(*SOURCE, X_target=target)


def answered(model, truth, rounds=2):
    for _ in range(rounds):
        rows = model.ask(5)
        assert model.teach(rows, truth[rows]) is model
    return model


@pytest.mark.parametrize("metric", [None, "balanced-accuracy", "log-loss"])
def test_ten_labels_put_swapped_classes_right_for_new_rows_and_in_the_saved_model(metric, tmp_path):
    model = fitted(metric=metric)
    assert model.score(NEW, NEW_Y) < 0.4
    assert answered(model, YT).score(NEW, NEW_Y) > 0.9
    assert len(model.taught_) == 10
    probabilities = model.predict_proba(NEW)
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    assert probabilities[NEW_Y[:, None] == model.classes_].mean() > 0.6
    model.save(tmp_path)
    np.testing.assert_allclose(load_model(tmp_path).predict_proba(NEW), probabilities)


def test_the_model_says_what_the_posterior_said_and_keeps_the_taught_labels():
    model = answered(fitted(), YT)
    rest = np.setdiff1d(np.arange(60), list(model.taught_))
    quick = (
        Posterior(run_of(model, *SOURCE, XT).committee, model.taught_).predict(rest).probabilities
    )
    np.testing.assert_allclose(model.predict_proba(XT[rest]), quick, atol=0.02)
    odd = "ash" if YT[rest[0]] == "oak" else "oak"
    assert model.teach([rest[0]], [odd]).predict(XT)[rest[0]] == odd
    assert model.score(NEW, NEW_Y) > 0.9, "one wrong answer must not spread"
    assert model.teach([rest[0]], [YT[rest[0]]]).predict(XT)[rest[0]] == YT[rest[0]]


def test_a_left_out_prediction_never_sees_its_own_label():
    committee = run_of(fitted(), *SOURCE, XT).committee
    labels = dict(enumerate(YT[:8].tolist()))
    one, other = (Posterior(committee, labels | {3: label}).left_out for label in ("ash", "oak"))
    np.testing.assert_allclose(one.probabilities[3], other.probabilities[3])
    assert not np.allclose(one.probabilities[0], other.probabilities[0])


def test_a_batch_is_diverse_and_keeps_to_among():
    model = fitted(np.repeat(XT[:12], 5, axis=0))
    assert len(set(model.ask(12) // 5)) == 12
    assert len(set(YT[model.ask(4) // 5])) == 3
    model.teach([7], YT[[1]])
    assert sorted(model.ask(9, among=[3, 7, 20, 20])) == [3, 20]
    assert sorted(model.ask(500)) == [row for row in range(60) if row != 7]
    assert model.ask(0).tolist() == model.ask(3, among=[]).tolist() == []


def test_a_new_class_is_learnt_with_a_warning():
    rng = np.random.default_rng(0)
    firs = rng.normal(0, 0.7, (40, 4)) + np.array([0, 0, 0, 6])
    X, y = blobs(60, 1)
    model = fitted(np.vstack([X, firs[:20]]))
    with pytest.warns(UserWarning, match="no class 'fir'"):
        model.teach([0, 1, 2, 60, 61, 62], [*y[:3], "fir", "Fir", "fir"])
    assert model.classes_.tolist() == ["ash", "elm", "oak", "fir"]
    assert np.mean(model.predict(firs[20:]) == "fir") > 0.8
    assert model.score(*blobs(60, 3)) > 0.9


@pytest.mark.parametrize("outputs", [1, 2])
def test_quantities_lose_their_bias_and_get_intervals_that_hold(outputs):
    rng = np.random.default_rng(0)
    X, Xt, new = rng.normal(size=(3, 120, 3))
    slopes = rng.normal(size=(3, outputs))
    y, yt, new_y = (
        (Z @ slopes + rng.normal(0, 0.2, (120, outputs))).squeeze() for Z in (X, Xt, new)
    )
    model = AutoAdapter(task="regression", trials=8).fit(X, y, X_target=Xt)
    table = answered(model, yt + 10, rounds=4).model_.predict_table(new)
    assert np.abs(model.predict(new) - new_y - 10).mean() < 0.4
    low, high = (table.filter(regex=f"^{end}").to_numpy().squeeze() for end in ("low", "high"))
    assert np.mean((low < new_y + 10) & (new_y + 10 < high)) > 0.7
    assert np.mean(high - low) < 2


def test_a_correction_fades_for_a_row_unlike_those_that_it_was_learnt_on():
    rng, waves = np.random.default_rng(0), np.linspace(0, 1, 40)

    def spectra(levels, gain):
        baseline = rng.normal(0, 30, (len(levels), 3)) @ np.array([waves**0, waves, waves**2])
        peak = gain * np.exp(-(((waves - 0.5) / 0.05) ** 2))
        return baseline + levels[:, None] * peak + rng.normal(0, 0.02, (len(levels), 40))

    y, yt, new_y = rng.normal(12, 1, (3, 80))
    model = AutoAdapter(task="regression", trials=16).fit(
        spectra(y, 1), y, X_target=spectra(yt, 1.2)
    )
    new = spectra(new_y, 1.2)
    odd = np.r_[new[:3] + [[5], [50], [80]] * (waves > 0.5), new[:1] * 1000]
    before = model.model_.predict_table(odd)
    taught = answered(model, yt, rounds=1).model_
    after, usual = taught.predict_table(odd), taught.predict_table(new)
    assert (after.low[:3] < new_y[:3]).all()
    assert (after.high[:3] > new_y[:3]).all()
    # The smallest jump leaves a part of the correction.
    assert (after.low <= before.low)[1:].all()
    assert (after.high >= before.high)[1:].all()
    assert after.prediction.iloc[-1] == pytest.approx(before.prediction.iloc[-1])
    assert np.abs(usual.prediction - new_y).mean() < 0.2
    assert (usual.high - usual.low).round(6).value_counts().iloc[0] >= 76
    assert not usual.unfamiliar.any()
    assert after.unfamiliar.all()


def test_rows_that_no_trial_saw_can_be_asked_about_and_taught():
    X, y = blobs(protocol.SEARCH_ROWS + 900, 1, True)
    model = AutoAdapter("none", trials=2).fit(*SOURCE, X_target=X)
    unseen = np.setdiff1d(np.arange(len(X)), protocol.search_rows(len(X), seed=0))
    rows = model.ask(9, among=unseen)
    assert np.isin(rows, unseen).all()
    assert model.teach(rows, y[rows]).score(NEW, NEW_Y) > 0.9


def test_bad_rows_and_labels_are_refused_whole():
    model = fitted()
    for rows, labels, problem in [
        ([1, 60], ["ash", "elm"], "no row 60"),
        ([-1], ["ash"], "no row -1"),
        ([True, False], ["ash", "elm"], "whole numbers"),
        ([1, 2], ["ash"], "1 values for 2 rows"),
        ([1, 2], ["ash", None], "row 2 is empty"),
        ([4, 4], ["ash", "elm"], "row 4 has both"),
    ]:
        with pytest.raises(InputError, match=problem):
            model.teach(rows, labels)
    assert model.taught_ == {}


@pytest.mark.parametrize("columns", [4, 50])
def test_the_ridges_update_is_a_refit_with_the_further_rows(columns):
    rng = np.random.default_rng(0)
    X, further = scale(rng.normal(size=(30, columns))), rng.normal(size=(5, columns))
    y, further_y = X[:, :1] + rng.normal(size=(30, 1)), rng.normal(size=(5, 1))
    y -= y.mean()
    ridge = SourceRidge(X, y, None)
    along = ridge.leverage(further)
    pull = np.linalg.solve(10 * along @ further.T + np.eye(5), further_y - further @ ridge.slopes)
    refit = Ridge(ridge.penalty, fit_intercept=False)
    refit.fit(np.r_[X, further], np.r_[y, further_y], sample_weight=[1] * 30 + [10] * 5)
    np.testing.assert_allclose((ridge.slopes + 10 * along.T @ pull).ravel(), refit.coef_, atol=1e-6)
