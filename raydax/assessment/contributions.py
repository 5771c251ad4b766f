"""What each of several sources is worth to the others, by one quick kernel ridge."""

from dataclasses import replace
from typing import Any

import numpy as np

from raydax.data.dataset import Domain
from raydax.geometry.kernels import median_squared_distance
from raydax.geometry.moments import spread_rows
from raydax.methods.learners.base import as_outputs
from raydax.methods.learners.features import fit_landmarks, kernel_features
from raydax.methods.scaling import Scaler
from raydax.methods.sources import COMPARED_ROWS, closeness
from raydax.trials.task import numbered

ROWS, LEAST_ROWS_EACH, LANDMARKS, PENALTY = 5000, 300, 200, 0.3
MOST_JUDGES = 10
# In standard errors: a sign of meaning, and the shortfall from the others that proves its absence.
SIGNAL, SHORTFALL = 2.5, 3.0


class Panel:
    """A sample of each source, from which a ridge on any of them is solved at once."""

    def __init__(self, domain: Domain) -> None:
        assert domain.labels is not None
        assert domain.sources is not None
        usable = np.ones(len(domain.labels), bool) if domain.weights is None else domain.weights > 0
        self.regression, count = domain.labels.ndim == 2, len(domain.source_names)
        each = max(ROWS // count, LEAST_ROWS_EACH)
        parts = [np.flatnonzero(usable & (domain.sources == source)) for source in range(count)]
        rows = np.concatenate([part[spread_rows(len(part), each)] for part in parts])
        X = domain.features[rows]
        Z = Scaler().fit_transform(X, X_target=X).clip(-4, 4)
        landmarks = Z[spread_rows(len(Z), LANDMARKS)]
        F = kernel_features(Z, fit_landmarks(landmarks, median_squared_distance(landmarks)))
        F -= F.mean(axis=0)
        Y = as_outputs(numbered(domain.labels[rows], self.regression)[1])
        self._penalty = np.diag([*np.full(F.shape[1], PENALTY * F.var(axis=0).sum() + 1e-9), 1e-9])
        F, sources = np.c_[F, np.ones(len(F))], domain.sources[rows]
        self.parts = {k: (F[sources == k], Y[sources == k]) for k in np.unique(sources).tolist()}
        self._sums = {k: f.T @ np.c_[f, y] for k, (f, y) in self.parts.items()}
        self._total = np.sum(list(self._sums.values()), axis=0)

    def predicted(self, source: int, *without: int) -> np.ndarray:
        """Scores for a source's rows, from all the other sources but those named."""
        sums = self._total - sum(self._sums[k] for k in (source, *without))
        width = len(self._penalty)
        return self.parts[source][0] @ np.linalg.solve(
            sums[:, :width] + self._penalty, sums[:, width:]
        )

    def predicted_by_itself(self, source: int) -> np.ndarray:
        """Each row left out in turn."""
        F, Y = self.parts[source]
        spread = np.linalg.solve(F.T @ F + self._penalty, F.T)
        own = np.einsum("ij,ji->i", F, spread)[:, None]
        return (F @ (spread @ Y) - own * Y) / np.maximum(1 - own, 1e-9)

    def gains(self, source: int) -> np.ndarray:
        """For rows of the other sources, the accuracy in points or the error that this one saves.

        With only two sources, it is set against always giving its own usual label.
        """
        others = sorted(set(self.parts) - {source}, key=lambda k: -len(self.parts[k][0]))
        gains = [np.empty(0)]
        for judge in others[:MOST_JUDGES] if source in self.parts else ():
            truth, usual = self.parts[judge][1], self.parts[source][1].mean(axis=0, keepdims=True)
            lacking = self.predicted(judge, source) if len(others) > 1 else usual
            gains.append(self._loss(lacking, truth) - self._loss(self.predicted(judge), truth))
        return np.concatenate(gains)

    def _loss(self, scores: np.ndarray, truth: np.ndarray) -> np.ndarray:
        if self.regression:
            return np.linalg.norm(scores - truth, axis=1)
        return 100.0 * (scores.argmax(axis=1) != truth.argmax(axis=1))


def _correlation(A: np.ndarray, B: np.ndarray) -> float:
    A, B = A - A.mean(axis=0), B - B.mean(axis=0)
    return float(np.sum(A * B) / (np.linalg.norm(A) * np.linalg.norm(B) or 1.0))


def meaningless(domain: Domain) -> list[int]:
    """The sources whose labels neither their own rows nor the other sources can predict.

    A source is named only if it has rows enough to have shown what the others show. Labels that
    vary less than theirs are expected to show less. A resumed search asks again, so this must stay.
    """
    panel = Panel(domain)
    if len(panel.parts) < 2:
        return []
    found, variances = {}, {}
    for k, (_, Y) in panel.parts.items():
        found[k] = max(_correlation(f(k), Y) for f in (panel.predicted, panel.predicted_by_itself))
        variances[k] = Y.var(axis=0).sum()
    named = []
    for k, (_, Y) in panel.parts.items():
        usual, variance = (np.median([of[j] for j in of if j != k]) for of in (found, variances))
        expected = usual * np.sqrt(min(variances[k] / (variance or 1.0), 1))
        error = 1 / np.sqrt(len(Y))
        if found[k] < SIGNAL * error and expected - max(found[k], 0) > SHORTFALL * error:
            named.append(k)
    return named


def screened(domain: Domain) -> tuple[Domain, list[str]]:
    """The domain without its `meaningless` sources, and their names. No class is lost."""
    if domain.sources is None or not (named := meaningless(domain)):
        return domain, []
    assert domain.labels is not None
    kept = ~np.isin(domain.sources, named)
    if domain.labels.ndim == 1 and len(np.setdiff1d(domain.labels, domain.labels[kept])):
        return domain, []
    left, sources = np.unique(domain.sources[kept], return_inverse=True)
    by_row = ("features", "labels", "groups", "weights")
    parts = {n: getattr(domain, n)[kept] for n in by_row if getattr(domain, n) is not None}
    parts["cells"] = tuple(column.take(np.flatnonzero(kept)) for column in domain.cells)
    names = tuple(domain.source_names[k] for k in left) if len(left) > 1 else ()
    rest = replace(domain, **parts, sources=sources if names else None, source_names=names)
    return rest, [domain.source_names[k] for k in named]


def sources_of(source: Domain, target: Domain, held_out: np.ndarray | None) -> list[dict[str, Any]]:
    """The summary's lines. `held_out` (sources,): the members' mean figure on each, if any."""
    if source.sources is None or source.labels is None:
        return []
    rows = spread_rows(len(source.sources), COMPARED_ROWS)
    Xs = source.features[rows]
    Xt = target.features[spread_rows(len(target.features), COMPARED_ROWS)]
    scaler = Scaler("pooled").fit(Xs, X_target=Xt)
    near = closeness(scaler.transform(Xs), source.sources[rows], scaler.transform(Xt))
    panel, lines = Panel(source), []
    for number, name in enumerate(source.source_names):
        labels, gains = source.labels[source.sources == number], panel.gains(number)
        lacks = [] if panel.regression else np.setdiff1d(source.labels, labels).tolist()
        lines.append(
            {
                "name": name,
                "rows": len(labels),
                "lacks": list(map(str, lacks)),
                "effect": _effect(gains),
                "gain": gains.mean() if len(gains) else None,
                "closeness": near[number] if number < len(near) else None,
                "held_out": None if held_out is None else dict(enumerate(held_out)).get(number),
            }
        )
    return lines


def _effect(gains: np.ndarray) -> str:
    if len(gains) < 2 or abs(gains.mean()) <= 2 * gains.std() / np.sqrt(len(gains)):
        return "unclear"
    return "helped" if gains.mean() > 0 else "hurt"
