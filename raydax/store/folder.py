"""The output folder. Its finished batches are the record; all else can be rebuilt from them."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import filelock
import numpy as np

from raydax.choosing.outcome import Outcome, conclude
from raydax.choosing.selection import Choice, choose
from raydax.errors import InputError
from raydax.io.table import first_few
from raydax.migrate.choices import old_choice
from raydax.store import archives, teaching
from raydax.store.archives import BATCH_SIZE, batch_name
from raydax.store.manifest import Manifest, is_intact, read_manifest, write_manifest
from raydax.store.own_files import OwnFiles
from raydax.store.owned import AUDITS, LOCK, MANIFEST, OUTPUTS, RECORDS, TAUGHT_LABELS, is_record
from raydax.teaching.answers import TaughtSelection, without_rows
from raydax.trials.metrics import Metric
from raydax.trials.pair import Pair
from raydax.trials.records import Trial

__all__ = ["BATCH_SIZE", "Folder", "Search"]

MOST_NAMED = 10


@dataclass(eq=False)
class Search:
    """A search as far as it has come: an outcome for each method and pair that has a trial.

    damage: warnings about the records that could not be read.
    questions: the target's rows most worth labelling. taught: what `delivered` became with labels.
    unlearnt: the saved labels have changed since the model was made.
    """

    manifest: Manifest
    outcomes: list[Outcome]
    damage: Sequence[str] = ()
    questions: np.ndarray = field(default_factory=lambda: np.arange(0))
    taught: TaughtSelection | None = None
    unlearnt: bool = False

    @property
    def metric(self) -> Metric:
        return self.manifest.metric

    @property
    def delivered(self) -> Outcome | None:
        """On a user's own data, the study that gives the model."""
        method = self.manifest.model_method
        usable = (o for o in self.outcomes if o.method == method and o.members)
        return next(usable, None) if self.manifest.own_data else None


