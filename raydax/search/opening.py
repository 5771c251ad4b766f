"""Beginning a search in its folder, or continuing the one that is there."""

import contextlib
import errno
import functools
import hashlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from raydax.errors import InputError, SearchError
from raydax.search.inputs import Inputs, input_files, load_inputs
from raydax.search.methods import method_record
from raydax.search.plan import RUNS, Plan, make_plan
from raydax.search.studies.study import Lane, Study
from raydax.spec.conventions import CURRENT, Conventions
from raydax.spec.job import Job
from raydax.spec.locations import SQLITE, lasting
from raydax.spec.objectives import ORACLE
from raydax.store.folder import Folder
from raydax.store.manifest import Manifest, MethodRecord, continued, first_difference
from raydax.store.owned import When
from raydax.store.targets import Targets
from raydax.store.teaching import read_labels
from raydax.tracking.uris import chosen_uri


def local_store(uri: str | None) -> str | None:
    """A SQLite store, as any folder would name it. Other URIs may hold secrets."""
    uri = chosen_uri(uri)
    if not uri.startswith(SQLITE) or "?" in uri:
        return None
    return f"{SQLITE}{Path(uri.removeprefix(SQLITE)).absolute()}"


def reading_of(inputs: Inputs) -> str | None:
    """`Manifest.reading`."""
    if (own := inputs.own) is None:
        return None
    target = inputs.dataset.domains["target"]
    arrays = (own.ids, target.labels, target.known, *own.gaps.values())
    texts = (array if array is None else array.tolist() for array in arrays)
    return hashlib.sha256(repr([*texts, own.encoder.to_dict()]).encode()).hexdigest()[:16]


def plan_under(
    job: Job, inputs: Inputs, methods: dict[str, MethodRecord], conventions: Conventions
) -> Plan:
    """The plan for a folder of these conventions."""
    plan = make_plan(job, inputs, methods, conventions)
    plan.manifest.reading = reading_of(inputs)
    return plan


def planned(
    job: Job, methods: dict[str, MethodRecord], objects: dict[str, Any]
) -> tuple[Inputs, Plan]:
    """The data and the plan, under the conventions of the folder that the job continues, if any.

    The default folder is named after the encoded data, so its name depends on the conventions.
    """
    names = job.model_dump(mode="json", include={"data", "source", "target"})
    others: dict[Path, Conventions] = {}
    for path in [lasting(job.out)] if job.out else lasting(RUNS).glob("*"):
        with contextlib.suppress(InputError, OSError):
            stored = Folder(path).manifest()
            alike = job.out or all(stored.job.get(key) == name for key, name in names.items())
            if alike and stored.conventions != CURRENT:
                others[path] = stored.conventions
    for conventions in {repr(each): each for each in others.values()}.values():
        inputs = load_inputs(job, objects, conventions.skip)
        plan = plan_under(job, inputs, methods, conventions)
        if job.out or others.get(lasting(plan.default_out())) == conventions:
            return inputs, plan
    inputs = load_inputs(job, objects)
    return inputs, plan_under(job, inputs, methods, CURRENT)


@contextlib.contextmanager
def explained(out: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS, errno.EACCES):
            raise
        raise SearchError(
            f"cannot write in {out}: {error.strerror}. Put that right, then run the same command."
        ) from error


def continuing(folder: Folder, job: Job, plan: Plan) -> Manifest:
    """The folder's manifest once the job has joined it. Nothing is written."""
    manifest, stored = plan.manifest, folder.stored_manifest()
    if stored is None:
        return manifest
    for name, method in stored.methods.items():
        if method.built_in and name in manifest.methods and manifest.methods[name].built_in:
            manifest.methods[name] = method_record(job, method.space, built_in=True)
    if difference := first_difference(stored, manifest):
        anew = ", or move that folder away" if manifest.target else ""
        raise InputError(
            f"{folder.path} holds another search: {difference}. Use another --out{anew}."
        )
    manifest = continued(stored, manifest)
    read_labels(folder.path, manifest)  # if they are damaged, say so before the trials
    return manifest


def open_search(folder: Folder, job: Job, plan: Plan) -> Manifest:
    """Start the search in the folder, or continue the one that is there."""
    if (targets := Targets(folder.path)).several and not targets.first:
        raise InputError(
            f"{folder.path} holds a search of several targets. To add to it, give a target that "
            "has a name: a file, or from Python a dict of data frames. Or use another --out."
        )
    manifest = continuing(folder, job, plan)
    due: list[When] = ["always"]
    if any(pair.truth is not None for pair in plan.pairs.values()):
        due.append("graded")
    if manifest.own_data:
        due.append("modelled")
    folder.check_room(due, input_files(job))
    folder.write_manifest(manifest)
    folder.tidy()
    for names, pair in plan.pairs.items():
        folder.write_pair(manifest.pairs.index(names), pair)
    return manifest


def studies_of(folder: Folder, manifest: Manifest, plan: Plan) -> list[Study]:
    """The job's studies, pair by pair, so that a pair's methods find its statistics in the memo."""
    numbered = [(n, names) for n, names in enumerate(manifest.pairs) if names in plan.pairs]
    shared = manifest.identity.scope == "shared"
    studies = []
    for group in [numbered] if shared else [[entry] for entry in numbered]:
        for name, method in plan.manifest.methods.items():
            lanes = [
                Lane(
                    plan.tasks[names],
                    folder.trials(name, number),
                    functools.partial(folder.write_batch, name, number),
                    plan.pairs[names] if method.objective == ORACLE else None,
                )
                for number, names in group
            ]
            title = name if shared else f"{name} {':'.join(group[0][1])}"
            seed = manifest.identity.seed
            studies.append(Study(title, method.space, method.objective, method.trials, seed, lanes))
    return studies
