"""The same data gives the same domains in every format."""

import struct
import zipfile

import h5py
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from openpyxl import Workbook
from pyarrow import parquet
from scipy import sparse
from scipy.io import savemat
from sklearn.datasets import dump_svmlight_file

from raydax.data.folder import load_folder
from raydax.errors import InputError
from raydax.io.files import read_file
from raydax.spec.reading import ReadOptions
from tests.data.tables import load_own

X = np.array([[1.234, 0, 2], [0, 3.5, 1], [4, 0, 0], [0, 2, 7], [5, 1, 0]])
Y = np.array([-1, 0, 1, -1, 0])
FRAME = pd.DataFrame(X, columns=["a", "b", "c"]).assign(y=Y)
LABEL = ReadOptions(label=["y"])


def save_v73(path, **variables):
    """MATLAB's layout: a 512-byte header, reversed dimensions, and sparse matrices as groups."""
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, value in variables.items():
            if sparse.issparse(value):
                group = file.create_group(name)
                group.attrs["MATLAB_sparse"] = np.uint64(value.shape[0])
                group["data"] = value.data
                group["ir"], group["jc"] = value.indices.astype("u8"), value.indptr.astype("u8")
            elif isinstance(value, list):
                cells = file.create_dataset(name, (1, len(value)), h5py.ref_dtype)
                for i, text in enumerate(value):
                    chars = file.create_dataset(f"#refs#/{i}", data=[[ord(c)] for c in text])
                    chars.attrs["MATLAB_class"] = np.bytes_("char")
                    cells[0, i] = chars.ref
            else:
                file[name] = np.atleast_2d(value).T
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")


WRITERS = {
    "t.csv": lambda p: FRAME.to_csv(p, index=False),
    "indexed.csv": lambda p: FRAME.to_csv(p),
    "t.TSV": lambda p: FRAME.to_csv(p, sep="\t", index=False),
    "t.parquet": lambda p: FRAME.set_axis([9, 3, 5, 1, 2]).to_parquet(p),
    "t.xlsx": lambda p: FRAME.to_excel(p, index=False, startrow=2, startcol=1),
    "t.npz": lambda p: np.savez(p, X=X, y=Y),
    "other-key.npz": lambda p: np.savez(p, spectra=X, labels=Y),
    "t.mat": lambda p: savemat(p, {"fts": X, "labels": Y[:, None].astype(float)}),
    "turned.mat": lambda p: savemat(p, {"feas": X.T, "label": Y[None]}),
    "sparse.mat": lambda p: savemat(p, {"X": sparse.csc_array(X), "Y": Y}),
    "struct.mat": lambda p: savemat(p, {"set": {"fea": X, "gnd": Y}}),
    "v73.mat": lambda p: save_v73(p, fts=X, labels=Y),
    "v73-sparse.mat": lambda p: save_v73(p, X=sparse.csc_array(X.T), y=Y),
    "zero.svm": lambda p: dump_svmlight_file(X, Y, str(p)),
    "one.libsvm": lambda p: dump_svmlight_file(X, Y, str(p), zero_based=False),
}


@pytest.mark.parametrize("name", WRITERS)
def test_each_format_as_source_and_as_target(tmp_path, name):
    path = tmp_path / name
    WRITERS[name](path)
    for pair in ((path, path), (path, FRAME), (FRAME, path)):
        for domain in load_own(*pair, LABEL).dataset.domains.values():
            np.testing.assert_array_equal(domain.features, X)
            assert domain.labels.dtype == np.int64
            assert domain.labels.tolist() == Y.tolist()


@pytest.mark.parametrize("name", ["t.parquet", "t.xlsx", "t.npz", "t.mat", "v73.mat", "zero.svm"])
def test_a_damaged_file_is_refused(tmp_path, name):
    path = tmp_path / name
    WRITERS[name](path)
    for content in (path.read_bytes()[:-40] + b":", b"a,b\n1,2\n"):
        path.write_bytes(content)
        with pytest.raises(InputError, match=name):
            load_own(path, path, LABEL)


@pytest.mark.parametrize("version", ["cell", "char", "7.3"])
def test_matlab_text_labels(tmp_path, version):
    path, names = tmp_path / "t.mat", ["oak", "birch", "oak", "NA", "birch"]
    if version == "7.3":
        save_v73(path, X=X, y=names)
    else:
        savemat(path, {"X": X, "y": np.array(names, dtype=object if version == "cell" else str)})
    assert load_own(path, path, ReadOptions()).dataset.domains["source"].labels.tolist() == names