class Folder(OwnFiles):
    """Pairs are numbered by their place in the manifest."""

    @contextmanager
    def locked(self, remedy: str = "wait for it, or use another --out") -> Iterator[None]:
        """Be the folder's only driver. The system frees the lock when its holder dies."""
        lock = self.path / LOCK
        try:
            # Locking empties the file.
            if lock.is_symlink() or lock.is_dir() or (lock.exists() and lock.stat().st_size):
                raise InputError(f"{lock} was not written by raydax; move it, or use another --out")
            self.path.mkdir(parents=True, exist_ok=True)
            held = filelock.FileLock(lock).acquire(blocking=False)
        except filelock.Timeout:
            raise InputError(
                f"{self.path}: another search is running here, or `raydax label`; {remedy}"
            ) from None
        except (FileExistsError, NotADirectoryError, PermissionError) as error:
            raise InputError(f"--out {self.path}: not a folder that can be written") from error
        with held:
            yield

    def stored_manifest(self) -> Manifest | None:
        """None for a folder that a new search may use."""
        manifest = read_manifest(self.path)
        if manifest is None:
            if self.ledger.path.exists():
                self.ledger.start(empty=True)
            # `check_room` judges the others, once it is known whether they are due.
            sure = (n.partition("/")[0] for n, w in OUTPUTS.items() if w in ("always", "modelled"))
            names = (*sure, *RECORDS, TAUGHT_LABELS, AUDITS)
            if taken := [name for name in names if os.path.lexists(self.path / name)]:
                raise InputError(
                    f"{self.path} holds {taken[0]} but no {MANIFEST}; use another --out"
                )
        return manifest

    def manifest(self) -> Manifest:
        manifest = read_manifest(self.path)
        if manifest is None:
            raise InputError(f"{self.path} holds no search; give the --out folder of one")
        return manifest

    def write_manifest(self, manifest: Manifest) -> None:
        self.ledger.start()
        if kept := write_manifest(self.path, manifest):
            self._tell_kept(MANIFEST, kept)

    @contextmanager
    def recording(self, name: str) -> Iterator[Path]:
        """Where to write a record. It is entered afterwards, so that its loss is noticed."""
        yield self.path / name
        self.ledger.enter(name, "")

    def tidy(self) -> None:
        """Also gives up lost views: those that the next report shows are computed again."""
        super().tidy()
        for name in self._lost_views():
            self.ledger.enter(name, None)

    def write_pair(self, number: int, pair: Pair) -> None:
        with self.recording(f"pairs/{number}.npz") as path:
            archives.write_pair(path, pair)

    def pair(self, number: int) -> Pair | None:
        return archives.read_pair(self.path / "pairs" / f"{number}.npz")

    def write_batch(self, method: str, pair: int, trials: Sequence[Trial]) -> None:
        with self.recording(batch_name(method, pair, trials[0].number)) as path:
            archives.write_batch(path, trials)

    def trials(self, method: str, pair: int) -> dict[int, Trial]:
        paths = sorted((self.path / "batches" / method / str(pair)).glob("[0-9]*.npz"))
        return {trial.number: trial for path in paths for trial in archives.read_batch(path)}

    def read(self) -> Search:
        """Everything finished so far, graded. Writes nothing, and is safe while a search runs.

        A study whose stored choice doesn't cover its trials is chosen among for this reading only.
        """
        return self._read(store_choices=False)

    def choose(self) -> Search:
        """`read`, and store the choices that had to be made. For the driver that added trials."""
        return self._read(store_choices=True)

    def _read(self, store_choices: bool) -> Search:
        # Listed first, so that a batch which arrives meanwhile is not taken for lost.
        listed = set(filter(is_record, self.ledger.entries()))
        lost = {
            name for name in listed if Path(name).stem.isdigit() and not name.startswith("views/")
        }
        batches = self.path.glob("batches/*/*/[0-9][0-9][0-9][0-9][0-9].npz")
        lost |= {path.relative_to(self.path).as_posix() for path in batches}
        manifest = self.manifest()
        pairs = {n: self.pair(n) for n in range(len(manifest.pairs))}
        lost -= {f"pairs/{number}.npz" for number, pair in pairs.items() if pair}
        labels = teaching.read_labels(self.path, manifest)
        rows = np.array(list(labels), dtype=int)
        pairs = {number: pair and without_rows(pair, rows) for number, pair in pairs.items()}
        outcomes = []

        def choice_in(record: str, trials: Sequence[Trial], *rest: Any) -> Choice:
            stored, covered = archives.read_choice(self.path / record), archives.coverage(trials)
            if stored and stored[0] == covered:
                return stored[1]
            if rule := manifest.conventions.frozen_rule:
                choice = archives.as_choice(old_choice(rule, trials, *rest))
            else:
                choice = choose(trials, *rest)
            if store_choices:
                with self.recording(record) as path:
                    archives.write_choice(path, covered, choice)
            elif not stored and record in listed:
                lost.add(record)
            return choice

        for name, method in manifest.methods.items():
            found = {number: self.trials(name, number) for number in pairs}
            lost -= {batch_name(name, number, trial) for number in found for trial in found[number]}
            studies = defaultdict(list)
            for number, pair in pairs.items():
                if pair:
                    first = 0 if manifest.identity.scope == "shared" else number
                    studies[archives.choice_name(name, first)].append((pair, found[number]))
            for record, study in studies.items():
                if any(trials for _, trials in study):
                    outcomes += conclude(name, method.objective, study, partial(choice_in, record))
        damage = self._damage(sorted(lost) + self._lost_views())
        search = Search(manifest, [outcome for outcome in outcomes if outcome.trials], damage)
        if (delivered := search.delivered) is None:
            return search
        questions, taught = teaching.read_derived(self.path, delivered.pair)
        search.questions = questions[~np.isin(questions, rows)]
        search.taught = taught and replace(taught, pair=without_rows(taught.pair, rows))
        search.unlearnt = teaching.is_unlearnt(self.path, taught, labels)
        return search

    def _lost_views(self) -> list[str]:
        views = (name for name in self.ledger.entries() if name.startswith("views/"))
        return [name for name in views if archives.read_archive(self.path / name) is None]

    def _damage(self, lost: list[str]) -> list[str]:
        warnings = []
        if not is_intact(self.path):
            warnings.append(
                f"{MANIFEST} is damaged or missing, and was recovered for this report. Run the "
                "search's command again to mend it."
            )
        if lost:
            warnings.append(
                f"Damaged or missing, and left out of the tables and the report: "
                f"{first_few(lost, MOST_NAMED)}. Run the command that made them again, "
                "which computes only what is missing."
            )
        return warnings
