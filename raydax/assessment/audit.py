"""What an audit's answers show of a model, as summary.json has it."""

import bisect
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import ndtri

from raydax.assessment import bounds
from raydax.assessment.draws import MOST_ROWS, AuditRecord, Audits
from raydax.assessment.estimate import Estimate, constant_answers
from raydax.assessment.intervals import Figure
from raydax.assessment.sentences import number, span
from raydax.choosing.decision import conformal_bound
from raydax.io.table import counted
from raydax.trials.grading import as_numbers
from raydax.trials.metrics import METRICS, Answers, Metric, accuracy, auc, error
from raydax.trials.pair import Pair
from raydax.trials.records import Prediction

# With more classes the AUC is too slow to simulate, unless it is the search's metric.
AUC_CLASSES = 40


@dataclass(frozen=True)
class Audit:
    """What `audit` returns: figures for the target's untaught rows, with 95% intervals.

    Attributes
    ----------
    value, low, high : float
        The search's metric and its interval. Accuracy, F1 and AUC are in percent.
    drawn, unanswered : int
        How many rows were drawn, and how many of those have no answer.
    looks : int
        1, or more once the audit has been extended.
    metrics, shares : dict
        Each metric by its name, and each class's percentage of the rows, as (value, low, high).
    at_least : float or None
        The figure that you asked about; or else one between `value` and its worse end.
    more_labels : int or None
        How many more would show `at_least`, if they go as these did. 0 if it is shown, and None
        if it is out of reach.
    incumbent : dict or None
        With an incumbent: its `figure`, the model's `gain` over it, and the `decision`, which is
        "switch", "keep" or "undecided".

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from raydax import AutoAdapter
    >>> X, y = load_iris(return_X_y=True)
    >>> model = AutoAdapter("coral", trials=1).fit(X, y, X_target=X + 2)
    >>> rows = model.ask_audit(50)
    >>> audit = model.audit(rows, y[rows], at_least=50)
    >>> audit.low <= 100 * model.score(X + 2, y) <= audit.high, audit.more_labels
    (True, 0)
    """

    value: float
    low: float
    high: float
    drawn: int
    unanswered: int
    looks: int
    metrics: dict[str, tuple[float, float, float]]
    shares: dict[str, tuple[float, float, float]]
    at_least: float | None
    more_labels: int | None
    incumbent: dict[str, Any] | None

    @classmethod
    def of(cls, summary: dict[str, Any] | None) -> "Audit":
        assert summary is not None
        found = summary["audit"]

        def figure(entry: dict[str, Any]) -> Any:
            return tuple(np.nan if entry[end] is None else entry[end] for end in Figure._fields)

        fields = {name: found.get(name) for name in cls.__annotations__}
        fields |= {k: {row["name"]: figure(row) for row in found[k]} for k in ("metrics", "shares")}
        fields |= zip(Figure._fields, figure(found), strict=True)
        return cls(**fields | {"incumbent": summary["incumbent"]})


