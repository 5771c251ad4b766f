"""Making a search's runs in MLflow match their plans, from whatever state a kill left them in.

MLflow can neither change a parameter nor take back a metric or a file, so a run that holds
something outdated is deleted and written anew. To know what it holds, each run has a tag with a
claim for every entry: its number of points and their digest. Claims are stored before the
entries and marked `done` after them. All points of a run bear one timestamp, so MLflow drops any
that are sent twice.
"""

import getpass
import json
import posixpath
import tempfile
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mlflow import MlflowClient, MlflowException
from mlflow.artifacts import list_artifacts
from mlflow.entities import Metric, Param, Run, RunTag

from raydax.tracking.layout import NOTE_TAG, RUNNING, RunPlan, digest

KEY_TAG, STATE_TAG, PARENT_TAG = "raydax.key", "raydax.state", "mlflow.parentRunId"
# A request takes 1,000 entries, of which 100 may be parameters and 100 tags.
POINTS_AT_ONCE = 800
PARAMS, FILES, NOTE, METRIC, LIVE = "params", "files", "note", "metric:", "live:"


@dataclass
class _Stored:
    id: str
    started: int
    status: str
    tags: dict[str, str]
    artifacts: str

    @classmethod
    def of(cls, run: Run) -> "_Stored":
        info = run.info
        return cls(
            info.run_id, info.start_time, info.status, dict(run.data.tags), info.artifact_uri
        )

    @property
    def state(self) -> dict[str, Any]:
        return json.loads(self.tags.get(STATE_TAG, '{"done": false, "claims": {}}'))


