import contextlib
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
import urllib.request
import uuid
from pathlib import Path

import numpy as np
import pytest
from mlflow import MlflowClient

import raydax.search
from raydax.report.tables import results_table
from raydax.spec.objectives import score_name
from raydax.spec.space import load_space
from raydax.store.folder import BATCH_SIZE, Folder
from raydax.store.manifest import DomainRecord, Identity, Manifest, MethodRecord
from raydax.tracking import stores
from raydax.tracking.mirror import Mirror
from raydax.tracking.tracker import Tracker
from raydax.trials.grading import Truth
from raydax.trials.pair import Pair
from raydax.trials.records import Trial
from raydax.trials.scores import label_free

ROWS = 40
LABELS = np.arange(ROWS) % 2


class StagedSearch:
    """An output folder whose figures are known beforehand.

    Trial n has the score (n + 1) / (n + 2), so the last is the best, and the setting t = n.
    Every trial of the k-th method gets 4 (k + 1) + p of the 40 rows of the p-th pair wrong.
    """

    def __init__(self, path):
        self.path, self.id = path, uuid.uuid4().hex
        path.mkdir()

    def write(
        self,
        methods=("gca1", "coral"),
        pairs=(("a", "b"),),
        trials=4,
        done=None,
        labels=LABELS,
        objective="product",
        protocol="full",
        parameter="t",
        data="digits",
    ):
        folder = Folder(self.path)
        identity = {"data": data, "task": "classification", "scaling": "none", "splits": 1}
        record = MethodRecord(
            built_in=False, objective=objective, trials=trials, space=load_space("none")
        )
        manifest = Manifest(
            id=self.id,
            title="digits",
            identity=Identity(
                **identity, protocol=protocol, target_rows=None, folds=5, seed=3, scope="pair"
            ),
            domains=dict.fromkeys(
                ("a", "b", *pairs[0]), DomainRecord(rows=ROWS, columns=2, features="abc")
            ),
            pairs=list(pairs),
            methods=dict.fromkeys(methods, record),
        )
        folder.write_manifest(manifest)
        truth = None if labels is None else Truth(labels[None], np.ones((1, ROWS), bool))
        for p, names in enumerate(pairs):
            rows = np.arange(ROWS)[None]
            folder.write_pair(p, Pair(*names, LABELS, np.array([0, 1]), rows, truth))
            for k, method in enumerate(methods):
                guess = np.where(rows < 4 * (k % 4 + 1) + p, 1 - LABELS, LABELS)
                made = [
                    Trial(n, {parameter: n}, self._scores(n), guess, seconds=0.5)
                    for n in range(trials if done is None else done)
                ]
                for start in range(0, len(made), BATCH_SIZE):
                    folder.write_batch(method, p, made[start : start + BATCH_SIZE])
        results = results_table(folder.read()).to_csv(index=False, lineterminator="\n")
        folder.write("results.csv", results.encode())
        return self

    @staticmethod
    def _scores(number):
        return {score_name(name): (number + 1) / (number + 2) for name in label_free()}

    def mirror(self, uri, level="studies", experiment=None):
        return Mirror(uri, [self.path], level, experiment)

    def runs(self, client):
        """Its runs by name, which must be unique."""
        experiments = [experiment.experiment_id for experiment in client.search_experiments()]
        runs = client.search_runs(experiments, f"tags.search = '{self.id}'")
        named = {run.info.run_name: run for run in runs}
        assert len(named) == len(runs)
        return named

    def experiment(self, client):
        """The name of the one experiment that holds its runs."""
        (found,) = {run.info.experiment_id for run in self.runs(client).values()}
        return client.get_experiment(found).name

    def statuses(self, client):
        return {name: run.info.status for name, run in self.runs(client).items()}


@pytest.fixture
def search(tmp_path):
    return StagedSearch(tmp_path / "out")


@pytest.fixture
def other_search(tmp_path):
    return StagedSearch(tmp_path / "other")


@pytest.fixture(scope="session")
def empty_store(tmp_path_factory):
    file = tmp_path_factory.mktemp("store") / "mlflow.db"
    with contextlib.chdir(file.parent):
        stores.connect(f"sqlite:///{file}")
    return file


@pytest.fixture
def uri(empty_store, tmp_path, monkeypatch):
    """An empty SQLite store. Opening one changes the current folder, which this puts back."""
    monkeypatch.chdir(tmp_path)
    return f"sqlite:///{shutil.copy(empty_store, tmp_path)}"


@pytest.fixture
def client(uri):
    return MlflowClient(uri)


@pytest.fixture
def begun():
    """Starts tracking a search, as its driver does."""
    with contextlib.ExitStack() as stack:

        def begin(search, uri, experiment=None):
            tracker = Tracker(uri, "studies", experiment)
            stack.callback(tracker.close)
            tracker.begin(search.path)
            return tracker

        yield begin


def _wait_for(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.2)


@pytest.fixture(scope="session")
def wait_for():
    return _wait_for


class Service:
    """An MLflow command that listens on loopback, in a process group of its own."""

    def __init__(self, folder, *arguments):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        self.url, self._folder, self._process = f"http://127.0.0.1:{port}", folder, None
        self._command = [sys.executable, "-m", "mlflow", *arguments, "--workers", "1"]
        self._command += ["--host", "127.0.0.1", "--port", str(port)]

    def start(self):
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        settings = {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false", "PATH": path}
        self._process = subprocess.Popen(
            self._command, cwd=self._folder, env=os.environ | settings, start_new_session=True
        )
        _wait_for(self._answers)

    def _answers(self):
        assert self._process.poll() is None
        try:
            urllib.request.urlopen(f"{self.url}/health", timeout=5).close()
        except OSError:
            return False
        return True

    def kill(self):
        if process := self._process:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            self._process = None


@pytest.fixture(scope="session")
def server(tmp_path_factory, empty_store):
    """A running MLflow server that keeps the artifacts itself."""
    folder = tmp_path_factory.mktemp("server")
    store = f"sqlite:///{shutil.copy(empty_store, folder)}"
    options = ("--backend-store-uri", store, "--artifacts-destination", "kept")
    made = Service(folder, "server", *options)
    made.store = store
    try:
        made.start()
        yield made
    finally:
        made.kill()


@pytest.fixture(scope="session")
def searched(tmp_path_factory):
    """The result of an untracked search on arrays, and its target. Copy the folder to change it."""
    X, X_target = np.random.default_rng(0).normal(size=(2, 40, 3)).astype(np.float32)
    options = {"task": "regression", "methods": "none", "trials": 1, "workers": 0, "quiet": True}
    out = tmp_path_factory.mktemp("arrays")
    return raydax.search.run(X, X[:, :2], X_target, track="off", out=out, **options), X_target
