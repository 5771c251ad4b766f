"""What a search tells the person who started it."""

import re
import shlex
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich.console import Console

from raydax.command import as_called

if TYPE_CHECKING:
    from raydax.search.problem import Problem
    from raydax.search.result import Result
    from raydax.store.folder import Search
    from raydax.store.manifest import Manifest

ORACLE_MARK = "ORACLE: target labels steered this search, so none of its figures is label-free."
_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """Users' text with no control characters that a terminal would obey."""
    return _CONTROL.sub(lambda found: repr(found[0])[1:-1], text)


class Terminal:
    """Progress and warnings go to standard error, and the answer to standard output."""

    def __init__(self, quiet: bool = False) -> None:
        plain: dict[str, Any] = {"markup": False, "emoji": False, "highlight": False}
        plain |= {"soft_wrap": True, "quiet": quiet, "force_jupyter": False}
        self.status = Console(stderr=True, **plain)
        self.answer = Console(**plain)

    def opening(self, manifest: "Manifest", problem: "Problem", out: Path) -> None:
        identity = manifest.identity
        methods, pairs = len(problem.manifest.methods), len(problem.pairs)
        counts = {"method": methods, "pair": pairs, "draw": identity.splits, "fold": identity.folds}
        sizes = ", ".join(f"{n} {word}{'' if n == 1 else 's'}" for word, n in counts.items())
        self._tell(f"Searching {manifest.title} ({identity.protocol}): {sizes}. Folder: {out}")
        for note in manifest.notes:
            self._tell(f"Note: {note}")
        if manifest.oracle:
            self._tell(ORACLE_MARK, "bold yellow")

    def note(self, text: str) -> None:
        self._tell(text)

    def interrupted(self, out: Path, stopped: bool) -> None:
        self._tell(
            f"{'Stopped' if stopped else 'Failed'}. Finished batches are kept in {out}; "
            "run the same command to resume."
        )

    def closing(self, search: "Search", result: "Result", tracked: Any) -> None:
        from raydax.search.terminal.summary import comparison_lines
        from raydax.search.terminal.verdict import verdict_lines

        self._say("")
        lines = verdict_lines(search, result) + comparison_lines(search, result.results)
        for line in [*lines, ORACLE_MARK] if search.manifest.oracle else lines:
            self._say(line)
        self._failures(search, result)
        for warning in result.warnings:
            self._tell(f"Warning: {warning}", "yellow")
        names = ["report.html", "results.csv", "trials.csv"]
        if result.model is not None:
            names += ["predictions.csv", "model/"]
        if result.summary:
            names.insert(1, "summary.json")
        self._say(f"\nOutputs in {result.out}: {', '.join(names)}")
        if result.model is not None:
            out = shlex.quote(str(result.out))
            self._say(f"Predict new rows: {as_called('predict')} {out} FILE")
        self._tracked(tracked)

    def _tracked(self, tracked: Any) -> None:
        if tracked and tracked.command:
            self._say(f"MLflow: {tracked.command}")
        if tracked and tracked.link:
            self._say(f"{'  then open' if tracked.command else 'MLflow:'} {tracked.link}")

    def _failures(self, search: "Search", result: "Result") -> None:
        reasons = Counter(
            (outcome.method, trial.reason)
            for outcome in search.outcomes
            for trial in outcome.trials.values()
            if not trial.complete
        )
        for (method, reason), count in reasons.most_common(3):
            self._tell(f"Warning: {count} of {method}'s trials failed: {reason}", "yellow")
        if len(reasons) > 3:
            self._tell("Warning: trials.csv has the reasons of the other failures.", "yellow")
        if failed := [f"{method} on {source}:{target}" for method, source, target in result.failed]:
            more = f" and {len(failed) - 3} more" if len(failed) > 3 else ""
            self._tell(f"Error: no trial succeeded for {', '.join(failed[:3])}{more}.", "red")

    def _say(self, text: str) -> None:
        self.answer.print(printable(text))

    def _tell(self, text: str, style: str | None = None) -> None:
        self.status.print(printable(text), style=style)
