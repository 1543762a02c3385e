"""A bias, a residual and an activation join the convolution or product before them."""

import numpy as np
import pytest

import sardonyx
from tests.optimizer.layers import LAYERS, SIZE, batch_norm
from tests.optimizer.variants import operand_orders, outside_readers
from tests.support import Graph, check_model, check_reruns, open_session

ACTIVATIONS = {
    "Relu": lambda g, y: g.Relu(y),
    "Clip": lambda g, y: g.Clip(y, -0.25, 0.5),
    "Clip from above": lambda g, y: g.Clip(y, None, 0.5),
    "LeakyRelu": lambda g, y: g.LeakyRelu(y, alpha=0.3),
    "Sigmoid": lambda g, y: g.Sigmoid(y),
    "Tanh": lambda g, y: g.Tanh(y),
    "HardSigmoid": lambda g, y: g.HardSigmoid(y, alpha=0.7, beta=0.4),
    "HardSwish": lambda g, y: g.HardSwish(y),
    "Gelu": lambda g, y: g.Gelu(y),
    "Gelu by tanh": lambda g, y: g.Gelu(y, approximate="tanh"),
    "spelled-out Gelu": lambda g, y: y * (g.Erf(y / 2**0.5) + 1.0) * 0.5,
    "spelled-out Swish": lambda g, y: y * g.Sigmoid(y),
}
MAIN_LAYERS = ["Conv", "MatMul"]


@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize("name", [*MAIN_LAYERS, "depthwise Conv"])
def test_activations(name, activation, optimize):
    graph, layer = Graph(opset=20), LAYERS[name]
    step = "FastGelu" if activation == "Gelu by tanh" else activation.removeprefix("spelled-out ").split()[0]
    model = graph.build(ACTIVATIONS[activation](graph, layer.on_new_input(graph)))
    assert optimize(model) == [f"{layer.operator}+{step}"]


@pytest.mark.parametrize("name", LAYERS)
def test_bias_residual_and_activation_fuse_in_any_operand_order(name, optimize):
    graph, layer = Graph(), LAYERS[name]
    x = layer.input(graph)
    y = layer.apply(graph, x)
    if name != "Gemm":
        y = y + graph.weights(*layer.channel_shape)
    for model in operand_orders(graph.build(graph.Relu(y + x))):
        assert optimize(model) == ["Conv+Add+Relu" if layer.operator == "Conv" else "MatMul+Bias+Add+Relu"]


@pytest.mark.parametrize("name", MAIN_LAYERS)
def test_a_residual_alone(name, optimize):
    graph, layer = Graph(), LAYERS[name]
    assert optimize(graph.build(layer.on_new_input(graph) + layer.input(graph))) == [f"{layer.operator}+Add"]


def test_a_residual_that_is_computed_after_the_layer(optimize):
    graph, layer = Graph(), LAYERS["Conv"]
    x = layer.input(graph)
    main = batch_norm(graph, layer.apply(graph, x))
    shortcut = batch_norm(graph, LAYERS["pointwise Conv without a bias"].apply(graph, x))
    for model in operand_orders(graph.build(graph.Relu(main + shortcut))):
        operators = optimize(model)
        assert (len(operators), operators[-1]) == (2, "Conv+Add+Relu")


def test_clip_with_attributes(optimize):
    graph = Graph(opset=10)
    assert optimize(graph.build(graph.Clip(LAYERS["Conv"].on_new_input(graph), min=0.0, max=0.5))) == ["Conv+Clip"]


@pytest.mark.parametrize("name", MAIN_LAYERS)
def test_the_activation_stays_apart_when_its_input_is_needed_elsewhere(name, optimize):
    graph, layer = Graph(), LAYERS[name]
    total = layer.on_new_input(graph) + layer.input(graph)
    for model in outside_readers(graph, graph.Relu(total), graph.computed[:-1]):
        assert "Relu" in optimize(model)


