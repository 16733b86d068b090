"""Reading Parquet, whose columns come with names and types."""

import base64
import binascii
import re
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from glassnet.formats.tables.database import Database, literal
from glassnet.formats.tables.limits import check_width
from glassnet.formats.tables.names import forced_kinds
from glassnet.formats.tables.options import Options
from glassnet.spelling.cells import Cells
from glassnet.spelling.dates import to_datetimes
from glassnet.table import Kind

_ROW_NUMBERS = re.compile(r"__index_level_\d+__")
_TICKS_A_SECOND = {"SECOND": 1, "MILLI": 10**3, "MICRO": 10**6, "NANO": 10**9}


def read_parquet(path: Path, options: Options, database: Database) -> Cells:
    import duckdb

    copy = shutil.copyfile(path, database.folder / "table.parquet")
    source = f"read_parquet({literal(copy)}, hive_partitioning=false)"
    try:
        names = _written_names(database, copy)
        types = [column_type.id for column_type in database.connection.sql(f"FROM {source}").types]
        check_width(len(names))
        kinds = forced_kinds(names, options)
        sources = [f"#{i + 1}" for i in range(len(names))]
        for i, field in enumerate(_frame_fields(database, copy)[: len(names)]):
            if field.type.name == "DICTIONARY":
                kinds[i] = kinds[i] or "text"
            elif field.type.name == "DURATION":
                sources[i] = f"({sources[i]} / {3600 * _TICKS_A_SECOND[field.unit.name]})"
        plans = list(map(_plan, sources, types, kinds))
        columns = database.select([expression for expression, _ in plans], source)
    except (duckdb.Error, binascii.Error):
        raise ValueError(f"{path.name} is damaged, or is not a Parquet file.") from None
    for index, (_, kind) in enumerate(plans):
        if kind == "date":
            columns[index] = to_datetimes(np.asarray(columns[index]))
    # pandas stores its rows' numbers last, where they would be taken for the target.
    notes = []
    while len(names) > 1 and _ROW_NUMBERS.fullmatch(names[-1]):
        notes.append(f"Passed over {names.pop()}, the index that pandas stored.")
        del columns[-1], kinds[-1]
    return Cells(names, columns, kinds, lambda row: f"Row {row + 1}", notes=notes)


def _written_names(database: Database, path: Path) -> list[str]:
    """`read_parquet` would rename one of two columns that differ only in case."""
    query = f"SELECT name, coalesce(num_children, 0) FROM parquet_schema({literal(path)})"
    names, nested = [], 0
    for name, children in database.connection.execute(query).fetchall()[1:]:
        if not nested:
            names.append(name)
        nested += children - bool(nested)
    return names


def _frame_fields(database: Database, path: Path) -> list[Any]:
    """Parquet has no categoricals or durations, so pandas and Polars note them in Arrow's terms."""
    import nanoarrow

    query = f"SELECT value FROM parquet_kv_metadata({literal(path)}) WHERE key = 'ARROW:schema'"
    for (note,) in database.connection.execute(query).fetchall():
        # It refuses a schema with a type that is newer than itself. The values are still sound.
        with suppress(RuntimeError):
            return list(nanoarrow.ArrayStream.from_readable(base64.b64decode(note)).schema.fields)
    return []


def _plan(column: str, sql_type: str, forced: Kind | None) -> tuple[str, Kind]:
    """The expression that reads a column, and what it gives: dates come as seconds."""
    spelling = f"{column}::VARCHAR"
    value: str
    kind: Kind
    if sql_type.endswith("int") or sql_type in (
        "integer",
        "uinteger",
        "float",
        "double",
        "decimal",
    ):
        value, kind = f"{column}::DOUBLE", "number"
        # A column of whole numbers with gaps is often stored as floats.
        spelling = rf"regexp_replace({spelling}, '\.0$', '')"
    elif sql_type == "date" or sql_type.startswith("timestamp"):
        value, kind = f"epoch({column})", "date"
    elif sql_type.startswith("time") or sql_type == "interval":
        value, kind = f"epoch({column}) / 3600", "number"
    else:
        value, kind = spelling, "text"
    if kind == "text" or forced not in (None, kind):
        return f"coalesce({spelling}, '')", "text"
    return f"coalesce({value}, 'nan'::DOUBLE)", kind
