"""The tracker as the driver uses it, with real processes."""

import contextlib
import os
import subprocess
import sys
from unittest import mock

import psutil
from mlflow import MlflowClient

from raydax.tracking.tracker import Tracker

DRIVER = """
import pathlib, sys, time
from raydax.tracking.tracker import Tracker
Tracker(None, "studies").begin(pathlib.Path(sys.argv[1]))
print(sorted({"mlflow", "numpy", "pandas", "pydantic"} & set(sys.modules)), flush=True)
time.sleep(600)
"""


def test_two_searches_make_and_share_one_new_store(
    search, other_search, begun, tmp_path, monkeypatch, capfd
):
    for name in ("job", "kept +1"):
        (tmp_path / name).mkdir()
    uri = f"sqlite:///{tmp_path}/kept +1/mlflow.db"
    monkeypatch.chdir(tmp_path / "kept +1")
    trackers = [begun(search.write(), None)]
    monkeypatch.chdir(tmp_path / "job")
    trackers.append(begun(other_search.write(), uri, "mine"))
    for tracker in trackers:
        tracker.results_ready()
    results = [tracker.finish() for tracker in trackers]

    assert capfd.readouterr() == ("", "")
    assert not list((tmp_path / "job").iterdir())
    assert {path.name for path in (tmp_path / "kept +1").iterdir()} == {"mlflow.db", "mlruns"}
    for one, result in zip((search, other_search), results, strict=True):
        assert result.warning is None
        assert result.link.startswith("http://127.0.0.1:5000/#/experiments/")
        assert "ui --backend-store-uri" in result.command
        assert list(one.statuses(MlflowClient(uri)).values()) == ["FINISHED"] * 5
    assert other_search.experiment(MlflowClient(uri)) == "mine"


def test_the_process_outlives_ctrl_c_but_not_its_driver(search, uri, client, tmp_path, wait_for):
    (tmp_path / "scratch").mkdir()
    settings = {"MLFLOW_TRACKING_URI": uri, "TMPDIR": str(tmp_path / "scratch")}
    settings["PYTHONPATH"] = os.pathsep.join(sys.path)
    command = [sys.executable, "-c", DRIVER, search.write().path]
    with subprocess.Popen(command, env=os.environ | settings, stdout=subprocess.PIPE) as driver:
        try:
            assert driver.stdout.readline() == b"[]\n"
            wait_for(lambda: len(search.runs(client)) == 3)
            (helper,) = psutil.Process(driver.pid).children()
            assert os.getpgid(helper.pid) != os.getpgid(driver.pid)
            assert "sqlite" not in " ".join(helper.cmdline())
        finally:
            driver.kill()
    with contextlib.suppress(psutil.NoSuchProcess):
        wait_for(lambda: helper.status() == psutil.STATUS_ZOMBIE)
    assert not list((tmp_path / "scratch").iterdir())
    assert set(search.statuses(client).values()) == {"KILLED"}


def test_the_process_spends_no_seconds_on_importing_what_only_trials_need():
    script = "import sys, raydax.tracking.mirror; print(*sys.modules)"
    imported = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"sklearn", "scipy.stats", "optuna", "matplotlib"} & set(imported)


def test_the_process_sends_no_telemetry_whatever_it_would_inherit(monkeypatch):
    """conftest.py turns it off for all other tests, so this one starts no real process."""
    off = {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_MODEL_CATALOG_URI": ""}
    for name in off:
        monkeypatch.delenv(name)
    with mock.patch("subprocess.Popen") as start:
        Tracker(None, "studies")
    assert start.call_args.kwargs["env"].items() >= off.items()
