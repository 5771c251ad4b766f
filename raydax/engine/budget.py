"""`--time-limit`: when the trials must end, so that the model and the outputs are made in time."""

import contextlib
import copy
import functools
import math
import time
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Self

from raydax.engine.alarm import OutOfTime, alarm
from raydax.errors import InputError
from raydax.spec.objectives import BLEND

if TYPE_CHECKING:
    import numpy as np

    from raydax.engine.problem import Problem
    from raydax.engine.studies.study import Study

# How far past the limit a command may expect to end, before it refuses.
GRACE_SECONDS = 3.0

# What follows the trials, in seconds of a machine that takes PROBE_SECONDS for `_probe`.
# `python benchmarks/time_limit.py` shows how near to its limit a command then ends.
PROBE_SECONDS = 0.004
WRITING_SECONDS = 3.0  # the model, the report, and their upload to MLflow
ASSESSING_SECONDS = 0.3
STUDY_SECONDS = 0.06
TRIAL_SECONDS = 0.002
TRIAL_RUN_SECONDS = 0.03  # under --track trials
CELL_SECONDS = 1e-6  # of predictions.csv
# Reading and weighing a trial's answers, as a share of its own time.
CHOOSING = 0.02
# The share of the limit that trials give up, so that the model is fitted on more rows than they.
FOR_MORE_ROWS = 0.25


def _probe() -> float:
    began = time.thread_time()
    sum(number * number for number in range(50_000))
    return time.thread_time() - began


class Budget:
    """A command's time. Moments are those of `time.monotonic`.

    limit: its seconds, which are infinite if it has none. end: when they are over.
    writes: whether it ends by writing a folder's outputs.
    """

    def __init__(
        self, limit: float | None = None, started: float | None = None, writes: bool = True
    ) -> None:
        self._made = time.monotonic(), time.process_time()
        self.limit, self.started, self.writes = limit or math.inf, started or self._made[0], writes
        self.end, self._reading = self.started + self.limit, 0.0

    @property
    def left(self) -> float:
        return self.end - time.monotonic()

    @functools.cached_property
    def pace(self) -> float:
        """How slow this machine is, and how busy it has been since the start."""
        speed = min(_probe() for _ in range(3)) / PROBE_SECONDS
        waiting = (time.monotonic() - self._made[0]) / (time.process_time() - self._made[1])
        return speed * min(max(waiting, 1), 4)

    @functools.cached_property
    def latest(self) -> float:
        """When the command must have ended. No limit is too short for a start and a report."""
        if self.end == math.inf:
            return math.inf
        return (
            max(self.end, time.monotonic() - self._reading + self.pace * self._fixed)
            + GRACE_SECONDS
        )

    def share(self, share: float) -> Self:
        """This share of the time that is left, for some of several runs."""
        if self.end == math.inf:
            return self
        part = copy.copy(self)
        part.pace, part.latest = self.pace, self.latest
        part.limit, part.end = share * self.limit, time.monotonic() + share * self.left
        return part

    @contextlib.contextmanager
    def reading(self) -> Iterator[None]:
        """Refuses if the data is still being read when the time is up."""
        began = time.monotonic()
        try:
            with alarm(max(self.left, GRACE_SECONDS) + GRACE_SECONDS, OutOfTime()):
                yield
        except OutOfTime:
            raise self.refusal("the data was still being read") from None
        self._reading = time.monotonic() - began

    def refusal(self, why: str, more: float | None = None) -> InputError:
        """`more`: the seconds that it would take from now, if they are known."""
        used = time.monotonic() - self.started
        needs = f"more than {used:.0f} s: try {math.ceil(3 * used)}"
        if more is not None:
            needs = f"about {math.ceil(1.2 * (used + more))} s"
        return InputError(
            f"--time-limit {self.limit:g} is too short. After {used:.0f} s {why}. "
            f"This search needs {needs}."
        )

    def for_outputs(self, problem: "Problem", trials: int, studies: int = 2) -> float:
        """The seconds that follow the final fit and its predictions, for so many results."""
        each = TRIAL_SECONDS + TRIAL_RUN_SECONDS * (problem.job.track == "trials")
        seconds = self._fixed + each * trials / (1 if self.writes else 4)
        seconds += STUDY_SECONDS * studies * self.writes
        if self.writes and problem.own:
            (pair,) = problem.pairs.values()
            columns = 3 * pair.source_labels.shape[1] if pair.classes is None else len(pair.classes)
            seconds += CELL_SECONDS * len(problem.target.features) * (columns + 4)
        return self.pace * seconds

    def after_trials(self, problem: "Problem", studies: Sequence["Study"]) -> tuple[float, float]:
        """The seconds that would follow if the trials ended now: at least, and if it can be had.

        At least, the members are fitted on the rows that their trials saw.
        """
        begun = sum(len(study.lanes) for study in studies if study.finished)
        least = self.for_outputs(problem, sum(study.finished for study in studies), begun)
        least += CHOOSING * sum(study.seconds for study in studies)
        if not problem.own:
            return least, least
        fitting, predicting = map(float, max(map(self._of_members, studies), key=sum))
        (task,) = problem.tasks.values()
        # The verdict predicts the trials' rows, and then all are.
        least += fitting + predicting * (1 + len(problem.target.features) / len(task.target))
        rows = sum(len(domain.features) for domain in problem.dataset.domains.values())
        growth = rows / (len(task.source) + len(task.target))
        more = fitting * growth if growth > 1 else 0
        return least, least + min(more, FOR_MORE_ROWS * self.limit)

    def _of_members(self, study: "Study") -> "np.ndarray":
        """Their `costs`. They are of the better half and its ties. The report adapts once more."""
        from raydax.choosing.ensembles import LEADERS, SIZE

        most = SIZE if study.objective == BLEND else LEADERS + 1
        return (min(most, 2 * study.finished // 3 + 1) + self.writes / 2) * study.costs

    @property
    def _fixed(self) -> float:
        return ASSESSING_SECONDS + WRITING_SECONDS * self.writes
