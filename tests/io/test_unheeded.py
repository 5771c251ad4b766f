"""An option is obeyed, or draws a warning."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import dump_svmlight_file

from raydax.data.folder import load_folder
from raydax.data.own import sources_from
from raydax.spec.job import Job, unheeded_options
from raydax.spec.reading import ReadOptions
from tests.data.tables import load_own, load_table

X, Y = np.arange(1.5, 19).reshape(6, 3), np.arange(6) % 2
FRAME = pd.DataFrame(X, columns=["x0", "x1", "x2"]).assign(label=Y)
ARFF = "".join(["@relation r\n", *(f"@attribute {name} real\n" for name in FRAME), "@data\n"])
WRITERS = {
    "csv": lambda path: FRAME.to_csv(path, index=False),
    "xlsx": lambda path: FRAME.to_excel(path, index=False, sheet_name="trees"),
    "parquet": FRAME.to_parquet,
    "arff": lambda path: path.write_text(ARFF + FRAME.to_csv(index=False, header=False)),
    "npz": lambda path: np.savez(path, X=X, y=Y),
    "svm": lambda path: dump_svmlight_file(X, Y, str(path)),
}
# An option, a value, and the formats that obey it.
CASES = [
    ("format", "arff", {"arff"}),
    ("delimiter", ",", {"csv"}),
    ("delimiter", ";", set()),
    ("decimal", "point", {"csv", "xlsx"}),
    ("encoding", "cp1252", {"csv", "arff"}),
    ("header_row", 1, {"csv", "xlsx"}),
    ("header_row", 3, set()),
    ("sheet", "trees", {"xlsx"}),
    ("sheet", "other", set()),
    ("features_key", "X", {"npz"}),
    ("labels_key", "y", {"npz"}),
    ("samples_in", "rows", set(WRITERS)),
    ("samples_in", "columns", set()),
    ("domain", "site", set()),
]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("formats")
    for extension, write in WRITERS.items():
        write(folder / f"{extension}.{extension}")
    return {extension: folder / f"{extension}.{extension}" for extension in WRITERS}


def idle(warnings):
    return [text.split()[0][2:].replace("-", "_") for text in warnings if "has no effect" in text]


@pytest.mark.parametrize(("name", "value", "obeying"), CASES)
def test_each_reading_option_with_each_format(files, name, value, obeying):
    options = ReadOptions(label=["label"], **{name: value})
    for extension, file in files.items():
        dataset = load_own(file, file, options).dataset
        assert idle(dataset.warnings) == ([] if extension in obeying else [name]), extension
        np.testing.assert_array_equal(dataset.domains["source"].features, X)
    folder = load_folder(files["csv"].parent, options)
    assert idle(folder.warnings) == ([] if obeying else [name])


def test_one_file_that_needs_an_option_is_enough(files):
    options = ReadOptions(label=["label"], sheet="trees", delimiter=",", labels_key="y")
    sources = sources_from({name: files[name] for name in ("xlsx", "parquet")}, options)
    assert idle(sources.with_target(files["csv"]).dataset.warnings) == ["labels_key"]


def test_a_label_that_a_matrix_s_file_lacks(files):
    for name, expected in (("y", []), ("species", ["label"])):
        own = load_own(files["npz"], files["npz"], ReadOptions(label=[name]))
        assert idle(own.dataset.warnings) == expected


def test_one_table_obeys_domain_but_a_frame_has_no_sheets():
    options = ReadOptions(label=["label"], domain="site", sheet="trees")
    own = load_table(FRAME.assign(site=list("aaabbb")), options, "a", "b")
    assert idle(own.dataset.warnings) == ["sheet"]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"workers": 0, "address": "auto"}, ["address"]),
        ({"workers": 2, "address": "auto", "experiment": "e", "tracking_uri": "u"}, []),
        ({"track": "off", "experiment": "e", "tracking_uri": "u"}, ["tracking_uri", "experiment"]),
        ({"data_dir": "d", "scope": "shared"}, []),
    ],
)
def test_options_that_others_make_pointless(options, expected):
    assert idle(unheeded_options(Job(**options), "digits", 12)) == expected


def test_a_search_shows_the_warnings(files, search):
    given = {"source": files["csv"], "target": files["arff"], "label": "label", "methods": "none"}
    result = search(**given, folds=2, sheet="trees", data_dir="d", scope="shared")
    assert idle(result.warnings) == ["sheet", "data_dir", "scope"]
