"""Models of one ai.onnx.ml node, whose inputs and outputs may be strings, maps or sequences of maps."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import helper, numpy_helper

import sardonyx
from tests.support.builder import Model, element_type
from tests.support.comparison import Tolerance, assert_matches
from tests.support.sessions import open_session

_PYTHON_TYPES = {int: onnx.TensorProto.INT64, float: onnx.TensorProto.FLOAT, str: onnx.TensorProto.STRING}


def strings(elements: Any) -> Any:
    return np.array(elements, object)


def transformed(scores: Any, transform: str) -> Any:
    """A `post_transform` of scores that are not zero."""
    if transform == "LOGISTIC":
        return 1 / (1 + np.exp(-scores))
    return np.exp(scores) / np.exp(scores).sum(1, keepdims=True) if transform.startswith("SOFTMAX") else scores


def ml_model(operator: str, inputs: Sequence[Any], version: int = 3, ranked: bool = True, **attributes: Any) -> Model:
    """An input is an array or a dict. Its sizes are free, and so is its rank unless `ranked`."""
    feeds = {f"input{index}": value for index, value in enumerate(inputs)}
    outputs = ["label", "scores"] if operator.endswith("Classifier") else ["output"]
    for name, attribute in attributes.items():
        if isinstance(attribute, np.ndarray):
            attributes[name] = numpy_helper.from_array(attribute)
    graph = helper.make_graph(
        [helper.make_node(operator, list(feeds), outputs, domain="ai.onnx.ml", **attributes)],
        "test",
        [helper.make_value_info(name, _type_of(value, ranked)) for name, value in feeds.items()],
        [onnx.ValueInfoProto(name=name) for name in outputs],
    )
    opsets = [helper.make_opsetid("", 21), helper.make_opsetid("ai.onnx.ml", version)]
    return Model(helper.make_model(graph, opset_imports=opsets, ir_version=10).SerializeToString(), feeds)


def check_ml_node(
    operator: str, inputs: Sequence[Any], expected: Any = None, tolerance: Tolerance | None = None, **attributes: Any
) -> None:
    """Checks a node unoptimised with unknown ranks, and optimised. `expected` defaults to ONNX Runtime's outputs."""
    ranked = ml_model(operator, inputs, **attributes)
    if expected is None:
        expected = reference_values(ranked)
    elif not isinstance(expected, list):
        expected = [expected]
    for model, level in ((ml_model(operator, inputs, ranked=False, **attributes), "disabled"), (ranked, "all")):
        assert_values_match(open_session(model, level).run(None, model.feeds), expected, tolerance)


def check_ml_node_fails(operator: str, inputs: Sequence[Any], mentioning: str, **attributes: Any) -> None:
    """Loading or running the node raises an error."""
    model = ml_model(operator, inputs, **attributes)
    with pytest.raises(sardonyx.Error, match=mentioning):
        open_session(model).run(None, model.feeds)


def reference_values(model: Model) -> list[Any]:
    """What ONNX Runtime computes, with sequences and maps left as they are."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    return list(onnxruntime.InferenceSession(model.data, options, ["CPUExecutionProvider"]).run(None, model.feeds))


def assert_values_match(actual: Any, expected: Any, tolerance: Tolerance | None = None) -> None:
    """Compares arrays, maps of floats, and lists of either."""
    if isinstance(expected, list):
        for got, wanted in zip(actual, expected, strict=True):
            assert_values_match(got, wanted, tolerance)
    elif isinstance(expected, dict):
        np.testing.assert_equal(sorted(actual), sorted(expected))
        got = np.array([actual[key] for key in expected], np.float32)
        assert_matches(got, np.array(list(expected.values()), np.float32), tolerance)
    else:
        assert_matches(actual, expected, tolerance)


def _type_of(value: Any, ranked: bool) -> onnx.TypeProto:
    if isinstance(value, dict):
        key, member = next(iter(value.items()))
        member_type = helper.make_tensor_type_proto(_PYTHON_TYPES[type(member)], [])
        return helper.make_map_type_proto(_PYTHON_TYPES[type(key)], member_type)
    return helper.make_tensor_type_proto(element_type(value.dtype), [None] * value.ndim if ranked else None)
