"""Reading a sheet of an Excel workbook, by way of the CSV file that it would be."""

from __future__ import annotations

import re
import zipfile
from pathlib import Path
from typing import TYPE_CHECKING

from glassnet.formats.tables.cells import Cells
from glassnet.formats.tables.database import Database, literal
from glassnet.formats.tables.delimited import TextFile, read_cells
from glassnet.formats.tables.dialect import Dialect
from glassnet.formats.tables.limits import MAX_SHEET_CELLS, check_width
from glassnet.formats.tables.options import Options

if TYPE_CHECKING:
    from fastexcel import ExcelReader, ExcelSheet

_LAST_CELL = re.compile(rb'<dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"')


def read_workbook(path: Path, options: Options, database: Database) -> Cells:
    import fastexcel

    try:
        _check_extent(path)
        book = fastexcel.read_excel(path.read_bytes())
        texts = _choose_sheet(book, options.sheet)
        check_width(texts.width)
        if not texts.height:
            raise ValueError(f"Sheet {texts.name!r} is empty; choose another with --sheet.")
        # As text, fastexcel rounds numbers to nine decimals.
        floats = book.load_sheet(texts.name, header_row=None, skip_rows=0, dtypes="float")
        copy = _write_csv(texts, floats, options.decimal or ".", database)
    except (fastexcel.FastExcelError, zipfile.BadZipFile):
        raise ValueError(f"{path.name} is damaged, or is not an Excel workbook.") from None

    cells = read_cells(TextFile(copy, "utf-8", "Row"), Dialect(","), options, database)
    cells.decimal_marks.add(options.decimal or ".")
    if options.sheet is None and len(book.sheet_names) > 1:
        count = len(book.sheet_names)
        cells.notes.insert(0, f"Read sheet {texts.name!r} of {count}; --sheet picks another.")
    return cells


def _check_extent(path: Path) -> None:
    """A sheet is loaded as a full rectangle, so one far-off cell could take all memory."""
    with zipfile.ZipFile(path) as archive:
        for member in archive.namelist():
            with archive.open(member) as part:
                match = _LAST_CELL.search(part.read(4096))
            if match:
                width = sum((letter - 64) * 26**i for i, letter in enumerate(match[1][::-1]))
                if width * int(match[2]) > MAX_SHEET_CELLS:
                    raise ValueError(
                        f"A sheet reaches cell {match[1].decode()}{match[2].decode()}, past the "
                        f"limit of {MAX_SHEET_CELLS:,} cells. Delete what lies outside the table."
                    )


def _choose_sheet(book: ExcelReader, wanted: str | int | None) -> ExcelSheet:
    names = book.sheet_names
    if wanted is not None:
        keys = {str(number): name for number, name in enumerate(names, 1)}
        if isinstance(wanted, str):
            keys |= {name.strip().casefold(): name for name in names}
        if (key := str(wanted).strip().casefold()) not in keys:
            listed = ", ".join(f"{number} {name!r}" for number, name in enumerate(names, 1))
            raise ValueError(f"There is no sheet {wanted!r}. Give --sheet one of: {listed}.")
        names = [keys[key]]
    for name in names:
        sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
        if wanted is not None or (sheet.height and sheet.visible == "visible"):
            return sheet
    raise ValueError("The workbook is empty.")


def _write_csv(texts: ExcelSheet, floats: ExcelSheet, mark: str, database: Database) -> Path:
    connection, copy = database.connection, database.folder / "sheet.csv"
    for name, sheet in (("texts", texts), ("floats", floats)):
        connection.from_arrow(sheet).create(name)
    # Excel keeps a time of day as a moment of its day zero. A cell keeps to one line so that
    # lines and rows have the same numbers.
    connection.execute(
        rf"""CREATE MACRO spell(text, number) AS CASE
            WHEN number IS NULL OR try_cast(text AS DOUBLE) IS NULL
                THEN regexp_replace(regexp_replace(text, '^1899-12-3[01] ', ''), '[\r\n]+', ' ', 'g')
            WHEN try_cast(text AS DOUBLE) = number THEN replace(text, '.', '{mark}')
            ELSE replace(number::VARCHAR, '.', '{mark}') END"""
    )
    names = [f"__UNNAMED__{index}" for index in range(texts.width)]
    cells = ", ".join(f"spell(texts.{name}, floats.{name})" for name in names)
    connection.execute(
        f"COPY (SELECT {cells} FROM texts POSITIONAL JOIN floats) TO {literal(copy)} "
        "(HEADER false); DROP TABLE texts; DROP TABLE floats"
    )
    return copy
