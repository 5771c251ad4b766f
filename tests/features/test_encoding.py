"""Marks for empty cells, and reduced sparse columns."""

import json
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.io import savemat
from sklearn.datasets import dump_svmlight_file
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from raydax.data.folder import load_folder
from raydax.data.own import read_new_rows
from raydax.errors import InputError
from raydax.features.encoding import TableEncoder
from raydax.spec.reading import ReadOptions
from tests.data.tables import load_arrays, load_own


def stored_and_loaded(encoder):
    return TableEncoder.from_dict(json.loads(json.dumps(encoder.to_dict(), allow_nan=False)))


def documents(seed, rows=200, width=6_000, topic_words=10, topical=3):
    """50 words a row, of which `topical` come from the class's own `topic_words`."""
    rng, labels = np.random.default_rng(seed), np.arange(rows) % 2
    words = rng.integers(0, width, (rows, 50))
    words[:, :topical] = labels[:, None] * topic_words + rng.integers(
        0, topic_words, (rows, topical)
    )
    places = (np.repeat(np.arange(rows), 50).astype("i4"), words.ravel().astype("i4"))
    return sparse.csr_array((rng.integers(1, 5, rows * 50) / 4, places), (rows, width)), labels


def test_empty_cells_of_the_source_are_marked_after_the_other_features():
    source = pd.DataFrame({"a": [1, None, 3, 5], "site": list("nsns"), "b": [1.5, 2, 3, 4]})
    target = pd.DataFrame({"a": [None, 2], "site": list("ns"), "b": [1, None]})
    encoder = load_arrays(source, [0, 0, 1, 1], target).encoder
    assert encoder.feature_names == ["a", "site=n", "site=s", "b", "a is empty"]
    assert stored_and_loaded(encoder) == encoder
    assert encoder.transform(target).tolist() == [[3, 1, 0, 1, 1], [2, 0, 1, 2.5, 0]]


@pytest.mark.parametrize(("topic_words", "topical"), [(10, 3), (50_000, 50)])
def test_a_signal_in_common_or_in_rare_columns_survives(topic_words, topical):
    (X, y), (T, truth) = (documents(s, 1_000, 100_000, topic_words, topical) for s in (0, 1))
    own = load_arrays(X, y, T)
    source, target = own.dataset.pair("source", "target")
    model = make_pipeline(StandardScaler(), LogisticRegression()).fit(source.features, y)
    assert model.score(target.features, truth) > 0.95
    assert source.features.shape[1] < 100
    assert len(json.dumps(own.encoder.to_dict())) < 1_000_000
    assert any("Reduced 100,000 sparse columns" in note for note in own.dataset.notes)


def test_a_wide_sparse_matrix_is_never_dense():
    X, y = documents(0, 2_000, 20_000)
    tracemalloc.start()
    try:
        load_arrays(X, y, X[:2])
    finally:
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < X.shape[0] * X.shape[1] * 8 / 4


def test_reduced_rows_are_the_same_alone_dense_in_any_format_and_after_saving(tmp_path):
    (X, y), (T, _) = documents(0), documents(1, 8)
    dump_svmlight_file(X, y, str(tmp_path / "s.svm"))
    own = load_own(tmp_path / "s.svm", T[:, : X.indices.max() + 1], ReadOptions())
    T = T[:, : len(own.encoder.source_columns)]
    expected, encoder = own.dataset.domains["target"].features, stored_and_loaded(own.encoder)
    for name, values in zip(encoder.feature_names[:20], expected.T, strict=False):
        np.testing.assert_array_equal(values, T[:, [int(name[1:])]].toarray().ravel())
    dump_svmlight_file(T, np.zeros(8), str(tmp_path / "t.svm"))
    savemat(tmp_path / "t.mat", {"X": T})
    sparse.save_npz(tmp_path / "t.npz", T)
    for rows in (T.toarray(), *tmp_path.glob("t.*")):
        np.testing.assert_array_equal(read_new_rows(rows, encoder, ReadOptions())[0], expected)
    np.testing.assert_array_equal(encoder.transform(T[[3]]), expected[[3]])


def test_the_reduction_reads_no_label_and_follows_the_options():
    X, y = documents(0)
    options = ReadOptions(ignore=["x3"], missing=["0.25"])
    first, second = (load_arrays(X, c, X * 2, None, options) for c in (y, np.sort(y)))
    assert first.encoder.to_dict() == second.encoder.to_dict()
    assert stored_and_loaded(first.encoder).source_columns == first.encoder.source_columns
    assert first.encoder.feature_names[:4] == ["x0", "x1", "x2", "x4"]
    column = X[:, [0]].toarray().ravel()
    features = first.dataset.domains["source"].features
    np.testing.assert_array_equal(features[:, 0], np.where(column == 0.25, 0, column))
    X.data[0] = np.inf
    with pytest.raises(InputError, match=f"row 1, column 'x{X.indices[0]}': 'inf' is infinite"):
        load_arrays(X, y, X)


@pytest.mark.parametrize(("width", "skip"), [(6_000, ["reduction"]), (500, [])])
def test_sparse_matrices_stay_whole_if_narrow_or_told_to(width, skip):
    X, y = documents(0, 20, width)
    own = load_arrays(X, np.where(np.arange(20) % 7, y, np.nan), X, options=ReadOptions(skip=skip))
    source, target = own.dataset.pair("source", "target")
    np.testing.assert_array_equal(source.features, X.toarray()[np.arange(20) % 7 > 0])
    np.testing.assert_array_equal(target.features, X.toarray())


def test_a_folder_s_reduction_serves_every_domain(tmp_path):
    for name, first_word in (("a", 0), ("b", 100)):
        X, y = documents(first_word)
        X = sparse.csr_array(np.roll(X.toarray(), first_word, axis=1))
        dump_svmlight_file(X, y, str(tmp_path / f"{name}.svm"))
    for domain in load_folder(tmp_path, ReadOptions()).domains.values():
        assert domain.features.shape[1] < 200
        model = LogisticRegression().fit(domain.features[:100], domain.labels[:100])
        assert model.score(domain.features[100:], domain.labels[100:]) > 0.9


@pytest.mark.parametrize("skip", [[], ["unit-summaries"]])
def test_summaries_have_length_one_unless_that_is_skipped(skip):
    X, y = documents(0, 80)
    own = load_arrays(X, y, X, options=ReadOptions(skip=skip))
    summaries = own.dataset.domains["source"].features[:, -own.encoder.reduction.directions :]
    assert np.allclose(np.linalg.norm(summaries, axis=1), 1) == (not skip)
