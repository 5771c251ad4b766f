"""raydax COMMAND: the same as `python -m raydax.COMMAND`."""

import importlib
import os
import sys

from raydax import __version__
from raydax.cli.command import example_lines
from raydax.errors import as_called, did_you_mean

COMMANDS = {
    "search": "Find a model for a target without labels, or compare methods on a benchmark.",
    "predict": "Predict new rows with a search's model.",
    "transform": "Correct a target's rows to what the source would have measured.",
    "label": "Label a few target rows, and let the model learn from them.",
    "audit": "Measure the model on target rows drawn at random, with a guaranteed interval.",
    "report": "Rebuild a search's report and tables.",
}
OPTIONS = ("--version", "--help", "-h")
EXAMPLES = {
    "Learn from lab.csv, which has labels, to predict field.csv, which has none": (
        "search --source lab.csv --target field.csv --label species --out run"
    ),
    "Then predict another file from the field": "predict run new.csv",
    "See a command's own examples and options": "search --help",
}


def _usage() -> str:
    return (
        f"Usage: {as_called('[--version] COMMAND [--help] ...')}\n\n"
        "  Learn from labelled data (the source) to predict unlabelled data that was collected\n"
        "  under other conditions (the target).\n"
        + example_lines({why: as_called(line) for why, line in EXAMPLES.items()})
        + "\nCommands:"
        + "".join(f"\n  {name:11}{purpose}" for name, purpose in COMMANDS.items())
    )


def main() -> None:
    command = sys.argv[1] if len(sys.argv) > 1 else None
    if command in COMMANDS:
        # Users' own adapters and scores may be modules in the working folder.
        if not sys.flags.safe_path:
            sys.path.append(os.getcwd())
        del sys.argv[1]
        importlib.import_module(f"raydax.cli.{command}").main()
    elif command in OPTIONS:
        print(f"raydax {__version__}" if command == "--version" else _usage())
    else:
        print(_usage(), file=sys.stderr)
        if command:
            nearest = did_you_mean(command, [*COMMANDS, *OPTIONS])
            print(f"\nError: unknown command {command!r}.{nearest}", file=sys.stderr)
        sys.exit(2)


if __name__ == "__main__":
    main()
