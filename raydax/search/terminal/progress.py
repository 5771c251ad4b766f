"""Progress with the time left: a bar in a terminal, and plain lines in a log."""

import contextlib
import math
import statistics
import threading
import time
from collections.abc import Callable, Sequence
from datetime import timedelta
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

from raydax.engine.studies.study import Study
from raydax.io.table import counted

BAR_SECONDS = 0.25
LOG_SECONDS = 10.0
# A log names a step after the trials once it has been silent for this long.
STEP_SECONDS = 3.0


def clock(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds))).removeprefix("0:")


class _Display:
    """A thread keeps it up to date, since the driver may spend long in one trial or one fit."""

    def __init__(self, console: Console) -> None:
        self._console, self._step = console, ""
        self._started = self._shown = time.monotonic()
        self._bar = Progress(
            BarColumn(20), TextColumn("{task.description}"), console=console, auto_refresh=False
        )
        self._row = self._bar.add_task("")
        self._live = console.is_terminal and not console.quiet
        self._closed, self._showing = threading.Event(), threading.RLock()
        self._thread = threading.Thread(target=self._keep_up, daemon=True)

    def __enter__(self) -> Self:
        if self._live:
            self._bar.start()
        self._show()
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closed.set()
        self._thread.join()
        self.step("")
        if self._live:
            self._show(last=True)
            self._bar.stop()

    def step(self, doing: str) -> None:
        """The trials are over, and this is what the command does now."""
        with self._showing:
            if not self._step:
                self._show(last=True)
            self._step = doing

    def _keep_up(self) -> None:
        while not self._closed.wait(BAR_SECONDS):
            silent = time.monotonic() - self._shown
            if self._live or silent >= (STEP_SECONDS if self._step else LOG_SECONDS):
                with self._showing, contextlib.suppress(OSError):
                    self._show()

    def _state(self, elapsed: float) -> tuple[float, list[str], float | None]:
        """The share that is done, that in words, and the seconds left."""
        raise NotImplementedError

    def _show(self, last: bool = False) -> None:
        self._shown = time.monotonic()
        share, parts, left = self._state(self._shown - self._started)
        if self._step:
            parts.append(self._step)
        elif not last and left is not None:
            parts.append(f"about {clock(left)} left")
        if self._live:
            self._bar.update(
                self._row, completed=100 * share, description=", ".join(parts), refresh=True
            )
        else:
            self._console.print(", ".join(parts))


class ProgressDisplay(_Display):
    """`time_left` gives the seconds until the time limit."""

    def __init__(
        self, studies: Sequence[Study], console: Console, time_left: Callable[[], float]
    ) -> None:
        super().__init__(console)
        self._studies, self._time_left = studies, time_left
        self._seconds_before = sum(study.seconds for study in studies)

    def _state(self, elapsed: float) -> tuple[float, list[str], float | None]:
        done = sum(study.finished for study in self._studies)
        if any(study.open_ended for study in self._studies):
            left: float | None = max(self._time_left(), 0)
            share, parts = elapsed / (elapsed + (left or 1e-9)), [counted(done, "trial")]
        else:
            total = sum(study.total for study in self._studies)
            share, parts = done / total, [f"{done:,} of {total:,} trials"]
            left = self._seconds_left(elapsed, done)
        if failed := sum(study.failed for study in self._studies):
            parts.append(f"{failed:,} failed")
        parts.append(f"{clock(elapsed)} elapsed")
        return share, parts + _best(self._studies), None if left == math.inf else left

    def _seconds_left(self, elapsed: float, done: int) -> float | None:
        """Each study's other trials at its mean cost and the pace so far, within the limit."""
        spent = sum(study.seconds for study in self._studies)
        if spent <= self._seconds_before or not done:
            return None
        work = sum((s.total - s.finished) * (s.mean_seconds or spent / done) for s in self._studies)
        return min(work * elapsed / (spent - self._seconds_before), max(self._time_left(), 0))


def _best(studies: Sequence[Study]) -> list[str]:
    """The best score of any method that has the first one's, as a mean over the pairs so far."""
    by_pair: dict[object, float] = {}
    for study in studies:
        if study.best > -math.inf and study.score_name == studies[0].score_name:
            pair = study.lanes[0].task.keys
            by_pair[pair] = max(study.best, by_pair.get(pair, -math.inf))
    return [f"best score {statistics.fmean(by_pair.values()):.3g}"] if by_pair else []


class TargetsProgress(_Display):
    """trials: those of the targets that have had theirs. running: the other open studies."""

    def __init__(self, targets: int, console: Console) -> None:
        super().__init__(console)
        self._total = targets
        self.trials = self._ended = self._computed = 0
        self.running: Sequence[Study] = ()

    def ended(self, computed: bool) -> None:
        self._ended += 1
        self._computed += computed

    def _state(self, elapsed: float) -> tuple[float, list[str], float | None]:
        trials = self.trials + sum(study.done for study in self.running)
        parts = [f"{self._ended:,} of {self._total:,} targets", f"{trials:,} trials"]
        left = (self._total - self._ended) * elapsed / self._computed if self._computed else None
        parts += [f"{clock(elapsed)} elapsed", *_best(self.running)]
        return self._ended / self._total, parts, left
