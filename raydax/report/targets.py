"""The table and the page that rank several targets by their verdicts."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from raydax.assessment.verdict import VERDICTS
from raydax.errors import InputError
from raydax.report.excerpts import current_summary
from raydax.report.wording import NO_SUMMARY, UNFINISHED_NOTICE, render
from raydax.store.folder import Folder
from raydax.store.manifest import Manifest
from raydax.store.own_files import OwnFiles
from raydax.store.owned import RANKING_TABLE
from raydax.store.targets import Targets
from raydax.trials.metrics import Metric

NO_VERDICT, UNFINISHED, FAILED = "none", "unfinished", "failed"
STATES = (*VERDICTS, NO_VERDICT, UNFINISHED, FAILED)
COLUMNS = (
    *("target", "verdict", "metric", "estimate", "low", "high", "basis", "rows", "taught"),
    *("unfamiliar", "shifted_columns", "objective", "reason", "error", "folder"),
)


@dataclass(frozen=True)
class TargetStanding:
    """A target's line. error: why the latest search of it failed; it may have earlier results."""

    name: str
    error: str | None = None
    folder: Folder | None = None
    manifest: Manifest | None = None
    summary: dict[str, Any] | None = None

    @property
    def verdict(self) -> str:
        if self.summary:
            return self.summary["verdict"]
        if self.error or not self.manifest:
            return FAILED
        return NO_VERDICT if self.manifest.status == "finished" else UNFINISHED

    @property
    def reason(self) -> str:
        if self.summary:
            return self.summary["reasons"][0]
        if self.error or not (self.manifest and self.folder):
            return self.error or ""
        return UNFINISHED_NOTICE if self.verdict == UNFINISHED else NO_SUMMARY

    @property
    def metric(self) -> Metric:
        assert self.manifest is not None
        return self.manifest.metric

    @property
    def estimate(self) -> dict[str, Any] | None:
        known = self.summary and self.summary["estimate"]["value"] is not None
        return self.summary["estimate"] if self.summary and known else None

    def rank(self) -> tuple[int, float, str]:
        merit = self.metric.sign * self.estimate["value"] if self.estimate else -float("inf")
        return STATES.index(self.verdict), -merit, self.name


def standing_of(targets: Targets, name: str) -> TargetStanding:
    folder, error = Folder(targets.folder(name)), targets.index.errors.get(name)
    try:
        manifest = folder.manifest()
    except InputError as damage:
        return TargetStanding(name, error or str(damage))
    return TargetStanding(name, error, folder, manifest, current_summary(folder, manifest))


def standings(targets: Targets) -> list[TargetStanding]:
    """The best verdict first, and within a verdict the best estimate."""
    names = {*targets.folders(), *targets.index.errors}
    return sorted((standing_of(targets, name) for name in names), key=TargetStanding.rank)


def _row(targets: Targets, standing: TargetStanding) -> dict[str, Any]:
    row: dict[str, Any] = {"target": standing.name, "verdict": standing.verdict}
    # A spreadsheet would take an error that starts with an option's dashes for a formula.
    for column, text in {"reason": standing.reason, "error": standing.error}.items():
        row[column] = f"Option {text}" if text and text.startswith("--") else text
    if manifest := standing.manifest:
        row["rows"] = manifest.domains["target"].rows
        row["objective"] = manifest.methods[manifest.model_method].objective
        row["folder"] = targets.folder(standing.name).relative_to(targets.path).as_posix()
    if summary := standing.summary:
        row |= summary["estimate"] | {"estimate": summary["estimate"]["value"]}
        row["metric"] = summary["metric"]["name"]
        row["taught"] = summary["rows"]["taught"]
        row["unfamiliar"] = summary["unfamiliar"]["share"]
        row["shifted_columns"] = len(summary["shifted_columns"])
    return row


def ranking_table(targets: Targets, ranked: list[TargetStanding]) -> pd.DataFrame:
    table = pd.DataFrame([_row(targets, standing) for standing in ranked], columns=list(COLUMNS))
    return table.astype(dict.fromkeys(("rows", "taught", "shifted_columns"), "Int64"))


def tally(ranked: list[TargetStanding]) -> str:
    """As in `3 good, 1 poor, 1 failed`."""
    counts = Counter(standing.verdict for standing in ranked)
    words = {NO_VERDICT: "without a verdict", "check": "to check"}
    return ", ".join(f"{n:,} {words.get(state, state)}" for state, n in counts.items())


def _page(targets: Targets, ranked: list[TargetStanding]) -> str:
    searched = [standing for standing in ranked if standing.manifest]
    manifests = [standing.manifest for standing in searched if standing.manifest]
    named = (manifest.without_target().title for manifest in manifests if manifest.target)
    summaries = [standing.summary for standing in ranked if standing.summary]
    return render(
        "targets.html",
        searched[0].metric if searched else None,
        oracle=any(manifest.oracle for manifest in manifests),
        title=next(named, "Several targets"),
        targets=targets,
        ranked=ranked,
        tally=tally(ranked),
        manifests=manifests,
        blind_spot=next(filter(None, (summary["blind_spot"] for summary in summaries)), None),
    )


def write_ranking(targets: Targets) -> tuple[list[TargetStanding], list[str]]:
    """Write the table and the page, from the targets' folders. Also returns notices."""
    ranked, top = standings(targets), OwnFiles(targets.path)
    top.write_table(RANKING_TABLE, ranking_table(targets, ranked))
    top.write(targets.page, _page(targets, ranked).encode())
    return ranked, [*top.notices, *targets.copy_first()]


def rank_again(folder: Path) -> list[str]:
    """After a change to one target's folder, if it is one of several. Returns notices."""
    targets = Targets.around(folder)
    return write_ranking(targets)[1] if targets else []


def rebuild_all(out: Path, rebuild: Callable[[Path], list[str]]) -> tuple[Path, list[str]]:
    """`rebuild` the report of each target that `out` holds. Returns the main page, and notices."""
    targets = Targets(out)
    if not targets.several:
        return out / "report.html", [*rebuild(out), *rank_again(out)]
    notices, errors, folders = [], [], targets.folders()
    for name, folder in folders.items():
        try:
            notices += [f"{name}: {notice}" for notice in rebuild(folder)]
        except InputError as error:
            errors.append(error)
            notices.append(f"{name}: {error}")
    if errors and len(errors) == len(folders):
        raise errors[0]
    return out / targets.page, [*notices, *write_ranking(targets)[1]]
