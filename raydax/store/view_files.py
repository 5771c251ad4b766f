"""views/METHOD/PAIR.npz: the pictures of the data, so that a report is rebuilt without it."""

from raydax.store.archives import read_archive, write_archive
from raydax.store.folder import Folder
from raydax.trials.views import Plane, View


def _name(method: str, pair: int) -> str:
    return f"views/{method}/{pair}.npz"


def write_view(folder: Folder, method: str, pair: int, view: View) -> None:
    arrays = {
        "source_before": view.before.source,
        "target_before": view.before.target,
        "source_after": view.after.source,
        "target_after": view.after.target,
    }
    if view.weights is not None:
        arrays["weights"] = view.weights
    with folder.recording(_name(method, pair)) as path:
        write_archive(path, view.setting, arrays)


def read_view(folder: Folder, method: str, pair: int) -> View | None:
    if (archive := read_archive(folder.path / _name(method, pair))) is None:
        return None
    setting, arrays = archive
    before = Plane(arrays["source_before"], arrays["target_before"])
    after = Plane(arrays["source_after"], arrays["target_after"])
    return View(setting, before, after, arrays.get("weights"))
