"""Counts the fits of all workers, and holds those that a test asks for.

It is a module of its own so that the adapter has an import which must travel with it.
"""

import itertools
import os
import time
from pathlib import Path

GATE = Path("set by the test")


def pass_gate():
    for number in itertools.count():
        try:
            (GATE / f"fit-{number}").symlink_to(f"{os.getpid()} {os.getppid()}")
            break
        except FileExistsError:
            pass
    while any(number in range(*map(int, hold.name.split("-")[1:])) for hold in GATE.glob("hold-*")):
        time.sleep(0.2)
    if (GATE / f"starve-{number}").exists():
        raise MemoryError("on request")
