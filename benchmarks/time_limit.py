"""How long the whole command takes under --time-limit 20, on simulated data of several shapes.

Run this on an otherwise idle machine.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from whole_search import VARIABLES

# Rows of each domain, columns and classes.
SHAPES = {"small": (500, 10, 3), "rows": (50_000, 30, 5), "classes": (5_000, 30, 500)}


def write_domains(folder: Path, rows: int, columns: int, classes: int) -> None:
    rng = np.random.default_rng(0)
    centres = rng.normal(0, 0.4 if classes < 100 else 1, (classes, columns))
    for name, offset in (("source", 0), ("target", 0.7)):
        labels = rng.permutation(rows) % classes
        X = centres[labels] + rng.normal(size=(rows, columns)) + np.linspace(0, offset, columns)
        table = pd.DataFrame(X.round(3)).add_prefix("x").assign(kind=[f"c{n}" for n in labels])
        table.to_csv(folder / f"{name}.csv", index=False)


def timed(shape: str, options: list[str]) -> str:
    with tempfile.TemporaryDirectory() as folder:
        write_domains(Path(folder), *SHAPES[shape])
        data = "--source source.csv --target target.csv --label kind --out run --time-limit 20"
        command = [sys.executable, "-m", "raydax.search", *data.split(), *options]
        began = time.perf_counter()
        done = subprocess.run(
            command, cwd=folder, env=os.environ | VARIABLES, capture_output=True, text=True
        )
        seconds = time.perf_counter() - began
        if done.returncode:
            return f"{seconds:.1f} s. {done.stderr.splitlines()[-1]}"
        trials = len(pd.read_csv(Path(folder, "run", "trials.csv")))
        predicted = pd.read_csv(Path(folder, "run", "predictions.csv"), usecols=["prediction"])
        right = (predicted.prediction == pd.read_csv(Path(folder, "target.csv")).kind).mean()
        sample = re.search(r"fit the model on a sample of about ([\d,]+)", done.stderr)
        rows = sample[1] if sample else "all"
        return f"{seconds:.1f} s, {trials} trials, fitted on {rows} rows, {right:.1%} right"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options go to the search.")
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=list(SHAPES))
    given, others = parser.parse_known_args()
    for shape in given.shapes:
        print(
            "{:,} rows × {}, {} classes:".format(*SHAPES[shape]), timed(shape, others), flush=True
        )
