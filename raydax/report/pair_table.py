"""The method × pair table in the papers' layout, with their figures under ours."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from raydax.data.protocol import DEFAULT_PER_CLASS
from raydax.report.findings import Findings, PairName
from raydax.store.manifest import Manifest

MOST_COLUMNS = 13
PUBLISHED_DATA = "office-caltech10"
# Each paper's short name, and its credit.
PAPERS = {
    "mahadevan2018": (
        "Mahadevan et al. 2018",
        "Mahadevan, Mishra and Ghosh (2018), A Unified Framework for Domain Adaptation using "
        "Metric Learning on Manifolds",
    ),
    "baktashmotlagh2014": (
        "Baktashmotlagh et al. 2014",
        "Baktashmotlagh, Harandi, Lovell and Salzmann (2014), Domain Adaptation on the "
        "Statistical Manifold",
    ),
    "long2013": (
        "Long et al. 2013",
        "Long, Wang, Ding, Sun and Yu (2013), Transfer Feature Learning with Joint Distribution "
        "Adaptation",
    ),
    "courty2017": (
        "Courty et al. 2017",
        "Courty, Flamary, Tuia and Rakotomamonjy (2017), Optimal Transport for Domain Adaptation",
    ),
}
# The papers' names that are not ours in upper case.
_RENAMED = {
    "No adaptation": "none",
    "NO ADAPT-SVM": "none",
    "NO ADAPT-1NN": "none-1nn",
    "B-S": "pca-source",
    "B-T": "pca-target",
    "GFK-SVM": "gfk",
    "OT-GL": "ot",
}


@dataclass(frozen=True)
class Cell:
    """spread: the deviation over the draws, or what a paper prints after ±. top: our best."""

    value: float
    spread: float | None = None
    top: bool = False


@dataclass(frozen=True)
class Row:
    """A cell for each pair, then their mean, which needs them all. paper: None for our own row."""

    method: str
    cells: list[Cell | None]
    paper: str | None = None


@dataclass(frozen=True)
class PairTable:
    selection: str
    pairs: list[PairName]
    rows: list[Row]
    credits: list[str]

    @property
    def has_mean(self) -> bool:
        return len(self.pairs) > 1

    @property
    def parts(self) -> list[range]:
        """The places of the columns, in runs that each fit a printed page."""
        columns = len(self.pairs) + self.has_mean
        width = math.ceil(columns / math.ceil(columns / MOST_COLUMNS))
        return [range(columns)[start : start + width] for start in range(0, columns, width)]

    @property
    def has_spread(self) -> bool:
        return any(c and c.spread is not None for r in self.rows if not r.paper for c in r.cells)


def _published(manifest: Manifest) -> Iterator[Any]:
    """The rows of published.csv for built-in methods, where data and protocol are the same."""
    identity = manifest.identity
    if (identity.data, identity.scaling, identity.target_rows) != (PUBLISHED_DATA, "domain", None):
        return
    table = pd.read_csv(Path(__file__).with_name("published.csv"))
    table["method"] = [_RENAMED.get(name, name.lower()) for name in table.method]
    for row in table[table.protocol == identity.protocol].itertuples():
        record = manifest.methods.get(row.method)
        if record and record.built_in and (row.source, row.target) in manifest.pairs:
            few = row.source == "dslr" or (row.source, row.method) == ("webcam", "none-1nn")
            drawn = manifest.domains[row.source].per_class
            if row.protocol == "full" or drawn == (8 if few else DEFAULT_PER_CLASS):
                yield row


def _line(cells: dict[PairName, Cell], pairs: list[PairName]) -> list[Cell | None]:
    line = [cells.get(pair) for pair in pairs]
    if len(pairs) == 1:
        return line
    values = [cell.value for cell in line if cell]
    return [*line, Cell(float(np.mean(values))) if len(values) == len(pairs) else None]


def _mark_best(lines: list[list[Cell | None]], findings: Findings) -> None:
    """Values that print alike are marked alike."""
    for column, cells in enumerate(zip(*lines, strict=True)):
        values = [cell.value for cell in cells if cell]
        if len(values) > 1:
            best = findings.number(max(values) if findings.metric.sign > 0 else min(values))
            for line, cell in zip(lines, cells, strict=True):
                if cell and findings.number(cell.value) == best:
                    line[column] = Cell(cell.value, cell.spread, top=True)


def pair_table(findings: Findings, selection: str) -> PairTable:
    """The table of one selection. Only the headline's has the published rows."""
    pairs, ours = findings.pairs, {}
    for standing in findings.standings:
        cells = {
            pair: Cell(float(draws.mean()), float(draws.std(ddof=1)) if len(draws) > 1 else None)
            for pair, draws in findings.grades(standing.method, selection).items()
        }
        ours[standing.method] = _line(cells, pairs)
    _mark_best(list(ours.values()), findings)
    theirs: dict[str, dict[str, dict[PairName, Cell]]] = {method: {} for method in ours}
    if selection == findings.headline:
        for row in _published(findings.manifest):
            if row.method in ours and (row.source, row.target) in pairs:
                cell = Cell(row.accuracy, None if np.isnan(row.spread) else row.spread)
                theirs[row.method].setdefault(row.paper, {})[row.source, row.target] = cell
    rows = []
    for method, line in ours.items():
        rows.append(Row(method, line))
        rows += [Row(method, _line(c, pairs), PAPERS[p][0]) for p, c in theirs[method].items()]
    credits = [credit for short, credit in PAPERS.values() if any(r.paper == short for r in rows)]
    return PairTable(selection, pairs, rows, credits)
