"""The search as a scikit-learn estimator, in this process and with no files."""

import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import ClassifierTags, RegressorTags, Tags, TransformerTags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from raydax.assessment.audit import Audit
from raydax.auto.saving import save_beside_other_files
from raydax.engine import auditing
from raydax.engine.budget import Budget
from raydax.engine.inputs import readers_of
from raydax.engine.problem import read_problem
from raydax.engine.runs import InMemory, Run
from raydax.engine.searching import open_executor, search
from raydax.errors import InputError, SearchError
from raydax.io.table import tidy
from raydax.methods.mistakes import check_aligned, check_classes, check_target_steps
from raydax.search.own_code import with_import_paths
from raydax.spec.job import Job, load_job
from raydax.spec.objectives import ORACLE


class AutoAdapter(BaseEstimator):
    """Tries many ways to adapt, chooses without target labels, and predicts with the best few.

    This is `raydax.search.run` as a scikit-learn estimator: it works in this process and writes no
    file. For the same seed it gives the same model.

    Parameters
    ----------
    method : str or class
        What to search: a method's name, such as "coral", the path of a space file, or a class that
        states its `search_space`. "auto" tries many methods and learners.
    task : {"classification", "regression"}
        Whether `y` holds classes or quantities.
    trials : int or None
        How many settings to try. None means the method's own number.
    objective : str, callable or None
        The score that ranks the settings without target labels. None means the method's own.
    folds : int
        Into how many parts cross-validation cuts the source.
    seed : int
        Fixes every random choice.
    metric : str, callable or None
        What a good prediction is: "accuracy" (the default), "balanced-accuracy", "f1", "auc" or
        "log-loss"; for quantities "error" (the default), "rmse" or "r2"; or a function of an
        importable module.
    ignore, categorical, missing, as_is, recode, skip, rename : str, list of str or None
        As the options of the same names: they overrule what a column is taken for. See
        docs/reference.md.
    time_limit : float or None
        Seconds for the whole of `fit`. If `trials` is None, it tries settings for as long as that
        allows. A limit that is too short for one trial and its model raises `InputError`.
    sampler : {"tpe", "random", "qmc"} or None
        How the settings after the method's start are drawn. None means the method's own way.
    text, images : str, list of str or None
        Columns of free text, and of pictures' paths, where that is not seen by itself.
    text_model, image_model : str, list of str or None
        The pretrained models for them, by a hub's name or a folder. See docs/media.md.

    Attributes
    ----------
    verdict_ : {"good", "check", "poor"}
        How far to trust the predictions for `X_target`.
    estimate_ : tuple of (value, low, high)
        The estimated `metric` on `X_target`, and the ends of its interval: of 90%, or after an
        `audit` of 95%. Accuracy, F1 and AUC are in percent.
    members_ : list of dict
        The chosen settings, best first. Their models predict together.
    notes_ : list of str
        What was found about the data and the shift.
    stopped_by_ : {"trials", "time-limit"}
        What ended the search.
    taught_ : dict
        The labels that `teach` was given, by row. Further rows are numbered after `X_target`'s.
    classes_ : ndarray
        The classes, in the order of `predict_proba`'s columns. A regression has none.
    model_ : Model
        The fitted model, as `load_model` would return it. Its `summary` has the verdict's reasons.
    n_features_in_ : int
        How many columns `X` had. A data frame's names are in `feature_names_in_`.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from raydax import AutoAdapter
    >>> X, y = load_iris(return_X_y=True)
    >>> X_target = X + 2  # the same flowers, by an instrument that reads too high
    >>> model = AutoAdapter(trials=8).fit(X, y, X_target=X_target)
    >>> model.predict(X_target[[0, 50, 100]])
    array([0, 1, 2])
    >>> model.verdict_  # after so large a shift, label a few rows first: see `teach`
    'check'
    >>> value, low, high = model.estimate_
    >>> low < 100 * model.score(X_target, y) <= high
    True
    """

    __metadata_request__fit: ClassVar = {"X_target": True}

    def __init__(
        self,
        method: str | type = "auto",
        *,
        task: str = "classification",
        trials: int | None = None,
        objective: str | Callable | None = None,
        folds: int = 5,
        seed: int = 0,
        metric: str | Callable | None = None,
        ignore: str | Sequence[str] | None = None,
        categorical: str | Sequence[str] | None = None,
        missing: str | Sequence[str] | None = None,
        as_is: str | Sequence[str] | None = None,
        recode: str | Sequence[str] | None = None,
        skip: str | Sequence[str] | None = None,
        sampler: str | None = None,
        time_limit: float | None = None,
        text: str | Sequence[str] | None = None,
        images: str | Sequence[str] | None = None,
        text_model: str | Sequence[str] | None = None,
        image_model: str | Sequence[str] | None = None,
        rename: str | Sequence[str] | None = None,
    ) -> None:
        self.method = method
        self.task = task
        self.trials = trials
        self.objective = objective
        self.folds = folds
        self.seed = seed
        self.metric = metric
        self.ignore = ignore
        self.categorical = categorical
        self.missing = missing
        self.as_is = as_is
        self.recode = recode
        self.skip = skip
        self.text = text
        self.images = images
        self.text_model = text_model
        self.image_model = image_model
        self.time_limit = time_limit
        self.sampler = sampler
        self.rename = rename

    def fit(
        self,
        X: Any,
        y: Any,
        *,
        X_target: Any,
        groups: Any = None,
        sample_weight: Any = None,
        domains: Any = None,
        incumbent: Any = None,
        standards: Any = None,
    ) -> Self:
        """Search, choose, and refit the chosen settings on all rows.

        Parameters
        ----------
        X : DataFrame or array of shape (n, D)
            The source's rows. A data frame may hold categories, text, pictures and empty cells.
        y : array of shape (n,) or (n, outputs)
            Their labels.
        X_target : DataFrame or array of shape (m, D)
            The target's rows, with the same columns.
        groups : array of shape (n,) or None
            Source rows with equal values, such as one patient's, stay in one fold.
        sample_weight : array of shape (n,) or None
            How much each source row counts.
        domains : array of shape (n,) or None
            Which source each row is from, where `X` pools several.
        incumbent : estimator, array of shape (m,), column name or None
            The model in use today, fitted; or its predictions for `X_target`. `audit` and
            `model_.summary["incumbent"]` compare the two.
        standards : pair of DataFrames or arrays, or None
            The same specimens, in the same order, measured as `X` and as `X_target` was. They need
            no labels. With them, `X_target` may have other columns. See docs/instruments.md.

        Returns
        -------
        self

        Examples
        --------
        >>> import numpy as np
        >>> from sklearn.datasets import load_iris
        >>> from raydax import AutoAdapter
        >>> X, y = load_iris(return_X_y=True)
        >>> lab = np.tile(["east", "west"], 75)  # two sources, of which one reads 1 too high
        >>> X_sources = X + (lab == "west")[:, None]
        >>> model = AutoAdapter(trials=8).fit(X_sources, y, X_target=X + 2, domains=lab)
        >>> [(source["name"], source["effect"]) for source in model.model_.summary["sources"]]
        [('east', 'helped'), ('west', 'helped')]
        """
        check_target_steps(self, X_target)
        if self.task == "classification":
            check_classes(y, 'Say task="regression"')
        by_row = {"groups": groups, "weights": sample_weight, "domains": domains}
        objects = {"X": X, "y": y, "X_target": X_target, **by_row}
        objects |= {} if standards is None else {"standards": standards}
        named = {"incumbent": [incumbent]} if isinstance(incumbent, str) else {}
        objects |= {} if named or incumbent is None else {"incumbent": incumbent}
        job = self._job().model_copy(update=named)
        budget = Budget(job.time_limit, writes=False)
        with budget.reading():
            (reader,) = readers_of(job, objects)
            problem = read_problem(reader)
        run = Run(problem, store := InMemory())
        search([run], open_executor(problem.job, problem.code, print), budget)
        if run.search.delivered is None:
            reason = run.search.outcomes[0].trials[0].reason
            raise SearchError(f"no trial succeeded; the first failed with {reason}")
        self._run, self._store, choice = run, store, run.chosen.choice
        dataset, self.stopped_by_ = problem.dataset, run.search.manifest.stopped_by
        self.notes_ = [*dataset.notes, *dataset.decision_notes, *(choice.notes if choice else ())]
        for stale in ("n_features_in_", "feature_names_in_", "classes_"):
            self.__dict__.pop(stale, None)
        shape = X.shape if hasattr(X, "shape") else np.asarray(X, dtype=object).shape
        if len(shape) == 2:  # a file's path has none
            self.n_features_in_ = shape[1]
        if all(isinstance(name, str) for name in getattr(X, "columns", [0])):
            self.feature_names_in_ = np.array(X.columns, dtype=object)
        self._audits: auditing.Records = ()
        self._learn({})
        summary = self.model_.summary
        for warning in (
            *problem.dataset.warnings,
            *run.search.manifest.time_warnings,
            *(summary["warnings"] if summary else ()),
        ):
            warnings.warn(warning, stacklevel=2)
        return self

    def ask(self, n: int, among: Any = None) -> np.ndarray:
        """The target's rows that are most worth labelling next.

        Parameters
        ----------
        n : int
            How many rows to ask for.
        among : array of int or None
            Positions in `X_target` to which the choice is limited.

        Returns
        -------
        ndarray of int
            Positions in `X_target`, from 0. None of them has been taught.
        """
        check_is_fitted(self)
        return self._run.ask(self.taught_, n, among)

    def teach(self, rows: Any, labels: Any) -> Self:
        """Learn the labels of some of the target's rows, with no new search.

        Calls add up, and a row's later label replaces the earlier. `fit` forgets what was taught.

        Parameters
        ----------
        rows : array of int, DataFrame or array of shape (t, D)
            Positions in `X_target`, from 0; or rows of its kind, which it need not hold.
        labels : array
            A label for each. A class that `y` lacked is learnt with a warning, and comes last in
            `classes_`.

        Returns
        -------
        self

        Examples
        --------
        >>> from sklearn.datasets import load_iris
        >>> from raydax import AutoAdapter
        >>> X, y = load_iris(return_X_y=True)
        >>> model = AutoAdapter("coral").fit(X[::2], y[::2], X_target=X**3)
        >>> before = model.score(X**3, y)
        >>> rows = model.ask(10)
        >>> labels = y[rows]  # here you would look at those flowers
        >>> model.teach(rows, labels).score(X**3, y) > before
        True
        """
        check_is_fitted(self)
        taught, self._store.further_rows = self._run.with_given(self.taught_, rows, labels)
        self._learn(taught)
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
            Positions in `X_target`, from 0. None of them has been taught.
        """
        check_is_fitted(self)
        self._audits, rows = auditing.draw(self._run, self.taught_, self._audits, n, seed)
        return rows

    def audit(self, rows: Any, labels: Any, at_least: float | None = None) -> Audit:
        """Judge the model by the labels of the drawn rows, which teach it nothing.

        The estimate, the verdict and a quantity's row intervals follow.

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
        check_is_fitted(self)
        given = auditing.from_python(self._run, self.taught_, self._audits, rows, labels)
        self._audits = auditing.answered(self._run, self.taught_, self._audits, given, at_least)
        self._learn(self.taught_)
        return Audit.of(self.model_.summary)

    def _learn(self, labels: dict[int, Any]) -> None:
        model = self.model_ = self._run.model(labels, self._audits)
        self.taught_, self.members_ = labels, model.ensemble.settings
        self.estimate_, self.verdict_ = model.estimate, model.verdict
        if model.classes is not None:
            self.classes_ = model.classes

    def predict(self, X: Any) -> np.ndarray:
        """Predict rows of the target's kind.

        Parameters
        ----------
        X : DataFrame or array of shape (m, D)
            `X_target`, or new rows from where it came.

        Returns
        -------
        ndarray of shape (m,) or (m, outputs)
            Classes as `y` gave them, or quantities.
        """
        check_is_fitted(self)
        return self.model_.predict(X)

    @available_if(lambda self: self.task != "regression")
    def predict_proba(self, X: Any) -> np.ndarray:
        """The probability of each class. A regression lacks this method.

        Parameters
        ----------
        X : DataFrame or array of shape (m, D)
            Rows of the target's kind.

        Returns
        -------
        ndarray of shape (m, classes)
            In the order of `classes_`. They are calibrated on the source, so a shift can make them
            too sure.
        """
        check_is_fitted(self)
        return self.model_.predict_proba(X)

    def transform(self, X: Any) -> Any:
        """Rows of the target's kind as the source would have measured them, for your own model.

        Parameters
        ----------
        X : DataFrame or array of shape (m, D)
            `X_target`, or new rows from where it came.

        Returns
        -------
        DataFrame or ndarray
            Of the kind of `X`, in the source's columns and units. Only numbers are changed.

        Examples
        --------
        >>> from sklearn.datasets import load_iris
        >>> from raydax import AutoAdapter
        >>> X, y = load_iris(return_X_y=True)
        >>> X_target = 2 * X + 1  # the same flowers, by another instrument
        >>> standards = X[::30], X_target[::30]
        >>> model = AutoAdapter(trials=4).fit(X, y, X_target=X_target, standards=standards)
        >>> X[1], model.transform(X_target[[1]]).round(2)
        (array([4.9, 3. , 1.4, 0.2]), array([[4.9, 3. , 1.4, 0.2]]))
        """
        check_is_fitted(self)
        return self.model_.transform(X)

    def save(self, folder: str | Path) -> None:
        """Write the model, for `load_model` and the command `raydax predict`.

        Parameters
        ----------
        folder : str or Path
            An earlier model there is replaced, and no other file.
        """
        check_is_fitted(self)
        save_beside_other_files(self.model_, Path(folder).expanduser())

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Grade the predictions for labelled rows.

        Parameters
        ----------
        X : DataFrame or array of shape (m, D)
            Rows of the target's kind.
        y : array of shape (m,) or (m, outputs)
            Their true labels.
        sample_weight : array of shape (m,) or None
            How much each row counts.

        Returns
        -------
        float
            Accuracy from 0 to 1, or R² in a regression, whatever the `metric`.
        """
        check_aligned("X", X, y=y, sample_weight=sample_weight)
        if self.task == "regression":
            return float(r2_score(y, self.predict(X), sample_weight=sample_weight))
        labels = [tidy(label) if isinstance(label, str) else label for label in np.ravel(y)]
        if None in (predicted := self.predict(X)).tolist():  # a broken picture counts as wrong
            return float(np.average(predicted == np.array(labels, object), weights=sample_weight))
        return float(accuracy_score(labels, predicted, sample_weight=sample_weight))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = tags.input_tags.allow_nan = True
        tags.transformer_tags = TransformerTags()
        tags.input_tags.sparse = tags.input_tags.string = True
        tags.target_tags.multi_output = self.task == "regression"
        if self.task == "regression":
            tags.estimator_type, tags.regressor_tags = "regressor", RegressorTags()
        else:
            tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags()
        return tags

    def _job(self) -> Job:
        options = self.get_params(deep=False)
        options = with_import_paths({"methods": [options.pop("method")], **options})
        if self.objective == ORACLE:
            raise InputError("AutoAdapter sees no target labels, so it has no oracle objective")
        given = {name: value for name, value in options.items() if value is not None}
        job = load_job(None, given)
        return job.model_copy(update={"workers": 0, "trial_timeout": None, "track": "off"})
