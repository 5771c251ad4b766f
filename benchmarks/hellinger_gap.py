"""Why SIE falls short of its paper: change one ingredient at a time, and grade on the target.

Prints the tables of docs/hellinger.md: mean accuracy on Office-Caltech10, every source row, over
the nine pairs whose source is not dslr. Every figure here is graded with target labels.
"""

import argparse
import itertools
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from scipy.io import loadmat
from sklearn.cross_decomposition import PLSRegression
from threadpoolctl import threadpool_limits

from raydax.data.benchmarks import ARCHIVES, data_folder, load_benchmark
from raydax.geometry import grassmann
from raydax.geometry.hellinger import Bandwidth, squared_hellinger_distance
from raydax.geometry.kernels import unit_rows
from raydax.methods.learners import RBFSVM, Learner, LinearSVM, NearestNeighbours
from raydax.methods.memo import Memo
from raydax.methods.pairwise import leading_axes, working_rows
from raydax.methods.projections import SIE, projection_objective
from raydax.methods.registry import build_pipeline
from raydax.methods.scaling import Scaler
from raydax.spec.space import load_space

DATA = "office-caltech10"
METHODS = ("dip", "dip-cc", "sie", "sie-cc", "siss", "kmm", "kmm-lm")
DIMS = (10, 20, 30, 40, 60)
Pair = tuple[np.ndarray, np.ndarray]
# A row's name, and its figures.
Rows = Iterator[tuple[str, list[float]]]

SCALINGS = {
    "histograms, z-scores by domain (default)": (False, "domain", 1.0),
    "histograms, pooled z-scores": (False, "pooled", 1.0),
    "histograms, unscaled": (False, "none", 1.0),
    "counts, z-scores by domain": (True, "domain", 1.0),
    "counts, pooled z-scores": (True, "pooled", 1.0),
    "square roots, z-scores by domain": (False, "domain", 0.5),
    "square roots, pooled z-scores": (False, "pooled", 0.5),
    "square roots, unscaled": (False, "none", 0.5),
}
SETTINGS: dict[str, dict[str, Any]] = {
    "the paper's estimator": {"smoothing": 1.0, "leave_one_out": False},
    **{f"smoothing {s:g}": {"smoothing": s} for s in (1.0, 4.0, 30.0)},
    **{f"{shape} bandwidth": {"shape": shape} for shape in ("isotropic", "full")},
    **{f"{steps} steps": {"steps": steps} for steps in (3, 50)},
    **{f"dim {dim}": {"dim": dim} for dim in DIMS if dim != 20},
    "disagreement rule": {"dim": 40, "dim_rule": "disagreement"},
}
LEARNERS = {
    "one-vs-one": RBFSVM(),
    **{f"C {C:g}": RBFSVM(C, one_vs_rest=True) for C in (0.1, 10, 100)},
    **{f"width {width:g}": RBFSVM(width=width, one_vs_rest=True) for width in (0.25, 4)},
    "linear SVM": LinearSVM(one_vs_rest=True),
    "nearest neighbour": NearestNeighbours(),
}


def adapted(adapter: Any, pair: Pair) -> Pair:
    adapter.fit(pair[0], X_target=pair[1])
    return adapter.transform(pair[0], "source"), adapter.transform(pair[1], "target")


