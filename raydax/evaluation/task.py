"""What a worker gets for one domain pair. It has no field for the target's labels."""

import hashlib
from dataclasses import dataclass

import numpy as np

from raydax.data.dataset import Kind
from raydax.data.protocol import DEFAULT_PER_CLASS, Draw, make_draws, search_rows


def fingerprint(*arrays: np.ndarray) -> str:
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(f"{array.dtype.str}{array.shape}".encode())
        digest.update(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
    return digest.hexdigest()[:16]


@dataclass(frozen=True, eq=False)
class Task:
    """source (n, D) and target (m, D), unscaled; labels are class numbers (n,) or (n, outputs).

    scaling: the data's default. keys: fingerprints of the two arrays, which name them in the memo.
    """

    source: np.ndarray
    labels: np.ndarray
    target: np.ndarray
    draws: tuple[Draw, ...]
    scaling: str
    keys: tuple[str, str]

    @property
    def kind(self) -> Kind:
        return "regression" if self.labels.ndim == 2 else "classification"


def numbered(labels: np.ndarray, regression: bool) -> tuple[np.ndarray | None, np.ndarray]:
    """The classes and each row's class number (n,); or None and the outputs (n, outputs)."""
    if regression:
        return None, np.asarray(labels, dtype=float).reshape(len(labels), -1)
    classes, numbers = np.unique(labels, return_inverse=True)
    return classes, numbers.ravel()


def _cut(X: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """A view where that will do: the memo makes it read-only, and X may be the caller's."""
    return np.ascontiguousarray(X).view() if len(rows) == len(X) else X[rows]


def make_task(
    source: np.ndarray,
    labels: np.ndarray,
    target: np.ndarray,
    *,
    name: str = "source",
    scaling: str = "source",
    protocol: str = "full",
    per_class: int = DEFAULT_PER_CLASS,
    target_rows: int | None = None,
    splits: int = 1,
    folds: int = 5,
    seed: int = 0,
) -> Task:
    """The task for a source called `name`. Large domains are cut to their `search_rows`."""
    rows = search_rows(len(source), seed, labels if labels.ndim == 1 else None)
    source, labels = _cut(source, rows), labels[rows]
    target = _cut(target, search_rows(len(target), seed))
    draws = make_draws(
        labels,
        len(target),
        source=name,
        per_class=per_class if protocol == "sampled" else None,
        target_rows=target_rows,
        splits=splits,
        folds=folds,
        seed=seed,
    )
    return Task(source, labels, target, draws, scaling, (fingerprint(source), fingerprint(target)))
