"""What any released version stored still opens and resumes."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from raydax.cli.report import rebuild
from raydax.errors import InputError
from raydax.methods.registry import build_pipeline
from raydax.predict import load_model
from raydax.store.archives import read_choice, write_choice
from raydax.store.folder import Folder
from raydax.store.manifest import FORMAT
from tests.store.formats.make import BENCHMARK, arrays, several_search, table, unfinished_search

FORMATS = Path(__file__).parent / "formats"
VERSIONS = sorted(int(path.name) for path in FORMATS.glob("[0-9]"))


@pytest.fixture(params=VERSIONS)
def version(request):
    return request.param


def copied(version, name, tmp_path):
    return shutil.copytree(FORMATS / str(version) / name, tmp_path / "out")


def assert_holds(now, stored):
    pd.testing.assert_frame_equal(now[stored.columns], stored)


def test_the_report_and_the_tables_are_rebuilt(version, tmp_path):
    out = copied(version, "benchmark", tmp_path)
    stored = {name: pd.read_csv(out / name) for name in ("results.csv", "trials.csv")}
    for name in stored:
        (out / name).unlink()
    rebuild(out, None)
    assert "gca1" in (out / "report.html").read_text()
    for name, frame in stored.items():
        assert_holds(pd.read_csv(out / name), frame)


def test_a_search_resumes_and_redoes_nothing(version, search, tmp_path):
    out = copied(version, "benchmark", tmp_path)
    stored = pd.read_csv(out / "trials.csv")[["method", "trial", "seconds", "product", "accuracy"]]
    assert len(search(**BENCHMARK, trials=14).trials) == 28
    assert_holds(pd.read_csv(out / "trials.csv").query("trial < 6").reset_index(), stored)


def test_a_model_predicts_as_it_did_and_its_search_resumes(version, search, tmp_path):
    out, (X, y, Xt) = copied(version, "own", tmp_path), arrays()
    assert_holds(load_model(out).predict_table(Xt), pd.read_csv(out / "predictions.csv"))
    assert list(search(X, y, Xt, trials=12).trials.state) == ["complete"] * 24


@pytest.mark.parametrize("version", VERSIONS[1:])
@pytest.mark.parametrize("name", ["taught-classes", "taught-quantities"])
def test_a_taught_model_predicts_as_it_did(version, name):
    folder = FORMATS / str(version) / name
    stored = pd.read_csv(folder / "predictions.csv")
    assert_holds(load_model(folder).predict_table(arrays()[2]), stored)


def test_a_killed_search_goes_on_to_the_trials_that_it_would_have(version, search, tmp_path):
    out = copied(version, "unfinished", tmp_path)
    expected = pd.read_csv(out / "resumed.csv").drop(columns="seconds")
    search(**unfinished_search())
    pd.testing.assert_frame_equal(
        pd.read_csv(out / "trials.csv")[expected.columns], expected, atol=1e-4
    )


@pytest.mark.parametrize("version", VERSIONS[1:])
def test_several_targets_keep_their_models_and_their_taught_labels(version, search, tmp_path):
    out, rows = copied(version, "several", tmp_path), {"north": table(1, 1), "south": table(2, -1)}
    stored = {name: pd.read_csv(out / "targets" / name / "predictions.csv") for name in rows}
    for name in rows:
        assert_holds(load_model(out, target=name).predict_table(rows[name]), stored[name])
    for name, result in search(**several_search()).targets.items():
        assert list(result.predictions.prediction) == list(stored[name].prediction)


def test_every_methods_fitted_pipeline_predicts_as_it_did(version):
    folder = FORMATS / str(version) / "every-method"
    model = load_model(folder)
    predictions = model.ensemble.member_predictions(model.encoder.transform(arrays()[2]))
    np.testing.assert_array_equal(predictions, np.loadtxt(folder / "members.txt"))


def test_a_later_format_asks_for_an_upgrade(version, search, tmp_path):
    manifest = copied(version, "benchmark", tmp_path) / "search.yaml"
    (manifest.parent / ".raydax" / "search.yaml").unlink(missing_ok=True)
    manifest.write_text(manifest.read_text().replace(f"format: {version}", f"format: {FORMAT + 1}"))
    with pytest.raises(InputError, match="upgrade raydax"):
        search(**BENCHMARK)


@pytest.mark.parametrize("version", [1, 2])
def test_a_setting_that_an_old_folder_left_out_keeps_its_value(version):
    old = Folder(FORMATS / str(version) / "own").manifest().conventions.defaults

    def made(setting):
        return build_pipeline(setting, "classification", "source").adapter

    assert (made(old | {"adapter": "tca"}).whiten, made({"adapter": "tca"}).whiten) == (True, False)
    assert [made(given | {"adapter": "dip"}).max_gap for given in (old, {})] == [None, 0.25]
    assert made(old | {"adapter": "dip", "max_gap": 0.5}).max_gap == 0.5
    assert not made(old | {"adapter": "jda"}).whiten


def choices(out):
    return [outcome.choice for outcome in Folder(out).read().outcomes]


def contents(out):
    return {path: path.read_bytes() for path in out.rglob("*") if path.is_file()}


def test_reading_writes_nothing_and_lifting_changes_no_choice(version, tmp_path):
    out = copied(version, "benchmark", tmp_path)
    before, chosen = contents(out), choices(out)
    assert contents(out) == before
    Folder(out).write_manifest(Folder(out).manifest())
    assert f"format: {FORMAT}" in (out / "search.yaml").read_text()
    assert (choices(out), Folder(out).read().damage) == (chosen, [])


@pytest.mark.parametrize("version", [2])
def test_a_stored_choice_stands_until_trials_are_added(version, search, tmp_path):
    out, file = copied(version, "own", tmp_path), "batches/auto/0/choice.npz"
    search(*arrays(), trials=8)
    covered, choice = read_choice(out / file)
    planted = replace(choice, best=5, members=(5, 2))
    write_choice(out / file, covered, planted)
    ensemble = Folder(out).read().outcomes[0].selections["ensemble"]
    assert ensemble.members == (5, 2)
    search(*arrays(), trials=9)
    assert list(choices(out)[0].scores) == list(range(9))
    (out / file).unlink()
    assert file in Folder(out).read().damage[0]
