"""Figures of the rows: the two domains, their columns, the predictions, and what labels show."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from raydax.choosing.outcome import Outcome
from raydax.report.charts import canvas as c
from raydax.report.charts.canvas import BLUE, GREY, SOURCE, TARGET, VERMILION, Canvas, Chart
from raydax.report.delivery import Delivery
from raydax.report.pictures import CorrectionView
from raydax.report.wording import rounded
from raydax.trials.metrics import METRICS
from raydax.trials.views import View

MOST_CLASSES = 20
MOST_OUTPUTS = 2
STEPS = 20
MOST_COLUMNS = 6
FEWEST_ROWS = 10
FEW_EMPTY = 0.01
THIRD, LOW = 3.5, 1.5
_COLOURS = SOURCE, TARGET, GREY
_LABELS = "source labels", "target predictions"
_AXES = "First principal axis", "Second principal axis"
_SIDES = {"source": (SOURCE, "o"), "target": (TARGET, "^")}
Entry = dict[str, Any]


def _scatter(axes: Axes, points: np.ndarray, colour: str, marker: str) -> None:
    size = 3.5 if len(points) > 150 else 5
    edge = 0.9 if marker == "x" else 0
    axes.plot(*points.T, color=colour, marker=marker, ms=size, mew=edge, linestyle="", alpha=0.65)


def _plane(canvas: Canvas, title: str, groups: dict[str, tuple[np.ndarray, str, str]]) -> Axes:
    legend = {
        name: c.key(colour, marker, markeredgewidth=1.2 * (marker == "x"))
        for name, (_, colour, marker) in groups.items()
    }
    axes = canvas.sheet(title, *_AXES, legend=legend, height=2.9)
    for group in groups.values():
        _scatter(axes, *group)
    axes.grid(True)
    return axes


def domain_charts(canvas: Canvas, view: View, adapted: bool) -> Iterator[Chart]:
    captions = {
        "before": "A sample of each domain's rows, on the two directions in which they vary most.",
        "after": "The same rows as the leading member that adapts sees them, on their own leading "
        "directions. More overlap means less shift; it does not prove that like rows line up.",
    }
    titles = {"before": "The two files as given", "after": "The two files after adaptation"}
    for when in ("before", "after") if adapted else ("before",):
        plane = getattr(view, when)
        groups = {side: (getattr(plane, side), *look) for side, look in _SIDES.items()}
        yield canvas.finish(_plane(canvas, titles[when], groups), f"domains-{when}", captions[when])


def correction_charts(canvas: Canvas, view: CorrectionView) -> Iterator[Chart]:
    """Both sides before `transform`, and on the same axes after it, unless it changes nothing."""
    parts, channels, sheets = view.parts, view.channels, {}
    for when in ("before", "after")[: 1 + (parts["before"] != parts["after"]).any()]:
        sides = dict(zip(_SIDES, (parts["source"], parts[when]), strict=True))
        if channels is None:
            groups = {side: (sides[side], *look) for side, look in _SIDES.items()}
            sheets[when] = _plane(canvas, f"The numbers {when} correction", groups)
            continue
        title, legend = f"Mean spectra {when} correction", _sides(sides)
        axes = sheets[when] = canvas.sheet(title, "Channel", "Value", legend=legend)
        for (mean, spread), colour, line in zip(
            sides.values(), _COLOURS, ("-", "--"), strict=False
        ):
            axes.fill_between(
                channels, mean - spread, mean + spread, color=colour, alpha=0.15, lw=0
            )
            axes.plot(channels, mean, line, color=colour, linewidth=1.4)
    ends = np.array([axes.axis() for axes in sheets.values()])
    caption = "Bands show one standard deviation."
    if channels is None:
        caption = "A sample of the rows, on the two directions in which the numbers vary most."
    for when, axes in sheets.items():
        axes.axis((ends[:, 0].min(), ends[:, 1].max(), ends[:, 2].min(), ends[:, 3].max()))
        kept = " What is left may be a real difference." * (when == "after")
        yield canvas.finish(axes, f"correction-{when}", caption + kept)


def selection_chart(canvas: Canvas, outcome: Outcome, view: View, place: int) -> Chart:
    assert view.weights is not None
    kept, plane, pair = view.weights > 0, view.after, outcome.pair
    groups = {
        "target": (plane.target, GREY, "^"),
        f"source, kept ({kept.sum()})": (plane.source[kept], SOURCE, "o"),
        f"source, dropped ({(~kept).sum()})": (plane.source[~kept], VERMILION, "x"),
    }
    axes = _plane(canvas, f"Rows that {outcome.method} kept: {pair.source} → {pair.target}", groups)
    caption = (
        f"The best trial keeps {kept.sum()} of the {len(kept)} source rows shown, which are "
        "from its first draw. It chooses in more dimensions than these two."
    )
    return canvas.finish(axes, c.numbered("siss-rows", place), caption)


def _sides(names: Iterable[str]) -> dict[str, Line2D]:
    return {name: c.key(colour, "s") for name, colour in zip(names, _COLOURS, strict=False)}


def _paired_bars(
    canvas: Canvas, title: str, shares: pd.DataFrame, width: float = c.WIDTH, height: float = 0
) -> Axes:
    """The columns are the source's shares, the target's, and perhaps the target's true ones."""
    form = "{:.0%} → {:.0%}" if shares.shape[1] == 2 else "{:.0%} → {:.0%}, truly {:.0%}"
    texts = [form.format(*row) for row in shares.to_numpy()]
    axes = canvas.sheet(
        title,
        "Share of rows (%)",
        rows=list(shares.index),
        legend=_sides(shares.columns),
        width=width,
        height=max(c.ROW * len(shares), height or min(c.HEIGHT, 0.6 * len(shares))),
        right=c.room_for(texts),
    )
    step = 0.75 / shares.shape[1]
    for place, side in enumerate(shares):
        rows = np.arange(len(shares)) - 0.375 + step * (place + 0.5)
        axes.barh(rows, 100 * shares[side], 0.92 * step, color=_COLOURS[place])
    axes.xaxis.set_major_locator(MaxNLocator(int(width), steps=[1, 2, 5, 10]))
    c.beside_rows(axes, texts)
    return axes


