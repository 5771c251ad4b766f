"""Files as data repositories and R write them give the plain CSV file's result."""

import bz2
import gzip
import io
import json
import lzma
import zipfile

import numpy as np
import pytest

from raydax.data.folder import load_folder
from raydax.data.own import read_new_rows, sources_from
from raydax.errors import InputError
from raydax.features.encoding import TableEncoder
from raydax.io import limits
from raydax.io.files import read_file
from raydax.io.formats import stem_of
from raydax.spec.reading import ReadOptions
from tests.data.tables import load_own

CSV = """length,mass,site,kind
1.5,1200.25,7,oak
-2.25,,3,silver birch
3,980.5,3,oak
4.125,700,7,silver birch
"""
NUMBERS = [[1.5, 1200.25, 7], [-2.25, 980.5, 3], [3, 980.5, 3], [4.125, 700, 7]]
CATEGORIES = [[1.5, 1200.25, 0, 1], [-2.25, 980.5, 1, 0], [3, 980.5, 1, 0], [4.125, 700, 0, 1]]
KINDS = ["oak", "silver birch"] * 2
HEAD = """% Trees
@relation trees
@attribute length numeric
@attribute mass real
@attribute site {7,3}
@attribute kind {oak,'silver birch'}
@data
"""
UCI = CSV.split("\n", 1)[1].replace(",,", ",?,")
ARFF = HEAD + UCI.replace("silver birch", "'silver birch'")
SPARSE = HEAD + "{0 1.5,1 1200.25}\n{0 -2.25, 1 ?, 2 3, 3 'silver birch'}\n{0 3,1 980.5,2 3}\n"
BLANKS = UCI.replace("silver birch", '"silver birch"').replace(",", "   ")
SVMLIGHT = "# two rows\n1 1:0.5 3:2\n-1 2:1\n"


def zipped(content, name="table.csv", others=()):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for other in others:
            archive.writestr(other, "" if other.endswith("/") else "not a table")
        archive.writestr(name, content)
    return buffer.getvalue()


PACKERS = {"gz": gzip.compress, "bz2": bz2.compress, "xz": lzma.compress, "zip": zipped}


@pytest.fixture
def save(tmp_path):
    def save(name, content):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return save


def load(source, target=None, label="kind", **options):
    return load_own(source, target or source, ReadOptions(label=[label], skip=["marks"], **options))


def check(own, features, labels=KINDS):
    for domain in own.dataset.domains.values():
        assert (domain.features.tolist(), domain.labels.tolist()) == (features, labels)


ARFFS = {
    "plain": ARFF,
    "windows": "\ufeff" + ARFF.replace("\n", "\r\n") + "\x1a",
    "capitals and tabs": ARFF.replace("@attribute ", "\t@ATTRIBUTE\t").replace("real", "REAL"),
    "quoted names": ARFF.replace("kind", "'kind'").replace("mass", '"mass"'),
    "double quotes": ARFF.replace("'", '"'),
    "no quotes": ARFF.replace("'", ""),
    "comments": ARFF.replace("real", "real % it's g").replace("oak\n", "oak % it's\n% x\n\n"),
    "an old accent in a comment": ARFF.replace("Trees", "Bäume").encode("cp1252"),
    "blanks around commas": ARFF.replace(",", " ,\t"),
    "blanks for commas": ARFF.replace(",", " "),
    "trailing commas": ARFF.replace("oak\n", "oak,\n").replace("'\n", "',\n"),
    "fractions in an integer": ARFF.replace("numeric", "integer"),
    "a string": ARFF.replace("{7,3}", "string"),
    "a date": ARFF.replace("{7,3}", 'date "d"'),
    "an undeclared value": ARFF.replace("{7,3}", "{7}"),
    "weights": ARFF.replace("oak\n", "oak, {2}\n"),
    "sparse": SPARSE + "{0 4.125,1 700,3 'silver birch'},{1}\n",
    **{
        f"sparse, with a list {name}": SPARSE.replace(" {oak,", start)
        + "{0 4.125,1 700,3 'silver birch'}"
        for name, start in {
            "on the next line": "\n  {oak,",
            "that opens a line early": " {\n  oak, % the commonest\n",
        }.items()
    },
    "sparse, then dense": SPARSE + "4.125,700,7,'silver birch'\n",
    "dense, then sparse": ARFF.replace("3,980.5,3,oak", "{0 3,1 980.5,2 3}"),
}


