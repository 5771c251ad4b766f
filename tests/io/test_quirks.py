"""Quirks of well-known published files, and slips among several sources and in lists."""

from pathlib import Path

import pandas as pd
import pytest

from raydax.data.own import sources_from
from raydax.errors import InputError
from raydax.spec.reading import ReadOptions
from tests.data.tables import load_own

ROWS = "1.5,4,oak\n3,7,ash\n2,3,oak\n8,1,ash\n"
FEATURES, KINDS = [[1.5, 4], [3, 7], [2, 3], [8, 1]], ["oak", "ash"] * 2
HEAD = "@relation r\n@attribute a real\n@attribute b real\n@attribute kind {oak,ash}\n@data\n"
LAB = pd.DataFrame(FEATURES, columns=["a", "b"]).assign(kind=KINDS, plot=list("ppqq"))


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def load(name, source, target=None, label="kind", **options):
        Path(name).write_text(source)
        Path(f"new-{name}").write_text(target or source)
        return load_own(name, f"new-{name}", ReadOptions(label=[label], **options)).dataset

    return load


def check(dataset, labels=KINDS):
    for domain in dataset.domains.values():
        assert (domain.features.tolist(), domain.labels.tolist()) == (FEATURES, labels)


@pytest.mark.parametrize("header", ["", "1,2,3\n", "a,b,3\n", "Trees\n1,2,3\n"])
def test_a_value_that_equals_the_labels_number_makes_no_header(load, header):
    check(load("a.csv", header + ROWS, label="3"))


def test_nor_does_it_in_the_first_row(load):
    source = load("a.csv", "3,9.5,oak\n" + ROWS, label="3").domains["source"]
    assert source.labels.tolist() == ["oak", *KINDS]


def test_the_ends_of_rows_and_of_files(load):
    check(load("adult.data", ROWS + "\x1a", ROWS.replace("\n", ".\n"), label="3"))
    thyroid = "".join(f"{row}.|{number}\n" for number, row in enumerate(ROWS.split()))
    check(load("sick.data", thyroid, label="3"), ["oak.", "ash."] * 2)


def test_a_header_that_is_a_comment(load):
    check(load("a.dat", "# a b kind\n" + ROWS.replace(",", " ")))
    with pytest.raises(InputError, match="has 3 cells but the header has 4"):
        load("a.csv", "#,a,b,kind\n" + ROWS)


@pytest.mark.parametrize("separator", " \t,")
def test_r_escapes_quotation_marks_but_others_may_end_a_text_in_a_backslash(load, separator):
    spelt = {r'"an \"old\" oak"': 'an "old" oak', r'"\"ash\""': '"ash"', '"c:\\"': "c:\\"}
    text = ("a,b,kind\n" + "".join(f"1,2,{cell}\n" for cell in spelt)).replace(",", separator)
    assert load("a.txt", text).domains["source"].labels.tolist() == list(spelt.values())


def test_row_names_with_an_empty_last_column(load):
    rows = [f"s{n},{row[:-3]}\n" for n, row in enumerate(ROWS.split())]
    target = "a,b,kind\n" + "".join(rows)
    dataset = load("a.csv", "a,b,kind\n" + ROWS, target, id="column 1")
    assert dataset.domains["target"].features.tolist() == FEATURES
    dataset = load("a.csv", "a,b,kind\n" + ROWS.replace("\n", ",\n"))
    check(dataset)
    assert any("give --id 'column 1'" in note for note in dataset.notes)


def test_row_numbers_are_never_taken_for_the_first_feature(load):
    target = "a,b,kind\n" + "".join(f"{n},{row[:-3]}\n" for n, row in enumerate(ROWS.split(), 1))
    with pytest.raises(InputError, match="give --id 'column 1'"):
        load("a.csv", "a,b,kind\n" + ROWS, target)


def test_an_unnamed_first_column_of_classes(load):
    text = "a,b\n" + "".join(f"{row[-3:]},{row[:-4]}\n" for row in ROWS.split())
    with pytest.raises(InputError, match="give 'column 1' as --label"):
        load("a.data", text, label="1")
    check(load("a.data", text, label="column 1"))


@pytest.mark.parametrize(
    "text",
    [
        "% Trees, sorted\n$ by age\n" + HEAD.replace("@data", "#@inputs a, b\n@data") + ROWS,
        HEAD.replace("oak,", "oak,\n  ") + ROWS,
        HEAD + ROWS.replace("7,", "7,,"),
        HEAD + ROWS.replace("7,ash", "7,,'ash'"),
    ],
)
def test_slips_in_arff(load, text):
    check(load("a.arff", text))


def test_a_bare_value_of_arff_may_hold_an_apostrophe(load):
    check(load("a.arff", HEAD + ROWS.replace("ash", "O'Hara ash")), ["oak", "O'Hara ash"] * 2)


def test_svmlight_with_a_second_label(load):
    text = "".join(f"{n % 2};50.0 1:{a} 2:{b}\n" for n, (a, b) in enumerate(FEATURES))
    dataset = load("batch1.dat", text)
    check(dataset, [0, 1, 0, 1])
    assert any("semicolon is not used" in note for note in dataset.notes)


@pytest.mark.parametrize("option", ["missing", "unlabelled"])
@pytest.mark.parametrize(("cell", "warns"), [("4", True), ('"-9,-1"', False)])
def test_a_list_that_is_taken_for_one_spelling(load, option, cell, warns):
    text = f"a,b,kind\n{ROWS}1,{cell if option == 'missing' else 4},{cell}\n"
    warnings = load("a.csv", text, **{option: ["-9,-1"]}).warnings
    assert any(text.startswith(f"--{option} '-9,-1' has no effect") for text in warnings) == warns


def two_sources(garden, **options):
    return sources_from({"lab": LAB, "garden": garden}, ReadOptions(label=["kind"], **options))


def test_a_target_that_is_one_of_the_sources():
    sources = two_sources(LAB.assign(a=LAB.a + 1))
    (warning,) = sources.with_target(LAB).dataset.warnings
    assert "the same as those of the source 'lab'" in warning
    assert not sources.with_target(LAB.assign(a=LAB.a + 2)).dataset.warnings


@pytest.mark.parametrize(
    ("kinds", "warns"), [([0, 1] * 2, True), (["oak", "elm"] * 2, False), (["elm"] * 4, True)]
)
def test_sources_that_share_no_class(kinds, warns):
    warnings = two_sources(LAB.assign(kind=kinds)).remarks.warnings
    assert any("'lab' ('ash', 'oak')" in warning for warning in warnings) == warns


def test_a_bad_cell_is_placed_in_its_own_source():
    with pytest.raises(InputError, match=r"^the source 'garden', row 3, column 'plot'"):
        two_sources(LAB.assign(plot=["p", "p", "", "q"]), group="plot")
