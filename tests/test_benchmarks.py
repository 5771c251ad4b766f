import pkgutil
import re

import pytest

from benchmarks import BENCHMARKS, STEPS, page, records


def test_the_start_is_made_of_candidates_and_begins_with_the_required():
    for regression in (False, True):
        listed, space = records.candidates(regression)[0], records.auto_space(regression)
        assert space.completed(listed[0]) == space.default()
        for start in filter(None, (space.start, space.start_for_spectra)):
            assert start[:3] == listed[1:4]
            assert all(setting in listed for setting in start)


@pytest.mark.parametrize("function", (STEPS | BENCHMARKS).values())
def test_a_benchmark_finds_what_it_imports(function):
    assert callable(pkgutil.resolve_name(f"benchmarks.{function}"))


def test_each_benchmark_has_one_place_in_the_manual():
    places = re.findall(r"<!-- figures: (\S+) -->", page.FIGURES.read_text("utf-8"))
    assert sorted(places) == sorted(BENCHMARKS)
    assert [name for name in places if not page.published(name)] == []


def test_the_readme_repeats_the_figures_of_the_manual():
    assert page.block(page.README, "headline") == page.headline()
