"""How well the estimate, the verdict and the alarms do, on the trials that records.py keeps.

`learn-estimate` fits the estimate's weights on all sets, and writes raydax/spec/learnt.json.
`verdict` judges each set by weights that were fitted without it.
"""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import optimize

from benchmarks.page import Folders, of_rows, shown
from benchmarks.records import FIELD, KINDS, MORE, REAL, Record, recorded, write
from raydax.assessment import level
from raydax.assessment.estimate import Taught, estimate
from raydax.assessment.signs import Signs, first_draw, signs_of
from raydax.assessment.verdict import Case as Judged
from raydax.choosing.decision import decide
from raydax.features.encoders import Numbers
from raydax.features.encoding import TableEncoder
from raydax.model.columns import Sample
from raydax.model.drift import drift, remembered
from raydax.model.unfamiliar import strangers, territory, unfamiliar
from raydax.spec.learnt import FILE
from raydax.teaching.committee import Committee
from raydax.teaching.posterior import Posterior
from raydax.trials.metrics import METRICS, Answers, Metric, accuracy, error
from raydax.trials.records import Prediction
from raydax.trials.shift import lies_among

# The shares of tasks left below and above the interval: to promise too much is the worse mistake.
# For quantities, a rule that differs unseen is beyond any useful interval.
TAILS = {False: (0.04, 0.06), True: (0.1, 0.06)}
# Bounds on the weights below and above. Whatever the records say, the interval widens with the
# shift, and with unknown cells, which they do not keep.
_SHIFT = [(0.03, 0.03), (0.15, 0.15), (0, None), (0.05, 0.05), (0.1, None)]
WIDTHS = {
    False: ([*_SHIFT, (0.3, 0.3), (0.1, None), (0, 0)], [*_SHIFT, (0, 0), (0.5, None), (0, None)]),
    True: (
        [(0.05, 0.2), (0.5, None), (1, 1), (0, 0)],
        [(0.05, 0.2), (0.3, None), (0, 0), (1, 1.5)],
    ),
}
# The families on which other metrics, labels and false alarms are judged too.
WHOLE = FIELD, MORE, "office", "reviews", "no-shift", "harmful", "tables", "regression"
OTHER_METRICS = {"balanced-accuracy": "Balanced accuracy", "f1": "F1", "auc": "AUC"}
# More of the source's accuracy would promise too much on the hardest tasks.
MIDDLE = {False: (0, 0.25), True: (None, 0)}


@dataclass
class Case:
    record: Record
    signs: Signs
    predicted: Prediction
    marks: np.ndarray

    @classmethod
    def of(cls, record: Record) -> "Case":
        task = record.task
        known = territory(task.source, task.labels, task.target)
        marks, strange = unfamiliar(task.target, known), strangers(task.target, known).mean()
        signs = signs_of(record.outcome, among=lies_among(task.source, task.target))
        signs = replace(signs, unfamiliar=marks.mean(), strangers=strange)
        return cls(record, signs, first_draw(record.outcome.prediction()), marks)

    @property
    def regression(self) -> bool:
        return self.record.pair.regression

    def answers(self, predicted: Prediction) -> Answers:
        rare = self.record.pair.rare
        return Answers(self.record.truth, predicted.values, predicted.probabilities, None, rare)

    def taught(self, count: int) -> tuple[Prediction, Taught]:
        record, classes = self.record, self.record.pair.classes
        committee = Committee(record.outcome, record.task, record.task.target)
        rows = Posterior(committee, {}).ask(
            count, None if classes is None else np.flatnonzero(record.truth >= 0)
        )
        labels = record.truth[rows] if classes is None else classes[record.truth[rows]]
        posterior = Posterior(committee, dict(zip(rows.tolist(), labels.tolist(), strict=True)))
        return posterior.predict(committee.sample), Taught(
            posterior.rows, posterior.truth, posterior.left_out
        )

    def under(self, metric: Metric) -> Prediction:
        """The same members' predictions, decided as under that metric."""
        if not metric.moves_decision:
            return self.predicted
        members, pair = self.record.outcome.members, self.record.pair
        committee = [trial for trial in self.record.trials.values() if trial.complete]
        decision = decide(members, committee, replace(pair, metric_name=metric.name))
        return first_draw(decision.of_trials(members))


