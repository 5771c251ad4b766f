import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from raydax.auto import AutoAdapter
from raydax.methods import Adapter
from raydax.methods.memo import ENTRY_BYTES, Memo, is_known, shared

calls = []


@shared
def scaled(X, factor=1):
    calls.append(factor)
    return X * factor


@shared
def described(value):
    return repr(value)


@pytest.fixture
def large():
    calls.clear()
    return np.arange(20_000.0)


def test_known_arrays_and_their_results_share_work(large):
    with Memo().in_use() as memo:
        memo.adopt(large, b"large")
        results = [scaled(scaled(large, 2), factor=3) for _ in range(3)]
    assert calls == [2, 3]
    np.testing.assert_array_equal(results[-1], 6 * large)
    with pytest.raises(ValueError, match="read-only"):
        results[0][0] = 1


def test_unknown_large_arrays_and_calls_outside_simply_run(large):
    with Memo().in_use():
        scaled(large)
        large += 1
        np.testing.assert_array_equal(scaled(large), large)
    assert scaled(large[:3]).flags.writeable
    assert len(calls) == 3


def test_arguments_that_only_look_alike_are_kept_apart():
    zeros = np.zeros(4)
    values = [1, 1.0, True, "1", None, (1,), [1], zeros, zeros.reshape(2, 2), zeros.astype(int)]
    with Memo().in_use():
        assert [described(value) for value in values] == [repr(value) for value in values]


def test_labels_are_not_known_by_their_addresses():
    with Memo().in_use():
        for number in range(1000, 1020):
            assert str(number) in described(np.array([str(number)], dtype=object))


def test_the_callers_own_array_is_neither_frozen_nor_remembered():
    own = np.zeros((3, 2))
    for function in (shared(lambda X: X), shared(lambda X: X[:2])):
        with Memo().in_use():
            function(own)
            own[0, 0] = 1
            assert not function(np.zeros((3, 2))).any()
            own[0, 0] = 0


def test_the_least_recently_used_goes_first(large):
    memo = Memo(budget=2 * (large.nbytes + ENTRY_BYTES))
    memo.adopt(large, b"large")
    with memo.in_use():
        for factor in (1, 2, 1, 3, 1, 2):
            np.testing.assert_array_equal(scaled(large, factor), large * factor)
            assert 0 < memo.size <= memo.budget
    assert calls == [1, 2, 3, 2]


def test_a_result_over_the_budget_is_returned_and_not_kept(large):
    with Memo(budget=10).in_use() as memo:
        memo.adopt(large, b"large")
        np.testing.assert_array_equal(scaled(large, 2), 2 * large)
        assert memo.size == 0


def test_a_new_array_at_a_freed_address_is_not_known():
    with Memo().in_use() as memo:
        for number in range(20):
            array = np.full(20_000, number)
            assert not is_known(array)
            memo.adopt(array, bytes([number]))
            assert scaled(array)[0] == number
            del array


def test_the_budget_holds_and_results_stay_right_over_many_uses(large):
    memo = Memo(budget=4 * large.nbytes)
    memo.adopt(large, b"large")
    for factors in np.random.default_rng(0).integers(8, size=(20, 5)).tolist():
        with memo.in_use():
            for factor in factors:
                np.testing.assert_array_equal(scaled(large, factor), large * factor)
                assert memo.size <= memo.budget
    assert 8 < len(calls) < 100


def test_two_threads_that_compute_one_result_keep_it_once(large):
    memo, both = Memo(), threading.Barrier(2, timeout=60)
    memo.adopt(large, b"large")

    @shared
    def doubled(X):
        both.wait()
        return 2 * X

    def in_thread(_):
        with memo.in_use():
            return is_known(doubled(large))

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(in_thread, range(2))) == [True, True]
    assert memo.size == large.nbytes + ENTRY_BYTES


class Tripling(Adapter):
    def _fit(self, Xs, y, Xt):
        self.tripled_ = scaled(Xs, 3)

    def _transform(self, X, domain):
        return X


def test_the_final_fit_finds_the_work_of_the_trials(large):
    X = np.random.default_rng(0).normal(size=(300, 40))
    AutoAdapter(Tripling, trials=1).fit(X, X[:, 0] > 0, X_target=X + 1)
    assert calls == [3]
