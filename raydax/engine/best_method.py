"""Which of several methods gives the model. Only the objective `oracle` reads target labels."""

import numpy as np

from raydax.choosing.outcome import Outcome
from raydax.choosing.selection import scores_of
from raydax.engine.problem import Problem
from raydax.spec.objectives import DEFAULT_OBJECTIVE, ORACLE, score_name
from raydax.trials.records import STANDARDS

AUTO = "auto"


def best_method(outcomes: list[Outcome], problem: Problem) -> str | None:
    """Of the problem's methods, that whose members score best on its one pair.

    The score is the job's objective, or else `product`, which every trial has.
    """
    methods, objective = problem.manifest.methods, problem.job.objective or DEFAULT_OBJECTIVE
    rivals = {o.method: o for o in outcomes if o.members and o.method in methods}
    if AUTO in rivals and methods[AUTO].built_in:  # it has chosen among the others' kinds already
        rivals = {n: o for n, o in rivals.items() if n == AUTO or not methods[n].built_in}
    if len(rivals) < 2:
        return next(iter(rivals), None)
    if objective == ORACLE:
        return max(sorted(rivals), key=lambda name: max(rivals[name].objective_values.values()))
    # Scored together, since `consensus` and `blend` set a trial against the others. The first
    # trials vote, so the methods take turns.
    keys = sorted((number, name) for name in rivals for number in rivals[name].objective_values)
    pooled = [rivals[name].trials[number] for number, name in keys]
    scores = scores_of(pooled, objective, outcomes[0].pair.source_labels)[0]
    score = STANDARDS if problem.checked else score_name(objective)
    values = dict(zip(keys, scores[score], strict=True))

    def merit(name: str) -> tuple[float, bool]:
        """Adapting must score better than not adapting, and not only as well."""
        members = [values[trial.number, name] for trial in rivals[name].members]
        return round(float(np.mean(members)), 9), name == "none"

    return max(sorted(rivals), key=merit)
