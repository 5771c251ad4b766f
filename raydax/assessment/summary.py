"""The content of summary.json. It is shared more widely than the data, so it holds no rows."""

from dataclasses import asdict, replace
from typing import Any

import numpy as np

from raydax.assessment import sentences, verdict
from raydax.assessment.audit import Audited, audit_summary
from raydax.assessment.changes import changes, embedded_changes
from raydax.assessment.contributions import sources_of
from raydax.assessment.correction import correction_of, transfer_of
from raydax.assessment.draws import NO_AUDITS, Audits
from raydax.assessment.estimate import Taught, estimate, is_fair_sample
from raydax.assessment.graded import against_not_adapting, graded
from raydax.assessment.incumbent import Rivals, compared
from raydax.assessment.intervals import Figure
from raydax.assessment.signs import adapts, distance, signs_of, unadapted_predictions
from raydax.choosing.outcome import Outcome
from raydax.correcting.transfer import Transfer
from raydax.data.dataset import Domain
from raydax.data.own import OwnData
from raydax.data.protocol import SEARCH_ROWS
from raydax.geometry.moments import spread_rows
from raydax.geometry.shares import class_shares
from raydax.methods.base import SIDES
from raydax.model.columns import Sample
from raydax.model.drift import remembered
from raydax.model.model import Model
from raydax.model.unfamiliar import RESTS_ON_UNKNOWN, strangers, unfamiliar
from raydax.trials import shift
from raydax.trials.grading import truth_of
from raydax.trials.metrics import Answers
from raydax.trials.pair import Pair
from raydax.trials.records import OVERLAP, Prediction
from raydax.trials.task import numbered

GRADED_ROWS = 100_000


