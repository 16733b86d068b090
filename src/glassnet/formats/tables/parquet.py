"""Reading Parquet, whose columns come with names and types."""

import shutil
from pathlib import Path

import numpy as np

from glassnet.formats.tables.database import Database, literal
from glassnet.formats.tables.limits import check_width
from glassnet.formats.tables.names import forced_kinds
from glassnet.formats.tables.options import Options
from glassnet.spelling.cells import Cells
from glassnet.spelling.dates import to_datetimes
from glassnet.table import Kind


def read_parquet(path: Path, options: Options, database: Database) -> Cells:
    import duckdb

    copy = shutil.copyfile(path, database.folder / "table.parquet")
    source = f"read_parquet({literal(copy)}, hive_partitioning=false)"
    try:
        names = _written_names(database, copy)
        types = [column_type.id for column_type in database.connection.sql(f"FROM {source}").types]
        check_width(len(names))
        kinds = forced_kinds(names, options)
        plans = [_plan(f"#{i + 1}", types[i], kind) for i, kind in enumerate(kinds)]
        columns = database.select([expression for expression, _ in plans], source)
    except duckdb.Error:
        raise ValueError(f"{path.name} is damaged, or is not a Parquet file.") from None
    for index, (_, kind) in enumerate(plans):
        if kind == "date":
            columns[index] = to_datetimes(np.asarray(columns[index]))
    return Cells(names, columns, kinds, lambda row: f"Row {row + 1}")


def _written_names(database: Database, path: Path) -> list[str]:
    """`read_parquet` would rename one of two columns that differ only in case."""
    query = f"SELECT name, coalesce(num_children, 0) FROM parquet_schema({literal(path)})"
    names, nested = [], 0
    for name, children in database.connection.execute(query).fetchall()[1:]:
        if not nested:
            names.append(name)
        nested += children - bool(nested)
    return names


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
