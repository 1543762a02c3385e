"""The paths that the operator tests do not reach: large sizes and tiles."""

import numpy as np
import onnx
import pytest

import tests.optimizer.attention_plants  # noqa: F401
from tests.optimizer.test_planted_rewrites import planted_model
from tests.providers.cuda.device_checks import check_on_device, cuda_session
from tests.providers.non_finite import FUNCTIONS, PRODUCTS, check_non_finite
from tests.support import Graph, Sampler, Tolerance, node_model

TYPES = {
    "float32": (onnx.TensorProto.FLOAT, Tolerance(1e-4, 1e-5)),
    "float16": (onnx.TensorProto.FLOAT16, Tolerance(1e-2, 1e-2)),
    "bfloat16": (onnx.TensorProto.BFLOAT16, Tolerance(8e-2, 8e-2)),
}


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize(
    ("heads", "queries", "keys", "key_size", "value_size"),
    [
        (1, 1, 1, 1, 1),
        (3, 1, 300, 64, 64),
        (40, 4, 200, 7, 5),
        (1, 5, 65, 17, 33),
        (4, 33, 64, 64, 16),
        (4, 65, 129, 24, 24),
        (1, 6, 70, 520, 3),
    ],
)
def test_attention(dtype, heads, queries, keys, key_size, value_size):
    number, tolerance = TYPES[dtype]
    graph = Graph(opset=21)
    hidden = np.where(graph.draw((queries, keys), "bool"), np.float32(0), -np.inf).astype(np.float32)
    hidden[0, :64] = -np.inf
    shapes = [(heads, queries, key_size), (heads, key_size, keys), (heads, keys, value_size)]
    operands = [graph.draw(shape) for shape in shapes]
    operands[0] /= np.float32(key_size**0.5)
    query, key, value, mask = (graph.Cast(graph.input(each), to=number) for each in (*operands, hidden))
    model = graph.build(graph.Cast(graph.Softmax(query @ key + mask) @ value, to=onnx.TensorProto.FLOAT))

    assert "Attention" in check_on_device(model, tolerance)


@pytest.mark.parametrize(
    "rule",
    ["attention", "short_keys", "shared_heads", "selected_bias", "cut_mask", "triangular_bias", "positional_mask"],
)
def test_attention_that_is_raised_from_plain_operators(rule):
    for seed in range(12):
        assert "Attention" in check_on_device(planted_model(rule, None, seed, batch=2))


@pytest.mark.parametrize("dtype", TYPES)
def test_layers_in_every_type_of_float(dtype):
    number, tolerance = TYPES[dtype]
    graph = Graph(opset=22)
    x, filters, weights = (
        graph.Cast(each, to=number)
        for each in (graph.random_input(2, 6, 9, 7), graph.weights(6, 1, 3, 3), graph.weights(4, 11))
    )
    x = graph.MaxPool(graph.HardSwish(graph.Conv(x, filters, group=6)), kernel_shape=[2, 2])
    x = graph.LogSoftmax(graph.Sin(x) @ weights, axis=2)
    check_on_device(graph.build(graph.Cast(graph.ReduceMean(x, [1]), to=onnx.TensorProto.FLOAT)), tolerance)


@pytest.mark.parametrize("operator", ["ReduceMean", "ReduceMax"])
@pytest.mark.parametrize("dtype", ["float32", "int32"])
@pytest.mark.parametrize(("shape", "axes"), [((2, 70001), [1]), ((999, 35), [0]), ((41, 3, 1001), [0, 2])])
def test_long_reductions_go_in_two_stages(gpu, operator, dtype, shape, axes):
    check_on_device(node_model(operator, [np.abs(Sampler()(shape, dtype)), axes], form="constant weights"))
    assert gpu.launches == 2


def test_products_read_strided_operands_in_place(gpu):
    graph = Graph()
    left, right = graph.random_input(3, 8, 5), graph.random_input(3, 7, 8)
    check_on_device(graph.build(graph.Transpose(left, perm=[0, 2, 1]) @ graph.Transpose(right, perm=[0, 2, 1])))
    assert (gpu.launches, gpu.products) == (0, 1)


def test_bias_and_residual_are_one_call_of_a_library(gpu):
    gpu.has_cudnn_engines = True
    graph = Graph()
    x = graph.Transpose(graph.random_input(1, 5, 5, 8), perm=[0, 3, 1, 2])
    for size in (3, 1):
        x = graph.Conv(x, graph.weights(8, 8, size, size), graph.weights(8), pads=[size // 2] * 4) + x
    model = graph.build(graph.Transpose(x, perm=[0, 2, 3, 1]))

    cuda_session(model.data).run(None, model.feeds)

    assert (gpu.launches, gpu.convolutions, gpu.products) == (0, 1, 1)


@pytest.mark.parametrize("function", FUNCTIONS)
def test_non_finite_numbers_stay(function):
    for product in PRODUCTS:
        check_non_finite(function, product, lambda model: cuda_session(model.data))


@pytest.mark.parametrize(
    ("shape", "attributes", "launches"),
    [
        ((2, 6, 9), {"dilations": [2]}, 0),
        ((2, 6, 9, 8), {"group": 2, "strides": [2, 1]}, 0),
        ((2, 6, 9, 8), {"pads": [0, 0, 1, 1]}, 1),
        ((1, 6, 5, 6, 7), {"pads": [1] * 6}, 0),
    ],
)
def test_cudnn_accepts_the_descriptions_of_convolutions(gpu, shape, attributes, launches):
    gpu.has_cudnn_engines = True
    draw = Sampler()
    filters = draw((6, 6 // attributes.get("group", 1), *[3] * (len(shape) - 2)))
    model = node_model("Conv", [draw(shape), filters, draw((6,))], form="constant weights", **attributes)

    cuda_session(model.data).run(None, model.feeds)

    reorders = 2
    assert (gpu.convolutions, gpu.launches) == (1, reorders + launches)
