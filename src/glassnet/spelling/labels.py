"""Columns of text, and when two labels are the same."""

import datetime
import unicodedata
from collections.abc import Iterable
from numbers import Number
from typing import Any

import numpy as np

from glassnet.table import Text


def encode(values: list[str]) -> Text:
    """The values as a column of text, with labels in order of first appearance."""
    codes = {label: code for code, label in enumerate(dict.fromkeys(values))}
    return Text(np.fromiter(map(codes.__getitem__, values), np.int32, len(values)), list(codes))


def relabel(column: Text, labels: Iterable[str]) -> Text:
    """The column under new labels, of which equal ones merge and empty ones become gaps."""
    merged = encode(["", *labels])
    return Text(merged.codes[column.codes + 1] - 1, merged.labels[1:])


def fold(text: str) -> str:
    """The same for spellings that differ only in letter case or spaces."""
    return " ".join(unicodedata.normalize("NFKC", text).split()).casefold()


def label_of(value: Any) -> str:
    """As text, with 3.0 the same as 3, and empty for a gap."""
    if isinstance(value, str):
        return value.strip()
    if isinstance(value, bytes):
        return value.decode(errors="replace").strip()
    if value is None or type(value).__name__ == "NAType" or value != value:
        return ""
    if isinstance(value, datetime.timedelta):
        return repr(value.total_seconds())
    return str(value).removesuffix(".0") if isinstance(value, Number) else str(value)


def quote(value: str) -> str:
    """A value as a message shows it: on one line, and short."""
    return repr(value if len(value) <= 60 else value[:59] + "…")
