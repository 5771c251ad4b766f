"""Plain calls on a running cluster's workers, before any trial."""

import contextlib
import itertools
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from typing import Any

from raydax.engine.cluster import link
from raydax.engine.cluster.scheduler import RayExecutor
from raydax.engine.user_code import OwnCode
from raydax.spec.job import Job


def has_cluster(job: Job) -> bool:
    """Whether the job uses one that is running. A private one has only this machine's cores."""
    address = job.address or os.environ.get("RAY_ADDRESS") or "local"
    return job.workers != 0 and (address != "local" or link.caller_is_connected())


def on_workers(job: Job, calls: Iterable[Callable[[], Any]]) -> Iterator[Any]:
    """Their results, in order. Only a few calls for each worker are in memory at once."""
    calls, sent = iter(calls), deque[Future]()
    with contextlib.closing(RayExecutor(job, OwnCode(), lambda news: None)) as workers:
        while True:
            room = max(2 * workers.capacity - len(sent), 0)
            sent += map(workers.call, itertools.islice(calls, room))
            if not sent:
                return
            if sent[0].done():
                yield sent.popleft().result()
            else:
                workers.collect()
