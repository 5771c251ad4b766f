"""Judging a trial by the standards: it should say the same of both measurements of each."""

import numpy as np

from raydax.trials.calibration import packed, unpacked
from raydax.trials.records import STANDARDS, STANDARDS_GAP
from raydax.trials.scores import Evidence
from raydax.trials.task import Task

BIAS_WEIGHT = 2.0


def standards_scores(
    task: Task, evidence: Evidence, calibration: np.ndarray | None
) -> dict[str, float]:
    """The gap between its answers for the two sides, and its quality once that is allowed for.

    For classes the gap is the mean share of the probability that moves. For quantities it is the
    root mean square, in their units, and the quality is 1 − the expected error over their spread.
    """
    if task.checked is None:
        return {}
    labels, regression = evidence.labels, task.kind == "regression"
    width = 0 if regression else int(task.labels.max()) + 1
    pipeline = evidence.pipeline
    ours = pipeline.margins(task.checked.standards.source, width, "source")
    theirs = pipeline.margins(task.checked.standards.target, width, "target")
    if regression:
        gap = _size(ours - theirs)
        error = np.hypot(_size(evidence.source_predictions - labels, evidence.weights), gap)
        # The part that all standards share is the surest, and no averaging of members removes it.
        error = np.hypot(error, BIAS_WEIGHT * np.linalg.norm((ours - theirs).mean(axis=0)))
        quality = 1 - error / (_size(labels - labels.mean(axis=0)) or 1.0)
        return {STANDARDS: float(quality), STANDARDS_GAP: gap}
    gap = float(np.mean(ours.argmax(axis=1) != theirs.argmax(axis=1)))
    if calibration is not None:
        moved = unpacked(packed(ours, calibration)) - unpacked(packed(theirs, calibration))
        gap = float(np.abs(moved).sum(axis=1).mean() / 2)
    return {STANDARDS: evidence.score("source-cv") - gap, STANDARDS_GAP: gap}


def _size(misses: np.ndarray, weights: np.ndarray | None = None) -> float:
    return float(np.sqrt(np.average((misses**2).sum(axis=1), weights=weights)))
