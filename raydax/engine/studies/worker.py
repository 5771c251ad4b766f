"""What runs a batch, in a Ray worker or in the driver: one BLAS thread, and a time limit."""

import faulthandler
import functools
import math
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from raydax.data.protocol import SEARCH_ROWS
from raydax.engine.alarm import OutOfTime, alarm
from raydax.methods.memo import Memo
from raydax.spec.space import Setting
from raydax.trials.records import Trial
from raydax.trials.running import run_trials
from raydax.trials.task import Task

GRACE_SECONDS = 5

_thread_pools = functools.cache(ThreadpoolController)


@functools.cache
def _keep_freed_memory() -> None:
    """glibc hands a freed array back to the system, which must clear it anew for the next trial,
    unless it has once freed a larger one. It heeds sizes up to 32 MiB.
    """
    np.empty(2**25 - 2**16, np.uint8)


def one_thread(rows: int = 0) -> Any:
    """A context with one BLAS thread: workers don't compete, and sums keep their order.

    A final fit on more `rows` than any trial saw has no trial to agree with, and may use them all.
    """
    return _thread_pools().limit(limits=1 if rows <= 2 * SEARCH_ROWS else None)


def timeout_message(timeout: float) -> str:
    return f"the trial ran past --trial-timeout {timeout:g} s"


@contextmanager
def _time_limit(timeout: float | None, may_exit: bool, until: float, used: float) -> Iterator[None]:
    """Raise in Python code when time is up; if that goes unheeded, end the process."""
    for_search = until - time.monotonic()
    for_trial = max((timeout or math.inf) - used, 1e-3)
    error: BaseException = OutOfTime()
    if timeout and for_trial < for_search:
        error = TimeoutError(timeout_message(timeout))
    left = min(for_search, for_trial)
    if may_exit:
        faulthandler.dump_traceback_later(left + GRACE_SECONDS, exit=True, file=sys.__stderr__ or 2)
    try:
        with alarm(left, error):
            yield
    finally:
        if may_exit:
            faulthandler.cancel_dump_traceback_later()


def run_batch(
    task: Task,
    settings: Sequence[tuple[int, Setting]],
    objective: str,
    floor: float,
    memo: Memo,
    timeout: float | None,
    may_exit: bool = False,
    until: float = math.inf,
) -> list[Trial]:
    """Raises `OutOfTime` when `time.monotonic` reaches `until`."""
    _keep_freed_memory()
    with one_thread():
        guard = functools.partial(_time_limit, timeout, may_exit, until)
        return run_trials(task, settings, objective, memo, guard, floor)
