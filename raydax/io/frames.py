"""Tables from data frames, Parquet files, arrays, sparse matrices and lists."""

import sys
from dataclasses import replace
from itertools import accumulate, pairwise
from typing import IO, Any

import numpy as np
import pandas as pd

from raydax.errors import InputError
from raydax.io.limits import (
    MAX_BYTES,
    check_bytes,
    check_cells,
    check_packed_text,
    check_shape,
    check_size,
)
from raydax.io.numbers import unambiguous_text
from raydax.io.pictures import is_content, picture_column
from raydax.io.table import Column, SparseCells, Table, text_cells, tidy

_BATCH_BYTES = 100_000_000


def is_arrow_batch(data: Any) -> bool:
    return "pyarrow" in sys.modules and isinstance(data, sys.modules["pyarrow"].RecordBatch)


def as_frame(data: Any) -> Any:
    """Anything with named columns, such as a polars frame, as a pandas frame; the rest as it is."""
    if isinstance(data, np.ndarray):
        return pd.DataFrame(data) if data.dtype.names and data.ndim == 1 else data
    if isinstance(data, pd.DataFrame | list):
        return data
    import narwhals as nw

    native = sys.modules["pyarrow"].table(data) if is_arrow_batch(data) else data
    frame = nw.from_native(native, pass_through=True)
    if not isinstance(frame, nw.DataFrame | nw.LazyFrame):
        return data
    # As floats, whole numbers beside an empty cell would lose their last digits.
    return frame.lazy().collect().to_arrow().to_pandas(integer_object_nulls=True)


def as_table(data: Any, origin: str) -> Table:
    if isinstance(data := as_frame(data), pd.DataFrame):
        return _frame_table(data, origin)
    from scipy import sparse

    matrix: Any = data if sparse.issparse(data) else as_array(data, origin)
    if matrix.ndim == 1 and matrix.dtype.kind in "OU" and _are_texts_or_pictures(matrix):
        matrix = matrix[:, None]
    if matrix.ndim != 2:
        raise InputError(
            f"{origin} has the shape {matrix.shape}. Give a matrix of samples by features."
        )
    if sparse.issparse(matrix):
        columns = _sparse_columns(matrix, origin)
    else:
        check_size(origin, *matrix.shape)
        columns = [as_column(f"x{i}", cells, origin) for i, cells in enumerate(matrix.T)]
    return Table(origin, columns, np.arange(1, matrix.shape[0] + 1), "positional")


def _are_texts_or_pictures(cells: np.ndarray) -> bool:
    """A list of those is a column, where one of numbers may as well be a row."""
    return pd.api.types.infer_dtype(cells) in ("string", "bytes", "mixed", "unknown-array")


def _sparse_columns(matrix: Any, origin: str) -> list[Column]:
    from scipy import sparse

    rows, width = matrix.shape
    check_size(origin, rows, width, matrix.nnz)
    if matrix.dtype.kind == "c":
        raise InputError(f"{origin} holds complex numbers. Give each real number a column.")
    if matrix.format in ("csr", "csc", "bsr"):
        # SciPy trusts a file's indices, and wrong ones would crash the process.
        matrix.check_format()
    matrix = sparse.csc_array(matrix, copy=True)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    return [
        Column(f"x{i}", SparseCells(matrix.indices[start:end], matrix.data[start:end], rows))
        for i, (start, end) in enumerate(pairwise(matrix.indptr.tolist()))
    ]


def as_array(data: Any, origin: str) -> np.ndarray:
    if np.ma.isMaskedArray(data):
        return np.where(np.ma.getmaskarray(data), np.array(None), data.data)
    # NumPy would pad bytes to one length and strip their last zeros, and unpack Pillow's pictures.
    if isinstance(data, list | tuple) and any(map(is_content, data[:1])):
        return np.fromiter(data, object)
    try:
        array = np.asarray(data)
    except ValueError as error:
        raise InputError(f"{origin}: its rows differ in length.") from error
    # From a list that has any text, numpy would make text of the numbers and of NaN too.
    if array.dtype.kind == "U" and not isinstance(data, np.ndarray):
        return np.asarray(data, dtype=object)
    return array


