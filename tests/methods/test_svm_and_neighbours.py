"""The SVMs and the nearest neighbours against scikit-learn's."""

import numpy as np
import pytest
from scipy.spatial.distance import pdist
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.svm import SVC, LinearSVC

from raydax.errors import InputError
from raydax.methods import RBFSVM, LinearSVM, NearestNeighbours
from raydax.methods.learners import svm


def overlapping(rows, classes):
    """Rows and labels, and new rows. The class numbers have gaps."""
    rng = np.random.default_rng(0)
    y = rng.integers(classes, size=rows + 300)
    Z = rng.normal(size=(classes, 5))[y] + rng.normal(size=(len(y), 5))
    return 7 * Z[:rows] + 20, 2 * y[:rows] + 1, 7 * Z[rows:] + 20


def normalised(Z, fitted):
    return (Z - fitted.mean(axis=0)) / np.sqrt(fitted.var(axis=0).sum())


def reference(learner, Z):
    if learner is LinearSVM:
        return SVC(C=3, kernel="linear")
    return SVC(C=3, gamma=1 / np.median(pdist(normalised(Z, Z), "sqeuclidean")))


@pytest.mark.parametrize("learner", [LinearSVM, RBFSVM])
@pytest.mark.parametrize("classes", [2, 5])
class TestAgainstSVC:
    @pytest.mark.parametrize("weighted", [False, True])
    def test_one_vs_one(self, learner, classes, weighted):
        Z, y, new = overlapping(120, classes)
        weights = np.arange(120) % 4 * 5.0 if weighted else None
        ours = learner(C=3).fit(Z, y, weights).predict(new)
        if weighted:
            Z, y, weights = Z[weights > 0], y[weights > 0], weights[weights > 0] / 10
        theirs = reference(learner, Z).fit(normalised(Z, Z), y, weights)
        assert np.mean(ours == theirs.predict(normalised(new, Z))) > 0.99

    def test_one_vs_rest(self, learner, classes):
        Z, y, new = overlapping(120, classes)
        theirs = OneVsRestClassifier(reference(learner, Z)).fit(normalised(Z, Z), y)
        expected = theirs.decision_function(normalised(new, Z)).reshape(len(new), -1)
        scores = learner(C=3, one_vs_rest=True).fit(Z, y).scores(new)
        np.testing.assert_allclose(scores[:, -expected.shape[1] :], expected, atol=0.02)

    @pytest.mark.parametrize("one_vs_rest", [False, True])
    def test_folds(self, learner, classes, one_vs_rest):
        Z, y, _ = overlapping(120, classes)
        y[0], folds = 0, np.arange(120) % 3  # one fold trains without this class
        theirs = reference(learner, Z)
        theirs = OneVsRestClassifier(theirs) if one_vs_rest else theirs
        expected = cross_val_predict(theirs, normalised(Z, Z), y, cv=PredefinedSplit(folds))
        classes, numbers = np.unique(y, return_inverse=True)
        margins = learner(C=3, one_vs_rest=one_vs_rest).cross_margins(Z, numbers, folds)
        ours = classes[margins.argmax(axis=1)]
        assert np.mean(ours == expected) > 0.99


@pytest.mark.parametrize("weighted", [False, True])
def test_the_primal_solver_matches_liblinear(weighted):
    Z, y, new = overlapping(svm.KERNEL_ROWS + 1, 4)
    weights = np.where(y == 1, 3.0, 1.0) / np.mean(np.where(y == 1, 3, 1)) if weighted else None
    theirs = LinearSVC(C=0.5, intercept_scaling=100, tol=1e-8).fit(normalised(Z, Z), y, weights)
    expected = theirs.decision_function(normalised(new, Z))
    np.testing.assert_allclose(LinearSVM(0.5).fit(Z, y, weights).scores(new), expected, atol=0.01)


def test_the_primal_rbf_machine_learns_a_ring(monkeypatch):
    monkeypatch.setattr(svm, "KERNEL_ROWS", 100)
    Z, new = np.random.default_rng(0).normal(size=(2, 600, 2))
    y, truth = (1 * (np.linalg.norm(rows, axis=1) > 1.2) for rows in (Z, new))
    assert np.mean(RBFSVM().fit(Z, y).predict(new) == truth) > 0.95


@pytest.mark.parametrize("learner", [LinearSVM, RBFSVM, NearestNeighbours])
def test_a_single_class_is_predicted(learner):
    Z, y = np.eye(4), np.full(4, 3)
    assert list(learner().fit(Z, y).predict(Z)) == [3] * 4


def test_an_svm_refuses_outputs():
    with pytest.raises(InputError, match="ridge"):
        LinearSVM().fit(np.eye(3), np.eye(3))


@pytest.mark.parametrize("k", [1, 5])
def test_nearest_neighbours(k):
    Z, y, new = overlapping(120, 4)
    ours = NearestNeighbours(k)
    expected = KNeighborsClassifier(k).fit(Z, y).predict_proba(new)
    np.testing.assert_allclose(ours.fit(Z, y).scores(new), expected)
    expected = KNeighborsRegressor(k).fit(Z, Z[:, :2]).predict(new)
    np.testing.assert_allclose(ours.fit(Z, Z[:, :2]).predict(new), expected)


def test_neighbours_count_by_weight_and_rows_of_no_weight_are_gone():
    Z = np.array([[0.0], [1.0], [2.0]])
    fitted = NearestNeighbours(5).fit(Z, 10 * Z, np.array([0.0, 3.0, 1.0]))
    assert fitted.predict(Z[:1]).item() == pytest.approx(12.5)
