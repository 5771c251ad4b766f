"""An encoder for each kind of column: from its cells to features.

Each is plain data, and a row's features never depend on the other rows. A new kind of column is
a subclass of `ColumnEncoder` that is in `encoding.KINDS`, and a rule in `fitting.py` that picks it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from raydax.features.categories import Vocabulary, category_cells, spelling_key
from raydax.features.missing_codes import Span, is_code
from raydax.io.numbers import NumberReader
from raydax.io.table import Column, text_cells


@dataclass(frozen=True)
class ColumnEncoder:
    """The base of all kinds. By itself, it stands for a column that gives no feature.

    categories: those that have a feature each.
    marked: whether a further 0/1 feature, after those of all columns, tells the unknown cells.
    spellings: the number or the category that another text stands for, by `spelling_key`.
    """

    name: str
    kind: ClassVar[str] = "unused"
    is_embedded: ClassVar[bool] = False
    spellings: dict[str, str] = field(default_factory=dict, kw_only=True)
    categories: tuple[str, ...] = field(default=(), kw_only=True)
    marked: bool = field(default=False, kw_only=True)

    @property
    def feature_names(self) -> list[str]:
        return []

    def encode(
        self, column: Column, reader: NumberReader, missing: Sequence[str]
    ) -> tuple[np.ndarray, np.ndarray]:
        """The features (rows, width), and (rows,) which cells told nothing."""
        return np.empty((len(cells := column.distinct()[1]), 0)), np.ones(len(cells), bool)


@dataclass(frozen=True)
class Numbers(ColumnEncoder):
    """A number is its own feature, and an empty cell becomes `fill`.

    codes: the values that the search found to stand for "not measured".
    span: where the real values lay. The usual codes count as empty too if they are far from it.
    """

    kind: ClassVar[str] = "number"
    fill: float = 0.0
    codes: tuple[float, ...] = ()
    span: Span | None = None

    @property
    def feature_names(self) -> list[str]:
        return [self.name]

    def respelt(self, column: Column) -> Column:
        if not self.spellings:
            return column
        texts, places = column.distinct()
        texts = [self.spellings.get(spelling_key(text), text) for text in texts]
        return Column(column.name, text_cells(texts).take(places))

    def encode(
        self, column: Column, reader: NumberReader, missing: Sequence[str]
    ) -> tuple[np.ndarray, np.ndarray]:
        values = reader.read(self.respelt(column))
        empty = np.isnan(values) | is_code(values, self.codes, self.span)
        return np.where(empty, self.fill, values)[:, None], empty


@dataclass(frozen=True)
class Categories(ColumnEncoder):
    """A 0/1 feature for each category. Being empty is one, spelt "". Other values set none."""

    kind: ClassVar[str] = "category"

    @property
    def feature_names(self) -> list[str]:
        return [f"{self.name}={category}" for category in self.categories]

    def places(self, texts: list[str]) -> np.ndarray:
        """Each text's index among the categories; -1 for none."""
        known = Vocabulary(self.categories)
        found = (known.find(self.spellings.get(spelling_key(text), text)) for text in texts)
        return np.array([-1 if place is None else place for place in found], dtype=int)

    def readings(self, texts: list[str]) -> dict[str, str]:
        """The category of each text that has one."""
        places = zip(texts, self.places(texts), strict=True)
        return {text: self.categories[place] for text, place in places if place >= 0}

    def encode(
        self, column: Column, reader: NumberReader, missing: Sequence[str]
    ) -> tuple[np.ndarray, np.ndarray]:
        texts, codes = category_cells(column, missing)
        places = self.places(texts)[codes]
        return places[:, None] == np.arange(len(self.categories)), places < 0
