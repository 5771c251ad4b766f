"""The one search: every way in, on any executor and with any store, comes through `search`."""

import contextlib
import time
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from contextlib import AbstractContextManager

from raydax.engine.runs import PortableStore, Run
from raydax.engine.studies import driver
from raydax.engine.studies.driver import Executor, drive
from raydax.engine.studies.failures import machine_failed
from raydax.engine.studies.study import Study
from raydax.errors import InputError, is_disk_fault

# Each open run holds a lock, and so a file descriptor.
MOST_OPEN = 100
# Of the open runs' targets. One run is open whatever its size.
MOST_OPEN_BYTES = 2**29
MOMENT = 1e-3


class Watcher:
    """Hears how a search goes. This one shows nothing, and lets a run's failure end the search."""

    def began(self, run: Run, studies: list[Study]) -> None: ...

    def progressed(self, studies: list[Study]) -> None: ...

    def searched(self, run: Run, studies: list[Study]) -> None:
        """It has had its trials, and its final fit is next."""

    def refused(self, run: Run, error: InputError | MemoryError) -> None:
        """Its data could not be read, or its store holds another search."""
        raise error

    def crashed(self, run: Run, error: Exception) -> None:
        """Its final fit raised."""
        raise error

    def ended(self, run: Run) -> None:
        """Its store is up to date."""


def search(
    runs: Sequence[Run],
    executor: AbstractContextManager[Executor],
    time_limit: float | None = None,
    watcher: Watcher | None = None,
) -> None:
    """Try each run's settings on its problem, choose among them, and deliver to its store.

    Runs are open a few at a time. The final fits of several go to the workers, beside the next
    runs' trials. That of a lone run is made here, once the executor has given its memory back.
    """
    watcher = watcher or Watcher()
    try:
        with executor as workers:
            left = _Schedule(runs, workers, time_limit, watcher).run()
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
        self, runs: Sequence[Run], workers: Executor, time_limit: float | None, watcher: Watcher
    ) -> None:
        self._waiting, self._workers, self._watcher = deque(runs), workers, watcher
        self._several, self._shares = len(runs) > 1, TimeShares(time_limit, len(runs))
        self._open: dict[Run, list[Study]] = {}
        self._fits: dict[Future, tuple[Run, PortableStore]] = {}
        self._left: list[Run] = []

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
        count, began = len(self._open), time.monotonic()
        seconds, overtime = self._shares.of(count, len(self._waiting))
        studies = [study for own in self._open.values() for study in own]
        firsts = [own[0] for own in self._open.values()]
        drive(studies, self._workers, seconds, self._progressed, firsts, overtime)
        self._shares.spent(count, time.monotonic() - began)
        for run in list(self._open):
            self._close(run)

    def _progressed(self) -> None:
        self._watcher.progressed([study for own in self._open.values() for study in own])
        for run, studies in list(self._open.items()):
            if all(study.done >= study.total for study in studies):
                self._close(run)
        self._take_fits(leave=len(self._fits))

    def _close(self, run: Run) -> None:
        studies = self._open.pop(run)
        run.warnings += _shortfalls(studies)
        self._watcher.searched(run, studies)
        if self._several and isinstance(store := run.store, PortableStore):
            self._fits[store.deliver_apart(run, self._workers)] = run, store
            run.release()
        else:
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
    if any(study.done < study.total for study in studies):
        empty = [study.name for study in studies if not study.done]
        more = f" and {len(empty) - 3} more" if len(empty) > 3 else ""
        none = f", and left no time for a trial of {', '.join(empty[:3])}{more}" if empty else ""
        yield f"--time-limit ended the trials early{none}. The same command goes on from here."
    trials = (trial for study in studies for lane in study.lanes for trial in lane.trials.values())
    if count := sum(map(machine_failed, trials)):
        yield (
            f"a lack of memory or a lost worker failed {count:,} of the trials. The same command "
            "tries them again; fewer --workers leave each more memory."
        )


class TimeShares:
    """Shares `--time-limit` among the runs. It counts from the first trial."""

    def __init__(self, limit: float | None, runs: int) -> None:
        self._limit, self._runs = limit, runs
        self._began: float | None = None
        self._searched, self._in_trials = 0, 0.0

    def of(self, count: int, waiting: int) -> tuple[float | None, float]:
        """The seconds for the next `count` runs, and those more for their first batches.

        What reading and final fits have taken so far is kept back for each run to come.
        """
        self._began = self._began or time.monotonic()
        overtime = driver.OVERTIME_SECONDS * count / self._runs
        if self._limit is None:
            return None, overtime
        elapsed = time.monotonic() - self._began
        besides = (elapsed - self._in_trials) / self._searched if self._searched else 0.0
        each = (self._limit - elapsed - besides * waiting) / (count + waiting)
        return max(count * each, MOMENT), overtime

    def spent(self, count: int, seconds: float) -> None:
        self._searched += count
        self._in_trials += seconds
