"""The verdict as a user meets it: in the terminal, in summary.json and in Python."""

import json
import shutil
import warnings
from pathlib import Path

import numpy as np
import pytest

from raydax.predict import load_model
from raydax.predict.files import predict_file
from tests.store.formats.make import arrays

COLUMNS = {"label": "species", "id": "sample"}


def summary_of(result):
    return json.loads((result.out / "summary.json").read_text(), parse_constant=pytest.fail)


def test_every_output_tells_one_story_and_new_files_are_watched(search, plants, tmp_path, capsys):
    lab, field = plants
    result = search(
        source=lab, target=field.drop(columns="species"), trials=16, quiet=False, **COLUMNS
    )
    summary, told, model = summary_of(result), capsys.readouterr().out, load_model(result.out)
    assert summary == result.summary == model.summary
    assert told.split("\n")[1] == f"Verdict: {result.verdict}. {summary['headline']}"
    assert all(reason in told for reason in summary["reasons"])
    _, low, high = result.estimate
    assert low <= 100 * np.mean(result.predictions.prediction == field.species) <= high

    assert summary["shifted_columns"] == ["leaf"]
    (change,) = summary["changes"]
    medians = {"source": lab.leaf.median(), "target": field.leaf.median()}
    assert change["median"] == pytest.approx(medians, abs=0.1)
    counts = np.histogram(field.leaf.clip(*np.take(change["edges"], [0, -1])), change["edges"])[0]
    assert change["shares"]["target"] == pytest.approx(counts / len(field))
    assert list(result.predictions)[-1] == "unfamiliar"
    assert not result.predictions.unfamiliar.any()

    with warnings.catch_warnings(action="error"):
        model.predict(field[::2])
    in_millimetres = field.assign(root=field.root * 1000)
    with pytest.warns(UserWarning, match="in 'root' the"):
        assert model.predict_table(in_millimetres).unfamiliar.mean() > 0.9
    in_millimetres.to_csv(tmp_path / "new.csv", index=False)
    remarks = predict_file(result.out, tmp_path / "new.csv", tmp_path / "answers.csv", {}, ())
    assert ["in 'root' the" in warning for warning in remarks.warnings] == [True]


def test_a_model_that_fails_unadapted_is_not_good_and_names_what_it_misses(search, plants, capsys):
    lab, field = plants
    field = field.assign(leaf=field.leaf + 20, species=field.species.where(field.index < 20))
    result = search(source=lab, target=field, methods="none", trials=1, quiet=False, **COLUMNS)
    told, summary = capsys.readouterr().out, summary_of(result)
    assert set(result.predictions.prediction) == {"oak"}
    assert result.verdict == "poor"
    assert any("predicted to be '-1', 'NA'" in warning for warning in result.warnings)
    assert "does not adapt" in told
    assert "differs from not adapting" not in told
    assert summary["graded"]["figure"] == {"value": 35, "low": None, "high": None}
    assert [row["found"] for row in summary["graded"]["recall"]] == [0, 0, 7]


def test_a_column_that_the_labels_do_not_depend_on_does_not_matter(search, tmp_path):
    (tmp_path / "line.yaml").write_text("parameters: {adapter: none, regressor: ridge}")
    X, Xt = np.random.default_rng(0).normal(size=(2, 300, 3))
    Xt[:, :2] += [1.0, 2.0]
    result = search(
        X,
        3 * X[:, 0],
        Xt,
        3 * Xt[:, 0],
        task="regression",
        methods=[tmp_path / "line.yaml"],
        trials=1,
    )
    changes = summary_of(result)["changes"]
    assert [change["matters"] for change in changes] == [False, True]
    assert result.estimate[0] == pytest.approx(
        np.abs(result.predictions.prediction - 3 * Xt[:, 0]).mean(), rel=1e-3, abs=1e-8
    )


def test_a_search_of_format_1_says_that_it_has_no_verdict(search, tmp_path, capsys):
    shutil.copytree(Path(__file__).parents[1] / "store/formats/1/own", tmp_path / "out")
    result = search(*arrays(), quiet=False, trials=12)
    assert "No verdict" in capsys.readouterr().out
    assert result.verdict is result.estimate is None
    assert list(result.predictions) == ["prediction", "confidence"]
    assert not (result.out / "summary.json").exists()
