"""python -m raydax.transform RUN FILE. It reads FILE as `predict` does, with the same options."""

import functools
from typing import Any

from raydax.cli.command import run_command
from raydax.cli.predict import predict, write_rows

EXAMPLES = {
    "Print new.csv as the source of the search in the folder run would have it": "run new.csv",
    "Save that in a file, for a model of your own": "run new.csv --output corrected.csv",
}


@functools.wraps(predict, assigned=["__annotations__"])
def transform(**flags: Any) -> None:
    """Print a target's rows as CSV, corrected to the source's columns and units.

    Only numbers change, and each row is corrected by itself.
    """
    write_rows(flags, corrected=True)


def main() -> None:
    run_command(transform, "transform", EXAMPLES)
