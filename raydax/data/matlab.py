"""The variables of a MATLAB file, in MATLAB's own orientation; a struct's are `struct.field`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from scipy import sparse
from scipy.io import loadmat


def read_variables(path: Path) -> dict[str, Any]:
    if h5py.is_hdf5(path):
        with h5py.File(path, "r") as file:
            return dict(_hdf5_variables(file, ""))
    with path.open("rb") as file:
        contents = loadmat(file, spmatrix=False)
    return dict(_v5_variables({k: v for k, v in contents.items() if not k.startswith("__")}, ""))


def _v5_variables(values: dict[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    for name, value in values.items():
        if value.dtype.names and value.size == 1:
            fields = {field: value[field].item() for field in value.dtype.names}
            arrays = {field: v for field, v in fields.items() if hasattr(v, "dtype")}
            yield from _v5_variables(arrays, f"{prefix}{name}.")
        elif value.dtype == object:
            yield prefix + name, _cell_array(list(value.flat), value.shape)
        elif value.dtype.kind == "U":
            yield prefix + name, np.char.rstrip(value)
        else:
            yield prefix + name, value


def _hdf5_variables(group: Any, prefix: str) -> Iterator[tuple[str, Any]]:
    for name, node in group.items():
        if name.startswith("#"):
            continue
        if isinstance(node, h5py.Dataset):
            yield prefix + name, _hdf5_array(node)
        elif "MATLAB_sparse" in node.attrs:
            starts = node["jc"][()]
            parts = (node["data"][()], node["ir"][()]) if "data" in node else ([], [])
            shape = (int(node.attrs["MATLAB_sparse"]), len(starts) - 1)
            yield prefix + name, sparse.csc_array((*parts, starts), shape=shape)
        else:
            yield from _hdf5_variables(node, f"{prefix}{name}.")


def _hdf5_array(node: Any) -> np.ndarray:
    if not isinstance(node, h5py.Dataset) or node.attrs.get("MATLAB_empty"):
        return np.empty((0, 0))
    # HDF5 lists MATLAB's dimensions in reverse.
    array = np.asarray(node[()]).T
    if node.attrs.get("MATLAB_class") in (b"char", "char"):
        return np.array([row.astype("<u2").tobytes().decode("utf-16-le").rstrip() for row in array])
    if h5py.check_ref_dtype(node.dtype):
        return _cell_array([_hdf5_array(node.file[ref]) for ref in array.flat], array.shape)
    return array


def _cell_array(cells: list[Any], shape: tuple[int, ...]) -> np.ndarray:
    """Cells of one value each are unwrapped, and empty ones become None."""
    values = np.empty(len(cells), dtype=object)
    for i, cell in enumerate(cells):
        size = np.size(cell)
        values[i] = None if size == 0 else np.asarray(cell).item() if size == 1 else cell
    return values.reshape(shape)
