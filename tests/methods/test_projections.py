import numpy as np
import pytest
from sklearn.decomposition import PCA

from raydax.errors import InputError
from raydax.geometry import tiles
from raydax.geometry.hellinger import SHAPES, Bandwidth
from raydax.geometry.moments import spread_rows
from raydax.methods.learners import RBFSVM
from raydax.methods.memo import Memo
from raydax.methods.pairwise import leading_axes
from raydax.methods.projections import DIP, DIPCC, SIE, SIECC, projection_objective

METHODS = [DIP, DIPCC, SIE, SIECC]


def shifted_nuisance(rows=150):
    """Feature 0 is the class. Feature 1 follows it in the source, and is far off in the target."""
    rng, y = np.random.default_rng(0), np.arange(rows) % 2
    Xs, Xt = rng.normal(size=(2, rows, 6)) * [0.4, 0.4, 0.7, 0.3, 0.3, 0.3]
    Xs[:, 0] += 4 * y - 2
    Xt[:, 0] += 4 * y - 2
    Xs[:, 1] += 2 * y - 1
    Xt[:, 1] += 6
    return Xs, y, Xt


def accuracy(adapter, Xs, y, Xt):
    Zs = adapter.fit_transform(Xs, y, X_target=Xt)
    return np.mean(RBFSVM(width=0.1).fit(Zs, y).predict(adapter.transform(Xt)) == y)


@pytest.mark.parametrize("clustered", [False, True])
@pytest.mark.parametrize(
    "measure", [0.7, Bandwidth(1.0, leave_one_out=False), *(Bandwidth(2.0, s) for s in SHAPES)]
)
def test_gradients_match_finite_differences(measure, clustered, monkeypatch):
    monkeypatch.setattr(tiles, "STRIP_CELLS", 1)  # three strips, one of them across both domains
    rng = np.random.default_rng(0)
    X, basis = rng.normal(size=(75, 5)), np.linalg.qr(rng.normal(size=(5, 3))).Q
    X[40:] = 1.5 * X[40:] + 0.5
    groups = np.arange(40) % 3 if clustered else None
    objective = projection_objective(X, 40, basis, measure, groups, 0.5)
    steps = 1e-5 * np.eye(15).reshape(15, 5, 3)
    slopes = [(objective(basis + h)[0] - objective(basis - h)[0]) / 2e-5 for h in steps]
    np.testing.assert_allclose(objective(basis)[1].ravel(), slopes, atol=1e-8, rtol=0)


@pytest.mark.parametrize("method", METHODS)
def test_a_shifted_nuisance_is_projected_away(method):
    data = shifted_nuisance()
    assert accuracy(method(dim=2, steps=0, max_gap=None), *data) < 0.7
    assert accuracy(method(dim=2, steps=30, max_gap=None), *data) > 0.98


@pytest.mark.parametrize("method", [DIPCC, SIECC])
def test_clustering_draws_the_classes_together(method):
    Xs, y, Xt = shifted_nuisance()

    within = sum(np.cov(Xs[y == label].T) for label in (0, 1))

    def spread(clustering):
        basis = (
            method(dim=2, steps=60, clustering=clustering, max_gap=None)
            .fit(Xs, y, X_target=Xt)
            .basis_
        )
        return np.trace(basis.T @ within @ basis)

    least = np.linalg.eigvalsh(within)[:2].sum()
    assert spread(1e6) == pytest.approx(least, rel=0.02)
    assert spread(0) > 1.3 * least


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("factor", [1e-6, 1e6])
def test_unit_and_offset_do_not_matter(method, factor):
    Xs, y, Xt = shifted_nuisance(60)
    plain = method(dim=2).fit(Xs, y, X_target=Xt)
    moved = method(dim=2).fit(factor * (Xs + 1000), y, X_target=factor * (Xt + 1000))
    np.testing.assert_allclose(moved.basis_, plain.basis_, atol=1e-4)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("rank", [0, 3])
def test_dim_is_capped_at_the_rank(method, rank):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(30, rank)) @ rng.normal(size=(rank, 100)) + 0.1
    adapter = method(max_gap=None).fit(X[:20], rng.random((20, 2)), X_target=X[20:])
    assert adapter.dim_ == max(rank, 1)
    np.testing.assert_allclose(adapter.basis_.T @ adapter.basis_, np.eye(adapter.dim_), atol=1e-6)


@pytest.mark.parametrize("rank", [250, 5])
def test_the_quick_axes_are_the_principal_ones(rank):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, rank)) @ rng.normal(size=(rank, 250)) + 3
    axes = leading_axes(X.astype(np.float32), 10)
    expected = PCA(min(rank, 10), svd_solver="full").fit(X).components_.T
    np.testing.assert_allclose(np.abs(axes.T @ expected), np.eye(min(rank, 10)), atol=1e-3)


def test_a_large_domain_is_sampled_with_its_labels(monkeypatch):
    monkeypatch.setattr(SIECC, "max_rows", 100)
    Xs, y, Xt = shifted_nuisance(5000)
    rows = spread_rows(5000, 100)
    whole = SIECC(dim=2).fit(Xs, y, X_target=Xt)
    sample = SIECC(dim=2).fit(Xs[rows], y[rows], X_target=Xt[rows])
    np.testing.assert_array_equal(whole.basis_, sample.basis_)


def test_the_disagreement_rule_picks_the_dimension():
    rng = np.random.default_rng(0)
    Xs, Xt = rng.normal(size=(2, 1000, 6)) * [[[9, 7, 4, 0.1, 3.5, 1]], [[9, 7, 0.1, 4, 3.5, 1]]]
    assert DIP(dim=6, dim_rule="disagreement").fit(Xs, X_target=Xt).dim_ == 3


def test_fits_share_their_work_and_the_memo_changes_nothing():
    Xs, y, Xt = shifted_nuisance()
    with Memo().in_use():
        first, second, other = (SIECC(2, smoothing=s).fit(Xs, y, X_target=Xt) for s in (1, 1, 5))
    assert first.basis_ is second.basis_
    np.testing.assert_array_equal(
        other.basis_, SIECC(2, smoothing=5).fit(Xs, y, X_target=Xt).basis_
    )


@pytest.mark.parametrize(
    "setting", [{"dim": 0}, {"steps": -1}, {"dim_rule": "auto"}, {"shape": "x"}, {"clustering": -1}]
)
def test_a_bad_parameter_is_named(setting):
    Xs, y, Xt = shifted_nuisance(20)
    with pytest.raises(InputError, match=next(iter(setting))):
        SIECC(**setting).fit(Xs, y, X_target=Xt)
