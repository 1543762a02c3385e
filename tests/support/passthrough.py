"""Declared types of every kind, and models whose inputs are their outputs."""

import numpy as np
import onnx
from numpy.typing import DTypeLike
from onnx import helper

from tests.support.builder import element_type

FLOAT, INT64, STRING = np.dtype(np.float32), np.dtype(np.int64), np.dtype(object)

sequence = helper.make_sequence_type_proto
optional = helper.make_optional_type_proto


def tensor(dtype: DTypeLike) -> onnx.TypeProto:
    return helper.make_tensor_type_proto(element_type(dtype), None)


def map_of(keys: DTypeLike, values: DTypeLike) -> onnx.TypeProto:
    return helper.make_map_type_proto(element_type(keys), tensor(values))


def passthrough_model(*types: onnx.TypeProto) -> onnx.ModelProto:
    """Its values are called `value0`, `value1` and so on."""
    values = [helper.make_value_info(f"value{index}", declared) for index, declared in enumerate(types)]
    return helper.make_model(helper.make_graph([], "passthrough", values, values))
