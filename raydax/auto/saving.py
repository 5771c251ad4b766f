"""Saving a model into a folder that the user chose, and that may hold files of theirs."""

import json
import os
from pathlib import Path

from raydax.errors import InputError
from raydax.io.writing import atomic_write
from raydax.model.model import Model
from raydax.predict.wheel import wheel_for
from raydax.store.model import DESCRIPTION_FILE, MODEL_FILE, foreign_types, save_model
from raydax.store.owned import MODEL_WHEEL


def _is_ours(file: Path) -> bool:
    try:
        if file.name == DESCRIPTION_FILE:
            return {"format", "encoder", "members"} <= set(json.loads(file.read_bytes()))
        foreign_types(file.parent)  # reads our header, and imports nothing
    except (OSError, ValueError, TypeError):
        return False
    return True


def save_beside_other_files(model: Model, folder: Path) -> None:
    if (folder / "model" / MODEL_FILE).exists():
        raise InputError(
            f"{folder / 'model'} holds a model, which would be loaded in place of this one. "
            "Save into another folder."
        )
    for file in (folder / MODEL_FILE, folder / DESCRIPTION_FILE):
        if os.path.lexists(file) and not _is_ours(file):
            raise InputError(f"{file} is no part of a raydax model. Move it, or save elsewhere.")
    replaced = set(folder.glob(MODEL_WHEEL)) if (folder / MODEL_FILE).exists() else set()
    try:
        save_model(model, folder)
        wheel = wheel_for(model, foreign_types(folder))
        atomic_write(folder / wheel.name, wheel.content)
        for earlier in replaced - {folder / wheel.name}:
            earlier.unlink()
    except OSError as error:
        raise InputError(f"the model cannot be saved in {folder}: {error.strerror}") from error
