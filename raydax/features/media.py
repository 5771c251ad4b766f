"""Columns of text and of pictures: telling them, and their encoders."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

from raydax.errors import InputError
from raydax.features.categories import category_cells, filled
from raydax.features.encoders import ColumnEncoder
from raydax.features.networks import (
    EXTRAS,
    SMALLEST_SIDE,
    USUAL_SIDE,
    Network,
    check_installed,
    has_pytorch,
)
from raydax.features.reduction import Reduction
from raydax.features.tfidf import TFIDF, fit_tfidf, tfidf_of
from raydax.features.vectors import vectors_of
from raydax.geometry.moments import spread_rows
from raydax.io.formats import legible
from raydax.io.limits import MAX_CHARACTERS
from raydax.io.pictures import BrokenPicture, content_of, pictures_in, shorter_side
from raydax.io.table import Column, Remarks, Table, counted, listing
from raydax.spec.reading import ReadOptions

TEXT_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
IMAGE_MODEL = "facebook/dinov2-small"
# Among a table's `gaps`, the rows that cannot be predicted.
UNREADABLE = "(unreadable)"
_NAMED = 10
# Where a script has no spaces, two characters count as a word.
_WORD = re.compile(r"[\u0e00-\u0eff\u3040-\u9fff]{1,2}|(?<!\S)\S*?[^\W\d_]\S*")


def words_in(texts: Sequence[str]) -> float:
    """The mean number of words in those that are filled."""
    sample = filled(texts[row][:200] for row in spread_rows(len(texts), 200))
    return sum(len(_WORD.findall(text)) for text in sample) / max(len(sample), 1)


@dataclass(frozen=True)
class Embedded(ColumnEncoder):
    """A column whose features are the vectors of one or more models, side by side.

    models: each as NAME@REVISION, or `tfidf`. widths: of their vectors.
    """

    is_embedded: ClassVar[bool] = True
    models: tuple[str, ...] = ()
    widths: tuple[int, ...] = ()

    @property
    def model_names(self) -> list[str]:
        return [model.rpartition("@")[0] or model for model in self.models]

    @property
    def feature_names(self) -> list[str]:
        return [f"{self.name} {place + 1}" for place in range(sum(self.widths))]

    def embed(
        self, column: Column, table: Table, missing: Sequence[str], remarks: Remarks
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The features (rows, width), and (rows,) which cells are empty and which are broken."""
        raise NotImplementedError

    def _network(self, model: str) -> Network:
        name, _, revision = model.rpartition("@")
        return Network(self.kind, name, revision, getattr(self, "side", 0))

    def _with_models(self, names: Sequence[str], blank: str | bytes) -> Self:
        """A model's width is that of its vector for an empty cell."""
        models = tuple(dict.fromkeys(str(Network.pinned(self.kind, name)) for name in names))
        found = (vectors_of(self._network(m), {_digest(blank): blank}, "") for m in models)
        widths = tuple(len(vectors[_digest(blank)]) for vectors in found)
        return replace(self, models=models, widths=widths)

    def _note_contents(self, digests: Sequence[bytes], remarks: Remarks) -> None:
        revisions = [model.rpartition("@")[2] for model in self.models]
        remarks.contents += _digest(repr((revisions, self.widths)).encode() + b"".join(digests))


def pinned_models(columns: Sequence[Embedded]) -> dict[str, list[str]]:
    """By the option that names them, the models with their revisions."""
    return {f"{EXTRAS[raw.kind].removesuffix('s')}_model": list(raw.models) for raw in columns}


def _digest(content: str | bytes) -> bytes:
    return hashlib.sha256(content.encode() if isinstance(content, str) else content).digest()


