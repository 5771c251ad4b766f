"""The driver's loop in this process: the time limit, and trials that the machine failed."""

import time
from dataclasses import replace

import numpy as np
import pytest

from raydax.errors import InputError
from raydax.store.folder import Folder

JOB = {"methods": "gca1", "pairs": "blur:glare", "protocol": "sampled", "splits": 1, "folds": 2}


class Score:
    """A score function that calls `misbehave` from its call number `after` on."""

    def __init__(self, monkeypatch):
        self.calls, self.after, self.misbehave = 0, np.inf, None
        monkeypatch.setitem(globals(), "state", self)


def score(evidence):
    state.calls += 1
    if state.calls > state.after:
        state.misbehave()
    return np.mean(evidence.source_predictions == evidence.labels)


state = None


@pytest.fixture
def scoring(monkeypatch):
    return Score(monkeypatch)


def rows(result):
    return result.trials.drop(columns="seconds").astype(str).to_dict("records")


def test_the_limit_cuts_a_trial_that_hangs_and_leaves_no_failure(search, plants, scoring, tmp_path):
    job = {"source": plants[0], "target": plants[1], "label": "species", "id": "sample"}
    job |= {"methods": "gca1,none", "trials": 4, "objective": score}
    scoring.after, scoring.misbehave = 0, lambda: time.sleep(3600)
    with pytest.raises(InputError, match=r"its first trial had not ended.*needs more than"):
        search(time_limit=0.01, **job)

    scoring.calls, scoring.after = 0, 1
    cut = search(time_limit=0.01, **job)
    assert cut.trials[["method", "trial", "state"]].values.tolist() == [["gca1", 0, "complete"]]
    assert len(cut.predictions) == len(plants[1])
    assert any("left no time for a trial of none" in warning for warning in cut.warnings)

    scoring.after = np.inf
    assert rows(search(**job)) == rows(search(out=tmp_path / "unbroken", **job))


def test_a_resume_retries_the_machines_failures_and_no_others(search, scoring):
    job = JOB | {"trials": 8, "objective": score}
    whole = search(**job)
    folder = Folder(whole.out)
    trials = folder.trials("gca1", 0)
    reasons = {
        1: "MemoryError: Unable to allocate 8.00 GiB",
        2: "ValueError: no MemoryError: this one is the trial's own",
        4: "its worker died in 3 attempts of 3: it ran out of memory",
        7: "its worker died in 3 attempts of 3: it crashed or was killed",
    }
    trials |= {n: replace(trials[n], scores={}, reason=reason) for n, reason in reasons.items()}
    for first in (0, 4):
        folder.write_batch("gca1", 0, [trials[n] for n in range(first, first + 4)])

    scoring.calls = 0
    resumed = search(**job)
    assert scoring.calls == 3
    assert list(resumed.trials.state == "failed") == [n == 2 for n in range(8)]
    assert list(resumed.trials.score.drop(2)) == list(whole.trials.score.drop(2))


def test_trials_that_lacked_memory_are_named_and_run_again(search, scoring, capsys):
    job = JOB | {"trials": 4, "objective": score}
    scoring.after, scoring.misbehave = 2, lambda: np.empty(2**60, np.uint8)
    assert list(search(quiet=False, **job).trials.state) == ["complete"] * 2 + ["failed"] * 2
    assert "lost worker failed 2 of the trials" in capsys.readouterr().err

    scoring.after = np.inf
    assert list(search(quiet=False, **job).trials.state) == ["complete"] * 4
    assert "\n4 of 4 trials, 00:" in capsys.readouterr().err
