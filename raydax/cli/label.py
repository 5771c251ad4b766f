"""python -m raydax.label RUN [FILE]"""

import functools
import signal
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from raydax.cli.command import check_run, reading_option, run_command
from raydax.errors import InputError, warn
from raydax.spec.files import validated
from raydax.spec.locations import search_folder
from raydax.spec.reading import ReadOptions

if TYPE_CHECKING:
    from raydax.engine.problem import Problem

EXAMPLES = {
    "Answer in the terminal, a row at a time, for the search in the folder run": "run",
    "Or save the ten rows most worth labelling": "run --ask 10 --output questions.xlsx",
    "Fill in their `label` column, and teach them": "run questions.xlsx",
    "Teach labelled rows from another file, which has the feature columns": "run checked.csv",
    "Label the target north, one of several": "run --target north",
}


explaining = functools.partial(reading_option, "If FILE needs explaining")


def _moved(what: str) -> Any:
    return typer.Option(
        help=f"The search's {what}.", metavar="PATH", rich_help_panel="If a file has moved"
    )


# What `audit` takes too.
Folder = Annotated[Path, typer.Argument(metavar="RUN", help="The folder of a search.")]
Output = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE",
        help="Write the questions for a colleague, with each row's values: .html, .xlsx or .csv.",
    ),
]
Target = Annotated[
    list[str] | None,
    typer.Option(
        metavar="NAME|PATH",
        help="Which target, if the search had several. Or the target's file, if it has moved; "
        "repeat the option to give both.",
    ),
]
Source = Annotated[list[Path] | None, _moved("source file; repeat it for several")]
Standards = Annotated[list[Path] | None, _moved("standards; repeat it for their second file")]
Data = Annotated[Path | None, _moved("one table of both domains")]
TrackingUri = Annotated[
    str | None,
    typer.Option(
        metavar="URI", help="The search's MLflow server. A SQLite store is found without this."
    ),
]


def label(
    run: Folder,
    file: Annotated[
        Path | None, typer.Argument(metavar="FILE", help="A table of labels to learn from.")
    ] = None,
    ask: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Ask about the N rows most worth labelling."),
    ] = None,
    output: Output = None,
    new_classes: Annotated[
        bool, typer.Option("--new-classes", help="Learn classes in FILE that the source lacks.")
    ] = False,
    target: Target = None,
    source: Source = None,
    data: Data = None,
    standards: Standards = None,
    tracking_uri: TrackingUri = None,
    format: Annotated[str | None, explaining("format")] = None,
    delimiter: Annotated[str | None, explaining("delimiter")] = None,
    decimal: Annotated[str | None, explaining("decimal")] = None,
    encoding: Annotated[str | None, explaining("encoding")] = None,
    header_row: Annotated[str | None, explaining("header_row")] = None,
    sheet: Annotated[str | None, explaining("sheet")] = None,
) -> None:
    """Label a few target rows, and let the model learn from them.

    With --ask it gives questions to fill in. With FILE it learns from the answers. With neither it
    asks in the terminal.
    """
    problem, folder, file, output, reading = prepared(locals())

    from raydax.label import actions

    if ask:
        actions.ask(problem, folder, ask, output)
    elif file:
        actions.teach_file(problem, folder, file, reading, new_classes, tracking_uri)
    else:
        actions.ask_in_terminal(problem, folder, tracking_uri)


def prepared(
    flags: dict[str, Any],
) -> tuple["Problem", Path, Path | None, Path | None, dict[str, Any]]:
    """From checked flags: the search's problem and folder, FILE, --output, and how to read FILE."""
    reading = {k: v for k, v in flags.items() if k in ReadOptions.model_fields and v is not None}
    validated(ReadOptions, reading, "")
    run, file, output = (flags[k] and flags[k].expanduser() for k in ("run", "file", "output"))
    if file and flags["ask"]:
        raise InputError("give FILE or --ask, not both: first give the answers, then ask again")
    if output and not flags["ask"]:
        raise InputError("--output is for the questions of --ask N")
    for name in [] if file else [*reading, *(["new_classes"] if flags["new_classes"] else [])]:
        warn(f"--{name.replace('_', '-')} has no effect without FILE.")
    check_run(run, file)
    if output and output.is_dir():
        raise InputError(f"--output {output} is a folder; name a file, as in {output}/rows.xlsx")
    from raydax.io.files import check_path

    for path in filter(
        None, [file, flags["data"], *(flags["source"] or ()), *(flags["standards"] or ())]
    ):
        check_path(path.expanduser())
    signal.signal(signal.SIGTERM, signal.default_int_handler)

    from raydax.label.actions import picked
    from raydax.label.questions import check_output
    from raydax.search.teaching import reread

    check_output(output)
    folder, files = picked(search_folder(run), flags["target"] or [], file, reading)
    data = flags["data"]
    given = {"source": flags["source"] or [], "target": files, "data": [data] if data else []}
    given["standards"] = flags["standards"] or []
    moved = {role: [path.expanduser() for path in paths] for role, paths in given.items() if paths}
    problem = reread(folder, moved)
    if flags["tracking_uri"] and (flags["ask"] or problem.job.track == "off"):
        reason = "--ask changes nothing there" if flags["ask"] else "the search had --track off"
        warn(f"--tracking-uri has no effect: {reason}.")
    return problem, folder, file, output, reading


def main() -> None:
    run_command(label, "label", EXAMPLES)
