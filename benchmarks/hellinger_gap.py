"""Why SIE falls short of its paper: change one ingredient at a time, and grade on the target."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.page import Folders, mean, shown
from raydax.data.benchmarks import load_benchmark
from raydax.data.dataset import Domain
from raydax.geometry.hellinger import squared_hellinger_distance
from raydax.methods.learners import RBFSVM
from raydax.methods.memo import Memo
from raydax.methods.projections import SIE
from raydax.methods.scaling import Scaler

Pair = tuple[np.ndarray, np.ndarray]
# The scaler's arguments, and SIE's.
CHANGES: dict[str, tuple[tuple, dict[str, Any]]] = {
    "No step: a PCA of both domains": (("domain",), {"steps": 0}),
    "3 steps": (("domain",), {"steps": 3}),
    "50 steps": (("domain",), {"steps": 50}),
    "The paper's estimator": (("domain",), {"smoothing": 1.0, "leave_one_out": False}),
    "40 dimensions": (("domain",), {"dim": 40}),
    "Pooled z-scores": (("pooled",), {}),
    "Square roots": (("domain", 0.5), {}),
}


def adapted(adapter: Any, pair: Pair) -> Pair:
    adapter.fit(pair[0], X_target=pair[1])
    return adapter.transform(pair[0], "source"), adapter.transform(pair[1], "target")


def changed(source: Domain, target: Domain) -> Iterator[tuple[str, float, float]]:
    with Memo().in_use() as memo:
        memo.adopt(source.features, b"source")
        memo.adopt(target.features, b"target")
        for name, (scaling, setting) in CHANGES.items():
            scaled = adapted(Scaler(*scaling), (source.features, target.features))
            Zs, Zt = adapted(SIE(**setting), scaled)
            hits = RBFSVM(one_vs_rest=True).fit(Zs, source.labels).predict(Zt) == target.labels
            yield name, 100 * hits.mean(), 100 * squared_hellinger_distance(Zs, Zt)


def hellinger_gap(folders: Folders) -> Iterator[pd.DataFrame]:
    pairs = itertools.permutations(
        load_benchmark("office-caltech10", folders.data).domains.values(), 2
    )
    rows = (row for pair in pairs if pair[0].name != "dslr" for row in changed(*pair))
    table = pd.DataFrame(rows, columns=["by", "Accuracy (%)", "100 × the squared distance"])
    yield shown(mean(table, "by"), "SIE with")