class Study:
    """One pair of domains."""

    def __init__(self, histograms: Pair, counts: Pair, labels: Pair) -> None:
        self.histograms, self.counts, self.labels = histograms, counts, labels
        self.scaled = adapted(Scaler("domain"), histograms)

    def accuracy(self, pair: Pair, learner: Learner | None = None) -> float:
        fitted = (learner or RBFSVM(one_vs_rest=True)).fit(pair[0], self.labels[0])
        return 100 * float(np.mean(fitted.predict(pair[1]) == self.labels[1]))

    def ends(self, pair: Pair, **setting: Any) -> list[Pair]:
        """The projected domains before and after the descent."""
        return [adapted(SIE(**{**setting, **steps}), pair) for steps in ({"steps": 0}, {})]

    def defaults(self) -> Rows:
        yield "no adaptation, RBF SVM, C 10", [self.accuracy(self.scaled, RBFSVM(10))]
        for method in METHODS:
            pipeline = build_pipeline(load_space(method).default(), "classification", "domain")
            pipeline.fit_stages(self.histograms[0], self.labels[0], self.histograms[1])
            correct = pipeline.predict_rows(self.histograms[1]) == self.labels[1]
            yield method, [100 * float(correct.mean())]

    def ingredients(self) -> Rows:
        for name, (counts, scaling, power) in SCALINGS.items():
            pair = adapted(Scaler(scaling, power), self.counts if counts else self.histograms)
            yield name, [self.accuracy(end) for end in self.ends(pair)]
        for name, setting in SETTINGS.items():
            yield name, [self.accuracy(end) for end in self.ends(self.scaled, **setting)]
        yield from self.starts()
        ends = self.ends(self.scaled)
        for name, learner in LEARNERS.items():
            yield name, [self.accuracy(end, learner) for end in ends]
        yield (
            "z-scores after projecting",
            [self.accuracy(adapted(Scaler("domain"), e)) for e in ends],
        )
        unit = [(unit_rows(end[0]), unit_rows(end[1])) for end in ends]
        yield "unit rows after projecting", [self.accuracy(end) for end in unit]

    def starts(self) -> Rows:
        rows, sources = working_rows(*self.scaled, SIE.max_rows), len(self.labels[0])
        one_hot = self.labels[0][:, None] == np.unique(self.labels[0])
        starts = {
            "source axes": leading_axes(rows[:sources], 20),
            "target axes": leading_axes(rows[sources:], 20),
            "source PLS": PLSRegression(20, scale=False).fit(self.scaled[0], one_hot).x_weights_,
            "a random basis": np.random.default_rng(0).normal(size=(rows.shape[1], 20)),
        }
        for name, axes in starts.items():
            start = np.linalg.qr(axes).Q
            objective = projection_objective(rows, sources, start, Bandwidth(), None, 0.0)
            bases = start, grassmann.minimise(objective, start, SIE().steps)
            pairs = [(self.scaled[0] @ basis, self.scaled[1] @ basis) for basis in bases]
            yield f"start from {name}", [self.accuracy(pair) for pair in pairs]

    def oracle_grid(self) -> Rows:
        figures = [
            [self.accuracy(end, RBFSVM(C, width, True)) for end in self.ends(self.scaled, dim=dim)]
            for dim, C, width in itertools.product(DIMS, (0.3, 1, 10), (0.5, 1))
        ]
        yield "oracle for each pair over dim, C and width", list(np.max(figures, axis=0))

    def distances(self) -> Rows:
        for steps in (0, 3, 10, 50):
            pair = adapted(SIE(steps=steps), self.scaled)
            yield f"{steps} steps", [squared_hellinger_distance(*pair)]
        start = adapted(SIE(steps=0), self.scaled)
        literal = squared_hellinger_distance(*start, smoothing=1, leave_one_out=False)
        yield "0 steps, the paper's estimator", [literal]

    def tables(self) -> Iterator[tuple[str, dict[str, list[float]]]]:
        yield "Method | Accuracy", dict(self.defaults())
        ingredients = dict(self.ingredients())
        ingredients["oracle for each pair over the rows above"] = list(
            np.max(list(ingredients.values()), axis=0)
        )
        yield "Change | Start | SIE", ingredients | dict(self.oracle_grid())
        yield "After | Squared distance", dict(self.distances())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-dir", type=Path)
    folder = parser.parse_args().data_dir
    domains = load_benchmark(DATA, folder).domains
    counts = {
        name: loadmat(data_folder(folder) / DATA / file)["fts"].astype(float, order="C")
        for name, file in zip(domains, ARCHIVES[DATA].checksums, strict=True)
    }
    figures: dict[str, dict[str, list]] = defaultdict(lambda: defaultdict(list))
    for names in itertools.permutations(domains, 2):
        if names[0] == "dslr":
            continue
        source, target = (domains[name] for name in names)
        features, raw = (source.features, target.features), (counts[names[0]], counts[names[1]])
        with Memo().in_use() as memo:
            for place, array in enumerate(features + raw):
                memo.adopt(array, bytes([place]))
            for header, rows in Study(features, raw, (source.labels, target.labels)).tables():
                for name, row in rows.items():
                    figures[header][name].append(row)
        print(f"{' to '.join(names)} done after {time.process_time():.0f} CPU-seconds", flush=True)
    for header, rows in figures.items():
        print(f"\n| {header} |\n|{'---|' * (header.count('|') + 1)}")
        for name, by_pair in rows.items():
            cells = [f"{x:.1f}" if x > 2 else f"{x:.3f}" for x in np.mean(by_pair, axis=0)]
            print(f"| {name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
