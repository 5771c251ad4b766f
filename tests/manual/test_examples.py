"""Each page's example runs, prints what the page shows, and does what its text says.

That of media.md needs the extras, and is in tests/media/test_pretrained.py.
"""

import json
import re

import numpy as np
import pandas as pd
import pytest

from raydax.predict import load_model
from tests.cluster.conftest import make_project, project, proxy  # noqa: F401
from tests.manual.reader import DOCS, Reader, check_wording

INTERVAL = r"% interval ([\d.]+)% to ([\d.]+)%\)"


@pytest.fixture
def follow(project):  # noqa: F811
    return lambda page: Reader(page, project)


def undocumented(folder, *tables):
    """The folder's files, these tables' columns and summary.json's keys that no page names."""
    names = {file.name for file in folder.iterdir()}
    names.update(*(pd.read_csv(folder / table).columns for table in tables))
    if "summary.json" in names:
        names.update(json.loads((folder / "summary.json").read_text()))
    return names - set(re.findall(r"`([\w.-]+)/?`", (DOCS / "reference.md").read_text("utf-8")))


def test_other_words_or_another_order_are_noticed_but_not_other_figures():
    check_wording("good: 95.1% ...\nNext", "Verdict: good: 80% of them. Next: use it")
    for shown in ("poor: 95.1%", "Next ... good"):
        with pytest.raises(AssertionError, match="the page shows"):
            check_wording(shown, "Verdict: good: 80% of them. Next: use it")


def test_tables(follow):
    reader = follow("tables.md")
    predicted = reader.table("run/predictions.csv", index_col="bottle").prediction
    truth = reader.names["wine"][predicted.index]
    low, high = reader.figures("raydax search", INTERVAL)
    assert low <= 100 * np.mean(predicted == truth) <= high
    assert np.mean(reader.names["predictions"] == truth) > 0.9
    saved = load_model(reader.folder / "saved").predict(reader.table("late.csv").iloc[:, 1:])
    assert list(saved) == list(reader.names["predictions"])
    assert not undocumented(reader.folder / "run", "results.csv")


def test_instruments(follow):
    reader = follow("instruments.md")
    protein = reader.names["batch"][:, 0]
    assert reader.table("run/predictions.csv").prediction.to_numpy() == pytest.approx(
        protein, abs=0.2
    )
    raw, corrected = reader.figures("Ridge", r"new.csv: ([\d.]+)\n.*corrected.csv: ([\d.]+)")
    assert raw > protein.mean() + 1
    assert corrected == pytest.approx(protein.mean(), abs=0.2)


def test_labels(follow):
    reader = follow("labels.md")
    predicted = reader.table("run/predictions.csv", index_col="scan").prediction
    right = predicted == reader.names["digits"][predicted.index]
    taught = reader.table("questions.csv").scan
    assert right[taught].all()
    low, high = reader.figures("--at-least", INTERVAL)
    assert low <= 100 * right.drop(taught).mean() <= high
    assert not undocumented(reader.folder / "run")


def test_compare(follow):
    reader = follow("compare.md")
    tables = ("results.csv", "metrics.csv", "scores.csv", "significance.csv")
    assert not undocumented(reader.folder / "comparison", *tables)
    assert "coral" in (reader.folder / "comparison/results.tex").read_text()


def test_cluster(follow, search):
    there = follow("cluster.md").table("first/trials.csv")
    here = search(methods="none,coral", pairs="blur:glare", trials=4).out / "trials.csv"
    pd.testing.assert_frame_equal(*(t.drop(columns="seconds") for t in (there, pd.read_csv(here))))


def test_extending(follow):
    results = follow("extending.md").table("run/results.csv").query("selection == 'default'")
    accuracy = results.set_index("method")["mean"]
    assert accuracy["QuantileMatching"] > accuracy["none"] + 5


def test_serving(follow):
    reader = follow("serving.md")
    (served,) = json.loads(reader.printed("curl"))["predictions"]
    loaded = reader.names["table"].iloc[0].to_dict()
    assert served == pytest.approx(loaded)
    assert served["prediction"] == 0


def test_methods(follow):
    names = follow("methods.md").names
    assert np.mean(names["predictions"] == names["ys"]) > 0.9
    assert np.mean(names["routed"] == names["ys"]) > 0.9
