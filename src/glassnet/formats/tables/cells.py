"""A file's cells, after they are read and before they are understood."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

import numpy as np

from glassnet.table import Column, Kind, Text


@dataclass
class Cells:
    names: list[str]
    """As in the header, and "" where a column has no name."""
    columns: list[Column]
    """Numbers and dates where the source is sure of them, and spellings elsewhere."""
    kinds: list[Kind | None]
    """The kind that the caller demands of each column."""
    place: Callable[[int], str]
    """Where the user will find a row, such as "Line 7". It may have to read the file again."""
    has_names: bool = True
    notes: list[str] = field(default_factory=list)
    decimal_marks: set[str] = field(default_factory=set)
    """The decimal marks seen in the columns that are already numbers."""
    trusts_points: bool = True
    """Whether 1.234 may be taken for a fraction when nothing in the file tells."""

    @property
    def rows(self) -> int:
        return len(self.columns[0])


def encode(values: list[str]) -> Text:
    """The values as a column of text, with labels in order of first appearance."""
    codes = {label: code for code, label in enumerate(dict.fromkeys(values))}
    return Text(np.fromiter(map(codes.__getitem__, values), np.int32, len(values)), list(codes))


def relabel(column: Text, labels: Iterable[str]) -> Text:
    """The column under new labels, of which equal ones merge and empty ones become gaps."""
    merged = encode(["", *labels])
    return Text(merged.codes[column.codes + 1] - 1, merged.labels[1:])


def quote(value: str) -> str:
    """A value as a message shows it: on one line, and short."""
    return repr(value if len(value) <= 60 else value[:59] + "…")


def has_value(column: Column, row: int) -> bool:
    return bool(column.codes[row] >= 0 if isinstance(column, Text) else ~np.isnan(column[row]))
