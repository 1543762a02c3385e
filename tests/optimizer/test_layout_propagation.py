"""Convolutions keep their own layout between them, and every other reader sees the order of ONNX."""

import numpy as np
import pytest

from tests.optimizer.layers import LAYERS, SIZE, batch_norm
from tests.support import Graph, check_model, check_reruns, element_type, open_session

LAYER = LAYERS["Conv"]


def squeeze_and_excite(g, y):
    return y * g.Sigmoid(g.Conv(g.GlobalAveragePool(y), g.weights(SIZE, SIZE, 1, 1)))


def normalise_channels(g, y):
    channels_last = g.LayerNormalization(g.Transpose(y, perm=[0, 2, 3, 1]), g.weights(SIZE), epsilon=0.1)
    return g.Transpose(channels_last @ g.weights(SIZE, SIZE), perm=[0, 3, 1, 2])


def shuffle_channels(g, y):
    groups = g.Reshape(g.Concat(y, -y, axis=1), [0, 2, SIZE, SIZE, SIZE])
    shuffled = g.Reshape(g.Transpose(groups, perm=[0, 2, 1, 3, 4]), [0, 2 * SIZE, SIZE, SIZE])
    return g.node("Split", shuffled, axis=1, outputs=2)[1]


def quantise_dynamically(g, y):
    codes, scale, zero_point = g.node("DynamicQuantizeLinear", y, outputs=3)
    sums = g.ConvInteger(codes, g.draw.integers((SIZE, SIZE, 3, 3), 0, 9, "uint8"), zero_point, pads=[1] * 4)
    return g.Cast(sums, to=element_type("float32")) * (scale * g.weights(SIZE, 1, 1))


# Each keeps the number of axes and of channels, so that a second convolution can follow.
BETWEEN = {
    "elementwise": lambda g, y: g.Abs(y) * g.Cos(y),
    "channel constant": lambda g, y: g.Abs(y) - g.weights(SIZE, 1, 1),
    "row constant": lambda g, y: g.Abs(y) - g.weights(SIZE),
    "full constant": lambda g, y: g.weights(1, SIZE, SIZE, SIZE) - g.Abs(y),
    "another input": lambda g, y: g.Max(LAYER.input(g), y),
    "PRelu": lambda g, y: g.PRelu(y, g.weights(SIZE, 1, 1)),
    "Where": lambda g, y: g.Where(g.draw((SIZE, SIZE), "bool"), y, LAYER.input(g)),
    "Cast": lambda g, y: g.Cast(g.Cast(y, to=element_type("float64")) * np.float64(0.5), to=element_type("float32")),
    "BatchNormalization": lambda g, y: batch_norm(g, g.Abs(y)),
    "MaxPool": lambda g, y: g.MaxPool(y, kernel_shape=[2, 3], strides=[1, 2]),
    "AveragePool": lambda g, y: g.AveragePool(y, kernel_shape=[3, 2], pads=[1, 0, 0, 1]),
    "GlobalMaxPool": lambda g, y: g.GlobalMaxPool(y),
    "squeeze and excite": squeeze_and_excite,
    "normalised channels": normalise_channels,
    "shuffled channels": shuffle_channels,
    "LayerNormalization": lambda g, y: g.LayerNormalization(y, g.weights(SIZE), epsilon=0.1),
    "Softmax over channels": lambda g, y: g.Softmax(y, axis=1),
    "Softmax over columns": lambda g, y: g.Softmax(y),
    "Concat along rows": lambda g, y: g.Concat(y, LAYER.input(g), axis=2),
    "Concat then Slice of channels": lambda g, y: g.Slice(g.Concat(y, g.Abs(y), axis=1), [2], [2 + SIZE], [1]),
    "Pad": lambda g, y: g.Pad(y, [0, 0, 1, 0, 0, 0, 0, 2], mode="reflect"),
    "Tile": lambda g, y: g.Tile(y, [1, 1, 2, 1]),
    "Gather": lambda g, y: g.Gather(y, [4, 0, 2], axis=3),
    "ReduceMean": lambda g, y: g.ReduceMean(y, axes=[2]),
    "CumSum": lambda g, y: g.CumSum(y, 1) * 0.25,
    "Trilu": lambda g, y: g.Trilu(y),
    "MatMul": lambda g, y: y @ g.weights(SIZE, 3),
    "Transpose to channels last": lambda g, y: g.Transpose(y, perm=[0, 2, 3, 1]),
    "Transpose from channels last": lambda g, y: g.Transpose(y, perm=[0, 3, 1, 2]),
    "Reshape": lambda g, y: g.Reshape(y, [0, SIZE, 1, -1]),
}


