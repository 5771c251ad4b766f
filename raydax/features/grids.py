"""Spectra whose columns are named after their wavelengths, and another instrument's grid."""

import re
from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from raydax.features.bridge import Bridge

FEWEST_SHARED = 8
# No channel is interpolated across a gap of this many usual steps.
WIDEST_GAP = 4
_NAME = re.compile(r"(\D*)(\d+(?:[.,]\d+)?)(\D*(?:-1)?\W*)")


def grid_of(names: Iterable[str]) -> dict[str, float]:
    """The most names that differ only in a number, with it, rising. Empty if they only count."""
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