def label_columns(labels: Any, rows: int, origin: str) -> list[Column]:
    """Labels given apart from the features: a vector, or a matrix with a column per output."""
    from scipy import sparse

    if isinstance(labels := as_frame(labels), pd.Series):
        labels = labels.to_frame()
    if not isinstance(labels, pd.DataFrame):
        if sparse.issparse(labels):
            check_shape(origin, labels.shape)
        labels = labels.toarray() if sparse.issparse(labels) else as_array(labels, origin)
        labels = labels.reshape(-1, 1) if labels.ndim < 2 else labels
        if len(labels) != rows and labels.shape[1] == rows:
            labels = labels.T
    if len(labels) != rows:
        raise InputError(f"{origin} has {len(labels):,} values for {rows:,} rows of features.")
    columns = as_table(labels, origin).columns
    names = ["label"] if len(columns) == 1 else [f"label {i + 1}" for i in range(len(columns))]
    return [replace(column, name=name) for column, name in zip(columns, names, strict=True)]


def as_column(name: str, values: Any, origin: str) -> Column:
    """`values` is a vector or a Series, of any type."""
    categorical = isinstance(values.dtype, pd.CategoricalDtype)
    if isinstance(values.dtype, np.dtype) and values.dtype.kind in "biuf":
        return Column(name, np.asarray(values))
    if values.dtype.kind == "f":
        return Column(name, values.to_numpy(np.float64, na_value=np.nan))
    cells = np.asarray(values.astype(object))
    present = ~pd.isna(cells)
    kind = pd.api.types.infer_dtype(cells[present])
    if kind in ("bytes", "mixed") and (pictures := picture_column(name, cells, present)):
        return pictures
    if kind == "complex" or (kind == "mixed" and any(map(pd.api.types.is_list_like, cells))):
        raise InputError(
            f"{origin}, column {name!r} holds {'complex numbers' if kind == 'complex' else 'lists'}"
            ". Give each real number a column of its own."
        )
    if present.all() and kind in ("integer", "boolean", "floating"):
        numbers = np.array(cells.tolist())
        if numbers.dtype.kind == "f" if kind == "floating" else numbers.dtype.kind in "biu":
            return Column(name, numbers, categorical=categorical)
    texts = np.where(present, cells, "").tolist()
    if kind == "string":
        return Column(name, text_cells(texts), True, categorical)
    texts = [unambiguous_text(value) for value in texts]
    return Column(name, text_cells(texts), kind == "bytes", categorical, cells)


def retyped(part: Table, columns: list[Column]) -> Table:
    """A part of a table, in which these columns have the type of the part's own values."""
    own = {c: as_column(c.name, c.objects, part.origin) for c in columns if c.objects is not None}
    return replace(part, columns=[own.get(column, column) for column in part.columns])


def with_index_column(data: Any, names: list[str]) -> Any:
    """A frame whose index has one of these names gets it as a column."""
    if not isinstance(data := as_frame(data), pd.DataFrame):
        return data
    levels = [n for n in data.index.names if n in names and n not in data.columns]
    return data.reset_index(levels) if levels else data


def _frame_table(frame: pd.DataFrame, origin: str) -> Table:
    check_size(origin, *frame.shape)
    columns = [as_column(tidy(str(name)), values, origin) for name, values in frame.items()]
    # These are the names that pandas and polars make up for an array's columns.
    places = range(len(columns))
    unnamed = list(frame.columns) in (list(places), [f"column_{i}" for i in places])
    rows = np.arange(1, len(frame) + 1)
    return Table(origin, columns, rows, "positional" if unnamed else "named")


def read_parquet(origin: str, file: IO[bytes], roles: list[str]) -> Table:
    """An index that pandas saved is a column if its name is among the `roles`."""
    from pyarrow import parquet

    contents = parquet.ParquetFile(file)
    _check_parquet(origin, contents)
    return as_table(with_index_column(contents.read(), roles), origin)


def _check_parquet(origin: str, contents: Any) -> None:
    metadata = contents.metadata
    check_size(origin, metadata.num_rows, metadata.num_columns)
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    chunks = [group.column(i) for group in groups for i in range(group.num_columns)]
    # A column of lists has more values than rows.
    check_cells(origin, sum(chunk.num_values for chunk in chunks))
    check_bytes(origin, sum(chunk.total_uncompressed_size for chunk in chunks))
    texts = [chunk for chunk in chunks if chunk.physical_type == "BYTE_ARRAY"]
    check_packed_text(origin, ((c.total_compressed_size, c.total_uncompressed_size) for c in texts))
    # A text is stored once however many rows repeat it, and no size is declared for the repeats.
    if sum(chunk.total_uncompressed_size * chunk.num_values for chunk in texts) > MAX_BYTES:
        rows = max(16, _BATCH_BYTES // max(chunk.total_uncompressed_size for chunk in texts))
        batches = contents.iter_batches(rows, columns=sorted({c.path_in_schema for c in texts}))
        for total in accumulate(batch.nbytes for batch in batches):
            check_bytes(origin, total)
