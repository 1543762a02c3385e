"""Elementwise operators, reductions, scans and normalisations of random views, at sizes around a piece's."""

import math

import numpy as np
import pytest

from tests.providers.cuda.device_checks import check_on_device
from tests.support import Graph, Tolerance

SIZES = [1, 1, 2, 3, 4, 7, 8, 9, 16, 24, 33, 64, 130, 520]
MOST_ELEMENTS = 6000
FLOATS = ["float32", "float16"]
NUMBERS = [*FLOATS, "int8", "uint8", "int32", "int64"]
CLOSE = {"float32": Tolerance(1e-4, 1e-4), "float16": Tolerance(1e-2, 1e-2)}


def random_shape(draw, least_rank=1):
    while True:
        shape = [draw.choice(SIZES) for _ in range(draw.integer(least_rank, 4))]
        if math.prod(shape) <= MOST_ELEMENTS:
            return shape


def random_view(graph, shape, dtype):
    """It may be transposed, and may start late, skip or run backwards along one axis."""
    draw, rank = graph.draw, len(shape)
    if rank == 0 or draw.chance(0.4):
        return graph.input(draw(shape, dtype))
    order = draw.permutation(rank) if draw.chance(0.5) else list(range(rank))
    stored = [shape[order.index(axis)] for axis in range(rank)]
    axis, step, margin = draw.integer(0, rank - 1), draw.choice([1, 1, 2, -1]), draw.choice([0, 1, 8])
    length = stored[axis] * abs(step)
    stored[axis] = length + margin
    start, end = (margin, margin + length) if step > 0 else (-1, -1 - length)
    return graph.Transpose(graph.Slice(graph.input(draw(stored, dtype)), [start], [end], [axis], [step]), perm=order)


def random_operand(graph, shape, dtype):
    """It broadcasts to the shape."""
    draw = graph.draw
    kept = shape if draw.chance(0.5) else shape[draw.integer(0, len(shape)) :]
    return random_view(graph, [1 if draw.chance(0.25) else size for size in kept], dtype)


def chain(graph, dtype):
    draw = graph.draw
    shape = random_shape(draw)
    x = random_view(graph, shape, dtype)
    for _ in range(draw.integer(1, 5)):
        if dtype in FLOATS and draw.chance(0.35):
            x = graph.node(draw.choice(["Relu", "Gelu", "Sigmoid", "Tanh", "Neg", "Softsign"]), x)[0]
        else:
            operands = [x, random_operand(graph, shape, dtype)][:: draw.choice([1, -1])]
            x = graph.node(draw.choice(["Add", "Add", "Mul", "Mul", "Sub", "Max"]), *operands)[0]
    return x


def choice(graph, dtype):
    shape = random_shape(graph.draw)
    left, right, chosen = (random_operand(graph, shape, dtype) for _ in range(3))
    return graph.Where(graph.Less(left, right), chosen, random_view(graph, shape, dtype))


def reduction(graph, dtype):
    draw = graph.draw
    shape = random_shape(draw)
    x, axes = random_view(graph, shape, dtype), draw.permutation(len(shape))[: draw.integer(1, len(shape))]
    if draw.chance(0.3):
        return graph.node(draw.choice(["ArgMin", "ArgMax"]), x, axis=axes[0], select_last_index=draw.integer(0, 1))[0]
    operator = draw.choice(["ReduceSum", "ReduceMean", "ReduceMin", "ReduceMax"])
    return graph.node(operator, x, axes, keepdims=draw.integer(0, 1))[0]


def running_sum(graph, dtype):
    draw = graph.draw
    shape = random_shape(draw)
    axis = np.int64(draw.integer(0, len(shape) - 1))
    return graph.CumSum(
        random_view(graph, shape, dtype), axis, exclusive=draw.integer(0, 1), reverse=draw.integer(0, 1)
    )


def softmax(graph, dtype):
    draw = graph.draw
    shape = random_shape(draw)
    x = random_view(graph, shape, dtype)
    return graph.node(draw.choice(["Softmax", "LogSoftmax"]), x, axis=draw.integer(0, len(shape) - 1))[0]


def layer_normalization(graph, dtype):
    draw = graph.draw
    shape = random_shape(draw)
    x = random_view(graph, shape, dtype)
    if draw.chance(0.5):
        x += random_operand(graph, shape, dtype)
    axis = draw.integer(0, len(shape) - 1)
    gain = draw(shape[axis:], dtype) if draw.chance(0.5) else random_operand(graph, shape, dtype)
    if draw.chance(0.3):
        return graph.RMSNormalization(x, gain, axis=axis, epsilon=0.1)
    return graph.LayerNormalization(x, gain, draw(shape[-1:], dtype), axis=axis, epsilon=0.1)


def group_normalization(graph, dtype):
    draw = graph.draw
    shape = random_shape(draw, least_rank=2)
    groups = draw.choice([count for count in range(1, shape[1] + 1) if shape[1] % count == 0])
    gain, shift = (draw(shape[1:2], dtype) for _ in range(2))
    return graph.GroupNormalization(random_view(graph, shape, dtype), gain, shift, num_groups=groups, epsilon=0.1)


TYPES = {
    chain: [*FLOATS, *FLOATS, "int32"],
    choice: [*NUMBERS, "float64"],
    reduction: NUMBERS,
    running_sum: [*FLOATS, "int32", "int64"],
    softmax: FLOATS,
    layer_normalization: FLOATS,
    group_normalization: FLOATS,
}


@pytest.mark.parametrize("seed", range(20))
@pytest.mark.parametrize("write", TYPES)
def test_random_views(write, seed):
    graph = Graph(23, seed)
    dtype = graph.draw.choice(TYPES[write])
    check_on_device(graph.build(write(graph, dtype)), CLOSE.get(dtype))
