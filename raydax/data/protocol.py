"""Protocols: which rows of a pair each draw uses, and their folds."""

import zlib
from dataclasses import dataclass

import numpy as np

from raydax.errors import InputError

SEARCH_ROWS = 4000
DEFAULT_PER_CLASS = 20
REGRESSION_ROWS_PER_CLASS = 10


@dataclass(frozen=True, eq=False)
class Draw:
    """Row numbers in the source (n,) and the target (m,), and each source row's fold (n,)."""

    source_rows: np.ndarray
    target_rows: np.ndarray
    folds: np.ndarray


def _shuffled(rows: int, *purpose: object) -> np.ndarray:
    """A permutation that depends only on its purpose.

    Stored searches must resume under any numpy, and only RandomState's stream is frozen.
    """
    return np.random.RandomState(zlib.crc32(repr(purpose).encode())).permutation(rows)


def _rank_in_class(classes: np.ndarray, order: np.ndarray) -> np.ndarray:
    """Each row's place among the rows of its class, when rows are taken in `order`."""
    grouped = order[np.argsort(classes[order], kind="stable")]
    ranks = np.empty(len(classes), dtype=int)
    ranks[grouped] = np.arange(len(classes)) - np.searchsorted(classes[grouped], classes[grouped])
    return ranks


def search_rows(
    rows: int, seed: int, classes: np.ndarray | None = None, most: int | None = None
) -> np.ndarray:
    """The rows of a domain that the search uses: all, or a sample of about 4,000, or of `most`.

    Given a source's `classes`, the sample keeps their shares and at least five rows of each.
    """
    if rows <= (most := most or SEARCH_ROWS):
        return np.arange(rows)
    order = _shuffled(rows, "search", seed)
    if classes is None:
        return np.sort(order[:most])
    quotas = np.maximum(np.bincount(classes) * most // rows, 5)
    return np.flatnonzero(_rank_in_class(classes, order) < quotas[classes])


def assign_folds(classes: np.ndarray, folds: int, *purpose: object) -> np.ndarray:
    """A fold for each row, dealing each class round the folds in turn."""
    order = _shuffled(len(classes), "folds", *purpose)
    grouped = order[np.argsort(classes[order], kind="stable")]
    assigned = np.empty(len(classes), dtype=int)
    assigned[grouped] = np.arange(len(classes)) % folds
    return assigned


def _folds_of_groups(
    classes: np.ndarray, groups: np.ndarray, folds: int, *purpose: object
) -> np.ndarray:
    """A fold for each row, dealing whole groups round by the highest class that each holds."""
    names, places = np.unique(groups, return_inverse=True)
    if len(names) < 2:
        raise InputError("--group: the rows that the search uses are all of one group")
    highest = np.zeros(len(names), dtype=int)
    np.maximum.at(highest, places, classes)
    return assign_folds(highest, folds, *purpose)[places]


def make_draws(
    labels: np.ndarray,
    target_size: int,
    *,
    source: str,
    per_class: int | None,
    target_rows: int | None,
    splits: int,
    folds: int,
    seed: int,
    groups: np.ndarray | None = None,
) -> tuple[Draw, ...]:
    """`splits` draws of `per_class` source rows a class and `target_rows`; None means all.

    `labels` are class numbers (n,) or outputs (n, outputs), which count as one class of ten times
    the size. The source rows depend on the source alone, so pairs that share it share their work.
    Rows of one of the `groups` (n,) share a fold.
    """
    classes = labels if labels.ndim == 1 else np.zeros(len(labels), dtype=int)
    if per_class is not None and labels.ndim == 2:
        per_class *= REGRESSION_ROWS_PER_CLASS
    draws = []
    for split in range(splits):
        ranks = _rank_in_class(classes, _shuffled(len(classes), "source", source, seed, split))
        rows = np.flatnonzero(ranks < (per_class or len(classes)))
        targets = np.sort(_shuffled(target_size, "target", seed, split)[:target_rows])
        if groups is None:
            assigned = assign_folds(classes[rows], folds, source, seed, split)
        else:
            assigned = _folds_of_groups(classes[rows], groups[rows], folds, source, seed, split)
        draws.append(Draw(rows, targets, assigned))
    return tuple(draws)
