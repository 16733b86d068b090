"""Reading an ONNX file: its tensors, its input, and then node after node."""

import json
import math
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from google.protobuf.message import DecodeError
from onnx import NodeProto, TensorProto, external_data_helper, helper, numpy_helper

from glassnet.arrays import Array, FloatType
from glassnet.formats.budget import Budget
from glassnet.formats.chain import Chain
from glassnet.formats.exported import Exported
from glassnet.formats.guessing import Refusal, first_that_fits
from glassnet.formats.onnx_layers import FOR_DATA
from glassnet.formats.onnx_node import Label, Node
from glassnet.formats.onnx_tensors import FOR_ANY_TENSOR, FOR_CONSTANTS
from glassnet.formats.signals import Signal
from glassnet.model_file import ModelFileError
from glassnet.network import Network

Layout = tuple[list[int], int | None]
"""A shape for the input, and which of its axes runs over the examples."""

_FREE_BATCH = 3
_NUMBER_TYPES: dict[int, FloatType] = {
    TensorProto.FLOAT16: np.dtype(np.float32),
    TensorProto.FLOAT: np.dtype(np.float32),
    TensorProto.DOUBLE: np.dtype(np.float64),
}
# What NumPy and onnx raise when a node's inputs and attributes do not fit together.
_MISFITS = (
    *(ValueError, TypeError, LookupError, AttributeError, ArithmeticError),
    onnx.checker.ValidationError,
)


def read(path: Path) -> Exported:
    try:
        model = onnx.load_model_from_string(path.read_bytes())
    except DecodeError:
        model = onnx.ModelProto()
    if not model.graph.output or not model.opset_import:
        raise ModelFileError(f"{path} is not an ONNX model, or has been cut short")
    try:
        with np.errstate(all="ignore"):
            graph = _Graph(model, path)
            net = first_that_fits(graph.layouts(), graph.network)
    except _MISFITS as error:
        raise ModelFileError(f"cannot import {path}: {error}") from None
    return Exported(
        net,
        _names(model, "input_names", net.sizes[0]),
        _names(model, "class_names", max(2, net.sizes[-1])),
    )


def _names(model: onnx.ModelProto, key: str, count: int) -> tuple[str, ...]:
    """Those that our own export records. Other programs may mean anything by the same key."""
    listed = [entry.value for entry in model.metadata_props if entry.key == key]
    names = json.loads(listed[0]) if listed and model.producer_name == "glassnet" else ()
    return tuple(map(str, names)) if len(names) == count else ()