class Runs:
    """A search's runs, as listed on creation and as written since.

    `writing` is held while a run is made or its status is set, so its holder can end them all.
    """

    def __init__(
        self, client: MlflowClient, experiment: str, listed: list[Run], writing: threading.Lock
    ) -> None:
        self._client, self.experiment, self._writing = client, experiment, writing
        self._stored: dict[str, _Stored] = {}
        self._superseded: list[str] = []
        for run in listed:
            key = run.data.tags.get(KEY_TAG)
            if key in self._stored or (key and run.info.experiment_id != experiment):
                self._superseded.append(run.info.run_id)
            elif key:
                self._stored[key] = _Stored.of(run)

    def id(self, key: str) -> str:
        return self._stored[key].id

    @property
    def has_trials(self) -> bool:
        return any(run.tags.get("level") == "trial" for run in self._stored.values())

    def write(self, plan: RunPlan, final: bool) -> None:
        """A `final` plan is all that the run may hold. Any other adds what fits."""
        entries = _entries(plan)
        tags = plan.tags | {KEY_TAG: plan.key}
        tags |= {PARENT_TAG: self.id(plan.parent)} if plan.parent else {}
        run = self._stored.get(plan.key)
        outdated = _outdated(run.state["claims"], entries) if run else set()
        if run and outdated and final:
            self.delete(plan.key)
            run, outdated = None, set()
        state: dict[str, Any] = run.state if run else {"done": False, "claims": {}}
        held = state["claims"] if state["done"] else {}
        claims = {
            name: _claim(name, points) for name, points in entries.items() if name not in outdated
        }
        due = [name for name, claim in claims.items() if claim != held.get(name)]
        claimed = _state(state["claims"] | claims, done=not due and run is None)
        if run is None:
            first = tags | {STATE_TAG: claimed, "mlflow.user": _user()}
            with self._writing:
                created = self._client.create_run(self.experiment, tags=first, run_name=plan.name)
                run = self._stored[plan.key] = _Stored.of(created)
        elif due:
            self._client.set_tag(run.id, STATE_TAG, claimed)
            run.tags[STATE_TAG] = claimed
        if due:
            whole = state["done"] or state["claims"].keys() <= claims.keys()
            tags[STATE_TAG] = _state(state["claims"] | claims, done=whole)
        self._log(run, plan, {name: held.get(name, [0])[0] for name in due}, tags)
        self.end(plan.key, plan.status)

    def _log(self, run: _Stored, plan: RunPlan, due: dict[str, int], tags: dict[str, str]) -> None:
        """`due`: the entries to send, each with the number of its points that the run has."""
        self._upload(run, plan.files if FILES in due else {})
        metrics = [
            Metric(name.partition(":")[2], value, run.started, step)
            for name, points in _metrics(plan).items()
            if name in due
            for step, value in (points if name.startswith(LIVE) else points[due[name] :])
        ]
        while len(metrics) > POINTS_AT_ONCE:
            self._client.log_batch(run.id, metrics[:POINTS_AT_ONCE])
            del metrics[:POINTS_AT_ONCE]
        params = [Param(*item) for item in plan.params.items() if PARAMS in due]
        # A description may be the user's by now.
        if plan.note and NOTE_TAG not in run.tags:
            tags[NOTE_TAG] = plan.note
        changed = [RunTag(key, value) for key, value in tags.items() if run.tags.get(key) != value]
        self._client.log_batch(run.id, metrics, params, changed)
        run.tags |= tags

    def _upload(self, run: _Stored, files: dict[str, bytes | Path]) -> None:
        for path, content in files.items():
            folder, name = posixpath.split(path)
            if isinstance(content, Path):
                self._client.log_artifact(run.id, str(content), folder or None)
                continue
            with tempfile.TemporaryDirectory() as scratch:
                Path(scratch, name).write_bytes(content)
                self._client.log_artifact(run.id, str(Path(scratch, name)), folder or None)

    def artifacts(self, key: str) -> Iterator[str]:
        """The names of its files, and of those in its folders."""
        run = self._stored[key]
        for info in self._client.list_artifacts(run.id):
            # By its URI, since a run's id has MLflow ask for logged models, which MLflow 2 lacks.
            place, uri = posixpath.join(run.artifacts, info.path), self._client.tracking_uri
            files = list_artifacts(place, tracking_uri=uri) if info.is_dir else [info]
            yield from (file.path for file in files)

    def delete(self, key: str) -> None:
        with self._writing:
            self._client.delete_run(self._stored.pop(key).id)

    def keep_only(self, keys: set[str]) -> None:
        """Call this once those are written: it also deletes the runs that they supersede."""
        for key in self._stored.keys() - keys:
            self.delete(key)
        while self._superseded:
            try:
                self._client.delete_run(self._superseded.pop())
            except MlflowException as error:
                # A colleague's, from whom the folder was copied.
                if error.get_http_status_code() != 403:
                    raise

    def end(self, key: str, status: str) -> None:
        with self._writing:
            self._set_status(self._stored[key], status)

    def end_open(self, status: str, threads: int) -> None:
        """The top runs come first, as time may run out. The caller holds the lock."""
        runs = [run for run in self._stored.values() if run.status == RUNNING]
        runs.sort(key=lambda run: PARENT_TAG in run.tags)
        with ThreadPoolExecutor(threads) as pool:
            for run in runs:
                pool.submit(self._set_status, run, status)

    def _set_status(self, run: _Stored, status: str) -> None:
        if status == run.status:
            return
        if status == RUNNING:
            self._client.update_run(run.id, status)
        else:
            self._client.set_terminated(run.id, status)
        run.status = status


def _metrics(plan: RunPlan) -> dict[str, list[tuple[int, float]]]:
    figures = {key: [(0, float(value))] for key, value in plan.figures.items()}
    live = {LIVE + key: [point] for key, point in plan.live.items()}
    return {METRIC + key: points for key, points in (figures | plan.steps).items()} | live


def _entries(plan: RunPlan) -> dict[str, list[Any]]:
    files = {
        path: digest(content.read_bytes() if isinstance(content, Path) else content)
        for path, content in plan.files.items()
    }
    wholes = {PARAMS: plan.params, FILES: files, NOTE: plan.note}
    return {name: [whole] for name, whole in wholes.items() if whole} | _metrics(plan)


def _claim(name: str, points: list[Any]) -> list[Any]:
    return [points[0][0], ""] if name.startswith(LIVE) else [len(points), digest(points)]


def _outdated(claims: dict[str, list[Any]], entries: dict[str, list[Any]]) -> set[str]:
    """The claimed entries that cannot be brought up to date. A file can be overwritten."""
    return {
        name
        for name, (count, claimed) in claims.items()
        if not name.startswith(LIVE)
        if name not in entries or not (name == FILES or digest(entries[name][:count]) == claimed)
    }


def _state(claims: dict[str, list[Any]], done: bool) -> str:
    return json.dumps({"done": done, "claims": claims}, separators=(",", ":"))


def _user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return "unknown"
