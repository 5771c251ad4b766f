"""A study in progress: which batch may start next, and which have finished."""

import itertools
import json
import math
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from optuna.trial import FrozenTrial

from raydax.choosing.blends import voter_count
from raydax.choosing.outcome import pooled
from raydax.choosing.selection import scores_of
from raydax.engine.studies.failures import machine_failed
from raydax.engine.studies.optuna_trials import frozen_trial
from raydax.engine.studies.sampling import batches_seen, propose
from raydax.spec.job import MOST_TRIALS
from raydax.spec.objectives import BLEND, CONSENSUS, ORACLE, running_score, score_name
from raydax.spec.space import Setting, Space
from raydax.store.folder import BATCH_SIZE
from raydax.trials.pair import Pair
from raydax.trials.records import FIRST_DRAW, Trial
from raydax.trials.task import Task

# A trial is pruned if its first draw is worse than this share of the study's first ones.
PRUNED_SHARE, FEWEST_COMPARED, MOST_COMPARED = 1 / 3, 12, 100

# A space is used up once its draws have repeated themselves this often for each distinct setting.
MOST_REPEATS = 4
TIMED_TRIALS = 64


def _key(setting: Setting) -> str:
    return json.dumps(setting, sort_keys=True)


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
    """Numbered settings to run on a lane's task. floor: what their first draws must reach."""

    study: "Study"
    lane: Lane
    settings: tuple[tuple[int, Setting], ...]
    floor: float = -math.inf

    @property
    def arguments(self) -> tuple[Task, tuple[tuple[int, Setting], ...], str, float]:
        """The first ones of `run_batch`."""
        return self.lane.task, self.settings, self.study.objective, self.floor

    def one_by_one(self) -> list["Work"]:
        return [replace(self, settings=(setting,)) for setting in self.settings]


def _value(lane: Lane, trial: Trial, objective: str) -> float:
    if objective == ORACLE:
        assert lane.graded is not None
        return lane.graded.merit(trial)
    return trial.scores[score_name(objective) if trial.complete else FIRST_DRAW]


