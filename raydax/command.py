"""What the command lines share: errors in a line or two, and exit statuses."""

import functools
import sys
from collections.abc import Callable
from typing import Any

import typer

from raydax.errors import InputError, SearchError


def run_command(command: Callable[..., None], name: str) -> None:
    """Run a typer command, then exit: 0 if done, 2 for bad input, 1 for anything else."""

    @functools.wraps(command)
    def with_statuses(*args: Any, **flags: Any) -> None:
        try:
            command(*args, **flags)
        except (InputError, SearchError) as error:
            print(f"Error: {error}", file=sys.stderr)
            raise typer.Exit(2 if isinstance(error, InputError) else 1) from None
        except (KeyboardInterrupt, BrokenPipeError):
            raise typer.Exit(1) from None

    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
    app.command(context_settings={"help_option_names": ["-h", "--help"]})(with_statuses)
    app(prog_name=name)
