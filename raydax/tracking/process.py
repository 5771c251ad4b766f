"""The tracking process. Its main thread works; two more stay alert while MLflow hangs."""

import contextlib
import gc
import json
import os
import queue
import shutil
import signal
import sys
import tempfile
import threading
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

if TYPE_CHECKING:
    from raydax.tracking.mirror import Mirror

PROGRESS_SECONDS = 30.0
PROGRESS_SHARE = 0.05
STALL_SECONDS = 10.0
# Less CPU time than this is the noise of idle threads.
WORK_SECONDS = 0.002


class Process:
    def __init__(self) -> None:
        # `ray job stop` signals the driver's children too, and the runs have yet to be marked.
        for stop in (signal.SIGTERM, signal.SIGINT):
            signal.signal(stop, signal.SIG_IGN)
        start = json.loads(sys.stdin.buffer.readline())
        self._uri, self._level, self._driver = start["uri"], start["level"], start["driver"]
        self._started = start["time"]
        self._replies = os.fdopen(os.dup(1), "w")
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        self._scratch = tempfile.tempdir = tempfile.mkdtemp(prefix="raydax-tracking-")
        self._orders: queue.SimpleQueue[dict[str, Any]] = queue.SimpleQueue()
        self._mirror: Mirror | None = None
        self._idle = False
        self._awaited = False

    def run(self) -> NoReturn:
        for duty in (self._listen, self._watch):
            threading.Thread(target=duty, daemon=True).start()
        try:
            reply = self._work()
        except Exception as error:
            reply = {"error": _cause(error)}
        self._exit(reply)

    def _work(self) -> dict[str, str | None]:
        # The imports make millions of objects and no garbage.
        gc.disable()
        from raydax.tracking.mirror import Mirror

        mirror = self._mirror = Mirror(self._uri, self._level, self._started)
        with contextlib.suppress(Exception):
            mirror.connect()
        gc.freeze()
        gc.enable()
        pause = None
        while True:
            order = self._next_order(pause)
            if order["order"] == "begin":
                mirror.out = Path(order["out"])
            if order["order"] == "finish":
                return mirror.finish()
            if not self._orders.empty():
                continue
            started = time.process_time()
            # Whatever fails here is tried again by `finish`, which reports it.
            with contextlib.suppress(Exception):
                steps = {"begin": mirror.begin, "results": mirror.results}
                steps.get(order["order"], mirror.progress)()
            cost = time.process_time() - started
            more_trials = order["order"] != "results"
            pause = max(PROGRESS_SECONDS, cost / PROGRESS_SHARE) if more_trials else None

    def _next_order(self, pause: float | None) -> dict[str, Any]:
        self._idle = True
        try:
            return self._orders.get(timeout=pause)
        except queue.Empty:
            return {"order": "progress"}
        finally:
            self._idle = False

    def _listen(self) -> None:
        for line in sys.stdin.buffer:
            order = json.loads(line)
            if order["order"] == "abort":
                threading.Thread(target=self._abort, args=[order["status"]], daemon=True).start()
            else:
                self._orders.put(order)
                self._awaited = order["order"] == "finish"
        self._exit()

    def _abort(self, status: str) -> None:
        try:
            if self._mirror:
                self._mirror.halt(status)
        finally:
            self._exit()

    def _watch(self) -> None:
        """Exit with the driver, and never keep it waiting for a store that does not answer.

        Slow imports and long uploads use the CPU, and a hung call does not.
        """
        worked, since = 0.0, time.monotonic()
        # A fork of the driver may hold our input open after its death.
        while os.getppid() == self._driver:
            time.sleep(0.25)
            used = time.process_time() - time.thread_time()
            if self._idle or used > worked + WORK_SECONDS:
                worked, since = used, time.monotonic()
            elif self._awaited and time.monotonic() > since + STALL_SECONDS:
                self._exit({"error": f"it gave no answer for {STALL_SECONDS:.0f} s"})
        self._exit()

    def _exit(self, reply: dict[str, str | None] | None = None) -> NoReturn:
        try:
            shutil.rmtree(self._scratch, ignore_errors=True)
            if reply:
                print(json.dumps(reply), file=self._replies, flush=True)
        finally:
            os._exit(0)


def _cause(error: BaseException) -> str:
    """The system's reason if there is one, such as a refused connection; else the message."""
    link: BaseException | None = error
    while link:
        if isinstance(link, OSError) and link.strerror:
            return link.strerror + (f": {link.filename}" if link.filename else "")
        link = link.__cause__ or link.__context__
    return str(error).strip().partition("\n")[0] or type(error).__name__
