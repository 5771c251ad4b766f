"""python -m raydax.predict RUN FILE"""

import functools
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from raydax.cli.command import check_run, reading_option, run_command
from raydax.errors import printable
from raydax.spec.files import validated
from raydax.spec.job import Job
from raydax.spec.reading import ReadOptions

EXAMPLES = {
    "Print predictions for new.csv, by the model of the search in the folder run": "run new.csv",
    "Save them in a file": "run new.csv --output predictions.csv",
    "Use the model of the target north, one of several": "run new.csv --target north",
}


_reading = functools.partial(
    reading_option, "If FILE is written differently from the search's files"
)


def predict(
    out: Annotated[Path, typer.Argument(metavar="RUN", help="The folder of a search.")],
    file: Annotated[Path, typer.Argument(metavar="FILE", help="New rows of the target's kind.")],
    target: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Whose model to use, if the search had several targets."),
    ] = None,
    output: Annotated[
        Path | None, typer.Option(metavar="PATH", help="Write this CSV file instead of printing.")
    ] = None,
    trust: Annotated[
        list[str] | None,
        typer.Option(metavar="TYPE", help="A type in the model that you vouch for."),
    ] = None,
    missing: Annotated[list[str] | None, _reading("missing")] = None,
    rename: Annotated[list[str] | None, _reading("rename")] = None,
    format: Annotated[str | None, _reading("format")] = None,
    delimiter: Annotated[str | None, _reading("delimiter")] = None,
    decimal: Annotated[str | None, _reading("decimal")] = None,
    encoding: Annotated[str | None, _reading("encoding")] = None,
    header_row: Annotated[str | None, _reading("header_row")] = None,
    sheet: Annotated[str | None, _reading("sheet")] = None,
    features_key: Annotated[str | None, _reading("features_key")] = None,
    samples_in: Annotated[str | None, _reading("samples_in")] = None,
) -> None:
    """Print CSV predictions for new rows. The file is read as the search's files were."""
    write_rows(locals(), corrected=False)


def write_rows(flags: dict[str, Any], corrected: bool) -> None:
    """The predictions, or else the corrected rows, from the flags of `predict`."""
    changes = {k: v for k, v in flags.items() if k in ReadOptions.model_fields and v is not None}
    if rename := flags["rename"]:  # as in a search: a comma list, or the flag repeated
        changes["rename"] = Job(rename=rename[0] if len(rename) == 1 else rename).rename
    validated(ReadOptions, changes, "")
    out, file, output, trust, target = (
        flags[k] for k in ("out", "file", "output", "trust", "target")
    )
    check_run(out, file)
    from raydax.predict.files import predict_file

    remarks = predict_file(out, file, output, changes, trust or (), target, corrected)
    for kind, texts in (("Note", remarks.notes), ("Warning", remarks.warnings)):
        for text in texts:
            print(printable(f"{kind}: {text}"), file=sys.stderr)


def main() -> None:
    run_command(predict, "predict", EXAMPLES)
