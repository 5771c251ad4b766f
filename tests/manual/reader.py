"""Follows a page of the manual as a reader does, and checks that it prints what the page shows.

`sh` and `python` blocks are run in turn, and a block with a `title` is saved as that file. A `text`
block is what the block before it prints, with `...` for a cut. `bash` and `py` blocks are only
shown. Blocks that install packages are left to .ci/run.
"""

import contextlib
import io
import os
import re
import signal
import sys
from pathlib import Path

import pandas as pd
import pytest
import sklearn

from tests.cluster.harness import PATIENCE, free_ports

DOCS = Path(__file__).parents[2] / "docs"
BLOCK = re.compile(
    r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```\n(?:\n```text\n(.*?)^```)?', re.M | re.S
)
SERVERS = {"mlflow models serve": "Uvicorn running", "ray start": "Ray runtime started"}


def blocks(page):
    """Of each: its language, its title, its code, and the output that is shown."""
    return BLOCK.findall((DOCS / page).read_text("utf-8"))


def wording(text):
    """Without colours, line breaks, and the figures, which another processor may change."""
    return " ".join(re.sub(r"[-+]?\d+(\.\d+)?", "#", re.sub(r"\x1b\[\d+m", "", text)).split())


def check_wording(shown, real):
    rest = wording(real)
    for part in filter(None, map(str.strip, wording(shown).split("..."))):
        assert part in rest, f"the page shows {part!r}, but this was printed:\n{real}"
        rest = rest.partition(part)[2]


class Reader:
    """Has followed `page` in a new `folder`. names: what its Python blocks have defined."""

    def __init__(self, page, project):
        self.folder, self.names, self._project = project.root / "home/work", {}, project
        self._printed, self._servers, self._ports = {}, [], free_ports(4)
        self.folder.mkdir()
        with pytest.MonkeyPatch.context() as patch, sklearn.config_context():
            patch.chdir(self.folder)
            patch.syspath_prepend(self.folder)
            for language, title, code, shown in blocks(page):
                if title:
                    Path(title).write_text(code)
                elif language in ("sh", "python") and "pip install" not in code:
                    self._printed[code] = (self._sh if language == "sh" else self._python)(code)
                    check_wording(shown, self._printed[code])
                else:
                    assert not shown, f"nothing checks the output of {code}"
        for module in self.folder.glob("*.py"):
            sys.modules.pop(module.stem, None)
        for server in self._servers:
            server.family()
            os.killpg(server.process.pid, signal.SIGINT)  # as a terminal sends Ctrl-C
            server.process.wait(PATIENCE)
            server.leaves_nothing()

    def _python(self, code):
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            exec(code, self.names)
        return printed.getvalue()

    def _sh(self, code):
        """Servers get free ports of loopback, and run until the page ends."""
        model, jobs, head, client = self._ports
        ports = f"--port={head} --dashboard-port={jobs} --ray-client-server-port={client}"
        ports += " --dashboard-agent-listen-port=0 --min-worker-port=0 --max-worker-port=0"
        code = re.sub(r"\b(5001|8265)\b", lambda p: str(model if p[0] == "5001" else jobs), code)
        code = code.replace("ray start --head", f"ray start --head --num-cpus=2 {ports}")
        shell = self._project.start("bash", "-e", "-o", "pipefail", "-c", code, folder=self.folder)
        if ready := next((said for name, said in SERVERS.items() if name in code), None):
            self._servers.append(shell)
            shell.until(lambda: ready in shell.output, ready)
            return shell.output
        return shell.ends()

    def printed(self, words):
        """By the first block with these words in its code."""
        return next(output for code, output in self._printed.items() if words in code)

    def figures(self, words, pattern):
        return [float(figure) for figure in re.search(pattern, self.printed(words)).groups()]

    def table(self, name, **options):
        return pd.read_csv(self.folder / name, **options)
