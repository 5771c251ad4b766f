"""A real MLflow server, behind a proxy that makes it slow, strict or old."""

import http.client
import shutil
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import pytest
from mlflow import MlflowClient, MlflowException
from mlflow.entities import ViewType

from raydax.store.folder import Folder
from raydax.tracking import tracker
from raydax.tracking.failures import explained
from raydax.tracking.mirror import Mirror

SILENCE_SECONDS = 5


@pytest.fixture
def client(server):
    return MlflowClient(server.url)


@pytest.fixture
def proxy(server):
    """`rule(method, path)` gives a status to answer with, or None to pass the request on."""
    proxy = SimpleNamespace(rule=lambda method, path: None, headers={})

    class Handler(BaseHTTPRequestHandler):
        def answer(self):
            sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            status, body = proxy.rule(self.command, self.path), b"refused"
            if status is None:
                behind = http.client.HTTPConnection(server.url.removeprefix("http://"))
                behind.request(self.command, self.path, sent, dict(self.headers) | proxy.headers)
                response = behind.getresponse()
                status, body = response.status, response.read()
                behind.close()
            self.send_response(status)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        do_GET = do_POST = do_PUT = do_PATCH = answer

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as listener:
        threading.Thread(target=listener.serve_forever, daemon=True).start()
        proxy.url = f"http://127.0.0.1:{listener.server_port}"
        yield proxy
        listener.shutdown()


def test_a_server_that_hangs_is_filled_in_later_however_busy_it_is_then(
    search, proxy, client, begun, wait_for, tmp_path, monkeypatch
):
    monkeypatch.setattr(tracker, "SILENCE_SECONDS", SILENCE_SECONDS)
    login, over = proxy.url.replace("//", "//ann:s3cret@"), threading.Event()
    first = begun(search.write(), login)
    wait_for(lambda: len(search.runs(client)) == 3)
    proxy.rule = lambda method, path: over.wait(180) and 503
    result = first.finish()
    over.set()
    assert "no answer" in result.warning
    assert "s3cret" not in result.warning
    assert result.link is None

    busy = [429, 503]

    def rule(method, path):
        if method == "PUT" and path.endswith("search.yaml"):
            if busy:
                return busy.pop()
            time.sleep(SILENCE_SECONDS + 1)
        return None

    proxy.rule = rule
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR", "0")
    result = begun(search, login).finish()
    assert (result.warning, result.command, busy) == (None, None, [])
    assert result.link.startswith(f"{proxy.url}/#/experiments/")
    assert list(search.statuses(client).values()) == ["FINISHED"] * 5
    runs = search.runs(client)
    assert "s3cret" not in repr(runs)
    assert runs["report"].info.artifact_uri.startswith("mlflow-artifacts:")
    fetched = client.download_artifacts(runs["report"].info.run_id, "search.yaml", str(tmp_path))
    assert Path(fetched).read_bytes() == (search.path / "search.yaml").read_bytes()


def test_a_stop_during_an_upload_ends_the_runs(search, proxy, client, begun):
    uploading, over = threading.Event(), threading.Event()

    def rule(method, path):
        if method == "PUT":
            uploading.set()
            over.wait(180)

    proxy.rule = rule
    tracking = begun(search.write(), proxy.url)
    tracking.results_ready()
    assert uploading.wait(180)
    tracking.abort("stopped")
    over.set()
    assert set(search.statuses(client).values()) == {"KILLED"}


def test_a_refused_upload_ends_the_runs_and_names_the_option(search, proxy, client, begun):
    proxy.rule = lambda method, path: 403 if path.endswith("search.yaml") else None
    assert "--experiment" in begun(search.write(), proxy.url).finish().warning
    statuses = search.statuses(client)
    assert statuses.pop("report") == "FAILED"
    assert set(statuses.values()) == {"FINISHED"}


@pytest.mark.parametrize(
    ("call", "status", "remedy"),
    [
        ("runs/create", 403, "--experiment"),
        ("experiments/get-by-name", 403, "--experiment"),
        ("experiments/create", 400, "--experiment"),
        ("api/", 401, "MLFLOW_TRACKING_USERNAME"),
    ],
)
def test_a_move_that_is_refused_names_its_remedy_and_loses_no_run(
    search, proxy, client, call, status, remedy
):
    search.write(methods=["gca1"]).mirror(proxy.url).finish()
    proxy.rule = lambda method, path: status if call in path else None
    with pytest.raises(Exception, match=str(status)) as refused:
        search.mirror(proxy.url, experiment=search.id).finish()
    assert remedy in explained(refused.value, proxy.url)
    assert list(search.statuses(client).values()) == ["FINISHED"] * 3


def test_a_colleagues_runs_of_the_same_search_do_not_block_ones_own(search, proxy, client):
    search.write(methods=["gca1"]).mirror(proxy.url).finish()
    proxy.rule = lambda method, path: 403 if "runs/delete" in path else None
    search.mirror(proxy.url, experiment="second user").finish()
    runs = client.search_runs([client.get_experiment_by_name("second user").experiment_id])
    assert [run.info.status for run in runs] == ["FINISHED"] * 3


def test_a_server_that_does_not_know_its_name_is_told_how_to(search, proxy):
    proxy.headers = {"Host": "mlflow.example:5000"}
    with pytest.raises(MlflowException, match="403") as refused:
        search.write().mirror(proxy.url).finish()
    warning = explained(refused.value, proxy.url)
    assert "mlflow server --allowed-hosts" in warning
    assert "--experiment" not in warning


def test_a_server_without_logged_models_gets_finished_runs(proxy, client, searched, tmp_path):
    out = shutil.copytree(searched[0].out, tmp_path / "out")
    Folder(out).write("figures/a.svg", b"in a folder")
    proxy.rule = lambda method, path: 404 if "logged-models" in path else None
    for _ in range(2):
        assert "before MLflow 3" in Mirror(proxy.url, [out], experiment="old").finish().warning
    runs = client.search_runs(
        [client.get_experiment_by_name("old").experiment_id], run_view_type=ViewType.ALL
    )
    assert [run.info.status for run in runs] == ["FINISHED"] * 3
