"""The two things that a value alone may not tell: its decimal mark, and day or month first.

A column is read both ways. It settles the matter if more of its values make sense one way;
otherwise the other columns do; otherwise the user must.
"""

from dataclasses import dataclass

import numpy as np

from glassnet.arrays import Array


@dataclass(frozen=True)
class Readings:
    """The values of a column's labels under each convention, NaN where a label does not fit."""

    values: dict[str, Array]

    @property
    def best(self) -> list[str]:
        """The conventions under which the most labels fit."""
        misfits = {name: np.isnan(values).sum() for name, values in self.values.items()}
        return [name for name, count in misfits.items() if count == min(misfits.values())]

    @property
    def fits(self) -> Array:
        """Which labels fit some convention."""
        return np.asarray(~np.isnan(list(self.values.values())).all(axis=0))

    @property
    def proven(self) -> set[str]:
        """The convention that this column shows the file to follow, if any."""
        return set(self.best) if len(self.best) == 1 else set()

    @property
    def doubtful(self) -> Array:
        """Which labels have a value that depends on a convention that the column leaves open."""
        first, last = self.values[self.best[0]], self.values[self.best[-1]]
        return np.asarray((first != last) & ~np.isnan(first) & ~np.isnan(last))

    def settle(self, proven_elsewhere: set[str]) -> str | None:
        """The convention to read this column by, or None if that is ambiguous."""
        if not self.doubtful.any():
            return self.best[0]
        candidates = proven_elsewhere.intersection(self.best)
        return candidates.pop() if len(candidates) == 1 else None
