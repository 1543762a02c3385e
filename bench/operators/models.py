"""Makes a model of one node from a case."""

from typing import Any

import numpy as np
from onnx import TensorProto, ValueInfoProto, helper, numpy_helper

from bench.operators.case import Case

IR_VERSION = 11
ML_OPSET = 4


def make_model(case: Case) -> tuple[bytes, dict[str, Any]]:
    names = ["" if operand is None else f"operand{index}" for index, operand in enumerate(case.operands)]
    given = list(zip(names, case.operands, strict=True))
    feeds = {name: operand for name, operand in given[: case.fed] if name}
    inputs = [_declare(name, operand) for name, operand in feeds.items()]
    constants = [numpy_helper.from_array(np.asarray(array), name) for name, array in given[case.fed :] if name]
    results = [f"result{index}" for index in range(case.outputs)]

    domain, _, operator = case.operator.rpartition(":")
    node = helper.make_node(operator, names, results, domain=domain, **case.attributes)
    outputs = [helper.make_empty_tensor_value_info(name) for name in results]
    graph = helper.make_graph([node], operator, inputs, outputs, constants)
    versions = {"": case.opset, "ai.onnx.ml": 5 if operator == "TreeEnsemble" else ML_OPSET, "com.microsoft": 1}
    opsets = [helper.make_opsetid(name, version) for name, version in versions.items()]
    return helper.make_model(graph, opset_imports=opsets, ir_version=IR_VERSION).SerializeToString(), feeds


def _declare(name: str, operand: Any) -> ValueInfoProto:
    if isinstance(operand, dict):
        key_type = TensorProto.STRING if isinstance(next(iter(operand)), str) else TensorProto.INT64
        values = helper.make_tensor_type_proto(TensorProto.FLOAT, [])
        return helper.make_value_info(name, helper.make_map_type_proto(key_type, values))
    if isinstance(operand, list):
        return helper.make_tensor_sequence_value_info(name, helper.np_dtype_to_tensor_dtype(operand[0].dtype), None)
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(operand.dtype), operand.shape)
