import numpy as np
import pytest
from scipy import integrate, stats

from raydax.errors import InputError
from raydax.geometry import tiles
from raydax.geometry.hellinger import maximal_smoothing, squared_hellinger_distance


def normal(rows, columns, seed):
    return np.random.default_rng(seed).normal(size=(rows, columns))


def test_the_bandwidth_is_terrells_in_one_dimension():
    assert maximal_smoothing(500, 1) ** 0.5 == pytest.approx(1.144 * 500**-0.2, rel=1e-3)


@pytest.mark.parametrize("gap", [0.0, 1.0, 2.0, 4.0, 40.0])
def test_two_gaussians_give_the_closed_form(gap):
    distance = squared_hellinger_distance(
        normal(1500, 2, 0), normal(1200, 2, 1) + np.array([gap, 0])
    )
    assert distance == pytest.approx(2 - 2 * np.exp(-(gap**2) / 8), abs=0.07)


def test_skewed_densities_give_the_integral():
    p, q = stats.gamma(4), stats.norm(6, 1.5)
    truth = integrate.quad(lambda x: (p.pdf(x) ** 0.5 - q.pdf(x) ** 0.5) ** 2, -10, 40)[0]
    distance = squared_hellinger_distance(p.rvs(2000, random_state=0), q.rvs(2000, random_state=1))
    assert distance == pytest.approx(truth, abs=0.04)


@pytest.mark.parametrize("cells", [1, tiles.STRIP_CELLS])
def test_the_papers_form_is_its_formula_on_scipys_densities(cells, monkeypatch):
    monkeypatch.setattr(tiles, "STRIP_CELLS", cells)
    source, target = normal(70, 3, 0) @ normal(3, 3, 2), 2 * normal(50, 3, 1) + 1
    p, q = (stats.gaussian_kde(X.T, maximal_smoothing(*X.shape) ** 0.5) for X in (source, target))
    ratios = [p(X.T) / (p(X.T) + q(X.T)) for X in (source, target)]
    expected = sum(np.mean((T**0.5 - (1 - T) ** 0.5) ** 2) for T in ratios)
    distance = squared_hellinger_distance(
        source, target, smoothing=1, shape="full", leave_one_out=False
    )
    assert distance == pytest.approx(expected, rel=2e-3)


def test_the_papers_form_saturates_in_twenty_dimensions_and_the_default_does_not():
    source, target = normal(400, 20, 0), normal(400, 20, 1)
    assert squared_hellinger_distance(source, target, smoothing=1, leave_one_out=False) > 1.8
    assert squared_hellinger_distance(source, target) < 0.05
    assert squared_hellinger_distance(source, target + 1) > 0.3


@pytest.mark.parametrize("factor", [1e-6, 1e6])
def test_order_unit_and_offset_do_not_matter(factor):
    source, target = normal(60, 4, 0), normal(40, 4, 1) + 1
    moved = squared_hellinger_distance(factor * (target + 100), factor * (source + 100))
    assert moved == pytest.approx(squared_hellinger_distance(source, target))


@pytest.mark.parametrize("shape", ["isotropic", "full"])
def test_a_rotation_does_not_matter_to_invariant_shapes(shape):
    source, target, turn = normal(60, 3, 0) * [1, 2, 5], normal(40, 3, 1), normal(3, 3, 2)
    turn = np.linalg.qr(turn).Q
    assert squared_hellinger_distance(source @ turn, target @ turn, shape=shape) == pytest.approx(
        squared_hellinger_distance(source, target, shape=shape)
    )


def test_single_and_constant_rows():
    assert squared_hellinger_distance(np.ones((5, 2)), np.ones((5, 2))) == pytest.approx(0)
    assert squared_hellinger_distance([[0, 0]], [[1, 1]]) == pytest.approx(2)


@pytest.mark.parametrize(
    ("target", "options", "message"),
    [
        ([[1.0]], {}, "2 columns and the target 1"),
        ([[1.0, np.nan]], {}, "target holds NaN"),
        ([], {}, "rows × features"),
        ([["a", "b"]], {}, "array of numbers"),
        ([[1.0, 2.0]], {"shape": "ful"}, "Did you mean 'full'"),
        ([[1.0, 2.0]], {"smoothing": 0}, "above 0"),
    ],
)
def test_bad_input_is_refused(target, options, message):
    with pytest.raises(InputError, match=message):
        squared_hellinger_distance(normal(5, 2, 0), target, **options)
