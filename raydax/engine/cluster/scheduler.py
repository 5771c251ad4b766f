"""Batches and calls on Ray's workers, and what to do when a machine fails one."""

import contextlib
import functools
import itertools
import math
import os
import pickle
import time
from collections import deque
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from typing import Any

import joblib

from raydax.engine.cluster import link
from raydax.engine.cluster.affinity import Attempt, Backlog
from raydax.engine.cluster.messages import StoredArrays, request
from raydax.engine.cluster.stand_in import StandIn
from raydax.engine.cluster.throttle import Throttle
from raydax.engine.cluster.worker import installer, run_work
from raydax.engine.studies.driver import Call, Finished
from raydax.engine.studies.failures import WORKER_DIED, lacked_memory
from raydax.engine.studies.study import Work
from raydax.engine.studies.worker import GRACE_SECONDS, timeout_message
from raydax.engine.user_code import OwnCode
from raydax.errors import SearchError
from raydax.methods.memo import Memo
from raydax.spec.job import Job
from raydax.spec.locations import under_a_job
from raydax.trials.records import Trial

ATTEMPTS = 3
# Before each attempt after a lack of memory, which often passes.
PAUSE_SECONDS = (1.0, 2.0, 4.0)
# Workers asked for beyond what a shared cluster can run, so that its autoscaler sees demand.
SPARE_DEMAND = 16
WAIT_SECONDS = 0.25
# While its batches take less than this, a worker is sent the next before it has finished one.
QUICK_SECONDS = 1.0
# After this long without work, a worker gives its CPU back to a shared cluster.
IDLE_SECONDS = 30.0
# The driver's own two threads nearly fill two cores, and Ray's start would take as much as it gains
# in this long. So there it waits, unless --workers asks for workers.
DELAY_SECONDS = 30.0
# Under a shorter time limit than this, trials cannot wait for Ray.
HURRIED_SECONDS = 30.0


@dataclass(eq=False)
class _Sent:
    """job: None in a worker's first call, which only readies it. event: how it ended."""

    number: int
    job: Attempt | Call | None
    event: tuple | None = None


@dataclass(eq=False)
class _Worker:
    """sent: what runs, then any next. since: when that began, or the last one ended."""

    number: int
    since: float
    sent: list[_Sent] = field(default_factory=list)
    quick: bool = False
    held: set[Hashable] = field(default_factory=set)

    @property
    def is_working(self) -> bool:
        return any(sent.job for sent in self.sent)


