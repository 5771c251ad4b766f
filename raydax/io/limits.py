"""How large a user's data may be. A file is judged by the sizes that it declares."""

import math
from collections.abc import Iterable, Sequence

from raydax.errors import InputError

MAX_ROWS = 1_000_000
MAX_COLUMNS = 100_000
MAX_CELLS = 200_000_000
MAX_BYTES = 2_000_000_000
MAX_CLASSES = 1_000
MAX_CATEGORIES = 1_000
MAX_PACKING = 100
MAX_LINE = 16_000_000
MAX_CHARACTERS = 2_000
MAX_PIXELS = 100_000_000
MAX_PICTURE_BYTES = 500_000_000
# With more columns, a sparse matrix is not made dense.
WIDE = 5_000

# Below these, loading is cheap, and an odd variable or sheet that is never used does no harm.
_FEW_VALUES = 10_000_000
_FEW_BYTES = 50_000_000

# An array's shape and bytes, and whether it is a part of a sparse matrix.
Declared = tuple[Sequence[int], int, bool]


def check_limit(origin: str, count: int, limit: int, unit: str) -> None:
    if count > limit:
        raise InputError(f"{origin} is past the limit of {limit:,} {unit}. Use a part of it.")


def check_size(origin: str, rows: int, columns: int, cells: int | None = None) -> None:
    """`cells` are those that a sparse matrix stores."""
    check_limit(origin, rows, MAX_ROWS, "rows")
    check_limit(origin, columns, MAX_COLUMNS, "columns")
    check_cells(origin, rows * columns if cells is None else cells)


def check_cells(origin: str, cells: int) -> None:
    check_limit(origin, cells, MAX_CELLS, "cells (rows times columns)")


def check_bytes(origin: str, unpacked: int) -> None:
    check_limit(origin, unpacked, MAX_BYTES, "bytes once unpacked")


def check_categories(origin: str, column: str, count: int) -> None:
    if count > MAX_CATEGORIES:
        raise InputError(
            f"{origin}, column {column!r} is past the limit of {MAX_CATEGORIES:,} "
            "categories. Group them, or leave it out with --ignore."
        )


def check_blank_rows(origin: str, count: int) -> None:
    """Some programs leave a blank line after every row."""
    check_limit(origin, count, 2 * MAX_ROWS, "blank rows")


def check_shape(origin: str, shape: Sequence[int]) -> None:
    """For a dense array that is not yet loaded, whichever way its samples lie."""
    check_cells(origin, cells := math.prod(shape))
    if cells > _FEW_VALUES and len(shape) <= 2:
        check_size(origin, max(shape), cells // max(shape))


def check_arrays(origin: str, arrays: Iterable[Declared]) -> None:
    total = 0
    for shape, size, is_sparse in arrays:
        if is_sparse:
            check_cells(origin, math.prod(shape))
        else:
            check_shape(origin, shape)
        check_bytes(origin, total := total + size)


def check_packed_text(origin: str, parts: Iterable[tuple[int, int]]) -> None:
    """`parts` are (packed, unpacked) bytes. Text takes many times its size to parse."""
    swollen = sum(unpacked for packed, unpacked in parts if unpacked > MAX_PACKING * packed)
    if swollen > _FEW_BYTES:
        raise InputError(
            f"{origin} is past the limit of unpacking to {MAX_PACKING} times its size "
            f"({swollen:,} bytes of text). Remove its huge cells, or save the table as CSV."
        )
