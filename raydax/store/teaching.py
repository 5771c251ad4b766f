"""A folder's taught labels and audits, and what was derived from the labels.

Nothing can rebuild the answers that people gave, and MLflow never gets them.
"""

import json
import os
import re
import shlex
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pydantic

from raydax.assessment.draws import AuditRecord
from raydax.errors import InputError
from raydax.io.writing import atomic_write
from raydax.store.archives import read_archive, read_pair, write_archive
from raydax.store.manifest import Manifest, read_manifest
from raydax.store.owned import AUDITS, PRIVATE, TAUGHT_LABELS
from raydax.teaching.answers import NO_ROWS, Labels, TaughtSelection, digest_of
from raydax.teaching.correction import Correction
from raydax.trials.grading import Truth
from raydax.trials.pair import Pair
from raydax.trials.records import Prediction

DERIVED = f"{PRIVATE}/teaching.npz"
LAST_SAVED = f"{PRIVATE}/{TAUGHT_LABELS}"
# Exists while the outputs are written anew, when some may be old and others new.
UNSETTLED = f"{PRIVATE}/unsettled"
_BY_ROW, _NEW, _FURTHER = "labels by row", "new classes", "further rows"


def _parsed(path: Path, folder: Path, manifest: Manifest) -> tuple[Labels, np.ndarray]:
    """People edit this file, so each slip is refused with its line."""
    text, target = path.read_text("utf-8-sig", "replace"), manifest.domains["target"]

    def refusal(line: int, problem: str) -> InputError:
        saved = f", or copy {folder / LAST_SAVED} over it" if (folder / LAST_SAVED).exists() else ""
        return InputError(f"{path}, line {line}: {problem}. Correct it{saved}.")

    def line_of(key: str) -> int:
        found = [*re.finditer(rf'"{re.escape(key)}"\s*:', text)]
        return text.count("\n", 0, found[-1].start()) + 1 if found else 1

    def once_each(entries: list[tuple[str, Any]]) -> dict[str, Any]:
        for key, count in Counter(key for key, _ in entries).items():
            if count > 1:
                raise refusal(line_of(key), f"{key!r} comes twice")
        return dict(entries)

    try:
        content = json.loads(text, object_pairs_hook=once_each)
    except json.JSONDecodeError as error:
        raise refusal(error.lineno, f"{error.msg} here, or at the end of the line above") from None
    if not isinstance(content, dict) or not isinstance(by_row := content.get(_BY_ROW), dict):
        raise refusal(1, f"it has no {_BY_ROW!r}")
    for key in content.keys() - {"target", _BY_ROW, _NEW, _FURTHER}:
        raise refusal(line_of(key), f"{key!r} does not belong here")
    if content.get("target") != target.features:
        raise InputError(
            f"{path} holds the labels of another target. Move it away, and teach them again."
        )
    pair = read_pair(folder / "pairs" / "0.npz")
    new = content.get(_NEW, [*by_row.values()])
    try:
        rows = content.get(_FURTHER, [])
        further = np.array([row.split() for row in rows], float).reshape(len(rows), target.columns)
        np.asarray_chkfinite(further)
    except (AttributeError, TypeError, ValueError):
        raise refusal(line_of(_FURTHER), f"{_FURTHER!r} are not as raydax wrote them") from None
    size = target.rows + len(further)
    for row, label in by_row.items():
        if not (re.fullmatch("[1-9][0-9]{0,17}", row) and int(row) <= size):
            raise refusal(line_of(row), f"{row!r} is no row of the target: 1 to {size}")
        if pair and (problem := _fault(label, pair, new if isinstance(new, list) else [])):
            raise refusal(line_of(row), f"{label!r} {problem}")
    return {int(row) - 1: label for row, label in by_row.items()}, further


def _fault(label: Any, pair: Pair, new: list[Any]) -> str | None:
    if pair.classes is None:
        outputs = pair.source_labels.shape[1]
        numbers = isinstance(label, list) and all(type(value) in (int, float) for value in label)
        fits = numbers and len(label) == outputs and np.isfinite(label).all()
        return None if fits else f"should be numbers in brackets, as in {[1.5] * outputs}"
    if isinstance(label, str | int | float) and label in [*pair.classes.tolist(), *new]:
        return None
    return f"is no class of the source, and is not listed under {_NEW!r}"


def read_labels(folder: Path, manifest: Manifest) -> Labels:
    return read_taught(folder, manifest)[0]


