"""Reading the rows of a regular UTF-8 file at full speed."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from glassnet.arrays import Array
from glassnet.formats.tables.database import Database, literal
from glassnet.formats.tables.limits import MAX_LINE_LENGTH
from glassnet.spelling.gaps import USUAL_MARKS
from glassnet.spelling.numbers import COULD_BE_THOUSANDS, MARKS
from glassnet.table import Column

_PLAIN = re.compile(r"[-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][-+]?\d+)?", re.ASCII)


def plain_columns(
    sample: Sequence[list[str]], width: int, missing: Sequence[str], decimal: str | None
) -> tuple[set[int], str | None]:
    """The columns that start with plain numbers, and the decimal mark if those prove one."""
    gaps = _gap_marks(missing)
    marks_used: dict[int, set[str]] = {}
    proven = set()
    for index in range(width):
        written = [row[index] for row in sample if index < len(row) and row[index]]
        cells = [cell for cell in written if cell.lower() not in gaps]
        if (cells or not written) and all(map(_PLAIN.fullmatch, cells)):
            marks_used[index] = set(MARKS).intersection("".join(cells))
            clear = [cell for cell in cells if not COULD_BE_THOUSANDS.fullmatch(cell)]
            proven |= set(MARKS).intersection("".join(clear))
            if "," in marks_used[index] and "," not in "".join(clear) and not decimal:
                del marks_used[index]  # However 1,360 is read, the user should hear of it.
    mark = decimal or (proven.pop() if len(proven) == 1 else None)
    return {index for index, used in marks_used.items() if used <= {mark}}, mark


def csv_source(path: Path, separator: str, width: int, parallel: bool) -> str:
    """The file as a table of text in columns c0, c1 and so on, with nothing left to guess."""
    types = ", ".join(f"c{index}: 'VARCHAR'" for index in range(width))
    return (
        f"read_csv({literal(path)}, auto_detect=false, header=false, delim={literal(separator)}, "
        f"""quote='"', escape='"', comment='', new_line='\\n', strict_mode=true, """
        f"max_line_size={4 * MAX_LINE_LENGTH}, buffer_size={16 * MAX_LINE_LENGTH}, "
        f"parallel={parallel}, columns={{{types}}})"
    )


def scan(
    database: Database,
    source: str,
    width: int,
    plain: set[int],
    mark: str | None,
    missing: Sequence[str],
) -> tuple[list[Column], Array]:
    """Every column, as numbers if it is plain to the end, and which rows have nothing in them."""
    names = [f"c{index}" for index in range(width)]
    # Infinity stands for any cell that needs a closer look. DuckDB would take 1_000 for a number.
    refused = " OR ".join(f"contains(cell, '{x}')" for x in ("_", *MARKS) if x not in (mark, ","))
    spelling = "replace(cell, ',', '.')" if mark == "," else "cell"
    gaps = ", ".join(map(literal, sorted(_gap_marks(missing))))
    database.connection.execute(
        f"""CREATE OR REPLACE MACRO number(cell) AS coalesce(
            CASE WHEN {refused} THEN NULL ELSE try_cast({spelling} AS DOUBLE) END,
            CASE WHEN cell IS NULL OR list_contains([{gaps}], lower(trim(cell)))
                THEN 'nan'::DOUBLE ELSE 'inf'::DOUBLE END)"""
    )
    texts = [f"coalesce({name}, '')" for name in names]
    is_empty = f"CASE WHEN trim(c0) <> '' THEN false ELSE trim(concat({', '.join(names)})) = '' END"
    wanted = [f"number({names[i]})" if i in plain else texts[i] for i in range(width)]
    *columns, empty = database.select([*wanted, is_empty], source)
    if doubtful := [i for i in sorted(plain) if np.isinf(np.asarray(columns[i])).any()]:
        again = database.select([texts[i] for i in doubtful], source)
        for index, column in zip(doubtful, again, strict=True):
            columns[index] = column
    return columns, np.asarray(empty)


def _gap_marks(missing: Sequence[str]) -> set[str]:
    return USUAL_MARKS | {mark.strip().lower() for mark in missing}
