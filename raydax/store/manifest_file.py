"""Keeping search.yaml: with a checksum, and with a second copy that stands in for a damaged one."""

import functools
import hashlib
from pathlib import Path

import yaml

from raydax.errors import InputError
from raydax.io.writing import atomic_write, set_aside
from raydax.migrate.manifests import lifted_manifest
from raydax.store.manifest import FORMAT, Manifest
from raydax.store.owned import MANIFEST, PRIVATE


def _sealed(body: bytes) -> bytes:
    return b"checksum: sha256-%s\n%s" % (hashlib.sha256(body).hexdigest()[:32].encode(), body)


def _bytes(path: Path) -> bytes:
    """Git may have changed the line ends."""
    return path.read_bytes().replace(b"\r\n", b"\n") if path.is_file() else b""


@functools.lru_cache(4)  # a command reads it many times
def _mapping(text: bytes) -> dict:
    try:
        content = yaml.safe_load(text)
    except (yaml.YAMLError, ValueError, RecursionError):
        return {}
    return content if isinstance(content, dict) else {}


def _whole(text: bytes) -> Manifest | None:
    """None unless the checksum holds; or, where there is none, unless no part is missing."""
    content = lifted_manifest(_mapping(text))
    if "checksum" in content:
        if text != _sealed(text.partition(b"\n")[2]):
            return None
    elif not {"format", "packages"} <= content.keys() <= Manifest.model_fields.keys():
        return None
    try:
        manifest = Manifest.model_validate(content)
    except ValueError:
        return None
    named = {name for pair in manifest.pairs for name in pair}
    sound = manifest.format == FORMAT and manifest.methods and named <= manifest.domains.keys()
    return manifest if sound else None


def is_intact(folder: Path) -> bool:
    return _whole(_bytes(folder / MANIFEST)) is not None


def read_manifest(folder: Path) -> Manifest | None:
    """None if the folder holds no search."""
    path, copy = folder / MANIFEST, folder / PRIVATE / MANIFEST
    # After `rm OUT/*` the hidden copy is left, but no search is.
    if not (path.exists() or path.is_symlink() or (copy.exists() and (folder / "pairs").exists())):
        return None
    text = _bytes(path)
    if manifest := _whole(text) or _whole(_bytes(copy)):
        return manifest
    if isinstance(version := _mapping(text).get("format"), int) and version > FORMAT:
        raise InputError(f"{path} has format {version}; upgrade raydax to open it")
    # What follows the notes is only for the record, and the next command writes it anew.
    head, notes, _ = text.partition(b"\nnotes:")
    if notes and (manifest := _whole(head + b"\npackages: {}")):
        return manifest
    if not (folder / "batches").is_dir():
        raise InputError(f"{path} is damaged, or was not written by raydax; use another --out")
    raise InputError(
        f"{path} is damaged, but the finished batches can be kept. Restore it from a backup or "
        "from the report run in MLflow. Or run the command that made it, with the same version "
        "of raydax and its pairs in the same order, adding --time-limit 1 and another --out, and "
        f"copy that {MANIFEST} here."
    )


def write_manifest(folder: Path, manifest: Manifest) -> Path | None:
    """Returns where a damaged or edited search.yaml was put."""
    content = manifest.model_dump(mode="json")
    for name, method in manifest.methods.items():
        content["methods"][name]["space"] = method.space.as_written()
    text = yaml.safe_dump(content, sort_keys=False, allow_unicode=True, default_flow_style=None)
    path, sealed = folder / MANIFEST, _sealed(text.encode())
    atomic_write(folder / PRIVATE / MANIFEST, sealed)
    kept = set_aside(path) if path.exists() and not is_intact(folder) else None
    atomic_write(path, sealed)
    return kept
