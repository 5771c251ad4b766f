"""Proposing a batch of settings, as a pure function of a seed and earlier batches.

Nothing depends on which trials happen to have finished, so the same seed gives the same trials
on any number of workers and across resumes.
"""

import heapq
import math
from collections.abc import Callable, Sequence

import optuna
from optuna.distributions import BaseDistribution
from optuna.trial import FrozenTrial

from raydax.engine.studies.optuna_trials import distribution, optuna_name, quiet_optuna
from raydax.spec.space import Parameter, Setting, Space, Value
from raydax.store.folder import BATCH_SIZE

RANDOM_BATCHES = 3
LONGEST_LAG = 16
BEST_REMEMBERED = 12
LATEST_REMEMBERED = 28


def batches_seen(batch: int, space: Space) -> int:
    """How many of the first batches inform this one. Those in between can run beside it."""
    if batch < max(RANDOM_BATCHES, 1 + len(space.opening)):
        return 0
    return batch - min(1 + batch // 8, LONGEST_LAG)


def remembered(history: Sequence[FrozenTrial]) -> list[FrozenTrial]:
    """The best and the latest trials, so that TPE's cost does not grow with the study."""
    older = history[:-LATEST_REMEMBERED]
    best = heapq.nlargest(BEST_REMEMBERED, older, key=lambda trial: trial.value or 0.0)
    return [*best, *history[-LATEST_REMEMBERED:]]


class _Sampler:
    """Optuna's TPE over a fixed history; random until that holds a batch of trials."""

    def __init__(self, space: Space, history: list[FrozenTrial], seed: int) -> None:
        self._tpe = optuna.samplers.TPESampler(
            seed=seed, n_startup_trials=BATCH_SIZE, multivariate=True, constant_liar=False
        )
        with quiet_optuna():
            self._study = optuna.create_study(direction="maximize", sampler=self._tpe)
        self._study.add_trials(history)
        self._asked = optuna.trial.create_trial(value=0)
        self._always: dict[bool, dict[str, BaseDistribution]] = {False: {}, True: {}}
        for name, forms in space.parameters.items():
            for form in forms:
                key = optuna_name(space, name, form)
                if history and all(key in trial.params for trial in history):
                    self._always[form.cheap][key] = distribution(form)

    def jointly(self, cheap: bool) -> dict[str, Value]:
        """Values for those cheap, or costly, parameters that every earlier trial has."""
        return self._tpe.sample_relative(self._study, self._asked, self._always[cheap])

    def alone(self, key: str, form: Parameter) -> Value:
        return self._tpe.sample_independent(self._study, self._asked, key, distribution(form))


def _rounded(value: Value, form: Parameter) -> Value:
    """Four digits are plenty, read well, and hide the last bits of a platform's libm."""
    if form.choices is not None or form.whole or value == form.first:
        return value
    low, high = form.ends
    digits = 4 if form.log else 4 + max(0, int(math.log10(max(-low, high) / (high - low))))
    return float(min(max(float(f"{value:.{digits}g}"), low), high))


def propose(
    space: Space,
    batch: int,
    history: Sequence[FrozenTrial],
    seed: int,
    effective: Callable[[Setting], Setting],
) -> list[Setting]:
    """A batch whose trials share their costly parameters, and so most of their work.

    A trial that would then repeat another of the batch draws everything afresh. Trial 0 is the
    default. `effective` drops the parameters that a setting's stages don't read.
    """
    given, exact = space.opening_of(batch)
    settings = list(map(effective, exact))
    if len(settings) == BATCH_SIZE:
        return settings
    sampler = _Sampler(space, remembered(history), seed)
    costly = sampler.jointly(cheap=False)

    def default(name: str, form: Parameter) -> Value:
        if not form.cheap:
            costly[optuna_name(space, name, form)] = form.first
        return form.first

    def draw() -> Setting:
        cheap = sampler.jointly(cheap=True)

        def sample(name: str, form: Parameter) -> Value:
            if name in given and form.holds(given[name]):
                return given[name]
            key, drawn = optuna_name(space, name, form), cheap if form.cheap else costly
            if key not in drawn:
                drawn[key] = sampler.alone(key, form)
            return _rounded(drawn[key], form)

        return effective(space.draw(sample))

    if batch == 0:
        settings.append(effective(space.draw(default)))
    while len(settings) < BATCH_SIZE:
        setting = draw()
        if setting in settings:
            costly = sampler.jointly(cheap=False)
            setting = draw()
        settings.append(setting)
    return settings
