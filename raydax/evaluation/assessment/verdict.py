"""From the findings to `good`, `check` or `poor`, and the words that go with it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from raydax.evaluation import advice
from raydax.evaluation.assessment.estimate import Estimate
from raydax.evaluation.assessment.intervals import Figure
from raydax.evaluation.assessment.signs import Signs
from raydax.evaluation.metrics import Metric, accuracy, error
from raydax.io.table import counted, listing

VERDICTS = GOOD, CHECK, POOR = "good", "check", "poor"
# In percent. `good` needs a high estimate and a fair low end of its interval, or a high low end.
HIGH_VALUE, FAIR_LOW, HIGH_LOW, POOR_VALUE = 89, 70, 80, 60
# Errors as a share of those of always giving one answer.
GOOD_ERROR, USELESS_ERROR = 0.6, 0.9
MANY_UNFAMILIAR = 0.1
NEAR, PARTLY, FAR = 0.2, 0.4, 0.7
# A class is missed if this many rows of it were to be expected, and none is predicted.
EXPECTED_ROWS = 5
ASKED_ROWS = 10

_HEADLINES = {
    GOOD: "The predictions look fit to use",
    CHECK: "Check the predictions before you rely on them",
    POOR: "Do not rely on the predictions as they are",
}
Reason = tuple[str, str]


@dataclass(frozen=True, eq=False)
class Findings:
    """predictions: of the target, or a sample of it. names: of the classes.

    graded, changes, sources: as in summary.json. labels: how many went into the estimate.
    """

    metric: Metric
    estimate: Estimate
    signs: Signs
    predictions: np.ndarray
    names: Sequence[str]
    labels: int = 0
    graded: dict[str, Any] | None = None
    changes: dict[str, Any] = field(default_factory=dict)
    oracle: bool = False
    of_the_choice: tuple[str, ...] = ()
    sources: Sequence[dict[str, Any]] = ()

    @property
    def cautions(self) -> list[str]:
        """The warnings `of_the_choice`, besides a collapse, until labels have answered them."""
        if self.labels >= ASKED_ROWS or self.estimate.measured:
            return []
        return [text for text in self.of_the_choice if "collapsed" not in text]

    @property
    def collapse(self) -> tuple[str, ...]:
        return advice.warnings(self.predictions, self.signs.source.truth, np.ones(1))

    @property
    def missed_classes(self) -> list[str]:
        """Never predicted, though the source's shares or the target's labels call for them."""
        if self.metric.regression:
            return []
        source, size = self.signs.source.truth, len(self.names)
        expected = np.bincount(source, minlength=size) / len(source) * len(self.predictions)
        labelled = {row["name"] for row in (self.graded or {}).get("recall", ())}
        given = np.bincount(self.predictions, minlength=size)
        return [
            name
            for name, due, count in zip(self.names, expected, given, strict=True)
            if not count and (due >= EXPECTED_ROWS or name in labelled)
        ]


def verdict_of(found: Findings) -> dict[str, Any]:
    """Each reason allows a verdict at best, and the worst of those is given."""
    reasons = [*_of_the_estimate(found), *_of_the_labels(found), *_doubts(found)]
    reasons.sort(key=lambda reason: -VERDICTS.index(reason[0]))
    if worse := _worse_than_not_adapting(found):
        reasons.insert(0, (CHECK if reasons[0][0] == GOOD else POOR, worse))
    verdict, estimate = reasons[0][0], found.estimate
    first = "they are clearly worse than not adapting, and " if worse else ""
    return {
        "verdict": verdict,
        "headline": f"{_HEADLINES[verdict]}: {first}{_estimate_in_words(found)}.",
        "reasons": [text for _, text in reasons] + [*_of_the_shift(found), *_of_the_sources(found)],
        "next_step": _next_step(found, verdict, bool(worse)),
        "blind_spot": None if estimate.measured else _blind_spot(found.metric),
    }


def warnings_of(found: Findings) -> list[str]:
    said = [*found.collapse, *found.cautions]
    if missed := found.missed_classes:
        said.append(
            f"No target row is predicted to be {listing(missed)}. If the target has such rows, "
            "all of them are wrong."
        )
    if (share := found.signs.unfamiliar) > 0.02:
        said.append(
            f"{share:.0%} of the target's rows are far from everything that the model "
            "learnt from. They are marked `unfamiliar`: do not trust their predictions."
        )
    return said


def adaptation_in_words(adapted: bool, changed: float | None, regression: bool) -> str:
    if not adapted:
        return "The model does not adapt: it treats the target's rows as it does the source's."
    if changed is None:
        return "The model adapts to the target. Nothing unadapted was tried to compare it with."
    extent = f"by {changed:.3g} on average" if regression else f"on {changed:.0%} of the rows"
    return f"The model adapts to the target, and differs from not adapting {extent}."


def number(metric: Metric, value: float) -> str:
    return f"{value:.1f}%" if metric.percent else f"{float(f'{value:.3g}'):,.10g}"


def span(metric: Metric, figure: Figure) -> str:
    return f"{number(metric, figure.low)} to {number(metric, figure.high)}"


def _estimate_in_words(found: Findings) -> str:
    metric, estimate, labels = found.metric, found.estimate, counted(found.labels, "label")
    if np.isnan(estimate.figure.value):
        return f"their {metric.title} cannot be estimated"
    basis = f"with {labels}" if found.labels else "without labels"
    how = f"measured on {labels}" if estimate.measured else f"estimated {basis}"
    value, ends = number(metric, estimate.figure.value), span(metric, estimate.figure)
    return f"their {metric.title} is about {value} (90% interval {ends}), {how}"


def _of_the_estimate(found: Findings) -> Iterator[Reason]:
    metric, estimate = found.metric, found.estimate
    plain, constant = estimate.plain, estimate.constant
    if metric.regression:
        versus = f"the {number(error, constant)} of always giving the median"
        value, high = number(error, plain.value), number(error, plain.high)
        if (plain.value if estimate.measured else plain.low) >= USELESS_ERROR * constant:
            how = "worse than" if plain.value > constant else "no real gain on"
            yield POOR, f"A mean error of about {value} is {how} {versus}."
        elif plain.high > GOOD_ERROR * constant:
            yield CHECK, f"The mean error may be as high as {high}, against {versus}."
        else:
            yield GOOD, f"The mean error is likely to be {high} at most, well under {versus}."
        return
    judge, figure = (metric, estimate.figure) if metric.percent else (accuracy, plain)
    low = number(judge, figure.low)
    if figure.value < POOR_VALUE:
        yield POOR, f"The {judge.title} is likely to be under {POOR_VALUE}%."
    elif figure.low < (FAIR_LOW if figure.value >= HIGH_VALUE else HIGH_LOW):
        yield CHECK, f"The {judge.title} may be as low as {low}."
    elif plain.low < FAIR_LOW:
        yield CHECK, f"As few as {plain.low:.0f}% of the predicted classes may be right."
    else:
        yield GOOD, f"The {judge.title} is likely to be {low} at least."
    if judge is accuracy and 100 - plain.value > USELESS_ERROR * (100 - constant):
        one = repr(found.graded["constant"]["answer"]) if found.graded else ""
        always = f"Always answering {one if estimate.measured else 'the commonest class'}"
        adds = "does worse" if plain.high < constant else "adds little"
        yield (
            POOR if estimate.measured and constant < 100 else CHECK,
            f"{always} would be right on about {constant:.1f}% of the rows, so the model "
            f"{adds}. If rare classes matter, search with --metric balanced-accuracy or f1.",
        )


def _of_the_labels(found: Findings) -> Iterator[Reason]:
    if found.oracle:
        yield CHECK, "The target's labels chose this model, so they flatter it."
    recall = (found.graded or {}).get("recall", ())
    weak = sorted((row for row in recall if row["high"] < 50), key=lambda row: row["high"])
    if weak:
        counts = [f"{row['found']:,} of {row['rows']:,} {row['name']!r}" for row in weak[:3]]
        more = f", and few of {len(weak) - 3:,} more" if len(weak) > 3 else ""
        yield CHECK, f"It misses most rows of a class: it finds {', '.join(counts)}{more}."


def _doubts(found: Findings) -> Iterator[Reason]:
    """What speaks against the predictions whatever the estimate, until labels measure them."""
    signs = found.signs
    if found.estimate.measured:
        return
    if found.collapse:
        yield CHECK if found.labels else POOR, "The predictions vary far less than the source does."
    # Among the source's rows the model can be believed that a class is absent.
    elif (missed := found.missed_classes) and signs.apart > PARTLY:
        yield CHECK, f"It never predicts {listing(missed)}."
    for caution in found.cautions:
        yield CHECK, caution.partition(". ")[0] + "."
    if found.signs.unfamiliar > MANY_UNFAMILIAR:
        yield CHECK, f"{found.signs.unfamiliar:.0%} of the rows are unlike any that it learnt from."
    if not signs.varied and signs.apart > NEAR and not found.labels:
        yield (
            CHECK,
            "Too few unlike models were tried to see where they disagree; `auto` tries more.",
        )


def _worse_than_not_adapting(found: Findings) -> str | None:
    graded, metric = found.graded, found.metric
    if not graded or not graded["gain"] or not graded["gain"].high < 0:
        return None
    theirs = graded["not_adapting"].value
    ours = theirs + metric.sign * graded["gain"].value
    return (
        f"On the target's labels the model is clearly worse than not adapting: its {metric.title} "
        f"is {number(metric, ours)}, against {number(metric, theirs)}."
    )


def _of_the_shift(found: Findings) -> Iterator[str]:
    signs, shifted = found.signs, found.changes.get("shifted_columns", ())
    if signs.apart <= NEAR:
        where = "The target's rows lie among the source's"
    elif signs.apart < FAR:
        where = "The target's rows lie partly apart from the source's"
    else:
        where = "The target's rows lie apart from the source's"
    if shifted:
        total = counted(found.changes["columns"]["compared"], "column")
        yield f"{where}, and {len(shifted):,} of {total} shifted: {listing(shifted, 3)}."
    else:
        yield f"{where}, and no single column shifted clearly."
    if signs.varied and not found.metric.regression and signs.dissent >= 0.1:
        yield (
            f"Models that do well on the source disagree with it on {signs.dissent:.0%} more of "
            "the rows in the target."
        )


def _of_the_sources(found: Findings) -> Iterator[str]:
    if (tested := found.signs.held_out) is not None:
        plain = error if found.metric.regression else accuracy
        low, high = (number(plain, end(tested)) for end in (np.nanmin, np.nanmax))
        ends = low if low == high else f"{low} to {high}"
        yield f"On a source that is left out and treated as a target, the {plain.title} is {ends}."
    if harmful := [source["name"] for source in found.sources if source["effect"] == "hurt"]:
        yield f"Learning from {listing(harmful)} makes the other sources harder to predict."


def _next_step(found: Findings, verdict: str, worse: bool) -> str:
    if found.oracle:
        return "For a model that can be judged and taught, search again without --objective oracle."
    rows = "further rows" if found.estimate.basis == "taught" else "rows"
    asked = f"the {ASKED_ROWS} {rows} that `raydax label RUN --ask {ASKED_ROWS}` lists"
    if worse:
        return f"Teach the model the labels of {asked}, which lets them bring in better trials."
    if verdict == GOOD:
        if found.estimate.measured:
            return "Use the predictions, and set aside the rows marked `unfamiliar`."
        return f"Use the predictions. If mistakes are costly, first label {asked}."
    if found.estimate.measured and verdict == POOR:
        return f"Teach the model the labels of {asked}."
    if found.estimate.measured:
        return f"If that is not enough for your use, teach the model the labels of {asked}."
    return f"Label {asked}. That corrects the model and narrows the estimate."


def _blind_spot(metric: Metric) -> str:
    example = "all values are higher" if metric.regression else "one class is far commoner"
    return (
        "No check without labels can see a change in the answers that leaves no trace in the "
        f"columns, as when {example} in the target for a reason that no column records."
    )