def read_taught(folder: Path, manifest: Manifest) -> tuple[Labels, np.ndarray]:
    """The labels, and the features of the further rows that they may be of.

    A second copy stands in for a file that was cut short. Removing it withdraws every label.
    """
    path, copy = folder / TAUGHT_LABELS, folder / LAST_SAVED
    if not (manifest.own_data and path.exists()):
        return {}, NO_ROWS
    cut = copy.exists() and copy.read_bytes().startswith(path.read_bytes().rstrip(b"\0"))
    return _parsed(copy if cut else path, folder, manifest)


def write_labels(folder: Path, manifest: Manifest, labels: Labels, further: np.ndarray) -> None:
    """All of them or none, and on the disk before this returns."""
    content: dict[str, Any] = {"target": manifest.domains["target"].features}
    if (pair := read_pair(folder / "pairs" / "0.npz")) and pair.classes is not None:
        content[_NEW] = sorted(set(labels.values()) - set(pair.classes.tolist()))
    content[_BY_ROW] = {row + 1: labels[row] for row in sorted(labels)}
    if len(further):
        content[_FURTHER] = [" ".join(map(repr, row)) for row in further.tolist()]
    (folder / PRIVATE).mkdir(exist_ok=True)
    for name in (TAUGHT_LABELS, LAST_SAVED):
        atomic_write(folder / name, json.dumps(content, indent=1, ensure_ascii=False).encode())
    listing = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(listing)
    finally:
        os.close(listing)


def is_unlearnt(folder: Path, taught: TaughtSelection | None, labels: Labels) -> bool:
    """Whether any output may lag behind the saved labels."""
    learnt = taught.digest if taught else digest_of({})
    return learnt != digest_of(labels) or (folder / UNSETTLED).exists()


def check_learnt(folder: Path, correction: Correction | None) -> None:
    """Refuse a model, by its `correction`, that has not learnt the labels saved in its folder."""
    if not any((folder / name).exists() for name in (TAUGHT_LABELS, LAST_SAVED)):
        return  # as in MLflow's copy of the folder, which never has them
    labels = read_labels(folder, manifest) if (manifest := read_manifest(folder)) else None
    if labels is not None and digest_of(labels) != (
        correction.digest if correction else digest_of({})
    ):
        raise InputError(
            f"The model in {folder} has not learnt the labels that are saved there. Run "
            f"`raydax label {shlex.quote(str(folder))}` and type stop."
        )


def write_derived(folder: Path, questions: np.ndarray, taught: TaughtSelection | None) -> None:
    """What the report needs, since it is rebuilt without the data."""
    arrays: dict[str, Any] = {"questions": questions}
    if taught:
        arrays |= {"rows": taught.rows, "classes": taught.pair.classes, **vars(taught.prediction)}
        if truth := taught.pair.truth:
            arrays |= {"truth": truth.values, "known": truth.known}
    present = {name: array for name, array in arrays.items() if array is not None}
    write_archive(folder / DERIVED, {"digest": taught and taught.digest}, present)


def read_derived(folder: Path, pair: Pair) -> tuple[np.ndarray, TaughtSelection | None]:
    """The rows worth labelling, and the taught selection, as of the last command that ended."""
    header, arrays = read_archive(folder / DERIVED) or ({}, {"questions": np.arange(0)})
    questions = arrays.pop("questions")
    if not header.get("digest"):
        return questions, None
    truth = Truth(arrays.pop("truth"), arrays.pop("known")) if "truth" in arrays else None
    rows, pair = arrays.pop("rows"), replace(pair, classes=arrays.pop("classes", None), truth=truth)
    return questions, TaughtSelection(rows, header["digest"], pair, Prediction(**arrays))


class _AuditsFile(pydantic.BaseModel):
    """target: the fingerprint of its rows, which are counted from 0."""

    target: str
    audits: list[AuditRecord]


def read_audits(folder: Path, manifest: Manifest) -> Sequence[AuditRecord]:
    if not (manifest.own_data and (path := folder / AUDITS).exists()):
        return ()
    try:
        stored = _AuditsFile.model_validate_json(path.read_bytes())
    except pydantic.ValidationError as error:
        cause = error.errors()[0]["msg"]
        raise InputError(f"{path} is damaged ({cause}). Restore it, or move it away.") from None
    if stored.target != manifest.domains["target"].features:
        raise InputError(f"{path} holds the audits of another target. Move it away.")
    return stored.audits


def write_audits(folder: Path, manifest: Manifest, audits: Sequence[AuditRecord]) -> None:
    stored = _AuditsFile(target=manifest.domains["target"].features, audits=list(audits))
    atomic_write(folder / AUDITS, stored.model_dump_json().encode())
