"""The driver's own threads, which run trials until a private cluster's workers are ready."""

import contextlib
import ctypes
import threading
import time
import warnings
from collections import deque
from collections.abc import Hashable
from concurrent.futures import Future, ThreadPoolExecutor, wait

from raydax.engine.alarm import OutOfTime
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


class _SecondThread:
    """Runs batches in turn."""

    def __init__(self, memo: Memo) -> None:
        self._pool, self._memo = ThreadPoolExecutor(1), memo
        self._lock, self._stopped = threading.Lock(), False
        self._running: int | None = None
        # Each batch sets and restores these for the whole process, in turns that now overlap.
        self._settings = contextlib.ExitStack()
        self._settings.enter_context(one_thread())
        self._settings.enter_context(warnings.catch_warnings(action="ignore"))

    def submit(self, work: Work) -> Future:
        return self._pool.submit(self._run, work)

    def stop(self) -> None:
        """Signals reach only the main thread, but CPython can raise an exception in any."""
        with self._lock:
            self._stopped = True
            if self._running:
                thread, error = ctypes.c_ulong(self._running), ctypes.py_object(OutOfTime)
                ctypes.pythonapi.PyThreadState_SetAsyncExc(thread, error)
        with self._settings:
            self._pool.shutdown()

    def _run(self, work: Work) -> list[Trial]:
        try:
            with self._lock:
                self._running = threading.get_ident()
            return [] if self._stopped else run_batch(*work.arguments, self._memo, None)
        finally:
            with self._lock:
                self._running = None


class StandIn:
    """Takes work from the backlog as a worker would, for two threads that share a memo.

    The main thread runs one trial at a time, so that the driver soon returns to its other duties.
    BLAS and libsvm release Python's lock, which leaves a `second` thread about half a core or more.
    That one has no trial timeout, so it is only for code that is known to end.
    """

    def __init__(self, timeout: float | None, second: bool) -> None:
        self._main, self._second = InProcess(timeout), second
        self.memo = self._main.memo
        self._next: deque[Work] = deque()
        self._ahead: deque[tuple[Attempt, Future, float]] = deque()
        self._held: set[Hashable] = set()
        self._thread: _SecondThread | None = None

    def __len__(self) -> int:
        """The batches that it has taken and not finished."""
        return bool(self._next) + len(self._ahead)

    def run(self, backlog: Backlog, until: float) -> Ran:
        if not self._next and (attempt := backlog.take(self._held, True)):
            self._next += attempt.work.one_by_one()
        while self._second and len(self._ahead) < AHEAD:
            if not (attempt := backlog.take(self._held, True)):
                break
            self._thread = self._thread or _SecondThread(self.memo)
            self._ahead.append((attempt, self._thread.submit(attempt.work), time.monotonic()))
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
        if self._thread:
            self._thread.stop()
        for attempt in (*map(Attempt, self._next), *(attempt for attempt, _, _ in self._ahead)):
            backlog.add(attempt)
        backlog.forget(self._held)
        self._held.clear()
        self._next.clear()
        self._ahead.clear()
        self._thread = None
