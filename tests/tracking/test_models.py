import html
import json
import shutil
import subprocess
import sys
import urllib.error
import urllib.request
import zipfile
from pathlib import Path

import mlflow
import numpy as np
import pandas as pd
import pytest

import raydax.search
from raydax.predict import load_model
from raydax.store.folder import Folder
from raydax.tracking.mirror import Mirror
from tests.tracking.conftest import Service

HERE = Path(__file__).parent
QUICK = {"trials": 1, "workers": 0, "track": "off", "quiet": True}
OWN_ADAPTER = """
import from_conda, from_a_folder, from_an_index
from factors import HALF
from sklearn.base import BaseEstimator

class Halved(BaseEstimator):
    def fit(self, X, y=None, X_target=None):
        self.factor_ = HALF
        return self

    def transform(self, X, domain="target"):
        return X * self.factor_
"""
# A machine with only the model's requirements, and theirs.
ELSEWHERE = """
import json, sys
from importlib.machinery import PathFinder

class OnlyFromTheModel:
    def find_spec(self, name, path=None, target=None):
        if name in json.loads(sys.argv[2]):
            places = [place for place in sys.path if place.endswith(".whl")]
            if spec := PathFinder.find_spec(name, places):
                return spec
            raise ModuleNotFoundError(name)

sys.meta_path.insert(0, OnlyFromTheModel())
import mlflow.pyfunc, pandas
rows = pandas.read_json(sys.stdin, dtype=False)
print(mlflow.pyfunc.load_model(sys.argv[1]).predict(rows).to_csv(index=False))
"""


def rows(seed, count=60):
    rng = np.random.default_rng(seed)
    kind = np.arange(count) % 3
    return pd.DataFrame(
        {
            "sample": [f"{i:03}" for i in range(count)],
            "legs (n)": 4 * kind + rng.integers(3, size=count),
            "mass": np.where(rng.random(count) < 0.2, np.nan, kind + rng.normal(size=count)),
            "colour": [None if i % 7 == 0 else ["red", "blue"][i % 2] for i in range(count)],
            " cover ": np.array(["None", "hair", "hair"])[kind],
            "sting": np.array(["NA", "", "yes"])[rng.integers(3, size=count)],
            "winged": (kind > 0) ^ (rng.random(count) < 0.2),
            "site": 10 * rng.integers(1, 4, size=count),
            "species": np.array(["ant", "bee", "fly"])[kind],
        }
    )


