"""A table model's encoding as ONNX nodes. Each column is an input of its own name, (batch,)."""

import numpy as np
from onnx import TensorProto, helper

from glassnet.formats.onnx_graph import Graph
from glassnet.formats.table_front import curve_of, spellings
from glassnet.tabular.encoding import Encoding
from glassnet.tabular.features import Categories, Quantity


def encode(graph: Graph, encoding: Encoding) -> str:
    """Add the inputs, and return the value that the dense layers take."""
    if not encoding.kinds:
        raise ValueError("the model uses none of its columns, so there is nothing to export")
    if "" in encoding.kinds:
        raise ValueError("an ONNX input needs a name, and one column has none; name it or drop it")
    graph.reserve(encoding.kinds)
    for name, kind in encoding.kinds.items():
        element = TensorProto.STRING if kind == "text" else TensorProto.DOUBLE
        graph.model.graph.input.append(helper.make_tensor_value_info(name, element, ["batch"]))
    if encoding.categories:
        graph.model.opset_import.append(helper.make_opsetid("ai.onnx.ml", 2))
    parts = [part for quantity in encoding.quantities for part in _quantity(graph, quantity)]
    parts += [_categories(graph, categories) for categories in encoding.categories]
    return graph.node("Concat", *parts, axis=1)


def _column(graph: Graph, value: str) -> str:
    return graph.node("Unsqueeze", value, graph.constant([1], dtype=np.int64))


def _quantity(graph: Graph, quantity: Quantity) -> list[str]:
    node, constant, knots = graph.node, graph.constant, quantity.knots
    unit, shift, period, shape = curve_of(quantity)
    value = _column(graph, quantity.column)
    is_gap = node("IsNaN", value)
    if quantity.part != "value":
        value = node("Add", node("Div", value, constant(unit)), constant(shift))
    if period:
        turns = node("Floor", node("Div", value, constant(period)))
        value = node("Sub", value, node("Mul", turns, constant(period)))
    value = node("Where", is_gap, constant(quantity.fill), value)
    # With a ramp of no effect at the end, since a quantity may have only one knot.
    starts, lengths = knots, np.append(np.diff(knots), 1)
    ramps = node("Div", node("Sub", value, constant(starts)), constant(lengths))
    ramps = node("Clip", ramps, constant(0), constant(1))
    inputs = node(
        "Gemm", ramps, constant(np.diff(shape, axis=0, append=shape[-1:])), constant(shape[0])
    )
    return (
        [inputs, node("Cast", is_gap, to=TensorProto.DOUBLE)] if quantity.flags_gaps else [inputs]
    )


def _categories(graph: Graph, categories: Categories) -> str:
    node, known = graph.node, spellings(categories)
    table = {
        "keys_strings": list(known),
        "values_int64s": list(known.values()),
        "default_int64": -1,
    }
    code = _column(graph, node("LabelEncoder", categories.column, domain="ai.onnx.ml", **table))
    places = graph.constant(np.arange(len(categories.labels)), dtype=np.int64)
    ones = node("Cast", node("Equal", code, places), to=TensorProto.DOUBLE)
    is_new = node("Less", code, graph.constant(0, dtype=np.int64))
    return node(
        "Where", is_new, graph.constant(0), node("Sub", ones, graph.constant(categories.shares))
    )