def quantile_fit(
    X: np.ndarray, y: np.ndarray, mass: np.ndarray, share: float, bounds: list
) -> tuple:
    """The b within `bounds` that leaves `share` of y under X·b, by a linear programme."""
    costs = np.r_[np.zeros(X.shape[1]), share * mass, (1 - share) * mass]
    sums = np.hstack([X, np.eye(len(y)), -np.eye(len(y))])
    found = optimize.linprog(costs, A_eq=sums, b_eq=y, bounds=bounds + [(0, None)] * 2 * len(y))
    return tuple(found.x[: X.shape[1]].round(2).tolist())


def fitted(cases: list[Case]) -> level.Weights:
    """A set counts as the square root of its number of tasks."""
    regression, sizes = cases[0].regression, Counter(case.record.set for case in cases)
    mass = np.array([sizes[case.record.set] ** -0.5 for case in cases])
    terms = [level.terms_of(case.signs, case.predicted) for case in cases]
    answers = [case.answers(case.predicted) for case in cases]
    truth = [error(a) if regression else accuracy(a) / 100 for a in answers]
    gaps = np.array([level.to_level(t, regression) for t in truth]) - [t.start for t in terms]
    moves, widths = np.array([[t.move] for t in terms]), np.array([t.widths for t in terms])
    (middle,) = quantile_fit(moves, gaps, mass, 0.5, [MIDDLE[regression]])
    misses, noise = gaps - moves[:, 0] * middle, np.array([t.noise for t in terms])
    beyond_chance = np.sign(misses) * np.sqrt(np.maximum(misses**2 - noise**2, 0))
    below, above = (
        quantile_fit(widths, side * beyond_chance, mass, 1 - tail, bounds)
        for side, tail, bounds in zip((-1, 1), TAILS[regression], WIDTHS[regression], strict=True)
    )
    return level.Weights(middle, below, above)


def judged(
    case: Case, metric: Metric, weights: level.Weights, labels: int = 0, teach: bool = False
) -> dict:
    """With `labels` on random rows, which only grade; or on those that it asks for, taught."""
    record = case.record
    predicted, taught = case.taught(labels) if teach else (case.under(metric), None)
    answers = case.answers(predicted)
    rows = np.random.default_rng(0).permutation(len(answers.truth))[:labels]
    graded = answers.take(rows) if labels and not teach else None
    found = estimate(metric, case.signs, predicted, graded, taught, weights)
    names = [] if case.regression else [str(name) for name in record.pair.classes]
    truth, (value, low, high) = metric(answers), found.figure
    # Errors come in each task's own units, so they are taken relative to the true one.
    unit = truth / 100 if metric.regression and metric.sign < 0 else 1
    return {
        "family": record.family,
        "metric": metric.name,
        "labels": labels,
        "taught": teach,
        "grade": record.grade(predicted.values),
        "miss": abs(value - truth) / unit,
        "holds": 100.0 * (low - 1e-9 <= truth <= high + 1e-9),
        "width": (high - low) / unit,
        "verdict": Judged(metric, found, case.signs, predicted.values, names, labels).verdict,
    }


def estimates(cases: list[Case]) -> pd.DataFrame:
    rows = []
    for regression in (False, True):
        kind = [case for case in cases if case.regression == regression]
        metrics = [metric for metric in METRICS.values() if metric.regression == regression]
        for name in sorted({case.record.set for case in kind}):
            weights = fitted([case for case in kind if case.record.set != name])
            for case in (case for case in kind if case.record.set == name):
                rows.append(judged(case, metrics[0], weights))
                if case.record.family not in WHOLE:
                    continue
                rows += [judged(case, m, weights) for m in metrics if m.name in OTHER_METRICS]
                rows.append(judged(case, metrics[0], weights, 10))
                rows.append(judged(case, metrics[0], weights, 10, teach=True))
    return pd.DataFrame(rows)


