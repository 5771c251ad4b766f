"""What every adapter is: fitted on two domains, it transforms the rows of either."""

from typing import Any, ClassVar, Literal, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, TransformerTags
from sklearn.utils.validation import check_is_fitted, validate_data

from raydax.errors import InputError, unknown_name
from raydax.io.frames import as_frame
from raydax.methods.memo import is_known
from raydax.methods.mistakes import check_aligned, check_target_steps

Side = Literal["source", "target"]
SIDES: tuple[Side, Side] = ("source", "target")


def checked_rows(estimator: BaseEstimator, X: Any, *, first: bool = False) -> np.ndarray:
    """X as dense finite float64 rows with the estimator's columns, which the `first` X sets.

    A data frame's columns are matched by name.
    """
    if is_known(X):
        if first:
            estimator.n_features_in_ = X.shape[1]
        return X
    X = as_frame(X)
    names = None if first else getattr(estimator, "feature_names_in_", None)
    if names is not None and hasattr(X, "columns"):
        if missing := [name for name in names if name not in X.columns]:
            raise InputError(f"these rows lack the source's column {missing[0]!r}")
        X = X[list(names)]
    X = X.toarray() if sparse.issparse(X) else X
    return validate_data(estimator, X, reset=first, dtype=np.float64, order="C")


def checked_labels(y: Any, rows: int) -> np.ndarray:
    """y as an array with one entry, or one row of outputs, for each source row."""
    if y is None:
        raise InputError("fit requires y to be passed, but the target y is None")
    labels = np.asarray(y)
    if labels.ndim == 0 or len(labels) != rows:
        raise InputError(f"y must hold one label for each of the {rows} source rows")
    return labels


def checked_weights(weights: Any, rows: int) -> np.ndarray | None:
    if weights is None:
        return None
    weights = np.asarray(weights, dtype=float)
    if weights.shape != (rows,) or not (np.isfinite(weights) & (weights >= 0)).all():
        raise InputError(f"give a weight of zero or more for each of the {rows} source rows")
    if not weights.any():
        raise InputError("every weight is zero: give some rows a weight")
    return weights


def check_choice(name: str, value: Any, valid: tuple[str, ...]) -> None:
    if value not in valid:
        raise unknown_name(name, value, valid)


def check_range(name: str, value: Any, low: float, high: float = np.inf) -> None:
    if isinstance(value, str) or not low <= value <= high:
        raise InputError(f"{name} must be between {low:g} and {high:g}, not {value!r}")


class Adapter(BaseEstimator):
    """The base of all adapters. Fitted on both domains, one makes their rows look alike.

    For an adapter of your own, subclass this and write `_fit(Xs, y, Xt)` and `_transform(X,
    domain)`, which get validated float arrays. One that weights or selects source rows sets
    `weights_`, a non-negative weight for each. One with a `dim` sets `dim_` to the value that it
    could use. Two class attributes, both False here, tell the search how to treat it:

    - `uses_labels`: `_fit` reads y, so it is refitted in each fold. Otherwise it gets None.
    - `works_in_span`: rotating the features changes nothing, so work on wide data is saved by
      passing the rows in coordinates of their own span.

    Attributes
    ----------
    n_features_in_ : int
        How many features it was fitted on. A data frame's names are in `feature_names_in_`.

    Examples
    --------
    >>> from raydax.methods import Adapter
    >>> class MeanShift(Adapter):
    ...     def _fit(self, Xs, y, Xt):
    ...         self.gap_ = Xt.mean(axis=0) - Xs.mean(axis=0)
    ...
    ...     def _transform(self, X, domain):
    ...         return X + self.gap_ if domain == "source" else X
    >>> adapter = MeanShift()
    >>> adapter.fit_transform([[0], [2]], X_target=[[10], [12]]).tolist()
    [[10.0], [12.0]]
    """

    uses_labels: ClassVar[bool] = False
    works_in_span: ClassVar[bool] = False
    __metadata_request__fit: ClassVar = {"X_target": True}

    def fit(self, X: Any, y: Any = None, *, X_target: Any) -> Self:
        """Learn how the domains differ.

        Parameters
        ----------
        X : DataFrame or array of shape (n, D)
            The source's rows, of finite numbers.
        y : array of shape (n,) or (n, outputs), or None
            Their labels, which only some adapters need.
        X_target : DataFrame or array of shape (m, D)
            The target's rows. A data frame's columns are matched by name.

        Returns
        -------
        self
        """
        check_target_steps(self, X_target)
        check_aligned("X", X, y=y if self.uses_labels else None)
        Xs, Xt = checked_rows(self, X, first=True), checked_rows(self, X_target)
        self._fit(Xs, checked_labels(y, len(Xs)) if self.uses_labels else None, Xt)
        return self

    def transform(self, X: Any, domain: Side = "target") -> np.ndarray:
        """Adapt rows of either domain.

        Parameters
        ----------
        X : DataFrame or array of shape (rows, D)
            The rows.
        domain : {"target", "source"}
            Where they come from. Many adapters treat the two differently.

        Returns
        -------
        ndarray of shape (rows, adapted features)
        """
        check_choice("domain", domain, SIDES)
        if not is_known(X):
            check_is_fitted(self)
        return self._transform(checked_rows(self, X), domain)

    def fit_transform(self, X: Any, y: Any = None, *, X_target: Any) -> np.ndarray:
        """Fit, and adapt the source's rows.

        Parameters
        ----------
        X, y, X_target
            As for `fit`.

        Returns
        -------
        ndarray of shape (n, adapted features)
        """
        return self.fit(X, y, X_target=X_target).transform(X, domain="source")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse, tags.transformer_tags = True, TransformerTags()
        tags.target_tags.required = self.uses_labels
        return tags

    def _fit(self, Xs: np.ndarray, y: Any, Xt: np.ndarray) -> None:
        raise NotImplementedError

    def _transform(self, X: np.ndarray, domain: Side) -> np.ndarray:
        raise NotImplementedError


class NoAdaptation(Adapter):
    """Leaves both domains as they are: the baseline for every other adapter.

    Examples
    --------
    >>> from raydax.methods import NoAdaptation
    >>> adapter = NoAdaptation()
    >>> adapter.fit_transform([[0], [2]], X_target=[[10], [12]]).tolist()
    [[0.0], [2.0]]
    """

    def _fit(self, Xs: np.ndarray, y: Any, Xt: np.ndarray) -> None:
        """There is nothing to learn."""

    def _transform(self, X: np.ndarray, domain: Side) -> np.ndarray:
        return X
