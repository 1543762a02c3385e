"""Rewrites respect what a model declares: its defaults, output names, annotations and functions."""

import numpy as np
import onnx
import pytest

import sardonyx
from tests.support import (
    LEVELS,
    Graph,
    Model,
    as_array,
    assert_outputs_match,
    check_model,
    element_type,
    open_session,
    reference_outputs,
)

OVERRIDABLE = {
    "folded": ([1.0, 1.0, 1.0], [2.0, 3.0, 4.0], lambda g, x, gain: x * -gain),
    "an identity by default": (1.0, 2.0, lambda g, x, gain: g.Abs(x * gain)),
    "equal to a true constant": (2.0, 3.0, lambda g, x, gain: x * gain - x * 2.0),
    "packed": (np.eye(3, dtype=np.float32), np.ones((3, 3), np.float32), lambda g, x, weights: x @ weights * 2.0),
    "moved into weights": (2.0, 3.0, lambda g, x, gain: x @ g.weights(3, 3) * gain),
    "a shape": ([2, 3], [3, 2], lambda g, x, shape: -g.Reshape(x, shape)),
}


@pytest.mark.parametrize("name", OVERRIDABLE)
def test_an_initializer_that_is_also_an_input_is_only_a_default(name):
    default, replacement, expression = OVERRIDABLE[name]
    graph = Graph()
    x, parameter = graph.random_input(2, 3), graph.input_with_default(default)
    model = graph.build(expression(graph, x, parameter))
    overridden = Model(model.data, model.feeds | {parameter.name: as_array(replacement)})
    for level in LEVELS:
        session = open_session(model, level)
        for run in (model, overridden, model):
            assert_outputs_match(session.run(None, run.feeds), reference_outputs(run), context=f"level {level}")


@pytest.mark.parametrize("level", LEVELS)
def test_outputs_keep_their_names_when_their_nodes_go(level):
    graph = Graph()
    x = graph.input([-1.0, 2.0])
    outputs = [graph.Identity(x), graph.Abs(x), graph.Abs(x), graph.Neg([3.0])]
    model = graph.build(*outputs)
    session = open_session(model, level)
    assert [info.name for info in session.get_outputs()] == [output.name for output in outputs]
    for output, expected in zip(outputs, ([-1, 2], [1, 2], [1, 2], [-3]), strict=True):
        assert_outputs_match(session.run([output.name], model.feeds), np.float32(expected))


def test_a_stale_shape_annotation_is_not_folded_into_the_result():
    graph = Graph()
    magnitude = graph.Abs(graph.random_input(5, 3, dims=["rows", 3]))
    model = graph.build(graph.Shape(magnitude))
    proto = onnx.load_from_string(model.data)
    proto.graph.value_info.append(onnx.helper.make_tensor_value_info(magnitude.name, element_type("float32"), [1, 3]))
    check_model(Model(proto.SerializeToString(), model.feeds), np.int64([5, 3]))


@pytest.mark.parametrize("level", LEVELS)
def test_a_constant_that_cannot_be_computed_is_an_error_at_load_or_at_run(level):
    graph = Graph()
    model = graph.build(graph.random_input(2) + graph.Gather([1.0, 2.0], 7))
    with pytest.raises(sardonyx.Error, match="Gather"):
        open_session(model, level).run(None, model.feeds)


def test_an_attribute_passes_through_nested_functions_from_each_call():
    header = '<domain: "local", opset_import: ["" : 17, "local" : 1]>'
    text = f"""
        <ir_version: 10, opset_import: ["" : 17, "local" : 1]>
        main (float[2] x) => (float[2] quartered, float[2] tripled) {{
            quartered = local.Outer <factor = 0.25> (x)
            tripled = local.Outer <factor = 3.0> (x)
        }}
        {header} Inner <slope> (a) => (b) {{ b = LeakyRelu <alpha: float = @slope> (a) }}
        {header} Outer <factor> (a) => (b) {{ b = local.Inner <slope: float = @factor> (a) }}
    """
    model = Model(onnx.parser.parse_model(text).SerializeToString(), {"x": np.float32([-4, 1])})
    check_model(model, [np.float32([-1, 1]), np.float32([-12, 1])])
