"""The model in use today beside raydax's, as summary.json has it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from raydax.assessment import bounds
from raydax.assessment.audit import Audited
from raydax.assessment.draws import MOST_ROWS
from raydax.assessment.estimate import Estimate
from raydax.assessment.graded import against_not_adapting
from raydax.assessment.intervals import Figure
from raydax.assessment.sentences import number, span
from raydax.data.dataset import Domain
from raydax.data.own import OwnData
from raydax.io.table import counted
from raydax.model.model import Model
from raydax.trials.grading import as_numbers
from raydax.trials.metrics import Answers, Metric, accuracy
from raydax.trials.pair import Pair

SWITCH, KEEP, UNDECIDED = "switch", "keep", "undecided"
# Without labels, the share of their disputes that raydax's model is guessed to win.
GUESSED_WINS = 0.6
# So many disputed rows tell two models apart, if one of them wins three in four.
TELLING_ROWS = 20


@dataclass(frozen=True, eq=False)
class Rivals:
    """ours: class numbers or outputs for all the target's rows. given: the incumbent's labels."""

    pair: Pair
    classes: np.ndarray | None
    ours: np.ndarray
    given: np.ndarray

    @property
    def metric(self) -> Metric:
        """The incumbent has no probabilities."""
        return accuracy if self.pair.metric.reads_probabilities else self.pair.metric

    @cached_property
    def _all_classes(self) -> np.ndarray | None:
        """The incumbent may know a class that the source lacks."""
        if self.classes is None:
            return None
        return np.array([*dict.fromkeys([*self.classes.tolist(), *self.given.tolist()])], object)

    @cached_property
    def theirs(self) -> np.ndarray:
        return as_numbers(self.given.tolist(), self._all_classes)

    def answers(self, truth: np.ndarray, predicted: np.ndarray) -> Answers:
        if self._all_classes is None:
            return Answers(truth, predicted)
        # Only their width is read, so they take no room.
        probabilities = np.broadcast_to(0.0, (len(predicted), len(self._all_classes)))
        return Answers(truth, predicted, probabilities, None, self.pair.rare)

    def audited(self, audit: Audited) -> tuple[Figure, Figure]:
        """The incumbent's figure, and our gain over it."""
        models = self.ours[audit.population], self.theirs[audit.population]
        truth, predicted = as_numbers(audit.labels, self._all_classes), models[1][audit.rows]
        seen, gaps = self.answers(truth, predicted[: len(truth)]), predicted[len(truth) :]
        size, tail, unanswered = len(audit.population), audit.tail, self.answers(gaps, gaps)
        return (
            bounds.metric_interval(self.metric, seen, unanswered, size, tail),
            bounds.gain_interval(self.metric, models, audit.rows, truth, tail, self.answers),
        )

    def graded(self, target: Domain, rows: np.ndarray) -> tuple[Figure, Figure]:
        assert target.labels is not None
        truth = as_numbers(target.labels[rows].tolist(), self._all_classes)
        ours, theirs = (
            self.answers(truth, predicted[rows]) for predicted in (self.ours, self.theirs)
        )
        figure, gain = against_not_adapting(self.metric, ours, [theirs]).values()
        assert figure is not None
        assert gain is not None
        return figure, gain

    def guessed(self, own: Figure) -> tuple[Figure, Figure]:
        """From our `own` figure. The gain's ends are where one model wins every dispute."""
        metric, ours, theirs = self.metric, self.ours, self.theirs
        high, low = (
            metric.sign * (metric(self.answers(truth, ours)) - metric(self.answers(truth, theirs)))
            for truth in (ours, theirs)
        )
        gain = Figure(GUESSED_WINS * high + (1 - GUESSED_WINS) * low, low, high)
        value = own.value - metric.sign * gain.value
        shifts = -metric.sign * (np.array([high, low])[:: metric.sign] - gain.value)
        ends = value + np.hypot(np.array(own[1:]) - own.value, shifts) * [-1, 1]
        best = metric.sign * metric(self.answers(self.ours, self.ours))
        figure = metric.sign * np.fmin(metric.sign * np.r_[value, ends], best)
        return Figure(*(figure.clip(0) if metric.percent else figure)), gain


