"""Telling the machine's failures, which are worth another try, from a trial's own.

They are told by `Trial.reason`, so these words are part of the folder's format.
"""

import errno
import re

from raydax.trials.records import Trial

WORKER_DIED = "its worker died"
_NO_MEMORY = re.compile(rf"\w*MemoryError:|OSError: \[Errno {errno.ENOMEM}\]")


def lacked_memory(trial: Trial) -> bool:
    return bool(_NO_MEMORY.match(trial.reason))


def machine_failed(trial: Trial) -> bool:
    return lacked_memory(trial) or trial.reason.startswith(WORKER_DIED)
