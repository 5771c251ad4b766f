"""Proposing a batch of settings, as a pure function of a seed and earlier batches.

Nothing depends on which trials happen to have finished, so the same seed gives the same trials
on any number of workers and across resumes.
"""

import heapq
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import optuna
from optuna.trial import FrozenTrial

from raydax.report.optuna_trials import distribution, optuna_name
from raydax.spec.space import Parameter, Setting, Space, Value
from raydax.store.folder import BATCH_SIZE

RANDOM_BATCHES = 3
LONGEST_LAG = 16
BEST_REMEMBERED = 12
LATEST_REMEMBERED = 28


def batches_seen(batch: int) -> int:
    """How many of the first batches inform this one. Those in between can run beside it."""
    return 0 if batch < RANDOM_BATCHES else batch - min(1 + batch // 8, LONGEST_LAG)


def remembered(history: Sequence[FrozenTrial]) -> list[FrozenTrial]:
    """The best and the latest trials, so that TPE's cost does not grow with the study."""
    older = history[:-LATEST_REMEMBERED]
    best = heapq.nlargest(BEST_REMEMBERED, older, key=lambda trial: trial.value or 0.0)
    return [*best, *history[-LATEST_REMEMBERED:]]


@contextmanager
def _quiet_optuna() -> Iterator[None]:
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        yield
    finally:
        optuna.logging.set_verbosity(verbosity)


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
    sampler = optuna.samplers.TPESampler(
        seed=seed, n_startup_trials=BATCH_SIZE, multivariate=False, constant_liar=False
    )
    with _quiet_optuna():
        study = optuna.create_study(direction="maximize", sampler=sampler)
    study.add_trials(remembered(history))
    asked = study.trials[0] if history else optuna.trial.create_trial(value=0)
    costly: dict[str, Value] = {}

    def default(name: str, form: Parameter) -> Value:
        if not form.cheap:
            costly[optuna_name(space, name, form)] = form.first
        return form.first

    def sample(name: str, form: Parameter) -> Value:
        key = optuna_name(space, name, form)
        if key in costly:
            return costly[key]
        value = sampler.sample_independent(study, asked, key, distribution(form))
        if form.choices is None and not form.whole:
            # Four digits are plenty, read well, and hide the last bits of platforms' libm.
            value = min(max(float(f"{value:.4g}"), form.ends[0]), form.ends[1])
        if not form.cheap:
            costly[key] = value
        return value

    settings = [effective(space.draw(default))] if batch == 0 else []
    while len(settings) < BATCH_SIZE:
        setting = effective(space.draw(sample))
        if setting in settings:
            costly.clear()
            setting = effective(space.draw(sample))
        settings.append(setting)
    return settings
