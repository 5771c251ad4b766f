"""Users' own adapters, learners, scores and metrics, with the files of docs/extending.md."""

import sys

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.svm import SVC

import raydax.search
from raydax.errors import InputError
from raydax.methods import GCA, ToSkada
from raydax.methods.importing import imported
from raydax.methods.memo import Memo
from raydax.methods.registry import check_space
from raydax.spec.space import Space
from raydax.trials.metrics import metric_named
from raydax.trials.running import run_trials
from raydax.trials.task import make_task
from tests.manual.reader import blocks

ys = np.arange(60) % 2
Xs, Xt = np.random.default_rng(0).normal(size=(2, 60, 5)) + np.outer(ys, [6, 0, 0, 0, 0])

OWN = """
from raydax.methods import Adapter

class Plain:
    def __init__(self, alpha=0.0):
        self.alpha = alpha
    def fit(self, X, y, X_target):
        self.shift_ = self.alpha * (X_target.mean(axis=0) - X.mean(axis=0))
    def transform(self, X, domain):
        X += self.shift_ * (domain == "source")
        return X

class Unfinished(Adapter):
    def _fit(self, Xs, y, Xt):
        pass
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    for _, title, code, _ in blocks("extending.md"):
        if title:
            (tmp_path / title).write_text(code)
    (tmp_path / "own_adapters.py").write_text(OWN)
    (tmp_path / "broken_adapters.py").write_text("class (")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    yield tmp_path
    imported.cache_clear()
    metric_named.cache_clear()
    for module in tmp_path.glob("*.py"):
        sys.modules.pop(module.stem, None)


def test_the_pages_methods_are_searched_and_their_model_undoes_a_shift(folder):
    result = raydax.search.run(
        Xs,
        ys,
        Xt + 20,
        ys,
        methods=["aligned.yaml", "centres.yaml", "quantiles:QuantileMatching", "none"],
        trials=3,
        workers=0,
        out=folder / "out",
        track="off",
        quiet=True,
    )
    assert set(result.trials.state) == {"complete"}
    defaults = result.results.query("selection == 'default'").set_index("method")["mean"]
    assert defaults["none"] < 60
    assert defaults[["QuantileMatching", "centres"]].min() > 95
    assert defaults["aligned"] > 85


def test_a_search_does_not_continue_with_an_edited_adapter(folder, search):
    (folder / "plain.yaml").write_text("parameters: {adapter: 'own_adapters:Plain'}")
    search(Xs, ys, Xt, methods="plain.yaml", trials=1)
    search(Xs, ys, Xt, methods="none", trials=1)
    assert len(search(Xs, ys, Xt, methods="plain.yaml", trials=2).trials) == 3
    (folder / "own_adapters.py").write_text(OWN.replace("return X", "return -X"))
    with pytest.raises(InputError, match="other code for 'own_adapters:Plain'"):
        search(Xs, ys, Xt, methods="plain.yaml", trials=2)


def test_our_adapter_in_skadas_pipeline_undoes_a_shift():
    X, y = np.vstack([Xs, Xt + 20]), np.append(ys, np.full(60, -1))
    with sklearn.config_context(enable_metadata_routing=True):
        skada = pytest.importorskip("skada")
        model = skada.make_da_pipeline(ToSkada(GCA(t=0.5, reg=0.01, mode="map")), SVC())
        model.fit(X, y, sample_domain=np.repeat([1, -2], 60))
        assert np.mean(model.predict(Xt + 20) == ys) > 0.95


def test_the_pages_score_and_metric_steer_a_search(folder, search):
    y = np.arange(300) % 2
    X, X_target = np.random.default_rng(0).normal(y, size=(2, 300))[..., None]
    options = {"objective": "judging:right_and_sure", "metric": "judging:cost"}
    result = search(X, y, X_target, y, methods="none", trials=3, **options)
    assert result.trials.custom.between(0.01, 1).all()
    predicted = result.predictions.prediction
    # At these costs the best rule says 1 for 86% of the rows.
    assert 0.75 < predicted.mean() < 0.97
    cost = pd.read_csv(result.out / "metrics.csv").set_index("metric").value["cost"]
    assert cost == pytest.approx(np.mean(5 * (predicted < y) + (predicted > y)), abs=1e-3)


def test_a_class_with_only_fit_and_transform_is_searched_on_its_own_copies(folder):
    parameters = {"adapter": "own_adapters:Plain", "classifier": "ridge", "adapter.alpha": [1, 0]}
    space = Space(parameters=parameters, sampler="grid")
    check_space(space, "mine.yaml")
    trials = run_trials(
        make_task(Xs, ys, Xt + 20), list(enumerate(space.grid())), "product", Memo()
    )
    assert [trial.reason for trial in trials] == ["", ""]
    moved, unmoved = (np.mean(trial.predictions == ys) for trial in trials)
    assert unmoved < 0.6 < 0.95 < moved


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("own_adapters:Unfinished", "no `_transform`"),
        ("own_adapters:Absent", "cannot be imported"),
        ("broken_adapters:Mine", "cannot be imported.*line 1"),
        ("sklearn.decomposition:PCA", "is not an adapter"),
        ("sklearn.decomposition", "module:Class"),
    ],
)
def test_what_is_no_adapter_is_refused_beforehand(folder, name, message):
    with pytest.raises(InputError, match=f"mine.yaml.*{message}"):
        check_space(Space(parameters={"adapter": name}), "mine.yaml")
