"""The picture of what `transform` does, kept so that a report is rebuilt without the data."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from raydax.data.own import OwnData
from raydax.data.standards import measured_columns
from raydax.features.grids import grid_of
from raydax.geometry.moments import principal_axes, spread_rows
from raydax.geometry.transfers import is_spectrum, ratio
from raydax.methods.base import SIDES
from raydax.model.model import Model
from raydax.store.archives import read_archive, write_archive
from raydax.store.folder import Folder
from raydax.trials.views import VIEW_ROWS

# No method's name starts with a point.
NAME = "views/.transform/0.npz"
PARTS = ("source", "before", "after")


class CorrectionView(NamedTuple):
    """parts: by `PARTS`, a spectrum's mean and deviation (2, channels), or else points (rows, 2).

    channels: their wavelengths or numbers; None unless the rows are spectra.
    suggested: the source's rows that would make good standards, with their ids.
    """

    parts: dict[str, np.ndarray]
    channels: np.ndarray | None
    suggested: list[dict[str, Any]]


def _parts(own: OwnData, model: Model) -> Iterator[tuple[str, np.ndarray]]:
    assert model.transfer is not None
    source, target = (
        d.features[spread_rows(len(d.features), VIEW_ROWS)] for d in own.dataset.pair(*SIDES)
    )
    if not (places := measured_columns(own.encoder, source)):
        return
    sides = [X[:, list(places.values())] for X in (source, target, model.transfer.apply(target))]
    if is_spectrum(sides[0]):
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
    if model.transfer:
        with folder.recording(NAME) as path:
            write_archive(path, list(own.suggested), dict(_parts(own, model)))


def stored_correction(folder: Folder) -> CorrectionView | None:
    if (archive := read_archive(folder.path / NAME)) is None or not archive[1]:
        return None
    channels = archive[1].pop("channels", None)
    return CorrectionView(archive[1], channels, archive[0])
