"""skada both ways, and as a second opinion."""

import pickle

import numpy as np
import pytest
import sklearn
from sklearn.svm import SVC

from raydax import methods as m
from raydax.errors import InputError
from raydax.methods.memo import Memo
from raydax.methods.registry import build_pipeline, check_space
from raydax.spec.space import Space
from raydax.trials.running import run_trials
from raydax.trials.task import make_task

with sklearn.config_context():
    skada = pytest.importorskip("skada")

rng = np.random.default_rng(0)
ys = np.arange(60) % 2
Xs, Xt = rng.normal(size=(2, 60, 4)) * [0.5, 1.5, 1, 0.7] + np.outer(ys, [5, 0, 0, 0])
Xt = 1.1 * Xt + 0.2
X, sample_domain = np.vstack([Xs, Xt]), np.repeat([1, -2], 60)


def both(adapter, source=Xs, target=Xt):
    adapter.fit(source, ys, X_target=target)
    return np.vstack([adapter.transform(source, "source"), adapter.transform(target, "target")])


def test_coral_agrees():
    theirs = skada.CORALAdapter(reg=None).fit_transform(X, sample_domain=sample_domain)
    np.testing.assert_allclose(both(m.CORAL(reg=1e-10)) - Xt.mean(axis=0), theirs, atol=1e-7)


def test_subspace_alignment_agrees():
    theirs = skada.SubspaceAlignmentAdapter(2).fit_transform(X, sample_domain=sample_domain)
    np.testing.assert_allclose(both(m.SubspaceAlignment(2)), theirs, atol=1e-9)


def test_tca_agrees_where_skadas_problem_is_symmetric():
    """skada's μ weighs the MMD, so it is our 1/μ; its symmetric solver is exact only at μ = 0."""
    centred = X - X.mean(axis=0)
    adapter = skada.TransferComponentAnalysisAdapter("linear", 3, mu=0)
    theirs = adapter.fit_transform(centred, sample_domain=sample_domain)
    ours = both(m.TCA(3, mu=1e9, whiten=True))
    np.testing.assert_allclose(np.abs(ours), np.abs(theirs / theirs.std(axis=0)), atol=1e-6)


def space_of(adapter, **parameters):
    space = Space(parameters={"adapter": adapter, **parameters})
    check_space(space, "mine.yaml")
    return space


@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("CORALAdapter", {"reg": [0.1, 0.5]}),
        ("CORAL", {}),
        ("OTMappingAdapter", {}),
        ("LinearOTMapping", {}),
        ("ClassRegularizerOTMappingAdapter", {"max_iter": 2}),
        ("SubspaceAlignmentAdapter", {"n_components": 4}),
        ("TransferComponentAnalysis", {"kernel": "linear"}),
        ("GaussianReweightAdapter", {}),
        ("KMMReweight", {"max_iter": 10, "B": 3}),
        ("MMDTarSReweightAdapter", {"gamma": 1.0, "max_iter": 10}),
    ],
)
def test_skadas_adapters_can_be_searched(name, parameters):
    setting = space_of(f"skada:{name}", **parameters).default()
    with sklearn.config_context(enable_metadata_routing=False):
        (trial,) = run_trials(make_task(Xs, ys, Xt, folds=2), [(0, setting)], "product", Memo())
        assert not sklearn.get_config()["enable_metadata_routing"]
    assert trial.reason == ""
    assert np.mean(trial.predictions == ys) > 0.9


def test_a_wrapped_adapter_gives_skadas_own_result():
    theirs = skada.CORALAdapter(0.3).fit_transform(X, sample_domain=sample_domain)
    pipeline = build_pipeline({"adapter": "skada:CORAL", "reg": 0.3}, "classification", "source")
    np.testing.assert_allclose(both(pickle.loads(pickle.dumps(pipeline.adapter))), theirs)
    weights = skada.GaussianReweightAdapter().fit_transform(X, sample_domain=sample_domain)[1]
    ours = m.FromSkada(skada.GaussianReweightAdapter()).fit(Xs, X_target=Xt)
    np.testing.assert_allclose(ours.weights_, weights["sample_weight"][:60])


def test_only_adapters_known_to_read_no_labels_skip_the_folds():
    assert not m.FromSkada(skada.CORALAdapter()).uses_labels
    assert m.FromSkada(skada.ClassRegularizerOTMappingAdapter()).uses_labels


@pytest.mark.parametrize("outputs", [Xs[:, 0], Xs[:, :2]], ids=["one", "two"])
def test_a_wrapped_adapter_serves_a_regression(outputs):
    model = m.AdaptedRegressor(m.FromSkada(skada.CORALAdapter(None)))
    assert model.fit(Xs, outputs, X_target=Xs + 9).score(Xs + 9, outputs) > 0.99


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("OTLabelPropAdapter", "changes the rows or their labels"),
        ("JDOTClassifier", "is not an adapter"),
        ("MMDTarSReweightAdapter", "gamma"),
        ("CoralAdapter", "cannot be imported"),
    ],
)
def test_what_cannot_be_searched_is_refused_beforehand(name, message):
    with pytest.raises(InputError, match=f"mine.yaml.*{message}"):
        space_of(f"skada:{name}")


def test_our_adapter_keeps_the_order_of_mixed_rows():
    order = rng.permutation(120)
    step = m.ToSkada(m.CORAL()).fit(X, sample_domain=sample_domain)
    mixed = step.transform(X[order], sample_domain=sample_domain[order])
    np.testing.assert_allclose(mixed, both(m.CORAL())[order])
    with pytest.raises(InputError, match="sample_domain"):
        step.fit(X)


@pytest.mark.parametrize("adapter", [m.GFK(2), m.SSTCA(2), m.Landmarks(2)], ids=repr)
def test_our_adapters_work_in_skadas_pipeline(adapter):
    Z = both(adapter)
    expected = SVC().fit(Z[:60], ys, getattr(adapter, "weights_", None))
    with sklearn.config_context(enable_metadata_routing=True):
        model = skada.make_da_pipeline(
            m.ToSkada(adapter), SVC().set_fit_request(sample_weight=True)
        )
        model.fit(X, np.append(ys, 1 - ys), sample_domain=sample_domain)
        decisions = model.decision_function(Xt)
    np.testing.assert_allclose(decisions, expected.decision_function(Z[60:]), atol=1e-6)
