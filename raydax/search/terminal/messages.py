"""What a search tells the person who started it."""

import math
import shlex
import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from rich.console import Console

from raydax.engine.budget import Budget
from raydax.engine.problem import Problem
from raydax.engine.runs import Run
from raydax.errors import as_called, printable
from raydax.io.table import counted, first_few
from raydax.report.targets import TargetStanding
from raydax.search.result import Result, TargetsResult
from raydax.search.terminal.verdict import search_lines, target_lines
from raydax.store.folder import Search
from raydax.store.manifest import Manifest
from raydax.store.owned import RANKING_TABLE
from raydax.store.targets import TARGETS, Targets
from raydax.tracking.tracker import TrackingResult

ORACLE_MARK = "ORACLE: target labels steered this search, so none of its figures is label-free."


class Terminal:
    """Progress and warnings go to standard error, and the answer to standard output."""

    def __init__(self, quiet: bool = False) -> None:
        plain: dict[str, Any] = {"markup": False, "emoji": False, "highlight": False}
        plain |= {"soft_wrap": True, "quiet": quiet, "force_jupyter": False}
        self.status = Console(stderr=True, **plain)
        self.answer = Console(**plain)
        self._told: set[str] = set()

    def opening(self, manifest: Manifest, problem: Problem, out: Path) -> None:
        identity = manifest.identity
        methods, pairs = len(problem.manifest.methods), len(problem.pairs)
        counts = {"method": methods, "pair": pairs, "draw": identity.splits, "fold": identity.folds}
        sizes = ", ".join(counted(n, word) for word, n in counts.items())
        self._tell(f"Searching {manifest.title} ({identity.protocol}): {sizes}. Folder: {out}")
        self.notes(problem)
        if manifest.oracle:
            self._tell(ORACLE_MARK, "bold yellow")

    def notes(self, problem: Problem) -> None:
        """Each once: those about the sources come with every target."""
        for note in (*problem.manifest.notes, *problem.dataset.decision_notes):
            if note not in self._told:
                self._told.add(note)
                self._tell(f"Note: {note}")

    def note(self, text: str) -> None:
        self._tell(text)

    def interrupted(self, out: Path, stopped: bool) -> None:
        self._tell(
            f"{'Stopped' if stopped else 'Failed'}. Finished batches are kept in {out}; "
            "run the same command to resume."
        )

    def stopped(self, runs: Sequence[Run], trials: int, budget: Budget) -> None:
        """What ended a search that has a time limit."""
        if any(run.stopped_by == "time-limit" for run in runs):
            count = counted(trials, "trial")
            self._tell(f"The time limit of {budget.limit:g} s ended the search, after {count}.")
        elif trials and budget.limit < math.inf:
            self._tell(f"The search ended with its last trial, of {trials:,}.")
        if (used := time.monotonic() - budget.started) > budget.limit + 1:
            self._tell(f"With its start, its final fit and its report, it took {used:.0f} s.")

    def closing(self, search: Search, result: Result, tracked: TrackingResult | None) -> None:
        self._failures(search, result)
        names = ["report.html", "results.csv", "trials.csv"]
        if result.model is not None:
            names[1:1] = ["predictions.csv", "model/"] + ["summary.json"] * bool(result.summary)
        lines = search_lines(search, result.summary, result.out)
        self._conclude(result.warnings, lines, search.manifest.oracle, result.out, names)
        if result.model is not None:
            self._command("Predict new rows", "predict", result.out, "FILE")
        self._tracked(tracked)

    def _conclude(
        self, warnings: list[str], lines: list[str], oracle: bool, out: Path, outputs: list[str]
    ) -> None:
        """The warnings come first, so that the answer is what stays on the screen."""
        for warning in warnings:
            self._tell(f"Warning: {warning}", "yellow")
        for line in ["", *lines, *([ORACLE_MARK] if oracle else [])]:
            self._print(line)
        self._print(f"\nOutputs in {out}: {', '.join(outputs)}")

    def _command(self, purpose: str, command: str, out: Path, rest: str) -> None:
        self._print(f"{purpose}: {as_called(command)} {shlex.quote(str(out))} {rest}")

    def _tracked(self, tracked: TrackingResult | None) -> None:
        if tracked and tracked.command:
            self._print(f"MLflow: {tracked.command}")
        if tracked and tracked.link:
            self._print(f"{'  then open' if tracked.command else 'MLflow:'} {tracked.link}")

    def _failures(self, search: Search, result: Result) -> None:
        reasons = Counter(
            (outcome.method, trial.reason)
            for outcome in search.outcomes
            for trial in outcome.trials.values()
            if trial.failed
        )
        for (method, reason), count in reasons.most_common(3):
            self._tell(f"Warning: {count} of {method}'s trials failed: {reason}", "yellow")
        if len(reasons) > 3:
            self._tell("Warning: trials.csv has the reasons of the other failures.", "yellow")
        if failed := [f"{method} on {source}:{target}" for method, source, target in result.failed]:
            self._tell(f"Error: no trial succeeded for {first_few(failed, 3)}.", "red")

    def _print(self, text: str) -> None:
        self.answer.print(printable(text))

    def _tell(self, text: str, style: str | None = None) -> None:
        self.status.print(printable(text), style=style)


class TargetsTerminal(Terminal):
    """For a search of several targets."""

    def beginning(self, targets: int, methods: int, out: Path) -> None:
        sizes = f"{counted(targets, 'target')} by {counted(methods, 'method')}"
        self._tell(f"Searching {sizes}. Folder: {out}")

    def ended(self, standing: TargetStanding, computed: bool) -> None:
        if standing.error:
            self._tell(f"{standing.name}: failed. {standing.error}", "red")
        else:
            self._tell(f"{standing.name}: {'done' if computed else 'already done'}.")

    def ranking(
        self,
        top: Targets,
        ranked: list[TargetStanding],
        result: TargetsResult,
        tracked: TrackingResult | None,
    ) -> None:
        for name, error in result.errors.items():
            self._tell(f"Error: the target {name!r} failed: {error}", "red")
        for method, _, name in result.failed:
            if name not in result.errors:
                self._tell(f"Error: no trial succeeded for {method} on {name!r}.", "red")
        oracle = any(standing.manifest and standing.manifest.oracle for standing in ranked)
        outputs = [top.page, RANKING_TABLE, f"{TARGETS}/NAME/"]
        self._conclude(result.warnings, target_lines(ranked), oracle, top.path, outputs)
        self._command("Predict new rows", "predict", top.path, "FILE --target NAME")
        self._command("Label a few rows", "label", top.path, "--target NAME")
        self._tracked(tracked)
