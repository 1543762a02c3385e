"""QuantizeLinear, DequantizeLinear and DynamicQuantizeLinear, and the QLinear operators that wrap a float one."""

import ml_dtypes
import numpy as np
import pytest
from onnx import TensorProto

import sardonyx
from tests.support import EXACT, Graph, check_model, check_node, node_model, open_session, reference_outputs
from tests.support.quantized import check_quantized, draw_codes, quantized_model

SHAPE = (3, 37, 21)

# The shape of the scale, the axis and the block size.
GRANULARITIES = [
    ((), 1, 0),
    ((1,), 1, 0),
    ((3,), 0, 0),
    ((37,), 1, 0),
    ((21,), -1, 0),
    ((3, 5, 21), 1, 8),
    ((3, 37, 6), 2, 4),
]


def spread(parameter, axis, block_size):
    """A scale or a zero point as float32, in a shape that broadcasts to `SHAPE`."""
    numbers = parameter.astype(np.float32)
    if block_size:
        return numbers.take(np.arange(SHAPE[axis]) // block_size, axis)
    return np.moveaxis(numbers.reshape(-1, 1, 1), 0, axis)


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int16, np.uint16, ml_dtypes.int4, ml_dtypes.uint2])
@pytest.mark.parametrize(("scale_shape", "axis", "block_size"), GRANULARITIES)
def test_integer_codes_at_every_granularity(draw, dtype, scale_shape, axis, block_size):
    limits = ml_dtypes.iinfo(dtype)
    numbers = draw(SHAPE) * np.float32(limits.max)
    scale = draw.positive(scale_shape)
    zero_point = draw.integers(scale_shape, limits.min, limits.max).astype(dtype)
    scales, zero_points = spread(scale, axis, block_size), spread(zero_point, axis, block_size)
    codes = np.clip(np.rint(numbers / scales) + zero_points, limits.min, limits.max)

    graph = Graph(25)
    parameters = [graph.input(scale), zero_point]
    quantized = graph.QuantizeLinear(graph.input(numbers), *parameters, axis=axis, block_size=block_size)
    restored = graph.DequantizeLinear(quantized, *parameters, axis=axis, block_size=block_size)
    model = graph.build(graph.Cast(quantized, to=TensorProto.FLOAT), restored)
    check_model(model, [codes, (codes - zero_points) * scales], ["all"], EXACT)


def test_ties_go_to_even_before_the_zero_point_is_added():
    numbers = np.float32([0.5, 1.5, 2.5, -0.5, np.inf, -np.inf, 1e30])
    check_node("QuantizeLinear", [numbers, np.float32(1), np.int8(1)], np.int8([1, 3, 3, 1, 127, -128, 127]))


def test_the_code_type_comes_from_the_attribute_or_is_uint8():
    operands = [np.float32([-4, 600]), np.float32(2)]
    check_node("QuantizeLinear", operands, np.uint8([0, 255]), 10)
    check_node("QuantizeLinear", operands, np.int16([-2, 300]), output_dtype=TensorProto.INT16)


@pytest.mark.parametrize(("precision", "expected"), [(None, 10000), (TensorProto.FLOAT, 10002)])
def test_the_scale_or_the_attribute_sets_the_precision_of_the_division(precision, expected):
    operands = [np.float16([1000]), np.float16(0.1), np.int16(0)]
    check_node("QuantizeLinear", operands, np.int16([expected]), 23, precision=precision)


@pytest.mark.parametrize(("saturate", "beyond"), [(1, 896), (0, np.nan)])
def test_float8_codes_with_a_power_of_two_scale(saturate, beyond):
    graph = Graph(25)
    scale = np.array(2, ml_dtypes.float8_e8m0fnu)
    codes = graph.QuantizeLinear(
        graph.input([1, 35, 1e5]), scale, output_dtype=TensorProto.FLOAT8E4M3FN, saturate=saturate
    )
    restored = graph.DequantizeLinear(codes, scale, output_dtype=TensorProto.FLOAT16)
    check_model(graph.build(restored), np.float16([1, 36, beyond]), tolerance=EXACT)


def test_int32_on_either_side():
    check_node("DequantizeLinear", [np.int32([-(2**30), 3]), np.float32(0.5)], np.float32([-(2**29), 1.5]))
    check_node("QuantizeLinear", [np.int32([7, 9000]), np.int32(2)], np.uint8([4, 255]))


def test_contrib_twins(draw):
    scale, zero_point = draw.positive((4,)), np.int16([1, 2, 3, 4])
    check_quantized("QuantizeLinear", [draw((4, 3)) * 99, scale, zero_point], "int16", axis=0)
    check_quantized("DequantizeLinear", [draw((3, 4), "int16"), scale, zero_point], "float32")


def test_max_pool_between_negative_scales_picks_the_smallest_code(draw):
    codes = draw_codes(draw, (1, 3, 4, 4), "int8")
    graph = Graph(21)
    parameters = [np.float32(-0.5), np.int8(0)]
    real = graph.DequantizeLinear(graph.input(codes), *parameters)
    model = graph.build(graph.QuantizeLinear(graph.MaxPool(real, kernel_shape=[2, 2], strides=[2, 2]), *parameters))
    check_model(model, codes.reshape(1, 3, 2, 2, 2, 2).min(axis=(3, 5)))


