"""What happens to the driver: it is killed, stopped, started twice, or runs out of disk."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from raydax.errors import InputError
from raydax.store.folder import Folder
from tests.cluster.harness import SEARCH

TRACKED = ("--workers", 1, "--track", "studies")


def statuses(project):
    return {status for _, status in project.runs()}


def test_kill_9_loses_nothing_and_leaves_nothing(project, reference):
    def kill(search):
        assert len(search.family()) > 1
        search.process.kill()
        search.leaves_nothing()
        assert list(Path(project.environment["RAY_TMPDIR"]).iterdir()) == []

    search = project.search("--workers", 1)
    search.until(lambda: search.named("raylet"), "Ray to be starting")
    kill(search)

    fit = project.hold(after=18)
    search = project.search(*TRACKED)
    project.held(search, fit)
    search.until(lambda: project.batches() and project.runs(), "batches and MLflow runs")
    with pytest.raises(InputError, match="another search is running"), Folder(project.out).locked():
        pass
    kill(search)
    kept = project.batches()
    project.release()

    project.search_here("job.yaml", workers=0, track="studies")
    assert project.trials() == reference
    assert kept.items() < project.batches().items()
    names = [name for name, _ in project.runs()]
    assert len(names) == len(set(names)) == 1 + 2 + 2 * 2  # the report, the methods, their pairs
    assert statuses(project) == {"FINISHED"}


def test_ctrl_c_stops_a_search_and_keeps_its_batches(project):
    """test_running_cluster.py has the same for SIGTERM, with MLflow and the resume."""
    fit = project.hold(after=10)
    search = project.search("--workers", 1)
    project.held(search, fit)
    search.family()
    os.killpg(search.process.pid, signal.SIGINT)  # as a terminal does
    assert "run the same command to resume" in search.ends(1)
    assert search.family() == []
    assert project.status() == "stopped"
    assert project.batches()


def test_a_full_disk_is_a_clear_error_and_damages_nothing(project):
    # A disk of twelve pages, which only this shell and its children see.
    (project.folder / "disk").mkdir()
    shell = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
    mount = "mount -t tmpfs -o nr_blocks=12 tmpfs disk"
    if (
        not shutil.which("unshare")
        or subprocess.run([*shell, mount], cwd=project.folder, capture_output=True).returncode
    ):
        pytest.skip("this system lets no test mount a small disk")
    script = f'{mount} && "$@"; status=$?; cp -a disk/out out; exit $status'
    search = project.start(
        *shell, script, "sh", *SEARCH, "job.yaml", "--out", "disk/out", "--workers", 0
    )

    assert "cannot write in disk/out: No space left on device" in search.ends(1)
    assert search.family() == []
    stored = Folder(project.out).read()
    assert stored.outcomes
    assert not stored.damage
    assert list(project.out.rglob("*.tmp")) == []
