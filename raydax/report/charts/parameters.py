"""Every trial against each searched parameter, and over t and γ as in the papers."""

from collections.abc import Iterator, Sequence
from itertools import chain, cycle
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import Normalize, to_hex
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

from raydax.io.table import counted
from raydax.report.charts import canvas as c
from raydax.report.charts.canvas import INK, MUTED, Canvas, Chart
from raydax.report.findings import Findings
from raydax.report.settings import as_used, is_number, of_members, searched
from raydax.report.wording import capitalised, shown

MOST_OF_OWN_DATA = 2
MOST_STEPS, TRIALS_A_STEP, FEWEST_STEPS = 8, 10, 4
MOST_LABELLED_CELLS = 11
# These are charted first: each one's word in a file's name, and in a figure.
_KNOWN = {
    "t": ("t", "t"),
    "dim": ("dimension", "dimension"),
    "mu": ("mu", "μ"),
    "gamma": ("gamma", "γ"),
}
_MODES = (("-", "full"), ((0, (2.5, 1.5)), "none"))


def _trials(findings: Findings, methods: Sequence[str], x: str, y: str = "") -> pd.DataFrame:
    """A row for each trial with a result that has the parameters named `x` and `y`.

    result: the metric, or without target labels the objective. pair: its number.
    mode: for t alone, since GCA's two modes answer to it so differently that no mean may mix them.
    plain: every other parameter is at its default.
    """
    rows, names = [], {x, y} - {""}
    for method in methods:
        default = findings.manifest.methods[method].space.default()
        others = [(k, value) for k, value in default.items() if k not in names]
        others = [(k, value) for k, value in others if (x, k) != ("t", "mode")]
        for outcome in findings.studies[method]:
            pair = findings.manifest.pairs.index(outcome.pair.names)
            results = outcome.grades if findings.labelled else outcome.objective_values
            for number, result in results.items():
                trial = outcome.trials[number]
                if names <= (used := as_used(trial)).keys():
                    mode = str(used.get("mode", "")) if x == "t" else ""
                    plain = all(trial.setting.get(k, value) == value for k, value in others)
                    rows.append((method, mode, pair, plain, result, used[x], used.get(y)))
    columns = ["method", "mode", "pair", "plain", "result", "x", "y"]
    table = pd.DataFrame(rows, columns=columns, dtype=object)
    return table.astype({"pair": int, "plain": bool, "result": float})


def _levelled(trials: pd.DataFrame) -> pd.DataFrame:
    """Pairs differ far more than settings do, so `height` is the result less its pair's `level`."""
    level = trials.groupby("pair").result.transform("mean") if trials.pair.nunique() > 1 else 0.0
    return trials.assign(level=level, height=trials.result - level)


def _measure(findings: Findings, method: str) -> tuple[str, str]:
    """What the figures show, for a title and for an axis."""
    if findings.labelled:
        return capitalised(findings.metric.title), findings.metric.label
    return "Score", c.fitted(f"Score: {findings.manifest.methods[method].objective}", c.HEIGHT)


