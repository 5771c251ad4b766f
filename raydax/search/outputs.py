"""Everything that is derived from the finished batches."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from raydax.data.dataset import Domain
from raydax.errors import InputError
from raydax.evaluation.grading import truth_of
from raydax.evaluation.metrics import Answers
from raydax.evaluation.pair import Pair
from raydax.evaluation.records import Prediction
from raydax.evaluation.teaching.answers import TaughtSelection
from raydax.evaluation.teaching.committee import Committee
from raydax.evaluation.teaching.posterior import Posterior
from raydax.report.build import write_report, write_tables
from raydax.report.pictures import save_views
from raydax.search.inputs import Inputs
from raydax.search.plan import Plan
from raydax.search.studies.worker import one_thread
from raydax.spec.objectives import ORACLE
from raydax.spec.reading import ReadOptions
from raydax.store import teaching
from raydax.store.folder import Folder, Search

if TYPE_CHECKING:
    from raydax.data.own import OwnData
    from raydax.evaluation.model import Model
    from raydax.label.searched import Searched

QUESTIONS = 15


@dataclass(eq=False)
class Result:
    """What `run` returns.

    `predictions` and `model` are None unless the data was your own source and target. Without a
    model, so are `summary`, `verdict` and `estimate`.

    Attributes
    ----------
    out : Path
        The folder that holds the outputs, report.html among them.
    results : DataFrame
        results.csv: each method's metric on the target, where that has labels.
    trials : DataFrame
        trials.csv: a row for each setting that was tried.
    predictions : DataFrame or None
        predictions.csv: a row for each of the target's.
    model : Model or None
        Predicts new rows.
    warnings : list of str
        What you should know about the data and the search.
    failed : list of (method, source, target)
        The methods and pairs of domains on which no trial succeeded.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from raydax.search import run
    >>> X, y = load_iris(return_X_y=True)
    >>> quick = dict(methods="coral", trials=1, workers=0, track="off", quiet=True)
    >>> result = run(X, y, X + 2, out="iris-arrays", **quick)
    >>> result.verdict
    'check'
    >>> rows = result.ask(5)
    >>> result.teach(rows, y[rows]).predictions.prediction[rows].tolist() == y[rows].tolist()
    True
    """

    out: Path
    results: pd.DataFrame
    trials: pd.DataFrame
    predictions: pd.DataFrame | None
    model: "Model | None"
    warnings: list[str]
    failed: list[tuple[str, str, str]]
    _searched: "Searched | Callable[[], Searched] | None" = None

    def ask(self, n: int, among: Any = None) -> np.ndarray:
        """The target's rows that are most worth labelling next.

        Parameters
        ----------
        n : int
            How many rows to ask for.
        among : array of int or None
            Positions in the target to which the choice is limited.

        Returns
        -------
        ndarray of int
            Positions in the target, from 0. None of them has been taught.
        """
        return self._teachable().ask(n, among)

    def teach(self, rows: Any, labels: Any) -> Self:
        """Learn the labels of some of the target's rows, with no new search.

        Calls add up, and a row's later label replaces the earlier. The labels are saved in the
        folder, whose outputs follow, as does MLflow.

        Parameters
        ----------
        rows : array of int
            Positions in the target, from 0.
        labels : array
            A label for each.

        Returns
        -------
        self
            This result, brought up to date.
        """
        taught = self._teachable().teach(rows, labels)
        vars(self).update(vars(taught), out=self.out, _searched=self._searched)
        return self

    def _teachable(self) -> "Searched":
        if self._searched is None:
            raise InputError("only the result of `run` can ask for labels and learn from them")
        if callable(self._searched):
            self._searched = self._searched()
        return self._searched

    @property
    def summary(self) -> dict[str, Any] | None:
        """The content of summary.json, as a dict: the verdict's reasons, the shift, and more."""
        return self.model.summary if self.model else None

    @property
    def verdict(self) -> str | None:
        """`good`, `check` or `poor`: how far to trust the predictions."""
        return self.model.verdict if self.model else None

    @property
    def estimate(self) -> tuple[float, float, float] | None:
        """(value, low, high): the estimated metric on the target, and its 90% interval."""
        return self.model.estimate if self.model else None

    def __repr__(self) -> str:
        return f"<Result of {len(self.trials):,} trials in {self.out}>"


