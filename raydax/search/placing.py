"""Which folder a command belongs in, and whether that is one of several targets."""

import contextlib
from dataclasses import replace
from pathlib import Path
from typing import Any

from raydax.engine.inputs import Reader, input_files
from raydax.engine.problem import RUNS, Problem, read_problem
from raydax.engine.slips import no_good_target
from raydax.errors import InputError
from raydax.spec.conventions import CURRENT, Conventions
from raydax.spec.job import Job
from raydax.spec.locations import lasting
from raydax.store.folder import Folder
from raydax.store.manifest import OWN_FILES, Manifest, first_difference, read_manifest
from raydax.store.targets import TARGETS, Targets, check_names, listed_name, stored_name


def is_several(job: Job, objects: dict[str, Any], readers: list[Reader]) -> bool:
    """Whether the command has several targets, or adds its one to a folder that has another."""
    if len(readers) > 1 or isinstance(objects.get("target"), dict | list):
        check_names(reader.name for reader in readers)
        return True
    if not (job.out and job.targets and readers[0].origin == OWN_FILES):
        return False
    top = Targets(lasting(job.out))
    if top.first == listed_name(readers[0].name):
        return False
    if top.several:
        return True
    stored = read_manifest(top.path)
    return bool(stored and stored.own_data and not _is_target_of(stored, readers[0]))


def lone_folder(reader: Reader) -> tuple[Path, Problem]:
    """The folder, and the problem under its conventions.

    The default folder is named after the encoded data, so its name depends on the conventions.
    """
    job, others = reader.job, dict[Path, Conventions]()
    names = job.model_dump(mode="json", include={"data", "source", "target"})
    for path in [lasting(job.out)] if job.out else lasting(RUNS).glob("*"):
        with contextlib.suppress(InputError, OSError):
            stored = Folder(path).manifest()
            alike = job.out or all(stored.job.get(key) == name for key, name in names.items())
            if alike and stored.conventions != CURRENT:
                others[path] = stored.conventions
    for conventions in {repr(each): each for each in others.values()}.values():
        problem = read_problem(reader, conventions)
        if others.get(out := lasting(job.out or problem.default_out())) == conventions:
            return out, problem
    problem = read_problem(reader)
    return lasting(job.out or problem.default_out()), problem


def shared_folder(job: Job, readers: list[Reader]) -> tuple[Path, Problem]:
    """That of several targets, and the first one's problem that can be read.

    Raises, before anything is written, if no target is good or the folder is another's.
    """
    reader, problem = _first_good(readers)
    problem.manifest.target = reader.name
    out = lasting(job.out) if job.out else _default_out(readers, problem)
    _check_same_search(Targets(out), reader, problem)
    return out, problem


def prepare(top: Targets, job: Job, readers: list[Reader]) -> None:
    """Make this the folder of several targets, unless the user's files are in the way."""
    names = {listed_name(reader.name): reader for reader in readers}
    if not top.several and top.first not in (None, *names) and (stored := read_manifest(top.path)):
        # The folder's one search so far may be of one of these targets, under another name.
        same = (name for name, reader in names.items() if _is_target_of(stored, reader))
        top.index.first = next(same, top.first)
    folder, page, inner = Folder(top.path), top.path / top.page, top.path / TARGETS
    folder.check_room([], input_files(job))
    page_is_ours = top.several or top.page in folder.ledger.entries()
    for path, usable in ((page, page_is_ours), (inner, inner.is_dir())):
        if (path.exists() or path.is_symlink()) and not usable:
            raise InputError(
                f"{path} was not written by raydax, and the search needs its name; move it, or use "
                "another --out"
            )
    # A command that names every target restates the list, so a mistyped name does not linger.
    if top.folders().keys() <= names.keys():
        top.index.errors = {}
    top.index.reached = []
    top.save()


def problem_for(reader: Reader, folder: Path) -> Problem:
    """Under the conventions of the search that the folder holds, if any."""
    stored = read_manifest(folder)
    return read_problem(reader, stored.conventions if stored else CURRENT)


def _difference(stored: Manifest, asked: Manifest) -> str | None:
    """In the data and the protocol. Methods and their code are each target's own affair."""
    return first_difference(stored, asked.model_copy(update={"methods": {}, "code": {}}))


def _is_target_of(stored: Manifest, reader: Reader) -> bool:
    with contextlib.suppress(InputError):
        return not _difference(stored, read_problem(reader, stored.conventions).manifest)
    return False


def _first_good(readers: list[Reader]) -> tuple[Reader, Problem]:
    errors: dict[str, str] = {}
    for reader in readers:
        try:
            return reader, read_problem(reader)
        except InputError as error:
            errors.setdefault(str(error), reader.name)
    raise no_good_target(errors)


def _default_out(readers: list[Reader], problem: Problem) -> Path:
    """Named after the sources alone; but a search of one of these targets is added to."""
    own = lasting(replace(problem, manifest=problem.manifest.without_target()).default_out())
    by_name, alone = {reader.name: reader for reader in readers}, None
    for path in [] if Targets(own).several else sorted(lasting(RUNS).glob("*")):
        with contextlib.suppress(InputError, OSError):
            stored = read_manifest(path)
            reader = stored and stored.own_data and by_name.get(stored_name(stored))
            if stored and reader and _is_target_of(stored, reader):
                if Targets(path).several:
                    return path
                alone = alone or path
    return alone or own


def _check_same_search(top: Targets, reader: Reader, problem: Problem) -> None:
    """Targets are ranked together, so they share their sources and their protocol."""
    for path in top.folders().values():
        try:
            stored = read_manifest(path)
        except InputError:  # that target's own fault
            continue
        if stored:
            if stored.conventions != CURRENT:
                problem = read_problem(reader, stored.conventions)
            if difference := _difference(stored.without_target(), problem.manifest):
                raise InputError(
                    f"{top.path} holds another search: {difference}. Use another --out."
                )
            return
