"""The baselines against their papers' formulas, written out in full."""

import numpy as np
import pytest
from scipy import integrate, linalg, optimize
from scipy.spatial.distance import cdist, pdist
from sklearn.decomposition import PCA
from sklearn.linear_model import orthogonal_mp
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import scale

from raydax import methods as m
from raydax.data.benchmarks import load_benchmark
from raydax.geometry.dictionaries import ridge_step, sparse_codes
from raydax.geometry.graphs import normalised_adjacency
from raydax.geometry.grassmann import flow_between, flow_factor
from raydax.geometry.kernels import unit_rows
from raydax.geometry.weighting import minimise_quadratic
from raydax.methods.registry import build_pipeline
from raydax.spec.space import load_space

rng = np.random.default_rng(0)
Xs = rng.normal(size=(30, 7)) @ rng.normal(size=(7, 7))
Xt = rng.normal(size=(24, 7)) @ rng.normal(size=(7, 7)) + 1
ys = np.arange(30) % 3

# Table 1 of Baktashmotlagh, Harandi, Lovell and Salzmann (2014), no adaptation, 1-NN.
PUBLISHED_1NN = {
    "amazon": {"caltech": 26.0, "dslr": 25.5, "webcam": 29.8},
    "caltech": {"amazon": 23.7, "dslr": 25.5, "webcam": 25.8},
    "webcam": {"amazon": 23.0, "caltech": 20.0, "dslr": 59.2},
}


def adapted(adapter, y=ys):
    adapter.fit(Xs, y, X_target=Xt)
    return np.vstack([adapter.transform(Xs, "source"), adapter.transform(Xt, "target")])


def centred():
    return np.vstack([Xs - Xs.mean(axis=0), Xt - Xt.mean(axis=0)])


def geodesic_projector(dim):
    """t → Φ(t) Φ(t)ᵀ, by the Grassmannian's logarithm and a matrix exponential."""
    Ps, Pt = (PCA(dim).fit(X).components_.T for X in (Xs, Xt))
    U, tangents, Vt = np.linalg.svd(Pt @ np.linalg.inv(Ps.T @ Pt) - Ps, full_matrices=False)
    velocity = (U * np.arctan(tangents)) @ Vt

    def projector(t):
        basis = linalg.expm(t * (velocity @ Ps.T - Ps @ velocity.T)) @ Ps
        return basis @ basis.T

    np.testing.assert_allclose(projector(1), Pt @ Pt.T, atol=1e-9)
    return projector


@pytest.mark.parametrize("dim", [2, 5, 7], ids=["apart", "some zero angles", "all zero angles"])
def test_gfk_is_the_integral_and_gfs_the_mean_over_the_geodesic(dim):
    projector, X = geodesic_projector(dim), centred()
    Z = adapted(m.GFK(dim))
    np.testing.assert_allclose(Z @ Z.T, X @ integrate.quad_vec(projector, 0, 1)[0] @ X.T, atol=1e-7)
    Z = adapted(m.GFS(dim, points=4))
    mean = np.mean([projector(t) for t in np.linspace(0, 1, 4)], axis=0)
    np.testing.assert_allclose(Z @ Z.T, X @ mean @ X.T, atol=1e-7)


