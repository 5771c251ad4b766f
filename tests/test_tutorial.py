"""docs/tutorial.md as a reader follows it, with its servers on free ports of loopback.

Its `sh` and `python` blocks are run, and a `text` block is what the block before it prints. The
`bash` block installs raydax, which test_installing.py covers.
"""

import json
import os
import re
import signal
from pathlib import Path

import pandas as pd
import pytest

from tests.cluster.conftest import make_project, proxy  # noqa: F401
from tests.cluster.harness import PATIENCE, free_ports

PAGE = Path(__file__).parents[1] / "docs" / "tutorial.md"
STEP = re.compile(r"^```(sh|python)\n(.*?)^```\n(?:\n```text\n(.*?)^```)?", re.M | re.S)
SERVERS = {"mlflow models serve": "Uvicorn running", "ray start": "Ray runtime started"}
NUMBER = re.compile(r"\d+(?:\.\d+)?")
ESTIMATE = r"about ([\d.]+)% \(90% interval ([\d.]+)% to ([\d.]+)%\)"


def flat(text):
    return " ".join(re.sub(r"\x1b\[\d+m", "", text).split())


def wording(text):
    """Without what another processor may change: the figures, and which bottles are asked for."""
    text = re.sub(r"#[0-9a-f]{8}\b", "#", text)  # the target's fingerprint
    return re.sub(r"#,#,\w+,", "#,#,WINE,", NUMBER.sub("#", text))


def figures(pattern, text):
    return [float(figure) for figure in re.search(pattern, text).groups()]


def on_free_ports(page):
    model, jobs, head, client = free_ports(4)
    ports = f"--port={head} --dashboard-port={jobs} --ray-client-server-port={client}"
    ports += " --dashboard-agent-listen-port=0 --min-worker-port=0 --max-worker-port=0"
    page = re.sub(r"\b(5001|8265)\b", lambda port: str(model if port[0] == "5001" else jobs), page)
    return page.replace("ray start --head", f"ray start --head --num-cpus=2 {ports}")


class Reader:
    """Runs every step. steps: the code, the output that the page shows, and the real one."""

    def __init__(self, project):
        self.folder, self.steps = project.root / "home/wines", []
        self.folder.mkdir()
        server = None
        for language, code, shown in STEP.findall(on_free_ports(PAGE.read_text())):
            shell = ("python",) if language == "python" else ("bash", "-e", "-o", "pipefail")
            command = project.start(*shell, "-c", code, folder=self.folder)
            if ready := next((said for name, said in SERVERS.items() if name in code), None):
                self._stop(server)
                server = command
                command.until(lambda: ready in command.output, ready)  # noqa: B023
            else:
                command.ends()
            self.steps.append((code, flat(shown), flat(command.output)))
        self._stop(server)

    @staticmethod
    def _stop(server):
        """By Ctrl-C, which a terminal sends to the whole group."""
        if server:
            server.family()
            os.killpg(server.process.pid, signal.SIGINT)
            server.process.wait(PATIENCE)
            server.leaves_nothing()

    def outputs(self, words):
        """Shown and real, of the first step with these words in its code."""
        return next((shown, real) for code, shown, real in self.steps if words in code)

    def table(self, name):
        return pd.read_csv(self.folder / name, index_col="bottle")


@pytest.fixture(scope="module")
def reader(make_project):  # noqa: F811
    for project in make_project():
        yield Reader(project)


def test_each_step_prints_the_words_that_the_page_shows(reader):
    assert sum(bool(shown) for _, shown, _ in reader.steps) == PAGE.read_text().count("```text")
    for _, shown, real in reader.steps:
        rest = wording(real)
        for part in filter(None, map(str.strip, wording(shown).split("..."))):
            assert part in rest
            rest = rest.partition(part)[2]


@pytest.mark.parametrize(
    ("step", "pattern", "tolerance"),
    [
        ("raydax search", ESTIMATE, 3),
        ("raydax search", r"(\d+) of (\d+) columns shifted", 0),
        ("LogisticRegression", r"plain model: (\d+) Mistakes of raydax: (\d+)", 1),
        ("label run answers.csv", ESTIMATE, 3),
        ("predict run new.csv", r"from ([\d.]+) to ([\d.]+);", 0),
        ("predict run new.csv", r"19,Barolo,([\d.]+),([\d.]+)", 0.1),
        ("curl", r'"probability": ([\d.]+)', 0.1),
        ("ray job submit", ESTIMATE, 3),
    ],
)
def test_the_figures_are_near_those_shown(reader, step, pattern, tolerance):
    shown, real = (figures(pattern, text) for text in reader.outputs(step))
    assert real == pytest.approx(shown, abs=tolerance)


def test_the_truth_is_in_the_interval_and_labels_narrow_it_and_correct_the_model(reader):
    _, low, high = figures(ESTIMATE, reader.outputs("raydax search")[1])
    (mistakes,) = figures(r"raydax: (\d+)", reader.outputs("LogisticRegression")[1])
    assert low <= 100 - 100 * mistakes / len(reader.table("late.csv")) <= high

    _, taught_low, taught_high = figures(ESTIMATE, reader.outputs("label run answers.csv")[1])
    assert taught_high - taught_low < high - low
    answers = reader.table("answers.csv").label
    assert list(reader.table("run/predictions.csv").prediction[answers.index]) == list(answers)


def test_the_server_answers_as_the_command_does(reader):
    (served,) = json.loads(reader.outputs("curl")[1])["predictions"]
    row = reader.table("new-predictions.csv").loc[int(served.pop("bottle"))]
    assert served == pytest.approx(row.to_dict())


def test_the_cluster_gives_the_same_search_and_its_model_comes_back(reader):
    here, there = (reader.outputs(step)[1] for step in ("raydax search", "ray job submit"))
    assert figures(ESTIMATE, there) == figures(ESTIMATE, here)
    pd.testing.assert_frame_equal(
        reader.table("late-predictions.csv"), reader.table("from-cluster/predictions.csv")
    )
