"""A real search's report and the pages of MLflow and of Optuna, in Chromium."""

import contextlib
import re
import shutil
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import pytest
from mlflow import MlflowClient
from playwright.sync_api import expect, sync_playwright

import raydax.search
from raydax.methods import Adapter
from raydax.tracking.stores import LOCAL_UI

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
METHODS = ("none", "coral", "gca1")
PATIENCE_MS = 120_000
A4_WIDTH = 703
BEYOND_THE_EDGE = """all => all
    .filter(one => one.checkVisibility() && one.getBoundingClientRect().right > innerWidth + 1)
    .map(one => one.textContent)"""


@pytest.fixture
def page():
    if CHROMIUM is None:
        pytest.skip("Chromium is not on PATH")
    rules = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=[*QUIET, rules])
        page = browser.new_page()
        page.set_default_timeout(PATIENCE_MS)
        yield page
        browser.close()


def check_layouts(page):
    """Nothing scrolls sideways but the widest tables on a phone, and paper holds everything."""
    for width in (1280, 390):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert page.locator(".setting, .stacked td").evaluate_all(BEYOND_THE_EDGE) == []
    folded = page.locator("details td").first
    expect(folded).to_be_hidden()
    page.emulate_media(media="print")
    page.set_viewport_size({"width": A4_WIDTH, "height": 1000})
    assert folded.evaluate("cell => cell.checkVisibility()")
    assert page.locator("td, th, img, li").evaluate_all(BEYOND_THE_EDGE) == []
    page.emulate_media(media="screen")


def test_a_verdict_is_on_the_first_screen_and_its_page_fits(page, tmp_path):
    X, X_target = np.random.default_rng(0).normal(size=(2, 60, 3))
    options = {"trials": 8, "workers": 0, "track": "off", "quiet": True}
    result = raydax.search.run(
        X, X[:, 0] > 0, X_target + 5 * (np.arange(3) == 1), out=tmp_path, **options
    )
    page.goto((tmp_path / "report.html").as_uri())
    check_layouts(page)
    expect(page.get_by_text(result.summary["headline"])).to_be_in_viewport()


@pytest.mark.charts
def test_the_report_and_the_printed_link_show_the_ranking(page, server, tmp_path, capsys):
    options = {"pairs": "blur:glare,glare:bold", "trials": 4, "workers": 0}
    options |= {"tracking_uri": server.store, "experiment": "browsed"}
    result = raydax.search.run(methods=METHODS, out=tmp_path / "out", **options)
    means = result.results.query("selection == 'ensemble'").groupby("method")["mean"].mean()
    ranking = list(means.sort_values(ascending=False).index)

    requests = []
    page.on("request", lambda request: requests.append(urlsplit(request.url).scheme))
    page.goto((result.out / "report.html").as_uri())
    expect(page.locator("h2").first).to_contain_text(f"{ranking[0]} ranks first")
    assert set(requests) <= {"file", "data"}
    widths = page.locator("img").evaluate_all("images => images.map(i => i.naturalWidth)")
    assert len(widths) > 3
    assert min(widths) > 0
    check_layouts(page)

    link = re.search(r"then open (\S+)", capsys.readouterr().out)[1]
    page.set_viewport_size({"width": 1600, "height": 900})
    page.goto(link.replace(LOCAL_UI, server.url))
    names = page.get_by_role("link", name=re.compile(f"^(report|{'|'.join(METHODS)})$"))
    expect(names).to_have_count(1 + len(METHODS), timeout=PATIENCE_MS)
    assert [n.inner_text() for n in sorted(names.all(), key=lambda n: n.bounding_box()["y"])] == [
        "report",
        *ranking,
    ]
    of_a_pair = result.results.query("selection == 'ensemble'")["mean"].iloc[0]
    expect(page.get_by_text(re.compile(f"^{int(of_a_pair)}\\b")).first).to_be_visible()
    expect(page.get_by_role("columnheader", name="pair_gain_over_coral").first).to_be_visible()
    expect(page.get_by_role("columnheader", name="gain_over_coral").first).to_be_visible()


class Held(Adapter):
    """Lets a batch run for each of its `permits`."""

    search_space = {"knob": {"low": 0.0, "high": 1.0}}  # noqa: RUF012
    permits, fits = threading.Semaphore(0), 0

    def __init__(self, knob=0.5):
        self.knob = knob

    def _fit(self, Xs, y, Xt):
        if Held.fits % 4 == 0:
            Held.permits.acquire()
            time.sleep(1.1 * (Held.fits < 8))  # the journal is saved at most once a second
        Held.fits += 1

    def _transform(self, X, domain):
        return X + self.knob * (domain == "target")


def test_both_dashboards_show_trials_while_the_search_runs(page, server, tmp_path, wait_for):
    X = np.random.default_rng(0).normal(size=(40, 3))
    options = {"methods": Held, "trials": 12, "objective": "blend", "workers": 0, "quiet": True}
    options |= {"tracking_uri": server.store, "experiment": "live", "out": tmp_path}
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = str(probe.getsockname()[1])
    journal, client = tmp_path / "optuna.journal", MlflowClient(server.store)
    command = [Path(sys.executable).with_name("optuna-dashboard"), journal, "--port", port]
    command += ["--host", "127.0.0.1"]

    def listed():
        """The study's trials, as the dashboard's page has them."""
        page.goto(f"http://127.0.0.1:{port}/dashboard")
        page.get_by_text("Held: source → target").click()
        page.locator("a[href$='/trials']").click()
        return page.get_by_role("button", name=re.compile(r"^Trial \d+"))

    def study_runs(count):
        everywhere = [experiment.experiment_id for experiment in client.search_experiments()]
        query = f"tags.method = 'Held' and tags.level = 'pair' and metrics.running_trials = {count}"
        return client.search_runs(everywhere, query)

    with ThreadPoolExecutor() as pool, contextlib.ExitStack() as stack:
        searching = pool.submit(raydax.search.run, X, X[:, 0] > 0, X + 1, **options)
        stack.callback(Held.permits.release, 1000)
        wait_for(journal.exists)
        dashboard = stack.enter_context(subprocess.Popen([*command, "--server", "wsgiref"]))
        stack.callback(dashboard.kill)
        wait_for(lambda: is_listening(port))
        for count in (4, 8):
            Held.permits.release()
            wait_for(lambda count=count: study_runs(count))
            expect(listed()).to_have_count(count, timeout=PATIENCE_MS)

        (run,) = study_runs(8)
        scores = [
            point.value for point in client.get_metric_history(run.info.run_id, "trial_product")
        ]
        assert (len(scores), max(scores)) == (8, run.data.metrics["running_best_score"])
        page.goto(f"{server.url}/#/experiments/{run.info.experiment_id}/runs/{run.info.run_id}")
        expect(page.get_by_role("row", name="running_trials 8")).to_be_visible(timeout=PATIENCE_MS)
        expect(page.get_by_text("Running", exact=True)).to_be_visible()
        assert not searching.done()

        Held.permits.release(1000)
        assert list(searching.result().trials["product"][:8]) == pytest.approx(scores)
        expect(listed()).to_have_count(12, timeout=PATIENCE_MS)
        assert client.get_run(run.info.run_id).info.status == "FINISHED"


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", int(port))) == 0
