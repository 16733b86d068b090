"""From a file's cells to a table: every column gets its kind and its values."""

import re
import unicodedata
from dataclasses import dataclass

import numpy as np

from glassnet.arrays import Array
from glassnet.formats.tables.cells import Cells, has_value, quote, relabel
from glassnet.formats.tables.dates import to_datetimes
from glassnet.formats.tables.gaps import as_categories, numeric_marks, without_marks
from glassnet.formats.tables.guessing import DAY_FIRST, Guess, guess_form
from glassnet.formats.tables.names import fold, unique_names
from glassnet.formats.tables.numbers import MARKS, parse_number, shared_unit
from glassnet.formats.tables.options import Options
from glassnet.formats.tables.totals import refuse_labelled_footer, refuse_sums
from glassnet.table import Column, Table, Text

_DOTTED_DATE = re.compile(r"\d\d?\. ?\d\d?\. ?\d{4}")
_NOUNS = {"number": "a number", "date": "a date", "time": "a time of day"}


def build_table(cells: Cells, options: Options) -> Table:
    if not cells.rows:
        raise ValueError("The table has no rows.")
    names = unique_names(cells.names)
    guesses = {}
    for index, column in enumerate(cells.columns):
        if isinstance(column, Text):
            cells.columns[index] = column = without_marks(column, options.missing)
            if guess := guess_form(column, cells.kinds[index], options):
                guesses[index] = guess
    refuse_labelled_footer(cells, names)

    proven = cells.decimal_marks.union(*(guess.readings.proven for guess in guesses.values()))
    expected = set(map(fold, options.expected))
    columns: dict[str, Column] = {}
    for index, (name, column) in enumerate(zip(names, cells.columns, strict=True)):
        is_wanted = cells.kinds[index] is not None or fold(name) in expected
        reader = _ColumnReader(cells, options, name, cells.kinds[index] is not None)
        try:
            values = reader.read(column, guesses.get(index), proven)
        except ValueError:
            # A column that the model will not look at must not stop a prediction.
            if is_wanted or not (expected and cells.has_names and isinstance(column, Text)):
                raise
            values = column
        written = cells.names[index].strip()
        if written or is_wanted or isinstance(values, Text) or not np.isnan(values).all():
            columns[name] = values
            if cells.has_names and fold(name) != fold(written):
                problem = f"repeats the name {quote(written)}" if written else "has no name"
                cells.notes.append(f"Column {index + 1} {problem}, so it is {quote(name)}.")
    if not columns:
        raise ValueError("The table has no values.")
    refuse_sums(cells, list(columns.values()))
    if len(columns) > 1 and not any(has_value(column, 0) for column in columns.values()):
        cells.notes.append(f"{cells.place(0)} has only gaps; if it is a row of units, delete it.")
    if "," in proven and not options.decimal:
        cells.notes.append("Read commas in numbers as decimal marks.")
    return Table(columns, cells.rows, cells.has_names, tuple(cells.notes))


@dataclass(frozen=True)
class _ColumnReader:
    cells: Cells
    options: Options
    name: str
    is_forced: bool

    def read(self, column: Column, guess: Guess | None, proven: set[str]) -> Column:
        if guess:
            values = self._values(guess, proven)
            if guess.form == "date":
                return to_datetimes(values)
            return self._numbers(values) if guess.form == "number" else values
        if isinstance(column, Text):
            return self._text(column)
        return self._numbers(column) if column.dtype.kind == "f" else column

    def _numbers(self, values: Array) -> Array:
        if marks := numeric_marks(self.options.missing):
            values[np.isin(values, marks)] = np.nan
        if (infinite := np.isinf(values)).any():
            row = int(infinite.argmax())
            raise ValueError(
                f"{self.cells.place(row)}, column {quote(self.name)}: {values[row]} is not a "
                f"finite number. If it marks a gap, use --missing={values[row]}."
            )
        return values

    def _text(self, column: Text) -> Text:
        labels = [unicodedata.normalize("NFC", label) for label in column.labels]
        if marks := numeric_marks(self.options.missing):
            labels = ["" if any(parse_number(x, m) in marks for m in MARKS) else x for x in labels]
        text = as_categories(relabel(column, labels))
        if "NA" in text.labels:
            self._note("keeps 'NA' as a category; --missing NA makes it a gap")
        if not self.is_forced and (unit := shared_unit(text.labels[:1000])):
            self._note(f"is text, because {quote(unit)} follows its numbers")
        return text

    def _values(self, guess: Guess, proven: set[str]) -> Array:
        convention = guess.readings.settle(proven) or self._assume(guess, proven)
        values = guess.readings.values[convention]
        if np.isnan(values).any():
            self._refuse_misfit(guess, convention)
        if guess.form == "time":
            self._note("holds times, read as hours")
        elif guess.form == "date" and self.options.day_first is None:
            if guess.readings.proven or guess.readings.doubtful.any():
                self._note(f"holds dates, read {convention}")
        elif guess.readings.doubtful.any():
            where = int(guess.readings.doubtful.argmax())
            self._note(f"has {quote(guess.column.labels[where])}, read as {values[where]:g}")
        elif any(label.endswith("%") for label in guess.column.labels):
            self._note("holds percentages, read as fractions of 1")
        return np.append(values, np.nan)[guess.column.codes]

    def _assume(self, guess: Guess, proven: set[str]) -> str:
        """The convention to follow where the file proves none, if custom leaves no doubt."""
        doubtful = guess.readings.doubtful
        label = guess.column.labels[int(doubtful.argmax())]
        if guess.form == "date":
            if _DOTTED_DATE.match(label):
                return DAY_FIRST
            fix = "could be day first or month first. Use --day-first or --month-first."
        else:
            if "," not in label and "," not in proven and self.cells.trusts_points:
                return "."
            fix = "could be a fraction or thousands. Use --decimal '.' or --decimal ','."
        raise ValueError(f"{self._cell(guess.column, doubtful)} {fix}")

    def _refuse_misfit(self, guess: Guess, convention: str) -> None:
        misfits = np.isnan(guess.readings.values[convention])
        code = int(misfits.argmax())
        start = f"{self._cell(guess.column, misfits)} is not {_NOUNS[guess.form]}"
        if len(guess.readings.values) == 1 and guess.form != "time":
            start += f" with --decimal {convention}" if convention in MARKS else f" {convention}"
        if guess.readings.fits[code]:
            raise ValueError(f"{start} in the style of the rest of its column. Use one style.")
        fixes = [f"If it marks a gap, use --missing {quote(guess.column.labels[code])}"]
        if not self.is_forced:
            fixes.append(f"if the column is categories, --text {quote(self.name)}")
            if guess.column.codes[0] == code and self.cells.has_names:
                fixes.append("if the row holds units or more headings, delete it")
        raise ValueError(f"{start}.\n{'; '.join(fixes)}.")

    def _cell(self, column: Text, chosen: Array) -> str:
        """The place and the value of the first cell with the first of the chosen labels."""
        code = int(chosen.argmax())
        place = self.cells.place(int((column.codes == code).argmax()))
        return f"{place}, column {quote(self.name)}: {quote(column.labels[code])}"

    def _note(self, predicate: str) -> None:
        self.cells.notes.append(f"Column {quote(self.name)} {predicate}.")
