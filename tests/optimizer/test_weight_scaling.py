"""BatchNormalization and constant scales and biases move into the weights before them."""

import numpy as np
import pytest

from tests.optimizer.layers import LAYERS, SIZE, batch_norm
from tests.optimizer.variants import operand_orders, outside_readers
from tests.support import Graph, check_model

CONVOLUTIONS = [name for name in LAYERS if "Conv" in name]


@pytest.mark.parametrize("name", [*CONVOLUTIONS, "Gemm"])
def test_batch_norm_moves_into_the_weights(name, optimize):
    graph = Graph()
    operators = optimize(graph.build(batch_norm(graph, LAYERS[name].on_new_input(graph))), "basic")
    assert operators == (["MatMul", "Add"] if name == "Gemm" else ["Conv"])


@pytest.mark.parametrize("per_channel", [False, True], ids=["scalar", "per channel"])
@pytest.mark.parametrize("name", LAYERS)
def test_a_scale_moves_into_the_weights(name, per_channel, optimize):
    graph, layer = Graph(), LAYERS[name]
    y = layer.on_new_input(graph) * graph.weights(*(layer.channel_shape if per_channel else ()))
    for model in operand_orders(graph.build(y)):
        assert "Mul" not in optimize(model, "basic")


@pytest.mark.parametrize("name", CONVOLUTIONS)
def test_a_chain_of_scales_and_biases_moves_into_a_convolution(name, optimize):
    graph, layer = Graph(), LAYERS[name]
    shifted = layer.on_new_input(graph) + graph.weights(*layer.channel_shape)
    y = batch_norm(graph, shifted) * graph.weights(1, *layer.channel_shape) + graph.weights(*layer.channel_shape)
    for model in operand_orders(graph.build(y)):
        assert optimize(model, "basic") == ["Conv"]


def test_stays_when_the_unscaled_result_is_needed_elsewhere(optimize):
    graph = Graph()
    features = LAYERS["Conv"].on_new_input(graph)
    for model in outside_readers(graph, features * graph.weights(SIZE, 1, 1), [features]):
        assert "Mul" in optimize(model, "basic")


@pytest.mark.parametrize("operator", ["Conv", "MatMul"])
def test_weights_shared_by_two_layers_are_scaled_for_each_alone(operator):
    graph = Graph()
    weights = graph.weights(SIZE, SIZE, 1, 1) if operator == "Conv" else graph.weights(SIZE, SIZE)
    first, second, third = (graph.node(operator, graph.random_input(2, SIZE, SIZE, SIZE), weights)[0] for _ in range(3))
    check_model(graph.build(first * 2.0, batch_norm(graph, second), third, weights))


# Each follows a layer's result `y`.
TAILS = {
    "batch norm": batch_norm,
    "batch norm across a Relu": lambda g, y: batch_norm(g, g.Relu(y)),
    "batch norm after a residual": lambda g, y: batch_norm(g, y + g.random_input(SIZE, SIZE)),
    "batch norm with fed statistics": lambda g, y: g.BatchNormalization(
        y, g.weights(SIZE), g.weights(SIZE), g.random_input(SIZE), g.draw.positive((SIZE,))
    ),
    "negative scale across a Relu": lambda g, y: g.Relu(y) * -2.0,
    "constants along the last axis": lambda g, y: y * g.weights(SIZE) + g.weights(SIZE),
    "constants along the axis before it": lambda g, y: y * g.weights(SIZE, 1) + g.weights(SIZE, 1),
    "scale for each pixel": lambda g, y: y * g.weights(SIZE, SIZE),
    "bias for each pixel": lambda g, y: y + g.weights(1, SIZE, SIZE),
    "scale that raises the rank": lambda g, y: y * g.weights(1, 1, 1, 1, 1),
    "bias that raises the rank": lambda g, y: y + g.weights(SIZE, 1, 1, 1, 1),
    "constant subtracted": lambda g, y: y - 0.5,
    "subtracted from a constant": lambda g, y: 0.5 - y,
    "divided by a constant": lambda g, y: y / 4.0,
    "constant divided by it": lambda g, y: g.Clip(0.01 / y, -0.01, 0.01),
    "divided by zero": lambda g, y: y / 0.0,
    "infinite scale": lambda g, y: y * np.inf,
}


@pytest.mark.parametrize("tail", TAILS)
@pytest.mark.parametrize("name", ["Conv", "1-D Conv", "MatMul", "Gemm"])
def test_what_follows_a_layer_keeps_its_meaning(name, tail):
    graph = Graph()
    check_model(graph.build(TAILS[tail](graph, LAYERS[name].on_new_input(graph))))


def test_a_grouped_convolution_takes_channel_and_pixel_constants():
    graph = Graph()
    features = graph.Conv(graph.random_input(1, 6, 3, 3), graph.weights(6, 3, 1, 1), graph.weights(6), group=2)
    check_model(graph.build(batch_norm(graph, features, 6) + graph.weights(1, 6, 3, 3)))


def test_a_shift_before_a_convolution_does_not_reach_its_padding():
    graph, layer = Graph(), LAYERS["Conv"]
    check_model(graph.build(layer.apply(graph, batch_norm(graph, layer.input(graph)))))


@pytest.mark.parametrize(
    "layer",
    [
        pytest.param(lambda g, x: g.Conv(x, g.weights(1, SIZE, 1)) * g.weights(3, 1), id="one filter made three"),
        pytest.param(lambda g, x: x @ g.weights(SIZE, 1) * g.weights(3), id="one column made three"),
        pytest.param(lambda g, x: x @ g.weights(SIZE) * g.weights(SIZE), id="weights that are a vector"),
        pytest.param(lambda g, x: x @ g.weights(2, SIZE, SIZE) * g.weights(SIZE), id="weights in a batch"),
        pytest.param(lambda g, x: g.weights(SIZE, SIZE) @ x * g.weights(SIZE), id="weights on the left"),
        pytest.param(lambda g, x: batch_norm(g, g.Conv(x, g.random_input(SIZE, SIZE, 1))), id="fed weights"),
        pytest.param(
            lambda g, x: batch_norm(g, g.Conv(x, g.weights(SIZE, SIZE, 1), g.random_input(SIZE))), id="fed bias"
        ),
    ],
)
def test_unusual_weights(layer):
    graph = Graph()
    check_model(graph.build(layer(graph, graph.random_input(2, SIZE, SIZE))))


def test_integer_division_after_a_product_rounds_the_product_and_not_the_weights():
    graph = Graph()
    check_model(graph.build(graph.input([[3, 5]]) @ [[1], [1]] / 2), np.int64([[4]]))


def test_a_scale_that_would_overflow_float16_weights_stays_outside():
    graph = Graph()
    y = graph.input(np.float16([[2**-10]])) @ np.float16([[1024]]) * np.float16(1024)
    check_model(graph.build(y), np.float16([[1024]]))