@pytest.mark.parametrize(
    ("scale_shape", "zero_point_shape", "attributes", "message"),
    [
        ((5,), (5,), {}, r"scale has the shape \[5\], but needs \[6\]"),
        ((6,), (5,), {}, "zero point has the shape"),
        ((2, 3), (2, 3), {}, "scale has the shape"),
        ((2, 3), (2, 3), {"block_size": 4}, r"needs \[2, 2\]"),
        ((2, 3), (2, 3), {"block_size": -2}, "block_size"),
        ((6,), (6,), {"axis": 2}, "axis"),
    ],
)
def test_parameters_that_do_not_fit_are_refused(scale_shape, zero_point_shape, attributes, message):
    operands = [np.zeros((2, 6), np.int8), np.ones(scale_shape, np.float32), np.zeros(zero_point_shape, np.int8)]
    model = node_model("DequantizeLinear", operands, **attributes)
    with pytest.raises(sardonyx.Error, match=f"DequantizeLinear.*{message}"):
        open_session(model).run(None, model.feeds)


@pytest.mark.parametrize(("shape", "gain", "shift"), [((70, 999), 1, 0), ((5,), 1, 9), ((5,), 1, -9), ((), 0, 0)])
def test_dynamic_quantization(draw, shape, gain, shift):
    numbers = np.asarray(draw(shape) * gain + shift, np.float32)
    expected = reference_outputs(node_model("DynamicQuantizeLinear", [numbers], outputs=3))
    check_node("DynamicQuantizeLinear", [numbers], expected, tolerance=EXACT)


def test_empty_tensors():
    empty = np.zeros((0, 3), np.float32)
    check_node("DynamicQuantizeLinear", [empty], [empty.astype(np.uint8), np.float32(1), np.uint8(0)])
    check_node("QuantizeLinear", [empty, np.float32([1, 2, 3])], empty.astype(np.uint8))


def quantized_operand(draw, shape, dtype):
    return [draw_codes(draw, shape, dtype), draw.positive(()) / np.float32(50), draw_codes(draw, (), dtype) // 2]


def assert_within_one_code(operator, operands, dtype, **attributes):
    """ONNX Runtime orders its arithmetic differently, so a number near a tie may round the other way."""
    model = quantized_model(operator, operands, dtype, fed=1, **attributes)
    (expected,) = reference_outputs(model)
    for level in ("disabled", "all"):
        (actual,) = open_session(model, level).run(None, model.feeds)
        assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
        np.testing.assert_allclose(actual.astype(int), expected.astype(int), atol=1)
        assert np.mean(actual != expected) < 0.05


@pytest.mark.parametrize("dtype", ["int8", "uint8"])
@pytest.mark.parametrize(
    ("operator", "shapes", "attributes"),
    [
        ("QLinearAdd", [(4, 1, 9), (5, 9)], {}),
        ("QLinearMul", [(4, 9), ()], {}),
        ("QLinearSigmoid", [(40,)], {}),
        ("QLinearLeakyRelu", [(40,)], {"alpha": 0.3}),
        ("QLinearGlobalAveragePool", [(2, 15, 3, 4)], {"channels_last": 0}),
        ("QLinearGlobalAveragePool", [(2, 3, 4, 15)], {"channels_last": 1}),
        ("QLinearAveragePool", [(2, 3, 7, 6)], {"kernel_shape": [3, 2], "pads": [1, 0, 1, 1], "strides": [2, 1]}),
        ("QLinearAveragePool", [(2, 7, 6, 3)], {"kernel_shape": [3, 2], "channels_last": 1}),
    ],
)
def test_qlinear_operators(draw, dtype, operator, shapes, attributes):
    inputs = [part for shape in shapes for part in quantized_operand(draw, shape, dtype)]
    assert_within_one_code(operator, inputs + quantized_operand(draw, (), dtype)[1:], dtype, **attributes)


@pytest.mark.parametrize("opset", [11, 13])
def test_qlinear_softmax_follows_the_opset_in_its_attribute(draw, opset):
    operands = [*quantized_operand(draw, (3, 5, 4), "uint8"), np.float32(1 / 256), np.uint8(0)]
    assert_within_one_code("QLinearSoftmax", operands, "uint8", axis=1, opset=opset)


def test_qlinear_concat_and_where(draw):
    left, right, result = (quantized_operand(draw, (6, 5), "uint8") for _ in range(3))
    assert_within_one_code("QLinearConcat", [*result[1:], *left, *right], "uint8", axis=-1)
    assert_within_one_code("QLinearWhere", [draw((6, 5), "bool"), *left, *right, *result[1:]], "uint8")


def test_qlinear_reduce_mean():
    operands = [np.uint8([[2, 6], [10, 30]]), np.float32(0.5), np.uint8(2), np.float32(0.25), None]
    check_quantized("QLinearReduceMean", operands, "uint8", np.uint8([4, 36]), axes=[1], keepdims=0)
