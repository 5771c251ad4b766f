"""Several targets in one command, and adding to them."""

import json
import os
import shutil
from pathlib import Path

import pandas as pd
import pytest

from raydax.data import own
from raydax.engine import budget
from raydax.engine.runs import Run
from raydax.errors import InputError, SearchError
from raydax.predict import load_model
from raydax.predict.files import predict_file
from raydax.store.targets import folder_name, listed_name
from tests.store.formats.make import arrays

BOTH = ["north.csv", "south.csv"]


@pytest.mark.charts
def test_each_target_gets_what_it_would_alone_and_a_bad_one_costs_nothing(survey, monkeypatch):
    Path("empty.csv").write_text("sample,leaf\na,1\nb,2\n")
    reads, read_file = [], own.read_file
    monkeypatch.setattr(own, "read_file", lambda p, *a: reads.append(p.name) or read_file(p, *a))
    result = survey(target=["empty.csv", "south.csv", "gone.csv", "north.csv"], trials=6)
    assert reads.count("lab.csv") == 1
    assert list(result.errors) == ["empty", "gone"]
    assert "lacks the source's column" in str(result.errors["empty"])
    assert [name for _, _, name in result.failed] == ["empty", "gone"]
    assert sorted(result.targets) == sorted(set(result.trials.target)) == ["north", "south"]

    alone, south = survey(target="south.csv", out="alone", trials=6), result.targets["south"]
    for name in ("predictions.csv", "summary.json", "model/model.json", "results.csv"):
        assert (result.out / "targets/south" / name).read_text() == (alone.out / name).read_text()
    assert {p.relative_to(south.out) for p in south.out.rglob("*")} == {
        p.relative_to(alone.out) for p in alone.out.rglob("*")
    }
    pd.testing.assert_frame_equal(south.predictions, alone.predictions)
    assert (south.verdict, south.estimate) == (alone.verdict, alone.estimate)
    new = load_model(result.out, target="south").predict_table("south.csv")
    pd.testing.assert_frame_equal(new, alone.predictions)

    table = pd.read_csv(result.out / "targets.csv")
    assert list(table.target) == list(result.ranking.target) == ["north", "south", "empty", "gone"]
    assert list(table.verdict) == ["good", alone.verdict, "failed", "failed"]
    assert table.estimate[1] == alone.estimate[0]
    with pytest.raises(InputError, match="pick one with --target: 'north', 'south'"):
        load_model(result.out)
    with pytest.raises(InputError, match="'empty' was not searched"):
        load_model(result.out, target="empty")
    # Naming every target restates the list.
    assert list(survey(target=BOTH, trials=6).ranking.target) == ["north", "south"]


def test_a_final_fit_that_fails_is_its_targets_alone(survey, monkeypatch):
    model = Run.model

    def fussy(run, *given):
        assert run.problem.name != "north", "too cold"
        return model(run, *given)

    monkeypatch.setattr(Run, "model", fussy)
    result = survey(target=BOTH)
    assert list(result.targets) == ["south"]
    assert "its final fit failed" in str(result.errors["north"])
    monkeypatch.setattr(Run, "model", model)
    assert sorted(survey(target=BOTH).targets) == ["north", "south"]


def test_mlflow_is_not_blamed_when_every_final_fit_fails(survey, monkeypatch, capsys, tmp_path):
    monkeypatch.setattr(Run, "model", lambda *_: 1 / 0)
    with pytest.raises(SearchError, match="division by zero"):
        survey(target=BOTH, track="studies", tracking_uri=f"sqlite:///{tmp_path}/m.db", quiet=False)
    printed = "".join(capsys.readouterr())
    assert "2 failed" in printed
    assert "not up to date" not in printed


def test_adding_a_target_computes_only_that_one_and_keeps_taught_labels(survey, fields, written):
    first = survey(target=BOTH, out=None)
    taught = first.targets["south"].teach([0, 1], ["oak", "NA"])
    assert list(first.ranking.set_index("target").taught.sort_index()) == [0, 2]
    before = written(first.out / "targets")
    second = survey(target=["west.csv", *BOTH], out=None)
    assert second.out == first.out
    assert before.items() < written(first.out / "targets").items()
    pd.testing.assert_frame_equal(second.targets["south"].predictions, taught.predictions)

    before = written(first.out / "targets")
    fields["south"][:30].to_csv("east.csv", index=False)
    assert len(survey(target="east.csv", out=first.out).predictions) == 30
    assert before.items() < written(first.out / "targets").items()
    assert sorted(second.ranking.target) == ["east", "north", "south", "west"]


def test_what_changed_is_computed_again_and_nothing_else(survey, fields, written):
    out = survey(target=BOTH).out
    north, south = out / "targets/north", out / "targets/south"
    untouched, batches = written(north), written(south / "batches")
    fields["south"].assign(sample=range(100, 160)).to_csv("south.csv", index=False)
    assert survey(target=BOTH).targets["south"].predictions["sample"][0] == "100"
    (south / "model/model.skops").unlink()
    assert survey(target=BOTH).targets["south"].model
    assert written(south / "batches") == batches
    next(iter(batches)).write_text("cut short")
    assert len(survey(target=BOTH).trials) == 4

    fields["west"].to_csv("south.csv", index=False)
    result = survey(target=BOTH)
    assert "holds another search: its data for 'target' had 60 rows" in str(result.errors["south"])
    assert len(pd.read_csv(south / "predictions.csv")) == 60
    with pytest.raises(InputError, match="another search: its seed was 0, not 1"):
        survey(target="west.csv", seed=1)
    assert written(north) == untouched
    assert not (out / "targets/west").exists()