def _paired_steps(
    canvas: Canvas,
    title: str,
    label: str,
    shares: Mapping[str, ArrayLike],
    edges: ArrayLike,
    **size: Any,
) -> Axes:
    """The source's and the target's shares of the bins between `edges`."""
    axes = canvas.sheet(title, label, "Share of rows (%)", legend=_sides(shares), **size)
    for side, colour in zip(shares.values(), (SOURCE, TARGET), strict=True):
        axes.stairs(100 * np.array(side), edges, color=colour, fill=True, alpha=0.2)
        axes.stairs(100 * np.array(side), edges, color=colour, linewidth=1.5)
    return axes


def _numbers(canvas: Canvas, title: str, change: Entry) -> Axes:
    """Shares of all rows, so those with an empty cell stand beside the values."""
    edges, empty = change["edges"], change["missing"]
    shares = {side: np.multiply(bins, 1 - empty[side]) for side, bins in change["shares"].items()}
    axes = _paired_steps(canvas, title, "Value", shares, edges, width=THIRD, height=LOW)
    ticks = MaxNLocator(3, steps=[1, 2, 5, 10]).tick_values(edges[0], edges[-1])
    labels = {tick: f"{tick:z,.10g}" for tick in ticks if edges[0] <= tick <= edges[-1]}
    if sum(map(c.text_width, labels.values())) > THIRD / 2:
        labels = dict([min(labels.items(), key=lambda tick: abs(tick[0] - np.mean(edges)))])
    if max(empty.values()) >= FEW_EMPTY:
        bar = (edges[-1] - edges[0]) / 10
        middle = edges[-1] + 3 * bar
        heights = 100 * empty["source"], 100 * empty["target"]
        axes.bar([middle - bar / 2, middle + bar / 2], heights, bar, color=[SOURCE, TARGET])
        labels[middle] = "empty"
    axes.set_xticks(list(labels), labels.values())
    return axes


