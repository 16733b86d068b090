"""A table in memory: what files and data frames are read into, and what table models read."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

from glassnet.arrays import Array

MAX_COLUMNS = 10_000

Kind: TypeAlias = Literal["number", "date", "text"]


@dataclass(frozen=True, eq=False)
class Text:
    """A column of text. Row i holds `labels[codes[i]]`, or a gap where the code is −1."""

    codes: Array
    labels: list[str]

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Array | slice) -> Text:
        return Text(self.codes[rows], self.labels)


Column: TypeAlias = Array | Text
"""Floats with NaN for gaps, datetime64 with NaT for gaps, or text."""


def kind_of(column: Column) -> Kind:
    if isinstance(column, Text):
        return "text"
    return "date" if column.dtype.kind == "M" else "number"


@dataclass(frozen=True, eq=False)
class Table:
    columns: dict[str, Column]
    rows: int
    has_names: bool = True
    """False if the columns had no names and were given "column1", "column2" and so on."""
    notes: tuple[str, ...] = ()
    """What the reader decided that the user should know, a short line each."""
    conventions: tuple[str, ...] = ()
    """Those that its spellings follow, of ".", ",", "day first" and "month first"."""

    def __len__(self) -> int:
        return self.rows

    @property
    def shape(self) -> tuple[int, int]:
        return self.rows, len(self.columns)

    def __getitem__(self, key: Array | tuple[Array, ...]) -> Table:
        """With `shape`, this lets scikit-learn split a table by rows."""
        return self.take(key[0] if isinstance(key, tuple) else key)

    def take(self, rows: Array) -> Table:
        """The rows with these indices."""
        return replace(self, columns={n: c[rows] for n, c in self.columns.items()}, rows=len(rows))

    def without(self, names: Iterable[str]) -> Table:
        unwanted = set(names)
        return replace(self, columns={n: c for n, c in self.columns.items() if n not in unwanted})
