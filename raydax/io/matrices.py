"""Formats that hold a feature matrix and carry their labels: .mat, .npz and svmlight."""

import codecs
import io
import math
import re
import zipfile
from dataclasses import dataclass, replace
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy
from scipy import sparse

from raydax.errors import InputError
from raydax.io.formats import TOGETHER
from raydax.io.frames import as_table, label_columns
from raydax.io.limits import Declared, check_arrays, check_bytes, check_size
from raydax.io.table import Table, listing
from raydax.spec.reading import ReadOptions

_FEATURE_KEYS = ("x", "fts", "feas", "fea", "features", "feature", "feat", "data")
_LABEL_KEYS = ("y", "labels", "label", "gnd", "target", "targets", "class", "classes")
_SECOND_LABEL = re.compile(rb"^([-+.\d]+);\S+", re.MULTILINE)


@dataclass(frozen=True)
class Unreadable:
    """Stands for a variable that is refused only if it is needed. `reason` follows its name."""

    kind: str
    reason: str


_PICKLED = Unreadable(
    "Python objects",
    "holds Python objects, which are not safe to load. "
    "Save it with .astype(str) or .astype(float).",
)


def read_svmlight(origin: str, file: IO[bytes]) -> Table:
    """Columns are named by their index as written, so that files agree wherever they start."""
    from sklearn.datasets import load_svmlight_file

    check_bytes(origin, file.seek(0, io.SEEK_END))
    file.seek(0)
    text = file.read().removeprefix(codecs.BOM_UTF8)
    check_size(origin, text.count(b"\n") // 2, 0)  # every second line may be blank
    # Gas sensors' files have a concentration after the class, as in 1;50.0.
    text, two_labels = _SECOND_LABEL.subn(rb"\1", text)
    try:
        matrix, labels = load_svmlight_file(io.BytesIO(text), zero_based=True)
    except OverflowError:  # an index of more than 32 bits
        check_size(origin, 0, 2**31)
        raise
    first = 0 if (matrix.indices == 0).any() else 1
    check_size(origin, matrix.shape[0], matrix.shape[1] - first, matrix.nnz)
    table = as_table(matrix[:, first:], origin)
    return replace(
        table,
        columns=[replace(c, name=f"x{i}") for i, c in enumerate(table.columns, first)],
        layout="indexed",
        carried=label_columns(labels, len(table), origin),
        notes=(f"{origin}: what follows each label's semicolon is not used.",)
        if two_labels
        else (),
    )


def read_numpy_variables(origin: str, file: IO[bytes]) -> dict[str, Any]:
    _check_numpy_sizes(origin, file)
    file.seek(0)
    archive = np.load(file, allow_pickle=False)
    if isinstance(archive, np.ndarray):
        if archive.ndim == 1:
            raise InputError(f"{origin} is a vector, not samples by features. {TOGETHER}")
        return {"X": archive}
    if {"format", "shape", "data"} <= set(archive):
        file.seek(0)
        return {"X": sparse.load_npz(file)}
    variables = {}
    for key in archive:
        try:
            variables[key] = archive[key]
        except ValueError:
            variables[key] = _PICKLED
    return variables


def _check_numpy_sizes(origin: str, file: IO[bytes]) -> None:
    if headers := _array_headers(file):
        check_arrays(origin, headers)
        return
    if not zipfile.is_zipfile(file):
        raise ValueError("it was not written by numpy.save or numpy.savez")
    with zipfile.ZipFile(file) as archive:
        for member in archive.infolist():
            with archive.open(member) as stream:
                headers += _array_headers(stream)
        is_sparse = {"format.npy", "shape.npy", "data.npy"} <= set(archive.namelist())
        check_arrays(origin, [(shape, size, is_sparse) for shape, size, _ in headers])
        check_bytes(origin, sum(member.file_size for member in archive.infolist()))
        if is_sparse:
            rows, columns = np.load(io.BytesIO(archive.read("shape.npy")))
            check_size(origin, rows, columns, 0)


def _array_headers(stream: IO[bytes]) -> list[Declared]:
    """What a stream in the .npy format declares; nothing for any other stream."""
    if stream.read(6) != npy.MAGIC_PREFIX:
        return []
    major = stream.read(2)[0]
    shape, _, dtype = (npy.read_array_header_1_0 if major == 1 else npy.read_array_header_2_0)(
        stream
    )
    return [(shape, math.prod(shape) * dtype.itemsize, False)]


def matrix_table(
    origin: str,
    variables: dict[str, Any],
    options: ReadOptions,
    width: int | None,
    matlab: bool = False,
) -> Table:
    """`width` is the number of features, where another file has shown it."""
    found = listing((f"{k} ({_described(v)})" for k, v in variables.items()), 12) or "nothing"

    def value(key: str) -> Any:
        if isinstance(variables[key], Unreadable):
            raise InputError(f"{origin}: {key!r} {variables[key].reason}")
        return variables[key]

    def pick(given: str | None, usual: tuple[str, ...], option: str) -> str | None:
        keys = _named(variables, (given,)) if given else []
        if given and not keys and width is None:
            raise InputError(f"{origin} has no {given!r} for {option}. It holds {found}.")
        keys = keys or _named(variables, usual)
        if len(keys) > 1:
            raise InputError(f"{origin} holds {found}. Choose among {listing(keys)} with {option}.")
        return keys[0] if keys else None

    named_label = _named(variables, tuple(options.label))
    labels_key = pick(
        options.labels_key or next(iter(named_label), None), _LABEL_KEYS, "--labels-key"
    )
    key = pick(options.features_key, _FEATURE_KEYS, "--features-key")
    if key is None:
        matrices = [k for k, v in variables.items() if k != labels_key and _is_matrix(v)]
        unreadable = [k for k, v in variables.items() if isinstance(v, Unreadable)]
        matrices = matrices or unreadable[:1]
        if len(matrices) != 1:
            raise InputError(f"{origin} holds {found}. Name the features with --features-key.")
        key = matrices[0]
    matrix, labels = value(key), value(labels_key) if labels_key else None
    transposed = _samples_in_columns(origin, matrix, labels, options, width, matlab)
    table = as_table(matrix.T if transposed else matrix, f"{origin}, {key!r}")
    notes = [f"{origin}: each column of {key!r} was read as a sample."] if transposed else []
    if labels is None and len(variables) > 1:
        notes.append(f"{origin} holds {found}; none was read as labels (see --labels-key).")
    beside = [
        replace(label_columns(value(k), len(table), f"{origin}, {k!r}")[0], name=name)
        for name in dict.fromkeys(options.roles[len(options.label) :])
        for k in _named(variables, (name,))[:1]
    ]
    return replace(
        table,
        origin=origin,
        columns=table.columns + beside,
        carried=(
            [] if labels is None else label_columns(labels, len(table), f"{origin}, {labels_key!r}")
        ),
        notes=tuple(notes),
        turned=transposed,
    ).heeding(
        label=labels_key in named_label,
        labels_key=labels_key in _named(variables, (options.labels_key or "",)),
        features_key=key in _named(variables, (options.features_key or "",)),
    )


def _described(value: Any) -> str:
    if isinstance(value, Unreadable):
        return value.kind
    return "×".join(map(str, getattr(value, "shape", "?")))


def _named(variables: dict[str, Any], names: tuple[str, ...]) -> list[str]:
    """The keys of these names; a struct's field also answers to its last part."""
    if len(names) == 1 and names[0] in variables:
        return [names[0]]
    wanted = {name.casefold() for name in names}
    return [key for key in variables if wanted & {key.casefold(), key.casefold().split(".")[-1]}]


def _is_matrix(value: Any) -> bool:
    return getattr(value, "ndim", 0) == 2 and min(value.shape) > 1 and value.dtype.kind in "biuf"


def _samples_in_columns(
    origin: str, matrix: Any, labels: Any, options: ReadOptions, width: int | None, matlab: bool
) -> bool:
    if matrix.ndim != 2:
        return False
    rows, columns = matrix.shape
    # A target is turned by its width alone, so that its labels cannot change its features.
    if width is not None:
        as_rows, as_columns = columns == width, rows == width
    else:
        counts = () if labels is None else labels.shape
        as_rows, as_columns = rows in counts, columns in counts
        if as_rows and as_columns and rows != columns:
            as_rows, as_columns = rows == max(counts), columns == max(counts)
    if as_rows != as_columns:
        return as_columns
    if as_rows and options.samples_in is None and matlab:
        raise InputError(
            f"{origin}: the features are {rows}×{columns}, so a sample may be a row or a column. "
            "Say which with --samples-in."
        )
    return options.samples_in == "columns"
