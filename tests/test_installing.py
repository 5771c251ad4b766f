import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd

ROOT = Path(__file__).parents[1]
SEARCH = "--methods gca1 --pairs blur:glare --trials 1 --workers 0 --track off --out out"


def call(*line, **options):
    done = subprocess.run(list(map(str, line)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def as_git_url(project):
    who = ("-c", "user.name=test", "-c", "user.email=test@example.com")
    for step in (["init"], ["add", "."], [*who, "commit", "-m", "All"]):
        call("git", *step, cwd=project)
    return f"git+{project.as_uri()}"


def test_an_installed_copy_finds_its_spaces_and_templates(tmp_path):
    project, site, elsewhere = (tmp_path / name for name in ("project", "site", "elsewhere"))
    for folder in ("raydax", "search_spaces"):
        shutil.copytree(ROOT / folder, project / folder)
    for file in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / file, project)
    pip = (sys.executable, "-m", "pip", "install", "--no-deps", "--no-index")
    call(*pip, "--no-build-isolation", "--target", site, as_git_url(project))
    shutil.rmtree(project)

    elsewhere.mkdir()
    there = {"cwd": elsewhere, "env": {"PYTHONPATH": str(site), "HOME": str(tmp_path)}}
    where = "from raydax.spec.space import FOLDER; print(FOLDER)"
    assert call(sys.executable, "-c", where, **there).startswith(str(site))
    call(sys.executable, "-m", "raydax.search", *SEARCH.split(), **there)
    assert list(pd.read_csv(elsewhere / "out" / "trials.csv").state) == ["complete"]
    assert "gca1" in (elsewhere / "out" / "report.html").read_text()
