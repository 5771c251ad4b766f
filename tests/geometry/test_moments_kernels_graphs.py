import numpy as np
import pytest
from scipy import linalg
from scipy.sparse.csgraph import laplacian
from scipy.spatial.distance import cdist, pdist
from sklearn.decomposition import PCA
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.neighbors import NearestNeighbors, kneighbors_graph

from raydax.geometry import graphs, kernels, moments

A, B = np.random.default_rng(0).normal(size=(2, 40, 6)) * np.arange(1, 7)


@pytest.fixture(autouse=True, params=[50, moments.BLOCK_CELLS], ids=["blocks", "whole"])
def block_size(request, monkeypatch):
    monkeypatch.setattr(moments, "BLOCK_CELLS", request.param)


def test_moments_survive_a_large_offset():
    np.testing.assert_allclose(moments.covariance(A + 1e8), np.cov(A.T), atol=1e-6)
    variances = moments.column_variances(A + 1e8, A.mean(axis=0) + 1e8)
    np.testing.assert_allclose(variances, A.var(axis=0), atol=1e-6)
    assert not moments.covariance(A[:1]).any()


@pytest.mark.parametrize(("X", "rank"), [(A, 6), (A.T, 5), (np.hstack([A, A]), 6)])
def test_principal_axes_are_pca_cut_at_the_rank(X, rank):
    axes, pca = moments.principal_axes(X[:2], X[2:]), PCA(rank).fit(X)
    np.testing.assert_allclose(axes.mean, pca.mean_)
    np.testing.assert_allclose(axes.variances, pca.explained_variance_)
    np.testing.assert_allclose(axes.vectors, pca.components_.T, atol=1e-9)


@pytest.mark.parametrize("shape", [(7, 3), (3, 7)])
def test_constant_rows_have_one_axis_of_no_variance(shape):
    axes = moments.principal_axes(np.full(shape, 0.1))
    np.testing.assert_allclose(axes.variances, [0], atol=1e-30)
    assert np.linalg.norm(axes.vectors) == pytest.approx(1)


def test_spread_rows_are_distinct_ordered_and_repeatable():
    rows = moments.spread_rows(1000, 50)
    assert len(rows) == 50
    assert np.all(np.diff(rows) > 0)
    assert rows[-1] > 500
    np.testing.assert_array_equal(moments.spread_rows(1000, 50), rows)
    np.testing.assert_array_equal(moments.spread_rows(3, 50), [0, 1, 2])


def test_distances_and_the_kernel():
    np.testing.assert_allclose(kernels.squared_distances(A, B), cdist(A, B, "sqeuclidean"))
    np.testing.assert_allclose(kernels.gaussian_kernel(A, B, 40), rbf_kernel(A, B, gamma=1 / 40))
    np.testing.assert_allclose(
        kernels.unit_rows(np.array([[3.0, 4], [0, 0]])), [[0.6, 0.8], [0, 0]]
    )


def test_the_median_distance_leaves_out_repeated_rows():
    expected = np.median(pdist(A, "sqeuclidean"))
    assert kernels.median_squared_distance(np.vstack([A, A]) + 1e6) == pytest.approx(expected)
    assert kernels.median_squared_distance(np.full((7, 3), 0.1)) == 1


@pytest.mark.parametrize("k", [1, 4])
def test_nearest_rows(k):
    index = NearestNeighbors(n_neighbors=k).fit(B)
    np.testing.assert_array_equal(kernels.nearest_rows(A, B, k), np.sort(index.kneighbors(A)[1]))
    np.testing.assert_array_equal(kernels.nearest_rows(B, None, k), np.sort(index.kneighbors()[1]))


def test_ties_go_to_the_earlier_row_and_k_is_capped():
    assert kernels.nearest_rows(B, np.vstack([B, B]), 1).ravel().tolist() == list(range(len(B)))
    assert kernels.nearest_rows(A[:3], None, 10).tolist() == [[1, 2], [0, 2], [0, 1]]


@pytest.mark.parametrize(
    ("rows", "sigma2", "tolerance"), [(40, 0, 1e-9), (40, 8, 1e-6), (40, 32, 1e-4), (300, 8, 0.03)]
)
def test_the_diffusion_scatter_matches_a_dense_exponential(rows, sigma2, tolerance):
    X = np.random.default_rng(1).normal(size=(rows, 5))
    W = kneighbors_graph(X, 5, metric="cosine").toarray()
    L, adjacency = laplacian(np.maximum(W, W.T), normed=True), graphs.normalised_adjacency(X, 5)
    np.testing.assert_allclose(np.eye(rows) - adjacency.toarray(), L, atol=1e-12)
    inverse = linalg.expm(sigma2 * L / 2)
    expected = X.T @ inverse @ X / np.trace(inverse)
    error = graphs.diffusion_scatter(X, adjacency, sigma2) - expected
    assert np.linalg.norm(error) < tolerance * np.linalg.norm(expected)
