"""Stores that are not ours to change, or that cannot be used."""

import shutil
import socket
import sqlite3
from contextlib import closing

import mlflow
import pooch
import pytest
from mlflow import MlflowClient

from raydax.tracking import stores
from raydax.tracking.failures import Refusal, explained

SQLITE = sqlite3.sqlite_version
MLFLOW_2_22 = "0584bdc529eb"


def execute(file, script):
    with closing(sqlite3.connect(file)) as database:
        database.executescript(script)


def older(file, current):
    script = f"UPDATE alembic_version SET version_num = '{MLFLOW_2_22}'; DROP TABLE logged_models"
    execute(shutil.copy(current, file), script)


def newer(file, current):
    execute(shutil.copy(current, file), "UPDATE alembic_version SET version_num = 'f00d'")


def incomplete(file, current):
    execute(shutil.copy(current, file), "DROP TABLE model_version_tags")


def patients(file, _current):
    execute(file, "CREATE TABLE patients (name); INSERT INTO patients VALUES ('Ann')")


def only_a_view(file, _current):
    execute(file, "CREATE VIEW one AS SELECT 1")


def with_a_log(file, _current):
    """As a program leaves its database when it is killed."""
    live = file.parent.parent / "live.db"
    with closing(sqlite3.connect(live)) as database:
        database.executescript("PRAGMA journal_mode = WAL; CREATE TABLE patients (name)")
        for suffix in ("", "-wal"):
            shutil.copy(f"{live}{suffix}", f"{file}{suffix}")


def text(file, _current):
    file.write_text("These are notes, whatever the name says.\n" * 9)


@pytest.mark.parametrize(
    ("make", "cause", "remedy"),
    [
        (older, "an older or a newer MLflow", "mlflow db upgrade 'sqlite:////"),
        (newer, "an older or a newer MLflow", "upgrade MLflow"),
        *[
            (make, "not an MLflow store", "--tracking-uri")
            for make in (incomplete, patients, only_a_view, with_a_log, text)
        ],
    ],
)
def test_a_database_that_would_need_a_change_keeps_its_bytes(
    make, cause, remedy, search, empty_store, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    (home := tmp_path / "home #1").mkdir()
    make(home / "mlflow.db", empty_store)
    before = {path: path.read_bytes() for path in home.iterdir()}
    uri = f"sqlite:///{home}/mlflow.db"
    with pytest.raises(Refusal, match=cause) as refused:
        search.write().mirror(uri).finish()
    assert remedy in (warning := explained(refused.value, uri))
    assert "--tracking-uri" in warning
    after = [path for path in home.iterdir() if not path.name.endswith("-shm")]
    assert {path: path.read_bytes() for path in after} == before


def test_a_store_that_was_killed_in_a_transaction_is_still_ours(empty_store, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with closing(sqlite3.connect(shutil.copy(empty_store, "live.db"))) as live:
        live.executescript(
            "PRAGMA cache_size = 1; BEGIN; UPDATE experiments SET name = hex(zeroblob(500000))"
        )
        for suffix in ("", "-journal"):
            shutil.copy(f"live.db{suffix}", f"mlflow.db{suffix}")
    client = stores.connect(f"sqlite:///{tmp_path}/mlflow.db")
    assert [found.name for found in client.search_experiments()] == ["Default"]


@pytest.mark.parametrize("uri", ["file:mlruns", "file:///{here}/mlruns", "mlruns"])
def test_a_file_store_is_said_to_be_unsupported(uri, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(Refusal, match="not support") as refused:
        stores.connect(uri.format(here=tmp_path))
    assert "--tracking-uri sqlite:///" in explained(refused.value, uri)
    assert not list(tmp_path.iterdir())


def test_a_file_store_that_the_user_allows_gets_finished_runs(search, tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_ALLOW_FILE_STORE", "true")
    for trials in (4, 8):
        mirror = search.write(trials=trials).mirror((tmp_path / "mlruns").as_uri())
        mirror.finish()
        assert list(search.statuses(mirror.connect()).values()) == ["FINISHED"] * 5


@pytest.mark.parametrize("experiment", [None, "relative"])
def test_databricks_is_not_asked_without_an_absolute_experiment(experiment, search, monkeypatch):
    monkeypatch.setattr(stores, "connect", pytest.fail)
    with pytest.raises(Refusal, match="absolute path") as refused:
        search.mirror("databricks://team", experiment=experiment).connect()
    assert "--experiment" in refused.value.remedy


def test_a_new_store_is_the_migrations_own_whatever_the_cache_holds(
    empty_store, tmp_path, monkeypatch
):
    def tables(file):
        with closing(sqlite3.connect(file)) as database:
            rows = database.execute("SELECT name, sql FROM sqlite_master").fetchall()
        # The migrations list a table's constraints in no fixed order.
        return {name: sorted((sql or "").replace(",", " ").split()) for name, sql in rows}

    (kept,) = pooch.os_cache("raydax").glob(f"mlflow-{mlflow.__version__}-sqlite-{SQLITE}.json")
    (torn := tmp_path / kept.name).write_bytes(kept.read_bytes()[:100])
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(pooch, "os_cache", lambda name: tmp_path)
    MlflowClient(f"sqlite:///{tmp_path}/migrated.db")
    stores.connect(f"sqlite:///{tmp_path}/mended.db")
    mended = torn.stat().st_mtime_ns
    client = stores.connect(f"sqlite:///{tmp_path}/inner/cached.db")

    assert torn.stat().st_mtime_ns == mended
    for file in (empty_store, "mended.db", "inner/cached.db"):
        assert tables(tmp_path / file) == tables(tmp_path / "migrated.db")
    assert client.get_experiment("0").artifact_location.startswith(f"{tmp_path}/inner/")


def test_a_store_whose_creation_is_cut_short_opens_later(empty_store, tmp_path, monkeypatch):
    class Dying(sqlite3.Connection):
        def execute(self, statement, *values):
            if statement.startswith("CREATE INDEX"):
                raise KeyboardInterrupt
            return super().execute(statement, *values)

    uri, connect = f"sqlite:///{tmp_path}/mlflow.db", sqlite3.connect
    monkeypatch.chdir(tmp_path)
    with monkeypatch.context() as patch:
        patch.setattr(sqlite3, "connect", lambda *a, **k: connect(*a, **k, factory=Dying))
        with pytest.raises(KeyboardInterrupt):
            stores.connect(uri)
    assert [found.name for found in stores.connect(uri).search_experiments()] == ["Default"]


@pytest.mark.parametrize(("scheme", "cause"), [("postgres", "unsupported"), ("http", "refused")])
def test_a_store_that_cannot_be_reached_gives_one_line_without_its_password(scheme, cause, search):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        place = f"127.0.0.1:{deaf.getsockname()[1]}"
        uri = f"{scheme}://ann:s3cret@{place}"
        with pytest.raises((OSError, mlflow.MlflowException)) as failed:
            search.write().mirror(uri).finish()
    warning = explained(failed.value, uri)
    assert warning.startswith(f"MLflow at {scheme}://***@{place} is not up to date: ")
    assert cause in warning
    assert "s3cret" not in warning
    assert "\n" not in warning
