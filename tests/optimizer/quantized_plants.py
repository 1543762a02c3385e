"""Plants for the rewrites of quantised operators and of decoders.

Scales are powers of two, so that fused and separate operators round alike and codes can be compared exactly.
"""

import numpy as np

from tests.optimizer.plants import FUSION, SHARED, SIZE, channel_constant, drawn, plant
from tests.support import element_type

FLOAT = element_type("float32")


def codes(g, *shape, dtype=None):
    limits = np.iinfo(dtype or g.draw.choice(["int8", "uint8"]))
    return g.draw.integers(shape, limits.min, limits.max, limits.dtype)


def coding(g, miss=None, exponent=-5):
    """A scale and a zero point near the middle of the codes."""
    if miss == "16 bits":
        return np.float32(2.0**exponent), np.uint16(100)
    scale = g.input_with_default(np.float32(2.0**exponent)) if miss == "overridable" else np.float32(2.0**exponent)
    return scale, g.draw.choice([np.uint8(g.draw.integer(100, 150)), np.int8(g.draw.integer(-20, 20))])


def requantized(g, x, parameters):
    return g.DequantizeLinear(g.QuantizeLinear(x, *parameters), *parameters)


def channel_scales(g, count=SIZE):
    return (2.0 ** g.draw.integers([count], -9, -7)).astype(np.float32)


def real_weights(g, miss, shape, axis):
    weights = codes(g, *shape)
    source = g.input_with_default(weights) if miss == "overridable" else weights
    axis = 1 - axis if miss == "another axis" else axis
    return g.DequantizeLinear(source, channel_scales(g), codes(g, SIZE, dtype=weights.dtype), axis=axis)


def qdq_conv(g, x, miss=None):
    data = x if miss == "float data" else requantized(g, x, coding(g))
    bias = (g.draw.integers([SIZE], -9, 9) / 8).astype(np.float32)
    return g.Conv(data, real_weights(g, miss, (SIZE, SIZE, 3, 3), 0), bias, pads=[1] * 4)


@plant("float data", "another axis", "overridable")
def dequantized_conv(g, x, miss):
    return qdq_conv(g, x, miss), None


def real_matrix(g, miss):
    if g.draw.chance(0.5):
        return g.Transpose(real_weights(g, miss, (SIZE, SIZE), 0))
    return real_weights(g, miss, (SIZE, SIZE), 1)


@plant("float data", "another axis", "overridable")
def dequantized_matmul(g, x, miss):
    return (x if miss == "float data" else requantized(g, x, coding(g))) @ real_matrix(g, miss), None


def integer_sums(g, x, operator, miss=None):
    scale, zero_point = coding(g)
    is_conv = operator == "ConvInteger"
    weights = codes(g, *[SIZE] * (3 if miss == "a stack of weights" else 2), *([3, 3] if is_conv else []))
    source = g.input_with_default(weights) if miss == "overridable" else weights
    # ONNX Runtime, which runs these once they are saved, takes one zero point for each column only of a matrix.
    weight_zero_points = codes(g, *([SIZE] if weights.ndim == 2 else []), dtype=weights.dtype)
    data = g.QuantizeLinear(x, scale, zero_point)
    return g.node(operator, data, source, zero_point, weight_zero_points, pads=[1] * 4 if is_conv else None)[0]


@plant("overridable")
def integer_conv(g, x, miss):
    return g.Cast(integer_sums(g, x, "ConvInteger", miss), to=FLOAT), None


@plant("overridable", "a stack of weights")
def integer_matmul(g, x, miss):
    return g.Cast(integer_sums(g, x, "MatMulInteger", miss), to=FLOAT), None


@plant(*SHARED, "another axis", "raised rank")
def scaled_sums(g, x, miss):
    operator, shape = g.draw.choice([("MatMulInteger", (SIZE,)), ("ConvInteger", (SIZE, 1, 1))])
    inner = integer_sums(g, x, operator)
    sums = inner + g.draw.integers(shape, -999, 999, "int32") if g.draw.chance(0.5) else inner
    shape = {"another axis": (SIZE, 1), "raised rank": (1,) * (5 - len(shape)) + shape}.get(miss, shape)
    return g.Cast(sums, to=FLOAT) * (channel_scales(g) / 32).reshape(shape), inner


