"""The loader that MLflow calls. Each model holds a copy, which must import without raydax."""

import os
import sys
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import pandas as pd
from mlflow.types.schema import AnyType, Schema

PACKAGES = "code/packages.zip"


def _accept_csv(server: Any) -> None:
    """MLflow's server refuses CSV for columns of any type. Have it pass their cells as text."""
    parse = server.parse_csv_input

    def parse_as_text(csv_input: Any, schema: Schema | None = None) -> pd.DataFrame:
        if schema and all(isinstance(column.type, AnyType) for column in schema.inputs):
            return pd.read_csv(csv_input, dtype=str, keep_default_na=False)
        return parse(csv_input, schema)

    server.parse_csv_input = parse_as_text


def _load_pyfunc(path: str, model_config: dict[str, Any] | None = None) -> SimpleNamespace:
    """`path` is the model's skops file."""
    folder = Path(path).parent
    # Last, so that the copy never hides an installed raydax, which can also search.
    if (packages := os.path.abspath(folder / PACKAGES)) not in sys.path:
        sys.path.append(packages)
    from raydax.store.model import load_model

    if server := sys.modules.get("mlflow.pyfunc.scoring_server"):
        _accept_csv(server)
    model = load_model(folder, (model_config or {}).get("trusted", ()))
    return SimpleNamespace(predict=lambda rows, params=None: model.predict_table(rows))
