"""Figures of the methods: their ranking and gains, and how their search went."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator

from raydax.choosing.outcome import Outcome
from raydax.report.charts import canvas as c
from raydax.report.charts.canvas import GREY, INK, MUTED, RULE, Canvas, Chart
from raydax.report.studies import IMPORTANCE_STUDIES, importances
from raydax.report.wording import duration

LEADING_PARAMETERS = 3
_HOLLOW: dict[str, Any] = {"markerfacecolor": "w", "markeredgewidth": 1.2}
_CHOSEN: dict[str, Any] = {
    "markerfacecolor": "none",
    "markeredgewidth": 0.6,
    "markersize": 7,
    "linestyle": "",
}
_BESIDE: dict[str, dict[str, Any]] = {
    "best": {"marker": "o", "markerfacecolor": "none", "markersize": 5, "color": MUTED},
    "default": {"marker": "|", "markersize": 8, "color": MUTED},
    "oracle": {"marker": "x", "markersize": 5, "color": GREY},
}


def _ranking(canvas: Canvas) -> Chart:
    findings = canvas.findings
    standings, headline = findings.ranked, findings.headline
    beside: dict[str, dict[str, Any]] = {
        name: style | {"markeredgewidth": 1.1, "linestyle": ""}
        for name, style in _BESIDE.items()
        if name != headline and any(name in standing.means for standing in standings)
    }
    legend = {headline: c.key(INK, markersize=7)}
    for name, style in beside.items():
        legend["oracle (reads labels)" if name == "oracle" else name] = c.key(MUTED, **style)
    texts = [findings.number(standing.means[headline]) for standing in standings]
    pairs = standings[0].pairs
    axes = canvas.sheet(
        f"Methods on {findings.manifest.title}",
        findings.metric.label + (f", mean of {pairs} pairs" if pairs > 1 else ""),
        rows=[standing.method for standing in standings],
        legend=legend,
        right=c.room_for(texts),
    )
    rows = np.arange(len(standings))
    spans = np.array([(min(s.means.values()), max(s.means.values())) for s in standings])
    axes.hlines(rows, *spans.T, color="#cfd5dc", linewidth=1, zorder=1)
    for name, style in beside.items():
        axes.plot([standing.means.get(name, np.nan) for standing in standings], rows, **style)
    for row, standing in enumerate(standings):
        axes.plot(standing.means[headline], row, markersize=8, **canvas.style(standing.method))
    c.beside_rows(axes, texts)
    better = "Higher" if findings.metric.sign > 0 else "Lower"
    caption = f"The coloured mark and the number are the method's {headline}. {better} is better."
    return canvas.finish(axes, "ranking", caption)


def _gains(canvas: Canvas, baseline: str) -> Chart:
    findings, name = canvas.findings, canvas.findings.name_of(baseline)
    standings = [s for s in findings.ranked if baseline in s.gains or s.method == baseline]
    texts = [
        findings.signed(s.gains[baseline].mean) if baseline in s.gains else "" for s in standings
    ]
    axes = canvas.sheet(
        f"Gain over {name}",
        f"Gain ({findings.metric.gain_unit})",
        rows=[standing.method for standing in standings],
        legend={
            "significant": c.key(INK, markersize=7),
            "not significant": c.key(INK, markersize=7, **_HOLLOW),
            "paired 95% interval": c.key(INK, "", linestyle="-"),
        },
        right=c.room_for(texts),
    )
    axes.axvline(0, color=MUTED, linewidth=0.9)
    for row, standing in enumerate(standings):
        gain, style = standing.gains.get(baseline), canvas.style(standing.method)
        if gain and gain.margin:
            ends = [gain.mean - gain.margin, gain.mean + gain.margin]
            axes.plot(ends, [row, row], color=style["color"], solid_capstyle="round")
        if gain:
            axes.plot(
                gain.mean, row, markersize=7, **style, **({} if gain.significant else _HOLLOW)
            )
    c.beside_rows(axes, texts)
    return canvas.finish(axes, "gain", "Each method's mean gain, judged as in the table.")


def ranking_charts(canvas: Canvas) -> Iterator[Chart]:
    findings = canvas.findings
    if findings.compares_methods:
        yield _ranking(canvas)
        for baseline in findings.baselines[:1]:
            if any(baseline in standing.gains for standing in findings.ranked):
                yield _gains(canvas, baseline)


def gains_by_pair(canvas: Canvas) -> Iterator[Chart]:
    """A row for each pair, so that a phone shows them all."""
    findings = canvas.findings
    baseline = findings.baselines[0] if findings.baselines else ""
    pairs = [pair for pair in findings.pairs if pair in findings.grades(baseline)]
    others = [s.method for s in findings.standings if baseline in s.gains and len(pairs) > 1]
    for place, methods in enumerate(canvas.groups(others)):
        gains = findings.pair_gains[baseline].reindex(index=methods, columns=pairs).to_numpy()
        axes = canvas.sheet(
            f"Gain over {findings.name_of(baseline)} on each pair",
            f"Gain ({findings.metric.gain_unit})",
            rows=[" → ".join(pair) for pair in pairs],
            legend=canvas.keys(methods),
            height=max(len(pairs) * max(c.ROW, 0.07 * (len(methods) + 1)), 1.2),
        )
        for method, values, offset in zip(methods, gains, c.offsets(methods), strict=True):
            rows, style = np.arange(len(pairs)) + offset, canvas.style(method)
            axes.hlines(rows, 0, values, color=style["color"], linewidth=1.2)
            axes.plot(values, rows, linestyle="", **style)
        axes.set_yticks(np.arange(len(pairs) - 1) + 0.5, minor=True)
        axes.tick_params(which="minor", length=0)
        axes.grid(axis="y", which="minor")
        axes.axvline(0, color=MUTED, linewidth=0.9)
        yield canvas.finish(axes, c.numbered("gain-by-pair", place), "Right of zero is better.")


def _scored(canvas: Canvas, graded: bool = False) -> Iterator[tuple[str, dict[str, list[Outcome]]]]:
    """For each figure, its objective and its methods' studies that had a choice to make."""
    findings = canvas.findings
    # On a user's own data, `none` only adds to the trials that stand for not adapting.
    aside = findings.search.delivered and findings.search.delivered.method != "none"
    studies = {
        method: [
            outcome
            for outcome in findings.studies[method]
            if len(outcome.objective_values) > 1
            and (not graded or (outcome.choice and outcome.grades))
        ]
        for method in findings.methods
        if not (aside and method == "none")
    }
    for methods in canvas.groups(filter(studies.get, studies), scored=True):
        yield c.fitted(studies[methods[0]][0].objective), {m: studies[m] for m in methods}


