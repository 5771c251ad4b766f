"""Which trials vote, given each one's score. Trials are named by their places."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from raydax.choosing.agreement import Agreement
from raydax.choosing.baselines import is_unadapted
from raydax.choosing.blends import voter_count
from raydax.spec.space import Setting

SIZE, LEADERS = 11, 4
# A sampler learns to please the score, so its trials get too few seats to outvote the others.
LATER_SEATS = 3


def leaders(values: np.ndarray, settings: Sequence[Setting]) -> list[int]:
    """Of one method's trials: the default, and the best few that score no less, best first.

    They differ little, so a poor one adds errors and no variety. And the score is a weak guide, so
    the default always has a seat.
    """
    least = max(values[0], np.median(values))
    places: list[int] = []

    def is_new(place: int) -> bool:
        return all(settings[place] != settings[other] for other in places)

    for place in np.argsort(-values, kind="stable").tolist():
        if len(places) == LEADERS or values[place] < least:
            break
        if is_new(place):
            places.append(place)
    return [*places, 0] if is_new(0) else places


@dataclass(frozen=True, eq=False)
class Candidates:
    """Trials of many kinds, whose errors differ. values, eligible: (trials,)."""

    values: np.ndarray
    settings: Sequence[Setting]
    agreement: Agreement
    eligible: np.ndarray

    @property
    def voters(self) -> int:
        return voter_count(self.settings)

    def members(self, among: np.ndarray | bool = True) -> list[int]:
        """Good trials that differ; only unadapted ones, if those lead and are half of them."""
        allowed = self.eligible & among
        allowed = allowed if allowed[: self.voters].any() else np.ones_like(allowed)
        early = self.values[: self.voters][allowed[: self.voters]]
        good, scale = allowed & (self.values >= np.median(early)), early.max() - np.median(early)
        places = self._diverse(good, scale or 1.0)
        unadapted = np.array(list(map(is_unadapted, self.settings)))
        if unadapted[places[0]] and unadapted[places].mean() >= 0.5:
            places = self._diverse(good & unadapted, scale or 1.0)
        if not self.agreement.regression:
            return places
        # A median outvotes a wild member, but the intervals would still reach out to it.
        strays = 1 - self.agreement.with_vote(places)
        limit = np.clip(4 * np.median(strays[places]), 0.5, 1.99)
        return [place for place in places if strays[place] <= limit] or places

    def _diverse(self, allowed: np.ndarray, scale: float) -> list[int]:
        """The best trial, then in turn the one with the least shortfall plus likeness to a member.

        A shortfall grows by 1 from the best voter's value to the median's.
        """
        left, likeness = allowed.copy(), np.zeros(len(allowed))
        places: list[int] = []
        voters = self.voters
        while left.any() and len(places) < SIZE:
            costs = np.where(left, likeness - self.values / scale, np.inf)
            places.append(int(costs.argmin()))
            left &= [setting != self.settings[places[-1]] for setting in self.settings]
            left[voters:] &= sum(place >= voters for place in places) < LATER_SEATS
            likeness = np.maximum(likeness, self.agreement.with_trial(places[-1]))
        return places
