"""One fit for all trials that give a learner the same source rows.

Scalings differ mostly in what they do to the target, so such trials are common.
"""

import pickle

import numpy as np

from raydax.methods.learners.base import Context, Learner
from raydax.methods.memo import is_known, shared


def _fitted(
    learner: Learner, Z: np.ndarray, y: np.ndarray, folds: np.ndarray | None, context: Context
) -> tuple[Learner, np.ndarray]:
    if folds is None:
        return learner.train(Z, y, context), np.empty(0)
    return learner, learner.validate(Z, y, folds, context)


def _as_bytes(learner: Learner) -> np.ndarray:
    """The memo can tell arrays apart and count their size, and each caller gets its own copy."""
    return np.frombuffer(pickle.dumps(learner), np.uint8)


@shared
def _fitted_once(
    learner: np.ndarray,
    Z: np.ndarray,
    y: np.ndarray,
    folds: np.ndarray | None,
    weights: np.ndarray | None,
    groups: np.ndarray | None,
) -> tuple[np.ndarray, np.ndarray]:
    done, margins = _fitted(pickle.loads(learner.data), Z, y, folds, Context(weights, groups))
    return _as_bytes(done), margins


def fitted(
    learner: Learner, Z: np.ndarray, y: np.ndarray, folds: np.ndarray | None, context: Context
) -> tuple[Learner, np.ndarray]:
    """The trained learner; and given `folds`, the source's out-of-fold margins."""
    if not (is_known(Z) and learner.is_shareable()):
        return _fitted(learner, Z, y, folds, context)
    done, margins = _fitted_once(_as_bytes(learner), Z, y, folds, context.weights, context.groups)
    return pickle.loads(done.data), margins.copy()
