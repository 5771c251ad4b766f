"""optuna.journal: a study for each method and pair, which grows while the search runs.

`optuna-dashboard` remembers how far it has read the file, so lines are only ever added. Optuna can
change no finished trial, so a study whose figures have changed is deleted and entered anew.
"""

import contextlib
import json
import time
from collections.abc import Sequence
from datetime import timedelta
from itertools import count, takewhile
from typing import Any, NamedTuple

import numpy as np
from optuna.storages import JournalStorage
from optuna.storages.journal import BaseJournalBackend
from optuna.study import StudyDirection
from optuna.trial import FrozenTrial, TrialState

from raydax.engine.studies.optuna_trials import frozen_trial, quiet_optuna
from raydax.spec.objectives import ORACLE, running_score
from raydax.spec.space import Space
from raydax.store.folder import Folder, Search
from raydax.store.manifest import Manifest
from raydax.store.owned import JOURNAL
from raydax.trials.pair import Pair
from raydax.trials.records import Trial

# While trials run it is saved at most this often, and in at most this share of the time.
SAVE_SECONDS, SAVE_SHARE = 1.0, 0.01


class _Lines(BaseJournalBackend):
    """A journal in memory, since Optuna's file backend locks and syncs the file for each line."""

    def __init__(self, content: bytes) -> None:
        self.content = bytearray(content)
        self._unread = [json.loads(line) for line in content.splitlines()]

    def read_logs(self, log_number_from: int) -> list[dict[str, Any]]:
        logs, self._unread = self._unread, []
        return logs

    def append_logs(self, logs: list[dict[str, Any]]) -> None:
        self._unread += logs
        for log in logs:
            self.content += json.dumps(log, separators=(",", ":")).encode() + b"\n"


class _Entry(NamedTuple):
    """value: None unless the trial is complete. figures: its scores and its grade."""

    trial: Trial
    value: float | None
    figures: dict[str, float]

    def is_entered_as(self, held: FrozenTrial, metric: str) -> bool:
        own = self.trial.number, self.value, self.figures.get(metric)
        return own == (held.user_attrs["trial"], held.value, held.user_attrs.get(metric))

    def frozen(self, space: Space) -> FrozenTrial:
        trial = self.trial
        frozen = frozen_trial(space, trial.setting, self.value)
        frozen.user_attrs = {"trial": trial.number, **self.figures}
        if trial.dim_used is not None:
            frozen.user_attrs["dim_used"] = trial.dim_used
        if trial.state == "pruned":
            frozen.state = TrialState.PRUNED
        if trial.reason:
            frozen.user_attrs["reason"] = trial.reason
        if frozen.datetime_complete:
            frozen.datetime_start = frozen.datetime_complete - timedelta(seconds=trial.seconds)
        return frozen


class Journal:
    """Goes on from the folder's file, if raydax wrote that."""

    def __init__(self, folder: Folder, manifest: Manifest) -> None:
        self._folder, self._manifest = folder, manifest
        self._lines = _Lines((folder.path / JOURNAL).read_bytes() if folder.owns(JOURNAL) else b"")
        with quiet_optuna():
            self._storage = JournalStorage(self._lines)

    def enter(self, method: str, pair: Pair, objective: str, entries: Sequence[_Entry]) -> None:
        """Make these the study's trials. `objective` names their values."""
        mark = " (oracle)" if self._manifest.oracle else ""
        name, storage = f"{method}: {pair.source} → {pair.target}{mark}", self._storage
        study, held = None, []
        with contextlib.suppress(KeyError):
            study = storage.get_study_id_from_name(name)
            held = storage.get_all_trials(study, deepcopy=False)
        alike = (e.is_entered_as(h, pair.metric.name) for e, h in zip(entries, held, strict=False))
        with quiet_optuna():
            if study is not None and not all(alike):
                storage.delete_study(study)
                study, held = None, []
            if study is None:
                study = storage.create_new_study([StudyDirection.MAXIMIZE], name)
            if entries and not held:
                storage.set_study_user_attr(study, "objective", objective)
            for entry in entries[len(held) :]:
                storage.create_new_trial(study, entry.frozen(self._manifest.methods[method].space))

    def save(self) -> bool:
        return self._folder.write(JOURNAL, bytes(self._lines.content))


def write_journal(folder: Folder, search: Search) -> None:
    """With the values that the trials were ranked by."""
    journal = Journal(folder, search.manifest)
    for outcome in search.outcomes:
        entries = []
        for number, trial in outcome.trials.items():
            grade = outcome.grades.get(number)
            figures = outcome.scores.get(number, {})
            figures = figures if grade is None else figures | {outcome.pair.metric.name: grade}
            entries.append(_Entry(trial, outcome.objective_values.get(number), figures))
        journal.enter(outcome.method, outcome.pair, outcome.objective, entries)
    journal.save()


class LiveJournal(Journal):
    """Of a search that runs, with each trial's `running_score`. `pairs` are by their number."""

    def __init__(self, folder: Folder, manifest: Manifest, pairs: dict[int, Pair]) -> None:
        super().__init__(folder, manifest)
        self._pairs = pairs
        self._entries: dict[tuple[str, int], dict[int, _Entry]] = {}
        self._grown: set[tuple[str, int]] = set()
        if not self._lines.content:
            for method in manifest.methods:
                for pair in pairs.values():
                    self.enter(method, pair, "", [])
        self._due = 0.0 if self.save() else np.inf

    def add(self, method: str, pair: int, trials: Sequence[Trial]) -> None:
        """A batch that the folder has saved."""
        if (study := (method, pair)) not in self._entries:
            trials = list(self._folder.trials(*study).values())
        objective = self._manifest.methods[method].objective
        entries = {t.number: _running_entry(t, self._pairs[pair], objective) for t in trials}
        self._entries.setdefault(study, {}).update(entries)
        self._grown.add(study)
        if time.monotonic() >= self._due:
            self._keep_up()

    def _keep_up(self) -> None:
        while self._grown:
            method, pair = study = self._grown.pop()
            entries, objective = self._entries[study], self._manifest.methods[method].objective
            # Batches end in any order, and Optuna numbers trials as they come.
            unbroken = [entries[number] for number in takewhile(entries.__contains__, count())]
            self.enter(method, self._pairs[pair], running_score(objective), unbroken)
        began = time.monotonic()
        saved = self.save()
        pause = max(SAVE_SECONDS, (time.monotonic() - began) / SAVE_SHARE)
        self._due = began + pause if saved else np.inf


def _running_entry(trial: Trial, pair: Pair, objective: str) -> _Entry:
    if not trial.complete:
        return _Entry(trial, None, {})
    grade = pair.grade(trial) if pair.truth else np.nan
    figures = trial.scores if np.isnan(grade) else trial.scores | {pair.metric.name: grade}
    value = pair.merit(trial) if objective == ORACLE else trial.scores[running_score(objective)]
    return _Entry(trial, float(value), figures)
