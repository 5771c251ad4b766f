"""scikit-learn's own checks, on every public estimator that can be made with no argument."""

import functools

import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

import raydax.methods
from raydax import AutoAdapter
from raydax.methods import CORAL, AdaptedClassifier, AdaptedRegressor, Adapter
from raydax.methods.learners import Learner

PUBLIC = [getattr(raydax.methods, name) for name in raydax.methods.__all__]


def small(kind):
    """The checks ask nothing of an adapter's quality, so the iterative ones get few steps."""
    estimator = kind()
    return estimator.set_params(steps=2) if hasattr(estimator, "steps") else estimator


ESTIMATORS = [
    AutoAdapter("none", trials=1, folds=2),
    AutoAdapter("none", trials=1, folds=2, task="regression"),
    AdaptedClassifier(CORAL()),
    AdaptedRegressor(CORAL()),
    *(
        small(kind)
        for kind in PUBLIC
        if isinstance(kind, type)
        and issubclass(kind, Adapter | Learner)
        and kind not in (Adapter, raydax.methods.FromSkada)
    ),
]


def for_each(reason, *checks):
    return dict.fromkeys((f"check_{check}" for check in checks), reason)


WEIGHTS = for_each(
    "Weights are relative, and bind the learner alone: scales, kernel widths and folds count rows.",
    "sample_weight_equivalence_on_dense_data",
    "sample_weight_equivalence_on_sparse_data",
)
WORDING = for_each(
    "It is refused with a ValueError, in the words of raydax.search.run and not those asked for.",
    "n_features_in_after_fitting",
    "all_zero_sample_weights_error",
    "complex_data",
    "estimators_empty_data_messages",
    "fit2d_1sample",
    "fit2d_predict1d",
    "requires_y_none",
)
ONE_CLASS = for_each("A source of one class is refused, in other words.", "classifiers_one_label")
COLUMN = for_each("A table of one label column is taken with no warning.", "supervised_y_2d")
NAMESAKE = for_each(
    "The check sets with_mean on any class that is called Scaler.",
    "estimator_sparse_array",
    "estimator_sparse_matrix",
)
SIDES = for_each(
    "fit_transform gives the source, which is blurred even on its way to itself; the target stays.",
    "transformer_general",
    "transformer_data_not_an_array",
)
TARGET_ONLY = for_each(
    "transform corrects the target's rows. The source's need none, so there is no fit_transform.",
    "transformer_general",
    "transformer_data_not_an_array",
    "transformer_preserve_dtypes",
)


def exceptions(estimator):
    if isinstance(estimator, AutoAdapter):
        of_classes = ONE_CLASS | COLUMN if estimator.task != "regression" else {}
        return WORDING | WEIGHTS | TARGET_ONLY | of_classes
    weighted = dict.fromkeys(["AdaptedClassifier", "LinearSVM", "RBFSVM", "MEDA"], WEIGHTS)
    others = {"Scaler": NAMESAKE, "OptimalTransport": SIDES}
    return (weighted | others).get(type(estimator).__name__, {})


@pytest.fixture(autouse=True)
def the_source_as_target(monkeypatch):
    """The checks know nothing of a target."""

    def supplied(method):
        @functools.wraps(method)
        def call(self, X, y=None, **options):
            return method(self, X, y, **{"X_target": X} | options)

        return call

    for kind in (AutoAdapter, AdaptedClassifier, AdaptedRegressor, Adapter):
        monkeypatch.setattr(kind, "fit", supplied(kind.fit))
    monkeypatch.setattr(Adapter, "fit_transform", supplied(Adapter.fit_transform))


@pytest.mark.filterwarnings("ignore::UserWarning")
@parametrize_with_checks(ESTIMATORS, expected_failed_checks=exceptions)
def test_scikit_learns_checks(estimator, check):
    check(estimator)
