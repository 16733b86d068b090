"""Whether a column of spellings holds numbers, dates, times of day or text."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from glassnet.spelling.cells import Hints
from glassnet.spelling.conventions import Readings
from glassnet.spelling.dates import parse_dates, parse_hours
from glassnet.spelling.gaps import without_usual_marks
from glassnet.spelling.numbers import MARKS, parse_numbers
from glassnet.table import Kind, Text

Form = Literal["number", "date", "time"]

DAY_FIRST, MONTH_FIRST = "day first", "month first"
_FORMS: dict[Kind | None, tuple[Form, ...]] = {
    None: ("number", "date", "time"),
    "number": ("number", "time"),
    "date": ("date",),
    "text": (),
}
_LABELS_TO_TRY = 1000


@dataclass(frozen=True)
class Guess:
    form: Form
    column: Text
    """The spellings, with the usual marks as gaps."""
    readings: Readings


def guess_form(column: Text, kind: Kind | None, hints: Hints) -> Guess | None:
    """The form that most of the column has, or None for text. Some cells may not fit it."""
    column, spellings = without_usual_marks(column), column.labels
    if kind is None and not column.labels and "none" in map(str.lower, spellings):
        return None  # With no number beside it, "None" is an answer.
    counts = np.bincount(column.codes + 1, minlength=len(column.labels) + 1)[1:]
    # Labels from all through the column spare a million names from being tried as dates.
    sample = column.labels[:: max(1, len(counts) // _LABELS_TO_TRY)]
    best, best_rows = None, -1
    for form in _FORMS[kind]:
        if kind is None and sample and not _read(sample, form, None).fits.any():
            continue
        guess = Guess(form, column, _read(column.labels, form, hints))
        fits = guess.readings.fits
        if fits.all():
            return guess
        if kind is None:  # A value that defies --decimal or --day-first is an error, not a word.
            fits = _read(column.labels, form, None).fits if _is_narrowed(hints) else fits
        rows = counts[fits].sum()
        # A column can be mostly "unknown" and still be one of measurements.
        is_mostly = 2 * rows >= counts.sum() or fits.sum() >= 4 * (~fits).sum()
        if (kind or is_mostly) and rows > best_rows:
            best, best_rows = guess, rows
    return best


def _is_narrowed(hints: Hints) -> bool:
    return hints.decimal is not None or hints.day_first is not None


def _read(labels: list[str], form: Form, hints: Hints | None) -> Readings:
    """The labels under every convention that the hints allow."""
    if form == "time":
        return Readings({"hours": parse_hours(labels)})
    if form == "number":
        marks = [hints.decimal] if hints and hints.decimal else MARKS
        return Readings({mark: parse_numbers(labels, mark) for mark in marks})
    orders = [hints.day_first] if hints and hints.day_first is not None else [True, False]
    return Readings({DAY_FIRST if x else MONTH_FIRST: parse_dates(labels, x) for x in orders})
