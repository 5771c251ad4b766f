"""The folder of several targets: targets/NAME/ is an ordinary search's folder for each.

Where the folder began with one target, that search stays at the top, and its targets/NAME/ holds
only copies of its predictions, summary and model.
"""

import hashlib
import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import quote, unquote

from pydantic import BaseModel

from raydax.errors import InputError, unknown_name
from raydax.io.formats import stem_of
from raydax.io.writing import atomic_write
from raydax.store.manifest import Manifest, read_manifest
from raydax.store.own_files import OwnFiles
from raydax.store.owned import MANIFEST, PRIVATE, RANKING_PAGE

TARGETS = "targets"
LONGEST_NAME_BYTES, KEPT_CHARACTERS = 200, 40
_UNSAFE = re.compile(r"[/\\\x00-\x1f\x7f]|^\.|%(?=[0-9a-fA-F]{2})")
_COPIED = ("predictions.csv", "predictions.xlsx", "summary.json", "model/")


def folder_name(name: str) -> str:
    """The name, with what no folder's name may hold written as in a URL. A long one is cut."""
    escaped = _UNSAFE.sub(lambda sign: f"%{ord(sign[0]):02X}", name)
    if 0 < len(escaped.encode()) <= LONGEST_NAME_BYTES:
        return escaped
    return folder_name(f"{name[:KEPT_CHARACTERS]}-{hashlib.sha256(name.encode()).hexdigest()[:8]}")


def listed_name(name: str) -> str:
    """The name as a folder lists it: the same, unless it was cut."""
    return unquote(folder_name(name))


def check_names(names: Iterable[str]) -> None:
    """Some disks tell neither case nor the spellings of an accent apart."""
    seen: dict[str, str] = {}
    for name in names:
        key = unicodedata.normalize("NFC", name).casefold()
        if key in seen:
            both = repr(name) if seen[key] == name else f"{seen[key]!r} and {name!r}"
            raise InputError(
                f"--target: two targets are named {both}, and each needs a folder of its own. "
                "Rename one."
            )
        seen[key] = name


def name_of(target: str | None, in_table: bool) -> str:
    """The name of the one target that `--target` gives."""
    if target is None:
        return "target"
    return target if in_table else stem_of(Path(target))


def stored_name(manifest: Manifest) -> str:
    target = manifest.job.get("target")
    return manifest.target or name_of(target, manifest.title.endswith(f" to {target}"))


class Index(BaseModel):
    """What the targets' own folders cannot say. The next search writes a lost one anew.

    first: the name of the target at the top. errors: by name, why a target failed.
    reached: the targets that the latest search has opened, or found finished.
    """

    first: str | None = None
    errors: dict[str, str] = {}
    reached: list[str] = []


class Targets:
    """A search's folder, seen as that of its targets. It may have one only, at the top."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._index_file = path / PRIVATE / "targets.json"
        try:
            self.index = Index.model_validate_json(self._index_file.read_bytes())
        except (OSError, ValueError):
            self.index = Index()

    @classmethod
    def around(cls, folder: Path) -> "Targets | None":
        """The several targets of which `folder` is one's, if it is."""
        places = [folder]
        if (inner := folder.resolve()).parent.name == TARGETS:
            places.append(inner.parents[1])
        return next((found for found in map(cls, places) if found.several), None)

    @property
    def several(self) -> bool:
        return self._index_file.is_file()

    @property
    def first(self) -> str | None:
        """The name of the target at the top, if there is one."""
        if self.index.first is None and (manifest := read_manifest(self.path)):
            self.index.first = listed_name(stored_name(manifest))
        return self.index.first

    @property
    def page(self) -> str:
        """The name of the page that ranks them."""
        return RANKING_PAGE if self.first else "report.html"

    def save(self) -> None:
        self._index_file.parent.mkdir(exist_ok=True)
        atomic_write(self._index_file, self.index.model_dump_json(indent=1).encode())

    def folder(self, name: str) -> Path:
        """Where this target's search is, or would be."""
        first = listed_name(name) == self.first
        return self.path if first else self.path / TARGETS / folder_name(name)

    def folders(self) -> dict[str, Path]:
        """The searches that there are, by their targets' names."""
        marks = (MANIFEST, f"{PRIVATE}/{MANIFEST}")
        inner = sorted(self.path.glob(f"{TARGETS}/*/"))
        found = {unquote(p.name): p for p in inner if any((p / mark).exists() for mark in marks)}
        return found | {self.first: self.path} if self.first else found

    def link(self, name: str) -> str:
        """From the ranking's page to this target's report."""
        return quote((self.folder(name) / "report.html").relative_to(self.path).as_posix())

    def chosen(self, name: str | None) -> Path:
        """The folder that `--target` picks. Without it: that at the top, or the only one."""
        if name is None and (not self.several or self.first):
            return self.path
        folders = self.folders()
        if name is None:
            if len(folders) == 1:
                return next(iter(folders.values()))
            from raydax.io.table import listing

            raise InputError(
                f"{self.path} has several targets; pick one with --target: {listing(folders, 12)}"
            )
        if (name := listed_name(name)) in folders:
            return folders[name]
        if name in self.index.errors:
            raise InputError(f"the target {name!r} was not searched: {self.index.errors[name]}")
        if not folders:
            raise InputError(f"{self.path} holds no search; give the --out folder of one")
        raise unknown_name("target", name, folders, "--target")

    def copy_first(self) -> list[str]:
        """Bring the copies of the top target's outputs up to date. Returns notices."""
        if self.first is None:
            return []
        copies = OwnFiles(self.path / TARGETS / folder_name(self.first))
        own, held = OwnFiles(self.path).own_files(), copies.own_files()
        files = {name: path for name, path in own.items() if name.startswith(_COPIED)}
        for name, path in files.items():
            content = path.read_bytes()
            if name not in held or held[name].read_bytes() != content:
                copies.write(name, content)
        copies.remove(*held.keys() - files.keys())
        return copies.notices
