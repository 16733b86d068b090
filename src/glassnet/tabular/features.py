"""What a model takes from one column: quantities, which it can bend at knots, or categories."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from glassnet.arrays import Array
from glassnet.table import Column, Text, kind_of
from glassnet.tabular.frames import fold, label_of

MAX_CATEGORIES = 100_000

_DAY = 86_400
# Each quantity that a date gives, from its seconds since 1970: (seconds / unit + shift) mod period.
DATE_PARTS = {
    "day": (_DAY, 0, None),
    "hour": (3600, 0, 24),
    "weekday": (_DAY, 3, 7),
    "season": (_DAY, 0, 365.2425),
}
_ID_NAME = re.compile(
    r"(.*[\W_])?(id|uuid|key|index|no|nr|number|serial|row(names?)?)\.?|unnamed.*", re.I
)


@dataclass(frozen=True, eq=False)
class Quantity:
    """A number, or one part of a date. The model is straight between knots, and flat beyond."""

    column: str
    part: str
    """"value", or a key of DATE_PARTS."""
    knots: Array
    heights: Array
    """At each knot, the value standardised and softly clipped."""
    fill: float
    """The median, which stands in for a gap."""
    flags_gaps: bool

    def values(self, column: Column) -> Array:
        return quantity_of(self.column, self.part, column)


@dataclass(frozen=True, eq=False)
class Categories:
    """Text. Any label that is not listed stands for the average of those that are."""

    column: str
    labels: list[str]
    """In their commonest spelling. A gap is the empty label."""
    shares: Array

    @cached_property
    def _index(self) -> dict[str, int]:
        index = {fold(label): i for i, label in enumerate(self.labels)}
        if "" in index:
            index.setdefault("na", index[""])  # A reader cannot tell it from a label in one row.
        if set(index) <= {"na", "true", "false", ""}:
            index |= {
                n: index[word] for n, word in [("1", "true"), ("0", "false")] if word in index
            }
        return index

    def codes(self, column: Column) -> Array:
        """Each row's place in `labels`, or −1."""
        text = as_text(column)
        places = [self._index.get(fold(label), -1) for label in [*text.labels, ""]]
        return np.asarray(np.array(places, np.int32)[text.codes])


def as_text(column: Column) -> Text:
    if isinstance(column, Text):
        return column
    values, codes = np.unique(column, return_inverse=True)
    return Text(codes, [label_of(value) for value in values.tolist()])


def merged(text: Text) -> tuple[list[str], Array]:
    """The distinct labels, whatever their case and spaces, and each row's. A gap's is empty."""
    spellings = [*text.labels, ""]
    counts = np.bincount(text.codes % len(spellings), minlength=len(spellings))
    labels: dict[str, str] = {}
    for i in sorted(np.flatnonzero(counts), key=lambda i: (-counts[i], spellings[i])):
        labels.setdefault(fold(spellings[i]), spellings[i])
    index = {key: place for place, key in enumerate(sorted(labels))}
    places = np.array([index.get(fold(spelling), 0) for spelling in spellings], np.int32)
    return [labels[key] for key in index], places[text.codes]


def quantity_of(name: str, part: str, column: Column) -> Array:
    """float64, with NaN for gaps."""
    needed = "number" if part == "value" else "date"
    if isinstance(column, Text) or kind_of(column) != needed:
        text = as_text(column)
        found = next(
            (text.labels[c] for c in np.unique(text.codes) if c >= 0 and text.labels[c]), None
        )
        if found is not None:
            raise ValueError(f"column {name!r} must hold {needed}s, but it has {found!r}")
        return np.full(len(column), np.nan)
    if part == "value":
        return np.asarray(column, np.float64)
    unit, shift, period = DATE_PARTS[part]
    values = (column - np.datetime64(0, "s")) / np.timedelta64(unit, "s") + shift
    return np.asarray(values if period is None else values % period)


def date_parts(column: Array) -> list[str]:
    """Those rhythms that the dates span twice or more."""
    days = quantity_of("", "day", column)
    span = np.nanmax(days) - np.nanmin(days)
    return [
        p
        for p, (unit, _, period) in DATE_PARTS.items()
        if span * _DAY >= 1.5 * unit * (period or 0)
    ]


def reason_to_leave_out(name: str, column: Column) -> str | None:
    if isinstance(column, Text):
        labels, codes = merged(column)
        present = [label for label in labels if label]
        rows = len(codes) - (np.count_nonzero(codes == 0) if len(present) < len(labels) else 0)
        if len(labels) < 2:
            return "constant" if present else "empty"
        if len(present) > max(20, rows / 2):
            words = np.mean([len(label.split()) for label in present[:: 1 + len(present) // 1000]])
            return "free text" if words > 3 else "an identifier"
        if len(present) > MAX_CATEGORIES:
            raise ValueError(
                f"column {name!r} has {len(present):,} categories; the limit is "
                f"{MAX_CATEGORIES:,}, so drop it or group them"
            )
        return None
    values = quantity_of(name, "value" if kind_of(column) == "number" else "day", column)
    finite = values[np.isfinite(values)]
    if not len(finite):
        return "empty"
    if finite.min() == finite.max() and not np.isnan(values).any():
        return "constant"
    # Distinct whole numbers may well be years or prices, so the name must say so too.
    is_named_id = _ID_NAME.fullmatch(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).strip())
    is_whole = len(values) > 20 and (finite == np.floor(finite)).all()
    return (
        "an identifier"
        if is_named_id and is_whole and len(np.unique(finite)) == len(values)
        else None
    )


def learn_quantity(name: str, part: str, column: Column, ramps: int) -> Quantity:
    values = quantity_of(name, part, column)
    finite = np.sort(values[np.isfinite(values)])
    knots, counts = np.unique(finite, return_counts=True)
    if len(knots) > ramps + 1:
        # Between the quantiles of the rows and of the distinct values, so that one very common
        # value, such as 0, does not take all the knots.
        ranks = np.cumsum(np.sqrt(counts)) - np.sqrt(counts) / 2
        wanted = np.linspace(ranks[0], ranks[-1], ramps + 1)
        knots = knots[
            np.unique(np.interp(wanted, ranks, np.arange(len(ranks))).round().astype(int))
        ]
    size = np.abs(knots).max() or 1  # So that no square overflows.
    z = (knots / size - (finite / size).mean()) / ((finite / size).std() or 1)
    median = float(finite[len(finite) // 2])
    return Quantity(
        name, part, knots, z / np.sqrt(1 + (z / 4) ** 2), median, bool(np.isnan(values).any())
    )


def learn_categories(name: str, column: Text, most: int) -> Categories:
    labels, codes = merged(column)
    counts = np.bincount(codes)
    kept = np.sort(np.argsort(-counts, kind="stable")[:most])
    if len(labels) > 20:
        kept = kept[counts[kept] > 1]  # One row teaches nothing about a label.
    return Categories(name, [labels[i] for i in kept], counts[kept] / counts[kept].sum())
