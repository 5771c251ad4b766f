"""python -m raydax.label RUN [FILE]"""

import functools
import signal
from pathlib import Path
from typing import Annotated, Any

import typer

from raydax.cli.command import reading_option, run_command
from raydax.errors import InputError, warn
from raydax.spec.files import validated
from raydax.spec.locations import search_folder
from raydax.spec.reading import ReadOptions

EXAMPLES = {
    "Answer in the terminal, a row at a time, for the search in the folder run": "run",
    "Or save the ten rows most worth labelling": "run --ask 10 > questions.csv",
    "Fill in their `label` column, and teach them": "run questions.csv",
    "Label the target north, one of several": "run --target north",
}


_reading = functools.partial(reading_option, "If FILE needs explaining")


def _moved(what: str) -> Any:
    return typer.Option(
        help=f"The search's {what}.", metavar="PATH", rich_help_panel="If a file has moved"
    )


def label(
    run: Annotated[Path, typer.Argument(metavar="RUN", help="The folder of a search.")],
    file: Annotated[
        Path | None, typer.Argument(metavar="FILE", help="A table of labels to learn from.")
    ] = None,
    ask: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Print CSV of the N rows most worth labelling."),
    ] = None,
    new_classes: Annotated[
        bool, typer.Option("--new-classes", help="Learn classes in FILE that the source lacks.")
    ] = False,
    target: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME|PATH",
            help="The target to label, if the search had several. Or the target's file, if it "
            "has moved; repeat the option to give both.",
        ),
    ] = None,
    source: Annotated[list[Path] | None, _moved("source file; repeat it for several")] = None,
    data: Annotated[Path | None, _moved("one table of both domains")] = None,
    tracking_uri: Annotated[
        str | None,
        typer.Option(
            metavar="URI", help="The search's MLflow server. A SQLite store is found without this."
        ),
    ] = None,
    format: Annotated[str | None, _reading("format")] = None,
    delimiter: Annotated[str | None, _reading("delimiter")] = None,
    decimal: Annotated[str | None, _reading("decimal")] = None,
    encoding: Annotated[str | None, _reading("encoding")] = None,
    header_row: Annotated[str | None, _reading("header_row")] = None,
    sheet: Annotated[str | None, _reading("sheet")] = None,
) -> None:
    """Label a few target rows, and let the model learn from them.

    With --ask it prints a table to fill in. With FILE it learns from that table. With neither it
    asks in the terminal.
    """
    reading = {k: v for k, v in locals().items() if k in ReadOptions.model_fields and v is not None}
    validated(ReadOptions, reading, "")
    if file and ask:
        raise InputError("give FILE or --ask, not both: first teach the file, then ask again")
    for name in [] if file else [*reading, *(["new_classes"] if new_classes else [])]:
        warn(f"--{name.replace('_', '-')} has no effect without FILE.")
    signal.signal(signal.SIGTERM, signal.default_int_handler)

    from raydax.label import actions
    from raydax.search.teaching import reread

    file = file and file.expanduser()
    folder, files = actions.picked(search_folder(run.expanduser()), target or [], file, reading)
    given = {"source": source or [], "target": files, "data": [data] if data else []}
    moved = {role: [path.expanduser() for path in paths] for role, paths in given.items() if paths}
    problem = reread(folder, moved)
    if tracking_uri and (ask or problem.job.track == "off"):
        reason = "--ask records nothing" if ask else "the search had --track off"
        warn(f"--tracking-uri has no effect: {reason}.")
    if ask:
        actions.print_questions(problem, folder, ask)
    elif file:
        actions.teach_file(problem, folder, file, reading, new_classes, tracking_uri)
    else:
        actions.ask_in_terminal(problem, folder, tracking_uri)


def main() -> None:
    run_command(label, "label", EXAMPLES)
