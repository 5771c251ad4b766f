"""Which files of a folder raydax wrote, so that it touches no others."""

import contextlib
import hashlib
import json
import os
from pathlib import Path

from raydax.io.writing import atomic_write
from raydax.store import unlisted
from raydax.store.owned import PRIVATE, is_output, is_record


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
            atomic_write(self.path, b"" if empty else self._content())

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