class RayExecutor:
    """Connects when there is first something to do.

    While a private cluster starts, the driver runs the trials itself. Unless time is short,
    it runs no code of the user's that way: only a worker can be replaced if that crashes.
    """

    def __init__(self, job: Job, code: OwnCode, tell: Callable[[str], None]) -> None:
        self._limit, self._timeout, self._tell = job.workers, job.trial_timeout, tell
        address = job.address or os.environ.get("RAY_ADDRESS") or "local"
        connected = link.caller_is_connected()
        self._private = address == "local" and not connected
        self._cpus = (job.workers or joblib.cpu_count()) if self._private else 0
        may_run = not code.paths or (job.time_limit or math.inf) < HURRIED_SECONDS
        second = self._cpus > 1 and not code.paths and "trial_timeout" not in job.model_fields_set
        self._driver = StandIn(self._timeout, second) if self._private and may_run else None
        self._connect: Callable[[], link.Connection]
        if self._private:
            waits = second and not job.workers and self._cpus <= 2
            self._connect = lambda: link.start_cluster(self._cpus, DELAY_SECONDS if waits else 0)
        else:
            join = functools.partial(link.join_cluster, address, code.modules)
            self._connect = link.CallersRay if connected else join
        self._install = installer(code, connected or (under_a_job() and not self._private))
        self._cleanup = contextlib.ExitStack()
        self._arrays = StoredArrays()
        self._numbers = itertools.count()
        self._workers: list[_Worker] = []
        self._sent: dict[int, _Sent] = {}
        self._calls: deque[Call] = deque()
        self._backlog, self._throttle = Backlog(), Throttle()
        self._retries: list[Attempt] = []
        self._false_starts = 0

    @property
    def capacity(self) -> int:
        return max(1, min(self._cpus, self._limit or self._cpus))

    @property
    def memo(self) -> Memo:
        return Memo() if self._driver is None else self._driver.memo

    def wants_work(self) -> bool:
        return self._backlog.is_short() or self._batches() < 2 * self._most_workers()

    def busy(self) -> bool:
        return bool(self._batches() or self._retries)

    def submit(self, work: Work) -> None:
        self._backlog.add(Attempt(work))

    def call(self, function: Callable[..., Any], *arguments: Any) -> Future:
        self._calls.append(call := Call(functools.partial(function, *arguments)))
        return call.future

    def collect(self, until: float = math.inf) -> Finished:
        if not (self._unfinished() or self._retries):
            return []
        for attempt in [retry for retry in self._retries if retry.due <= time.monotonic()]:
            self._retries.remove(attempt)
            self._backlog.add(attempt)
        self._resize()
        self._hand_out()
        wait = 0 if self._driver is not None else WAIT_SECONDS
        finished = self._run_in_driver(until)
        while event := self._connection.receive(wait):
            self._note(event)
            wait = 0
        for worker in list(self._workers):
            while worker.sent and worker.sent[0].event:
                finished += self._receive(worker)
            if worker.sent and time.monotonic() > worker.since + QUICK_SECONDS:
                worker.quick = False
                self._take_back(worker)
        return finished

    def cancel(self) -> None:
        for worker in list(self._workers):
            if any(isinstance(sent.job, Attempt) for sent in worker.sent):
                self._dismiss(worker)
            worker.held.clear()
        if self._driver is not None:
            self._driver.give_back(self._backlog)
        self._backlog, self._retries = Backlog(), []

    def close(self) -> None:
        """End the workers, and a private cluster even if it is still starting."""
        self._relieve_driver()
        with self._cleanup, contextlib.suppress(SearchError):
            for worker in list(self._workers):
                self._dismiss(worker)

    @functools.cached_property
    def _connection(self) -> link.Connection:
        return self._cleanup.enter_context(contextlib.closing(self._connect()))

    def _most_workers(self) -> int:
        most = self._cpus if self._private else self._limit or self._cpus + SPARE_DEMAND
        return int(min(most, self._throttle.ceiling()))

    def _batches(self) -> int:
        sent = sum(isinstance(sent.job, Attempt) for sent in self._sent.values())
        return len(self._backlog) + len(self._driver or ()) + sent

    def _unfinished(self) -> int:
        sent = sum(isinstance(sent.job, Call) for sent in self._sent.values())
        return self._batches() + len(self._calls) + sent

    def _run_in_driver(self, until: float) -> Finished:
        """One trial, so that the workers wait little once they are ready; or else one call."""
        if self._driver is None:
            return []
        if not self._batches():
            if self._calls:
                self._calls.popleft().run()
            return []
        return [self._ran(*ran) for ran in self._driver.run(self._backlog, until)]

    def _relieve_driver(self) -> None:
        """From now on only workers compute, and the driver's memo is let go."""
        if self._driver is not None:
            self._driver.give_back(self._backlog)
        self._driver = None

    def _resize(self) -> None:
        """Have a worker for each unfinished batch or call, as far as is allowed."""
        now, most = time.monotonic(), self._most_workers()
        wanted = min(most, self._unfinished())
        # Those with the least in their memos go first.
        for worker in sorted(self._workers, key=lambda worker: len(worker.held)):
            if not worker.is_working:
                unwanted = now > worker.since + IDLE_SECONDS and not self._private
                if len(self._workers) > (wanted if unwanted else most):
                    self._dismiss(worker)
        while len(self._workers) < wanted:
            self._send(worker := _Worker(next(self._numbers), now), None, self._install)
            self._workers.append(worker)

    def _hand_out(self) -> None:
        for worker in self._workers:
            if not worker.sent and self._calls:
                worker.quick, call = False, self._calls.popleft()
                self._send(worker, call, call.function)
            elif not worker.sent:
                self._send_batch(worker, may_repeat=True)
        if len(self._workers) <= self._most_workers() and not self._calls:
            for worker in self._workers:
                if worker.quick and len(worker.sent) == 1:
                    self._send_batch(worker, may_repeat=False)

    def _send_batch(self, worker: _Worker, may_repeat: bool) -> None:
        if attempt := self._backlog.take(worker.held, may_repeat):
            work = attempt.work
            arguments = (*work.arguments, self._timeout)
            self._send(worker, attempt, functools.partial(run_work, *arguments))

    def _send(self, worker: _Worker, job: Attempt | Call | None, call: Callable[[], Any]) -> None:
        message, arrays = request(call)
        sent = _Sent(next(self._numbers), job)
        stored = self._arrays.numbers(arrays, self._connection.send)
        self._connection.send("run", worker.number, sent.number, message, stored)
        if not worker.sent:
            worker.since = time.monotonic()
        worker.sent.append(sent)
        self._sent[sent.number] = sent

    def _take_back(self, worker: _Worker) -> None:
        """So that no batch waits behind one that is slow or lost."""
        while len(worker.sent) > 1:
            sent = self._sent.pop(worker.sent.pop().number)
            assert isinstance(sent.job, Attempt)
            self._connection.send("cancel", sent.number)
            self._backlog.add(sent.job)

    def _dismiss(self, worker: _Worker) -> None:
        self._take_back(worker)
        if worker.sent:
            del self._sent[worker.sent.pop().number]
        self._workers.remove(worker)
        self._backlog.forget(worker.held)
        self._connection.send("kill", worker.number)

    def _note(self, event: tuple) -> None:
        match event:
            case "failed", cause:
                raise link.failure(cause)
            case "cpus", cpus if not self._private:
                self._cpus, news = cpus, f"The cluster has {cpus} {'CPU' if cpus == 1 else 'CPUs'}"
                self._tell(f"{news}." if cpus else f"{news}; waiting for a node that has some.")
            case "done" | "lost", number, *_ if number in self._sent:
                self._sent[number].event = event

    def _receive(self, worker: _Worker) -> Finished:
        sent, began = worker.sent[0], worker.since
        assert sent.event is not None
        if sent.event[0] == "lost":
            self._dismiss(worker)
            return self._lost(sent.job, began, *sent.event[2:])
        del worker.sent[0], self._sent[sent.number]
        worker.since = time.monotonic()
        result, error = pickle.loads(sent.event[2])
        if isinstance(sent.job, Call):
            future = sent.job.future
            future.set_result(result) if error is None else future.set_exception(error)
        elif error is not None:
            raise _unfit(str(error)) from error
        elif sent.job is None:
            self._false_starts = 0
            self._relieve_driver()
        else:
            worker.quick = sum(trial.seconds for trial in result) < QUICK_SECONDS
            return [self._ran(sent.job, result, began)]
        return []

    def _ran(self, attempt: Attempt, trials: list[Trial], began: float) -> tuple[Work, list[Trial]]:
        """Trials that lacked memory are kept back, to run again."""
        starved = [trial for trial in trials if lacked_memory(trial)]
        if starved and attempt.number < ATTEMPTS:
            settings = tuple((trial.number, trial.setting) for trial in starved)
            again = replace(attempt, work=replace(attempt.work, settings=settings))
            self._retry(again, began, lacked_memory=True)
            trials = [trial for trial in trials if trial not in starved]
        return attempt.work, trials

    def _lost(self, job: Attempt | Call | None, began: float, memory: bool, cause: str) -> Finished:
        if job is None:  # it died before its first batch, which is no trial's fault and may pass
            self._false_starts += 1
            if self._false_starts > ATTEMPTS * max(self._cpus, 1):
                raise _unfit(cause)
            return []
        seconds = time.monotonic() - began
        fate = "ran out of memory" if memory else "crashed or was killed"
        reason = f"{WORKER_DIED} in {ATTEMPTS} attempts of {ATTEMPTS}: it {fate}"
        if isinstance(job, Call):
            self._slow_down(began)
            job.losses += 1
            if job.losses < ATTEMPTS:
                self._calls.append(job)
            else:
                job.future.set_exception(SearchError(reason))
            return []
        # A worker ends itself once its trial has outlasted the timeout and the grace.
        if job.number and not memory and seconds > self._timeout + GRACE_SECONDS / 2:
            reason = f"TimeoutError: {timeout_message(self._timeout)}, and its worker was ended"
        elif job.number < ATTEMPTS:
            self._retry(job, began, memory)
            return []
        return [(job.work, [Trial(*job.work.settings[0], seconds=seconds, reason=reason)])]

    def _slow_down(self, began: float) -> None:
        """After any loss, since the system's kill for memory looks like a crash."""
        others = sum(worker.is_working for worker in self._workers)
        self._throttle.lower(min(others + 1, self._cpus), began)
        self._relieve_driver()

    def _retry(self, attempt: Attempt, began: float, lacked_memory: bool) -> None:
        """Run the trials one by one, so that only one that hangs or kills its worker fails."""
        self._slow_down(began)
        if attempt.number == 0:
            event = "Memory ran short" if lacked_memory else "A worker was lost"
            name = attempt.work.study.name
            self._tell(f"{event} during {name}; its trials run again, and fewer at once.")
        due = time.monotonic() + (PAUSE_SECONDS[attempt.number] if lacked_memory else 0.0)
        self._retries += [
            Attempt(alone, attempt.number + 1, due) for alone in attempt.work.one_by_one()
        ]


def _unfit(cause: str) -> SearchError:
    last_line = cause.strip().rpartition("\n")[2]
    return SearchError(
        f"a worker could not run its batch: {last_line}\n"
        "Every node needs the driver's versions of Python and of the libraries."
    )
