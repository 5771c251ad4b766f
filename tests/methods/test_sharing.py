import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier

from raydax.methods.memo import Memo
from raydax.trials.running import run_trials
from raydax.trials.task import make_task

SCALINGS = ("source", "domain", "nearest")


@pytest.fixture
def task():
    rng = np.random.default_rng(0)
    y = np.arange(120) % 3
    X, Xt = rng.normal(size=(2, 120, 4)) + y[:, None]
    return make_task(X, y, 2 * Xt + 1)


@pytest.mark.parametrize("classifier", ["forest", "logistic", "rbf-svm"])
def test_trials_that_share_a_fit_give_what_each_gives_alone(task, classifier):
    settings = [{"classifier": classifier, "n_estimators": 30, "scaling": s} for s in SCALINGS]
    together = run_trials(task, list(enumerate(settings)), "blend", Memo())
    for setting, trial in zip(settings, together, strict=True):
        (alone,) = run_trials(task, [(0, setting)], "blend", Memo())
        assert trial.scores == alone.scores
        np.testing.assert_array_equal(trial.target_scores, alone.target_scores)
    assert (together[0].predictions != together[1].predictions).any()


def test_scalings_that_leave_the_source_alike_grow_one_forest(task, monkeypatch):
    fits, fit = [], RandomForestClassifier.fit
    monkeypatch.setattr(RandomForestClassifier, "fit", lambda *a: fits.append(1) or fit(*a))
    settings = [{"classifier": "forest", "n_estimators": 30, "scaling": s} for s in SCALINGS]
    trials = run_trials(task, list(enumerate(settings)), "blend", Memo())
    assert all(trial.complete for trial in trials)
    assert len(fits) == 1
