"""The report of real searches on a user's own data."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import raydax.search
from raydax.cli.report import rebuild
from raydax.search.terminal.verdict import search_lines
from raydax.store.folder import Folder
from raydax.store.teaching import write_labels

OPTIONS = {"methods": "gca1,none", "trials": 6, "workers": 0, "track": "off", "quiet": True}
OPTIONS |= {"label": "y", "id": "sample"}
CLASSES = np.array(["<b>x</b>", "=1+1", "NA"])


def domain(seed):
    """In the target, `<q>` is ten units higher, and `r` is far more often empty."""
    rng, kind = np.random.default_rng(seed), np.arange(90) % 3
    table = pd.DataFrame(rng.normal(size=(90, 4)) + kind[:, None], columns=["p", "<q>", "r", "s"])
    table["<q>"] += 10 * seed
    table.loc[table.index < 9 + 45 * seed, "r"] = np.nan
    return table.assign(sample=[f"<u>{n:03}" for n in range(90)], y=CLASSES[kind])


@pytest.fixture(scope="module")
def unlabelled(tmp_path_factory):
    data = {"source": domain(0), "target": domain(1).drop(columns="y")}
    return raydax.search.run(**data, out=tmp_path_factory.mktemp("out"), **OPTIONS)


def test_the_page_tells_the_summarys_story_in_order(unlabelled, page_in):
    page, summary = page_in(unlabelled.out), unlabelled.summary
    said = [summary["headline"], *summary["reasons"], summary["next_step"], summary["blind_spot"]]
    treatment = summary["adaptation"]["sentence"]
    said += ["What changed between", "has one for each", treatment]
    places = [page.text.index(text.replace("`", "")) for text in (*said, "The search in detail")]
    assert places == sorted(places)
    assert not page.tags & {"u", "q"}
    assert page.figures >= {"domains-before", "domains-after", "class-shares", "probability"}
    assert not page.figures & {"ranking", "gain", "score-against-truth", "calibration"}
    assert not [cell for row in page.rows for cell in row if speaks_of_grades(cell)]


def speaks_of_grades(cell):
    return any(word in cell for word in ("Accuracy", "Gain", "Oracle", "regret"))


def test_the_shifted_columns_are_ranked_and_drawn(unlabelled, page_in):
    first, second = page_in(unlabelled.out).rows[1:3]
    assert (first[0], second[0], second[2]) == ("1 <q>", "2 r", "10% → 60%")
    assert ">empty<" in (unlabelled.out / "figures/column-2.svg").read_text(encoding="utf-8")


def test_the_rows_to_label_are_those_of_the_predictions(unlabelled, page_in):
    named = [row for row in page_in(unlabelled.out).rows if row[1].startswith("<u>")]
    listed = [row for row in named if len(row) > 2]  # the suggested standards have only an id
    assert [int(row[0]) - 1 for row in listed] == unlabelled.ask(15).tolist()
    for number, *cells in listed:
        row = unlabelled.predictions.iloc[int(number) - 1]
        assert cells == [row["sample"], row.prediction, f"{row.probability:.2f}"]


@pytest.mark.parametrize(("status", "why"), [("running", "finishes"), ("finished", "was edited")])
@pytest.mark.charts
def test_a_verdict_that_may_be_outdated_is_not_shown(unlabelled, tmp_path, page_in, status, why):
    folder = Folder(shutil.copytree(unlabelled.out, tmp_path / "out"))
    folder.write_manifest(folder.manifest().model_copy(update={"status": status}))
    if status == "finished":
        (folder.path / "summary.json").write_text("{")
    rebuild(folder.path)
    page = page_in(folder.path)
    assert "There is no verdict" in page.text
    assert why in page.text
    assert unlabelled.summary["headline"] not in page.text
    assert page.figures >= {"class-shares", "probability"}


@pytest.mark.charts
def test_labels_give_a_confusion_matrix_and_one_baseline(tmp_path, page_in, capsys):
    options, target = OPTIONS | {"methods": "auto,none", "trials": 12, "quiet": False}, domain(1)
    result = raydax.search.run(source=domain(0), target=target, out=tmp_path, **options)
    page, said = page_in(tmp_path), result.predictions.prediction
    counts = metrics.confusion_matrix(target.y, said, labels=CLASSES)
    for place, name in enumerate(CLASSES):
        assert [name, *map(str, counts[place])] in page.rows
        assert [name, f"{counts[place, place]} of 30"] in [row[:2] for row in page.rows]
    assert re.search("Always saying “.+?” 33.3% 95% interval", page.text)
    assert "calibration" in page.figures

    rows, outcome = {row[0]: row[1:] for row in page.rows}, Folder(tmp_path).read().delivered
    plain = outcome.trials[outcome.baselines["not adapting"]]
    theirs = outcome.pair.classes[plain.predictions[0]]
    source, differ, grade, _ = rows["Not adapting"]
    assert float(source[:-1]) == pytest.approx(100 * plain.scores["source-cv"], abs=3)
    assert differ == f"{np.mean(theirs != said):.1%}"
    assert grade.startswith(f"{np.mean(theirs == target.y):.1%}")
    figure, interval = rows["The chosen model"][2].removesuffix(")").split(" (")
    assert f"Accuracy of the model {figure} 95% interval {interval}" in page.text

    told = capsys.readouterr().out
    assert f"the accuracy is {grade.split()[0]} by not adapting" in told
    assert not [row for row in page.rows if row[0].endswith("none")]
    assert not re.search("^none|vs none|=", told.replace("=1+1", ""), re.MULTILINE)
    assert len(told.strip().splitlines()) <= 13


@pytest.mark.charts
def test_a_partly_labelled_regression_is_graded_on_its_labelled_rows(tmp_path, page_in):
    source, target = (domain(seed).assign(y=lambda t: t.p + t.s) for seed in (0, 1))
    target.loc[30:, "y"] = np.nan
    options = OPTIONS | {"task": "regression", "metric": "rmse", "methods": "gca1,coral,none"}
    result = raydax.search.run(source=source, target=target, out=tmp_path, **options)
    page = page_in(tmp_path)
    assert "Checked against 30 labelled target rows" in page.text
    assert "accuracy" not in page.text.lower()
    assert page.figures >= {"outputs", "residuals", "truth-against-prediction", "ranking"}
    assert "Gain over the method none" not in page.text
    assert (
        "Its column prediction estimates y. The truth should lie between low and high" in page.text
    )
    number, _, shown, _ = next(row for row in page.rows if row[1].startswith("<u>"))
    row = result.predictions.iloc[int(number) - 1]
    assert shown == f"{row.prediction:.4g} ({row.low:.4g} to {row.high:.4g})"


def test_taught_labels_are_counted_and_graded_only_on_the_other_rows(tmp_path, page_in):
    target = domain(1)
    result = raydax.search.run(source=domain(0), target=target, out=tmp_path, **OPTIONS)
    rows, before = result.ask(10), result.predictions.prediction
    after = result.teach(rows, target.y[rows]).predictions.prediction
    was, now = ((said == target.y).drop(rows).mean() for said in (before, after))
    page = page_in(tmp_path)
    assert result.summary["headline"] in page.text
    assert "taught 10 labels" in page.text
    assert f"went from {was:.1%} to {now:.1%}" in page.text
    for name, column in (("results.csv", "mean"), ("metrics.csv", "value")):
        table = pd.read_csv(tmp_path / name).query("labels > 0 and metric == 'accuracy'")
        assert table[["method", "selection", "labels"]].to_numpy().tolist() == [
            ["gca1", "taught", 10]
        ]
        assert table[column].item() == pytest.approx(100 * now)

    write_labels(tmp_path, Folder(tmp_path).manifest(), {0: "NA"}, [])
    assert "has not learnt the latest labels" in rebuild(tmp_path)[-1]
    assert "The saved labels have changed" in page_in(tmp_path).text


def test_a_column_that_is_left_out_is_named_everywhere(search, page_in, tmp_path, capsys):
    days = pd.date_range("2024-01-01", periods=90).astype(str)
    source, target = (domain(seed).assign(day=days) for seed in (0, 1))
    options = {"label": "y", "id": "sample", "methods": "none", "trials": 1, "quiet": False}
    result = search(source=source, target=target, **options)
    told = capsys.readouterr()
    assert "Column 'day', left out" in told.err
    assert "Left out: 'day'." in told.out
    (decision,) = result.summary["column_decisions"]
    assert ["day", "left out", decision["reason"], decision["option"]] in page_in(result.out).rows

    (folder := tmp_path / "sites").mkdir()
    for name, table in {"a": source, "b": target}.items():
        table.to_csv(folder / f"{name}.csv", index=False)
    out = search(data=folder, out=tmp_path / "pairs", **options).out
    assert "Column 'day', left out" in page_in(out).text


def test_a_summary_of_format_2_is_still_shown(tmp_path, page_in):
    out = shutil.copytree(Path(__file__).parents[1] / "store/formats/2/own", tmp_path / "out")
    summary = json.loads((out / "summary.json").read_text())
    rebuild(out)
    told = "\n".join(search_lines(Folder(out).read(), summary, out))
    for sentence in (summary["headline"], summary["adaptation"]["sentence"]):
        assert sentence in page_in(out).text
        assert sentence in told
