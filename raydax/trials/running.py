"""Running settings on a task."""

import math
import time
import warnings
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from raydax.data.protocol import Draw
from raydax.features.views import compared
from raydax.methods.learners.base import decided
from raydax.methods.memo import Memo
from raydax.methods.pipeline import Pipeline
from raydax.methods.statistics import is_finite, take_columns, take_rows
from raydax.spec.objectives import score_name
from raydax.spec.space import Setting
from raydax.trials.calibration import fit_calibration, packed, unpacked
from raydax.trials.metrics import metric_named, rarest_class
from raydax.trials.records import FIRST_DRAW, PRUNED, Trial
from raydax.trials.scores import Evidence, compute_scores
from raydax.trials.standards import standards_scores
from raydax.trials.task import Task
from raydax.trials.transfer import transfer

# About this share of the stages before the learner is their passing the target through.
EMBEDDING_SHARE = 0.05
# Given the seconds that a trial has used so far, a context that raises when its time is up.
Guard = Callable[[float], AbstractContextManager[object]]


def _drawn(X: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return X if len(rows) == len(X) else take_rows(X, rows)


def _compared(X: np.ndarray, task: Task) -> np.ndarray:
    """With text or pictures, plain columns count several times, or their shift would go unseen."""
    spans = compared(task.views, X.shape[1], task.marks)
    return take_columns(X, spans) if task.marks or task.views else X


def run_draw(pipeline: Pipeline, task: Task, draw: Draw) -> tuple[Evidence, dict[str, np.ndarray]]:
    """Fit `pipeline` on one draw, cross-validate it, and predict the target.

    Returns what the scores see, and by a `Trial`'s names the arrays that it keeps.
    """
    began = time.perf_counter()
    labels, context = task.labels[draw.source_rows], task.context(draw)
    known = pipeline.select(task.source, task.labels, task.target)
    target, fitted = _drawn(task.target, known), np.isin(draw.target_rows, known)
    rows = known.searchsorted(draw.target_rows[fitted])
    Xs, Xt = pipeline.scale(task.source, target, task.sources)
    reduced = pipeline.reduce(_drawn(Xs, draw.source_rows), _drawn(Xt, rows))
    Zs, Zt = pipeline.adapt(reduced[0], labels, reduced[1])
    if not (is_finite(Zs) and is_finite(Zt)):
        raise FloatingPointError("the adapter gave values that are not finite")
    sources = None if task.sources is None else task.sources[draw.source_rows]
    weighted = pipeline.weighted(context, reduced, sources)
    adapting = time.perf_counter() - began
    source_margins = pipeline.validate(reduced, (Zs, Zt), labels, draw.folds, weighted)
    fitting = time.perf_counter() - began
    predicted = (
        Zt if fitted.all() else pipeline.embed(_drawn(task.target, draw.target_rows), "target")
    )
    margins = source_margins, pipeline.learner_.margins(predicted, source_margins.shape[1])
    predicting = time.perf_counter() - began - fitting + EMBEDDING_SHARE * adapting
    if any(np.isnan(side).any() for side in margins):
        raise FloatingPointError("the learner gave values that are not numbers")
    metric = metric_named(task.metric, task.kind == "regression")
    predictions = [decided(side, metric.regression) for side in margins]
    probabilities: list[np.ndarray | None] = [None, None]
    kept, rare = {}, rarest_class(task.labels)
    if task.keeps_scores and metric.regression:
        kept["source_scores"] = source_margins
    elif task.keeps_scores:
        calibration = kept["calibration"] = fit_calibration(source_margins, labels, context.weights)
        for place, name in enumerate(("source_scores", "target_scores")):
            kept[name] = packed(margins[place], calibration)
            found = probabilities[place] = unpacked(kept[name])
            if (weights := metric.class_weights(found, rare)) is not None:
                predictions[place] = (found * weights).argmax(axis=1)
    evidence = Evidence(
        source=_drawn(_compared(task.source, task), draw.source_rows),
        target=_drawn(_compared(target, task), rows),
        labels=labels,
        adapted_source=Zs,
        adapted_target=Zt,
        source_predictions=predictions[0],
        target_predictions=predictions[1][fitted],
        pipeline=pipeline,
        source_probabilities=probabilities[0],
        target_probabilities=None if probabilities[1] is None else probabilities[1][fitted],
        weights=context.weights,
        metric=metric,
        few_columns=task.conventions.few_columns,
        rare=rare,
    )
    return evidence, kept | {
        "predictions": predictions[1],
        "costs": np.array([fitting, predicting]),
    }


@dataclass
class _Running:
    number: int
    setting: Setting
    scores: list[dict[str, float]] = field(default_factory=list)
    arrays: list[dict[str, np.ndarray]] = field(default_factory=list)
    seconds: float = 0.0
    dim_used: int | None = None
    reason: str = ""
    first: dict[str, float] = field(default_factory=dict)

    def advance(self, task: Task, draw: Draw, objective: str, floor: float) -> None:
        pipeline = task.pipeline(self.setting)
        evidence, arrays = run_draw(pipeline, task, draw)
        if tested := transfer(task, self.setting, arrays.get("calibration")):
            evidence, arrays["held_out"] = replace(evidence, transfer=tested[0]), tested[1]
        measured = standards_scores(task, evidence, arrays.get("calibration"))
        self.scores.append(compute_scores(evidence, objective) | measured)
        self.arrays.append(arrays)
        value = self.scores[0].get(score_name(objective))
        if value is not None and len(task.draws) > 1 and task.conventions.prunes:
            self.first, self.reason = {FIRST_DRAW: value}, PRUNED if value < floor else ""
        if "dim" in self.setting:
            reduced = getattr(pipeline.reducer_, "dim_", pipeline.scaler_.n_features_in_)
            used: Any = getattr(pipeline.adapter_, "dim_", reduced)
            self.dim_used = int(used)

    def finish(self, task: Task) -> Trial:
        if self.reason:
            return Trial(
                self.number, self.setting, self.first, seconds=self.seconds, reason=self.reason
            )
        scores = {key: float(np.mean([s[key] for s in self.scores])) for key in self.scores[0]}
        arrays: dict[str, Any] = {k: np.stack([a[k] for a in self.arrays]) for k in self.arrays[0]}
        if task.kind == "classification":
            compact = np.min_scalar_type(task.labels.max())
            arrays["predictions"] = arrays["predictions"].astype(compact)
        arrays |= {
            name: arrays[name][0] for name in arrays.keys() & {"calibration", "held_out", "costs"}
        }
        return Trial(
            self.number,
            self.setting,
            scores | self.first,
            seconds=self.seconds,
            dim_used=self.dim_used,
            **arrays,
        )


def run_trials(
    task: Task,
    settings: Sequence[tuple[int, Setting]],
    objective: str,
    memo: Memo,
    guard: Guard = lambda used: nullcontext(),
    floor: float = -math.inf,
) -> list[Trial]:
    """Run numbered settings. One that raises is recorded as failed, and the others go on.

    One whose objective is under `floor` on the first of several draws is pruned.
    """
    running = [_Running(number, setting) for number, setting in settings]
    task = task.under(settings[0][1]) if settings else task  # which holds for a whole study
    for features, key in zip((task.source, task.target), task.keys, strict=True):
        memo.adopt(features, key.encode())
    # Draws are the outer loop so that the settings share a draw's work before it is evicted.
    with memo.in_use(), warnings.catch_warnings(action="ignore"):
        for draw in task.draws:
            for trial in (trial for trial in running if not trial.reason):
                start = time.perf_counter()
                try:
                    with guard(trial.seconds):
                        trial.advance(task, draw, objective, floor)
                except Exception as error:
                    trial.reason = " ".join(f"{type(error).__name__}: {error}".split())[:500]
                trial.seconds += time.perf_counter() - start
    return [trial.finish(task) for trial in running]