def disagreements(model: Model, own: OwnData, pair: Pair) -> pd.DataFrame:
    """disagreements.csv. Quantities come with the farthest apart first."""
    assert own.incumbent is not None
    ours = model.ensemble.predict(own.dataset.domains["target"].features).values
    theirs = Rivals(pair, model.classes, ours, own.incumbent).theirs
    rows = np.flatnonzero(bounds.disputed(ours, theirs))
    if pair.regression:
        rows = rows[np.argsort(-np.linalg.norm(ours - theirs, axis=1)[rows], kind="stable")]
    columns = {"row": rows + 1} | ({} if own.ids is None else {"id": own.ids[rows]})
    columns |= model.by_output("prediction", ours[rows])
    given = own.incumbent[rows]
    as_ours = model.by_output("incumbent", given) if pair.regression else {"incumbent": given}
    return pd.DataFrame(columns | as_ours)


def compared(
    rivals: Rivals,
    estimate: Estimate,
    audit: Audited | None,
    target: Domain,
    graded: np.ndarray,
    taught: int,
) -> dict[str, Any]:
    """`graded`: the rows that have a label in the target's file, and are not of the `taught`."""
    metric, apart = rivals.metric, bounds.disputed(rivals.ours, rivals.theirs)
    own = estimate.figure if metric is rivals.pair.metric else estimate.plain
    more = min(round(TELLING_ROWS / (apart.mean() or 1)), len(apart) - taught, MOST_ROWS) or None
    if audit:
        figure, gain = rivals.audited(audit)
        reach = gain.value - gain.low if gain.value > 0 else gain.high - gain.value
        left = len(audit.population) - len(audit.rows)
        if gain.value or not more or more <= len(audit.rows):
            more = audit.labels_until(lambda n: reach * audit.narrowing(n) <= abs(gain.value))
        else:  # too few disputes were drawn to lean either way
            more = min(more - len(audit.rows), left) or None
    elif estimate.measured and len(graded) > 1:
        figure, gain = rivals.graded(target, graded)
        more = None if len(graded) == len(apart) else more
    else:
        figure, gain = rivals.guessed(own)
    decision = UNDECIDED
    if estimate.measured and gain.low > 0:
        decision = SWITCH
    elif not apart.any() or (estimate.measured and gain.high < 0) or (audit and gain.high == 0):
        decision = KEEP
    distance = None
    if metric.regression:
        distance = np.linalg.norm(rivals.ours - rivals.theirs, axis=1).mean()
    found: dict[str, Any] = {
        "metric": metric.name,
        "ours": own,
        "figure": figure,
        "gain": gain,
        "disagreement": {"rows": apart.sum(), "share": apart.mean(), "distance": distance},
        "decision": decision,
        "more_labels": more if decision == UNDECIDED else 0,
    }
    return found | {"sentences": [_advice(found), _comparison(found, metric, estimate.measured)]}


def _advice(found: dict[str, Any]) -> str:
    if found["decision"] == SWITCH:
        return "Switch: this model is better than the incumbent."
    if found["decision"] == KEEP:
        return "Keep the incumbent: this model is no better."
    if (more := found["more_labels"]) is None:
        return "The labels cannot tell this model from the incumbent, which can stay."
    return (
        f"It is open whether to switch from the incumbent. About {counted(more, 'more label')} "
        f"would tell: `raydax audit RUN --ask {more}`."
    )


def _comparison(found: dict[str, Any], metric: Metric, measured: bool) -> str:
    figure, gain, apart = found["figure"], found["gain"], found["disagreement"]
    differ = f"They disagree on {counted(apart['rows'], 'row')} ({apart['share']:.0%})"
    if metric.regression:
        differ = f"Their predictions are {number(metric, apart['distance'])} apart on average"
    value, low, high = (f"{end:+z.1f}" if metric.percent else f"{end:+z.3g}" for end in gain)
    theirs = f"{number(metric, figure.value)} ({span(metric, figure)})"
    if measured:
        return (
            f"{differ}. The incumbent's {metric.title} is {theirs}. Compared row by row, this "
            f"model's gain is {value} (95% interval {low} to {high}), in {metric.gain_unit}."
        )
    return (
        f"{differ}, so this model's gain is between {low} and {high}, in {metric.gain_unit}. As a "
        f"guess, the incumbent's {metric.title} is {theirs}."
    )
