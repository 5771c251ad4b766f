"""Which callables a resume takes for the same objective."""

import functools
import hashlib
import inspect
import os
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from raydax.engine.user_code import find_own_code
from raydax.errors import InputError
from raydax.search.own_code import import_path_of


def plain(evidence):
    return 1.0


def weighted(evidence, weight):
    return weight


def closure(weight):
    def score(evidence):
        return weight

    return score


def default(weight):
    def score(evidence, weight=weight):
        return weight

    return score


def reading_a_global(weight):
    return eval("lambda evidence: WEIGHT", {"WEIGHT": weight, "__name__": __name__})


class Scorer:
    def __init__(self, weight):
        self.weight, self.itself, self.lock = weight, self, threading.Lock()

    def __call__(self, evidence):
        return self.weight


MAKERS = {
    "closure": closure,
    "default": default,
    "global": reading_a_global,
    "partial": lambda weight: functools.partial(weighted, weight=weight),
    "object": Scorer,
    "method": lambda weight: Scorer(weight).__call__,
    "lambda": lambda weight: lambda evidence: weight,
    "one line": lambda weight: [lambda e: 1, lambda e: 2][weight - 1],
    "nested": lambda weight: closure(closure(weight)),
    "cached": lambda weight: functools.cache(closure(weight)),
    "array": lambda weight: closure(np.r_[np.zeros(5000), weight, np.zeros(5000)]),
    "frame": lambda weight: closure(pd.DataFrame({"name": ["a", "b"], "weight": weight})),
    "set": lambda weight: closure({"oak": {"leaf", "stem", "root", "bark", weight}}),
}


def digests(function):
    return find_own_code([import_path_of(function)]).digests


def every_digest():
    return [digests(make(1)) for make in MAKERS.values()]


@pytest.mark.parametrize("make", MAKERS.values(), ids=MAKERS)
def test_other_values_make_another_objective(make):
    one, other = digests(make(1)), digests(make(2))
    assert one == digests(make(1))
    assert one.keys() == other.keys()
    assert one != other


def test_another_process_finds_the_same_digests():
    script = "from tests.cluster.test_own_code import every_digest; print(every_digest())"
    options = {"cwd": Path(__file__).parents[2], "env": os.environ | {"PYTHONHASHSEED": "1"}}
    printed = subprocess.check_output([sys.executable, "-c", script], text=True, **options)
    assert printed.strip() == str(every_digest())


def test_the_digest_of_a_functions_source_is_the_one_that_older_searches_hold():
    def of_source(function):
        return hashlib.sha256(inspect.getsource(function).encode()).hexdigest()[:16]

    assert digests(plain) == {"raydax.search.own_code:given.plain": of_source(plain)}
    assert digests(closure(1))["raydax.search.own_code:given.score"] == of_source(closure(1))


def test_a_second_closure_is_refused_the_firsts_folder(search):
    job = {"methods": "none", "pairs": "blur:glare", "protocol": "sampled", "splits": 1}
    search(objective=closure(1.0), trials=1, **job)
    with pytest.raises(InputError, match=r"the values it holds.*another --out"):
        search(objective=closure(2.0), trials=1, **job)
    assert list(search(objective=closure(1.0), trials=2, **job).trials.score) == [1.0, 1.0]