def _points(outcome: Outcome, centred: bool) -> tuple[np.ndarray, np.ndarray]:
    """Each trial's (objective, grade), and those of the chosen trial."""
    values = outcome.objective_values
    points = np.array(
        [(value, outcome.grades.get(number, np.nan)) for number, value in values.items()]
    )
    if centred:
        points -= np.nanmean(points, axis=0)
    return points, points[list(values).index(outcome.selections["best"].members[0])]


def score_against_truth(canvas: Canvas) -> Iterator[Chart]:
    findings = canvas.findings
    centred = len(findings.pairs) > 1
    suffix = ", less its study's mean" if centred else ""
    slope = "rises" if findings.metric.sign > 0 else "falls"
    for place, (objective, studies) in enumerate(_scored(canvas, graded=True)):
        axes = canvas.sheet(
            f"Label-free score against true {findings.metric.title}",
            f"Score: {objective}{suffix}",
            findings.metric.label + suffix,
            legend=canvas.keys(list(studies)) | {"chosen as best": c.key(INK, **_CHOSEN)},
        )
        for method, outcomes in reversed(studies.items()):
            clouds, chosen = zip(*(_points(o, centred) for o in outcomes), strict=True)
            points = np.concatenate(clouds).T
            axes.plot(*points, linestyle="", markersize=4, alpha=0.65, **canvas.style(method))
            axes.plot(*np.transpose(chosen), marker="o", color=INK, zorder=3, **_CHOSEN)
        caption = f"Each mark is a trial. A good guide makes a cloud that {slope} to the right."
        yield canvas.finish(axes, c.numbered("score-against-truth", place), caption)


