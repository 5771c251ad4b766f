import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from raydax.engine.methods import check_methods, load_methods
from raydax.errors import InputError
from raydax.spec.job import load_job

JOBS = sorted(Path(__file__).parents[2].glob("jobs/*.yaml"))
SMALL = ("--pairs", "blur:glare", "--protocol", "sampled", "--splits", 1, "--out", "out")
IN_PROCESS = ("--workers", 0, "--track", "off")

BRITTLE = """
from raydax.methods import Adapter

class Brittle(Adapter):
    def __init__(self, strain=0.0):
        self.strain = strain

    def _fit(self, Xs, y, Xt):
        if self.strain > 0.5:
            raise ArithmeticError("it snapped")

    def _transform(self, X, domain):
        return X
"""


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["--methods", "corral"], "Did you mean 'coral'?"),
        (["--pairs", "blur:glair"], "Did you mean 'glare'?"),
        (["--data", "office-caltech"], "Did you mean 'office-caltech10'?"),
        (["--trails", "3"], "Did you mean '--trials'?"),
        (["--trials", "0"], "trials: input should be greater than or equal to 1"),
        (["--protocol", "sample"], "'full' or 'sampled', not 'sample'. Did you mean 'sampled'?"),
    ],
)
def test_refusals_import_nothing_heavy(tmp_path, arguments, said):
    line = [sys.executable, "-X", "importtime", "-m", "raydax.search", *arguments]
    done = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True)
    lines = done.stderr.splitlines()
    imported = {line.split("|")[-1].strip() for line in lines if line.startswith("import time")}
    assert done.returncode == 2
    assert said in " ".join((done.stdout + done.stderr).split())
    assert "pydantic" in imported
    assert not imported & {"ray", "mlflow", "sklearn", "optuna", "pandas"}
    assert "Traceback" not in done.stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("file", "content", "said"),
    [
        ("space", "parameters: {adapter: gca1, regg: 1}", "Did you mean 'reg'"),
        ("space", "parameters: {adapter: gca1, t: {low: 0, hihg: 1}}", "Did you mean 'high'"),
        ("space", "parameters: {adapter: gca4}", "unknown adapter 'gca4'"),
        ("job", "objective: produkt", "Did you mean 'product'"),
        ("job", "metric: acuracy", "Did you mean 'accuracy'"),
        ("job", "trails: 3", "Did you mean 'trials'"),
        ("job", "trials: 3\ntrials: 4", "line 2.*given twice"),
    ],
)
def test_a_misspelt_file_is_refused_before_anything_is_made(search, tmp_path, file, content, said):
    path = tmp_path / "mine.yaml"
    path.write_text(content)
    with pytest.raises(InputError, match=said):
        search(**{"methods" if file == "space" else "job": path})
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("path", [p for p in JOBS if p.stem != "runtime-env"], ids=lambda p: p.stem)
def test_the_ready_jobs_are_valid(path):
    job = load_job(path, {"trials": 2})
    methods = load_methods(job, own_data=False)
    check_methods(job, methods)
    assert len(methods) >= 2
    assert {method.trials for method in methods.values()} <= {1, 2}


def test_failed_trials_are_recorded_and_a_study_without_a_good_one_exits_1(command, tmp_path):
    (tmp_path / "brittle.py").write_text(BRITTLE)
    for name, strains in {"some": [0, 1], "every": [0.8, 1]}.items():
        space = f"sampler: grid\nparameters: {{adapter: 'brittle:Brittle', strain: {strains}}}"
        (tmp_path / f"{name}.yaml").write_text(space)
    done = command("search", "--methods", "some.yaml,every.yaml", *SMALL, *IN_PROCESS)
    assert done.returncode == 1
    assert "1 of some's trials failed: ArithmeticError: it snapped" in done.stderr
    assert "no trial succeeded for every on blur:glare" in done.stderr
    trials = pd.read_csv(tmp_path / "out" / "trials.csv")
    assert list(trials.state) == ["complete", "failed", "failed", "failed"]
    assert set(trials.reason[1:]) == {"ArithmeticError: it snapped"}


def test_a_search_runs_through_ray_optuna_and_mlflow(process, tmp_path):
    import mlflow

    done = process("search", "--methods", "coral,dip,gca1", "--trials", 4, *SMALL)
    assert done.returncode == 0, done.stderr
    assert "vs coral" in done.stdout
    assert "vs dip" in done.stdout
    ours = re.compile(r"Searching digits|Note: The shifts|\d+ of 12 trials")
    assert [line for line in done.stderr.splitlines() if not ours.match(line)] == []

    results = pd.read_csv(tmp_path / "out" / "results.csv").query("selection == 'best'")
    client = mlflow.MlflowClient(f"sqlite:///{tmp_path}/mlflow.db")
    runs = client.search_runs([e.experiment_id for e in client.search_experiments()])
    assert {run.info.status for run in runs} == {"FINISHED"}
    for method, accuracy in zip(results.method, results["mean"], strict=True):
        (run,) = [run for run in runs if run.info.run_name == method]
        assert pytest.approx(accuracy) in run.data.metrics.values()
