"""Making the source's columns of numbers from those of an instrument that has other columns."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from raydax.errors import InputError
from raydax.geometry.transfers import Affine
from raydax.io.numbers import NumberReader
from raydax.io.table import Column, Table, counted, listing

FEWEST_SHARED = 8
# No channel is interpolated across a gap of this many usual steps.
WIDEST_GAP = 4
_NAME = re.compile(r"(\D*)(\d+(?:[.,]\d+)?)(\D*(?:-1)?\W*)")


@dataclass(frozen=True, eq=False)
class Bridge:
    """From the target's columns `inputs` to the source's `outputs`, in one of two ways.

    places (outputs,): each one's position among the inputs, between which it is interpolated.
    regression: fitted on standards. The source has the last `kept` of its inputs too.
    """

    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    places: np.ndarray | None = None
    regression: Affine | None = None
    kept: int = 0

    def read(self, table: Table, reader: NumberReader) -> tuple[list[Column], np.ndarray]:
        """The inputs among a table's features, and their values (rows, inputs)."""
        columns = list(filter(None, map(table.find, self.inputs)))
        if table.layout != "named":
            if len(columns := table.columns) != len(self.inputs):
                raise InputError(
                    f"{table.origin} has {counted(len(columns), 'feature column')} but the target "
                    f"has {len(self.inputs):,}. Without names, they must be the same."
                )
        elif len(columns) < len(self.inputs):
            absent = listing(name for name in self.inputs if not table.find(name))
            raise InputError(f"{table.origin} lacks the target's column {absent}. Add it.")
        return columns, np.column_stack(list(map(reader.read, columns)))

    def apply(self, table: Table, reader: NumberReader) -> Table:
        """The table of features, with the outputs in place of the inputs."""
        columns, X = self.read(table, reader)
        made = list(map(Column, self.outputs, self.values(X).T))
        gone = {*columns[: len(columns) - self.kept], *map(table.find, self.outputs)}
        return replace(table, columns=made + table.without(gone).columns, layout="named")

    def values(self, X: np.ndarray) -> np.ndarray:
        if self.regression:
            made = self.regression.apply(np.where(np.isnan(X), self.regression.start, X))
            return np.where(np.isnan(X).all(axis=1, keepdims=True), np.nan, made)
        assert self.places is not None
        below, above = (X[:, end(self.places).astype(int)] for end in (np.floor, np.ceil))
        return below + self.places % 1 * (above - below)

    def to_dict(self) -> dict[str, Any]:
        arrays = self.regression._asdict() if self.regression else {"places": self.places}
        lists = {name: np.asarray(array).tolist() for name, array in arrays.items()}
        return {"inputs": self.inputs, "outputs": self.outputs, "kept": self.kept} | lists

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> "Bridge":
        bridge = cls(tuple(stored["inputs"]), tuple(stored["outputs"]), kept=stored["kept"])
        if "places" in stored:
            return replace(bridge, places=np.array(stored["places"], dtype=float))
        return replace(bridge, regression=Affine(*(np.array(stored[n]) for n in Affine._fields)))


def grid_of(names: Iterable[str]) -> dict[str, float]:
    """A spectrum's wavelengths by name, rising: the most names that differ only in a number.

    Empty if they only count.
    """
    kinds: dict[tuple[str, str], dict[str, float]] = defaultdict(dict)
    for found in filter(None, map(_NAME.fullmatch, names)):
        kinds[found[1], found[3]][found[0]] = float(found[2].replace(",", "."))
    grid = dict(sorted(max(kinds.values(), key=len, default={}).items(), key=lambda item: item[1]))
    steps = np.diff(values := list(grid.values()))
    if len(grid) < FEWEST_SHARED or not steps.all() or (values[0] < 20 and np.median(steps) == 1):
        return {}
    return grid


def regridding(ours: dict[str, float], theirs: dict[str, float]) -> Bridge | None:
    """To those of our channels that their grid covers; None if they are too few."""
    if not (ours and theirs):
        return None
    wanted, given = (np.array(list(grid.values())) for grid in (ours, theirs))
    places = np.interp(wanted, given, np.arange(len(given)))
    gaps = given[np.ceil(places).astype(int)] - given[places.astype(int)]
    step = max(np.median(np.diff(given)), np.median(np.diff(wanted)))
    covered = (given[0] <= wanted) & (wanted <= given[-1]) & (gaps <= WIDEST_GAP * step)
    if covered.sum() < FEWEST_SHARED:
        return None
    return Bridge(tuple(theirs), tuple(np.array(list(ours))[covered].tolist()), places[covered])
