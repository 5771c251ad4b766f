"""What runs in a Ray worker: installing the user's own code, and then batches of trials."""

import functools
import gc
import pickle
import pkgutil
import re
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

import cloudpickle
from sklearn import config_context

from raydax.engine.studies.worker import run_batch
from raydax.engine.user_code import OwnCode
from raydax.errors import InputError
from raydax.methods.memo import Memo
from raydax.spec.locations import is_temporary_copy
from raydax.spec.space import Setting
from raydax.trials.records import Trial
from raydax.trials.task import Task

# All that a worker keeps between batches, so any other worker may replace it.
_memo = functools.cache(Memo)
_code_folder = functools.cache(functools.partial(tempfile.TemporaryDirectory, prefix="raydax-"))


def installer(code: OwnCode, with_sources: bool) -> Callable[[], None]:
    """A worker's first call. It brings the modules' `.py` files where Ray cannot upload them."""
    places = map(Path, code.modules if with_sources else ())
    sources = {
        file.relative_to(place.parent).as_posix(): file.read_bytes()
        for place in places
        if not is_temporary_copy(place)  # a job has brought those to every node
        for file in (place.rglob("*.py") if place.is_dir() else [place])
    }
    try:
        return functools.partial(_install, sources, cloudpickle.dumps(code.objects), code.paths)
    except (TypeError, pickle.PicklingError) as error:
        raise InputError(
            f"{', '.join(code.objects)} cannot be sent to the workers: {error}. "
            "Define it in a module, or use --workers 0."
        ) from error


def _install(sources: dict[str, bytes], objects: bytes, paths: list[str]) -> None:
    """Make the import paths resolve. If one can't, the node is at fault and no trial is.

    `objects`, those that have no file, come pickled since loading them may need the sources.
    """
    for name, content in sources.items():
        file = Path(_code_folder().name, name)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content)
    if sources:
        sys.path.append(_code_folder().name)
    with config_context():  # importing skada changes a global setting
        for path, value in pickle.loads(objects).items():
            owner, name = re.split(r"[.:](?=\w+$)", path)
            setattr(pkgutil.resolve_name(owner), name, value)
        for path in paths:
            pkgutil.resolve_name(path)
    gc.freeze()  # spares every later collection a walk over all that the imports made


def run_work(
    task: Task,
    settings: Sequence[tuple[int, Setting]],
    objective: str,
    floor: float,
    timeout: float,
) -> list[Trial]:
    return run_batch(task, settings, objective, floor, _memo(), timeout, may_exit=True)
