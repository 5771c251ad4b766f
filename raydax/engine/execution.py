"""The executor that a job asks for: this process, or Ray."""

import contextlib
from collections.abc import Callable

from raydax.engine.cluster.scheduler import RayExecutor
from raydax.engine.studies.driver import Executor, InProcess
from raydax.engine.user_code import OwnCode
from raydax.spec.job import Job


def open_executor(
    job: Job, own_code: OwnCode, tell: Callable[[str], None]
) -> contextlib.AbstractContextManager[Executor]:
    """`tell` gets news of the cluster. Ray starts only once there is something to compute."""
    if job.workers == 0:
        return contextlib.closing(InProcess(job.trial_timeout))
    return contextlib.closing(RayExecutor(job, own_code, tell))
