"""What a user should know about an ensemble's predictions, in sentences."""

from collections.abc import Mapping

import numpy as np

from raydax.choosing.agreement import output_spread
from raydax.geometry.shares import class_shares, share_gap
from raydax.trials.records import OVERLAP, SHARE_GAP

FULL_OVERLAP = 0.95
NOTABLE_SHARE_GAP = 0.15
LEAST_AGREEMENT = 0.75
COLLAPSED_SHARE = 0.95
COLLAPSED_CLASSES = 1 / 3
COLLAPSED_SPREAD = 0.2
NARROW = 0.8
FEWEST_ROWS = 10


def _shares(vote: np.ndarray, source_labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    classes = int(max(source_labels.max(), vote.max())) + 1
    return class_shares(vote, classes), class_shares(source_labels, classes)


def gap_to_source(vote: np.ndarray, source_labels: np.ndarray) -> float:
    return share_gap(*_shares(vote, source_labels))


def notes(
    vote: np.ndarray, source_labels: np.ndarray, scores: Mapping[str, float], dont_adapt: bool
) -> tuple[str, ...]:
    sentences = []
    if dont_adapt:
        sentences.append("Don't adapt: the evidence is for leaving the target as it is.")
    if scores.get(OVERLAP, 0) >= FULL_OVERLAP:
        sentences.append("The target's rows lie among the source's, so there is little to align.")
    if SHARE_GAP in scores:
        predicted, source = _shares(vote, source_labels)
        gaps = share_gap(predicted, source), scores[SHARE_GAP]
        chance = np.sqrt(source * (1 - source) * (1 / len(vote) + 1 / len(source_labels))).sum() / 2
        # Either estimate alone mistakes some shifts of the features for a shift of the shares.
        if min(gaps) > NOTABLE_SHARE_GAP + chance:
            sentences.append(
                f"The class shares seem to differ from the source's: by {gaps[0]:.0%} of the rows "
                f"in the predictions, and by {gaps[1]:.0%} in an estimate that uses no classifier."
            )
    return tuple(sentences)


def warnings(
    vote: np.ndarray, source_labels: np.ndarray, agreements: np.ndarray, narrow: bool
) -> tuple[str, ...]:
    """`agreements`: each member's with the `vote`. `narrow`: the target is thought to be so."""
    sentences = []
    if narrowed := not narrow and collapse(vote, source_labels):
        sentences.append(
            f"The predictions have collapsed: {narrowed}. Unless the target is really that narrow, "
            "the model has failed."
        )
    if agreements.mean() < LEAST_AGREEMENT:
        sentences.append(
            f"The ensemble's members disagree widely: their mean agreement is "
            f"{agreements.mean():.2f}. Label some target rows before you rely on the predictions."
        )
    return tuple(sentences)


def _effective_classes(shares: np.ndarray) -> float:
    present = shares[shares > 0]
    return float(np.exp(-present @ np.log(present)))


def is_narrow(vote: np.ndarray, on_source: np.ndarray) -> bool:
    """Whether the predictions vary clearly less than the source's, or favour another class."""
    if vote.ndim == 2:
        return output_spread(vote) < NARROW * output_spread(on_source)
    return bool(collapse(vote, on_source)) or gap_to_source(vote, on_source) > NOTABLE_SHARE_GAP


def collapse(vote: np.ndarray, source_labels: np.ndarray) -> str | None:
    if len(vote) < FEWEST_ROWS:
        return None
    if source_labels.ndim == 2:
        spread, expected = output_spread(vote), output_spread(source_labels)
        if spread < COLLAPSED_SPREAD * expected:
            return f"they vary {spread / expected:.0%} as much as the source's outputs"
        return None
    predicted, source = _shares(vote, source_labels)
    top = predicted.argmax()
    # A class that is as common in the source is no surprise.
    if predicted[top] > COLLAPSED_SHARE and 1 - predicted[top] < (1 - source[top]) / 5:
        return f"{predicted[top]:.0%} are of one class, which has {source[top]:.0%} of the source"
    used, expected = _effective_classes(predicted), _effective_classes(source)
    if used < COLLAPSED_CLASSES * expected:
        return f"they use in effect {used:.1f} classes, and the source {expected:.1f}"
    return None
