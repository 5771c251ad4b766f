import numpy as np
import pytest
from scipy import linalg

from raydax.geometry import grassmann


def random_basis(rows, columns, seed=0):
    return np.linalg.qr(np.random.default_rng(seed).normal(size=(rows, columns))).Q


def rayleigh(matrix):
    return lambda basis: (np.trace(basis.T @ matrix @ basis), 2 * matrix @ basis)


@pytest.mark.parametrize("angle", [0.0, 0.1, 0.8])
def test_a_geodesic_stays_orthonormal_and_turns_by_the_angle(angle):
    basis = random_basis(5, 3)  # a tangent here has rank 2, below the dimension
    moved = grassmann.geodesic(basis, grassmann.tangent(basis, random_basis(5, 3, 1)))(angle)
    np.testing.assert_allclose(moved.T @ moved, np.eye(3), atol=1e-12)
    assert linalg.subspace_angles(basis, moved).max() == pytest.approx(angle, abs=1e-7)


def test_descent_finds_the_lowest_eigenvectors():
    vectors = random_basis(20, 20)
    objective = rayleigh((vectors * np.arange(1, 21)) @ vectors.T)
    found = grassmann.minimise(objective, random_basis(20, 3, 1), 60)
    assert linalg.subspace_angles(found, vectors[:, :3]).max() < 5e-3


def test_every_step_lowers_the_value():
    objective = rayleigh(np.diag(np.geomspace(1, 100, 15)))
    values = [objective(grassmann.minimise(objective, random_basis(15, 2), n))[0] for n in range(9)]
    assert np.all(np.diff(values) < 0)


def test_the_whole_space_cannot_move():
    basis = random_basis(4, 4)
    np.testing.assert_array_equal(
        grassmann.minimise(rayleigh(np.diag([1.0, 2, 3, 4])), basis, 5), basis
    )


def test_the_disagreement_rule_stops_where_the_domains_part():
    joint = np.eye(12)
    source, target = joint[:, [0, 1, 2, 8, 9, 3]], joint[:, [0, 1, 2, 10, 11, 3]]
    assert grassmann.disagreement_dimension(source, target, joint, 10) == 4
    assert grassmann.disagreement_dimension(source, target, joint, 2) == 2
    assert grassmann.disagreement_dimension(source, joint, joint, 10) == 6
