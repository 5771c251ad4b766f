import pickle

import numpy as np
import pytest
import skops.io
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.exceptions import NotFittedError

from raydax import AutoAdapter
from raydax.errors import InputError
from raydax.predict import load_model

FEATURES = ["leaf", "stem", "root", "soil"]


def test_it_undoes_a_shift_and_equals_the_search(search, plants):
    lab, field = plants
    X, Xt = lab[FEATURES], field[FEATURES]
    model = AutoAdapter(trials=20).fit(X, lab.species, X_target=Xt)
    searched = search(X, lab.species, Xt, methods="auto", trials=20)
    assert model.score(Xt, field.species) > 0.9
    assert model.members_ == searched.model.ensemble.settings
    assert list(model.predict(Xt)) == list(searched.predictions.prediction)
    assert list(model.feature_names_in_) == FEATURES
    shares = model.predict_proba(Xt)
    np.testing.assert_allclose(shares.sum(axis=1), 1)
    np.testing.assert_allclose(shares.max(axis=1), searched.predictions.probability, atol=1e-6)
    assert list(pickle.loads(pickle.dumps(model)).predict(Xt)) == list(model.predict(Xt))


def test_it_leaves_the_callers_arrays_alone_and_returns_labels_as_given():
    rng = np.random.default_rng(0)
    y = np.tile([-1, 1], 30)
    X = rng.normal(size=(60, 4)) + 3 * y[:, None]
    Xt, before = X + 100, X.copy()
    assert list(AutoAdapter("coral", trials=2).fit(X, y, X_target=Xt).predict(Xt)) == list(y)
    assert X.flags.writeable
    assert Xt.flags.writeable
    np.testing.assert_array_equal(X, before)


def test_it_is_a_scikit_learn_estimator():
    assert clone(AutoAdapter("gca1", seed=3)).get_params()["seed"] == 3
    assert is_classifier(AutoAdapter())
    assert is_regressor(AutoAdapter(task="regression"))
    assert not hasattr(AutoAdapter(task="regression"), "predict_proba")
    with pytest.raises(NotFittedError):
        AutoAdapter().predict([[0.0]])


def test_it_has_no_oracle():
    with pytest.raises(InputError, match="no target labels"):
        AutoAdapter(objective="oracle").fit([[0], [1]], [0, 1], X_target=[[0], [1]])


def test_a_file_can_be_fitted_and_padded_labels_scored(plants, tmp_path):
    lab, path = plants[0], tmp_path / "lab.csv"
    lab.drop(columns=["sample", "species"]).to_csv(path, index=False)
    with pytest.warns(UserWarning, match="same as the source"):
        model = AutoAdapter("none", trials=1).fit(path, lab.species + " ", X_target=path)
    assert model.score(path, lab.species + " ") > 0.95


@pytest.fixture
def fitted(plants):
    lab, field = plants
    return AutoAdapter("coral", trials=2).fit(lab[FEATURES], lab.species, X_target=field[FEATURES])


def test_score_takes_weights(fitted, plants):
    field = plants[1]
    labels = fitted.predict(field)
    labels[:20] = np.where(labels[:20] == "oak", "NA", "oak")
    assert fitted.score(field, labels) == pytest.approx(40 / 60)
    assert fitted.score(field, labels, np.repeat([4, 1, 1], 20)) == pytest.approx(40 / 120)


def test_a_saved_model_loads_and_replaces_only_an_earlier_one(fitted, plants, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    fitted.save(tmp_path)
    fitted.save(str(tmp_path))
    loaded, field = load_model(tmp_path), plants[1]
    np.testing.assert_array_equal(loaded.predict_proba(field), fitted.predict_proba(field))
    assert (tmp_path / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("model.json", b'{"format": 1}'),
        ("model.json", b"\xff"),
        ("model.skops", skops.io.dumps({"header": "{}"})),
        ("model/model.skops", b"a search's"),
        ("", b"a file, and no folder"),
    ],
    ids=["json", "binary", "skops", "search", "file"],
)
def test_saving_replaces_no_other_file(fitted, tmp_path, name, content):
    file = tmp_path / "saved" / name
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(content)
    with pytest.raises(InputError, match="saved"):
        fitted.save(tmp_path / "saved")
    assert [path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()] == [content]


def test_the_likeliest_class_is_the_prediction_where_members_disagree():
    rng = np.random.default_rng(0)
    X, Xt, y = rng.normal(size=(60, 3)), rng.normal(size=(300, 3)), np.arange(60) % 3
    model = AutoAdapter(trials=12).fit(X, y, X_target=Xt)
    assert model.model_.predict_table(Xt).confidence.min() < 0.7
    np.testing.assert_array_equal(model.predict_proba(Xt).argmax(axis=1), model.predict(Xt))


def test_indexes_that_disagree_are_refused_and_one_that_was_reset_is_not(search, plants):
    lab, field = plants
    X, y, Xt = lab[FEATURES], lab.species, field[FEATURES]
    model, shuffled = AutoAdapter("coral", trials=1), X.sample(frac=1, random_state=0)
    with pytest.raises(InputError, match=r"indexes of X and y differ.*y\.loc\[X\.index\]"):
        model.fit(shuffled, y, X_target=Xt)
    with pytest.raises(InputError, match="indexes of X and sample_weight"):
        model.fit(X, y.to_numpy(), X_target=Xt, sample_weight=shuffled.leaf.abs())
    with pytest.raises(InputError, match="indexes of X_target and y_target"):
        search(X, y, Xt, field.species[::-1])
    part = shuffled[:60]
    model.fit(part.reset_index(drop=True), y[part.index], X_target=Xt)
    assert model.score(Xt, field.species) > 0.9
