"""A search's files as bytes by name, for a machine that does not share its disk."""

from pathlib import Path

from raydax.io.writing import atomic_write
from raydax.store.folder import Folder
from raydax.store.owned import (
    AUDITS,
    JOURNAL,
    MANIFEST,
    PRIVATE,
    RECORDS,
    TAUGHT_LABELS,
    is_output,
    is_record,
)
from raydax.store.teaching import DERIVED

Files = dict[str, bytes]


def _read(folder: Folder, paths: list[Path]) -> Files:
    return {p.relative_to(folder.path).as_posix(): p.read_bytes() for p in paths if p.is_file()}


def records_of(folder: Folder) -> Files:
    """All that the outputs derive from, besides the data."""
    names: tuple[str, ...] = (MANIFEST, AUDITS, TAUGHT_LABELS, f"{PRIVATE}/{TAUGHT_LABELS}")
    names += (JOURNAL,) if folder.owns(JOURNAL) else ()  # which only ever grows
    paths = [folder.ledger.path, *(folder.path / name for name in names)]
    archives = (path for kind in RECORDS for path in (folder.path / kind).rglob("*.npz"))
    return _read(folder, [*paths, *archives])


def unpacked(files: Files, path: Path) -> Folder:
    """A copy of the search, in an empty folder."""
    for name, content in files.items():
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        (path / name).write_bytes(content)
    return Folder(path)


def derived_in(copy: Folder) -> Files:
    """What writing the outputs has put in a copy."""
    outputs = [path for name, path in copy.own_files().items() if is_output(name)]
    records = [*copy.path.glob("views/*/*.npz"), *copy.path.glob("batches/*/*/choice.npz")]
    return _read(copy, [*outputs, *records, copy.path / DERIVED])


def take_derived(folder: Folder, files: Files) -> None:
    """Leave the folder as if its outputs had been written in it."""
    for name, content in files.items():
        if is_record(name):
            with folder.recording(name) as path:
                if not path.is_file() or path.read_bytes() != content:
                    path.parent.mkdir(parents=True, exist_ok=True)
                    atomic_write(path, content)
        elif name == DERIVED:
            atomic_write(folder.path / name, content)
        else:
            folder.write(name, content)
    outdated = folder.search_outputs() - files.keys()
    if "predictions.csv" not in files:  # with no new model, the earlier one stays
        modelled = ("model/", "predictions.", "summary.", "disagreements.")
        outdated = {name for name in outdated if not name.startswith(modelled)}
    folder.remove(*outdated)
