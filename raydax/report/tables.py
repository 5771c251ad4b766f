"""results.csv, trials.csv, metrics.csv and scores.csv, and the methods' means and gains in them.

The files' columns are a contract.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from raydax.assessment.intervals import BLOCKS, with_interval
from raydax.choosing.outcome import Outcome
from raydax.spec.objectives import ORACLE
from raydax.store.folder import Search
from raydax.trials.metrics import METRICS, Metric
from raydax.trials.pair import Pair
from raydax.trials.records import FACTS, Prediction

STUDY_COLUMNS = ["method", "source", "target"]
RESULT_COLUMNS = [*STUDY_COLUMNS, "selection", "metric", "mean", "std", "splits"]
METRIC_COLUMNS = [*STUDY_COLUMNS, "selection", "metric", "value", "low", "high", "rows"]
SCORE_COLUMNS = [*STUDY_COLUMNS, "score", "trials", "rank_correlation", "regret"]
# The selection of the delivered model once it has learnt target labels.
TAUGHT = "taught"
# A benchmark has many studies, and each block costs a computation of every metric.
BENCHMARK_BLOCKS = 10
BASELINES = ("coral", "dip", "none")


def marked(table: pd.DataFrame, search: Search) -> pd.DataFrame:
    return table.assign(objective=ORACLE) if search.manifest.oracle else table


def _counting_labels(table: pd.DataFrame, search: Search) -> pd.DataFrame:
    """Once labels are taught, a last column says how many each row's selection has learnt."""
    if search.taught is None:
        return table
    return table.assign(labels=np.where(table.selection == TAUGHT, search.taught.count, 0))


def results_table(search: Search) -> pd.DataFrame:
    """A row for each method, pair and selection. `std` is the sample deviation over the draws."""
    rows = []
    for outcome in search.outcomes:
        pair = outcome.pair
        for name, grades in grades_by_selection(search, outcome).items():
            mean = std = np.nan
            if grades is not None:
                mean, std = grades.mean(), grades.std(ddof=1) if len(grades) > 1 else 0.0
            study = outcome.method, *pair.names
            rows.append((*study, name, pair.metric.name, mean, std, len(pair.target_rows)))
    return _counting_labels(marked(pd.DataFrame(rows, columns=RESULT_COLUMNS), search), search)


def grades_by_selection(search: Search, outcome: Outcome) -> dict[str, np.ndarray | None]:
    grades = {name: selection.grades for name, selection in outcome.selections.items()}
    if search.taught and outcome is search.delivered:
        grades[TAUGHT] = search.taught.grades
    return grades


def trials_table(search: Search) -> pd.DataFrame:
    """A row for each trial: its state, its scores, its graded metric, its time, its parameters."""
    metric = search.metric.name
    heads, scores, tails, settings = [], [], [], []
    for outcome in search.outcomes:
        study = outcome.method, *outcome.pair.names
        for number, trial in outcome.trials.items():
            value = outcome.objective_values.get(number, np.nan)
            heads.append((*study, number, trial.state, value))
            scores.append(outcome.scores.get(number, {}))
            tails.append((outcome.grades.get(number, np.nan), round(trial.seconds, 4)))
            settings.append(trial.setting)
    every = [trial for outcome in search.outcomes for trial in outcome.trials.values()]
    parts = [
        pd.DataFrame(heads, columns=[*STUDY_COLUMNS, "trial", "state", "score"]),
        pd.DataFrame(scores),
        pd.DataFrame(tails, columns=[metric, "seconds"]),
    ]
    last = pd.DataFrame(
        {
            "dim_used": pd.array([trial.dim_used for trial in every], dtype="Int64"),
            "reason": [trial.reason for trial in every],
        }
    )
    # A user's adapter may have a parameter called `method` or `score`.
    taken = {"objective", *(name for part in (*parts, last) for name in part.columns)}
    parameters = pd.DataFrame(settings, dtype=object).convert_dtypes()
    parameters = parameters.rename(columns=lambda key: f"adapter.{key}" if key in taken else key)
    return marked(pd.concat([*parts, parameters, last], axis=1), search)


def _graded(search: Search) -> Iterator[tuple[str, str, Pair, Prediction]]:
    for outcome in search.outcomes:
        if outcome.pair.truth and outcome.members:
            yield outcome.method, outcome.headline, outcome.pair, outcome.prediction()
        if (taught := search.taught) and taught.pair.truth and outcome is search.delivered:
            yield outcome.method, TAUGHT, taught.pair, taught.prediction


def _figures(pair: Pair, prediction: Prediction, blocks: int) -> Iterator[tuple]:
    draws = pair.answers(prediction)
    for metric in (METRICS | {pair.metric.name: pair.metric}).values():
        if metric.regression == pair.regression:
            first, low, high = with_interval(metric, draws[0], blocks)
            value = np.mean([first, *map(metric, draws[1:])])
            if not np.isnan(value):
                ends = np.add([low, high], value - first)
                ends = np.clip(ends, 0, 100) if metric.percent else ends
                yield metric.name, value, *ends, len(draws[0].truth)


def metrics_table(search: Search) -> pd.DataFrame:
    """A row for each graded study and metric: the mean over draws, with the first's interval."""
    blocks = BLOCKS if search.manifest.own_data else BENCHMARK_BLOCKS
    rows = [
        (method, *pair.names, selection, *figures)
        for method, selection, pair, prediction in _graded(search)
        for figures in _figures(pair, prediction, blocks)
    ]
    return _counting_labels(marked(pd.DataFrame(rows, columns=METRIC_COLUMNS), search), search)


def _judged(outcome: Outcome) -> Iterator[tuple[str, int, float, float]]:
    merits = outcome.pair.metric.sign * pd.Series(outcome.grades)
    scores = pd.DataFrame([outcome.scores[number] for number in merits.index], merits.index)
    # No score is named by a number, so 0 is free for the truth.
    correlations = pd.concat([merits.rename(0), scores], axis=1).corr("spearman", min_periods=3)[0]
    for name, values in scores.items():
        if name not in FACTS and (count := values.count()):
            yield name, count, correlations[name], merits.max() - merits[values.idxmax()]


def scores_table(search: Search) -> pd.DataFrame:
    """scores.csv: a row for each graded study and score.

    rank_correlation: Spearman's with the truth, signed so that 1 is perfect for errors too.
    regret: how far the trial with the top score falls short of the study's best trial.
    """
    rows = [
        (outcome.method, *outcome.pair.names, *row)
        for outcome in search.outcomes
        if outcome.grades
        for row in _judged(outcome)
    ]
    return marked(pd.DataFrame(rows, columns=SCORE_COLUMNS), search)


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
