"""Writing, listing and removing a folder's outputs, and leaving every other file alone."""

import contextlib
import hashlib
import json
import os
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from raydax.errors import InputError
from raydax.io import writing
from raydax.store import unlisted
from raydax.store.manifest import is_intact
from raydax.store.owned import (
    AUDITS,
    MANIFEST,
    OUTPUTS,
    PRIVATE,
    RANKING,
    RECORDS,
    TAUGHT_LABELS,
    When,
    is_output,
    is_record,
)

if TYPE_CHECKING:
    import pandas as pd


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


def _line(name: str, mark: str | None) -> bytes:
    # The line break comes first, so that a line torn by a crash spoils no other.
    return b"\n" + json.dumps([name, mark]).encode()


class Ledger:
    """Lines of [name, digest], only ever appended, so that several processes need no lock.

    An output is entered before it is written: whenever a crash comes, the file has a digest that
    is listed. A record checks itself, and has an empty digest. A null digest gives the name up.
    SQLite would do as much, but its locks fail on network disks, and a torn file loses all.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.path = folder / PRIVATE / "written"
        self._parsed: tuple[bytes, dict[str, set[str]]] = b"", {}

    def entries(self) -> dict[str, set[str]]:
        """The digests that each name has had."""
        content, (earlier, known) = self._content(), self._parsed
        # Every write asks, and there is a line for every batch, so only new lines are parsed.
        grown = (content + b"\n").startswith(earlier + b"\n")
        entries, start = (dict(known), len(earlier)) if grown else ({}, 0)
        for line in content[start:].splitlines():
            with contextlib.suppress(ValueError, TypeError, AttributeError):
                name, mark = json.loads(line)
                if mark is None:
                    entries.pop(name, None)
                elif is_output(name) or is_record(name):
                    entries[name] = {*entries.get(name, ()), mark}
        self._parsed = content, entries
        return dict(entries)

    def start(self, empty: bool = False) -> None:
        """Make the ledger if there is none; or an `empty` one, for a new search."""
        if empty or not self.path.exists():
            self.path.parent.mkdir(parents=True, exist_ok=True)
            writing.atomic_write(self.path, b"" if empty else self._content())

    def enter(self, name: str, mark: str | None) -> None:
        self.start()
        with self.path.open("ab", buffering=0) as file:
            file.write(_line(name, mark))
            if mark:
                os.fsync(file.fileno())

    def _content(self) -> bytes:
        if self.path.exists():
            return self.path.read_bytes()
        marks = {name: digest(content) for name, content in unlisted.outputs(self.folder)}
        marks |= dict.fromkeys(unlisted.records(self.folder), "")
        return b"".join(_line(*entry) for entry in marks.items())


class OwnFiles:
    """A file is ours while it has a name and a content that the ledger lists.

    notices: what the user should know of the writes so far.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.ledger = Ledger(path)
        self.notices: list[str] = []

    def own_files(self) -> dict[str, Path]:
        """The outputs that raydax wrote, by name, and search.yaml."""
        entries = self.ledger.entries().items()
        names = [name for name, marks in entries if is_output(name) and self._holds(name, marks)]
        if is_intact(self.path):
            names.append(MANIFEST)
        return {name: self.path / name for name in sorted(names)}

    def search_outputs(self) -> set[str]:
        """The names of the outputs that its search has written: all but the targets' ranking."""
        return set(filter(is_output, self.ledger.entries())) - RANKING

    def owns(self, name: str) -> bool:
        return self._holds(name, self.ledger.entries().get(name, ()))

    def write(self, name: str, content: bytes) -> bool:
        """Write the output `name`, such as `model/MLmodel`; False if a user's file is in the way.

        An output that has been edited is first set aside.
        """
        if not is_output(name):
            raise ValueError(f"{name} is not on the list of outputs")
        path, entries = self.path / name, self.ledger.entries()
        if obstacle := self._obstacle(name, entries):
            self.notices.append(
                f"{name} was not written, since {obstacle} is not raydax's. Move that, then run "
                "the same command."
            )
            return False
        marks = entries.get(name, ())
        if path.exists() and not self._holds(name, marks):
            self._tell_kept(name, writing.set_aside(path))
        if (mark := digest(content)) not in marks:
            self.ledger.enter(name, mark)
        self.ledger.start()
        path.parent.mkdir(parents=True, exist_ok=True)
        writing.atomic_write(path, content)
        return True

    def write_table(self, name: str, frame: "pd.DataFrame") -> None:
        """As CSV; also as .xlsx, if a spreadsheet would take some text for a formula."""
        workbook = name.removesuffix(".csv") + ".xlsx"
        if self.write(name, writing.as_csv(frame)) and (formula := writing.first_formula(frame)):
            written = self.write(workbook, writing.as_workbook(frame))
            notice = writing.formula_notice(name, formula, workbook if written else None)
            self.notices.append(notice)
        else:
            self.remove(workbook)

    def write_all(self, folder: str, files: dict[str, bytes]) -> None:
        """Make these our only files in `folder`, such as `figures`."""
        with contextlib.suppress(FileExistsError):
            (self.path / folder).mkdir()
        named = {f"{folder}/{name}": content for name, content in files.items()}
        for name, content in named.items():
            self.write(name, content)
        self.remove(
            *(n for n in self.ledger.entries() - named.keys() if n.startswith(f"{folder}/"))
        )

    def remove(self, *names: str) -> None:
        """Remove outputs that no longer apply. One that has been edited stays, as the user's."""
        entries = self.ledger.entries()
        for name in entries.keys() & names:
            if self._holds(name, entries[name]):
                (self.path / name).unlink(missing_ok=True)
            self.ledger.enter(name, None)

    def check_room(self, due: Collection[When], inputs: Iterable[Path]) -> None:
        """Refuse now if a user's file would keep out an output that is `due`, or is an input."""
        entries = self.ledger.entries()
        for file in filter(Path.is_file, inputs):
            for name in filter(is_output, entries):
                if (self.path / name).is_file() and file.samefile(self.path / name):
                    raise InputError(
                        f"{file} is an input, and the search writes its {name} there; "
                        "move it, or use another --out"
                    )
        folders = [f"{folder}/*" for folder in (PRIVATE, *RECORDS)]
        for name in [*folders, *(name for name, when in OUTPUTS.items() if when in due)]:
            if obstacle := self._obstacle(name, entries):
                raise InputError(
                    f"{obstacle} was not written by raydax, and the search needs its name; "
                    "move it, or use another --out"
                )

    def tidy(self) -> None:
        """Remove what a kill left of our writes, and give up the names of deleted outputs."""
        entries = self.ledger.entries()
        inner = {*RECORDS, PRIVATE, *(name.partition("/")[0] for name in OUTPUTS if "/" in name)}
        patterns = [".*.tmp", *(f"{folder}/**/.*.tmp" for folder in inner)]
        for leftover in [path for pattern in patterns for path in self.path.glob(pattern)]:
            if (meant := writing.meant_for(leftover)) and leftover.is_file():
                name = meant.relative_to(self.path).as_posix()
                known = name in entries or name in unlisted.MODEL_FILES or is_record(name)
                listed = is_output(name) and not name.startswith("model/")
                if (
                    known
                    or listed
                    or name in (MANIFEST, TAUGHT_LABELS, AUDITS)
                    or meant.parent.name == PRIVATE
                ):
                    leftover.unlink(missing_ok=True)
        self.remove(*(n for n in entries if is_output(n) and not (self.path / n).exists()))

    def _tell_kept(self, name: str, kept: Path) -> None:
        self.notices.append(f"{name} had been edited or damaged; that version is now {kept}.")

    def _holds(self, name: str, marks: Collection[str]) -> bool:
        path = self.path / name
        try:
            return path.is_file() and not path.is_symlink() and digest(path.read_bytes()) in marks
        except FileNotFoundError:
            return False

    def _obstacle(self, name: str, entries: Collection[str]) -> Path | None:
        """The user's file, folder or link that stands where this output would go."""
        path = self.path / name
        for parent in (self.path / folder for folder in Path(name).parents[:-1]):
            if os.path.lexists(parent) and not parent.is_dir():
                return parent
        replaceable = name in entries and path.is_file() and not path.is_symlink()
        return path if os.path.lexists(path) and not replaceable else None
