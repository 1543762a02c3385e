"""For each rewrite, the pattern that it looks for and near misses that it must leave alone.

A plant takes a graph, a float32 value of shape [batch, SIZE, SIZE, SIZE] and the name of a near miss, or `None`. It
returns its result, and an inner value that the rewrite would remove.
"""

import itertools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tests.support import element_type

SIZE = 4

# The test applies these itself, to a plant's inner value or to its input.
SHARED = ("extra reader", "graph output", "capture")
FUSION = (*SHARED, "another type")


class Plant(NamedTuple):
    build: Callable
    misses: tuple[str, ...]


PLANTS: dict[str, Plant] = {}


def plant(*misses, among=PLANTS):
    def register(build):
        among[build.__name__] = Plant(build, misses)
        return build

    return register


def like(g, data, miss):
    """A constant of the type of the plant's input."""
    return g.constant(np.asarray(data, "float64" if miss == "another type" else "float32"))


def drawn(g, miss, *shape):
    return like(g, g.draw(shape) * 0.25, miss)


def number(g, value, miss):
    """The constant that a pattern needs, unless the near miss spoils it."""
    if miss == "raised rank":
        return like(g, np.full([1] * 5, value), miss)
    return like(g, value * 1.01 if miss == "another constant" else value, miss)


def conv(g, x, miss):
    return g.Conv(x, drawn(g, miss, SIZE, SIZE, 3, 3), drawn(g, miss, SIZE), pads=[1] * 4)


@plant("another operator")
def identity(g, x, miss):
    return (g.Neg(x) if miss else g.Identity(x)), None