@dataclass(frozen=True, eq=False)
class Audited:
    """A record that has answers, beside what the model has `predicted` for all the target."""

    record: AuditRecord
    pair: Pair
    classes: np.ndarray | None
    predicted: Prediction

    @cached_property
    def population(self) -> np.ndarray:
        return np.setdiff1d(np.arange(len(self.predicted.values)), self.record.taught)

    @cached_property
    def rows(self) -> np.ndarray:
        """The drawn rows' places in the `population`, with the answered ones first."""
        return self.population.searchsorted(self.record.rows)

    @cached_property
    def labels(self) -> list[Any]:
        return [self.record.answers[row] for row in self.record.rows[: len(self.record.answers)]]

    @property
    def tail(self) -> float:
        return bounds.tail_at(self.record.looks)

    @cached_property
    def seen(self) -> Answers:
        predicted = self.predicted.take(self.population[self.rows[: len(self.labels)]])
        truth = as_numbers(self.labels, self.classes)
        return Answers(truth, predicted.values, predicted.probabilities, None, self.pair.rare)

    @cached_property
    def figure(self) -> Figure:
        return self.interval(self.pair.metric)

    def interval(self, metric: Metric, beyond: int = bounds.BEYOND) -> Figure:
        predicted = self.predicted.take(self.population[self.rows[len(self.labels) :]])
        unanswered = Answers(predicted.values, predicted.values, predicted.probabilities)
        size = len(self.population)
        return bounds.metric_interval(metric, self.seen, unanswered, size, self.tail, beyond)

    def estimate(self, source: Answers) -> Estimate:
        plain = error if self.pair.regression else accuracy
        constant = plain(constant_answers(self.seen, source))
        return Estimate(self.figure, self.interval(plain), constant, "audit", measured=True)

    @cached_property
    def interval_scale(self) -> np.ndarray | None:
        """(outputs,): by what the rows' half widths are multiplied. It is split conformal: the
        ⌈0.9 (n + 1)⌉-th smallest of the n drawn rows' errors, in half widths.

        Where the answers are too few for that rank, the largest stands in, and narrows nothing.
        """
        if self.predicted.half_widths is None:
            return None
        widths = self.predicted.half_widths[self.population[self.rows[: len(self.labels)]]]
        if not widths.all():
            return None
        scores = np.abs(self.seen.predictions - self.seen.truth) / widths
        return conformal_bound(scores, len(self.rows), 1)

    def labels_until(self, shown: Callable[[int], bool]) -> int | None:
        """The fewest further labels with which something is `shown`; None if none would do."""
        left = range(1, min(len(self.population), MOST_ROWS) - len(self.rows) + 1)
        place = bisect.bisect_left(left, True, key=shown)
        return left[place] if place < len(left) else None

    def narrowing(self, more: int) -> float:
        """About what is left of an interval's reach at the next look, with so many more labels."""
        size, drawn, next_tail = len(self.population), len(self.rows), self.tail * bounds.LATER_LOOK
        variance = (1 / (drawn + more) - 1 / size) / (1 / drawn - 1 / size)
        return float(np.sqrt(variance) * ndtri(next_tail) / ndtri(self.tail))

    def goal(self) -> tuple[float | None, int | None]:
        """`Audit.at_least` and `Audit.more_labels`."""
        metric, (value, *ends), goal = self.pair.metric, self.figure, self.record.at_least
        sign, worst = metric.sign, ends[metric.sign < 0]
        if goal is None:
            middle = (value + worst) / 2
            goal = float(round(middle, 0) if metric.percent else f"{middle:.2g}")
            if not sign * worst < sign * goal < sign * value:
                return None, None
        if sign * worst >= sign * goal or not sign * value > sign * goal:
            return goal, 0 if sign * worst >= sign * goal else None

        def shown(more: int) -> bool:
            if metric is not accuracy:
                return abs(value - worst) * self.narrowing(more) <= abs(value - goal)
            size, tail = len(self.population), self.tail * bounds.LATER_LOOK
            hits = int((len(self.labels) + more) * value / 100 + 1e-9)
            return 100 * bounds.fewest(size, len(self.rows) + more, hits, tail) / size >= goal

        return goal, self.labels_until(shown)

    def metrics(self) -> Iterator[dict[str, Any]]:
        own, many = self.pair.metric, self.classes is not None and len(self.classes) > AUC_CLASSES
        for metric in (METRICS | {own.name: own}).values():
            if metric is own:
                figure = self.figure
            elif metric.regression == own.regression and not (many and metric is auc):
                figure = self.interval(
                    metric, bounds.BEYOND if metric is error else bounds.FEW_BEYOND
                )
            else:
                continue
            yield {"name": metric.name, "title": metric.title} | figure._asdict()

    def shares(self) -> Iterator[dict[str, Any]]:
        """Of the model's classes, and then of any that only the answers have."""
        if self.classes is None:
            return
        predicted, gaps = self.predicted.values[self.population], len(self.rows) - len(self.labels)
        answered = np.arange(len(self.rows)) < len(self.labels)
        found = {}
        for place, name in enumerate(dict.fromkeys([*self.classes.tolist(), *self.labels])):
            marked = np.array([label == name for label in self.labels] + [False] * gaps)
            found[name] = bounds.stratified_share(
                predicted == place, self.rows, marked, answered, self.tail
            )
        # Each class has strata of its own, so the values need not add up by themselves.
        scale = 100 / (sum(share.value for share in found.values()) or 100)
        for name, share in found.items():
            value = min(max(share.value * scale, share.low), share.high)
            yield {"name": str(name)} | share._replace(value=value)._asdict()


