"""A file of a newer version loads, with a warning, if all its operators are known."""

import numpy as np
import pytest
from onnx import TensorProto, helper

import sardonyx
from tests.support import Model, check_model, node_model, open_session


def versioned_model(ir_version=14, opset=29, ml_opset=5):
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [2]) for name in "xy")
    nodes = [helper.make_node("Neg", ["x"], ["n"]), helper.make_node("Binarizer", ["n"], ["y"], domain="ai.onnx.ml")]
    opsets = [helper.make_opsetid("", opset), helper.make_opsetid("ai.onnx.ml", ml_opset)]
    model = helper.make_model(helper.make_graph(nodes, "graph", [x], [y]), opset_imports=opsets, ir_version=ir_version)
    return Model(model.SerializeToString(), {"x": np.float32([-3, 2])})


def test_the_newest_known_versions_give_no_warning(capfd):
    check_model(versioned_model(), np.float32([1, 0]))
    assert "newest known" not in capfd.readouterr().err


@pytest.mark.parametrize(
    ("versions", "warning"),
    [
        ({"ir_version": 15}, "IR version 15 is read as IR version 14"),
        ({"opset": 30}, "opset 30 is read as opset 29"),
        ({"ml_opset": 6}, "ML opset 6 is read as ML opset 5"),
    ],
)
def test_a_newer_version_gives_a_warning(capfd, versions, warning):
    check_model(versioned_model(**versions), np.float32([1, 0]))
    assert warning in capfd.readouterr().err


@pytest.mark.parametrize(
    ("operator", "inputs", "outputs", "attributes", "message"),
    [
        ("Gemm", 4, 1, {}, "takes at most 3 inputs"),
        ("Gemm", 2, 2, {}, "gives at most 1 outputs"),
        ("Gemm", 2, 1, {"transC": 1}, "no attribute 'transC'"),
        ("Gelu", 1, 1, {"approximate": "sigmoid"}, "cannot be 'sigmoid'"),
    ],
)
def test_a_change_that_shows_is_refused(operator, inputs, outputs, attributes, message):
    model = node_model(operator, [np.eye(2, dtype=np.float32)] * inputs, 30, outputs=outputs, **attributes)
    with pytest.raises(sardonyx.Error, match=message):
        open_session(model)
