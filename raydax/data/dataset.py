"""Domains, and the data set that groups them with its defaults."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from raydax.errors import InputError
from raydax.features.decisions import ColumnDecision
from raydax.features.views import Views
from raydax.io.table import Column

Kind = Literal["classification", "regression"]


@dataclass(frozen=True, eq=False)
class Domain:
    """The rows of one setting.

    features: (rows, D) finite float64, unscaled.
    labels: (rows,) classes as given, or (rows, outputs) floats for a regression; None if absent.
    known: (rows,) which labels are present; None if all are. No label value means "unlabelled".
    groups: (rows,) int codes from 0; a source's rows with the same code must share a fold.
    weights: (rows,) a source's weights as given: floats, 0 or more, and not all 0.
    Groups and weights are None unless asked for, and 0 in rows whose label is not known.
    sources: (rows,) where it pools several, each row's place in `source_names`; otherwise None.

    Where it has text or pictures:

    cells: those columns, as they were given.
    contents: a digest that stands for the features, whose last bits depend on the machine.
    unreadable: the numbers of the rows with a broken picture, which only hold their place.
    """

    name: str
    features: np.ndarray
    labels: np.ndarray | None = None
    known: np.ndarray | None = None
    groups: np.ndarray | None = None
    weights: np.ndarray | None = None
    sources: np.ndarray | None = None
    source_names: tuple[str, ...] = ()
    cells: tuple[Column, ...] = ()
    contents: str | None = None
    unreadable: tuple[int, ...] = ()

    @property
    def readable_rows(self) -> np.ndarray:
        return np.delete(np.arange(len(self.features)), self.unreadable)

    @property
    def readable(self) -> np.ndarray:
        """The features of those rows."""
        return self.features[self.readable_rows] if self.unreadable else self.features

    @property
    def labelled_rows(self) -> np.ndarray:
        if self.labels is None:
            return np.arange(0)
        return np.arange(len(self.labels)) if self.known is None else np.flatnonzero(self.known)


@dataclass(frozen=True, eq=False)
class Dataset:
    """Domains with the same columns, and how they are usually searched.

    pairs: the default (source, target) names; None means every ordered pair with a labelled source.
    scaling: `domain` (z-scores of each domain by itself), `source`, `pooled` or `none`.
    per_class: labelled rows a class in a `sampled` draw, by source domain; 20 where not named.
    target_rows: target rows in a draw, for protocols that draw those; None means all.
    notes and warnings: what the user should be told about how the data was read.
    targets: by (source, target), the target with its labels in that source's spelling.
    marks: how many of the last features only say that a cell was empty.
    refusals: why a domain cannot be a source.
    decisions: what the columns were taken for.
    views: the features that a trial may choose among. models: as in `Conventions`.
    """

    name: str
    domains: dict[str, Domain]
    kind: Kind = "classification"
    pairs: tuple[tuple[str, str], ...] | None = None
    scaling: str = "source"
    per_class: dict[str, int] = field(default_factory=dict)
    target_rows: int | None = None
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    targets: dict[tuple[str, str], Domain] = field(default_factory=dict)
    marks: int = 0
    refusals: dict[str, str] = field(default_factory=dict)
    decisions: tuple[ColumnDecision, ...] = ()
    views: Views = ()
    models: dict[str, list[str]] = field(default_factory=dict)

    @property
    def decision_notes(self) -> list[str]:
        """The decisions in words, with one sentence for all columns that share a reason."""
        groups = defaultdict(list)
        for decision in self.decisions:
            groups[decision.kind, decision.reason].append(decision)
        notes = []
        for (kind, reason), (first, *others) in groups.items():
            more = f" and {len(others):,} more" if others else ""
            subject = f"Column {first.column!r}{more}, {kind}: " if first.column else ""
            notes.append(subject + reason + (first.option and f" Overrule with {first.option}."))
        return notes

    def pair(self, source: str, target: str) -> tuple[Domain, Domain]:
        """The domain to learn from, and the one to predict and to grade."""
        if source in self.refusals:
            raise InputError(self.refusals[source])
        check_target_rows(f"The domain {target!r}", len(self.domains[target].readable_rows))
        return self.domains[source], self.targets.get((source, target), self.domains[target])


def check_target_rows(origin: str, rows: int) -> None:
    if rows < 2:
        found = "one row" if rows else "no row that can be read"
        raise InputError(f"{origin} has {found}. Adapting to a target needs two or more.")
