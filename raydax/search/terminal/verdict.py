"""The terminal's verdict on a user's own data: summary.json in a few lines."""

import shlex
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from raydax.command import as_called
from raydax.evaluation.assessment.intervals import Figure
from raydax.evaluation.assessment.signs import adapts, distance, first_draw, unadapted_predictions
from raydax.evaluation.assessment.verdict import adaptation_in_words, number, span
from raydax.evaluation.metrics import Metric
from raydax.evaluation.outcome import Outcome
from raydax.report.settings import as_used
from raydax.search.result import Result
from raydax.store.folder import Search

SHOWN_CHANGES, SHOWN_CLASSES = 5, 6
_TAUGHT = "Your labels then reweighted and corrected it. The table below is of the search alone."


def verdict_lines(search: Search, result: Result) -> list[str]:
    outcome = search.delivered
    if outcome is None or result.model is None:
        return []
    if summary := result.summary:
        lines = summary_lines(summary, outcome.pair.metric, result.out)
        adaptation = summary["adaptation"]["sentence"]
    else:
        lines = ["No verdict: this search began in format 1. For one, search with another --out."]
        adaptation = _adaptation(search, outcome)
    settings = result.model.ensemble.settings
    adapters = Counter(str(setting.get("adapter", "none")) for setting in settings)
    makeup = ", ".join(f"{adapter} ({count})" for adapter, count in adapters.most_common())
    best = ", ".join(f"{name}={value}" for name, value in as_used(outcome.members[0]).items())
    notes = outcome.choice.notes if outcome.choice else ()
    return [
        *lines,
        "",
        adaptation,
        *(note for note in notes if not note.startswith("Don't adapt")),
        f"Chosen: {outcome.method}, an ensemble of {len(settings)} of its {len(outcome.trials)} "
        f"trials. Adapters: {makeup}.",
        f"Its leading member: {best}.",
        *([_TAUGHT] if result.model.ensemble.correction else []),
        "",
    ]


def summary_lines(summary: dict[str, Any], metric: Metric, out: Path) -> list[str]:
    lines = [f"Verdict: {summary['verdict']}. {summary['headline']}"]
    lines += [f"  - {reason}" for reason in summary["reasons"]]
    label = f"{as_called('label')} {shlex.quote(str(out))}"
    lines.append("Next: " + summary["next_step"].replace("raydax label RUN", label))
    if summary["blind_spot"]:
        lines.append(summary["blind_spot"])
    if summary["changes"]:
        lines += ["", "What changed from the source to the target:", *_changes(summary)]
    if summary["graded"] and summary["graded"]["figure"]:
        lines += ["", *_graded(summary["graded"], metric)]
    return lines


def _changes(summary: dict[str, Any]) -> Iterator[str]:
    for change in summary["changes"][:SHOWN_CHANGES]:
        leaning = "relies on it" if change["matters"] else "relies little on it alone"
        yield f"  - {change['sentence']} The model {leaning}."
    if more := len(summary["shifted_columns"][SHOWN_CHANGES:]):
        yield f"  - {more:,} more: see report.html."


def _graded(graded: dict[str, Any], metric: Metric) -> Iterator[str]:
    constant = graded["constant"]
    answer = constant["answer"] if metric.regression else repr(constant["answer"])
    figures = {
        "this model": graded["figure"],
        "not adapting": graded["not_adapting"],
        f"always answering {answer}": constant,
    }
    yield f"{metric.label} on the target's labels, {graded['rows']:,} in all (95% intervals):"
    for name, figure in figures.items():
        if figure and figure["value"] is not None:
            ends = Figure(*(figure[part] for part in Figure._fields))
            interval = "" if ends.low is None else f" ({span(metric, ends)})"
            yield f"  - {name}: {number(metric, ends.value)}{interval}"
    if recall := sorted(graded.get("recall", ()), key=lambda row: row["value"]):
        found = [
            f"{row['name']!r} {row['value']:.0f}% ({row['found']:,} of {row['rows']:,})"
            for row in recall[:SHOWN_CLASSES]
        ]
        yield f"Recall, the share found of each class, lowest first: {', '.join(found)}."


def _adaptation(search: Search, outcome: Outcome) -> str:
    others = (other for other in search.outcomes if other is not outcome)
    plain = unadapted_predictions(outcome, next((o for o in others if o.method == "none"), None))
    ours = first_draw(outcome.prediction()).values
    changed = distance(ours, plain[0].values) if plain else None
    return adaptation_in_words(adapts(outcome), changed, outcome.pair.regression)
