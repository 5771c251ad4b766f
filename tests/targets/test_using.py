"""`predict`, `label`, the ranking's page and MLflow, for a folder of several targets."""

import io
import shutil
from pathlib import Path

import pandas as pd
import pytest
from mlflow import MlflowClient
from playwright.sync_api import expect

from raydax.cli.report import report as report_command
from raydax.errors import InputError
from raydax.predict.files import predict_file
from tests.label.conftest import label
from tests.tracking.test_browser import BEYOND_THE_EDGE, page  # noqa: F401

BOTH = ["north.csv", "south.csv"]


def test_label_and_predict_pick_a_target_by_name_or_by_its_moved_file(survey, command, capfd):
    out = survey(target=BOTH).out
    south = out / "targets/south"
    Path("answers.csv").write_text("sample,label\n000,oak\n001,NA\n")
    Path("south.csv").rename("moved.csv")
    label(out, Path("answers.csv"), target=["south", "moved.csv"], tracking_uri="sqlite:///a.db")
    assert "--tracking-uri has no effect: the search had --track off" in capfd.readouterr().err
    assert dict(pd.read_csv(out / "targets.csv")[["target", "taught"]].values) == {
        "north": 0,
        "south": 2,
    }
    predicted = command("predict", out, "moved.csv", "--target", "south")
    assert predicted.stdout == (south / "predictions.csv").read_text()

    for given, message in (
        (["elsewhere/south.csv"], "elsewhere/south.csv"),
        ([], "pick one with --target"),
        (["suoth"], "Did you mean 'south'"),
        (["north", "south"], "one target at a time"),
    ):
        with pytest.raises(InputError, match=message):
            label(out, target=given)
    with pytest.raises(InputError, match="belongs to the search"):
        predict_file(out, Path("north.csv"), south / "taught-labels.json", {}, (), "north")


def test_a_sheet_goes_to_the_target_that_asked_and_to_no_other(survey, fields, capfd):
    out = survey(target="south.csv", id=None, ignore="sample").out
    survey(target="west.csv", id=None, ignore="sample")
    label(out, ask=3, target=["west"])
    asked = pd.read_csv(io.StringIO(capfd.readouterr().out))
    asked.assign(label="oak").to_csv("answers.csv", index=False)
    with pytest.raises(InputError, match=r"'west #\w+' is another search than this one, 'south #"):
        label(out, Path("answers.csv"), target=["south"])
    label(out, Path("answers.csv"))
    taught = pd.read_csv(out / "targets.csv").set_index("target").taught
    assert dict(taught) == {"south": 0, "west": 3}


def test_labelling_reads_several_sources_again(survey, plants, capfd):
    plants[0].assign(leaf=plants[0].leaf + 1).to_csv("garden.csv", index=False)
    out = survey(source=["lab.csv", "garden.csv"], target="south.csv").out
    label(out, ask=3)
    asked = capfd.readouterr().out
    moved = Path(shutil.move("garden.csv", "shed.csv"))
    with pytest.raises(InputError, match=r"garden\.csv is no longer there"):
        label(out)
    with pytest.raises(InputError, match="the search read 2 files"):
        label(out, source=[moved])
    Path("shed").mkdir()
    label(out, ask=3, source=[Path("lab.csv"), moved.rename("shed/garden.csv")])
    assert capfd.readouterr().out == asked


def test_the_page_is_rebuilt_ranks_the_targets_and_links_to_each(survey, fields, capsys, page):  # noqa: F811
    name = "<b>a/b #1 & 50%?"
    frames = {name: fields["south"], "north": fields["north"], "bad": fields["west"][["sample"]]}
    result = survey(target=frames)
    for report in result.out.rglob("report.html"):
        report.unlink()
    report_command(result.out)
    assert capsys.readouterr() == (f"{result.out / 'report.html'}\n", "")
    with pytest.raises(InputError, match="--reference"):
        report_command(result.out, "dip")
    page.goto((result.out / "report.html").as_uri())
    expect(page.locator("#targets tbody bdi")).to_have_text(["north", name, "bad"])
    expect(page.locator("#targets .stamp")).to_have_text(list(result.ranking.verdict))
    expect(page.locator("aside.warning")).to_contain_text(str(result.errors["bad"]))
    for width in (1280, 390):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.locator("td, th, li").evaluate_all(BEYOND_THE_EDGE) == []
    page.get_by_role("link", name=name).click()
    expect(page.locator("h1")).to_have_text(f"lab to {name}")


def test_the_table_of_sources_speaks_of_classes_only_where_some_are_lacking(survey, plants, page):  # noqa: F811
    lab, field = plants
    for garden, lacks in ((field, []), (field[field.species != "-1"], ["the class -1"])):
        sources = {"lab": lab, "garden": garden}
        out = survey(source=sources, target="south.csv", out=f"out{len(lacks)}").out
        page.goto((out / "report.html").absolute().as_uri())
        expect(page.locator("#sources thead th")).to_have_count(6 + len(lacks))
        expect(page.locator("#sources td[data-label=Lacks]")).to_have_text(lacks)


def test_mlflow_has_a_run_and_a_model_for_each_in_one_experiment(
    survey, written, mirrored_here, tmp_path
):
    uri = f"sqlite:///{tmp_path}/runs.db"
    out = survey(target=BOTH).out
    before = {p: t for p, t in written(out / "targets").items() if p.name != "search.yaml"}
    result = survey(target=[*BOTH, "west.csv"], track="studies", tracking_uri=uri)
    assert before.items() < written(out / "targets").items()
    with mirrored_here():
        result.targets["south"].teach([0], ["oak"])

    client = MlflowClient(uri)
    (experiment,) = client.search_experiments(filter_string="name LIKE 'raydax/%'")
    runs = client.search_runs([experiment.experiment_id])
    assert [run.info.status for run in runs] == ["FINISHED"] * 9
    reports = {r.data.tags["target"]: r.data for r in runs if r.data.tags["level"] == "report"}
    for row in result.ranking.itertuples():
        assert reports[row.target].tags["verdict"] == row.verdict
        assert reports[row.target].metrics["estimate"] == row.estimate
    assert reports["south"].metrics["taught_labels"] == 1
    assert len({report.tags["model_uri"] for report in reports.values()}) == 3