@pytest.mark.parametrize("out", ["out", None])
def test_a_folder_of_one_target_keeps_its_files_and_takes_more(survey, written, out):
    first = survey(target="south.csv", out=out)
    before = {p: t for p, t in written(first.out).items() if p.parent.name != ".raydax"}
    result = survey(target="north.csv" if out else BOTH, out=out)
    assert result.out.resolve().is_relative_to(first.out.resolve())
    assert before.items() < written(first.out).items()
    assert 'href="report.html"' in (first.out / "targets.html").read_text()

    first.teach([0], ["oak"])
    for name in ("predictions.csv", "summary.json", "model/model.skops"):
        assert (first.out / "targets/south" / name).read_bytes() == (first.out / name).read_bytes()
    assert load_model(first.out).summary == load_model(first.out, target="south").summary
    assert pd.read_csv(first.out / "targets.csv").set_index("target").taught["south"] == 1
    unnamed, named = (
        predict_file(first.out, Path("west.csv"), None, {}, (), t) for t in (None, "north")
    )
    note = "This is the model of the target 'south'. Pick another with --target: 'north'."
    assert note in unnamed.notes
    assert note not in named.notes


def test_a_folder_of_the_release_takes_a_target(search, written, tmp_path):
    out = shutil.copytree(Path(__file__).parents[1] / "store/formats/1/own", tmp_path / "out")
    X, y, Xt = arrays()
    stored, batches = pd.read_csv(out / "predictions.csv"), written(out / "batches")
    source, old = pd.DataFrame(X).assign(y=y), pd.DataFrame(Xt)
    result = search(source=source, target={"old": old, "new": old + 1}, label="y", trials=6)
    assert dict(result.ranking.set_index("target").verdict)["old"] == "none"
    assert result.targets["new"].verdict
    assert written(out / "batches").items() >= batches.items()
    pd.testing.assert_frame_equal(result.targets["old"].predictions[stored.columns], stored)


def test_values_of_a_domain_column_need_not_be_fit_for_a_folder(survey, plants, fields):
    parts = {"lab": plants[0], "../up": fields["north"], "=1+1": fields["west"]}
    pd.concat(frame.assign(site=name) for name, frame in parts.items()).to_csv(
        "all.csv", index=False
    )
    result = survey(data="all.csv", domain="site", source="lab", target="../up,=1+1")
    assert {path.name for path in (result.out / "targets").iterdir()} == {"%2E.%2Fup", "=1+1"}
    assert load_model(result.out, target="../up").summary["rows"]["target"] == 60
    assert len(result.targets["=1+1"].ask(3)) == 3
    assert (result.out / "targets.xlsx").exists()


def test_names_give_distinct_folders_that_give_the_names_back():
    names = ["a/b", "a%2Fb", ".", "..", "50%", "a\nb", "", "é" * 300, "é" * 301]
    folders = list(map(folder_name, names))
    assert len(set(folders)) == len(names)
    assert all(Path(f).name == f != ".." and 0 < len(f.encode()) < 256 for f in folders)
    assert list(map(listed_name, names[:6])) == names[:6]
    assert [folder_name(listed_name(name)) for name in names] == folders


@pytest.mark.parametrize(
    ("targets", "message"),
    [
        (["north.csv", "2024/north.csv"], "two targets are named 'north'"),
        (["north.csv", "North.tsv"], "named 'north' and 'North'"),
        (["a.csv", "b.csv"], "no target can be searched"),
        (["north.csv", pd.DataFrame()], "a list of paths, or a list or dict of data frames"),
    ],
)
def test_refusals_write_nothing(survey, targets, message):
    with pytest.raises(InputError, match=message):
        survey(target=targets)
    assert not Path("out").exists()


def test_a_name_that_is_no_text_and_an_options_error_are_their_targets_alone(survey):
    latin = shutil.copy("north.csv", os.fsdecode(b"caf\xe9.csv"))
    result = survey(target=[latin, *BOTH], objective="oracle")
    assert list(result.targets) == ["north"]
    assert "Rename it" in str(result.errors[r"caf\xe9"])
    assert str(result.errors["south"]).startswith("--objective")
    assert not (result.out / "targets.xlsx").exists()


@pytest.mark.parametrize(
    ("files", "remedy"),
    [(BOTH, "Each data file needs its own"), ([",".join(BOTH)], "repeat the option")],
)
def test_files_after_one_option_get_a_remedy(fields, command, files, remedy):
    done = command(
        "search", "--source", "lab.csv", "--label", "species", "--track", "off", "--target", *files
    )
    assert done.returncode == 2
    assert remedy in done.stderr


def test_a_users_page_is_not_replaced(survey):
    Path("report.html").write_text("mine")
    with pytest.raises(InputError, match=r"report\.html was not written by raydax"):
        survey(target=BOTH, out=".")
    assert Path("report.html").read_text() == "mine"


def test_a_spent_time_limit_leaves_each_target_one_trial_and_a_model(survey, monkeypatch):
    monkeypatch.setattr(budget, "GRACE_SECONDS", 600)
    result = survey(target=BOTH, trials=500, time_limit=1e-6)
    assert list(result.trials.target) == ["north", "south"]
    assert any("--time-limit ended the trials early" in warning for warning in result.warnings)
    assert json.loads((result.out / "targets/south/summary.json").read_text())["verdict"]
    assert len(survey(target=BOTH, trials=5).trials) == 10
