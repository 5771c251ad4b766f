"""Labels, columns' roles and the encoder."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from raydax.errors import InputError
from raydax.features.encoding import TableEncoder
from raydax.spec.reading import ReadOptions
from tests.data.tables import load_arrays, load_own, load_table

LAB = pd.DataFrame(
    {
        "length": [1.0, np.nan, 3.0, 8.0, 2.0, 3.0],
        "site": ["NA", "EU", None, "EU", "NA", "EU"],
        "wet": [True, False, True, True, False, False],
        "y": ["oak", "ash"] * 3,
    }
)
FIELD = LAB.assign(length=LAB.length + 10)
X = np.random.default_rng(0).normal(size=(6, 3))


def load(source=LAB, target=FIELD, **options):
    return load_own(source, target, ReadOptions(**{"label": ["y"]} | options))


def domains(*args, **options):
    return load(*args, **options).dataset.domains.values()


def as_csv(path, labels):
    LAB.assign(y=pd.Series(labels, dtype=object)).to_csv(path, index=False)
    return path


@pytest.mark.parametrize(
    "classes",
    [[-1, 1], [0, 1], [1, 10], ["NA", "None"], ["007", "7"], ["+1", "-1"], ["=1+1", "<b>x</b>"]],
)
def test_labels_come_back_as_given(tmp_path, classes):
    path = as_csv(tmp_path / "t.csv", classes * 3)
    own = load_arrays(X, classes * 3, X, classes * 3)
    for domain in (*domains(path, path), *own.dataset.domains.values()):
        assert domain.labels.tolist() == classes * 3
        assert domain.labels.dtype.kind in "iU"
        assert domain.known is None


@pytest.mark.parametrize(
    ("source", "target"),
    [
        ([1, 2], ["1.0", "2.0"]),
        (["1", "2"], [1, 2]),
        (["007", "010"], [7, 10]),
        ([True, False], ["TRUE", "FALSE"]),
        ([True, False], [1, 0]),
        (["yes", "no"], [1, 0]),
        (["oak", "ash"], [" Oak", "ASH "]),
    ],
)
def test_the_target_s_labels_take_the_source_s_spelling(source, target):
    for domain in domains(LAB.assign(y=source * 3), FIELD.assign(y=target * 3)):
        assert list(map(repr, domain.labels.tolist())) == list(map(repr, source * 3))


def test_partial_target_labels(tmp_path):
    path = as_csv(tmp_path / "t.csv", [0, "", -1, "NA", 3, 0])
    _, target = domains(LAB.assign(y=[0, -1] * 3), path)
    assert target.labels[target.labelled_rows].tolist() == [0, -1, 3, 0]
    _, target = domains(LAB.assign(y=[0, 3] * 3), path, unlabelled=["-1"])
    assert target.labelled_rows.tolist() == [0, 4, 5]
    with pytest.raises(InputError, match=r"row 3, column 'y': 'todo'.*--unlabelled"):
        load(LAB.assign(y=[0, 3] * 3), as_csv(path, [0, "todo"] * 3))


@pytest.mark.parametrize("labels", [["ash", "oak"] * 3, ["a long new name", None] * 3, None])
def test_the_target_s_labels_change_nothing_else(labels):
    blind, seeing = load(target=FIELD.drop(columns="y")), load(target=FIELD.assign(y=labels))
    assert blind.encoder == seeing.encoder
    assert blind.dataset.domains["target"].labels is None
    for name, domain in blind.dataset.domains.items():
        np.testing.assert_array_equal(domain.features, seeing.dataset.domains[name].features)
    assert repr(blind.dataset.domains["source"]) == repr(seeing.dataset.domains["source"])


def test_source_rows_without_a_label_are_left_out_with_a_warning():
    dataset = load(LAB.assign(y=["oak", "ash", None, "ash", "oak", "ash"])).dataset
    assert dataset.domains["source"].features[:, 0].tolist() == [1, 2.5, 8, 2, 3]
    assert "1 row without a label (the first is row 3)" in dataset.warnings[0]


@pytest.mark.parametrize(
    ("given", "classes"),
    [
        (["oak", "ash", "Oak"], {"oak", "ash"}),
        (["oak.", "ash", "oak"], {"oak", "ash"}),
        (["yes", "no", "Y"], {"yes", "no"}),
        (["Aa", "AA", "aa"], {"Aa", "AA", "aa"}),
        (["f", "n", "t"], {"f", "n", "t"}),
    ],
)
def test_a_class_that_is_spelt_two_ways_is_one(given, classes):
    source = LAB.assign(y=given * 2)
    for options, expected in (({}, classes), ({"as_is": ["y"]}, set(given))):
        for domain in domains(source, source, **options):
            assert set(domain.labels) == expected


def test_quantities_need_the_task_only_if_they_could_be_classes():
    rows = np.random.default_rng(0).normal(size=(90, 2))
    for y in (rows[:, 0], rows[:, 0].tolist(), rows[:, 0].astype(object), np.arange(90.0)):
        assert load_arrays(rows, y, rows + 1).dataset.kind == "regression"
    with pytest.raises(InputError, match="--task regression"):
        load_arrays(X, [0.5, 1.5] * 3, X)
    with pytest.raises(InputError, match=r"2 label columns.*--task regression"):
        load(label=["y", "wet"])
    partial = np.where(np.eye(6, 2), np.nan, X[:, :2])
    own = load_arrays(X, X[:, :2], X, partial, ReadOptions(task="regression"))
    assert own.dataset.kind == "regression"
    np.testing.assert_array_equal(own.dataset.domains["source"].labels, X[:, :2])
    assert own.dataset.domains["target"].labelled_rows.tolist() == [2, 3, 4, 5]
    source, _ = domains(LAB.assign(y=range(6)), LAB.drop(columns="y"), task="regression")
    assert (source.labels.shape, source.labels.dtype) == ((6, 1), np.float64)


def test_too_many_classes():
    with pytest.raises(InputError, match="limit of 1,000 classes"):
        load_arrays(np.zeros((1001, 2)), [f"c{i}" for i in range(1001)], X)


def test_imputing_and_encoding_follow_the_source_and_are_reported():
    own = load()
    assert own.encoder.columns == {"length": "number", "site": "category", "wet": "number"}
    assert own.encoder.feature_names == [
        "length",
        "site=",
        "site=EU",
        "site=NA",
        "wet",
        "length is empty",
    ]
    rows = [[11, 0, 0, 1, 1, 0], [3, 0, 1, 0, 0, 1], [13, 1, 0, 0, 1, 0]]
    assert own.dataset.domains["target"].features[:3].tolist() == rows
    assert (
        "the target: filled 1 empty cell in 'length' with the source's median." in own.dataset.notes
    )
    assert any("Encoded 'site'" in note for note in own.dataset.notes)


def test_a_row_s_features_do_not_depend_on_its_company():
    encoder, rows = load().encoder, FIELD.assign(site=["eu", "Mars", None, "EU", "NA", ""])
    alone = np.vstack([encoder.transform(rows.iloc[[i]]) for i in range(len(rows))])
    np.testing.assert_array_equal(alone, encoder.transform(rows))
    assert alone[:2, 1:4].tolist() == [[0, 1, 0], [0, 0, 0]]


def test_columns_are_matched_by_name_and_arrays_by_position():
    encoder = load().encoder
    expected = encoder.transform(FIELD)
    shuffled = FIELD.iloc[:, ::-1].rename(columns=lambda name: f" {name.upper()}")
    for same in (shuffled, FIELD.convert_dtypes(), FIELD.iloc[:, :3].to_numpy().tolist()):
        np.testing.assert_array_equal(encoder.transform(same), expected)
    with pytest.raises(InputError, match="the target lacks the source's column 'site'"):
        load(target=FIELD.drop(columns="site"))
    with pytest.raises(InputError, match="4 feature columns but the source has 3"):
        encoder.transform(np.zeros((2, 4)))


def test_names_that_differ_in_case_alone_are_two_columns():
    source = LAB.assign(t=1.0, T=2.0)
    assert load(source, source.iloc[:, ::-1]).encoder.transform(source)[0, -3:-1].tolist() == [1, 2]
    with pytest.raises(InputError, match="lacks the source's column 'T'"):
        load(source, source.drop(columns="T"))


def test_the_encoder_survives_json():
    encoder = load(missing=["-999"]).encoder
    assert (
        TableEncoder.from_dict(json.loads(json.dumps(encoder.to_dict(), allow_nan=False)))
        == encoder
    )


def test_numbers_can_be_categories():
    source = LAB.assign(site=[1, 2, 3] * 2)
    for own in (
        load(source, source.astype({"site": float}), categorical=["site"]),
        load(source.astype({"site": "category"}), source.astype({"site": str})),
    ):
        np.testing.assert_array_equal(own.dataset.domains["target"].features[:3, 1:4], np.eye(3))


def test_ids_may_be_a_frame_s_index():
    own = load(
        LAB.assign(tag=range(6)), FIELD.set_axis(pd.Index(range(10, 16), name="tag")), id="tag"
    )
    assert own.ids.tolist() == list(range(10, 16))


@pytest.mark.parametrize("option", [{"id": "sit"}, {"ignore": ["sit"]}, {"categorical": ["sit"]}])
def test_a_misspelt_column_gets_the_nearest_name(option):
    with pytest.raises(InputError, match="Did you mean 'site'"):
        load(**option)


@pytest.mark.parametrize("convert", [np.asarray, np.matrix, sparse.coo_array, pd.DataFrame, list])
@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
def test_arrays_of_any_kind(convert):
    own = load_arrays(convert(X), pd.Series([0, 1] * 3, dtype="category"), convert(X + 1))
    np.testing.assert_array_equal(own.dataset.domains["target"].features, X + 1)
    assert own.dataset.domains["source"].labels.tolist() == [0, 1] * 3


@pytest.mark.parametrize(
    ("features", "labels", "message"),
    [
        (X, [0, 1], "y has 2 values for 6 rows"),
        (X[:, 0], [0, 1] * 3, "X has the shape"),
        (X[:0], [], "X has no rows"),
        (X * 1j, [0, 1] * 3, "complex"),
        ([[1, 2], [3]], [0, 1], "differ in length"),
        (pd.DataFrame({"e": list(X)}), [0, 1] * 3, "'e' holds lists"),
        (X, None, "y is None"),
        (X, [None] * 6, "no labels"),
        (X[:, :2], [0, 1] * 3, "X_target has 3 feature columns"),
    ],
)
def test_bad_arrays(features, labels, message):
    with pytest.raises(InputError, match=message):
        load_arrays(features, labels, X)


def test_one_table_with_a_domain_column(tmp_path):
    path, options = tmp_path / "all.csv", ReadOptions(label=["y"], domain="where")
    parts = [LAB.assign(where="lab"), LAB.assign(where="shop"), FIELD.assign(where="field")]
    pd.concat(parts).to_csv(path, index=False)
    dataset = load_table(path, options, "lab", "Field").dataset
    for domain, expected in zip(dataset.domains.values(), domains(), strict=True):
        assert domain.name == expected.name
        np.testing.assert_array_equal(domain.features, expected.features)
    assert "left out 6 rows" in dataset.notes[0]
    for wrong in ("feld", None):
        with pytest.raises(InputError, match=r"--target.*It has 'field', 'lab', 'shop'"):
            load_table(path, options, "lab", wrong)
    path.write_text(path.read_text().replace("18.0", "1B.0"))
    with pytest.raises(InputError, match="row 17, column 'length'"):
        load_table(path, options, "lab", "field")
