import contextlib
import functools
import gc
import os
import signal
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import pytest
from hypothesis import settings

# Set before MLflow is imported, by a test or by a process that one starts.
os.environ.update(MLFLOW_DISABLE_TELEMETRY="true", MLFLOW_MODEL_CATALOG_URI="")
# Set before NumPy is. Tests share the cores, and an idle BLAS thread spins.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
# With the last, each command that a test starts would compile raydax anew.
for inherited in ("RAY_ADDRESS", "MLFLOW_TRACKING_URI", "PYTHONDONTWRITEBYTECODE"):
    os.environ.pop(inherited, None)

# The libraries make millions of objects that last, and collecting would walk them again and again.
gc.set_threshold(50_000)

settings.register_profile("seeded", derandomize=True, max_examples=25, deadline=None, database=None)
settings.load_profile("seeded")

BENCHMARKS = Path(os.environ.get("RAYDAX_DATA", Path(__file__).parents[2] / "shared" / "data"))

# What `-m quick` runs: the folders, and starts of file names, that check most for their time.
QUICK = {
    ".": ("test_command_errors", "test_links", "test_public", "test_slips"),
    "assessment": ("",),
    "auto": ("test_estimator",),
    "choosing": ("",),
    "cluster": ("test_affinity", "test_driver.py"),
    "data": ("",),
    "features": ("",),
    "geometry": ("",),
    "io": ("",),
    "label": ("test_learning",),
    "manual": ("test_reference",),
    "methods": ("test_contract", "test_gca", "test_memo", "test_planted", "test_svm"),
    "report": ("test_page", "test_statistics"),
    "search": ("test_command", "test_resuming", "test_sampling", "test_verdict"),
    "spec": ("",),
    "store": ("test_model",),
    "tracking": ("test_experiments", "test_uris"),
    "trials": ("",),
}


def pytest_itemcollected(item):
    folder = os.path.relpath(item.path.parent, Path(__file__).parent)
    if item.path.name.startswith(QUICK.get(folder, ())):
        item.add_marker("quick")


def pytest_collection_modifyitems(items):
    """The long files go first, so that no process is left to run one alone at the end."""
    items.sort(key=lambda item: item.path.parent.name not in ("cluster", "manual", "tracking"))


def pytest_collection_finish():
    gc.freeze()


@pytest.fixture(scope="session")
def data_dir():
    """The folder of real benchmarks; tests that need it are skipped without it."""
    if not (BENCHMARKS / "office-caltech10").is_dir():
        pytest.skip("no benchmark data: set RAYDAX_DATA")
    return BENCHMARKS


@pytest.fixture(autouse=True)
def charts_only_if_marked(request):
    """They take most of a small search's time. Fixtures of a wider scope still draw them."""
    from raydax.report import build

    with pytest.MonkeyPatch.context() as patch:
        if not request.node.get_closest_marker("charts"):
            patch.setattr(build, "draw_charts", lambda *_: defaultdict(list))
        yield


@pytest.fixture
def search(tmp_path):
    """`raydax.search.run` in this process, untracked, into the same folder at each call."""
    from raydax.search import run

    return functools.partial(run, workers=0, track="off", quiet=True, out=tmp_path / "out")


@pytest.fixture
def mirrored_here():
    """A context in which this process writes a search to MLflow, at its end.

    The tracker's own process takes seconds to import MLflow, and tests/tracking tests it.
    """
    from raydax.tracking.mirror import Mirror
    from raydax.tracking.tracker import Tracker

    def start(self, uri, level, experiment=None):
        self.mirror = Mirror(uri, [], level, experiment)

    @contextlib.contextmanager
    def patched():
        with pytest.MonkeyPatch.context() as patch:
            patch.chdir(".")  # opening a store changes it
            patch.setattr(Tracker, "__init__", start)
            patch.setattr(
                Tracker, "begin", lambda self, out: self.mirror.folders.append(out.absolute())
            )
            patch.setattr(Tracker, "finish", lambda self: self.mirror.finish())
            for name in ("results_ready", "abort", "close"):
                patch.setattr(Tracker, name, lambda *_: None)
            yield

    return patched


@pytest.fixture
def command(tmp_path, capfd):
    """Runs `raydax ARGUMENTS` in the test's folder and in this process, which has its imports."""
    from raydax.__main__ import main

    def run(*arguments):
        capfd.readouterr()
        with pytest.MonkeyPatch.context() as patch:
            patch.chdir(tmp_path)
            patch.setattr(sys, "argv", ["raydax", *map(str, arguments)])
            patch.setattr(sys, "path", list(sys.path))
            patch.setattr(signal, "signal", lambda *_: None)
            with pytest.raises(SystemExit) as ended:
                main()
        return subprocess.CompletedProcess(arguments, ended.value.code, *capfd.readouterr())

    return run


@pytest.fixture
def process(tmp_path):
    """Runs `python -m raydax.MODULE ARGUMENTS` in the test's folder."""

    def run(module, *arguments):
        line = [sys.executable, "-m", f"raydax.{module}", *map(str, arguments)]
        return subprocess.run(line, cwd=tmp_path, capture_output=True, text=True, timeout=900)

    return run


@pytest.fixture
def plants():
    """A lab's table and a field's, whose instruments read 6 higher. Both have every label."""
    import numpy as np
    import pandas as pd

    def table(rows, seed, offset):
        rng = np.random.default_rng(seed)
        kinds = np.arange(rows) % 3
        lengths = 4 * np.eye(3)[kinds] + rng.normal(0, 0.6, (rows, 3)) + offset * np.eye(3)[0]
        frame = pd.DataFrame(lengths.round(3), columns=["leaf", "stem", "root"])
        frame.insert(0, "sample", [f"{row:03}" for row in range(rows)])
        frame["soil"] = rng.choice(["clay", "sand"], rows)
        frame.loc[5, "stem"] = np.nan
        return frame.assign(species=np.array(["oak", "NA", "-1"])[kinds])

    return table(90, 0, 0), table(60, 1, 6)
