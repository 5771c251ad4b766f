"""What all figures share: their colours, their style, their frame, and their files' content.

Margins are worked out from the labels' widths, since a layout engine would draw each figure twice.
"""

import base64
import io
import itertools
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

import matplotlib.style
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from matplotlib.textpath import text_to_path
from matplotlib.ticker import MaxNLocator

from raydax.report.findings import Findings

# Okabe and Ito's colours, with Tol's indigo in place of their yellow, which is faint on white.
BLUE, ORANGE, VERMILION = "#0072b2", "#e69f00", "#d55e00"
COLOURS = BLUE, "#56b4e9", "#009e73", "#cc79a7", "#332288", ORANGE, VERMILION
INK, MUTED, GREY, RULE = "#1b2430", "#5b6675", "#8a929c", "#e4e8ed"
SOURCE, TARGET = BLUE, ORANGE
# matplotlib's markers, with the shapes that the page draws for them in a box of 10 × 10.
MARKERS = {
    "o": "M5 .5a4.5 4.5 0 1 0 .01 0z",
    "s": "M1 1h8v8H1z",
    "^": "M5 .5l5 9H0z",
    "D": "M5 0l5 5-5 5-5-5z",
    "v": "M0 .5h10l-5 9z",
    "<": "M9.5 0v10l-9-5z",
    ">": "M.5 0v10l9-5z",
}
# Lengths are in inches.
WIDTH, HEIGHT, ROW, PAD, LINE = 5.2, 2.5, 0.24, 0.16, 0.19
LONGEST_LABEL = 1.6
MOST_LINES = 7
ORACLE_MARK = "ORACLE: target labels steered this search"
_STYLE = {
    "font.sans-serif": ["Helvetica", "Arial", "Liberation Sans", "DejaVu Sans"],
    "font.size": 9,
    "text.color": INK,
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "raydax",
    "axes.axisbelow": True,
    "axes.edgecolor": "#b9c0c9",
    "axes.labelcolor": MUTED,
    "axes.formatter.limits": (-3, 5),
    "axes.formatter.useoffset": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.spines.left": False,
    "grid.color": RULE,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "xtick.major.size": 0,
    "ytick.major.size": 0,
    "xtick.major.pad": 5,
    "ytick.major.pad": 5,
    "lines.linewidth": 1.6,
    "lines.markersize": 5,
    "lines.markeredgewidth": 0,
}


class Look(NamedTuple):
    colour: str
    marker: str

    @property
    def outline(self) -> str:
        return MARKERS[self.marker]


# Methods that are usually shown together differ in colour.
_BUILT_IN = {
    "o": ("gca1", "gca2", "gca3", "cascaded-gca2", "cascaded-gca3", "coral", "auto"),
    "s": ("sie", "sie-cc", "siss", "dip", "dip-cc", "kmm", "kmm-lm"),
    "^": ("gfk", "gfk-1nn", "gfs", "lm", "sa", "tca", "sstca"),
    "D": ("pca-joint", "pca-source", "pca-target", "dlda", "jda", "meda", "ot"),
}
_FIXED = {"none": Look(GREY, "o"), "none-1nn": Look(GREY, "s")} | {
    name: Look(colour, marker)
    for marker, names in _BUILT_IN.items()
    for name, colour in zip(names, COLOURS, strict=False)
}
_SPARE = [Look(colour, marker) for marker in "v<>" for colour in COLOURS]


def looks(methods: Iterable[str]) -> dict[str, Look]:
    """A user's own methods take the spare looks, in the order of their names."""
    own = sorted(set(methods) - _FIXED.keys())
    return _FIXED | {name: _SPARE[place % len(_SPARE)] for place, name in enumerate(own)}


@dataclass(frozen=True)
class Chart:
    """name: the file's in figures/, made of our own words only. size: in inches.

    by_pair: it has layers, by which the page can show one pair alone; see `Canvas.layer`.
    """

    name: str
    title: str
    caption: str
    svg: bytes
    size: tuple[float, float]
    by_pair: bool = False

    @property
    def data_url(self) -> str:
        return "data:image/svg+xml;base64," + base64.b64encode(self.svg).decode()

    @property
    def element(self) -> str:
        """For a page to hold inline, where its styles reach the layers."""
        return self.svg[self.svg.index(b"<svg") :].decode()


@contextmanager
def drawing() -> Iterator[None]:
    """Our style, whatever the user's matplotlibrc says. The viewer supplies missing glyphs."""
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings(action="ignore"):
        yield


def text_width(text: str, size: float = 9, weight: str = "normal") -> float:
    """With a little to spare, for a viewer that has another font."""
    font = FontProperties(size=size, weight=weight)
    return 1.06 * text_to_path.get_text_width_height_descent(text, font, False)[0] / 72