def install(home, name, installer, origin):
    """A package as an installer leaves it."""
    (home / f"{name}.py").touch()
    (notes := home / f"{name}-1.2.dist-info").mkdir()
    (notes / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.2\n")
    (notes / "RECORD").write_text(f"{name}.py,,\n")
    (notes / "top_level.txt").write_text(name)
    (notes / "INSTALLER").write_text(installer)
    if origin:
        (notes / "direct_url.json").write_text(json.dumps({"url": origin, "dir_info": {}}))


@pytest.fixture(scope="module")
def logged(tmp_path_factory, empty_store):
    """A search with the user's own adapter, its model's folder and its model's URI."""
    home = tmp_path_factory.mktemp("own")
    (home / "halved.py").write_text(OWN_ADAPTER)
    (home / "factors.py").write_text("HALF = 0.5")
    install(home, "from_conda", "conda", "file:///home/conda/feedstock_root/work")
    install(home, "from_a_folder", "pip\n", "file:///home/ann/project")
    install(home, "from_an_index", "pip\n", None)
    (home / "mine.yaml").write_text("parameters: {adapter: 'halved:Halved', classifier: knn}")
    uri = f"sqlite:///{shutil.copy(empty_store, home)}"
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(home)
        patch.syspath_prepend(home)
        patch.setenv("PYTHONPATH", str(home), prepend=":")
        patch.setenv("MLFLOW_TRACKING_URI", uri)
        data = {"source": rows(0), "target": rows(1).drop(columns="species")}
        options = {"label": "species", "id": "sample", "methods": "mine.yaml"}
        options |= {"categorical": "site", "metric": "balanced-accuracy", "out": home / "out"}
        addresses = set()
        for _ in range(2):
            result = raydax.search.run(**data, **options, **QUICK)
            (result.out / "model" / "notes.txt").write_text("the user's")
            addresses.add(Mirror(uri, [result.out]).finish().model_uri)
        (model_uri,) = addresses
        yield result, result.out / "model", model_uri


def test_the_logged_model_takes_raw_columns(logged):
    result, _, model_uri = logged
    model = mlflow.pyfunc.load_model(model_uri)
    target = rows(1).assign(extra=1).iloc[:, ::-1]
    pd.testing.assert_frame_equal(model.predict(target), result.predictions)
    outputs = model.metadata.signature.outputs.input_names()
    assert outputs == list(result.predictions)
    assert set(outputs) >= {"probability", "p_ant", "p_bee", "p_fly"}
    assert (model.predict(target).prediction == target.species).mean() > 0.6

    gaps = pd.DataFrame({"legs (n)": [9], "mass": [None], "colour": [np.nan]})
    gaps = gaps.assign(winged=None, site=np.nan, cover="hair", sting="yes")
    assert model.predict(gaps).prediction.tolist() == ["fly"]
    with pytest.raises(mlflow.MlflowException, match="mass"):
        model.predict(gaps.drop(columns="mass"))


def test_a_model_of_arrays_takes_the_searchs_own_and_any_other_numbers(searched):
    result, X_target = searched
    model = mlflow.pyfunc.load_model(result.out / "model")
    pd.testing.assert_frame_equal(model.predict(X_target), result.predictions)
    whole = X_target.round().astype(int)
    for given in (whole, whole.astype(np.int8), whole.tolist(), pd.DataFrame(whole)):
        pd.testing.assert_frame_equal(model.predict(given), result.model.predict_table(whole))
    assert model.metadata.signature.outputs.input_names() == list(result.predictions)
    assert set(result.predictions) >= {"low_0", "high_1"}


def test_a_frame_whose_names_are_numbers_is_matched_by_them(tmp_path):
    X, X_target = np.random.default_rng(0).normal(size=(2, 40, 3))
    X, X_target = (pd.DataFrame(side, columns=[400, 410, 420]) for side in (X, X_target))
    result = raydax.search.run(X, X[400] > 0, X_target, methods="none", out=tmp_path, **QUICK)
    model = mlflow.pyfunc.load_model(tmp_path / "model")
    pd.testing.assert_frame_equal(model.predict(X_target.iloc[:, ::-1]), result.predictions)


def test_a_model_that_format_2_exported_loads_with_this_raydax(tmp_path, monkeypatch):
    """Its copy of raydax is left out, since the installed one comes first."""
    folder = shutil.copytree(HERE.parent / "store/formats/2/own/model", tmp_path / "model")
    shutil.copytree(HERE / "exported", folder, dirs_exist_ok=True)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.delitem(sys.modules, "raydax_pyfunc", raising=False)
    model = mlflow.pyfunc.load_model(folder)
    del sys.modules["raydax_pyfunc"]
    given = np.random.default_rng(0).normal(size=(5, 16))
    pd.testing.assert_frame_equal(model.predict(given), load_model(folder).predict_table(given))


def test_a_users_file_in_the_models_folder_is_not_uploaded(logged, tmp_path):
    _, folder, model_uri = logged
    mlflow.artifacts.download_artifacts(model_uri, dst_path=str(tmp_path))
    uploaded = {path.name for path in tmp_path.rglob("*")}
    assert uploaded >= {"MLmodel", "model.skops", next(folder.glob("*.whl")).name}
    assert (folder / "notes.txt").exists()
    assert "notes.txt" not in uploaded


def with_gaps():
    """An empty cell makes pandas hold integers as floats, and booleans as objects."""
    table = rows(2).astype({"winged": object})
    table.loc[::4, ["legs (n)", "winged", "site"]] = np.nan
    return table


def test_gaps_in_integers_and_booleans_change_no_other_row(logged):
    model = mlflow.pyfunc.load_model(logged[2])
    whole, gapped = model.predict(rows(2)), model.predict(with_gaps())
    pd.testing.assert_frame_equal(whole[whole.index % 4 > 0], gapped[whole.index % 4 > 0])


@pytest.fixture(scope="module")
def served(logged, tmp_path_factory):
    """Posts a body to `mlflow models serve`, and returns its predictions."""
    command = ("models", "serve", "-m", logged[2], "--env-manager", "local")
    server = Service(tmp_path_factory.mktemp("served"), *command)

    def post(body, kind="application/json"):
        body = json.dumps(body).encode() if isinstance(body, dict) else body
        request = urllib.request.Request(f"{server.url}/invocations", body, {"Content-Type": kind})
        try:
            with urllib.request.urlopen(request, timeout=120) as answer:
                return json.load(answer)["predictions"]
        except urllib.error.HTTPError as error:
            with error:
                return json.load(error)["message"]

    try:
        server.start()
        yield post
    finally:
        server.kill()


def test_the_served_model_answers_json_csv_and_parquet_alike(logged, served):
    """With ids such as 007, and the category None, both of which pandas would change in CSV."""
    for table in (rows(1).iloc[:, ::-1], with_gaps()):
        expected = logged[0].model.predict_table(table).to_dict("records")
        records = json.loads(table.to_json(orient="records", double_precision=15))
        columns = {name: [row[name] for row in records] for name in table}
        split = {"columns": list(table), "data": [list(row.values()) for row in records]}
        assert served({"dataframe_split": split}) == expected
        for form in ("dataframe_records", "instances", "inputs"):
            assert served({form: records}) == expected
        assert served({"inputs": columns}) == expected
        assert served(table.to_parquet(), "application/vnd.apache.parquet") == expected

        assert "Send JSON" in served(table.to_csv(index=False).encode(), "text/csv")
        table = table.assign(sting="yes")
        expected = logged[0].model.predict_table(table).to_dict("records")
        assert served(table.to_csv(index=False).encode(), "text/csv") == expected

    rows(1).to_csv(file := logged[1].parent.parent / "on-the-server.csv", index=False)
    assert "Give a matrix" in served({"inputs": str(file)})


def test_the_models_folder_needs_only_its_requirements_and_holds_no_pickle(logged, tmp_path):
    result, folder, _ = logged
    pinned = (folder / "requirements.txt").read_text().split()
    assert [line for line in pinned if line.startswith(("from_", "raydax"))] == [
        "from_an_index==1.2",
        "from_conda==1.2",
    ]
    (wheel,) = folder.glob("*.whl")
    names = zipfile.ZipFile(wheel).namelist()
    carried = {name.split("/")[0] for name in names if ".dist-info/" not in name}
    assert carried == {"raydax", "halved.py", "factors.py", "from_a_folder.py"}
    assert not [path for path in folder.rglob("*") if path.suffix in (".pkl", ".pickle")]

    absent = ["raydax", "halved", "factors", "from_a_folder"]
    absent += ["ray", "optuna", "h5py", "openpyxl", "pooch", "typer", "filelock"]
    command = [sys.executable, "-c", ELSEWHERE, folder, json.dumps(absent)]
    given = rows(1).to_json(double_precision=15)
    done = subprocess.run(command, input=given, capture_output=True, text=True, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert done.stdout.strip() == result.predictions.to_csv(index=False).strip()


def test_a_users_file_in_the_way_of_the_description_is_kept_and_named(uri, client, tmp_path):
    X, X_target = np.random.default_rng(0).normal(size=(2, 40, 3))
    out = raydax.search.run(X, X[:, 0] > 0, X_target, methods="none", out="out", **QUICK).out
    Folder(out).remove("model/requirements.txt")
    (mine := out / "model" / "requirements.txt").write_text("the user's")
    result = raydax.search.run(X, X[:, 0] > 0, X_target, methods="none", out=out, **QUICK)
    assert "model/requirements.txt is not raydax's" in " ".join(result.warnings)
    assert Mirror(uri, [out.absolute()]).finish().model_uri is None
    assert mine.read_text() == "the user's"
    experiments = [found.experiment_id for found in client.search_experiments()]
    assert not client.search_logged_models(experiments)
    assert {run.info.status for run in client.search_runs(experiments)} == {"FINISHED"}


def test_the_verdict_and_the_model_follow_taught_labels(uri, client, tmp_path):
    source, target = (rows(seed).rename(columns={"mass": "![m](x)"}) for seed in (0, 1))
    target["![m](x)"] += 20
    options = {"label": "species", "id": "sample", "methods": "coral", "metric": "log-loss"}
    result = raydax.search.run(source=source, target=target, out="out", **options, **QUICK)
    for taught in (0, 6):
        mirror = Mirror(uri, [tmp_path / "out"])
        mirror.results()
        if taught:
            result.teach(range(taught), target.species[:taught])
        mirror.finish()
        experiments = [found.experiment_id for found in client.search_experiments()]
        (report,) = client.search_runs(experiments, "tags.level = 'report'")
        figures, tags = report.data.metrics, report.data.tags
        assert tags["verdict"] == result.verdict
        assert tuple(figures[f"estimate{end}"] for end in ("", "_low", "_high")) == result.estimate
        assert figures.get("taught_labels", 0) == taught
        model = client.get_logged_model(tags["model_uri"].rpartition("/")[2])
        assert model.name == "source-to-target-coral"
        for note in (tags["mlflow.note.content"], model.tags["mlflow.note.content"]):
            assert result.summary["headline"] in html.unescape(note)
            assert "![m](x)" in html.unescape(note)
            assert "![" not in note
        served = mlflow.pyfunc.load_model(model.artifact_location)
        pd.testing.assert_frame_equal(served.predict(target), result.predictions)
    assert "unfamiliar" in served.metadata.signature.outputs.input_names()


def test_mirroring_again_finds_its_model_on_a_later_page_and_drops_a_half_logged_one(
    searched, uri, client
):
    first = Mirror(uri, [searched[0].out]).finish().model_uri
    model = client.get_logged_model(first.rpartition("/")[2])
    tags = {"search": model.tags["search"]}
    for _ in range(101):
        client.create_logged_model(model.experiment_id, "cut-short", tags=tags)
    assert client.search_logged_models([model.experiment_id]).token
    assert Mirror(uri, [searched[0].out]).finish().model_uri == first
    left = client.search_logged_models([model.experiment_id])
    assert [found.model_uri for found in left] == [first]
