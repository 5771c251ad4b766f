"""What a reader sees of a planted benchmark, in Chromium."""

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from raydax.cli.report import rebuild
from tests.report.conftest import PAIRS, plant_search
from tests.tracking.test_browser import BEYOND_THE_EDGE, page  # noqa: F401

METHODS = ("none", "coral", "gca1", "cascaded-gca2")
# For each visible mark or text of a chart's selector: its text, and its centre on the page.
PLACES = """all => all.filter(one => one.getBoundingClientRect().width)
    .map(one => [one.textContent, one.getBoundingClientRect()])
    .map(([text, box]) => [text, box.x + box.width / 2, box.y + box.height / 2])"""
# As MLflow shows an artifact.
FRAMED = """html => new Promise(loaded => {
    const frame = Object.assign(document.createElement("iframe"), {height: 500, width: 900});
    frame.sandbox = "allow-scripts";
    frame.onload = () => loaded();
    frame.src = URL.createObjectURL(new Blob([html], {type: "text/html"}));
    document.body.append(frame);
})"""


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    def accuracy(method, pair, setting):
        return 50 + 15 * pair - 30 * setting.get("t", 0)

    folder = plant_search(tmp_path_factory.mktemp("out"), accuracy, METHODS, trials=5)
    rebuild(folder.path)
    return folder.path


def read_off(ticks, marks, axis):
    """The marks' values by the axis's labels, as a reader would find them."""
    values = [float(text.rstrip(" –").replace("−", "-")) for text, *_ in ticks]
    scale = np.polyfit([tick[axis] for tick in ticks], values, 1)
    return np.polyval(scale, [mark[axis] for mark in marks])


def test_every_trial_stands_at_its_own_values_and_a_pair_can_be_seen_alone(out, page):  # noqa: F811
    page.goto((out / "report.html").as_uri())
    trials = pd.read_csv(out / "trials.csv").dropna(subset="t")
    chart = page.get_by_role("img", name="Accuracy against t")
    maps = page.get_by_role("img", name="Accuracy of cascaded-gca2 over t and γ")

    def seen(selector, within=chart):
        return within.locator(selector).evaluate_all(PLACES)

    marks = seen("[id^=pair-] use")
    along = read_off(seen("[id^=xtick] text"), marks, 1)
    assert sorted(along) == pytest.approx(sorted(trials.t), abs=0.003)

    page.get_by_role("combobox").select_option(label=" → ".join(PAIRS[2]))
    alone = trials[trials.source == PAIRS[2][0]]
    ticks = [tick for tick in seen("[id^=only-] text") if tick[0].endswith("–")]
    heights = read_off(ticks, seen("[id^=pair-] use"), 2)
    assert sorted(heights) == pytest.approx(sorted(alone.accuracy), abs=0.3)
    assert seen("[id^=all-] text") == []
    cells = seen("[id^=only-] :is(use, path), [id^=all-] :is(use, path)", maps)
    assert len(cells) == (alone.method == "cascaded-gca2").sum()


def test_a_phone_shows_every_figure_whole(out, page):  # noqa: F811
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto((out / "report.html").as_uri())
    page.locator("details").evaluate_all("all => all.forEach(one => one.open = true)")
    assert page.locator("td, th, img, [role=img] > svg").evaluate_all(BEYOND_THE_EDGE) == []
    scrolling = "all => all.filter(one => one.scrollWidth > one.clientWidth + 1).length"
    assert page.locator(".scroll, figure").evaluate_all(scrolling) == 0


def test_the_menu_works_in_a_frame_that_may_follow_no_link(out, page):  # noqa: F811
    (out / "host.html").write_text("<body>")
    page.goto((out / "host.html").as_uri())
    page.evaluate(FRAMED, (out / "report.html").read_text(encoding="utf-8"))
    frame = page.frames[1]
    links = frame.locator("nav a").all()
    assert len(links) == 7
    for link in links:
        link.click()
        expect(frame.locator(f"{link.get_attribute('href')} h2").first).to_be_in_viewport()
