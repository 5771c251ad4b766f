"""A cluster that is already running, on loopback: the commands of docs/cluster.md through Ray's
job server, connections that the caller made, and a head that dies."""

import sys
from pathlib import Path

import psutil
import pytest

from raydax.errors import InputError
from raydax.spec.locations import check_data_dir, lasting, lasting_tracking_uri
from raydax.store.folder import Folder
from tests.cluster.harness import is_alive, wait_for

RUNTIME_ENV = Path(__file__).parents[2] / "jobs" / "runtime-env.yaml"
# Only its own folder lets the caller import the adapter, and Ray does not pass that on.
SCRIPT = """
import sys, ray
from raydax.search import run
for number, address in enumerate(sys.argv[1:]):
    ray.init(address)
    run("job.yaml", out=f"caller-{number}")
    assert ray.is_initialized()
    ray.shutdown()
"""


def test_one_cluster_serves_jobs_and_callers_until_its_head_dies(project, reference):
    # On a busy machine Ray Client's proxy otherwise loses the server that it forks for a client.
    project.environment["GRPC_ENABLE_FORK_SUPPORT"] = "0"
    head, address, client_address = project.head()
    a_job_is_submitted_stopped_and_resumed(project, reference)

    callers = project.start(sys.executable, "-P", "-c", SCRIPT, client_address, address)
    assert callers.process.wait() == 0, callers.output
    for number in (0, 1):
        project.out = project.folder / f"caller-{number}"
        assert project.trials() == reference

    project.out, fit = project.folder / "out", project.hold(after=10)
    search = project.search("--address", address)
    project.held(search, fit)
    search.until(project.batches, "a batch to be saved")
    (gcs,) = head.named("gcs_server")
    gcs.kill()
    wait_for(lambda: not is_alive(gcs), "the head to die")
    head.kill()
    said = search.ends(1)
    assert f"its head at {address} no longer answers. Start it again, then run the same" in said
    assert project.status() == "failed"
    stored = Folder(project.out).read().outcomes
    assert {trial.complete for outcome in stored for trial in outcome.trials.values()} == {True}


def a_job_is_submitted_stopped_and_resumed(project, reference):
    home = project.root / "home/raydax"
    project.out, store = home / "out", home / "mlflow.db"
    # A job's own modules must not clash with those that a search would upload.
    (extra := project.root / "extra").mkdir()
    (extra / "__init__.py").touch()
    environment = project.root / "runtime-env.yaml"
    environment.write_text(f"{RUNTIME_ENV.read_text()}py_modules: [{extra}]\n")

    def ray(*arguments):
        return project.start("ray", *arguments)

    def submit(name, *options):
        entrypoint = ("python", "-m", "raydax.search", "job.yaml", "--track", "studies")
        options = ("--submission-id", name, "--runtime-env", environment, *options)
        return ray("job", "submit", *options, "--", *entrypoint)

    fit = project.hold(after=10)
    first = submit("first")
    worker, _ = project.held(first, fit)
    first.until(lambda: project.runs(store), "the runs to open")
    ray("job", "stop", "first").ends()
    logs = ray("job", "logs", "first").ends()
    assert f"Finished batches are kept in {project.out}; run the same command to resume." in logs
    assert {status for _, status in project.runs(store)} == {"KILLED"}
    assert project.status() == "stopped"
    wait_for(lambda: not psutil.pid_exists(worker), "the held worker to end")
    kept = project.batches()
    assert kept
    project.release()

    output = submit("second").ends()
    assert project.trials() == reference
    assert kept.items() < project.batches().items()
    assert [status for _, status in project.runs(store)] == ["FINISHED"] * 7
    assert list(home.glob("mlruns/**/report.html"))
    assert not (project.folder / "out").exists()

    logs = output[output.index("Searching digits") : output.index("then open")]
    assert f"Outputs in {project.out}:" in logs
    assert str(store) in logs
    assert "\n80 of 80 trials, " in logs
    assert logs.replace("\n", "").isprintable()


@pytest.fixture
def job_folder(tmp_path, monkeypatch):
    folder = tmp_path / "session/runtime_resources/working_dir_files/_ray_pkg_1"
    folder.mkdir(parents=True)
    monkeypatch.chdir(folder)
    monkeypatch.setenv("RAYDAX_HOME", str(tmp_path / "lasting"))
    return folder


def test_relative_places_move_to_raydax_home_and_others_stay(job_folder, tmp_path):
    assert lasting(Path("a/b")) == tmp_path / "lasting/a/b"
    assert lasting(tmp_path / "mine") == tmp_path / "mine"
    assert lasting_tracking_uri("sqlite:///x.db") == f"sqlite:///{tmp_path}/lasting/x.db"
    assert lasting_tracking_uri("http://127.0.0.1:5000") == "http://127.0.0.1:5000"


def test_places_that_cannot_last_or_did_not_travel_are_refused(job_folder):
    with pytest.raises(InputError, match="temporary folder"):
        lasting(job_folder / "out")
    with pytest.raises(InputError, match="temporary folder"):
        lasting_tracking_uri(f"sqlite:///{job_folder}/x.db")
    with pytest.raises(InputError, match="absolute path on the head node"):
        check_data_dir(Path("../data"))
