"""`auto` on real pictures and text, against a plain model on the same features.

The folder is laid out as in field.py, with one feature: `image` or `text`.
"""

import io
import os
import tempfile
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import scale

from benchmarks.field import FieldPair, field_pairs
from benchmarks.page import MEAN, Folders, mean, of_rows, shown
from raydax import AutoAdapter
from raydax.data.own import sources_of_arrays
from raydax.features.media import IMAGE_MODEL, TEXT_MODEL
from raydax.spec.reading import ReadOptions

TIMED = {"image": 96, "text": 512}


def embed(X: Any, y: Any, X_target: Any) -> None:
    sources_of_arrays(X, y, ReadOptions()).with_target(X_target)


def accuracies(pair: FieldPair) -> dict[str, object]:
    """The plain model is logistic regression, with each domain standardised by itself."""
    model = AutoAdapter().fit(pair.X, pair.y, X_target=pair.X_target)
    Xs, Xt = (scale(model.model_.encoder.transform(X)) for X in (pair.X, pair.X_target))
    plain = LogisticRegression(C=0.01, max_iter=300).fit(Xs, pair.y).score(Xt, pair.y_target)
    return {
        "set": f"`{pair.set}`",
        "Plain": 100 * plain,
        "`auto`": 100 * model.score(pair.X_target, pair.y_target),
    }


def library_call(cells: pd.Series) -> Callable[[], None]:
    """The default model in batches of 32, as a user of transformers would write it, loaded."""
    import torch
    from transformers import AutoModel, AutoTokenizer

    if cells.name == "text":
        model, tokenizer = (a.from_pretrained(TEXT_MODEL) for a in (AutoModel, AutoTokenizer))
        items = sorted(cells, key=len)

        def given(batch: list) -> dict:
            return tokenizer(batch, padding=True, truncation=True, return_tensors="pt")
    else:
        model, items = AutoModel.from_pretrained(IMAGE_MODEL), list(cells)

        def given(batch: list) -> dict:
            images = [Image.open(io.BytesIO(b)).convert("RGB").resize((126, 126)) for b in batch]
            return {"pixel_values": torch.tensor(np.stack(images)).movedim(3, 1) / 255}

    @torch.inference_mode()
    def call() -> None:
        for start in range(0, len(items), 32):
            model(**given(items[start : start + 32]))

    return call


def seconds(call: Callable[[], object]) -> float:
    began = time.process_time()
    call()
    return time.process_time() - began


def timings(pair: FieldPair) -> list[str]:
    """Of all reading and encoding. Each side has its model loaded before."""
    (name,) = pair.X.columns
    rows, labels = pair.X[: TIMED[name]], pair.y[: TIMED[name]]
    half = len(rows) // 2
    with tempfile.TemporaryDirectory() as os.environ["RAYDAX_CACHE"]:
        embed(pair.X[-4:], [0, 1, 0, 1], pair.X[-4:])
        first, second = (
            seconds(lambda: embed(rows[:half], labels[:half], rows[half:])) for _ in range(2)
        )
    library = seconds(library_call(rows[name]))
    return [f"{spent / library:.2f}×" for spent in (first, second)]


def media(folders: Folders) -> Iterator[pd.DataFrame]:
    pairs = list(field_pairs(folders.data / "media"))
    table = mean(pd.DataFrame(map(accuracies, pairs)), "set")
    yield shown(pd.concat([table, mean(table, lambda _: MEAN)]), "Accuracy (%)")
    timed = {"Pictures": "office_caltech_images", "Text": "review_sentences"}
    rows = {k: timings(next(p for p in pairs if p.set == name)) for k, name in timed.items()}
    yield of_rows(rows, "Embedding, over the library's own call", "First search", "Second")
