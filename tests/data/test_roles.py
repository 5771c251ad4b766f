"""Groups, weights, ids and copies of the label, in every way of giving one's own data."""

import numpy as np
import pandas as pd
import pytest

from raydax.data.folder import load_folder
from raydax.data.own import read_new_rows
from raydax.errors import InputError
from raydax.spec.reading import ReadOptions
from tests.data.tables import load_arrays, load_own, load_table

X = np.random.default_rng(0).normal(size=(6, 2))
FIELD = pd.DataFrame(X + 1, columns=["a", "b"])
LAB = pd.DataFrame(X, columns=["a", "b"]).assign(
    y=["oak", "ash", None, "ash", "oak", "oak"],
    patient=["q", "q", None, "p", "r", "p"],
    w=[1, 0.5, np.nan, 0, 2, 3],
)
ROLES = {"group": "patient", "weight": "w"}


@pytest.fixture(params=["frames", "arrays", "files", "table", "folder"])
def load(request, tmp_path):
    def dataset(source, target=FIELD, **given):
        options = ReadOptions(label=["y"], **given)
        if request.param == "frames":
            return load_own(source, target, options).dataset
        if request.param == "arrays":
            return load_arrays(source, None, target, None, options).dataset
        if request.param == "table":
            table = pd.concat([source.assign(site="s"), target.assign(site="t")])
            return load_table(
                table, options.model_copy(update={"domain": "site"}), "s", "t"
            ).dataset
        source.to_csv(tmp_path / "source.csv", index=False)
        target.to_csv(tmp_path / "target.csv", index=False)
        if request.param == "folder":
            return load_folder(tmp_path, options)
        return load_own(tmp_path / "source.csv", tmp_path / "target.csv", options).dataset

    return dataset


@pytest.mark.parametrize("more", [{}, {"id": "patient"}])
def test_groups_and_weights_follow_the_rows_and_are_no_features(load, more):
    dataset = load(LAB, **ROLES, **more)
    source, target = dataset.pair("source", "target")
    rows = source.labelled_rows
    np.testing.assert_allclose(source.features[rows], X[[0, 1, 3, 4, 5]])
    assert source.groups[rows].tolist() == [1, 1, 0, 2, 0]
    assert source.weights[rows].tolist() == [1, 0.5, 0, 2, 3]
    assert (target.groups, target.weights) == (None, None)
    assert len(dataset.warnings) == 1
    assert "1 row without a label" in dataset.warnings[0]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"w": [1, -1, 1, 1, 1, 1]}, r"column 'w': '-1' is no weight"),
        ({"w": [1, None, 1, 1, 1, 1]}, r"column 'w': '' is no weight"),
        ({"w": [1, "heavy", 1, 1, 1, 1]}, r"'heavy' is not a number. Correct it\.$"),
        ({"w": 0}, "every weight is 0"),
        ({"patient": [*"pq", None, None, *"pq"]}, r"column 'patient': '' is no group"),
        ({"patient": "p"}, "only the group 'p'"),
    ],
)
def test_bad_groups_and_weights(load, change, message):
    with pytest.raises(InputError, match=message):
        load(LAB.assign(**change), **ROLES)


def test_groups_and_weights_as_arrays():
    own = load_arrays(X, LAB.y, X + 1, groups=[7, 7, 0, 3, 9, 3], weights=LAB.w)
    source = own.dataset.domains["source"]
    assert (source.groups.tolist(), source.features.shape) == ([1, 1, 0, 2, 0], (5, 2))
    assert source.weights.tolist() == [1, 0.5, 0, 2, 3]
    with pytest.raises(InputError, match="groups has 2 values for 6 rows"):
        load_arrays(X, LAB.y, X, groups=[1, 2])
    with pytest.raises(InputError, match="weights has 2 columns"):
        load_arrays(X, LAB.y, X, weights=X)


def test_groups_and_weights_in_a_matrix_file_and_in_new_rows(tmp_path):
    path, options = tmp_path / "s.npz", ReadOptions(id="patient", **ROLES)
    np.savez(path, X=X, y=[0, 1] * 3, patient=[5, 5, 6, 6, 7, 7], w=np.arange(6))
    own = load_own(path, X, options)
    assert own.dataset.domains["source"].groups.tolist() == [0, 0, 1, 1, 2, 2]
    for rows in (path, X):
        np.testing.assert_array_equal(read_new_rows(rows, own.encoder, options)[0], X)


@pytest.mark.parametrize(
    ("labels", "copy", "task"),
    [
        (["oak", "ash"] * 20, ["oak", "ash"] * 20, None),
        (["oak", "ash"] * 20, [1, 0] * 20, None),
        ([3, 1, 2] * 2, [3.0, 1.0, 2.0] * 2, None),
        (np.arange(40) / 7, np.arange(40) / 7, "regression"),
    ],
)
def test_a_copy_of_the_label_draws_a_warning(load, labels, copy, task):
    source = pd.DataFrame({"a": np.sin(np.arange(len(labels))), "outcome": copy, "y": labels})
    target = source.drop(columns="y").assign(a=source.a + 1)
    (warning,) = load(source, target, task=task).warnings
    assert "the label is copied in the feature 'outcome'" in warning
    assert not load(source.assign(outcome=sorted(copy, reverse=True)), target, task=task).warnings
