"""`read_table`: choosing the source that suits a file."""

import os
import stat
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from glassnet.formats.tables.building import build_table
from glassnet.formats.tables.database import Database, open_database
from glassnet.formats.tables.delimited import read_text
from glassnet.formats.tables.options import Options
from glassnet.formats.tables.parquet import read_parquet
from glassnet.formats.tables.workbook import read_workbook
from glassnet.spelling.cells import Cells
from glassnet.table import Kind, Table

_UNREADABLE = {
    b"\x1f\x8b": "is compressed with gzip. Unpack it first",
    b"\xd0\xcf\x11\xe0": "is an .xls or password-protected workbook. Save it as a plain .xlsx",
    b"%PDF-": "is a PDF. Save the table as CSV or .xlsx",
    b'{"': "looks like JSON. Save the table as CSV or Parquet",
    b'[{"': "looks like JSON. Save the table as CSV or Parquet",
}


def read_table(
    path: str | os.PathLike[str],
    *,
    sheet: str | int | None = None,
    missing: Sequence[str | float] = (),
    header: bool | None = None,
    decimal: str | None = None,
    day_first: bool | None = None,
    encoding: str | None = None,
    kinds: Mapping[str, Kind] | None = None,
    expected: Sequence[str] = (),
    usual: Sequence[str] = (),
) -> Table:
    """Read delimited or space-aligned text, Parquet or .xlsx.

    Whatever is left at None is worked out from the file, and a file that could be read in two
    ways raises a ValueError that names the place and the option that settles it.

    Args:
        sheet: A sheet's name, or its number counting from 1.
        missing: Further marks of a missing value, such as "-200".
        header: Whether the table's first row holds the names of its columns.
        decimal: The decimal mark, "." or ",".
        day_first: Whether 01/02/2024 is in February.
        encoding: The encoding of a text file.
        kinds: "number", "date" or "text" for columns that must be so, by name.
        expected: The names that a model knows, which tell a header from a single row of data.
            With them, an empty row before the last counts as a row of gaps.
        usual: Another table's `conventions`, to follow where this file proves none.
    """
    if isinstance(missing, str):
        raise ValueError(f"missing must be a list of marks, such as [{missing!r}].")
    options = Options(
        tuple(map(str, missing)),
        decimal,
        day_first,
        usual,
        sheet=sheet,
        header=header,
        encoding=encoding,
        kinds=kinds or {},
        expected=expected,
    )
    path = Path(path)
    source = _source_for(path)
    if sheet is not None and source is not read_workbook:
        raise ValueError(f"{path.name} is not a workbook, so --sheet does not apply.")
    with open_database() as database:
        return build_table(source(path, options, database), options)


def _source_for(path: Path) -> Callable[[Path, Options, Database], Cells]:
    """Goes by the first bytes, since a file's extension is often wrong."""
    if not stat.S_ISREG(path.stat().st_mode):
        raise ValueError(f"{path} is a folder or a stream. Give the path of a file.")
    with path.open("rb") as file:
        start = file.read(8)
    for signature, problem in _UNREADABLE.items():
        if start.startswith(signature):
            raise ValueError(f"{path.name} {problem}.")
    if start.startswith(b"PK\x03\x04"):
        return read_workbook
    # A column may be called PAR1, but then a printable character or a line end follows.
    is_parquet = start.startswith(b"PAR1") and start[4:5] < b" " and not start[4:5].isspace()
    return read_parquet if is_parquet or path.suffix.lower() == ".parquet" else read_text
