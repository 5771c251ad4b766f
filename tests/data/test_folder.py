"""In a folder, no domain's labels or name affect what another domain teaches."""

import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

from raydax.data.folder import load_folder
from raydax.errors import InputError
from raydax.spec.reading import ReadOptions

X = np.random.default_rng(0).normal(size=(6, 2)).round(2)
LAB = pd.DataFrame(X, columns=["a", "b"]).assign(y=["1", "2", "none"] * 2)
FIELD = pd.DataFrame(X + 1, columns=["a", "b"])


def load(folder, **tables):
    for file in folder.glob("*.csv"):
        file.unlink()
    for name, table in tables.items():
        table.to_csv(folder / f"{name}.csv", index=False)
    return load_folder(folder, ReadOptions(label=["y"]))


@pytest.mark.parametrize(
    "labels", [[1, 2] * 3, ["NONE", "01"] * 3, [True, False] * 3, X[:, 0], 7, None]
)
@pytest.mark.parametrize("name", ["field", "shop"])
def test_a_source_is_read_by_itself(tmp_path, labels, name):
    source, _ = load(tmp_path, lab=LAB, **{name: FIELD.assign(y=labels)}).pair("lab", name)
    assert (source.labels.tolist(), source.known) == (list(LAB.y), None)


def test_a_target_s_labels_take_each_source_s_spelling(tmp_path):
    dataset = load(tmp_path, lab=LAB, field=FIELD.assign(y=[1, 2] * 3))
    assert dataset.pair("lab", "field")[1].labels.tolist() == ["1", "2"] * 3
    source, target = dataset.pair("field", "lab")
    assert source.labels.tolist() == [1, 2] * 3
    assert target.labels[target.labelled_rows].tolist() == [1, 2, 1, 2]


def test_unreadable_labels_only_stop_what_needs_them(tmp_path):
    dataset = load(tmp_path, lab=LAB.assign(y=[1, 2] * 3), field=FIELD.assign(y="to do"))
    assert dataset.pair("lab", "field")[1].labels is None
    assert any("lab to field is not graded" in warning for warning in dataset.warnings)
    with pytest.raises(InputError, match="only the label 'to do'"):
        dataset.pair("field", "lab")


def test_a_folder_gets_the_checks_of_two_files(tmp_path):
    lab = LAB.assign(y=["oak", None, "ash"] * 2)
    dataset = load(tmp_path, lab=lab, field=FIELD.assign(y="-"), one=FIELD[:1])
    assert dataset.pair("lab", "field")[1].labels is None
    assert any("so it is read as unlabelled" in note for note in dataset.notes)
    assert any("left out 2 rows without a label" in warning for warning in dataset.warnings)
    with pytest.raises(InputError, match="'one' has one row"):
        dataset.pair("lab", "one")


def test_the_files_names_change_no_feature(tmp_path):
    lab = LAB.assign(a=[np.nan, 1, 2, 3, 4, 5], soil=["sand", "clay"] * 3)
    field = FIELD.assign(soil="loam", depth=1.5).iloc[:, ::-1]
    first, last = (load(tmp_path, lab=lab, **{name: field}) for name in ("field", "shop"))
    for one, other in zip(first.pair("lab", "field"), last.pair("lab", "shop"), strict=True):
        assert one.features.shape == (6, 6)
        np.testing.assert_array_equal(one.features, other.features)


def test_an_unlabelled_matrix_is_turned_like_the_labelled_one_after_it(tmp_path):
    savemat(tmp_path / "field.mat", {"X": X[:5].T})
    savemat(tmp_path / "lab.mat", {"X": X, "truth": [0, 1] * 3})
    dataset = load_folder(tmp_path, ReadOptions(labels_key="truth"))
    np.testing.assert_array_equal(dataset.domains["field"].features, X[:5])
