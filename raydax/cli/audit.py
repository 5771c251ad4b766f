"""python -m raydax.audit RUN [FILE]"""

from pathlib import Path
from typing import Annotated

import typer

from raydax.cli import label
from raydax.cli.command import run_command
from raydax.errors import InputError, warn

EXAMPLES = {
    "Draw 50 rows of the target at random, as a page for a colleague": (
        "run --ask 50 --output questions.html"
    ),
    "Judge the model by the answers": "run audit-answers.csv",
    "See whether they show 90% or more, or how many more would": "run --at-least 90",
}


def audit(
    run: label.Folder,
    file: Annotated[
        Path | None, typer.Argument(metavar="FILE", help="The answers for the drawn rows.")
    ] = None,
    ask: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Draw N rows; after a result, N further rows."),
    ] = None,
    output: label.Output = None,
    at_least: Annotated[
        float | None,
        typer.Option(metavar="X", help="The metric to be shown; for an error, the most allowed."),
    ] = None,
    seed: Annotated[
        int | None,
        typer.Option(min=0, metavar="N", help="Begin a new audit, whose draw this fixes."),
    ] = None,
    new_classes: Annotated[
        bool, typer.Option("--new-classes", help="Accept classes in FILE that the model lacks.")
    ] = False,
    target: label.Target = None,
    source: label.Source = None,
    data: label.Data = None,
    standards: label.Standards = None,
    tracking_uri: label.TrackingUri = None,
    format: Annotated[str | None, label.explaining("format")] = None,
    delimiter: Annotated[str | None, label.explaining("delimiter")] = None,
    decimal: Annotated[str | None, label.explaining("decimal")] = None,
    encoding: Annotated[str | None, label.explaining("encoding")] = None,
    header_row: Annotated[str | None, label.explaining("header_row")] = None,
    sheet: Annotated[str | None, label.explaining("sheet")] = None,
) -> None:
    """Measure the model on target rows that are drawn at random. Their labels teach it nothing.

    With --ask it draws the rows. With FILE it gives the 95% interval that their answers show. With
    neither it gives that again.
    """
    if seed is not None and not ask:
        raise InputError("--seed goes with --ask")
    if ask and at_least is not None:
        warn("--at-least has no effect with --ask. Give it with the answers.")
    problem, folder, file, output, reading = label.prepared(locals())

    from raydax.audit import actions

    if ask:
        actions.ask(problem, folder, ask, seed, output)
    else:
        actions.judge(problem, folder, file, reading, new_classes, at_least, tracking_uri)


def main() -> None:
    run_command(audit, "audit", EXAMPLES)
