"""--sampler, the score that TPE follows, and pruning."""

import functools

import optuna
import pytest

from raydax.errors import InputError

SMALL = {"methods": "coral", "pairs": "blur:glare", "protocol": "sampled", "per_class": 4}
CORAL, SAMPLED = SMALL | {"splits": 1}, SMALL | {"splits": 2, "trials": 40}


def test_each_sampler_draws_its_own_trials_and_a_folder_keeps_its_sampler(search, tmp_path):
    drawn = {
        name: tuple(search(**CORAL, sampler=name, out=tmp_path / name).trials.C)
        for name in ("tpe", "random", "qmc")
    }
    assert len(set(drawn.values())) == 3
    assert drawn["tpe"][:4] == drawn["random"][:4]
    assert tuple(search(**CORAL, out=tmp_path / "qmc").trials.C) == drawn["qmc"]
    with pytest.raises(InputError, match="sampler"):
        search(**CORAL, sampler="tpe", out=tmp_path / "qmc")


def test_tpe_is_told_the_blend_that_chooses_and_resumes_to_the_same_trials(search, monkeypatch):
    told, sample = [], optuna.samplers.TPESampler.sample_relative

    def watched(sampler, study, *rest):
        told.append(study.trials)
        return sample(sampler, study, *rest)

    monkeypatch.setattr(optuna.samplers.TPESampler, "sample_relative", watched)
    whole = search(**CORAL, objective="blend", trials=52)
    values = [trial.value for trial in told[-1]]
    assert len(values) == 40
    assert values[-28:] == pytest.approx(whole.trials.score[12:40].tolist())
    again = functools.partial(search, **CORAL, objective="blend", out=whole.out.with_name("again"))
    again(trials=22)
    assert again(trials=52).trials.C.equals(whole.trials.C)


def test_only_poor_first_draws_are_pruned_and_a_resume_prunes_the_same(search, tmp_path, capsys):
    trials = search(**SAMPLED, quiet=False).trials
    assert "failed" not in "".join(capsys.readouterr())
    pruned, complete = (trials[trials.state == state] for state in ("pruned", "complete"))
    assert len(pruned) + len(complete) == 40
    assert 0 < len(pruned) < 20
    assert pruned.trial.min() >= 12
    assert pruned.score.isna().all()
    search(**SAMPLED | {"trials": 22}, out=tmp_path / "resumed")
    assert search(**SAMPLED, out=tmp_path / "resumed").trials.state.equals(trials.state)
    unpruned = search(**SAMPLED, sampler="random", out=tmp_path / "random").trials
    assert (unpruned.state == "complete").all()
