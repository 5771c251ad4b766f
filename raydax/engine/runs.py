"""A `Run`: the search of one problem, kept in a store, and the models that it can give."""

import functools
import hashlib
import math
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Any, Protocol, runtime_checkable

import numpy as np

from raydax.assessment.draws import AuditRecord, Audits
from raydax.assessment.summary import assessed
from raydax.choosing.outcome import Outcome, conclude
from raydax.data.own import read_new_rows
from raydax.data.protocol import SEARCH_ROWS
from raydax.engine.best_method import best_method
from raydax.engine.budget import Budget
from raydax.engine.modelling import (
    committee_of,
    fit_model,
    refitted,
    refitted_in_time,
    taught_model,
    untold,
)
from raydax.engine.problem import Problem
from raydax.engine.studies.driver import Executor
from raydax.engine.studies.study import Lane, Study
from raydax.engine.studies.worker import one_thread
from raydax.errors import InputError
from raydax.io.table import Remarks
from raydax.methods.memo import Memo
from raydax.model.model import Model
from raydax.spec.objectives import ORACLE
from raydax.store.folder import Search
from raydax.store.manifest import Manifest, Stop
from raydax.teaching.answers import NO_ROWS, Labels, digest_of
from raydax.teaching.committee import Committee
from raydax.teaching.given import are_rows, asked, placed, positions, with_given
from raydax.teaching.posterior import Posterior
from raydax.trials.records import Trial


class Store(Protocol):
    """Where a run is kept: `InMemory` or `OnDisk`. Pairs go by their place in the manifest."""

    def begin(self, problem: Problem) -> Manifest | None:
        """Start the search or continue it. None if all that it would make is there already."""

    def trials(self, method: str, pair: int) -> dict[int, Trial]: ...

    def write_batch(self, method: str, pair: int, trials: Sequence[Trial]) -> None: ...

    def choose(self) -> Search:
        """The trials so far, and each study's choice among them."""

    def further(self) -> np.ndarray:
        """(F, D): the labelled rows that the target does not hold."""

    def deliver(self, run: "Run") -> None:
        """Make what comes of the choice: the model, and any files."""

    def abandon(self, stopped: bool) -> None:
        """A search that has begun and not delivered was stopped, or else has failed."""


@runtime_checkable
class PortableStore(Protocol):
    """A store whose delivery can be made on a worker, which shares no disk with it."""

    def deliver_apart(self, run: "Run", executor: Executor) -> Future: ...

    def accept(self, run: "Run", delivered: Any) -> None:
        """Take the result of `deliver_apart`."""


