"""--sampler, the score that TPE follows, and pruning."""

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


def test_tpe_follows_the_blend_and_resumes_to_the_same_trials(search, tmp_path):
    def drawn(objective, trials, name):
        return search(**CORAL, objective=objective, trials=trials, out=tmp_path / name).trials.C

    whole = drawn("blend", 20, "whole")
    assert not whole.equals(drawn("product", 20, "product"))
    drawn("blend", 10, "resumed")
    assert drawn("blend", 20, "resumed").equals(whole)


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
