"""The search as Optuna studies: optuna.journal, and the importance of parameters."""

import json
from collections.abc import Sequence
from datetime import timedelta
from typing import Any

import numpy as np
import optuna
from optuna.importance import PedAnovaImportanceEvaluator, get_param_importances
from optuna.storages import JournalStorage
from optuna.storages.journal import BaseJournalBackend
from optuna.study import StudyDirection
from optuna.trial import FrozenTrial

from raydax.choosing.outcome import Outcome
from raydax.engine.studies.optuna_trials import frozen_trial, optuna_name, quiet_optuna
from raydax.geometry.moments import spread_rows
from raydax.report.settings import of_members
from raydax.spec.space import Space
from raydax.store.folder import Search

FEWEST_TRIALS = 8
IMPORTANCE_STUDIES = 4
IMPORTANCE_TRIALS = 200


class _Lines(BaseJournalBackend):
    """A journal in memory, since Optuna's file backend locks and syncs the file for each line."""

    def __init__(self) -> None:
        self.logs: list[dict[str, Any]] = []

    def read_logs(self, log_number_from: int) -> list[dict[str, Any]]:
        return self.logs[log_number_from:]

    def append_logs(self, logs: list[dict[str, Any]]) -> None:
        self.logs += logs


def _journal_trial(space: Space, outcome: Outcome, number: int) -> FrozenTrial:
    trial = outcome.trials[number]
    frozen = frozen_trial(space, trial.setting, outcome.objective_values.get(number))
    frozen.user_attrs = {"trial": number, **outcome.scores.get(number, {})}
    if number in outcome.grades:
        frozen.user_attrs[outcome.pair.metric.name] = outcome.grades[number]
    if trial.dim_used is not None:
        frozen.user_attrs["dim_used"] = trial.dim_used
    if trial.state == "pruned":
        frozen.state = optuna.trial.TrialState.PRUNED
    if trial.reason:
        frozen.user_attrs["reason"] = trial.reason
    if frozen.datetime_complete:
        frozen.datetime_start = frozen.datetime_complete - timedelta(seconds=trial.seconds)
    return frozen


def journal(search: Search) -> bytes:
    """The content of optuna.journal: a study for each method and pair."""
    lines = _Lines()
    storage = JournalStorage(lines)
    with quiet_optuna():
        for outcome in search.outcomes:
            name = f"{outcome.method}: {outcome.pair.source} → {outcome.pair.target}"
            mark = " (oracle)" if search.manifest.oracle else ""
            study = storage.create_new_study([StudyDirection.MAXIMIZE], name + mark)
            storage.set_study_user_attr(study, "objective", outcome.objective)
            space = search.manifest.methods[outcome.method].space
            for number in outcome.trials:
                storage.create_new_trial(study, _journal_trial(space, outcome, number))
    return "".join(json.dumps(log, separators=(",", ":")) + "\n" for log in lines.logs).encode()


def _importances(space: Space, outcome: Outcome) -> dict[str, float]:
    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.RandomSampler())
    values = list(outcome.objective_values.items())
    for place in spread_rows(len(values), IMPORTANCE_TRIALS):
        number, value = values[place]
        study.add_trial(frozen_trial(space, outcome.trials[number].setting, value))
    evaluator = PedAnovaImportanceEvaluator(target_quantile=0.25)
    shares = get_param_importances(study, evaluator=evaluator)
    # Where the data capped every trial's `dim` alike, it can only seem to matter.
    used = {outcome.trials[number].dim_used for number, _ in values}
    if len(used) == 1 and None not in used:
        shares.pop("dim", None)
    return {name: share / (sum(shares.values()) or 1) for name, share in shares.items()}


def importances(space: Space, outcomes: Sequence[Outcome]) -> dict[str, float]:
    """The importance for the objective of each parameter of the chosen trials, the largest first.

    PED-ANOVA, as a mean over a few of a method's studies. Empty if there is too little to go by.
    """
    names = of_members(space, outcomes)
    usable = [
        outcome
        for outcome in outcomes
        if len(values := list(outcome.objective_values.values())) >= FEWEST_TRIALS
        and np.ptp(values) > 0
    ]
    if len(names) < 2 or not usable:
        return {}
    chosen = [usable[place] for place in spread_rows(len(usable), IMPORTANCE_STUDIES)]
    shares: dict[str, float] = {}
    name_of = {optuna_name(space, n, form): n for n in names for form in space.parameters[n]}
    with quiet_optuna():
        for outcome in chosen:
            for key, share in _importances(space, outcome).items():
                if name := name_of.get(key):
                    shares[name] = shares.get(name, 0) + share / len(chosen)
    return dict(sorted(shares.items(), key=lambda item: -item[1]))
