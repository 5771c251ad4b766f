"""The process that `Tracker` starts. Its main thread works; others stay alert if MLflow hangs."""

import contextlib
import gc
import json
import math
import os
import queue
import shutil
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from raydax.tracking.failures import explained
from raydax.tracking.tracker import ABORT_SECONDS, TrackingResult

if TYPE_CHECKING:
    from raydax.tracking.mirror import Mirror

# While trials run they are mirrored at most this often, and with at most this share of a core.
PROGRESS_SECONDS = 3.0
PROGRESS_SHARE = 0.05


class Process:
    def __init__(self) -> None:
        # `ray job stop` signals the driver's children too, and the runs have yet to be marked.
        for stop in (signal.SIGTERM, signal.SIGINT):
            signal.signal(stop, signal.SIG_IGN)
        start = json.loads(sys.stdin.buffer.readline())
        self._uri, self._level, self._driver = start["uri"], start["level"], start["driver"]
        self._experiment, self._silence = start["experiment"], start["silence"]
        self._replies = os.fdopen(os.dup(1), "w")
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        self._scratch = tempfile.tempdir = tempfile.mkdtemp(prefix="raydax-tracking-")
        self._orders: queue.SimpleQueue[str] = queue.SimpleQueue()
        self._mirror: Mirror | None = None
        self._folders: list[Path] = []
        self._aborting = threading.Lock()
        self._awaited = threading.Event()
        self._last_sign = math.inf
        self._failure: BaseException | None = None

    def run(self) -> NoReturn:
        _in_background(self._listen)
        _in_background(self._watch)
        try:
            self._exit(self._work())
        except Exception as error:
            self._failure = error
            if self._mirror:
                self._mirror.halt("FAILED")
            self._exit(TrackingResult(explained(error, self._uri)))

    def _work(self) -> TrackingResult:
        # The imports make millions of objects and no garbage.
        gc.disable()
        from raydax.tracking import stores
        from raydax.tracking.mirror import Mirror

        gc.freeze()
        gc.enable()
        mirror = self._mirror = Mirror(self._uri, self._folders, self._level, self._experiment)
        _in_background(self._probe, lambda: stores.is_up(mirror.uri))
        stages = {"begin": mirror.begin, "progress": mirror.progress, "results": mirror.results}
        pause, last_cost = None, 0.0
        while (order := self._next_order(pause)) != "finish":
            if not self._orders.empty():
                continue
            started, clock = time.process_time(), time.monotonic()
            try:
                stages[order]()
            except Exception:
                # `finish` tries again, unless the driver has sat through MLflow's retries already.
                if self._awaited.is_set() and time.monotonic() > clock + self._silence:
                    raise
            # Opening a store and making the runs is dear, but is done only once.
            cost = time.process_time() - started
            cost, last_cost = min(cost, last_cost), cost if order == "progress" else 0.0
            more_trials = order != "results" or len(self._folders) > 1
            pause = max(PROGRESS_SECONDS, cost / PROGRESS_SHARE) if more_trials else None
        return mirror.finish()

    def _next_order(self, pause: float | None) -> str:
        try:
            return self._orders.get(timeout=pause)
        except queue.Empty:
            return "progress"

    def _listen(self) -> None:
        for line in sys.stdin.buffer:
            order = json.loads(line)
            if order["order"] == "abort":
                self._abort(order["status"])
            if order["order"] == "begin":
                self._folders.append(Path(order["out"]))
            self._orders.put(order["order"])
            if order["order"] == "finish":
                self._awaited.set()
        self._abort("KILLED")

    def _abort(self, status: str) -> NoReturn:
        # Only the first caller's status counts, and it ends the process.
        self._aborting.acquire()
        if self._mirror:
            _in_background(self._mirror.halt, status).join(ABORT_SECONDS)
        self._exit()

    def _probe(self, is_up: Callable[[], bool]) -> None:
        """Tell a slow store from a dead one, for as long as the driver waits."""
        self._awaited.wait()
        self._last_sign = time.monotonic()
        while True:
            with contextlib.suppress(Exception):
                if is_up():
                    self._last_sign = time.monotonic()
            time.sleep(self._silence / 10)

    def _watch(self) -> None:
        """Exit with the driver, and never keep it waiting for a store that does not answer."""
        # A fork of the driver may hold our input open after its death.
        while os.getppid() == self._driver:
            time.sleep(0.25)
            if time.monotonic() > self._last_sign + self._silence:
                silence = TimeoutError(f"it gave no answer for {self._silence:.0f} s")
                self._exit(TrackingResult(explained(self._failure or silence, self._uri)))
        self._abort("KILLED")

    def _exit(self, reply: TrackingResult | None = None) -> NoReturn:
        try:
            shutil.rmtree(self._scratch, ignore_errors=True)
            if reply is not None:
                print(json.dumps(asdict(reply)), file=self._replies, flush=True)
        finally:
            os._exit(0)


def _in_background(duty: Callable[..., object], *arguments: object) -> threading.Thread:
    thread = threading.Thread(target=duty, args=arguments, daemon=True)
    thread.start()
    return thread


if __name__ == "__main__":
    Process().run()