def save_with_object(path, version, name, matlab_class):
    """MATLAB writes an object as six numbers that refer to a store of its own."""
    reference = np.array([0xDD000000, 2, 1, 1, 1, 1], "<u4")
    if version == "7.3":
        save_v73(path, X=X, **{name: reference})
        with h5py.File(path, "r+") as file:
            file[name].attrs.update(MATLAB_class=np.bytes_(matlab_class), MATLAB_object_decode=3)
        return

    def element(kind, *parts):
        content = b"".join(parts)
        return struct.pack("<2I", kind, len(content)) + content + bytes(-len(content) % 8)

    flags = [element(6, struct.pack("<2I", number, 0)) for number in (17, 13)]
    shape, texts = struct.pack("<2i", 6, 1), (name, "MCOS", matlab_class)
    numbers = element(14, flags[1], element(5, shape), element(1), element(6, reference.tobytes()))
    savemat(path, {"X": X})
    with path.open("ab") as file:
        file.write(element(14, flags[0], *(element(1, text.encode()) for text in texts), numbers))


@pytest.mark.parametrize("version", ["7", "7.3"])
@pytest.mark.parametrize("kind", ["categorical", "string"])
def test_a_matlab_object_is_named_with_how_to_save_it(tmp_path, version, kind):
    save_with_object(path := tmp_path / "t.mat", version, "y", kind)
    with pytest.raises(InputError, match=f"'y' is a MATLAB {kind}.*Save it as cellstr"):
        load_own(path, path, ReadOptions())
    save_with_object(path, version, "remarks", kind)
    assert load_own(FRAME, path, LABEL).dataset.domains["target"].features.tolist() == X.tolist()


@pytest.mark.parametrize("encoding", ["DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY", "PLAIN"])
def test_parquet_text_in_any_encoding(tmp_path, encoding):
    names, path = [f"{n * 7919:012}" for n in range(30_000)], tmp_path / "t.parquet"
    parquet.write_table(
        pa.table({"y": names}), path, use_dictionary=False, column_encoding=encoding
    )
    assert read_file(path, LABEL).columns[0].cells.tolist() == names


FRAMES = {
    "polars": lambda frame: pytest.importorskip("polars").from_pandas(frame),
    "lazy polars": lambda frame: pytest.importorskip("polars").from_pandas(frame).lazy(),
    "Arrow table": pa.table,
    "Arrow batch": pa.record_batch,
    "records": lambda frame: frame.to_records(index=False),
}


@pytest.mark.parametrize("convert", FRAMES.values(), ids=FRAMES)
def test_any_frame_is_matched_by_name(convert):
    frame = FRAME.assign(b=[0, 3.5, None, 2, 1], site=pd.Categorical(list("nsnsn")))
    expected = load_own(frame, frame, LABEL).dataset.domains["target"]
    for source in (frame, convert(frame)):
        own = load_own(source, convert(frame.iloc[:, ::-1]), LABEL)
        target = own.dataset.domains["target"]
        np.testing.assert_array_equal(target.features, expected.features)
        np.testing.assert_array_equal(target.labels, Y)
    with pytest.raises(InputError, match="lacks the source's column 'a'"):
        load_own(frame, convert(frame.rename(columns={"a": "z"})), LABEL)


def test_unusual_keys_are_listed_with_the_option(tmp_path):
    path = tmp_path / "t.mat"
    savemat(path, {"raw": X, "smooth": X + 1, "truth": Y})
    with pytest.raises(InputError, match=r"'raw \(5×3\)', 'smooth.*--features-key"):
        load_own(path, path, ReadOptions())
    with pytest.raises(InputError, match=r"no labels.*truth.*--labels-key"):
        load_own(path, path, ReadOptions(features_key="smooth"))
    own = load_own(path, path, ReadOptions(features_key="smooth", labels_key="truth"))
    np.testing.assert_array_equal(own.dataset.domains["target"].features, X + 1)


def test_a_square_matlab_matrix_needs_its_orientation(tmp_path):
    path = tmp_path / "t.mat"
    savemat(path, {"X": X[:3].T, "y": Y[:3]})
    with pytest.raises(InputError, match="--samples-in"):
        load_own(path, path, ReadOptions())
    own = load_own(path, path, ReadOptions(samples_in="columns"))
    np.testing.assert_array_equal(own.dataset.domains["target"].features, X[:3])


def test_an_unlabelled_target_is_turned_like_the_source(tmp_path):
    savemat(tmp_path / "t.mat", {"X": X[:2].T})
    target = load_own(FRAME, tmp_path / "t.mat", LABEL).dataset.domains["target"]
    assert (target.features.tolist(), target.labels) == (X[:2].tolist(), None)


def test_numpy_files_hold_ids_and_sparse_matrices_but_no_pickles(tmp_path):
    path = tmp_path / "t.npz"
    np.savez(path, X=X, y=Y, name=np.array(["01", "02", "03", "04", "05"]))
    assert load_own(path, path, ReadOptions(id="name")).ids[0] == "01"
    sparse.save_npz(path, sparse.csr_array(X))
    np.testing.assert_array_equal(
        load_own(FRAME, path, LABEL).dataset.domains["target"].features, X
    )
    np.savez(path, X=X, y=Y.astype(object))
    with pytest.raises(InputError, match="'y' holds Python objects"):
        load_own(path, path, ReadOptions())


