"""Graphs that look as if they could be simplified, where the obvious simplification changes the result."""

import math

import numpy as np
import pytest

from tests.support import (
    EXACT,
    Graph,
    check_model,
    check_reruns,
    element_type,
)

INF, NAN = math.inf, math.nan
MAX, MIN = 2**63 - 1, -(2**63)
BORDER = [0, 0, 1, 1, 0, 0, 1, 1]


def cast(g, x, *dtypes):
    for dtype in dtypes:
        x = g.Cast(x, to=element_type(dtype))
    return x


def check_expression(expression, data, expected=None, tolerance=None):
    """Once with the input's shape declared, and once with only its rank."""
    for dims in (None, [None] * np.ndim(data)):
        graph = Graph()
        outputs = expression(graph, graph.input(data, dims))
        check_model(graph.build(*(outputs if isinstance(outputs, list) else [outputs])), expected, tolerance=tolerance)


PADDING = {
    "zeros beat negative values in MaxPool": lambda g, x: g.MaxPool(
        g.Pad(x, BORDER), kernel_shape=[2, 2], strides=[2, 2]
    ),
    "zeros count in AveragePool while its own padding does not": lambda g, x: g.AveragePool(
        g.Pad(x, BORDER), kernel_shape=[3, 3], pads=[1] * 4
    ),
    "zeros count in GlobalAveragePool": lambda g, x: g.GlobalAveragePool(g.Pad(x, BORDER)),
    "zeros add to the padding of Conv": lambda g, x: g.Conv(g.Pad(x, BORDER), g.weights(3, 2, 3, 3), pads=[0, 1, 2, 0]),
    "zeros before automatic padding": lambda g, x: g.Conv(
        g.Pad(x, BORDER), g.weights(3, 2, 2, 2), auto_pad="SAME_LOWER"
    ),
    "another fill before Conv": lambda g, x: g.Conv(g.Pad(x, BORDER, 1.0), g.weights(3, 2, 3, 3)),
    "reflection before Conv": lambda g, x: g.Conv(g.Pad(x, BORDER, mode="reflect"), g.weights(3, 2, 3, 3)),
    "padded channels before Conv": lambda g, x: g.Conv(g.Pad(x, [0, 1, 0, 0] * 2), g.weights(3, 4, 3, 3)),
    "cropping before Conv": lambda g, x: g.Conv(g.Pad(x, [0, 0, -1, 0] * 2), g.weights(3, 2, 1, 1)),
    "padding and cropping that keep the shape": lambda g, x: g.Pad(x, [0, 0, 1, 0, 0, 0, -1, 0]),
}


@pytest.mark.parametrize("name", PADDING)
def test_padding(name):
    check_expression(PADDING[name], -np.arange(1, 33, dtype=np.float32).reshape(1, 2, 4, 4) / 16)


