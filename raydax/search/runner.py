"""Around `search`, for the command and `run`: the folder's lock, the terminal, and MLflow."""

import contextlib
import functools
from pathlib import Path
from typing import Any

from raydax.engine.budget import Budget
from raydax.engine.cluster.mapping import has_cluster, on_workers
from raydax.engine.inputs import Reader
from raydax.engine.problem import Problem
from raydax.engine.runs import Run
from raydax.engine.searching import Watcher, open_executor, search
from raydax.engine.studies.study import Study
from raydax.errors import InputError, SearchError
from raydax.features.vectors import embedding_on
from raydax.report.targets import rank_again, standing_of, write_ranking
from raydax.search import placing
from raydax.search.on_disk import OnDisk, TargetFolder, explained
from raydax.search.result import Result, TargetsResult, result_of, targets_result
from raydax.search.terminal.messages import TargetsTerminal, Terminal
from raydax.search.terminal.progress import ProgressDisplay, TargetsProgress
from raydax.spec.job import Job
from raydax.store.folder import Folder
from raydax.store.targets import TARGETS, Targets, listed_name
from raydax.tracking.tracker import Tracker, TrackingResult


def run_job(
    job: Job,
    objects: dict[str, Any],
    readers: list[Reader],
    budget: Budget,
    tracker: Tracker | None,
    quiet: bool,
) -> Result:
    """`objects` are arrays or frames given from Python, by the name of their argument."""
    workers = functools.partial(on_workers, job) if has_cluster(job) else None
    with embedding_on(workers, quiet), budget.reading():
        several = placing.is_several(job, objects, readers)
        out, first = (
            placing.shared_folder(job, readers) if several else placing.lone_folder(readers[0])
        )
    with explained(out), Folder(out).locked(), contextlib.ExitStack() as display:
        shown: _OneFolder | _SeveralFolders
        if several:
            shown = _SeveralFolders(job, out, readers, TargetsTerminal(quiet), tracker, display)
        else:
            shown = _OneFolder(out, first, Terminal(quiet), tracker, display)
        executor = open_executor(job, first.code, shown.terminal.note)
        del first
        try:
            with embedding_on(workers, quiet):  # further targets are read as their turn comes
                search(shown.runs, executor, budget, shown)
            notices = shown.rank()
            shown.step("logging to MLflow")
            tracked = tracker.finish() if tracker else None
            display.close()
        except BaseException as error:
            display.close()
            if shown.has_begun:
                stopped = isinstance(error, KeyboardInterrupt | SystemExit)
                shown.terminal.interrupted(out, stopped)
                if tracker:
                    tracker.abort("stopped" if stopped else "failed")
                with contextlib.suppress(OSError):
                    shown.rank()
            raise
        notices += [tracked.warning] if tracked and tracked.warning else []
        result = shown.result(notices, tracked)
        shown.terminal.stopped(shown.runs, shown.trials, budget)
    if isinstance(result, TargetsResult) and len(readers) == 1 and "target" not in objects:
        return result.alone(readers[0].name)
    return result


class _OneFolder(Watcher):
    """Shows the search of one target, or of a benchmark's pairs."""

    def __init__(
        self,
        out: Path,
        problem: Problem,
        terminal: Terminal,
        tracker: Tracker | None,
        display: contextlib.ExitStack,
    ) -> None:
        self._folder, self._tracker, self._display = OnDisk(out), tracker, display
        self.runs, self.terminal, self.has_begun = [Run(problem, self._folder)], terminal, False
        self._progress: ProgressDisplay | None = None
        self.runs[0].on_step, self.trials = self.step, 0

    def began(self, run: Run, studies: list[Study]) -> None:
        self.has_begun = True
        if self._tracker:
            self._tracker.begin(self._folder.path)
        self.terminal.opening(self._folder.manifest(), run.problem, self._folder.path)
        progress = ProgressDisplay(studies, self.terminal.status, lambda: run.budget.left)
        self._progress = self._display.enter_context(progress)

    def step(self, doing: str) -> None:
        if self._progress:
            self._progress.step(doing)

    def searched(self, run: Run, studies: list[Study]) -> None:
        self.trials = sum(study.done for study in studies)
        if self._tracker:
            self._tracker.results_ready()

    def rank(self) -> list[str]:
        return rank_again(self._folder.path)

    def result(self, notices: list[str], tracked: TrackingResult | None) -> Result:
        (run,) = self.runs
        result = result_of(run, self._folder)
        result.warnings += notices
        self.terminal.closing(run.search, result, tracked)
        if not (result.trials.state == "complete").any():
            reason = result.trials.reason[0]
            raise SearchError(f"no trial succeeded; the first failed with {reason}")
        return result