def test_svmlight_files_agree_on_indices_that_one_of_them_never_uses(tmp_path):
    (tmp_path / "s.svm").write_text("1 0:1 2:3\n-1 1:2\n")
    (tmp_path / "t.svm").write_text("0 1:5\n0 1:6\n")
    own = load_own(tmp_path / "s.svm", tmp_path / "t.svm", ReadOptions())
    target = own.dataset.domains["target"]
    assert (target.features.tolist(), target.labels) == ([[0, 5, 0], [0, 6, 0]], None)
    with pytest.raises(InputError, match="one format"):
        load_own(FRAME, tmp_path / "t.svm", LABEL)


def test_a_huge_sparse_matrix_is_refused_before_it_is_made_dense(tmp_path):
    (tmp_path / "s.svm").write_text("1 2000000000:1\n-1 1:2\n")
    with pytest.raises(InputError, match="limit of 100,000 columns"):
        load_own(tmp_path / "s.svm", FRAME, ReadOptions())


def test_workbook_sheets_and_padded_ids(tmp_path):
    path, book = tmp_path / "t.xlsx", Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet("Lab")
    for row in (["id", "x", "y"], [7, 1.234, "a"], [8, 2, "b"]):
        sheet.append(row)
    sheet["A2"].number_format = sheet["A3"].number_format = "000"
    book.save(path)
    own = load_own(path, path, ReadOptions(label=["y"], id="id", decimal="comma"))
    assert own.ids.tolist() == ["007", "008"]
    assert own.dataset.domains["source"].features[0, 0] == 1.234
    book.copy_worksheet(sheet)["B2"] = 9
    book.save(path)
    with pytest.raises(InputError, match=r"'Lab', 'Lab Copy'. Choose one with --sheet"):
        load_own(path, path, LABEL)
    own = load_own(path, path, ReadOptions(label=["y"], id="id", sheet="lab copy"))
    assert own.dataset.domains["source"].features[0, 0] == 9


def save_sheet(path, rows, old=b"", new=b""):
    """With `old` replaced in the sheet, for what other programs write but openpyxl does not."""
    book = Workbook()
    for row in rows:
        book.active.append(row)
    book.save(path)
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content.replace(old, new))


def test_a_sheet_s_escapes_are_decoded_but_not_names_that_look_like_them(tmp_path):
    rows = [["tile_x0012_y0034", 1, "oak_x000D_\n"], ["b", 2, "oak"], ["c", 4, "ash"]]
    save_sheet(path := tmp_path / "t.xlsx", [["id", "x", "y_x000D_"], *rows])
    own = load_own(path, path, ReadOptions(label=["y"], id="id"))
    assert own.dataset.domains["source"].labels.tolist() == ["oak", "oak", "ash"]
    assert own.ids[0] == "tile_x0012_y0034"


FORMULAS = [["x", "z", "y"], [1, "=A2*2", "a"], [5, "=A3*2", "b"]]


@pytest.mark.parametrize("stored", [b"<v />", b"<v>0</v>"])
def test_a_formula_without_its_value_is_refused_where_it_is_needed(tmp_path, stored):
    save_sheet(path := tmp_path / "t.xlsx", [*FORMULAS, [None, "=A4*2"]], b"<v />", stored)
    with pytest.raises(InputError, match="row 2, column 'z' is a formula whose value was never"):
        load_own(path, path, LABEL)
    own = load_own(path, path, ReadOptions(label=["y"], ignore=["z"]))
    assert own.dataset.domains["target"].features.tolist() == [[1], [5]]


def test_a_formula_is_read_as_its_stored_value(tmp_path):
    save_sheet(path := tmp_path / "t.xlsx", FORMULAS, b"<v />", b"<v>2</v>")
    assert read_file(path, LABEL).columns[1].cells.tolist() == ["2", "2"]


def test_a_folder_has_a_domain_per_file(tmp_path):
    FRAME.assign(site="north").drop(columns="y").to_csv(tmp_path / "field.csv", index=False)
    with pytest.raises(InputError, match="1 data file"):
        load_folder(tmp_path, LABEL)
    FRAME.assign(site="south").iloc[:, ::-1].to_parquet(tmp_path / "lab.parquet")
    FRAME.assign(site="south").to_excel(tmp_path / "shop.xlsx", index=False)
    for other in ("README.txt", "~$shop.xlsx", "._lab.parquet", "plot.png"):
        (tmp_path / other).write_text("no data")
    field, lab, shop = load_folder(tmp_path, LABEL).domains.values()
    assert (field.name, field.labels, shop.labels.tolist()) == ("field", None, Y.tolist())
    assert sorted(field.features[0]) == sorted([*X[0], 1, 0])
    assert (field.features != lab.features).sum(axis=1).tolist() == [2] * len(X)


@pytest.mark.parametrize(("name", "message"), [("no.csv", "no such file"), ("t.xls", "format")])
def test_a_wrong_path(tmp_path, name, message):
    (tmp_path / "t.xls").write_text("x")
    with pytest.raises(InputError, match=message):
        load_own(tmp_path / name, FRAME, LABEL)
