"""A saved model predicts with its wheel, and with no library but those that the wheel requires.

.ci/light installs those libraries afresh, and measures them.
"""

import json
import subprocess
import sys
import tomllib
import zipfile
from collections import defaultdict
from importlib import metadata
from pathlib import Path

import pandas as pd
import pytest
from packaging.requirements import Requirement
from scipy.io import savemat

from raydax import AutoAdapter
from raydax.predict import load_model
from raydax.search import run
from tests.store.formats.make import arrays

ROOT = Path(__file__).parents[1]
QUICK = {"trials": 1, "workers": 0, "track": "off", "quiet": True}
ADAPTER = """
from sklearn.base import BaseEstimator

class Scaled(BaseEstimator):
    def fit(self, X, y=None, X_target=None):
        return self

    def transform(self, X, domain="target"):
        return X * {}
"""
# Runs each command in turn, and prints how it ended.
COMMANDS = """
import contextlib, io, json, sys
from raydax.__main__ import main

for line in sys.argv[1:]:
    sys.argv, said = ["raydax", *line.split()], io.StringIO()
    try:
        with contextlib.redirect_stderr(said):
            main()
    except SystemExit as end:
        print(json.dumps([end.code, said.getvalue()]))
"""


def required(lines):
    """These distributions, and all that they need."""
    for wanted in map(Requirement, lines or ()):
        if not wanted.marker or wanted.marker.evaluate({"extra": ""}):
            yield (found := metadata.distribution(wanted.name))
            yield from required(found.requires)


def notes(rows):
    words = ["tall old tree by the road", "low green shrub in the shade", "thin reed at the pond"]
    return [f"{words[row % 3]} number {row}" for row in range(rows)]


def search_with_own_adapter(factor, folder):
    (folder / "scaling.py").write_text(ADAPTER.format(factor))
    X, y, Xt = arrays()
    pd.DataFrame(Xt).to_csv(folder / "arrays.csv", index=False)
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        patch.setattr("raydax.report.build.draw_charts", lambda *_: defaultdict(list))
        try:
            return run(X, y, Xt, methods="scaling:Scaled", out=folder / f"{factor}", **QUICK)
        finally:
            sys.modules.pop("scaling", None)


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("made")
    search_with_own_adapter(2, folder)
    return folder


@pytest.fixture(scope="module")
def light(made, tmp_path_factory):
    """Runs Python on the wheel as pip installs it, beside links to the libraries that it needs."""
    site = tmp_path_factory.mktemp("site")
    pip = [sys.executable, "-m", "pip", "install", "--no-deps", "--no-index", "--no-compile"]
    subprocess.run([*pip, "--target", site, *made.glob("2/model/*.whl")], check=True)
    (ours,) = metadata.distributions(path=[str(site)])
    for library in {found.name: found for found in required(ours.requires)}.values():
        for top in {file.parts[0] for file in library.files} - {"..", "__pycache__"}:
            (site / top).symlink_to(library.locate_file(top))

    def python(folder, *arguments):
        line = [sys.executable, "-S", "-c", *map(str, arguments)]
        there = {"cwd": folder, "env": {"PYTHONPATH": str(site), "OMP_NUM_THREADS": "1"}}
        done = subprocess.run(line, capture_output=True, text=True, **there)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return python


def test_the_light_libraries_are_among_the_projects():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    listed = (ROOT / "raydax/predict/requirements.txt").read_text().splitlines()[1:]
    assert set(listed) < {Requirement(line).name for line in project["dependencies"]}


def test_every_kind_of_model_predicts_from_frames_as_it_does_here(made, light, plants, tmp_path):
    lab, field = (table.assign(note=notes(len(table))) for table in plants)
    features = ["leaf", "stem", "root", "soil", "note"]
    pair = lab[features][:20], lab[features][:20].assign(leaf=lab.leaf + 6)
    fitted = AutoAdapter("coral", trials=1, text="note", text_model="tfidf")
    fitted.fit(lab[features], lab.species, X_target=field[features], standards=pair)
    fitted.save(tmp_path / "saved")
    rows = {tmp_path / "saved": field[features]}
    for pattern in ("*/own", "*/taught-*"):
        rows |= dict.fromkeys(ROOT.glob(f"tests/store/formats/{pattern}"), arrays()[2])
    rows |= dict.fromkeys(ROOT.glob("tests/store/formats/*/every-method"), arrays()[2])
    given = [[str(folder), pd.DataFrame(some).to_dict("split")] for folder, some in rows.items()]
    (tmp_path / "rows.json").write_text(json.dumps(given))
    script = """
import importlib.util, json, pandas
from raydax.predict import load_model
assert not any(map(importlib.util.find_spec, ["ray", "optuna", "mlflow", "matplotlib", "ot"]))
for folder, rows in json.load(open("rows.json")):
    print(load_model(folder).predict_table(pandas.DataFrame(**rows)).to_csv())
"""
    tables = [load_model(folder).predict_table(some).to_csv() for folder, some in rows.items()]
    assert light(tmp_path, script) == "".join(f"{table}\n" for table in tables)


