"""python -m raydax.search. Its flags are the fields of `Job`."""

import inspect
import signal
from itertools import chain
from pathlib import Path
from typing import Annotated, Any, Literal, get_args, get_origin

import typer

from raydax.cli.command import run_command
from raydax.errors import InputError
from raydax.io.formats import ALL_FORMATS, PACKED
from raydax.search import run
from raydax.spec.job import Job
from raydax.spec.reading import ReadOptions

GROUPS = {
    "Most searches need only these": (
        *("source", "target", "label", "id", "ignore", "group", "task", "metric"),
        *("methods", "trials", "time_limit", "out"),
    ),
    "More about your own data": ("domain", "weight"),
    "Pictures and text": ("images", "text", "image_model", "text_model"),
    "Another instrument": ("standards", "rename"),
    "A benchmark": ("data", "data_dir", "pairs", "protocol", "splits", "per_class"),
    "How to search": ("objective", "sampler", "folds", "scope", "seed"),
    "Results": ("incumbent", "reference", "track", "track_examples", "tracking_uri", "experiment"),
    "Machines": ("workers", "address", "trial_timeout"),
    "If a file needs explaining": tuple(ReadOptions.model_fields),
    "Options": tuple(Job.model_fields),
}
EXAMPLES = {
    "Learn from lab.csv, which has labels, to predict field.csv, which has none": (
        "--source lab.csv --target field.csv --label species --out run"
    ),
    "The same, from one table whose column `site` tells them apart": (
        "--data all.csv --domain site --source lab --target field --label species"
    ),
    "Learn from pictures in a folder for each class, to predict another folder": (
        "--source lab/ --target field/ --out run"
    ),
    "Compare the usual methods on a benchmark that needs no download": "",
    "Compare three methods on two of its pairs, and test them against coral": (
        "--methods coral,dip,gca1 --pairs blur:glare,bold:grain --reference coral"
    ),
}
_DATA_SUFFIXES = {*ALL_FORMATS, *PACKED} - {".txt"}


def _metavar(annotation: Any) -> str:
    kinds = [annotation, *get_args(annotation)]
    if literal := next((kind for kind in kinds if get_origin(kind) is Literal), None):
        return "|".join(get_args(literal))
    if get_origin(annotation) is list:
        return "A,B"
    return "PATH" if Path in kinds else "N" if int in kinds or float in kinds else "TEXT"


def _flag(name: str) -> inspect.Parameter:
    """Flags stay text here, so that `Job` checks them just as it checks a job file."""
    field = Job.model_fields[name]
    default = (
        ""
        if field.default in (None, []) or field.default is False
        else f" Default: {field.default}."
    )
    option = typer.Option(
        f"--{name.replace('_', '-')}",
        help=f"{field.description}{default}",
        metavar=_metavar(field.annotation),
        show_default=False,
        rich_help_panel=next(title for title, names in GROUPS.items() if name in names),
    )
    repeats = list in map(get_origin, [field.annotation, *get_args(field.annotation)])
    kind: Any = (
        list[str] | None if repeats else bool | None if field.annotation is bool else str | None
    )
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[kind, option]
    )


def _job_file(arguments: list[Path]) -> Path | None:
    """The shell makes arguments of all but the first file in `--target fields/*.csv`."""
    for folder in filter(Path.is_dir, arguments):
        raise InputError(
            f"{folder} is a folder, and follows no option. Give it as --source, --target, --data "
            "or --out; or name a job file in it."
        )
    if strays := [p for p in arguments if p.suffix.lower() in _DATA_SUFFIXES] or arguments[1:]:
        raise InputError(
            f"{strays[0]} follows no option, and only one job file may. Each data file needs its "
            "own --source or --target, and the two of --standards a comma between them."
        )
    return next(iter(arguments), None)


def search(job_file: list[Path] | None = None, **flags: Any) -> None:
    """Try ways to adapt from a labelled source to a target, and choose without target labels.

    Run the same command again to resume a search, or with more trials, methods or pairs to
    continue it.
    """
    # A list is `--methods a,b`, or the flag repeated, which lets an item hold a comma.
    given = {k: v[0] if isinstance(v, list) and len(v) == 1 else v for k, v in flags.items()}
    if run(job=_job_file(job_file or []), **given).failed:
        raise typer.Exit(1)


def main() -> None:
    argument = typer.Argument(
        metavar="JOB.yaml",
        help="Options kept in a file, as in `trials: 20`. The command line overrides them.",
    )
    first = inspect.Parameter(
        "job_file",
        inspect.Parameter.POSITIONAL_OR_KEYWORD,
        default=None,
        annotation=Annotated[list[Path] | None, argument],
    )
    parameters = [first, *map(_flag, dict.fromkeys(chain(*GROUPS.values())))]
    search.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    search.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    run_command(search, "search", EXAMPLES)
