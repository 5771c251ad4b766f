"""The automatic choice as a scikit-learn estimator."""
