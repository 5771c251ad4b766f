"""A reduced sparse matrix shows a shift where there is one, and none where there is none."""

import json

import numpy as np
import pytest
from scipy import sparse
from sklearn.neighbors import NearestNeighbors

from raydax.features.reduction import Reduction


def documents(seed, first_word=0, rows=600, width=100_000):
    """50 words a row, from one of two topics of 40,000 words."""
    rng = np.random.default_rng(seed)
    words = (
        first_word + 40_000 * (np.arange(rows)[:, None] % 2) + rng.integers(0, 40_000, (rows, 50))
    )
    places = np.repeat(np.arange(rows), 50), words.ravel()
    return sparse.csc_array((np.ones(words.size), places), (rows, width))


def reduced(reduction, matrix):
    stored = Reduction.from_dict(json.loads(json.dumps(reduction.to_dict())))
    return stored.apply(matrix[:, stored.columns])


def share_of_source_neighbours(target):
    """A half where the target's rows lie among the source's, and 0 where they are apart."""
    reduction = Reduction.fit(source := documents(0))
    rows = np.vstack([reduced(reduction, matrix) for matrix in (source, target)])
    nearest = NearestNeighbors(n_neighbors=5).fit(rows).kneighbors(return_distance=False)
    return np.mean(nearest[600:] < 600)


def test_rows_like_the_source_s_lie_among_them():
    assert share_of_source_neighbours(documents(1)) == pytest.approx(0.5, abs=0.15)


def test_rows_of_other_words_lie_apart():
    assert share_of_source_neighbours(documents(1, first_word=80_000, width=160_000)) < 0.05


def test_a_reduction_stored_without_unit_summaries_keeps_their_lengths():
    loadings = np.array([[3], [4]], np.int8)
    reduction = Reduction(np.array([0]), np.array([2, 3]), loadings)
    assert set(reduction.to_dict()) == {"kept", "rare_steps", "directions", "loadings"}
    rows = sparse.csc_array([[7.0, 9, 5, 10]])
    np.testing.assert_allclose(reduced(reduction, rows), [[7, 11]])
