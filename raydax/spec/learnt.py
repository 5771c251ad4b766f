"""What benchmarks/learn.py and benchmarks/verdict.py learnt from recorded trials."""

import functools
import json
from pathlib import Path
from typing import Any

FILE = Path(__file__).with_name("learnt.json")
LEARNT = "learnt"


@functools.cache
def learnt(regression: bool) -> dict[str, Any]:
    """For classes or for quantities:

    start, start_for_spectra: `auto`'s trials after its default, the most useful first.
    blend: the weight of each of `blends.terms`. reading: of the evidence for a real difference.
    estimate: the fields of `level.Weights`.
    """
    return json.loads(FILE.read_bytes())["quantities" if regression else "classes"]
