"""Keeping results out of the temporary folder in which `ray job submit` runs a job."""

import os
from pathlib import Path

from raydax.errors import InputError

SQLITE = "sqlite:///"


def is_temporary_copy(path: Path) -> bool:
    """Whether this lies in a folder that Ray unpacked for a job, and will delete."""
    parts = set(path.resolve().parts)
    return "runtime_resources" in parts and bool(parts & {"working_dir_files", "py_modules_files"})


def under_a_job() -> bool:
    """Whether Ray started this process, in a folder that is not the submitter's."""
    return "RAY_JOB_CONFIG_JSON_ENV_VAR" in os.environ or is_temporary_copy(Path.cwd())


def lasting(path: Path) -> Path:
    """`path`; or under a job, for a relative one, the same path in RAYDAX_HOME or ~/raydax."""
    if under_a_job() and not path.is_absolute():
        path = Path(os.environ.get("RAYDAX_HOME") or "~/raydax").expanduser().absolute() / path
    if is_temporary_copy(path):
        raise InputError(f"{path} is in Ray's temporary folder; give an absolute path elsewhere")
    return path


def search_folder(path: Path) -> Path:
    """Where to read a search: as given if it is there, or else where `--out` would have put it."""
    if path.is_file():
        raise InputError(f"{path} is a file. Name the folder of a search, or of its model.")
    return path if path.exists() or path.is_absolute() or not under_a_job() else lasting(path)


def check_uploaded(*files: Path) -> None:
    for file in files:
        if under_a_job() and not file.exists():
            raise InputError(
                f"{file}: no such file where the job runs. Ray uploads only the working "
                "directory, without files that git ignores, and only up to its size limit. Put "
                "such data on the head node or a shared disk, and give its absolute path."
            )


def lasting_tracking_uri(uri: str | None) -> str | None:
    """The tracking URI, with a SQLite file moved to a lasting place under a job."""
    if not under_a_job():
        return uri
    uri = uri or os.environ.get("MLFLOW_TRACKING_URI") or f"{SQLITE}mlflow.db"
    if uri.startswith(SQLITE):
        return f"{SQLITE}{lasting(Path(uri.removeprefix(SQLITE)))}"
    return uri if ":" in uri else str(lasting(Path(uri)))


def check_data_dir(data_dir: Path | None) -> None:
    if data_dir and under_a_job() and not (data_dir.is_absolute() or data_dir.is_dir()):
        raise InputError(
            f"--data-dir {data_dir}: under a job, give its absolute path on the head node"
        )
