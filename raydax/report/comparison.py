"""Methods side by side: mean figures, and gains over the baselines."""

import pandas as pd

from raydax.trials.metrics import Metric

BASELINES = ("coral", "dip", "none")


def by_pair(results: pd.DataFrame, selection: str) -> pd.DataFrame:
    """The graded metric of one selection, as methods × (source, target)."""
    rows = results[(results.selection == selection) & results["mean"].notna()]
    return rows.pivot(index="method", columns=["source", "target"], values="mean")


def headline_selection(results: pd.DataFrame) -> str:
    """The selection that methods are ranked by: the ensemble, unless target labels steered."""
    return "oracle" if "objective" in results.columns else "ensemble"


def pair_gains(results: pd.DataFrame, metric: Metric) -> dict[str, pd.DataFrame]:
    """For each graded method, every method's gain over it, as methods × (source, target)."""
    table = by_pair(results, headline_selection(results))
    return {other: metric.sign * (table - table.loc[other]) for other in table.index}


def method_summary(results: pd.DataFrame, metric: Metric) -> pd.DataFrame:
    """A row for each graded method, best first by the `headline_selection`.

    Columns: `pairs`, each selection's mean over them, and `gain_over_B` for each baseline run.
    Means over different pairs don't compare, so methods with fewer pairs so far come later.
    """
    graded = results[results["mean"].notna()]
    headline = headline_selection(results)
    summary = graded.pivot_table(index="method", columns="selection", values="mean", sort=False)
    if headline not in summary.columns:
        return pd.DataFrame()
    summary.insert(0, "pairs", by_pair(results, headline).count(axis=1))
    gains = pair_gains(results, metric)
    for baseline in filter(gains.__contains__, BASELINES):
        summary[f"gain_over_{baseline}"] = gains[baseline].mean(axis=1)
    return summary.sort_values(["pairs", headline], ascending=[False, metric.sign < 0])
