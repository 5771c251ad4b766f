"""The last lines of a search: the verdict on own data, or a table of methods or targets."""

import re
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from raydax.errors import as_called
from raydax.io.table import counted, listing
from raydax.report.delivery import decisions_by_reason
from raydax.report.excerpts import further_sentences
from raydax.report.findings import Findings
from raydax.report.targets import TargetStanding, tally
from raydax.report.wording import amount, basis, span
from raydax.store.folder import Search
from raydax.trials.metrics import METRICS, Metric, accuracy

MOST_REASONS, MOST_LEFT_OUT, MOST_SHARES = 4, 2, 10
_NO_VERDICT = "No verdict: an earlier raydax began this search. For one, give another --out."


def summary_lines(summary: dict[str, Any], metric: Metric, out: Path) -> list[str]:
    """The verdict, why, what was done and left out, and the next step."""
    reasons = summary["reasons"]

    def as_typed(sentence: str) -> str:
        folder = shlex.quote(str(out))
        return re.sub(r"raydax (\w+) RUN", lambda said: f"{as_called(said[1])} {folder}", sentence)

    lines = [
        f"Verdict: {summary['verdict']}. {summary['headline']}",
        *(f"  - {reason}" for reason in reasons[:MOST_REASONS]),
        reasons[MOST_REASONS:] and f"  - {len(reasons) - MOST_REASONS} more: see report.html.",
        summary["graded"] and _baselines(summary["graded"], metric),
        *_bias_and_slope(summary["graded"] or {}),
        *map(as_typed, further_sentences(summary)),
        as_typed(summary["blind_spot"] or ""),
        summary["adaptation"]["sentence"],
        *map(as_typed, _correction(summary.get("correction"))),
        *_left_out(summary),
        "Next: " + as_typed(summary["next_step"]),
    ]
    return list(filter(None, lines))


def audit_lines(summary: dict[str, Any], metric: Metric) -> list[str]:
    """The audit's metrics, and the commonest classes' shares."""
    audit, rows = summary["audit"], [["", "value", "95% interval"]]
    named = [(row["title"], row, METRICS.get(row["name"], metric)) for row in audit["metrics"]]
    shares = sorted(audit["shares"], key=lambda row: -row["value"])[:MOST_SHARES]
    named += [(f"share of {listing([row['name']])}", row, accuracy) for row in shares]
    return _aligned(rows + [[n, amount(row["value"], m), span(row, m)] for n, row, m in named])


def _baselines(graded: dict[str, Any], metric: Metric) -> str | None:
    answer = graded["constant"]["answer"]
    always = f"always answering {answer if metric.regression else repr(answer)}"
    found = [
        f"{amount(figure['value'], metric)} by {name}"
        for name, figure in {
            "not adapting": graded["not_adapting"],
            always: graded["constant"],
        }.items()
        if figure and figure["value"] is not None
    ]
    return f"To compare, the {metric.title} is {', and '.join(found)}." if found else None


def _bias_and_slope(graded: dict[str, Any]) -> Iterator[str]:
    outputs = graded.get("residuals", [])
    for output in outputs[:MOST_LEFT_OUT]:
        if output["bias"] and (slope := output.get("slope")):
            of = f" of {output['name']!r}" * (len(outputs) > 1)
            yield (
                f"The bias{of} is {output['bias']['value']:+.3g} and the slope "
                f"{slope['value']:.2f}, where 0 and 1 are ideal."
            )


def _correction(correction: dict[str, Any] | None) -> Iterator[str]:
    """The report says it for all data."""
    if correction and correction["standards"]:
        yield correction["sentence"]
    elif correction and correction["spectra"] and (rows := correction["suggested_standards"][:5]):
        places = (
            f"{row['row']}" + (f" of {row['source']}" if "source" in row else "") for row in rows
        )
        yield f"For --standards, measure the source's rows {', '.join(places)} as the target was."


def _left_out(summary: dict[str, Any]) -> Iterator[str]:
    groups = {
        reason: [decision["column"] for decision in alike]
        for (kind, reason), alike in decisions_by_reason(summary).items()
        if kind == "left out"
    }
    if len(groups) > MOST_LEFT_OUT:
        groups = {"report.html says why.": [name for names in groups.values() for name in names]}
    for reason, names in groups.items():
        yield f"Left out: {listing(names)}. {reason}"


def _aligned(rows: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]).rstrip()
        for row in rows
    ]


def _trial_counts(findings: Findings, method: str) -> str:
    counts = [len(outcome.trials) for outcome in findings.studies[method]]
    return f"{min(counts)}" if min(counts) == max(counts) else f"{min(counts)}-{max(counts)}"


def _methods(findings: Findings) -> list[str]:
    """The report's ranking, without its intervals."""
    standings, metric = findings.standings, findings.metric
    pairs, rows = standings[0].pairs, []
    order = ("default", "best", "ensemble", "oracle")
    selections = [name for name in order if any(name in s.means for s in standings)]
    uneven = any(standing.pairs != pairs for standing in standings)
    for s in standings:
        cells = {"method": s.method} | ({"pairs": str(s.pairs)} if uneven else {})
        cells["trials"] = _trial_counts(findings, s.method)
        cells |= {n: findings.number(s.means[n]) if n in s.means else "" for n in selections}
        for name in findings.baselines:
            cells[f"vs {name}"] = findings.signed(s.gains[name].mean) if name in s.gains else ""
        rows.append([text.replace("−", "-") for text in cells.values()])
    title = f"Target {metric.title}{' (%)' if metric.percent else ''}"
    lines = [f"{title}, mean of {pairs} pairs" if pairs > 1 else title]
    lines += _aligned([list(cells), *rows])
    if not findings.manifest.oracle:
        gains = f" Gains are the ensemble's, in {metric.gain_unit}." if findings.baselines else ""
        lines.append(
            f"Only oracle, the best trial in hindsight, is chosen by target labels.{gains}"
        )
    return lines


def search_lines(search: Search, summary: dict[str, Any] | None, out: Path) -> list[str]:
    findings = Findings(search)
    table = _methods(findings) if findings.compares_methods else []
    if search.delivered:
        verdict = summary_lines(summary, search.metric, out) if summary else [_NO_VERDICT]
        if search.manifest.delivered and findings.has_rivals:
            verdict.insert(-1, f"The model is that of the method {search.delivered.method}.")
        if table and search.taught:
            table.append("The table is of the search alone, before your labels were taught.")
        return [*table, "", *verdict] if table else verdict
    counts = ", ".join(f"{name} {_trial_counts(findings, name)}" for name in findings.studies)
    unlabelled = not any(outcome.pair.truth for outcome in search.outcomes)
    reason = " Without target labels, they cannot be graded." if unlabelled else ""
    each = " on each pair" if len(search.manifest.pairs) > 1 else ""
    return table or [f"Trials{each}: {counts}.{reason}"]


def target_lines(ranked: list[TargetStanding]) -> list[str]:
    title = next((standing.metric.title for standing in ranked if standing.manifest), "")
    rows = [["target", "verdict", f"estimated {title}", "interval", "basis"]]
    for s in ranked:
        found = s.estimate
        figures = ["", "", ""]
        if found:
            figures = [amount(found["value"], s.metric), span(found, s.metric), basis(found)]
        rows.append([s.name, s.verdict, *figures])
    return [f"Of {counted(len(ranked), 'target')}: {tally(ranked)}.", *_aligned(rows)]
