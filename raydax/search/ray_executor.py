"""Batches as stateless Ray tasks, and what to do when one's worker dies."""

import time
from dataclasses import replace
from typing import Any

import numpy as np
import ray
from ray import exceptions

from raydax.errors import SearchError
from raydax.evaluation.records import Trial
from raydax.evaluation.task import Task
from raydax.search.study import Work
from raydax.search.worker import run_remote_batch

ATTEMPTS = 3
# Queued beyond what a shared cluster can run, so that its autoscaler sees demand.
SPARE_DEMAND = 16
WAIT_SECONDS = 0.25
RECOUNT_SECONDS = 2.0
WORKER_LOST = (exceptions.WorkerCrashedError, exceptions.OutOfMemoryError)
NODE_LOST = (exceptions.NodeDiedError, exceptions.LocalRayletDiedError, exceptions.ObjectLostError)


class RayExecutor:
    """`limit` caps the batches in flight on a cluster that is not our `own`."""

    def __init__(
        self, own: bool, limit: int | None, timeout: float, objects: dict[str, Any]
    ) -> None:
        self._own, self._limit, self._timeout = own, limit, timeout
        self._objects = ray.put(objects)
        self._remote = ray.remote(num_cpus=1, max_retries=0)(run_remote_batch)
        self._features: dict[str, ray.ObjectRef] = {}
        self._tasks: dict[Task, tuple[ray.ObjectRef, ...]] = {}
        self._running: dict[ray.ObjectRef, tuple[Work, int]] = {}
        self._counted_at = -RECOUNT_SECONDS
        self.cores = 0

    def wants_work(self) -> bool:
        if time.monotonic() - self._counted_at > RECOUNT_SECONDS:
            self.cores = int(ray.cluster_resources().get("CPU", 0))
            self._counted_at = time.monotonic()
        if self._own:
            return len(self._running) < 3 * self.cores
        return len(self._running) < (self._limit or 2 * self.cores + SPARE_DEMAND)

    def busy(self) -> bool:
        return bool(self._running)

    def submit(self, work: Work, attempt: int = 1) -> None:
        data = self._stored(work.lane.task)
        arguments = (work.settings, work.study.objective, self._timeout, self._objects)
        self._running[self._remote.remote(*data, *arguments)] = work, attempt

    def collect(self) -> list[tuple[Work, list[Trial]]]:
        finished = []
        for result in ray.wait(list(self._running), timeout=WAIT_SECONDS)[0]:
            work, attempt = self._running.pop(result)
            try:
                finished.append((work, ray.get(result)))
            except (*WORKER_LOST, *NODE_LOST) as error:
                finished += self._retry(work, attempt, error)
            except exceptions.RayError as error:
                cause = str(getattr(error, "cause", error)).strip().splitlines()[-1]
                raise SearchError(
                    f"a worker could not run its batch: {cause}\n"
                    "Every node needs the driver's versions of Python, raydax and its libraries."
                ) from error
        return finished

    def cancel(self) -> None:
        for result in self._running:
            ray.cancel(result, force=True)
        self._running.clear()

    def _retry(self, work: Work, attempt: int, error: Exception) -> list[tuple[Work, list[Trial]]]:
        """Run the trials one by one, so that only one that keeps killing its worker fails."""
        if len(work.settings) > 1:
            for setting in work.settings:
                self.submit(replace(work, settings=(setting,)))
        elif attempt < ATTEMPTS:
            self.submit(work, attempt + 1)
        else:
            cause = "crashed, was killed, or hung past --trial-timeout"
            if isinstance(error, exceptions.OutOfMemoryError):
                cause = "ran out of memory"
            reason = f"its worker died {ATTEMPTS} times: it {cause}"
            return [(work, [Trial(*work.settings[0], reason=reason)])]
        return []

    def _stored(self, task: Task) -> tuple[ray.ObjectRef, ...]:
        """The task without its features, and then each domain's, put in Ray's store once."""
        if task not in self._tasks:
            for key, features in zip(task.keys, (task.source, task.target), strict=True):
                if key not in self._features:
                    self._features[key] = ray.put(features)
            bare = ray.put(replace(task, source=np.empty(0), target=np.empty(0)))
            self._tasks[task] = bare, *(self._features[key] for key in task.keys)
        return self._tasks[task]
