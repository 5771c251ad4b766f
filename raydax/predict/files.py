"""Predictions for a file of new rows."""

import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from raydax.data.writing import first_formula, write_table
from raydax.errors import InputError
from raydax.spec.reading import ReadOptions
from raydax.store.model import load_model


def predict_file(
    out: Path, file: Path, output: Path | None, changes: dict[str, Any], trusted: Sequence[str]
) -> list[str]:
    """Write the predictions to `output`, or print them; return warnings for the user.

    `changes` replace reading options of the search.
    """
    if output and file.resolve() in (output.resolve(), output.with_suffix(".xlsx").resolve()):
        raise InputError(f"--output {output} would overwrite the input; choose another name")
    model = load_model(out, trusted)
    options = ReadOptions(**model.options.model_dump() | changes)
    encoder = replace(model.encoder, decimal=options.decimal)
    table = replace(model, options=options, encoder=encoder).predict_table(file)
    if output:
        try:
            notice = write_table(table, output)
        except OSError as error:
            raise InputError(f"--output {output}: {error.strerror}") from error
        return [notice] if notice else []
    sys.stdout.buffer.write(table.to_csv(index=False, lineterminator="\n").encode())
    sys.stdout.flush()
    if formula := first_formula(table):
        return [
            f"a spreadsheet would run {formula[:40]!r} as a formula; --output adds a safe .xlsx"
        ]
    return []
