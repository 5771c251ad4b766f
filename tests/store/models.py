"""Small models, and ways to alter their files."""

import json
import zipfile

import numpy as np
import skops.io

from raydax.features.encoding import TableEncoder
from raydax.model.ensemble import Ensemble
from raydax.model.model import Model
from raydax.spec.reading import ReadOptions
from raydax.store.model import MODEL_FILE, load_model, save_model

X = np.random.default_rng(0).random((90, 4))
y = np.digitize(X[:, 0] + X[:, 1], [0.8, 1.2])


def model_holding(extra=None, settings=({"adapter": "coral"},), rows=X, labels=y):
    columns = [
        {"name": str(place), "kind": "number", "fill": 0.0, "categories": []}
        for place in range(rows.shape[1])
    ]
    stored = TableEncoder((), "positional").to_dict() | {"columns": columns}
    ensemble = Ensemble(settings, "source").fit(rows, labels, rows + 0.1)
    ensemble.extra = extra
    return Model(ensemble, TableEncoder.from_dict(stored), np.arange(3), ReadOptions(), "coral")


def round_trip(value, folder):
    save_model(model_holding(value), folder)
    return load_model(folder).ensemble.extra


def save_in_format(version, model, folder):
    save_model(model, folder)
    if version == 1:
        header = json.loads((folder / "model.json").read_text()) | {"format": 1}
        for column in header["encoder"]["columns"]:
            column |= {"fill": 0.0, "categories": []}
        content = {"header": json.dumps(header), "classes": model.classes}
        skops.io.dump(content | {"ensemble": model.ensemble}, folder / MODEL_FILE)


def entries(folder):
    with zipfile.ZipFile(folder / MODEL_FILE) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def write_entries(folder, files):
    with zipfile.ZipFile(folder / MODEL_FILE, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)


def edit_nodes(folder, edit):
    """Call `edit` on each node of the file's schema."""

    def edited(node):
        if "__loader__" in node:
            edit(node)
        return node

    files = entries(folder)
    schema = json.loads(files["schema.json"], object_hook=edited)
    write_entries(folder, files | {"schema.json": json.dumps(schema)})
