"""The folder's binary files: .npz archives of arrays with a JSON header, and no pickle."""

import hashlib
import io
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import TypeAdapter

from raydax.choosing.selection import Choice
from raydax.io.writing import atomic_write
from raydax.migrate.folders import is_whole_without_seal
from raydax.trials.grading import Truth
from raydax.trials.pair import Pair
from raydax.trials.records import Trial

TRIAL_FIELDS = ("number", "setting", "scores", "seconds", "dim_used", "reason")
SCORE_FIELDS = ("source_scores", "target_scores", "calibration", "held_out")
PAIR_ARRAYS = ("source_labels", "target_rows", "classes", "source_rows", "source_weights")
# Part of the format: batch b holds the trials numbered 4b to 4b + 3.
BATCH_SIZE = 4
# A zip's own checksums leave out its directory, so its comment is a digest of all before it.
_SEAL_BYTES = 64
_CHOICE = TypeAdapter(Choice)


def batch_name(method: str, pair: int, trial: int) -> str:
    return f"batches/{method}/{pair}/{trial // BATCH_SIZE:05}.npz"


def _sealed(content: bytes) -> bytes:
    return content + hashlib.sha256(content).hexdigest().encode()


def write_archive(path: Path, header: Any, arrays: dict[str, Any]) -> None:
    content = io.BytesIO()
    np.savez_compressed(content, header=json.dumps(header).encode(), **arrays)
    path.parent.mkdir(parents=True, exist_ok=True)
    # A zip's last two bytes are the length of its comment.
    atomic_write(path, _sealed(content.getvalue()[:-2] + _SEAL_BYTES.to_bytes(2, "little")))


def read_archive(path: Path) -> tuple[Any, dict[str, np.ndarray]] | None:
    """The header and the arrays; None if the file is missing, cut short or fails its checksums."""
    try:
        content = path.read_bytes()
    except FileNotFoundError:
        return None
    try:
        if content != _sealed(content[:-_SEAL_BYTES]) and not is_whole_without_seal(content):
            return None
        arrays = dict(np.load(io.BytesIO(content), allow_pickle=False))
        return json.loads(arrays.pop("header").item()), arrays
    except MemoryError:
        raise
    # zipfile and its decompressors have errors of many types for a damaged file.
    except Exception:
        return None


def write_batch(path: Path, trials: Sequence[Trial]) -> None:
    header = [{name: getattr(trial, name) for name in TRIAL_FIELDS} for trial in trials]
    complete = [trial for trial in trials if trial.complete]
    arrays = {"predictions": np.array([trial.predictions for trial in complete])}
    for name in SCORE_FIELDS:
        own = {f"{name} {t.number}": a for t in complete if (a := getattr(t, name)) is not None}
        # Each member of a zip costs time, so they are stacked where they can be.
        alike = len(own) == len(complete) and len({(a.shape, a.dtype) for a in own.values()}) == 1
        arrays |= {name: np.stack(list(own.values()))} if alike else own
    write_archive(path, header, arrays)


def read_batch(path: Path) -> list[Trial]:
    """The batch's trials; none if it is damaged, so that they are computed again."""
    if (archive := read_archive(path)) is None:
        return []
    header, arrays = archive
    for place, fields in enumerate(fields for fields in header if not fields["reason"]):
        for name in ("predictions", *SCORE_FIELDS):
            own = arrays.get(f"{name} {fields['number']}")
            fields[name] = arrays[name][place] if name in arrays else own
    return [Trial(**fields) for fields in header]


def write_pair(path: Path, pair: Pair) -> None:
    arrays = {name: array for name in PAIR_ARRAYS if (array := getattr(pair, name)) is not None}
    if pair.truth is not None:
        arrays |= {"truth": pair.truth.values, "known": pair.truth.known}
    metric = [pair.metric_name] if pair.metric_name else []
    write_archive(path, [pair.source, pair.target, *metric], arrays)


def read_pair(path: Path) -> Pair | None:
    if (archive := read_archive(path)) is None:
        return None
    (source, target, *metric), arrays = archive
    truth = Truth(arrays["truth"], arrays["known"]) if "truth" in arrays else None
    fields: dict[str, Any] = {name: arrays.get(name) for name in PAIR_ARRAYS}
    return Pair(source, target, truth=truth, metric_name=next(iter(metric), None), **fields)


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
    """It is kept beside the batches, so that reading them never chooses again."""
    write_archive(path, {"covers": covered, "choice": _CHOICE.dump_python(choice)}, {})


def read_choice(path: Path) -> tuple[str, Choice] | None:
    """Its `coverage`, and the choice; None if the file is missing or damaged."""
    if (archive := read_archive(path)) is None:
        return None
    return archive[0]["covers"], as_choice(archive[0]["choice"])
