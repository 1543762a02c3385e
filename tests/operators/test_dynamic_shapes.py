"""One session that runs again with other sizes, or with other values that decide sizes."""

import numpy as np
import pytest

from tests.support import Graph, check_reruns, element_type, node_model

# (batch, length): it grows, shrinks, repeats an element count in another shape, and ends empty.
SIZES = [(2, 3), (1, 1), (3, 40), (3, 2), (1, 17), (0, 4)]


def size_of(graph, x, axis):
    return graph.Shape(x, start=axis, end=axis + 1)


# Each takes `x` of shape [batch, length, 8].
SEQUENCE_GRAPHS = {
    "product": lambda g, x: g.Relu(x @ g.weights(8, 19) + g.weights(19)),
    "product of two activations": lambda g, x: g.Softmax(x @ g.Transpose(x, perm=[0, 2, 1])) @ x,
    "mean over the sequence": lambda g, x: x - g.ReduceMean(x, [1]),
    "normalisation": lambda g, x: g.LayerNormalization(x, g.weights(8), g.weights(8)),
    "last position": lambda g, x: g.Gather(x, -1, axis=1),
    "slice that clamps": lambda g, x: g.Slice(x, [1], [5], [1]),
    "joined to itself": lambda g, x: g.Concat(x, -x, axis=1),
    "rows merged by arithmetic on sizes": lambda g, x: g.Reshape(
        x, g.Concat(size_of(g, x, 0) * size_of(g, x, 1), [8], axis=0), allowzero=1
    ),
    "position table cut to length": lambda g, x: x + g.Slice(g.weights(64, 8), [0], size_of(g, x, 1)),
    "positions from a range": lambda g, x: x + g.Gather(g.weights(64, 8), g.Range(0, g.Gather(g.Shape(x), 1), 1)),
    "token expanded to the batch": lambda g, x: g.Concat(
        g.Expand(g.weights(1, 1, 8), g.Concat(size_of(g, x, 0), [1, 1], axis=0)), x, axis=1
    ),
    "triangle of the sequence's size": lambda g, x: g.Trilu(
        g.ConstantOfShape(g.Concat(size_of(g, x, 1), size_of(g, x, 1), axis=0), value=np.float32([2]))
    ),
    "size used as a number": lambda g, x: x * g.Cast(g.Size(x), to=element_type("float32")),
    "elements picked by value": lambda g, x: -g.GatherND(x, g.Transpose(g.NonZero(g.Greater(x, 0.5)))),
}


@pytest.mark.parametrize("dims", [["batch", "length", 8], [None] * 3], ids=["named", "unnamed"])
@pytest.mark.parametrize("case", SEQUENCE_GRAPHS)
def test_batch_and_length_change(case, dims, draw):
    graph = Graph(opset=18)
    model = graph.build(SEQUENCE_GRAPHS[case](graph, graph.random_input(2, 3, 8, dims=dims)))
    check_reruns(model, [[draw((batch, length, 8))] for batch, length in SIZES], levels=["disabled", "all"])


def test_image_size_changes_the_automatic_padding(draw):
    graph = Graph()
    x = graph.random_input(1, 3, 8, 8, dims=["batch", 3, "height", "width"])
    features = graph.Conv(x, graph.weights(17, 3, 3, 3), strides=[2, 2], auto_pad="SAME_UPPER")
    features = graph.Conv(graph.Relu(features), graph.weights(17, 1, 3, 3), group=17, pads=[1] * 4)
    pooled = graph.MaxPool(features, kernel_shape=[3, 3], strides=[2, 2], auto_pad="SAME_LOWER")
    shapes = [(1, 3, 8, 8), (2, 3, 9, 7), (1, 3, 1, 1), (1, 3, 40, 33), (1, 3, 7, 9)]
    check_reruns(graph.build(pooled, graph.GlobalAveragePool(features)), [[draw(shape)] for shape in shapes])


