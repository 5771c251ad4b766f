"""Keeping results out of the temporary folder in which `ray job submit` runs a job."""

import os
from pathlib import Path

from raydax.errors import InputError

SQLITE = "sqlite:///"


def is_temporary_copy(path: Path) -> bool:
    """Whether this lies in a working folder that Ray unpacked, and will delete."""
    return {"runtime_resources", "working_dir_files"} <= set(path.resolve().parts)


def lasting(path: Path) -> Path:
    """`path`; or under a job, for a relative one, the same path in RAYDAX_HOME or ~/raydax."""
    if is_temporary_copy(Path.cwd()) and not path.is_absolute():
        path = Path(os.environ.get("RAYDAX_HOME") or "~/raydax").expanduser() / path
    if is_temporary_copy(path):
        raise InputError(f"{path} is in Ray's temporary folder; give an absolute path elsewhere")
    return path


def lasting_tracking_uri(uri: str | None) -> str | None:
    """The tracking URI, with a SQLite file moved to a lasting place under a job."""
    if not is_temporary_copy(Path.cwd()):
        return uri
    uri = uri or os.environ.get("MLFLOW_TRACKING_URI") or f"{SQLITE}mlflow.db"
    if uri.startswith(SQLITE):
        return f"{SQLITE}{lasting(Path(uri.removeprefix(SQLITE)))}"
    return uri if ":" in uri else str(lasting(Path(uri)))


def check_data_dir(data_dir: Path | None) -> None:
    if (
        data_dir
        and is_temporary_copy(Path.cwd())
        and not (data_dir.is_absolute() or data_dir.is_dir())
    ):
        raise InputError(
            f"--data-dir {data_dir}: under a job, give its absolute path on the head node"
        )
