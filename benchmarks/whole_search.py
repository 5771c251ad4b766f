"""Time whole search processes: against the usual stack, by workers, and the driver's own cost.

Office-Caltech10 comes from RAYDAX_DATA or the cache. Run this on an otherwise idle machine.
"""

import argparse
import contextlib
import itertools
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import psutil

from raydax.spec.benchmarks import DOMAINS

OFFICE = "--data office-caltech10 --protocol sampled"
# Both sides keep their bytecode, as installed packages do.
VARIABLES = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "PYTHONDONTWRITEBYTECODE": "",
}


@dataclass
class Timing:
    """Seconds. driver: its CPU, with that of its MLflow process. trials: their own sum."""

    wall: float
    driver: float
    searching: float = 0.0
    trials: float = 0.0


def tracking_processes(driver: psutil.Process) -> list[psutil.Process]:
    return [child for child in driver.children() if "raydax.tracking" in child.cmdline()]


def timed(*arguments: str) -> Timing:
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("w+") as log:
        start, cpu = time.perf_counter(), {}
        process = psutil.Popen(
            [sys.executable, *arguments],
            cwd=folder,
            env=os.environ | VARIABLES,
            stdout=log,
            stderr=subprocess.STDOUT,
        )
        watched = [process]
        while process.poll() is None:
            with contextlib.suppress(psutil.NoSuchProcess):
                if len(watched) == 1 and time.perf_counter() < start + 20:
                    watched += tracking_processes(process)
                for one in watched:
                    cpu[one.pid] = sum(one.cpu_times()[:2])
            time.sleep(0.1)
        timing = Timing(time.perf_counter() - start, sum(cpu.values()))
        log.seek(0)
        said = log.read()
        if process.returncode:
            raise SystemExit(said)
        if tuning := re.search(r"([\d.]+) s tuning", said):
            timing.searching = float(tuning[1])
        for table in Path(folder).glob("runs/*/trials.csv"):
            minutes, seconds = re.findall(r"(?m)^([\d,]+) of \1 .*?(\d+):(\d+)", said)[0][1:]
            timing.searching = 60 * int(minutes) + int(seconds)
            timing.trials = pd.read_csv(table).seconds.sum()
        return timing


def search(options: str) -> Timing:
    return timed("-m", "raydax.search", *options.split())


def warm_up() -> None:
    """A first run compiles modules, and fills the caches of fonts and of MLflow's tables."""
    search(f"{OFFICE} --splits 1 --methods coral --trials 12 --pairs dslr:webcam")


def ours() -> float:
    """The median seconds of the 600 CORAL trials."""
    runs = [search(f"{OFFICE} --splits 1 --methods coral --trials 50") for _ in range(3)]
    for run in runs:
        print(
            f"raydax: {run.wall:.1f} s, {run.searching:.0f} searching, {run.trials:.1f} in trials"
        )
    return statistics.median(run.wall for run in runs)


def ours_long() -> None:
    """The same with 2,400 trials, once."""
    run = search(f"{OFFICE} --splits 1 --methods coral --trials 200")
    print(f"raydax: {run.wall:.1f} s, {run.searching:.0f} searching, {run.trials:.1f} in trials")


def ray_start() -> None:
    """What Ray's start costs those 600 trials: by default, with two workers asked for, without."""
    for workers in ("", "--workers 2", "--workers 0"):
        line = f"{OFFICE} --splits 1 --methods coral --trials 50 {workers}"
        median = statistics.median(search(line).wall for _ in range(3))
        print(f"{workers or 'The default'}: {median:.1f} s")


def peer(pairs: int = 12) -> None:
    script = str(Path(__file__).with_name("usual_stack.py").resolve())
    timed(script, "--pairs", "1", "--trials", "2")  # its own warm-up
    median, usual = ours(), timed(script, "--pairs", str(pairs))
    twelve = usual.wall + usual.searching * (12 / pairs - 1)
    print(f"The usual stack: {usual.wall:.0f} s for {pairs} pairs, so {twelve:.0f} s for twelve")
    print(f"That is {twelve / median:.1f}× our median")


def peer_third() -> None:
    """The usual stack runs its pairs one after another, so four of them tell its pace."""
    peer(4)


def workers(trials: int = 48) -> None:
    options = f"{OFFICE} --splits 5 --methods coral,gca1 --trials {trials}"
    timings = {count: search(f"{options} --workers {count}") for count in (1, 2)}
    for count, timing in timings.items():
        share = timing.trials / count / timing.searching
        print(
            f"{count} worker(s): {timing.wall:.0f} s in all, {timing.searching:.0f} s searching, "
            f"{share:.0%} of that in trials"
        )
    one, two = timings.values()
    print(f"Two to one: {one.searching / two.searching:.2f}×; in all {one.wall / two.wall:.2f}×")


def workers_long() -> None:
    workers(192)


def driver() -> None:
    pairs = ",".join(map(":".join, list(itertools.permutations(DOMAINS["digits"], 2))[:10]))
    options = f"--protocol sampled --splits 1 --per-class 5 --folds 2 --pairs {pairs}"
    options += " --workers 2"  # or the driver would run the first 30 s of trials itself
    cpu = {n: search(f"{options} --methods coral,gca1 --trials {n}").driver for n in (4, 100, 300)}
    print(f"80 trials: {cpu[4]:.1f} CPU-s in the driver and its MLflow process")
    for fewer, more in itertools.pairwise(cpu):
        each = (cpu[more] - cpu[fewer]) / (20 * (more - fewer))
        print(f"{20 * more:,} trials: {cpu[more]:.1f} CPU-s, {1000 * each:.1f} ms a further trial")


if __name__ == "__main__":
    every = (ours, ours_long, ray_start, peer, peer_third, workers, workers_long, driver)
    parts = {part.__name__: part for part in every}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    part = parts[parser.parse_args().part]
    warm_up()
    part()
