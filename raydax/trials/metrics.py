"""What predictions are judged by. A metric is one function, with its name, direction and units.

The tests hold these to scikit-learn's. Its own take a millisecond a call to check their input, and
a jackknife or a moved decision calls one hundreds of times. Its AUC and log loss also refuse a
class that the source lacks.
"""

import functools
import inspect
import pkgutil
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from raydax.errors import InputError, unknown_name
from raydax.spec.objectives import is_import_path

LEAST_PROBABILITY = 1e-7


class Answers(NamedTuple):
    """Rows to judge: class numbers (n,) or outputs (n, outputs), as true and as predicted.

    probabilities: (n, classes), where there are any. rare: the number of the source's rarest class.
    """

    truth: np.ndarray
    predictions: np.ndarray
    probabilities: np.ndarray | None = None
    weights: np.ndarray | None = None
    rare: int = 1

    def joined(self, *others: "Answers") -> "Answers":
        """With their rows after its own, and no weights."""
        fields = zip(*(answers[:3] for answers in (self, *others)), strict=True)
        arrays = [None if field[0] is None else np.concatenate(field) for field in fields]
        return Answers(*arrays, None, self.rare)  # type: ignore[arg-type, call-arg]

    def take(self, rows: np.ndarray) -> "Answers":
        return Answers(*(v[rows] if isinstance(v, np.ndarray) else v for v in self))  # type: ignore[arg-type]

    def mean(self, values: np.ndarray) -> Any:
        return np.average(values, axis=0, weights=self.weights)


@dataclass(frozen=True)
class Metric:
    """sign: 1 if higher is better, else −1. title: for people. unit: of a difference.

    reads_probabilities: whether it judges those, and not the predictions.
    moves_decision: whether probabilities and `class_weights` decide, in place of a vote.
    of_each_row: each row's own figure (n,), where the metric is their mean.
    """

    name: str
    compute: Callable[[Answers], float]
    title: str
    regression: bool = False
    sign: int = 1
    percent: bool = False
    reads_probabilities: bool = False
    moves_decision: bool = False
    of_each_row: Callable[[Answers], np.ndarray] | None = None

    @property
    def label(self) -> str:
        return self.title[0].upper() + self.title[1:] + (" (%)" if self.percent else "")

    @property
    def gain_unit(self) -> str:
        if self.percent:
            return f"points of {self.title}"
        return f"{self.title.removeprefix('mean ')} {'gained' if self.sign > 0 else 'saved'}"

    def spoken(self, figure: str) -> str:
        return f"{figure}% {self.title}" if self.percent else f"a {self.title} of {figure}"

    def __call__(self, answers: Answers) -> float:
        """NaN where the rows cannot tell, as an AUC of one class."""
        if self.reads_probabilities and answers.probabilities is None:
            return np.nan
        with np.errstate(invalid="ignore", divide="ignore"):
            if self.of_each_row:
                return float(answers.mean(self.of_each_row(answers)))
            return float(self.compute(answers)) * (100 if self.percent else 1)

    def best(self, answers: Answers) -> float:
        """What perfect predictions of these rows would get."""
        return self(_extremes(answers)[0])

    def quality(self, answers: Answers, emphasis: np.ndarray | None = None) -> float:
        """1 at best, in no unit: a percentage over 100, or else 0 for a constant prediction.

        `emphasis` (n,) weights the rows further, but not those of the constant.
        """
        weights = answers.weights
        if emphasis is not None:
            weights = emphasis if weights is None else weights * emphasis
        if self.percent:
            return float(np.nan_to_num(self.compute(answers._replace(weights=weights)), nan=0.5))
        # A metric such as a correlation has no value for a constant.
        best, constant = np.nan_to_num([self(extreme) for extreme in _extremes(answers)])
        return 1 - (self(answers._replace(weights=weights)) - best) / (
            constant - best or -self.sign
        )

    def class_weights(self, probabilities: np.ndarray, rare: int) -> np.ndarray | None:
        """w (classes,) such that predicting argmax(p·w) is expected to do best, if p is right."""
        if not self.moves_decision:
            return None
        rows, classes = probabilities.shape
        if self.reads_probabilities:  # those must decide, and not be bent to agree with a vote
            return np.ones(classes)
        if classes == 2:
            odds = np.exp(sorted(np.linspace(-5, 5, 41), key=abs))
            candidates = np.column_stack([np.ones(len(odds)), odds])
        else:
            shares = probabilities.mean(axis=0) + 1 / rows / classes
            candidates = shares ** -np.linspace(0, 1.5, 7)[:, None]
        # Each row stands once for each class that it may have, weighted by that chance.
        places, truth = np.nonzero(probabilities > 0.01 / classes)

        def expected(weights: np.ndarray) -> float:
            predictions = (probabilities * weights).argmax(axis=1)[places]
            answers = Answers(truth, predictions, None, probabilities[places, truth], rare)
            return self.sign * self(answers)

        return max(candidates, key=expected)


