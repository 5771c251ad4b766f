"""Matching a category or a class to its spelling in another file."""

import re
from collections import defaultdict
from collections.abc import Iterable

from raydax.data.table import listing, loose

_WHOLE_NUMBER = re.compile(r"\+?(-?)0*(\d+)(?:[.,]0*)?", re.ASCII)
_FRACTION = re.compile(r"(-?\d+)[.,](\d*[1-9])0*", re.ASCII)


def spelling_key(text: str) -> str:
    """The same for Oak and oak, and for 7, 007 and 7.0, which formats turn into each other."""
    key = loose(text)
    if whole := _WHOLE_NUMBER.fullmatch(key):
        return whole[1] + whole[2]
    if fraction := _FRACTION.fullmatch(key):
        return f"{fraction[1]}.{fraction[2]}"
    return key


class Vocabulary:
    """Finds a text as it is spelt, or else the only entry that is another spelling of it."""

    def __init__(self, entries: Iterable[str]) -> None:
        self._exact = {entry: index for index, entry in enumerate(entries)}
        self._near: dict[str, int | None] = {}
        for entry, index in self._exact.items():
            key = spelling_key(entry)
            self._near[key] = None if key in self._near else index

    def find(self, text: str) -> int | None:
        return self._exact[text] if text in self._exact else self._near.get(spelling_key(text))


def lookalike_warnings(place: str, entries: Iterable[str]) -> list[str]:
    """Aa and AA may be two things, so lookalikes within one file are reported, not merged."""
    groups = defaultdict(list)
    for entry in entries:
        groups[spelling_key(entry).rstrip(".")].append(entry)
    return [
        f"{place}: {listing(group)} are kept apart. If they mean the same, spell them alike."
        for group in groups.values()
        if len(group) > 1
    ][:3]
