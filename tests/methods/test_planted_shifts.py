"""Each method undoes a shift of the kind that it is made for, where doing nothing fails."""

import numpy as np
import pytest
from scipy import linalg

from raydax import methods as m

ROWS = 300
LABELS = np.arange(ROWS) % 2
SIGNS = 2.0 * LABELS - 1


def noise(seed, columns):
    return np.random.default_rng(seed).normal(size=(2, ROWS, columns))


def accuracy(adapter, Xs, Xt, learner=None):
    model = m.AdaptedClassifier(adapter, learner, scaler=m.Scaler("none"))
    return model.fit(Xs, LABELS, X_target=Xt).score(Xt, LABELS)


def assert_undone(adapter, Xs, Xt, learner=None):
    assert accuracy(m.NoAdaptation(), Xs, Xt, learner) < 0.75
    assert accuracy(adapter, Xs, Xt, learner) > 0.92


MAP = {"mode": "map", "t": 0.5, "reg": 1e-4}


@pytest.mark.parametrize(
    "adapter",
    [
        m.CORAL(reg=1e-4),
        m.GCA(**MAP),
        m.GCA2(**MAP),
        m.GCA3(**MAP),
        m.CascadedGCA2(gamma=0.1, **MAP),
        m.CascadedGCA3(**MAP),
    ],
    ids=lambda adapter: type(adapter).__name__,
)
def test_aligning_covariances_undoes_a_stretch(adapter):
    Xs, Xt = noise(0, 4) * [0.3, 1, 1, 1] + np.outer(SIGNS, [1, 0, 0, 0])
    stretch = linalg.block_diag([[1, 1.8], [1.8, 4]], np.eye(2))
    assert_undone(adapter, Xs, Xt @ stretch, m.Ridge(1e-6))


@pytest.mark.parametrize(
    "adapter",
    [m.SubspaceAlignment(1), m.GFS(1), m.GFK(1)],
    ids=lambda adapter: type(adapter).__name__,
)
def test_subspace_methods_follow_a_turned_subspace(adapter):
    """The classes' axis turns by 70°, and the target gains noise along the source's old one."""
    turned = np.array([np.cos(1.22), np.sin(1.22), 0])
    across = np.array([turned[1], -turned[0], 0])
    Xs, Xt = 0.1 * noise(1, 3)
    Xs += np.outer(SIGNS, [1, 0, 0])
    Xt += np.outer(SIGNS, turned) + 0.85 * np.outer(np.sign(noise(2, 1)[0]), across)
    assert_undone(adapter, Xs, Xt)


@pytest.mark.parametrize("axes_of", ["source", "target", "joint"])
def test_pca_drops_a_faint_cue_that_the_target_reverses(axes_of):
    Xs, Xt = noise(3, 2) * [0.5, 0.005]
    Xs += np.outer(SIGNS, [1, 0.1])
    Xt += np.outer(SIGNS, [1, -0.1])
    assert_undone(m.PCAProjection(1, axes_of), Xs, Xt, m.LinearSVM(C=100))


@pytest.mark.parametrize(
    "adapter",
    [m.TCA(1, mu=1e-3), m.TCA(1, 1e-3, "rbf", 30), m.SSTCA(1, mu=1e-3, locality=0.01)],
    ids=["linear", "rbf", "sstca"],
)
def test_tca_drops_the_direction_in_which_the_means_differ(adapter):
    Xs, Xt = 0.3 * noise(4, 3) + np.outer(SIGNS, [1, 0.7, 0])
    Xt[:, 1] += 5
    assert accuracy(m.PCAProjection(1), Xs, Xt) < 0.75
    assert_undone(adapter, Xs, Xt)


def test_sstca_finds_labels_in_a_direction_of_little_variance():
    Xs, Xt = noise(5, 3) * [0.2, 1.5, 1.5] + np.outer(SIGNS, [1, 0, 0])
    assert accuracy(m.TCA(1), Xs, Xt) < 0.75
    assert accuracy(m.SSTCA(1, gamma=0.9, mu=10), Xs, Xt) > 0.92


def test_landmarks_leave_out_source_rows_that_mislead():
    Xs, Xt = 0.3 * noise(6, 4) + np.outer(SIGNS, [1, 0, 0, 0])
    far = np.arange(ROWS) < 0.7 * ROWS
    Xs[far] = Xs[far] * [-1, 1, 1, 1] + [0, 4, 0, 0]
    assert_undone(m.Landmarks(3), Xs, Xt)
    weights = m.Landmarks(3, rest_weight=0.25).fit(Xs, LABELS, X_target=Xt).weights_
    assert np.mean(weights[far] == 0.25) > 0.95
    assert np.mean(weights[~far] == 1) > 0.6


def test_dlda_follows_atoms_that_turn():
    """Each class lies along a line through the origin, and the target's lines are turned."""
    lengths = np.where(np.arange(ROWS) % 4 < 2, 1, -1) * (1 + np.arange(ROWS) % 3)
    source_lines = np.eye(4)[:2]
    target_lines = np.array([[0.1, 0, 1, 0], [0, 0.1, 0, 1]])
    Xs, Xt = 0.02 * noise(7, 4)
    Xs += lengths[:, None] * source_lines[LABELS]
    Xt += lengths[:, None] * target_lines[LABELS]
    Xt[:, :2] += 0.3 * noise(8, 2)[0]
    learner, unmoved = m.RBFSVM(width=0.3), m.DLDA(atoms=2, sparsity=1, steps=1, reg=1e6)
    assert accuracy(unmoved, Xs, Xt, learner) < 0.75
    assert_undone(m.DLDA(atoms=2, sparsity=1, steps=10, reg=0.1), Xs, Xt, learner)