def _extremes(answers: Answers) -> tuple[Answers, Answers]:
    """Perfect predictions, and the best constant."""
    truth = answers.truth
    if truth.ndim == 2:
        constant = np.broadcast_to(answers.mean(truth), truth.shape)
        return answers._replace(predictions=truth), answers._replace(predictions=constant)
    classes = truth.max() + 1 if answers.probabilities is None else answers.probabilities.shape[1]
    certain = (truth[:, None] == np.arange(classes)).astype(float)
    shares = np.broadcast_to(answers.mean(certain), certain.shape)
    return (
        answers._replace(predictions=truth, probabilities=certain),
        answers._replace(predictions=shares.argmax(axis=1), probabilities=shares),
    )


METRICS: dict[str, Metric] = {}


def _metric(name: str, title: str, **facts: Any) -> Callable[[Callable[[Answers], float]], Metric]:
    return lambda compute: METRICS.setdefault(name, Metric(name, compute, title, **facts))


def _class_totals(answers: Answers) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """By class: the rows that are rightly found, that have it, and that are given it.

    The last place is for a class that the source lacks, whose number is −1.
    """
    last = 1 if answers.probabilities is None else answers.probabilities.shape[1] - 1
    size = int(max(answers.truth.max(), answers.predictions.max(), answers.rare, last)) + 2
    weights = np.ones(len(answers.truth)) if answers.weights is None else answers.weights
    truth = answers.truth.astype(int) % size
    right = weights * (answers.truth == answers.predictions)
    totals = (truth, right), (truth, weights), (answers.predictions, weights)
    found, present, given = (np.bincount(rows, part, size) for rows, part in totals)
    return found, present, given


def _hits(answers: Answers) -> np.ndarray:
    return 100.0 * (answers.predictions == answers.truth)


def _distances(answers: Answers) -> np.ndarray:
    return np.linalg.norm(answers.predictions - answers.truth, axis=1)


@_metric("accuracy", "accuracy", percent=True, of_each_row=_hits)
def accuracy(answers: Answers) -> float:
    return answers.mean(answers.predictions == answers.truth)


@_metric("balanced-accuracy", "balanced accuracy", percent=True, moves_decision=True)
def balanced_accuracy(answers: Answers) -> float:
    """The mean, over the classes that occur, of the share of their rows that is found."""
    found, present, _ = _class_totals(answers)
    return np.mean(found[present > 0] / present[present > 0])


@_metric("f1", "F1", percent=True, moves_decision=True)
def f1(answers: Answers) -> float:
    """2·found / (present + given): of the rarer of two classes, or else the mean over classes."""
    found, present, given = _class_totals(answers)
    occurs = present + given > 0
    if len(found) == 3:
        return 2 * found[answers.rare] / ((present + given)[answers.rare] or 1.0)
    return np.mean(2 * found[occurs] / (present + given)[occurs])


