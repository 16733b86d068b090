"""Reading a file of rows for a model that is already fitted."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from glassnet.arrays import Array
from glassnet.formats.tables import read_table
from glassnet.table import Kind, Table
from glassnet.tabular.features import quantity_of


def read_for_table_model(model: Any, path: Path, **reading: Any) -> Table:
    """Columns get the kinds that they had in training, and those with no names get its names."""
    file = model.training.get("file", {})
    everything = file.get("columns") or [*model.encoding.columns, *model.targets]
    reading["missing"] = [*file.get("missing", ()), *reading.get("missing", ())]
    kinds: dict[str, Kind] = dict.fromkeys(everything, "text") | model.encoding.kinds
    named = {name: kind for name, kind in kinds.items() if not re.fullmatch(r"column\d+", name)}
    table = read_table(path, kinds=named, expected=everything, **reading)
    if table.has_names:
        return table
    layouts = [
        everything,
        [n for n in everything if n not in model.targets],
        model.encoding.columns,
    ]
    for names in layouts:
        if len(names) == len(table.columns):
            by_place = {
                place: kinds[name] for place, name in zip(table.columns, names, strict=True)
            }
            table = read_table(path, kinds=by_place, **reading | {"header": False})
            return replace(
                table, columns=dict(zip(names, table.columns.values(), strict=True)), has_names=True
            )
    raise ValueError(
        f"{path} has {len(table.columns)} columns and no header, but the model was trained on a "
        f"file of {len(everything)}; give them all, or all but the target"
    )


def numbers_of(table: Table, path: Path) -> Array:
    """(rows, columns), for a plain network, which takes neither text nor gaps."""
    x = np.column_stack([quantity_of(name, "value", c) for name, c in table.columns.items()])
    if not np.isfinite(x).all():
        row, column = np.argwhere(~np.isfinite(x))[0]
        name = list(table.columns)[column]
        raise ValueError(
            f"{path} has no number for {name!r} in row {row + 1}; a plain network needs one"
        )
    return x
