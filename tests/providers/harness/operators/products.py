"""Matrix products, with their epilogues and quantised forms."""

import math

import numpy as np

from tests.providers.harness.operators.case_graph import CONTRIB, CaseRegistry

cases = CaseRegistry()

_SIZES = {
    "one_row": (1, 256, 192),
    "aligned": (64, 128, 96),
    "odd": (37, 131, 67),
    "deep": (3, 2051, 5),
    "thin": (9, 1, 1),
}
_BATCHES = {
    "equal": ((2, 3, 9, 17), (2, 3, 17, 5)),
    "shared_right": ((4, 9, 16), (16, 24)),
    "shared_left": ((9, 16), (4, 16, 8)),
    "crossed": ((2, 1, 7, 8), (1, 3, 8, 5)),
    "vector_left": ((13,), (2, 13, 6)),
    "vector_right": ((2, 6, 13), (13,)),
    "no_depth": ((3, 0), (0, 4)),
}
_ACTIVATIONS = {
    "relu": lambda graph, x: graph.Relu(x),
    "gelu": lambda graph, x: graph.Gelu(x),
    "tanh_gelu": lambda graph, x: graph.Gelu(x, approximate="tanh"),
    "swish": lambda graph, x: x * graph.Sigmoid(x),
    "tanh": lambda graph, x: graph.Tanh(x),
}
_BLOCKS = {
    "one_row": (1, 256, 32, False),
    "rows": (19, 192, 32, True),
    "large_blocks": (4, 384, 128, True),
    "deep": (3, 8288, 32, True),
    "partial_block": (2, 41, 16, True),
}


@cases.add(_SIZES)
def product_with_weights(graph, rows, depth, columns):
    return graph.tensor(graph.vary(rows, rows + 14), depth) @ graph.parameter(depth, columns, fan_in=depth)


@cases.add(_BATCHES)
def batched_product(graph, left_shape, right_shape):
    return graph.tensor(*left_shape) @ graph.tensor(*right_shape)


@cases.add()
def product_of_views(graph):
    """Operands that are transposed, start off any alignment, skip rows, or repeat one."""
    transposed = graph.Transpose(graph.tensor(2, 24, 3, 16), perm=[0, 2, 1, 3])
    keys = graph.Transpose(graph.tensor(2, 40, 3, 16), perm=[0, 2, 3, 1])
    offset = graph.Slice(graph.tensor(16, 33), [1], [33], [1])
    stepped = graph.Slice(graph.tensor(64, 48), [0, 47], [64, -49], [0, 1], [2, -2])
    repeated = graph.Expand(graph.tensor(1, 32), [5, 32])
    return [transposed @ keys, offset @ stepped, repeated @ stepped, graph.Transpose(offset @ graph.parameter(32, 8))]


@cases.add({"plain": (0, 0), "right": (0, 1), "left": (1, 0), "both": (1, 1)})
def gemm(graph, is_left_transposed, is_right_transposed):
    left = graph.tensor(*((21, 10) if is_left_transposed else (10, 21)))
    right = graph.parameter(*((12, 21) if is_right_transposed else (21, 12)), fan_in=21)
    attributes = {"transA": is_left_transposed, "transB": is_right_transposed, "alpha": 0.5, "beta": 2.0}
    return [graph.Gemm(left, right, graph.tensor(*shape), **attributes) for shape in [(12,), (10, 1), (10, 12)]]


@cases.add(_ACTIVATIONS)
def product_epilogue(graph, activate):
    """In float32 the two forms of GELU differ by more than the tolerance."""
    tokens = graph.vary(24, 5)
    x, residual = graph.tensor(2, tokens, 64), graph.tensor(2, tokens, 40)
    return [
        activate(graph, graph.linear(x, 64, 40)),
        activate(graph, graph.linear(x, 64, 40) + residual),
        activate(graph, graph.linear(x, 64, 40)) + residual,
        activate(graph, graph.linear(x, 64, 40) + graph.tensor(2, 1, 40)),
    ]


@cases.add()
def residual_that_is_also_the_operand(graph):
    x = graph.Relu(graph.tensor(graph.vary(33, 2), 48))
    return graph.linear(x, 48, 48) + x


@cases.add(types=["float16"])
def product_that_needs_a_wide_sum(graph):
    """A float16 sum stops growing once its terms are below half of its last place."""
    return graph.tensor(8, 8192, scale=0.05, offset=1) @ graph.number(np.full((8192, 8), 0.5))


@cases.add({"ordinary": 0, "badly_scaled": 40}, ["float32"])
def product_that_is_worth_splitting(graph, reach):
    """A GPU multiplies it in float16 pieces, which cannot hold the terms of a row if they are scaled far apart."""
    rows = graph.vary(300, 290)
    scales = 2.0 ** np.linspace(-reach, reach, 512).round()
    x = graph.tensor(rows, 512) * graph.number(scales)
    weights = graph.number(np.random.default_rng(0).normal(size=(512, 1030)) / (23 * scales[:, None]))
    return graph.Gelu(x @ weights + graph.parameter(1030) + graph.tensor(rows, 1030))


@cases.add()
def products_of_the_same_data(graph):
    x = graph.tensor(2, graph.vary(21, 37), 48)
    return [graph.Tanh(graph.linear(x, 48, width)) for width in (48, 16, 16)]


@cases.add(_BLOCKS, ["float32", "float16"])
def int4_product(graph, rows, depth, block_size, has_zero_points):
    columns, blocks = 43, math.ceil(depth / block_size)
    codes = graph.draw.integers((columns, blocks, block_size // 2), 0, 255, "uint8")
    scales = graph.number(graph.draw.positive((columns, blocks)) / (4 * math.sqrt(depth)))
    zeros = graph.draw.integers((columns, math.ceil(blocks / 2)), 0, 255, "uint8") if has_zero_points else None
    bias = graph.parameter(columns) if has_zero_points else None
    x = graph.tensor(1, graph.vary(rows, 70), depth)
    attributes = {"K": depth, "N": columns, "bits": 4, "block_size": block_size}
    return graph.MatMulNBits(x, codes, scales, zeros, None, bias, domain=CONTRIB, **attributes)


@cases.add({"signed_weights": "int8", "unsigned_weights": "uint8"}, ["uint8"])
def integer_product(graph, weight_type):
    """Codes from the whole range, whose pairs overflow the 16 bits of some instructions."""
    limits = np.iinfo(weight_type)
    shape = (graph.vary(17, 1), 96)
    left = graph.feed(graph.draw.integers(shape, 0, 255, "uint8"), shape)
    right = graph.draw.integers((96, 35), limits.min, limits.max, weight_type)
    return graph.MatMulInteger(left, right, np.uint8(121), np.asarray(3, weight_type))
