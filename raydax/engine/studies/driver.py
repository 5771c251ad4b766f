"""The loop that keeps an executor fed with the studies' batches."""

import functools
import math
import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any, Protocol

from raydax.engine.studies.study import Study, Work
from raydax.engine.studies.worker import OutOfTime, run_batch
from raydax.methods.memo import Memo
from raydax.trials.records import Trial

# How long past the time limit the studies' first batches may go on.
OVERTIME_SECONDS = 10.0

Finished = list[tuple[Work, list[Trial]]]


class Executor(Protocol):
    """Where trials and other calls run. Nothing advances but in `collect`."""

    @property
    def capacity(self) -> int:
        """About how many batches or calls can run at once. On a cluster it may change."""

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
        self._memo = Memo()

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
        arguments = (*work.arguments, self._memo, self._timeout)
        try:
            return [(work, run_batch(*arguments, until=until))]
        except OutOfTime:
            return []

    def cancel(self) -> None:
        self._queue.clear()

    def close(self) -> None:
        self._memo = Memo()


class _Clock:
    """When a search with a time limit ends.

    That is at the limit, or in `overtime` while a study lacks its first batch. The `needed`
    studies, whose trials make the models, are waited for until each has a good trial or its first
    batch.
    """

    def __init__(
        self, studies: Sequence[Study], needed: Sequence[Study], limit: float, overtime: float
    ) -> None:
        self._studies, self._needed, self._overtime = studies, needed, overtime
        self.limit = time.monotonic() + limit
        self._latest: float | None = None

    def end(self) -> float:
        if all(study.has_first_batch for study in self._studies):
            return self.limit
        if self._latest is None and all(s.has_first_batch or s.has_result for s in self._needed):
            self._latest = max(self.limit, time.monotonic()) + self._overtime
        return self._latest or math.inf


def _first_trials(studies: Sequence[Study]) -> list[Work]:
    """The first batches trial by trial, every study's default first, so that a cut loses little."""
    batches = [work for study in studies if study.next_batch == 0 for work in study.start_batch()]
    trials = [trial for work in batches for trial in work.one_by_one()]
    return sorted(trials, key=lambda work: work.settings[0][0])


def drive(
    studies: Sequence[Study],
    executor: Executor,
    time_limit: float | None = None,
    on_progress: Callable[[], None] = lambda: None,
    needed: Sequence[Study] | None = None,
    overtime: float | None = None,
) -> None:
    """Run the studies in turn: of the batches that can start, the lowest-numbered goes first.

    Trials that the time limit cuts short leave no record, so a resume runs them. It waits for
    a result of each of the `needed` studies, by default the first. `overtime` is by default
    `OVERTIME_SECONDS`.
    """
    overtime = OVERTIME_SECONDS if overtime is None else overtime
    clock = _Clock(studies, needed or studies[:1], time_limit or math.inf, overtime)
    started = deque(_first_trials(studies) if time_limit else ())
    while time.monotonic() < (end := clock.end()):
        while executor.wants_work():
            if started:
                executor.submit(started.popleft())
                continue
            ready = [
                (b, place) for place, s in enumerate(studies) if (b := s.next_batch) is not None
            ]
            if not ready or time.monotonic() >= clock.limit:
                break
            started.extend(studies[min(ready)[1]].start_batch())
        if not executor.busy():
            break
        for work, trials in executor.collect(end):
            work.study.record(work.lane, trials)
        on_progress()
    executor.cancel()
    for study in studies:
        study.keep_finished()
