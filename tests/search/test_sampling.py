import numpy as np
import pytest

from raydax.choosing.blends import VOTERS
from raydax.engine.studies.optuna_trials import frozen_trial
from raydax.engine.studies.sampling import batches_seen, propose, remembered
from raydax.methods.registry import effective
from raydax.spec.space import Space, load_space

BOWL = Space(
    parameters={"x": {"low": 0.0, "high": 1.0}, "y": {"low": 0.0, "high": 1.0, "cheap": True}}
)


def as_drawn(setting):
    return setting


def distances(seed, learns):
    history = []
    for batch in range(14):
        seen = history[: 4 * batches_seen(batch, BOWL)] if learns else []
        for setting in propose(BOWL, batch, seen, (seed,), as_drawn):
            gap = np.hypot(setting["x"] - 0.85, setting["y"] - 0.2)
            history.append(frozen_trial(BOWL, setting, -gap))
    return [-trial.value for trial in history]


def test_tpe_draws_nearer_the_optimum_than_chance():
    guided, blind = (np.mean([distances(s, learns)[28:] for s in range(8)]) for learns in (1, 0))
    assert guided < 0.6 * blind


def test_a_batch_shares_its_costly_parameters_and_trial_0_is_the_default():
    space = load_space("cascaded-gca3")
    first, later = (propose(space, batch, [], (0,), as_drawn) for batch in (0, 1))
    assert first[0] == space.default()
    for batch in (first, later):
        assert len({(s["gamma"], s["mu"], s["dim"], s["reg"]) for s in batch}) == 1
        assert len({s["t"] for s in batch}) == 4
    assert first[0]["mu"] != later[0]["mu"]


def test_the_history_is_bounded_and_keeps_the_best():
    history = [frozen_trial(BOWL, {"x": 0.5, "y": 0.5}, float(n == 3)) for n in range(1000)]
    assert len(remembered(history)) == len(remembered(history[:100])) < 100
    assert max(trial.value for trial in remembered(history)) == 1


def test_the_opening_batches_have_their_values_and_wait_for_nothing():
    opening = [{"x": 0.1}, {"x": 0.2, "each": [{"y": 0.9}, {}]}, {"x": 0.3}]
    space = Space(parameters=BOWL.parameters, opening=opening)
    first, listed = (propose(space, batch, [], (0,), as_drawn) for batch in (1, 2))
    assert [setting["x"] for setting in first + listed] == [0.1] * 4 + [0.2] * 4
    assert len({setting["y"] for setting in first}) == 4
    assert [setting["y"] for setting in listed[:2]] == [0.9, 0.5]
    assert [batches_seen(batch, space) for batch in (1, 2, 3, 4)] == [0, 0, 0, 3]


@pytest.mark.parametrize("kind", ["classification", "regression"])
@pytest.mark.parametrize("spectra", [False, True])
def test_autos_start_is_the_voters_and_tpe_draws_the_rest(kind, spectra):
    space = load_space("auto").for_task(kind == "regression").for_rows(spectra)
    settings = [s for batch in range(space.listed_batches) for s in space.opening_of(batch)[1]]
    assert len({str(effective(setting, kind)) for setting in settings}) == VOTERS
    assert space.trials == VOTERS + 4
    assert 4 * batches_seen(VOTERS // 4, space) == VOTERS
    prepares = any(setting.get("derivative") for setting in settings)
    assert prepares == (spectra and kind == "regression")


def test_a_thrifty_batch_stays_near_the_optimum_and_repeats_nothing():
    points = np.random.default_rng(0).random((40, 2))
    history = [frozen_trial(BOWL, {"x": x, "y": y}, -np.hypot(x - 0.8, y - 0.2)) for x, y in points]
    batches = [propose(BOWL, n, history, (0,), as_drawn, thrifty_from=16) for n in range(16, 36)]
    assert all(
        len({s["x"] for s in batch}) <= 2 < len({s["y"] for s in batch}) for batch in batches
    )
    assert np.mean([abs(s["y"] - 0.2) for batch in batches for s in batch]) < 0.2  # chance: 0.34


def test_a_start_follows_the_default_and_tpe_sees_all_of_it():
    space = Space(parameters=BOWL.parameters, start=[{"x": n / 10} for n in range(1, 8)])
    settings = [s for batch in (0, 1) for s in propose(space, batch, [], (0,), as_drawn)]
    assert settings == [{"x": x / 10, "y": 0.5} for x in (5, *range(1, 8))]
    assert [batches_seen(batch, space) for batch in (1, 2, 3, 4)] == [0, 2, 2, 3]


def test_qmc_puts_one_batch_in_each_sixteenth_of_a_range():
    parameters = BOWL.parameters | {"k": {"low": 1, "high": 4}, "side": ["left", "right"]}
    space = Space(parameters=parameters, sampler="qmc")
    drawn = [propose(space, batch, [], (0,), as_drawn)[0] for batch in range(16, 32)]
    assert sorted(int(16 * setting["x"]) for setting in drawn) == list(range(16))
    assert sorted(setting["k"] for setting in drawn) == sorted([1, 2, 3, 4] * 4)
    assert sum(setting["side"] == "left" for setting in drawn) == 8
