"""The loader that MLflow calls. Each model holds a copy, which must import without raydax."""

import os
import sys
from pathlib import Path
from types import SimpleNamespace
from typing import Any

PACKAGES = "code/packages.zip"


def _load_pyfunc(path: str, model_config: dict[str, Any] | None = None) -> SimpleNamespace:
    """`path` is the model's skops file."""
    folder = Path(path).parent
    # Last, so that the copy never hides an installed raydax, which can also search.
    if (packages := os.path.abspath(folder / PACKAGES)) not in sys.path:
        sys.path.append(packages)
    from raydax.store.model import load_model

    model = load_model(folder, (model_config or {}).get("trusted", ()))
    return SimpleNamespace(predict=lambda rows, params=None: model.predict_table(rows))
