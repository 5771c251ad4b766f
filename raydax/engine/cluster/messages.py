"""Calls as bytes, with their large arrays set apart so that Ray's store holds each only once."""

import hashlib
import io
import itertools
import pickle
import weakref
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import cloudpickle
import numpy as np

LARGE_BYTES = 2**16


class _Pickler(cloudpickle.Pickler):
    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.arrays: dict[int, np.ndarray] = {}

    def persistent_id(self, part: Any) -> int | None:
        if type(part) is np.ndarray and part.dtype.kind in "biuf" and part.nbytes > LARGE_BYTES:
            self.arrays[id(part)] = part
            return list(self.arrays).index(id(part))
        return None


class _Unpickler(pickle.Unpickler):
    def __init__(self, message: bytes, arrays: Sequence[np.ndarray]) -> None:
        super().__init__(io.BytesIO(message))
        self._arrays = arrays

    def persistent_load(self, place: int) -> np.ndarray:
        return self._arrays[place]


def request(call: Callable[[], Any]) -> tuple[bytes, list[np.ndarray]]:
    """The call without its large numeric arrays, and those arrays."""
    pickler = _Pickler(file := io.BytesIO())
    pickler.dump(call)
    return file.getvalue(), list(pickler.arrays.values())


def answer(message: bytes, arrays: Sequence[np.ndarray]) -> bytes:
    """Make the call of a `request`. The reply is a pickle of (result, error)."""
    try:
        call = _Unpickler(message, arrays).load()
        return cloudpickle.dumps((call(), None))
    except MemoryError:  # the machine's fault, which the driver treats as it does a lost worker
        raise
    except Exception as error:
        try:
            pickle.loads(reply := cloudpickle.dumps((None, error)))
        except Exception:  # not every exception survives pickling
            reply = pickle.dumps((None, RuntimeError(f"{type(error).__name__}: {error}")))
        return reply


@dataclass(eq=False)
class _Stored:
    number: int


class StoredArrays:
    """What Ray's store holds: one copy of equal arrays, for as long as the driver has any of them.

    An array must not change once it has been sent.
    """

    def __init__(self) -> None:
        self._by_id: dict[int, _Stored] = {}
        self._by_content = weakref.WeakValueDictionary[Hashable, _Stored]()
        self._unused: list[int] = []
        self._numbers = itertools.count()

    def numbers(self, arrays: list[np.ndarray], send: Callable[..., None]) -> list[int]:
        """The arrays' numbers in the pool that `send` orders, which is first brought up to date."""
        while self._unused:
            send("drop", self._unused.pop())
        for array in arrays:
            if id(array) not in self._by_id:
                digest = hashlib.sha256(np.ascontiguousarray(array).data).digest()
                content = digest, array.dtype.str, array.shape, array.strides
                if (stored := self._by_content.get(content)) is None:
                    stored = self._by_content[content] = _Stored(next(self._numbers))
                    send("put", stored.number, array)
                    weakref.finalize(stored, self._unused.append, stored.number)
                self._by_id[id(array)] = stored
                weakref.finalize(array, self._by_id.pop, id(array))
        return [self._by_id[id(array)].number for array in arrays]
