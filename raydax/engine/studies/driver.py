"""The loop that keeps an executor fed with the studies' batches."""

import functools
import math
import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any, Protocol

from raydax.engine.alarm import OutOfTime
from raydax.engine.studies.study import Study, Work
from raydax.engine.studies.worker import run_batch
from raydax.methods.memo import Memo
from raydax.trials.records import Trial

# With time left for fewer trials than this, batches go trial by trial, so a cut loses little.
FEW_TRIALS = 40

Finished = list[tuple[Work, list[Trial]]]


class Executor(Protocol):
    """Where trials and other calls run. Nothing advances but in `collect`."""

    @property
    def capacity(self) -> int:
        """About how many batches or calls can run at once. On a cluster it may change."""

    @property
    def memo(self) -> Memo:
        """What the trials that ran in this process have computed. `close` lets go of it."""

    def wants_work(self) -> bool: ...

    def busy(self) -> bool:
        """With trials; calls don't count."""

    def submit(self, work: Work) -> None: ...

    def call(self, function: Callable[..., Any], *arguments: Any) -> Future:
        """Run a module's function, such as a final fit. Large arrays may reach it read-only."""

    def collect(self, until: float = math.inf) -> Finished:
        """Finished trials; a work's may come back in parts.

        It returns soon after `time.monotonic` reaches `until`, and may then drop what is running.
        """

    def cancel(self) -> None:
        """Drop the unfinished trials. Calls go on."""

    def close(self) -> None: ...


@dataclass(eq=False)
class Call:
    """losses: how many workers have died running it."""

    function: Callable[[], Any]
    future: Future = field(default_factory=Future)
    losses: int = 0

    def run(self) -> None:
        try:
            self.future.set_result(self.function())
        except Exception as error:
            self.future.set_exception(error)


class InProcess:
    """Runs each work in this process when it is collected, and a call when no work waits."""

    capacity = 1

    def __init__(self, timeout: float | None = None) -> None:
        self._timeout = timeout
        self._queue: deque[Work] = deque()
        self._calls: deque[Call] = deque()
        self.memo = Memo()

    def wants_work(self) -> bool:
        return not self._queue

    def busy(self) -> bool:
        return bool(self._queue)

    def submit(self, work: Work) -> None:
        self._queue.append(work)

    def call(self, function: Callable[..., Any], *arguments: Any) -> Future:
        self._calls.append(call := Call(functools.partial(function, *arguments)))
        return call.future

    def collect(self, until: float = math.inf) -> Finished:
        if not self._queue:
            if self._calls:
                self._calls.popleft().run()
            return []
        work = self._queue.popleft()
        arguments = (*work.arguments, self.memo, self._timeout)
        try:
            return [(work, run_batch(*arguments, until=until))]
        except OutOfTime:
            return []

    def cancel(self) -> None:
        self._queue.clear()

    def close(self) -> None:
        self.memo = Memo()


def _first_trials(studies: Sequence[Study]) -> list[Work]:
    """The first batches trial by trial, every study's default first, so that a cut loses little."""
    batches = [work for study in studies if study.next_batch == 0 for work in study.start_batch()]
    trials = [trial for work in batches for trial in work.one_by_one()]
    return sorted(trials, key=lambda work: work.settings[0][0])


def drive(
    studies: Sequence[Study],
    executor: Executor,
    end: Callable[[], float] | None = None,
    on_progress: Callable[[], None] = lambda: None,
) -> None:
    """Run the studies in turn: of those that can start a batch, the least advanced goes first.

    `end` gives the `time.monotonic` at which to stop, which may move. Trials that it cuts short
    leave no record, so a resume runs them.
    """
    started = deque(_first_trials(studies) if end else ())
    while time.monotonic() < (until := end() if end else math.inf):
        while executor.wants_work() and time.monotonic() < until:
            if started:
                executor.submit(started.popleft())
                continue
            ready = [s for s in studies if s.next_batch is not None]
            if not ready:
                break
            study = min(ready, key=lambda s: (s.next_batch or 0) / s.planned)
            is_late = time.monotonic() + FEW_TRIALS * study.mean_seconds > until
            for work in study.start_batch():
                started += work.one_by_one() if is_late else [work]
        if not executor.busy():
            break
        for work, trials in executor.collect(until):
            work.study.record(work.lane, trials)
        on_progress()
    executor.cancel()
    for study in studies:
        study.keep_finished()
