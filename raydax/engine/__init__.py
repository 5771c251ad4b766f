"""The search itself, which knows of no terminal, report or MLflow.

`searching.search` takes each `Run` of a `Problem` through its trials to a `Model`.
"""
