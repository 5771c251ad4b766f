"""Matching a category or a class to its spelling in another file."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

import numpy as np

from raydax.io.numbers import EMPTY_SPELLINGS
from raydax.io.table import Column, listing, loose, tidy

_WHOLE_NUMBER = re.compile(r"\+?(-?)0*(\d+)(?:[.,]0*)?", re.ASCII)
_FRACTION = re.compile(r"(-?\d+)[.,](\d*[1-9])0*", re.ASCII)

# Pairs of opposites, each in the spellings that can mean nothing else.
NO_AND_YES = (
    {"0", "no", "n", "false", "f", "off", "absent", "negative", "neg", "nein", "non", "falsch"},
    {"1", "yes", "y", "true", "t", "on", "present", "positive", "pos", "ja", "oui", "sí", "wahr"},
)
_SEXES = ({"f", "w", "female", "woman", "women", "girl"}, {"m", "male", "man", "men", "boy"})


def spelling_key(text: str) -> str:
    """The same for Oak and oak, and for 7, 007 and 7.0, which formats turn into each other."""
    key = loose(text)
    if len(key) > 2 and key[0] == key[-1] == '"':
        key = key[1:-1]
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
        groups[spelling_key(entry)].append(entry)
    return [
        f"{place}: {listing(group)} are kept apart. If they mean the same, spell them alike."
        for group in groups.values()
        if len(group) > 1
    ][:3]


def category_cells(column: Column, missing: Sequence[str]) -> tuple[list[str], np.ndarray]:
    """Like `Column.distinct`, tidied. Being empty is a category too, spelt ""."""
    empty = {spelling_key(text) for text in missing}
    texts, codes = column.distinct()
    return ["" if empty and spelling_key(t) in empty else tidy(t) for t in texts], codes


def filled(texts: Iterable[str]) -> list[str]:
    return [text for text in texts if loose(text) not in EMPTY_SPELLINGS]


def merged(categories: Sequence[str], digits: bool = False) -> tuple[list[str], dict[str, str]]:
    """One file's categories with each thing spelt once, and the other spellings of opposites.

    Oak, OAK and oak. are one thing, and the first spelling stays. Aa and AA may be two. With
    `digits`, 007 and 7 are one.
    """
    groups = defaultdict(list)
    for text in categories:
        groups[spelling_key(text)].append(text)
    kept, stops = [], {}
    for key in [key for key in groups if key.endswith(".") and key[:-1] in groups]:
        stops[key] = key[:-1]
        del groups[key]
    for key, group in groups.items():
        plain = all(t in (t.lower(), t.upper(), t.title(), t.capitalize()) for t in group)
        kept += group[:1] if digits or (plain and sum(map(str.isalpha, key)) > 2) else group
    keys = {spelling_key(text) for text in filled(kept)}
    for pair in (NO_AND_YES, _SEXES):
        others = keys - pair[0] - pair[1]
        # Beside one another, letters such as f and n are more likely the initials of other words.
        letters = max(
            sum(len(key) == 1 and key.isalpha() for key in keys & words) for words in pair
        )
        if len(others) <= 1 and letters <= 1 and all(keys & words for words in pair):
            names = [max((t for t in kept if spelling_key(t) in words), key=len) for words in pair]
            # With a third category, 0 and 1 may be any two of the three.
            spellings = {
                word: name
                for words, name in zip(pair, names, strict=True)
                for word in sorted(words)
                if not (others and word.isdigit())
            }
            kept = [text for text in kept if spellings.get(spelling_key(text), text) == text]
            return sorted(kept), {k: spellings.get(v, v) for k, v in stops.items()} | spellings
    return sorted(kept), stops


def matched(unknown: Collection[str], vacant: Collection[str], shared: bool) -> dict[str, str]:
    """For a target's `unknown` texts, the `vacant` category that each alone can stand for.

    The vacant categories are those that the target never uses. If some others are `shared`, or
    a text finds no match, then the lists truly differ, and a letter or two prove nothing.
    """
    for shortest in (3,) if shared else (1, 3):
        options = {t: [c for c in vacant if _are_alike(t, c, shortest)] for t in unknown}
        taken = [found[0] for found in options.values() if len(found) == 1]
        pairs = {t: c[0] for t, c in options.items() if len(c) == 1 and taken.count(c[0]) == 1}
        if set(filled(unknown)) <= set(pairs):
            break
    return pairs


def _words(text: str) -> list[str]:
    """Without accents, and divided at spaces, underscores, and marks within a word."""
    plain = unicodedata.normalize("NFKD", spelling_key(text))
    plain = "".join(letter for letter in plain if not unicodedata.combining(letter))
    return re.sub(r"_|(?<=[^\W\d])[-./](?=\w)|(?<=[^\W\d])\.$", " ", plain).split()


def _are_alike(first: str, second: str, shortest: int) -> bool:
    """Whether they differ only in punctuation, or one is the other's beginning or initials."""
    if len(filled((first, second))) < 2:
        return not filled((first, second))
    short, long = sorted((_words(first), _words(second)), key=lambda words: len("".join(words)))
    brief, whole = "".join(short), "".join(long)
    if brief == whole:
        return True
    if not (brief.isalpha() and len(brief) >= shortest and len(whole) >= max(3, len(brief) + 1)):
        return False
    begins = len(short) == 1 and whole.startswith(brief) and len(whole) >= len(brief) + 2
    return begins or brief == "".join(word[0] for word in long)
