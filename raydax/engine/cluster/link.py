"""The driver's connection to a `Pool`: on a private cluster, a running one, or the caller's own."""

import contextlib
import json
import multiprocessing
import os
import pickle
import secrets
import site
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any, Protocol
from urllib.parse import urlsplit

import raydax
from raydax.errors import InputError, SearchError
from raydax.spec.locations import under_a_job

CONNECT_SECONDS = 10
ANY_CLUSTER = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",  # or under `uv run` it builds another environment
    "RAY_ACCEL_ENV_VAR_OVERRIDE_ON_ZERO": "0",
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
}
PRIVATE_CLUSTER = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # despite its name, keeps every listener on loopback
    "RAY_AUTH_MODE": "token",
    "RAY_enable_metrics_collection": "0",  # these two are for the dashboard
    "RAY_task_events_report_interval_ms": "0",
}


class Connection(Protocol):
    def send(self, order: str, *arguments: Any) -> None:
        """Have the pool's method of that name called."""

    def receive(self, wait: float) -> tuple | None:
        """The pool's next event, if one comes within `wait` seconds. Raises if Ray has failed."""

    def close(self) -> None: ...


def caller_is_connected() -> bool:
    return "ray" in sys.modules and sys.modules["ray"].is_initialized()


def failure(cause: str) -> SearchError:
    cause = " ".join(cause.split())[:300].rstrip(".")
    return SearchError(
        f"the Ray cluster failed: {cause}. Start it again, then run the same command."
    )


class CallersRay:
    """The caller has called `ray.init`, and stays connected after us."""

    def __init__(self) -> None:
        from raydax.engine.cluster.pool import Pool

        self._events: SimpleQueue[tuple] = SimpleQueue()
        with self._explained():
            self._pool = Pool(self._events.put)

    def send(self, order: str, *arguments: Any) -> None:
        with self._explained():
            getattr(self._pool, order)(*arguments)

    def receive(self, wait: float) -> tuple | None:
        self.send("check")
        with contextlib.suppress(Empty):
            return self._events.get(timeout=wait)
        return None

    def close(self) -> None:
        """The connection is the caller's."""

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except ConnectionError as error:
            raise failure(str(error)) from error


class Subprocess:
    """Ray is in a process of its own, which `process.py` describes. Orders wait until it is up."""

    def __init__(self, variables: dict[str, str], **options: Any) -> None:
        self._address = options["init"]["address"]
        self._link, theirs = multiprocessing.Pipe()
        options["descriptor"] = theirs.fileno()
        search_path = {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "raydax.engine.cluster.process", json.dumps(options)],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                env=os.environ | search_path | variables,
                start_new_session=True,
            )

    def send(self, order: str, *arguments: Any) -> None:
        with contextlib.suppress(OSError):  # `receive` will say why
            self._link.send_bytes(pickle.dumps((order, *arguments), pickle.HIGHEST_PROTOCOL))

    def receive(self, wait: float) -> tuple | None:
        try:
            event = self._link.recv() if self._link.poll(wait) else None
        except (EOFError, OSError) as error:
            raise self._failure("the process that was connected to it has ended") from error
        if event and event[0] == "failed":
            raise self._failure(event[1])
        if event and event[0] == "refused":
            cause = event[1].strip().partition("\n")[0]
            if self._address == "local":
                raise SearchError(f"Ray did not start: {cause} (--workers 0 runs without it)")
            raise SearchError(f"cannot use the Ray cluster at {self._address}: {cause}")
        return event

    def close(self) -> None:
        self._link.close()
        self._process.communicate(b"\n")  # a fork of the caller may hold the pipe open

    def _failure(self, cause: str) -> SearchError:
        """A head that dies takes much with it, and any of that may be noticed first."""
        try:
            if self._address not in ("local", "auto"):
                _check_address(self._address)
        except SearchError:
            cause = f"its head at {self._address} no longer answers"
        return failure(cause)


def private_cluster(folder: str, cpus: int) -> tuple[dict[str, str], dict[str, Any]]:
    """The variables and `ray.init`'s options for a cluster on loopback, with a token of its own."""
    # Without this file in its HOME, Ray's head asks cloud metadata addresses where it runs.
    Path(folder, "ray_bootstrap_config.yaml").write_text("{}\n")
    variables = PRIVATE_CLUSTER | {
        "HOME": folder,
        "PYTHONUSERBASE": site.getuserbase(),  # which would otherwise move with HOME
        "RAY_TMPDIR": folder,
        "RAY_AUTH_TOKEN": secrets.token_hex(32),
    }
    return ANY_CLUSTER | variables, {
        "address": "local",
        "num_cpus": cpus,
        "num_gpus": 0,
        "resources": {"TPU": 0},  # on finding one, Ray would ask a metadata address about it
        "include_dashboard": False,
    }


def start_cluster(cpus: int, delay: float = 0.0) -> Subprocess:
    """A `private_cluster`, which is gone when we are."""
    parent = os.environ.get("RAY_TMPDIR") or "/tmp"  # TMPDIR may be too long for Ray's sockets
    try:
        folder = tempfile.mkdtemp(prefix="raydax-", dir=os.path.abspath(parent))
        variables, init = private_cluster(folder, cpus)
    except OSError as error:
        raise InputError(
            f"Ray's temporary files cannot go in {parent}: {error.strerror}. "
            "Set RAY_TMPDIR to a folder that exists and can be written."
        ) from error
    home = os.path.expanduser("~")
    return Subprocess(variables, folder=folder, delay=delay, init=init, home=home)


def join_cluster(address: str, modules: list[str]) -> Subprocess:
    """Uploads raydax and the user's `modules`; but not under a job, whose environment is fixed."""
    if address != "auto":
        _check_address(address)
    uploads = None if under_a_job() else {"py_modules": [*modules, *raydax.__path__]}
    init = {"address": address, "runtime_env": uploads}
    return Subprocess(ANY_CLUSTER, folder=None, delay=0.0, init=init, home=None)


def _check_address(address: str) -> None:
    """Ray would try an address where nothing listens for minutes."""
    try:
        parts = urlsplit(address if "://" in address else f"//{address}")
        host, port = parts.hostname, parts.port
    except ValueError:
        host = port = None
    if not host or not port or parts.scheme:
        raise InputError(
            f"--address or RAY_ADDRESS is {address!r}: give the head's HOST:PORT, auto or local. "
            "From a machine that is not one of the cluster's nodes, use ray job submit."
        )
    try:
        socket.create_connection((host, port), CONNECT_SECONDS).close()
    except OSError as error:
        raise SearchError(f"no Ray cluster answers at {address}: {error}") from error
