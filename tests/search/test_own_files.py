"""A file that raydax did not write is never replaced, removed or listed for upload."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

from raydax.cli.report import report
from raydax.engine import searching
from raydax.errors import InputError
from raydax.predict import load_model
from raydax.predict.files import predict_file
from raydax.store.folder import Folder
from raydax.store.owned import MANIFEST, PRIVATE, RECORDS

OPTIONS = {"label": "species", "id": "sample", "methods": "coral", "trials": 2}


@pytest.fixture
def own(search, plants, tmp_path):
    """A search on two files, whose ids look like formulas."""
    lab, field = plants
    lab.to_csv(tmp_path / "lab.csv", index=False)
    field.assign(sample="=" + field["sample"]).to_csv(tmp_path / "field.csv", index=False)
    files = {"source": tmp_path / "lab.csv", "target": tmp_path / "field.csv"}
    return lambda **changes: search(**OPTIONS | files | changes)


def visible(out):
    names = (path.relative_to(out).as_posix() for path in out.rglob("*") if path.is_file())
    return {name for name in names if not name.startswith((".", *RECORDS))}


def put(path, text="mine"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def before_the_trials(monkeypatch, action):
    drive = searching.drive
    monkeypatch.setattr(searching, "drive", lambda *given: (action(), drive(*given))[1])


@pytest.mark.charts
def test_a_users_file_survives_under_the_name_of_each_output(own, tmp_path, monkeypatch):
    out = own().out
    names = visible(out)
    assert names == set(Folder(out).own_files())
    assert names > {"scores.csv", "results.tex", "predictions.xlsx", "model/model.json"}

    late = tmp_path / "late"
    with monkeypatch.context() as patch:
        before_the_trials(patch, lambda: [put(late / name) for name in names - {MANIFEST}])
        warnings = own(out=late).warnings
    # The journal is written before the trials, so that one counts as edited.
    mine = names - {MANIFEST, "optuna.journal"} | {"optuna-kept-1.journal"}
    assert {(late / name).read_text() for name in mine} == {"mine"}
    assert set(Folder(late).own_files()) == {MANIFEST, "optuna.journal"}
    assert any(warning.startswith("results.tex was not written") for warning in warnings)

    for number, name in enumerate([*sorted(names), ".lock", PRIVATE]):
        mine = put(tmp_path / str(number) / name)
        if name.endswith(".xlsx") or name in ("metrics.csv", "summary.json"):
            assert any(f"{name} was not" in w for w in own(out=tmp_path / str(number)).warnings)
        else:
            with pytest.raises(InputError, match="another --out"):
                own(out=tmp_path / str(number))
            assert not (tmp_path / str(number) / "batches").exists()
        assert mine.read_text() == "mine"


def test_an_input_or_a_link_under_an_outputs_name_is_refused(own, tmp_path):
    source = Path(shutil.copy(tmp_path / "lab.csv", tmp_path / "scores.csv"))
    with pytest.raises(InputError, match=r"scores\.csv"):
        own(source=source, out=tmp_path)
    out = own().out
    with pytest.raises(InputError, match="is an input"):
        own(source=shutil.copy(source, out / "scores.csv"))
    (out / "results.tex").unlink()
    (out / "results.tex").symlink_to(tmp_path / "nowhere")
    with pytest.raises(InputError, match=r"results\.tex was not written by raydax"):
        own()
    assert (out / "scores.csv").read_bytes() == source.read_bytes()


@pytest.mark.charts
def test_only_our_stale_outputs_and_leftovers_go(own, plants, tmp_path):
    out = own().out
    figures = set(out.glob("figures/*"))
    theirs = ["notes.txt", "model/notes.txt", "figures/x.svg", "trials.xlsx"]
    theirs += [".notes.txt.0123abcd.tmp", "model/.notes.txt.0123abcd.tmp"]
    left = [".report.html", "model/.model.json", "figures/.y.svg", "views/coral/.0.npz"]
    for name in [*theirs, *(f"{name}.0123abcd.tmp" for name in left)]:
        put(out / name)
    plants[1].drop(columns="species").to_csv(tmp_path / "field.csv", index=False)
    own()
    assert not visible(out) & {"scores.csv", "results.tex", "predictions.xlsx"}
    assert figures - set(out.glob("figures/*"))
    assert {(out / name).read_text() for name in theirs} == {"mine"}
    assert len(list(out.rglob("*.tmp"))) == 2
    assert set(Folder(out).own_files()) == visible(out) - set(theirs)

    put(out / "results.tex")
    plants[1].to_csv(tmp_path / "field.csv", index=False)
    with pytest.raises(InputError, match=r"results\.tex was not written by raydax"):
        own()


def test_an_edited_output_is_kept(tmp_path):
    folder = Folder(tmp_path)
    for name in ("results.tex", "scores.csv"):
        folder.write(name, b"old")
        put(tmp_path / name)
    assert folder.own_files() == {}
    folder.write("results.tex", b"new")
    folder.remove("scores.csv")
    texts = {name: (tmp_path / name).read_text() for name in visible(tmp_path)}
    assert texts == {"results.tex": "new", "results-kept-1.tex": "mine", "scores.csv": "mine"}
    assert "results-kept-1.tex" in folder.notices[0]


def test_a_write_that_dies_leaves_the_old_output_ours(tmp_path, monkeypatch):
    folder = Folder(tmp_path)
    folder.write("results.tex", b"old")
    with folder.ledger.path.open("ab") as ledger:
        ledger.write(b'\n["results.t')
    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            folder.write("results.tex", b"new")
    folder.write("scores.csv", b"new")
    assert set(folder.own_files()) == {"results.tex", "scores.csv"}


@pytest.mark.parametrize("name", ["notes.txt", "model/../notes.txt", "figures/a.png"])
def test_a_name_that_is_not_on_the_list_is_not_written(tmp_path, name):
    with pytest.raises(ValueError, match="not on the list"):
        Folder(tmp_path).write(name, b"")


def test_predict_replaces_only_the_file_that_was_named(own, tmp_path):
    out, field, mine = own().out, tmp_path / "field.csv", put(tmp_path / "answers.xlsx")
    remarks = predict_file(out, field, tmp_path / "answers.csv", {}, ())
    assert mine.read_text() == "mine"
    assert "open answers-1.xlsx" in remarks.warnings[-1]
    assert len(pd.read_excel(tmp_path / "answers-1.xlsx")) == 60
    for given in (out, out / "model"):
        for name in (MANIFEST, "model/model.json", "batches/a.csv", ".raydax/written"):
            with pytest.raises(InputError, match="belongs to the search"):
                predict_file(given, field, out / name, {}, ())
        with pytest.raises(InputError, match="belongs to the search"):
            predict_file(given, field, tmp_path / "lab.csv", {}, ())


def test_under_a_job_every_command_finds_a_relative_folder(own, tmp_path, monkeypatch, capsys):
    home, field = tmp_path / "home", tmp_path / "field.csv"
    monkeypatch.setenv("RAY_JOB_CONFIG_JSON_ENV_VAR", "{}")
    monkeypatch.setenv("RAYDAX_HOME", str(home))
    monkeypatch.chdir(tmp_path)
    assert own(out="run").out == home / "run"
    predict_file(Path("run"), field, Path("new/answers.csv"), {}, ())
    assert len(pd.read_csv(home / "new/answers.csv")) == 60
    report(Path("run"))
    assert capsys.readouterr().out == f"{home}/run/report.html\n"
    shutil.move(home / "run", "uploaded")
    assert load_model("uploaded").method == "coral"
    with pytest.raises(InputError, match=r"big\.csv.*git ignores.*absolute path"):
        own(source="big.csv")
    with pytest.raises(InputError, match=r"big\.csv.*git ignores.*absolute path"):
        predict_file(Path("uploaded"), Path("big.csv"), None, {}, ())
