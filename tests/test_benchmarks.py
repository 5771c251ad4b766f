import importlib
from pathlib import Path

import pytest

FOLDER = Path(__file__).parents[1] / "benchmarks"


@pytest.fixture(autouse=True)
def _scripts_are_importable(monkeypatch):
    monkeypatch.syspath_prepend(FOLDER)


def test_the_start_is_made_of_candidates_and_begins_with_the_required():
    records = importlib.import_module("records")
    for regression in (False, True):
        listed, space = records.candidates(regression)[0], records.auto_space(regression)
        assert space.completed(listed[0]) == space.default()
        for start in filter(None, (space.start, space.start_for_spectra)):
            assert start[:3] == listed[1:4]
            assert all(setting in listed for setting in start)


@pytest.mark.parametrize(
    "name", ["choosing", "labels", "learn", "rivals", "samplers", "sources", "verdict"]
)
def test_the_scripts_that_read_records_find_what_they_import(name):
    assert callable(importlib.import_module(name).main)
