"""python -m raydax.report RUN"""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from raydax.cli.command import check_run, run_command
from raydax.errors import InputError, as_called
from raydax.spec.job import check_reference
from raydax.spec.locations import search_folder
from raydax.spec.space import method_name

EXAMPLES = {
    "Rebuild run/report.html, and the tables beside it": "run",
    "The same, with every method tested against coral": "run --reference coral",
}


def rebuild(out: Path, reference: str | None = None) -> list[str]:
    """Rebuild the tables and the report from the records; return what the user should know.

    It takes no lock, since it only replaces whole files that derive from the records.
    """
    from raydax.store.folder import Folder

    folder = Folder(out)
    if reference:
        check_reference(reference := method_name(reference), list(folder.manifest().methods))
    search = folder.read()
    if reference:
        search.manifest.job["reference"] = reference

    from raydax.report.build import write_report, write_tables

    write_tables(folder, search)
    write_report(folder, search)
    if search.unlearnt:
        again = f"{as_called('label')} {shlex.quote(str(out))}"
        folder.notices.append(
            f"The model has not learnt the latest labels. Run `{again}` and type stop."
        )
    return [*search.damage, *folder.notices]


def report(
    out: Annotated[Path, typer.Argument(metavar="RUN", help="The --out folder of a search.")],
    reference: Annotated[
        str | None,
        typer.Option(
            metavar="METHOD",
            help="The method that the others are tested against. Default: the search's own.",
        ),
    ] = None,
) -> None:
    """Rebuild the report, figures and tables of a finished, running or killed search."""
    check_run(out.expanduser())
    from raydax.report.targets import rebuild_all

    out = search_folder(out.expanduser())
    try:
        page, notices = rebuild_all(out, lambda folder: rebuild(folder, reference))
    except OSError as error:
        place = error.filename2 or error.filename or out
        raise InputError(
            f"{place}: {error.strerror}; the report needs to read and write {out}"
        ) from error
    for notice in notices:
        typer.echo(notice, err=True)
    typer.echo(page)


def main() -> None:
    run_command(report, "report", EXAMPLES)
