"""Hyperparameter search for unsupervised domain adaptation that chooses without target labels."""

import importlib
import os
import sys
from typing import Any

__version__ = "0.3.0"

# `python -m raydax...` puts the working folder first on the path, where a file such as random.py
# would stand in for a library. This is the only code of ours that runs before any is imported.
if sys.argv[:1] == ["-m"] and not sys.flags.safe_path:
    _started = sys.orig_argv[-len(sys.argv)].removeprefix("-m").partition(".")[0]
    if _started == "raydax" and sys.path[0] == os.getcwd():
        sys.path.append(sys.path.pop(0))


def __getattr__(name: str) -> Any:
    """`raydax.AutoAdapter`, `raydax.search` and the estimators, imported when first used."""
    if name == "AutoAdapter":
        return importlib.import_module("raydax.auto").AutoAdapter
    if name in ("search", "predict", "methods"):
        return importlib.import_module(f"raydax.{name}")
    if name[0].isupper() and name in (methods := importlib.import_module("raydax.methods")).__all__:
        return getattr(methods, name)
    raise AttributeError(f"module 'raydax' has no attribute {name!r}")
