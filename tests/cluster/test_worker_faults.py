"""What happens to workers: they are slow, are killed, hang, or crash."""

import os
import signal
from types import SimpleNamespace

from raydax.engine.cluster import throttle

FAULTY = """
sampler: grid
parameters:
  adapter: probe:Probe
  fault: [none, sleep, freeze, crash, greed]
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
    options = ("--methods", "faulty.yaml,none", "--pairs", "blur:bold", "--trials", 5)
    output = project.search(*options, "--workers", 2, "--trial-timeout", 3).ends()

    trials = project.trials()
    assert [t["state"] for t in trials if t["method"] == "none"] == ["complete"] * 5
    timeout = "TimeoutError: the trial ran past --trial-timeout 3 s"
    assert {t["fault"]: (t["state"], t["reason"]) for t in trials if t["method"] == "faulty"} == {
        "none": ("complete", ""),
        "sleep": ("failed", timeout),
        "freeze": ("failed", f"{timeout}, and its worker was ended"),
        "crash": ("failed", "its worker died in 3 attempts of 3: it crashed or was killed"),
        "greed": ("failed", "MemoryError: on request"),
    }
    assert "lost worker failed 2 of the trials" in output
    assert "crashed or was killed" in output


def test_a_passing_lack_of_memory_fails_no_trial(project, reference):
    project.starve(1, 2, 9)
    assert "Memory ran short during probe" in project.search("--workers", 2).ends()
    assert project.trials() == reference


def test_each_wave_of_failures_halves_the_batches_at_once_and_calm_restores_them(monkeypatch):
    now = 100.0
    monkeypatch.setattr(throttle, "time", SimpleNamespace(monotonic=lambda: now))
    batches = throttle.Throttle()
    assert batches.ceiling() > 10**6
    for _ in range(3):
        batches.lower(at_once=8, launched=99.0)
    assert batches.ceiling() == 4
    for ceiling in (2, 1, 1):
        now += 1
        batches.lower(at_once=8, launched=now - 0.5)
        assert batches.ceiling() == ceiling
    now += 3 * throttle.CALM_SECONDS
    assert batches.ceiling() == 8


def test_the_time_limit_does_not_wait_for_a_whole_first_batch(project):
    (project.folder / "faulty.yaml").write_text(FAULTY)
    options = ("--methods", "faulty.yaml", "--pairs", "blur:bold", "--trials", 2)
    project.search(*options, "--workers", 1, "--time-limit", 1).ends()
    assert [(t["fault"], t["state"]) for t in project.trials()] == [("none", "complete")]


def test_losing_the_drivers_own_node_fails_the_search_and_no_trial(project, reference):
    fit = project.hold(after=10)
    search = project.search("--workers", 1)
    project.held(search, fit)
    (raylet,) = search.named("raylet")
    raylet.kill()

    assert "run the same command to resume" in search.ends(1)
    search.leaves_nothing()
    project.release()
    project.search("--workers", 0).ends()
    assert project.trials() == reference
