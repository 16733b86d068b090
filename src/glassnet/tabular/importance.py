"""Which columns a model relies on."""

import numpy as np

from glassnet.arrays import Array
from glassnet.tabular.encoding import Rows
from glassnet.tabular.model import TableModel
from glassnet.tabular.scores import loss_of

MOST_ROWS = 5000


def permutation_importance(
    model: TableModel, rows: Rows, y: Array, repeats: int, most_rows: int = MOST_ROWS
) -> dict[str, float]:
    """On a sample of the rows, if there are many."""
    encoding, rng = model.encoding, np.random.default_rng(0)
    if len(y) != len(rows.codes) or not len(y):
        raise ValueError(f"X has {len(rows.codes)} rows and y {len(y)}; each row needs a target")
    if len(model.classes) and not np.isin(y, model.classes).any():
        raise ValueError(f"y has none of the model's classes, {model.classes}")
    sample = rng.permutation(len(y))[:most_rows]
    rows, y = rows.take(sample), y[sample]
    usual, rises = loss_of(model.classes, model.outputs(rows), y), {}
    for name in encoding.kinds:
        in_positions = np.array([q.column == name for q in encoding.quantities] * 3, bool)
        in_codes = np.array([c.column == name for c in encoding.categories], bool)
        losses = []
        for _ in range(repeats):
            other = rows.take(rng.permutation(len(y)))
            positions = np.where(in_positions, other.positions, rows.positions)
            shuffled = Rows(positions, np.where(in_codes, other.codes, rows.codes))
            losses.append(loss_of(model.classes, model.outputs(shuffled), y))
        rises[name] = float(np.mean(losses)) - usual
    return dict(sorted(rises.items(), key=lambda item: -item[1]))
