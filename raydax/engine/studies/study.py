"""A study in progress: which batch may start next, and which have finished."""

import copy
import itertools
import json
import zlib
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from optuna.trial import FrozenTrial

from raydax.choosing.selection import steering_score
from raydax.engine.studies.failures import machine_failed
from raydax.engine.studies.optuna_trials import frozen_trial
from raydax.engine.studies.sampling import batches_seen, propose
from raydax.spec.objectives import ORACLE
from raydax.spec.space import Setting, Space
from raydax.store.folder import BATCH_SIZE
from raydax.trials.pair import Pair
from raydax.trials.records import Trial
from raydax.trials.task import Task


def _key(setting: Setting) -> str:
    return json.dumps(setting, sort_keys=True)


class _Past(FrozenTrial):
    """Each batch's sampler copies the history, and changes nothing in it but the numbers."""

    def __init__(self, trial: FrozenTrial) -> None:
        times = trial.datetime_start, trial.datetime_complete
        searched = trial.params, trial.distributions
        super().__init__(trial.number, trial.state, trial.value, *times, *searched, {}, {}, {}, -1)

    def __deepcopy__(self, memo: dict) -> FrozenTrial:
        return copy.copy(self)


@dataclass(eq=False)
class Lane:
    """A study's trials on one pair. `graded`, which has the target's labels, is given
    only under the objective `oracle`.

    Of the `trials` given, those that the machine failed keep their settings and run again.
    """

    task: Task
    trials: dict[int, Trial] = field(default_factory=dict)
    save: Callable[[Sequence[Trial]], None] | None = None
    graded: Pair | None = None

    def __post_init__(self) -> None:
        self.stored_settings = {number: trial.setting for number, trial in self.trials.items()}
        self.trials = {n: trial for n, trial in self.trials.items() if not machine_failed(trial)}
        # By setting, so that one drawn twice is computed once; None while it is being computed.
        self.computed: dict[str, Trial | None] = {_key(t.setting): t for t in self.trials.values()}


@dataclass(frozen=True, eq=False)
class Work:
    """Numbered settings to run on a lane's task."""

    study: "Study"
    lane: Lane
    settings: tuple[tuple[int, Setting], ...]

    def one_by_one(self) -> list["Work"]:
        return [replace(self, settings=(setting,)) for setting in self.settings]


class Study:
    """One method on one pair, or on several that share their settings."""

    def __init__(
        self, name: str, space: Space, objective: str, trials: int, seed: int, lanes: list[Lane]
    ) -> None:
        self.name, self.space, self.objective, self.seed = name, space, objective, seed
        self.lanes = lanes
        self._grid = list(itertools.islice(space.grid(), trials)) if space.sampler == "grid" else []
        self.budget = len(self._grid) or trials
        missing = [n for n in range(self.budget) if any(n not in lane.trials for lane in lanes)]
        self._waiting = deque(sorted({number // BATCH_SIZE for number in missing}))
        self._open: dict[int, dict[int, Setting]] = {}
        self._history: list[FrozenTrial] = []
        self._trials_seen = 0
        self.total = self.budget * len(lanes)
        self.done = sum(number < self.budget for lane in lanes for number in lane.trials)
        self.failed = sum(not t.complete for lane in lanes for t in lane.trials.values())
        self.seconds = sum(t.seconds for lane in lanes for t in lane.trials.values())

    @property
    def next_batch(self) -> int | None:
        """The batch that can start now, if one can."""
        if not self._waiting:
            return None
        batch = self._waiting[0]
        needs = batches_seen(batch, self.space) if self.space.sampler == "tpe" else 0
        return batch if min(self._open, default=needs) >= needs else None

    @property
    def has_first_batch(self) -> bool:
        return 0 not in self._open and not (self._waiting and self._waiting[0] == 0)

    @property
    def has_result(self) -> bool:
        """Whether some setting has succeeded on every lane."""
        return any(
            all((trial := lane.computed.get(key)) and trial.complete for lane in self.lanes)
            for key in self.lanes[0].computed
        )

    def start_batch(self) -> list[Work]:
        batch = self._waiting.popleft()
        numbers = range(batch * BATCH_SIZE, min((batch + 1) * BATCH_SIZE, self.budget))
        settings = dict(zip(numbers, self._settings(batch), strict=False))
        for lane in self.lanes:
            settings |= {n: lane.stored_settings[n] for n in numbers if n in lane.stored_settings}
        self._open[batch] = settings
        works = []
        for lane in self.lanes:
            new = []
            for number, setting in settings.items():
                if _key(setting) not in lane.computed:
                    lane.computed[_key(setting)] = None
                    new.append((number, setting))
            works += [Work(self, lane, tuple(new))] if new else []
        self._close_batches()
        return works

    def record(self, lane: Lane, trials: Sequence[Trial]) -> None:
        lane.computed |= {_key(trial.setting): trial for trial in trials}
        self._close_batches()

    def keep_finished(self) -> None:
        """At an early end, save what has finished of the batches that have not."""
        for batch, settings in self._open.items():
            self._keep(batch, self._finished(settings))

    def _settings(self, batch: int) -> list[Setting]:
        effective = self.lanes[0].task.effective
        if self._grid:
            return [effective(s) for s in self._grid[batch * BATCH_SIZE :][:BATCH_SIZE]]
        if self.space.sampler == "tpe":
            self._extend_history(batches_seen(batch, self.space) * BATCH_SIZE)
        seed = zlib.crc32(repr((self.seed, self.name, batch)).encode())
        return propose(self.space, batch, self._history, seed, effective)

    def _extend_history(self, end: int) -> None:
        for number in range(self._trials_seen, end):
            trials = [lane.trials[number] for lane in self.lanes]
            if all(trial.complete for trial in trials):
                value = float(np.mean(list(map(self._value, self.lanes, trials))))
                self._history.append(_Past(frozen_trial(self.space, trials[0].setting, value)))
        self._trials_seen = max(self._trials_seen, end)

    def _value(self, lane: Lane, trial: Trial) -> float:
        if self.objective == ORACLE:
            assert lane.graded is not None
            return lane.graded.merit(trial)
        return trial.scores[steering_score(self.objective)]

    def _finished(self, settings: dict[int, Setting]) -> dict[int, str]:
        """The keys of those settings that every lane has computed."""
        keys = {number: _key(setting) for number, setting in settings.items()}
        return {n: key for n, key in keys.items() if all(lane.computed[key] for lane in self.lanes)}

    def _close_batches(self) -> None:
        for batch, settings in list(self._open.items()):
            if len(keys := self._finished(settings)) == len(settings):
                self._keep(batch, keys)
                del self._open[batch]

    def _keep(self, batch: int, keys: dict[int, str]) -> None:
        for lane in self.lanes:
            new = {}
            for number, key in keys.items():
                if number not in lane.trials and (trial := lane.computed[key]):
                    repeat = trial.number != number
                    new[number] = replace(trial, number=number, seconds=0.0) if repeat else trial
            lane.trials |= new
            if new and lane.save:
                numbers = range(batch * BATCH_SIZE, (batch + 1) * BATCH_SIZE)
                lane.save([lane.trials[number] for number in numbers if number in lane.trials])
            self.done += len(new)
            self.failed += sum(not trial.complete for trial in new.values())
            self.seconds += sum(trial.seconds for trial in new.values())
