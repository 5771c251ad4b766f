"""A target that really differs keeps its difference, and the verdict is honest about the rest."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

from raydax import AutoAdapter
from raydax.methods import Scaler

CENTRES = 2.2 * np.random.default_rng(0).normal(size=(5, 8))


def rows_of(classes, seed):
    return CENTRES[classes] + np.random.default_rng(seed).normal(size=(len(classes), 8))


Y = np.arange(160) % 4
X = rows_of(Y, 1)


@pytest.mark.parametrize("offset", [0, 1])
def test_a_batch_of_one_class_is_predicted_as_that_and_not_called_poor(offset):
    batch = rows_of(np.full(80, 2), 2) + offset
    model = AutoAdapter().fit(X, Y, X_target=batch)
    assert np.mean(model.predict(batch) == 2) > 0.95
    assert model.verdict_ == "good" if not offset else model.verdict_ != "poor"
    assert "one part of the source" in str(model.model_.summary["reasons"])


def test_an_offset_towards_one_class_is_not_taken_for_more_of_that_class():
    rng, y = np.random.default_rng(0), np.arange(300) % 2
    source, target = (rng.normal(size=(300, 5)) + 1.3 * y[:, None] + shift for shift in (0, 0.7))
    model = AutoAdapter().fit(source, y, X_target=target)
    assert (
        model.score(target, y) > 0.88 > 0.8 > LogisticRegression().fit(source, y).score(target, y)
    )
    assert "one part" not in str(model.model_.summary["reasons"])


def test_predictions_that_collapse_far_from_the_source_are_poor_for_that_reason():
    target = rows_of(Y, 2) + 5 * CENTRES[0]
    with pytest.warns(UserWarning, match="collapsed"):
        model = AutoAdapter("none").fit(X, Y, X_target=target)
    assert model.verdict_ == "poor"
    assert "vary far less" in model.model_.summary["headline"]
    assert model.estimate_[1] < 100 * model.score(target, Y) < model.estimate_[2]


def test_nearest_scaling_finds_an_offset_and_other_units_and_leaves_the_rest_alone():
    batch, units = rows_of(np.full(80, 1), 2), np.r_[1000, np.ones(7)]
    clean = Scaler().fit(X, X_target=batch).transform(batch)

    def scaled(rows):
        return Scaler("nearest").fit(X, X_target=rows).transform(rows)

    np.testing.assert_array_equal(scaled(batch), clean)
    assert np.abs(scaled(batch + 1) - clean).mean() < np.mean(1 / X.std(axis=0)) / 3
    assert np.abs(scaled(batch * units)).max() < 5


def test_rows_of_an_unknown_class_are_marked_and_counted_and_do_not_pull():
    truth = np.r_[Y, np.full(110, 4)]
    target, known = rows_of(truth, 2) + np.where(truth == 4, 4, 1)[:, None], truth < 4
    with pytest.warns(UserWarning, match="unfamiliar"):
        model = AutoAdapter().fit(X, Y, X_target=target)
    table = model.model_.predict_table(target)
    assert table.unfamiliar[~known].mean() > 0.9 > 0.05 > table.unfamiliar[known].mean()
    assert np.mean(table.prediction[known] == Y) > 0.97
    assert model.verdict_ != "good"
    assert model.estimate_[1] < 100 * model.score(target, truth) < model.estimate_[2]
    taught = np.r_[0:8, len(Y) : len(truth) : 3]
    model.teach(taught, truth[taught])
    assert "unknown-classes" not in model.model_.summary["findings"]


@pytest.mark.filterwarnings("ignore")
def test_a_class_that_is_rare_in_the_source_is_no_stranger():
    y, truth = np.r_[np.arange(2000) % 2, [4] * 4], np.r_[np.arange(200) % 2, [4] * 40]
    model = AutoAdapter("none", trials=1).fit(rows_of(y, 1), y, X_target=rows_of(truth, 2))
    assert "unknown-classes" not in model.model_.summary["findings"]


@pytest.mark.filterwarnings("ignore")
def test_two_rows_are_no_collapse_and_do_not_vouch_for_themselves():
    near = AutoAdapter("none", trials=1).fit(X, Y, X_target=X[[0, 4]] + 0.1)
    assert "collapsed" not in near.model_.summary["findings"]
    far = AutoAdapter("none", trials=1).fit(X, Y, X_target=X[:2] + 100)
    assert far.model_.predict_table(X[:2] + 100).unfamiliar.all()


def quantities(seed, rows=200):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(rows, 3)), columns=["a", "b", "idle"])
    return frame, 20 + 3 * frame.a + 2 * frame.b + rng.normal(size=rows)


def test_a_column_in_other_units_is_corrected_and_estimated_so():
    (source, y), (target, truth) = quantities(0), quantities(1)
    target = target * [1000, 1, 1]
    model = AutoAdapter(task="regression", trials=28).fit(source, y, X_target=target)
    error = np.abs(model.predict(target) - truth).mean()
    assert error < min(model.estimate_[2], 1.5)
    assert model.estimate_[0] < 3 * error


@pytest.mark.filterwarnings("ignore")
def test_rows_are_marked_and_intervals_widen_as_far_as_they_rest_on_unknown_cells():
    (source, y), (target, truth) = quantities(0), quantities(1)
    site = np.random.default_rng(2).choice(["north", "south"], (2, 200))
    y, truth = y + 12 * (site[0] == "north"), truth + 12 * (site[1] == "north")
    source, target = source.assign(site=site[0]), target.assign(site=site[1])
    model = AutoAdapter(task="regression", trials=8).fit(source, y, X_target=target).model_
    assert not model.predict_table(target.assign(idle=np.nan)).unfamiliar.any()
    table = model.predict_table(target.assign(site="east"))
    assert table.unfamiliar.all()
    assert np.mean((table.low <= truth) & (truth <= table.high)) > 0.85


@pytest.mark.filterwarnings("ignore")
def test_the_estimate_holds_when_the_model_leans_on_a_category_that_the_source_lacks():
    rng = np.random.default_rng(0)
    month, x = rng.choice(["may", "june"], 300), rng.normal(size=(2, 300))
    source = pd.DataFrame({"month": month, "x": x[0]})
    y = 5 * (month == "may") + x[0] > 2
    target, truth = pd.DataFrame({"month": "april", "x": x[1]}), rng.random(300) < 0.5
    model = AutoAdapter(trials=16).fit(source, y, X_target=target)
    assert model.estimate_[1] < 100 * model.score(target, truth) < model.estimate_[2]
    assert "unknown-cells" in model.model_.summary["findings"]
