"""What happens to workers: they are slow, are killed, hang, or crash."""

import os
import signal

FAULTY = """
sampler: grid
parameters:
  adapter: probe:Probe
  fault: [none, sleep, freeze, crash]
"""


def test_a_slow_trial_delays_no_other_study_and_a_killed_worker_loses_nothing(project, reference):
    fit = project.hold(after=0, count=1)
    search = project.search("--workers", 2)
    worker, _ = project.held(search, fit)

    def whole_studies():
        return len(list(project.out.glob("batches/*/*/00004.npz")))

    search.until(lambda: whole_studies() == 3, "the other three studies to finish")
    os.kill(worker, signal.SIGKILL)

    assert "A worker was lost during probe" in search.ends()
    assert project.trials() == reference


def test_trials_that_hang_or_crash_fail_alone_and_with_the_reason(project):
    (project.folder / "faulty.yaml").write_text(FAULTY)
    options = ("--methods", "faulty.yaml,none", "--pairs", "blur:bold", "--trials", 4)
    output = project.search(*options, "--workers", 2, "--trial-timeout", 3).ends()

    trials = project.trials()
    assert [t["state"] for t in trials if t["method"] == "none"] == ["complete"] * 4
    timeout = "TimeoutError: the trial ran past --trial-timeout 3 s"
    assert {t["fault"]: (t["state"], t["reason"]) for t in trials if t["method"] == "faulty"} == {
        "none": ("complete", ""),
        "sleep": ("failed", timeout),
        "freeze": ("failed", f"{timeout}, and its worker was ended"),
        "crash": ("failed", "its worker died in 3 attempts of 3: it crashed or was killed"),
    }
    assert "crashed or was killed" in output


def test_losing_the_drivers_own_node_fails_the_search_and_no_trial(project, reference):
    fit = project.hold(after=10)
    search = project.search("--workers", 1)
    _, raylet = project.held(search, fit)
    search.family()
    os.kill(raylet, signal.SIGKILL)

    assert "run the same command to resume" in search.ends(1)
    search.leaves_nothing()
    project.release()
    project.search("--workers", 0).ends()
    assert project.trials() == reference
