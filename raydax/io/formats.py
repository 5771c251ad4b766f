"""Which format a file has, by its name, its first lines and `--format`."""

import os
import re
from pathlib import Path

# Extensions that leave no doubt that a file is a data set.
FORMATS = {
    **dict.fromkeys((".csv", ".tsv", ".tab", ".txt"), "delimited text"),
    **dict.fromkeys((".xlsx", ".xlsm"), "Excel"),
    **dict.fromkeys((".parquet", ".pq"), "Parquet"),
    **dict.fromkeys((".npz", ".npy"), "NumPy"),
    ".mat": "MATLAB",
    **dict.fromkeys((".svm", ".svmlight", ".libsvm"), "svmlight"),
}
ALL_FORMATS = FORMATS | {".arff": "ARFF", ".data": "plain data", ".dat": "plain data"}
PACKED = (".gz", ".bz2", ".xz", ".zip")
BINARY = ("Excel", "Parquet", "NumPy", "MATLAB")
TOGETHER = (
    "A matrix and its labels go in one file. For X.npy with y.npy, run "
    "numpy.savez('source.npz', X=numpy.load('X.npy'), y=numpy.load('y.npy'))."
)

# Extensions under which files of several formats are published.
_VAGUE = (".txt", ".data", ".dat")
_ARFF = re.compile(rb"@(relation|attribute)\s", re.IGNORECASE)
_SVMLIGHT = re.compile(rb"[-+]?[.,;\d]+([eE][-+]?\d+)?(\s+(qid|\d+):[-+.\w]+)+\s*(#.*)?")


def legible(path: str | Path) -> str:
    """With any bytes that are not UTF-8 written out, as in caf\\xe9.csv."""
    return os.fsencode(path).decode(errors="backslashreplace")


def stem_of(path: str | Path) -> str:
    """A file's name without its extension, or its two: `lab` for lab.csv and for lab.csv.gz."""
    if os.path.isdir(path):
        return legible(Path(os.path.abspath(path)).name)
    path = Path(legible(path))
    inner = Path(path.stem)
    packed = path.suffix.lower() in PACKED and inner.suffix.lower() in ALL_FORMATS
    return inner.stem if packed else path.stem


def is_aside(name: str) -> bool:
    """Hidden files, Excel's lock files and descriptions hold no data."""
    return name.lower().startswith((".", "~$", "readme", "license", "licence"))


def named_format(name: str | None) -> str | None:
    """The format that a value of `--format` stands for."""
    return ALL_FORMATS.get(f".{name}")


def format_of(head: bytes, extension: str, given: str | None) -> str | None:
    """`head` is the file's first bytes.

    `given` serves every file of a search, and later ones, so it yields where it cannot be.
    """
    usual, asked = ALL_FORMATS.get(extension), named_format(given)
    vague = extension in _VAGUE
    if usual is None or not (asked or vague):
        return usual or asked
    content = _content(head.removeprefix(b"\xef\xbb\xbf"))
    if asked and _family(asked) == content != _family(usual):
        return asked
    if vague and content in ("ARFF", "svmlight"):
        return content
    return asked if (usual, asked) == ("delimited text", "plain data") else usual


def _family(kind: str) -> str:
    return "binary" if kind in BINARY else kind if kind in ("ARFF", "svmlight") else "text"


def _content(head: bytes) -> str:
    """The family of formats to which the first lines belong."""
    if b"\0" in head:
        return "binary"
    lines = [text for line in head.splitlines() if (text := line.strip())[:1] not in b"%#"]
    if lines and _ARFF.match(lines[0]):
        return "ARFF"
    # A row of svmlight that sets no feature is just its label.
    first = next((line for line in lines if len(line.split(None, 1)) > 1), b"")
    whole_pairs = first if len(first) < 1000 else first[:1000].rsplit(None, 1)[0]
    return "svmlight" if _SVMLIGHT.fullmatch(whole_pairs) else "text"
