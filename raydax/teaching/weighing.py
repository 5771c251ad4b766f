"""Letting the answers, each left out in turn, weigh every trial under every candidate correction.

A candidate is a Gaussian process on a trial's residuals R at the taught rows: with the kernel K and
B = (K + noise)⁻¹, it adds k(x, ·)·B R to the trial, and misses the left-out row i by (B R)ᵢ / Bᵢᵢ.
"""

from dataclasses import dataclass

import numpy as np

Kernel = dict[str, float]

# Each candidate is a sum of `Committee.kernels`, in units of an answer's noise.
CLASS_KERNELS: list[Kernel] = [
    {},
    {"votes": 3},
    {"both": 3},
    {"near": 3},
    {"refit": 10, "offset": 1},
    {"opinions": 1, "offset": 1},
    {"features": 3},
]
OUTPUT_KERNELS: list[Kernel] = [
    {},
    {"offset": 3},
    *(kernel | {"offset": 3} for kernel in CLASS_KERNELS[1:]),
]
# No trial knows a new class, so only the features can say where it lies.
NEW_CLASS_KERNELS: list[Kernel] = [{"both": 10}, {"near": 10}, {"near": 10, "features": 3}]
# The log weight that a right class earns; and what each answer makes of a halved error, over log 2.
CLASS_EVIDENCE, OUTPUT_EVIDENCE = 1.5, 0.5
# Before any answer, leaving a trial as it is counts as this many candidates.
UNCORRECTED_ODDS = 3
# Trials from outside the ensemble that the model may gain. Each makes it larger.
MOST_PROMOTED = 4
LEAST_WEIGHT = 0.01


@dataclass(frozen=True, eq=False)
class ExpertWeights:
    """experts (experts,): they sum to 1. coefficients: by kernel, one row an answer (L, width)."""

    experts: np.ndarray
    coefficients: dict[str, np.ndarray]

    def scores(self, opinions: np.ndarray, kernels: dict[str, np.ndarray]) -> np.ndarray:
        """(m, width), from the experts' opinions of m rows and the kernels (m, L)."""
        corrections = sum(kernels[name] @ dual for name, dual in self.coefficients.items())
        return np.tensordot(self.experts, opinions, 1) + corrections


@dataclass(frozen=True, eq=False)
class TaughtRows:
    """wanted (L, width): outputs, or a 1 for each answer's class. opinions (experts, L, width).

    kernels: (L, L) each. novel (L,): the answers of a class that the source lacks.
    """

    wanted: np.ndarray
    opinions: np.ndarray
    kernels: dict[str, np.ndarray]
    novel: np.ndarray
    regression: bool

    def take(self, rows: np.ndarray) -> "TaughtRows":
        kernels = {name: kernel[np.ix_(rows, rows)] for name, kernel in self.kernels.items()}
        return TaughtRows(
            self.wanted[rows], self.opinions[:, rows], kernels, self.novel[rows], self.regression
        )

    def weigh(
        self, prior: np.ndarray, optional: np.ndarray, chosen: np.ndarray | None
    ) -> ExpertWeights:
        """Of the `optional` experts only those `chosen` keep a weight; by default the best few."""
        if not len(self.wanted):
            return ExpertWeights(prior, {})
        candidates = NEW_CLASS_KERNELS if self.novel.any() else CLASS_KERNELS
        candidates = OUTPUT_KERNELS if self.regression else candidates
        residuals = self.wanted - self.opinions
        inverses, joint = self._joint(candidates, prior, residuals, np.ones(len(self.wanted)))
        misses = sum(
            _left_out(B, np.tensordot(weights, residuals, 1))
            for B, weights in zip(inverses, joint, strict=True)
        )
        inverses, joint = self._joint(candidates, prior, residuals, self._noise(np.asarray(misses)))
        joint = _promoted(joint, optional, chosen)
        coefficients: dict[str, np.ndarray] = {}
        for kernel, B, weights in zip(candidates, inverses, joint, strict=True):
            dual = B @ np.tensordot(weights, residuals, 1)
            coefficients |= {
                name: coefficients.get(name, 0) + size * dual for name, size in kernel.items()
            }
        return ExpertWeights(joint.sum(axis=0), coefficients)

    def _joint(
        self, candidates: list[Kernel], prior: np.ndarray, residuals: np.ndarray, noise: np.ndarray
    ) -> tuple[list[np.ndarray], np.ndarray]:
        """Each candidate's B, and the weights (candidates, experts)."""
        inverses = [
            np.linalg.inv(
                sum((s * self.kernels[name] for name, s in kernel.items()), np.diag(noise))
            )
            for kernel in candidates
        ]
        logs = np.log(prior) + [self._merit(_left_out(B, residuals)) for B in inverses]
        joint = np.exp(logs - logs.max()) * [
            [1 if kernel else UNCORRECTED_ODDS] for kernel in candidates
        ]
        return inverses, joint / joint.sum()

    def _merit(self, misses: np.ndarray) -> np.ndarray:
        """(experts,). A class earns a bounded credit, so that one wrong answer cannot decide."""
        if self.regression:
            errors = np.linalg.norm(misses, axis=-1).mean(axis=-1)
            return -OUTPUT_EVIDENCE * len(self.wanted) * np.log(errors + 1e-300)
        shares = 1 - np.einsum("elw,lw->el", misses, self.wanted)
        return CLASS_EVIDENCE * shares.clip(0, 1).sum(axis=-1)

    def _noise(self, misses: np.ndarray) -> np.ndarray:
        """An answer that the trials and the other answers all contradict may be a slip."""
        sizes = np.linalg.norm(misses, axis=1)
        if self.regression:
            return np.clip(sizes / (2 * np.median(sizes) or 1.0), 1, 1e6) ** 2
        return np.where(self.novel, 1, 1 + 3 * (sizes**2 / 2) ** 2)


def _left_out(B: np.ndarray, residuals: np.ndarray) -> np.ndarray:
    return B / B.diagonal()[:, None] @ residuals


def _promoted(joint: np.ndarray, optional: np.ndarray, chosen: np.ndarray | None) -> np.ndarray:
    """The weights, with those of all `optional` experts handed to the few that are kept."""
    weights = joint.sum(axis=0)
    total = weights[optional].sum()
    if chosen is None:
        chosen = optional[np.argsort(-weights[optional], kind="stable")[:MOST_PROMOTED]]
        chosen = chosen[total * weights[chosen] > LEAST_WEIGHT * weights[chosen].sum()]
    kept = joint.copy()
    kept[:, optional] = 0
    kept[:, chosen] = joint[:, chosen] / (weights[chosen].sum() or 1.0) * total
    return kept / kept.sum() if kept.any() else joint