@pytest.mark.parametrize("name", BETWEEN)
def test_an_operator_between_two_convolutions(name):
    graph = Graph()
    middle = BETWEEN[name](graph, LAYER.on_new_input(graph))
    y = graph.Conv(middle, graph.draw.weights((3, SIZE, 3, 3), 9 * SIZE), pads=[1] * 4)
    check_model(graph.build(y), levels=["extended", "all"])
    check_model(graph.build(y, middle), levels=["all"])


@pytest.mark.parametrize(
    "reader",
    [
        pytest.param(lambda g, y: g.Flatten(y) @ g.draw.weights((SIZE**3, 3), SIZE**3), id="classifier"),
        pytest.param(lambda g, y: g.Flatten(g.GlobalAveragePool(y)), id="pooled classifier"),
        pytest.param(lambda g, y: g.ReduceMean(y, axes=[2, 3], keepdims=0), id="mean over pixels"),
        pytest.param(lambda g, y: g.Transpose(g.Reshape(y, [0, SIZE, -1]), perm=[0, 2, 1]), id="patches"),
        pytest.param(lambda g, y: g.Abs(y) - g.weights(3, 1, 1, 1, SIZE), id="operand of higher rank"),
        pytest.param(lambda g, y: g.Shape(g.Pad(y, [0, 1, 2, 3] * 2)), id="shape"),
        pytest.param(lambda g, y: g.ArgMax(y, axis=1), id="ArgMax"),
        pytest.param(lambda g, y: g.NonZero(g.Relu(y)), id="NonZero"),
        pytest.param(lambda g, y: g.Conv(g.weights(1, SIZE, 6, 6), y), id="weights of another convolution"),
    ],
)
def test_leaving_the_convolutions(reader):
    graph = Graph()
    check_model(graph.build(reader(graph, LAYER.on_new_input(graph))))


def test_axes_of_one_make_layouts_coincide_in_some_runs_only():
    graph = Graph()
    x = graph.random_input(2, SIZE, 3, 4, dims=["batch", SIZE, "height", "width"])
    features = LAYER.apply(graph, x)
    model = graph.build(graph.Flatten(features), graph.Conv(features, graph.weights(1, SIZE, 1, 1)) * features)
    shapes = [(1, SIZE, 1, 1), (2, SIZE, 3, 4), (2, SIZE, 1, 4), (3, SIZE, 1, 1)]
    check_reruns(model, [[graph.draw(shape)] for shape in shapes], levels=["all"])


@pytest.mark.parametrize(
    ("level", "without", "expected"),
    [("all", [], True), ("all", ["layout_propagation"], False), ("extended", [], False)],
)
def test_channels_go_last_only_when_the_pass_runs(level, without, expected, capfd):
    graph = Graph()
    y = LAYER.apply(graph, graph.MaxPool(LAYER.on_new_input(graph), kernel_shape=[2, 2]))
    open_session(graph.build(y), level, without, log_severity_level=0)
    assert ("channels-last" in capfd.readouterr().err) == expected


def test_a_reshape_of_the_pixels_keeps_the_channels_last(capfd):
    graph = Graph()
    tokens = graph.Transpose(graph.Reshape(LAYER.on_new_input(graph), [0, SIZE, -1]), perm=[0, 2, 1])
    model = graph.build(graph.Cos(tokens) @ graph.weights(SIZE, SIZE))
    open_session(model, log_severity_level=0, log_verbosity_level=2).run(None, model.feeds)
    steps = capfd.readouterr().err.partition("a new plan has")[2]
    assert "Cos" in steps
    assert "Copy" not in steps.partition("Cos")[2]


def test_dynamic_quantisation_keeps_the_channels_last(capfd):
    graph = Graph()
    pooled = graph.MaxPool(LAYER.input(graph), kernel_shape=[2, 2])
    model = graph.build(graph.GlobalAveragePool(quantise_dynamically(graph, pooled)))
    check_model(model, levels=["all"])
    open_session(model, log_severity_level=0, log_verbosity_level=2).run(None, model.feeds)
    steps = capfd.readouterr().err.partition("a new plan has")[2]
    assert "DynamicQuantizeLinear" in steps
    assert "Copy" not in steps.partition("MaxPool")[2]


def test_reorders_appear_only_at_the_borders(optimize):
    def added_nodes(blocks):
        graph = Graph()
        y = LAYER.on_new_input(graph)
        for _ in range(blocks):
            branch = graph.MaxPool(
                graph.Tanh(LAYERS["depthwise Conv"].apply(graph, y)), kernel_shape=[3, 3], pads=[1] * 4
            )
            y = squeeze_and_excite(graph, graph.Max(branch, y))
        model = graph.build(y)
        return len(optimize(model, "all")) - len(optimize(model, "extended"))

    assert added_nodes(1) == added_nodes(3) <= 2
