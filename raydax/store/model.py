"""The model of a search on a user's own data, and its folder: skops and JSON, with no pickle."""

import io
import json
import pkgutil
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import skops.io
from sklearn.base import BaseEstimator

from raydax.data.encoding import TableEncoder
from raydax.data.own import read_new_rows
from raydax.data.writing import atomic_write
from raydax.errors import InputError
from raydax.evaluation.ensemble import Ensemble
from raydax.spec.objectives import ORACLE
from raydax.spec.reading import ReadOptions

FORMAT = 1
MODEL_FILE = "model.skops"
DESCRIPTION_FILE = "model.json"
# Arrays are rounded so that BLAS's last bits, which vary with the number of rows, don't show.
OUTPUT_DIGITS = 10


@dataclass(frozen=True, eq=False)
class Model:
    """Takes raw rows of the target's kind: a data frame, an array, or the path of a file.

    classes: the labels by class number; None in a regression. oracle: target labels chose it.
    """

    ensemble: Ensemble
    encoder: TableEncoder
    classes: np.ndarray | None
    options: ReadOptions
    method: str
    oracle: bool = False

    def predict(self, rows: Any) -> np.ndarray:
        """Labels (m,) as the source gave them, or outputs (m,) or (m, outputs)."""
        return self._predict(read_new_rows(rows, self.encoder, self.options)[0])[0]

    def predict_table(self, rows: Any) -> pd.DataFrame:
        """The columns of predictions.csv."""
        return self.table_of(*read_new_rows(rows, self.encoder, self.options))

    def table_of(self, features: np.ndarray, ids: np.ndarray | None = None) -> pd.DataFrame:
        """The same, from encoded features.

        In a regression `spread` is the members' mean distance from the prediction, and
        `confidence` is s / (s + spread), with s that of the source's labels from their mean.
        """
        predictions, agreement = self._predict(features)
        if predictions.ndim == 1:
            columns = {"prediction": predictions}
        else:
            names: Sequence[object] = self.options.label
            names = names if len(names) == predictions.shape[1] else range(predictions.shape[1])
            columns = {f"prediction_{n}": v for n, v in zip(names, predictions.T, strict=True)}
        if self.classes is None:
            scale = self.ensemble.label_spread_
            columns["confidence"] = np.round(scale / (scale + agreement), 4)
            columns["spread"] = self._rounded(agreement)
        else:
            columns["confidence"] = np.round(agreement, 4)
        table = pd.DataFrame(columns)
        if self.oracle:
            table["objective"] = ORACLE
        if ids is not None:
            name = str(self.options.id)
            table.insert(0, f"id_{name}" if name in table else name, ids)
        return table

    def _predict(self, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        predictions, agreement = self.ensemble.predict(features)
        if self.classes is not None:
            return self.classes[predictions], agreement
        outputs = self._rounded(predictions)
        return outputs[:, 0] if outputs.shape[1] == 1 else outputs, agreement

    def _rounded(self, values: np.ndarray) -> np.ndarray:
        return np.round(values, OUTPUT_DIGITS - 1 - int(np.log10(self.ensemble.label_spread_)))


def save_model(model: Model, folder: Path) -> None:
    """model.skops is the whole model; model.json describes it for people."""
    header = {
        "format": FORMAT,
        "method": model.method,
        "oracle": model.oracle,
        "options": model.options.model_dump(exclude_defaults=True),
        "encoder": model.encoder.to_dict(),
    }
    content = {"header": json.dumps(header), "classes": model.classes, "ensemble": model.ensemble}
    folder.mkdir(parents=True, exist_ok=True)
    atomic_write(folder / MODEL_FILE, skops.io.dumps(content))
    description = header | {"members": model.ensemble.settings}
    atomic_write(folder / DESCRIPTION_FILE, json.dumps(description, indent=1).encode())


def _is_estimator(name: str) -> bool:
    """skops rebuilds an estimator by setting its attributes, so an installed one is safe."""
    try:
        found = pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"the model needs {name}; put its module on PYTHONPATH") from error
    return isinstance(found, type) and (
        issubclass(found, BaseEstimator) or found.__module__.startswith("raydax.")
    )


def load_model(path: Path | str, trusted: Sequence[str] = ()) -> Model:
    """The model in a search's folder, or in its `model` folder.

    Loading imports the modules of the estimators in it. Any other type that skops does not know
    must be named in `trusted`.
    """
    places = (Path(path) / "model" / MODEL_FILE, Path(path) / MODEL_FILE)
    file = next((place for place in places if place.is_file()), None)
    if file is None:
        raise InputError(f"{path} holds no model; only a finished search on your own data has one")
    data = file.read_bytes()
    try:
        damaged = zipfile.ZipFile(io.BytesIO(data)).testzip()
        unknown = [] if damaged else skops.io.get_untrusted_types(data=data)
    except (zipfile.BadZipFile, KeyError):
        damaged = file.name
    if damaged:
        raise InputError(f"{file} is damaged; run the search's command again to rebuild it")
    if refused := [name for name in unknown if name not in trusted and not _is_estimator(name)]:
        raise InputError(
            f"{file} holds {', '.join(refused)}; if you trust that, name it in --trust"
        )
    content = skops.io.loads(data, trusted=unknown)
    header = json.loads(content["header"])
    if header["format"] > FORMAT:
        raise InputError(f"{file} has format {header['format']}; upgrade raydax to open it")
    return Model(
        content["ensemble"],
        TableEncoder.from_dict(header["encoder"]),
        content["classes"],
        ReadOptions(**header["options"]),
        header["method"],
        header["oracle"],
    )
