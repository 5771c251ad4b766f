"""The record of a trial. Selection, grading and every output derive from these."""

from dataclasses import dataclass, field

import numpy as np

from raydax.spec.space import Setting
from raydax.trials.calibration import unpacked

# The objective's value on the first of several draws, and the reason of a trial that ended there.
FIRST_DRAW, PRUNED = "first-draw", "pruned: its first draw was among the study's worst"
# Facts about the pair. Every trial's record carries them, so that choosing needs no data.
OVERLAP = "overlap"
SCALED_OVERLAP = "scaled-overlap"
SHARE_GAP = "share-gap"
OFFSET_FIT = "offset-fit"
STANDARDS, STANDARDS_GAP = "standards", "standards-gap"
SPECTRA = "spectra"
FACTS = OVERLAP, SCALED_OVERLAP, SHARE_GAP, OFFSET_FIT, STANDARDS_GAP, SPECTRA
TRANSFER, MOVE = "transfer", "move"


@dataclass(frozen=True, eq=False)
class Prediction:
    """values: class numbers (..., m) or outputs (..., m, outputs).

    agreement (..., m): the share of members that give that class, or their mean distance.
    probabilities (..., m, classes). half_widths (..., m, outputs): of the 90% interval.
    """

    values: np.ndarray
    agreement: np.ndarray | None = None
    probabilities: np.ndarray | None = None
    half_widths: np.ndarray | None = None

    def take(self, index: int | np.ndarray) -> "Prediction":
        """Along the first axis: a draw, or else rows."""
        return Prediction(**{k: part[index] for k, part in vars(self).items() if part is not None})


@dataclass(frozen=True, eq=False)
class Trial:
    """One setting, run on every draw of one pair.

    scores: label-free scores by name, each a mean over the draws; higher is better.
    predictions: the target's class numbers (draws, m) or outputs (draws, m, outputs).
    dim_used: the dimension that the data allowed, where the setting has a `dim`.
    reason: why it failed or was pruned; empty for a complete trial.

    Trials have these only under their task's `keeps_scores`:

    source_scores: out of fold, `packed` probabilities (draws, n, classes) or (draws, n, outputs).
    target_scores: `packed` probabilities (draws, m, classes). None in a regression.
    calibration: what turned the first draw's margins into them, (classes + 1,).

    held_out (sources,): with several, the accuracy or error on each when it stood in for the
    target, and the others were the source; NaN for one that never did.
    costs: of its seconds, those of fitting and those of predicting the target. They are not saved.
    """

    number: int
    setting: Setting
    scores: dict[str, float] = field(default_factory=dict)
    predictions: np.ndarray = field(default_factory=lambda: np.empty(0))
    seconds: float = 0.0
    dim_used: int | None = None
    reason: str = ""
    source_scores: np.ndarray | None = None
    target_scores: np.ndarray | None = None
    calibration: np.ndarray | None = None
    held_out: np.ndarray | None = None
    costs: np.ndarray | None = None

    @property
    def complete(self) -> bool:
        return not self.reason

    @property
    def state(self) -> str:
        return "complete" if self.complete else "pruned" if self.reason == PRUNED else "failed"

    @property
    def failed(self) -> bool:
        return self.state == "failed"

    def prediction(self, probabilities: bool = True) -> Prediction:
        scores = self.target_scores if probabilities else None
        return Prediction(self.predictions, None, None if scores is None else unpacked(scores))
