"""A sparse matrix in the form that the kernels read."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from glassnet.arrays import Array


@dataclass(frozen=True, eq=False)
class SparseRows:
    """Compressed rows: row i has entries `row_starts[i]` up to `row_starts[i + 1]`."""

    values: Array
    columns: Array
    row_starts: Array
    width: int
    is_thin: bool
    """Whether so few entries are stored that it pays to skip the zeros."""

    def __len__(self) -> int:
        return len(self.row_starts) - 1

    def __getitem__(self, rows: slice) -> SparseRows:
        return replace(self, row_starts=self.row_starts[rows.start : rows.stop + 1])

    def place_of(self, entry: int) -> tuple[int, int]:
        row = np.searchsorted(self.row_starts, entry, side="right") - 1
        return int(row), int(self.columns[entry])
