"""The record of audits: which rows were drawn for which model, and their answers."""

import hashlib
import operator
from typing import Any, NamedTuple

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt

from raydax.errors import InputError

MOST_ROWS = 5000


class AuditRecord(BaseModel):
    """model: a digest of the model that it judges. taught: the rows that it leaves out.

    draws: the first, and those that extend it. answers: by row, as `Labels`.
    at_least: the figure to be shown. figure: its latest (value, low, high), for when the model is
    gone.
    """

    model_config = ConfigDict(extra="forbid", frozen=True)

    model: str
    seed: int
    taught: list[NonNegativeInt]
    draws: list[list[NonNegativeInt]] = Field(min_length=1)
    answers: dict[int, bool | int | float | str | list[float]] = {}
    at_least: float | None = None
    figure: list[float | None] = []

    @property
    def looks(self) -> int:
        """The draws that count. The last is only pending until one of its rows is answered."""
        return len(self.draws) - self.answers.keys().isdisjoint(self.draws[-1])

    @property
    def drawn(self) -> set[int]:
        return {row for draw in self.draws for row in draw}

    @property
    def rows(self) -> list[int]:
        """Of the draws that count, with the answered ones first."""
        drawn = (row for draw in self.draws[: self.looks] for row in draw)
        return sorted(drawn, key=lambda row: row not in self.answers)

    @property
    def stamps(self) -> list[str]:
        """A name for each draw, which its questions carry."""
        return [hashlib.sha256(repr((self.taught, d)).encode()).hexdigest()[:6] for d in self.draws]


class Audits(NamedTuple):
    """A run's records, oldest first, and the digest of the `model` that it has now."""

    records: tuple[AuditRecord, ...] = ()
    model: str = ""

    @property
    def open(self) -> AuditRecord | None:
        """The one that takes answers, and that a further draw extends."""
        return next((r for r in reversed(self.records) if r.model == self.model), None)

    @property
    def results(self) -> list[AuditRecord]:
        """This model's that have answers. The last one stands."""
        return [r for r in self.records if r.model == self.model and r.answers]

    def with_open(self, record: AuditRecord) -> "Audits":
        return self._replace(records=(*(r for r in self.records if r is not self.open), record))

    def drawing(
        self, count: Any, seed: Any, size: int, taught: list[int], default_seed: int
    ) -> tuple["Audits", list[int]]:
        """With `count` rows more of `size`. A draw that has no answer yet is replaced.

        A `seed` begins an audit of its own, unless it began the open one, with this count.
        """
        count, record = _whole(count, "rows to draw", 1), self.open
        if seed is not None or record is None:
            seed = default_seed if seed is None else _whole(seed, "seed", 0)
            record = AuditRecord(model=self.model, seed=seed, taught=taught, draws=[[]])
        kept = record.draws[: record.looks]
        used = [row for draw in kept for row in draw]
        if not len(left := np.setdiff1d(np.arange(size), [*taught, *used])):
            raise InputError("every row of the target has been drawn or taught; none is left")
        if len(used) + (count := min(count, len(left))) > MOST_ROWS:
            raise InputError(f"an audit draws at most {MOST_ROWS:,} rows in all")
        # The count seeds it too, so that a new audit never holds an old one as its first rows.
        rng = np.random.default_rng([record.seed, count, len(used), len(taught), *taught])
        rows = rng.choice(left, count, replace=False).tolist()
        if not kept and self.open and self.open.draws[0] == rows:
            return self, rows
        record = record.model_copy(update={"draws": [*kept, rows]})
        if kept:
            return self.with_open(record), rows
        return self._replace(records=(*(r for r in self.records if r.answers), record)), rows


NO_AUDITS = Audits()


def _whole(number: Any, name: str, least: int) -> int:
    if not hasattr(number, "__index__") or operator.index(number) < least:
        raise InputError(f"The {name} must be a whole number, {least} or more, and not {number!r}.")
    return operator.index(number)
