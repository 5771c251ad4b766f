"""The GCA family, CORAL and the projections against textbook formulas."""

import numpy as np
import pytest
from scipy import linalg
from scipy.spatial.distance import cdist
from sklearn.decomposition import PCA
from sklearn.neighbors import kneighbors_graph

from raydax import methods as m
from raydax.errors import InputError
from raydax.methods.pca import RowSpan

T, GAMMA, MU, SIGMA2, K, REG = 0.3, 0.4, 2.0, 6.0, 3, 0.5
GRAPH = {"mu": MU, "sigma2": SIGMA2, "k": K}
VARIANTS = {
    m.GCA: {},
    m.GCA2: {},
    m.CascadedGCA2: {"gamma": GAMMA},
    m.GCA3: GRAPH,
    m.CascadedGCA3: {"gamma": GAMMA, **GRAPH},
}


@pytest.fixture(params=[(40, 6), (10, 30)], ids=["tall", "wide"])
def data(request):
    """Source, target, and new rows, which on wide data lie outside their span."""
    rows, columns = request.param
    rng = np.random.default_rng(0)
    mixes = rng.normal(size=(3, columns, columns)) / columns**0.5
    Xs, Xt, new = rng.normal(size=(3, rows, columns)) @ mixes + rng.normal(size=(3, 1, columns))
    return Xs, Xt[:-2], new


def sharp(P, Q, t):
    root = linalg.sqrtm(P)
    inverse = linalg.inv(root)
    return np.real(root @ linalg.fractional_matrix_power(inverse @ Q @ inverse, t) @ root)


def graph_scatter(X):
    X = X - X.mean(axis=0)
    W = kneighbors_graph(X, K, metric="cosine").toarray()
    W = np.maximum(W, W.T)
    inverse = linalg.expm(SIGMA2 / 2 * (np.eye(len(X)) - W / np.sqrt(np.outer(W.sum(0), W.sum(0)))))
    return X.T @ inverse @ X / np.trace(inverse)


def textbook_metric(variant, Xs, Xt):
    ridge = REG * np.eye(Xs.shape[1])
    As, At = np.cov(Xs.T) + ridge, np.cov(Xt.T) + ridge
    X = np.vstack([Xs, Xt])
    signs = np.repeat([1 / len(Xs), -1 / len(Xt)], [len(Xs), len(Xt)])
    M, G = X.T @ np.outer(signs, signs) @ X, graph_scatter(Xs) + graph_scatter(Xt)
    B = {
        m.GCA: As,
        m.GCA2: As + M,
        m.CascadedGCA2: sharp(As, M + ridge, GAMMA),
        m.GCA3: As + G + MU * M,
        m.CascadedGCA3: sharp(As, G + MU * M + ridge, GAMMA),
    }[variant]
    return sharp(linalg.inv(B), At, T)


@pytest.mark.parametrize("variant", VARIANTS)
def test_each_variant_is_its_formula_in_both_modes(variant, data):
    Xs, Xt, new = data
    A = textbook_metric(variant, Xs, Xt)
    adapter = variant(t=T, reg=REG, unit=1.0, **VARIANTS[variant]).fit(Xs, X_target=Xt)
    np.testing.assert_allclose(adapter.metric_, A, atol=1e-6)
    X = np.vstack([Xs, new])
    Z = np.vstack([adapter.transform(Xs, "source"), adapter.transform(new, "target")])
    np.testing.assert_allclose(Z @ Z.T, X @ A @ X.T, atol=1e-4)
    adapter.set_params(mode="map").fit(Xs, X_target=Xt)
    expected = (X - Xs.mean(axis=0)) @ A + Xt.mean(axis=0)
    np.testing.assert_allclose(adapter.transform(X, "source"), expected, atol=1e-5)
    np.testing.assert_array_equal(adapter.transform(new, "target"), new)


@pytest.mark.parametrize("variant", VARIANTS)
def test_the_pipeline_in_the_rows_span_keeps_the_kernel_with_new_rows(variant, data):
    Xs, Xt, new = data
    pipeline = m.AdaptedClassifier(variant(t=T, reg=REG, **VARIANTS[variant]))
    pipeline.fit(Xs, np.arange(len(Xs)) % 2, X_target=Xt)
    assert isinstance(pipeline.reducer_, RowSpan) == (Xs.shape[1] == 30)
    source, target, scaled = (pipeline.scaler_.transform(X, "source") for X in data)
    A = textbook_metric(variant, source, target)
    Zs, Z = pipeline.embed(Xs, "source"), pipeline.embed(new, "target")
    np.testing.assert_allclose(Z @ Zs.T, scaled @ A @ source.T, atol=1e-3)
    np.testing.assert_allclose(np.sum(Z**2, axis=1), np.diag(scaled @ A @ scaled.T), rtol=1e-5)


@pytest.mark.parametrize("adapter", [m.GCA(0.5, 1e-10, "map"), m.CORAL(1e-10)], ids=repr)
def test_the_source_gets_the_targets_mean_and_covariance(adapter):
    Xs, Xt = np.random.default_rng(1).normal(size=(2, 50, 4)).cumsum(axis=1)
    mapped = adapter.fit_transform(Xs, X_target=Xt)
    np.testing.assert_allclose(mapped.mean(axis=0), Xt.mean(axis=0))
    np.testing.assert_allclose(np.cov(mapped.T), np.cov(Xt.T), atol=1e-4)


def test_coral_is_its_formula(data):
    Xs, Xt, new = data
    As, At = (np.cov(X.T) + REG * np.eye(X.shape[1]) for X in (Xs, Xt))
    expected = (new - Xs.mean(axis=0)) @ linalg.inv(linalg.sqrtm(As)) @ linalg.sqrtm(At)
    mapped = m.CORAL(REG, unit=1.0).fit(Xs, X_target=Xt).transform(new, "source")
    np.testing.assert_allclose(mapped, expected + Xt.mean(axis=0), atol=1e-9)


@pytest.mark.parametrize("axes_of", ["source", "target", "joint"])
def test_the_projections_are_pca(axes_of, data):
    Xs, Xt, new = data
    rows = {"source": Xs, "target": Xt, "joint": np.vstack([Xs, Xt])}[axes_of]
    Z = m.PCAProjection(3, axes_of).fit(Xs, X_target=Xt).transform(new)
    np.testing.assert_allclose(Z, PCA(3).fit(rows).transform(new), atol=1e-9)


def test_the_row_span_keeps_distances_to_fitted_rows(data):
    Xs, Xt, new = data
    span, fitted = RowSpan().fit(Xs, X_target=Xt), np.vstack([Xs, Xt, 0 * Xs[:1]])
    distances = cdist(span.transform(new), span.transform(fitted))
    np.testing.assert_allclose(distances, cdist(new, fitted))
    assert span.transform(new).shape[1] <= len(fitted)


@pytest.mark.parametrize(
    ("name", "value"), [("t", 1.5), ("reg", 0), ("mode", "maps"), ("gamma", -1), ("k", 0)]
)
def test_a_value_out_of_range_is_refused_by_name(name, value):
    with pytest.raises(InputError, match=rf"\b{name}\b"):
        m.CascadedGCA3(**{name: value}).fit(np.eye(3), X_target=np.eye(3))
