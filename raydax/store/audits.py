"""A folder's audits. Nothing can rebuild them, and MLflow never gets them."""

from collections.abc import Sequence
from pathlib import Path

import pydantic

from raydax.assessment.draws import AuditRecord
from raydax.errors import InputError
from raydax.io.writing import atomic_write
from raydax.store.manifest import Manifest
from raydax.store.owned import AUDITS


class _File(pydantic.BaseModel):
    """target: the fingerprint of its rows, which are counted from 0."""

    target: str
    audits: list[AuditRecord]


def read_audits(folder: Path, manifest: Manifest) -> Sequence[AuditRecord]:
    if not (manifest.own_data and (path := folder / AUDITS).exists()):
        return ()
    try:
        stored = _File.model_validate_json(path.read_bytes())
    except pydantic.ValidationError as error:
        cause = error.errors()[0]["msg"]
        raise InputError(f"{path} is damaged ({cause}). Restore it, or move it away.") from None
    if stored.target != manifest.domains["target"].features:
        raise InputError(f"{path} holds the audits of another target. Move it away.")
    return stored.audits


def write_audits(folder: Path, manifest: Manifest, audits: Sequence[AuditRecord]) -> None:
    stored = _File(target=manifest.domains["target"].features, audits=list(audits))
    atomic_write(folder / AUDITS, stored.model_dump_json().encode())
