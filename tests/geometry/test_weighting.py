import numpy as np
import pytest
from scipy import optimize, special
from sklearn.metrics.pairwise import rbf_kernel

from raydax.geometry import tiles, weighting
from raydax.geometry.hellinger import Bandwidth, squared_hellinger_distance
from raydax.geometry.mmd import mmd_and_gradient

SOURCES = 40
Z = np.random.default_rng(0).normal(size=(90, 3)) + (np.arange(90) >= SOURCES)[:, None]
EQUAL = np.full(SOURCES, 1 / SOURCES)
UNEQUAL = np.random.default_rng(1).dirichlet(np.full(SOURCES, 3))


def plain_mmd(weights):
    signs = np.append(weights, np.full(50, -1 / 50))
    return signs @ rbf_kernel(Z, gamma=1 / 4) @ signs


@pytest.mark.parametrize("cells", [1, tiles.STRIP_CELLS])
def test_the_mmd_is_its_definition(cells, monkeypatch):
    monkeypatch.setattr(tiles, "STRIP_CELLS", cells)
    assert mmd_and_gradient(Z, SOURCES, 4)[0] == pytest.approx(plain_mmd(EQUAL))


def test_the_weighted_mmd_is_its_definition_but_for_a_constant():
    objective = weighting.weighted_mmd(*weighting.mean_kernels(Z, SOURCES, 4))
    change = objective(UNEQUAL)[0] - objective(EQUAL)[0]
    assert change == pytest.approx(plain_mmd(UNEQUAL) - plain_mmd(EQUAL))


def test_equal_weights_give_the_unweighted_hellinger_distance():
    value = weighting.weighted_hellinger(Z, SOURCES, Bandwidth())(EQUAL)[0]
    assert value == pytest.approx(squared_hellinger_distance(Z[:SOURCES], Z[SOURCES:]))


def test_all_weight_on_one_row_stays_finite():
    weights = np.append(1.0, np.full(SOURCES - 1, 1e-20))
    value, gradient = weighting.weighted_hellinger(Z, SOURCES, Bandwidth())(weights)
    assert 0 < value <= 2
    assert np.isfinite(gradient).all()


@pytest.mark.parametrize("measure", [None, Bandwidth(), Bandwidth(1, "full", False)])
def test_gradients_by_the_weights_match_finite_differences(measure):
    if measure is None:
        objective = weighting.weighted_mmd(*weighting.mean_kernels(Z, SOURCES, 4))
    else:
        objective = weighting.weighted_hellinger(Z, SOURCES, measure)
    steps = 1e-6 * np.eye(SOURCES)
    slopes = [(objective(UNEQUAL + h)[0] - objective(UNEQUAL - h)[0]) / 2e-6 for h in steps]
    np.testing.assert_allclose(objective(UNEQUAL)[1], slopes, atol=1e-7)


def test_a_linear_cost_with_entropy_gives_a_softmax_in_each_group():
    costs, groups = np.random.default_rng(2).random(30), np.repeat([0, 1, 2], [20, 9, 1])
    found = weighting.balanced_weights(lambda b: (b @ costs, costs), groups, 0.3, 100)
    for group, size in enumerate(np.bincount(groups)):
        expected = size * special.softmax(-costs[groups == group] / 0.3)
        np.testing.assert_allclose(found[groups == group], expected, rtol=0.01)


@pytest.mark.parametrize(("bound", "slack"), [(100, 0.8), (2, 0.01), (3, 0), (1, 0)])
def test_matching_weights_solve_the_quadratic_programme(bound, slack):
    among, across = weighting.mean_kernels(Z, SOURCES, 1)
    expected = optimize.minimize(
        lambda w: (w @ among @ w / 2 - SOURCES * across @ w, among @ w - SOURCES * across),
        np.ones(SOURCES),
        jac=True,
        method="SLSQP",
        bounds=optimize.Bounds(0, bound),
        constraints=optimize.LinearConstraint(EQUAL, 1 - slack, 1 + slack),
        options={"ftol": 1e-12, "maxiter": 500},
    ).x
    found = weighting.matching_weights(among, across, bound, slack)
    np.testing.assert_allclose(found, expected, atol=0.02)
