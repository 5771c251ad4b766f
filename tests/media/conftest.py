import io

import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageDraw

SHAPES = ("ellipse", "rectangle")
TOPICS = {
    "billing": ("invoice", "refund", "payment", "receipt"),
    "login": ("password", "account", "username", "token"),
    "shipping": ("parcel", "courier", "delivery", "package"),
}


@pytest.fixture(autouse=True)
def cache(tmp_path_factory, monkeypatch):
    """One for all these tests, and never the user's."""
    folder = tmp_path_factory.getbasetemp() / "vectors"
    monkeypatch.setenv("RAYDAX_CACHE", str(folder))
    return folder


@pytest.fixture(scope="session")
def extras():
    pytest.importorskip("transformers", reason='pretrained models: pip install ".[text,images]"')


def _drawn(shape, seed, paper="white", size=64):
    rng = np.random.default_rng(seed)
    image = Image.new("RGB", (size, size), paper)
    box = size * np.r_[rng.uniform(0.1, 0.25, 2), rng.uniform(0.75, 0.9, 2)]
    getattr(ImageDraw.Draw(image), shape)(box.tolist(), tuple(rng.integers(0, 120, 3).tolist()))
    return image


@pytest.fixture
def drawn():
    return _drawn


@pytest.fixture
def png():
    def content(image):
        image.save(file := io.BytesIO(), "PNG")
        return file.getvalue()

    return content


@pytest.fixture
def albums(tmp_path):
    """lab/ and field/, each with a folder of nine pictures for a shape. The field's is yellow."""
    for side, paper, first in (("lab", "white", 0), ("field", "khaki", 100)):
        for number in range(18):
            folder = tmp_path / "data" / side / SHAPES[number % 2]
            folder.mkdir(parents=True, exist_ok=True)
            _drawn(folder.name, first + number, paper).save(folder / f"{number:02}.png")
    return tmp_path / "data/lab", tmp_path / "data/field"


@pytest.fixture
def tickets():
    """Two help desks, which word the same troubles differently. `wait` says nothing."""

    def desk(rows, seed, wordings):
        rng, topics = np.random.default_rng(seed), np.resize(list(TOPICS), rows)
        texts = [
            rng.choice(wordings).format(*rng.choice(TOPICS[topic], 2, replace=False))
            + f" (case {rng.integers(10**4)})"
            for topic in topics
        ]
        return pd.DataFrame({"ticket": texts, "wait": rng.normal(size=rows), "topic": topics})

    return (
        desk(60, 0, ["My {} is wrong and so is the {}", "Please check the {} and my {}"]),
        desk(45, 1, ["hi, trouble with {} again, also {}", "urgent: no {} and no {} today"]),
    )
