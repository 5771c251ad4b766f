"""The time and memory of a whole command. Wall times need an otherwise idle machine."""

import contextlib
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import psutil

from benchmarks.page import ROOT

# Both sides keep their bytecode, as installed packages do.
VARIABLES = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "PYTHONDONTWRITEBYTECODE": "",
    "PYTHONPATH": str(ROOT),
}


@dataclass
class Timing:
    """Seconds. cpu: the command's own and its MLflow process's, but not that of Ray's workers."""

    wall: float
    cpu: float
    peak_bytes: int
    output: str


def timed(*arguments: str, folder: Path | None = None, may_refuse: bool = False) -> Timing:
    with tempfile.TemporaryDirectory() as empty, tempfile.TemporaryFile("w+") as log:
        start, cpu, peak = time.perf_counter(), {}, 0
        process = psutil.Popen(
            [sys.executable, *arguments],
            cwd=folder or empty,
            env=os.environ | VARIABLES,
            stdout=log,
            stderr=subprocess.STDOUT,
        )
        watched = [process]
        while process.poll() is None:
            with contextlib.suppress(psutil.NoSuchProcess):
                if len(watched) == 1 and time.perf_counter() < start + 20:
                    watched += [c for c in process.children() if "raydax.tracking" in c.cmdline()]
                cpu |= {one.pid: sum(one.cpu_times()[:2]) for one in watched}
                peak = max(peak, process.memory_info().rss)
            time.sleep(0.1)
        wall = time.perf_counter() - start
        log.seek(0)
        if process.returncode and not may_refuse:
            raise SystemExit(log.read())
        return Timing(wall, sum(cpu.values()), peak, log.read())


def search(options: str, folder: Path | None = None, may_refuse: bool = False) -> Timing:
    return timed("-m", "raydax.search", *options.split(), folder=folder, may_refuse=may_refuse)


def warm_up() -> None:
    """A first run compiles modules, and fills the caches of fonts and of MLflow's tables."""
    search("--methods coral --trials 12 --pairs blur:glare")
