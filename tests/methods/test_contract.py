"""What every adapter and every built-in space promises."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import skops.io
from sklearn.base import clone

import raydax.methods
from raydax.errors import InputError
from raydax.methods import RBFSVM, AdaptedClassifier, AdaptedRegressor, Scaler, check_adapter
from raydax.methods.memo import Memo
from raydax.methods.registry import ADAPTERS, adapter_class, build_pipeline, check_space
from raydax.spec.space import built_in_methods, load_space
from raydax.trials.running import run_trials
from raydax.trials.task import make_task

CENTRING = ("coral", "sa", "gfs", "gfk", "dlda")


def domains(rows=45, columns=6, seed=0):
    """Three classes, and a target that is stretched and moved a little."""
    rng = np.random.default_rng(seed)
    centres = 3 * rng.normal(size=(3, columns))
    ys, yt = np.arange(rows) % 3, np.arange(rows - 5) % 3
    Xs, Xt = (centres[y] + rng.normal(size=(len(y), columns)) for y in (ys, yt))
    return Xs, ys, Xt * rng.uniform(0.8, 1.2, columns) + 0.3, yt


Xs, ys, Xt, yt = domains()


def outputs_of(X):
    return np.column_stack([X[:, 0] + X[:, 1], X[:, 2]])


def wide():
    """20 rows × 100 columns a domain, with duplicate rows and duplicate and constant columns."""
    source, labels, target, _ = domains(25, 100)
    for X in (source, target):
        X[:, 50:60], X[:, 60:70], X[3:6] = X[:, :10], 0.1, X[:3]
    return source[:20], labels[:20], target


def learnt(adapter, X=Xs, target=Xt):
    """All that a fitted adapter passes on. Products of rows don't depend on signs or rotations."""
    Z = np.vstack([adapter.transform(X, "source"), adapter.transform(target, "target")])
    weights = getattr(adapter, "weights_", None)
    return np.append(Z @ Z.T / np.mean(Z**2), [] if weights is None else weights)


@pytest.fixture(params=ADAPTERS)
def adapter(request):
    return adapter_class(request.param)()


@pytest.fixture(params=built_in_methods())
def space(request):
    return load_space(request.param)


def test_keeps_the_contract(adapter):
    check_adapter(adapter)


def test_survives_pickle_and_skops(adapter):
    expected = learnt(adapter.fit(Xs, ys, X_target=Xt))
    saved = skops.io.dumps(adapter)
    unknown = skops.io.get_untrusted_types(data=saved)
    assert all(name.startswith("raydax.") for name in unknown)
    for copy in (pickle.loads(pickle.dumps(adapter)), skops.io.loads(saved, trusted=unknown)):
        np.testing.assert_allclose(learnt(copy), expected, atol=1e-9)


def test_columns_are_matched_by_name(adapter):
    names = list("abcdef")
    source, target = pd.DataFrame(Xs, columns=names), pd.DataFrame(Xt, columns=names)
    expected = learnt(clone(adapter).fit(Xs, ys, X_target=Xt))
    adapter.fit(source, ys, X_target=target[names[::-1]])
    assert list(adapter.feature_names_in_) == names
    np.testing.assert_allclose(learnt(adapter, source, target[names[::-1]]), expected, atol=1e-9)
    with pytest.raises(InputError, match="'c'"):
        adapter.transform(target.drop(columns="c"))


@pytest.mark.parametrize("labels", [[-1, 0, 1], ["NA", "None", "b"]], ids=["numbers", "text"])
def test_any_labels(adapter, labels):
    named = np.array(labels, dtype=object if isinstance(labels[0], str) else int)
    expected = learnt(clone(adapter).fit(Xs, ys, X_target=Xt))
    np.testing.assert_allclose(learnt(adapter.fit(Xs, named[ys], X_target=Xt)), expected)
    predicted = AdaptedClassifier(adapter).fit(Xs, named[ys], X_target=Xt).predict(Xt)
    assert set(predicted) == set(labels)
    assert np.mean(predicted == named[yt]) > 0.7


@pytest.mark.parametrize("factor", [1e6, 1e-6])
def test_the_features_unit_changes_nothing(adapter, factor):
    expected = learnt(clone(adapter).fit(Xs, ys, X_target=Xt))
    adapter.fit(Xs * factor, ys, X_target=Xt * factor)
    np.testing.assert_allclose(learnt(adapter, Xs * factor, Xt * factor), expected, atol=1e-2)