def assessed(
    model: Model,
    outcome: Outcome,
    own: OwnData,
    taught: Taught | None = None,
    unadapted: Outcome | None = None,
    audits: Audits = NO_AUDITS,
) -> Model:
    """The model with its verdict. One whose trials kept no scores gets none.

    `outcome` is the label-free study's, and `unadapted` that of the method `none`.
    """
    if any(trial.source_scores is None for trial in outcome.members):
        return model
    source, target = own.dataset.pair(*SIDES)
    pair, rows = outcome.pair, outcome.pair.target_rows[0]
    taught = taught if taught and len(taught.rows) else None
    taught_rows = taught.rows if taught else np.arange(0)
    labelled = np.setdiff1d(target.labelled_rows, taught_rows)
    samples = (
        Sample.of(source.features, own.encoder, {}),
        Sample.of(target.features, own.encoder, own.gaps),
    )
    assert source.labels is not None
    labels = numbered(source.labels, pair.regression)[1]
    familiar = model.familiar or remembered(source.features, labels, target.features, samples[1])
    model = replace(model, familiar=familiar)
    far = unfamiliar(target.features, familiar)
    unknown = model.unknown_in(target.features, own.gaps)
    marks = far | (unknown > RESTS_ON_UNKNOWN)
    audit = None
    if audits.results:
        whole = model.predicted(target.features, unknown)
        audit = Audited(audits.results[-1], pair, model.classes, whole)
        model = replace(model, interval_scale=audit.interval_scale)
    predicted = model.predicted(target.features[rows], unknown[rows])
    sides = source.features, target.features, own.dataset.views
    recorded = OVERLAP in outcome.members[0].scores
    overlap = None if recorded else shift.overlap(*shift.sampled(*sides, SEARCH_ROWS // 4))
    signs = replace(
        signs_of(outcome, unadapted, overlap, shift.lies_among(*sides)),
        unfamiliar=float(far.mean()),
        strangers=float(strangers(target.features, familiar).mean()),
        unknown=float(unknown.mean()),
        marked=float(marks.mean()),
        standards=len(own.standards.names) if own.standards else 0,
    )
    plain = unadapted_predictions(outcome, unadapted)
    answers, grades = _grades(model, pair, target, unknown, predicted, plain, labelled)
    graded_rows = np.isin(rows, labelled)
    fair = is_fair_sample(graded_rows, target.features[rows], predicted)
    figure = estimate(
        pair.metric, signs, predicted, answers, taught, unfair=None if fair else graded_rows
    )
    left_out = 0 if figure.measured and answers else len(taught_rows)
    count = (len(answers.truth) if answers else 0) + left_out
    if audit:
        figure, count = audit.estimate(signs.source), len(audit.labels)
    if grades and (audit or not figure.measured):  # the metric has one interval, the estimate's
        grades["figure"] = grades["figure"]._replace(low=np.nan, high=np.nan)
    incumbent = None
    if own.incumbent is not None:
        ours = model.ensemble.predict(target.features).values
        rivals = Rivals(pair, model.classes, ours, own.incumbent)
        incumbent = compared(rivals, figure, audit, target, labelled, len(taught_rows))
    found = verdict.Case(
        pair.metric,
        figure,
        signs,
        _with_rare_classes(model, predicted.values, target),
        _names(model, predicted),
        count,
        grades,
        changes(samples, {"source": source.features, "target": target.features}, model.ensemble)
        | embedded_changes(own.encoder, source.features, target.readable),
        model.oracle,
        sources_of(source, target, signs.held_out),
    )
    adapted = bool(taught) or adapts(outcome)
    if own.standards is None:
        usual = ~far[rows]
        transfer = transfer_of(own, labels, rows[usual], predicted.values[usual], adapted)
        model = replace(model, transfer=transfer)
    summary = sentences.in_words(found, incumbent) | {
        "estimate": figure.figure._asdict() | {"basis": figure.basis, "level": figure.level},
        "audit": audit_summary(audits, audit, pair.metric),
        "incumbent": incumbent,
        "metric": {
            "name": pair.metric.name,
            "title": pair.metric.title,
            "percent": pair.metric.percent,
            "higher_is_better": pair.metric.sign > 0,
        },
        "on_source": pair.metric(signs.source),
        "rows": {
            "source": len(source.features),
            "target": len(target.features),
            "labelled": len(target.labelled_rows),
            "taught": len(taught_rows),
        },
        "adaptation": _adaptation(outcome, own, adapted, bool(taught), predicted, plain),
        "correction": correction_of(own, model.transfer or Transfer()),
        "unfamiliar": {"share": marks.mean(), "rows": marks.sum()},
        **found.changes,
        "classes": None if pair.regression else _class_shares(found, pair),
        "graded": grades,
        "sources": found.sources,
        "column_decisions": list(map(asdict, own.decisions)),
    }
    return replace(model, summary=_plain(summary))


def _adaptation(
    outcome: Outcome,
    own: OwnData,
    adapted: bool,
    taught: bool,
    predicted: Prediction,
    plain: list[Prediction],
) -> dict[str, Any]:
    changed = distance(predicted.values, plain[0].values) if adapted and plain else None
    extent = None if changed is None else sentences.in_extent(changed, outcome.pair.regression)
    moved = bool(outcome.choice and outcome.choice.real > 0.5 and any(outcome.choice.offset))
    settings = [trial.setting for trial in outcome.members]
    sentence = sentences.treatment(settings, adapted, moved, taught, extent)
    if all(raw.is_embedded for raw in own.encoder.used):
        sentence = sentence.replace("columns", "vectors")
    return {"adapted": adapted, "sentence": sentence, "changed": changed}


def _names(model: Model, predicted: Prediction) -> list[str]:
    """Of the classes, or of the outputs."""
    if model.classes is not None:
        return [str(label) for label in model.classes.tolist()]
    return [str(name) for name in model.output_names(predicted.values.shape[1])]


def _with_rare_classes(model: Model, sampled: np.ndarray, target: Domain) -> np.ndarray:
    """The predictions of the sample; or of all rows, if a class may only be absent from that."""
    if model.classes is None or len(sampled) == len(target.features):
        return sampled
    if len(np.unique(sampled)) == len(model.classes):
        return sampled
    return model.ensemble.predict(target.features).values


def _class_shares(found: verdict.Case, pair: Pair) -> list[dict[str, Any]]:
    sides = pair.source_labels, found.predictions
    shares = (class_shares(numbers, len(found.names)) for numbers in sides)
    return [
        {"name": name, "source": source, "predicted": predicted}
        for name, source, predicted in zip(found.names, *shares, strict=True)
    ]


def _grades(
    model: Model,
    pair: Pair,
    target: Domain,
    unknown: np.ndarray,
    sampled: Prediction,
    plain: list[Prediction],
    rows: np.ndarray,
) -> tuple[Answers | None, dict[str, Any] | None]:
    """The labelled `rows` that were not taught, and what they show.

    `sampled` and `plain` are of the trials' rows, so only those compare it with not adapting.
    """
    if not len(rows):
        return None, None

    def answers(rows: np.ndarray, predicted: Prediction, kept: np.ndarray | slice) -> Answers:
        truth = truth_of(target, model.classes, [rows[kept]])
        probabilities = predicted.probabilities
        if probabilities is not None and model.classes is not None:  # taught classes come last
            probabilities = np.pad(
                probabilities[kept], ((0, 0), (0, len(model.classes) - probabilities.shape[1]))
            )
        values = truth.values[0] if truth else predicted.values[kept]
        return Answers(values, predicted.values[kept], probabilities, None, pair.rare)

    shared = np.isin(pair.target_rows[0], rows)
    ours, *theirs = (
        answers(pair.target_rows[0], predicted, shared) for predicted in (sampled, *plain)
    )
    compared = against_not_adapting(pair.metric, ours, theirs)
    predicted, kept = sampled, shared
    if shared.sum() < len(rows):
        rows = rows[spread_rows(len(rows), GRADED_ROWS)]
        predicted = model.predicted(target.features[rows], unknown[rows])
        kept = np.ones(len(rows), bool)
        ours = answers(rows, predicted, kept)
    half_widths = None if predicted.half_widths is None else predicted.half_widths[kept]
    return ours, graded(pair.metric, ours, _names(model, predicted), half_widths) | compared


def _plain(value: Any) -> Any:
    """For strict JSON, with ten digits at most, and null for a figure that does not exist."""
    if isinstance(value, Figure):
        return None if np.isnan(value.value) else _plain(value._asdict())
    if isinstance(value, np.ndarray | np.generic):
        return _plain(value.tolist())
    if isinstance(value, dict):
        return {key: _plain(part) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(part) for part in value]
    if isinstance(value, float):
        return float(f"{value:.10g}") if np.isfinite(value) else None
    return value
