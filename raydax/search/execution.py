"""Running a job's studies where it asks: in this process, or on Ray."""

import contextlib
from collections.abc import Callable

from raydax.search.cluster.scheduler import RayExecutor
from raydax.search.own_code import OwnCode
from raydax.search.studies.driver import Executor, InProcess, drive
from raydax.search.studies.failures import machine_failed
from raydax.search.studies.study import Study
from raydax.search.terminal.messages import Terminal
from raydax.search.terminal.progress import ProgressDisplay
from raydax.spec.job import Job


def run_studies(studies: list[Study], job: Job, own_code: OwnCode, terminal: Terminal) -> None:
    """The executor, and with it a memo in this process, is let go before the final fit."""
    if any(study.next_batch is not None for study in studies):
        with (
            open_executor(job, own_code, terminal.note) as executor,
            ProgressDisplay(studies, terminal.status, job.time_limit) as display,
        ):
            drive(studies, executor, job.time_limit, display.update)
        _tell_what_is_left(studies, terminal)


def _tell_what_is_left(studies: list[Study], terminal: Terminal) -> None:
    if empty := [study.name for study in studies if not study.done]:
        more = f" and {len(empty) - 3} more" if len(empty) > 3 else ""
        terminal.note(
            f"Warning: --time-limit left no time for a trial of {', '.join(empty[:3])}{more}. "
            "The same command goes on from here."
        )
    trials = (trial for study in studies for lane in study.lanes for trial in lane.trials.values())
    if count := sum(map(machine_failed, trials)):
        terminal.note(
            f"Warning: a lack of memory or a lost worker failed {count:,} of the trials. "
            "The same command tries them again; fewer --workers leave each more memory."
        )


def open_executor(
    job: Job, own_code: OwnCode, tell: Callable[[str], None]
) -> contextlib.AbstractContextManager[Executor]:
    """`tell` gets news of the cluster. Ray starts only once there is something to compute."""
    if job.workers == 0:
        return contextlib.closing(InProcess(job.trial_timeout))
    return contextlib.closing(RayExecutor(job, own_code, tell))