# Each follows a layer's result `y`, and `r` is another value of the same shape.
TAILS = {
    "residual after the activation": lambda g, y, r: g.Relu(y) + r,
    "bias after the activation": lambda g, y, r: g.Relu(y) + g.weights(SIZE),
    "bias after the residual": lambda g, y, r: g.Relu(y + r + g.weights(SIZE)),
    "two biases": lambda g, y, r: y + g.weights(SIZE) + g.weights(SIZE),
    "two residuals": lambda g, y, r: g.Relu(y + r + g.Abs(r)),
    "two activations": lambda g, y, r: g.Sigmoid(g.Relu(y)),
    "added to itself": lambda g, y, r: g.Relu(y + y),
    "added to its own activation": lambda g, y, r: y + g.Relu(y),
    "residual subtracted": lambda g, y, r: g.Relu(y - r),
    "subtracted from the residual": lambda g, y, r: g.Relu(r - y),
    "residual that is read again": lambda g, y, r: g.Relu(y + r) - r,
    "residual that is transposed": lambda g, y, r: y + g.Transpose(g.random_input(SIZE, SIZE)),
    "residual that is expanded": lambda g, y, r: y + g.Expand(g.random_input(SIZE, 1), g.Shape(r)),
    "residual that depends on the layer's shape": lambda g, y, r: y + g.Expand(1.5, g.Shape(y)),
    "fed bias": lambda g, y, r: g.Relu(y + g.random_input(SIZE)),
    "scalar bias": lambda g, y, r: g.Relu(y + 0.5),
    "bias that raises the rank": lambda g, y, r: g.Relu(y + g.weights(1, 1, 1, 1, SIZE)),
    "residual that repeats the result": lambda g, y, r: g.Relu(y + g.random_input(3, 1, 1, 1, SIZE)),
    "fed bounds": lambda g, y, r: g.Clip(y, g.input(-0.25), g.input(0.5)),
    "crossed bounds": lambda g, y, r: g.Clip(y, 0.5, -0.25),
    "slope for each element": lambda g, y, r: g.PRelu(y, r),
    "Elu": lambda g, y, r: g.Elu(y, alpha=0.5),
}


@pytest.mark.parametrize("tail", TAILS)
@pytest.mark.parametrize("name", MAIN_LAYERS)
def test_what_follows_a_layer_keeps_its_meaning(name, tail):
    graph, layer = Graph(), LAYERS[name]
    check_model(graph.build(TAILS[tail](graph, layer.on_new_input(graph), -layer.input(graph))))


@pytest.mark.parametrize("name", LAYERS)
def test_the_residual_is_not_overwritten_while_it_is_also_the_layers_input(name):
    graph, layer = Graph(), LAYERS[name]
    x = -layer.input(graph)
    check_model(graph.build(-(layer.apply(graph, x) + x)))


@pytest.mark.parametrize(
    ("x_shape", "weight_shape", "addend_shape"),
    [
        pytest.param((1, 3), (3, 2), (4, 2), id="one row made four"),
        pytest.param((4, 3), (3, 1), (5,), id="one column made five"),
        pytest.param((4, 3), (3, 4), (4, 1), id="one number for each row"),
        pytest.param((4, 3), (3,), (4,), id="weights that are a vector"),
        pytest.param((3,), (3, 4), (4,), id="input that is a vector"),
        pytest.param((3,), (3,), (2,), id="dot product"),
        pytest.param((4, 0), (0, 19), (19,), id="empty inner axis"),
    ],
)
def test_a_constant_added_to_a_product_broadcasts_as_written(x_shape, weight_shape, addend_shape):
    graph = Graph()
    product = graph.random_input(*x_shape) @ graph.weights(*weight_shape)
    check_model(graph.build(graph.Relu(product + graph.weights(*addend_shape))))


