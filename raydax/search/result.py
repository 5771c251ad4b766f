"""What `run` returns."""

import functools
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from raydax.assessment.audit import Audit
from raydax.engine import auditing
from raydax.engine.inputs import Reader
from raydax.engine.problem import Problem
from raydax.engine.runs import Run
from raydax.errors import InputError, SearchError
from raydax.io.table import listing
from raydax.report.tables import results_table, trials_table
from raydax.report.targets import ranking_table, standings
from raydax.search.on_disk import OnDisk
from raydax.search.outputs import Outputs, read_predictions
from raydax.search.teaching import learn, opened, reread, stored_problem, teachable
from raydax.spec.space import method_name
from raydax.store.folder import Folder
from raydax.store.model import foreign_types, load_model
from raydax.store.targets import Targets, listed_name


@dataclass(eq=False)
class Result(Outputs):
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

    _problem: Problem | Callable[[], Problem] | None = None
    _folder: Path = Path()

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
        run, folder = opened(self._teachable(), self._folder)
        return run.ask(folder.labels(), n, among)

    def teach(self, rows: Any, labels: Any) -> Self:
        """Learn the labels of some of the target's rows, with no new search.

        Calls add up, and a row's later label replaces the earlier. The labels are saved in the
        folder, whose outputs follow, as does MLflow.

        Parameters
        ----------
        rows : array of int, DataFrame or array of shape (t, D)
            Positions in the target, from 0; or rows of its kind, which it need not hold.
        labels : array
            A label for each.

        Returns
        -------
        self
            This result, brought up to date.
        """
        with teachable(self._teachable(), self._folder) as (run, folder):
            folder.save_labels(*run.with_given(folder.labels(), rows, labels))
            learn(run, folder)
        vars(self).update(vars(folder.outputs), out=self.out, warnings=run.warnings)
        return self

    def ask_audit(self, n: int, seed: int | None = None) -> np.ndarray:
        """Draw target rows at random, for `audit`.

        Parameters
        ----------
        n : int
            How many rows to draw. Once an audit has a result, they are further rows that extend it.
        seed : int or None
            Begins a new audit, whose draw it fixes. None goes on with the present one, or begins
            the first with the search's seed.

        Returns
        -------
        ndarray of int
            Positions in the target, from 0. None of them has been taught.
        """
        with teachable(self._teachable(), self._folder) as (run, folder):
            records, rows = auditing.draw(run, folder.labels(), folder.audits(), n, seed)
            folder.save_audits(records)
        return rows

    def audit(self, rows: Any, labels: Any, at_least: float | None = None) -> Audit:
        """Judge the model by the labels of the drawn rows, which teach it nothing.

        The answers are saved in the folder, whose outputs follow, as do this result and MLflow.

        Parameters
        ----------
        rows : array of int
            Positions that `ask_audit` gave. Calls add up. Drawn rows without a label widen the
            interval.
        labels : array
            A label for each.
        at_least : float or None
            The figure that you hope to show; for an error, the most that it may be.

        Returns
        -------
        Audit
        """
        with teachable(self._teachable(), self._folder) as (run, folder):
            taught, records = folder.labels(), folder.audits()
            given = auditing.from_python(run, taught, records, rows, labels)
            folder.save_audits(auditing.answered(run, taught, records, given, at_least))
            learn(run, folder)
        vars(self).update(vars(folder.outputs), out=self.out, warnings=run.warnings)
        return Audit.of(self.summary)

    def transform(self, rows: Any) -> Any:
        """Rows of the target's kind as the source would have measured them: `Model.transform`.

        Parameters
        ----------
        rows : DataFrame, array or path
            The target, or new rows from where it came.

        Returns
        -------
        DataFrame or ndarray
        """
        if self.model is None:
            raise InputError("only the result for one target of your own can correct its rows")
        return self.model.transform(rows)

    def _teachable(self) -> Problem:
        if self._problem is None:
            raise InputError("only the result of `run` can ask for labels and learn from them")
        if callable(self._problem):
            self._problem = self._problem()
        return self._problem

    @property
    def stopped_by(self) -> str | None:
        """What ended the search: `trials`, when it had run them all, or `time-limit`."""
        return Folder(self._folder).manifest().stopped_by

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
        """(value, low, high): the metric on the target, and its interval, as `Model.estimate`."""
        return self.model.estimate if self.model else None

    def __repr__(self) -> str:
        return f"<Result of {len(self.trials):,} trials in {self.out}>"


def result_of(run: Run, folder: OnDisk) -> Result:
    """Of a run that this process has delivered."""
    outputs: dict[str, Any] = vars(folder.outputs) | {"warnings": run.warnings}
    return Result(**outputs, _problem=run.problem, _folder=folder.path.absolute())


