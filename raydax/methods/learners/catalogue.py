"""The learners by name, and making a `Learner` of whatever a user gives as one."""

import copy
import functools
import inspect
from collections.abc import Callable
from typing import Any, NamedTuple

import sklearn

from raydax.errors import InputError, unknown_method
from raydax.methods.importing import imported, is_import_path
from raydax.methods.learners.base import Learner
from raydax.methods.learners.foreign import ForeignLearner, Forest, PartialLeastSquares
from raydax.methods.learners.neighbours import NearestNeighbours
from raydax.methods.learners.ridge import RBFRidge, Ridge
from raydax.methods.learners.svm import RBFSVM, LinearSVM


class Borrowed(NamedTuple):
    """One of scikit-learn's estimators, and the arguments in which our defaults differ."""

    path: str
    defaults: dict[str, Any]
    wrapper: type[ForeignLearner] = ForeignLearner
    most_rows: int | None = None


TREE_ROWS = 50_000
# Leaves are capped so that a saved forest stays small.
_TREES = {"max_features": "sqrt", "max_leaf_nodes": 256}
# Early stopping would hold rows out with no regard to their groups.
_BOOSTING = {"early_stopping": False}
_EITHER: dict[str, type[Learner] | Borrowed] = {
    "knn": NearestNeighbours,
    "ridge": Ridge,
    "rbf-ridge": RBFRidge,
    "pls": Borrowed(
        "sklearn.cross_decomposition:PLSRegression", {"scale": False}, PartialLeastSquares
    ),
}
LEARNERS: dict[str, dict[str, type[Learner] | Borrowed]] = {
    "classifier": {
        "linear-svm": LinearSVM,
        "rbf-svm": RBFSVM,
        **_EITHER,
        "logistic": Borrowed("sklearn.linear_model:LogisticRegression", {"max_iter": 300}),
        "forest": Borrowed("sklearn.ensemble:RandomForestClassifier", _TREES, Forest, TREE_ROWS),
        "boosting": Borrowed(
            "sklearn.ensemble:HistGradientBoostingClassifier", _BOOSTING, most_rows=TREE_ROWS
        ),
    },
    "regressor": {
        **_EITHER,
        "forest": Borrowed("sklearn.ensemble:RandomForestRegressor", _TREES, Forest, TREE_ROWS),
        "boosting": Borrowed(
            "sklearn.ensemble:HistGradientBoostingRegressor", _BOOSTING, most_rows=TREE_ROWS
        ),
    },
}
DEFAULT_LEARNERS = {"classifier": "linear-svm", "regressor": "knn"}


def role_of(regression: bool) -> str:
    return "regressor" if regression else "classifier"


def _entry(role: str, name: object) -> type[Learner] | Borrowed:
    if is_import_path(str(name)):
        return Borrowed(str(name), {})
    if name not in LEARNERS[role]:
        raise unknown_method(role, str(name), LEARNERS[role])
    return LEARNERS[role][str(name)]


def _factory(role: str, name: object) -> Callable[..., Any]:
    entry = _entry(role, name)
    return imported(entry.path, role) if isinstance(entry, Borrowed) else entry


@functools.cache
def learner_keys(role: str, name: object) -> tuple[str, ...]:
    """The names of the learner's parameters."""
    return tuple(inspect.signature(_factory(role, name)).parameters)


def make_learner(role: str, name: object, arguments: dict[str, Any]) -> Learner:
    entry, factory = _entry(role, name), _factory(role, name)
    if not isinstance(entry, Borrowed):
        return factory(**arguments)
    try:
        with sklearn.config_context(enable_metadata_routing=True):  # as skada's factories need
            made = factory(**entry.defaults | arguments)
    except (TypeError, ValueError) as error:
        raise InputError(f"the {role} {name!r} cannot be made: {error}") from error
    return as_learner(made, role, functools.partial(entry.wrapper, most_rows=entry.most_rows))


def as_learner(
    given: Any, role: str, wrapper: Callable[[Any], Learner] = ForeignLearner
) -> Learner:
    """A fresh learner from one of ours, another's estimator, a name or an import path."""
    if given is None or isinstance(given, str):
        return make_learner(role, given or DEFAULT_LEARNERS[role], {})
    if isinstance(given, Learner):
        return copy.copy(given)
    if isinstance(given, type) or not all(hasattr(given, name) for name in ("fit", "predict")):
        raise InputError(f"{given!r} is not a {role}: give an object that has fit and predict")
    return wrapper(given)
