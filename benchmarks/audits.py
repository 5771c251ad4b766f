"""How often an audit's intervals hold the truth, how wide they are, and when it says to switch.

It reads the trials that records.py has kept. A task with no more rows than labels is left out.
"""

import argparse
import functools
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from records import CACHE, REAL, Record, recorded
from scipy.stats import binomtest

from raydax.assessment import bounds
from raydax.assessment.audit import Audited
from raydax.assessment.draws import NO_AUDITS
from raydax.assessment.intervals import Figure
from raydax.trials.metrics import METRICS, Answers

LABELS, FOR_ROWS = (20, 50, 100), 30


@functools.cache
def clopper_pearson(hits: int, count: int) -> float:
    low, high = binomtest(hits, count).proportion_ci()
    return 100 * (high - low)


def holds(figure: Figure, truth: float) -> bool:
    return figure.low - 1e-9 <= truth <= figure.high + 1e-9


def measured(record: Record, options: argparse.Namespace) -> Iterator[tuple[str, int, float]]:
    """(what, labels, value), for each draw."""
    pair, said, truth = record.pair, record.outcome.prediction().take(0), record.truth
    whole, metric = Answers(truth, said.values, said.probabilities, None, pair.rare), pair.metric
    classes = None if pair.regression else np.arange(len(pair.classes))
    true, labels = metric(whole), truth.tolist()
    others = [trial.predictions[0] for trial in record.complete]
    others = [other for other in others if bounds.disputed(said.values, other).any()]
    leads = [metric.sign * (metric(Answers(truth, other)) - true) for other in others]
    # The hardest incumbent to keep: of the trials that are no worse, the nearest to a tie.
    no_worse = [place for place in np.argsort(leads) if leads[place] >= 0]
    for number in record.outcome.baselines.values() if classes is not None else ():
        ours, theirs = said.values == truth, record.outcome.trials[number].predictions[0] == truth
        if (ours != theirs).any():
            yield "disputes won against plain models", 0, ours[ours != theirs].mean()

    def audits(count: int) -> Iterator[Audited]:
        for seed in range(options.draws if count < len(truth) else 0):
            drawn, rows = NO_AUDITS.drawing(count, seed, len(truth), [], 0)
            answers = {"answers": {row: labels[row] for row in rows}}
            yield Audited(drawn.open.model_copy(update=answers), pair, classes, said)

    for audit in audits(FOR_ROWS) if pair.regression else ():
        errors = np.abs(said.values - truth) / said.half_widths
        yield "row intervals hold, before", FOR_ROWS, np.mean(errors <= 1)
        rest = np.delete(errors, audit.rows, axis=0)
        yield "row intervals hold", FOR_ROWS, np.mean(rest <= audit.interval_scale)
    for count in LABELS:
        for draw, audit in enumerate(audits(count)):
            width, hit = (
                audit.figure.high - audit.figure.low,
                audit.seen.truth == audit.seen.predictions,
            )
            yield f"{metric.name} holds", count, holds(audit.figure, true)
            yield f"{metric.name} width", count, width / (true if pair.regression else 1)
            if no_worse:
                models = said.values, others[no_worse[0]]
                gain = bounds.gain_interval(
                    metric, models, audit.rows, audit.seen.truth, audit.tail
                )
                yield f"{metric.name}: wrong switch", count, gain.low > 0
            if classes is not None:
                usual = clopper_pearson(int(hit.sum()), count)
                yield "Clopper-Pearson width", count, usual
                yield "wider than Clopper-Pearson", count, width > usual
            if draw >= options.slow_draws:
                continue
            for found in audit.metrics():
                if (other := METRICS[found["name"]]) is not metric and np.isfinite(other(whole)):
                    figure = Figure(found["value"], found["low"], found["high"])
                    yield (
                        f"{other.name} holds",
                        count,
                        holds(figure, other(whole)) or np.isnan(figure.value),
                    )
                    yield f"{other.name} width", count, figure.high - figure.low
            for found in audit.shares():
                marked = truth == int(found.pop("name"))
                alone = bounds.exact_share(
                    len(truth), count, int(marked[audit.rows].sum()), 0, audit.tail
                )
                yield "shares hold", count, holds(Figure(**found), 100 * marked.mean())
                yield "shares width", count, found["high"] - found["low"]
                yield "shares width, unstratified", count, alone.high - alone.low
            if classes is not None:
                sure = said.probabilities.max(axis=1)
                _, low, high = bounds.stratified_share(
                    sure > np.quantile(sure, 0.25),
                    audit.rows,
                    hit,
                    np.ones(count, bool),
                    audit.tail,
                )
                yield "stratified accuracy, width over ours", count, (high - low) / width
                yield "stratified accuracy, wider than Clopper-Pearson", count, high - low > usual


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cache", type=Path, default=CACHE)
    parser.add_argument("--families", default=",".join(REAL))
    parser.add_argument("--draws", type=int, default=200)
    parser.add_argument("--slow-draws", type=int, default=1, help="for other metrics, and shares")
    options = parser.parse_args()
    tasks = []
    for family in options.families.split(","):
        for record in recorded(options.cache, family):
            draws = pd.DataFrame(measured(record, options), columns=["what", "labels", "value"])
            means = (
                draws.astype({"value": float}).groupby(["what", "labels"], as_index=False).mean()
            )
            tasks.append(means.assign(family=family, set=record.set))
    table = pd.concat(tasks)
    print(
        table.groupby(["what", "labels"])
        .value.agg(["size", "mean", "min", "max"])
        .round(3)
        .to_string()
    )
    by_set = table[table.what.str.startswith("row intervals")].groupby(["set", "what"]).value.mean()
    print(by_set.unstack().round(3).to_string())
    widths = table[
        table.what.isin(["accuracy width", "Clopper-Pearson width"]) & (table.labels == 100)
    ]
    print(widths.groupby(["family", "what"]).value.mean().unstack().round(1).to_string())


if __name__ == "__main__":
    main()
