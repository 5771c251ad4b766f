import http.server
import os
import shutil
import signal
import sys
import tempfile
import threading
from pathlib import Path

import pytest

pytest.register_assert_rewrite("tests.cluster.harness")

from tests.cluster.harness import Project  # noqa: E402


@pytest.fixture(scope="session")
def proxy():
    """A proxy on loopback that notes each request and passes none on, so that none can leave."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            server.requests.append(self.path)
            self.send_error(404)

        do_POST = do_CONNECT = do_GET

        def log_message(self, *_):
            pass

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests = []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="session")
def make_project(tmp_path_factory, proxy):
    # A shell's `&` makes pytest ignore Ctrl-C, and the searches would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)

    def make():
        root = tmp_path_factory.mktemp("cluster")
        # With this file in its HOME, no Ray head asks a cloud metadata address.
        (root / "home").mkdir()
        (root / "home/ray_bootstrap_config.yaml").write_text("{}\n")
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(("RAY_", "RAYDAX_"))}
        settings = {
            "HOME": str(root / "home"),
            "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
            "RAY_TMPDIR": tempfile.mkdtemp(dir="/tmp"),  # short enough for a socket's path
            "RAY_USAGE_STATS_ENABLED": "0",
            # Even so, the head that `ray start` makes sends one report, that they are off.
            "RAY_USAGE_STATS_REPORT_URL": f"http://127.0.0.1:{proxy.server_port}/usage",
            "http_proxy": f"http://127.0.0.1:{proxy.server_port}",
            "https_proxy": f"http://127.0.0.1:{proxy.server_port}",
            "no_proxy": "127.0.0.1,localhost",
            "OMP_NUM_THREADS": "1",
            "OPENBLAS_NUM_THREADS": "1",
            # A new HOME would otherwise make each project fill the caches of fonts and of MLflow.
            "XDG_CACHE_HOME": str(tmp_path_factory.getbasetemp() / "cache"),
            "MPLCONFIGDIR": str(tmp_path_factory.getbasetemp() / "matplotlib"),
        }
        project = Project(root, inherited | settings)
        try:
            yield project
        finally:
            project.close()
            shutil.rmtree(settings["RAY_TMPDIR"], ignore_errors=True)

    return make


@pytest.fixture
def project(make_project):
    yield from make_project()


@pytest.fixture(scope="session")
def reference(make_project):
    """The job's trials from an unbroken search without Ray."""
    for project in make_project():
        project.search_here("job.yaml", workers=0)
        trials = project.trials()
    assert [trial["state"] for trial in trials] == ["complete"] * 80
    return trials
