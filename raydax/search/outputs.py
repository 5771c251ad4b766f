"""Everything in a folder that is derived from the finished batches and the taught labels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from raydax.assessment.draws import AuditRecord
from raydax.assessment.incumbent import disagreements
from raydax.data.dataset import Domain
from raydax.engine.modelling import ungraded
from raydax.engine.runs import Run
from raydax.engine.studies.worker import one_thread
from raydax.model.model import Model
from raydax.report.examples import save_examples
from raydax.spec.objectives import ORACLE
from raydax.store import teaching
from raydax.store.folder import Folder
from raydax.store.model import summary_text
from raydax.teaching.answers import Labels, TaughtSelection
from raydax.tracking.export import write_model
from raydax.trials.grading import truth_of
from raydax.trials.metrics import Answers
from raydax.trials.pair import Pair

QUESTIONS = 15


@dataclass(eq=False)
class Outputs:
    """What a delivery leaves. `Result`, which adds what users do with it, describes each."""

    out: Path
    results: pd.DataFrame
    trials: pd.DataFrame
    predictions: pd.DataFrame | None
    model: Model | None
    warnings: list[str]
    failed: list[tuple[str, str, str]]


def _grade_on_all_labels(model: Model, target: Domain, pair: Pair) -> list[str]:
    """The search's sample ignores which rows have labels, so it may hold few of them."""
    rows = target.labelled_rows
    sampled = int(np.isin(rows, pair.target_rows).sum())
    if target.known is None or sampled == len(rows):
        return []
    truth = truth_of(target, model.classes, [rows])
    assert truth is not None
    predicted, metric = model.ensemble.predict(target.features[rows]), pair.metric
    grade = metric(
        Answers(truth.values[0], predicted.values, predicted.probabilities, None, pair.rare)
    )
    figure = f"{metric.title} is " + (f"{grade:.1f}%" if metric.percent else f"{grade:.3g}")
    return [
        f"Trials are graded on a sample that holds {sampled:,} of the target's {len(rows):,} "
        f"labelled rows. On all of those, the model's {figure}."
    ]


def _taught_selection(
    model: Model, target: Domain, pair: Pair, rows: np.ndarray
) -> TaughtSelection:
    assert model.ensemble.correction is not None
    seen, places = np.unique(pair.target_rows, return_inverse=True)
    by_draw = model.ensemble.predict(target.features[seen]).take(places)
    truth = truth_of(target, model.classes, list(pair.target_rows))
    pair = replace(pair, classes=model.classes, truth=truth)
    return TaughtSelection(rows, model.ensemble.correction.digest, pair, by_draw)


def _write_model(
    folder: Folder, run: Run, labels: Labels, audits: Sequence[AuditRecord]
) -> tuple[Model, pd.DataFrame]:
    """The model, taught the labels. `run.search` is brought up to date."""
    search, chosen, own = run.search, run.chosen, run.problem.own
    assert own is not None
    model, rows = run.model(labels, audits), np.array(sorted(labels), dtype=int)
    target = ungraded(own, rows).dataset.domains["target"]
    search.taught = None
    if chosen.objective != ORACLE:
        run.on_step("finding the rows most worth labelling")
        search.questions = run.ask(labels, QUESTIONS)
    if model.ensemble.correction:
        search.taught = _taught_selection(model, target, chosen.pair, rows)
    run.on_step(f"predicting {len(target.features):,} rows")
    predictions = model.table_of(target.features, own.ids, own.gaps)
    run.on_step("writing the model and its predictions")
    write_model(folder, model, predictions)
    folder.write_table("predictions.csv", predictions)
    if own.incumbent is None:
        folder.remove("disagreements.csv", "disagreements.xlsx")
    else:
        folder.write_table("disagreements.csv", disagreements(model, own, chosen.pair))
    save_examples(folder, own, predictions)
    if text := summary_text(model.summary):
        folder.write("summary.json", text.encode())
    teaching.write_derived(folder.path, search.questions, search.taught)
    search.unlearnt = False
    search.manifest.warnings += search.manifest.time_warnings
    search.manifest.warnings += _grade_on_all_labels(model, target, chosen.pair)
    return model, predictions


def write_outputs(
    folder: Folder, run: Run, labels: Labels, audits: Sequence[AuditRecord]
) -> Outputs:
    # The charts' libraries take seconds to load, and the first trials should not wait for that.
    from raydax.report.build import write_report, write_tables
    from raydax.report.pictures import save_correction, save_views

    model = predictions = None
    search, chosen = run.search, run.search.delivered
    if chosen:
        model, predictions = _write_model(folder, run, labels, audits)
    elif any(name.startswith("model/") for name in folder.own_files()):
        search.manifest.warnings.append(
            "No trial is good. model/ and predictions.csv are those of an earlier command."
        )
    run.on_step("writing the report")
    tables = write_tables(folder, search)
    with one_thread():
        if model and run.problem.own:
            save_correction(folder, run.problem.own, model)
        save_views(folder, search, run.problem.tasks)
    write_report(folder, search)
    warnings = list(search.manifest.warnings)
    if model and model.summary:
        warnings += model.summary["warnings"]
    elif chosen and chosen.choice:
        warnings += chosen.choice.warnings
    failed = [
        (outcome.method, *outcome.pair.names)
        for outcome in search.outcomes
        if not outcome.objective_values
    ]
    warnings += [*search.damage, *dict.fromkeys(folder.notices)]
    return Outputs(
        folder.path,
        tables["results.csv"],
        tables["trials.csv"],
        predictions,
        model,
        warnings,
        failed,
    )


def read_predictions(path: Path, id_column: bool, classes: np.ndarray | None) -> pd.DataFrame:
    """predictions.csv. Ids and classes are read as text, which keeps `007` and `NA`."""
    names = list(pd.read_csv(path, nrows=0))
    texts = names[:1] if id_column else []
    kinds = dict.fromkeys(texts + ([] if classes is None else ["prediction"]), str)
    empty = {name: [""] for name in names if name not in kinds}
    table = pd.read_csv(path, dtype=kinds, keep_default_na=False, na_values=empty)
    if classes is not None:
        table["prediction"] = table.prediction.map({str(c): c for c in classes.tolist()})
    return table
