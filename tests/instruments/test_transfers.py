"""The mathematics, against truths that are known."""

import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.preprocessing import StandardScaler

from raydax.geometry import transfers


def test_slopes_undo_other_units():
    ours = np.random.default_rng(0).normal(size=(9, 3))
    theirs = ours * [1000, 1, -2] + [5, 0, 1]
    assert np.allclose(transfers.slopes(ours[:4], theirs[:4], 10).apply(theirs), ours)


def test_piecewise_undoes_a_shift_of_the_wavelengths_that_an_offset_cannot(lab, standards):
    pair = standards.measured().to_numpy(), standards.measured(shift=3, seed=1).to_numpy()
    offset, piecewise = (
        np.abs(fit(*pair).apply(lab.measured(shift=3).to_numpy()) - lab.measured()).mean(axis=None)
        for fit in (transfers.offset, transfers.piecewise)
    )
    assert piecewise < offset / 4


def test_direct_standardisation_is_a_ridge():
    ours, theirs, new = np.random.default_rng(0).normal(size=(3, 6, 9))
    z = StandardScaler().fit(theirs).transform
    expected = Ridge(0.1 * 9).fit(z(theirs), ours[:, :4]).predict(z(new))
    assert np.allclose(transfers.direct(ours[:, :4], theirs, 0.1).apply(new), expected)


@pytest.mark.parametrize("rows", [12, 200])
def test_the_filter_is_the_conditional_mean(rows):
    rng = np.random.default_rng(0)
    X, misses, new = (rng.normal(size=(n, 20)) * np.arange(1, 21) for n in (rows, 5, 4))
    signal, N = transfers.Variation.of(X), np.cov(misses.T)
    S, N = signal.axes.T @ signal.axes + np.diag(signal.rest), (N + np.diag(np.diag(N))) / 2
    assert np.allclose(np.diag(S), X.var(axis=0, ddof=1))
    expected = X.mean(axis=0) + (new - X.mean(axis=0)) @ np.linalg.solve(S + N, S)
    assert np.allclose(transfers.wiener(signal, misses, False).apply(new), expected, atol=1e-5)


def test_kennard_stone_takes_the_ends_and_then_the_gaps():
    points = np.array([[4.0], [0], [1], [10], [7.5], [4]])
    chosen = points[transfers.kennard_stone(points, 6), 0]
    assert [*sorted(chosen[:2]), *chosen[2:]] == [0, 10, 4, 7.5, 1, 4]


def test_a_spectrum_is_told_from_columns_that_merely_go_together(lab):
    rng = np.random.default_rng(0)
    assert transfers.is_spectrum(lab.measured().to_numpy())
    assert not transfers.is_spectrum(rng.normal(size=(80, 1)) + rng.normal(0, 0.1, (80, 40)))
