"""Teaching a run that is on disk: opening it again, and bringing every output up to date."""

import contextlib
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from raydax.engine.inputs import Reader, readers_of
from raydax.engine.problem import Problem, read_problem
from raydax.engine.runs import Run
from raydax.engine.user_code import digests_now
from raydax.errors import InputError, SearchError, as_called, is_disk_fault
from raydax.methods.base import SIDES
from raydax.report.targets import rank_again
from raydax.search.on_disk import OnDisk
from raydax.spec.job import Job
from raydax.spec.locations import SQLITE, lasting_tracking_uri
from raydax.store.manifest import Manifest, first_difference
from raydax.store.teaching import UNSETTLED
from raydax.tracking.tracker import Tracker
from raydax.tracking.uris import chosen_uri

NO_MODEL = "only a search on your own source and target asks for labels and learns from them"


def stored_problem(reader: Reader, folder: Path) -> Problem:
    """With the methods and the conventions of the search in the folder."""
    stored = OnDisk(folder).manifest()
    return read_problem(reader, stored.conventions, stored.methods)


def reread(path: Path, moved: dict[str, list[Path]]) -> Problem:
    """From the search's files. `moved`: by option, where they are now."""
    manifest = OnDisk(path).manifest()
    if not manifest.own_data:
        raise InputError(f"{path}: {NO_MODEL}")
    files = _files(manifest, moved)
    problem = stored_problem(readers_of(Job(**manifest.job | files), {})[0], path)
    # A file may change in what no trial saw, such as a column of notes.
    if difference := first_difference(manifest, problem.manifest):
        now, before = problem.manifest.inputs, {file.sha256 for file in manifest.inputs.values()}
        changed = [file for file in now.values() if file.sha256 not in before] or now.values()
        raise InputError(
            f"{' or '.join(file.path for file in changed)} is not as the search in {path} read "
            f"it: {difference}. Give the files that it read with --{' and --'.join(files)}."
        )
    return problem


def opened(problem: Problem, path: Path) -> tuple[Run, OnDisk]:
    """The run as its folder has it now, ready to ask. Another command may have changed it."""
    if problem.own is None:
        raise InputError(NO_MODEL)
    run = Run(problem, folder := OnDisk(path))
    run.use(folder.read())
    stored = run.search.manifest
    if difference := first_difference(stored, problem.manifest.model_copy(update={"code": {}})):
        raise InputError(f"{path} now holds another search: {difference}")
    for name, digest in digests_now(stored.code).items():
        if stored.code.get(name, digest) != digest:
            raise InputError(
                f"The trials in {path} ran other code for {name!r}. Restore that, or search again "
                "with another --out."
            )
    return run, folder


@contextlib.contextmanager
def teachable(problem: Problem, path: Path) -> Iterator[tuple[Run, OnDisk]]:
    """`opened`, under the folder's lock, which saving labels and `learn` need."""
    with OnDisk(path).locked(remedy="wait for it to end"):
        run, folder = opened(problem, path)
        if run.search.manifest.status != "finished":
            raise InputError(
                f"the search in {path} has not finished. Run its command again, with "
                "--time-limit 1 to end it as it is. Labels that were taught are kept."
            )
        yield run, folder


def learn(run: Run, folder: OnDisk, tracking_uri: str | None = None) -> None:
    """Write every output anew with the saved labels. `run.warnings` gains what is to be said.

    If this is cut short anywhere, the folder still reads as `unlearnt` or needs only `publish`.
    """
    old_model = _identity(folder.path / "model" / "model.skops")
    try:
        (folder.path / UNSETTLED).parent.mkdir(exist_ok=True)
        (folder.path / UNSETTLED).touch()
        folder.tidy()
        run.finish()
        publish(run, folder, tracking_uri)
    except OSError as error:
        if not is_disk_fault(error):
            raise
        unchanged = _identity(folder.path / "model" / "model.skops") == old_model
        state = "the model is still the old one" if unchanged else "some outputs are still old"
        raise SearchError(
            f"cannot write {error.filename or f'in {folder.path}'}: {error.strerror}. The labels "
            f"are saved, but {state}. Put that right, then run "
            f"`{as_called('label')} {shlex.quote(str(folder.path))}` and type stop."
        ) from error


def publish(run: Run, folder: OnDisk, tracking_uri: str | None = None) -> None:
    """Bring up to date what lies outside the folder: the targets' ranking, and MLflow."""
    run.warnings += rank_again(folder.path)
    if (job := run.problem.job).track == "off":
        return
    usual = chosen_uri(lasting_tracking_uri(job.tracking_uri))
    found = filter(_exists, filter(None, (run.search.manifest.tracking_store, usual)))
    if (uri := tracking_uri or next(found, None)) is None:
        run.warnings.append("MLflow is not up to date. Label again, with its --tracking-uri.")
        return
    with contextlib.closing(Tracker(uri, job.track, job.experiment)) as tracker:
        tracker.begin(folder.path)
        tracker.results_ready()
        run.warnings += filter(None, [tracker.finish().warning])


def _exists(store: str) -> bool:
    """Teaching starts no SQLite store that the search never had."""
    return not store.startswith(SQLITE) or Path(store.removeprefix(SQLITE)).is_file()


def _identity(file: Path) -> tuple[int, int] | None:
    """It changes when the file is replaced."""
    return (file.stat().st_ino, file.stat().st_mtime_ns) if file.exists() else None


def _files(manifest: Manifest, moved: dict[str, list[Path]]) -> dict[str, Any]:
    # In one table, `source` and `target` are values of its domain column.
    one_table = "data" in manifest.job or ("domain" in manifest.job and not manifest.inputs)
    roles = ["data"] if one_table else list(SIDES)
    roles += ["standards"] * bool(manifest.domains["target"].standards)
    if unused := moved.keys() - roles:
        raise InputError(f"--{min(unused)}: this search's files go with --{' and --'.join(roles)}")

    def found(role: str, place: int, typed: str | None) -> Path:
        recorded = manifest.inputs.get(f"{role} {place + 1}" if place else role)
        places = [Path(p).expanduser() for p in (recorded and recorded.path, typed) if p]
        if file := next(filter(Path.exists, places), None):
            return file
        lost = f"{places[0]} is no longer there" if places else "its data came from Python"
        raise InputError(
            f"Labelling reads the search's files again, and {lost}. Say where they are with "
            f"--{' and --'.join(roles)}{'' if places else ', or use the teach of its result'}."
        )

    files: dict[str, Any] = {}
    for role in roles:
        typed = manifest.job.get(role)
        listed = typed if isinstance(typed, list) else [typed] * (1 + (role == "standards"))
        paths = moved.get(role) or [found(role, *entry) for entry in enumerate(listed)]
        if len(paths) < len(listed):
            raise InputError(f"--{role}: the search read {len(listed)} files; give each of them")
        files[role] = list(map(str, paths)) if len(paths) > 1 else str(paths[0])
    return files
