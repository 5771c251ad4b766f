"""Tables as people save them give the clean file's result, or a message."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from raydax.data.own import read_new_rows
from raydax.errors import InputError
from raydax.io import limits
from raydax.io.files import read_file
from raydax.spec.reading import ReadOptions
from tests.data.tables import load_own

CLEAN = """id,length,mass,site,kind
007,1.5,1200.25,Zürich,oak
008,-2.25,,Bern,ash
009,3,980.5,Bern,oak
010,4.125,700,Zürich,ash
"""
FEATURES = [
    [1.5, 1200.25, 0, 1, 0],
    [-2.25, 980.5, 1, 0, 1],
    [3, 980.5, 1, 0, 0],
    [4.125, 700, 0, 1, 0],
]
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
HEADER, BODY = CLEAN.split("\n", 1)


@pytest.fixture
def load(tmp_path):
    def load(source, target=None, **options):
        for name, text in (("lab.csv", source), ("field.csv", target or source)):
            (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        options = ReadOptions(**{"label": ["kind"], "id": "id"} | options)
        return load_own(tmp_path / "lab.csv", tmp_path / "field.csv", options)

    return load


SAME = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "decimal commas": GERMAN,
    "thousands points": GERMAN.replace("1200,25", "1.200,25"),
    "thousands spaces": GERMAN.replace("1200,25", "1\u202f200,25"),
    "thousands commas": CLEAN.replace("1200.25", '"1,200.25"'),
    "title": "Trees, by site\n\n" + CLEAN,
    "title of two lines": '"Trees\nby site"\n' + CLEAN,
    "padded title": "Trees,,,,\nlabel,kind,,,\n" + CLEAN,
    "sep line": "sep=;\n" + GERMAN,
    "blank rows": CLEAN.replace("\n009", "\n\n  \n009"),
    "rows of separators": CLEAN + ",,,,\n",
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "header case": " ID , Length,MASS ,Site,Kind\n" + BODY,
    "spaces": CLEAN.replace(",", ", "),
    "padded quotes": CLEAN.replace("Bern", ' "Bern"  ').replace("oak", '"oak" '),
    "decomposed accent": CLEAN.replace("ü", "u\u0308", 1),
    "typographic minus": CLEAN.replace("-", "−"),
    "NA": CLEAN.replace(",,", ",NA,"),
    "n/a": CLEAN.replace(",,", ",n/a,"),
}


@pytest.mark.parametrize("text", SAME.values(), ids=SAME)
def test_same_as_the_clean_file(load, text):
    for own in (load(text, CLEAN), load(CLEAN, text)):
        for domain in own.dataset.domains.values():
            assert domain.features.tolist() == FEATURES
            assert domain.labels.tolist() == ["oak", "ash", "oak", "ash"]
        assert own.ids.tolist() == ["007", "008", "009", "010"]


REFUSED = {
    r"lab.csv, row 4, column 'mass': '98O.5' is not a number": CLEAN.replace("980", "98O"),
    r"row 6, column 'mass': '#DIV/0!'": "Title\n\n" + CLEAN.replace("980.5", "#DIV/0!"),
    r"row 4, column 'length': 'inf' is (infinite|not a number)": CLEAN.replace(",3,", ",inf,"),
    r"row 4, column 'length': '3,5' has another decimal": CLEAN.replace(",3,", ',"3,5",'),
    r"row 4, column 'length': '3,125'.*--decimal": CLEAN.replace(",3,", ',"3,125",'),
    r"row 4 has 6 cells but the header has 5": CLEAN.replace("980.5", "980,5"),
    r"row 4 has 4 cells": CLEAN.replace("980.5,", ""),
    r"row 3: .*quotation mark": CLEAN.replace(",ash", ',"ash', 1),
    r"row 6, column 'id': 'Total' starts a row of totals": CLEAN + "Total,6.375,2880.75,,\n",
    r"row 2, column 'length': '-' starts a row of units": f"{HEADER}\n,-,[g],,\n{BODY}",
    r"several columns are named 'mass'": CLEAN.replace("length", "mass"),
    r"unknown --label column 'kind'. Did you mean 'kinds'": CLEAN.replace("kind", "kinds"),
    r"no rows of data": HEADER,
    r"is empty": "\n\n",
    r"--header-row 0": "1.5,2,0\n2.5,3,1\n",
    r"looks like svmlight": "+1 1:0.5 3:2\n-1 2:1\n",
    r"just one column.*--delimiter": CLEAN.replace(",", " "),
    r"not UTF-8 text.*--encoding": CLEAN.encode("cp1252"),
    r"only the label 'oak'": CLEAN.replace("ash", "oak"),
}


@pytest.mark.parametrize(("message", "text"), REFUSED.items(), ids=range(len(REFUSED)))
def test_refused_with_the_place_and_the_cause(load, message, text):
    with pytest.raises(InputError, match=message):
        load(text)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (CLEAN.encode("cp1252"), {"encoding": "cp1252"}),
        (CLEAN.encode("utf-16"), {"encoding": "utf-16"}),
        (CLEAN.replace(",", ":"), {"delimiter": ":"}),
        ("Title\n" * 60 + CLEAN, {"header_row": 61}),
        (BODY, {"header_row": 0, "label": ["5"], "id": "1"}),
        ("\ufeff" + BODY, {"header_row": 0, "label": ["5"], "id": "1"}),
        (CLEAN.replace(",,", ",-999.0,"), {"missing": ["-999"]}),
        (CLEAN.replace(",,", ",broken,"), {"missing": ["Broken"]}),
    ],
)
def test_an_option_settles_it(load, text, options):
    own = load(text, **options)
    assert own.dataset.domains["target"].features.tolist() == FEATURES
    assert own.ids[0] == "007"


def column(*cells):
    return "id;x;kind\n" + "".join(f"{i};{x};{'ab'[i % 2]}\n" for i, x in enumerate(cells))


@pytest.mark.parametrize(
    ("mark", "decimal", "value"),
    [(".", "point", 1.234), (".", "comma", 1234), (",", "point", 1234), (",", "comma", 1.234)],
)
def test_three_digits_after_a_mark_need_the_option(load, mark, decimal, value):
    text = column("12", f"1{mark}234")
    with pytest.raises(InputError, match=r"row 3, column 'x'.*--decimal"):
        load(text)
    assert load(text, decimal=decimal).dataset.domains["source"].features[1, 0] == value


def test_another_column_can_prove_a_decimal_mark_but_not_thousands(load):
    text = "id;x;z;kind\n1;1,234;0,5;a\n2;2,345;7;b\n"
    assert load(text).dataset.domains["source"].features[0].tolist() == [1.234, 0.5]
    with pytest.raises(InputError, match="--decimal"):
        load(text.replace("1,234", "1.234").replace("2,345", "2.345"))
    with pytest.raises(InputError, match="contradict --decimal"):
        load(text, decimal="point")


@pytest.mark.parametrize(
    "form", ["{}%", "${}", "{} kg", "{}.5kg", "({})", "<{}", "{}°C", "{} mmol/L"]
)
def test_numbers_with_units_do_not_become_categories(load, form):
    with pytest.raises(InputError, match=r"row 2, column 'x'.*not a number"):
        load(column(*(form.format(n) for n in (1, 2, 1, 2))))


def test_whole_numbers_that_share_a_unit_do_not_become_categories(load):
    with pytest.raises(InputError, match="'10kg' is not a number"):
        load(column(*(f"{n}kg" for n in [*range(10, 16)] * 3)))
    assert len(load(column(*(f"{n}th" for n in [*range(4, 10)] * 3))).encoder.feature_names) == 6


@pytest.mark.parametrize(
    "form", ["0{}.01.2024", "{}.1.24", "2024.01.0{}", "2024-01-0{}", "1/{}/24"]
)
def test_dates_are_no_numbers(load, form):
    text = column(*(form.format(n) for n in (1, 2, 1, 2)))
    with pytest.raises(InputError, match="'x': It holds dates"):
        load(text)
    names = load(text, categorical=["x"]).encoder.feature_names
    assert names == [f"x={form.format(n)}" for n in (1, 2)]


def test_an_index_that_restarts_is_no_feature(load):
    rows = (f"{n % 2},{row}" for n, row in enumerate(BODY.splitlines()))
    own = load("\n".join([f",{HEADER}", *rows]))
    assert own.dataset.domains["source"].features.tolist() == FEATURES


def test_readings_among_repeats_of_a_word_do_not_become_categories(load):
    with pytest.raises(InputError, match="'ND' is not a number"):
        load(column(*["ND"] * 20, 1.5, 2.5, 3.5, 4.5, 5.5))


def test_names_with_digits_are_categories(load):
    names = load(column("1st", "2nd", "4WD", "1st", "7")).encoder.feature_names
    assert names == ["x=1st", "x=2nd", "x=4WD", "x=7"]


def test_the_search_s_options_do_not_spoil_a_clean_new_file(load, tmp_path):
    options = {"header_row": 2, "delimiter": ";", "decimal": "comma"}
    own = load("Title\n" + GERMAN, **options)
    (tmp_path / "new.csv").write_text("site,mass,length\nBern,1.5,2\n")
    options = ReadOptions(label=["kind"], id="id", **options)
    features, ids = read_new_rows(tmp_path / "new.csv", own.encoder, options)
    assert (features.tolist(), ids) == ([[2, 1.5, 1, 0, 0]], None)


def test_every_float_is_read_exactly(load):
    @given(st.lists(st.floats(-1e100, 1e100), min_size=2, max_size=6), st.sampled_from(".,"))
    def check(values, mark):
        text = column(*(repr(value).replace(".", mark) for value in values))
        own = load(text, decimal="point" if mark == "." else "comma")
        np.testing.assert_array_equal(own.dataset.domains["source"].features[:, 0], values)

    check()


@pytest.mark.parametrize(
    ("cell", "value"),
    [(' "big"', "big"), (r'"5\" disk"', '5" disk'), (r' "5\", thin" ', '5", thin')],
)
def test_a_large_file_is_read_as_a_small_one(load, cell, value):
    rows = f"{'1' * 500},0.3,{cell},a\n2,0.4,small,b\n"
    own = load("id,x,size,kind\n" + rows * 4200, "id,x,size,kind\n" + rows)
    source, target = own.dataset.domains.values()
    assert f"size={value}" in own.encoder.feature_names
    assert source.features[-2:].tolist() == target.features.tolist()


def test_a_cell_may_hold_a_long_document(tmp_path):
    document = "A line, of text.\n" * 10_000
    (path := tmp_path / "a.csv").write_text(f'text,kind\n"{document}",a\nshort,b\n')
    assert read_file(path, ReadOptions(label=["kind"])).columns[0].text_at(0) == document


def test_one_long_id_takes_no_room_in_the_other_rows(load):
    ids = ["x" * 50_000, *(f"p{n}" for n in range(999))]
    rows = "".join(f"{name},{n % 7},{'ab'[n % 2]}\n" for n, name in enumerate(ids))
    tracemalloc.start()
    try:
        own = load(f"id,x,kind\n{rows}")
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert own.ids.tolist() == ids
    assert peak < 50e6  # at one width, the ids would take 200 MB


@pytest.mark.parametrize("place", [0, 300])
def test_the_proof_of_a_decimal_mark_may_be_in_any_row(load, place):
    rows = [f"{n};1,23{n % 7};{'0,5' if n == place else 7};{'ab'[n % 2]}\n" for n in range(301)]
    own = load("id;x;z;kind\n" + "".join(rows))
    assert own.dataset.domains["source"].features[0, 0] == 1.23


@pytest.mark.parametrize("limit", ["MAX_ROWS", "MAX_COLUMNS", "MAX_CELLS", "MAX_LINE"])
def test_limits(load, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 3)
    with pytest.raises(InputError, match=r"lab\.csv.* past the limit of 3"):
        load(CLEAN)
