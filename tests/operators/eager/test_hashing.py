"""MurmurHash3."""

import numpy as np
import onnx
import pytest

from tests.support import Graph, Model, check_model

KEYS = {
    **{dtype: np.array([[0, 1, 77], [2**31 - 1, 4, 5]], dtype) for dtype in ["int32", "uint32", "int64", "uint64"]},
    **{dtype: np.array([0, -0.0, 1.5, np.inf, -1e-30], dtype) for dtype in ["float32", "float64"]},
    "text": np.array(["", "a", "ab", "abc", "abcd", "abcde", "žluťoučký kůň"], object),
    "scalar": np.int64(-3),
}


@pytest.mark.parametrize("keys", KEYS)
@pytest.mark.parametrize("attributes", [{}, {"positive": 0}, {"seed": 42}, {"seed": -1, "positive": 1}], ids=str)
def test_hashes_are_those_of_onnx_runtime(keys, attributes):
    graph = Graph(21)
    model = graph.build(graph.MurmurHash3(graph.input(KEYS[keys]), domain="com.microsoft", **attributes))
    untyped = onnx.load_from_string(model.data)
    untyped.graph.output[0].ClearField("type")
    check_model(Model(untyped.SerializeToString(), model.feeds))
