"""Reading delimited and space-aligned text."""

import csv
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TextIO

import numpy as np

from glassnet.arrays import Array
from glassnet.formats.tables.database import Database
from glassnet.formats.tables.decoding import detect_encoding, open_text
from glassnet.formats.tables.dialect import Dialect, Record, find_dialect
from glassnet.formats.tables.layout import Layout, find_layout
from glassnet.formats.tables.limits import MAX_LINE_LENGTH
from glassnet.formats.tables.names import forced_kinds
from glassnet.formats.tables.options import Options
from glassnet.formats.tables.scanning import csv_source, plain_columns, scan
from glassnet.spelling.cells import Cells
from glassnet.spelling.labels import quote
from glassnet.table import Column

_HEAD_LINES = 200
_HEAD_CHARACTERS = 200_000


@dataclass(frozen=True)
class TextFile:
    path: Path
    encoding: str
    unit: str = "Line"
    """What messages call a line."""

    def lines(self) -> Iterator[str]:
        with open_text(self.path, self.encoding) as file:
            for number, line in enumerate(iter(lambda: file.readline(MAX_LINE_LENGTH), ""), 1):
                if len(line) == MAX_LINE_LENGTH:
                    raise ValueError(
                        f"{self.unit} {number} is over the limit of {MAX_LINE_LENGTH:,} characters."
                    )
                yield _without_padding(line)

    def head(self) -> list[str]:
        """Enough lines to judge the file by: fewer when they are long."""
        lines, size = [], 0
        for line in islice(self.lines(), 100 * _HEAD_LINES):
            lines.append(line)
            size += max(len(line), _HEAD_CHARACTERS // _HEAD_LINES) if line.strip() else 0
            if size >= _HEAD_CHARACTERS and len(lines) >= 20:
                break
        return lines


def read_text(path: Path, options: Options, database: Database) -> Cells:
    file = TextFile(path, options.encoding or detect_encoding(path))
    dialect = find_dialect(file.head(), options.decimal)
    cells = read_cells(file, dialect, options, database)
    if dialect.separator == ";":  # It is the separator of countries that write decimal commas.
        cells.trusts_points = False
    if not options.encoding and not file.encoding.startswith("utf"):
        cells.notes.insert(0, f"Read as {file.encoding}; if letters look wrong, use --encoding.")
    return cells


def read_cells(file: TextFile, dialect: Dialect, options: Options, database: Database) -> Cells:
    import duckdb

    layout = find_layout(list(dialect.records(file.head())), options, file.unit)
    width = len(layout.names)
    kinds = forced_kinds(layout.names, options)
    sample = [record.cells for record in layout.sample]
    plain, mark = plain_columns(sample, width, options.missing, options.decimal)
    plain = {index for index in plain if kinds[index] in (None, "number")}
    copy = database.folder / "rows.csv"

    def read(separator: str, parallel: bool) -> tuple[list[Column], Array]:
        source = csv_source(copy, separator, width, parallel)
        return scan(database, source, width, plain, mark, options.missing)

    scanned = None
    if width > 1 and not dialect.aligned:
        with copy.open("w", encoding="utf-8", newline="") as output:
            is_regular = _copy_rows(file, layout, output)
        # A file that DuckDB refuses is gone through line by line, which mends it or finds why.
        with suppress(duckdb.InvalidInputException, duckdb.NotImplementedException):
            scanned = read(dialect.separator, parallel=True) if is_regular else None
    if scanned is None:
        with copy.open("w", encoding="utf-8", newline="") as output:
            _rewrite_rows(file, dialect, layout, options, output)
        scanned = read(",", parallel=False)

    columns, empty = scanned
    notes = layout.notes
    if options.expected and width > 1:  # Predictions must line up with the rows.
        empty = np.logical_and.accumulate(empty[::-1])[::-1]
    if empty.any() and width == 1:
        notes.append(f"Took {empty.sum():,} blank line(s) in the only column for gaps.")
    elif empty.any():
        notes.append(f"Skipped {empty.sum():,} empty row(s).")
        kept = np.flatnonzero(~empty)
        for index, column in enumerate(columns):
            columns[index] = column[kept]

    def place(row: int) -> str:
        rows = (r for r in _body(file, dialect, layout) if width == 1 or _is_row(r, width, options))
        return f"{file.unit} {next(islice(rows, row, None)).line}"

    marks = {mark} if mark else set()
    return Cells(layout.names, columns, kinds, place, layout.has_names, notes, marks)


def _without_padding(text: str) -> str:
    return text.replace("\0", "").replace("\ufeff", "")


def _body(file: TextFile, dialect: Dialect, layout: Layout) -> Iterator[Record]:
    records = dialect.records(file.lines(), whole_file=True)
    return (record for record in records if record.line >= layout.first_line)


def _is_row(record: Record, width: int, options: Options) -> bool:
    return not record.is_blank or (bool(options.expected) and len(record.cells) >= width)


def _copy_rows(file: TextFile, layout: Layout, output: TextIO) -> bool:
    """Copy the rows as they are, unless DuckDB would take their quotes for text."""
    with open_text(file.path, file.encoding) as source:
        for _ in range(layout.first_line - 1):
            source.readline()
        while text := source.read(1 << 20) + source.readline(MAX_LINE_LENGTH):
            if '"' in text and '  "' in text:  # It allows one space before a quote, and no more.
                return False
            output.write(_without_padding(text))
    return True


def _rewrite_rows(
    file: TextFile, dialect: Dialect, layout: Layout, options: Options, output: TextIO
) -> None:
    """Write the rows as standard CSV, or say which of them is ragged."""
    writer = csv.writer(output, lineterminator="\n")
    width = len(layout.names)
    blank_lines = 0
    for record in _body(file, dialect, layout):
        line, cells = record
        if not (_is_row(record, width, options) if width > 1 else cells):
            blank_lines += 1
            continue
        if len(cells) < width or any(map(str.strip, cells[width:])):
            raise ValueError(
                f"{file.unit} {line} has {len(cells)} cell(s), but the table has {width}: "
                f"{quote(dialect.separator.join(cells))}.\nMend the line, or delete it if it is "
                "a note or a total."
            )
        if width == 1:  # Here a blank line between values is the only way to write a gap.
            writer.writerows([[""]] * blank_lines)
        blank_lines = 0
        writer.writerow(cells[:width])
