"""The driver's own threads, which run trials until a private cluster's workers are ready."""

import contextlib
import time
import warnings
from collections import deque
from collections.abc import Hashable
from concurrent.futures import Future, ThreadPoolExecutor, wait

from raydax.engine.cluster.affinity import Attempt, Backlog
from raydax.engine.studies.driver import InProcess
from raydax.engine.studies.study import Work
from raydax.engine.studies.worker import one_thread, run_batch
from raydax.methods.memo import Memo
from raydax.trials.records import Trial

WAIT_SECONDS = 0.25
# Batches that the second thread holds, so that it goes on while the first is in a trial.
AHEAD = 2

# With the `time.monotonic` at which they began.
Ran = list[tuple[Attempt, list[Trial], float]]


class StandIn:
    """Takes work from the backlog as two workers would, each with its memo.

    The main thread runs one trial at a time, so that the driver soon returns to its other duties.
    BLAS and libsvm release Python's lock, which leaves a `second` thread about half a core or more.
    No alarm can reach that one, so it is only for code that is known to end.
    """

    def __init__(self, timeout: float | None, second: bool) -> None:
        self._main, self._second = InProcess(timeout), second
        self._next: deque[Work] = deque()
        self._ahead: deque[tuple[Attempt, Future, float]] = deque()
        self._held: tuple[set[Hashable], set[Hashable]] = set(), set()
        self._memo = Memo()
        self._pool: ThreadPoolExecutor | None = None
        self._while_threaded = contextlib.ExitStack()

    def __len__(self) -> int:
        """The batches that it has taken and not finished."""
        return bool(self._next) + len(self._ahead)

    def run(self, backlog: Backlog, until: float) -> Ran:
        if not self._next and (attempt := backlog.take(self._held[0], True)):
            self._next += attempt.work.one_by_one()
        while self._second and len(self._ahead) < AHEAD:
            if not (attempt := backlog.take(self._held[1], not self._ahead)):
                break
            self._start(attempt)
        began, ran = time.monotonic(), []
        if self._next:
            self._main.submit(self._next.popleft())
            ran = [(Attempt(work), trials, began) for work, trials in self._main.collect(until)]
        elif self._ahead:
            wait([self._ahead[0][1]], WAIT_SECONDS)
        while self._ahead and self._ahead[0][1].done():
            attempt, future, began = self._ahead.popleft()
            ran.append((attempt, future.result(), began))
        return ran

    def give_back(self, backlog: Backlog) -> None:
        """Stop, and return what is unfinished to the backlog."""
        self._memo.interrupt()
        if self._pool:
            self._pool.shutdown(cancel_futures=True)
        self._while_threaded.close()
        for attempt in (*map(Attempt, self._next), *(attempt for attempt, _, _ in self._ahead)):
            backlog.add(attempt)
        for held in self._held:
            backlog.forget(held)
            held.clear()
        self._next.clear()
        self._ahead.clear()
        self._pool, self._memo = None, Memo()

    def _start(self, attempt: Attempt) -> None:
        if self._pool is None:
            # Each batch sets and restores these for the whole process, in turns that now overlap.
            self._while_threaded.enter_context(one_thread())
            self._while_threaded.enter_context(warnings.catch_warnings(action="ignore"))
            self._pool = ThreadPoolExecutor(1)
        future = self._pool.submit(run_batch, *attempt.work.arguments, self._memo, None)
        self._ahead.append((attempt, future, time.monotonic()))