# (shape of the layer's input, shape of the residual)
RESIDUAL_RUNS = {
    "Conv": [
        ((2, SIZE, 4, 6), (2, SIZE, 4, 6)),
        ((2, SIZE, 4, 6), (1, SIZE, 1, 1)),
        ((2, SIZE, 4, 6), (2, 1, 4, 1)),
        ((1, SIZE, 4, 6), (3, SIZE, 4, 6)),
        ((2, SIZE, 1, 1), (1, SIZE, 4, 6)),
        ((1, SIZE, 4, 6), (0, 1, 1, 1)),
    ],
    "MatMul": [
        ((2, 7, SIZE), (2, 7, SIZE)),
        ((2, 7, SIZE), (1, 7, SIZE)),
        ((2, 7, SIZE), (2, 1, 1)),
        ((1, 7, SIZE), (3, 7, SIZE)),
        ((2, 1, SIZE), (1, 7, SIZE)),
        ((1, 7, SIZE), (0, 1, 1)),
    ],
}


@pytest.mark.parametrize("name", RESIDUAL_RUNS)
def test_a_residual_that_broadcasts_differently_from_run_to_run(name):
    graph, layer = Graph(), LAYERS[name]
    x, residual = (graph.random_input(*layer.shape, dims=[None] * len(layer.shape)) for _ in range(2))
    model = graph.build(graph.Relu(layer.apply(graph, x) + residual))
    check_reruns(model, [[graph.draw(shape) for shape in run] for run in RESIDUAL_RUNS[name]])


@pytest.mark.parametrize(
    ("x_shape", "weight_shape", "group"),
    [
        pytest.param((37, 1100), (1100, 67), None, id="product"),
        pytest.param((1, 1100), (1100, 67), None, id="one row"),
        pytest.param((1, 1100, 5, 5), (35, 1100, 1, 1), 1, id="pointwise"),
        pytest.param((2, 130, 9, 7), (35, 130, 3, 3), 1, id="dense"),
        pytest.param((2, 12, 9, 7), (21, 4, 3, 3), 3, id="grouped"),
        pytest.param((2, 35, 19, 17), (35, 1, 3, 3), 35, id="depthwise"),
    ],
)
def test_the_epilogue_runs_once_however_the_work_is_tiled(x_shape, weight_shape, group):
    graph = Graph()
    x = graph.random_input(*x_shape)
    if group is None:
        y = x @ graph.draw.weights(weight_shape, x_shape[1]) + graph.weights(weight_shape[1])
        residual = graph.random_input(x_shape[0], weight_shape[1])
    else:
        weights = graph.draw.weights(weight_shape, np.prod(weight_shape[1:]))
        y = graph.Conv(x, weights, graph.weights(weight_shape[0]), group=group, auto_pad="SAME_UPPER")
        residual = graph.random_input(x_shape[0], weight_shape[0], *x_shape[2:])
    check_model(graph.build(graph.LeakyRelu(y + residual, alpha=0.5)))


@pytest.mark.parametrize("dtype", ["float16", "float64", "int32", "int64"])
def test_other_types(dtype):
    graph = Graph()
    x, weights, bias, residual = (graph.draw.integers(shape, -4, 4, dtype) for shape in [(3, 4), (4, 5), (5,), (3, 5)])
    y = graph.Relu(graph.input(x) @ weights + bias + graph.input(residual))
    check_model(graph.build(y), np.maximum(x @ weights + bias + residual, 0))


def test_a_bias_and_a_residual_both_join_a_product_with_blocked_weights(optimize):
    graph = Graph()
    x, codes = graph.random_input(3, 32), graph.draw.integers((32, 1, 16), 0, 255, "uint8")
    y = graph.MatMulNBits(x, codes, graph.draw.positive([32]), domain="com.microsoft", K=32, N=32, block_size=32)
    assert optimize(graph.build(y + graph.weights(32) + x)) == ["MatMul[q4]+Bias+Add"]


@pytest.mark.parametrize("stray", [{"activation": "Relu"}, {"gated": 1}])
def test_a_stray_attribute_of_a_convolution_is_no_epilogue(stray):
    graph = Graph()
    x = graph.input(np.full((1, 2, 2, 2), -1, np.float32))
    y = graph.Conv(x, np.ones((2, 2, 1, 1), np.float32), **stray) + x
    with pytest.raises(sardonyx.Error, match="Conv has no attribute"):
        open_session(graph.build(y))