def false_alarms(record: Record) -> tuple[float, float]:
    """In percent, with no shift: 30 new rows that draw a warning, and rows marked unfamiliar."""
    source, rng = record.task.source, np.random.default_rng(0)
    encoder = TableEncoder(tuple(Numbers(f"x{i}") for i in range(source.shape[1])))
    seen, fresh = np.array_split(rng.permutation(record.task.target), 2)
    known = remembered(source, record.task.labels, seen, Sample.of(seen, encoder, {}))
    one, other = np.array_split(rng.permutation(len(source)), 2)
    halves = territory(source[one], record.task.labels[one], source[other])
    warned = bool(drift(fresh[:30], {}, encoder, known))
    return 100.0 * warned, 100 * unfamiliar(source[other], halves).mean()


def checks(cases: list[Case]) -> pd.DataFrame:
    inside = [
        np.mean(np.abs(case.predicted.values - case.record.truth) <= case.predicted.half_widths)
        for case in cases
        if case.regression and case.record.family in REAL
    ]
    strange = [(case.marks, case.record.truth < 0) for case in cases if not case.regression]
    found = [marks[unknown].mean() for marks, unknown in strange if unknown.mean() > 0.02]
    alarms = [false_alarms(case.record) for case in cases if case.record.family in WHOLE]
    warned, marked = np.array(alarms).T
    shares = {
        "Quantities that lie inside their row's 90% interval": 100 * np.array(inside),
        "Rows of a class that the source lacks, marked `unfamiliar`": 100 * np.array(found),
        "With no shift: rows marked `unfamiliar`": marked,
        "With no shift: files of 30 rows that draw a warning of drift": warned,
    }
    rows = {name: (len(values), values.mean()) for name, values in shares.items()}
    return of_rows(rows, "Check", "Tasks", "Mean (%)")


def verdict(folders: Folders) -> Iterator[pd.DataFrame]:
    cases = list(map(Case.of, recorded(folders.records)))
    table = estimates(cases)
    free, whole, real = table.labels == 0, table.family.isin(WHOLE), table.family.isin(REAL)
    parts = {}
    for metric, title in (("accuracy", "Accuracy"), ("error", "Mean error")):
        own = table.metric == metric
        parts[f"{title}, on all real tasks"] = own & free & real
        parts[f"{title}, on whole targets"] = own & free & whole
        parts[f"{title}, given ten random labels"] = own & ~free & ~table.taught
        parts[f"{title}, after teaching ten"] = own & table.taught
    parts |= {title: table.metric == name for name, title in OTHER_METRICS.items()}
    rows = {
        n: (p.sum(), *table.loc[p, ["miss", "holds", "width"]].mean()) for n, p in parts.items()
    }
    yield of_rows(rows, "Estimate of", "Tasks", "Mean miss", "Interval holds (%)", "Mean width")
    graded = table[free & (table.metric == "accuracy")]
    names = ["Up to 65", "65 to 80", "80 to 90", "Over 90"]
    counts = pd.crosstab(pd.cut(graded.grade, [-1, 65, 80, 90, 100], labels=names), graded.verdict)
    yield shown(
        counts[["good", "check", "poor"]].rename(columns="`{}`".format), "True accuracy (%)"
    )
    yield checks(cases)


def learn_estimate(folders: Folders) -> None:
    cases, learnt = list(map(Case.of, recorded(folders.records))), json.loads(FILE.read_bytes())
    for regression, kind in zip((False, True), KINDS, strict=True):
        weights = fitted([case for case in cases if case.regression == regression])
        learnt[kind]["estimate"] = weights._asdict()
    write(learnt)
