"""Ray's actors and its object store, by number. No other module calls Ray once it has started.

A pool takes orders, which are its public methods, and reports events:

- ("cpus", count): the cluster's size, at first and whenever it changes.
- ("done", call, reply): what `messages.answer` returned.
- ("lost", call, lacked_memory, cause): the call's worker is gone.
- ("failed", message): the cluster is.
"""

import math
import os
import socket
import sys
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any
from urllib.parse import urlsplit

import numpy as np
import ray
from ray import exceptions

from raydax.engine.cluster.messages import answer

CHECK_SECONDS = 0.5
CONNECT_SECONDS = 10
# A head that restarts from its stored state is silent for a moment.
HEAD_SILENCE_SECONDS = 5
NO_MEMORY = (exceptions.OutOfMemoryError, MemoryError)
LOST = (exceptions.RayActorError, exceptions.NodeDiedError, exceptions.ObjectLostError)


class Worker:
    """The actor. `folder` is the driver's, and so is `home`, which a private cluster has moved."""

    def __init__(self, folder: str, home: str | None) -> None:
        # Ray puts it first, where a user's `statistics.py` would stand in for Python's.
        sys.path[:] = [*(place for place in sys.path if place != folder), folder]
        if home:
            os.environ["HOME"] = home

    def run(self, message: bytes, *arrays: np.ndarray) -> bytes:
        return answer(message, arrays)


class Pool:
    """Needs Ray to be connected. `report` is called from Ray's threads too."""

    def __init__(self, report: Callable[[tuple], None], home: str | None = None) -> None:
        self._report, self._places = report, (os.getcwd(), home)
        self._actor: Any = ray.remote(num_cpus=1)(Worker)
        self._workers: dict[int, Any] = {}
        self._arrays: dict[int, ray.ObjectRef] = {}
        self._calls: dict[int, ray.ObjectRef] = {}
        self._cpus, self._checked_at = -1, -math.inf
        self._vital = _vital_ports()

    def put(self, number: int, array: np.ndarray) -> None:
        self._arrays[number] = ray.put(array)

    def drop(self, number: int) -> None:
        del self._arrays[number]

    def run(self, worker: int, call: int, message: bytes, arrays: list[int]) -> None:
        """A worker starts with its first call."""
        if worker not in self._workers:
            self._workers[worker] = self._actor.remote(*self._places)
        stored = (self._arrays[number] for number in arrays)
        handle = self._calls[call] = self._workers[worker].run.remote(message, *stored)
        handle.future().add_done_callback(lambda future: self._ended(call, future))

    def cancel(self, call: int) -> None:
        if (handle := self._calls.pop(call, None)) is not None:
            ray.cancel(handle)

    def kill(self, worker: int) -> None:
        ray.kill(self._workers.pop(worker))

    def check(self) -> None:
        """Without its head, or the node that we are on, Ray is silent and then ends the process."""
        if time.monotonic() >= self._checked_at + CHECK_SECONDS:
            for vital in self._vital:
                _expect_answer(*vital)
            if (cpus := int(ray.cluster_resources().get("CPU", 0))) != self._cpus:
                self._cpus = cpus
                self._report(("cpus", cpus))
            self._checked_at = time.monotonic()

    def _ended(self, call: int, future: Future) -> None:
        if self._calls.pop(call, None) is None:  # it was cancelled
            return
        error = future.exception()
        if error is None:
            self._report(("done", call, future.result()))
        elif isinstance(error, LOST + NO_MEMORY):
            self._report(("lost", call, isinstance(error, NO_MEMORY), str(error)))
        else:
            self._report(("failed", str(error)))


def _vital_ports() -> list[tuple[str, Any, Any, float]]:
    """(role, host, port, seconds of silence allowed). Ray Client has none, and itself raises."""
    from ray.util.client import ray as client

    if client.is_connected():
        return []
    context = ray.get_runtime_context()
    head = urlsplit(f"//{context.gcs_address}")
    node = next(node for node in ray.nodes() if node["NodeID"] == context.get_node_id())
    return [
        ("node", node["NodeManagerAddress"], node["NodeManagerPort"], 0),
        ("head", head.hostname, head.port, HEAD_SILENCE_SECONDS),
    ]


def _expect_answer(role: str, host: str, port: int, patience: float) -> None:
    deadline = time.monotonic() + patience
    while True:
        try:
            return socket.create_connection((host, port), CONNECT_SECONDS).close()
        except OSError as error:
            if time.monotonic() >= deadline:
                raise ConnectionError(f"its {role} at {host} no longer answers") from error
            time.sleep(0.5)
