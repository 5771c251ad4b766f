"""Time and peak memory of a whole search in one process, as rows and features grow.

The data is ten Gaussian classes; the target's features have other gains and offsets.
"""

import argparse
import multiprocessing
import resource
import tempfile
import time

import numpy as np


def domain(rows: int, columns: int, shifted: bool) -> tuple[np.ndarray, np.ndarray]:
    common, rng = np.random.default_rng(0), np.random.default_rng(1 + shifted)
    centres = common.normal(0, 3 / np.sqrt(columns), (10, columns))
    y, X = rng.integers(10, size=rows), rng.standard_normal((rows, columns))
    for label, centre in enumerate(centres):
        X[y == label] += centre
    if shifted:
        X *= common.uniform(0.5, 2, columns)
        X += common.normal(0, 1, columns)
    return X, y


def measure(method: str, rows: int, columns: int) -> str:
    import raydax.report.build
    import raydax.search.runner

    (X, y), (Xt, yt) = domain(rows, columns, False), domain(rows, columns, True)
    with tempfile.TemporaryDirectory() as out:
        start = time.perf_counter()
        result = raydax.search.run(
            X, y, Xt, methods=method, workers=0, track="off", quiet=True, out=out
        )
        seconds = time.perf_counter() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    accuracy = 100 * np.mean(result.predictions.prediction == yt)
    trials = result.trials.seconds.sum()
    return f"{seconds:.1f} | {trials:.1f} | {peak:.2f} | {accuracy:.1f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--methods", default="coral,gca1,cascaded-gca3,auto")
    parser.add_argument("--shapes", default="10000x512,100000x512,300x600,300x4096")
    options = parser.parse_args()
    print("| Method | Rows × features | Seconds | Of which trials | Peak GiB | Accuracy |")
    print("|---|---|---|---|---|---|")
    for method in options.methods.split(","):
        for shape in options.shapes.split(","):
            rows, columns = map(int, shape.split("x"))
            with multiprocessing.get_context("spawn").Pool(1) as fresh:
                figures = fresh.apply(measure, (method, rows, columns))
            print(f"| `{method}` | {rows:,} × {columns:,} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
