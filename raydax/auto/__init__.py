"""`AutoAdapter`: the search as a scikit-learn estimator."""

from raydax.auto.estimator import AutoAdapter

__all__ = ["AutoAdapter"]
