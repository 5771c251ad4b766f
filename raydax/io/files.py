"""Reading a file of any supported format, compressed or not, into a table."""

import bz2
import gzip
import io
import lzma
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePath
from typing import IO, Any

import numpy as np

from raydax.errors import InputError, not_a_file, not_installed
from raydax.io import limits
from raydax.io.delimited import read_delimited
from raydax.io.formats import (
    ALL_FORMATS,
    PACKED,
    format_of,
    is_aside,
    named_format,
)
from raydax.io.pictures import EXTENSIONS, files_in, is_picture, located, read_folder
from raydax.io.table import Column, Table, counted, listing, loose, text_cells, tidy
from raydax.io.workbook import read_workbook
from raydax.spec.reading import ReadOptions

_OPENERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_HEAD_BYTES = 1 << 18
_TOP_ROWS = 60


def read_file(
    path: Path, options: ReadOptions, features: Iterable[str] = (), width: int | None = None
) -> Table:
    """`features` and `width` are the source's column names and their number, once known."""
    check_path(path)
    if path.is_dir() or is_picture(path):
        return read_folder(path, options)
    with _contents(path, options) as (file, kind):
        table = _read(str(path), file, kind, options, _expected(options, features), width)
    table = located(table, path.parent, options.images)
    asked = named_format(options.format)
    return table.heeding(format=asked == kind or (asked, kind) == ("delimited text", "plain data"))


def read_top(path: Path, options: ReadOptions, features: Iterable[str] = ()) -> Table | None:
    """A table with the file's columns, and few rows. None for a matrix, which has no header."""
    top = _TOP_ROWS + (options.header_row or 0)
    if path.is_dir() or is_picture(path):
        return read_folder(path, options, top)
    with _contents(path, options) as (file, kind):
        if kind in ("NumPy", "MATLAB", "svmlight") or options.samples_in == "columns":
            return None
        if kind == "Parquet":
            from pyarrow import parquet

            names = map(tidy, parquet.read_schema(file).names)
            return Table(str(path), [Column(name, text_cells([""])) for name in names], np.ones(1))
        return _read(str(path), file, kind, options, _expected(options, features), None, top)


def check_path(path: Path) -> None:
    """Refuses all but a file, or a folder with pictures."""
    if path.is_dir():
        if not any(map(is_picture, files_in(path))):
            kinds = ", ".join(EXTENSIONS[:8])
            raise not_a_file(path, f" with no pictures ({kinds} …)", ALL_FORMATS)
    elif not path.is_file():
        listed = "," in str(path) and Path(str(path).partition(",")[0]).is_file()
        hint = " For several files, repeat the option." if listed else ""
        raise InputError(f"{path}: no such file.{hint}")


def _expected(options: ReadOptions, features: Iterable[str]) -> set[str]:
    return {loose(name) for name in (*options.roles, *features) if name}


@contextmanager
def _contents(path: Path, options: ReadOptions) -> Iterator[tuple[IO[bytes], str]]:
    """Unpacked, and with their format. A failure to read them is explained."""
    with _explained(path, f"a {path.suffix} file"), _opened(path) as (file, extension):
        if not (head := file.read(_HEAD_BYTES)):
            raise InputError(f"{path} is empty.")
        if (kind := format_of(head, extension, options.format)) is None:
            raise InputError(
                f"{path}: unknown format. Name it with --format, such as csv, data, arff or "
                f"svmlight, or save it as one of {', '.join(ALL_FORMATS)}. One such file may be "
                f"packed as {', '.join(PACKED)}; unpack any other archive first."
            )
        file.seek(0)
        contents = _unpacked(path, file) if path.suffix.lower() in PACKED else file
        with _explained(path, kind):
            yield contents, kind


@contextmanager
def _explained(path: Path, kind: str) -> Iterator[None]:
    try:
        yield
    except (InputError, MemoryError):
        raise
    except ModuleNotFoundError as error:
        raise InputError(f"{path}: reading {kind} {not_installed(error)}") from error
    except PermissionError as error:
        raise InputError(f"{path}: no permission to read it.") from error
    # Each library has errors of its own, of many types, for a damaged or misnamed file.
    except Exception as error:
        cause = (str(error).splitlines() or [type(error).__name__])[0][:120]
        raise InputError(
            f"{path} cannot be read as {kind} ({cause}).\nCheck its extension, or save it again."
        ) from error


@contextmanager
def _opened(path: Path) -> Iterator[tuple[IO[bytes], str]]:
    """The contents, and their extension in lower case: `.csv` for lab.csv.gz."""
    packing, inner = path.suffix.lower(), Path(path.stem).suffix.lower()
    if packing == ".zip":
        with zipfile.ZipFile(path) as archive, archive.open(_only_table(path, archive)) as file:
            yield file, PurePath(file.name).suffix.lower() or inner
    else:
        with _OPENERS.get(packing, open)(path, "rb") as file:
            yield file, inner if packing in PACKED else packing


def _only_table(path: Path, archive: zipfile.ZipFile) -> str:
    names = [
        name
        for name in archive.namelist()
        if not (name.endswith("/") or is_aside(PurePath(name).name) or "__MACOSX/" in name)
    ]
    tables = [name for name in names if PurePath(name).suffix.lower() in ALL_FORMATS] or names
    if len(tables) != 1:
        found = counted(len(tables), "data file") + (f" ({listing(tables)})" if tables else "")
        raise InputError(f"{path} holds {found}. Unpack it, and name the one to read.")
    return tables[0]


def _unpacked(path: Path, file: IO[bytes]) -> IO[bytes]:
    """A table of zeros packs very well, so up to the size of the largest one any ratio passes."""
    most = max(2 * limits.MAX_CELLS, limits.MAX_PACKING * path.stat().st_size)
    contents = file.read(min(most, limits.MAX_BYTES) + 1)
    limits.check_bytes(str(path), len(contents))
    if len(contents) > most:
        raise InputError(
            f"{path} is past the limit of unpacking to {limits.MAX_PACKING} times its size. "
            "If it is what you expect, unpack it yourself."
        )
    return io.BytesIO(contents)


def _read(
    origin: str,
    file: IO[bytes],
    kind: str,
    options: ReadOptions,
    expected: set[str],
    width: int | None,
    top: int | None = None,
) -> Table:
    """Each format's libraries load when it is met: they are slow to, or may not be installed."""
    match kind:
        case "Excel":
            return read_workbook(origin, file, options, expected, top)
        case "Parquet":
            from raydax.io.frames import read_parquet

            return read_parquet(origin, file, options.roles)
        case "NumPy":
            from raydax.io.matrices import matrix_table, read_numpy_variables

            return matrix_table(origin, read_numpy_variables(origin, file), options, width)
        case "MATLAB":
            from raydax.io.matlab import read_variables
            from raydax.io.matrices import matrix_table

            return matrix_table(origin, read_variables(origin, file), options, width, matlab=True)
        case "svmlight":
            from raydax.io.matrices import read_svmlight

            return read_svmlight(origin, file)
        case "ARFF":
            from raydax.io.weka import read_arff

            return read_arff(origin, file, options, expected, top)
    return read_delimited(origin, file, options, expected, kind == "plain data", top)
