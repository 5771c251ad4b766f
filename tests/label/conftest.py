import io
import json
import signal
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import pytest

from raydax.cli.label import label as label_command

KINDS = np.array(["ash", "elm", "oak"])


def blobs(rows, seed, turned=False):
    """Three clusters. If `turned`, two have swapped places, which no label-free search can see."""
    rng, kinds = np.random.default_rng(seed), np.arange(rows) % 3
    places = np.array([1, 0, 2])[kinds] if turned else kinds
    return 5 * np.eye(3, 4)[places] + rng.normal(0, 0.7, (rows, 4)), KINDS[kinds]


def frame(rows, seed, turned=False):
    X, y = blobs(rows, seed, turned)
    table = pd.DataFrame(X.round(3), columns=list("abcd"))
    return table.assign(tag=[f"{row + 100:04}" for row in range(rows)], kind=y)


@pytest.fixture
def field(tmp_path):
    frame(60, 0).to_csv(tmp_path / "lab.csv", index=False)
    frame(45, 1, turned=True).to_csv(tmp_path / "field.csv", index=False)
    return frame(45, 1, turned=True)


@pytest.fixture
def searching(search, field, tmp_path):
    files = {"source": tmp_path / "lab.csv", "target": tmp_path / "field.csv"}
    return lambda **more: search(
        **files | {"label": "kind", "id": "tag", "trials": 4, "methods": "coral"} | more
    )


def label(out, *arguments, typed="", **options):
    """`raydax label`, in this process."""
    with mock.patch("sys.stdin", io.StringIO(typed)), mock.patch.object(signal, "signal"):
        label_command(Path(out), *arguments, **options)


def teach(out, text, **options):
    (file := Path(out).parent / "answers.csv").write_text(text)
    label(out, file, **options)


def saved(out):
    by_row = json.loads((out / "taught-labels.json").read_text())["labels by row"]
    return {int(row) - 1: answer for row, answer in by_row.items()}
