import numpy as np
import pytest
from scipy import special
from sklearn import linear_model
from sklearn.model_selection import LeaveOneOut, cross_val_predict

from raydax.methods.learners import LinearSVM, Ridge
from raydax.methods.learners.base import Context
from raydax.methods.refinement import Refinement, neighbour_means
from raydax.methods.scaling import Scaler


def like_ours(Z, alpha):
    return linear_model.Ridge(alpha * Z.var(axis=0).sum())


def test_ridge_and_its_leave_one_out_equal_scikit_learns():
    rng = np.random.default_rng(0)
    Z, y = rng.normal(3, 2, (30, 5)), rng.normal(size=(30, 2))
    theirs = like_ours(Z, 0.7)
    np.testing.assert_allclose(Ridge(0.7).fit(Z, y).predict(Z), theirs.fit(Z, y).predict(Z))
    np.testing.assert_allclose(
        Ridge(0.7).cross_margins(Z, y, np.arange(30) % 5),
        cross_val_predict(theirs, Z, y, cv=LeaveOneOut()),
    )


def test_two_rounds_equal_refits_that_leave_each_target_row_out():
    rng = np.random.default_rng(0)
    y = np.arange(24) % 3
    Zs, Zt = np.eye(4)[y] + rng.normal(size=(24, 4)), rng.normal(0.5, 1, (15, 4))
    both, known = np.vstack([Zs, Zt]), np.eye(3)[y]
    scores = like_ours(Zs, 1).fit(Zs, known).predict(Zt)
    for _ in range(2):
        soft = special.softmax(scores / (0.4 * scores.std()), axis=1)
        outputs = np.vstack([known, soft])
        scores = cross_val_predict(like_ours(both, 1), both, outputs, cv=LeaveOneOut())[24:]
    expected = like_ours(both, 1).fit(both, outputs).predict(Zt)
    refined = Refinement(2).learn(Ridge(), Zs, y, Context(target=Zt))[0]
    np.testing.assert_allclose(refined.scores(Zt), expected)


@pytest.mark.parametrize("learner", [Ridge(), LinearSVM()])
def test_refinement_moves_the_boundary_into_the_targets_gap(learner):
    rng = np.random.default_rng(0)
    y = np.arange(400) % 2
    Zs, Zt = (np.c_[2.0 * y, y] + rng.normal(0, 0.35, (400, 2)) for _ in range(2))
    Zt += [0.9, 0.45]

    def accuracy(refinement):
        refined, _ = refinement.learn(learner, Zs[:40], y[:40], Context(target=Zt))
        return np.mean(refined.predict(Zt) == y)

    assert accuracy(Refinement()) < 0.85
    assert accuracy(Refinement(8, even_means=0.5, propagation=0.6)) > 0.97


def test_the_neighbour_graph_averages_within_clusters():
    cluster = np.arange(60) % 2
    graph = neighbour_means(np.random.default_rng(0).normal(size=(60, 3)) + 20 * cluster[:, None])
    np.testing.assert_allclose(graph @ cluster, cluster)


def test_ratios_ignore_a_rows_intensity():
    rng = np.random.default_rng(0)
    X = rng.uniform(1, 2, (20, 4)) * [1, 10, 100, 1000]
    scaler = Scaler(power=0.5, ratios=True).fit(X, X_target=X)
    brighter = X * rng.uniform(0.1, 10, (20, 1))
    np.testing.assert_allclose(scaler.transform(brighter, "target"), scaler.transform(X, "target"))
