"""Mirroring searches' folders into MLflow, at each stage of the search."""

import contextlib
import shutil
import tempfile
import threading
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from mlflow import MlflowClient, MlflowException
from mlflow.entities import LoggedModelOutput

from raydax.report.excerpts import SUMMARY, current_summary, without_examples
from raydax.store.folder import Folder, Search
from raydax.store.manifest import Manifest
from raydax.store.owned import MANIFEST, is_output
from raydax.store.targets import TARGETS, Targets
from raydax.tracking import experiments, stores
from raydax.tracking.layout import (
    FAILED,
    FINISHED,
    REPORT_KEY,
    RUNNING,
    Layout,
    RunPlan,
    as_key,
    digest,
)
from raydax.tracking.runs import Runs
from raydax.tracking.tracker import TrackingResult
from raydax.tracking.uris import is_database, is_server

MODEL = "model/"
DIGEST_TAG = "raydax.model"


class Mirror:
    """Of the searches in `folders`: one, or one for each target. The caller may append to them.

    Every stage is complete in itself, so any may be repeated, or left out but for `finish`.
    writing: see `Runs`.
    """

    def __init__(
        self, uri: str, folders: list[Path], level: str = "studies", experiment: str | None = None
    ) -> None:
        self.uri, self.folders, self.level = stores.absolute(uri), folders, level
        self.experiment, self.writing = experiment, threading.Lock()
        self._client: MlflowClient | None = None
        self._searches: dict[Path, _SearchMirror] = {}

    def begin(self) -> None:
        self._keep_up(_SearchMirror.begin)

    def progress(self) -> None:
        self._keep_up(_SearchMirror.progress)

    def results(self) -> None:
        """Of several targets, others may have trials to come."""
        self._keep_up(_SearchMirror.progress if self._all()[1:] else _SearchMirror.results)

    def finish(self) -> TrackingResult:
        reply: dict[str, str] = {}
        for search in self._all():
            if search.is_one_of_several and not search.has_ended:
                search.fail()
            else:
                reply |= search.finish()
        return TrackingResult(**reply)

    def halt(self, status: str) -> None:
        """Mark the open runs, from any thread. No run is opened or marked afterwards."""
        self.writing.acquire()
        if opened := [runs for search in list(self._searches.values()) if (runs := search.runs)]:
            with contextlib.suppress(Exception):
                for runs in opened if stores.is_up(self.uri) else ():
                    runs.end_open(status, threads=8 if is_server(self.uri) else 1)

    def connect(self) -> MlflowClient:
        if self.uri.startswith("databricks"):
            experiments.check_for_databricks(self.experiment)
        if is_server(self.uri):
            # Raises at once for a server that is down.
            stores.is_up(self.uri)
        self._client = self._client or stores.connect(self.uri)
        return self._client

    def _all(self) -> list["_SearchMirror"]:
        folders: list[Path] = []
        for out in list(self.folders):
            if out.name == TARGETS and not (out / MANIFEST).is_file():
                targets = Targets(out.parent)
                folders += map(targets.folder, targets.index.reached)
            else:
                folders.append(out)
        for out in folders:
            self._searches.setdefault(out, _SearchMirror(self, Folder(out)))
        return list(self._searches.values())

    def _keep_up(self, stage: Callable[["_SearchMirror"], None]) -> None:
        """Of several targets, each is finished as soon as its own search is."""
        searches = self._all()
        for search in searches:
            if len(searches) == 1 or not search.has_ended:
                stage(search)
            elif search.finished_at is None:
                search.finish()


