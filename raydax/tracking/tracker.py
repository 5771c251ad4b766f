"""The driver's handle on the process that mirrors a search into MLflow.

They speak in lines of JSON. The URI travels that way too, so no list of processes shows it.
"""

import contextlib
import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from raydax.tracking.failures import explained
from raydax.tracking.uris import chosen_uri

Level = Literal["studies", "trials"]

# How long a store that does not answer may delay a stop.
ABORT_SECONDS = 5.0
EXIT_SECONDS = 0.3
# How long `finish` waits for a store that gives no sign of life.
SILENCE_SECONDS = 20.0
_FORCED = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "MLFLOW_ENABLE_ASYNC_LOGGING": "false",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
}


@dataclass(frozen=True)
class TrackingResult:
    """command: starts MLflow's UI; None for a server. link: opens it on this search's runs."""

    warning: str | None = None
    command: str | None = None
    link: str | None = None
    model_uri: str | None = None


class Tracker:
    """No method raises on MLflow's account, and only `finish` and `abort` wait for it.

    It may be made early, to have its imports done in time: no store is opened before `begin`.
    """

    def __init__(self, uri: str | None, level: Level, experiment: str | None = None) -> None:
        self._uri = chosen_uri(uri)
        # The driver's path holds raydax, and the modules of the user's own scores and metrics.
        path = os.pathsep.join(map(os.path.abspath, sys.path))
        environment = dict(os.environ) | _FORCED | {"PYTHONPATH": path}
        environment.pop("MLFLOW_TRACKING_URI", None)
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "raydax.tracking"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=environment,
            start_new_session=True,
        )
        settings = {"uri": self._uri, "level": level, "experiment": experiment}
        self._send("start", **settings, silence=SILENCE_SECONDS, driver=os.getpid())

    def begin(self, out: Path) -> None:
        """Open the runs of the search in `out`, and keep up with its progress.

        Of several targets, call this for each. One that has finished is then written out whole.
        """
        self._send("begin", out=str(out.absolute()))

    def results_ready(self) -> None:
        """No more trials will come: log the figures, the parameters and the trial tables."""
        self._send("results")

    def finish(self) -> TrackingResult:
        """Upload the folder's files and its model, and end the runs."""
        self._send("finish")
        replies = self._process.stdout
        line = replies.readline() if replies and not replies.closed else b""
        self.close()
        if not line:
            return TrackingResult(
                explained(EOFError("the tracking process ended early"), self._uri)
            )
        return TrackingResult(**json.loads(line))

    def abort(self, status: Literal["stopped", "failed"]) -> None:
        """Mark the open runs KILLED or FAILED."""
        self._send("abort", status={"stopped": "KILLED", "failed": "FAILED"}[status])
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(ABORT_SECONDS)
        self.close()

    def close(self) -> None:
        """End the process, which exits at the end of its input."""
        for pipe in filter(None, (self._process.stdin, self._process.stdout)):
            with contextlib.suppress(OSError):
                pipe.close()
        try:
            self._process.wait(EXIT_SECONDS)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()

    def _send(self, order: str, **details: Any) -> None:
        orders = self._process.stdin
        if orders and not orders.closed:
            with contextlib.suppress(OSError):
                orders.write(json.dumps({"order": order, **details}).encode() + b"\n")
                orders.flush()