def _running_best(outcomes: Sequence[Outcome]) -> np.ndarray:
    """The mean, over the studies, of the top objective after each trial."""
    numbers = range(max(max(outcome.trials) for outcome in outcomes) + 1)
    values = [[outcome.objective_values.get(n, np.nan) for n in numbers] for outcome in outcomes]
    return np.fmax.accumulate(values, axis=1).mean(axis=0)


def history(canvas: Canvas) -> Iterator[Chart]:
    for place, (objective, studies) in enumerate(_scored(canvas)):
        legend = canvas.keys(list(studies))
        axes = canvas.sheet("Optimisation history", "Trials", f"Top {objective}", legend=legend)
        for method, outcomes in studies.items():
            best = _running_best(outcomes)
            trials, style = np.arange(1, len(best) + 1), canvas.style(method)
            marked = list(range(len(best) - 1, -1, -max(1, len(best) // 6)))
            axes.plot(trials, best, drawstyle="steps-post", markevery=marked, **style)
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
        mean = ", as a mean over the pairs" if max(map(len, studies.values())) > 1 else ""
        caption = (
            f"The top {objective} score so far{mean}. A line that still climbs at its end may "
            "gain from more trials."
        )
        yield canvas.finish(axes, c.numbered("history", place), caption)


def importance(canvas: Canvas) -> Iterator[Chart]:
    findings = canvas.findings
    shares = {
        method: found
        for method in findings.methods
        if (found := importances(findings.manifest.methods[method].space, findings.studies[method]))
    }
    if not shares:
        return
    height = 0.32 * len(shares) + 0.08
    axes = canvas.sheet(
        "The parameters that matter most", rows=list(shares), height=height, below=-0.2
    )
    room = axes.get_position().width * c.WIDTH / LEADING_PARAMETERS
    bars = [
        (row, place, name, share, canvas.looks[method].colour)
        for row, (method, found) in enumerate(shares.items())
        for place, (name, share) in enumerate(list(found.items())[:LEADING_PARAMETERS])
    ]
    rows, starts, _, lengths, colours = zip(*bars, strict=True)
    heights, left = np.array(rows) + 0.24, np.array(starts)
    axes.hlines(heights, left, left + 0.9, color=RULE, linewidth=4)
    axes.hlines(heights, left, left + 0.9 * np.array(lengths), color=colours, linewidth=4)
    for row, place, name, share, _ in bars:
        axes.text(place, row + 0.04, f"{c.fitted(name, room - 0.4, size=8)} {share:.0%}", size=8)
    axes.set(xlim=(-0.03, LEADING_PARAMETERS - 0.1), xticks=[])
    axes.spines["bottom"].set_visible(False)
    caption = (
        "Shares of the importance for the objective, by Optuna's PED-ANOVA on up to "
        f"{IMPORTANCE_STUDIES} studies a method. With under about 30 trials a study they are rough."
    )
    yield canvas.finish(axes, "importance", caption)


def cost(canvas: Canvas) -> Iterator[Chart]:
    seconds = {
        method: [trial.seconds for outcome in outcomes for trial in outcome.trials.values()]
        for method, outcomes in canvas.findings.studies.items()
    }
    if len(seconds) < 2:
        return
    means = {method: float(np.mean(seconds[method])) for method in seconds}
    methods = sorted(means, key=means.__getitem__, reverse=True)
    texts = [f"{duration(means[method])} × {len(seconds[method]):,}" for method in methods]
    unit, factor = ("Seconds", 1) if means[methods[0]] >= 1 else ("Milliseconds", 1000)
    axes = canvas.sheet("Cost of a trial", unit, rows=methods, right=c.room_for(texts))
    colours = [canvas.looks[method].colour for method in methods]
    axes.barh(range(len(methods)), [factor * means[m] for m in methods], 0.55, color=colours)
    c.beside_rows(axes, texts)
    caption = (
        "A worker's mean time for a trial, with all its draws and folds, × the number of trials. "
        "Work that trials share is counted for the first that needs it."
    )
    yield canvas.finish(axes, "cost", caption)