class Run:
    """`problem` may be a function that reads it, so that many runs need not hold all their data.

    name: its target's. search: the trials and the choice, once there is one.
    warnings, failed: as in `Result`. fitted: this process made the model that the store has.
    budget: its share of the command's time. stopped_by: as in `Manifest`, once it has had trials.
    on_step: is told what it is doing after the trials. memo: theirs, kept for the final fit.
    """

    search: Search

    def __init__(
        self, problem: Problem | Callable[[], Problem], store: Store, name: str = "target"
    ) -> None:
        self._source, self.store, self.name = problem, store, name
        self.warnings: list[str] = []
        self.failed: list[tuple[str, str, str]] = []
        self.fitted = False
        self.budget = Budget()
        self.stopped_by: Stop | None = None
        self.on_step: Callable[[str], None] = untold
        self.memo: Memo | None = None
        self._posterior: Posterior | None = None

    @functools.cached_property
    def problem(self) -> Problem:
        return self._source() if callable(self._source) else self._source

    def begin(self) -> list[Study] | None:
        """The studies, pair by pair, so that a pair's methods find its statistics in the memo.

        None if the store is up to date.
        """
        manifest = self.store.begin(self.problem)
        return None if manifest is None else studies_of(self.problem, manifest, self.store)

    def keep(self, memo: Memo) -> None:
        """Where the trials saw all rows, the final fit is mostly work that they have done."""
        domains = self.problem.dataset.domains.values()
        if self.problem.own and all(len(domain.features) <= SEARCH_ROWS for domain in domains):
            self.memo = memo

    def finish(self) -> None:
        """Choose among the trials and the methods, and deliver."""
        self.on_step("choosing among the trials")
        self.use(self.store.choose())
        manifest = self.search.manifest
        manifest.stopped_by = self.stopped_by or manifest.stopped_by
        if self.problem.own and manifest.conventions.best_method and not manifest.delivered:
            manifest.delivered = best_method(self.search.outcomes, self.problem)
        self.store.deliver(self)

    def use(self, search: Search) -> None:
        """Ask and learn from these trials from now on."""
        self._forget("committee", "_untaught")
        self.search = search

    def release(self) -> None:
        """Let go of the data and the trials."""
        self._forget("committee", "_untaught", "problem", "search")

    def model(self, labels: Labels, records: Sequence[AuditRecord] = ()) -> Model:
        """The chosen settings, refitted on all rows, and taught these labels of target rows.

        `records`: the run's audits, which judge it.
        """
        model, audits = self._untaught, self.audits(labels, records)
        if labels:
            return taught_model(
                model, self.posterior(labels), self.problem, self._unadapted, audits
            )
        if self.problem.own and any(record.answers for record in records):
            return assessed(model, self.chosen, self.problem.own, None, self._unadapted, audits)
        return model

    def audits(self, labels: Labels, records: Sequence[AuditRecord]) -> Audits:
        """Beside the digest of the model with these labels: other members make another model."""
        settings = [sorted(trial.setting.items()) for trial in self.chosen.members]
        digest = hashlib.sha256(repr([settings, digest_of(labels)]).encode()).hexdigest()[:16]
        return Audits(tuple(records), digest)

    def ask(self, labels: Labels, count: Any, among: Any = None) -> np.ndarray:
        """The rows most worth labelling after these."""
        with one_thread():
            return asked(self.posterior(labels), count, among)

    def with_given(self, labels: Labels, rows: Any, given: Any) -> tuple[Labels, np.ndarray]:
        """The `labels`, and on top of them those `given` from Python for `rows`, checked.

        `rows` are positions, or rows of features. Also the further rows, which are to be stored.
        """
        problem, further, pair = self.problem, self.store.further(), self.committee.pair
        if problem.own and are_rows(rows):
            features, _ = read_new_rows(
                rows, problem.own.encoder, problem.options, read := Remarks()
            )
            places, further = placed(features, read, problem.target.features, further)
        else:
            places = positions(rows, len(problem.target.features), "rows")
        return with_given(labels, places, given, pair, problem.options), further

    def posterior(self, labels: Labels) -> Posterior:
        if labels and max(labels) >= len(self.committee.target):  # further rows were stored since
            self._forget("committee")
        if self._posterior is None or self._posterior.labels != labels:
            self._posterior = Posterior(self.committee, dict(labels))
        return self._posterior

    @functools.cached_property
    def committee(self) -> Committee:
        return committee_of(self.chosen, self.problem, self.store.further())

    @property
    def chosen(self) -> Outcome:
        """The study that the model comes from."""
        if (outcome := self.search.delivered) is None:
            raise InputError("the search has no good trial yet; run its command again")
        return outcome

    @functools.cached_property
    def _untaught(self) -> Model:
        manifest, members = self.search.manifest, self.chosen.members
        memo, self.memo = self.memo, None
        if self.stopped_by and self.budget.end < math.inf:
            trials = sum(len(outcome.trials) for outcome in self.search.outcomes)
            until = self.budget.end - self.budget.for_outputs(self.problem, trials)
            ensemble, manifest.fitted_rows = refitted_in_time(
                members, self.problem, until, self.on_step, memo
            )
        else:  # labels and audits are of the model that the search gave
            ensemble = refitted(members, self.problem, self.on_step, manifest.fitted_rows, memo)
        if manifest.fitted_rows:
            self.stopped_by = manifest.stopped_by = "time-limit"
        self.on_step("judging the model")
        return fit_model(ensemble, self.chosen, self.problem, self._unadapted)

    @property
    def _unadapted(self) -> Outcome | None:
        others = (o for o in self.search.outcomes if o is not self.chosen and o.members)
        return next((outcome for outcome in others if outcome.method == "none"), None)

    def _forget(self, *names: str) -> None:
        self._posterior = None
        for name in names:
            vars(self).pop(name, None)


def studies_of(problem: Problem, manifest: Manifest, store: Store) -> list[Study]:
    """`manifest` is the store's, which may have more methods and pairs than the problem."""
    numbered = [(n, names) for n, names in enumerate(manifest.pairs) if names in problem.pairs]
    shared = manifest.identity.scope == "shared"
    studies = []
    for group in [numbered] if shared else [[entry] for entry in numbered]:
        for name, method in problem.manifest.methods.items():
            lanes = [
                Lane(
                    problem.tasks[names],
                    store.trials(name, number),
                    functools.partial(store.write_batch, name, number),
                    problem.pairs[names] if method.objective == ORACLE else None,
                )
                for number, names in group
            ]
            title = name if shared else f"{name} {':'.join(group[0][1])}"
            seed = manifest.identity.seed
            studies.append(
                Study(
                    title,
                    method.space,
                    method.objective,
                    method.trials,
                    seed,
                    lanes,
                    problem.job.open_ended,
                )
            )
    return studies


class InMemory:
    """A `Store` that writes no file."""

    def __init__(self) -> None:
        self._trials: dict[tuple[str, int], dict[int, Trial]] = {}
        self.further_rows = NO_ROWS

    def begin(self, problem: Problem) -> Manifest:
        self._manifest, self._pairs = problem.manifest, list(problem.pairs.values())
        return self._manifest

    def trials(self, method: str, pair: int) -> dict[int, Trial]:
        return dict(self._trials.get((method, pair), {}))

    def write_batch(self, method: str, pair: int, trials: Sequence[Trial]) -> None:
        self._trials.setdefault((method, pair), {}).update({t.number: t for t in trials})

    def choose(self) -> Search:
        outcomes = []
        for name, method in self._manifest.methods.items():
            tried = [(pair, self.trials(name, n)) for n, pair in enumerate(self._pairs)]
            shared = self._manifest.identity.scope == "shared"
            for study in [tried] if shared else [[one] for one in tried]:
                outcomes += conclude(name, method.objective, study)
        return Search(self._manifest, outcomes)

    def further(self) -> np.ndarray:
        return self.further_rows

    def deliver(self, run: Run) -> None:
        if run.search.delivered:
            run.model({})

    def abandon(self, stopped: bool) -> None:
        """Nothing outlasts the process."""
