"""What a search of several targets prints."""

import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from raydax.command import as_called
from raydax.data.table import counted
from raydax.report.targets import Standing, tally
from raydax.search.studies.study import Study
from raydax.search.terminal.messages import ORACLE_MARK, Terminal
from raydax.search.terminal.progress import TargetsProgress
from raydax.search.terminal.summary import aligned
from raydax.store.manifest import Manifest
from raydax.store.owned import RANKING_TABLE
from raydax.store.targets import TARGETS, Targets

if TYPE_CHECKING:
    from raydax.search.result import TargetsResult


class TargetsTerminal(Terminal):
    def __init__(self, quiet: bool) -> None:
        super().__init__(quiet)
        self._told: set[str] = set()

    def beginning(self, targets: int, methods: int, out: Path) -> None:
        sizes = f"{counted(targets, 'target')} by {counted(methods, 'method')}"
        self._tell(f"Searching {sizes}. Folder: {out}")

    def progress(self, targets: int) -> TargetsProgress:
        self._progress = TargetsProgress(targets, self.status)
        return self._progress

    def notes(self, manifest: Manifest) -> None:
        """Those about the sources come with every target, and are told once."""
        for note in manifest.notes:
            if note not in self._told:
                self._told.add(note)
                self._tell(f"Note: {note}")

    def update(self, running: Sequence[Study] | None = None) -> None:
        self._progress.running = self._progress.running if running is None else running
        self._progress.update()

    def searched(self, studies: Sequence[Study]) -> None:
        self._progress.running = [s for s in self._progress.running if s not in studies]
        self._progress.trials += sum(study.done for study in studies)

    def ended(self, standing: Standing, computed: bool) -> None:
        self._progress.ended(computed)
        if standing.error:
            self._tell(f"{standing.name}: failed. {standing.error}", "red")
        else:
            self._tell(f"{standing.name}: {'done' if computed else 'already done'}.")

    def ranking(
        self, top: Targets, ranked: list[Standing], result: "TargetsResult", tracked: Any
    ) -> None:
        metric = next((standing.metric.title for standing in ranked if standing.manifest), "")
        rows = [["target", "verdict", f"estimated {metric}", "90% interval"]]
        rows += [[s.name, s.verdict, s.figure, s.interval] for s in ranked]
        self._say(f"\nOf {counted(len(ranked), 'target')}: {tally(ranked)}.")
        for line in aligned(rows):
            self._say(line.rstrip())
        if any(standing.manifest and standing.manifest.oracle for standing in ranked):
            self._say(ORACLE_MARK)
        for warning in result.warnings:
            self._tell(f"Warning: {warning}", "yellow")
        for name, error in result.errors.items():
            self._tell(f"Error: the target {name!r} failed: {error}", "red")
        for method, _, name in result.failed:
            if name not in result.errors:
                self._tell(f"Error: no trial succeeded for {method} on {name!r}.", "red")
        out = shlex.quote(str(top.path))
        self._say(f"\nOutputs in {top.path}: {top.page}, {RANKING_TABLE}, {TARGETS}/NAME/")
        self._say(f"Predict new rows: {as_called('predict')} {out} FILE --target NAME")
        self._say(f"Label a few rows: {as_called('label')} {out} --target NAME")
        self._tracked(tracked)
