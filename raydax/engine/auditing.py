"""Drawing rows for an audit of a run's model, and taking their answers."""

import math
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from raydax.assessment.audit import Audited
from raydax.assessment.draws import AuditRecord, Audits
from raydax.engine.runs import Run
from raydax.errors import InputError
from raydax.io.table import listing
from raydax.spec.objectives import ORACLE
from raydax.teaching.answers import Labels
from raydax.teaching.given import labels_by_row, new_classes, positions

Records = Sequence[AuditRecord]


def draw(
    run: Run, labels: Labels, records: Records, count: Any, seed: Any
) -> tuple[Records, np.ndarray]:
    """The records with the draw, and its rows. `labels` are those that the model was taught."""
    if run.chosen.objective == ORACLE:
        raise InputError("target labels chose this model, so no audit of its target would hold")
    if any(trial.source_scores is None for trial in run.chosen.members):
        raise InputError("an earlier raydax began this search; for an audit, use another --out")
    size, default = len(run.problem.target.features), run.problem.job.seed
    aside = sorted({*(row for row in labels if row < size), *run.problem.target.unreadable})
    audits, rows = run.audits(labels, records).drawing(count, seed, size, aside, default)
    return audits.records, np.array(rows)


def open_audit(audits: Audits) -> AuditRecord:
    if audits.open is not None:
        return audits.open
    if audits.records:
        raise InputError(
            "the rows were drawn for an earlier model: it has since been taught, or searched "
            "further. Draw again for this one. The answers can still be taught."
        )
    raise InputError(
        "no rows have been drawn for an audit. Draw them first, with --ask or ask_audit. Answers "
        "that are to be taught go to `raydax label` or teach."
    )


def answered(
    run: Run, labels: Labels, records: Records, given: Labels, at_least: float | None
) -> Records:
    """With the answers `given` for drawn rows, on top of the earlier ones."""
    audits, pair, own = run.audits(labels, records), run.chosen.pair, run.problem.own
    assert own is not None
    record = open_audit(audits)
    if at_least is not None:
        if not math.isfinite(at_least) or (pair.metric.percent and not 1 < at_least <= 100):
            unit = "a percentage, such as 90" if pair.metric.percent else "a number"
            raise InputError(f"The {pair.metric.title} to be shown is {unit}, and not {at_least}.")
        record = record.model_copy(update={"at_least": float(at_least)})
    record = record.model_copy(update={"answers": record.answers | given})
    model, features = run.model(labels), run.problem.target.features
    figure = Audited(record, pair, model.classes, model.ensemble.predict(features)).figure
    ends = [None if np.isnan(end) else end for end in figure]
    return audits.with_open(record.model_copy(update={"figure": ends})).records


def from_python(run: Run, labels: Labels, records: Records, rows: Any, given: Any) -> Labels:
    """The answers `given` for `rows`, checked. An empty one leaves its row unanswered."""
    drawn = open_audit(run.audits(labels, records)).drawn
    places = positions(rows, len(run.problem.target.features), "rows")
    if strays := [row for row in places.tolist() if row not in drawn]:
        raise InputError(
            f"rows: row {strays[0]} was not drawn for this audit. Give those of the latest "
            "ask_audit, which extends an audit only if it gets no seed."
        )
    pair, options = run.chosen.pair, run.problem.options
    answers = labels_by_row(places, given, pair, labels, options) if len(places) else {}
    if not answers:
        raise InputError("labels: no row has an answer.")
    if new := new_classes(answers.values(), pair, labels):
        message = f"The model has no class {listing(new)}, so it is wrong on those rows."
        warnings.warn(f"{message} If that is misspelt, answer them again.", stacklevel=3)
    return answers
