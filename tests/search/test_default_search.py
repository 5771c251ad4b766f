"""The search with no options, on one of its pairs, and ranges that follow the data."""

import numpy as np
import optuna
import pytest
from optuna.storages.journal import JournalFileBackend

from raydax.spec.space import load_space
from raydax.store.folder import BATCH_SIZE

SAMPLED = ["t", "gamma", "mu", "dim_used"]
ONE_PAIR = {"pairs": "blur:glare", "workers": 0, "track": "off", "quiet": True}


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    from raydax.search import run

    return run(out=tmp_path_factory.mktemp("default"), **ONE_PAIR)


@pytest.fixture
def cascade(result):
    return result.trials.query("method == 'cascaded-gca3'").set_index("trial")


def test_the_cascade_tries_five_values_of_each_parameter(cascade):
    assert cascade[SAMPLED].nunique().min() >= 5


def test_tpe_proposes_some_of_them(cascade, search):
    """With the same seed and another objective, only what TPE proposes can differ."""
    other = search(methods="cascaded-gca3", pairs="blur:glare", objective="source-cv").trials
    differs = cascade[SAMPLED].to_numpy() != other[SAMPLED].to_numpy()
    assert not differs[:4].any()
    assert differs[4:].any(axis=0).all()


def test_mu_changes_the_predictions(cascade):
    from raydax.data.digits import make_digits
    from raydax.methods.registry import build_pipeline

    digits, names = make_digits(), list(load_space("cascaded-gca3").parameters)
    source, target = digits.pair("blur", "glare")
    changed = []
    for setting in cascade[names].iloc[::BATCH_SIZE].to_dict("records"):
        setting |= {name: int(setting[name]) for name in ("dim", "k")}
        low, high = (
            build_pipeline(setting | {"mu": mu}, "classification", digits.scaling)
            .fit_stages(source.features, source.labels, target.features)
            .predict_rows(target.features)
            for mu in (0.01, 100)
        )
        changed.append(np.mean(low != high))
    assert np.median(changed) > 0.01


def test_no_trial_or_record_has_more_dimensions_than_the_data(result, cascade):
    assert result.trials.dim.max() == 64
    assert list(cascade.dim) == list(cascade.dim_used)
    journal = optuna.storages.JournalStorage(JournalFileBackend(str(result.out / "optuna.journal")))
    study = optuna.load_study(study_name="cascaded-gca3: blur → glare", storage=journal)
    assert {trial.distributions["dim"].high for trial in study.trials} == {64}


def test_no_ensemble_is_behind_not_adapting(result):
    means = result.results.query("selection == 'ensemble'").set_index("method")["mean"]
    assert means.min() > means["none"] - 2


def test_a_users_grid_follows_the_rows_of_wide_data_and_resumes(search, tmp_path):
    space = tmp_path / "mine.yaml"
    space.write_text(
        "sampler: grid\nparameters:\n  dim: {choices: [4, 64, 1024], up_to_rank: true}\n"
    )
    X, Xt = np.random.default_rng(0).normal(size=(2, 15, 100))
    for _ in range(2):
        trials = search(X, np.arange(15) % 2, Xt, methods=[space]).trials
        assert list(trials.dim) == list(trials.dim_used) == [4, 29]
