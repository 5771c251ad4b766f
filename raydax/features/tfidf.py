"""Features of text that need no pretrained model: TF-IDF, reduced to its leading directions.

Terms are words, pairs of words, and runs of three or four letters, which survive other spellings
and need no spaces. They are known by their hashes, so that a saved model holds no words.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from raydax.features.reduction import Reduction
from raydax.geometry.moments import spread_rows

TFIDF = "tfidf"
_MOST_TEXTS, _MOST_TERMS, _DIRECTIONS, _AT_ONCE = 10_000, 12_000, 160, 5_000


def _counts(texts: Sequence[str]) -> Any:
    """Sparse (texts, hashes): 1 + log(count)."""
    from sklearn.feature_extraction.text import HashingVectorizer

    plain: dict[str, Any] = {"alternate_sign": False, "norm": None}
    counts = HashingVectorizer(ngram_range=(1, 2), **plain).transform(texts)
    counts += HashingVectorizer(analyzer="char_wb", ngram_range=(3, 4), **plain).transform(texts)
    counts.data = 1 + np.log(counts.data)
    return counts


def fit_tfidf(texts: Sequence[str]) -> Reduction:
    """The loadings include each term's idf. With few directions for the number of texts, others
    than these come out alike.
    """
    from sklearn.preprocessing import normalize
    from sklearn.utils.extmath import randomized_svd

    distinct = sorted(set(texts))
    counts = _counts([distinct[row] for row in spread_rows(len(distinct), _MOST_TEXTS)])
    found, rows = np.bincount(counts.indices), counts.shape[0]
    commonest = np.argsort(-found, kind="stable")[:_MOST_TERMS]
    terms = np.sort(commonest[found[commonest] >= (2 if (found > 1).sum() >= rows else 1)])
    idf = 1 + np.log((1 + rows) / (1 + found[terms]))
    weighted = normalize(counts[:, terms].multiply(idf))
    count = min(_DIRECTIONS, max(rows // 3, 16), *weighted.shape)
    vectors = randomized_svd(weighted, count, n_iter=5, random_state=0)[2] * idf
    return Reduction.onto(terms[:0], terms, vectors, unit=True)


def tfidf_of(texts: Sequence[str], reduction: Reduction) -> np.ndarray:
    """(texts, directions), each row at length 1."""
    parts = (_counts(texts[start : start + _AT_ONCE]) for start in range(0, len(texts), _AT_ONCE))
    return np.vstack([reduction.apply(part[:, reduction.rare]) for part in parts])