@plant(*SHARED, "another axis", "raised rank", "per pixel", "overridable")
def conv_bias(g, x, miss):
    inner = g.Cast(integer_sums(g, x, "ConvInteger", miss), to=FLOAT) * (channel_scales(g) / 32).reshape(SIZE, 1, 1)
    return inner + channel_constant(g, miss), inner


@plant("overridable", "two bits")
def constant_blocks(g, x, miss):
    bits = 2 if miss == "two bits" else g.draw.choice([4, 8])
    scales = channel_scales(g)
    operands = [
        codes(g, SIZE, 1, 2 * bits, dtype="uint8"),
        g.input_with_default(scales) if miss == "overridable" else scales,
    ]
    return g.MatMulNBits(x, *operands, domain="com.microsoft", K=SIZE, N=SIZE, bits=bits, block_size=16), None


@plant("another axis", "overridable")
def dequantized_blocks(g, x, miss):
    return x @ real_matrix(g, miss), None


@plant("another axis", "overridable")
def dequantized_embedding(g, x, miss):
    return g.Gather(real_weights(g, miss, (SIZE, SIZE), 0), g.ArgMax(x, axis=3, keepdims=0)), None


@plant(*SHARED, "overridable", "16 bits", "another operator")
def quantized_product(g, x, miss):
    inner = qdq_conv(g, x)
    activated = g.Abs(inner) if miss == "another operator" else g.Relu(inner) if g.draw.chance(0.5) else inner
    return requantized(g, activated, coding(g, miss, -3)), inner


@plant(*SHARED, "overridable", "16 bits", "another operator")
def quantized_arithmetic(g, x, miss):
    operator = "Sub" if miss == "another operator" else g.draw.choice(["Add", "Mul"])
    other = g.draw.choice([lambda: g.Neg(x), lambda: g.GlobalMaxPool(x)])()
    inner = g.node(operator, requantized(g, x, coding(g)), requantized(g, other, coding(g, None, -6)))[0]
    return requantized(g, inner, coding(g, miss, -4)), inner


@plant(*SHARED, "another coding")
def moved_codes(g, x, miss):
    scale, zero_point = coding(g)
    data = requantized(g, x, (scale, zero_point))
    inner = g.MaxPool(data, kernel_shape=[2, 2]) if g.draw.chance(0.5) else g.Transpose(data, perm=[0, 2, 3, 1])
    return requantized(g, inner, (scale * np.float32(2) if miss == "another coding" else scale, zero_point)), inner


@plant(*SHARED, "overridable", "16 bits", "another operator")
def quantized_function(g, x, miss):
    operator = "Floor" if miss == "another operator" else g.draw.choice(["Relu", "Sigmoid", "HardSwish", "LeakyRelu"])
    inner = g.node(operator, requantized(g, x, coding(g)))[0]
    return requantized(g, inner, coding(g, miss, -6)), inner


@plant(*FUSION, "no activation", "broadcast")
def matmul_gate(g, x, miss):
    product = x @ drawn(g, miss, SIZE, SIZE)
    inner = product if miss == "no activation" else g.Tanh(product)
    return inner * (g.ReduceMax(x, axes=[2]) if miss == "broadcast" else x @ drawn(g, miss, SIZE, SIZE)), inner


@plant(*FUSION, "another axis", "same half", "another input")
def rotated_halves(g, x, miss):
    axis = 2 if miss == "another axis" else g.draw.choice([3, -1])
    first = g.Slice(g.Abs(x) if miss == "another input" else x, [0], [SIZE // 2], [axis])
    second = g.Slice(x, [0], [SIZE // 2], [axis]) if miss == "same half" else g.Slice(x, [SIZE // 2], [99], [axis])
    inner = g.Concat(-second, first, axis=axis)
    cosines, sines = (drawn(g, miss, *g.draw.choice([(SIZE, SIZE), (2, 1, 1, 1, SIZE)])) for _ in range(2))
    return x * cosines + inner * sines, inner


def sizes_with_placeholder(g, sizes):
    return g.Where(g.Equal(sizes, np.full(5, -1)), np.ones(5, np.int64), sizes)


@plant("a placeholder", "size from data")
def known_choice(g, x, miss):
    batch = g.Gather(g.Shape(x), [0])
    copies = {"a placeholder": [-1], "size from data": g.input_with_default([2])}.get(miss, [2])
    return g.Expand(
        g.Unsqueeze(x, [2]), sizes_with_placeholder(g, g.Concat(batch, [SIZE], copies, [SIZE, SIZE], axis=0))
    ), None
