"""Sizes past which a file is refused."""

from glassnet.table import MAX_COLUMNS

MAX_LINE_LENGTH = 2_000_000
MAX_SHEET_CELLS = 100_000_000


def check_width(columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise ValueError(f"The table has {columns:,} columns; the limit is {MAX_COLUMNS:,}.")
