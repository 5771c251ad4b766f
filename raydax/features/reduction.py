"""A few dense features from a wide sparse matrix, found without labels."""

import base64
import zlib
from dataclasses import dataclass
from typing import Any

import numpy as np

from raydax.io.limits import WIDE
from raydax.io.table import Table

_MOST_SET = 0.1
_MOST_KEPT = 1_000
_COMMON_ROWS = 10
_DIRECTIONS = 64
_LARGEST_LOADING = 127


def is_wide_and_sparse(table: Table) -> bool:
    columns = table.columns
    if len(columns) <= WIDE or not all(column.is_sparse for column in columns):
        return False
    return 0 < sum(len(c.cells.values) for c in columns) <= _MOST_SET * len(table) * len(columns)


@dataclass(frozen=True, eq=False)
class Reduction:
    """X -> [X[:, kept], X[:, rare] @ loadings], each column of loadings at length 1.

    A column that many rows set can be learnt from by itself, and is kept. Rare ones tell something
    only together, so they are projected on their leading singular vectors. One that a single
    row sets would only help to memorise that row, and is left out.

    The vectors suit the rows that they were fitted to, so any other row's summaries come out
    shorter, and lean more towards the mean row. That would look like a shift. With `unit`, the
    mean row's direction is left out, and each row's summaries are scaled to length 1.

    kept (K,) and rare (R,): column numbers. loadings: (R, directions) int8, to keep models small.
    """

    kept: np.ndarray
    rare: np.ndarray
    loadings: np.ndarray
    unit: bool = False

    @classmethod
    def fit(cls, matrix: Any, unit: bool = True) -> "Reduction":
        from scipy.linalg import null_space
        from sklearn.preprocessing import normalize
        from sklearn.utils.extmath import randomized_svd

        counts = (matrix != 0).sum(axis=0)
        commonest = np.argsort(-counts, kind="stable")[:_MOST_KEPT]
        kept = np.sort(commonest[counts[commonest] >= _COMMON_ROWS])
        rare = np.setdiff1d(np.flatnonzero(counts >= min(2, counts.max())), kept)
        if not len(rare):
            return cls(kept, rare, np.zeros((0, 0), np.int8))
        # With signs alone, at equal lengths, no direction is spent on one large value or long row.
        rows = normalize(matrix[:, rare].sign())
        # Few columns are only rotated, which favours no row.
        unit = unit and len(rare) > _DIRECTIONS
        count = min(_DIRECTIONS + unit, *rows.shape)
        vectors = randomized_svd(rows, count, n_iter=15, random_state=0)[2]
        if unit:
            vectors = null_space([vectors @ rows.mean(axis=0)]).T @ vectors
        return cls.onto(kept, rare, vectors, unit)

    @classmethod
    def onto(
        cls, kept: np.ndarray, rare: np.ndarray, vectors: np.ndarray, unit: bool
    ) -> "Reduction":
        """`vectors` are (directions, R)."""
        loadings = _LARGEST_LOADING * vectors.T / np.abs(vectors).max(axis=1)
        return cls(kept, rare, np.ascontiguousarray(loadings.round(), np.int8), unit)

    @property
    def columns(self) -> np.ndarray:
        """The numbers of the columns that are read, in rising order."""
        return np.union1d(self.kept, self.rare)

    @property
    def directions(self) -> int:
        return self.loadings.shape[1]

    def apply(self, matrix: Any) -> np.ndarray:
        """(rows, K + directions), from a sparse matrix of just `columns`."""
        is_kept = np.isin(self.columns, self.kept)
        summaries = matrix[:, ~is_kept] @ (self.loadings / np.linalg.norm(self.loadings, axis=0))
        if self.unit:
            lengths = np.linalg.norm(summaries, axis=1, keepdims=True)
            summaries /= np.where(lengths > 0, lengths, 1)
        return np.hstack([matrix[:, is_kept].toarray(order="C"), summaries])

    def to_dict(self) -> dict[str, Any]:
        return {
            "kept": self.kept.tolist(),
            "rare_steps": _packed(np.diff(self.rare, prepend=0).astype("<i4")),
            "directions": self.directions,
            "loadings": _packed(self.loadings),
        } | ({"unit": True} if self.unit else {})

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> "Reduction":
        rare = _unpacked(stored["rare_steps"], "<i4").cumsum()
        loadings = _unpacked(stored["loadings"], "i1").reshape(len(rare), stored["directions"])
        return cls(np.array(stored["kept"], dtype=int), rare, loadings, "unit" in stored)


def _packed(array: np.ndarray) -> str:
    return base64.b64encode(zlib.compress(array.tobytes())).decode()


def _unpacked(text: str, dtype: str) -> np.ndarray:
    return np.frombuffer(zlib.decompress(base64.b64decode(text)), dtype)
