"""Small edits to a model that a fusion has to see through, or to notice."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import onnx
from onnx import numpy_helper

from tests.support import Graph, Model, Sampler, Value


def operand_orders(model: Model) -> Iterator[Model]:
    """The model as written, with the operands of every Add and Mul swapped, and with two mixtures of both."""
    draw = Sampler()
    for share in (0, 1, 0.5, 0.5):
        proto = onnx.load_from_string(model.data)
        for node in proto.graph.node:
            if node.op_type in ("Add", "Mul") and draw.chance(share):
                node.input.reverse()
        yield replace(model, data=proto.SerializeToString())


def nudged_constants(model: Model) -> Iterator[Model]:
    """One model for each float scalar, in which that scalar is 0.2% larger."""
    for index, tensor in enumerate(onnx.load_from_string(model.data).graph.initializer):
        if tensor.data_type == onnx.TensorProto.FLOAT and not tensor.dims:
            nudged = np.asarray(numpy_helper.to_array(tensor) * np.float32(1.002))
            proto = onnx.load_from_string(model.data)
            proto.graph.initializer[index].CopyFrom(numpy_helper.from_array(nudged, tensor.name))
            yield replace(model, data=proto.SerializeToString())


def outside_readers(graph: Graph, result: Value, inner_values: list[Value]) -> Iterator[Model]:
    """For each inner value, a model in which it is also an output, and one in which another node reads it."""
    for inner in inner_values:
        yield graph.build(result, inner)
        yield graph.build(result, graph.Abs(inner))
        graph.remove_last_node()