def _trend(trials: pd.DataFrame, exact: bool) -> pd.DataFrame:
    """Mean heights at each `x`; if those are many, of equally many neighbours at the middle one."""
    if exact or trials.x.nunique() <= MOST_STEPS:
        return trials.groupby("x", as_index=False).height.mean()
    steps = min(MOST_STEPS, len(trials) // TRIALS_A_STEP)
    if steps < FEWEST_STEPS:
        return trials[:0]
    groups = trials.groupby(trials.x.rank() * steps // (len(trials) + 1))
    return pd.concat([groups.x.quantile(0.5, "lower"), groups.height.mean()], axis=1)


def _own_scales(canvas: Canvas, axes: Axes, trials: pd.DataFrame, label: str) -> None:
    """While a pair is shown alone, the axis reads in that pair's own figures."""
    axes.yaxis.set_gid(canvas.layer())
    low, high = axes.get_ylim()
    beside: dict[str, Any] = {
        "transform": axes.get_yaxis_transform(),
        "color": MUTED,
        "va": "center",
    }
    most = 100 if canvas.findings.labelled and canvas.findings.metric.percent else np.inf
    left = axes.yaxis.label.get_position()[0]
    for pair, level in trials.groupby("pair")["level"].first().items():
        middle, own = (low + high) / 2, canvas.layer(pair, alone=True)
        axes.text(left, middle, label, rotation=90, ha="right", gid=own, **beside)
        for tick in MaxNLocator(7, steps=[1, 2, 5, 10]).tick_values(low + level, high + level):
            if low <= tick - level <= high and tick <= most:
                own = canvas.layer(pair, alone=True)
                axes.text(0, tick - level, f"{tick:z.6g} –", ha="right", gid=own, **beside)


def _logarithmic_axis(axes: Axes, values: pd.Series, whole: bool) -> None:
    if values.min() <= 0 or values.max() < 5 * values.min():
        return
    axes.set_xscale("log")
    few_decades = values.max() < 300 * values.min()
    steps = (1, 2, 5) if few_decades and not whole else (1,)
    axes.xaxis.set_major_locator(LogLocator(2 if whole else 10, steps, numticks=10))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.xaxis.set_minor_locator(NullLocator())


def _against(canvas: Canvas, trials: pd.DataFrame, parameter: str, word: str, name: str) -> Chart:
    """`x` holds floats, or the names of choices."""
    findings, trials = canvas.findings, _levelled(trials)
    methods, several = list(trials.method.unique()), trials.pair.nunique() > 1
    spaces = {method: findings.manifest.methods[method].space for method in methods}
    title, label = _measure(findings, methods[0])
    choices = [] if trials.x.dtype == float else sorted(trials.x.unique())
    if choices:
        offsets = dict(zip(methods, c.offsets(methods), strict=True))
        trials["x"] = trials.x.map(choices.index) + trials.method.map(offsets)
    modes = dict(zip(sorted(set(trials["mode"]) - {""}, reverse=True), cycle(_MODES)))
    legend = canvas.keys(methods)
    for mode, (dash, fill) in modes.items() if len(modes) > 1 else ():
        legend[f"mode: {mode}"] = c.key(MUTED, linestyle=dash, fillstyle=fill, markeredgewidth=0.8)
    names = list(map(c.fitted, choices))
    longest = max(map(c.text_width, names), default=0)
    upright = longest * len(names) > c.WIDTH - 1.3
    axes = canvas.sheet(
        f"{title} {'by' if choices else 'against'} {word}",
        word,
        f"{label}, less its pair's mean" if several else label,
        legend=legend,
        below=longest if upright else 0,
    )
    marks: dict[str, Any] = {"ls": "", "mew": 0.7} | (
        {"ms": 2.5, "alpha": 0.4} if len(trials) > 300 else {"ms": 4}
    )
    sentences = {}
    for (method, mode), own in trials.groupby(["method", "mode"], sort=False):
        dash, fill = modes.get(mode, _MODES[0])
        style, grid = canvas.style(method), spaces[method].sampler == "grid"
        line = {"color": style["color"], "ls": dash, "lw": 0.8 if choices else 1.6, "zorder": 3}
        for pair, one in own.groupby("pair"):
            axes.plot(one.x, one.height, fillstyle=fill, gid=canvas.layer(pair), **marks, **style)
            if grid and several:
                trend = _trend(one[one.plain], exact=True)
                axes.plot(trend.x, trend.height, gid=canvas.layer(pair, alone=True), **line)
        trend = _trend(own[own.plain] if grid else own, exact=grid or bool(choices))
        if len(trend) > 1:
            axes.plot(trend.x, trend.height, gid=canvas.layer(), **line)
            sentences[grid] = (
                " A grid's line joins the trials whose other parameters are at their defaults."
                if grid
                else " Lines join means of like trials, in which other parameters vary too."
            )
    if choices:
        axes.set_xticks(range(len(names)), names, rotation=90 * upright)
        axes.set_xlim(-0.5, len(names) - 0.5)
    elif parameter == "dim" or any(f.log for s in spaces.values() for f in s.parameters[parameter]):
        _logarithmic_axis(axes, trials.x, whole=parameter == "dim")
    if several:
        _own_scales(canvas, axes, trials, label)
    caption = f"Each of {counted(len(trials), 'trial')} is a mark.{''.join(sentences.values())}"
    return canvas.finish(axes, name, caption, by_pair=several)


def _map(canvas: Canvas, trials: pd.DataFrame, scale: Normalize, name: str) -> Chart:
    """Of one method and mode, with t as `x` and γ as `y`."""
    findings, method, mode = canvas.findings, trials.method.iloc[0], trials["mode"].iloc[0]
    lower_is_better, several = findings.labelled and findings.metric.sign < 0, trials.level.any()
    colours = matplotlib.colormaps["viridis_r" if lower_is_better else "viridis"]
    number = findings.number if findings.labelled else "{:z.3f}".format
    steps = scale.inverse(np.linspace(0, 1, 5))
    axes = canvas.sheet(
        f"{_measure(findings, method)[0]} of {method} over t and γ",
        f"t (mode: {c.fitted(mode)})" if mode else "t",
        "γ",
        legend={number(step): c.key(to_hex(colours(scale(step))), markersize=8) for step in steps},
        height=2.7,
    )
    side = max(trials.x.nunique(), trials.y.nunique())
    cells = (
        findings.manifest.methods[method].space.sampler == "grid" and side <= MOST_LABELLED_CELLS
    )
    marks = {"marker": "s", "s": min(170 / side, 34) ** 2} if cells else {"s": 45, "ec": "w"}
    layers = [(canvas.layer(pair, alone=True), one) for pair, one in trials.groupby("pair")]
    for layer, rows in [*(layers if several else ()), (canvas.layer(), trials)]:
        means = rows.groupby(["x", "y"], as_index=False)[["height", "result"]].mean()
        axes.scatter(means.x, means.y, color=colours(scale(means.height)), gid=layer, **marks)
    for cell in means.itertuples() if cells else ():
        light = np.dot(colours(scale(cell.height))[:3], [0.3, 0.59, 0.11]) > 0.52
        text: dict[str, Any] = {
            "ha": "center",
            "va": "center",
            "size": 6.5,
            "color": INK if light else "w",
        }
        axes.text(cell.x, cell.y, number(cell.result), gid=canvas.layer(), **text)
    axes.margins(0.1)
    caption = (
        f"{counted(len(trials), 'trial')}, each at its own t and γ; those at one place share the "
        "mark of their mean. Yellow is best."
    )
    if several:
        caption += " The colour is the difference from the pair's mean."
    return canvas.finish(axes, name, caption, by_pair=several)


def _maps(
    canvas: Canvas, searches: dict[str, list[str]]
) -> Iterator[tuple[pd.DataFrame, Normalize]]:
    for method in (m for m, names in searches.items() if {"t", "gamma"} <= set(names)):
        trials = _trials(canvas.findings, [method], "t", "gamma")
        if len(trials) > 1 and all(map(is_number, [*trials.x, *trials.y])):
            trials = _levelled(trials.astype({"x": float, "y": float}))
            scale = Normalize(trials.height.min(), trials.height.max())
            yield from ((rows, scale) for _, rows in trials.groupby("mode"))


def _views(canvas: Canvas, methods: list[str], parameter: str) -> Iterator[pd.DataFrame]:
    """For each group of methods: the trials by their numbers, and by their choices if any."""
    for group in canvas.groups(methods, scored=not canvas.findings.labelled):
        trials = _trials(canvas.findings, group, parameter)
        numeric = trials.x.map(is_number).astype(bool)
        if varied := trials.x[numeric].nunique() > 1:
            yield trials[numeric].astype({"x": float})
        names = trials.x.map(shown).mask(numeric & varied, "a number")
        if names.nunique() > 1:
            yield trials.assign(x=names)


def parameter_charts(canvas: Canvas) -> Iterator[Chart]:
    """Of all that each method searched. On a user's own data, of the first few of the model's."""
    findings, records = canvas.findings, canvas.findings.manifest.methods
    searches = {method: searched(records[method].space) for method in findings.studies}
    if model := findings.search.delivered:
        searches = {model.method: of_members(records[model.method].space, [model])}
    for place, (trials, scale) in enumerate(_maps(canvas, searches)):
        yield _map(canvas, trials, scale, c.numbered("t-gamma", place))
    charted = 0
    for parameter in dict.fromkeys(chain(_KNOWN, *searches.values())):
        methods = [method for method, names in searches.items() if parameter in names]
        ours = parameter.isidentifier() and any(records[method].built_in for method in methods)
        name = parameter if ours else f"parameter{charted + 1}"
        name, word = _KNOWN.get(parameter, (name, c.fitted(parameter, 3)))
        views = list(_views(canvas, methods, parameter))
        for place, trials in enumerate(views):
            yield _against(canvas, trials, parameter, word, c.numbered(f"against-{name}", place))
        charted += bool(views)
        if model and charted == MOST_OF_OWN_DATA:
            return
