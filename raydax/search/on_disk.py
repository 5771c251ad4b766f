"""A run's folder as its `Store`: beginning a search there, continuing one, and delivering."""

import contextlib
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from raydax.assessment.draws import AuditRecord
from raydax.engine.budget import Budget
from raydax.engine.inputs import input_files
from raydax.engine.methods import method_record
from raydax.engine.problem import Problem
from raydax.engine.runs import Run, studies_of
from raydax.engine.studies.driver import Executor
from raydax.errors import InputError, SearchError, is_disk_fault
from raydax.methods.base import SIDES
from raydax.report.journal import LiveJournal
from raydax.search.outputs import Outputs, write_outputs
from raydax.spec.locations import SQLITE, lasting_tracking_uri
from raydax.store import bundle, teaching
from raydax.store.folder import Folder
from raydax.store.manifest import Manifest, Stop, continued, first_difference, is_intact
from raydax.store.owned import OUTPUTS, When
from raydax.store.targets import Targets, check_names
from raydax.teaching.answers import Labels
from raydax.tracking.uris import chosen_uri
from raydax.trials.pair import Pair
from raydax.trials.records import Trial

# The options that bear on no output, but through the records and the manifest's other fields.
_ASIDE = {
    *("data", "data_dir", "source", "target", "out", "trials"),
    *("workers", "time_limit", "trial_timeout", "track", "experiment"),
}
_NEEDED = {
    *(name for name, when in OUTPUTS.items() if when in ("always", "modelled") and "*" not in name),
    "model/model.skops",
    "model/MLmodel",
}


