"""Which worker gets which batch, on a simulated clock."""

import heapq
import itertools
from collections import deque
from types import SimpleNamespace

import numpy as np
import pytest

from raydax.engine.cluster.affinity import Attempt, Backlog

PAIRS = list(itertools.permutations("abcd", 2))


def attempt(pair, method, batch):
    lane = SimpleNamespace(task=SimpleNamespace(keys=pair))
    study = SimpleNamespace(name=method)
    return Attempt(SimpleNamespace(lane=lane, study=study, settings=((4 * batch, {}),)))


def simulated(workers, pairs, methods, batches=12):
    """(worker, pair, method, batch) in the order of their starts."""
    due = deque(attempt(p, m, b) for b in range(batches) for p in pairs for m in range(methods))
    rng, backlog, starts = np.random.default_rng(0), Backlog(), []
    pace = {pair: rng.uniform(1, 3) for pair in pairs}
    free = [(0.0, worker, set()) for worker in range(workers)]
    while due or backlog:
        while due and backlog.is_short():
            backlog.add(due.popleft())
        now, worker, held = heapq.heappop(free)
        work = backlog.take(held, may_repeat=True).work
        starts.append((worker, work.lane.task.keys, work.study.name, work.settings[0][0] // 4))
        heapq.heappush(free, (now + pace[work.lane.task.keys] * rng.uniform(1, 2), worker, held))
    assert len({start[1:] for start in starts}) == len(starts) == batches * len(pairs) * methods
    return starts


@pytest.mark.parametrize(("workers", "methods"), [(2, 1), (2, 5), (4, 2)])
def test_few_pairs_are_computed_twice_and_the_studies_advance_together(workers, methods):
    starts = simulated(workers, PAIRS, methods)
    assert len({start[:2] for start in starts}) <= 1.5 * len(PAIRS)  # by chance, workers × pairs
    batches = np.array([start[3] for start in starts])
    assert (np.maximum.accumulate(batches) - batches).max() <= 3


def test_more_workers_than_pairs_all_work_and_each_keeps_to_few_pairs():
    starts = simulated(24, PAIRS, methods=6)
    assert len({start[0] for start in starts}) == 24
    assert len({start[:2] for start in starts}) <= 24 * 3


def test_a_new_pair_goes_where_its_target_is_known():
    backlog, first, second = Backlog(), set(), set()
    for pair in ("ab", "ac", "dc", "db"):
        backlog.add(attempt(tuple(pair), "coral", 0))
    taken = [backlog.take(held, True).work.lane.task.keys for held in (first, second) * 2]
    assert list(map("".join, taken)) == ["ab", "dc", "db", "ac"]


def test_anothers_pair_is_taken_only_in_need_or_once_that_worker_is_gone():
    backlog, owner = Backlog(), set()
    for batch in range(2):
        backlog.add(attempt(("a", "b"), "coral", batch))
    assert backlog.take(owner, may_repeat=False)
    assert backlog.take(set(), may_repeat=False) is None
    backlog.forget(owner)
    assert backlog.take(set(), may_repeat=False)
