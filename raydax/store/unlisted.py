"""Recognising our files by their content, in a folder that has no ledger, such as a copy."""

import contextlib
import csv
import io
import re
from collections.abc import Iterator
from pathlib import Path

from raydax.io.writing import is_formula
from raydax.migrate.folders import ZIPPED_CODE
from raydax.store.manifest import read_manifest
from raydax.store.owned import MANIFEST, MODEL_WHEEL, RECORDS, is_record

_SIGNS = {
    "results.csv": rb'\A"?method"?,"?source"?,"?target"?,',
    "trials.csv": rb'\A"?method"?,"?source"?,"?target"?,',
    "scores.csv": rb'\A"?method"?,.*rank_correlation',
    "metrics.csv": rb'\A"?method"?,.*metric"?,"?value"?,"?low',
    "significance.csv": rb'\A"?method"?,"?reference"?,.*p_holm',
    "summary.json": rb'(?s)"verdict".*"shifted_columns"',
    "predictions.csv": rb"\A.*prediction.*confidence",
    "results.tex": rb"\A% Needs \\usepackage\{booktabs,graphicx\}\n\n",
    "report.html": rb"Made by raydax",
    "optuna.journal": rb'\A\{"op_code"',
    "model/model.json": rb'"encoder"',
    "model/MLmodel": rb"raydax_pyfunc",
}
_COMPANIONS = {
    "model/model.json": ("model.skops",),
    "model/MLmodel": (
        *("requirements.txt", "python_env.yaml", "conda.yaml"),
        *("code/raydax_pyfunc.py", ZIPPED_CODE),
    ),
}
MODEL_FILES = {*_COMPANIONS, *(f"model/{n}" for names in _COMPANIONS.values() for n in names)}


def _rows(table: bytes) -> Iterator[list[str]]:
    with contextlib.suppress(csv.Error):
        yield from csv.reader(io.StringIO(table.decode(errors="replace"), newline=""))


def outputs(folder: Path) -> Iterator[tuple[str, bytes]]:
    """Each output's name and content."""
    if not (folder / MANIFEST).exists():
        return
    # A figure's signature holds its name, so that a user's renamed copy is theirs.
    figures = [f"figures/{path.name}" for path in folder.glob("figures/*.svg")]
    signs = {n: re.escape(f">raydax report, {n}<".encode(errors="replace")) for n in figures}
    for name, sign in (_SIGNS | signs).items():
        path = folder / name
        if not (path.is_file() and re.search(sign, content := path.read_bytes())):
            continue
        yield name, content
        others = [path.parent / other for other in _COMPANIONS.get(name, ())]
        others += path.parent.glob(MODEL_WHEEL) if name == "model/MLmodel" else ()
        if path.suffix == ".csv" and any(is_formula(c) for row in _rows(content) for c in row):
            others.append(path.with_suffix(".xlsx"))
        for other in filter(Path.is_file, others):
            yield other.relative_to(folder).as_posix(), other.read_bytes()


def records(folder: Path) -> set[str]:
    """The records that are there, and the batches whose trials trials.csv lists."""
    from raydax.store.archives import batch_name  # slow to import

    manifest = read_manifest(folder)
    if manifest is None:
        return set()
    paths = (path for kind in RECORDS for path in (folder / kind).rglob("*.npz"))
    names = {path.relative_to(folder).as_posix() for path in paths}
    table = folder / "trials.csv"
    rows = _rows(table.read_bytes() if table.is_file() else b"")
    header = next(rows, [])
    for row in (dict(zip(header, cells, strict=False)) for cells in rows):
        with contextlib.suppress(KeyError, ValueError):
            pair = manifest.pairs.index((row["source"], row["target"]))
            names |= {f"pairs/{pair}.npz", batch_name(row["method"], pair, int(row["trial"]))}
    return set(filter(is_record, names))
