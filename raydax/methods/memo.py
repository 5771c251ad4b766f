"""A bounded memo through which trials share work. It only ever saves time.

A `@shared` function is pure. While a memo is in use, its result is kept under the function's name
and its arguments. Large arrays are too slow to hash at each call, so they are known by where they
came from: those given to `Memo.adopt`, and those that a shared function returned. A call with any
other large array, or outside `Memo.in_use`, simply runs.
"""

import functools
import hashlib
import threading
import weakref
from collections import OrderedDict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, ParamSpec, TypeVar

import numpy as np
from scipy import sparse

BUDGET_BYTES = 2**30
HASHED_BYTES = 2**16
ENTRY_BYTES = 1024
REMEMBERED_KEYS = 50_000

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_SCALARS, _SEQUENCES = str | int | float | np.generic | None, tuple | list
_current: ContextVar["Memo | None"] = ContextVar("memo", default=None)


def _digest(content: bytes) -> bytes:
    return hashlib.sha256(content).digest()[:16]


def _arrays(value: Any) -> Iterator[Any]:
    if isinstance(value, np.ndarray) or sparse.issparse(value):
        yield value
    elif isinstance(value, _SEQUENCES):
        for item in value:
            yield from _arrays(item)


class Memo:
    """Results of shared functions, up to `budget` bytes.

    Most results serve one batch only, and would flush out the few that serve many, such as a
    pair's PCA. So one that is wanted again in a later `in_use` moves to a lasting part, which may
    fill two thirds of the budget. In each part the least recently used go first.

    Threads may share it. Two that want a missing result at once both compute it.
    """

    def __init__(self, budget: int = BUDGET_BYTES) -> None:
        self.budget = budget
        self.size = 0
        self._recent: OrderedDict[bytes, tuple[Any, int]] = OrderedDict()
        self._lasting: OrderedDict[bytes, tuple[Any, int]] = OrderedDict()
        self._lasting_size = 0
        self._uses = 0
        self._first_use: OrderedDict[bytes, int] = OrderedDict()
        self._origins: dict[int, bytes] = {}
        self._lock = threading.Lock()

    @contextmanager
    def in_use(self) -> Iterator["Memo"]:
        self._uses += 1
        token = _current.set(self)
        try:
            yield self
        finally:
            _current.reset(token)

    def adopt(self, array: Any, origin: bytes) -> None:
        """Know `array` by `origin` while it lives. It must not change, so it becomes read-only."""
        if id(array) in self._origins:
            return
        if isinstance(array, np.ndarray):
            array.flags.writeable = False
        self._origins[id(array)] = origin
        weakref.finalize(array, self._origins.pop, id(array), None)

    def knows(self, array: Any) -> bool:
        return id(array) in self._origins

    def _describe(self, value: Any) -> Any:
        """A stand-in for `value` with a faithful repr; LookupError if there is none."""
        if isinstance(value, np.ndarray):
            # The bytes of an array of objects are addresses, which say nothing of its content.
            if not (self.knows(value) or value.nbytes > HASHED_BYTES or value.dtype.hasobject):
                return value.dtype.str, value.shape, _digest(value.tobytes())
        elif isinstance(value, _SCALARS):
            return value
        elif isinstance(value, _SEQUENCES):
            return [type(value).__name__, *map(self._describe, value)]
        return self._origins[id(value)]

    def call(self, function: Callable[..., Result], args: tuple, options: dict) -> Result:
        try:
            described = self._describe([args, sorted(options.items())])
        except LookupError:
            described = None
        if described is None:
            return function(*args, **options)
        key = _digest(repr((function.__module__, function.__qualname__, described)).encode())
        with self._lock:
            if key in self._lasting:
                self._lasting.move_to_end(key)
                return self._lasting[key][0]
            if key in self._recent:
                result, size = self._recent.pop(key)
                self._keep(key, result, size)
                return result
        result = function(*args, **options)
        callers = [array for array in _arrays([*args, *options.values()]) if not self.knows(array)]
        if any(np.may_share_memory(own, array) for own in callers for array in _arrays(result)):
            return result  # the caller may still change it
        size = ENTRY_BYTES
        for place, array in enumerate(_arrays(result)):
            self.adopt(array, key + place.to_bytes(4))
            size += 2 * array.data.nbytes if sparse.issparse(array) else array.nbytes
        with self._lock:
            if key not in self._recent and key not in self._lasting:
                self.size += size
                self._keep(key, result, size)
        return result

    def _keep(self, key: bytes, result: Any, size: int) -> None:
        if self._first_use.setdefault(key, self._uses) < self._uses:
            self._lasting[key] = result, size
            self._lasting_size += size
        else:
            self._recent[key] = result, size
        if len(self._first_use) > REMEMBERED_KEYS:
            self._first_use.popitem(last=False)
        while self.size > self.budget:
            if self._recent and 3 * self._lasting_size <= 2 * self.budget:
                self.size -= self._recent.popitem(last=False)[1][1]
            else:
                freed = self._lasting.popitem(last=False)[1][1]
                self.size -= freed
                self._lasting_size -= freed


def shared(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Mark a pure function of arrays, scalars and tuples of them. Never change its result."""

    @functools.wraps(function)
    def through_memo(*args: Arguments.args, **options: Arguments.kwargs) -> Result:
        memo = _current.get()
        return function(*args, **options) if memo is None else memo.call(function, args, options)

    return through_memo


def is_known(array: Any) -> bool:
    """Whether the memo in use knows this array, which has therefore been validated."""
    memo = _current.get()
    return memo is not None and memo.knows(array)