@pytest.mark.parametrize("text", ARFFS.values(), ids=ARFFS)
def test_arff(save, text):
    check(load(save("a.arff", text), save("b.csv", CSV)), CATEGORIES)
    check(load(save("b.csv", CSV), save("a.arff", text)), NUMBERS)


def test_keel(save):
    text = ARFF.replace("real", "real[700.0, 1200.25]").replace("site {", "site{")
    text = text.replace("@data", "@inputs length, mass, site\n@outputs kind\n@data")
    check(load(save("a.dat", text.replace("?", "<null>").replace(",", ", "))), CATEGORIES)


def test_arff_keeps_what_is_quoted(save):
    text = "@relation r\n@attribute 'it\\'s {a}' string\n@attribute b {'x y', 'z'}\n@data\n"
    table = read_file(save("a.arff", text + "'5%, \\'so\\'','x y'\n'?',?\n"), ReadOptions())
    cells = {column.name: column.cells.tolist() for column in table.columns}
    assert cells == {"it's {a}": ["5%, 'so'", "?"], "b": ["x y", ""]}


def test_the_weights_of_arff_are_a_column_on_request(save):
    file = save("a.arff", ARFFS["weights"])
    assert any("give --weight 'weight in braces'" in note for note in load(file).dataset.notes)
    own = load(file, weight="weight in braces")
    check(own, CATEGORIES)
    assert own.dataset.domains["source"].weights.tolist() == [2, 1, 2, 1]


def test_nominal_digits_stay_categories_across_several_sources(save):
    files = {name: save(f"{name}.arff", ARFF) for name in "ab"}
    encoder = sources_from(files, ReadOptions(label=["kind"])).encoder
    assert encoder.feature_names[:4] == ["length", "mass", "site=3", "site=7"]


@pytest.mark.parametrize(
    ("message", "text"),
    [
        (r"row 10, column 'mass': '98O.5' is not a number", ARFF.replace("980", "98O")),
        (r"row 10, column 'mass': '98O.5' is not a number", SPARSE.replace("980", "98O")),
        (r"row 10 does not fit the header's 4 attributes", ARFF.replace("980.5", "980,5")),
        (r"row 10 does not fit", SPARSE.replace("2 3}", "4 3}")),
        (r"row 9 does not fit", ARFF.replace("birch'\n", "birch\n")),
        (r"row 4: the attribute 'mass' has the type 'relat", ARFF.replace("real", "relational")),
        (r"no @data line", HEAD.replace("@data", "")),
        (r"no rows of data", HEAD),
        (r"not UTF-8 text", ARFF.replace("oak", "chêne").encode("cp1252")),
    ],
)
def test_bad_arff_is_refused_with_its_place(save, message, text):
    with pytest.raises(InputError, match=message):
        load(save("a.arff", text))


@pytest.mark.parametrize("kind", ["numeric", "{0,1}"])
def test_wide_sparse_arff_is_reduced_as_svmlight_is(tmp_path, kind):
    rng, width = np.random.default_rng(0), 6000
    rows = [np.unique([*rng.integers(0, 300, 20), width - 1]) for _ in range(40)]
    header = "".join(f"@attribute word{i} {kind}\n" for i in range(width))
    body = "".join(
        "{" + ",".join(f"{i} 1" for i in row) + f",{width} {n % 2}}}\n"
        for n, row in enumerate(rows)
    )
    arff, svm = tmp_path / "a.arff", tmp_path / "a.svm"
    arff.write_text(f"@relation r\n{header}@attribute kind {{0,1}}\n@data\n{body}")
    pairs = (" ".join(f"{i + 1}:1" for i in row) for row in rows)
    svm.write_text("".join(f"{n % 2} {row}\n" for n, row in enumerate(pairs)))
    options = ReadOptions(label=["kind"])
    own, twin = (load_own(file, file, options) for file in (arff, svm))
    source = twin.dataset.domains["source"]
    check(own, source.features.tolist(), source.labels.tolist())
    stored = TableEncoder.from_dict(json.loads(json.dumps(own.encoder.to_dict())))
    np.testing.assert_array_equal(read_new_rows(arff, stored, options)[0], source.features)
    assert len(stored.feature_names) < 100


