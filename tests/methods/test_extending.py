"""Users' own adapters, and the examples in the docs, run straight from the page."""

import re
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sklearn

import raydax.search
from raydax.errors import InputError
from raydax.methods.importing import imported
from raydax.methods.memo import Memo
from raydax.methods.registry import check_space
from raydax.spec.space import Space
from raydax.trials.metrics import metric_named
from raydax.trials.running import run_trials
from raydax.trials.task import make_task

DOCS = Path(__file__).parents[2] / "docs"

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


MODULES = ("quantiles", "medians", "centres", "sureness", "costs")


def example(page, language, after):
    """The first block of code after these words."""
    text = (DOCS / page).read_text("utf-8").split(after, 1)[1]
    return re.search(rf"```{language}\n(.*?)```", text, re.DOTALL)[1]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    for name in (f"{module}.py" for module in MODULES):
        (tmp_path / name).write_text(example("extending.md", "python", f"`{name}`"))
    for name in ("quantiles.yaml", "medians.yaml", "centres.yaml"):
        (tmp_path / name).write_text(example("extending.md", "yaml", f"`{name}`"))
    (tmp_path / "own_adapters.py").write_text(OWN)
    (tmp_path / "broken_adapters.py").write_text("class (")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    yield tmp_path
    imported.cache_clear()
    metric_named.cache_clear()
    for module in (*MODULES, "own_adapters"):
        sys.modules.pop(module, None)


def test_the_pages_methods_are_searched_and_their_model_undoes_a_shift(folder):
    methods = ["quantiles.yaml", "aligned.yaml", "medians.yaml", "centres.yaml"]
    (folder / "aligned.yaml").write_text(example("extending.md", "yaml", "## skada's adapters"))
    result = raydax.search.run(
        Xs,
        ys,
        Xt + 20,
        ys,
        methods=[*methods, "quantiles:QuantileMatching", "none"],
        trials=3,
        workers=0,
        out=folder / "out",
        tracking_uri=f"sqlite:///{folder}/mlflow.db",
        quiet=True,
    )
    assert set(result.trials.state) == {"complete"}
    defaults = result.results.query("selection == 'default'").set_index("method")["mean"]
    assert defaults["none"] < 60
    assert defaults[["quantiles", "QuantileMatching", "medians", "centres"]].min() > 95
    assert defaults["aligned"] > 85


def test_a_search_does_not_continue_with_an_edited_adapter(folder, search):
    (folder / "plain.yaml").write_text("parameters: {adapter: 'own_adapters:Plain'}")
    search(Xs, ys, Xt, methods="plain.yaml", trials=1)
    search(Xs, ys, Xt, methods="none", trials=1)
    assert len(search(Xs, ys, Xt, methods="plain.yaml", trials=2).trials) == 3
    (folder / "own_adapters.py").write_text(OWN.replace("return X", "return -X"))
    with pytest.raises(InputError, match="other code for 'own_adapters:Plain'"):
        search(Xs, ys, Xt, methods="plain.yaml", trials=2)


def test_the_pages_skada_pipeline_undoes_a_shift():
    names = {
        "X": np.vstack([Xs, Xt + 20]),
        "y": np.append(ys, np.full(60, -1)),
        "sample_domain": np.repeat([1, -2], 60),
    }
    with sklearn.config_context(enable_metadata_routing=True):
        pytest.importorskip("skada")
        exec(example("extending.md", "python", "`ToSkada`"), names)
    assert np.mean(names["predictions"] == ys) > 0.95


def test_the_example_of_the_estimators_runs():
    names = {"Xs": Xs, "ys": ys, "Xt": Xt}
    exec(example("methods.md", "python", "## The pipeline"), names)
    assert np.mean(names["predictions"] == ys) > 0.95
    exec(example("methods.md", "python", "## Learners"), names)
    assert np.mean(names["probabilities"].argmax(axis=1) == ys) > 0.95


def test_the_pages_routed_pipeline_scales_the_target():
    names = {"Xs": Xs + 100, "ys": ys, "Xt": Xt + 100}
    with sklearn.config_context():
        exec(example("metrics.md", "python", "## With scikit-learn"), names)
    assert np.mean(names["predictions"] == ys) > 0.9


def test_the_pages_adapter_passes_the_pages_check(folder):
    exec(code := example("extending.md", "python", "### Checking it"), {})
    sys.modules["quantiles"].QuantileMatching._transform = lambda self, X, domain: X - X.mean()
    with pytest.raises(AssertionError, match="comes alone"):
        exec(code, {})


def test_the_pages_score_and_metric_steer_a_search(folder, search):
    y = np.arange(300) % 2
    X, X_target = np.random.default_rng(0).normal(y, size=(2, 300))[..., None]
    options = {"objective": "sureness:right_and_sure", "metric": "costs:cost"}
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
