"""Asking in the terminal, a row at a time."""

import contextlib
import shlex
from pathlib import Path
from typing import Any

import numpy as np

from raydax.data.roles import label_columns_of
from raydax.data.stacking import DomainTable
from raydax.engine.modelling import estimate_of
from raydax.engine.problem import Problem
from raydax.engine.runs import Run
from raydax.errors import InputError, as_called, printable
from raydax.features.categories import Vocabulary
from raydax.io.files import read_file
from raydax.io.table import Column, Table, cell_text, counted, text_cells
from raydax.label.sheet import Sheet, misspelt
from raydax.search.on_disk import OnDisk
from raydax.teaching.answers import Labels
from raydax.teaching.given import labels_in, new_classes
from raydax.teaching.posterior import Posterior

SKIP, UNDO, STOP, HELP = "skip", "undo", "stop", "help"
ORDERS = {"s": SKIP, "u": UNDO, "q": STOP, "quit": STOP, "?": HELP}
ORDERS |= {order: order for order in (SKIP, UNDO, STOP, HELP)}
SHOWN_COLUMNS, SHOWN_CHARACTERS, SHOWN_CLASSES = 30, 200, 4


def show(text: str) -> None:
    print(printable(text), flush=True)


def target_as_given(problem: Problem) -> Table:
    """The target's rows as its file has them, but for its labels, which only grade."""
    job, options, own = problem.job, problem.options, problem.own
    assert own is not None
    like = own.encoder.columns, len(own.encoder.source_columns)
    table = read_file(Path(str(job.data or job.target)), options, *like)
    if job.data:
        whole = DomainTable(table, job.domain)
        table = whole.part([whole.value(str(job.target), "--target")])
    return table.without(label_columns_of(table, options))


class Interview:
    """history: each row that was answered or skipped, with the labels as they were before."""

    def __init__(self, run: Run, folder: OnDisk) -> None:
        self.folder, self.committee, self.sheet = folder, run.committee, Sheet(run)
        self.table = target_as_given(run.problem)
        self.posterior = Posterior(run.committee, folder.labels())
        self.history: list[tuple[int, Labels]] = []
        self.estimate = ""

    def run(self) -> None:
        """Until the user stops, the input ends, or no row is left."""
        self._explain()
        self._tell_estimate()
        row = self._next()
        with contextlib.suppress(EOFError):
            while row is not None:
                self._show(row)
                order, label = self._reply()
                if order == STOP:
                    return
                if order == HELP:
                    self._explain()
                elif order == UNDO and not self.history:
                    show("Nothing to undo.")
                elif order == UNDO:
                    row, labels = self.history.pop()
                    self._take(labels)
                else:
                    self.history.append((row, self.posterior.labels))
                    self._take(self.posterior.labels | ({} if order == SKIP else {row: label}))
                    row = self._next()
            show("No row is left to ask about.")

    def _explain(self) -> None:
        what = "value" if self.posterior.classes is None else "class"
        show(f"Type each row's {what}, or skip, undo or stop. Each answer is saved at once.")

    def _next(self) -> int | None:
        among = np.delete(np.arange(self.sheet.size), [row for row, _ in self.history])
        return next(iter(self.posterior.ask(1, among).tolist()), None)

    def _take(self, labels: Labels) -> None:
        if labels != self.posterior.labels:
            self.folder.save_labels(labels)
            self.posterior = Posterior(self.committee, labels)
            self._tell_estimate()

    def _tell_estimate(self) -> None:
        count, metric = counted(len(self.posterior.labels), "label"), self.committee.pair.metric
        if (estimate := estimate_of(self.posterior)) is None:
            show(f"{count} so far.")
            return
        value, low, high = (f"{f:.1f}" if metric.percent else f"{f:.3g}" for f in estimate)
        before = f"; it was {self.estimate}" if self.estimate else ""
        show(f"With {count}, the estimate is {metric.spoken(value)} ({low} to {high}){before}.")
        self.estimate = value

    def _show(self, row: int) -> None:
        name, columns = self.sheet.name(row), self.table.columns
        show(f"\nThis is {name}:")
        width = min(max(len(column.name) for column in columns[:SHOWN_COLUMNS]), 40)
        for column in columns[:SHOWN_COLUMNS]:
            cell = " ".join(column.text_at(row).split())[:SHOWN_CHARACTERS]
            show(f"  {column.name:{width}}  {cell}")
        if len(columns) > SHOWN_COLUMNS:
            show(f"  and {counted(len(columns) - SHOWN_COLUMNS, 'more column')}")
        predicted, classes = self.posterior.predict(np.array([row])), self.posterior.classes
        if classes is None or predicted.probabilities is None:
            names = self.sheet.options.label
            outputs = f" ({', '.join(names)})" if len(names) > 1 else ""
            show(f"Predicted{outputs}: {' '.join(f'{v:.6g}' for v in predicted.values[0])}")
        else:
            probabilities = predicted.probabilities[0]
            likely = np.argsort(-probabilities)[:SHOWN_CLASSES]
            show("Likely: " + ", ".join(f"{classes[c]} ({probabilities[c]:.0%})" for c in likely))

    def _reply(self) -> tuple[str | None, Any]:
        """An order, or else a label. A class wins over an order of its name, but not over /stop."""
        classes = self.posterior.classes
        names = Vocabulary([] if classes is None else map(cell_text, classes))
        while text := input("> ").strip():
            order = ORDERS.get(text.removeprefix("/").casefold())
            if order and names.find(text) is None:
                return order, None
            try:
                label = self._label(text)
            except InputError as error:
                show(str(error))
                continue
            if label is None:
                break
            pair, labels = self.committee.pair, self.posterior.labels
            if not new_classes([label], pair, labels):
                return None, label
            show(f"That is an {misspelt(label, pair, labels)}")
            if input("Learn it as a new class? [y/N] ").strip().casefold() in ("y", "yes"):
                return None, label
        return SKIP, None

    def _label(self, text: str) -> Any:
        names = self.sheet.label_names
        cells = [cell.rstrip(",;") for cell in text.split()] if len(names) > 1 else [text]
        if len(cells) != len(names):
            raise InputError(f"Give {len(names)} numbers, with spaces between them.")
        columns = [Column(n, text_cells([c]), False) for n, c in zip(names, cells, strict=True)]
        table = Table("Your answer", columns, np.array([1]))
        return labels_in(
            table, columns, self.committee.pair, self.posterior.labels, self.sheet.options
        )[0]


def interview(run: Run, folder: OnDisk) -> None:
    try:
        Interview(run, folder).run()
    except KeyboardInterrupt:
        again = f"{as_called('label')} {shlex.quote(str(folder.path))}"
        show(f"\nYour answers are saved. `{again}` goes on, and stop there updates the model.")
        raise
