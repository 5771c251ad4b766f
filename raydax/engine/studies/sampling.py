"""Proposing a batch of settings, as a pure function of a seed and earlier batches.

Nothing depends on which trials happen to have finished, so the same seed gives the same trials
on any number of workers and across resumes.
"""

import heapq
import math
import zlib
from collections.abc import Callable, Sequence
from itertools import chain, repeat

import numpy as np
import optuna
from optuna.distributions import BaseDistribution
from optuna.trial import FrozenTrial
from scipy.stats import qmc

from raydax.engine.studies.optuna_trials import distribution, optuna_name, study_of
from raydax.spec.space import Parameter, Setting, Space, Value
from raydax.store.folder import BATCH_SIZE

# A batch tries one value of each costly parameter, and TPE needs several to compare.
COSTLY_BATCHES = 3
LONGEST_LAG = 16
# A share of a range.
SCATTER = 0.15
BEST_REMEMBERED = 12
LATEST_REMEMBERED = 28


def batches_seen(batch: int, space: Space, random_batches: int = 1) -> int:
    """How many of the first batches inform this one. Those in between can run beside it."""
    if space.sampler != "tpe" or batch < max(random_batches, space.listed_batches):
        return 0
    return max(batch - min(1 + batch // 8, LONGEST_LAG), space.start_batches)


def remembered(history: Sequence[FrozenTrial]) -> list[FrozenTrial]:
    """The best and the latest trials, so that TPE's cost does not grow with the study."""
    older = history[:-LATEST_REMEMBERED]
    best = heapq.nlargest(BEST_REMEMBERED, older, key=lambda trial: trial.value or 0.0)
    return [*best, *history[-LATEST_REMEMBERED:]]


def _seed(*parts: object) -> int:
    return zlib.crc32(repr(parts).encode())


def _searched(space: Space, cheap: bool) -> dict[str, Parameter]:
    forms = ((name, form) for name, forms in space.parameters.items() for form in forms)
    return {optuna_name(space, n, f): f for n, f in forms if f.cheap == cheap and not f.fixed}


class _TPE:
    """Optuna's TPE over a fixed history; random until that holds a batch of trials."""

    def __init__(self, space: Space, history: list[FrozenTrial], seed: int) -> None:
        self._tpe = optuna.samplers.TPESampler(
            seed=seed, n_startup_trials=BATCH_SIZE, multivariate=True, constant_liar=False
        )
        self._study = study_of(history, self._tpe)
        self._asked = optuna.trial.create_trial(value=0)
        self._always: dict[bool, dict[str, BaseDistribution]] = {
            cheap: {
                key: distribution(form)
                for key, form in _searched(space, cheap).items()
                if history and all(key in trial.params for trial in history)
            }
            for cheap in (False, True)
        }

    def jointly(self, cheap: bool) -> dict[str, Value]:
        """Values for those cheap, or costly, parameters that every earlier trial has."""
        return self._tpe.sample_relative(self._study, self._asked, self._always[cheap])

    def alone(self, key: str, form: Parameter) -> Value:
        return self._tpe.sample_independent(self._study, self._asked, key, distribution(form))


class _Thrifty(_TPE):
    """Asks TPE once, and scatters the batch's other cheap values around its answer.

    Asking takes most of the driver's time, which bounds how many workers it can feed.
    """

    def __init__(self, space: Space, history: list[FrozenTrial], seed: int) -> None:
        super().__init__(space, history, seed)
        self._cheap, self._rng = _searched(space, cheap=True), np.random.default_rng(seed)

    def jointly(self, cheap: bool) -> dict[str, Value]:
        if not cheap:
            both = self._always[False] | self._always[True]
            self._answer = self._tpe.sample_relative(self._study, self._asked, both)
            self._steps = chain([0.0], repeat(SCATTER))
            return {key: self._answer[key] for key in self._always[False]}
        step = next(self._steps)
        return {
            key: self._near(self._answer[key], self._cheap[key], step) for key in self._always[True]
        }

    def _near(self, value: Value, form: Parameter, step: float) -> Value:
        if form.choices is not None:
            return form.at(self._rng.random()) if self._rng.random() < 2 * step else value
        return form.at(np.clip(form.share_below(value) + self._rng.normal(0, step), 0, 1 - 1e-9))


class _Sobol:
    """Scrambled Sobol points, which fill a space more evenly than random ones.

    A batch's k-th draw is point number `batch` of a k-th sequence. Optuna's `QMCSampler` wraps the
    same sequence, but counts its points in the study, and so cannot begin at a batch.
    """

    def __init__(self, space: Space, study: tuple, batch: int) -> None:
        self._space, self._name, self._batch = space, study, batch
        self._draws = {False: 0, True: 0}

    def jointly(self, cheap: bool) -> dict[str, Value]:
        forms = _searched(self._space, cheap)
        self._draws[cheap] += 1
        sobol = qmc.Sobol(len(forms), rng=_seed(*self._name, cheap, self._draws[cheap]))
        point = (sobol.fast_forward(self._batch) if self._batch else sobol).random()[0]
        return {key: form.at(u) for (key, form), u in zip(forms.items(), point, strict=True)}

    def alone(self, key: str, form: Parameter) -> Value:
        return self.jointly(form.cheap)[key]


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
    study: tuple,
    effective: Callable[[Setting], Setting],
    thrifty_from: int | None = None,
) -> list[Setting]:
    """A batch whose trials share their costly parameters, and so most of their work.

    A trial that would then repeat another of the batch draws everything afresh. Trial 0 is the
    default. `study`: its seed and name. `effective` drops what a setting's stages don't read.
    """
    given, listed = space.opening_of(batch)
    settings = list(map(effective, listed))
    if len(settings) == BATCH_SIZE:
        return settings
    seed = _seed(*study, batch)
    tpe = _Thrifty if thrifty_from is not None and batch >= thrifty_from else _TPE
    sampler: _TPE | _Sobol = (
        _Sobol(space, study, batch)
        if space.sampler == "qmc"
        else tpe(space, remembered(history), seed)
    )
    samplers = {True: sampler, False: sampler}
    if history and batch < COSTLY_BATCHES and _searched(space, cheap=True):
        samplers[False] = _TPE(space, [], seed)
    costly = samplers[False].jointly(cheap=False)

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
                drawn[key] = samplers[form.cheap].alone(key, form)
            return _rounded(drawn[key], form)

        return effective(space.draw(sample))

    if batch == 0:  # its other trials share the default's costly values
        space.draw(default)
    while len(settings) < BATCH_SIZE:
        setting = draw()
        if setting in settings:
            costly = samplers[False].jointly(cheap=False)
            setting = draw()
        settings.append(setting)
    return settings