def test_either_operand_may_turn_out_to_be_the_one_that_broadcasts(draw):
    graph = Graph()
    a, b = (graph.random_input(3, 4, dims=[f"{name}_rows", f"{name}_columns"]) for name in "ab")
    difference = graph.Abs(a) - graph.Abs(b)
    shapes = [((3, 4), (3, 4)), ((1, 4), (3, 4)), ((3, 4), (3, 1)), ((3, 1), (1, 4)), ((1, 1), (0, 4))]
    model = graph.build(-difference, graph.Shape(difference))
    check_reruns(model, [[draw(shape) for shape in pair] for pair in shapes])


def test_squeeze_without_axes_has_a_rank_that_depends_on_the_sizes(draw):
    graph = Graph()
    squeezed = graph.Squeeze(graph.random_input(2, 3, dims=["rows", "columns"]))
    model = graph.build(-squeezed, graph.Shape(squeezed))
    check_reruns(model, [[draw(shape)] for shape in [(2, 3), (1, 3), (1, 1)]])


def test_more_shapes_than_a_cache_of_plans_would_hold(draw):
    graph = Graph()
    x = graph.random_input(1, 4, dims=["length", 4])
    model = graph.build(graph.Tanh(x @ graph.weights(4, 4)) + x)
    check_reruns(model, [[draw((length, 4))] for length in range(1, 150)], levels=["all"])


TABLE = np.arange(24, dtype=np.float32).reshape(4, 6)


# Within a case the inputs keep their shapes, so only their values can tell one plan from another.
@pytest.mark.parametrize(
    ("operator", "runs"),
    [
        ("Reshape", [[TABLE, sizes] for sizes in ([2, 12], [12, 2], [-1, 3])]),
        (
            "Slice",
            [[TABLE, [start], [end], [axis]] for start, end, axis in [(0, 2, 0), (1, 3, 0), (1, 3, 1), (3, 3, 1)]],
        ),
        ("Expand", [[TABLE, [copies, 1, 1]] for copies in (1, 9, 0)]),
        ("Tile", [[TABLE, repeats] for repeats in ([1, 2], [2, 1], [5, 5])]),
        (
            "Pad",
            [[TABLE, pads, fill] for pads, fill in [([1, 0, 0, 0], 1.0), ([0, 0, 1, 0], 1.0), ([0, 0, 1, 0], 2.0)]],
        ),
        ("Unsqueeze", [[TABLE, [axis]] for axis in (0, 1, -1)]),
        ("ReduceSum", [[TABLE, [axis]] for axis in (0, 1)]),
        ("CumSum", [[TABLE, axis] for axis in (0, 1)]),
        ("Trilu", [[TABLE, diagonal] for diagonal in (0, 2, -1)]),
        ("Clip", [[TABLE, low, high] for low, high in [(0.0, 6.0), (3.0, 9.0)]]),
        ("Pow", [[TABLE, exponent] for exponent in (2.0, 0.5, 3.0)]),
        ("Gather", [[TABLE, index] for index in (0, 3, -2)]),
        ("ConstantOfShape", [[sizes] for sizes in ([2, 3], [3, 2], [40, 40], [0, 1])]),
        ("Range", [[0.0, 3.0, 1.0], [1.0, 4.0, 1.0], [0.0, 3.0, 0.125], [3.0, 0.0, 1.0]]),
        ("NonZero", [[threshold < TABLE] for threshold in (20, -1, 99, 11)]),
    ],
    ids=lambda parameter: parameter if isinstance(parameter, str) else "",
)
def test_values_change(operator, runs):
    check_reruns(node_model(operator, runs[0]), runs, levels=["disabled", "all"])


def test_sizes_computed_from_the_data():
    graph = Graph(opset=18)
    x, mask = graph.input(TABLE), graph.input([1, 1, 0, 0])
    kept = graph.Slice(graph.Relu(x), [0], graph.ReduceSum(mask))
    found = graph.NonZero(graph.Greater(kept, 7.0))
    model = graph.build(kept @ graph.weights(6, 3), graph.ConstantOfShape(graph.Shape(found)), found + 1)
    check_reruns(model, [[TABLE, mask] for mask in ([1, 1, 0, 0], [1, 1, 1, 1], [1, 0, 0, 0])])
