"""report.html: one file, with no script, that needs nothing else."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

import pandas as pd

from raydax.choosing.outcome import Outcome
from raydax.io.table import counted
from raydax.report.charts.canvas import Chart, looks
from raydax.report.delivery import Delivery, decisions_by_reason
from raydax.report.findings import Findings
from raydax.report.pair_table import pair_table
from raydax.report.settings import choice
from raydax.report.wording import NO_SUMMARY, render
from raydax.spec.objectives import ORACLE, score_name
from raydax.trials.metrics import METRICS, accuracy
from raydax.trials.records import Trial

# Sentences mark commands and names with backticks, as Markdown does.
_CODE = re.compile(r"`([a-z][\w -]*)`")


def _remarks(findings: Findings, kind: str, of: Sequence[Outcome]) -> dict[str, str]:
    """The studies' "notes" or "warnings", each once, with the studies that it is about."""
    studies: dict[str, list[Outcome]] = defaultdict(list)
    for outcome in of:
        for remark in getattr(outcome.choice, kind, ()):
            studies[remark].append(outcome)
    remarks = {}
    for remark, outcomes in studies.items():
        places = []
        for method, count in Counter(outcome.method for outcome in outcomes).items():
            if len(findings.manifest.pairs) == 1:
                places.append(method)
            elif count == 1:
                pair = next(o.pair.names for o in outcomes if o.method == method)
                places.append(f"{method} on {' → '.join(pair)}")
            else:
                places.append(f"{method} on {count} pairs")
        remarks[remark] = ", ".join(places)
    return remarks


def _failures(findings: Findings) -> list[tuple[str, str, list[tuple[Outcome, Trial]]]]:
    """The failed trials by method and reason, the most frequent first."""
    groups = defaultdict(list)
    for outcome in findings.search.outcomes:
        for trial in outcome.trials.values():
            if trial.failed:
                groups[outcome.method, trial.reason].append((outcome, trial))
    return sorted(((*key, trials) for key, trials in groups.items()), key=lambda g: -len(g[2]))


def _regrets(findings: Findings) -> dict[str, float]:
    """How far each label-free selection is behind the oracle, over the studies with a choice."""
    sign = findings.metric.sign
    gaps = [
        {
            name: sign * (oracle.mean() - selection.grades.mean())
            for name, selection in outcome.selections.items()
            if name != ORACLE and selection.grades is not None
        }
        for outcome in findings.search.outcomes
        if outcome.choice
        and len(outcome.grades) > 1
        and (oracle := outcome.selections[ORACLE].grades) is not None
    ]
    return pd.DataFrame(gaps).mean().to_dict()


def _told(findings: Findings, delivery: Delivery | None) -> dict[str, Any]:
    """What is said of the model must be one story, so the other methods' remarks stand apart."""
    manifest, outcomes = findings.manifest, findings.search.outcomes
    warnings, notes = (dict.fromkeys(said, "") for said in (manifest.warnings, manifest.notes))
    if not delivery:
        return {
            "warnings": warnings | _remarks(findings, "warnings", outcomes),
            "notes": notes | _remarks(findings, "notes", outcomes),
        }
    ours = delivery.outcome
    own = delivery.summary["warnings"] if delivery.summary else getattr(ours.choice, "warnings", ())
    return {
        "warnings": dict.fromkeys(own, "") | warnings,
        "notes": notes,
        "model_notes": dict.fromkeys(getattr(ours.choice, "notes", ()), ""),
        "decisions": decisions_by_reason(delivery.summary or {}),
        "other_warnings": _remarks(findings, "warnings", [o for o in outcomes if o is not ours]),
    }


def _choices(findings: Findings, delivery: Delivery | None) -> dict[str, Any]:
    """The top setting of each study, what those of a method have in common, and the members."""
    tops = {
        method: found
        for method in findings.methods
        if (found := [(o, o.members[0]) for o in findings.studies[method] if o.members])
    }
    spaces = {method: record.space for method, record in findings.manifest.methods.items()}
    members = [(delivery.outcome, trial) for trial in delivery.outcome.members] if delivery else []
    return {
        "choices": [
            choice(spaces[method], " → ".join(top[0].pair.names), [top])
            for method in tops
            for top in tops[method]
        ],
        "typical": [choice(spaces[m], counted(len(tops[m]), "pair"), tops[m]) for m in tops],
        "members": [choice(spaces[o.method], f"trial {t.number}", [(o, t)]) for o, t in members],
    }


def _scores(scores: pd.DataFrame) -> pd.DataFrame:
    """Each score's means over the studies that had a choice to make, least regret first."""
    by_score = scores[scores.trials > 1].groupby("score", as_index=False)
    return by_score.agg(
        rank_correlation=("rank_correlation", "mean"),
        regret=("regret", "mean"),
        worst=("regret", "max"),
        studies=("regret", "size"),
    ).sort_values("regret", kind="stable")


def render_page(
    findings: Findings,
    charts: dict[str, list[Chart]],
    scores: pd.DataFrame,
    metrics: pd.DataFrame,
    delivery: Delivery | None,
) -> str:
    """`charts` are listed by the section that shows them."""
    manifest, known = findings.manifest, METRICS | {findings.metric.name: findings.metric}
    trials = [trial for outcome in findings.search.outcomes for trial in outcome.trials.values()]
    graded = metrics[metrics.method == delivery.outcome.method] if delivery else metrics[:0]
    return render(
        "report.html",
        findings.metric,
        title=manifest.title,
        oracle=manifest.oracle,
        manifest=manifest,
        findings=findings,
        charts=charts,
        looks=looks(manifest.methods),
        delivery=delivery,
        examples=delivery and delivery.examples,
        summary=delivery and delivery.summary,
        no_summary=NO_SUMMARY,
        taught=findings.search.taught,
        # A taught model's rows come last, and replace the others.
        metrics={known[row["metric"]]: row for row in graded.to_dict("records")},
        percent=accuracy,
        named=known,
        trials=len(trials),
        seconds=sum(trial.seconds for trial in trials),
        tables={name: pair_table(findings, name) for name in findings.selections},
        scores=_scores(scores).to_dict("records"),
        objectives={score_name(o.objective) for o in findings.search.outcomes if len(o.trials) > 1},
        regrets=_regrets(findings),
        failures=_failures(findings),
        choice=choice,
        around_code=_CODE.split,
        **_told(findings, delivery),
        **_choices(findings, delivery),
    )
