"""python -m raydax.report, and optuna-dashboard on the journal that it writes."""

import json
import socket
import subprocess
import sys
import time
import urllib.request
from pathlib import Path

import pandas as pd
import pytest

import raydax.search


def test_a_killed_search_is_reported_as_far_as_it_came(plant, page_in, command):
    def accuracy(method, pair, setting):
        return {"none": [40, 50, 60], "coral": [70, 71, None], "dip": [None] * 3}[method][pair]

    folder = plant(accuracy, ("none", "coral", "dip"), status="running")
    torn = folder.path / "batches/coral/1/00000.npz"
    torn.write_bytes(torn.read_bytes()[:100])
    with folder.locked():
        done = command("report", folder.path)
    assert (done.returncode, done.stdout) == (0, f"{folder.path}/report.html\n")
    page = page_in(folder.path)
    assert "batches/coral/1/00000.npz" in done.stderr
    assert "batches/coral/1/00000.npz" in page.text
    assert "This search is not finished" in page.text
    assert "covers 16 trials of at most 36" in page.text
    assert [row[0] for row in page.rows[1:3]] == ["1 none", "– coral 1 of 3 pairs, not ranked"]
    assert len(pd.read_csv(folder.path / "trials.csv")) == 16


@pytest.mark.charts
def test_a_finished_search_is_rebuilt_byte_for_byte_without_its_data(process, tmp_path):
    options = {"methods": "siss,coral", "trials": 2, "protocol": "sampled", "splits": 1}
    options["pairs"] = "blur:bold"
    raydax.search.run(**options, workers=0, track="off", quiet=True, out=tmp_path)
    names = ("report.html", "results.csv", "results.tex", "trials.csv", "figures/*")
    written = {path: path.read_bytes() for name in names for path in tmp_path.glob(name)}
    assert tmp_path / "figures/siss-rows.svg" in written
    for path in written:
        path.unlink()
    assert process("report", tmp_path).returncode == 0
    assert [path.name for path, content in written.items() if path.read_bytes() != content] == []


def test_a_folder_without_a_search_is_refused(command, tmp_path):
    done = command("report", tmp_path)
    assert done.returncode == 2
    assert done.stderr == f"Error: {tmp_path} holds no search; give the --out folder of one\n"


def answer_of(server, url):
    deadline = time.monotonic() + 180
    while True:
        try:
            with urllib.request.urlopen(url, timeout=60) as answer:
                return json.load(answer)
        except OSError:
            assert server.poll() is None
            assert time.monotonic() < deadline
            time.sleep(0.2)


def test_optuna_dashboard_opens_the_journal(plant, report):
    def accuracy(method, pair, setting):
        return "it broke" if setting["C"] == 1 else 100 * setting["t"]

    folder = plant(accuracy, ["gca1"], [("a", "b")], trials=8)
    report(folder)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    program = Path(sys.executable).with_name("optuna-dashboard")
    command = [program, folder.path / "optuna.journal", "--host", "127.0.0.1", "--port", str(port)]
    with subprocess.Popen([*command, "--server", "wsgiref"]) as server:
        try:
            study = answer_of(server, f"http://127.0.0.1:{port}/api/studies/0")
        finally:
            server.kill()
    assert study["name"] == "gca1: a → b"
    assert [trial["state"] for trial in study["trials"]] == ["Fail", *["Complete"] * 7]
    for trial in study["trials"][1:]:
        (t,) = [one["param_internal_value"] for one in trial["params"] if one["name"] == "t"]
        assert abs(trial["values"][0] - t) < 1e-12