class _Results(Mapping[str, Result]):
    """Of the folder's targets that have a model. `runs` and `readers` are the latest command's."""

    def __init__(self, out: Path, runs: list[Run], readers: dict[str, Reader]) -> None:
        self._out, self._runs, self._readers = out.absolute(), {r.name: r for r in runs}, readers

    def _folders(self) -> dict[str, Path]:
        found = Targets(self._out).folders().items()
        return {name: path for name, path in found if (path / "predictions.csv").is_file()}

    def __iter__(self) -> Iterator[str]:
        return iter(self._folders())

    def __len__(self) -> int:
        return len(self._folders())

    def __contains__(self, name: object) -> bool:
        return listed_name(str(name)) in self._folders()

    def __getitem__(self, name: str) -> Result:
        name = listed_name(str(name))
        path, run = self._folders()[name], self._runs.get(name)
        search = Folder(path).read()
        model = load_model(path, foreign_types(path / "model") if run and run.fitted else ())
        warnings = [*search.manifest.warnings, *(model.summary or {}).get("warnings", ())]
        return Result(
            path,
            results_table(search),
            trials_table(search),
            read_predictions(path / "predictions.csv", bool(model.options.id), model.classes),
            model,
            list(dict.fromkeys([*warnings, *(run.warnings if run else ())])),
            run.failed if run else [],
            functools.partial(stored_problem, self._readers[name], path)
            if run
            else functools.partial(reread, path, {}),
            path,
        )

    def __repr__(self) -> str:
        return f"<results of {listing(self)}>"


@dataclass(eq=False, repr=False, kw_only=True)
class TargetsResult(Result):
    """What `run` returns for several targets: a `Result` that holds one for each.

    Its `results` and `trials` cover the call's targets, named in the column `target`. It has no
    `predictions` or `model`: take those, and call `ask` and `teach`, on one of `targets`.

    Attributes
    ----------
    targets : mapping of str to Result
        Each target's own result, by name. It is read from the folder when you ask for it.
    errors : dict of str to exception
        Why a target failed, by name. `run` raises only if every target does.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from raydax.search import run
    >>> lab = load_iris(as_frame=True).frame.rename(columns={"target": "species"})
    >>> rows = lab.drop(columns="species")
    >>> fields = {"north": rows + 2, "south": rows * 2}
    >>> quick = dict(methods="coral", trials=1, workers=0, track="off", quiet=True)
    >>> result = run(source=lab, target=fields, label="species", out="iris-fields", **quick)
    >>> sorted(result.ranking.target), result.errors
    (['north', 'south'], {})
    >>> result.targets["north"].predictions.prediction[[0, 50, 100]].tolist()
    [0, 1, 2]
    """

    targets: Mapping[str, Result]
    errors: dict[str, InputError | SearchError]

    @property
    def ranking(self) -> pd.DataFrame:
        """targets.csv as a data frame: the targets, from the best verdict to the worst."""
        targets = Targets(self.out)
        return ranking_table(targets, standings(targets))

    @property
    def stopped_by(self) -> str | None:
        """`time-limit` if that ended any target's search, and otherwise `trials`."""
        folders = map(Folder, Targets(self.out).folders().values())
        cut = any(folder.manifest().stopped_by == "time-limit" for folder in folders)
        return "time-limit" if cut else "trials"

    def alone(self, name: str) -> Result:
        """What a command that names only this target returns."""
        result = self.targets[name]
        result.warnings = self.warnings
        return result

    def _teachable(self) -> Problem:
        raise InputError(f"pick a target first, as in result.targets[{listing(self.targets, 1)}]")

    def __repr__(self) -> str:
        return f"<Result of {len(self.targets):,} targets in {self.out}>"


def _warnings(runs: list[Run]) -> Iterator[str]:
    """Each once, with the targets that it is about."""
    about: dict[str, dict[str, None]] = defaultdict(dict)
    for run in runs:
        for warning in run.warnings:
            about[warning][run.name] = None
    for warning, names in about.items():
        yield warning if len(names) == len(runs) else f"{listing(names)}: {warning}"


def targets_result(
    out: Path,
    runs: list[Run],
    readers: dict[str, Reader],
    errors: dict[str, InputError | SearchError],
    notices: list[str],
) -> TargetsResult:
    top, results, trials = Targets(out), [], []
    first = method_name(next(iter(readers.values())).job.method_list(own_data=True)[0])
    failed = [(first, "source", name) for name in errors]
    for run in runs:
        failed += [(method, source, run.name) for method, source, _ in run.failed]
        if run.name not in errors:
            search = Folder(top.folder(run.name)).read()
            results.append(results_table(search).assign(target=run.name))
            trials.append(trials_table(search).assign(target=run.name))
    return TargetsResult(
        out,
        pd.concat(results or [pd.DataFrame()], ignore_index=True),
        pd.concat(trials or [pd.DataFrame()], ignore_index=True),
        predictions=None,
        model=None,
        warnings=[*_warnings(runs), *notices],
        failed=list(dict.fromkeys(failed)),
        targets=_Results(out, runs, readers),
        errors=errors,
    )
