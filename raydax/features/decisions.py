"""The record of what columns were taken for, and the options that overrule it."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field

from raydax.io.table import Remarks, cell_text, listing, loose
from raydax.spec.reading import ReadOptions, Step


@dataclass(frozen=True)
class ColumnDecision:
    """What a column was taken for, where that is not simply what its cells say.

    column: its name; empty for a decision on whole rows.
    kind: `left out`, `missing code`, `categories`, `recoded`, `quantity` or `copies`.
    reason: a sentence. option: what overrules it, as typed on the command line; may be empty.
    """

    column: str
    kind: str
    reason: str
    option: str

    @classmethod
    def overruled_by(cls, flag: str, column: str, kind: str, reason: str) -> "ColumnDecision":
        """`flag` takes the column's name."""
        return cls(column, kind, reason, flag and f"{flag} {shlex.quote(column)}")


@dataclass
class ColumnRemarks(Remarks):
    """possible_clocks, label_copies: columns of the source that `check_target` looks at again.

    suggested: its rows that would make good standards.
    """

    decisions: list[ColumnDecision] = field(default_factory=list)
    possible_clocks: list[str] = field(default_factory=list)
    label_copies: list[str] = field(default_factory=list)
    suggested: list[dict[str, object]] = field(default_factory=list)

    def decide(self, column: str, kind: str, reason: str, option: str = "--as-is") -> None:
        self.decisions.append(ColumnDecision.overruled_by(option, column, kind, reason))

    def recoded(self, column: str, readings: dict[str, str], origin: str) -> None:
        if readings:
            reason = f"In {origin}, {listing(readings)} is read as {listing(readings.values())}."
            self.decide(column, "recoded", reason)

    def found_codes(self, column: str, codes: Sequence[float], origin: str) -> None:
        values = " and ".join(f"{code:.7g}" if code % 1 else cell_text(code) for code in codes)
        reason = f"In {origin}, {values} lies apart from the other values, and is read as empty."
        if column:
            self.decide(column, "missing code", reason)
        else:
            self.decisions.append(
                ColumnDecision("", "missing code", reason, "--skip missing-codes")
            )


def applies(step: Step, name: str, options: ReadOptions) -> bool:
    return step not in options.skip and loose(name) not in map(loose, options.as_is)
