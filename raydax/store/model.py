"""A model's folder: arrays and settings in a skops file, and JSON for people. No pickle."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from typing import Any

from raydax.errors import InputError
from raydax.features.encoding import TableEncoder
from raydax.io.writing import atomic_write
from raydax.migrate.models import lift_state, lifted_header
from raydax.model.ensemble import Ensemble
from raydax.model.model import Model
from raydax.spec.reading import ReadOptions
from raydax.store.code_digests import changed_file, code_digests
from raydax.store.model_archive import Archive
from raydax.store.model_names import CLASSES, names_by_path
from raydax.store.model_parts import check_indices
from raydax.store.model_trust import load_trusted

FORMAT = 3
MODEL_FILE = "model.skops"
DESCRIPTION_FILE = "model.json"


def summary_text(summary: dict[str, Any] | None) -> str | None:
    """summary.json. A model's file holds this text, where skops would make a node of each value."""
    return None if summary is None else json.dumps(summary, indent=1, allow_nan=False) + "\n"


def model_files(model: Model) -> dict[str, bytes]:
    """model.skops is the whole model; model.json describes it for people."""
    header = {
        "format": FORMAT,
        "method": model.method,
        "oracle": model.oracle,
        "options": model.options.model_dump(exclude_defaults=True),
        "encoder": model.encoder.to_dict(),
    }
    rest = {f.name: getattr(model, f.name) for f in fields(model) if f.name not in header}
    rest["assessment"] = summary_text(rest.pop("summary"))
    archive = Archive.of({"header": "", **rest})
    archive.use_format_names()
    archive.header = header | {"code": code_digests(archive.modules())}
    description = header | {"members": model.ensemble.settings}
    if correction := model.ensemble.correction:
        description["taught"] = {"labels": correction.count, "digest": correction.digest}
    return {
        MODEL_FILE: archive.packed(),
        DESCRIPTION_FILE: json.dumps(description, indent=1).encode(),
    }


def save_model(model: Model, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in model_files(model).items():
        atomic_write(folder / name, content)


def foreign_types(folder: Path) -> list[str]:
    """The types in the model that are not ours and that skops does not know. Imports none."""
    with _damage_reported(folder / MODEL_FILE):
        _, archive = _read(folder / MODEL_FILE)
        return sorted(set(archive.unknown_types()) - set(names_by_path()))


def load_model(path: Path | str, trusted: Sequence[str] = ()) -> Model:
    """The model in a search's folder, or in its `model` folder.

    Loading imports the modules of the estimators in it, but none from that folder. Those, and any
    type that is no estimator and no known part of one, must be named in `trusted`.
    """
    places = (Path(path) / "model" / MODEL_FILE, Path(path) / MODEL_FILE)
    file = next((place for place in places if place.is_file()), None)
    if file is None:
        raise InputError(f"{path} holds no model; only a finished search on your own data has one")
    with _damage_reported(file):
        header, archive = _read(file)
        names = [trusted] if isinstance(trusted, str) else list(trusted)
        content, objects = load_trusted(archive, file, Path(path), names)
        if changed := changed_file(header.get("code", {}), archive.modules()):
            raise InputError(
                f"{file} was fitted with another version of your {changed}, and would now predict "
                "otherwise. Restore that file, or search again with another --out."
            )
        ours = {kind: name for name, kind in CLASSES.items()}
        for loaded in objects:
            check_indices(loaded)
            if kind := next(filter(ours.__contains__, type(loaded).__mro__), None):
                lift_state(ours[kind], type(loaded), vars(loaded))
        lift_state("model", Model, content)
        if not isinstance(content["ensemble"], Ensemble):
            raise ValueError("it holds no ensemble")
        del content["header"]
        content["summary"] = json.loads(content.pop("assessment", None) or "null")
        if later := content.keys() - {field.name for field in fields(Model)}:
            raise InputError(f"{file} holds {min(later)!r}; upgrade raydax to open it")
        described = {
            "encoder": TableEncoder.from_dict(header["encoder"]),
            "options": ReadOptions(**header["options"]),
            "method": header["method"],
            "oracle": header["oracle"],
        }
        return Model(**content | described)


def _read(file: Path) -> tuple[dict[str, Any], Archive]:
    archive = Archive.read(file)
    header = archive.header
    if header["format"] > FORMAT:
        raise InputError(f"{file} has format {header['format']}; upgrade raydax to open it")
    archive.use_classes()
    return lifted_header(header), archive


@contextmanager
def _damage_reported(file: Path) -> Iterator[None]:
    """A damaged file can raise nearly anything in zipfile, json, numpy or skops."""
    try:
        yield
    except InputError:
        raise
    except PermissionError as error:
        raise InputError(f"{file} cannot be read: {error.strerror}") from error
    except ImportError as error:
        raise InputError(f"{file} needs a module that cannot be imported: {error}") from error
    except Exception as error:
        raise InputError(
            f"{file} is damaged ({type(error).__name__}: {error!s:.200}); run the search's command "
            "again to rebuild it"
        ) from error
