"""The executor with a private cluster, used from this process."""

import contextlib
import functools
import os
import signal
import socket
import threading
import time
import warnings
from pathlib import Path

import numpy as np
import psutil
import pytest
from threadpoolctl import threadpool_info

from raydax.engine.cluster.messages import StoredArrays
from raydax.engine.searching import open_executor
from raydax.engine.studies.driver import InProcess, drive
from raydax.engine.studies.study import Lane, Study
from raydax.engine.user_code import OwnCode
from raydax.errors import InputError, SearchError
from raydax.methods import GCA
from raydax.spec.job import Job
from raydax.spec.space import load_space
from raydax.trials.task import make_task
from tests.cluster.harness import wait_for

JOB = {"methods": "gca1", "pairs": "blur:glare", "protocol": "sampled", "splits": 1, "trials": 8}


def executor_with(**options):
    return open_executor(Job(**options), OwnCode(), print)


def result(executor, function, *arguments):
    future = executor.call(function, *arguments)
    while not future.done():
        executor.collect()
    return future.result()


def searched(executor, on_progress=lambda: None):
    rng, labels = np.random.default_rng(0), np.arange(300) % 3
    source, target = rng.normal(size=(2, 300, 40)) + labels[:, None]
    lane = Lane(make_task(source, labels, 2 * target, folds=2))
    drive(
        [Study("gca1", load_space("gca1"), "product", 20, 0, [lane])], executor, None, on_progress
    )
    return {n: (t.setting, t.scores, t.predictions.tolist()) for n, t in lane.trials.items()}


def titles():
    found = set()
    for process in psutil.Process().children(recursive=True):
        with contextlib.suppress(psutil.Error):
            found.update(process.cmdline()[:1])
    return found


@pytest.fixture
def scratch(project, monkeypatch):
    """Ray's temporary folder. This process gets the home and the settings of a project."""
    for name, value in project.environment.items():
        monkeypatch.setenv(name, value)
    return Path(project.environment["RAY_TMPDIR"])


def test_workers_take_over_from_the_driver_and_also_make_calls(scratch, monkeypatch):
    expected, in_driver, submit = searched(InProcess()), [], InProcess.submit
    monkeypatch.setattr(InProcess, "submit", lambda *a: (in_driver.append(a[1]), submit(*a)))

    @functools.cache
    def until_a_worker_is_ready():
        wait_for(lambda: "ray::Worker.run" in titles(), "a worker to start")
        wait_for(lambda: "ray::Worker" in titles(), "it to be ready")

    def addresses(*arrays):
        return [array.ctypes.data for array in arrays]

    with executor_with(workers=1) as executor:
        assert searched(executor, until_a_worker_is_ready) == expected
        assert 0 < len(in_driver) < len(expected) == 20

        assert result(executor, os.getpid) != os.getpid()
        assert result(executor, os.path.expanduser, "~") == os.environ["HOME"]
        assert result(executor, eval, "__import__('sys').path[-1]") == os.getcwd()
        with pytest.raises(ValueError, match="invalid literal"):
            result(executor, int, "oak")
        rows = np.arange(10**5)
        one, equal, other = result(executor, addresses, rows, rows.copy(), rows + 1)
        assert one == equal != other
        with pytest.raises(SearchError, match="3 attempts of 3: it crashed"):
            result(executor, signal.raise_signal, signal.SIGKILL)
    assert list(scratch.iterdir()) == []


def test_while_ray_starts_two_threads_give_the_trials_of_one(scratch, tmp_path, monkeypatch):
    (tmp_path / "ray.py").write_text("import time; time.sleep(3600)")
    monkeypatch.syspath_prepend(tmp_path)
    expected, threads, fit = searched(InProcess()), set(), GCA.fit
    monkeypatch.setattr(
        GCA, "fit", lambda *a, **k: (threads.add(threading.get_ident()), fit(*a, **k))[1]
    )
    before = threading.active_count(), list(warnings.filters), threadpool_info()
    with executor_with(workers=2) as executor:
        assert searched(executor) == expected
    assert len(threads) == 2

    def endless_on_the_second_thread(*arguments, **options):
        while threading.current_thread() is not threading.main_thread():
            time.sleep(0.01)
        return fit(*arguments, **options)

    monkeypatch.setattr(GCA, "fit", endless_on_the_second_thread)
    with pytest.raises(ZeroDivisionError), executor_with(workers=2) as executor:
        searched(executor, lambda: 1 / 0)
    assert (threading.active_count(), warnings.filters, threadpool_info()) == before


def test_the_store_keeps_an_array_as_long_as_the_driver_has_an_equal_one():
    store, arrays = {}, StoredArrays()

    def send(order, number, array=None):
        store.update({number: array.sum()}) if order == "put" else store.pop(number)

    ones, more_ones, twos = np.ones(9), np.ones(9), np.full(9, 2.0)
    assert arrays.numbers([ones, more_ones, twos], send) == [0, 0, 1]
    del ones, twos
    assert arrays.numbers([more_ones], send) == [0]
    assert store == {0: 9}


def test_a_search_that_ends_first_does_not_wait_for_ray(search, scratch, tmp_path, monkeypatch):
    (tmp_path / "ray.py").write_text("import time; time.sleep(3600)")
    monkeypatch.syspath_prepend(tmp_path)
    before = psutil.Process().children(recursive=True), dict(os.environ)
    assert list(search(workers=2, **JOB).trials.state) == ["complete"] * 8
    assert (psutil.Process().children(recursive=True), dict(os.environ)) == before
    assert list(scratch.iterdir()) == []


def test_a_ray_that_does_not_start_is_explained(scratch, tmp_path, monkeypatch):
    (tmp_path / "ray.py").write_text("raise OSError('no room')")
    monkeypatch.syspath_prepend(tmp_path)
    with (
        open_executor(Job(workers=1), OwnCode(["math:sqrt"]), print) as executor,
        pytest.raises(SearchError, match=r"Ray did not start: no room \(--workers 0"),
    ):
        result(executor, int)
    assert list(scratch.iterdir()) == []


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="this system binds no cores")
def test_there_are_workers_for_the_allowed_cores_only():
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(allowed)])
    try:
        with executor_with() as executor:
            assert executor.capacity == 1
    finally:
        os.sched_setaffinity(0, allowed)


def test_a_missing_temporary_folder_is_named(monkeypatch, tmp_path):
    monkeypatch.setenv("RAY_TMPDIR", str(tmp_path / "gone"))
    with executor_with() as executor, pytest.raises(InputError, match=r"gone.*RAY_TMPDIR"):
        result(executor, int)


@pytest.mark.parametrize("address", ["http://127.0.0.1:8265", "head", "head:port"])
def test_what_is_not_a_heads_address_is_refused(address):
    with executor_with(address=address) as executor, pytest.raises(InputError, match="HOST:PORT"):
        result(executor, int)


def test_an_address_where_nothing_listens_is_an_error_at_once():
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        with (
            executor_with(address=f"127.0.0.1:{ours.getsockname()[1]}") as executor,
            pytest.raises(SearchError, match="no Ray cluster"),
        ):
            result(executor, int)
