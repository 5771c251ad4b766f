"""How large a user's data may be."""

from raydax.errors import InputError

MAX_ROWS = 1_000_000
MAX_COLUMNS = 100_000
MAX_CELLS = 200_000_000
MAX_CLASSES = 1_000
MAX_CATEGORIES = 1_000


def check_size(origin: str, rows: int, columns: int) -> None:
    for count, limit, unit in (
        (rows, MAX_ROWS, "rows"),
        (columns, MAX_COLUMNS, "columns"),
        (rows * columns, MAX_CELLS, "cells (rows times columns)"),
    ):
        if count > limit:
            raise InputError(f"{origin} is past the limit of {limit:,} {unit}. Use a part of it.")