# name: (the graph, its input, its output)
ARITHMETIC = {
    "round trip through float16": (
        lambda g, x: cast(g, x, "float16", "float32"),
        np.float32([2049, 1e5, -1e5, 1e-9]),
        np.float32([2048, INF, -INF, 0]),
    ),
    "round trip through float32": (
        lambda g, x: cast(g, x, "float32", "int64"),
        np.int64([2**24 + 1]),
        np.int64([2**24]),
    ),
    "round trip through int32": (lambda g, x: cast(g, x, "int32", "float32"), np.float32([-1.75]), np.float32([-1])),
    "round trip through bool": (lambda g, x: cast(g, x, "bool", "int64"), np.int64([-5, 0]), np.int64([1, 0])),
    "widening through an unsigned type": (lambda g, x: cast(g, x, "uint8", "int32"), np.int8([-1]), np.int32([255])),
    "Cast to the same type beside a reciprocal": (
        lambda g, x: (1.0 / -x) * cast(g, x + 1.0, "float32"),
        np.float32([1, 4]),
        np.float32([-2, -1.25]),
    ),
    "integer reciprocal": (lambda g, x: (1 / x) * x, np.int64([1, 4]), np.int64([1, 0])),
    "integer division and product": (lambda g, x: x / 4 * 4, np.int64([7, -7]), np.int64([4, -4])),
    "times zero": (lambda g, x: x * 0.0, np.float32([INF, NAN, 1]), np.float32([NAN, NAN, 0])),
    "minus itself": (lambda g, x: x - x, np.float32([INF, 1]), np.float32([NAN, 0])),
    "equal to itself": (lambda g, x: g.Equal(x, x), np.float32([NAN, 1]), np.bool_([0, 1])),
    "not less is not greater or equal": (lambda g, x: g.Not(g.Less(x, 0.0)), np.float32([NAN]), np.bool_([1])),
    "times almost one": (lambda g, x: x * (1 + 2**-23), np.float32([1]), np.float32([1 + 2**-23])),
    "plus almost zero": (lambda g, x: x + 1e-30, np.float32([0]), np.float32([1e-30])),
    "ones that broadcast": (lambda g, x: x * [[1.0], [1.0]], np.float32([2, 3]), np.float32([[2, 3], [2, 3]])),
    "ones that widen an axis of one": (lambda g, x: x * [1.0, 1.0], np.float32([2]), np.float32([2, 2])),
    "zero that raises the rank": (lambda g, x: g.Add(x, [[0.0]]), np.float32([2]), np.float32([[2]])),
    "constant condition beside a larger branch": (
        lambda g, x: g.Where(True, x, [0.0, 0.0]),
        np.float32([2]),
        np.float32([2, 2]),
    ),
    "Relu before a Clip that allows negatives": (
        lambda g, x: g.Clip(g.Relu(x), -1.0, 1.0),
        np.float32([-3, 3]),
        np.float32([0, 1]),
    ),
    "int64 division is exact and truncates": (
        lambda g, x: x / [3, 2, -2],
        np.int64([2**62 + 2, -7, 7]),
        np.int64([(2**62 + 2) // 3, -3, -3]),
    ),
    "int64 Clip compares the high bits": (
        lambda g, x: g.Clip(x, -50, 75),
        np.int64([2**32 + 1, -(2**32) + 1, 2**31, 3]),
        np.int64([75, -50, 75, 3]),
    ),
    "PRelu keeps infinities": (
        lambda g, x: g.PRelu(x, [0.5, 2.0, 0.0]),
        np.float32([INF, -INF, INF]),
        np.float32([INF, -INF, INF]),
    ),
    "a product over an empty axis is zero": (
        lambda g, x: x @ np.zeros((0, 5), np.float32),
        np.zeros((3, 0), np.float32),
        np.zeros((3, 5), np.float32),
    ),
}


@pytest.mark.parametrize("name", ARITHMETIC)
def test_arithmetic(name):
    check_expression(*ARITHMETIC[name], tolerance=EXACT)


# Each takes a cube, so that the shape alone does not show whether anything moved.
MOVEMENT = {
    "Transpose": lambda g, x: -g.Transpose(x),
    "Transposes that do not commute": lambda g, x: g.Transpose(g.Transpose(x, perm=[1, 0, 2]), perm=[0, 2, 1]),
    "one rotation twice": lambda g, x: g.Transpose(g.Transpose(x, perm=[1, 2, 0]), perm=[1, 2, 0]),
    "reversal": lambda g, x: -g.Slice(x, [-1], [MIN], [1], [-1]),
    "whole range with a step": lambda g, x: -g.Slice(x, [0], [MAX], [1], [2]),
    "Gather of every index out of order": lambda g, x: -g.Gather(x, [0, 2, 1, 3]),
    "parts joined in another order": lambda g, x: g.Concat(*g.node("Split", x, outputs=2)[::-1], axis=0),
    "parts joined along another axis": lambda g, x: g.Concat(*g.node("Split", x, outputs=2), axis=1),
    "a zero copies from the Reshape just before": lambda g, x: g.Reshape(g.Reshape(x, [8, 8]), [0, 2, -1]),
    "Squeeze of another axis": lambda g, x: g.Squeeze(g.Unsqueeze(g.Slice(x, [0], [1]), [3]), [0]),
    "Slice of a sum with a broadcast addend": lambda g, x: g.Slice(x + g.weights(1, 1, 4), [2], [4], [1]),
    "Expand before a sum": lambda g, x: g.Expand(x, [2, 1, 1, 1]) + g.weights(4),
    "Reshape to the shape of its transpose": lambda g, x: g.Reshape(
        g.Slice(x, [0], [2]), g.Shape(g.Transpose(g.Slice(x, [0], [2])))
    ),
}

# Each has two outputs that differ only in a detail.
TWINS = {
    "attribute": lambda g, x: [g.LeakyRelu(x, alpha=0.5), g.LeakyRelu(x, alpha=0.25)],
    "absent attribute": lambda g, x: [g.Softmax(x), g.Softmax(x, axis=0)],
    "tensor attribute": lambda g, x: [g.ConstantOfShape(g.Shape(x), value=np.float32([fill])) for fill in (1, 2)],
    "operand order": lambda g, x: [x - 1.0, 1.0 - x],
    "which optional input is given": lambda g, x: [g.Clip(x, 0.5), g.Clip(x, None, 0.5)],
    "number of outputs": lambda g, x: [g.node("Split", x, outputs=count)[0] for count in (2, 4)],
    "shape of a constant": lambda g, x: [x * np.float32([1, 2, 3, 4]).reshape(shape) for shape in [(4,), (4, 1)]],
    "type of a constant": lambda g, x: [g.Expand(zero, g.Shape(x)) for zero in (np.float32(0), np.int32(0))],
    "sign of a zero": lambda g, x: [x / 0.0, x / -0.0],
    "last element of a large constant": lambda g, x: [
        x * np.float32([1] * 4999 + [last]).reshape(-1, 1, 1, 1) for last in (1, 2)
    ],
    "nothing at all": lambda g, x: [g.Abs(x), g.Abs(x)],
    "nothing but an Identity": lambda g, x: [g.Identity(x), g.Identity(x)],
}


@pytest.mark.parametrize("name", [*MOVEMENT, *TWINS])
def test_movement_and_near_duplicates(name):
    check_expression((MOVEMENT | TWINS)[name], Graph().draw((4, 4, 4)))


def test_chained_reshapes_keep_allowzero():
    def reshapes(g, x):
        return g.Reshape(g.Reshape(x, [15, -1]), [0, 7, 0], allowzero=1)

    check_expression(reshapes, np.zeros((5, 0, 3), np.float32), np.zeros((0, 7, 0), np.float32))


POOLS = {
    "ceil mode drops a window that starts in the padding": (
        lambda g, x: g.MaxPool(x, kernel_shape=[2], strides=[2], pads=[1, 1], ceil_mode=1),
        [1, 3, 5],
    ),
    "padding at the end counts in the average": (
        lambda g, x: g.AveragePool(x, kernel_shape=[3], pads=[0, 2], count_include_pad=1),
        [2, 3, 4, 3, 5 / 3],
    ),
}


@pytest.mark.parametrize("name", POOLS)
def test_the_folded_shape_of_a_pool_is_the_one_that_it_computes(name):
    pool, values = POOLS[name]
    graph = Graph(opset=22)
    pooled = pool(graph, graph.input(np.float32([[[1, 2, 3, 4, 5]]])))
    check_model(graph.build(pooled, graph.Shape(pooled)), [np.float32([[values]]), np.int64([1, 1, len(values)])])


# Each takes the sizes of a matrix, as a vector of two.
SIZE_ARITHMETIC = {
    "division rounds": lambda g, sizes: sizes / 2 * 2,
    "negative quotient rounds towards zero": lambda g, sizes: (0 - sizes) / 2,
    "narrowing wraps": lambda g, sizes: cast(g, sizes * 100, "int8", "int64"),
    "bool loses the size": lambda g, sizes: cast(g, sizes, "bool", "int64"),
    "floats divide exactly": lambda g, sizes: cast(g, sizes, "float32") / 2.0,
    "sizes with different names may be equal": lambda g, sizes: g.Equal(g.Gather(sizes, 0), g.Gather(sizes, 1)),
    "a size may be one": lambda g, sizes: g.Where(g.Equal(sizes, 1), -1, sizes),
    "a difference may be negative": lambda g, sizes: g.Equal(sizes - 2, -1),
    "reversed": lambda g, sizes: g.Slice(sizes, [-1], [MIN], [0], [-1]),
    "a table cut to a size may be shorter": lambda g, sizes: g.Shape(g.Slice(g.weights(4, 4), [0, 0], sizes)),
}


@pytest.mark.parametrize("name", SIZE_ARITHMETIC)
def test_arithmetic_on_symbolic_sizes(name):
    graph = Graph()
    sizes = graph.Shape(graph.random_input(3, 5, dims=["rows", "columns"]))
    model = graph.build(SIZE_ARITHMETIC[name](graph, sizes))
    check_reruns(model, [[graph.draw(shape)] for shape in [(3, 5), (1, 1), (4, 0)]])
