"""Operators whose input is a view of another buffer, with an offset or unusual strides."""

import numpy as np
import pytest

from tests.support import Graph, check_model, element_type

MAX, MIN = 2**63 - 1, -(2**63)

# Each makes a value of shape [2, 4, 6, 6]. The last two axes are equal, so that swapped strides still fit.
VIEWS = {
    "last axes swapped": lambda g: g.Transpose(g.random_input(2, 4, 6, 6), perm=[0, 1, 3, 2]),
    "channels stored last": lambda g: g.Transpose(g.random_input(2, 6, 6, 4), perm=[0, 3, 1, 2]),
    "dense at an offset": lambda g: g.Slice(g.random_input(3, 4, 6, 6), [1], [3]),
    "rows with gaps": lambda g: g.Slice(g.random_input(2, 4, 6, 9), [1], [7], [3]),
    "every other element": lambda g: g.Slice(g.random_input(2, 8, 6, 12), [1, 0], [MAX, MAX], [1, 3], [2, 2]),
    "reversed": lambda g: g.Slice(g.random_input(2, 4, 6, 6), [-1, -1], [MIN, MIN], [0, 3], [-1, -1]),
    "rows repeated": lambda g: g.Expand(g.random_input(4, 1, 6), [2, 4, 6, 6]),
    "elements repeated": lambda g: g.Expand(g.random_input(2, 1, 6, 1), [2, 4, 6, 6]),
    "second part of a computed value": lambda g: g.node(
        "Split", -g.random_input(2, 7, 6, 6), [3, 4], axis=1, outputs=2
    )[1],
}

# Each family reads the view `x` in several ways, all in one model.
READERS = {
    "output": lambda g, x: [x],
    "elementwise": lambda g, x: [
        g.Sigmoid(x),
        g.Clip(x, -0.5, 0.5),
        x - g.weights(4, 1, 6),
        g.random_input(2, 4, 6, 6) * x,
        g.Sum(x, x, 1.0),
        g.PRelu(x, x),
        g.Where(g.Less(x, 0.0), x, 2.0),
        g.Cast(x, to=element_type("float16")),
    ],
    "reshaping": lambda g, x: [
        g.Reshape(x, [8, 36]),
        g.Reshape(x, [2, 2, 2, 6, 3, 2]),
        g.Flatten(x, axis=3),
        g.Unsqueeze(x, [2]),
        g.Transpose(x),
        g.Expand(x, [2, 1, 1, 1, 1]),
        g.Slice(x, [4], [0], [3], [-2]),
        *g.node("Split", x, axis=2, num_outputs=2, outputs=2),
    ],
    "assembling": lambda g, x: [g.Concat(x, x, axis=2), g.Tile(x, [1, 2, 1, 2]), g.Pad(x, [0, 1] * 4), g.Trilu(x)],
    "indexing": lambda g, x: [
        g.Gather(x, [3, 0], axis=1),
        g.Gather(x, 4, axis=3),
        g.GatherElements(x, g.draw.integers((2, 3, 6, 2), 0, 5), axis=3),
        g.GatherND(x, [[1, 2], [0, 3]]),
        g.ScatterND(x, [[1, 2]], g.weights(1, 6, 6)),
        g.ScatterND(g.weights(3, 4, 6, 6), [[2], [0]], x),
        g.NonZero(x),
    ],
    "reductions": lambda g, x: [
        g.ReduceSum(x, [3]),
        g.ReduceMean(x, [0, 2]),
        g.ReduceMax(x),
        g.ArgMin(x, axis=2),
        g.CumSum(x, 3),
        g.Softmax(x),
        g.LogSoftmax(x, axis=1),
    ],
    "products": lambda g, x: [
        x @ g.weights(6, 19),
        g.weights(5, 6) @ x,
        x @ x,
        x @ g.weights(6),
        g.Einsum(x, x, equation="bcij,bdij->bcd"),
    ],
    "windows": lambda g, x: [
        g.Conv(x, g.weights(5, 4, 3, 3), pads=[1] * 4),
        g.Conv(x, g.weights(5, 4, 1, 1)),
        g.Conv(x, g.weights(4, 1, 3, 3), group=4),
        g.Conv(g.weights(1, 4, 7, 7), x),
        g.MaxPool(x, kernel_shape=[2, 3]),
        g.AveragePool(x, kernel_shape=[3, 2]),
        g.GlobalAveragePool(x),
        g.GlobalMaxPool(x),
    ],
    "normalisation": lambda g, x: [
        g.BatchNormalization(x, g.weights(4), g.weights(4), g.weights(4), g.draw.positive((4,))),
        g.LayerNormalization(x, g.weights(6), g.weights(6), epsilon=0.1),
        g.RMSNormalization(x, g.weights(6, 6), axis=2),
    ],
    "attention": lambda g, x: [g.Attention(x, x, x), g.Attention(*(g.random_input(2, 4, 6, 8) for _ in range(3)), x)],
}


@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.parametrize("family", READERS)
def test_reading_a_view(family, view):
    graph = Graph(opset=23)
    outputs = READERS[family](graph, VIEWS[view](graph))
    check_model(graph.build(*outputs), levels=["disabled", "all"])


def test_indices_sizes_and_conditions_may_be_views_too():
    graph = Graph()
    x = graph.random_input(4, 6)
    indices = graph.Transpose(graph.input([[0, 3, 1], [2, 2, 0]]))
    sizes = graph.Slice(graph.input([2, 9, 12]), [-1], [MIN], [0], [-2])
    condition = graph.Transpose(graph.input(graph.draw((6, 4), "bool")))
    model = graph.build(
        graph.Gather(x, indices),
        graph.GatherElements(x, indices),
        graph.GatherND(x, indices),
        graph.Reshape(x, sizes),
        graph.Where(condition, x, 0.0),
    )
    check_model(model)


def test_weights_and_biases_may_be_views_too():
    graph = Graph()
    x = graph.random_input(2, 4, 3, 4)
    backwards = graph.Slice(graph.random_input(8), [-1], [MIN], [0], [-2])
    repeated = graph.Expand(graph.input([1.5]), [4])
    model = graph.build(
        graph.Conv(x, graph.weights(4, 4, 1, 1), backwards),
        graph.BatchNormalization(x, backwards, repeated, backwards, repeated),
        graph.LayerNormalization(x, backwards, repeated),
        x @ graph.weights(4, 4) + backwards,
    )
    check_model(model)


def test_a_value_is_not_overwritten_while_a_view_of_it_is_being_read():
    graph = Graph()
    x = graph.draw((19, 19))
    fed = graph.input(x)
    negated, magnitude, doubled = -fed, graph.Abs(fed), fed + fed
    model = graph.build(
        -(negated + graph.Transpose(negated)),
        -(magnitude - graph.Slice(magnitude, [0], [1])),
        -graph.Relu(graph.Expand(doubled, [2, 19, 19]) - 1.0),
    )
    check_model(model, [x + x.T, abs(x[:1]) - abs(x), -np.maximum(np.stack([x, x]) * 2 - 1, 0)])
