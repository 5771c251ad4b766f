"""Leaving one source out: it stands in for the target, and its labels grade the result."""

import numpy as np

from raydax.geometry.moments import spread_rows
from raydax.methods.learners.base import Context, decided, no_scores
from raydax.methods.memo import shared
from raydax.methods.registry import build_pipeline
from raydax.methods.sources import FEWEST_ROWS
from raydax.methods.statistics import take_rows
from raydax.spec.space import Setting
from raydax.trials.calibration import packed, unpacked
from raydax.trials.metrics import Answers, accuracy, error, metric_named, rarest_class
from raydax.trials.task import Task

MOST_HELD_OUT = 5
TRAINING_ROWS, HELD_OUT_ROWS = 900, 300


def turns(task: Task) -> dict[int, tuple[np.ndarray, np.ndarray]]:
    """For each of the largest sources, seeded rows of the others and of its own."""
    assert task.sources is not None
    rows = task.draws[0].source_rows
    rows = rows if task.weights is None else rows[task.weights[rows] > 0]
    sizes, found = np.bincount(task.sources[rows]), {}
    for source in np.argsort(-sizes, kind="stable")[:MOST_HELD_OUT].tolist():
        others, own = rows[task.sources[rows] != source], rows[task.sources[rows] == source]
        others = others[spread_rows(len(others), TRAINING_ROWS)]
        teachable = len(np.unique(task.labels[others], axis=0)) > 1
        if teachable and min(len(own), len(others)) >= FEWEST_ROWS:
            found[source] = others, own[spread_rows(len(own), HELD_OUT_ROWS)]
    return found


@shared
def _margins(
    recipe: tuple, X: np.ndarray, y: np.ndarray, by_row: tuple, train: np.ndarray, test: np.ndarray
) -> np.ndarray:
    """No target enters, so all targets share it. `by_row`: weights, groups and sources."""
    pipeline, Xt = build_pipeline(dict(recipe[0]), *recipe[1:]), take_rows(X, test)
    context = Context(*by_row[:2]).take(train)
    pipeline.fit_stages(take_rows(X, train), y[train], Xt, context, by_row[2][train])
    return pipeline.margins(Xt, no_scores(y, 0).shape[1])


def transfer(
    task: Task, setting: Setting, calibration: np.ndarray | None
) -> tuple[float, np.ndarray] | None:
    """The mean quality over the sources that were left out, and a `Trial`'s `held_out`.

    None if there is one source, or none that can be left out.
    """
    if task.sources is None or not (held := turns(task)):
        return None
    metric = metric_named(task.metric, task.kind == "regression")
    setting = task.conventions.defaults | setting
    recipe = (tuple(sorted(setting.items())), task.kind, task.scaling, task.marks, task.views)
    by_row, rare = (task.weights, task.groups, task.sources), rarest_class(task.labels)
    qualities, figures = [], np.full(task.sources.max() + 1, np.nan)
    for source, (train, test) in held.items():
        margins = _margins(recipe, task.source, task.labels, by_row, train, test)
        weights = None if task.weights is None else task.weights[test]
        answers = Answers(
            task.labels[test], decided(margins, metric.regression), None, weights, rare
        )
        if calibration is not None:
            probabilities = unpacked(packed(margins, calibration))
            answers = answers._replace(probabilities=probabilities)
            if (class_weights := metric.class_weights(probabilities, rare)) is not None:
                answers = answers._replace(
                    predictions=(probabilities * class_weights).argmax(axis=1)
                )
        qualities.append(metric.quality(answers))
        figures[source] = (error if metric.regression else accuracy)(answers)
    # One source on which a constant is perfect must not outweigh the rest.
    return float(np.clip(np.nan_to_num(qualities), -1, 1).mean()), figures
