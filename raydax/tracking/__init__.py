"""MLflow: a model folder that it can load (`export`), and a search's runs in its store.

The driver holds a `Tracker`, which starts `__main__` as a process of its own. There a `Mirror`
reads the search's folder, `layout` says which runs it should have, and `runs` makes them so.
"""
