"""One target's search, from opening its folder to putting its outputs there."""

import contextlib
from dataclasses import dataclass
from typing import Any

import numpy as np

from raydax.evaluation.pair import Pair
from raydax.search.opening import studies_of
from raydax.search.plan import Plan
from raydax.search.studies.study import Study
from raydax.spec.job import Job
from raydax.store.folder import Folder
from raydax.store.manifest import Manifest
from raydax.store.manifest_file import is_intact
from raydax.store.model import foreign_types
from raydax.store.owned import OUTPUTS

# The options that bear on no output, but through the records and the manifest's other fields.
_ASIDE = {
    *("data", "data_dir", "source", "target", "out", "methods", "trials"),
    *("workers", "time_limit", "trial_timeout", "track", "experiment"),
}
_NEEDED = {
    *(name for name, when in OUTPUTS.items() if when in ("always", "modelled") and "*" not in name),
    "model/model.skops",
}


@dataclass(eq=False)
class Opened:
    """held: its data, wherever the workers keep it. lock: closing it lets the folder go."""

    name: str
    job: Job
    folder: Folder
    manifest: Manifest
    lock: contextlib.ExitStack
    held: Any
    plan: Plan | None

    def studies(self) -> list[Study]:
        """As the folder has them now."""
        assert self.plan is not None
        return studies_of(self.folder, self.manifest, self.plan)

    def end(self, status: Any) -> None:
        with self.lock, contextlib.suppress(OSError):
            self.manifest.status = status
            self.folder.write_manifest(self.manifest)


def _same_grading(stored: Pair | None, pair: Pair) -> bool:
    if stored is None or stored.truth is None or pair.truth is None:
        return stored is not None and stored.truth is pair.truth
    sides = vars(stored.truth).values(), vars(pair.truth).values()
    return all(map(np.array_equal, *sides))


def _options(manifest: Manifest) -> dict[str, Any]:
    return {name: value for name, value in manifest.job.items() if name not in _ASIDE}


def is_up_to_date(folder: Folder, stored: Manifest, asked: Manifest, plan: Plan) -> bool:
    """Whether the command would run no trial, and write the outputs that are there."""
    same = (
        stored.status == "finished"
        and list(stored.methods) == list(asked.methods)
        and _options(stored) == _options(asked)
        and stored.reading in (None, asked.reading)
        and _same_grading(folder.pair(0), plan.pairs["source", "target"])
        and folder.own_files().keys() >= _NEEDED | folder.search_outputs()
        and all(study.next_batch is None for study in studies_of(folder, asked, plan))
    )
    if not same:
        return False
    # Describing a model for MLflow loads it, and trusts its types only as it was just fitted.
    undescribed = asked.job.get("track") != "off" and not folder.owns("model/MLmodel")
    if undescribed and foreign_types(folder.path / "model"):
        return False
    search = folder.read()
    return bool(search.delivered) and not (search.unlearnt or search.damage)


def note_places(folder: Folder, stored: Manifest, asked: Manifest) -> None:
    """Keep up with files and a store that have moved, and mend a damaged search.yaml."""
    places = {"inputs": asked.inputs if stored.inputs else {}}
    store = asked.tracking_store
    moved = stored.model_copy(update=places | {"tracking_store": store or stored.tracking_store})
    if moved.model_dump() != stored.model_dump() or not is_intact(folder.path):
        folder.write_manifest(moved)
