"""The reading options that had no effect on any of a command's files."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

from raydax.io.table import Table, loose
from raydax.spec.reading import ReadOptions

_REASONS = {
    "format": "each file's extension or content shows another format",
    "label": "no file has that column or variable, so the labels that the files carry are used",
    "id": "no file has that column",
    "domain": "each file is one domain, so the column is only left out. One table takes --data",
    "text_model": "no column is read as text. Name one with --text",
    "image_model": "no column is read as pictures. Name one with --images",
    "delimiter": "no file is text that this character divides into the expected columns",
    "decimal": "no file is a table with its numbers written as text",
    "encoding": "it is for delimited text and ARFF, and no file is either",
    "header_row": "no file is delimited text or a sheet with the expected columns in that row",
    "sheet": "no file is a workbook with that sheet",
    "features_key": "no .mat or .npz file has that variable",
    "labels_key": "no .mat or .npz file has that variable",
    "rename": "no target's file has a column of such a name",
    "samples_in": "the files' shapes or column names show that their samples lie the other way",
}


def heeded_by(table: Table, options: ReadOptions) -> set[str]:
    """The options that the reader obeyed, and those that name a column or serve one."""
    carried = {column.name for column in table.carried}
    also = {
        "label": len(options.label) == len(carried) > 1  # they name the outputs
        or any(table.find(name) or name in carried for name in options.label),
        "id": options.id and table.find(options.id),
        "decimal": any(c.is_text and not c.worded for c in (*table.columns, *table.carried)),
        "samples_in": (options.samples_in == "columns") == table.turned,
    }
    texts = [column for column in (*table.columns, *table.carried) if column.is_text]
    for option, text in _with_commas(dict(options)):
        also[option] = any(loose(text) in map(loose, column.distinct()[0]) for column in texts)
    return {*table.heeded, *(name for name, is_heeded in also.items() if is_heeded)}


def unheeded_reading(given: Mapping[str, Any], heeded: Collection[str]) -> list[str]:
    """An option serves every file of a command, so one file that needs it is enough."""
    return [
        f"--{name.replace('_', '-')} has no effect: {reason}."
        for name, reason in _REASONS.items()
        if name in given and name not in heeded
    ] + [
        f"--{option} has no effect: no cell holds it. For several, repeat the option."
        for option, _ in _with_commas(given)
        if option not in heeded
    ]


def _with_commas(given: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """The spellings that were most likely meant as lists, each after its option as typed."""
    for name in ("missing", "unlabelled"):
        yield from ((f"{name} {text!r}", text) for text in given.get(name, ()) if "," in text)
