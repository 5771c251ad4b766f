"""What `raydax audit` does: draw rows and ask about them, or take their answers."""

from pathlib import Path
from typing import Any

from raydax.engine import auditing
from raydax.engine.problem import Problem
from raydax.errors import InputError, warn
from raydax.io.table import counted
from raydax.label.interview import show
from raydax.label.questions import Questions
from raydax.label.sheet import Sheet
from raydax.search.teaching import learn, teachable
from raydax.search.terminal.verdict import audit_lines, summary_lines
from raydax.teaching.answers import classes_with


def ask(problem: Problem, path: Path, count: int, seed: int | None, output: Path | None) -> None:
    with teachable(problem, path) as (run, folder):
        labels = folder.labels()
        records, rows = auditing.draw(run, labels, folder.audits(), count, seed)
        record = auditing.open_audit(run.audits(labels, records))
        draw = record.stamps[record.draws.index(rows.tolist())]
        folder.save_audits(records)
        sheet, classes = Sheet(run), classes_with(labels, run.chosen.pair.classes)
        Questions(problem, sheet, rows, sheet.blank(rows, draw=draw), classes, "audit").write(
            output
        )
    if len(rows) < count:
        warn(f"only {counted(len(rows), 'row')} of the target can still be drawn")
    if len(record.draws) > 1:
        warn("These rows extend an audit that has a result. Its interval will allow for that.")


def judge(
    problem: Problem,
    path: Path,
    file: Path | None,
    reading: dict[str, Any],
    new: bool,
    at_least: float | None,
    uri: str | None,
) -> None:
    """Without a `file`, by the answers so far."""
    with teachable(problem, path) as (run, folder):
        labels, records = folder.labels(), folder.audits()
        record = auditing.open_audit(run.audits(labels, records))
        given = {}
        if file:
            given = Sheet(run).read(file, reading, labels | record.answers, new, record)
        elif not record.answers:
            raise InputError("the drawn rows have no answers yet; give the FILE that holds them")
        folder.save_audits(auditing.answered(run, labels, records, given, at_least))
        if file:
            show(f"Saved {counted(len(given), 'answer')} from {file}. None of them is taught.")
        learn(run, folder, uri)
    for warning in run.warnings:
        warn(warning)
    if (model := folder.outputs.model) and (summary := model.summary):
        metric = run.search.metric
        for line in (*summary_lines(summary, metric, path), "", *audit_lines(summary, metric)):
            show(line)
    show(f"Updated in {path}: summary.json, predictions.csv, model/, report.html")
