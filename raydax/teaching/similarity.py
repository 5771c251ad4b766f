"""How alike two target rows are: by their features, and by what trials say of them."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from raydax.geometry.kernels import squared_distances
from raydax.trials.calibration import unpacked

# A vote keeps this share beside the probabilities, which hold on the source only.
VOTE_SHARE = 0.25
# This share of the pairs of rows counts as near each other.
NEAR_SHARE = 0.2
# Rows on which this share of the trials differ are 1/e alike.
VOTE_REACH = 1 / 6


def opinions_of(answers: np.ndarray, scores: np.ndarray | None, width: int) -> np.ndarray:
    """(trials, m, width): outputs as they are, or class numbers and `packed` scores as shares."""
    if answers.ndim == 3:
        return answers.astype(float)
    opinions = (answers[..., None] == np.arange(width)).astype(float)
    if scores is not None:
        opinions *= VOTE_SHARE
        opinions[..., : scores.shape[-1]] += (1 - VOTE_SHARE) * unpacked(scores)
    return opinions


def standardising(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(centre, factor), for z-scores (X − centre)·factor in which a constant column is 0."""
    centre, spread = X.mean(axis=0), X.std(axis=0)
    return centre, 1 / np.where(spread > 1e-12 * np.abs(centre), spread, np.inf)


class Embedding(NamedTuple):
    """Rows by their z-scores (m, D), and by some trials' opinions side by side (m, ·)."""

    features: np.ndarray
    opinions: np.ndarray


@dataclass(frozen=True, eq=False)
class Similarity:
    """centre, factor (D,): the target's z-scores. reach: the squared distance that is near.

    typical, unit: the mean (trials, 1, width) of the opinions, and the size that counts as 1.
    vote_reach: the squared distance between opinions that is near.
    """

    centre: np.ndarray
    factor: np.ndarray
    reach: float
    typical: np.ndarray
    unit: float
    vote_reach: float

    @classmethod
    def fit(cls, target: np.ndarray, some: np.ndarray, opinions: np.ndarray, outputs: bool) -> Self:
        """From the target's rows, `some` of them, and the trials' `opinions` of those."""
        centre, factor = standardising(target)
        tamed = np.arcsinh((some - centre) * factor)
        distances = squared_distances(tamed, tamed)
        distances = distances[distances > 1e-9]
        reach = float(np.quantile(distances, NEAR_SHARE)) if len(distances) else 1.0
        typical = opinions.mean(axis=1, keepdims=True)
        if outputs:
            size = float(np.sqrt(((opinions - typical) ** 2).sum() / len(some))) or 1.0
            return cls(centre, factor, reach, typical, size, 2.0)
        return cls(centre, factor, reach, typical, len(opinions) ** 0.5, 2 * VOTE_REACH)

    def z_scores(self, X: np.ndarray) -> np.ndarray:
        return (X - self.centre) * self.factor

    def embed(self, X: np.ndarray, opinions: np.ndarray) -> Embedding:
        """`opinions` may have more classes than at the fit; no trial ever gives those."""
        centred = (opinions[..., : self.typical.shape[-1]] - self.typical) / self.unit
        return Embedding(self.z_scores(X), np.hstack(list(centred)))

    def kernels(self, a: Embedding, b: Embedding) -> dict[str, np.ndarray]:
        """From 0 to 1, (len(a), len(b)). arcsinh keeps one wild cell from deciding."""
        distances = squared_distances(np.arcsinh(a.features), np.arcsinh(b.features))
        near = np.exp(-distances / self.reach)
        votes = np.exp(-squared_distances(a.opinions, b.opinions) / self.vote_reach)
        return {"near": near, "votes": votes, "both": near * votes}
