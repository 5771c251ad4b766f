"""Figures as text, the same in the terminal and on every page."""

import functools
from collections.abc import Callable, Mapping
from typing import Any

import jinja2
import pandas as pd

from raydax import __version__
from raydax.io.table import counted
from raydax.trials.metrics import Metric

ORACLE_NOTICE = "Target labels steered this search, so none of its figures is label-free."
UNFINISHED_NOTICE = "The search has not finished. The same command goes on with it."
NO_SUMMARY = (
    "summary.json is missing or was edited. The search's command restores it; if not, an earlier "
    "raydax began the search, and a verdict takes a new one with another --out."
)


def shown(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if 1e4 <= abs(value) < 1e12 else f"{value:.4g}"
    return str(value)


def rounded(value: float) -> str:
    """Three digits, in the form that the verdict's sentences have."""
    return f"{float(f'{value:.3g}'):,.10g}".replace("-", "−")


def amount(value: float | None, metric: Metric) -> str:
    if value is None or pd.isna(value):
        return "–"
    return f"{value:.1f}%" if metric.percent else rounded(value)


def span(figure: Mapping[str, Any], metric: Metric) -> str:
    """From a figure's `low` to its `high`; empty if there are too few rows for an interval."""
    if pd.isna(figure["low"]):
        return ""
    return f"{amount(figure['low'], metric)} to {amount(figure['high'], metric)}"


def basis(estimate: Mapping[str, Any]) -> str:
    """What summary.json's `estimate` rests on, and its interval's level."""
    level = estimate.get("level", 0.9)
    rests = "audit" if estimate["basis"] == "audit" else "labels" if level > 0.9 else "guess"
    return f"{rests}, {level:.0%}"


def duration(seconds: float) -> str:
    for unit, length in (("h", 3600), ("min", 60), ("s", 1)):
        if seconds >= length:
            return f"{seconds / length:.1f} {unit}"
    return f"{1000 * seconds:.0f} ms"


def capitalised(text: str) -> str:
    """Unlike `str.capitalize`, this leaves the rest alone, as in "macro F1"."""
    return text[:1].upper() + text[1:]


@functools.cache  # so that the templates are compiled once for all targets
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("raydax.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    for function in (shown, rounded, basis, duration, capitalised, counted):
        environment.filters[function.__name__] = function
    environment.filters.update(amount=_of_the_pages_metric(amount), span=_of_the_pages_metric(span))
    environment.globals.update(version=__version__, oracle_notice=ORACLE_NOTICE)
    return environment


def _of_the_pages_metric(spell: Callable[[Any, Metric], str]) -> Callable[..., str]:
    return jinja2.pass_context(
        lambda page, value, metric=None: spell(value, metric or page["metric"])
    )


def render(template: str, metric: Metric | None, **context: Any) -> str:
    """A page, with all users' text escaped. Its figures are of `metric`, unless they name one."""
    return _environment().get_template(template).render(context, metric=metric)
