"""The choice where there are standards. They are measured evidence, so they come first.

They rule out the trials that answer differently for the two measurements of one specimen, such as
those that centre a target which is really higher. The label-free scores choose among the rest.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from raydax.choosing import selection
from raydax.choosing.selection import Choice
from raydax.trials.records import STANDARDS, STANDARDS_GAP, Trial

# How far a trial may lie behind the best: a multiple of its error; for classes, a share of rows.
WORSE_ERROR, WORSE_SHARE = 1.15, 0.1
FEWEST = 3


def choose(trials: Sequence[Trial], objective: str, source_labels: np.ndarray) -> Choice:
    """As `selection.choose`, which it is without standards."""
    whole = selection.choose(trials, objective, source_labels)
    if not all(STANDARDS in trial.scores for trial in trials):
        return whole
    losses = np.array([1 - trial.scores[STANDARDS] for trial in trials])
    regression, least = source_labels.ndim == 2, losses.min()
    limit, wider = (
        least * WORSE_ERROR**n if regression else least + WORSE_SHARE * n for n in (1, 2)
    )
    limit = max(limit, min(np.sort(losses)[:FEWEST].max(), wider))
    left = [trial for trial, loss in zip(trials, losses, strict=True) if loss <= limit]
    choice = selection.choose(left, objective, source_labels)
    choice = replace(choice, scores=whole.scores, notes=(), real=0.0, rivals=())
    if not regression:
        return choice
    # They have settled the target's level, as far as they agree with each other.
    gap = np.mean([t.scores[STANDARDS_GAP] for t in left if t.number in choice.members])
    spreads = source_labels.std(axis=0)
    doubt = gap * spreads / (np.linalg.norm(spreads) or 1.0)
    return replace(choice, offset=(0.0,) * len(spreads), doubt=tuple(doubt.tolist()))
