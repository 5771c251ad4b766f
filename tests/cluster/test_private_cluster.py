"""A search on the private cluster that it starts for itself, and what happens to its workers."""

import contextlib
import os
import signal
from pathlib import Path

import psutil

from raydax.engine.cluster import scheduler

FAULTY = """
sampler: grid
parameters:
  adapter: probe:Probe
  fault: [none, sleep, freeze, crash, greed]
"""


def test_workers_stay_on_this_machine_and_their_faults_change_no_trial(project, reference, proxy):
    scratch = Path(project.environment["RAY_TMPDIR"])
    proxy.requests.clear()
    fit = project.hold(after=0, count=1)
    search = project.search("--workers", 2)
    addresses, homes = set(), set()

    def others_have_finished():
        addresses.update(search.addresses())
        return len(list(project.out.glob("batches/*/*/00004.npz"))) == 3

    search.until(others_have_finished, "the three studies that have no slow trial")
    assert len(set(project.fits())) == 2
    assert addresses
    assert all(address.is_loopback for address in addresses), addresses
    # What would ask metadata addresses is dashboard.py, unless its own home has this file.
    for process in search.family():
        with contextlib.suppress(psutil.NoSuchProcess):
            if any(word.endswith("dashboard.py") for word in process.cmdline()):
                homes.add(Path(process.environ()["HOME"]))
    (home,) = homes
    assert home.parent == scratch
    assert (home / "ray_bootstrap_config.yaml").exists()
    project.starve(39, 40)  # the last two
    os.kill(project.held(search, fit)[0], signal.SIGKILL)

    output = search.ends()
    assert "A worker was lost during probe" in output
    assert "Memory ran short during probe" in output
    assert proxy.requests == []
    assert search.family() == []
    assert project.trials() == reference
    assert list(scratch.iterdir()) == []
    assert not (project.root / "home/.ray").exists()
    # Nothing but our own lines comes before the table.
    opening, note, *progress = output.partition("\n\n")[0].splitlines()
    assert opening.startswith("Searching digits")
    assert note.startswith("Note: The shifts")
    assert all(" of 80 trials, " in line or "run again" in line for line in progress), output


def test_trials_that_hang_or_crash_fail_alone_and_with_the_reason(project, monkeypatch, capfd):
    monkeypatch.setattr(scheduler, "PAUSE_SECONDS", (0, 0, 0))
    (project.folder / "faulty.yaml").write_text(FAULTY)
    options = {"methods": "faulty.yaml,none", "pairs": "blur:bold", "trials": 5}
    project.search_here("job.yaml", **options, workers=2, trial_timeout=2)
    output = "".join(capfd.readouterr())
    assert "Traceback" not in output

    trials = project.trials()
    assert {t["state"] for t in trials if t["method"] == "none"} == {"complete"}
    timeout = "TimeoutError: the trial ran past --trial-timeout 2 s"
    assert {t["fault"]: (t["state"], t["reason"]) for t in trials if t["method"] == "faulty"} == {
        "none": ("complete", ""),
        "sleep": ("failed", timeout),
        "freeze": ("failed", f"{timeout}, and its worker was ended"),
        "crash": ("failed", "its worker died in 3 attempts of 3: it crashed or was killed"),
        "greed": ("failed", "MemoryError: on request"),
    }
    assert "lost worker failed 2 of the trials" in output
    assert "crashed or was killed" in output
