"""`auto` adapts where that helps, and holds back where it would do harm."""

import numpy as np
import pytest

from raydax import AutoAdapter
from raydax.evaluation.selection import is_unadapted

pytestmark = pytest.mark.filterwarnings("ignore:The predictions have collapsed")


def blobs(counts, seed):
    y = np.repeat(np.arange(3), counts)
    return 3.5 * np.eye(6)[y] + np.random.default_rng(seed).normal(size=(len(y), 6)), y


def test_other_class_shares_are_noticed_and_not_forced_back():
    (X, y), (Xt, yt) = blobs([60, 60, 60], 0), blobs([130, 20, 0], 1)
    model = AutoAdapter().fit(X, y, X_target=Xt)
    assert model.score(Xt, yt) > 0.95
    assert AutoAdapter("coral").fit(X, y, X_target=Xt).score(Xt, yt) < 0.8
    assert any("class shares seem to differ" in note for note in model.notes_)


def test_a_recalibrated_target_is_adapted():
    (X, y), (Xt, yt) = blobs([60, 60, 60], 0), blobs([50, 50, 50], 1)
    Xt = Xt * [2, 0.5, 1, 1, 3, 1] + [9, -4, 0, 5, 5, 0]
    model = AutoAdapter().fit(X, y, X_target=Xt)
    assert model.score(Xt, yt) > 0.95
    assert AutoAdapter("none").fit(X, y, X_target=Xt).score(Xt, yt) < 0.6
    assert model.notes_ == []


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_the_answer_is_dont_adapt_when_only_the_choice_of_rows_differs(task):
    X = np.random.default_rng(0).uniform(-1, 1, (700, 3))
    output = X[:, 0] + 0.5 * X[:, 1]
    y = output if task == "regression" else (output > 0.2).astype(int)
    target = np.flatnonzero(X[300:, 0] > -0.1) + 300
    model = AutoAdapter(task=task).fit(X[:300], y[:300], X_target=X[target])
    assert model.notes_[0].startswith("Don't adapt")
    assert all(map(is_unadapted, model.members_))
    assert model.score(X[target], y[target]) > 0.95
