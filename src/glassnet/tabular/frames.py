"""Data frames and arrays as tables."""

import datetime
import re
import unicodedata
from collections.abc import Mapping
from numbers import Number
from typing import Any

import narwhals as nw
import numpy as np

from glassnet.arrays import Array
from glassnet.table import MAX_COLUMNS, Column, Kind, Table, Text

_GAP_MARKS = {"", "?", "na", "n/a", "nan", "null", "none"}
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d[\d:.]*)?")


def as_table(
    data: Any, kinds: Mapping[str, Kind] | None = None, others: Kind | None = None
) -> Table:
    """Text that is all numbers or ISO dates becomes those, unless `kinds` says that it is text.

    `others` is the kind of the named columns that `kinds` does not list.
    """
    if isinstance(data, Table):
        return data
    frame = nw.from_native(data, eager_only=True, pass_through=True)
    if isinstance(frame, nw.DataFrame):
        has_names = any(isinstance(name, str) for name in frame.columns)
        sources, rows = list(frame.iter_columns()), len(frame)
    else:
        array, has_names = _as_array(data), False
        sources, rows = list(array.T), len(array)
    if len(sources) > MAX_COLUMNS:
        raise ValueError(f"X has {len(sources):,} columns; the limit is {MAX_COLUMNS:,}")
    names = [str(s.name) if has_names else f"column{i + 1}" for i, s in enumerate(sources)]
    if len(set(names)) < len(names):
        raise ValueError(f"X has two columns named {max(names, key=names.count)!r}")
    kinds = {fold(name): kind for name, kind in (kinds or {}).items()}
    pairs = zip(names, sources, strict=True)
    return Table(
        {n: as_column(n, s, kinds.get(fold(n), others if has_names else None)) for n, s in pairs},
        rows,
        has_names,
    )


def _as_array(data: Any) -> Array:
    if hasattr(data, "tocsr"):
        raise TypeError("a table model takes dense data; for sparse input use an MLP")
    array = np.asarray(data)
    if array.dtype.kind in "US" and not isinstance(data, np.ndarray):
        array = np.array(data, object)  # Or the numbers and gaps in a list would turn to text.
    if array.ndim != 2:
        raise ValueError(
            f"X has shape {array.shape}, but it must be (rows, columns). Reshape your data, with "
            "X.reshape(-1, 1) for one column or X.reshape(1, -1) for one row."
        )
    if not array.shape[1]:
        raise ValueError(
            f"X has 0 feature(s) (shape={array.shape}) while a minimum of 1 is required."
        )
    return array


def as_column(name: str, source: Any, kind: Kind | None = None) -> Column:
    if isinstance(source, nw.Series):
        dtype = source.dtype
        if dtype.is_numeric():
            source = source.to_numpy() if dtype.is_float() else source.cast(nw.Float64).to_numpy()
        elif dtype == nw.Datetime:
            source = source.dt.replace_time_zone(
                None
            ).to_numpy()  # Local time is what has a rhythm.
        elif dtype in (nw.Date, nw.Duration):
            source = source.to_numpy()
        else:
            is_declared = dtype in (nw.Categorical, nw.Enum)
            return _from_objects(name, source.to_list(), kind or ("text" if is_declared else None))
    match source.dtype.kind:
        case "f" if source.dtype.itemsize >= 4:
            return np.asarray(source)
        case "f" | "i" | "u":
            return np.asarray(source, np.float64)
        case "M":
            return np.asarray(source, "datetime64[s]")
        case "m":
            return np.asarray(source / np.timedelta64(1, "s"))
        case "c":
            raise ValueError(f"Complex data not supported, in column {name!r}")
    return _from_objects(name, source.tolist(), kind)


def _from_objects(name: str, cells: list[Any], kind: Kind | None) -> Column:
    """Each distinct value is looked at once."""
    index: dict[Any, int] = {}
    try:
        codes = np.fromiter((index.setdefault(c, len(index)) for c in cells), np.int32, len(cells))
    except TypeError as error:
        raise TypeError(
            f"in column {name!r}, each argument must be a string or a number: {error}"
        ) from None
    labels = [label_of(value) for value in index]
    is_gap = np.array([label.casefold() in _GAP_MARKS for label in labels], bool)
    present = [label for label, gap in zip(labels, is_gap, strict=True) if not gap]
    if kind != "text":
        if present and all(map(_ISO_DATE.fullmatch, present)):
            return np.array(np.where(is_gap, "NaT", labels), "datetime64[us]").astype("M8[s]")[
                codes
            ]
        numbers = np.array(
            [np.nan if gap else _number(s) for s, gap in zip(labels, is_gap, strict=True)]
        )
        is_word = np.isnan(numbers) & ~is_gap
        if not is_word.any():
            return numbers[codes]
        if is_word[codes].sum() <= 0.1 * (~is_gap[codes]).sum() and len(present) > 20:
            raise ValueError(
                f"column {name!r} is mostly numbers, but it also has {labels[is_word.argmax()]!r}; "
                "replace that with a gap, or give the column a categorical type"
            )
    return Text(np.where(np.array(labels, str) == "", -1, np.arange(len(labels)))[codes], labels)


def _number(label: str) -> float:
    try:
        return np.nan if "_" in label else float(label)
    except ValueError:
        return np.nan


def label_of(value: Any) -> str:
    """As text, with 3.0 the same as 3, and empty for a gap."""
    if isinstance(value, str):
        return value.strip()
    if isinstance(value, bytes):
        return value.decode(errors="replace").strip()
    if value is None or type(value).__name__ == "NAType" or value != value:
        return ""
    if isinstance(value, datetime.datetime):
        return value.replace(tzinfo=None).isoformat()
    if isinstance(value, datetime.time):
        return repr(value.hour + value.minute / 60 + value.second / 3600)
    return str(value).removesuffix(".0") if isinstance(value, Number) else str(value)


def fold(text: str) -> str:
    """The same for spellings that differ only in letter case or spaces."""
    return " ".join(unicodedata.normalize("NFKC", text).split()).casefold()
