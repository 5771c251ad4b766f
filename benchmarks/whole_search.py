"""Whole search processes: against the usual stack, by workers, and the driver's own cost."""

import itertools
import re
import statistics
from collections.abc import Iterator

import pandas as pd

from benchmarks.page import Folders, of_rows
from benchmarks.processes import search, timed, warm_up
from raydax.spec.benchmarks import DOMAINS

OFFICE = "--data office-caltech10 --protocol sampled"
# The usual stack runs its trials at an even pace, so four pairs of 50 tell its time for more.
PAIRS, TRIALS = 4, 50


def usual_stack(_: Folders) -> Iterator[pd.DataFrame]:
    """It needs `ray[tune]`."""
    warm_up()
    timed("-m", "benchmarks.usual_stack", "1", "2")
    usual, rows = timed("-m", "benchmarks.usual_stack", str(PAIRS), str(TRIALS)), {}
    tuning = float(re.findall(r"([\d.]+) s tuning", usual.output)[0])
    for trials, repeats in ((50, 3), (200, 1)):
        line = f"{OFFICE} --splits 1 --methods coral --trials {trials}"
        ours = statistics.median(search(line).wall for _ in range(repeats))
        theirs = usual.wall + tuning * (12 * trials / (PAIRS * TRIALS) - 1)
        rows[f"{12 * trials:,}"] = f"{theirs:,.0f}", ours, f"{theirs / ours:.0f} times"
    yield of_rows(rows, "Trials", "The usual stack (s)", "raydax (s)", "Ratio")


def workers(_: Folders) -> Iterator[pd.DataFrame]:
    warm_up()
    line = f"{OFFICE} --splits 5 --methods coral,gca1 --trials 24"
    one, two = (search(f"{line} --workers {count}").wall for count in (1, 2))
    rows = {"The whole command (s)": (one, two, one / two)}
    yield of_rows(rows, "Workers", "One", "Two", "Ratio")


def driver(_: Folders) -> Iterator[pd.DataFrame]:
    pairs = ",".join(map(":".join, list(itertools.permutations(DOMAINS["digits"], 2))[:10]))
    line = f"--protocol sampled --splits 1 --per-class 5 --folds 2 --pairs {pairs}"
    line += " --methods coral,gca1 --workers 2"  # or the driver would run many trials itself
    warm_up()
    few, many = (search(f"{line} --trials {trials}").cpu for trials in (100, 300))
    rows = {"The driver and its MLflow process": (few, many, 1000 * (many - few) / 4000)}
    yield of_rows(rows, "CPU time", "2,000 trials (s)", "6,000 trials (s)", "A further trial (ms)")
