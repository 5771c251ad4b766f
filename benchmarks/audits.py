"""How often an audit's intervals hold the truth, how wide they are, and when it says to switch.

It reads the trials that records.py has kept. A task with no more rows than labels is left out.
"""

import functools
import itertools
from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.stats import binomtest

from benchmarks.page import Folders, shown
from benchmarks.records import FIELD, MORE, Record, recorded
from raydax.assessment import bounds
from raydax.assessment.audit import Audited
from raydax.assessment.draws import NO_AUDITS
from raydax.assessment.intervals import Figure
from raydax.trials.metrics import Answers

LABELS, DRAWS, FAMILIES = (20, 50, 100), 200, (FIELD, MORE, "narrow")
OTHER_METRICS = {"balanced-accuracy": "balanced accuracy", "f1": "F1", "auc": "AUC"}


@functools.cache
def clopper_pearson(hits: int, count: int) -> float:
    low, high = binomtest(hits, count).proportion_ci()
    return 100 * (high - low)


def holds(figure: Figure, truth: float) -> bool:
    return figure.low - 1e-9 <= truth <= figure.high + 1e-9


def measured(record: Record) -> Iterator[tuple[str, int, float]]:
    """(what, labels, value), for each draw."""
    pair, said, truth = record.pair, record.outcome.prediction().take(0), record.truth
    whole, metric = Answers(truth, said.values, said.probabilities, None, pair.rare), pair.metric
    classes = None if pair.regression else np.arange(len(pair.classes))
    true, labels, name = metric(whole), truth.tolist(), metric.title.capitalize()
    others = [trial.predictions[0] for trial in record.complete]
    others = [other for other in others if bounds.disputed(said.values, other).any()]
    leads = [metric.sign * (metric(Answers(truth, other)) - true) for other in others]
    # The hardest incumbent to keep: of the trials that are no worse, the nearest to a tie.
    no_worse = [place for place in np.argsort(leads) if leads[place] >= 0]
    counts = (count for count in LABELS if count < len(truth))
    for count, seed in itertools.product(counts, range(DRAWS)):
        drawn, rows = NO_AUDITS.drawing(count, seed, len(truth), [], 0)
        answers = {"answers": {row: labels[row] for row in rows}}
        audit = Audited(drawn.open.model_copy(update=answers), pair, classes, said)
        width = audit.figure.high - audit.figure.low
        yield f"{name}: the interval holds (%)", count, 100 * holds(audit.figure, true)
        if no_worse:
            models = said.values, others[no_worse[0]]
            gain = bounds.gain_interval(metric, models, audit.rows, audit.seen.truth, audit.tail)
            yield "A wrong advice to switch (%)", count, 100 * (gain.low > 0)
        if pair.regression:
            yield f"{name}: its width (% of the error)", count, 100 * width / true
            errors = np.delete(np.abs(said.values - truth) / said.half_widths, audit.rows, axis=0)
            inside = 100 * np.mean(errors <= audit.interval_scale)
            yield "Other rows inside their 90% intervals (%)", count, inside
            continue
        hits = int(np.sum(audit.seen.truth == audit.seen.predictions))
        yield f"{name}: its width (points)", count, width
        yield f"{name}: the textbook width (points)", count, clopper_pearson(hits, count)
        for found in () if seed else audit.metrics():
            if title := OTHER_METRICS.get(found["name"]):
                yield f"The width for {title}", count, found["high"] - found["low"]


def audits(folders: Folders) -> Iterator[pd.DataFrame]:
    rows = (
        (task, *row)
        for task, record in enumerate(recorded(folders.records, *FAMILIES))
        for row in measured(record)
    )
    draws = pd.DataFrame(rows, columns=["task", "what", "labels", "value"])
    tasks = draws.groupby(["what", "labels", "task"]).value.mean().groupby(["what", "labels"])
    table = shown(tasks.mean().unstack(), "By labels")
    for word, worst in (("holds", tasks.min()), ("wrong", tasks.max())):
        marked = table.index.str.contains(word)
        table[marked] += "; worst " + shown(worst.unstack(), "")[marked]
    yield table
