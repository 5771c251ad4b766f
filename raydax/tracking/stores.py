"""Opening an MLflow store. One that would need any change to its tables is left alone."""

import json
import os
import shlex
import shutil
import sqlite3
import sys
import uuid
from contextlib import closing, suppress
from pathlib import Path

import mlflow
import pooch
import requests
import sqlalchemy
from mlflow import MlflowClient
from mlflow.environment_variables import MLFLOW_ALLOW_FILE_STORE, MLFLOW_HTTP_REQUEST_TIMEOUT

from raydax.io.writing import atomic_write
from raydax.tracking.failures import OTHER_STORE, Refusal
from raydax.tracking.uris import is_database, is_server, is_sqlite, redact, without_credentials

LOCAL_UI = "http://127.0.0.1:5000"
_REVISION = "SELECT version_num FROM alembic_version"
_IN_EVERY_VERSION = {"alembic_version", "experiments", "runs", "metrics", "params", "tags"}
# What a proxy answers for a server that is down.
_GATEWAY_ERRORS = (502, 503, 504)


def sqlite_file(uri: str) -> Path | None:
    return Path(sqlalchemy.make_url(uri).database or "") if is_sqlite(uri) else None


def absolute(uri: str) -> str:
    if not (file := sqlite_file(uri)):
        return uri
    return sqlalchemy.make_url(uri).set(database=os.path.abspath(file)).render_as_string()


def connect(uri: str) -> MlflowClient:
    """A client for an `absolute` URI. For SQLite, this moves into the file's folder."""
    if uri.startswith("file:") and not MLFLOW_ALLOW_FILE_STORE.get():
        raise Refusal(f"MLflow {mlflow.__version__} does not support file stores", OTHER_STORE)
    if ":" not in uri and uri != "databricks":
        forms = "sqlite:///FILE, http://HOST:PORT or a database's"
        raise Refusal(f"a folder is not supported; a tracking URI is {forms}", OTHER_STORE)
    if file := sqlite_file(uri):
        file.parent.mkdir(parents=True, exist_ok=True)
        # MLflow keeps artifacts under the current folder, and a job's is temporary.
        os.chdir(file.parent)
        if not _has_tables(uri):
            _create_tables(file)
    elif is_database(uri):
        _has_tables(uri)
    return MlflowClient(uri)


def is_up(uri: str) -> bool:
    """Ask a server or a database once, where MLflow would retry for minutes.

    Raises if nothing answers, and is False if only a proxy does. Other stores count as up.
    """
    if is_server(uri):
        # Something has answered, and only MLflow's client has the user's certificates.
        with suppress(requests.exceptions.SSLError):
            health = f"{uri.rstrip('/')}/health"
            answer = requests.get(health, timeout=MLFLOW_HTTP_REQUEST_TIMEOUT.get())
            return answer.status_code not in _GATEWAY_ERRORS
    if is_sqlite(uri) or is_database(uri):
        sqlalchemy.inspect(_engine(uri)).has_table("runs")
    return True


def ui(uri: str) -> tuple[str | None, str | None]:
    """The command that starts MLflow's UI, which a server has already, and the UI's address."""
    if is_server(uri):
        return None, without_credentials(uri).rstrip("/")
    if not (is_sqlite(uri) or is_database(uri)):
        return None, None
    program = ["mlflow"] if shutil.which("mlflow") else [sys.executable, "-m", "mlflow"]
    return shlex.join([*program, "ui", "--backend-store-uri", redact(uri)]), LOCAL_UI


def _engine(uri: str) -> sqlalchemy.Engine:
    file = sqlite_file(uri)
    if file is None:
        return sqlalchemy.create_engine(uri, poolclass=sqlalchemy.NullPool)
    # A connection that may write folds a write-ahead log into the file as it closes.
    name = file.as_uri() + ("?mode=ro" if os.path.exists(f"{file}-wal") else "")
    return sqlalchemy.create_engine(
        "sqlite://",
        creator=lambda: sqlite3.connect(name, timeout=20, uri=True),
        poolclass=sqlalchemy.NullPool,
    )


def _has_tables(uri: str) -> bool:
    """Refuse a database that is neither empty nor a store of the installed MLflow.

    MLflow migrates any database that lacks one of its tables, and an older MLflow then fails.
    """
    engine = _engine(uri)
    foreign = Refusal("it is not an MLflow store, so it was left as it is", OTHER_STORE)
    try:
        found = sqlalchemy.inspect(engine)
        tables = {*found.get_table_names(), *found.get_view_names()}
    except sqlalchemy.exc.DatabaseError as error:
        if getattr(error.orig, "sqlite_errorcode", None) == sqlite3.SQLITE_NOTADB:
            raise foreign from None
        raise
    if not tables:
        return False
    if not tables >= _IN_EVERY_VERSION:
        raise foreign
    with engine.connect() as store, closing(sqlite3.connect(":memory:")) as new:
        new.executescript("\n".join(_new_store()))
        expected = new.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
        current = store.exec_driver_sql(_REVISION).scalar() == new.execute(_REVISION).fetchone()[0]
    if not current:
        raise Refusal(
            f"it was made by an older or a newer MLflow than {mlflow.__version__}, so it was left "
            "as it is",
            f"{OTHER_STORE} Or, for a newer one, upgrade MLflow. For an older one, back it up and "
            f"run `mlflow db upgrade {shlex.quote(redact(uri))}`, after which its own MLflow "
            "cannot open it.",
        )
    if any(name not in tables and not name.startswith("sqlite_") for (name,) in expected):
        raise foreign
    return True


def _create_tables(file: Path) -> None:
    """Give a new SQLite store its tables in one transaction.

    MLflow's migrations commit one by one, so a kill or a second search among them would leave a
    store that never opens again.
    """
    statements = _new_store()
    with closing(sqlite3.connect(file, timeout=20, isolation_level=None)) as store:
        store.execute("BEGIN IMMEDIATE")
        if not store.execute("SELECT 1 FROM sqlite_master").fetchone():
            for statement in statements:
                store.execute(statement)
        store.execute("COMMIT")


def _new_store() -> list[str]:
    """The SQL of what MLflow's migrations make. They are slow, so the user's cache keeps it."""
    versions = f"mlflow-{mlflow.__version__}-sqlite-{sqlite3.sqlite_version}"
    kept = Path(pooch.os_cache("raydax"), f"{versions}.json")
    with suppress(OSError, ValueError):
        return json.loads(kept.read_bytes())
    name = f"file:{uuid.uuid4().hex}?mode=memory&cache=shared"
    with closing(sqlite3.connect(name, uri=True)) as memory:
        MlflowClient(f"sqlite:///{name}&uri=true")
        # The default experiment names the current folder. Each store's first client adds its own.
        memory.executescript("DELETE FROM experiments")
        _begin, *statements, _commit = memory.iterdump()
    with suppress(OSError):
        kept.parent.mkdir(parents=True, exist_ok=True)
        atomic_write(kept, json.dumps(statements).encode())
    return statements