@contextlib.contextmanager
def explained(out: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if not is_disk_fault(error):
            raise
        name = f" ({Path(error.filename).name})" if error.filename else ""
        raise SearchError(
            f"cannot write in {out}: {error.strerror}{name}. Put that right, then run the same "
            "command."
        ) from error


class _Delivered(NamedTuple):
    """What a final fit sends back from a machine that does not share the folder's disk."""

    files: bundle.Files
    manifest: Manifest
    warnings: list[str]
    failed: list[tuple[str, str, str]]
    fitted: bool


class OnDisk(Folder):
    """outputs: those of its latest delivery in this process. The caller holds the folder's lock."""

    outputs: Outputs

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._running: Manifest | None = None
        self._journal: LiveJournal | None = None
        self._held = contextlib.ExitStack()

    def begin(self, problem: Problem) -> Manifest | None:
        if (targets := Targets(self.path)).several and not targets.first:
            raise InputError(
                f"{self.path} holds a search of several targets. To add to it, give a target that "
                "has a name: a file, or from Python a dict of data frames. Or use another --out."
            )
        manifest = self._joined_by(problem)
        due: list[When] = ["always"]
        if any(pair.truth is not None for pair in problem.pairs.values()):
            due.append("graded")
        if manifest.own_data:
            due.append("modelled")
        self.check_room(due, input_files(problem.job))
        self.write_manifest(manifest)
        self._running = manifest
        self.tidy()
        pairs = {manifest.pairs.index(names): pair for names, pair in problem.pairs.items()}
        for number, pair in pairs.items():
            self.write_pair(number, pair)
        self._journal = LiveJournal(self, manifest, pairs)
        return manifest

    def write_batch(self, method: str, pair: int, trials: Sequence[Trial]) -> None:
        super().write_batch(method, pair, trials)
        if self._journal:
            self._journal.add(method, pair, trials)

    def deliver(self, run: Run) -> None:
        asked, manifest = run.problem.manifest, run.search.manifest
        manifest.status, manifest.warnings = "finished", list(asked.warnings)
        manifest.inputs, manifest.reading = asked.inputs, asked.reading
        self.outputs = write_outputs(self, run, self.labels(), self.audits())
        run.warnings += self.outputs.warnings
        run.failed, run.fitted = self.outputs.failed, self.outputs.model is not None
        self._close(manifest)

    def deliver_apart(self, run: Run, executor: Executor) -> "Future[_Delivered]":
        """`deliver`, in a copy of the folder on a worker. `accept` takes what comes of it."""
        records, seconds = bundle.records_of(self), max(run.budget.left, 1e-3)
        return executor.call(_deliver_in_copy, run.problem, records, seconds, run.stopped_by)

    def accept(self, run: Run, delivered: _Delivered) -> None:
        bundle.take_derived(self, delivered.files)
        self._close(delivered.manifest)
        run.warnings += [*delivered.warnings, *self.notices]
        run.failed, run.fitted = delivered.failed, delivered.fitted

    def abandon(self, stopped: bool) -> None:
        manifest, self._running, self._journal = self._running, None, None
        with self._held, contextlib.suppress(OSError):
            if manifest:
                manifest.status = "stopped" if stopped else "failed"
                self.write_manifest(manifest)

    def labels(self) -> Labels:
        return teaching.read_labels(self.path, self.manifest())

    def further(self) -> np.ndarray:
        return teaching.read_taught(self.path, self.manifest())[1]

    def save_labels(self, labels: Labels, further: np.ndarray | None = None) -> None:
        further = self.further() if further is None else further
        teaching.write_labels(self.path, self.manifest(), labels, further)

    def audits(self) -> Sequence[AuditRecord]:
        return teaching.read_audits(self.path, self.manifest())

    def save_audits(self, records: Sequence[AuditRecord]) -> None:
        teaching.write_audits(self.path, self.manifest(), records)

    def _close(self, manifest: Manifest) -> None:
        """Every output is written."""
        self.write_manifest(manifest)
        (self.path / teaching.UNSETTLED).unlink(missing_ok=True)
        self._running = self._journal = None
        self._held.close()

    def _joined_by(self, problem: Problem) -> Manifest:
        """The folder's manifest once the problem has joined it. Nothing is written.

        A built-in method of the problem takes the space that the folder stores.
        """
        manifest, stored = problem.manifest, self.stored_manifest()
        if problem.own and problem.job.track != "off":
            manifest.tracking_store = _local_store(problem.job.tracking_uri)
        if stored is None:
            return manifest
        for name, method in stored.methods.items():
            if method.built_in and name in manifest.methods and manifest.methods[name].built_in:
                manifest.methods[name] = method_record(problem.job, method.space, built_in=True)
        if difference := first_difference(stored, manifest):
            anew = ", or move that folder away" if manifest.target else ""
            raise InputError(
                f"{self.path} holds another search: {difference}. Use another --out{anew}."
            )
        manifest = continued(stored, manifest)
        teaching.read_labels(self.path, manifest)  # if they are damaged, say so before the trials
        teaching.read_audits(self.path, manifest)
        return manifest


def _deliver_in_copy(
    problem: Problem, records: bundle.Files, seconds: float, stopped_by: Stop | None
) -> _Delivered:
    with tempfile.TemporaryDirectory(prefix="raydax-target-") as scratch:
        copy = OnDisk(bundle.unpacked(records, Path(scratch)).path)
        run = Run(problem, copy)
        run.budget, run.stopped_by = Budget(seconds), stopped_by
        run.finish()
        files = bundle.derived_in(copy)
        return _Delivered(files, run.search.manifest, run.warnings, run.failed, run.fitted)


class TargetFolder(OnDisk):
    """That of one of several targets. It locks itself, and is left alone if it is up to date."""

    def __init__(self, top: Targets, name: str) -> None:
        super().__init__(top.folder(name))
        self._top, self._name = top, name

    def begin(self, problem: Problem) -> Manifest | None:
        top, at_top = self._top, self.path == self._top.path
        check_names(() if self.path.exists() else {self._name, *top.folders()})
        problem.manifest.target = None if at_top else problem.name
        with contextlib.ExitStack() as lock:
            if not at_top:
                lock.enter_context(self.locked())
            stored, asked, manifest = self.stored_manifest(), self._joined_by(problem), None
            if stored and self._is_up_to_date(stored, asked, problem):
                self._note_places(stored, asked)
            else:
                manifest = super().begin(problem)
                self._held = lock.pop_all()
        top.index.reached.append(self._name)
        top.index.errors.pop(self._name, None)
        top.save()
        return manifest

    def _is_up_to_date(self, stored: Manifest, asked: Manifest, problem: Problem) -> bool:
        """Whether the command would run no trial, and write the outputs that are there."""
        same = (
            stored.status == "finished"
            and stored.stopped_by != "time-limit"
            and list(stored.methods) == list(asked.methods)
            and _options(stored) == _options(asked)
            and stored.reading in (None, asked.reading)
            and _same_grading(self.pair(0), problem.pairs[SIDES])
            and self.own_files().keys() >= _NEEDED | self.search_outputs()
            and all(study.next_batch is None for study in studies_of(problem, asked, self))
        )
        if not same:
            return False
        search = self.read()
        return bool(search.delivered) and not (search.unlearnt or search.damage)

    def _note_places(self, stored: Manifest, asked: Manifest) -> None:
        """Keep up with files and a store that have moved, and mend a damaged search.yaml."""
        places: dict[str, Any] = {"inputs": asked.inputs if stored.inputs else {}}
        places["tracking_store"] = asked.tracking_store or stored.tracking_store
        moved = stored.model_copy(update=places)
        if moved.model_dump() != stored.model_dump() or not is_intact(self.path):
            self.write_manifest(moved)


def _local_store(uri: str | None) -> str | None:
    """A SQLite store, as any folder would name it. Other URIs may hold secrets."""
    uri = chosen_uri(lasting_tracking_uri(uri))
    if not uri.startswith(SQLITE) or "?" in uri:
        return None
    return f"{SQLITE}{Path(uri.removeprefix(SQLITE)).absolute()}"


def _same_grading(stored: Pair | None, pair: Pair) -> bool:
    if stored is None or stored.truth is None or pair.truth is None:
        return stored is not None and stored.truth is pair.truth
    sides = vars(stored.truth).values(), vars(pair.truth).values()
    return all(map(np.array_equal, *sides))


def _options(manifest: Manifest) -> dict[str, Any]:
    return {name: value for name, value in manifest.job.items() if name not in _ASIDE}
