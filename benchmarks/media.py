"""`auto` on real pictures and text, against a plain model on the same features.

    python benchmarks/media.py DATA/media            # accuracy
    python benchmarks/media.py DATA/media --timing   # embedding, over the library's own call

The folder is laid out as in field.py, with one feature: `image` or `text`.
"""

import argparse
import io
import os
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from field import FieldPair, field_pairs
from PIL import Image
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import scale

from raydax import AutoAdapter
from raydax.data.own import load_arrays
from raydax.features.media import IMAGE_MODEL, TEXT_MODEL

TIMED = {"image": 96, "text": 512}


def accuracies(pair: FieldPair) -> dict[str, float]:
    """`plain` is logistic regression, with each domain standardised by itself."""
    with warnings.catch_warnings(action="ignore"):
        model = AutoAdapter().fit(pair.X, pair.y, X_target=pair.X_target)
    Xs, Xt = (scale(model.model_.encoder.transform(X)) for X in (pair.X, pair.X_target))
    plain = LogisticRegression(C=0.01, max_iter=300).fit(Xs, pair.y).score(Xt, pair.y_target)
    return {"plain": 100 * plain, "auto": 100 * model.score(pair.X_target, pair.y_target)}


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


def timings(pair: FieldPair) -> dict[str, float]:
    """Of all reading and encoding. Each side has its model loaded before."""
    (name,) = pair.X.columns
    rows, labels = pair.X[: TIMED[name]], pair.y[: TIMED[name]]
    half = len(rows) // 2
    with tempfile.TemporaryDirectory() as os.environ["RAYDAX_CACHE"]:
        load_arrays(pair.X[-4:], [0, 1, 0, 1], pair.X[-4:])
        first, second = (
            seconds(lambda: load_arrays(rows[:half], labels[:half], rows[half:])) for _ in range(2)
        )
    library = seconds(library_call(rows[name]))
    return {"library, s": library, "first": first / library, "second": second / library}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", nargs="+", default=[""], help="parts of 'SET PAIR'")
    parser.add_argument("--timing", action="store_true")
    given, rows = parser.parse_args(), []
    for pair in field_pairs(given.folder):
        wanted = any(part in f"{pair.set} {pair.name}" for part in given.only)
        if wanted and not (given.timing and pair.place):
            figures = timings(pair) if given.timing else accuracies(pair)
            print(pair.set, pair.name, *(f"{k} {v:.3g}" for k, v in figures.items()), flush=True)
            rows.append({"set": pair.set, **figures})
    means = pd.DataFrame(rows).groupby("set").mean()
    means.loc["mean"] = means.mean()
    print(means.round(3 if given.timing else 1).to_string())


if __name__ == "__main__":
    main()
