"""Predictions for a file of new rows."""

import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from raydax.data.files import FORMATS
from raydax.data.own import read_new_rows
from raydax.data.table import Remarks
from raydax.data.writing import first_formula, write_table
from raydax.errors import InputError
from raydax.spec.reading import ReadOptions
from raydax.store.model import load_model


def _check_output(output: Path, file: Path) -> None:
    if output.is_dir():
        raise InputError(f"--output {output} is a folder; name a .csv file")
    if file.resolve() in (output.resolve(), output.with_suffix(".xlsx").resolve()):
        raise InputError(f"--output {output} would overwrite the input; choose another name")
    if output.suffix.lower() in FORMATS.keys() - {".csv", ".txt"}:
        raise InputError(f"--output {output}: predictions are written as CSV; name a .csv file")


def predict_file(
    out: Path, file: Path, output: Path | None, changes: dict[str, Any], trusted: Sequence[str]
) -> Remarks:
    """Write the predictions to `output`, or print them.

    `changes` replace reading options of the search, but for `missing`, which adds to its own.
    """
    if output:
        _check_output(output, file)
    model, remarks = load_model(out, trusted), Remarks()
    missing = [*model.options.missing, *changes.get("missing", ())]
    options = ReadOptions(**model.options.model_dump() | changes | {"missing": missing})
    encoder = replace(model.encoder, decimal=options.decimal, missing=tuple(missing))
    table = model.table_of(*read_new_rows(file, encoder, options, remarks))
    if output:
        try:
            remarks.warnings += filter(None, [write_table(table, output)])
        except OSError as error:
            raise InputError(f"--output {output}: {error.strerror}") from error
        return remarks
    sys.stdout.buffer.write(table.to_csv(index=False, lineterminator="\n").encode())
    sys.stdout.flush()
    if formula := first_formula(table):
        remarks.warnings.append(
            f"a spreadsheet would run {formula[:40]!r} as a formula; --output adds a safe .xlsx"
        )
    return remarks
