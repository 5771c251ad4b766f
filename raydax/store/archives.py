"""The folder's binary files: .npz archives of arrays with a JSON header, and no pickle."""

import functools
import hashlib
import io
import json
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from raydax.io.writing import atomic_write
from raydax.migrate.archives import is_whole_without_seal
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


def batch_name(method: str, pair: int, trial: int) -> str:
    return f"batches/{method}/{pair}/{trial // BATCH_SIZE:05}.npz"


def _sealed(content: bytes) -> bytes:
    return content + hashlib.sha256(content).hexdigest().encode()


def write_archive(path: Path, header: Any, arrays: dict[str, Any]) -> None:
    content = io.BytesIO()
    # As np.savez_compressed, whose level takes much longer and saves little on scores.
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, array in {"header": json.dumps(header).encode(), **arrays}.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array)
    path.parent.mkdir(parents=True, exist_ok=True)
    # A zip's last two bytes are the length of its comment.
    atomic_write(path, _sealed(content.getvalue()[:-2] + _SEAL_BYTES.to_bytes(2, "little")))


@functools.lru_cache(1024)
def _layout(header: bytes) -> tuple[tuple[int, ...], bool, np.dtype]:
    """Arrays have few layouts. `np.load` parses each anew, and takes three times as long."""
    content = io.BytesIO(header)
    np.lib.format.read_magic(content)
    return np.lib.format.read_array_header_1_0(content)


def _array(member: bytes) -> np.ndarray:
    """From an .npy file. Its header ends at the first line break after the bytes of its length."""
    start = member.index(b"\n", 10) + 1
    shape, by_column, dtype = _layout(member[:start])
    values = np.frombuffer(bytearray(member[start:]), dtype)
    return values.reshape(shape, order="F" if by_column else "C")


def read_archive(path: Path) -> tuple[Any, dict[str, np.ndarray]] | None:
    """The header and the arrays; None if the file is missing, cut short or fails its checksums."""
    try:
        content = path.read_bytes()
    except FileNotFoundError:
        return None
    try:
        if content != _sealed(content[:-_SEAL_BYTES]) and not is_whole_without_seal(content):
            return None
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            members = {name: archive.read(name) for name in archive.namelist()}
        arrays = {n.removesuffix(".npy"): _array(m) for n, m in members.items()}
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
