"""A search's folder together with its data: what it takes to ask, and to learn."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from raydax.errors import InputError
from raydax.evaluation.teaching.answers import Labels
from raydax.evaluation.teaching.committee import Committee
from raydax.evaluation.teaching.given import asked, with_given
from raydax.evaluation.teaching.posterior import Posterior
from raydax.methods.base import SIDES
from raydax.search.inputs import Inputs, load_inputs, located, read_options
from raydax.search.opening import plan_under
from raydax.search.plan import Plan
from raydax.spec.job import Job
from raydax.spec.locations import SQLITE
from raydax.store.folder import Folder
from raydax.store.manifest import Manifest, first_difference
from raydax.store.targets import Targets, listed_name, name_of
from raydax.store.teaching import read_labels, write_labels
from raydax.tracking.tracker import Tracker
from raydax.tracking.uris import chosen_uri

if TYPE_CHECKING:
    from raydax.search.outputs import Result

NO_MODEL = "only a search on your own source and target asks for labels and learns from them"


@dataclass(frozen=True, eq=False)
class Searched:
    path: Path
    job: Job
    inputs: Inputs
    plan: Plan

    def committee(self) -> Committee:
        if self.inputs.own is None:
            raise InputError(NO_MODEL)
        folder = Folder(self.path)
        if difference := first_difference(folder.manifest(), self.plan.manifest):
            raise InputError(f"{self.path} now holds another search: {difference}")
        if (outcome := folder.read().delivered) is None:
            raise InputError(f"{self.path} has no good trial yet; run its search's command again")
        target = self.inputs.dataset.domains["target"].features
        return Committee(outcome, self.plan.tasks[SIDES], target)

    def ask(self, count: Any, among: Any) -> np.ndarray:
        return asked(Posterior(self.committee(), self.labels()), count, among)

    def teach(self, rows: Any, labels: Any) -> "Result":
        with self.locked():
            committee = self.committee()
            self.save(with_given(self.labels(), rows, labels, committee, read_options(self.job)))
            return self.learn()

    def labels(self) -> Labels:
        return read_labels(self.path, self.plan.manifest)

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """`save` and `learn` need this."""
        folder = Folder(self.path)
        with folder.locked(remedy="wait for it to end"):
            if folder.manifest().status != "finished":
                raise InputError(
                    f"the search in {self.path} has not finished. Run its command again, with "
                    "--time-limit 1 to end it as it is. Labels that were taught are kept."
                )
            yield

    def save(self, labels: Labels) -> None:
        write_labels(self.path, self.plan.manifest, labels)

    def learn(self) -> "Result":
        """Write every output anew with the saved labels, and bring MLflow up to date."""
        from raydax.report.targets import rank_again
        from raydax.search.outputs import write_outputs

        folder = Folder(self.path)
        search = folder.read()
        manifest = search.manifest
        manifest.warnings = list(self.plan.manifest.warnings)
        manifest.inputs, manifest.reading = self.plan.manifest.inputs, self.plan.manifest.reading
        folder.tidy()
        result = write_outputs(folder, search, self.plan, self.inputs, self.inputs.options)
        folder.write_manifest(manifest)
        result.warnings.extend(filter(None, [self._track(manifest)]))
        result.warnings += rank_again(self.path)
        return result

    def _track(self, manifest: Manifest) -> str | None:
        """A warning, if MLflow could not follow. It starts no store that the search never had."""
        if self.job.track == "off":
            return None
        places = filter(None, (manifest.tracking_store, chosen_uri(None)))
        found = (u for u in places if not u.startswith(SQLITE) or Path(u[len(SQLITE) :]).is_file())
        if (uri := self.job.tracking_uri or next(found, None)) is None:
            return "MLflow is not up to date. Teach the labels again, with its --tracking-uri."
        with contextlib.closing(Tracker(uri, self.job.track, self.job.experiment)) as tracker:
            tracker.begin(self.path)
            tracker.results_ready()
            return tracker.finish().warning


def picked(run: Path, given: list[str]) -> tuple[Path, list[Path]]:
    """The search that the values of `--target` pick, and those of them that are a moved file."""
    targets = Targets(run)
    known = targets.folders().keys() | targets.index.errors.keys()

    def is_name(text: str) -> bool:
        if listed_name(text) in known:
            return targets.several or not Path(text).is_file()
        return targets.several and not Path(text).expanduser().exists() and "/" not in text

    names, files = [t for t in given if is_name(t)], [t for t in given if not is_name(t)]
    if len(names) > 1 or len(files) > 1:
        raise InputError("--target: label one target at a time")
    stems = (name_of(file, in_table=False) for file in files)
    name = next(iter([*names, *filter(known.__contains__, stems)]), None)
    return targets.chosen(name), list(map(Path, files))


def reopened(path: Path, moved: dict[str, list[Path]], tracking_uri: str | None = None) -> Searched:
    """Read the search's files again. `moved`: by option, where they are now."""
    manifest = Folder(path).manifest()
    if not manifest.own_data:
        raise InputError(f"{path}: {NO_MODEL}")
    files = _files(manifest, moved)
    job = Job(**manifest.job | files | {"tracking_uri": tracking_uri})
    now = located(job)
    changed = [
        file.path
        for role, file in now.items()
        if role not in manifest.inputs or manifest.inputs[role].sha256 != file.sha256
    ]
    inputs = load_inputs(job, {}, manifest.conventions.skip)
    plan = plan_under(job, inputs, manifest.methods, manifest.conventions)
    plan.manifest.inputs = now
    # A file may change in what no trial saw, such as a column of notes.
    if difference := first_difference(manifest, plan.manifest):
        suspects = changed or [file.path for file in now.values()]
        raise InputError(
            f"{' or '.join(suspects)} is not as the search in {path} read it: "
            f"{difference}. Give the files that it read with --{' and --'.join(files)}."
        )
    return Searched(path, job, inputs, plan)


def _files(manifest: Manifest, moved: dict[str, list[Path]]) -> dict[str, Any]:
    # In one table, `source` and `target` are values of its domain column.
    one_table = "data" in manifest.job or ("domain" in manifest.job and not manifest.inputs)
    roles = ["data"] if one_table else list(SIDES)
    if unused := moved.keys() - roles:
        raise InputError(f"--{min(unused)}: this search's files go with --{' and --'.join(roles)}")

    def found(role: str, place: int, typed: str | None) -> Path:
        recorded = manifest.inputs.get(f"{role} {place + 1}" if place else role)
        places = [Path(p).expanduser() for p in (recorded and recorded.path, typed) if p]
        if file := next(filter(Path.is_file, places), None):
            return file
        lost = f"{places[0]} is no longer there" if places else "its data came from Python"
        raise InputError(
            f"Labelling reads the search's files again, and {lost}. Say where they are with "
            f"--{' and --'.join(roles)}{'' if places else ', or use the teach of its result'}."
        )

    files: dict[str, Any] = {}
    for role in roles:
        typed = manifest.job.get(role)
        listed = typed if isinstance(typed, list) else [typed]
        paths = moved.get(role) or [found(role, *entry) for entry in enumerate(listed)]
        if len(paths) < len(listed):
            raise InputError(f"--{role}: the search read {len(listed)} files; give each of them")
        files[role] = list(map(str, paths)) if len(paths) > 1 else str(paths[0])
    return files
