"""The default search of large simulated data, with and without a time limit."""

import contextlib
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.page import Folders, of_rows
from benchmarks.processes import search, warm_up

SEARCH = "--source source.csv --target target.csv --label kind --out run"
TITLE, NAME = "Each domain", "{:,} rows × {:,}, {} classes"


@contextlib.contextmanager
def simulated(rows: int, columns: int, classes: int) -> Iterator[Path]:
    """A folder with Gaussian classes, whose columns have offsets in the target."""
    rng = np.random.default_rng(0)
    centres = rng.normal(0, 0.4 if classes < 100 else 1, (classes, columns))
    with tempfile.TemporaryDirectory() as folder:
        for name, offset in (("source", 0), ("target", 0.7)):
            labels = rng.permutation(rows) % classes
            X = centres[labels] + rng.normal(size=(rows, columns)) + np.linspace(0, offset, columns)
            table = pd.DataFrame(X.round(3)).add_prefix("x").assign(kind=[f"c{n}" for n in labels])
            table.to_csv(Path(folder, f"{name}.csv"), index=False)
        yield Path(folder)


def time_limit(_: Folders) -> Iterator[pd.DataFrame]:
    warm_up()
    rows = {}
    for shape in ((500, 10, 3), (50_000, 30, 5), (5_000, 30, 500)):
        with simulated(*shape) as folder:
            timing = search(f"{SEARCH} --time-limit 20", folder, may_refuse=True)
            outcome = timing.output.splitlines()[-1]
            if (folder / "run/predictions.csv").exists():
                sample = re.search(r"on a sample of about ([\d,]+)", timing.output)
                outcome = f"Trials: {len(pd.read_csv(folder / 'run/trials.csv'))}. "
                outcome += f"Fitted on {sample[1] if sample else 'all'} rows"
            rows[NAME.format(*shape)] = timing.wall, outcome
    yield of_rows(rows, TITLE, "The whole command (s)", "Outcome")


def sizes(_: Folders) -> Iterator[pd.DataFrame]:
    rows = {}
    for shape in ((500, 10, 3), (300, 4_096, 10), (100_000, 100, 10)):
        with simulated(*shape) as folder:
            timing = search(f"{SEARCH} --workers 0 --track off", folder)
            rows[NAME.format(*shape)] = timing.cpu, timing.peak_bytes / 1e9
    yield of_rows(rows, TITLE, "CPU time (s)", "Peak memory (GB)")
