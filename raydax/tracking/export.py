"""Writing a search's model folder so that MLflow can load it, serve it or build an image of it.

The files follow MLflow's documented model format. They are written without importing MLflow,
which takes seconds, so a search has them whether or not it is tracked.
"""

import fnmatch
import json
import platform
from importlib import resources
from typing import TYPE_CHECKING, Any

import pandas as pd
import yaml

from raydax.migrate.folders import ZIPPED_CODE
from raydax.predict.wheel import pinned, wheel_for
from raydax.store.folder import Folder
from raydax.store.model import MODEL_FILE, foreign_types, model_files
from raydax.store.owned import MODEL_WHEEL

if TYPE_CHECKING:
    from raydax.model.model import Model

LOADER = "raydax_pyfunc"
_OUTPUT_TYPES = {"b": "boolean", "i": "long", "u": "long", "f": "double"}
# The texts that `pandas.read_csv`, and so MLflow's server, takes for an empty cell.
_READ_AS_EMPTY = (
    *("#N/A", "#N/A N/A", "#NA", "-1.#IND", "-1.#QNAN", "-NaN", "-nan", "1.#IND", "1.#QNAN"),
    *("<NA>", "N/A", "NA", "NULL", "NaN", "None", "n/a", "nan", "null"),
)


def write_model(folder: Folder, model: "Model", predictions: pd.DataFrame) -> None:
    """Write model/. `predictions` are the model's for the target, as in predictions.csv."""
    whole = [folder.write(f"model/{name}", data) for name, data in model_files(model).items()]
    # The types are trusted, as the user's own estimators have just been fitted.
    types = foreign_types(folder.path / "model") if all(whole) else []
    wheel = wheel_for(model, types)
    files = {wheel.name: wheel.content} | _environment([pinned("mlflow"), *wheel.requirements])
    whole += [folder.write(f"model/{name}", data) for name, data in files.items()]
    wheels = set(fnmatch.filter(folder.search_outputs(), f"model/{MODEL_WHEEL}"))
    folder.remove(*wheels - {f"model/{wheel.name}"}, f"model/{ZIPPED_CODE}")
    # Last, and only over files that are all ours: it is what makes MLflow run them.
    if all(whole):
        folder.write("model/MLmodel", _yaml(_description(model, predictions, types, wheel.name)))
    else:
        folder.remove("model/MLmodel")


def _description(
    model: "Model", predictions: pd.DataFrame, types: list[str], wheel: str
) -> dict[str, Any]:
    """MLmodel. Its signature has no inputs, which the model checks itself.

    Any input schema refuses rows that the search took: integers for a `double`, codes for a
    `string`, names that are numbers, or CSV for columns of any type.
    """
    outputs = [
        {
            "type": _OUTPUT_TYPES.get(cells.dropna().infer_objects().dtype.kind, "string"),
            "name": name,
            "required": True,
        }
        for name, cells in predictions.items()
    ]
    config: dict[str, Any] = {"trusted": types, "wheel": wheel, "empty_texts": _empty_texts(model)}
    config["positional"] = model.encoder.layout != "named"
    if (name := model.options.id) and predictions.columns[0] in (name, f"id_{name}"):
        outputs[0] |= {"type": "any", "required": False}
        ids = predictions.iloc[:, 0]
        if pd.api.types.is_string_dtype(ids) and ids.str.isdigit().all():
            config["id_digits"] = int(ids.str.len().min()) if ids.str.startswith("0").any() else 1
    flavor = {
        "loader_module": LOADER,
        "data": MODEL_FILE,
        "code": "code",
        "config": config,
        "env": {"conda": "conda.yaml", "virtualenv": "python_env.yaml"},
        "python_version": platform.python_version(),
    }
    signature = {"inputs": None, "outputs": json.dumps(outputs), "params": None}
    return {"flavors": {"python_function": flavor}, "signature": signature}


def _empty_texts(model: "Model") -> dict[str, list[str]]:
    """By column, the categories that MLflow's server reads as empty, unless that is only ""."""
    features = set(model.encoder.feature_names)
    found = {
        name: [text for text in ("", *_READ_AS_EMPTY) if f"{name}={text}" in features]
        for name, kind in model.encoder.columns.items()
        if kind == "category"
    }
    return {name: texts for name, texts in found.items() if any(texts)}


def _environment(requirements: list[str]) -> dict[str, bytes]:
    """The loader, and the packages to install for it."""
    python = platform.python_version()
    virtualenv = {"python": python, "build_dependencies": ["pip"]}
    conda = {"name": "raydax-model", "channels": ["conda-forge"]}
    return {
        f"code/{LOADER}.py": resources.files(__package__).joinpath("pyfunc.py").read_bytes(),
        "requirements.txt": "".join(f"{line}\n" for line in requirements).encode(),
        "python_env.yaml": _yaml(virtualenv | {"dependencies": ["-r requirements.txt"]}),
        "conda.yaml": _yaml(
            conda | {"dependencies": [f"python={python}", "pip", {"pip": requirements}]}
        ),
    }


def _yaml(content: object) -> bytes:
    return yaml.safe_dump(content).encode()
