"""Whether a command is one of several targets, and which folder it belongs in."""

import contextlib
from dataclasses import replace
from pathlib import Path

from raydax.errors import InputError
from raydax.search.inputs import Inputs, Target
from raydax.search.opening import plan_under
from raydax.search.plan import RUNS, Plan
from raydax.spec.conventions import CURRENT
from raydax.spec.job import Job
from raydax.spec.locations import lasting
from raydax.store.manifest import Manifest, MethodRecord, first_difference
from raydax.store.manifest_file import read_manifest
from raydax.store.targets import Targets, listed_name, stored_name

Methods = dict[str, MethodRecord]


def planned(
    target: Target, methods: Methods, stored: Manifest | None = None
) -> tuple[Inputs, Plan]:
    """The target's data and plan, under the conventions of the `stored` search, if any."""
    conventions = stored.conventions if stored else CURRENT
    inputs = target.load(conventions.skip)
    return inputs, plan_under(target.job, inputs, dict(methods), conventions)


def _difference(stored: Manifest, asked: Manifest) -> str | None:
    """In the data and the protocol. Methods are each target's own affair."""
    return first_difference(stored, asked.model_copy(update={"methods": {}}))


def is_target_of(stored: Manifest, target: Target, methods: Methods) -> bool:
    with contextlib.suppress(InputError):
        return not _difference(stored, planned(target, methods, stored)[1].manifest)
    return False


def _first_good(targets: list[Target], methods: Methods) -> tuple[Target, Plan]:
    errors: dict[str, str] = {}
    for target in targets:
        try:
            return target, planned(target, methods)[1]
        except InputError as error:
            errors.setdefault(str(error), target.name)
    if len(errors) == 1:
        raise InputError(next(iter(errors)))
    lines = (f"{name}: {error}" for error, name in errors.items())
    raise InputError("\n  ".join(["no target can be searched.", *lines]))


def _default_out(targets: list[Target], methods: Methods, plan: Plan) -> Path:
    """Named after the sources alone; but a search of one of these targets is added to."""
    own = lasting(replace(plan, manifest=plan.manifest.without_target()).default_out())
    by_name, alone = {target.name: target for target in targets}, None
    for path in [] if Targets(own).several else sorted(lasting(RUNS).glob("*")):
        with contextlib.suppress(InputError, OSError):
            stored = read_manifest(path)
            target = stored and stored.own_data and by_name.get(stored_name(stored))
            if stored and target and is_target_of(stored, target, methods):
                if Targets(path).several:
                    return path
                alone = alone or path
    return alone or own


def _check_same_search(folder: Targets, target: Target, plan: Plan, methods: Methods) -> None:
    """Targets are ranked together, so they share their sources and their protocol."""
    for path in folder.folders().values():
        try:
            stored = read_manifest(path)
        except InputError:  # that target's own fault
            continue
        if stored:
            if stored.conventions != CURRENT:
                plan = planned(target, methods, stored)[1]
            if difference := _difference(stored.without_target(), plan.manifest):
                raise InputError(
                    f"{folder.path} holds another search: {difference}. Use another --out."
                )
            return


def folder_for(job: Job, targets: list[Target], methods: Methods) -> Path:
    """Raises, before anything is written, if no target is good or the folder is another's."""
    target, plan = _first_good(targets, methods)
    plan.manifest.target = target.name
    out = lasting(job.out) if job.out else _default_out(targets, methods, plan)
    _check_same_search(Targets(out), target, plan, methods)
    return out


def claim_top(folder: Targets, targets: list[Target], methods: Methods) -> None:
    """The folder's one search so far may be of one of these targets, under another name."""
    if folder.several or folder.first in (None, *(listed_name(t.name) for t in targets)):
        return
    stored = read_manifest(folder.path)
    if same := next((t for t in targets if stored and is_target_of(stored, t, methods)), None):
        folder.index.first = listed_name(same.name)
