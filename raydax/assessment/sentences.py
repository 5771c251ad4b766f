"""A case's findings in words, as summary.json gives them to the terminal and the report."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from raydax.assessment.intervals import Figure
from raydax.assessment.verdict import (
    ASKED_ROWS,
    CHECK,
    FAR,
    GOOD,
    NEAR,
    POOR,
    POOR_VALUE,
    Case,
    Finding,
)
from raydax.io.table import counted, listing
from raydax.spec.space import Setting
from raydax.trials.metrics import Metric, accuracy, error

_HEADLINES = {
    GOOD: "The predictions look fit to use",
    CHECK: "Check the predictions before you rely on them",
    POOR: "Do not rely on the predictions as they are",
}
# What the headline says first, where the estimate is not the gravest finding.
_LEADS = {
    Finding.WORSE_THAN_NOT_ADAPTING: "they are clearly worse than not adapting",
    Finding.COLLAPSED: "they vary far less than the source does",
    Finding.STRANGERS: "some rows seem to be of classes that the source lacks",
    Finding.UNFAMILIAR: "many rows are unlike any in the source",
    Finding.UNKNOWN_CELLS: "they rest on cells that are empty or unknown",
    Finding.TWO_READINGS: "the difference from the source may be real or not",
    Finding.STANDARDS: "the two measurements of a standard get different answers",
    Finding.ADDS_LITTLE: "one answer for all rows would do about as well",
}
_STEPS: dict[str, Callable[[Setting], object]] = {
    "corrects the target by the standards": lambda setting: setting.get("corrected"),
    "standardises the target's columns by their own means and spreads": (
        lambda setting: setting.get("scaling") == "domain"
    ),
    "centres the target's columns on the source's": (
        lambda setting: setting.get("scaling") == "centre"
    ),
    "moves the target onto the source rows nearest to it, where that fits clearly better": (
        lambda setting: setting.get("scaling") == "nearest"
    ),
    "aligns the two domains": lambda setting: setting.get("adapter", "none") != "none",
    "learns from its own guesses for the target": lambda setting: setting.get("refine"),
    "allows for other shares of the classes": lambda setting: setting.get("fit_shares"),
}
# A step is named if this share of the members take it.
_NAMED = 1 / 3


def in_words(case: Case, incumbent: dict[str, Any] | None = None) -> dict[str, Any]:
    """`incumbent`: as in summary.json."""
    kept = incumbent is not None and incumbent["decision"] == "keep"
    lead = _LEADS.get(next(iter(case.findings)))
    sentence = f"{lead}, and {_estimate(case)}" if lead else _estimate(case)
    reasons = [f for f, verdict in case.findings.items() if verdict != GOOD or case.verdict == GOOD]
    return {
        "verdict": case.verdict,
        "headline": f"{_HEADLINES[case.verdict]}: {sentence}.",
        "findings": reasons,
        "reasons": [
            *(_reason(case, f) for f in reasons),
            *_of_standards(case),
            *_of_the_shift(case),
            *_of_sources(case),
        ],
        "next_step": _next_step(case, kept),
        "blind_spot": None if case.estimate.measured else _blind_spot(case),
        "warnings": list(_warnings(case)),
    }


def number(metric: Metric, value: float) -> str:
    return f"{value:.1f}%" if metric.percent else f"{float(f'{value:.3g}'):,.10g}"


def span(metric: Metric, figure: Figure) -> str:
    return f"{number(metric, figure.low)} to {number(metric, figure.high)}"


def _estimate(case: Case) -> str:
    metric, estimate, labels = case.metric, case.estimate, counted(case.labels, "label")
    if np.isnan(estimate.figure.value):
        return f"their {metric.title} cannot be estimated"
    basis = f"with {labels}" if case.labels else "without labels"
    how = f"measured on {labels}" if estimate.measured else f"a guess estimated {basis}"
    if case.signs.standards and not case.labels:
        how = f"estimated from {case.signs.standards:,} standards"
    if estimate.basis == "audit":
        how = f"by an audit of {counted(case.labels, 'random row')}"
    value, ends = number(metric, estimate.figure.value), span(metric, estimate.figure)
    return f"their {metric.title} is about {value} ({estimate.level:.0%} interval {ends}), {how}"


def _reason(case: Case, finding: Finding) -> str:
    signs, plain, constant = case.signs, case.estimate.plain, case.estimate.constant
    match finding:
        case Finding.WORSE_THAN_NOT_ADAPTING:
            graded, metric = case.graded or {}, case.metric
            theirs = graded["not_adapting"].value
            ours = theirs + metric.sign * graded["gain"].value
            return (
                "On the target's labels the model is clearly worse than not adapting: its "
                f"{metric.title} is {number(metric, ours)}, against {number(metric, theirs)}."
            )
        case Finding.COLLAPSED:
            return f"The predictions vary far less than the source does: {case.collapse}."
        case Finding.STRANGERS:
            return (
                f"{signs.strangers:.0%} of the rows form groups far from every class of the "
                "source. If they are of other classes, their predictions are all wrong."
            )
        case Finding.UNFAMILIAR:
            return f"{signs.unfamiliar:.0%} of the rows are unlike any that it learnt from."
        case Finding.UNKNOWN_CELLS:
            return (
                f"About {signs.unknown:.0%} of what the model relies on is empty in the target, or "
                "of categories that the source lacks."
            )
        case Finding.TWO_READINGS if case.metric.regression:
            return (
                f"The {_subject(case)} do not tell whether the target's values are really higher "
                "or lower, or only measured with an offset. The intervals allow for both."
            )
        case Finding.TWO_READINGS:
            return (
                f"The {_subject(case)} do not tell whether the target holds another mix of "
                "classes, or is only measured differently. The interval allows for both."
            )
        case Finding.STANDARDS:
            return "No correction brings the standards together. Check them, or measure more."
        case Finding.ESTIMATE:
            return _of_the_estimate(case)
        case Finding.ACCURACY:
            return f"As few as {plain.low:.0f}% of the predicted classes may be right."
        case Finding.ADDS_LITTLE:
            adds = "does worse" if plain.high < constant else "adds little"
            return (
                f"Always answering the source's commonest class would be right on about "
                f"{constant:.1f}% of the rows, so the model {adds}. If rare classes matter, search "
                "with --metric balanced-accuracy or f1."
            )
        case Finding.ORACLE:
            return "The target's labels chose this model, so they flatter it."
        case Finding.MISSES_CLASS:
            weak = case.weak_classes
            counts = [f"{row['found']:,} of {row['rows']:,} {row['name']!r}" for row in weak[:3]]
            more = f", and few of {len(weak) - 3:,} more" if len(weak) > 3 else ""
            return f"It misses most rows of a class: it finds {', '.join(counts)}{more}."
        case Finding.UNFAIR_LABELS:
            return "The labelled rows are unlike the others, so they speak only for themselves."
        case Finding.NEVER_PREDICTS:
            return f"It never predicts {listing(case.missed_classes)}."
        case Finding.DISAGREEMENT:
            return f"Its members disagree widely: their mean agreement is {signs.agreement:.2f}."
        case Finding.FEW_MODELS:
            return "Too few unlike models were tried to see where they disagree; `auto` tries more."


def _of_the_estimate(case: Case) -> str:
    verdict = case.findings[Finding.ESTIMATE]
    plain = case.estimate.plain
    constant = case.estimate.constant
    if case.metric.regression:
        versus = f"the {number(error, constant)} of always giving the source's median"
        value, high = number(error, plain.value), number(error, plain.high)
        how = "worse than" if plain.value > constant else "no real gain on"
        return {
            POOR: f"A mean error of about {value} is {how} {versus}.",
            CHECK: f"The mean error may be as high as {high}, against {versus}.",
            GOOD: f"The mean error is likely to be {high} at most, well under {versus}.",
        }[verdict]
    judge, figure = case.judged
    return {
        POOR: f"The {judge.title} is likely to be under {POOR_VALUE}%.",
        CHECK: f"The {judge.title} may be as low as {number(judge, figure.low)}.",
        GOOD: f"The {judge.title} is likely to be {number(judge, figure.low)} at least.",
    }[verdict]


def _warnings(case: Case) -> Iterator[str]:
    if case.collapse:
        yield (
            f"The predictions have collapsed: {case.collapse}. Unless the target is really that "
            "narrow, the model has failed."
        )
    if missed := case.missed_classes:
        yield (
            f"No target row is predicted to be {listing(missed)}. If the target has such rows, "
            "all of them are wrong."
        )
    if (share := case.signs.marked) > 0.02:
        yield (
            f"{share:.0%} of the target's rows are unlike everything that the model learnt from, "
            "or lack what it relies on. They are marked `unfamiliar`: do not trust them."
        )


def _subject(case: Case) -> str:
    """What the model reads: `pictures` or `texts`, if nothing else."""
    kinds = {column["kind"] for column in case.changes.get("embedded", ())}
    if len(kinds) != 1 or case.changes["columns"]["compared"]:
        return "columns"
    return "texts" if "text" in kinds else "pictures"


def _of_standards(case: Case) -> Iterator[str]:
    if (gap := case.signs.gap) is not None:
        size = number(error, gap) if case.metric.regression else f"{gap:.0%} of the probability"
        yield (
            f"With each of the {case.signs.standards:,} standards left out in turn, the answers "
            f"for its two measurements differ by about {size}."
        )


def _of_the_shift(case: Case) -> Iterator[str]:
    signs, shifted = case.signs, case.changes.get("shifted_columns", ())
    if signs.narrow:
        where = "The target's rows look like one part of the source's"
    elif signs.apart <= NEAR:
        where = "The target's rows lie among the source's"
    else:
        where = f"The target's rows lie {'partly ' * (signs.apart < FAR)}apart from the source's"
    if shifted:
        total = counted(case.changes["columns"]["compared"], "column")
        yield f"{where}, and {len(shifted):,} of {total} shifted: {listing(shifted, 3)}."
    elif _subject(case) == "columns":
        yield f"{where}, and no single column shifted clearly."
    else:
        yield f"{where}.".replace("rows", _subject(case))
    if signs.varied and not case.metric.regression and signs.dissent >= 0.1:
        yield (
            f"Models that do well on the source disagree with it on {signs.dissent:.0%} more of "
            "the rows in the target."
        )


def _of_sources(case: Case) -> Iterator[str]:
    if (tested := case.signs.held_out) is not None:
        plain = error if case.metric.regression else accuracy
        low, high = (number(plain, end(tested)) for end in (np.nanmin, np.nanmax))
        ends = low if low == high else f"{low} to {high}"
        yield f"On a source that is left out and treated as a target, the {plain.title} is {ends}."
    if harmful := [source["name"] for source in case.sources if source["effect"] == "hurt"]:
        yield f"Learning from {listing(harmful)} makes the other sources harder to predict."


_SETTLES = {
    Finding.STRANGERS: "That shows whether the marked rows are of other classes.",
    Finding.UNKNOWN_CELLS: "That shows what the unknown cells cost. Or fill them in, or search "
    "again with another --out, and --ignore for their columns.",
    Finding.TWO_READINGS: "That settles whether the difference is real, and corrects the model.",
}


def _next_step(case: Case, kept: bool) -> str:
    if case.oracle:
        return "For a model that can be judged and taught, search again without --objective oracle."
    rows = "further rows" if case.estimate.basis == "taught" else "rows"
    asked = f"the {ASKED_ROWS} {rows} that `raydax label RUN --ask {ASKED_ROWS}` lists"
    if kept:
        return f"Go on with the incumbent. To improve this model, teach it {asked}."
    if Finding.WORSE_THAN_NOT_ADAPTING in case.findings:
        return f"Teach the model the labels of {asked}, which lets them bring in better trials."
    if case.verdict == GOOD:
        if case.estimate.measured:
            return "Use the predictions, and set aside the rows marked `unfamiliar`."
        return f"Use the predictions. If mistakes are costly, first label {asked}."
    if case.estimate.measured and case.verdict == POOR:
        return f"Teach the model the labels of {asked}."
    if case.estimate.measured:
        return f"If that is not enough for your use, teach the model the labels of {asked}."
    settles = (_SETTLES[finding] for finding in case.findings if finding in _SETTLES)
    return f"Label {asked}. {next(settles, 'That corrects the model and narrows the estimate.')}"


def _blind_spot(case: Case) -> str:
    if case.signs.standards:
        return (
            "Standards show how the measurements differ. They cannot show a change in the "
            "specimens themselves, or a drift since they were measured."
        )
    example = "all values are higher" if case.metric.regression else "one class is far commoner"
    return (
        "No check without labels can see a change in the answers that leaves no trace in the "
        f"{_subject(case)}, as when {example} in the target for a reason that they do not record. "
        "An audit can: `raydax audit RUN --ask 50`."
    )


def treatment(
    settings: Sequence[Setting], adapted: bool, moved: bool, taught: bool, changed: str | None
) -> str:
    """moved: whether the outputs' level was. changed: `in_extent`, if there is a comparison."""
    if not adapted:
        return "The model does not adapt: it treats the target's rows as it does the source's."
    steps = [
        words
        for words, takes in _STEPS.items()
        if sum(bool(takes(setting)) for setting in settings) >= _NAMED * len(settings)
    ]
    steps += ["keeps as much of the target's higher or lower level as seems real"] * moved
    steps += ["is corrected by your labels"] * taught
    *first, last = steps or ["adapts to the target in some of its members"]
    sentence = f"The model {', '.join(first)}{', and ' * bool(first)}{last}."
    return f"{sentence} {changed or 'Nothing unadapted was tried to compare it with.'}"


def in_extent(changed: float, regression: bool) -> str:
    if regression:
        return f"Its predictions differ from those of not adapting by {changed:.3g} on average."
    if changed < 0.005:
        return "That changes hardly any prediction: not adapting gives the same."
    return f"Its predictions differ from those of not adapting on {changed:.0%} of the rows."
