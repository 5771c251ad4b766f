"""The system's errors end any command with one line."""

import os
import subprocess
import sys

import pytest

SCRIPT = """
from raydax.cli.command import run_command
def act():
    {}
run_command(act, "act")
"""


def run(statement, *arguments, **options):
    line = [sys.executable, "-c", SCRIPT.format(statement), *arguments]
    buffered = os.environ | {"PYTHONUNBUFFERED": ""}
    done = subprocess.run(line, stderr=subprocess.PIPE, text=True, env=buffered, **options)
    return done.returncode, done.stderr


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="this system has no full device")
@pytest.mark.parametrize("command", [["print('x')"], ["print('x' * 10**6)"], ["pass", "--help"]])
def test_a_full_standard_output(command):
    with open("/dev/full", "w") as full:
        assert run(*command, stdout=full) == (1, "Error: No space left on device\n")


@pytest.mark.parametrize("statement", ["print('x')", "print('x' * 10**6)"])
def test_a_reader_that_has_left_is_no_news(statement):
    reading, writing = os.pipe()
    os.close(reading)
    with open(writing, "w") as pipe:
        assert run(statement, stdout=pipe) == (1, "")


def test_a_files_error_names_it(tmp_path):
    assert run("open('a/b')", cwd=tmp_path) == (1, "Error: a/b: No such file or directory\n")
