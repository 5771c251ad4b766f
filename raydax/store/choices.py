"""A study's choice, kept beside its batches so that reading them never chooses again."""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from raydax.choosing.selection import Choice
from raydax.store.archives import read_archive, write_archive
from raydax.trials.records import Trial

_CHOICE = TypeAdapter(Choice)


def choice_name(method: str, pair: int) -> str:
    """Pairs that share their settings share the choice of pair 0."""
    return f"batches/{method}/{pair}/choice.npz"


def coverage(trials: Sequence[Trial]) -> str:
    """Tells which trials were chosen among. One that is computed again counts as the same."""
    named = [(trial.number, trial.setting) for trial in trials]
    return hashlib.sha256(json.dumps(named, sort_keys=True).encode()).hexdigest()[:16]


def as_choice(fields: dict[str, Any]) -> Choice:
    return _CHOICE.validate_python(fields)


def write_choice(path: Path, covered: str, choice: Choice) -> None:
    write_archive(path, {"covers": covered, "choice": _CHOICE.dump_python(choice)}, {})


def read_choice(path: Path) -> tuple[str, Choice] | None:
    """Its `coverage`, and the choice; None if the file is missing or damaged."""
    if (archive := read_archive(path)) is None:
        return None
    return archive[0]["covers"], as_choice(archive[0]["choice"])