class _SearchMirror:
    def __init__(self, mirror: Mirror, folder: Folder) -> None:
        self._mirror, self._folder = mirror, folder
        self.runs: Runs | None = None
        self._final: tuple[Search, Layout, list[RunPlan]] | None = None
        # What `finish` last answered, and the times of the files that it saw.
        self._reply: dict[str, str] = {}
        self.finished_at: dict[str, int] | None = None

    @property
    def has_ended(self) -> bool:
        return self._folder.manifest().status == "finished"

    @property
    def is_one_of_several(self) -> bool:
        return Targets.around(self._folder.path) is not None

    def begin(self) -> None:
        if self.runs is None:
            self._write_so_far(Search(self._folder.manifest(), []))

    def progress(self) -> None:
        self._write_so_far(self._folder.read())

    def results(self) -> None:
        """Write everything but the files and the model. The top runs stay open for those."""
        search = self._folder.read()
        runs, layout = self._list_runs(search.manifest), Layout(search, final=True)
        runs.write(layout.report_run({}), final=False)
        plans = list(layout.runs(self._mirror.level == "trials" or runs.has_trials))
        for plan in plans:
            runs.write(plan if plan.parent else replace(plan, status=RUNNING), final=True)
        runs.keep_only({REPORT_KEY, *(plan.key for plan in plans)})
        self._final = search, layout, plans

    def fail(self) -> None:
        self.begin()
        assert self.runs
        with self._mirror.writing:
            self.runs.end_open(FAILED, threads=1)

    def finish(self) -> dict[str, str]:
        """The fields of a `TrackingResult`. Does nothing if the folder is as it last was."""
        files = self._folder.own_files()
        times = {name: path.stat().st_mtime_ns for name, path in files.items()}
        if times != self.finished_at:
            try:
                self._reply = self._finish(files)
            except MlflowException as error:
                # Someone may have deleted a run since it was listed. MLflow has retried the rest.
                if error.get_http_status_code() >= 429 and error.error_code != "INVALID_STATE":
                    raise
                self._reply = self._finish(files)
            self.finished_at = times
        return self._reply

    def _finish(self, own: dict[str, Path]) -> dict[str, str]:
        # Own data is read again: what taught labels change is written after `results`.
        if self._final is None or self._final[0].manifest.own_data:
            self.results()
        assert self._final
        assert self.runs
        (search, layout, plans), runs, self._final = self._final, self.runs, None
        methods = [plan for plan in plans if not plan.parent]
        for plan in methods:
            runs.end(plan.key, plan.status)
        summary = current_summary(self._folder, search.manifest) if search.delivered else None
        files: dict[str, Path | bytes] = {n: p for n, p in own.items() if not n.startswith(MODEL)}
        if "report.html" in own and not search.manifest.job.get("track_examples"):
            files["report.html"] = without_examples(own["report.html"].read_bytes())
        report = layout.report_run(files, summary)
        if any(is_output(name) and name not in files for name in runs.artifacts(REPORT_KEY)):
            runs.delete(REPORT_KEY)
        runs.write(report, final=True)
        reply = {}
        try:
            if f"{MODEL}MLmodel" in own:
                model = layout.model(summary)
                reply["model_uri"] = self._log_model(own, runs.id(REPORT_KEY), *model)
        except MlflowException as error:
            if error.error_code != "ENDPOINT_NOT_FOUND":
                raise
            reply["warning"] = (
                "The model was not logged to MLflow: servers before MLflow 3 do not support logged "
                f"models. The runs are complete, and the model is in {self._folder.path / MODEL}."
            )
        runs.end(REPORT_KEY, FAILED if any(m.status == FAILED for m in methods) else FINISHED)
        view = f"raydax: {self._top().name}", layout.view([report, *plans])
        path = experiments.save_view(self._mirror.connect(), runs.experiment, *view)
        command, address = stores.ui(self._mirror.uri)
        reply |= {"command": command} if command else {}
        return reply | ({"link": address + path} if address else {})

    def _log_model(self, own: dict[str, Path], run_id: str, name: str, tags: dict[str, str]) -> str:
        """The URI of the folder's model. Earlier ones stay, since they may be in service."""
        client = self._mirror.connect()
        run = client.get_run(run_id)
        experiment = run.info.experiment_id
        files = {file: path for file, path in own.items() if file.startswith(MODEL)}
        # skops writes other bytes each time. The data is fixed, so the other files tell it apart.
        defining = (own[n] for n in (*files, SUMMARY) if n in own and not n.endswith(".skops"))
        content = digest([digest(path.read_bytes()) for path in defining])
        query = f"tags.search = '{tags['search']}'"
        model = None
        for earlier in experiments.all_pages(client.search_logged_models, [experiment], query):
            if earlier.status != "READY":
                client.delete_logged_model(earlier.model_id)
            elif earlier.tags.get(DIGEST_TAG) == content:
                model = earlier
        if model is None:
            tags = tags | {DIGEST_TAG: content}
            model = client.create_logged_model(experiment, name, run_id, tags)
            # MLflow takes a whole folder, and the model's may also hold files of the user's.
            with tempfile.TemporaryDirectory() as scratch:
                for file, path in files.items():
                    Path(scratch, file).parent.mkdir(parents=True, exist_ok=True)
                    shutil.copyfile(path, Path(scratch, file))
                client.log_model_artifacts(model.model_id, str(Path(scratch, MODEL)))
            client.finalize_logged_model(model.model_id, "READY")
        linked = run.outputs.model_outputs if run.outputs else []
        if all(output.model_id != model.model_id for output in linked):
            client.log_outputs(run_id, [LoggedModelOutput(model.model_id, step=len(linked))])
        client.set_tag(run_id, "model_uri", model.model_uri)
        return model.model_uri

    def _top(self) -> Path:
        targets = Targets.around(self._folder.path)
        return targets.path if targets else self._folder.path

    def _write_so_far(self, search: Search) -> None:
        self._final = None
        runs, layout = self._list_runs(search.manifest), Layout(search, final=False)
        runs.write(layout.report_run({}), final=False)
        for plan in layout.runs(self._mirror.level == "trials"):
            runs.write(plan, final=False)

    def _list_runs(self, manifest: Manifest) -> Runs:
        mirror = self._mirror
        client = mirror.connect()
        name = mirror.experiment or experiments.name_in_environment(client)
        listed = experiments.runs_of(client, as_key(manifest.id))
        name = name or experiments.name_for(client, manifest, listed)
        # A database holds no files, and the current folder may be a job's temporary one.
        artifacts = self._top().parent / "mlruns" if is_database(mirror.uri) else None
        experiment = experiments.opened(client, name, artifacts)
        self.runs = Runs(client, experiment, listed, mirror.writing)
        return self.runs