class _SeveralFolders(Watcher):
    """Shows that of several targets, and notes why one fails so that the others can go on."""

    has_begun = True

    def __init__(
        self,
        job: Job,
        out: Path,
        readers: list[Reader],
        terminal: TargetsTerminal,
        tracker: Tracker | None,
        display: contextlib.ExitStack,
    ) -> None:
        self._top, self.terminal, self._tracker = Targets(out), terminal, tracker
        placing.prepare(self._top, job, readers)
        self._readers = {listed_name(reader.name): reader for reader in readers}
        self._errors: dict[str, InputError | SearchError] = {}
        self._given = []
        for name, reader in self._readers.items():
            folder = TargetFolder(self._top, name)
            read = functools.partial(placing.problem_for, reader, folder.path)
            self._given.append(Run(read, folder, name))
        self.runs = sorted(self._given, key=lambda run: self._turn(run, job))
        self._track()
        terminal.beginning(len(readers), len(job.method_list(own_data=True)), out)
        self._progress = display.enter_context(TargetsProgress(len(readers), terminal.status))
        self.trials = 0

    def began(self, run: Run, studies: list[Study]) -> None:
        self.terminal.notes(run.problem)

    def progressed(self, studies: list[Study]) -> None:
        self._progress.running = studies

    def step(self, doing: str) -> None:
        self._progress.step(doing)

    def searched(self, run: Run, studies: list[Study]) -> None:
        self._progress.running = [s for s in self._progress.running if s not in studies]
        self._progress.trials = self.trials = self.trials + sum(study.done for study in studies)

    def postponed(self, run: Run, error: InputError) -> None:
        run.stopped_by = "time-limit"
        if (self._path(run) / "model").exists():
            run.warnings.append("--time-limit ran out first, so its outputs are the earlier ones.")
            self._tell(run, None)
        else:
            self.refused(run, error)

    def refused(self, run: Run, error: InputError | MemoryError) -> None:
        # A new error, since the traceback of this one holds the target's rows.
        kind = InputError if isinstance(error, InputError) else SearchError
        self._tell(run, kind(str(error) or "out of memory"))

    def crashed(self, run: Run, error: Exception) -> None:
        cause = str(error).strip().rpartition("\n")[2] or type(error).__name__
        self._tell(run, SearchError(f"its final fit failed: {cause}"))

    def ended(self, run: Run) -> None:
        error = None
        if run.failed and not run.fitted:
            outcomes = Folder(self._path(run)).read().outcomes
            reason = next(t.reason for o in outcomes for t in o.trials.values() if t.reason)
            error = SearchError(f"no trial of {run.failed[0][0]} succeeded: {reason}")
        self._tell(run, error)

    def rank(self) -> list[str]:
        self._ranked, notices = write_ranking(self._top)
        return notices

    def result(self, notices: list[str], tracked: TrackingResult | None) -> Result:
        notices = list(dict.fromkeys(notices))
        errors = {name: self._errors[name] for name in self._readers if name in self._errors}
        result = targets_result(self._top.path, self._given, self._readers, errors, notices)
        self.terminal.ranking(self._top, self._ranked, result, tracked)
        if len(errors) == len(self.runs):
            raise next(iter(errors.values()))
        return result

    def _turn(self, run: Run, job: Job) -> int:
        """Those that may be finished claim no share of the time. Then come those with no model."""
        if not (self._path(run) / "model").exists():
            return 1
        with contextlib.suppress(InputError):
            if job.open_ended or Folder(self._path(run)).manifest().stopped_by == "time-limit":
                return 2
        return 0

    def _path(self, run: Run) -> Path:
        return self._top.folder(run.name)

    def _tell(self, run: Run, error: InputError | SearchError | None) -> None:
        if error:
            self._errors[run.name], self._top.index.errors[run.name] = error, str(error)
            self._top.save()
        self._progress.ended(run.fitted)
        self.terminal.ended(standing_of(self._top, run.name), computed=run.fitted)
        self._track()

    def _track(self) -> None:
        if self._tracker:
            self._tracker.begin(self._top.path / TARGETS)
