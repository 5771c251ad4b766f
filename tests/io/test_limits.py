"""Files are judged by the sizes that they declare. Most here lack the data to match them."""

import io
import struct
import zipfile
import zlib

import h5py
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from openpyxl import Workbook
from pyarrow import parquet
from scipy import sparse
from scipy.io import savemat

from raydax.errors import InputError
from raydax.io import limits
from raydax.io.files import read_file
from raydax.spec.reading import ReadOptions
from tests.data.tables import load_arrays

CELLS, BYTES = "200,000,000 cells", "2,000,000,000 bytes"


def read(path):
    return read_file(path, ReadOptions(label=["y"]))


def npy_header(shape, dtype="<f8"):
    stream = io.BytesIO()
    header = {"shape": shape, "descr": dtype, "fortran_order": False}
    np.lib.format.write_array_header_1_0(stream, header)
    return stream.getvalue()


def npz(path, **members):
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(f"{name}.npy", content)


def mat_v5(path, shape, size, matlab_class=6):
    savemat(path, {})
    head = struct.pack("<8I2i", 14, size, 6, 8, matlab_class, 0, 5, 8, *shape)
    packed = zlib.compress(head)
    path.write_bytes(path.read_bytes() + struct.pack("<2I", 15, len(packed)) + packed)


def mat_v73(path, name, shape):
    with h5py.File(path, "w") as file:
        array = file.create_dataset(name, shape, "f8", compression="gzip")
        if name.startswith("#refs#"):
            file.create_dataset("y", (1, 30), h5py.ref_dtype)[0] = [array.ref] * 30


def xlsx(path, last_rows):
    book = Workbook()
    for row in (["x", "y"], [1, "a"], [2, "b"]):
        book.active.append(row)
    book.save(original := io.BytesIO())
    with zipfile.ZipFile(original) as old, zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b"</sheetData>", last_rows + b"</sheetData>"))


def long_cell(length):
    return b'<row r="4"><c r="A4" t="inlineStr"><is><t>%b</t></is></c></row>' % (b"x" * length)


def repeated_text(path):
    column = pa.DictionaryArray.from_arrays(np.zeros(30_000, "i4"), ["x" * 100_000])
    parquet.write_table(pa.table({"y": column}), path, store_schema=False)


TOO_LARGE = {
    "cells.npy": (lambda p: p.write_bytes(npy_header((50_000, 10_000))), CELLS),
    "rows.npy": (lambda p: p.write_bytes(npy_header((50_000_000, 2))), "1,000,000 rows"),
    "cells.npz": (lambda p: npz(p, X=npy_header((500_000_000,))), CELLS),
    "text.npz": (lambda p: npz(p, y=npy_header((10,), "<U100000000")), BYTES),
    "many.npz": (lambda p: npz(p, **dict.fromkeys("abc", npy_header((10**4, 10**4)))), BYTES),
    "sparse.npz": (lambda p: sparse.save_npz(p, sparse.coo_array((10**10, 2))), "1,000,000 rows"),
    "cells.mat": (lambda p: mat_v5(p, (50_000, 10_000), 500_000_000), CELLS),
    "struct.mat": (lambda p: mat_v5(p, (1, 1), 4_000_000_000, matlab_class=2), BYTES),
    "sparse.mat": (lambda p: savemat(p, {"X": sparse.csc_array((10**9, 2))}), "1,000,000 rows"),
    "v73.mat": (lambda p: mat_v73(p, "set/X", (50_000, 10_000)), CELLS),
    "v73-cell.mat": (lambda p: mat_v73(p, "#refs#/a", (10_000, 1_000)), BYTES),
    "index.svm": (lambda p: p.write_text("1 99999999999:1\n"), "100,000 columns"),
    "packed.xlsx": (lambda p: xlsx(p, long_cell(51_000_000)), "unpacking to 100 times"),
    "cell.xlsx": (lambda p: xlsx(p, long_cell(3_000_000)), "32,767 characters"),
    "rows.xlsx": (lambda p: xlsx(p, b"<row><c><v>?</v></c></row>" * 1_040_000), "1,000,000 rows"),
    "packed.parquet": (
        lambda p: parquet.write_table(pa.table({"y": ["x" * 51_000_000]}), p, compression="zstd"),
        "unpacking to 100 times",
    ),
    "repeated.parquet": (repeated_text, BYTES),
}


@pytest.mark.parametrize("name", TOO_LARGE)
def test_a_file_past_a_limit_is_refused_with_the_limit_s_name(tmp_path, name):
    write, limit = TOO_LARGE[name]
    write(tmp_path / name)
    with pytest.raises(InputError, match=f"{name}.* is past the limit of {limit}"):
        read(tmp_path / name)


def test_formatted_cells_count_only_above_the_last_value(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_CELLS", 1_000_000)
    far = b"".join(b'<row r="%d"><c r="XFD%d" s="0"/></row>' % (i, i) for i in range(4, 104))
    xlsx(path := tmp_path / "far.xlsx", far)
    assert (len(read(path)), len(read(path).columns)) == (2, 2)
    xlsx(path, far + b"<row><c><v>3</v></c></row>")
    with pytest.raises(InputError, match=r"limit of 1,000,000 cells.*Copy just the table"):
        read(path)


def test_a_sample_is_read_from_a_workbook_with_a_sheet_past_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_ROWS", 10)
    table = pd.DataFrame({"x": range(20), "y": "a"})
    with pd.ExcelWriter(path := tmp_path / "t.xlsx") as book:
        table.to_excel(book, sheet_name="all", index=False)
        table[:10].to_excel(book, sheet_name="sample", index=False)
    assert len(read_file(path, ReadOptions(sheet="sample"))) == 10
    with pytest.raises(InputError, match="sheet 'all' is past the limit of 10 rows"):
        read_file(path, ReadOptions(sheet="all"))


def test_sparse_matrices_from_python_are_refused_before_they_are_dense():
    labels = np.arange(limits.MAX_ROWS) % 2
    for shape, limit in (((2, 10**10), "100,000 columns"), ((10**6, 1000), CELLS)):
        matrix = sparse.coo_array(shape)
        with pytest.raises(InputError, match=f"X is past the limit of {limit}"):
            load_arrays(matrix, labels[: shape[0]], matrix)


def test_categories_are_limited_and_count_as_the_columns_that_they_become(monkeypatch):
    def load(count):
        table = pd.DataFrame({"site": [f"s{row % count}" for row in range(3000)], "x": 1.5})
        options = ReadOptions(categorical=["site"])
        return load_arrays(table, np.arange(3000) % 2, table, None, options)

    load(1000)
    with pytest.raises(InputError, match="'site' is past the limit of 1,000 categories"):
        load(1001)
    monkeypatch.setattr(limits, "MAX_CELLS", 100_000)
    with pytest.raises(InputError, match="once encoded, is past the limit of 100,000 cells"):
        load(50)


def test_a_sparse_file_with_an_index_outside_its_shape_is_refused(tmp_path):
    parts = {"data": [1.0], "indices": [10**8], "indptr": [0, 1, 1], "shape": [2, 2]}
    np.savez(tmp_path / "t.npz", format="csr", **parts)
    with pytest.raises(InputError, match="cannot be read as NumPy"):
        read(tmp_path / "t.npz")
