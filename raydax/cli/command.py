"""What the command lines share: their help, short errors and exit statuses."""

import atexit
import contextlib
import functools
import gc
import os
import sys
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, NoReturn

import typer
from typer.core import TyperCommand

from raydax.errors import (
    InputError,
    SearchError,
    as_called,
    check_installed_whole,
    did_you_mean,
    not_installed,
    printable,
    warn_of_repeats,
)
from raydax.spec.locations import search_folder
from raydax.spec.reading import ReadOptions


def reading_option(panel: str, name: str) -> Any:
    """The flag for one of the `ReadOptions`, listed in that panel of the help."""
    description = ReadOptions.model_fields[name].description
    return typer.Option(help=description, metavar="TEXT", rich_help_panel=panel)


def check_run(run: Path, file: Path | None = None) -> None:
    """The arguments RUN and FILE, before the slow imports."""
    if file and run.is_file() and file.is_dir():
        raise InputError(f"RUN and FILE seem to be swapped. Give the folder first: {file} {run}")
    if not (folder := search_folder(run)).is_dir():
        raise InputError(
            f"{folder} holds no search: there is no such folder. Give a search's --out."
        )


def example_lines(examples: Mapping[str, str]) -> str:
    """`examples` maps a purpose to its command, which stays on one line to be copied."""
    return "\nExamples:\n" + "".join(f"  # {why}\n  {line}\n" for why, line in examples.items())


class _Command(TyperCommand):
    """Plain help with the examples first, and each option under its `rich_help_panel`."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        formatter.write(self.epilog or "")
        groups: dict[str, list[tuple[str, str]]] = {}
        for parameter in self.get_params(ctx):
            usual = "Arguments" if parameter.param_type_name == "argument" else "Options"
            if record := parameter.get_help_record(ctx):
                title = getattr(parameter, "rich_help_panel", None) or usual
                # Typer would add an argument's Python type to its name.
                name = parameter.metavar if usual == "Arguments" else None
                groups.setdefault(title, []).append((name or record[0], record[1]))
        for title, records in groups.items():
            with formatter.section(title):
                formatter.write_dl(records, col_max=22)

    def format_epilog(self, ctx: Any, formatter: Any) -> None:
        """The examples have been written."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        warn_of_repeats(self._single_valued(ctx, args))
        return super().parse_args(ctx, args)

    def _single_valued(self, ctx: Any, args: list[str]) -> Iterator[str]:
        """Each mention of an option that takes one value. An unknown option is refused."""
        options = {n: p for p in self.get_params(ctx) for n in p.opts if n.startswith("-")}
        words = iter(args)
        while (word := next(words, "--")) != "--":
            name, has_value, _ = word.partition("=")
            if not name.startswith("-") or name == "-":
                continue
            if name not in options:
                ctx.fail(f"unknown option {name!r}.{did_you_mean(name, options)}")
            if not getattr(options[name], "is_flag", False):
                if not has_value:
                    next(words, None)
                if not options[name].multiple:
                    yield name


def run_command(
    command: Callable[..., None], name: str, examples: Mapping[str, str] | None = None
) -> None:
    """Run a typer command, then exit: 0 if done, 2 for bad input, 1 for anything else.

    `examples` maps a purpose to the arguments that serve it.
    """
    # Imports make a million objects that last, and collecting would walk them again and again.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    # An idle BLAS thread spins for 2 to this power of cycles, on a core that a worker wants.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "20")
    called = as_called(name)
    lines = {why: f"{called} {arguments}".strip() for why, arguments in (examples or {}).items()}

    @functools.wraps(command)
    def with_statuses(*args: Any, **flags: Any) -> None:
        if name not in ("predict", "transform"):
            check_installed_whole()
        try:
            command(*args, **flags)
        except KeyboardInterrupt:
            raise typer.Exit(1) from None

    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
    app.command(
        cls=_Command,
        epilog=example_lines(lines) if lines else None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )(with_statuses)
    try:
        try:
            app(prog_name=called)
        except SystemExit:
            if sys.stdout:
                sys.stdout.flush()  # at exit, its failure could not be explained
            raise
    except BrokenPipeError:
        _fail(1)
    except (InputError, SearchError) as error:
        _fail(2 if isinstance(error, InputError) else 1, str(error))
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        _fail(1, f"{place}{error.strerror or error}")
    except ModuleNotFoundError as error:
        _fail(1, f"{called} {not_installed(error)}")
    except MemoryError as error:
        _fail(1, f"out of memory. {error}".strip())


def _fail(status: int, message: str | None = None) -> NoReturn:
    if message:
        with contextlib.suppress(OSError):
            print(printable(f"Error: {message}"), file=sys.stderr)
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:  # Python would try again at exit, and complain
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    sys.exit(status)