@pytest.mark.parametrize("name", CENTRING)
def test_centring_adapters_undo_an_offset(name):
    model = AdaptedClassifier(adapter_class(name)(), RBFSVM(), scaler=Scaler("none"))
    assert model.fit(Xs, ys, X_target=Xs + 100).score(Xs + 100, ys) > 0.95


@pytest.mark.parametrize("outputs", [outputs_of(Xs), Xs[:, 0]], ids=["two", "one"])
def test_regression(adapter, outputs):
    predicted = AdaptedRegressor(adapter).fit(Xs, outputs, X_target=Xs + 0.01).predict(Xs + 0.01)
    assert predicted.shape == outputs.shape
    assert np.mean((predicted - outputs) ** 2) < 0.5 * outputs.var(axis=0).mean()


@pytest.mark.parametrize("name", [n for n in ADAPTERS if hasattr(adapter_class(n), "max_rows")])
def test_domains_past_max_rows_are_adapted_whole(name, monkeypatch):
    """A fit on half the rows treats all rows more as the full fit does than not adapting would."""
    source, labels, target, _ = domains(120)
    target += [4, 0, -4, 0, 0, 0]

    def fitted(adapter):
        if "dim" in adapter.get_params():
            adapter.set_params(dim=3)
        return learnt(adapter.fit(source, labels, X_target=target), source, target)

    full, plain = fitted(adapter_class(name)()), fitted(raydax.methods.NoAdaptation())
    plain = np.append(plain, np.ones(len(full) - len(plain)))  # even weights, if there are any
    monkeypatch.setattr(adapter_class(name), "max_rows", 60)
    sampled = fitted(adapter_class(name)())
    assert 0 < np.linalg.norm(sampled - full) < 0.8 * np.linalg.norm(plain - full)


def run(space, source, labels, target, memo=None, settings=None):
    task = make_task(source, labels, target, folds=2)
    settings = list(enumerate(settings or [space.default()]))
    trials = run_trials(task, settings, "product", memo or Memo())
    assert [trial.reason for trial in trials] == [""] * len(trials)
    return trials


def test_a_space_is_valid_and_its_default_works_in_any_unit(space):
    check_space(space, "space")
    assert space.description
    (trial,) = run(space, Xs, ys, Xt)
    assert np.mean(trial.predictions == yt) > 0.7
    for factor in (1e6, 1e-6):
        pipeline = build_pipeline(space.default(), "classification", "source")
        predicted = pipeline.fit_stages(Xs * factor, ys, Xt * factor).predict_rows(Xt * factor)
        np.testing.assert_array_equal(predicted, trial.predictions[0])


def test_a_space_runs_in_a_regression(space):
    (trial,) = run(space, Xs, outputs_of(Xs), Xt)
    assert np.mean((trial.predictions[0] - outputs_of(Xt)) ** 2) < outputs_of(Xt).var(0).mean()


def test_a_space_runs_on_wide_data_with_a_rare_class_and_a_one_class_target(space):
    source, labels, target = wide()
    labels[-1] = 3
    (trial,) = run(space, source, labels, target[::3])
    assert np.isfinite(list(trial.scores.values())).all()
    assert "dim" not in space.default() or trial.dim_used <= 100


def test_the_ends_of_a_space_run_and_the_memo_changes_nothing(space):
    def end(side):
        return space.draw(lambda name, form: (form.choices or form.ends)[side])

    settings = [end(0), end(-1), space.default()]
    shared = run(space, Xs, ys, Xt, Memo(), settings)
    for setting, trial in zip(settings, shared, strict=True):
        alone = build_pipeline(setting, "classification", "source").fit_stages(Xs, ys, Xt)
        np.testing.assert_array_equal(alone.predict_rows(Xt), trial.predictions[0])


def test_every_adapter_is_public():
    public = {getattr(raydax.methods, name) for name in raydax.methods.__all__}
    assert {adapter_class(name) for name in ADAPTERS} <= public


def test_importing_the_adapters_loads_no_heavy_library_and_sets_nothing():
    script = """
import os, pickle, sys, numpy, sklearn
state = lambda: (sklearn.get_config(), numpy.geterr(), dict(os.environ))
before = state()
from raydax.methods import *
from raydax.methods.registry import adapter_class
assert not {"skada", "ray", "optuna", "mlflow", "ot"} & set(sys.modules)
assert state() == before
saved = pickle.dumps(FromSkada(adapter_class("skada:CORALAdapter")()))
assert sklearn.get_config() == before[0]
for name in [name for name in sys.modules if name.startswith("skada")]:
    del sys.modules[name]
pickle.loads(saved)
assert sklearn.get_config() == before[0]
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
