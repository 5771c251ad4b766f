"""Which worker gets which batch. Each has a memo, so work should go where its like has been."""

from collections import Counter
from collections.abc import Collection, Hashable
from dataclasses import dataclass
from typing import NamedTuple

from raydax.engine.studies.study import Work


class Footprint(NamedTuple):
    """Names for what a work leaves in a memo: of its pair, its method there, and its domains."""

    pair: Hashable
    lane: Hashable
    source: Hashable
    target: Hashable


def footprint(work: Work) -> Footprint:
    source, target = pair = work.lane.task.keys
    return Footprint(pair, (pair, work.study.name), ("source", source), ("target", target))


@dataclass(frozen=True, eq=False)
class Attempt:
    """number: 0 for a whole batch; from 1, one of its trials alone, after the machine failed it.

    due: when it may be sent.
    """

    work: Work
    number: int = 0
    due: float = 0.0


class Backlog:
    """Attempts that no worker has yet. To leave a choice, it holds about one for each lane."""

    def __init__(self) -> None:
        self._waiting: dict[Attempt, Footprint] = {}
        self._lanes: set[Hashable] = set()
        self._holders: Counter[Hashable] = Counter()

    def __len__(self) -> int:
        return len(self._waiting)

    def is_short(self) -> bool:
        return len(self._waiting) <= len(self._lanes)

    def add(self, attempt: Attempt) -> None:
        self._waiting[attempt] = footprint(attempt.work)
        self._lanes.add(self._waiting[attempt].lane)

    def take(self, held: set[Hashable], may_repeat: bool) -> Attempt | None:
        """The attempt for a worker whose memo has `held`, to which its footprint is added.

        First come those that repeat nothing of a pair that another worker has computed; of those
        the lowest-numbered trials, so that the studies advance together; then its own domains'.
        """

        def repeated(*names: Hashable) -> int:
            return sum(name not in held and self._holders[name] > 0 for name in names)

        def order(attempt: Attempt) -> tuple[int, ...]:
            names = self._waiting[attempt]
            return (
                repeated(names.pair, names.lane),
                attempt.work.settings[0][0],
                names.pair not in held,
                # All draws share the work on a target, which makes it the dearer to repeat.
                repeated(names.target) - (names.target in held),
                repeated(names.source) - (names.source in held),
            )

        attempt = min(self._waiting, key=order, default=None)
        if attempt is None or (order(attempt)[0] and not may_repeat):
            return None
        new = set(self._waiting.pop(attempt)) - held
        self._holders.update(new)
        held |= new
        return attempt

    def forget(self, held: Collection[Hashable]) -> None:
        """A worker is gone, and its memo with it."""
        self._holders.subtract(held)
