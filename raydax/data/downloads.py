"""Finding a benchmark's files, and downloading those that are missing."""

import hashlib
import os
import sys
from dataclasses import dataclass
from pathlib import Path

from raydax.errors import InputError


@dataclass(frozen=True)
class Archive:
    """Where a benchmark's files are published, their SHA-256 by name, and their terms of use."""

    url: str
    checksums: dict[str, str]
    terms: str = ""


def data_folder(data_dir: Path | None) -> Path:
    """The folder given, else RAYDAX_DATA, else the user's cache folder."""
    chosen = data_dir or os.environ.get("RAYDAX_DATA")
    if chosen:
        return Path(chosen).expanduser()
    import pooch

    return Path(pooch.os_cache("raydax"))


def fetch(archive: Archive, name: str, folder: Path) -> Path:
    """The checked file `folder/name`. A file that is there is never replaced."""
    path = folder / name
    try:
        digest = hashlib.sha256(path.read_bytes()).hexdigest()
    except FileNotFoundError:
        _download(archive, path)
        return path
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Choose another --data-dir.") from error
    if digest != archive.checksums[name]:
        raise InputError(
            f"{path} is not the published file: its SHA-256 differs.\n"
            f"Remove it to have it downloaded, or replace it with {archive.url}{name}"
        )
    return path


def _download(archive: Archive, path: Path) -> None:
    import pooch

    url = archive.url + path.name
    print(f"Downloading {path.name} to {path.parent}. {archive.terms}".strip(), file=sys.stderr)
    logger = pooch.get_logger()
    level = logger.level
    logger.setLevel("WARNING")
    try:
        pooch.retrieve(
            url,
            f"sha256:{archive.checksums[path.name]}",
            fname=path.name,
            path=path.parent,
            progressbar=sys.stderr.isatty(),
        )
    except (OSError, ValueError) as error:
        raise InputError(
            f"Could not download {path.name} ({_cause(error)}).\n"
            f"Save {url} as {path}, or name the folder that has it with --data-dir."
        ) from error
    finally:
        logger.setLevel(level)


def _cause(error: Exception) -> str:
    response = getattr(error, "response", None)
    if response is not None:
        return f"the server answered {response.status_code}"
    if isinstance(error, PermissionError):
        return "the folder is not writable"
    if isinstance(error, OSError):
        return error.strerror or "no connection"
    return "what arrived has another SHA-256"
