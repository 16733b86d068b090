"""Reading a file of rows for a model that is already fitted."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from glassnet.arrays import Array
from glassnet.datasets import load_idx
from glassnet.formats.tables import read_table
from glassnet.network import Network
from glassnet.table import Kind, Table
from glassnet.tabular.encoding import find_column
from glassnet.tabular.features import as_text, quantity_of
from glassnet.tabular.frames import fold, label_of


def read_for_table_model(model: Any, path: Path, scores: bool = False, **reading: Any) -> Table:
    """Columns get the kinds that they had in training, and those with no names get its names."""
    file = model.training.get("file", {})
    everything = file.get("columns") or [*model.encoding.columns, *model.targets]
    reading["missing"] = [*file.get("missing", ()), *reading.get("missing", ())]
    kinds: dict[str, Kind] = dict.fromkeys(everything, "text") | model.encoding.kinds
    if scores and not len(model.classes):
        kinds |= dict.fromkeys(model.targets, "number")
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
            reading["header"] = False
            table = read_table(path, kinds=by_place, **reading)
            return replace(
                table, columns=dict(zip(names, table.columns.values(), strict=True)), has_names=True
            )
    raise ValueError(
        f"{path} has {len(table.columns)} columns and no header, but the model was trained on a "
        f"file of {len(everything)}; give them all, or all but the target"
    )


def examples_for_table_model(model: Any, path: Path, **reading: Any) -> tuple[Table, Array | None]:
    """The rows, with their targets if the file has them. Then rows that have none are left out."""
    table = read_for_table_model(model, path, scores=True, **reading)
    by_name = {fold(name): column for name, column in table.columns.items()}
    columns = [by_name[fold(name)] for name in model.targets if fold(name) in by_name]
    if len(columns) < len(model.targets):
        return table, None
    if len(model.classes):
        text = as_text(columns[0])
        classes = {fold(label_of(label)): label for label in model.classes.tolist()}
        labels = [
            classes.get(fold(s), classes.get(s.removesuffix(".0"), s)) for s in [*text.labels, ""]
        ]
        y = np.array(labels, object)[text.codes]
        known = np.flatnonzero(y != "")
    else:
        y = np.column_stack([quantity_of("the target", "value", column) for column in columns])
        known = np.flatnonzero(~np.isnan(y).any(axis=1))
    if 0 < len(known) < len(y):
        print(f"Left out {len(y) - len(known):,} rows that have no target.")
    return (table.take(known), y[known]) if len(known) else (table, None)


def examples_for_network(
    net: Network, path: Path, targets: list[str], **reading: Any
) -> tuple[Table | Array, Array | None]:
    if path.is_dir():
        return load_idx(path, "test")
    table = read_table(path, **reading)
    numbers_of(table, path)
    names = [find_column(table, name) for name in targets] or list(table.columns)[net.sizes[0] :]
    x = table.without(names)
    if len(x.columns) != net.sizes[0]:
        raise ValueError(
            f"{path} has {len(x.columns)} inputs, but the network takes {net.sizes[0]}"
        )
    return x, numbers_of(table.without(x.columns), path) if names else None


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
