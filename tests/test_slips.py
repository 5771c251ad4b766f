"""A slip in a command gets its remedy, before anything heavy is imported."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from raydax.errors import InputError, unknown_name
from raydax.spec import objectives
from raydax.trials.scores import label_free

# One process runs them all, so whatever one imports shows in all that follow.
COMMANDS = """
import contextlib, io, json, sys
from raydax.__main__ import main

heavy = {"sklearn", "scipy", "ray", "optuna", "mlflow", "matplotlib", "torch"}
started = []
sys.addaudithook(lambda event, about: event == "subprocess.Popen" and started.append(about[1]))
for line in sys.argv[1:]:
    sys.argv, said = ["raydax", *line.split()], io.StringIO()
    try:
        with contextlib.redirect_stderr(said):
            main()
    except SystemExit as end:
        print(json.dumps([end.code, said.getvalue(), sorted(heavy & set(sys.modules)) + started]))
"""
SEARCH = "search --source lab.csv --target field.csv --label kind"
TABLE = "search --data all.csv --domain site --label kind"
SLIPS = {
    "search --source field.csv --target lab.csv --label kind": "seem to be swapped",
    "search --source field.csv --target lab.xlsx --label kind": "the labels are in lab.xlsx",
    "search --source unsorted --target sorted": "seem to be swapped",
    "predict field.csv run": "Give the folder first: run field.csv",
    "audit field.csv run": "Give the folder first: run field.csv",
    f"{SEARCH} --methods Halved": "as in mine:Halved.",
    f"{SEARCH} --standards lab.csv field.csv": "--standards a comma between them",
    f"{SEARCH} --methods Other": "as in my_module:Other.",
    f"{SEARCH} --methods mine.py": "as in mine:MyClass.",
    f"{SEARCH} --methods space": "with its extension: space.yaml",
    f"{SEARCH} --metric cost": "as in mine:cost.",
    f"{SEARCH} --objective cost": "as in mine:cost.",
    f"{SEARCH} --metric rmes": "Did you mean 'rmse'?",
    f"{SEARCH} --metric rmse --task classification": "unknown metric for classes",
    f"{SEARCH} --methods jobs": "Name a file in it, such as jobs/one.yaml",
    f"{SEARCH} --standards tables,lab.csv": "such as tables/a.csv",
    "search --source tables --target field.csv --label kind": "such as tables/a.csv",
    "search --source lab.csv --target tables --label kind": "such as tables/a.csv",
    "search jobs": "jobs is a folder, and follows no option",
    "transform run tables": "such as tables/a.csv",
    "label run tables": "such as tables/a.csv",
    "label run --source tables": "such as tables/a.csv",
    "label run --ask 3 --output tables": "is a folder; name a file",
    "predict run field.csv --output tables": "is a folder; name a .csv file",
    "report lab.csv": "lab.csv is a file. Name the folder",
    f"{SEARCH} --out lab.csv": "--out lab.csv is a file",
    "search --source lba.csv --target field.csv --label kind": "lba.csv: no such file",
    "search --source lab.csv --target x.csv --target y.csv --label kind": "y: y.csv: no such file",
    "search --source lab.csv --label kind": "--target is missing",
    "search --source lab.csv --target field.csv": "name the column to predict with --label",
    "search --label kind": "--label is for your own files",
    "predict nowhere field.csv": "there is no such folder",
    "predict run new.csv": "new.csv: no such file",
    "predict run field.csv --output field.csv": "would overwrite the input",
    **{
        f"search --source lab.{kind} --target field.csv --label knid": "Did you mean 'kind'?"
        for kind in ("csv", "csv.gz", "xlsx", "parquet", "arff")
    },
    **{
        f"{start} --{option} sise": f"unknown --{option} column 'sise'. Did you mean 'size'?"
        for start in (SEARCH, f"{TABLE} --source a --target b")
        for option in ("id", "ignore", "group", "weight", "categorical", "text", "incumbent")
    },
    f"{SEARCH} --rename big=sise": "Did you mean 'size'?",
    f"{TABLE} --source c --target b": "--source must be a value of the column 'site'",
    "search --data tables --label knid": "Did you mean 'kind'?",
}


@pytest.fixture
def lab():
    return pd.DataFrame(
        {"size": np.arange(90) / 7, "mass": np.arange(90) % 5, "kind": [*"xy"] * 45}
    )


def test_each_slip_gets_its_remedy_before_anything_heavy_is_imported_or_started(lab, tmp_path):
    for folder in ("run", "jobs", "tables", "unsorted", "sorted/cat", "sorted/dog"):
        (tmp_path / folder).mkdir(parents=True)
    for name in ("lab.csv", "lab.csv.gz", "tables/a.csv", "tables/b.csv"):
        lab.to_csv(tmp_path / name, index=False)
    lab.to_excel(tmp_path / "lab.xlsx", index=False)
    lab.to_parquet(tmp_path / "lab.parquet")
    lab.drop(columns="kind").to_csv(tmp_path / "field.csv", index=False)
    lab.assign(site=[*"abb"] * 30).to_csv(tmp_path / "all.csv", index=False)
    for name in ("unsorted/1.png", "sorted/cat/1.png", "sorted/dog/1.png"):
        Image.new("L", (8, 8)).save(tmp_path / name)
    for name, text in {
        "lab.arff": "@relation a\n@attribute size real\n@attribute kind {x,y}\n@data\n1,x\n2,y",
        "mine.py": "class Halved: ...\ndef cost(): ...",
        "space.yaml": "",
        "jobs/one.yaml": "",
    }.items():
        (tmp_path / name).write_text(text)
    before = sorted(tmp_path.rglob("*"))

    line = [sys.executable, "-c", COMMANDS, *SLIPS]
    done = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    ends = map(json.loads, done.stdout.splitlines())
    wrong = [
        (command, status, said, heavy)
        for (command, remedy), (status, said, heavy) in zip(SLIPS.items(), ends, strict=True)
        if status != 2 or remedy not in said or heavy
    ]
    assert wrong == []
    assert sorted(tmp_path.rglob("*")) == before


def test_a_swap_is_noticed_where_the_headers_do_not_show_it(lab, search, tmp_path):
    blank = lab.assign(kind=None)
    np.savez(tmp_path / "lab.npz", X=lab[["size", "mass"]], y=lab.index % 2)
    np.savez(tmp_path / "field.npz", X=lab[["size", "mass"]])
    both = pd.concat([lab.assign(site="lab"), blank.assign(site="field")])
    for data in (
        {"source": blank, "target": lab, "label": "kind"},
        {"source": tmp_path / "field.npz", "target": tmp_path / "lab.npz"},
        {"data": both, "domain": "site", "source": "field", "target": "lab", "label": "kind"},
    ):
        with pytest.raises(InputError, match="seem to be swapped"):
            search(**data)
    with pytest.raises(InputError, match="has no labels"):
        search(source=blank, target=blank, label="kind")


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_the_top_rows_alone_refuse_nothing(lab, search, tmp_path):
    """A column without a name is dropped if it is blank, as this one is at the top."""
    lab.insert(0, "", [""] * 80 + ["late"] * 10)
    lab.to_csv(file := tmp_path / "lab.csv", index=False)
    result = search(
        source=file, target=file, label="kind", ignore="column 1", methods="none", trials=1
    )
    assert len(result.predictions) == 90


def test_the_objectives_that_are_checked_early_are_those_that_trials_have():
    assert [objectives.BLEND, objectives.CONSENSUS, *objectives.SCORES] == label_free(False)
    assert set(label_free(True)) < set(label_free(False))


def test_a_name_that_is_like_no_other_gets_no_suggestion():
    assert "mean" not in str(unknown_name("column", "disease", ["age", "chol", "restecg"]))
