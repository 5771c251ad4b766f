"""Methods side by side: mean figures, and gains over the baselines."""

import math

import pandas as pd

BASELINES = ("coral", "dip", "none")


def by_pair(results: pd.DataFrame, selection: str) -> pd.DataFrame:
    """The graded metric of one selection, as methods × (source, target)."""
    rows = results[(results.selection == selection) & results["mean"].notna()]
    return rows.pivot(index="method", columns=["source", "target"], values="mean")


def paired_gains(results: pd.DataFrame, selection: str, method: str, baseline: str) -> pd.Series:
    """How much better `method` is than `baseline`, on each pair that both have.

    Positive is better: more points of accuracy, or less error.
    """
    table = by_pair(results, selection)
    if method not in table.index or baseline not in table.index:
        return pd.Series(dtype=float)
    sign = -1 if (results.metric == "error").any() else 1
    return (sign * (table.loc[method] - table.loc[baseline])).dropna()


def headline_selection(results: pd.DataFrame) -> str:
    """The selection that methods are ranked by: the ensemble, unless target labels steered."""
    return "oracle" if "objective" in results.columns else "ensemble"


def metric_format(results: pd.DataFrame) -> str:
    """Accuracies have one decimal; errors are in the user's unit, and keep three digits."""
    errors = results.loc[results.metric == "error", "mean"].dropna()
    typical = errors.median() if len(errors) else 10
    if typical and not 1e-4 <= typical < 1e7:
        return ".2e"
    return f".{max(0, 2 - math.floor(math.log10(typical or 1)))}f"


def method_summary(results: pd.DataFrame) -> pd.DataFrame:
    """A row for each graded method, best first by the `headline_selection`.

    Columns: `pairs`, each selection's mean over them, and `gain_over_B` for each baseline run.
    Means over different pairs don't compare, so methods with fewer pairs so far come later.
    """
    graded = results[results["mean"].notna()]
    headline = headline_selection(results)
    summary = graded.pivot_table(index="method", columns="selection", values="mean", sort=False)
    if headline not in summary.columns:
        return pd.DataFrame()
    table = by_pair(results, headline)
    sign = -1 if (results.metric == "error").any() else 1
    summary.insert(0, "pairs", table.count(axis=1))
    for baseline in BASELINES:
        if baseline in table.index:
            summary[f"gain_over_{baseline}"] = (sign * (table - table.loc[baseline])).mean(axis=1)
    return summary.sort_values(["pairs", headline], ascending=[False, sign < 0])