@plant("another shape", "raised rank")
def same_shape(g, x, miss):
    if miss == "raised rank":
        return g.Expand(x, [1] * 5), None
    return g.Reshape(x, [0, SIZE, 2 * SIZE, SIZE // 2] if miss else [0, SIZE, SIZE, SIZE]), None


@plant("twice")
def single_concat(g, x, miss):
    return g.Concat(*[x] * (2 if miss else 1), axis=g.draw.integer(0, 3)), None


@plant("reversed", "shorter")
def whole_slice(g, x, miss):
    start, end, step = {None: (0, SIZE, 1), "reversed": (-1, -SIZE - 1, -1), "shorter": (0, -1, 1)}[miss]
    return g.Slice(x, [start], [end], [g.draw.integer(1, 3)], [step]), None


@plant("shifted")
def empty_pad(g, x, miss):
    return g.Pad(x, [0, 0, 0, 1, 0, 0, 0, -1] if miss else [0] * 8), None


@plant("another axis")
def same_order_transpose(g, x, miss):
    return g.Transpose(x, perm=[0, 2, 1, 3] if miss else [0, 1, 2, 3]), None


@plant("another constant", "raised rank", "reciprocal")
def times_one(g, x, miss):
    one = number(g, 1, miss)
    return (one / x if miss == "reciprocal" else g.draw.choice([lambda: x * one, lambda: x / one])()), None


@plant("operator between")
def transpose_of_transpose(g, x, miss):
    first, second = (g.draw.choice(list(itertools.permutations(range(4)))[1:]) for _ in range(2))
    inner = g.Transpose(x, perm=first)
    return g.Transpose(g.Abs(inner) if miss else inner, perm=second), None


@plant("another axis", "another split")
def transpose_between_reshapes(g, x, miss):
    merged = g.Reshape(x, [-1, 2 * SIZE, SIZE // 2] if miss == "another split" else [-1, SIZE, SIZE])
    swapped = g.Transpose(merged, perm=[1, 0, 2] if miss == "another axis" else [0, 2, 1])
    return g.Reshape(swapped, [-1, SIZE, SIZE, SIZE]), None


@plant("another split", "another axis")
def split_after_transpose(g, x, miss):
    merged = g.Reshape(g.Abs(g.Transpose(x, perm=[1, 0, 2, 3])), [SIZE, -1, SIZE])
    moved = g.Transpose(merged, perm=[2, 1, 0] if miss == "another axis" else [1, 0, 2])
    last_sizes = [2 * SIZE, SIZE // 2] if miss == "another split" else [SIZE, SIZE]
    return g.Reshape(moved, [-1, SIZE, *last_sizes]), None


@plant("another shape")
def undone_reshape(g, x, miss):
    return g.Reshape(
        g.Reshape(x, [0, 0, SIZE * SIZE]), [0, 0, 2, SIZE * SIZE // 2] if miss else [0, 0, SIZE, SIZE]
    ), None


@plant("copied size")
def reshape_of_reshape(g, x, miss):
    return g.Reshape(g.Reshape(x, [-1, SIZE, SIZE]), [0 if miss else -1, SIZE * SIZE]), None


@plant("a vector", "overridable")
def single_position(g, x, miss):
    index = np.int64(g.draw.integer(-SIZE, SIZE - 1))
    given = {"a vector": lambda: [index], "overridable": lambda: g.input_with_default(index)}.get(miss, lambda: index)
    return g.Gather(x, given(), axis=g.draw.choice([1, 2, -1])), None


@plant(*SHARED, "another value", "another mode", "cropping", "same padding")
def padded_conv(g, x, miss):
    top = -1 if miss == "cropping" else g.draw.integer(0, 1)
    mode = "edge" if miss == "another mode" else "constant"
    inner = g.Pad(x, [0, 0, top, 1, 0, 0, 1, 0], np.float32(miss == "another value"), mode=mode)
    own = g.draw.choice([{}, {"pads": [0, 1, 2, 0]}, {"auto_pad": "VALID"}])
    padding = {"auto_pad": "SAME_UPPER"} if miss == "same padding" else own
    return g.Conv(inner, g.weights(SIZE, SIZE, 3, 3), **padding), inner


def channel_constant(g, miss):
    shapes = {"another axis": (SIZE,), "raised rank": (1, 1, SIZE, 1, 1), "per pixel": (SIZE, SIZE, SIZE)}
    return drawn(g, miss, *shapes.get(miss, (SIZE, 1, 1)))


@plant(*SHARED, "another axis", "raised rank", "per pixel")
def conv_scale(g, x, miss):
    inner = conv(g, x, miss)
    return inner * channel_constant(g, miss), inner


@plant(*SHARED, "another axis", "raised rank", "per pixel")
def conv_shift(g, x, miss):
    inner = conv(g, x, miss)
    return channel_constant(g, miss) + inner, inner


def column_constant(g, miss):
    return drawn(g, miss, *{"another axis": (SIZE, 1), "raised rank": (1, 1, 1, 1, SIZE)}.get(miss, (SIZE,)))


@plant(*SHARED, "another axis", "raised rank")
def matmul_scale(g, x, miss):
    inner = x @ drawn(g, miss, SIZE, SIZE)
    if g.draw.chance(0.5):
        return g.Transpose(inner, perm=[0, 3, 1, 2]) * channel_constant(g, miss), inner
    return inner * column_constant(g, miss), inner


@plant(*SHARED, "another axis", "raised rank")
def matmul_shift(g, x, miss):
    inner = x @ drawn(g, miss, SIZE, SIZE) + drawn(g, miss, SIZE)
    return inner + column_constant(g, miss), inner


@plant(*FUSION, "another constant", "raised rank")
def erf_gelu(g, x, miss):
    inner = g.Erf(x / like(g, 2**0.5, miss))
    return x * (inner + like(g, 1, miss)) * number(g, 0.5, miss), inner


@plant(*FUSION, "another constant", "raised rank")
def tanh_gelu(g, x, miss):
    cubic = x + number(g, 0.044715, miss) * x ** like(g, 3, miss)
    inner = g.Tanh(like(g, (2 / np.pi) ** 0.5, miss) * cubic)
    return like(g, 0.5, miss) * x * (like(g, 1, miss) + inner), inner


@plant(*FUSION, "another input")
def swish(g, x, miss):
    inner = g.Sigmoid(g.Neg(x) if miss == "another input" else x)
    return inner * x, inner


@plant(*FUSION, "another constant")
def gated_hard_swish(g, x, miss):
    inner = g.HardSigmoid(x, alpha=0.2 if miss == "another constant" else 1 / 6)
    return x * inner, inner


@plant(*FUSION, "another constant", "raised rank")
def clipped_hard_swish(g, x, miss):
    inner = g.Clip(x + number(g, 3, miss), like(g, 0, miss), like(g, 6, miss))
    return x * inner / like(g, 6, miss), inner


def deviation(g, values, miss):
    variance = g.ReduceMean(values * values, axes=[1 if miss == "another axis" else -1])
    return g.Sqrt(variance + number(g, 0.01, miss))


@plant(*FUSION, "another axis", "raised rank", "mean on another axis")
def layer_norm(g, x, miss):
    inner = x - g.ReduceMean(x, axes=[2 if miss in ("another axis", "mean on another axis") else -1])
    return inner / deviation(g, inner, miss), inner


@plant(*FUSION, "another axis", "raised rank")
def rms_norm(g, x, miss):
    inner = deviation(g, x, miss)
    return x / inner, inner


@plant(*FUSION, "rows that cut channels", "another shape")
def group_norm(g, x, miss):
    groups = 8 if miss == "rows that cut channels" else 2
    rows = g.Reshape(x, [0, groups, SIZE**3 // groups])
    inner = g.InstanceNormalization(rows, drawn(g, miss, groups), drawn(g, miss, groups), epsilon=0.01)
    return g.Reshape(inner, [0, SIZE, SIZE * SIZE] if miss == "another shape" else g.Shape(x)), inner


@plant(*FUSION, "another axis", "raised rank")
def norm_gain(g, x, miss):
    inner = x / deviation(g, x, miss if miss == "another type" else None)
    return inner * column_constant(g, miss), inner


@plant(*FUSION, "another axis", "raised rank")
def norm_shift(g, x, miss):
    inner = g.LayerNormalization(x, drawn(g, miss, SIZE), epsilon=0.01)
    return inner + column_constant(g, miss), inner


@plant(*FUSION, "another axis", "raised rank")
def matmul_bias(g, x, miss):
    inner = x @ drawn(g, miss, SIZE, SIZE)
    return column_constant(g, miss) + inner, inner


def with_residual(g, x, product, miss):
    residual = g.draw.choice([lambda: x, lambda: g.ReduceMax(x, axes=[2]), lambda: g.Unsqueeze(x, [1])])()
    return (g.Relu(product) if miss == "after the activation" else product) + residual, product


@plant(*FUSION, "after the activation")
def matmul_residual(g, x, miss):
    return with_residual(g, x, x @ drawn(g, miss, SIZE, SIZE), miss)


@plant(*FUSION, "after the activation", "broadcast")
def transposed_residual(g, x, miss):
    inner = x @ drawn(g, miss, SIZE, SIZE)
    image = g.Transpose(g.Relu(inner) if miss == "after the activation" else inner, perm=[0, 3, 1, 2])
    return image + (g.ReduceMax(x, axes=[2]) if miss == "broadcast" else x), inner


@plant(*FUSION, "after the activation")
def conv_residual(g, x, miss):
    return with_residual(g, x, conv(g, x, miss), miss)


def with_activation(g, product, miss):
    operator = "Sin" if miss == "another operator" else g.draw.choice(["Relu", "Tanh", "Sigmoid", "LeakyRelu"])
    return g.node(operator, product)[0], product


@plant(*FUSION, "another operator")
def matmul_activation(g, x, miss):
    return with_activation(g, x @ drawn(g, miss, SIZE, SIZE), miss)


@plant(*FUSION, "another operator")
def conv_activation(g, x, miss):
    return with_activation(g, conv(g, x, miss), miss)


@plant(*FUSION, "strided", "padded", "narrowing")
def expanded_depthwise(g, x, miss):
    width = SIZE // 2 if miss == "narrowing" else 3 * SIZE
    spoilt = {"strided": {"strides": [2, 1]}, "padded": {"pads": [0, 1, 0, 0]}}.get(miss, {})
    inner = g.Conv(x, drawn(g, miss, width, SIZE, 1, 1), drawn(g, miss, width), **spoilt)
    inner = g.LeakyRelu(inner, alpha=0.3) if g.draw.chance(0.5) else inner
    return g.Tanh(g.Conv(inner, drawn(g, miss, width, 1, 3, 3), group=width, pads=[1] * 4)), inner


@plant(*SHARED, "another operator", "raised rank")
def elementwise_chain(g, x, miss):
    def link(value):
        operand = g.draw.choice([lambda: x, lambda: drawn(g, miss, SIZE), lambda: drawn(g, miss, SIZE, 1, 1)])()
        binary = g.node(g.draw.choice(["Sub", "Min", "Max"]), *((value, operand)[:: g.draw.choice([1, -1])]))[0]
        return g.LeakyRelu(binary, alpha=0.3) if g.draw.chance(0.3) else binary

    inner = g.Tanh(x) if miss else link(link(g.Tanh(x)))
    if miss == "another operator":
        return g.Sin(inner), inner
    return drawn(g, miss, *([2, 1, 1, 1, 1] if miss == "raised rank" else [SIZE])) - inner, inner


def widened_weights(g, miss, *shape):
    """The last size is the one that makes them many."""
    shape = (*shape[:-1], 2) if miss == "few weights" else shape
    halves = g.draw(shape, "float16") / 16
    source = g.input_with_default(halves) if miss == "overridable" else halves
    return g.Cast(source, to=element_type("float32"))


@plant(*SHARED, "few weights", "overridable")
def half_weight_matmul(g, x, miss):
    weights = widened_weights(g, miss, SIZE, 8192)
    return g.Slice(x, [0, 0], [1, 2], [1, 2]) @ weights, weights


@plant(*SHARED, "few weights", "overridable")
def half_weight_conv(g, x, miss):
    weights = widened_weights(g, miss, 32, SIZE, 1, 256)
    return g.Conv(x, weights, pads=[0, 126, 0, 126]), weights


@plant("graph output")
def dead_node(g, x, miss):
    return g.Abs(x), g.Sin(x)


@plant("another attribute", "another input")
def repeated_node(g, x, miss):
    other = g.LeakyRelu(g.Neg(x) if miss == "another input" else x, alpha=0.3 if miss == "another attribute" else 0.2)
    return g.LeakyRelu(x, alpha=0.2) - other, None


@plant("overridable")
def constant_node(g, x, miss):
    operand = g.input_with_default(g.draw((SIZE,))) if miss else g.weights(SIZE)
    return x - g.Cos(operand), None


@plant("one reader", "few weights", "overridable", "same order")
def tied_weights(g, x, miss):
    rows = 64 if miss == "few weights" else 4096
    elements = g.draw((SIZE, rows) if miss == "same order" else (rows, SIZE))
    table = g.input_with_default(elements) if miss == "overridable" else g.constant(elements)
    product = g.Slice(x, [0, 0], [1, 2], [1, 2]) @ g.Transpose(table, perm=[0, 1] if miss == "same order" else [1, 0])
    if miss == "one reader":
        return product, None
    return product + g.ReduceMax(g.Gather(table, g.input([1])), keepdims=0), None


@plant("overridable")
def constant_if(g, x, miss):
    branches = [g.subgraph(), g.subgraph()]
    choice = np.array(g.draw.chance(0.5))
    then_branch, else_branch = branches[0].as_body(branches[0].Sin(x)), branches[1].as_body(branches[1].Cos(x))
    return g.If(
        g.input_with_default(choice) if miss else choice, then_branch=then_branch, else_branch=else_branch
    ), None


@plant("free size")
def known_sizes(g, x, miss):
    size = g.Gather(g.Shape(x), 0 if miss else g.draw.integer(1, 3))
    return x - g.Cast(size, to=element_type("float32")), None


@plant("another axis", "size from data")
def known_reshape(g, x, miss):
    batch = g.input_with_default([-1]) if miss == "size from data" else g.Gather(g.Shape(x), [0])
    sizes = [[SIZE], batch, [-1]] if miss == "another axis" else [batch, [SIZE**3]]
    return g.Reshape(x, g.Concat(*sizes, axis=0)), None
