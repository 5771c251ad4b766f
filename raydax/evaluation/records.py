"""The record of a trial. Selection, grading and every output derive from these."""

from dataclasses import dataclass, field

import numpy as np

from raydax.spec.space import Setting


@dataclass(frozen=True, eq=False)
class Trial:
    """One setting, run on every draw of one pair.

    scores: label-free scores by name, each a mean over the draws; higher is better.
    predictions: the target's class numbers (draws, m) or outputs (draws, m, outputs).
    dim_used: the dimension that the data allowed, where the setting has a `dim`.
    reason: why it failed; empty for a complete trial.
    """

    number: int
    setting: Setting
    scores: dict[str, float] = field(default_factory=dict)
    predictions: np.ndarray = field(default_factory=lambda: np.empty(0))
    seconds: float = 0.0
    dim_used: int | None = None
    reason: str = ""

    @property
    def complete(self) -> bool:
        return not self.reason