@_metric("auc", "AUC", percent=True, reads_probabilities=True, moves_decision=True)
def auc(answers: Answers) -> float:
    """The chance that a row of a class has more of its probability than another row; by class."""
    assert answers.probabilities is not None
    weights = np.ones(len(answers.truth)) if answers.weights is None else answers.weights
    areas = []
    for number in np.unique(answers.truth[(answers.truth >= 0) & (weights > 0)]):
        ranks = np.unique(answers.probabilities[:, number], return_inverse=True)[1]
        own = np.bincount(ranks, weights * (answers.truth == number))
        others = np.bincount(ranks, weights * (answers.truth != number))
        if others.any():
            areas.append(own @ (others.cumsum() - others / 2) / own.sum() / others.sum())
    return np.mean(areas) if areas else np.nan


@_metric("log-loss", "log loss", sign=-1, reads_probabilities=True, moves_decision=True)
def log_loss(answers: Answers) -> float:
    assert answers.probabilities is not None
    of_truth = answers.probabilities[np.arange(len(answers.truth)), answers.truth]
    return answers.mean(-np.log(np.maximum(of_truth * (answers.truth >= 0), LEAST_PROBABILITY)))


@_metric("error", "mean error", regression=True, sign=-1, of_each_row=_distances)
def error(answers: Answers) -> float:
    """The mean distance from the truth."""
    return answers.mean(_distances(answers))


@_metric("rmse", "root mean squared error", regression=True, sign=-1)
def rmse(answers: Answers) -> float:
    return np.sqrt(answers.mean((answers.predictions - answers.truth) ** 2).sum())


@_metric("r2", "R²", regression=True)
def r2(answers: Answers) -> float:
    """1 − the squared error over that of the truth's mean, with all outputs together."""
    spread = answers.mean((answers.truth - answers.mean(answers.truth)) ** 2).sum()
    return 1 - rmse(answers) ** 2 / spread if spread else np.nan


def rarest_class(source_labels: np.ndarray) -> int:
    """Of equally rare ones, the last."""
    if source_labels.ndim == 2:
        return 0
    counts = np.bincount(source_labels)
    return len(counts) - 1 - int(counts[::-1].argmin())


def _own_metric(path: str, regression: bool) -> Metric:
    """A function like scikit-learn's. It is better in the direction that perfect answers go."""
    try:
        function = pkgutil.resolve_name(path)
        weighted = "sample_weight" in inspect.signature(function).parameters
    except Exception as cause:
        raise InputError(f"--metric: {path!r} cannot be imported: {cause}") from cause
    if not weighted:
        raise InputError(f"--metric: {path!r} must take (y_true, y_pred, sample_weight)")

    def compute(answers: Answers) -> float:
        truth, predictions = (
            v[:, 0] if v.shape[1:] == (1,) else v.astype(float if regression else int)
            for v in answers[:2]
        )
        return function(truth, predictions, sample_weight=answers.weights)

    def on_any_rows(answers: Answers) -> float:
        """Rows outside its domain, such as a class that the source lacks, must stop nothing."""
        try:
            return compute(answers)
        except ValueError:
            return np.nan

    truth = np.array([[1.0], [2.0], [4.0], [5.0]]) if regression else np.array([0, 1, 0, 1])
    try:
        sign = 1 if compute(Answers(truth, truth)) > compute(Answers(truth, truth[::-1])) else -1
    except Exception as cause:
        raise InputError(f"--metric: {path!r} fails on four simple rows: {cause}") from cause
    name = path.rpartition(":")[2].rpartition(".")[2]
    return Metric(name, on_any_rows, name, regression, sign, moves_decision=not regression)


@functools.cache
def metric_named(name: str | None, regression: bool) -> Metric:
    """A built-in metric, a user's own `module:function`, or for None the task's default."""
    if name is None:
        return error if regression else accuracy
    if is_import_path(name):
        return _own_metric(name, regression)
    valid = [key for key, metric in METRICS.items() if metric.regression == regression]
    if name not in valid:
        raise unknown_name(f"metric for {'quantities' if regression else 'classes'}", name, valid)
    return METRICS[name]
