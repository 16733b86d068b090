"""Rows that sum up or annotate the table. They are named in an error, and never dropped."""

import re
from collections.abc import Sequence

import numpy as np

from glassnet.spelling.cells import Cells, has_value
from glassnet.spelling.labels import quote
from glassnet.table import Column, Text

_TOTAL = re.compile(
    r"(?:grand |sub-?)?(?:totals?|totale|totaal|sum|summe|gesamt|合計|合计|итого)(?: ?\(.*\))?:?",
    re.IGNORECASE,
)
_FOOTER_ROWS = 5


def refuse_labelled_footer(cells: Cells, names: Sequence[str]) -> None:
    """Refuse a last row that says "Total", or that holds a remark and nothing else."""
    if cells.rows < 3 or len(names) < 2:
        return
    for row in range(max(2, cells.rows - _FOOTER_ROWS), cells.rows):
        filled = [i for i, column in enumerate(cells.columns) if has_value(column, row)]
        for index in filled[:1]:
            column = cells.columns[index]
            if not isinstance(column, Text) or cells.kinds[index] == "text":
                continue
            label = column.labels[column.codes[row]]
            is_alone = len(filled) == 1 and len(names) > 2 and row == cells.rows - 1
            is_remark = is_alone and re.search(r"[^\W\d][:.]? \w", label)
            is_unique = np.count_nonzero(column.codes == column.codes[row]) == 1
            if is_unique and (is_remark or _TOTAL.fullmatch(label)):
                raise ValueError(
                    f"{cells.place(row)} starts with {quote(label)}, like a total or a footnote. "
                    f"Delete it, or if it is data use --text {quote(names[index])}."
                )


def refuse_sums(cells: Cells, columns: Sequence[Column]) -> None:
    """Refuse a last row whose numbers are the sums of those above."""
    sums = others = 0
    for column in columns:
        if not isinstance(column, Text) and column.dtype.kind == "f" and has_value(column, -1):
            above = column[:-1]
            # Among a few small counts, one can equal the sum of the others by chance.
            is_telling = np.count_nonzero(np.nan_to_num(above)) >= 4
            is_telling &= abs(column[-1]) > 2 * np.nanmax(np.abs(above), initial=0)
            is_sum = is_telling and np.isclose(np.nansum(above), column[-1], rtol=1e-4, atol=0)
            sums, others = sums + bool(is_sum), others + (not is_sum)
    has_gap = not all(has_value(column, -1) for column in columns)
    if sums >= max(2, others) or (sums and has_gap and not others):
        raise ValueError(
            f"{cells.place(cells.rows - 1)} holds the sums of the rows above it. Delete that row."
        )
