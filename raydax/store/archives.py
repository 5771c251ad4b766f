"""The folder's binary files: .npz archives of arrays with a JSON header, and no pickle."""

import io
import json
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from raydax.data.writing import atomic_write
from raydax.evaluation.grading import Truth
from raydax.evaluation.outcome import Pair
from raydax.evaluation.records import Trial

TRIAL_FIELDS = ("number", "setting", "scores", "seconds", "dim_used", "reason")


def write_archive(path: Path, header: Any, arrays: dict[str, Any]) -> None:
    content = io.BytesIO()
    np.savez_compressed(content, header=np.array(json.dumps(header).encode()), **arrays)
    path.parent.mkdir(parents=True, exist_ok=True)
    atomic_write(path, content.getvalue())


def read_archive(path: Path) -> tuple[Any, dict[str, np.ndarray]] | None:
    """The header and the arrays; None if the file is missing, cut short or fails its checksums."""
    try:
        with np.load(io.BytesIO(path.read_bytes())) as archive:
            arrays = dict(archive)
        return json.loads(arrays.pop("header").item()), arrays
    except (FileNotFoundError, zipfile.BadZipFile, zlib.error, EOFError, ValueError, KeyError):
        return None


def write_batch(path: Path, trials: Sequence[Trial]) -> None:
    header = [{name: getattr(trial, name) for name in TRIAL_FIELDS} for trial in trials]
    complete = [trial.predictions for trial in trials if trial.complete]
    write_archive(path, header, {"predictions": np.array(complete)})


def read_batch(path: Path) -> list[Trial]:
    """The batch's trials; none if it is damaged, so that they are computed again."""
    if (archive := read_archive(path)) is None:
        return []
    predictions = iter(archive[1]["predictions"])
    return [
        Trial(**fields) if fields["reason"] else Trial(**fields, predictions=next(predictions))
        for fields in archive[0]
    ]


def write_pair(path: Path, pair: Pair) -> None:
    arrays = {"source_labels": pair.source_labels, "target_rows": pair.target_rows}
    if pair.classes is not None:
        arrays["classes"] = pair.classes
    if pair.truth is not None:
        arrays |= {"truth": pair.truth.values, "known": pair.truth.known}
    write_archive(path, [pair.source, pair.target], arrays)


def read_pair(path: Path) -> Pair | None:
    if (archive := read_archive(path)) is None:
        return None
    (source, target), arrays = archive
    truth = Truth(arrays["truth"], arrays["known"]) if "truth" in arrays else None
    labels, rows = arrays["source_labels"], arrays["target_rows"]
    return Pair(source, target, labels, arrays.get("classes"), rows, truth)
