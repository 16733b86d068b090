"""Reading a sheet of an Excel workbook, by way of the CSV file that it would be."""

from __future__ import annotations

import re
import zipfile
from pathlib import Path
from typing import TYPE_CHECKING

from glassnet.formats.tables.database import Database, literal
from glassnet.formats.tables.delimited import TextFile, read_cells
from glassnet.formats.tables.dialect import Dialect
from glassnet.formats.tables.limits import MAX_SHEET_CELLS, check_width
from glassnet.formats.tables.options import Options
from glassnet.spelling.cells import Cells
from glassnet.spelling.numbers import COULD_BE_THOUSANDS

if TYPE_CHECKING:
    from fastexcel import ExcelReader, ExcelSheet

_TABLE_ROWS = 20
_COPY = "sheet.csv"
_MOMENT = r"\d{4}-\d\d-\d\d \d\d:.*"
_LAST_CELL = re.compile(rb'<dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"')


def read_workbook(path: Path, options: Options, database: Database) -> Cells:
    import fastexcel

    try:
        _check_extent(path)
        book = fastexcel.read_excel(path.read_bytes())
        sheet = _choose_sheet(book, options.sheet)
        check_width(sheet.width)
        if not sheet.height:
            raise ValueError(f"Sheet {sheet.name!r} is empty; choose another with --sheet.")
        marks = _write_csv(book, sheet, options.decimal or ".", database)
    except (fastexcel.FastExcelError, zipfile.BadZipFile):
        raise ValueError(f"{path.name} is damaged, or is not an Excel workbook.") from None

    copy = TextFile(database.folder / _COPY, "utf-8", "Row")
    cells = read_cells(copy, Dialect(","), options, database)
    cells.conventions |= marks
    if options.sheet is None and len(book.sheet_names) > 1:
        count = len(book.sheet_names)
        cells.notes.insert(0, f"Read sheet {sheet.name!r} of {count}; --sheet picks another.")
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
    sheets = []
    for name in names:
        sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
        if wanted is not None or sheet.visible == "visible":
            sheets.append(sheet)
            if sheet.height >= _TABLE_ROWS and sheet.width > 1:
                break
    if not sheets:
        raise ValueError("The workbook has no visible sheet; name one with --sheet.")
    # A cover or a page of notes may come before the table.
    largest = max(sheet.height * sheet.width for sheet in sheets)
    return next(sheet for sheet in sheets if 10 * sheet.height * sheet.width >= largest)


def _write_csv(book: ExcelReader, sheet: ExcelSheet, mark: str, database: Database) -> set[str]:
    """Write the sheet as CSV, and return the decimal mark that all of it is sure to have."""
    run = database.connection.execute
    # fastexcel gives a column one type. As text its numbers are rounded to nine decimals, and as
    # floats text is parsed too; only as booleans are the cells that hold text left out.
    database.connection.from_arrow(sheet).create("texts")
    for dtype in ("float", "boolean"):
        typed = book.load_sheet(sheet.name, header_row=None, skip_rows=0, dtypes=dtype)
        database.connection.from_arrow(typed).create(f"{dtype}s")
    source = "texts POSITIONAL JOIN floats POSITIONAL JOIN booleans"
    cells = [
        [f"{x}.__UNNAMED__{i}" for x in ("texts", "floats", "booleans")] for i in range(sheet.width)
    ]

    thousands = literal(COULD_BE_THOUSANDS.pattern)
    doubts = ", ".join(f"{flag} IS NULL AND {text} ~ {thousands}" for text, _, flag in cells)
    ((is_doubtful,),) = run(f"SELECT bool_or(list_bool_or([{doubts}])) FROM {source}").fetchall()
    # Beside text such as 1.234, a fourth decimal keeps true numbers from looking like thousands.
    padding = "0" if is_doubtful else ""
    # Excel keeps a time of day or a duration as a moment on or soon after its day zero.
    latest = ", ".join(f"max(if({text} ~ '{_MOMENT}', {text}, ''))" for text, _, _ in cells)
    (moments,) = run(f"SELECT {latest} FROM {source}").fetchall()
    for cell, moment in zip(cells, moments, strict=True):
        if "1900" < moment < "1900-02-10":
            hours = f"date_diff('hour', DATE '1899-12-31', try_cast({cell[0]} AS TIMESTAMP))"
            cell[0] = f"if({cell[0]} ~ '{_MOMENT}', {hours} || {cell[0]}[14:], {cell[0]})"
    # A cell keeps to one line so that lines and rows have the same numbers.
    run(
        rf"""CREATE MACRO spell(text, number, flag) AS CASE
            WHEN flag IS NULL OR try_cast(text AS DOUBLE) IS NULL THEN regexp_replace(
                regexp_replace(text, '^1899-12-3[01] ', ''), '[\r\n]+', ' ', 'g')
            WHEN text::DOUBLE <> number THEN replace(number::VARCHAR, '.', '{mark}')
            ELSE replace(text, '.', '{mark}') || if(text ~ {thousands}, '{padding}', '') END"""
    )
    spellings = ", ".join(f"spell({', '.join(cell)})" for cell in cells)
    run(
        f"COPY (SELECT {spellings} FROM {source}) TO {literal(database.folder / _COPY)} "
        "(HEADER false); DROP TABLE texts; DROP TABLE floats; DROP TABLE booleans"
    )
    return set() if is_doubtful else {mark}