@pytest.mark.parametrize("packing", PACKERS)
def test_packed_files(save, packing):
    def packed(name, text):
        content = zipped(text, name) if packing == "zip" else PACKERS[packing](text.encode())
        return save(f"{name}.{packing}", content)

    check(load(packed("a.csv", CSV), packed("b.arff", ARFF)), NUMBERS)
    check(load(packed("a.svm", SVMLIGHT)), [[0.5, 0, 2], [0, 1, 0]], [1, -1])
    with pytest.raises(InputError, match=rf"a\.tsv\.{packing}, row 4, column 'mass'"):
        load(packed("a.tsv", CSV.replace(",", "\t").replace("980", "98O")))
    with pytest.raises(InputError, match="cannot be read as"):
        load(save(f"cut.csv.{packing}", packed("a.csv", CSV).read_bytes()[:-12]))


def test_a_zip_file_holds_one_table(save):
    others = ["trees/", "__MACOSX/trees/._a.csv", "trees/.DS_Store", "README.txt", "a.names"]
    check(load(save("a.zip", zipped(CSV, "trees/a.csv", others))), NUMBERS)
    with pytest.raises(InputError, match=r"holds 2 data files \('b.csv', 'table.csv'\)"):
        load(save("a.zip", zipped(CSV, others=["b.csv"])))


@pytest.mark.parametrize("packing", PACKERS)
@pytest.mark.parametrize(
    ("limit", "piece", "message"),
    [
        ("MAX_BYTES", b"1,2\n", "bytes once unpacked"),
        ("MAX_ROWS", b"1,2\n", "rows"),
        ("MAX_ROWS", b"\n", "blank rows"),
        ("MAX_CELLS", b"1,2\n", "100 times its size"),
        ("MAX_LINE", b"0", "characters in a line"),
    ],
)
def test_a_packed_file_past_a_limit_is_refused(
    tmp_path, monkeypatch, packing, limit, piece, message
):
    monkeypatch.setattr(limits, limit, 1000)
    (bomb := tmp_path / f"a.csv.{packing}").write_bytes(
        PACKERS[packing](b"x,kind\n" + piece * 200_000)
    )
    with pytest.raises(InputError, match=f"past the limit of .*{message}"):
        load(bomb)


PLAIN = {
    "commas": UCI + "\n",
    "commas and spaces": UCI.replace(",", ", "),
    "a remark": "|1x3 Cross validator\n" + UCI,
    "blanks": BLANKS,
    "padded": "".join(f"  {line} \r\n" for line in BLANKS.splitlines()),
    "a tab among the blanks": BLANKS.replace("   oak", "\toak").replace('   "', '\t"'),
    "a doubled tab": BLANKS.replace("   ", "\t").replace("\t", "\t\t", 1),
    "tabs": UCI.replace(",", "\t"),
}


@pytest.mark.parametrize("text", PLAIN.values(), ids=PLAIN)
def test_plain_data_needs_no_header(save, text):
    check(load(save("a.data", text), save("b.dat", text), label="4"), NUMBERS)


def test_after_plain_data_a_csv_file_needs_no_header_either(save):
    for text in (UCI, "1,2,3,4\n" + UCI):
        check(load(save("a.data", UCI), save("b.csv", text), label="4"), NUMBERS)


def test_plain_data_may_have_a_header(save):
    check(load(save("a.dat", "length mass site kind\n" + BLANKS)), NUMBERS)
    with pytest.raises(InputError, match="Did you mean 'kind'"):
        load(save("a.data", CSV), label="kinds")


def test_a_question_mark_is_no_label_in_plain_data(save):
    source = load(save("a.data", UCI + "1,2,3,?\n"), label="4").dataset.domains["source"]
    assert source.labels.tolist() == KINDS


def test_rows_without_their_first_column_of_labels_keep_the_source_s_numbers(save):
    own = load(save("a.data", "1,5,6\n2,7,8\n"), save("b.data", "3,4\n1,2\n"), label="1")
    target = own.dataset.domains["target"]
    assert (target.features.tolist(), target.labels) == ([[3, 4], [1, 2]], None)


def test_format_serves_only_the_files_that_need_it(save):
    with pytest.raises(InputError, match=r"unknown format.*--format"):
        load(save("a.train", ARFF))
    own = load(save("a.train", ARFF), save("b.gz", gzip.compress(ARFF.encode())), format="arff")
    check(own, CATEGORIES)
    check(load(save("misnamed.csv", ARFF), format="ARFF"), CATEGORIES)
    options = ReadOptions(label=["kind"], format="arff")
    for name in ("new.csv", "new.txt", "new.dat"):
        assert read_new_rows(save(name, CSV), own.encoder, options)[0].tolist() == CATEGORIES
    check(load(save("a.txt", UCI), save("b.test", UCI), label="4", format="data"), NUMBERS)
    for name, given in (("a1a", "libsvm"), ("batch.dat", None), ("a.txt", None)):
        check(load(save(name, SVMLIGHT), format=given), [[0.5, 0, 2], [0, 1, 0]], [1, -1])