def test_commands_work_there_or_name_the_package_that_they_lack(made, light):
    rows = pd.read_csv(made / "arrays.csv")
    rows.to_excel(made / "arrays.xlsx", index=False)
    rows.to_parquet(made / "arrays.parquet")
    savemat(made / "arrays.mat", {"X": rows.to_numpy()})
    search_with_own_adapter(3, made)
    (made / "scaling.py").unlink()
    lines = {
        "predict 2/model arrays.csv --output 1.csv": "",
        "predict 2 arrays.xlsx --output 2.csv": "",
        "transform 2 arrays.csv --output corrected.csv": "",
        "predict 2 arrays.parquet": "reading Parquet needs the package pyarrow",
        "predict 2 arrays.mat": "Run: pip install h5py",
        # Its adapter has the name of the installed one, but other code.
        "predict 3 arrays.csv": "another version of your scaling.py",
        "search --trials 1": "optuna is not installed",
        "report 2": "in a checkout of raydax: pip install .",
    }
    ends = map(json.loads, light(made, COMMANDS, *lines).splitlines())
    for (line, words), (status, said) in zip(lines.items(), ends, strict=True):
        assert (bool(status), words in said) == (bool(words), True), (line, said)
    for name in ("1.csv", "2.csv"):
        assert (made / name).read_bytes() == (made / "2/predictions.csv").read_bytes()
    assert pd.read_csv(made / "corrected.csv").shape == rows.shape


def test_a_new_wheel_replaces_the_earlier_one_and_no_other(monkeypatch, search, tmp_path):
    X, y, Xt = arrays()
    fitted = AutoAdapter("none", trials=1).fit(X, y, X_target=Xt)
    for version in ("7.0", "7.1"):
        monkeypatch.setattr("raydax.__version__", version)
        fitted.save(tmp_path / "saved")
        search(X, y, Xt, methods="none", trials=1)
        (tmp_path / "saved/mine-1-py3-none-any.whl").touch()
    for folder in ("saved", "out/model"):
        (wheel,) = (tmp_path / folder).glob("raydax-*.whl")
        assert wheel.name.startswith("raydax-7.1+")
    assert len(list(tmp_path.glob("saved/*.whl"))) == 2

    another = tmp_path / "wheels" / wheel.name.replace("7.1", "6.0")
    another.parent.mkdir()
    another.touch()
    fitted.save(another.parent)
    assert another.exists()


@pytest.mark.parametrize("by_name", [False, True])
def test_a_wheel_holds_only_the_modules_that_the_model_imports(by_name, monkeypatch, tmp_path):
    """Where a module is imported by a computed name, any in its package may be needed."""
    fetch = "from importlib import import_module\nFACTOR = import_module('ours.factors').FACTOR"
    for name, text in {
        "ours/__init__.py": "",
        "ours/models/scaling.py": (fetch if by_name else "from ..factors import FACTOR")
        + ADAPTER.format("FACTOR"),
        "ours/factors.py": "from our_units import FACTOR",
        "our_units.py": "FACTOR = 2",
        "ours/upload.py": "import pytest, our_passwords",
        "our_passwords.py": "DATABASE = 'secret'",
        "ours/.history/factors.py": "",
    }.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    X, y, Xt = arrays()
    try:
        fitted = AutoAdapter("ours.models.scaling:Scaled", trials=1).fit(X, y, X_target=Xt)
        fitted.save(tmp_path / "saved")
    finally:
        for name in [name for name in sys.modules if name.startswith(("ours", "our_"))]:
            del sys.modules[name]
    with zipfile.ZipFile(*tmp_path.glob("saved/*.whl")) as wheel:
        names = {name for name in wheel.namelist() if name.endswith(".py")}
        about = wheel.read(*(name for name in wheel.namelist() if name.endswith("/METADATA")))
    needed = {"ours/__init__.py", "ours/models/scaling.py", "ours/factors.py", "our_units.py"}
    others = {"ours/upload.py", "our_passwords.py"} if by_name else set()
    assert {name for name in names if not name.startswith("raydax/")} == needed | others
    assert (b"Requires-Dist: pytest" in about) == by_name
