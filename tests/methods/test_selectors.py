import numpy as np
import pytest
import sklearn
from scipy.spatial.distance import pdist

from raydax.errors import InputError
from raydax.methods.groups import label_groups
from raydax.methods.learners import LinearSVM
from raydax.methods.selectors import KMM, SISS, KMMLandmarks

METHODS = [KMM, KMMLandmarks, SISS]


def with_outliers(rows=300):
    """Feature 0 is the class, but the other way round in a far group that the target lacks."""
    rng, y, far = np.random.default_rng(0), np.arange(rows) % 2, np.arange(rows) % 10 < 4
    Xs, Xt = rng.normal(size=(2, rows, 4)) * 0.6
    Xs[:, 0] += (2 * y - 1) * np.where(far, -4, 1.5)
    Xs[far, 1] += 6
    Xt[:, 0] += (2 * y - 1) * 1.5
    return Xs, y, Xt, far


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("max_rows", [2000, 110])
def test_rows_unlike_the_target_are_set_aside(method, max_rows, monkeypatch):
    monkeypatch.setattr(method, "max_rows", max_rows)
    Xs, y, Xt, far = with_outliers()
    selector = method().fit(Xs, y, X_target=Xt)
    weights = selector.weights_
    assert weights[far].sum() < 0.05 * weights.sum()
    assert np.mean(weights[~far] > 0) > 0.8
    assert np.mean(LinearSVM().fit(Xs, y).predict(Xt) == y) < 0.7
    assert np.mean(LinearSVM().fit(Xs, y, weights).predict(Xt) == y) > 0.97
    np.testing.assert_array_equal(selector.transform(Xs, "source"), Xs)


def test_kmm_agrees_with_skada():
    with sklearn.config_context():  # importing skada switches on metadata routing
        skada = pytest.importorskip("skada")
        Xs, Xt = np.random.default_rng(0).normal(size=(2, 40, 6))
        Xt = 0.8 * Xt + 0.4
        gamma = 1 / np.median(pdist(Xs, "sqeuclidean"))
        peer = skada.KMMReweightAdapter(gamma=gamma, B=4, solver="scipy", tol=1e-12)
        peer.fit(np.vstack([Xs, Xt]), sample_domain=np.repeat([1, -2], 40))
    weights = KMM(bound=4).fit(Xs, X_target=Xt).weights_
    assert weights.std() > 0.5
    np.testing.assert_allclose(weights, peer.source_weights_, atol=0.03)


@pytest.mark.parametrize("method", [KMMLandmarks, SISS])
def test_each_class_keeps_its_share_and_a_row(method):
    Xs, y, Xt, far = with_outliers()
    y = np.where(far, "far", np.where(y, "NA", "None"))
    selector = method(threshold=1e6).fit(Xs, y, X_target=Xt)
    for label in np.unique(y):
        assert selector.relevance_[y == label].mean() == pytest.approx(1)
        assert selector.weights_[y == label].sum() == 1


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("factor", [1e-6, 1e6])
def test_unit_and_offset_do_not_matter(method, factor):
    Xs, y, Xt, _ = with_outliers(80)
    moved = method().fit(factor * (Xs + 1000), y, X_target=factor * (Xt + 1000))
    np.testing.assert_allclose(moved.weights_, method().fit(Xs, y, X_target=Xt).weights_, atol=1e-3)


@pytest.mark.parametrize("method", METHODS)
def test_continuous_outputs_still_lose_their_outliers(method):
    Xs, _, Xt, far = with_outliers()
    weights = method().fit(Xs, Xs[:, 2:], X_target=Xt).weights_
    assert weights[far].sum() < 0.1 * weights.sum()


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("rows", [1, 6])
def test_identical_rows_are_all_kept(method, rows):
    X = np.full((rows, 3), 0.1)
    np.testing.assert_allclose(method().fit(X, np.arange(rows) % 2, X_target=X).weights_, 1)


@pytest.mark.parametrize(
    ("method", "name"),
    [(KMM, "bound"), (KMM, "slack"), (KMMLandmarks, "kernel_width"), (SISS, "entropy")],
)
def test_a_bad_parameter_is_named(method, name):
    Xs, y, Xt, _ = with_outliers(20)
    with pytest.raises(InputError, match=name):
        method(**{name: -1}).fit(Xs, y, X_target=Xt)


def test_labels_of_any_type_and_repeated_places_are_groups():
    assert label_groups(np.array(["b", None, 3, "b"], dtype=object)).tolist() == [0, 1, 2, 0]
    places = np.array([[0.5, 1], [0.5, 2], [0.5, 1], [7, 7], [0.5, 2]])
    assert label_groups(places).tolist() == [0, 1, 0, 2, 1]


def test_continuous_outputs_are_cut_into_neighbourhoods():
    outputs = np.random.default_rng(0).random((80, 1))
    runs = label_groups(outputs)[np.argsort(outputs[:, 0])].reshape(8, 10)
    assert np.all(runs == runs[:, :1])
    assert sorted(runs[:, 0]) == list(range(8))