def change_charts(canvas: Canvas, delivery: Delivery) -> Iterator[Chart]:
    changes = delivery.summary["changes"] if delivery.summary else []
    for place, change in enumerate(changes[:MOST_COLUMNS]):
        title = f"{place + 1}. {change['name']}"
        if change["kind"] == "number":
            axes = _numbers(canvas, title, change)
        else:
            shares = pd.DataFrame(change["shares"], index=change["categories"])
            axes = _paired_bars(canvas, title, shares, width=THIRD, height=LOW)
        yield canvas.finish(axes, f"column-{place + 1}", "")


def incumbent_charts(canvas: Canvas, delivery: Delivery) -> Iterator[Chart]:
    summary = delivery.summary or {}
    if not (rival := summary.get("incumbent")):
        return
    metric = METRICS.get(rival["metric"], delivery.pair.metric)
    basis = "95% intervals." if summary["estimate"]["level"] > 0.9 else "These are guesses."

    def drawn(title: str, label: str, figures: dict[str, Entry | None]) -> Axes:
        axes = canvas.sheet(title, label, rows=list(figures), height=1.0)
        for place, (figure, colour) in enumerate(zip(figures.values(), (BLUE, GREY), strict=False)):
            value, low, high = np.array(list(figure.values()) if figure else [None] * 3, float)
            axes.hlines(place, low, high, color=colour, linewidth=3)
            axes.plot(value, place, "o", color=colour, markersize=9)
        return axes

    both = {"this model": rival["ours"], "incumbent": rival["figure"]}
    caption = f"{'Higher' if metric.sign > 0 else 'Lower'} is better. {basis}"
    yield canvas.finish(drawn("The two models", metric.label, both), "incumbent", caption)
    unit = f"Gain, in {metric.gain_unit}"
    axes = drawn("The difference, on the same rows", unit, {"this model": rival["gain"]})
    axes.axvline(0, color=GREY, linestyle="--")
    caption = f"Switch if all of it lies above 0. {basis}"
    yield canvas.finish(axes, "incumbent-gain", caption)


def _graded(delivery: Delivery) -> Entry:
    return (delivery.summary or {}).get("graded") or {}


def _class_shares(canvas: Canvas, delivery: Delivery) -> Chart:
    predicted = delivery.predictions.prediction[delivery.sureness.notna()]
    labels = delivery.classes[delivery.pair.source_labels], predicted
    counts = {n: pd.Series(side).value_counts() for n, side in zip(_LABELS, labels, strict=True)}
    counts[_LABELS[0]] = counts[_LABELS[0]].reindex(delivery.classes)
    if recall := _graded(delivery).get("recall"):
        counts["target labels"] = pd.Series({row["name"]: row["rows"] for row in recall})
    # Teaching, or the target's labels, may have added classes.
    shares = pd.concat(counts, axis=1, sort=False).fillna(0)
    shares /= shares.sum()
    caption = (
        "A large gap means that the classes' shares have shifted, or that the model favours some. "
        "Equal shares prove little, since a model tends to repeat those that it learnt."
    )
    if len(shares) > MOST_CLASSES:
        caption += f" Shown: the largest {MOST_CLASSES} of {len(shares)} classes."
        shares = shares.loc[shares.max(axis=1).nlargest(MOST_CLASSES).index]
    return canvas.finish(_paired_bars(canvas, "Class shares", shares), "class-shares", caption)


def label_charts(canvas: Canvas, delivery: Delivery) -> Iterator[Chart]:
    """The source's labels beside the target's predictions."""
    if not delivery.outputs:
        yield _class_shares(canvas, delivery)
    for place, name in enumerate(delivery.outputs[:MOST_OUTPUTS]):
        predicted = delivery.quantities("prediction").dropna().to_numpy()
        sides = delivery.pair.source_labels[:, place], predicted[:, place]
        edges = np.histogram_bin_edges(np.concatenate(sides), 20)
        shares = [np.histogram(values, edges)[0] / len(values) for values in sides]
        named = dict(zip(_LABELS, shares, strict=True))
        axes = _paired_steps(canvas, "Labels and predictions", c.fitted(name, 4), named, edges)
        caption = "Predictions usually vary less than labels. A different centre points to a shift."
        yield canvas.finish(axes, c.numbered("outputs", place), caption)