class _Graph:
    def __init__(self, model: onnx.ModelProto, path: Path) -> None:
        self._graph, self._folder, self._budget = model.graph, path.parent, Budget()
        self._files: set[int] = set()
        self._allow_for(path)
        versions = {entry.domain or "ai.onnx": entry.version for entry in model.opset_import}
        self._opset = versions.get("ai.onnx", 1)
        if self._graph.sparse_initializer:
            raise ValueError(
                f"its tensor {self._graph.sparse_initializer[0].values.name!r} is sparse"
            )
        self._constants = {tensor.name: self._array(tensor) for tensor in self._graph.initializer}
        inputs = [value for value in self._graph.input if value.name not in self._constants]
        if len(inputs) != 1:
            raise ValueError(f"a network has one input, but it has {[v.name for v in inputs]}")
        self._input = inputs[0]

    def _allow_for(self, file: Path) -> None:
        """Each file counts once, however many tensors claim to be in it."""
        status = file.stat()
        if status.st_ino not in self._files:
            self._files.add(status.st_ino)
            self._budget.allow_for(status.st_size // 4)

    def _array(self, tensor: TensorProto) -> Array:
        try:
            if external_data_helper.uses_external_data(tensor):
                location = external_data_helper.ExternalDataInfo(tensor).location
                # onnx refuses a location that leads out of the folder, even through a link.
                external_data_helper.load_external_data_for_tensor(tensor, str(self._folder))
                self._allow_for(self._folder / location)
            self._budget.spend(abs(math.prod(tensor.dims)))
            return numpy_helper.to_array(tensor)
        except (*_MISFITS, OSError) as error:
            raise ValueError(f"its tensor {tensor.name!r} cannot be read: {error}") from None

    def layouts(self) -> list[Layout]:
        """ONNX does not say which axis is the batch, so these are the readings, likeliest first."""
        declared = self._input.type.tensor_type.shape
        shape = [max(dim.dim_value, 0) for dim in declared.dim] or [0, 0]
        free = [axis for axis, size in enumerate(shape) if not size]
        if shape == [0, 0]:
            matrix = next((w for w in self._constants.values() if w.ndim == 2), np.empty((1, 1)))
            return [([_FREE_BATCH, width], 0) for width in matrix.shape]
        if len(free) > 1:
            raise ValueError(f"its input {self._input.name!r} has more than one axis of free size")
        if free:
            return [([size or _FREE_BATCH for size in shape], free[0])]
        return [(shape, axis) for axis in ([0, len(shape) - 1, None] if shape[1:] else [None])]

    def network(self, layout: Layout) -> Network:
        number_type = self._input.type.tensor_type.elem_type
        if number_type not in _NUMBER_TYPES:
            raise ValueError(f"its input {self._input.name!r} is not a floating-point tensor")
        start = Signal.start(*layout, _NUMBER_TYPES[number_type], self._budget)
        values: dict[str, Any] = {"": None, **self._constants, self._input.name: start}
        makers: dict[str, str] = {}
        from_shapes: set[str] = set()
        for index, node in self._nodes_in_use():
            place = f"node {repr(node.name) if node.name else index} ({node.op_type})"
            try:
                values[node.output[0]] = self._evaluate(node, values)
                _track_shapes(node, values, from_shapes)
            except _MISFITS as error:
                raise Refusal(f"{place}: {error}", index) from None
            makers[node.output[0]] = place
        try:
            return self._result(values, makers)
        except ValueError as error:
            raise Refusal(str(error), math.inf) from None

    def _nodes_in_use(self) -> list[tuple[int, NodeProto]]:
        needed, nodes = {output.name for output in self._graph.output}, []
        for index, node in reversed(list(enumerate(self._graph.node))):
            if needed.intersection(node.output):
                needed.update(filter(None, node.input))
                nodes.append((index, node))
        return nodes[::-1]

    def _evaluate(self, node: NodeProto, values: dict[str, Any]) -> Any:
        if missing := [name for name in node.input if name not in values]:
            raise ValueError(f"no earlier step of the chain makes its input {missing[0]!r}")
        inputs = [values[name] for name in node.input]
        name = node.op_type if node.domain in ("", "ai.onnx") else f"{node.domain}.{node.op_type}"
        is_constant = all(isinstance(value, np.ndarray | None) for value in inputs)
        operator = FOR_ANY_TENSOR.get(name) or (FOR_CONSTANTS if is_constant else FOR_DATA).get(
            name
        )
        if operator is None:
            raise ValueError(
                f"glassnet does not work out {name} of constants; fold them when exporting"
                if is_constant
                else f"{name} is not a dense layer or one of glassnet's activations"
            )
        if name == "BatchNormalization" and any(node.output[1:]):
            raise ValueError("it is in training mode; export the model in evaluation mode")
        attributes = {
            attribute.name: self._array(attribute.t)
            if attribute.HasField("t")
            else helper.get_attribute_value(attribute)
            for attribute in node.attribute
        }
        result = operator(Node(name, self._opset, inputs, attributes, self._budget))
        return np.asarray(result) if isinstance(result, np.generic) else result

    def _result(self, values: dict[str, Any], makers: dict[str, str]) -> Network:
        outputs = {output.name: values.get(output.name) for output in self._graph.output}
        labels = [value for value in outputs.values() if isinstance(value, Label)]
        scores = [name for name, value in outputs.items() if not isinstance(value, Label)]
        if len(scores) != 1 or not isinstance(signal := outputs[scores[0]], Signal):
            listed = ", ".join(f"{name!r} from {makers.get(name, 'no node')}" for name in outputs)
            raise ValueError(f"a network puts out one tensor of scores, but it has {listed}")
        try:
            if not all(_is_end_of(label.scores, signal.chain) for label in labels):
                raise ValueError("the class that is put out beside it comes from other scores")
            return signal.network()
        except ValueError as error:
            raise ValueError(f"{makers.get(scores[0], 'its output')}: {error}") from None


def _track_shapes(node: NodeProto, values: dict[str, Any], from_shapes: set[str]) -> None:
    """The size of the batch is made up, so it may go into a shape but never into the numbers."""
    if node.op_type == "Shape":
        if isinstance(values[node.input[0]], Signal):
            from_shapes.add(node.output[0])
    elif from_shapes.intersection(node.input):
        if isinstance(values[node.output[0]], np.ndarray):
            from_shapes.add(node.output[0])
        elif node.op_type != "Reshape":
            raise ValueError("it computes with the shape of the batch")


def _is_end_of(scores: Chain, output: Chain) -> bool:
    """Whether the scores come from the output's last layer, before or after its activation."""

    def last_input(chain: Chain) -> Chain | None:
        source = chain.source
        return (source.before.source if source.activation and source.before else source).before

    return last_input(scores) is last_input(output)
