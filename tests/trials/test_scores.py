"""Each score against its definition, computed with scikit-learn or by hand."""

import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import StandardScaler

from raydax import AutoAdapter
from raydax.methods.registry import build_pipeline
from raydax.trials import scores, shift
from raydax.trials.running import run_draw
from raydax.trials.task import make_task
from tests.runs import run_of


def blobs(counts, seed, offset=0.0, noise=1.0):
    y = np.repeat(np.arange(len(counts)), counts)
    X = 4 * np.eye(5)[y] + np.random.default_rng(seed).normal(0, noise, (len(y), 5))
    return X + offset, y


def evidence_of(Xs, y, Xt):
    task = make_task(Xs, y, Xt)
    setting = {"classifier": "ridge", "regressor": "ridge"}
    return run_draw(build_pipeline(setting, task.kind, "source"), task, task.draws[0])[0]


@pytest.fixture(scope="module")
def evidence():
    return evidence_of(*blobs([40, 40, 40], 0, noise=2), blobs([70, 30, 10], 1, noise=2)[0])


def neighbours_classes(evidence, X):
    finder = NearestNeighbors(n_neighbors=5).fit(StandardScaler().fit_transform(X))
    return evidence.target_predictions[finder.kneighbors(return_distance=False)]


def test_neighbours_is_cohens_kappa(evidence):
    theirs = neighbours_classes(evidence, evidence.target).ravel()
    kappa = cohen_kappa_score(np.repeat(evidence.target_predictions, 5), theirs)
    assert 0.2 < kappa < 0.95
    assert scores.neighbours(evidence) == pytest.approx(kappa)


def test_smoothness_is_plain_agreement_among_square_roots(evidence):
    theirs = neighbours_classes(evidence, np.sign(evidence.target) * abs(evidence.target) ** 0.5)
    expected = np.mean(theirs == evidence.target_predictions[:, None])
    assert scores.smoothness(evidence) == pytest.approx(expected)


@pytest.mark.parametrize(("counts", "expected"), [([9, 9, 9], 1), ([9, 9, 0], 2 / 3)])
def test_diversity_counts_the_classes_in_use(counts, expected):
    clean = evidence_of(*blobs([20, 20, 20], 0, noise=0.1), blobs(counts, 1, noise=0.1)[0])
    assert scores.diversity(clean) == pytest.approx(expected)
    assert scores.reverse(clean) == pytest.approx(expected)


def test_iwcv_counts_the_source_rows_that_resemble_the_target():
    Xs, region = blobs([100, 100], 0)
    noisy = np.random.default_rng(0).integers(3, size=200)
    y = np.where(region == 0, 0, noisy)
    easy, hard = (evidence_of(Xs, y, blobs(counts, 1)[0]) for counts in ([200, 0], [0, 200]))
    assert scores.source_cv(easy) == scores.source_cv(hard)
    assert scores.importance_weighted_cv(easy) > 0.9
    assert scores.importance_weighted_cv(hard) < 0.5


@pytest.mark.parametrize("counts", [[100, 100, 100], [240, 45, 15], [0, 200, 100]])
def test_the_targets_class_shares_are_recovered(counts):
    estimated = shift.target_shares(*blobs([150, 100, 50], 0), blobs(counts, 1)[0])
    np.testing.assert_allclose(estimated, np.divide(counts, 300), atol=0.04)


def test_overlap_falls_from_1_to_0_as_the_domains_part():
    Xs = blobs([100, 100, 100], 0)[0]
    same, near, far = (shift.overlap(Xs, blobs([50, 50, 50], 1, gap)[0]) for gap in (0, 1, 10))
    assert same > 0.95 > near > 0.05 > far


@pytest.mark.parametrize("regression", [False, True])
def test_every_objective_can_be_searched(search, regression):
    (X, y), Xt = blobs([15, 15, 15], 0), blobs([20, 10, 5], 1, 1.0)[0]
    options = {"task": "regression"} if regression else {}
    for objective in scores.label_free(regression):
        model = AutoAdapter("coral", trials=2, objective=objective, **options)
        assert model.fit(X, y, X_target=Xt).score(X + 1, y) > 0.6
    trials = search(X, y, Xt, methods="auto", trials=4, **options).trials
    recorded = set(scores.label_free(regression)) - {"reverse"}
    assert trials[list(recorded)].notna().all(axis=None)
    assert list(trials.score) == list(trials.blend)


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_each_objective_chooses_the_trial_that_it_scores_highest(task):
    (X, y), Xt = blobs([15, 15, 15], 0, noise=2), blobs([20, 10, 5], 1, 1.0, noise=2)[0]
    chosen = set()
    # `blend` goes on to weigh whether the difference is real.
    for objective in scores.label_free(task == "regression")[1:]:
        run = run_of(AutoAdapter(trials=8, objective=objective, task=task), X, y, Xt)
        outcome = run.chosen
        top = max(outcome.scores, key=lambda number: outcome.scores[number][objective])
        assert run.model({}).ensemble.settings[0] == outcome.trials[top].setting
        chosen.add(top)
    assert len(chosen) > 1
