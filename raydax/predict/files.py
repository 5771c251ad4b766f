"""Predictions for a file of new rows, or those rows corrected."""

import base64
import contextlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from raydax.errors import InputError
from raydax.io.files import check_path
from raydax.io.formats import FORMATS
from raydax.io.table import Remarks, listing
from raydax.io.unheeded import unheeded_reading
from raydax.io.writing import first_formula, print_csv, write_table
from raydax.predict import load_model
from raydax.spec.locations import check_uploaded, lasting, search_folder, under_a_job
from raydax.spec.reading import ReadOptions
from raydax.store.manifest import read_manifest
from raydax.store.own_files import OwnFiles
from raydax.store.owned import AUDITS, LOCK, MANIFEST, PRIVATE, RECORDS, TAUGHT_LABELS
from raydax.store.targets import Targets

if TYPE_CHECKING:
    import pandas as pd


def _is_needed(path: Path, out: Path) -> bool:
    """Whether this is an input or a record of the search in `out`, or a file of its model."""
    path, out = path.resolve(), out.resolve()
    search = out if (out / MANIFEST).exists() else out.parent
    if not (search / MANIFEST).exists():
        return path.parent == out and path.stem == "model" and path.suffix != ".csv"
    model = [name for name in OwnFiles(search).ledger.entries() if name.startswith("model/")]
    names = (MANIFEST, TAUGHT_LABELS, AUDITS, LOCK, PRIVATE, *RECORDS, *model)
    if path.exists():
        with contextlib.suppress(InputError):  # a model predicts without its search's manifest
            manifest = read_manifest(search)
            inputs = manifest.inputs.values() if manifest else ()
            if any(path == Path(file.path).resolve() for file in inputs):
                return True
    return any(path.is_relative_to((search / name).resolve()) for name in names)


def _check_output(output: Path, file: Path, out: Path) -> None:
    if output.is_dir():
        raise InputError(f"--output {output} is a folder; name a .csv file")
    if file.resolve() == output.resolve():
        raise InputError(f"--output {output} would overwrite the input; choose another name")
    targets = Targets.around(out)
    searches = [out, targets.path, *targets.folders().values()] if targets else [out]
    if any(_is_needed(output, search) for search in searches):
        raise InputError(f"--output {output} belongs to the search or its model; name another file")
    if output.suffix.lower() in FORMATS.keys() - {".csv", ".txt"}:
        raise InputError(f"--output {output}: the rows are written as CSV; name a .csv file")


def _with_base64(table: "pd.DataFrame", remarks: Remarks) -> "pd.DataFrame":
    """CSV has no other way to hold bytes, such as a picture's."""
    for name, cells in table.items():
        if cells.dtype == object and any(isinstance(cell, bytes) for cell in cells):
            table[name] = [
                base64.b64encode(c).decode() if isinstance(c, bytes) else c for c in cells
            ]
            remarks.notes.append(f"The bytes of the column {name!r} are written in base64.")
    return table


def predict_file(
    out: Path,
    file: Path,
    output: Path | None,
    changes: dict[str, Any],
    trusted: Sequence[str],
    target: str | None = None,
    corrected: bool = False,
) -> Remarks:
    """Write the predictions, or else the `corrected` rows, to `output`, or print them.

    `changes` replace reading options of the search, but `missing` and `rename` add to its own.
    """
    targets = Targets(search_folder(out))
    out = targets.chosen(target)
    check_uploaded(file)
    check_path(file)
    moved = output is not None and under_a_job() and not output.is_absolute()
    if output:
        output = lasting(output) if moved else output
        _check_output(output, file, out)
    from raydax.data.own import read_new_rows  # slow to import, so after the checks

    model, remarks = load_model(out, trusted), Remarks()
    folders = targets.folders() if targets.several and target is None else {}
    if others := [name for name, folder in folders.items() if folder != out]:
        remarks.notes.append(
            f"This is the model of the target {targets.first!r}. "
            f"Pick another with --target: {listing(others, 12)}."
        )
    missing = [*model.options.missing, *changes.get("missing", ())]
    rename = [*model.options.rename, *changes.get("rename", ())]
    options = ReadOptions(
        **model.options.model_dump() | changes | {"missing": missing, "rename": rename}
    )
    encoder = replace(model.encoder, decimal=options.decimal, missing=tuple(missing))
    if corrected:
        table = _with_base64(model.corrected(file, encoder, options, remarks), remarks)
    else:
        features, ids = read_new_rows(file, encoder, options, remarks)
        table = model.table_of(features, ids, remarks.gaps)
        remarks.warnings += filter(None, [model.drift_of(features, remarks)])
    remarks.warnings += unheeded_reading(changes, remarks.heeded)
    if output:
        try:
            if moved:
                output.parent.mkdir(parents=True, exist_ok=True)
                remarks.notes.append(f"The predictions are in {output}, which outlasts the job.")
            remarks.warnings += filter(None, [write_table(table, output)])
        except OSError as error:
            raise InputError(f"--output {output}: {error.strerror}") from error
        return remarks
    print_csv(table)
    if formula := first_formula(table):
        remarks.warnings.append(
            f"a spreadsheet would run {formula[:40]!r} as a formula; --output adds a safe .xlsx"
        )
    return remarks
