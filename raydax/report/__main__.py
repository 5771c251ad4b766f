"""python -m raydax.report OUT"""

from pathlib import Path
from typing import Annotated

import typer

from raydax.command import run_command
from raydax.errors import InputError


def rebuild(out: Path) -> list[str]:
    """Rebuild the tables and the report from the records; return what the user should know.

    It takes no lock, since it only replaces whole files that derive from the records.
    """
    from raydax.data.writing import write_table
    from raydax.store.folder import Folder

    folder = Folder(out)
    search = folder.read()

    from raydax.report.build import write_report
    from raydax.report.tables import results_table, trials_table

    notices = [
        write_table(results_table(search), out / "results.csv"),
        write_table(trials_table(search), out / "trials.csv"),
    ]
    write_report(folder, search)
    return [notice for notice in notices if notice]


def main(
    out: Annotated[Path, typer.Argument(metavar="OUT", help="The --out folder of a search.")],
) -> None:
    """Rebuild the report, figures and tables of a finished, running or killed search."""
    out = out.expanduser()
    try:
        notices = rebuild(out)
    except OSError as error:
        place = error.filename2 or error.filename or out
        raise InputError(
            f"{place}: {error.strerror}; the report needs to read and write {out}"
        ) from error
    for notice in notices:
        typer.echo(notice, err=True)
    typer.echo(out / "report.html")


if __name__ == "__main__":
    run_command(main, "python -m raydax.report")
