"""Hyperparameter search for unsupervised domain adaptation, without target labels."""

__version__ = "0.1.0"
