"""What `raydax label` does: print questions, learn from a file, or ask in the terminal."""

import contextlib
from pathlib import Path
from typing import Any

import pandas as pd

from raydax.engine import auditing
from raydax.engine.problem import Problem
from raydax.engine.runs import Run
from raydax.engine.studies.worker import one_thread
from raydax.errors import InputError, warn
from raydax.io.table import counted, listing
from raydax.label.further import read_rows
from raydax.label.interview import interview, show
from raydax.label.questions import Questions, print_table
from raydax.label.sheet import Sheet, target_asked_about
from raydax.search.on_disk import OnDisk
from raydax.search.outputs import read_predictions
from raydax.search.teaching import learn, opened, publish, teachable
from raydax.search.terminal.verdict import summary_lines
from raydax.store.targets import Targets, listed_name, name_of
from raydax.teaching.answers import classes_with
from raydax.teaching.given import new_classes


def picked(
    out: Path, given: list[str], file: Path | None, reading: dict[str, Any]
) -> tuple[Path, list[Path]]:
    """The search that the values of `--target` pick, or else the one that asked the `file`'s
    questions; and those of the values that are a moved file."""
    targets = Targets(out)
    known = targets.folders().keys() | targets.index.errors.keys()

    def is_name(text: str) -> bool:
        if listed_name(text) in known:
            return targets.several or not Path(text).is_file()
        return targets.several and not Path(text).expanduser().exists() and "/" not in text

    names, files = [t for t in given if is_name(t)], [t for t in given if not is_name(t)]
    if len(names) > 1 or len(files) > 1:
        raise InputError("--target: label one target at a time")
    hints = [name_of(moved, in_table=False) for moved in files]
    if file and targets.several and not names:
        with contextlib.suppress(InputError):  # told when it is read for its labels
            hints.append(target_asked_about(file, reading))
    name = next(iter([*names, *filter(known.__contains__, hints)]), None)
    return targets.chosen(name), list(map(Path, files))


def ask(problem: Problem, path: Path, count: int, output: Path | None) -> None:
    run, folder = opened(problem, path)
    rows, sheet = run.ask(labels := folder.labels(), count), Sheet(run)
    table = sheet.blank(rows, _predictions(run, folder).iloc[rows])
    if len(rows) < count:
        warn(f"only {counted(len(rows), 'row')} of the target can still be asked about")
    if output is None:
        print_table(table)
    elif len(rows):
        classes = classes_with(labels, sheet.pair.classes)
        Questions(problem, sheet, rows, table, classes, "label").write(output)
    if (audit := run.audits(labels, folder.audits()).open) and audit.looks < len(audit.draws):
        warn("An audit awaits its answers. Give those first: teaching ends it.")


def teach_file(
    problem: Problem, path: Path, file: Path, reading: dict[str, Any], new: bool, uri: str | None
) -> None:
    with teachable(problem, path) as (run, folder):
        earlier = folder.labels()
        rows = read_rows(run, file, reading, earlier, new)
        given, further = rows or (Sheet(run).read(file, reading, earlier, new), None)
        audit = run.audits(earlier, records := folder.audits()).open
        if audit and given.keys() <= audit.drawn - audit.answers.keys():
            # Teaching ends the audit, so this is its last chance of these answers.
            folder.save_audits(auditing.answered(run, earlier, records, given, None))
        folder.save_labels(earlier | given, further)
        corrected = sum(earlier.get(row, label) != label for row, label in given.items())
        corrections = f", with {counted(corrected, 'correction')}" if corrected else ""
        show(f"Saved {counted(len(given), 'label')} from {file}{corrections}.")
        if outside := sum(row >= len(problem.target.features) for row in given):
            show(f"The target does not hold {outside:,} of those rows; their values are saved too.")
        if classes := new_classes(list(given.values()), run.chosen.pair, earlier):
            show(f"New classes: {listing(classes)}.")
        _learn(run, folder, uri)


def ask_in_terminal(problem: Problem, path: Path, uri: str | None) -> None:
    with teachable(problem, path) as (run, folder):
        with one_thread():
            interview(run, folder)
        if folder.read().unlearnt:
            show("\nUpdating the model.")
            _learn(run, folder, uri)
            return
        show("\nNothing new was taught.")
        publish(run, folder, uri)  # an earlier command may have been stopped there
        for warning in run.warnings:
            warn(warning)


def _predictions(run: Run, folder: OnDisk) -> pd.DataFrame:
    """predictions.csv; or if that is behind, what it will hold."""
    search, name, labels = run.search, "predictions.csv", folder.labels()
    own = run.problem.own
    assert own is not None
    if search.manifest.status == "finished" and not search.unlearnt and folder.owns(name):
        has_ids = own.ids is not None
        return read_predictions(folder.path / name, has_ids, run.posterior(labels).classes)
    return run.model(labels).table_of(run.problem.target.features, None, own.gaps)


def _learn(run: Run, folder: OnDisk, uri: str | None) -> None:
    learn(run, folder, uri)
    for warning in run.warnings:
        warn(warning)
    show(f"The model has learnt from {counted(len(folder.labels()), 'label')}.")
    if (model := folder.outputs.model) and model.summary:
        for line in summary_lines(model.summary, run.search.metric, folder.path):
            show(line)
    show(f"Updated in {folder.path}: predictions.csv, model/, results.csv, report.html")
