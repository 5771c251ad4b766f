"""Embedding each text or picture once: in batches, with a progress bar, through a cache on disk."""

import contextlib
import functools
import os
import sqlite3
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextvars import ContextVar
from pathlib import Path
from typing import Any

import numpy as np

from raydax.features.networks import RECIPE, Network
from raydax.io.pictures import content_of

BATCH = {"text": 256, "pictures": 16}
LOG_SECONDS = 10.0

# Makes calls on other machines, and gives their results in order.
Workers = Callable[[Iterable[Callable[[], Any]]], Iterator[Any]]
_setting: ContextVar[tuple[Workers | None, bool | None]] = ContextVar("how", default=(None, None))


@contextlib.contextmanager
def embedding_on(workers: Workers | None, quiet: bool) -> Iterator[None]:
    """Outside this, batches run in this process, and only a terminal shows their progress."""
    token = _setting.set((workers, quiet))
    try:
        yield
    finally:
        _setting.reset(token)


def vectors_of(
    network: Network, inputs: Mapping[bytes, Any], origin: str
) -> dict[bytes, np.ndarray | str]:
    """`Network.embed` for texts or pictures, each under the digest of its content."""
    with contextlib.closing(_Cache(network)) as cache:
        found: dict[bytes, np.ndarray | str] = dict(cache.read(inputs))
        due = [digest for digest in inputs if digest not in found]
        if network.kind == "text":  # so that a batch is hardly padded
            due.sort(key=lambda digest: len(inputs[digest]))
        size = BATCH[network.kind]
        batches = [due[start : start + size] for start in range(0, len(due), size)]
        results = _embedded(network, [[inputs[d] for d in batch] for batch in batches], origin)
        for vectors, batch in zip(results, batches, strict=True):
            found |= (new := dict(zip(batch, vectors, strict=True)))
            cache.write(new)
    return found


def _embedded(network: Network, batches: list[list[Any]], origin: str) -> Iterator[list[Any]]:
    if len(batches) < 2:
        yield from map(network.embed, batches)
        return
    from tqdm import tqdm

    (workers, quiet), results = _setting.get(), map(network.embed, batches)
    if workers:  # which may not have the files
        sent = ([content_of(x) if isinstance(x, Path) else x for x in batch] for batch in batches)
        results = workers(functools.partial(network.embed, batch) for batch in sent)  # type: ignore[assignment]
    with tqdm(
        desc=f"Embedding the {network.kind} of {origin}",
        total=sum(map(len, batches)),
        disable=quiet,
        mininterval=0.2 if sys.stderr.isatty() else LOG_SECONDS,
        bar_format="{desc}: {bar:20} {n:,} of {total:,}, {elapsed} elapsed, {remaining} left",
    ) as bar:
        for vectors in results:
            bar.update(len(vectors))
            yield vectors


def cache_folder() -> Path | None:
    """RAYDAX_CACHE, or in the user's cache folder. None if that variable is `off`."""
    usual = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "raydax", "vectors")
    given = os.environ.get("RAYDAX_CACHE")
    return None if given == "off" else Path(given or usual).expanduser()


class _Cache:
    """One model's vectors. It only saves time, so a file that cannot be used is no error."""

    def __init__(self, network: Network) -> None:
        self._database = sqlite3.connect(":memory:")
        name = f"{network.kind}-{network.revision}-{network.side}-{RECIPE}.sqlite"
        with contextlib.suppress(OSError, sqlite3.Error):
            if folder := cache_folder():
                folder.mkdir(0o700, parents=True, exist_ok=True)
                self._database.close()
                self._database = sqlite3.connect(folder / name, timeout=60)
            self._database.execute("CREATE TABLE IF NOT EXISTS vectors (digest PRIMARY KEY, data)")

    def read(self, digests: Iterable[bytes]) -> Iterator[tuple[bytes, np.ndarray]]:
        query = "SELECT data FROM vectors WHERE digest = ?"
        with contextlib.suppress(sqlite3.Error):
            for digest in digests:
                if row := self._database.execute(query, (digest,)).fetchone():
                    yield digest, np.frombuffer(row[0], "<f4")

    def write(self, vectors: Mapping[bytes, np.ndarray | str]) -> None:
        rows = [
            (d, v.astype("<f4").tobytes()) for d, v in vectors.items() if not isinstance(v, str)
        ]
        with contextlib.suppress(sqlite3.Error), self._database:
            self._database.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", rows)

    def close(self) -> None:
        self._database.close()
