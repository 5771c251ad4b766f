"""The errors that raydax reports to its user without a traceback."""

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """Bad input. The message names the place, the cause and the remedy; the exit status is 2."""


class SearchError(RuntimeError):
    """The input was fine but the search could not go on; the exit status is 1."""


def unknown_name(kind: str, name: object, valid: Iterable[str], where: str = "") -> InputError:
    """The error for a misspelt name, with the nearest valid one."""
    names = {known.casefold(): known for known in valid}
    nearest = difflib.get_close_matches(str(name).casefold(), names, n=1, cutoff=0.0)
    message = f"{where}{': ' if where else ''}unknown {kind} {name!r}."
    if nearest:
        message += f" Did you mean {names[nearest[0]]!r}?"
    if 1 < len(names) <= 12:
        message += f" Valid: {', '.join(names.values())}."
    return InputError(message)
