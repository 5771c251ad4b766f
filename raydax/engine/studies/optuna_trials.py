"""Trials in Optuna's terms, for its sampler, its importance measures and its dashboard."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import optuna
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from optuna.trial import FrozenTrial, TrialState, create_trial

from raydax.spec.space import Parameter, Setting, Space


@contextmanager
def quiet_optuna() -> Iterator[None]:
    level = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        optuna.logging.set_verbosity(level)


class _Finished(optuna.storages.InMemoryStorage):
    """Lends its trials. `Study.add_trials` checks and copies each, which takes as long as TPE."""

    trials: list[FrozenTrial]

    def get_all_trials(self, *_: Any, **__: Any) -> list[FrozenTrial]:
        return self.trials


def study_of(trials: Sequence[FrozenTrial], sampler: optuna.samplers.BaseSampler) -> optuna.Study:
    """A study for the sampler to read. Its trials are complete, and get their places as numbers."""
    storage = _Finished()
    storage.trials = list(trials)
    for number, trial in enumerate(trials):
        trial.number = number
    with quiet_optuna():
        return optuna.create_study(storage=storage, sampler=sampler, direction="maximize")


def optuna_name(space: Space, name: str, form: Parameter) -> str:
    """Optuna allows a name one distribution, so a parameter's later forms are numbered."""
    place = space.parameters[name].index(form)
    return f"{name}_{place + 1}" if place else name


def distribution(form: Parameter) -> BaseDistribution:
    if form.choices is not None:
        return CategoricalDistribution(form.choices)
    low, high = form.ends
    if form.whole:
        return IntDistribution(int(low), int(high), log=form.log)
    return FloatDistribution(low, high, log=form.log)


def frozen_trial(space: Space, setting: Setting, value: float | None) -> FrozenTrial:
    """A finished trial with the setting's searched parameters; a `value` of None is a failure."""
    params, distributions = {}, {}
    for name, drawn in setting.items():
        form = space.form(name, setting)
        if form is not None and not form.fixed and form.holds(drawn):
            key = optuna_name(space, name, form)
            params[key], distributions[key] = drawn, distribution(form)
    state = TrialState.FAIL if value is None else TrialState.COMPLETE
    return create_trial(state=state, value=value, params=params, distributions=distributions)
