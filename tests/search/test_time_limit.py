"""The budget, on a clock that the trials and fits move themselves."""

import time

import numpy as np
import pandas as pd
import pytest

from raydax import AutoAdapter
from raydax.engine.budget import Budget
from raydax.errors import InputError
from raydax.methods import Adapter

ROWS = np.random.default_rng(0).normal(size=(20_000, 2))
SMALL = ROWS[:40], ROWS[:40, 0] > 0, ROWS[40:80]
LARGE = ROWS, ROWS[:, 0] > 0, ROWS + 0.1
state = {}


class Slow(Adapter):
    """A fit takes a hundred seconds for a trial's rows, and more for more."""

    search_space = {"knob": {"low": 0.0, "high": 1.0}, "classifier": "ridge"}  # noqa: RUF012

    def __init__(self, knob=0.5):
        self.knob = knob

    def _fit(self, Xs, y, Xt):
        state["ahead"] += 100 * max(len(Xs) / 4000, 1)
        self.rows_ = len(Xs)

    def _transform(self, X, domain):
        return X + (domain == "target") * self.knob


@pytest.fixture(autouse=True)
def spent(monkeypatch):
    """The seconds that the fits have taken."""
    state["ahead"] = 0.0
    for name in ("monotonic", "perf_counter"):
        real = getattr(time, name)
        monkeypatch.setattr(time, name, lambda real=real: real() + state["ahead"])
    monkeypatch.setattr(Budget, "pace", 1.0)
    return lambda: state["ahead"]


def fitted_rows(model):
    return {pipeline.adapter_.rows_ for pipeline in model.ensemble.pipelines_}


def test_a_limit_alone_is_spent_on_the_trials_that_a_count_would_give(search, spent, capsys):
    result = search(*SMALL, methods=Slow, time_limit=3000, quiet=False)
    assert 2600 < spent() < 3200
    assert result.stopped_by == "time-limit"
    assert not any("time-limit" in warning for warning in result.warnings)
    said = capsys.readouterr().err
    assert f"limit of 3000 s ended the search, after {len(result.trials)} trials" in said
    assert f"best score {result.trials.score.max():.3g}" in said

    counted = search(*SMALL, methods=Slow, trials=len(result.trials), out=result.out / "counted")
    assert list(counted.trials.knob) == list(result.trials.knob)
    assert len(search(*SMALL, methods=Slow, time_limit=2000).trials) > len(result.trials)


def test_with_time_to_spare_the_trials_end_it(search, capsys):
    result = search(*SMALL, methods=Slow, trials=2, time_limit=100_000, quiet=False)
    assert (len(result.trials), result.stopped_by) == (2, "trials")
    assert "ended with its last trial, of 2" in capsys.readouterr().err


def test_studies_advance_together_and_the_end_shows_how_far(search, capsys):
    job = {"pairs": "blur:glare,bold:blur", "protocol": "sampled", "splits": 1, "per_class": 5}
    result = search(methods=[Slow, "none"], trials=1000, time_limit=1800, quiet=False, **job)
    counts = result.trials.groupby(["method", "source"]).size()
    assert len(counts) == 4
    assert 4 <= counts.min() <= counts.max() <= counts.min() + 4 < 20
    row = next(line for line in capsys.readouterr().out.splitlines() if line.startswith("Slow"))
    assert row.split()[1].startswith(str(counts["Slow"].min()))
    assert any("ended the trials early" in warning for warning in result.warnings)


def test_a_space_that_is_used_up_ends_before_its_limit(search, tmp_path):
    (tmp_path / "two.yaml").write_text("parameters: {C: [1, 2]}")
    result = search(*SMALL, methods=tmp_path / "two.yaml", time_limit=10_000)
    assert (set(result.trials.C), result.stopped_by) == ({1, 2}, "trials")
    assert len(result.trials) <= 20


def test_the_final_fit_takes_as_many_rows_as_the_time_allows(spent):
    X, y, X_target = LARGE
    with pytest.warns(UserWarning, match="to fit the model on a sample of about"):
        model = AutoAdapter(Slow, trials=1, time_limit=650).fit(X, y, X_target=X_target)
    assert 400 < spent() < 650
    assert model.stopped_by_ == "time-limit"
    (rows,) = fitted_rows(model.model_)
    assert 8000 < rows < 20_000
    assert model.score(X_target, y) > 0.7


def test_teaching_keeps_a_model_on_its_sample_and_more_time_fits_it_on_all(search):
    result = search(*LARGE, methods=Slow, trials=1, time_limit=330)
    (rows,) = fitted_rows(result.model)
    assert rows <= 4000
    assert fitted_rows(result.teach([0], LARGE[1][:1]).model) == {rows}
    assert sum("on a sample of about 4,000 rows" in warning for warning in result.warnings) == 1
    assert fitted_rows(search(*LARGE, methods=Slow, trials=1).model) == {20_000}


def test_too_short_a_limit_is_refused_with_one_that_serves(search):
    with pytest.raises(InputError, match=r"--time-limit 120 is too short.*needs about") as refusal:
        search(*LARGE, methods=Slow, time_limit=120)
    needed = float(str(refusal.value).split()[-2])
    assert 250 < needed < 400
    assert len(search(*LARGE, methods=Slow, time_limit=needed).predictions) == 20_000


def test_targets_share_the_limit_and_those_that_it_leaves_out_come_first_next_time(search, spent):
    frame = pd.DataFrame(ROWS[:40], columns=["a", "b"])
    job = {"source": frame.assign(y=SMALL[1]), "label": "y", "methods": Slow}
    job["target"] = {"north": frame + 1, "south": frame + 2}
    short = search(time_limit=400, **job)
    assert list(short.targets) == ["north"]
    assert "other targets had used the time" in str(short.errors["south"])
    assert list(search(time_limit=310, **job).targets) == ["north", "south"]

    before, counts = spent(), search(time_limit=4000, **job).trials.groupby("target").size()
    assert 3300 < spent() - before < 4400
    assert counts.min() > 0.6 * counts.max()


def test_a_long_step_after_the_trials_is_shown(search, capsys, monkeypatch):
    fit = Slow._fit

    def fit_until_shown(self, *domains):
        fit(self, *domains)
        for _ in range(600 * (len(domains[0]) == 20_000)):
            if "fitting member 1 of 1 on 20,000 rows" in capsys.readouterr().err:
                return state.update(shown=True)
            time.sleep(0.05)
        return None

    monkeypatch.setattr(Slow, "_fit", fit_until_shown)
    search(*LARGE, methods=Slow, trials=1, quiet=False)
    assert state.pop("shown")
