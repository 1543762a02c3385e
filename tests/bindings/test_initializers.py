"""Listing a model's initializers, and supplying them from memory."""

import numpy as np
import onnx
import pytest

import sardonyx
from tests.support import Graph

SUPPLIED = np.arange(6, dtype="float32").reshape(2, 3)


@pytest.fixture
def model():
    graph = Graph()
    return graph.build(graph.random_input(4, 2) @ graph.weights(2, 3) + graph.input_with_default(np.float32([0])))


def open_with(data, name, array):
    options = sardonyx.SessionOptions()
    options.add_initializer(name, array)
    return sardonyx.InferenceSession(data, options)


def test_all_initializers_are_listed(model):
    listed = [(each.name, each.type, each.shape) for each in sardonyx.InferenceSession(model.data).get_initializers()]
    assert listed == [("constant0", "tensor(float)", [2, 3]), ("constant1", "tensor(float)", [1])]


def test_a_supplied_initializer_needs_no_external_file(model):
    proto = onnx.load_from_string(model.data)
    weights = proto.graph.initializer[0]
    weights.ClearField("raw_data")
    weights.data_location = onnx.TensorProto.EXTERNAL
    weights.external_data.add(key="location", value="absent.bin")
    array = SUPPLIED.copy()
    session = open_with(proto.SerializeToString(), "constant0", array)
    array[:] = 0
    np.testing.assert_allclose(session.run(None, model.feeds)[0], model.feeds["input0"] @ SUPPLIED, rtol=1e-5)


@pytest.mark.parametrize(
    ("name", "array", "mentioning"),
    [
        ("weights", SUPPLIED, "'weights'.*no such initializer"),
        ("constant0", SUPPLIED.T, r"float\[2, 3\].*float\[3, 2\]"),
        ("constant0", SUPPLIED.astype("float64"), "double"),
    ],
)
def test_a_supplied_initializer_must_fit(model, name, array, mentioning):
    with pytest.raises(sardonyx.Error, match=mentioning):
        open_with(model.data, name, array)
