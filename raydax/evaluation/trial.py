"""Running settings on a task."""

import time
import warnings
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from raydax.data.protocol import Draw
from raydax.evaluation.records import Trial
from raydax.evaluation.scores import Evidence, compute_scores
from raydax.evaluation.task import Task
from raydax.methods.memo import Memo
from raydax.methods.pipeline import Pipeline
from raydax.methods.registry import build_pipeline
from raydax.methods.statistics import take_rows
from raydax.spec.space import Setting

# Given the seconds that a trial has used so far, a context that raises when its time is up.
Guard = Callable[[float], AbstractContextManager[object]]


def _drawn(X: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return X if len(rows) == len(X) else take_rows(X, rows)


def run_draw(pipeline: Pipeline, task: Task, draw: Draw) -> Evidence:
    """Fit `pipeline` on one draw, cross-validate it, and predict the target."""
    labels = task.labels[draw.source_rows]
    Xs, Xt = pipeline.scale(task.source, task.target)
    reduced = pipeline.reduce(_drawn(Xs, draw.source_rows), _drawn(Xt, draw.target_rows))
    Zs, Zt = pipeline.adapt(reduced[0], labels, reduced[1])
    if not (np.isfinite(Zs.sum()) and np.isfinite(Zt.sum())):
        raise FloatingPointError("the adapter gave values that are not finite")
    source_predictions = pipeline.cross_predict(reduced, (Zs, Zt), labels, draw.folds)
    pipeline.learn(Zs, labels, Zt)
    return Evidence(
        source=_drawn(task.source, draw.source_rows),
        target=_drawn(task.target, draw.target_rows),
        labels=labels,
        adapted_source=Zs,
        adapted_target=Zt,
        source_predictions=source_predictions,
        target_predictions=pipeline.learner_.predict(Zt),
        pipeline=pipeline,
    )


@dataclass
class _Running:
    number: int
    setting: Setting
    scores: list[dict[str, float]] = field(default_factory=list)
    predictions: list[np.ndarray] = field(default_factory=list)
    seconds: float = 0.0
    dim_used: int | None = None
    reason: str = ""

    def advance(self, task: Task, draw: Draw, objective: str) -> None:
        pipeline = build_pipeline(self.setting, task.kind, task.scaling)
        evidence = run_draw(pipeline, task, draw)
        self.scores.append(compute_scores(evidence, objective))
        self.predictions.append(evidence.target_predictions)
        if "dim" in self.setting:
            reduced = getattr(pipeline.reducer_, "dim_", task.source.shape[1])
            used: Any = getattr(pipeline.adapter_, "dim_", reduced)
            self.dim_used = int(used)

    def finish(self, task: Task) -> Trial:
        if self.reason:
            return Trial(self.number, self.setting, seconds=self.seconds, reason=self.reason)
        scores = {key: float(np.mean([s[key] for s in self.scores])) for key in self.scores[0]}
        predictions = np.stack(self.predictions)
        if task.kind == "classification":
            predictions = predictions.astype(np.min_scalar_type(task.labels.max()))
        return Trial(self.number, self.setting, scores, predictions, self.seconds, self.dim_used)


def run_trials(
    task: Task,
    settings: Sequence[tuple[int, Setting]],
    objective: str,
    memo: Memo,
    guard: Guard = lambda used: nullcontext(),
) -> list[Trial]:
    """Run numbered settings. One that raises is recorded as failed, and the others go on."""
    running = [_Running(number, setting) for number, setting in settings]
    for features, key in zip((task.source, task.target), task.keys, strict=True):
        memo.adopt(features, key.encode())
    # Draws are the outer loop so that the settings share a draw's work before it is evicted.
    with memo.in_use(), warnings.catch_warnings(action="ignore"):
        for draw in task.draws:
            for trial in (trial for trial in running if not trial.reason):
                start = time.perf_counter()
                try:
                    with guard(trial.seconds):
                        trial.advance(task, draw, objective)
                except Exception as error:
                    trial.reason = " ".join(f"{type(error).__name__}: {error}".split())[:500]
                trial.seconds += time.perf_counter() - start
    return [trial.finish(task) for trial in running]
