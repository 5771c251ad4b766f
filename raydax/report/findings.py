"""What a search found, in the terms that the terminal, the page and the LaTeX share."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from raydax.choosing.outcome import Outcome
from raydax.report.significance import Gain, ReferenceTests, compared, mean_gain, paired_gain
from raydax.report.tables import (
    BASELINES,
    headline_selection,
    marked,
    method_summary,
    pair_gains,
    results_table,
)
from raydax.spec.objectives import ORACLE
from raydax.store.folder import Search

_TEST_COLUMNS = ("count", "gain", "wins", "ties", "losses", "p", "p_holm", "verdict")
PairName = tuple[str, str]


@dataclass(frozen=True)
class Standing:
    """A method's mean for each selection, and its gains by baseline.

    rank: None for a method that lacks some of the leader's pairs so far.
    """

    method: str
    rank: int | None
    pairs: int
    means: dict[str, float]
    gains: dict[str, Gain]


class Findings:
    """headline: the selection that ranks the methods. studies: each method's outcomes.

    asked_reference: the method that the user wants the others tested against.
    """

    def __init__(self, search: Search) -> None:
        self.search = search
        self.manifest = search.manifest
        self.results = results_table(search)
        self.headline = headline_selection(self.results)
        self.metric = search.metric
        self.asked_reference: str | None = self.manifest.job.get("reference")
        self.labelled = any(outcome.grades for outcome in search.outcomes)
        self.studies: dict[str, list[Outcome]] = {}
        for outcome in search.outcomes:
            self.studies.setdefault(outcome.method, []).append(outcome)
        self._tests: dict[tuple[str, str], ReferenceTests] = {}

    def name_of(self, method: str) -> str:
        """A method inside a sentence, where a bare "none" would read as "no method"."""
        if method != "none":
            return method
        return "the method none" if self.manifest.own_data else "none (not adapting)"

    @cached_property
    def pairs(self) -> list[PairName]:
        """The pairs that have a grade so far."""
        found = {outcome.pair.names for outcome in self.search.outcomes if outcome.grades}
        return [pair for pair in self.manifest.pairs if pair in found]

    @cached_property
    def _summary(self) -> pd.DataFrame:
        summary = method_summary(self.results, self.metric) if self.labelled else pd.DataFrame()
        return summary if summary.empty else summary[summary[self.headline].notna()]

    @cached_property
    def standings(self) -> list[Standing]:
        """The graded methods, best first."""
        summary = self._summary
        if summary.empty:
            return []
        leaders_pairs = self.grades(summary.index[0]).keys()
        standings: list[Standing] = []
        for method, row in summary.iterrows():
            means = row.filter(["ensemble", "best", "default", "oracle"]).dropna().to_dict()
            others = (name for name in self.baselines if name != method)
            gains = {other: gain for other in others if (gain := self.gain(method, other))}
            rank = None
            if self.grades(method).keys() == leaders_pairs:
                ahead = (s.means[self.headline] for s in standings if s.rank)
                rank = 1 + sum(not math.isclose(mean, means[self.headline]) for mean in ahead)
            standings.append(Standing(method, rank, int(row.pairs), means, gains))
        return standings

    @property
    def ranked(self) -> list[Standing]:
        return [standing for standing in self.standings if standing.rank]

    @property
    def close_behind(self) -> list[str]:
        """The ranked methods over which the leader's gain is not significant."""
        leader, *rest = (standing.method for standing in self.ranked)
        gains = {other: self.gain(leader, other) for other in rest}
        return [self.name_of(other) for other, g in gains.items() if g and not g.significant]

    @cached_property
    def methods(self) -> list[str]:
        """Every method that has a trial: the graded ones best first, then the rest."""
        return list(dict.fromkeys([*(s.method for s in self.standings), *self.studies]))

    @cached_property
    def baselines(self) -> list[str]:
        """The methods that gains are shown over, the charted one first.

        On a user's own data, not adapting is a trial beside the model, and not the method `none`.
        """
        usual = (name for name in BASELINES if name != "none" or not self.manifest.own_data)
        graded = self._summary.index if len(self._summary) > 1 else ()
        return [
            name for name in dict.fromkeys([self.asked_reference or "", *usual]) if name in graded
        ]

    @property
    def has_rivals(self) -> bool:
        """Whether the model's method is one of several. `none` beside another is no rival."""
        delivered = self.search.delivered
        return bool(delivered and self.studies.keys() - {delivered.method, "none"})

    @property
    def compares_methods(self) -> bool:
        """Whether to rank the methods."""
        if not (self.standings and self.search.delivered):
            return bool(self.standings)
        return bool(self.has_rivals or self.asked_reference or self.tests().methods)

    @cached_property
    def reference(self) -> str:
        """The method that the others are tested against."""
        listed = [method for method in self.manifest.methods if self.grades(method)]
        usual = [method for method in ("none", *BASELINES) if method in listed]
        return self.asked_reference or [*usual, *listed, *self.manifest.methods][0]

    @property
    def selections(self) -> list[str]:
        """Those that get a table and tests, each with a correction of its own."""
        return list(dict.fromkeys([self.headline, ORACLE]))

    def tests(self, selection: str | None = None, reference: str | None = None) -> ReferenceTests:
        """Of every other method; by default of the headline, against the search's reference."""
        key = selection or self.headline, reference or self.reference
        if key not in self._tests:
            self._tests[key] = self._tested(*key)
        return self._tests[key]

    def _tested(self, selection: str, reference: str) -> ReferenceTests:
        by_draw = len(self.manifest.pairs) == 1
        against, gains = self.grades(reference, selection), {}
        for method in (method for method in self._summary.index if method != reference):
            grades = self.grades(method, selection)
            if both := [np.array([grades[p], against[p]]) for p in grades if p in against]:
                ours, theirs = both[0] if by_draw else np.array([b.mean(axis=1) for b in both]).T
                ahead = np.where(np.isclose(ours, theirs, rtol=1e-9, atol=0), 0, ours - theirs)
                if len(ahead := ahead[np.isfinite(ahead)]):
                    gains[method] = self.metric.sign * ahead
        found = compared(gains if any(len(values) > 1 for values in gains.values()) else {})
        return ReferenceTests(self.name_of(reference), "draws" if by_draw else "pairs", found)

    def significance_table(self) -> pd.DataFrame:
        """significance.csv: a row for each tested method and selection."""
        rows = [
            [method, self.reference, selection, self.metric.name, self.tests().unit]
            + [getattr(found, column) for column in _TEST_COLUMNS]
            for selection in self.selections
            for method, found in self.tests(selection).methods.items()
        ]
        columns = ["method", "reference", "selection", "metric", "paired_by", *_TEST_COLUMNS]
        return marked(pd.DataFrame(rows, columns=columns), self.search)

    def grades(self, method: str, selection: str | None = None) -> dict[PairName, np.ndarray]:
        """A selection's metric by pair and draw; by default the headline's."""
        return {
            outcome.pair.names: chosen.grades
            for outcome in self.studies.get(method, ())
            if (chosen := outcome.selections.get(selection or self.headline))
            and chosen.grades is not None
        }

    @cached_property
    def pair_gains(self) -> dict[str, pd.DataFrame]:
        return pair_gains(self.results, self.metric)

    def gain(self, method: str, other: str) -> Gain | None:
        """Paired by the domain pairs that both have; within the pair, if there is only one.

        Either way round, the same test judges it: that against whichever of the two comes first
        among the reference, the baselines and the ranking.
        """
        gains = self.pair_gains[other].loc[method].dropna()
        if gains.empty:
            return None
        gain = mean_gain(gains.to_numpy(), "pairs")
        if len(gains) == 1:
            ours, theirs = (
                next(o for o in self.studies[name] if o.pair.names == gains.index[0])
                for name in (method, other)
            )
            gain = paired_gain(ours.pair, ours.prediction(), theirs.prediction())
        order = [self.reference, *self.baselines, *self._summary.index]
        reference, tested = sorted((method, other), key=order.index)
        if found := self.tests(reference=reference).methods.get(tested):
            return replace(gain, tested=found.sign if tested == method else -found.sign)
        return gain

    def by_objective(self, methods: Iterable[str]) -> dict[str, list[str]]:
        """Each objective has a scale of its own, so no column or axis may hold two."""
        groups: dict[str, list[str]] = {}
        for method in methods:
            groups.setdefault(self.manifest.methods[method].objective, []).append(method)
        return groups

    @cached_property
    def _format(self) -> str:
        """Percentages have one decimal; other figures keep three digits."""
        errors = self.results["mean"].dropna().abs()
        typical = errors.median() if len(errors) and not self.metric.percent else 10
        if typical and not 1e-4 <= typical < 1e7:
            return ".2e"
        return f".{max(0, 2 - math.floor(math.log10(typical or 1)))}f"

    def number(self, value: float) -> str:
        return format(value, f"z{self._format}").replace("-", "−")

    def signed(self, value: float) -> str:
        text = self.number(value)
        return f"+{text}" if value > 0 and text != self.number(0) else text
