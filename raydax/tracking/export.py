"""Writing a search's model folder so that MLflow can load it, serve it or build an image of it.

The files follow MLflow's documented model format. They are written without importing MLflow,
which takes seconds, so a search has them whether or not it is tracked.
"""

import contextlib
import io
import json
import platform
import site
import sys
import zipfile
from importlib import metadata, resources, util
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
import yaml

from raydax.features.tfidf import TFIDF
from raydax.store.code_digests import imports_in
from raydax.store.folder import Folder
from raydax.store.model import MODEL_FILE, foreign_types, model_files

if TYPE_CHECKING:
    from raydax.model.model import Model

LOADER = "raydax_pyfunc"
# What loading and predicting import. raydax itself travels with the model: an index's package
# of that name would be a stranger's.
REQUIREMENTS = (
    *("mlflow", "numpy", "pandas", "pyarrow", "pydantic", "pyyaml"),
    *("scikit-learn", "scipy", "skops", "threadpoolctl"),
)
_PROVIDED = {"raydax", "numpy", "scipy", "sklearn", "__main__", *sys.stdlib_module_names}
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
    files = _environment({name.partition(".")[0] for name in types}, _for_embedding(model))
    whole += [folder.write(f"model/{name}", data) for name, data in files.items()]
    # Last, and only over files that are all ours: it is what makes MLflow run them.
    if all(whole):
        folder.write("model/MLmodel", _yaml(_description(model, predictions, types)))
    else:
        folder.remove("model/MLmodel")


def _description(model: "Model", predictions: pd.DataFrame, types: list[str]) -> dict[str, Any]:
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
    config: dict[str, Any] = {"trusted": types, "empty_texts": _empty_texts(model)}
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


def _for_embedding(model: "Model") -> list[str]:
    """The packages. A pretrained model itself is fetched by its name and revision."""
    names = {name for raw, _ in model.encoder.embedded for name in raw.model_names}
    return ["pillow", "torch", "tqdm", "transformers"] if names - {TFIDF} else []


def _environment(modules: set[str], packages: list[str]) -> dict[str, bytes]:
    """The loader, the code that travels with the model, and the packages to install for it."""
    listed, carried = _sorted_modules(modules)
    requirements = [_pinned(name) for name in sorted({*REQUIREMENTS, *listed, *packages})]
    python = platform.python_version()
    virtualenv = {"python": python, "build_dependencies": ["pip"]}
    conda = {"name": "raydax-model", "channels": ["conda-forge"]}
    return {
        f"code/{LOADER}.py": resources.files(__package__).joinpath("pyfunc.py").read_bytes(),
        "code/packages.zip": _zipped({"raydax", *carried}),
        "requirements.txt": "".join(f"{line}\n" for line in requirements).encode(),
        "python_env.yaml": _yaml(virtualenv | {"dependencies": ["-r requirements.txt"]}),
        "conda.yaml": _yaml(
            conda | {"dependencies": [f"python={python}", "pip", {"pip": requirements}]}
        ),
    }


def _sorted_modules(modules: set[str]) -> tuple[set[str], set[str]]:
    """The distributions to list, and the user's modules to carry, with all that those import."""
    listed: set[str] = set()
    carried: set[str] = set()
    seen, due = set(_PROVIDED), modules - _PROVIDED
    providers = metadata.packages_distributions() if due else {}
    while due:
        seen.add(module := due.pop())
        names = providers.get(module, [])
        if names and all(_is_installable(metadata.distribution(name)) for name in names):
            listed.update(name.lower() for name in names)
        else:
            carried.add(module)
            for file in _sources(module).values():
                due |= {name.partition(".")[0] for name in imports_in(file.read_bytes())} - seen
    return listed, carried


def _is_installable(distribution: metadata.Distribution) -> bool:
    """Whether it can be had by its name, or else is compiled, so that a copy would not run."""
    if any(file.suffix in (".so", ".pyd") for file in distribution.files or ()):
        return True
    installer = (distribution.read_text("INSTALLER") or "").strip()
    # pip notes where a package came from unless that was an index. conda's keep their builder's.
    if distribution.read_text("direct_url.json"):
        return installer == "conda"
    return bool(installer) or str(distribution.locate_file("")) in site.getsitepackages()


def _pinned(name: str) -> str:
    with contextlib.suppress(metadata.PackageNotFoundError):
        # No index has a local build, such as PyTorch's +cpu.
        return f"{name}=={metadata.version(name).partition('+')[0]}"
    return name


def _sources(module: str) -> dict[str, Path]:
    """The Python files of a top-level module or package, by their paths in a zip file."""
    try:
        spec = util.find_spec(module)
    except ValueError:  # it was made in memory
        spec = None
    roots = map(Path, spec.submodule_search_locations or [str(spec.origin)]) if spec else ()
    return {
        file.relative_to(root.parent).as_posix(): file
        for root in roots
        for file in ([root] if root.is_file() else root.rglob("*.py"))
        if file.suffix == ".py" and file.is_file()
    }


def _zipped(modules: set[str]) -> bytes:
    """The same code gives the same bytes, as no entry has a time."""
    files = {name: file for module in modules for name, file in _sources(module).items()}
    # A package without __init__.py is found only by its folder's entry.
    folders = {f"{folder}/" for name in files for folder in Path(name).parents[:-1]}
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name in sorted(folders | files.keys()):
            data = files[name].read_bytes() if name in files else b""
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED, compresslevel=1)
    return content.getvalue()


def _yaml(content: object) -> bytes:
    return yaml.safe_dump(content).encode()