def as_r_writes(separator, names=("s1", "s2", "s3", "s4")):
    rows = [line.split(",") for line in CSV.replace(",,", ",NA,").splitlines()]
    lines = [[f'"{name}"' for name in rows[0]]]
    lines += [[f'"{n}"', *row[:3], f'"{row[3]}"'] for n, row in zip(names, rows[1:], strict=True)]
    return "".join(separator.join(line) + "\n" for line in lines)


@pytest.mark.parametrize("separator", " \t,;")
@pytest.mark.parametrize("names", [("s1", "s2", "s3", "s4"), ("1", "1.1", "5", "9")])
def test_the_header_of_r_has_no_cell_above_the_row_names(save, separator, names):
    file = save("a.txt", as_r_writes(separator, names))
    check(load(file), NUMBERS)
    own = load(file, id="column 1")
    check(own, NUMBERS)
    assert own.ids.tolist() == list(names)


@pytest.mark.parametrize("names", [("1.5", "2.5", "3.5", "4"), ("a", "b", "a", "b")])
def test_a_header_that_lacks_some_other_name_is_refused(save, names):
    with pytest.raises(InputError, match="row 2 has 5 cells but the header has 4"):
        load(save("a.csv", as_r_writes(",", names)))


def test_repeated_names(save):
    starts = ["name,name,", *(f"ant,Part{n}," for n in range(4))]
    file = save("a.csv", "".join(map(str.__add__, starts, CSV.splitlines(keepends=True))))
    check(load(file, ignore=["name"]), NUMBERS)
    own = load(file, ignore=["name"], id="name.1")
    check(own, NUMBERS)
    assert own.ids.tolist() == [f"Part{n}" for n in range(4)]
    assert list(load(file).encoder.columns)[:2] == ["name", "name.1"]
    with pytest.raises(InputError, match="several columns are named 'name'"):
        load(file, id="name")
    twice = save("b.csv", CSV.replace("site", "mass"))
    check(load(twice, ignore=["mass.1"]), [row[:2] for row in NUMBERS])


@pytest.mark.parametrize(("label", "warns"), [("NA", True), ("?", True), ("None", False)])
def test_a_label_that_may_mean_none_draws_a_warning(save, label, warns):
    warnings = load(save("a.csv", f"{CSV}1,2,3,{label}\n")).dataset.warnings
    assert any("read as a class. If it means none" in text for text in warnings) == warns


def test_labels_in_a_file_of_their_own_get_a_remedy(tmp_path):
    np.save(tmp_path / "X.npy", np.array(NUMBERS))
    np.save(tmp_path / "y.npy", np.array(KINDS))
    for name in ("X.npy", "y.npy"):
        with pytest.raises(InputError, match=r"numpy\.savez\('source\.npz', X="):
            load(tmp_path / name)


@pytest.mark.parametrize("order", [(0, 1, 2, 3), (3, 0, 1, 2)])
def test_a_table_with_its_samples_in_columns(save, order):
    columns = list(zip(*(line.split(",") for line in CSV.splitlines()), strict=True))
    text = "".join(",".join(columns[i]) + "\n" for i in order)
    check(load(save("a.csv", text), save("b.csv", CSV), samples_in="columns"), NUMBERS)
    check(load(save("a.csv", "s1,s2,s3,s4\n" + text), samples_in="columns", id="column 1"), NUMBERS)


def test_a_folder_of_published_files(save, tmp_path):
    save("a.1.arff", ARFF), save("b.csv.gz", gzip.compress(CSV.encode())), save("b.names", "about")
    save("c.zip", zipped(CSV))
    options = ReadOptions(label=["kind"])
    assert list(load_folder(tmp_path, options).domains) == ["a.1", "b", "c"]
    assert stem_of("a.1.gz") == "a.1"


def test_other_files_do_not_spoil_a_folder_of_plain_tables(save, tmp_path):
    save("a.csv", CSV), save("c.csv", CSV), save("b.arff", ARFF)
    save("a.csv.gz", gzip.compress(CSV.encode())), save("log.dat", "1 2\n3 4\n"), save("x.zip", "x")
    dataset = load_folder(tmp_path, ReadOptions(label=["kind"]))
    assert list(dataset.domains) == ["a", "b", "c"]
    assert sum(note.startswith("Left out") for note in dataset.notes) == 3
