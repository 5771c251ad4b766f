import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import linalg

from raydax.geometry import spd

steps = st.floats(0, 1)


@st.composite
def matrices(draw):
    """Two SPD matrices and an invertible one, all of condition under 100."""
    size, rng = draw(st.integers(1, 8)), np.random.default_rng(draw(st.integers(0, 2**32)))
    U, V, W = np.linalg.qr(rng.normal(size=(3, size, size))).Q
    a, b, c = 10 ** rng.uniform(-1, 1, (3, size))
    return (U * a) @ U.T, (V * b) @ V.T, (W * c) @ U


def assert_close(actual, expected):
    np.testing.assert_allclose(actual, expected, atol=1e-7 * np.abs(expected).max())


@given(matrices(), st.floats(-2, 2))
def test_powers_match_scipy(drawn, exponent):
    P = drawn[0]
    assert_close(spd.power(P, 0.5), linalg.sqrtm(P))
    assert_close(spd.power(P, exponent), linalg.fractional_matrix_power(P, exponent))


@given(matrices(), steps)
def test_the_geodesic_has_its_ends_and_its_closed_form(drawn, t):
    P, Q, _ = drawn
    assert_close(spd.geodesic(P, Q, 0), P)
    assert_close(spd.geodesic(P, Q, 1), Q)
    assert_close(spd.geodesic(P, Q, t), P @ linalg.expm(t * linalg.logm(linalg.solve(P, Q))))


@given(matrices(), steps)
def test_the_geodesic_commutes_with_reversal_congruence_and_inversion(drawn, t):
    P, Q, M = drawn
    point = spd.geodesic(P, Q, t)
    assert_close(spd.geodesic(Q, P, 1 - t), point)
    assert_close(spd.geodesic(M @ P @ M.T, M @ Q @ M.T, t), M @ point @ M.T)
    assert_close(spd.geodesic(linalg.inv(P), linalg.inv(Q), t), linalg.inv(point))


@given(matrices(), steps)
def test_the_factors_give_every_point_and_the_midpoint_solves_the_riccati_equation(drawn, t):
    B, At, _ = drawn
    values, P = spd.inverse_geodesic_factors(B, At)
    assert_close((P * values**t) @ P.T, spd.geodesic(linalg.inv(B), At, t))
    A = (P * values**0.5) @ P.T
    assert_close(A @ B @ A, At)


def test_a_singular_matrix_has_a_real_root():
    matrix = np.outer([1.0, 2, 3], [1.0, 2, 3])
    root = spd.power(matrix, 0.5)
    assert_close(root @ root, matrix)
