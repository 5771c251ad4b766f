"""The one search: every way in, on any executor and with any store, comes through `search`."""

import contextlib
import math
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import AbstractContextManager

from raydax.engine.budget import Budget
from raydax.engine.cluster.scheduler import RayExecutor
from raydax.engine.runs import PortableStore, Run
from raydax.engine.studies.driver import Executor, InProcess, drive
from raydax.engine.studies.failures import machine_failed
from raydax.engine.studies.study import Study
from raydax.engine.user_code import OwnCode
from raydax.errors import InputError, is_disk_fault
from raydax.io.table import first_few
from raydax.spec.job import Job

# Each open run holds a lock, and so a file descriptor.
MOST_OPEN = 100
# Of the open runs' targets. One run is open whatever its size.
MOST_OPEN_BYTES = 2**29


class Watcher:
    """Hears how a search goes. This one shows nothing, and lets a run's failure end the search."""

    def began(self, run: Run, studies: list[Study]) -> None: ...

    def progressed(self, studies: list[Study]) -> None: ...

    def searched(self, run: Run, studies: list[Study]) -> None:
        """It has had its trials, and its final fit is next."""

    def refused(self, run: Run, error: InputError | MemoryError) -> None:
        """Its data could not be read, its store holds another search, or it needs more time."""
        raise error

    def postponed(self, run: Run, error: InputError) -> None:
        """The time ran out before its turn."""
        self.refused(run, error)

    def crashed(self, run: Run, error: Exception) -> None:
        """Its final fit raised."""
        raise error

    def ended(self, run: Run) -> None:
        """Its store is up to date."""


def search(
    runs: Sequence[Run],
    executor: AbstractContextManager[Executor],
    budget: Budget | None = None,
    watcher: Watcher | None = None,
) -> None:
    """Try each run's settings on its problem, choose among them, and deliver to its store.

    Runs are open a few at a time. The final fits of several go to the workers, beside the next
    runs' trials. That of a lone run is made here, once the executor has given its memory back.
    """
    watcher = watcher or Watcher()
    try:
        with executor as workers:
            left = _Schedule(runs, workers, budget or Budget(), watcher).run()
        for run in left:
            with _fitting(run, watcher):
                run.finish()
    except BaseException as error:
        for run in runs:
            run.store.abandon(stopped=isinstance(error, KeyboardInterrupt | SystemExit))
        raise


