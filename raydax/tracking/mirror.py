"""Mirroring an output folder into MLflow, at each stage of its search."""

import importlib
import threading
from dataclasses import replace
from pathlib import Path

from mlflow import MlflowClient, MlflowException

from raydax.store.folder import OUTPUTS, Folder, Search
from raydax.store.manifest import Manifest
from raydax.tracking import links, stores
from raydax.tracking.layout import (
    FAILED,
    FINISHED,
    REPORT_KEY,
    RUNNING,
    Layout,
    RunPlan,
    as_key,
    experiment_name,
    headline_key,
)
from raydax.tracking.runs import Runs
from raydax.tracking.uris import is_server


class Mirror:
    """Every stage is complete in itself, so any may be repeated, or left out but for `finish`."""

    def __init__(self, uri: str, level: str, started: float) -> None:
        self.out, self._started = Path(), started
        self._uri, self._level = stores.absolute(uri), level
        self._client: MlflowClient | None = None
        self._writing = threading.Lock()
        self._runs: Runs | None = None
        self._final: tuple[Search, list[RunPlan]] | None = None
        self._has_model = False
        self._remarks: dict[str, str | None] = {}

    def connect(self) -> MlflowClient:
        self._client = self._client or stores.connect(self._uri)
        return self._client

    def begin(self) -> None:
        manifest = Folder(self.out).manifest()
        self._write_so_far(Search(manifest, []))
        if manifest.own_data:
            # Seconds of imports, while nobody waits for them.
            importlib.import_module("raydax.tracking.models")

    def progress(self) -> None:
        self._write_so_far(Folder(self.out).read())

    def results(self) -> None:
        """Write everything but the files and the model. The top runs stay open for those."""
        search = Folder(self.out).read()
        runs, layout = self._list_runs(search.manifest), Layout(search, final=True)
        runs.write(layout.report_run({}), final=False)
        plans = list(layout.runs(self._level == "trials" or runs.has_trials))
        for plan in plans:
            runs.write(plan if plan.parent else replace(plan, status=RUNNING), final=True)
        runs.keep_only({REPORT_KEY, *(plan.key for plan in plans)})
        self._final = search, [plan for plan in plans if not plan.parent]

    def finish(self) -> dict[str, str | None]:
        """The fields of a `TrackingResult`."""
        self._describe_model()
        try:
            return self._finish()
        except MlflowException:
            # Someone may have deleted a run since it was listed.
            self._final = None
            return self._finish()

    def halt(self, status: str) -> None:
        """Mark the open runs, from any thread. Nothing is written afterwards."""
        self._writing.acquire()
        if self._runs:
            self._runs.end_open(status, threads=8 if is_server(self._uri) else 1)

    def _finish(self) -> dict[str, str | None]:
        if self._final is None:
            self.results()
        assert self._final
        assert self._runs
        (search, methods), runs = self._final, self._runs
        report = Layout(search, final=True).report_run(self._files())
        if not report.files.keys() >= set(runs.artifacts(REPORT_KEY)):
            runs.delete(REPORT_KEY)
        runs.write(report, final=True)
        reply = self._log_model(runs.id(REPORT_KEY), report.tags)
        for plan in methods:
            runs.end(plan.key, plan.status)
        runs.end(REPORT_KEY, FAILED if any(m.status == FAILED for m in methods) else FINISHED)
        figures = {key: None for plan in methods for key in plan.figures}
        gains = [key for key in figures if key.startswith("gain_over_")]
        ranked = [key for key in (headline_key(search), *gains, "mean_score") if key in figures]
        key = as_key(search.manifest.id)
        runs.tag_experiment(*links.saved_view(key, self.out.name, ranked))
        link = links.ui_link(self._uri, runs.experiment, key)
        return reply | {"command": links.ui_command(self._uri), "link": link}

    def _describe_model(self) -> None:
        """Needs no store. A model that cannot be described must not hold up the runs."""
        if (self.out / "model" / "model.skops").exists():
            from raydax.tracking import models

            try:
                models.describe(self.out / "model")
                self._has_model = True
            except Exception as error:
                self._remarks = {"warning": f"The model was not logged to MLflow: {error}"}

    def _log_model(self, run_id: str, tags: dict[str, str]) -> dict[str, str | None]:
        if not self._has_model:
            return self._remarks
        from raydax.tracking import models

        tags = {key: value for key, value in tags.items() if key != "level"}
        return {"model_uri": models.log(self.connect(), self.out / "model", run_id, tags)}

    def _write_so_far(self, search: Search) -> None:
        runs, layout = self._list_runs(search.manifest), Layout(search, final=False)
        runs.write(layout.report_run({}), final=False)
        for plan in layout.runs(self._level == "trials"):
            runs.write(plan, final=False)

    def _list_runs(self, manifest: Manifest) -> Runs:
        client = self.connect()
        # A database holds no files, and the current folder may be a job's temporary one.
        artifacts = self.out.parent / "mlruns" if stores.is_database(self._uri) else None
        experiment = stores.open_experiment(client, experiment_name(manifest), artifacts)
        self._runs = Runs(client, experiment, as_key(manifest.id), self._writing)
        return self._runs

    def _files(self) -> dict[str, Path]:
        """What the search wrote. `--out .` may also hold the user's own files, and the store."""
        store = stores.sqlite_file(self._uri)
        written = [
            path
            for path in self.out.glob("[!.]*")
            if path.is_file() and not (store and path.name.startswith(store.name))
            if path.name in ("search.yaml", *OUTPUTS) or path.stat().st_mtime >= self._started
        ]
        figures = [path for path in self.out.glob("figures/**/[!.]*") if path.is_file()]
        return {path.relative_to(self.out).as_posix(): path for path in sorted(written + figures)}
