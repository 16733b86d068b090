"""A table model's description as JSON, for the model file. docs/file-format.md specifies it."""

from dataclasses import asdict
from typing import Any

import numpy as np

from glassnet.arrays import Array
from glassnet.network import Network
from glassnet.tabular.encoding import Encoding
from glassnet.tabular.features import DATE_PARTS, Categories, Quantity
from glassnet.tabular.model import TableModel, count_outputs


def describe(model: TableModel) -> dict[str, Any]:
    def plain(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        return {
            key: value.tolist() if isinstance(value, np.ndarray) else value for key, value in pairs
        }

    if not all(isinstance(label, str | int | float) for label in model.classes.tolist()):
        raise ValueError("only classes that are text, numbers or booleans can be saved")
    names = ("offsets", "scales", "targets", "classes", "training")
    return plain([(name, getattr(model, name)) for name in names]) | asdict(
        model.encoding, dict_factory=plain
    )


def rebuild(networks: list[Network], saved: dict[str, Any]) -> TableModel:
    quantities = list(map(_quantity, saved["quantities"]))
    categories = [
        Categories(str(c["column"]), list(map(str, c["labels"])), *_numbers(c, "shares"))
        for c in saved["categories"]
    ]
    encoding = Encoding(
        list(map(str, saved["columns"])),
        quantities,
        categories,
        dict(saved["left_out"]),
        tuple(map(str, saved["conventions"])),
        tuple(map(str, saved["missing"])),
        bool(saved["has_names"]),
    )
    offsets, scales = _numbers(saved, "offsets", "scales")
    targets, classes = list(map(str, saved["targets"])), np.array(saved["classes"])
    outputs = count_outputs(len(classes), len(targets))
    if not (
        all(q.part in ("value", *DATE_PARTS) and (np.diff(q.knots) > 0).all() for q in quantities)
        and all(len(c.labels) == len(c.shares) for c in categories)
        and {q.column for q in quantities} | {c.column for c in categories} <= set(encoding.columns)
        and all(net.sizes == networks[0].sizes for net in networks)
        and (networks[0].sizes[0], networks[0].sizes[-1], len(scales))
        == (encoding.width, outputs, outputs)
    ):
        raise ValueError("its columns and its networks do not fit together")
    return TableModel(
        encoding, networks, offsets, scales, targets, classes, dict(saved["training"])
    )


def _quantity(saved: dict[str, Any]) -> Quantity:
    knots, heights = _numbers(saved, "knots", "heights")
    fill, flags_gaps = float(saved["fill"]), bool(saved["flags_gaps"])
    return Quantity(str(saved["column"]), saved["part"], knots, heights, fill, flags_gaps)


def _numbers(saved: dict[str, Any], *keys: str) -> list[Array]:
    """Lists of finite numbers, all of one length."""
    arrays = np.array([saved[key] for key in keys], np.float64)
    if arrays.ndim != 2 or not np.isfinite(arrays).all():
        raise ValueError(f"its {' and '.join(keys)} are not lists of finite numbers")
    return list(arrays)
