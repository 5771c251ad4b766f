"""What scikit-learn's saved estimators are made of, and checks on the indices in those parts.

Compiled code follows the indices of trees and sparse matrices without checking them.

PRIVATE REACH: a saved estimator consists of scikit-learn's private classes and attributes, so
judging one must name them. The tests save and open an estimator of each kind, to notice a change.
"""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.ensemble import (
    GradientBoostingClassifier,
    GradientBoostingRegressor,
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
)
from sklearn.metrics import DistanceMetric
from sklearn.neighbors import BallTree, KDTree
from sklearn.tree import BaseDecisionTree

# By skops's loader, the parts that skops does not know.
PARTS = {
    "TreeNode": ["sklearn.tree._tree.Tree"],
    "SparseMatrixNode": [f"scipy.sparse._{s}.{s}_*" for s in ("bsr", "coo", "csc", "csr", "dia")],
    "DTypeNode": ["numpy.dtype"],
    "DictNode": ["sklearn.utils._bunch.Bunch"],
    "ObjectNode": [
        "sklearn._loss.loss.HalfTweedieLoss",
        "sklearn._loss.loss.HalfTweedieLossIdentity",
        "sklearn.calibration._CalibratedClassifier",
        "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor",
        "sklearn.gaussian_process.kernels.[A-Z]*",
        "sklearn.metrics._dist_metrics.ChebyshevDistance64",
        "sklearn.metrics._dist_metrics.EuclideanDistance64",
        "sklearn.metrics._dist_metrics.ManhattanDistance64",
        "sklearn.metrics._dist_metrics.MinkowskiDistance64",
        "sklearn.metrics._scorer._PassthroughScorer",
        "sklearn.model_selection._split.*Fold",
        "sklearn.model_selection._split.*Split",
        "sklearn.neighbors._ball_tree.BallTree",
        "sklearn.neighbors._kd_tree.KDTree",
        "sklearn.neural_network._stochastic_optimizers.*Optimizer",
        "sklearn.utils._metadata_requests.*MetadataRequest",
    ],
    # The statistics by which SelectKBest and its kin rank features.
    "FunctionNode": [
        "sklearn.feature_selection._mutual_info.mutual_info_classif",
        "sklearn.feature_selection._mutual_info.mutual_info_regression",
        "sklearn.feature_selection._univariate_selection.chi2",
        "sklearn.feature_selection._univariate_selection.f_classif",
        "sklearn.feature_selection._univariate_selection.f_regression",
    ],
}


def check_indices(loaded: object) -> None:
    """Raise ValueError if predicting with this object would read outside its arrays, or loop."""
    if not _is_sound(loaded):
        raise ValueError(f"a {type(loaded).__name__} has indices out of range")


def _is_sound(loaded: Any) -> bool:
    match loaded:
        case _ if hasattr(type(loaded), "node_count"):  # a decision tree's `tree_`
            if not 0 < loaded.node_count <= loaded.capacity:
                return False
            left, right = loaded.children_left, loaded.children_right
            return _splits_are_sound(left != -1, left, right, loaded.feature, loaded.n_features)
        case BaseDecisionTree(tree_=tree):
            return tree.n_features == loaded.n_features_in_
        case (
            GradientBoostingClassifier(estimators_=trees)
            | GradientBoostingRegressor(estimators_=trees)
        ):
            return trees.shape[1] == loaded.n_trees_per_iteration_ and all(
                tree.tree_.n_features == loaded.n_features_in_ for tree in trees.flat
            )
        case (
            HistGradientBoostingClassifier(_predictors=rounds)
            | HistGradientBoostingRegressor(_predictors=rounds)
        ):
            return all(
                _predictor_is_sound(tree.nodes, tree.raw_left_cat_bitsets, loaded.n_features_in_)
                for trees in rounds
                for tree in trees
            )
        case KDTree() | BallTree():
            return _neighbour_tree_is_sound(loaded)
        case (
            sparse.sparray(format="csr" | "csc" | "bsr")
            | sparse.spmatrix(format="csr" | "csc" | "bsr")
        ):
            loaded.check_format(full_check=True)
    return True


def _within(values: np.ndarray, low: int | np.ndarray, end: int) -> bool:
    return bool(np.all((low <= values) & (values < end)))


def _splits_are_sound(
    splits: np.ndarray, left: np.ndarray, right: np.ndarray, features: np.ndarray, width: int
) -> bool:
    """Children come after their parent, so every path ends in a leaf."""
    after, count = np.flatnonzero(splits) + 1, len(splits)
    return (
        count > 0
        and _within(left[splits], after, count)
        and _within(right[splits], after, count)
        and _within(features[splits], 0, width)
    )


def _predictor_is_sound(nodes: np.ndarray, bitsets: np.ndarray, width: int) -> bool:
    splits = nodes["is_leaf"] == 0
    by_category = splits & (nodes["is_categorical"] != 0)
    return _splits_are_sound(
        splits, nodes["left"], nodes["right"], nodes["feature_idx"], width
    ) and _within(nodes["bitset_idx"][by_category], 0, len(bitsets))


def _neighbour_tree_is_sound(tree: KDTree | BallTree) -> bool:
    """Node i holds the rows order[start:end], and its children are nodes 2i + 1 and 2i + 2."""
    rows, order, nodes, bounds = map(np.asarray, tree.get_arrays())
    (count, width), metric = rows.shape, tree.__getstate__()[11]
    return (
        order.shape == (count,)
        and len(nodes) > 0
        and bounds.shape == (2 if isinstance(tree, KDTree) else 1, len(nodes), width)
        and _within(order, 0, count)
        and _within(nodes["idx_start"], 0, count + 1)
        and _within(nodes["idx_end"], 0, count + 1)
        and _within(2 * np.flatnonzero(nodes["is_leaf"] == 0) + 2, 0, len(nodes))
        and isinstance(metric, DistanceMetric)
        # Minkowski's distance may have a weight for each column.
        and (
            "Minkowski" not in type(metric).__name__ or len(metric.__getstate__()[1]) in (0, width)
        )
    )
