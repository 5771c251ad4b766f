"""A folder of domains: its files, and the one encoder that serves them all."""

import hashlib
import itertools
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from raydax.data.dataset import Dataset, Domain
from raydax.data.labels import with_task
from raydax.data.roles import (
    features_of,
    groups_of,
    has_labels,
    label_columns_of,
    warn_of_label_copies,
    weights_of,
)
from raydax.data.sides import (
    as_target,
    dataset_of,
    encoded,
    found_groups,
    labelled_part,
    own_columns,
    readable_part,
    with_labels,
)
from raydax.errors import InputError
from raydax.features.decisions import ColumnRemarks
from raydax.features.encoding import TableEncoder
from raydax.features.extending import extended
from raydax.features.fitting import fit_encoder
from raydax.io.files import read_file
from raydax.io.formats import ALL_FORMATS, FORMATS, PACKED, is_aside, stem_of
from raydax.io.pictures import files_in, is_picture
from raydax.io.table import Table, counted, listing
from raydax.spec.reading import ReadOptions


def load_folder(path: Path, options: ReadOptions) -> Dataset:
    """A domain from each file, or each folder of pictures, named by its stem."""
    tables, remarks = _read_tables(path, options), ColumnRemarks()
    labelled = [name for name, table in tables.items() if has_labels(table, options)]
    options = with_task([label_columns_of(tables[n], options) for n in labelled], options, remarks)
    features = {name: features_of(table, options) for name, table in tables.items()}
    encoder = _common_encoder(list(features.values()), options, remarks)
    remarks.notes += [note for table in tables.values() for note in table.notes]
    rows = {name: encoded(name, table, encoder, remarks) for name, table in features.items()}
    for name in [name for name in rows if rows[name].unreadable]:
        tables[name] = readable_part(tables[name], rows[name])
        rows[name] = encoded(name, features_of(tables[name], options), encoder, remarks)
    domains, refusals = dict(rows), {}
    for name, table in tables.items():
        try:
            domains[name] = _as_source(rows[name], table, encoder, options, remarks)
        except InputError as error:
            # Its labels may be meant for grading only, and those never stop a search.
            refusals[name] = str(error)
    if len(refusals) == len(tables):
        raise InputError(refusals[(labelled or list(tables))[0]])
    for name, reason in refusals.items():
        if name in labelled:
            remarks.warnings.append(f"{name!r} is a target only: {reason}")
        else:
            remarks.notes.append(f"{tables[name].origin} has no labels, so it is a target only.")
    targets = {}
    for source, name in itertools.permutations(tables, 2):
        if source not in refusals:
            try:
                targets[source, name] = as_target(
                    rows[name], tables[name], domains[source], options, remarks
                )
            except InputError as error:
                targets[source, name] = rows[name]
                remarks.warnings.append(f"{source} to {name} is not graded: {error}")
    dataset = dataset_of(path.resolve().name, domains, encoder, options, remarks)
    notes = (*dataset.notes, *dataset.decision_notes)
    return replace(dataset, notes=notes, targets=targets, refusals=refusals)


def _as_source(
    domain: Domain,
    table: Table,
    encoder: TableEncoder,
    options: ReadOptions,
    remarks: ColumnRemarks,
) -> Domain:
    """A folder's domain with its own labels. It keeps the rows without one, to be predicted."""
    labels, table = labelled_part(table, options, remarks)

    def in_every_row(values: np.ndarray | None) -> np.ndarray | None:
        if values is None:
            return None
        filled = np.zeros(len(labels.known), values.dtype)
        filled[labels.known] = values
        return filled

    groups, weights = groups_of(table, options), weights_of(table, options)
    if groups is None:
        features = domain.features[labels.known]
        groups = found_groups(table, features, encoder, None, options, remarks)
    parsed = extended(encoder, features_of(table, options), options, ColumnRemarks())[1]
    warn_of_label_copies(own_columns(encoder, parsed), labels.values[labels.known], remarks)
    domain = with_labels(domain, labels)
    return replace(domain, groups=in_every_row(groups), weights=in_every_row(weights))


def _read_tables(folder: Path, options: ReadOptions) -> dict[str, Table]:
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


def _common_encoder(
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
            parts = [repr(cells.tolist()).encode()]
        elif column.is_sparse:
            parts = [cells.rows.tobytes(), cells.values.tobytes()]
        else:
            parts = [cells.tobytes()]
        digest.update(b"".join([column.name.encode(), *parts]))
    return len(table), digest.digest()


def _folders_of_pictures(folder: Path) -> dict[str, Path]:
    tops = {file.relative_to(folder).parts[0] for file in files_in(folder) if is_picture(file)}
    return {stem_of(folder / top): folder / top for top in sorted(tops) if (folder / top).is_dir()}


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
    if len(files) < 2 and len(albums := _folders_of_pictures(folder)) > 1:
        return albums, []
    if len(files) < 2:
        raise InputError(
            f"{folder} has {counted(len(files), 'data file')}. It needs one for each of two or "
            f"more domains ({', '.join(ALL_FORMATS)}; for another extension, give --format), or a "
            "folder of pictures for each."
        )
    return files, [file for file in candidates if file not in files.values()]
