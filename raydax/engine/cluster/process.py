"""The process that starts or joins a Ray cluster for the driver, and keeps a `Pool` on it.

`ray.init` takes seconds and cannot be interrupted. It reads its settings and its token once in a
process's life, replaces signal handlers, and ends the process if the cluster dies. So it is called
here, and not in the user's program.

The process forks before it imports Ray. The parent only waits for its standard input, a pipe that
the system closes if the driver dies, and then kills everything in its session.
"""

import contextlib
import json
import os
import shutil
import signal
import sys
import threading
import time
from multiprocessing.connection import Connection
from queue import SimpleQueue
from typing import Any

import psutil

POLL_SECONDS = 0.25
EXIT_SECONDS = 5.0


def _serve(link: Connection, delay: float, init: dict[str, Any], home: str | None) -> None:
    time.sleep(delay)
    events: SimpleQueue[tuple] = SimpleQueue()
    try:
        import ray

        from raydax.engine.cluster.pool import Pool

        ray.init(**init, log_to_driver=False)
        pool = Pool(events.put, home)
    except Exception as error:
        link.send(("refused", str(error) or type(error).__name__))
        return
    # A scheduler sends this to all of a job's processes, and the driver decides what it means.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)

    def obey() -> None:
        try:
            while True:
                pool.check()
                if link.poll(POLL_SECONDS):
                    order, *arguments = link.recv()
                    getattr(pool, order)(*arguments)
                    del arguments  # which may be a large array
        except Exception as error:
            events.put(("failed", str(error) or type(error).__name__))

    # In two threads, so that neither process waits to write while the other does.
    threading.Thread(target=obey, daemon=True).start()
    while True:
        link.send(events.get())


def _kill_session() -> None:
    """Ray's workers have process groups of their own, and can outlive the rest of it."""
    deadline, found = time.monotonic() + EXIT_SECONDS, True
    while found and time.monotonic() < deadline:
        found = False
        for pid in set(psutil.pids()) - {0, os.getpid()}:
            with contextlib.suppress(OSError, psutil.Error):
                if os.getsid(pid) == os.getpid():
                    os.kill(pid, signal.SIGKILL)
                    found |= psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
        time.sleep(0.005)


def main(descriptor: int, folder: str | None, **options: Any) -> None:
    """`folder` holds a private cluster's temporary files."""
    link = Connection(descriptor)
    if os.fork() == 0:
        try:
            _serve(link, **options)
        finally:
            os._exit(1)
    link.close()
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    sys.stdin.read(1)
    _kill_session()
    os.waitpid(-1, os.WNOHANG)
    if folder:
        shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    main(**json.loads(sys.argv[1]))
