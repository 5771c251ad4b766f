"""What `raydax label` does: print questions, learn from a file, or ask in the terminal."""

import sys
from pathlib import Path
from typing import Any

from raydax.data.table import counted, listing
from raydax.data.writing import as_csv, first_formula
from raydax.evaluation.teaching.committee import Committee
from raydax.evaluation.teaching.given import new_classes
from raydax.evaluation.teaching.posterior import Posterior
from raydax.label.interview import interview, say
from raydax.label.searched import Searched
from raydax.label.sheet import Sheet
from raydax.search.inputs import read_options
from raydax.search.studies.worker import one_thread
from raydax.search.terminal.messages import printable
from raydax.search.terminal.verdict import summary_lines
from raydax.store.folder import Folder


def warn(text: str) -> None:
    print(printable(f"Warning: {text}"), file=sys.stderr)


def _sheet(searched: Searched, committee: Committee) -> Sheet:
    assert searched.inputs.own is not None
    options = read_options(searched.job)
    return Sheet(committee.pair, len(committee.target), searched.inputs.own.ids, options)


def print_questions(searched: Searched, count: int) -> None:
    committee = searched.committee()
    posterior = Posterior(committee, searched.labels())
    with one_thread():
        table = _sheet(searched, committee).blank(posterior, posterior.ask(count))
    sys.stdout.buffer.write(as_csv(table))
    if len(table) < count:
        warn(f"only {counted(len(table), 'row')} of the target can still be asked about")
    if formula := first_formula(table):
        warn(f"a spreadsheet would run {formula[:40]!r} as a formula; import the columns as text")


def teach_file(searched: Searched, file: Path, reading: dict[str, Any], new: bool) -> None:
    with searched.locked():
        committee, earlier = searched.committee(), searched.labels()
        given = _sheet(searched, committee).read(file, reading, earlier, new)
        searched.save(earlier | given)
        corrected = sum(earlier.get(row, label) != label for row, label in given.items())
        corrections = f", with {counted(corrected, 'correction')}" if corrected else ""
        say(f"Saved {counted(len(given), 'label')} from {file}{corrections}.")
        if classes := new_classes(list(given.values()), committee.pair, earlier):
            say(f"New classes: {listing(classes)}.")
        _learn(searched)


def ask_in_terminal(searched: Searched) -> None:
    with searched.locked():
        committee = searched.committee()
        with one_thread():
            interview(searched, committee, _sheet(searched, committee))
        if Folder(searched.path).read().unlearnt:
            say("\nUpdating the model.")
            _learn(searched)
        else:
            say("\nNothing new was taught.")


def _learn(searched: Searched) -> None:
    result = searched.learn()
    for warning in result.warnings:
        warn(warning)
    say(f"The model has learnt from {counted(len(searched.labels()), 'label')}.")
    if summary := result.summary:
        for line in summary_lines(summary, Folder(result.out).read().metric, result.out):
            say(line)
    say(f"Updated in {result.out}: predictions.csv, model/, results.csv, report.html")
