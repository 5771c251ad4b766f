"""What the four commands share: their names, their help, suggestions and repeated options."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from raydax.__main__ import COMMANDS
from raydax.spec.job import Job, load_job

SCRIPT = Path(sys.executable).with_name("raydax")
FORMS = {
    "raydax {}": lambda command: [SCRIPT, command],
    "python -m raydax.{}": lambda command: [sys.executable, "-m", f"raydax.{command}"],
}
HEAVY = {"ray", "mlflow", "optuna", "sklearn", "pandas", "matplotlib", "scipy", "numpy"}


@pytest.fixture
def call(tmp_path):
    def run(*line, **variables):
        environment = os.environ | variables
        return subprocess.run(line, cwd=tmp_path, env=environment, capture_output=True, text=True)

    return run


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("command", COMMANDS)
def test_help_names_the_form_opens_with_examples_and_imports_nothing_heavy(call, command, form):
    done = call(*FORMS[form](command), "--help", PYTHONPROFILEIMPORTTIME="1")
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert done.returncode == 0
    assert "typer" in imported
    assert not imported & HEAVY

    called = form.format(command)
    assert done.stdout.startswith(f"Usage: {called} [OPTIONS]")
    assert re.findall(r"^(\w.*):$", done.stdout, re.MULTILINE)[0] == "Examples"
    examples = re.findall(r"^  # .*\n  (.*)", done.stdout, re.MULTILINE)
    assert examples
    for example in examples:
        assert example.startswith(called)
        for flag in (word for word in shlex.split(example) if word.startswith("--")):
            assert f"\n  {flag} " in done.stdout


def test_each_option_of_a_search_stands_once_under_its_task(call):
    sections = call(SCRIPT, "search", "-h").stdout.split("\n\n")
    listed = [
        (flag.replace("-", "_"), section.partition(":")[0])
        for section in sections
        for flag in re.findall(r"^  --([\w-]+)", section, re.MULTILINE)
    ]
    assert sorted(name for name, _ in listed) == sorted(Job.model_fields)
    first = [name for name, title in listed if title == "Most searches need only these"]
    assert first == [name for name, _ in listed[:12]]
    assert {"source", "target", "label", "out"} < set(first)
    assert ("sheet", "If a file needs explaining") in listed


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ([SCRIPT, "serach"], ["Usage: raydax [", "Did you mean 'search'?"]),
        ([SCRIPT, "--verison"], ["Did you mean '--version'?"]),
        ([SCRIPT, "search", "-trials", "3"], ["'raydax search -h'", "Did you mean '--trials'?"]),
        ([SCRIPT, "predict", "a", "b", "--ouput=c"], ["Did you mean '--output'?"]),
        ([SCRIPT, "predict", "a", "b", "--decimal", "coma"], ["Did you mean 'comma'?"]),
        ([sys.executable, "-m", "raydax", "label"], ["Usage: python -m raydax label", "RUN"]),
        ([sys.executable, "-m", "raydax.label", "--aks"], ["-m raydax.label -h", "'--ask'?"]),
    ],
)
def test_a_slip_gets_a_suggestion_in_the_form_that_was_called(call, line, said):
    done = call(*line)
    assert (done.returncode, done.stdout) == (2, "")
    assert [words for words in said if words not in done.stderr] == []


@pytest.mark.parametrize(
    ("line", "repeated", "refusal"),
    [
        ("search --trials 3 --trials=0", "--trials is given twice", "not '0'"),
        ("search --data a --data b --data digit", "--data is given 3 times", "'digit'"),
        ("predict a b --decimal point --decimal dot", "--decimal is given twice", "not 'dot'"),
        ("label --ask 1 --new-classes --new-classes --ask 0", "--ask is given twice", "Invalid"),
        # Lists gather their values, and a value may look like an option.
        ("search --methods none --methods x --missing -9 --id --id", None, "method 'x'"),
        ("search -- --trials", None, "--trials: cannot be read"),
    ],
)
def test_of_an_option_given_twice_the_last_counts_with_a_warning(call, line, repeated, refusal):
    said = call(SCRIPT, *line.split()).stderr.splitlines()
    warnings = [f"Warning: {repeated}; only the last one counts."] if repeated else []
    assert [text for text in said if text.startswith("Warning")] == warnings
    assert refusal in said[-1]


def test_so_does_a_job_files_key_in_its_two_spellings_and_a_domains_rows(tmp_path, capsys):
    file = tmp_path / "job.yaml"
    file.write_text("time-limit: 5\ntime_limit: 9\nprotocol: sampled")
    job = load_job(file, {"per_class": "blur=3, blur=4", "protocol": "sampled"})
    assert (job.time_limit, job.per_class) == (9, {"blur": 4})
    assert capsys.readouterr().err.splitlines() == [
        f"Warning: {file}: time_limit is given twice; only the last one counts.",
        "Warning: --per-class: blur is given twice; only the last one counts.",
    ]
