"""The few pictures that need the data. They are stored, so that a report is rebuilt without it."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from raydax.choosing.baselines import is_adapted
from raydax.choosing.outcome import Outcome
from raydax.data.own import OwnData
from raydax.data.standards import measured_columns
from raydax.features.bridge import grid_of
from raydax.geometry.moments import principal_axes, spread_rows
from raydax.geometry.transfers import ratio
from raydax.methods.base import SIDES
from raydax.model.model import Model
from raydax.store.archives import read_archive, write_archive
from raydax.store.folder import Folder, Search
from raydax.trials.task import Task
from raydax.trials.views import VIEW_ROWS, Plane, View, view_of

SELECTOR_PAIRS = 2
# No method's name starts with a point.
_CORRECTION = "views/.transform/0.npz"
PARTS = ("source", "before", "after")


def selector_studies(search: Search) -> list[Outcome]:
    """The first few studies whose top trial keeps and drops source rows by SISS."""
    return [
        outcome
        for outcome in search.outcomes
        if outcome.members and outcome.members[0].setting.get("adapter") == "siss"
    ][:SELECTOR_PAIRS]


def _record(search: Search, outcome: Outcome) -> str:
    return f"views/{outcome.method}/{search.manifest.pairs.index(outcome.pair.names)}.npz"


def stored_view(folder: Folder, search: Search, outcome: Outcome) -> View | None:
    """The view of one of a study's members; None if later trials have overtaken it."""
    setting, arrays = read_archive(folder.path / _record(search, outcome)) or (None, {})
    if setting not in [trial.setting for trial in outcome.members]:
        return None
    before = Plane(arrays["source_before"], arrays["target_before"])
    after = Plane(arrays["source_after"], arrays["target_after"])
    return View(setting, before, after, arrays.get("weights"))


def save_views(folder: Folder, search: Search, tasks: dict[tuple[str, str], Task]) -> None:
    """Compute the views that the folder lacks, each of its study's first member that adapts."""
    for outcome in filter(None, [search.delivered, *selector_studies(search)]):
        settings = [trial.setting for trial in outcome.members]
        setting, view = max(settings, key=is_adapted), stored_view(folder, search, outcome)
        task = tasks.get(outcome.pair.names)
        if task and not (view and view.setting == setting):
            with folder.recording(_record(search, outcome)) as path:
                write_archive(path, setting, _arrays(view_of(task.under(setting), setting)))


def _arrays(view: View) -> dict[str, np.ndarray]:
    arrays = {
        "source_before": view.before.source,
        "target_before": view.before.target,
        "source_after": view.after.source,
        "target_after": view.after.target,
    }
    return arrays if view.weights is None else arrays | {"weights": view.weights}


class CorrectionView(NamedTuple):
    """The picture of what `transform` does.

    parts: by `PARTS`, a spectrum's mean and deviation (2, channels), or else points (rows, 2).
    channels: their wavelengths or numbers; None unless the rows are spectra.
    suggested: the source's rows that would make good standards, with their ids.
    """

    parts: dict[str, np.ndarray]
    channels: np.ndarray | None
    suggested: list[dict[str, Any]]


def _parts(own: OwnData, model: Model) -> Iterator[tuple[str, np.ndarray]]:
    assert model.transfer is not None
    assert model.summary is not None
    source, target = (
        d.features[spread_rows(len(d.features), VIEW_ROWS)] for d in own.dataset.pair(*SIDES)
    )
    if not (places := measured_columns(own.encoder, source)):
        return
    sides = [X[:, list(places.values())] for X in (source, target, model.transfer.apply(target))]
    if model.summary["correction"]["spectra"]:
        grid, names = grid_of(places), list(places)
        shown = [names.index(name) for name in grid] or list(range(len(names)))
        yield "channels", np.array(list(grid.values()) or np.add(shown, 1))
        sides = [np.array([X.mean(axis=0), X.std(axis=0)])[:, shown] for X in sides]
    else:
        sides = [ratio(X, np.vstack(sides[:2]).std(axis=0)) for X in sides]
        mean, _, axes = principal_axes(*sides[:2])
        sides = [np.pad((X - mean) @ axes[:, :2], ((0, 0), (0, 1)))[:, :2] for X in sides]
    yield from zip(PARTS, (side.astype(np.float32) for side in sides), strict=True)


def save_correction(folder: Folder, own: OwnData, model: Model) -> None:
    if model.transfer and model.summary:
        with folder.recording(_CORRECTION) as path:
            write_archive(path, list(own.suggested), dict(_parts(own, model)))


def stored_correction(folder: Folder) -> CorrectionView | None:
    if (archive := read_archive(folder.path / _CORRECTION)) is None or not archive[1]:
        return None
    channels = archive[1].pop("channels", None)
    return CorrectionView(archive[1], channels, archive[0])
