"""Opening an MLflow store, and the experiment that a search belongs in."""

import os
import sqlite3
import uuid
from contextlib import closing
from pathlib import Path

import sqlalchemy
from mlflow import MlflowClient, MlflowException

from raydax.tracking.uris import is_sqlite

DATABASES = ("postgresql", "mysql", "mssql")
_HAS_TABLES = "SELECT 1 FROM sqlite_master"


def is_database(uri: str) -> bool:
    """Whether the URI names a database server, with no MLflow server in front of it."""
    return uri.startswith(DATABASES)


def sqlite_file(uri: str) -> Path | None:
    return Path(sqlalchemy.make_url(uri).database or "") if is_sqlite(uri) else None


def absolute(uri: str) -> str:
    if not (file := sqlite_file(uri)):
        return uri
    return sqlalchemy.make_url(uri).set(database=os.path.abspath(file)).render_as_string()


def connect(uri: str) -> MlflowClient:
    """A client for an `absolute` URI. For SQLite, this moves into the file's folder."""
    if ":" not in uri and uri != "databricks":
        raise ValueError("a tracking URI is sqlite:///FILE, http://HOST:PORT or a database's")
    if file := sqlite_file(uri):
        file.parent.mkdir(parents=True, exist_ok=True)
        # MLflow keeps artifacts under the current folder, and a job's is temporary.
        os.chdir(file.parent)
        _create_tables(file)
    elif is_database(uri):
        # MLflow itself would retry for over a minute.
        sqlalchemy.create_engine(uri, poolclass=sqlalchemy.NullPool).connect().close()
    return MlflowClient(uri)


def _create_tables(file: Path) -> None:
    """Give a new SQLite store its tables in one transaction.

    MLflow's migrations commit one by one, so a kill or a second search among them would leave a
    store that never opens again. They run in memory instead, which also spares their syncs.
    """
    with closing(sqlite3.connect(file, timeout=20, isolation_level=None)) as store:
        if store.execute(_HAS_TABLES).fetchone():
            return
        name = f"file:{uuid.uuid4().hex}?mode=memory&cache=shared"
        with closing(sqlite3.connect(name, uri=True)) as memory:
            MlflowClient(f"sqlite:///{name}&uri=true")
            _begin, *statements, _commit = memory.iterdump()
        store.execute("BEGIN IMMEDIATE")
        if not store.execute(_HAS_TABLES).fetchone():
            for statement in statements:
                store.execute(statement)
        store.execute("COMMIT")


def open_experiment(client: MlflowClient, name: str, artifacts: Path | None) -> str:
    """The experiment's id. A deleted one keeps its name, so its successor gets a number."""
    number = 0
    while True:
        number += 1
        numbered = name if number == 1 else f"{name} ({number})"
        experiment = client.get_experiment_by_name(numbered)
        if experiment is None:
            # The kind makes MLflow's UI open on the runs instead of on traces.
            tags = {"mlflow.experimentKind": "custom_model_development"}
            try:
                return client.create_experiment(
                    numbered, str(artifacts) if artifacts else None, tags
                )
            except MlflowException:
                # Another search may have been quicker.
                if (experiment := client.get_experiment_by_name(numbered)) is None:
                    raise
        if experiment.lifecycle_stage == "active":
            return experiment.experiment_id
