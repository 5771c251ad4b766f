"""A few of the user's own pictures and texts, for the report. They are kept beside the views."""

import base64
from typing import Any

import numpy as np
import pandas as pd

from raydax.data.dataset import Domain
from raydax.data.own import OwnData
from raydax.geometry.moments import spread_rows
from raydax.io.pictures import thumbnail
from raydax.methods.base import SIDES
from raydax.report.wording import shown
from raydax.store.archives import read_archive, write_archive
from raydax.store.folder import Folder

SHOWN, CHARACTERS, LOOKED_AT = 12, 240, 4000
# No method's name begins with a dot.
_RECORD = "views/.examples/0.npz"


def save_examples(folder: Folder, own: OwnData, predictions: pd.DataFrame) -> None:
    """`predictions` are as in predictions.csv."""
    if not own.encoder.embedded:
        return
    source, target = own.dataset.pair(*SIDES)
    assert source.labels is not None
    table = predictions.iloc[target.readable_rows, int(own.ids is not None) :].infer_objects()
    labels = pd.Series(source.labels.reshape(len(source.labels), -1)[:, 0])
    said, sureness = table.iloc[:, 0], table.get("probability", table.confidence)
    sure = said.map(shown) + sureness.map(" ({:.0%})".format)
    strange = table.index[table.get("unfamiliar", np.zeros(len(table), bool))]
    quantities = own.dataset.kind == "regression"
    groups = {
        "source": (source, labels[_typical(source, labels, quantities)].map(shown)),
        "target": (target, sure[_typical(target, said, quantities)]),
        "unsure": (target, sure[sureness.nsmallest(SHOWN).index]),
        "unfamiliar": (target, sure[strange[spread_rows(len(strange), SHOWN)]]),
    }
    kinds = [raw.kind for raw, _ in own.encoder.embedded]
    examples = {
        name: [_example(domain, kinds, row, caption) for row, caption in captions.items()]
        for name, (domain, captions) in groups.items()
    }
    with folder.recording(_RECORD) as path:
        write_archive(path, examples, {})


def _typical(domain: Domain, labels: pd.Series, quantities: bool) -> list[int]:
    """The rows nearest to the mean of their class, or of their range of values; each in turn."""
    labels = labels.iloc[spread_rows(len(labels), LOOKED_AT)]
    groups = labels.rank(method="first") * SHOWN // (len(labels) + 1) if quantities else labels
    rows = pd.DataFrame(domain.features[labels.index], labels.index)
    gaps = ((rows - rows.groupby(groups).transform("mean")) ** 2 / rows.var()).sum(axis=1)
    order = {
        "turn": gaps.groupby(groups).rank(method="first"),
        "rarity": -groups.map(groups.value_counts()),
    }
    taken = pd.DataFrame(order).sort_values(list(order), kind="stable").index[:SHOWN]
    return labels[taken].sort_values(kind="stable").index.tolist()


def _example(domain: Domain, kinds: list[str], row: Any, caption: str) -> dict[str, Any]:
    example: dict[str, Any] = {"caption": caption, "pictures": [], "texts": []}
    example["name"] = "" if domain.name == "source" else f"row {row + 1}"
    for kind, column in zip(kinds, domain.cells, strict=True):
        text = " ".join(column.text_at(row).split())
        if kind == "text":
            example["texts"].append(text[:CHARACTERS] + "…" * (len(text) > CHARACTERS))
        elif picture := thumbnail(column, row):
            example["pictures"].append(base64.b64encode(picture).decode())
            if len(text) < CHARACTERS and not text.startswith("(picture "):
                example["name"] = text
    return example


def stored_examples(folder: Folder) -> dict[str, list[dict[str, Any]]]:
    return archive[0] if (archive := read_archive(folder.path / _RECORD)) else {}