@dataclass(frozen=True)
class Text(Embedded):
    """terms: the `Reduction` of TF-IDF, as it is stored."""

    kind: ClassVar[str] = "text"
    terms: dict[str, Any] | None = None

    @classmethod
    def fit(cls, columns: Sequence[Column], options: ReadOptions, remarks: Remarks) -> "Text":
        """`columns` are the source's, and those of a folder's other domains."""
        names = options.text_model or ([TEXT_MODEL] if has_pytorch() else [])
        pretrained = [name for name in names if name.lower().replace("-", "") != TFIDF]
        raw = cls(columns[0].name)._with_models(pretrained, "")
        if not names:
            remarks.notes.append(
                "Text is read by TF-IDF alone. A pretrained model also knows synonyms and other "
                'languages: run pip install ".[text]", then search with another --out.'
            )
        if "tfidf" in options.skip and pretrained:
            return raw
        texts = [text[:MAX_CHARACTERS] for c in columns for text in category_cells(c, ())[0]]
        terms = fit_tfidf(texts)
        both = {"models": (*raw.models, TFIDF), "widths": (*raw.widths, terms.directions)}
        return replace(raw, terms=terms.to_dict(), **both)  # type: ignore[arg-type]

    @cached_property
    def _terms(self) -> Reduction:
        return Reduction.from_dict(self.terms or {})

    def embed(
        self, column: Column, table: Table, missing: Sequence[str], remarks: Remarks
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        whole, codes = category_cells(column, missing)
        present = set(filled(whole))
        texts = [" ".join(text.split()) if text in present else "" for text in whole]
        if long := np.array([len(text) > MAX_CHARACTERS for text in texts])[codes].sum():
            remarks.notes.append(
                f"{table.origin}, column {column.name!r}: cut {counted(long, 'long text')} to the "
                f"first {MAX_CHARACTERS:,} characters."
            )
        texts = [text[:MAX_CHARACTERS] for text in texts]
        digests, parts = list(map(_digest, texts)), []
        for model in self.models:
            if model == TFIDF:
                parts.append(tfidf_of(texts, self._terms))
                continue
            inputs = dict(zip(digests, texts, strict=True))
            found = vectors_of(self._network(model), inputs, table.origin)
            parts.append(np.array([found[digest] for digest in digests]))
        self._note_contents([digests[code] for code in codes], remarks)
        empty = np.array([not text for text in texts])[codes]
        return np.hstack(parts)[codes], empty, np.zeros(len(codes), bool)


@dataclass(frozen=True)
class Pictures(Embedded):
    """side: as in `Network`. Enlarging small pictures would cost time and add no detail."""

    kind: ClassVar[str] = "pictures"
    side: int = USUAL_SIDE

    @classmethod
    def fit(cls, column: Column, table: Table, options: ReadOptions) -> "Pictures":
        ignore = f"\nOr leave out the pictures of {table.origin} with --ignore {column.name}."
        check_installed(cls.kind, ignore if len(table.columns) > 1 else "")
        rows = [(row, picture) for row, picture in enumerate(pictures_in(column)) if picture]
        sides = [shorter_side(picture, _place(table, column, row)) for row, picture in rows]
        if not any(sides):
            example = f", such as {_name(table, column, rows[0][0])}" if rows else ""
            raise InputError(
                f"{table.origin}, column {column.name!r}: no picture can be read{example}. A path "
                "is looked for beside the table's file, then in the current folder."
            )
        # In coarse steps, so that few changes to the source call for embedding it anew.
        usual = np.median(list(filter(None, sides)))
        side = next((s for s in (SMALLEST_SIDE, 128, 168) if usual <= s), USUAL_SIDE)
        names = options.image_model or [IMAGE_MODEL]
        return cls(column.name, side=side)._with_models(names, b"")

    def embed(
        self, column: Column, table: Table, missing: Sequence[str], remarks: Remarks
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """An empty cell is a blank picture, and so for now is a broken one."""
        texts, codes = category_cells(column, missing)
        present, blank = set(filled(texts)), _digest(b"")
        empty = np.array([text not in present for text in texts])[codes]
        inputs: dict[bytes, Path | bytes] = {blank: b""}
        digests, faults = [blank] * len(codes), dict[int, str]()
        for row, picture in enumerate(pictures_in(column)):
            if picture and not empty[row]:
                shorter_side(picture, _place(table, column, row))
                try:
                    digests[row] = _digest(content_of(picture))
                    inputs[digests[row]] = picture
                except BrokenPicture as error:
                    faults[row] = str(error)
        parts = []
        for model in self.models:
            found = vectors_of(self._network(model), inputs, table.origin)
            faults |= {r: v for r, d in enumerate(digests) if isinstance(v := found[d], str)}
            digests = [blank if row in faults else d for row, d in enumerate(digests)]
            parts.append(np.array([found[digest] for digest in digests]))
        self._note_contents(digests, remarks)
        if faults:
            named = [f"{_name(table, column, r)} ({faults[r]})" for r in sorted(faults)[:_NAMED]]
            more = f" and {len(faults) - _NAMED:,} more" if len(faults) > _NAMED else ""
            remarks.warnings.append(
                f"{table.origin}: {counted(len(faults), 'picture')} cannot be read, and will be "
                f"neither learnt from nor predicted: {', '.join(named)}{more}."
            )
        return np.hstack(parts), empty, np.isin(np.arange(len(codes)), list(faults))


def _name(table: Table, column: Column, row: int) -> str:
    picture = pictures_in(column.take(np.array([row])))[0]
    if isinstance(picture, Path):
        return repr(legible(column.text_at(row))[-200:])
    return f"row {table.row_numbers[row]}"


def _place(table: Table, column: Column, row: int) -> str:
    return f"{table.origin}, row {table.row_numbers[row]}: {listing([column.text_at(row)])}"
