"""Progress with the time left: a bar in a terminal, and plain lines in a log."""

import math
import time
from collections.abc import Sequence
from datetime import timedelta
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

from raydax.engine.studies.study import Study

BAR_SECONDS = 0.25
LOG_SECONDS = 10.0


def clock(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds))).removeprefix("0:")


class _Display:
    def __init__(self, total: int, console: Console) -> None:
        self._total, self._console = total, console
        self._started = self._shown = time.monotonic()
        self._bar = Progress(
            BarColumn(20), TextColumn("{task.description}"), console=console, auto_refresh=False
        )
        self._row = self._bar.add_task("", total=self._total)
        self._live = console.is_terminal and not console.quiet

    def __enter__(self) -> Self:
        if self._live:
            self._bar.start()
        self._show()
        return self

    def __exit__(self, *_: object) -> None:
        self._show(last=True)
        if self._live:
            self._bar.stop()

    def update(self) -> None:
        if time.monotonic() - self._shown >= (BAR_SECONDS if self._live else LOG_SECONDS):
            self._show()

    def _state(self, elapsed: float) -> tuple[int, list[str], float | None]:
        """How much of the total is done, that in words, and the seconds left."""
        raise NotImplementedError

    def _show(self, last: bool = False) -> None:
        self._shown = time.monotonic()
        elapsed = self._shown - self._started
        done, parts, left = self._state(elapsed)
        parts.append(f"{clock(elapsed)} elapsed")
        if not last and left is not None:
            parts.append(f"about {clock(left)} left")
        if self._live:
            self._bar.update(self._row, completed=done, description=", ".join(parts), refresh=True)
        else:
            self._console.print(", ".join(parts))


class ProgressDisplay(_Display):
    def __init__(
        self, studies: Sequence[Study], console: Console, time_limit: float | None = None
    ) -> None:
        super().__init__(sum(study.total for study in studies), console)
        self._studies, self._time_limit = studies, time_limit or math.inf
        self._seconds_before = sum(study.seconds for study in studies)

    def _state(self, elapsed: float) -> tuple[int, list[str], float | None]:
        done = sum(study.done for study in self._studies)
        parts = [f"{done:,} of {self._total:,} trials"]
        if failed := sum(study.failed for study in self._studies):
            parts.append(f"{failed:,} failed")
        return done, parts, self._seconds_left(elapsed, done)

    def _seconds_left(self, elapsed: float, done: int) -> float | None:
        """Each study's other trials at its mean cost and the pace so far, within the limit."""
        spent = sum(study.seconds for study in self._studies)
        if spent <= self._seconds_before or not done:
            return None
        work = sum(
            (study.total - study.done)
            * (study.seconds / study.done if study.done else spent / done)
            for study in self._studies
        )
        left = work * elapsed / (spent - self._seconds_before)
        return min(left, max(self._time_limit - elapsed, 0))


class TargetsProgress(_Display):
    """trials: those of the targets that have had theirs. running: the other open studies."""

    def __init__(self, targets: int, console: Console) -> None:
        super().__init__(targets, console)
        self.trials = self._ended = self._computed = 0
        self.running: Sequence[Study] = ()

    def ended(self, computed: bool) -> None:
        self._ended += 1
        self._computed += computed

    def _state(self, elapsed: float) -> tuple[int, list[str], float | None]:
        trials = self.trials + sum(study.done for study in self.running)
        parts = [f"{self._ended:,} of {self._total:,} targets", f"{trials:,} trials"]
        left = (self._total - self._ended) * elapsed / self._computed if self._computed else None
        return self._ended, parts, left
