"""The manual names all that a user can choose, and no option that does not exist."""

import importlib
import re
import sys
from typing import get_args

import pytest

from raydax.__main__ import COMMANDS
from raydax.spec.reading import Format, Step
from raydax.spec.space import built_in_methods
from tests.manual.reader import DOCS

OPTION = re.compile(r"(?<![\w-])--[a-z][a-z-]*[a-z]")


def named_in(page):
    return " ".join(re.findall(r"`([^`\n]+)`", (DOCS / page).read_text("utf-8")))


def test_the_reference_has_exactly_the_options_of_the_commands(monkeypatch, capsys):
    monkeypatch.setattr("signal.signal", lambda *_: None)
    for command in COMMANDS:
        monkeypatch.setattr(sys, "argv", ["raydax", "--help"])
        with pytest.raises(SystemExit):
            importlib.import_module(f"raydax.cli.{command}").main()
    offered = {"--version", *OPTION.findall(capsys.readouterr().out)}
    assert set(OPTION.findall(named_in("reference.md"))) == offered


@pytest.mark.parametrize(
    ("page", "names"),
    [("reference.md", [*get_args(Format), *get_args(Step)]), ("methods.md", built_in_methods())],
)
def test_every_format_step_and_method_is_named(page, names):
    assert set(names) <= set(named_in(page).split())
