"""What a model keeps of its teaching, and how that turns its members' answers into its own."""

import hashlib
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from raydax.choosing.decision import Decision
from raydax.geometry.kernels import squared_distances
from raydax.geometry.moments import row_blocks
from raydax.teaching.similarity import Embedding, Similarity, opinions_of
from raydax.trials.records import Prediction

# A correction holds in full up to `MARGIN` times the distances that the `USUAL` share of the
# target's rows keep within, and is gone at twice that.
USUAL, MARGIN = 0.95, 2.0


def row_digests(X: np.ndarray) -> np.ndarray:
    rows = (np.asarray(row + 0.0, "<f8").tobytes() for row in X)  # the sum makes −0 into 0
    return np.frombuffer(b"".join(hashlib.sha256(row).digest()[:8] for row in rows), "<u8")


def probabilities_of(scores: np.ndarray) -> np.ndarray:
    """Corrected shares (m, classes) may leave 0 to 1; a soft floor keeps their order."""
    classes = scores.shape[1]
    odds = np.logaddexp(0, 20 * classes * scores) / 20 + 1e-3
    return odds / odds.sum(axis=1, keepdims=True)


def as_prediction(
    scores: np.ndarray, class_weights: np.ndarray | None, half_widths: np.ndarray | None
) -> Prediction:
    """From corrected scores (m, width); they are outputs if there are `half_widths`."""
    if half_widths is not None:
        return Prediction(scores, half_widths=half_widths + 0 * scores)
    probabilities = probabilities_of(scores)
    values = (probabilities if class_weights is None else probabilities * class_weights).argmax(
        axis=1
    )
    return Prediction(values, probabilities=probabilities)


