"""The files of a folder of domains, and the one encoder that serves them all."""

import hashlib
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from raydax.data.roles import features_of
from raydax.errors import InputError
from raydax.features.decisions import ColumnRemarks
from raydax.features.encoding import TableEncoder
from raydax.features.fitting import fit_encoder
from raydax.io.files import read_file
from raydax.io.formats import ALL_FORMATS, FORMATS, PACKED, is_aside, stem_of
from raydax.io.table import Table, counted, listing
from raydax.spec.reading import ReadOptions


def read_tables(folder: Path, options: ReadOptions) -> dict[str, Table]:
    """By domain, in name order. One file's columns help to find the others' headers and rows."""
    files, others = _domain_files(folder, options)
    guide_name, guide = _guide(files, options)
    names = [column.name for column in features_of(guide, options).columns]
    tables = {
        name: guide if name == guide_name else read_file(file, options, names, len(names))
        for name, file in files.items()
    }
    for file in others:
        try:
            if "further-files" in options.skip:
                raise InputError("the step further-files is skipped.")
            if stem_of(file) in tables:
                raise InputError(f"another file is the domain {stem_of(file)!r}.")
            table = read_file(file, options, names, len(names))
            _check_columns(features_of(table, options), guide, names)
            tables[stem_of(file)] = table
        except InputError as error:
            guide = replace(guide, notes=(*guide.notes, f"Left out {file}: {error}"))
    for name in options.ignore:
        if not any(table.find(name) for table in tables.values()):
            guide.require(name, "--ignore")
    order = {stem_of(file): file for file in (*others, *files.values())}
    return dict(sorted((tables | {guide_name: guide}).items(), key=lambda item: order[item[0]]))


def _check_columns(table: Table, guide: Table, names: list[str]) -> None:
    if table.layout == guide.layout == "indexed":
        return
    by_name = table.layout == guide.layout == "named"
    if not (all(map(table.find, names)) if by_name else len(table.columns) == len(names)):
        raise InputError(f"it lacks columns that {guide.origin} has.")


def _guide(files: dict[str, Path], options: ReadOptions) -> tuple[str, Table]:
    """The first file that can be read by itself. Only labels tell which way a matrix lies."""
    for name, file in files.items():
        with suppress(InputError):
            table = read_file(file, options)
            if table.layout != "positional" or table.carried:
                return name, table
    name = next(iter(files))
    return name, read_file(files[name], options)


def common_encoder(
    tables: list[Table], options: ReadOptions, remarks: ColumnRemarks
) -> TableEncoder:
    """`tables` hold just features. The largest fixes the columns' order, kinds and medians."""
    if "largest-file" not in options.skip:
        tables = sorted(tables, key=_size_and_content, reverse=True)
    first = tables[0]
    if all(table.layout == "indexed" for table in tables):
        first = max(tables, key=lambda table: len(table.columns))
    others = [table for table in tables if table is not first]
    if first.layout == "named":
        named = [table for table in others if table.layout == "named"]
        shared = first.without(c for c in first.columns if not all(t.find(c.name) for t in named))
        if lacking := [c.name for c in first.without(shared.columns).columns]:
            remarks.warnings.append(f"Left out {listing(lacking)}, which some files lack.")
        first = shared
    return fit_encoder(first, None, options, remarks, others)[0]


def _size_and_content(table: Table) -> tuple[int, bytes]:
    digest = hashlib.sha256()
    for column in table.columns:
        cells = column.cells
        if column.is_text:
            parts = [repr(cells.to_pylist()).encode()]
        elif column.is_sparse:
            parts = [cells.rows.tobytes(), cells.values.tobytes()]
        else:
            parts = [cells.tobytes()]
        digest.update(b"".join([column.name.encode(), *parts]))
    return len(table), digest.digest()


def _domain_files(folder: Path, options: ReadOptions) -> tuple[dict[str, Path], list[Path]]:
    """The files that are domains, and those that are domains only if they fit the former.

    Beside two or more plain tables, a .zip or a .dat is as likely a copy, or something else.
    """
    try:
        entries = [f for f in sorted(folder.iterdir()) if f.is_file() and not is_aside(f.name)]
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}.") from error
    known = [file for file in entries if file.suffix.lower() in (*ALL_FORMATS, *PACKED)]
    candidates = [f for f in entries if f.suffix != ".names"] if options.format else known
    sure = [file for file in candidates if file.suffix.lower() in FORMATS]
    files: dict[str, Path] = {}
    for file in sure if len(sure) > 1 else candidates:
        if (name := stem_of(file)) in files:
            raise InputError(f"{files[name]} and {file} name one domain. Remove or rename one.")
        files[name] = file
    if len(files) < 2:
        raise InputError(
            f"{folder} has {counted(len(files), 'data file')}. It needs one for each of two or "
            f"more domains ({', '.join(ALL_FORMATS)}; for another extension, give --format)."
        )
    return files, [file for file in candidates if file not in files.values()]