def _grade_on_all_labels(model: "Model", target: Domain, pair: Pair) -> list[str]:
    """The search's sample ignores which rows have labels, so it may hold few of them."""
    rows = target.labelled_rows
    sampled = int(np.isin(rows, pair.target_rows).sum())
    if target.known is None or sampled == len(rows):
        return []
    truth = truth_of(target, model.classes, [rows])
    assert truth is not None
    predicted, metric = model.ensemble.predict(target.features[rows]), pair.metric
    grade = metric(
        Answers(truth.values[0], predicted.values, predicted.probabilities, None, pair.rare)
    )
    figure = f"{metric.title} is " + (f"{grade:.1f}%" if metric.percent else f"{grade:.3g}")
    return [
        f"Trials are graded on a sample that holds {sampled:,} of the target's {len(rows):,} "
        f"labelled rows. On all of those, the model's {figure}."
    ]


def _taught_selection(
    model: "Model", target: Domain, pair: Pair, rows: np.ndarray
) -> TaughtSelection:
    assert model.ensemble.correction is not None
    seen, places = np.unique(pair.target_rows, return_inverse=True)
    parts = vars(model.ensemble.predict(target.features[seen])).items()
    by_draw = {name: part[places] for name, part in parts if part is not None}
    truth = truth_of(target, model.classes, list(pair.target_rows))
    pair = replace(pair, classes=model.classes, truth=truth)
    return TaughtSelection(rows, model.ensemble.correction.digest, pair, Prediction(**by_draw))


def _write_model(
    folder: Folder, search: Search, plan: Plan, own: "OwnData", options: ReadOptions
) -> tuple["Model", pd.DataFrame]:
    """The model, taught any labels that the folder holds. `search` is brought up to date."""
    from raydax.search.modelling import fit_model, taught_model, ungraded
    from raydax.store.model import model_files

    chosen, task = search.delivered, plan.tasks["source", "target"]
    assert chosen is not None
    others = (o for o in search.outcomes if o.method == "none" and o is not chosen and o.members)
    unadapted = next(others, None)
    model = fit_model(chosen, task, own, options, unadapted)
    labels = teaching.read_labels(folder.path, search.manifest)
    rows = np.array(sorted(labels), dtype=int)
    target = ungraded(own, rows).dataset.domains["target"]
    search.taught = None
    if chosen.objective != ORACLE:
        posterior = Posterior(Committee(chosen, task, target.features), labels)
        model = taught_model(model, posterior, own, unadapted)
        with one_thread():
            search.questions = posterior.ask(QUESTIONS)
    if model.ensemble.correction:
        search.taught = _taught_selection(model, target, chosen.pair, rows)
    folder.write_all("model", model_files(model))
    predictions = model.table_of(target.features, own.ids)
    folder.write_table("predictions.csv", predictions)
    if model.assessment:
        folder.write("summary.json", model.assessment.encode())
    teaching.write_derived(folder.path, search.questions, search.taught)
    search.unlearnt = False
    search.manifest.warnings += _grade_on_all_labels(model, target, chosen.pair)
    return model, predictions


def write_outputs(
    folder: Folder, search: Search, plan: Plan, inputs: Inputs, options: ReadOptions
) -> Result:
    model = predictions = None
    chosen = search.delivered
    if inputs.own and chosen:
        model, predictions = _write_model(folder, search, plan, inputs.own, options)
    elif any(name.startswith("model/") for name in folder.own_files()):
        search.manifest.warnings.append(
            "The first method has no good trial. model/ and predictions.csv are those of an "
            "earlier command."
        )
    tables = write_tables(folder, search)
    with one_thread():
        save_views(folder, search, plan.tasks)
    write_report(folder, search)
    warnings = list(search.manifest.warnings)
    if model and model.summary:
        warnings += model.summary["warnings"]
    elif chosen and chosen.choice:
        warnings += chosen.choice.warnings
    failed = [
        (outcome.method, outcome.pair.source, outcome.pair.target)
        for outcome in search.outcomes
        if not outcome.objective_values
    ]
    warnings += [*search.damage, *folder.notices]
    results, trials = tables["results.csv"], tables["trials.csv"]
    return Result(folder.path, results, trials, predictions, model, warnings, failed)
