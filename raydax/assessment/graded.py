"""What the target's own labels show, as summary.json has it. Intervals are of 95%."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import stdtrit
from scipy.stats import linregress

from raydax.assessment.changes import binned, round_edges
from raydax.assessment.estimate import constant_answers
from raydax.assessment.intervals import Figure, pseudo_values, wilson, with_interval
from raydax.trials.metrics import Answers, Metric

CONFUSED_CLASSES = 30
MOST_BINS, ROWS_A_BIN = 10, 15
NOT_IN_SOURCE = "(not in the source)"


def graded(
    metric: Metric, answers: Answers, names: Sequence[str], half_widths: np.ndarray | None
) -> dict[str, Any]:
    """`names`: of the classes, or of the outputs."""
    constant = constant_answers(answers)
    one = constant.predictions[0]
    answer = ", ".join(f"{value:.4g}" for value in one) if metric.regression else names[one]
    figures = {
        "rows": len(answers.truth),
        "figure": with_interval(metric, answers),
        "constant": with_interval(metric, constant)._asdict() | {"answer": answer},
    }
    if half_widths is None:
        return figures | _of_classes(answers, names)
    covered = np.abs(answers.predictions - answers.truth) <= half_widths
    return figures | {
        "residuals": [_residuals(answers, output, name) for output, name in enumerate(names)],
        "covered": _percent(covered.mean(), len(covered)),
    }


def against_not_adapting(
    metric: Metric, ours: Answers, theirs: Sequence[Answers]
) -> dict[str, Figure | None]:
    """On the same rows. Of several baselines the first counts, unless another is clearly better."""
    if not theirs or len(ours.truth) < 2:
        return {"not_adapting": None, "gain": None}
    gains = [_gain(metric, ours, other) for other in theirs]
    place = next((place for place, gain in enumerate(gains) if gain.high < 0), 0)
    return {"not_adapting": with_interval(metric, theirs[place]), "gain": gains[place]}


def _mean(values: np.ndarray) -> Figure:
    """Student's interval."""
    count, mean = len(values), values.mean()
    half = stdtrit(count - 1, 0.975) * values.std(ddof=1) / count**0.5 if count > 1 else np.nan
    return Figure(mean, mean - half, mean + half)


def _gain(metric: Metric, ours: Answers, theirs: Answers) -> Figure:
    if metric.of_each_row:
        return _mean(metric.sign * (metric.of_each_row(ours) - metric.of_each_row(theirs)))
    gain = metric.sign * (metric(ours) - metric(theirs))
    parts = _mean(pseudo_values(metric, ours) - pseudo_values(metric, theirs))
    half = parts.high - parts.value
    return Figure(gain, gain - half, gain + half)


def _percent(share: float, count: int) -> Figure:
    return Figure(*(100 * end for end in wilson(share, count)))


def _bins(values: np.ndarray) -> list[np.ndarray]:
    """The rows in about equally full bins of rising values. Equal values share a bin."""
    count = min(MOST_BINS, max(1, len(values) // ROWS_A_BIN))
    places = np.digitize(values, np.quantile(values, np.arange(1, count) / count))
    return [np.flatnonzero(places == place) for place in np.unique(places)]


def _of_classes(answers: Answers, names: Sequence[str]) -> dict[str, Any]:
    assert answers.probabilities is not None
    if (answers.truth < 0).any():
        names = [*names, NOT_IN_SOURCE]
    size, hits = len(names), answers.predictions == answers.truth
    truth = answers.truth % size
    rows, found = np.bincount(truth, minlength=size), np.bincount(truth[hits], minlength=size)
    confusion = None
    if size <= CONFUSED_CLASSES:
        counts = np.bincount(truth * size + answers.predictions, minlength=size**2)
        confusion = {"classes": names, "counts": counts.reshape(size, size)}
    probabilities = answers.probabilities[np.arange(len(hits)), answers.predictions]
    return {
        "confusion": confusion,
        "recall": [
            {"name": name, "rows": count, "found": right} | _percent(right / count, count)._asdict()
            for name, count, right in zip(names, rows, found, strict=True)
            if count
        ],
        "calibration": [
            {"probability": probabilities[part].mean(), "rows": len(part)}
            | wilson(hits[part].mean(), len(part))._asdict()
            for part in _bins(probabilities)
        ],
    }


def _slope(truth: np.ndarray, predictions: np.ndarray) -> Figure:
    """Of the truth against the prediction: above 1 where the predictions vary too little."""
    if len(truth) < 3 or not np.ptp(predictions):
        return Figure(np.nan, np.nan, np.nan)
    line = linregress(predictions, truth)
    half = stdtrit(len(truth) - 2, 0.975) * np.nan_to_num(line.stderr)
    return Figure(line.slope, line.slope - half, line.slope + half)


def _residuals(answers: Answers, output: int, name: str) -> dict[str, Any]:
    truth, predictions = answers.truth[:, output], answers.predictions[:, output]
    edges = round_edges(predictions - truth)
    return {
        "name": name,
        "bias": _mean(predictions - truth),
        "slope": _slope(truth, predictions),
        "edges": edges,
        "counts": binned(predictions - truth, edges),
        "by_prediction": [
            {"prediction": predictions[part].mean(), "rows": len(part)}
            | _mean(truth[part])._asdict()
            for part in _bins(predictions)
        ],
    }