@dataclass(frozen=True, eq=False)
class Correction:
    """scores = weights·opinions + intercept + embedding·slopes + Σ kernel(row, anchors)·dual.

    weights (members,). The first of the members, those from before the teaching, embed a row.
    anchors: the taught rows' `Embedding`, side by side. duals: by kernel, (anchors, width).
    known, known_labels: the rising digests of taught rows, which are given their own labels.
    count, digest: of all the labels that were taught.

    Far from the taught rows, the scores fade into the answer from before the teaching.
    untaught: gives that answer. shift (width,): by how much the scores usually differ from it.
    limits (anchors, 3): the `_distances` at which fading begins, by a row's nearest anchor; None
    if it never does.
    """

    similarity: Similarity
    weights: np.ndarray
    intercept: np.ndarray
    slopes: np.ndarray
    anchors: np.ndarray
    duals: dict[str, np.ndarray]
    class_weights: np.ndarray | None
    half_widths: np.ndarray | None
    known: np.ndarray
    known_labels: np.ndarray
    count: int
    digest: str
    untaught: Decision | None = None
    shift: np.ndarray | None = None
    limits: np.ndarray | None = None

    def fading(
        self, untaught: Decision, X: np.ndarray, answers: np.ndarray, packed: np.ndarray | None
    ) -> Self:
        """With its limits, measured on rows of the target of which the anchors' come first."""
        opinions, embedded, scores = self._corrected(X, answers, packed)
        anchors, faded = len(self.anchors), replace(self, untaught=untaught)
        shifts = scores - faded._untaught(answers, opinions)[0]
        faded = replace(faded, shift=np.median(shifts, axis=0))
        distances = faded._distances(opinions, embedded, shifts)[1]
        usual = np.quantile(distances[anchors:] if len(X) > anchors else distances, USUAL, axis=0)
        # However alike the rows are, a difference that the interval or a share can hold is none.
        noise = 2.0 if self.half_widths is None else np.linalg.norm(self.half_widths) + 1e-12
        usual = np.fmax(usual, np.array([np.sqrt(X.shape[1]), noise, noise]) / MARGIN)
        return replace(faded, limits=MARGIN * np.maximum(distances[:anchors], usual))

    def of(self, X: np.ndarray, answers: np.ndarray, scores: np.ndarray | None) -> Prediction:
        """From the rows, the members' classes or outputs, and their `packed` probabilities."""
        width = X.shape[1] + len(self.anchors) + len(answers) * len(self.intercept)
        blocks = [
            vars(self._of(X[rows], answers[:, rows], None if scores is None else scores[:, rows]))
            for rows in row_blocks(len(X), 4 * width)
        ]
        present = [name for name, part in blocks[0].items() if part is not None]
        return Prediction(**{n: np.concatenate([block[n] for block in blocks]) for n in present})

    def _of(self, X: np.ndarray, answers: np.ndarray, packed: np.ndarray | None) -> Prediction:
        opinions, embedded, scores = self._corrected(X, answers, packed)
        digests, half_widths = row_digests(X), self.half_widths
        known = np.isin(digests, self.known, kind="sort")  # numpy 2.0's table overflows
        if self.limits is not None and self.shift is not None:
            before, widths_before = self._untaught(answers, opinions)
            shifts = scores - before
            nearest, distances = self._distances(opinions, embedded, shifts)
            beyond = (distances / self.limits[nearest] - 1).clip(0, 1) * ~known[:, None]
            lost = beyond.max(axis=1, keepdims=True)
            # The usual shift extrapolates nothing, so it lasts while the features are near.
            scores = scores - lost * (shifts - self.shift) - beyond[:, :1] * self.shift
            if half_widths is not None:  # far away, either answer may be the right one
                far = np.maximum(widths_before, half_widths) + np.abs(shifts) + np.abs(self.shift)
                half_widths = (1 - lost) * half_widths + lost * far
        # Each member as it would be with the same correction.
        shares = (self.weights + 1e-9) / (self.weights + 1e-9).sum()
        members = opinions - np.tensordot(shares, opinions, 1) + scores
        predicted = as_prediction(scores.copy(), self.class_weights, half_widths)
        values, probabilities = predicted.values, predicted.probabilities
        values[known] = self.known_labels[self.known.searchsorted(digests[known])]
        if probabilities is None:
            agreement = np.where(known, 0, shares @ np.linalg.norm(members - scores, axis=-1))
        else:
            own = np.array(
                [as_prediction(member, self.class_weights, None).values for member in members]
            )
            agreement = np.where(known, 1, np.minimum(shares @ (own == values), 1))
            probabilities[known] = values[known, None] == np.arange(probabilities.shape[1])
        return Prediction(values, agreement, probabilities, predicted.half_widths)

    def _corrected(
        self, X: np.ndarray, answers: np.ndarray, packed: np.ndarray | None
    ) -> tuple[np.ndarray, Embedding, np.ndarray]:
        """The members' opinions (members, m, width), the embedded rows, and the scores in full."""
        opinions = opinions_of(answers, packed, len(self.intercept))
        embedded = self.similarity.embed(X, opinions[: len(self.similarity.typical)])
        kernels = self.similarity.kernels(
            embedded, Embedding(*np.hsplit(self.anchors, [X.shape[1]]))
        )
        scores = np.tensordot(self.weights, opinions, 1) + np.hstack(embedded) @ self.slopes
        scores += self.intercept + sum(kernels[name] @ dual for name, dual in self.duals.items())
        return opinions, embedded, scores

    def _untaught(
        self, answers: np.ndarray, opinions: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray | float]:
        """The scores (m, width) from before the teaching, and a quantity's half widths."""
        first = len(self.similarity.typical)
        if self.untaught is None or self.half_widths is None:
            return opinions[:first].mean(axis=0), 0.0
        before = self.untaught.of(answers[:first], None)
        return before.values, 0.0 if before.half_widths is None else before.half_widths

    def _distances(
        self, opinions: np.ndarray, embedded: Embedding, shifts: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each row's nearest anchor, and (m, 3): how far that is in z-scores, how unusual the
        row's shift is, and how far the members stray. The last two show a row that leaves the
        others' subspace, as a spectrum with a jump does, however near it is in each column."""
        squares = squared_distances(
            embedded.features, self.anchors[:, : embedded.features.shape[1]]
        )
        strays = np.linalg.norm(opinions - opinions.mean(axis=0), axis=-1).mean(axis=0)
        unusual = np.linalg.norm(shifts - self.shift, axis=1)
        return squares.argmin(axis=1), np.c_[np.sqrt(squares.min(axis=1)), unusual, strays]
