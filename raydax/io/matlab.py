"""The variables of a MATLAB file, in MATLAB's own orientation; a struct's are `struct.field`."""

import io
import struct
import warnings
import zlib
from collections.abc import Iterator
from typing import IO, Any

import h5py
import numpy as np
from scipy import sparse
from scipy.io import loadmat
from scipy.io.matlab import MatlabOpaque, MatReadWarning, matfile_version

from raydax.io.limits import Declared, check_arrays
from raydax.io.matrices import Unreadable
from raydax.io.table import cell_text

_COMPRESSED = 15
_SPARSE_CLASS, _OPAQUE_CLASS = 5, 17
# HDF5 starts a file with this, or follows MATLAB's header of 512 bytes with it.
_HDF5 = b"\x89HDF"
_CONVERSIONS = {
    "categorical": "cellstr(…)",
    "string": "cellstr(…)",
    "table": "table2array(…), with the labels as a variable of their own",
}


def read_variables(origin: str, file: IO[bytes]) -> dict[str, Any]:
    if _HDF5 in ((head := file.read(516))[:4], head[512:]):
        with h5py.File(file, "r") as root:
            nodes = dict(_hdf5_nodes(root, ""))
            check_arrays(origin, (size for node in nodes.values() for size in _hdf5_sizes(node)))
            return {name: _hdf5_value(node) for name, node in nodes.items()}
    if matfile_version(file)[0] == 1:
        check_arrays(origin, _v5_sizes(file))
    file.seek(0)
    # SciPy gives all of MATLAB's objects one name, and warns of that.
    with warnings.catch_warnings(action="ignore", category=MatReadWarning):
        contents = loadmat(file, spmatrix=False)
    return dict(_v5_variables({k: v for k, v in contents.items() if not k.startswith("__")}, ""))


def _matlab_object(matlab_class: Any) -> Unreadable:
    """The file holds only a reference to its values, which are in a format that is not public."""
    kind = cell_text(matlab_class)
    conversion = _CONVERSIONS.get(kind, "numbers, or as a cell array of text")
    reason = f"is a MATLAB {kind}, which only MATLAB can read. Save it as {conversion}."
    return Unreadable(f"a MATLAB {kind}", reason)


def _v5_sizes(file: IO[bytes]) -> Iterator[Declared]:
    """From the start of each variable: a tag with its bytes, then its class and its dimensions.

    SciPy's `whosmat` gives no bytes, so it cannot size a struct, and it fails on MATLAB's objects.
    """
    file.seek(126)
    order = "<" if file.read(2) == b"IM" else ">"
    while tag := file.read(8):
        kind, stored = struct.unpack(f"{order}2I", tag)
        head = file.read(min(stored, 4096))
        file.seek(stored - len(head), io.SEEK_CUR)
        head = zlib.decompressobj().decompress(head, 256) if kind == _COMPRESSED else tag + head
        _, size, _, _, flags, _, _, length = struct.unpack_from(f"{order}8I", head)
        has_cells = flags & 0xFF not in (_SPARSE_CLASS, _OPAQUE_CLASS)
        yield (
            struct.unpack_from(f"{order}{length // 4}i", head, 32) if has_cells else (),
            size,
            False,
        )


def _v5_variables(values: dict[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    for name, value in values.items():
        if isinstance(value, MatlabOpaque):
            # Its fields end with its class and its reference. An unnamed one starts with its name.
            parts = value.item()
            own_name = cell_text(parts[0]) if name == "None" else name
            yield prefix + own_name, _matlab_object(parts[-2])
        elif value.dtype.names and value.size == 1:
            fields = {field: value[field].item() for field in value.dtype.names}
            arrays = {field: v for field, v in fields.items() if hasattr(v, "dtype")}
            yield from _v5_variables(arrays, f"{prefix}{name}.")
        elif value.dtype == object:
            yield prefix + name, _cell_array(list(value.flat), value.shape)
        elif value.dtype.kind == "U":
            yield prefix + name, np.char.rstrip(value)
        else:
            yield prefix + name, value


def _hdf5_nodes(group: Any, prefix: str) -> Iterator[tuple[str, Any]]:
    for name, node in group.items():
        if name.startswith("#"):
            continue
        if isinstance(node, h5py.Dataset) or "MATLAB_sparse" in node.attrs:
            yield prefix + name, node
        else:
            yield from _hdf5_nodes(node, f"{prefix}{name}.")


def _hdf5_sizes(node: Any) -> Iterator[Declared]:
    if not isinstance(node, h5py.Dataset):
        parts = node.values() if "MATLAB_sparse" in node.attrs else ()
        yield from ((part.shape, part.nbytes, True) for part in parts)
        return
    yield node.shape, node.nbytes, False
    if h5py.check_ref_dtype(node.dtype):
        for reference in node[()].flat:
            yield from _hdf5_sizes(node.file[reference])


def _hdf5_value(node: Any) -> Any:
    if "MATLAB_object_decode" in node.attrs:
        return _matlab_object(node.attrs.get("MATLAB_class", "object"))
    if isinstance(node, h5py.Dataset):
        return _hdf5_array(node)
    starts = node["jc"][()]
    parts = (node["data"][()], node["ir"][()]) if "data" in node else ([], [])
    shape = (int(node.attrs["MATLAB_sparse"]), len(starts) - 1)
    return sparse.csc_array((*parts, starts), shape=shape)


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
