"""The `Run` behind an `AutoAdapter`, for tests of what it holds."""

import contextlib

from raydax.engine.inputs import readers_of
from raydax.engine.problem import read_problem
from raydax.engine.runs import InMemory, Run
from raydax.engine.searching import search
from raydax.engine.studies.driver import InProcess
from raydax.spec.job import Job


def run_of(model, X, y, X_target, groups=None, sample_weight=None):
    """What `model.fit` searches. For one seed that is the same each time."""
    options = {name: value for name, value in model.get_params().items() if value is not None}
    job = Job(methods=[options.pop("method")], **options)
    given = {"X": X, "y": y, "X_target": X_target, "groups": groups, "weights": sample_weight}
    (reader,) = readers_of(job, given)
    search([run := Run(read_problem(reader), InMemory())], contextlib.closing(InProcess()))
    return run