class _Schedule:
    """Runs wait, are opened in groups, have their trials, and are fitted while the next do."""

    def __init__(
        self, runs: Sequence[Run], workers: Executor, budget: Budget, watcher: Watcher
    ) -> None:
        self._waiting, self._workers, self._watcher = deque(runs), workers, watcher
        self._several, self._budget = len(runs) > 1, budget
        self._open: dict[Run, list[Study]] = {}
        self._fits: dict[Future, tuple[Run, PortableStore]] = {}
        self._left: list[Run] = []
        # The least seconds that a further run would take, by those that have had their trials.
        self._one_more = 0.0
        # Those that had time for their model, and so may spend the rest on trials.
        self._in_time: set[Run] = set()

    def run(self) -> list[Run]:
        """Returns the runs whose final fit is left to the caller."""
        while self._waiting:
            self._open_group()
            if self._open:
                self._try_settings()
                self._take_fits(leave=self._workers.capacity - 1)
        self._take_fits(leave=0)
        return self._left

    def _open_group(self) -> None:
        size = 0
        while self._waiting and size < MOST_OPEN_BYTES:
            run = self._waiting.popleft()
            if time.monotonic() + self._one_more > self._budget.latest:
                groups = len(self._waiting) // self._workers.capacity + 1
                why = "other targets had used the time"
                self._watcher.postponed(run, self._budget.refusal(why, groups * self._one_more))
                continue
            try:
                studies = run.begin()
            except (InputError, MemoryError) as error:
                self._watcher.refused(run, error)
                run.release()
                continue
            if studies is None:
                run.warnings += run.problem.manifest.warnings
                self._watcher.ended(run)
                run.release()
                continue
            self._open[run] = studies
            self._watcher.began(run, studies)
            size += run.problem.target.features.nbytes if self._several else 0
            if len(self._open) >= min(self._workers.capacity, MOST_OPEN):
                break

    def _try_settings(self) -> None:
        share = self._budget.share(len(self._open) / (len(self._open) + len(self._waiting)))
        for run in self._open:
            run.budget = share
        studies = [study for own in self._open.values() for study in own]
        drive(studies, self._workers, self._end if share.end < math.inf else None, self._progressed)
        for run in list(self._open):
            self._close(run)

    def _end(self) -> float:
        """When the trials must stop. A run's first study is waited for until it has a result."""
        if not all(studies[0].has_result for studies in self._open.values()):
            return self._budget.latest
        ends = {
            run: run.budget.end - run.budget.after_trials(run.problem, studies)[1]
            for run, studies in self._open.items()
        }
        self._in_time.update(run for run, end in ends.items() if end > time.monotonic())
        return min(ends.values(), default=0.0)

    def _lack_of_time(self, run: Run, studies: list[Study]) -> InputError | None:
        if self._budget.end == math.inf:
            return None
        if not studies[0].has_result:
            return self._budget.refusal("its first trial had not ended")
        least = run.budget.after_trials(run.problem, studies)[0]
        self._one_more = least + studies[0].mean_seconds
        if run in self._in_time or time.monotonic() + least <= self._budget.latest:
            return None
        why = f"it had a trial, but the model and the outputs would take {least:.0f} s more"
        return self._budget.refusal(why, least)

    def _progressed(self) -> None:
        self._watcher.progressed([study for own in self._open.values() for study in own])
        for run, studies in list(self._open.items()):
            if all(study.done >= study.total for study in studies):
                self._close(run)
        self._take_fits(leave=len(self._fits))

    def _close(self, run: Run) -> None:
        studies = self._open.pop(run)
        run.warnings += _shortfalls(studies)
        run.stopped_by = "time-limit" if any(s.done < s.total for s in studies) else "trials"
        self._watcher.searched(run, studies)
        if error := self._lack_of_time(run, studies):
            run.store.abandon(stopped=True)
            self._watcher.refused(run, error)
            run.release()
        elif self._several and isinstance(store := run.store, PortableStore):
            self._fits[store.deliver_apart(run, self._workers)] = run, store
            run.release()
        else:
            run.keep(self._workers.memo)
            self._left.append(run)

    def _take_fits(self, leave: int) -> None:
        """Take those that are ready, and wait until no more than `leave` are not."""
        while True:
            for fit in [fit for fit in self._fits if fit.done()]:
                run, store = self._fits.pop(fit)
                with _fitting(run, self._watcher):
                    store.accept(run, fit.result())
            if len(self._fits) <= max(leave, 0):
                return
            self._workers.collect()
            self._watcher.progressed([])


@contextlib.contextmanager
def _fitting(run: Run, watcher: Watcher) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # the user's own estimators may raise anything
        if is_disk_fault(error):  # every run would meet it
            raise
        run.store.abandon(stopped=False)
        watcher.crashed(run, error)
    else:
        watcher.ended(run)


def _shortfalls(studies: list[Study]) -> Iterator[str]:
    if any(study.done < study.planned * len(study.lanes) for study in studies):
        empty = [study.name for study in studies if not study.done]
        none = f", and left no time for a trial of {first_few(empty, 3)}" if empty else ""
        yield f"--time-limit ended the trials early{none}. The same command goes on from here."
    trials = (trial for study in studies for lane in study.lanes for trial in lane.trials.values())
    if count := sum(map(machine_failed, trials)):
        yield (
            f"a lack of memory or a lost worker failed {count:,} of the trials. The same command "
            "tries them again; fewer --workers leave each more memory."
        )


def open_executor(
    job: Job, own_code: OwnCode, tell: Callable[[str], None]
) -> AbstractContextManager[Executor]:
    """This process, or Ray, which starts only once there is something to compute.

    `tell` gets news of the cluster.
    """
    if job.workers == 0:
        return contextlib.closing(InProcess(job.trial_timeout))
    return contextlib.closing(RayExecutor(job, own_code, tell))
