"""Elementwise programs and single operators: whole and ragged pieces, every kind of broadcast, in one pass."""

import math

import numpy as np
import onnx
import pytest

from tests.providers.cuda.device_checks import check_on_device, cpu_outputs, cuda_session
from tests.support import EXACT, Graph, Sampler, Tolerance, assert_matches, node_model

# shapes of the first operand and of the others
BROADCASTS = {
    "dense with a tail": [(2051,), (2051,)],
    "scalar": [(5, 64), ()],
    "bias": [(3, 37, 24), (24,)],
    "ragged bias": [(41, 13), (13,)],
    "scale of each image's channels": [(3, 5, 7, 16), (3, 1, 1, 16)],
    "one for each row": [(2, 6, 49), (2, 6, 1)],
    "alternate axes": [(2, 3, 2, 3, 2, 8), (2, 1, 2, 1, 2, 1)],
    "the first is the smaller": [(1, 16), (9, 16)],
}


def chain(operands):
    graph = Graph(20)
    x, a, b, c, divisor = map(graph.input, operands)
    return graph.build(graph.Sin(graph.Max(c - graph.Gelu(x + a) * b, x) / divisor))


@pytest.mark.parametrize("dtype", ["float32", "float16"])
@pytest.mark.parametrize("case", BROADCASTS)
def test_a_chain_is_one_launch_and_rounds_once(gpu, case, dtype):
    draw = Sampler()
    first, other = BROADCASTS[case]
    operands = [*(draw(shape, dtype) for shape in (first, other, other, other)), draw.positive(other, dtype) + 1]
    model = chain(operands)

    actual = cuda_session(model.data).run(None, model.feeds)[0]

    assert_matches(actual, cpu_outputs(chain([each.astype(np.float32) for each in operands]))[0].astype(dtype))
    assert (gpu.launches, "ProgramPass" in gpu.take_kernels()) == (1, True)


@pytest.mark.parametrize("dtype", ["float32", "float16"])
@pytest.mark.parametrize("first_column", [0, 8, 3])
@pytest.mark.parametrize("activation", ["Gelu", "Relu", "Sigmoid", "HardSwish"])
def test_the_usual_stages_on_whole_blocks_and_a_tail(gpu, activation, first_column, dtype):
    def stages(operands):
        graph = Graph(20)
        wide, scale, bias, gate = map(graph.input, operands)
        x = graph.Slice(wide, [first_column], [first_column + 24], [2])
        return graph.build(graph.node(activation, scale * x + bias)[0] * gate)

    draw = Sampler()
    operands = [draw(shape, dtype) for shape in [(3, 67, 40), (3, 1, 24), (24,), (3, 67, 24)]]
    model = stages(operands)

    actual = cuda_session(model.data).run(None, model.feeds)[0]

    assert_matches(actual, cpu_outputs(stages([each.astype(np.float32) for each in operands]))[0].astype(dtype))
    assert (gpu.launches, "EpiloguePass" in gpu.take_kernels()) == (1, True)


def test_a_chain_reads_views_where_they_lie(gpu):
    graph = Graph(20)
    shifted = graph.Slice(graph.random_input(9, 35), [3], [35], [1])
    backwards = graph.Slice(graph.random_input(9, 32), [-1], [-33], [1], [-1])
    spread = graph.Slice(graph.random_input(9, 64), [0], [64], [1], [2])
    check_on_device(graph.build(graph.Relu(shifted + spread) * backwards))
    assert gpu.launches == 1


def test_a_chain_in_bfloat16(gpu):
    graph = Graph(22)
    x, bias = (graph.Cast(graph.random_input(*shape), to=onnx.TensorProto.BFLOAT16) for shape in [(7, 40), (40,)])
    model = graph.build(graph.Cast(graph.Tanh(x + bias) * x, to=onnx.TensorProto.FLOAT))
    assert "ElementwiseChain" in check_on_device(model, Tolerance(2e-2, 2e-2))
    assert "FloatCast" in gpu.take_kernels()


def test_a_gated_product_takes_one_further_pass(gpu):
    graph = Graph(20)
    x = graph.random_input(24, 16)
    hidden = x @ graph.weights(16, 40) + graph.weights(40)
    model = graph.build(hidden * graph.Sigmoid(hidden) * graph.random_input(24, 40))

    assert len(check_on_device(model)) == 1
    assert (gpu.products, gpu.launches) == (1, 1)
    assert "EpiloguePass" in gpu.take_kernels()


def test_gelu_is_as_accurate_as_float32_and_keeps_its_tail():
    x = np.linspace(-15, 15, 6001, dtype=np.float32)
    expected = np.float32([value * math.erfc(-value / math.sqrt(2)) / 2 for value in x.tolist()])
    model = node_model("Gelu", [x])
    actual = cuda_session(model.data).run(None, model.feeds)[0]

    assert_matches(actual, expected, Tolerance(3e-7, 1e-7))
    assert_matches(actual[x > -4], expected[x > -4], Tolerance(1e-5, 0))


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint16", "int32", "int64", "float16", "float64"])
def test_where_on_whole_and_ragged_pieces(dtype):
    draw = Sampler()
    for length in (32, 29):
        check_on_device(node_model("Where", [draw((9, length), "bool"), draw((length,), dtype), draw((9, 1), dtype)]))


def test_lanes_beyond_the_end_divide_by_nothing():
    check_on_device(node_model("Div", [np.int32([[7, 8, 9]] * 2), np.int32([2, -3, 4])]))


def test_shifts_and_integer_powers_stay_on_the_device():
    check_on_device(node_model("BitShift", [np.uint64([2**63 + 5] * 3), np.uint64([1, 63, 64])], direction="RIGHT"))
    check_on_device(node_model("Pow", [np.int64([3, -7, -1, 5, 0]), np.int32([39, 21, -3, -1, 0])]))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_power_of_integers_does_not_rest_on_an_inexact_function(dtype):
    with pytest.raises(Exception, match="exponent that is a float"):
        cuda_session(node_model("Pow", [np.int32([3, 5]), np.array([3, 1], dtype)]).data)


def test_an_integer_rounds_once_on_its_way_to_bfloat16():
    ties = np.int64([257, 259])[:, None] << np.int64([20, 40, 54])
    integers = (ties[..., None] + [-1, 0, 1]) * np.int64([1, -1]).reshape(2, 1, 1, 1)
    graph = Graph(21)
    narrow = graph.Cast(graph.input(integers), to=onnx.TensorProto.BFLOAT16)
    check_on_device(graph.build(graph.Cast(narrow, to=onnx.TensorProto.FLOAT)), EXACT, "disabled")