def fitted(text: object, room: float = LONGEST_LABEL, **font: Any) -> str:
    """One printable line of at most `room` inches, shortened in its middle if need be."""
    whole = "".join(c if c.isprintable() else " " for c in str(text))
    shown, half = whole, min(len(whole) // 2, 60)
    while half and (len(shown) > 121 or text_width(shown, **font) > room):
        half -= 1
        shown = f"{whole[:half]}…{whole[len(whole) - half :]}"
    return shown


def key(colour: str, marker: str = "o", **style: Any) -> Line2D:
    """A legend's handle."""
    return Line2D([], [], **{"color": colour, "marker": marker, "linestyle": "", **style})


def _legend_columns(names: Sequence[str], room: float) -> int:
    """The most columns that fit, when they are filled as matplotlib fills them."""
    widths = np.array([text_width(name) + 0.39 for name in names])
    for columns in range(len(names), 1, -1):
        if sum(column.max() for column in np.array_split(widths, columns)) <= room:
            return columns
    return 1


class Canvas:
    """Makes a search's figures; `sheet` starts one, and `finish` gives its chart."""

    def __init__(self, findings: Findings) -> None:
        self.findings = findings
        self.looks = looks(findings.manifest.methods)
        self._serial = itertools.count()

    def groups(self, methods: Iterable[str], scored: bool = False) -> Iterator[list[str]]:
        """The methods, split over as many figures as it takes for their colours to differ.

        `scored` figures show the objective, and so hold the methods of only one.
        """
        methods = list(methods)
        for alike in self.findings.by_objective(methods).values() if scored else [methods]:
            by_marker = ([m for m in alike if self.looks[m].marker == mark] for mark in MARKERS)
            yield from filter(None, [alike] if len(alike) <= MOST_LINES else by_marker)

    def layer(self, pair: int | None = None, alone: bool = False) -> str:
        """An id for an artist, which says when the page shows it.

        With no `pair`, while all are shown. With one, unless another is chosen; or if `alone`,
        only while that one is.
        """
        kind = "all" if pair is None else f"{'only' if alone else 'pair'}-{pair}"
        return f"{kind}-{next(self._serial)}"

    def style(self, method: str) -> dict[str, Any]:
        return {"color": self.looks[method].colour, "marker": self.looks[method].marker}

    def keys(self, methods: Sequence[str]) -> dict[str, Artist]:
        return {method: key(*self.looks[method]) for method in methods}

    def sheet(
        self,
        title: str,
        xlabel: str = "",
        ylabel: str = "",
        *,
        rows: Sequence[object] = (),
        legend: Mapping[str, Artist] | None = None,
        width: float = WIDTH,
        height: float | None = None,
        right: float = 0.1,
        below: float = 0.0,
    ) -> Axes:
        """The axes of a new figure. `rows` label the heights 0, 1, ... from the top down.

        `right` and `below` are further room for what the caller draws there.
        """
        labels = [fitted(row, min(LONGEST_LABEL, 0.31 * width)) for row in rows]
        names = [fitted(name, width - 2 * PAD - 0.4) for name in legend or ()]
        columns = _legend_columns(names, width - 2 * PAD)
        left = PAD + (max(map(text_width, labels)) + 0.1 if labels else 0.66)
        title_end = PAD + (0.55 if self.findings.manifest.oracle else 0.27)
        top = title_end + LINE * -(-len(names) // columns) + 0.08
        bottom = PAD + 0.2 + below + (0.2 if xlabel else 0)
        height = height or (max(ROW * len(labels), 0.8) if labels else HEIGHT)
        total = top + height + bottom
        figure = Figure(figsize=(width, total))
        inches = figure.dpi_scale_trans
        heading: dict[str, Any] = {"size": 10.5, "weight": "bold"}
        title = fitted(title, width - 2 * PAD, **heading)
        figure.text(PAD, total - PAD - 0.12, title, transform=inches, **heading)
        if self.findings.manifest.oracle:
            box = {"facecolor": "#a63603", "linewidth": 0, "pad": 3}
            place = PAD + 0.04, total - PAD - 0.39
            figure.text(*place, ORACLE_MARK, transform=inches, color="w", weight="bold", bbox=box)
        if legend:
            figure.legend(
                list(legend.values()),
                names,
                loc="upper left",
                bbox_to_anchor=(PAD / width, 1 - title_end / total),
                ncols=columns,
                frameon=False,
                borderpad=0,
                borderaxespad=0,
                handlelength=1.3,
                handletextpad=0.45,
                columnspacing=1.3,
            )
        inner = width - left - right - PAD
        axes = figure.add_axes((left / width, bottom / total, inner / width, height / total))
        axes.set(xlabel=xlabel, ylabel=ylabel)
        # Placing labels by hand spares matplotlib a measuring of every tick.
        axes.xaxis.set_label_coords(0.5, -(0.27 + below) / height)
        axes.yaxis.set_label_coords(-0.52 / inner, 0.5)
        axes.set_title("", y=1)
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_locator(MaxNLocator(7, steps=[1, 2, 5, 10]))
        if labels:
            axes.set_yticks(range(len(labels)), labels, color=INK)
            axes.set_ylim(len(labels) - 0.5, -0.5)
        axes.grid(axis="x" if labels else "y")
        return axes

    def finish(self, axes: Axes, name: str, caption: str, by_pair: bool = False) -> Chart:
        figure, content, name = axes.figure, io.BytesIO(), f"{name}.svg"
        assert isinstance(figure, Figure)
        # This marks the file as ours. It holds the name, so that a user's renamed copy is theirs.
        metadata = {"Creator": f"raydax report, figures/{name}", "Date": None}
        figure.savefig(content, format="svg", metadata=metadata)
        # matplotlib leaves out what is invisible, and cannot write it hidden.
        svg = content.getvalue().replace(b'<g id="only-', b'<g display="none" id="only-')
        width, height = figure.get_size_inches()
        return Chart(name, figure.texts[0].get_text(), caption, svg, (width, height), by_pair)


def beside_rows(axes: Axes, texts: Sequence[str]) -> None:
    """A column of figures in the right margin."""
    for row, text in enumerate(texts):
        axes.text(1.02, row, text, va="center_baseline", transform=axes.get_yaxis_transform())


def room_for(texts: Sequence[str]) -> float:
    return max(map(text_width, texts)) + 0.12


def offsets(series: Sequence[object]) -> np.ndarray:
    """Where each of several series stands within a row or a column that is 1 wide."""
    return (np.arange(len(series)) - (len(series) - 1) / 2) / (len(series) + 1)


def numbered(name: str, place: int) -> str:
    return f"{name}-{place + 1}" if place else name
