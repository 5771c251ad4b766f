"""What a search of several targets prints."""

from pathlib import Path

from raydax.io.table import counted
from raydax.report.targets import TargetStanding
from raydax.search.result import TargetsResult
from raydax.search.terminal.messages import Terminal
from raydax.search.terminal.verdict import target_lines
from raydax.store.owned import RANKING_TABLE
from raydax.store.targets import TARGETS, Targets
from raydax.tracking.tracker import TrackingResult


class TargetsTerminal(Terminal):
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
