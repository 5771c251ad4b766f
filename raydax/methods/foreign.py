"""Making an `Adapter` of whatever a space file names."""

import copy
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import sklearn

from raydax.errors import InputError
from raydax.methods.base import Adapter, Side
from raydax.methods.learners.foreign import takes
from raydax.methods.skada_bridge import FromSkada, skada_adapter_in


class PlainAdapter(Adapter):
    """An object with our `fit` and `transform` that is not an `Adapter`.

    It gets copies of the rows, since the search shares its own between trials. It is taken to
    read the labels unless it has `uses_labels = False`.
    """

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    @property
    def uses_labels(self) -> bool:  # type: ignore[override]
        return getattr(self.estimator, "uses_labels", True)

    def _fit(self, Xs: np.ndarray, y: Any, Xt: np.ndarray) -> None:
        self.estimator_ = copy.deepcopy(self.estimator)
        self.estimator_.fit(Xs.copy(), copy.copy(y), X_target=Xt.copy())
        for name in ("weights_", "dim_"):
            if hasattr(self.estimator_, name):
                setattr(self, name, getattr(self.estimator_, name))

    def _transform(self, X: np.ndarray, domain: Side) -> np.ndarray:
        return np.array(self.estimator_.transform(X.copy(), domain=domain), dtype=float)


def make_adapter(factory: Callable[..., Any], arguments: Mapping[str, Any]) -> Adapter:
    """Call an adapter's class or factory, and wrap what it gives if that is not an `Adapter`."""
    name = getattr(factory, "__name__", repr(factory))
    try:
        # Some of skada's factories need metadata routing.
        with sklearn.config_context(enable_metadata_routing=True):
            candidate = factory(**arguments)
    except (TypeError, ValueError) as error:
        raise InputError(f"the adapter {name} cannot be made: {error}") from error
    return as_adapter(candidate, name)


def as_adapter(candidate: Any, name: str) -> Adapter:
    if isinstance(candidate, Adapter):
        for method in ("fit", "transform"):
            kind = type(candidate)
            if all(getattr(kind, m) is getattr(Adapter, m) for m in (method, f"_{method}")):
                raise InputError(f"the adapter {name} has no `_{method}` method: write one")
        return candidate
    if (inner := skada_adapter_in(candidate)) is not None:
        return FromSkada(inner)
    if takes(candidate, "fit", "X_target") and takes(candidate, "transform", "domain"):
        return PlainAdapter(candidate)
    raise InputError(
        f"{name} is not an adapter: subclass raydax.methods.Adapter, give it fit(X, y, X_target) "
        "and transform(X, domain), or name one of skada's feature or reweighting adapters"
    )