def sureness(canvas: Canvas, delivery: Delivery) -> Chart:
    """The spread of the column `probability`, or without that of `confidence`."""
    name, values = str(delivery.sureness.name), delivery.sureness.dropna().to_numpy()
    if name == "probability":
        title = "How sure the model is"
        caption = (
            "The probability that the model gives to each prediction. It is calibrated on the "
            "source, so the more the files differ, the less it can be taken at its word."
        )
    else:
        title = "How far the members agree"
        meaning = "the share of the members that vote for a row's prediction"
        if delivery.outputs:
            meaning = "1 where the members agree, and ½ where they vary as much as the labels"
        caption = f"Confidence is {meaning}. It is not the probability of being right."
    axes = canvas.sheet(title, name.capitalize(), "Share of target rows (%)")
    counts = np.bincount(np.rint(values * STEPS).astype(int), minlength=STEPS + 1)
    axes.bar(np.arange(STEPS + 1) / STEPS, 100 * counts / len(values), 0.85 / STEPS, color=TARGET)
    return canvas.finish(axes, name, caption)


def _against_diagonal(canvas: Canvas, bins: pd.DataFrame, x: str, title: str, *labels: str) -> Axes:
    """Each bin's `value` and its interval, against what the model claimed for it."""
    legend = {
        "found, with its 95% interval": c.key(BLUE, linestyle="-"),
        "ideal": c.key(GREY, "", linestyle="--"),
    }
    axes = canvas.sheet(title, *labels, legend=legend)
    ends = bins[[x, "value"]].min(axis=None), bins[[x, "value"]].max(axis=None)
    axes.plot(ends, ends, "--", color=GREY)
    axes.vlines(bins[x], bins["low"], bins["high"], color=BLUE)
    axes.plot(bins[x], bins["value"], "o", color=BLUE, markersize=7)
    axes.grid(True)
    return axes


def _calibration(canvas: Canvas, bins: list[Entry]) -> Chart:
    axes = _against_diagonal(
        canvas,
        100 * pd.DataFrame(bins, dtype=float),
        "probability",
        "Calibration: do the probabilities hold?",
        "Probability that the model gave (%)",
        "Rows that are right (%)",
    )
    caption = (
        "Labelled rows, in groups of like probability. Below the dashed line, the model is surer "
        "than it should be."
    )
    return canvas.finish(axes, "calibration", caption)


def _residuals(canvas: Canvas, output: Entry, name: str, place: int) -> Iterator[Chart]:
    axes = canvas.sheet(f"Residuals of {name}", "Prediction − truth", "Rows")
    axes.stairs(output["counts"], output["edges"], color=TARGET, fill=True)
    axes.axvline(0, color=GREY, linestyle="--")
    bias = output["bias"]
    caption = (
        f"Right of the dashed line, a prediction is too high. The mean is {rounded(bias['value'])}"
    )
    if bias["low"] is not None:
        caption += f" (95% interval {rounded(bias['low'])} to {rounded(bias['high'])})"
    yield canvas.finish(axes, c.numbered("residuals", place), f"{caption}.")
    if bins := output["by_prediction"]:
        table, title = pd.DataFrame(bins, dtype=float), f"Truth against prediction, for {name}"
        axes = _against_diagonal(canvas, table, "prediction", title, "Prediction", "Mean truth")
        caption = (
            "Labelled rows, in groups of like prediction. Below the dashed line, the predictions "
            "are too high."
        )
        yield canvas.finish(axes, c.numbered("truth-against-prediction", place), caption)


def graded_charts(canvas: Canvas, delivery: Delivery) -> Iterator[Chart]:
    graded = _graded(delivery)
    if graded.get("rows", 0) < FEWEST_ROWS:
        return
    if graded.get("calibration"):
        yield _calibration(canvas, graded["calibration"])
    for place, output in enumerate(graded.get("residuals", [])[:MOST_OUTPUTS]):
        yield from _residuals(canvas, output, delivery.outputs[place], place)