def test_the_flow_between_perpendicular_lines():
    factor = flow_factor(flow_between(np.eye(2)[:, :1], np.eye(2)[:, 1:]))
    np.testing.assert_allclose(np.abs(factor @ factor.T), [[0.5, 1 / np.pi], [1 / np.pi, 0.5]])


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("labels", [None, ys, Xs[:, :2]], ids=["tca", "classes", "outputs"])
def test_tca_solves_the_papers_eigenproblem(kernel, labels):
    X, n, rows = np.vstack([Xs, Xt]), len(Xs), len(Xs) + len(Xt)
    H = np.eye(rows) - 1 / rows
    K = X @ X.T
    if kernel == "rbf":
        K = np.exp(-cdist(X, X, "sqeuclidean") / np.median(pdist(X, "sqeuclidean")))
    K = H @ K @ H * rows / np.trace(H @ K @ H)
    signs = np.where(np.arange(rows) < n, 1 / n, -1 / len(Xt))
    kept, L, adapter = np.eye(rows), np.outer(signs, signs), m.TCA(3, 0.5, kernel, whiten=True)
    if labels is not None:
        adapter = m.SSTCA(3, 0.5, gamma=0.3, locality=50, k=4, kernel=kernel)
        Y = np.eye(3)[ys]
        if labels.ndim == 2:
            Y = (labels - labels.mean(axis=0)) / np.sqrt(labels.var(axis=0).sum())
        kept = 0.7 * kept + 0.3 * linalg.block_diag(Y @ Y.T, np.zeros((rows - n, rows - n)))
        L = L + 50 * (np.eye(rows) - normalised_adjacency(H @ X, 4).toarray()) / rows**2
    W = linalg.eigh(K @ H @ kept @ H @ K, K @ L @ K + 0.5 * np.eye(rows))[1][:, :-4:-1]
    expected, Z = K @ W / (K @ W).std(axis=0), adapted(adapter, labels)
    np.testing.assert_allclose(Z * np.sign(Z[0] * expected[0]), expected, atol=1e-5)


def test_the_landmark_programme_reaches_a_general_solvers_minimum():
    matrix = np.exp(-cdist(Xs, Xs, "sqeuclidean") / 50)
    linear = len(Xs) * np.exp(-cdist(Xs, Xt, "sqeuclidean") / 50).mean(axis=1)

    def cost(w):
        return w @ matrix @ w / 2 - linear @ w

    sums = optimize.LinearConstraint(np.eye(3)[ys].T, 10, 10)
    best = optimize.minimize(
        cost, np.ones(30), bounds=[(0, None)] * 30, constraints=sums, tol=1e-10
    )
    weights = minimise_quadratic(matrix, linear, ys, 500)
    np.testing.assert_allclose(weights, best.x, atol=1e-2)
    np.testing.assert_allclose(np.bincount(ys, weights), 10)
    early = minimise_quadratic(matrix, linear, ys, 40)
    assert cost(early) - best.fun < 0.01 * (cost(np.ones(30)) - best.fun)


def test_sparse_codes_are_orthogonal_matching_pursuit():
    atoms = unit_rows(Xt[:12])
    expected = orthogonal_mp(atoms.T, Xs.T, n_nonzero_coefs=3).T
    np.testing.assert_allclose(sparse_codes(Xs, atoms, 3), expected, atol=1e-5)


def test_dlda_has_the_products_of_its_concatenated_reconstructions():
    adapter = m.DLDA(atoms=5, sparsity=2, steps=3, reg=1.0)
    Z, (source, target) = adapted(adapter), np.split(centred(), [len(Xs)])
    path = [adapter.dictionaries_[0]]
    for _ in range(3):
        path.append(ridge_step(target, path[-1], 2, 1.0))
    residuals = [np.linalg.norm(target - sparse_codes(target, D, 2) @ D) for D in path]
    assert np.all(np.diff(residuals) < 0)
    codes = np.vstack([sparse_codes(source, path[0], 2), sparse_codes(target, path[-1], 2)])
    literal = np.hstack([codes @ dictionary for dictionary in path]) / 2
    np.testing.assert_allclose(Z @ Z.T, literal @ literal.T, atol=1e-8)


def test_the_nearest_neighbour_matches_the_published_row(data_dir):
    office = load_benchmark("office-caltech10", data_dir)
    setting = load_space("none-1nn").default()
    for source_name, row in PUBLISHED_1NN.items():
        for target_name, published in row.items():
            source, target = office.domains[source_name], office.domains[target_name]
            pipeline = build_pipeline(setting, "classification", office.scaling)
            pipeline.fit_stages(source.features, source.labels, target.features)
            predicted = pipeline.predict_rows(target.features)
            accuracy = 100 * np.mean(predicted == target.labels)
            if (source_name, target_name) != ("webcam", "caltech"):
                assert accuracy == pytest.approx(published, abs=0.1)
                continue
            # This pair is two rows short of the paper, in scikit-learn's hands too.
            assert accuracy == pytest.approx(published, abs=0.15)
            theirs = KNeighborsClassifier(1).fit(scale(source.features), source.labels)
            np.testing.assert_array_equal(predicted, theirs.predict(scale(target.features)))