class Study:
    """One method on one pair, or on several that share their settings.

    planned: the trials asked for. If it is `open_ended`, it goes on past them for as long as it
    is driven. done: the trials that are saved, on all lanes. best: the highest `running_score` yet.
    """

    def __init__(
        self,
        name: str,
        space: Space,
        objective: str,
        trials: int,
        seed: int,
        lanes: list[Lane],
        open_ended: bool = False,
    ) -> None:
        self.name, self.space, self.objective, self.seed = name, space, objective, seed
        self.lanes, self.score_name = lanes, running_score(objective)
        self._grid = list(itertools.islice(space.grid(), trials)) if space.sampler == "grid" else []
        self.budget = self.planned = len(self._grid) or trials
        self.open_ended = open_ended and not self._grid
        if self.open_ended:
            reached = max(trials, max(lanes[0].trials, default=0) + 2)
            self.budget = BATCH_SIZE * math.ceil(reached / BATCH_SIZE)
        missing = [n for n in range(self.budget) if any(n not in lane.trials for lane in lanes)]
        self._waiting = deque(sorted({number // BATCH_SIZE for number in missing}))
        self._open: dict[int, dict[int, Setting]] = {}
        self._history: list[FrozenTrial] = []
        self._first_draws: list[float] = []
        self._voters: list[int] = []
        self._trials_seen = 0
        self.done = sum(number < self.budget for lane in lanes for number in lane.trials)
        self.failed = sum(t.failed for lane in lanes for t in lane.trials.values())
        self.seconds = sum(t.seconds for lane in lanes for t in lane.trials.values())
        self._ran, self._repeats, self.best = self.done, 0, -math.inf
        self._costs: deque[np.ndarray] = deque(maxlen=TIMED_TRIALS)
        self._note_best(lanes[0].computed)

    @property
    def total(self) -> int:
        return self.budget * len(self.lanes)

    @property
    def finished(self) -> int:
        """`done`, with the trials that wait for the rest of their batch."""
        return max(self.done, self._ran)

    @property
    def mean_seconds(self) -> float:
        return self.seconds / (self.finished or 1)

    @property
    def costs(self) -> np.ndarray:
        """The latest trials' mean `costs`; before any has run here, a guess from saved ones."""
        return np.mean(self._costs or [self.mean_seconds * np.array([0.8, 0.05])], axis=0)

    @property
    def next_batch(self) -> int | None:
        """The batch that can start now, if one can."""
        if not self._waiting:
            return None
        batch = self._waiting[0]
        needs = self._seen_by(batch)
        return batch if min(self._open, default=needs) >= needs else None

    @property
    def has_result(self) -> bool:
        """Whether some setting has succeeded on every lane, or else the first batch has failed."""
        return self.best > -math.inf or self.done >= min(BATCH_SIZE * len(self.lanes), self.total)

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
            works += [Work(self, lane, tuple(new), self._floor())] if new else []
        self._repeats = 0 if works else self._repeats + len(settings)
        used_up = self._repeats >= MOST_REPEATS * len(self.lanes[0].computed)
        if self.open_ended and not (self._waiting or used_up) and self.budget < MOST_TRIALS:
            self._waiting.append(self.budget // BATCH_SIZE)
            self.budget += BATCH_SIZE
        self._close_batches()
        return works

    def record(self, lane: Lane, trials: Sequence[Trial]) -> None:
        computed = {_key(trial.setting): trial for trial in trials}
        lane.computed |= computed
        self._ran += len(trials)
        self._costs += [trial.costs for trial in trials if trial.costs is not None]
        self.seconds += sum(trial.seconds for trial in trials)
        self._note_best(computed)
        self._close_batches()

    def keep_finished(self) -> None:
        """At an early end, save what has finished of the batches that have not."""
        for batch, settings in self._open.items():
            self._keep(batch, self._finished(settings))

    def _settings(self, batch: int) -> list[Setting]:
        effective = self.lanes[0].task.effective
        if self._grid:
            return [effective(s) for s in self._grid[batch * BATCH_SIZE :][:BATCH_SIZE]]
        self._extend_history(self._seen_by(batch) * BATCH_SIZE)
        study, thrifty_from = (self.seed, self.name), self.lanes[0].task.conventions.thrifty_from
        return propose(self.space, batch, self._history, study, effective, thrifty_from)

    def _seen_by(self, batch: int) -> int:
        return batches_seen(batch, self.space, self.lanes[0].task.conventions.random_batches)

    def _floor(self) -> float:
        """A setting that several pairs share is of use only if it is complete on all."""
        if len(self.lanes) > 1 or len(self._first_draws) < FEWEST_COMPARED:
            return -math.inf
        return float(np.quantile(self._first_draws[:MOST_COMPARED], PRUNED_SHARE))

    def _usable(self, start: int, end: int) -> list[int]:
        numbers = range(start, end)
        return [n for n in numbers if not any(lane.trials[n].failed for lane in self.lanes)]

    def _extend_history(self, end: int) -> None:
        if end <= self._trials_seen:
            return
        steering = self.lanes[0].task.conventions.steering
        relative = self.objective in (BLEND, CONSENSUS)
        # Once there are trials beyond the voters, no more voters come.
        if relative and not steering and len(self._history) == len(self._voters):
            usable = self._usable(0, end)
            voters = usable[: voter_count([self.lanes[0].trials[n].setting for n in usable])]
            if voters != self._voters:  # that changes every trial's score
                self._voters, self._history, self._trials_seen = voters, [], 0
        numbers = self._usable(self._trials_seen, end)
        values = self._values(numbers, steering if relative and steering else self.objective)
        for number, value in zip(numbers, values, strict=True):
            trial = self.lanes[0].trials[number]
            self._history.append(frozen_trial(self.space, trial.setting, value))
            self._first_draws += [trial.scores[FIRST_DRAW]] if FIRST_DRAW in trial.scores else []
        self._trials_seen = end

    def _values(self, numbers: list[int], objective: str) -> list[float]:
        """What the sampler is told of these trials: the very score by which they are chosen."""
        if objective not in (BLEND, CONSENSUS) or not numbers:
            return [
                float(
                    np.mean([_value(lane, lane.trials[number], objective) for lane in self.lanes])
                )
                for number in numbers
            ]
        judged = list(dict.fromkeys(self._voters + numbers))
        trials = [pooled([lane.trials[number] for lane in self.lanes]) for number in judged]
        labels = np.concatenate([lane.task.labels for lane in self.lanes])
        return scores_of(trials, objective, labels)[0][objective][-len(numbers) :].tolist()

    def _note_best(self, keys: Iterable[str]) -> None:
        for key in keys:
            trials = [t for lane in self.lanes if (t := lane.computed.get(key)) and t.complete]
            if len(trials) == len(self.lanes):
                values = map(_value, self.lanes, trials, itertools.repeat(self.score_name))
                self.best = max(self.best, sum(values) / len(trials))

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
            self.failed += sum(trial.failed for trial in new.values())
