"""Connecting to a Ray cluster, or starting a private one that stays on this machine."""

import contextlib
import functools
import logging
import os
import secrets
import signal
import sys
import tempfile
import threading
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from raydax.errors import SearchError
from raydax.search.locations import is_temporary_copy

QUIET = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
    "RAY_ACCEL_ENV_VAR_OVERRIDE_ON_ZERO": "0",
}
LOCAL = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # despite its name, keeps every listener on loopback
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
}


@contextlib.contextmanager
def _environment(values: dict[str, str]) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in values}
    os.environ.update(values)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value


@functools.cache
def _private_home() -> tempfile.TemporaryDirectory:
    """Ray's head asks cloud metadata addresses where it runs, unless its HOME has this file.

    The folder lasts as long as the process, since Ray remembers the token that it finds there.
    """
    home = tempfile.TemporaryDirectory(prefix="raydax-ray-")
    Path(home.name, "ray_bootstrap_config.yaml").write_text("{}\n")
    Path(home.name, ".ray").mkdir()
    Path(home.name, ".ray", "auth_token").write_text(secrets.token_hex(32))
    return home


def _local_environment() -> dict[str, str]:
    values = LOCAL | {
        "HOME": _private_home().name,
        "PYTHONPATH": os.pathsep.join(os.path.abspath(path) for path in sys.path),
    }
    token = Path.home() / ".ray" / "auth_token"
    if token.is_file() and "RAY_AUTH_TOKEN_PATH" not in os.environ:
        values["RAY_AUTH_TOKEN_PATH"] = str(token)
    return values


def _start(options: dict[str, Any]) -> None:
    import ray

    handler = signal.getsignal(signal.SIGTERM)
    try:
        with warnings.catch_warnings(action="ignore"):
            ray.init(**options, logging_level=logging.ERROR, log_to_driver=False)
    except Exception as error:
        cause = str(error).strip().splitlines()[0] if str(error).strip() else type(error).__name__
        if options["address"] == "local":
            raise SearchError(
                f"Ray did not start: {cause} (--workers 0 runs without it)"
            ) from error
        raise SearchError(f"cannot use the Ray cluster at {options['address']}: {cause}") from error
    finally:
        if threading.current_thread() is threading.main_thread() and handler is not None:
            signal.signal(signal.SIGTERM, handler)  # ray.init replaces it


@contextlib.contextmanager
def connected(address: str | None, workers: int | None, modules: list[str]) -> Iterator[bool]:
    """Be connected to Ray, and yield whether the cluster is our own.

    A connection that the caller made earlier is used, and left open.
    """
    address = address or os.environ.get("RAY_ADDRESS") or "local"
    own = address == "local"
    if "ray" in sys.modules and sys.modules["ray"].is_initialized():
        yield False
        return
    with _environment(QUIET | (_local_environment() if own else {})):
        import ray

        options: dict[str, Any] = {"address": address}
        if own:
            # Ray read its variable at import, which the caller may have done long ago.
            ray._private.ray_constants.ENABLE_RAY_CLUSTER = False
            options |= {"num_cpus": workers, "num_gpus": 0, "include_dashboard": False}
        elif uploads := [module for module in modules if not is_temporary_copy(Path(module))]:
            options["runtime_env"] = {"py_modules": uploads}
        try:
            _start(options)
        except BaseException:
            ray.shutdown()
            raise
    try:
        yield own
    finally:
        ray.shutdown(wait_for_processes=True)
