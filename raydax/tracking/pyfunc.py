"""The loader that MLflow calls. Each model holds a copy, which must import without raydax."""

import os
import sys
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from mlflow import MlflowException


class Predictor:
    """config: that of MLmodel, which `export` writes."""

    def __init__(self, model: Any, config: dict[str, Any]) -> None:
        self.model, self.config = model, config

    def predict(self, rows: Any, params: Any = None) -> pd.DataFrame:
        from raydax.errors import InputError

        try:
            rows = _as_rows(rows)
            if isinstance(rows, pd.DataFrame) and "mlflow.pyfunc.scoring_server" in sys.modules:
                rows = self._as_sent(rows.copy())
            if "mlflow.pyfunc.scoring_server.app" in sys.modules and self.model.encoder.embedded:
                self._check_request(rows)
                table = self.model.predict_table(rows)
                return table.astype(object).where(table.notna(), None)  # JSON has no NaN
            return self.model.predict_table(rows)
        except InputError as error:
            raise MlflowException.invalid_parameter_value(str(error)) from error

    def _check_request(self, rows: Any) -> None:
        """A server's clients may neither read its files nor fill its disk."""
        from raydax.io.frames import as_table
        from raydax.io.pictures import pictures_in

        os.environ.setdefault("RAYDAX_CACHE", "off")
        encoder = self.model.encoder
        for raw, column in zip(
            encoder.used, encoder.match(as_table(rows, "the input")), strict=True
        ):
            if raw.kind == "pictures" and any(isinstance(p, Path) for p in pictures_in(column)):
                raise MlflowException.invalid_parameter_value(
                    f"Column {column.name!r}: send each picture's bytes in base64, not its path."
                )

    def _as_sent(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Undo the guesses of MLflow's server, whose CSV parser reads 007 as 7 and NA as empty."""
        if self.config.get("positional") and _lacks_header(rows):
            raise MlflowException.invalid_parameter_value(
                "CSV needs a header line, such as x0,x1,x2: its first line holds numbers."
            )
        for name in rows:
            cells, column = rows[name], " ".join(str(name).split())
            texts = self.config.get("empty_texts", {}).get(column)
            if texts and cells.isna().any():
                if len(texts) > 1:
                    raise MlflowException.invalid_parameter_value(
                        f"Column {column!r} has the categories {texts}, which MLflow reads alike "
                        'from CSV. Send JSON or Parquet, with "" for an empty cell.'
                    )
                rows[name] = cells.astype(object).fillna(texts[0])
            digits = self.config.get("id_digits")
            if digits and column == self.model.options.id and cells.dtype.kind in "iu":
                rows[name] = cells.astype(str).str.zfill(digits)
        return rows


def _lacks_header(rows: pd.DataFrame) -> bool:
    """Whether its names are numbers, other than a count of the columns."""
    numbers = pd.to_numeric(rows.columns.astype(str), errors="coerce")
    return numbers.notna().any() and not (np.diff(numbers) == 1).all()


def _as_rows(data: Any) -> Any:
    """A frame from columns, from one record or from several. Text is never taken for a path."""
    if isinstance(data, dict):
        columns = {name: _plain(cells) for name, cells in data.items()}
        return pd.DataFrame(columns if any(map(np.ndim, columns.values())) else [columns])
    if isinstance(data, list) and data and all(isinstance(row, dict) for row in data):
        return pd.DataFrame([{name: _plain(cell) for name, cell in row.items()} for row in data])
    return np.asarray(data) if isinstance(data, str) else data


def _plain(value: Any) -> Any:
    """The server makes an array of each value in JSON, even of a single cell."""
    if not isinstance(value, np.ndarray):
        return value
    return [_plain(cell) for cell in value] if value.ndim else value.item()


def _load_pyfunc(path: str, model_config: dict[str, Any] | None = None) -> Predictor:
    """`path` is the model's skops file. MLflow's model format sets this function's name."""
    folder, config = Path(path).parent, model_config or {}
    # Last, so that the copy never hides an installed raydax, which can also search.
    if (packages := os.path.abspath(folder / config["wheel"])) not in sys.path:
        sys.path.append(packages)
    from raydax.predict import load_model

    return Predictor(load_model(folder, config.get("trusted", ())), config)
