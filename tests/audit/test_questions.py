"""Questions for a colleague, from the file to the taught model."""

import json

import numpy as np
import openpyxl
import pandas as pd
import pytest
from playwright.sync_api import expect

from raydax.predict import load_model
from tests.audit.test_audits import QUICK, X, Xt, raydax, y, yt  # noqa: F401
from tests.label.conftest import saved
from tests.tracking.test_browser import BEYOND_THE_EDGE, page  # noqa: F401

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
NOTE = '=1+1 </script><img src=x onerror="document.title=1">'
NAMES = {"ash": "=ash", "elm": 'elm, "old"', "oak": "007"}


@pytest.fixture
def out(search, tmp_path):
    """Classes and cells that a page or a spreadsheet might take for something else."""
    for name, rows, kinds in (("lab", X, y), ("field", Xt, yt)):
        tags = [f"{row:04}" for row in range(len(rows))]
        table = rows.assign(tag=tags, label=NOTE, kind=[NAMES[kind] for kind in kinds])
        table.assign(today=table.kind).to_csv(tmp_path / f"{name}.csv", index=False)
    roles = {"label": "kind", "id": "tag", "ignore": "label", "incumbent": "today"}
    return search(source=tmp_path / "lab.csv", target=tmp_path / "field.csv", **roles, **QUICK).out


def test_a_workbook_has_the_values_and_a_list_of_classes_and_is_read_back(out, raydax):  # noqa: F811
    raydax("label out --ask 4 --output q.xlsx")
    book = openpyxl.load_workbook("q.xlsx")
    head, *lines = book.active.iter_rows()
    assert [c.value for c in head] == [
        "row",
        "tag",
        "label",
        "a",
        "b",
        "c",
        "value_label",
        "asked_for",
    ]
    (rule,) = book.active.data_validations.dataValidation
    title, cells = rule.formula1.split("!")
    classes = [(cell.value, cell.data_type) for (cell,) in book[title][cells]]
    assert classes == [(name, "s") for name in sorted(NAMES.values())]
    rows = [line[0].value - 1 for line in lines]
    for row, (_, tag, answer, a, _, _, note, _) in zip(rows, lines, strict=True):
        assert (tag.value, a.value, note.value, note.data_type) == (
            f"{row:04}",
            Xt.a[row],
            NOTE,
            "s",
        )
        assert answer.coordinate in rule.sqref
        answer.value = "007"
    book.save("q.xlsx")
    raydax("label out q.xlsx")
    assert saved(out) == dict.fromkeys(rows, "007")

    raydax("label out --ask 4 --output q.xlsx")
    assert openpyxl.load_workbook("q-kept-1.xlsx").active["C2"].value == "007"
    assert "holds no questions" in raydax("label out --ask 4 --output field.csv", status=2)
    assert "must end in" in raydax("label out --ask 4 --output q.pdf", status=2)
    raydax("label out --ask 4 --output q.csv")
    assert list(pd.read_csv("q.csv"))[:6] == ["row", "tag", "prediction", "label", "asked_for", "a"]


def test_the_page_is_answered_by_keyboard_through_a_reload_and_teaches(out, raydax, page, tmp_path):  # noqa: F811
    raydax("label out --ask 5 --output q.html")
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(address := (tmp_path / "q.html").as_uri())

    def row():
        return int(page.locator("#place").inner_text().split()[-1]) - 1

    def press(*keys):
        for key in keys:
            page.keyboard.press(key)

    first = row()
    values = dict(zip(*(page.locator(tag).all_inner_texts() for tag in ("dt", "dd")), strict=True))
    assert values == {"tag": f"{first:04}", **Xt.iloc[first].astype(str), "label": NOTE}
    press("1", "u")
    assert row() == first
    press("3", "s")
    third = row()
    page.reload()
    assert row() == third
    press("a", *"usa", "Enter")
    fourth = row()
    press("a", "Escape", "4")
    fifth = row()
    press("2")
    expect(page.locator("#command")).to_have_text("raydax label RUN FILE --new-classes")
    with page.expect_download() as download:
        press("Enter")
    download.value.save_as("answers.csv")
    assert set(requests) == {address}
    raydax("label out answers.csv --new-classes")
    assert saved(out) == {first: 'elm, "old"', third: "usa", fourth: "usa", fifth: "=ash"}
    assert load_model(out).predict(Xt)[third] == "usa"


def test_an_audit_of_quantities_is_answered_on_a_phone(search, raydax, page, tmp_path):  # noqa: F811
    X.assign(u=X.a, v=-X.b).to_csv("lab.csv", index=False)
    Xt.to_csv("field.csv", index=False)
    out = search(source="lab.csv", target="field.csv", label="u,v", **QUICK).out
    raydax("audit out --ask 3 --output q.html")
    context = page.context.browser.new_context(
        viewport={"width": 360, "height": 640}, has_touch=True
    )
    phone = context.new_page()
    phone.goto((tmp_path / "q.html").as_uri())
    assert phone.locator("body *").evaluate_all(BEYOND_THE_EDGE) == []
    phone.get_by_role("button", name="Skip").tap()
    for _ in range(2):
        phone.get_by_label("u", exact=True).fill("1.234")
        phone.get_by_label("v", exact=True).fill("-2")
        phone.get_by_role("button", name="Answer", exact=True).tap()
    with phone.expect_download() as download:
        phone.get_by_role("button", name="Save answers").tap()
    download.value.save_as("answers.csv")
    assert "no answer for 1 drawn row" in raydax("audit out answers.csv")
    rows = pd.read_csv("answers.csv").row[1:] - 1
    errors = np.linalg.norm(load_model(out).predict(Xt.iloc[rows]) - [1.234, -2], axis=1)
    assert json.loads((out / "summary.json").read_text())["audit"]["value"] == pytest.approx(
        errors.mean()
    )
