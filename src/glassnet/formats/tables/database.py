"""DuckDB, set up to read one private folder and nothing else."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import numpy as np

from glassnet.spelling.labels import encode
from glassnet.table import Column

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

_CELLS_A_FETCH = 1_000_000


def literal(text: object) -> str:
    return "'" + str(text).replace("'", "''") + "'"


@dataclass(frozen=True)
class Database:
    """Sources put a copy of the file in `folder`, so no name of the user's reaches a query."""

    connection: DuckDBPyConnection
    folder: Path

    def select(self, expressions: Sequence[str], source: str) -> list[Column]:
        """A column for each expression, none of which may be NULL."""
        run = self.connection.execute
        named = ", ".join(f"{expression} AS v{i}" for i, expression in enumerate(expressions))
        ((rows,),) = run(f"CREATE TABLE selected AS SELECT {named} FROM {source}").fetchall()
        # Fetched text is a Python string a cell, so a long table comes a few columns at a time.
        step = max(1, _CELLS_A_FETCH // max(1, rows))
        columns: list[Column] = []
        for start in range(0, len(expressions), step):
            names = ", ".join(f"v{i}" for i in range(start, min(start + step, len(expressions))))
            for values in run(f"SELECT {names} FROM selected").fetchnumpy().values():
                array = np.asarray(values)
                columns.append(encode(array.tolist()) if array.dtype == object else array)
        run("DROP TABLE selected")
        return columns


@contextmanager
def open_database() -> Iterator[Database]:
    import duckdb

    with TemporaryDirectory(prefix="glassnet-") as folder:
        settings = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
        with duckdb.connect(config={**settings, "temp_directory": folder}) as connection:
            connection.execute(
                f"SET enable_progress_bar = false; SET allowed_directories = [{literal(folder)}];"
                "SET enable_external_access = false;"
                # These queries leave nothing to optimise, and trying takes minutes on wide tables.
                "PRAGMA disable_optimizer"
            )
            yield Database(connection, Path(folder))
