"""Starting searches as real processes, watching them, and ending only what was started."""

import contextlib
import ipaddress
import os
import shutil
import socket
import sqlite3
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import psutil
import pytest
import yaml

import raydax.search

PATIENCE = 300
SEARCH = (sys.executable, "-m", "raydax.search")


def wait_for(condition, what):
    deadline = time.monotonic() + PATIENCE
    while not (found := condition()):
        assert time.monotonic() < deadline, f"waited in vain for {what}"
        time.sleep(0.2)
    return found


def free_ports(count):
    with contextlib.ExitStack() as stack:
        probes = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [probe.getsockname()[1] for probe in probes]


def is_alive(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


class Started:
    """A command in a session of its own. Its output, both streams, goes to a file."""

    def __init__(self, line, log, **options):
        self._log, self._seen = log, set()
        with log.open("wb") as output:
            self.process = subprocess.Popen(
                list(map(str, line)),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
                **options,
            )
        self._seen.add(psutil.Process(self.process.pid))

    @property
    def output(self):
        return self._log.read_text()

    def family(self):
        """It and all that it started, orphans too, as far as they are alive."""
        for pid in psutil.pids():
            with contextlib.suppress(ProcessLookupError, psutil.NoSuchProcess):
                if os.getsid(pid) == self.process.pid:
                    self._seen.add(psutil.Process(pid))
        for process in list(self._seen):
            with contextlib.suppress(psutil.NoSuchProcess):
                self._seen.update(process.children(recursive=True))
        return list(filter(is_alive, self._seen))

    def named(self, name):
        found = []
        for process in self.family():
            with contextlib.suppress(psutil.NoSuchProcess):
                if process.name() == name:
                    found.append(process)
        return found

    def addresses(self):
        """Both ends of every internet socket that the family has open."""
        found = set()
        for process in self.family():
            with contextlib.suppress(psutil.NoSuchProcess):
                for link in process.net_connections("inet"):
                    for end in filter(None, (link.laddr, link.raddr)):
                        found.add(ipaddress.ip_address(end.ip.removeprefix("::ffff:")))
        return found

    def until(self, condition, what):
        """Wait for something that must happen while the command runs."""

        def met():
            ended = self.process.poll() is not None
            found = condition()
            assert found or not ended, f"ended before {what}:\n{self.output}"
            return found

        return wait_for(met, what)

    def ends(self, status=0):
        assert self.process.wait(PATIENCE) == status, self.output
        assert "Traceback" not in self.output, self.output
        return self.output

    def leaves_nothing(self):
        wait_for(lambda: not self.family(), "its processes to end")

    def kill(self):
        while family := self.family():
            for process in family:
                with contextlib.suppress(psutil.NoSuchProcess):
                    process.kill()
            time.sleep(0.05)
        self.process.wait()


class Project:
    """A user's folder, with a job file and an adapter whose fits can be counted and held."""

    def __init__(self, root, environment):
        self.root, self.environment = root, environment
        self.folder, self._gate, self.out = root / "project", root / "gate", root / "project/out"
        self._started = []
        self._gate.mkdir()
        source = Path(__file__).with_name("project")
        shutil.copytree(source, self.folder, ignore=shutil.ignore_patterns("__pycache__"))
        module = self.folder / "probe_gate.py"
        module.write_text(module.read_text().replace("set by the test", str(self._gate)))

    def start(self, *line, folder=None):
        log = self.root / f"output-{len(self._started)}.txt"
        self._started.append(Started(line, log, cwd=folder or self.folder, env=self.environment))
        return self._started[-1]

    def search(self, *options):
        return self.start(*SEARCH, "job.yaml", *options)

    def search_here(self, *job, **options):
        """With this process as the driver, which spares a new one's imports."""
        with pytest.MonkeyPatch.context() as patch:
            for name, value in self.environment.items():
                patch.setenv(name, value)
            patch.chdir(self.folder)
            patch.syspath_prepend(self.folder)
            try:
                raydax.search.run(*job, **options)
            finally:  # each project has a gate of its own
                for module in self.folder.glob("*.py"):
                    sys.modules.pop(module.stem, None)

    def head(self):
        """Start a head with one CPU on loopback. Returns it, and its and Ray Client's addresses."""
        port, job_port, client_port = free_ports(3)
        self.environment["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"  # loopback only
        self.environment["RAY_AUTH_MODE"] = "token"  # the default only from Ray 2.61
        self.environment["RAY_API_SERVER_ADDRESS"] = f"http://127.0.0.1:{job_port}"
        self.start("ray", "get-auth-token", "--generate").ends()
        ports = f"--port={port} --dashboard-port={job_port} --ray-client-server-port={client_port}"
        ports += " --dashboard-agent-listen-port=0 --min-worker-port=0 --max-worker-port=0"
        # Elsewhere than the project, whose modules workers would otherwise find by themselves.
        line = ("ray", "start", "--head", "--block", "--num-cpus=1", *ports.split())
        head = self.start(*line, folder=self.root / "home")
        head.until(lambda: "Ray runtime started" in head.output, "the head to start")
        return head, f"127.0.0.1:{port}", f"ray://127.0.0.1:{client_port}"

    def fits(self):
        """(worker's pid, its parent's) for each of the adapter's fits so far, in order."""
        links = sorted(self._gate.glob("fit-*"), key=lambda link: int(link.name[4:]))
        return [tuple(map(int, os.readlink(link).split())) for link in links]

    def hold(self, after, count=10**6):
        """Let `after` more fits pass and hold the next `count`. Returns the first one's number."""
        first = len(self.fits()) + after
        (self._gate / f"hold-{first}-{first + count}").touch()
        return first

    def starve(self, *numbers):
        """Make these fits run out of memory."""
        for number in numbers:
            (self._gate / f"starve-{number}").touch()

    def held(self, command, number):
        """Wait until that fit has begun."""
        return command.until(lambda: self.fits()[number:], f"fit {number}")[0]

    def release(self):
        for hold in self._gate.glob("hold-*"):
            hold.unlink()

    def batches(self):
        """Each finished batch's identity on disk, which changes if it is written again."""
        return {path: path.stat().st_mtime_ns for path in self.out.glob("batches/*/*/[0-9]*.npz")}

    def status(self):
        return yaml.safe_load((self.out / "search.yaml").read_text())["status"]

    def trials(self):
        table = pd.read_csv(self.out / "trials.csv", dtype=str, keep_default_na=False)
        return table.drop(columns="seconds").to_dict("records")

    def runs(self, store=None):
        """(name, status) of the MLflow runs, read directly so as not to create the store."""
        uri = f"file:{store or self.folder / 'mlflow.db'}?mode=rw"
        try:
            with contextlib.closing(sqlite3.connect(uri, uri=True)) as database:
                return sorted(database.execute("SELECT name, status FROM runs"))
        except sqlite3.OperationalError:
            return []

    def close(self):
        for command in self._started:
            command.kill()
