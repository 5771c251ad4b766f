"""A digest of what a callable holds beyond its source, the same in every process.

A pickle would not do: its bytes depend on the order of sets, on which objects are identical, and
on line numbers.
"""

import contextlib
import dis
import hashlib
import inspect
import numbers
from collections.abc import Callable, Iterator
from types import CellType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

# Other globals, such as lists and objects, are too often a log or a cache that calls change.
SETTINGS = (type(None), numbers.Number, np.generic, str, bytes, tuple, frozenset, np.ndarray)


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions(constant)


def _globals_read(function: FunctionType) -> dict[str, Any]:
    """The settings and functions that it reads from its module, and does not itself assign."""
    steps = list(_instructions(function.__code__))
    names = {step.argval for step in steps if step.opname == "LOAD_GLOBAL"}
    names -= {step.argval for step in steps if step.opname == "STORE_GLOBAL"}
    found = {name: function.__globals__[name] for name in names & function.__globals__.keys()}
    return {name: v for name, v in found.items() if isinstance(v, (*SETTINGS, FunctionType))}


def _source(value: Any) -> str | None:
    with contextlib.suppress(OSError, TypeError):
        return inspect.getsource(value)
    return None


class _Digests:
    """`is_own` tells the user's functions and classes from installed ones, which go by name."""

    def __init__(self, is_own: Callable[[Any], bool]) -> None:
        self._is_own = is_own
        self._seen: dict[int, tuple[Any, str]] = {}  # holds each value, so that no id is reused

    def of(self, value: Any) -> str:
        if value is None or type(value) in (bool, int, float, complex, str):
            return repr(value)
        if id(value) not in self._seen:
            self._seen[id(value)] = value, "itself"
            content = repr([type(value).__qualname__, *self._parts(value)]).encode()
            self._seen[id(value)] = value, hashlib.sha256(content).hexdigest()[:16]
        return self._seen[id(value)][1]

    def held_by(self, function: FunctionType) -> list[Any]:
        held: list[Any] = [function.__closure__, function.__defaults__, function.__kwdefaults__]
        if self._is_own(function):
            # A lambda's source is its whole line, which others may share.
            unclear = function.__name__ == "<lambda>" or _source(function) is None
            held += [_globals_read(function), function.__code__ if unclear else None]
        return held

    def _parts(self, value: Any) -> list[str]:
        if type(value) in (bytes, bytearray):
            return [hashlib.sha256(value).hexdigest()]
        if isinstance(value, set | frozenset):
            return sorted(map(self.of, value))
        if type(value) is dict:
            return sorted(map(self.of, sorted(value.items(), key=lambda item: self.of(item[0]))))
        return list(map(self.of, self._contents(value)))

    def _contents(self, value: Any) -> Any:
        if type(value) in (list, tuple):
            return value
        if type(value) is np.ndarray:  # bytes say nothing of objects, and records have padding
            items = value.tolist() if value.dtype.kind in "OVT" else value.tobytes()
            return str(value.dtype), value.shape, items
        if isinstance(value, ModuleType):
            return [value.__name__]
        if isinstance(value, CodeType):
            return value.co_code, value.co_consts, value.co_names
        if isinstance(value, CellType):
            with contextlib.suppress(ValueError):  # not assigned yet
                return [value.cell_contents]
        if isinstance(value, MethodType):
            return value.__func__, value.__self__
        if isinstance(value, FunctionType):
            source = _source(value) if self._is_own(value) else None
            return value.__qualname__, source, *self.held_by(value)
        if isinstance(value, type):
            members = vars(value) if self._is_own(value) else {}
            kept = {n: v for n, v in members.items() if isinstance(v, (*SETTINGS, FunctionType))}
            return value.__qualname__, {n: v for n, v in kept.items() if n != "__firstlineno__"}
        try:
            recipe = value.__reduce_ex__(4)
        except Exception:  # a lock or an open file has no state to tell
            return [getattr(value, "__dict__", None)]
        if isinstance(recipe, str):
            return recipe, getattr(value, "__wrapped__", None)
        return [list(part) if isinstance(part, Iterator) else part for part in recipe]


def captured_digest(found: Callable, is_own: Callable[[Any], bool]) -> str | None:
    """Of captured variables, defaults, bound arguments and attributes; None if there are none."""
    digests = _Digests(is_own)
    if isinstance(found, FunctionType) and not any(digests.held_by(found)):
        return None
    return digests.of(found)
