"""How much each parameter matters, by Optuna's measure."""

from collections.abc import Sequence

import numpy as np
import optuna
from optuna.importance import PedAnovaImportanceEvaluator, get_param_importances

from raydax.choosing.outcome import Outcome
from raydax.engine.studies.optuna_trials import frozen_trial, optuna_name, quiet_optuna
from raydax.geometry.moments import spread_rows
from raydax.report.settings import of_members
from raydax.spec.space import Space

FEWEST_TRIALS = 8
IMPORTANCE_STUDIES = 4
IMPORTANCE_TRIALS = 200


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