def audit_summary(audits: Audits, audited: Audited | None, metric: Metric) -> dict[str, Any] | None:
    """Without an audit of this model, the latest of an earlier one."""
    record = (
        audited.record if audited else next((r for r in audits.records[::-1] if r.figure), None)
    )
    if record is None:
        return None
    figure = audited.figure if audited else Figure(*np.array(record.figure, dtype=float))
    found: dict[str, Any] = figure._asdict() | {
        "model": "this" if audited else "earlier",
        "drawn": len(record.rows),
        "unanswered": len(record.rows) - len(record.answers),
        "looks": record.looks,
    }
    if audited is None:
        earlier = (
            f"The audit of {counted(len(record.rows), 'row')} was of an earlier model, whose "
            f"{metric.title} it put at {span(metric, figure)}. It says nothing of this one."
        )
        return found | {"sentences": [earlier]}
    found |= dict(zip(("at_least", "more_labels"), audited.goal(), strict=True)) | {
        "of_rows": len(audited.population),
        "other_audits": len(audits.results) - 1,
        "metrics": list(audited.metrics()),
        "shares": list(audited.shares()),
        "interval_scale": audited.interval_scale,
    }
    return found | {"sentences": list(_sentences(found, audited, metric))}


def _sentences(found: dict[str, Any], audited: Audited, metric: Metric) -> Iterator[str]:
    remaining = "remaining " if audited.record.taught else ""
    drew = f"The audit drew {found['drawn']:,} of the target's {found['of_rows']:,} {remaining}rows"
    if metric.regression:
        limit = f"if no row's error is over {bounds.WORST_ERROR:g} times the largest that it found"
    else:
        limit = "whatever the shift"
    yield f"{drew} at random. Its interval is for those {found['of_rows']:,}, and holds {limit}."
    if gaps := found["unanswered"]:
        yield (
            f"It has no answer for {counted(gaps, 'drawn row')}. The interval is wider for that: "
            "it allows for any answer there."
        )
    if (looks := found["looks"]) > 1:
        yield (
            f"It was extended after a first result. To allow for that, this look, number {looks}, "
            f"takes the interval of {100 - 200 * audited.tail:.4g}%."
        )
    if others := found["other_audits"]:
        yield (
            f"This model had {counted(others, 'other audit')} before. The guarantee does not "
            "cover picking the best of them."
        )
    if found["at_least"] is not None:
        goal = f"at {'least' if metric.sign > 0 else 'most'} {number(metric, found['at_least'])}"
        claim, more = f"that the {metric.title} is {goal}", found["more_labels"]
        if more:
            yield (
                f"To show {claim} takes about {counted(more, 'more label')}, if they go as these "
                f"did: `raydax audit RUN --ask {more}`."
            )
        else:
            yield (
                f"It shows {claim}." if more == 0 else f"More labels are unlikely to show {claim}."
            )
    if (scale := found["interval_scale"]) is not None:
        times = ", ".join(f"{factor:.2g}" for factor in scale)
        yield f"The rows' intervals, `low` to `high`, are reset to {times} times their width."
