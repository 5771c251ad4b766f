"""Adapters, learners and the pipeline, as scikit-learn estimators."""
