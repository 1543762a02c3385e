"""Products and convolutions of 8-bit codes. NumPy gives the sums, since ONNX Runtime's may saturate."""

import itertools

import ml_dtypes
import numpy as np
import pytest
from onnx import TensorProto

import sardonyx
from tests.support import Graph, check_model, check_node, node_model, open_session, reference_outputs
from tests.support.quantized import check_quantized, draw_codes

TYPE_PAIRS = list(itertools.product(["uint8", "int8"], repeat=2))


def less(codes, zero_points):
    return codes.astype(np.float64) - zero_points


@pytest.mark.parametrize(("left_type", "right_type"), TYPE_PAIRS)
def test_sums_of_extreme_codes_are_exact(left_type, right_type):
    left_limits, right_limits = np.iinfo(left_type), np.iinfo(right_type)
    operands = [
        np.full((5, 1001), left_limits.max, left_type),
        np.full((1001, 3), right_limits.min, right_type),
        np.array(left_limits.min, left_type),
        np.array(right_limits.max, right_type),
    ]
    check_node("MatMulInteger", operands, np.full((5, 3), -255 * 255 * 1001, np.int32))


@pytest.mark.parametrize(
    "shapes",
    [
        [(131, 389), (389, 197), (), (197,)],
        [(7, 5), (5, 7), (7,), (7,)],
        [(2, 3, 4, 9), (9, 17), (1,), (1, 17)],
        [(2, 1, 4, 9), (3, 9, 5), (2, 1, 4, 1), (3, 1, 5)],
        [(9,), (2, 9, 5), (), (5,)],
        [(2, 4, 9), (9,), (), (1,)],
        [(3, 0), (0, 4), (3,), (4,)],
        [(0, 3), (3, 4), (), ()],
    ],
)
def test_matmul_shapes_and_zero_points(draw, shapes):
    operands = [draw_codes(draw, shape, dtype) for shape, dtype in zip(shapes, ["uint8", "int8"] * 2, strict=True)]
    left, right, left_zero, right_zero = operands
    row_zeros = left_zero[:, None] if left_zero.ndim == 1 else left_zero
    check_node("MatMulInteger", operands, (less(left, row_zeros) @ less(right, right_zero)).astype(np.int32))


def exact_convolution(image, filters, **attributes):
    """These sums are far below 2^24, so float32 holds them."""
    (sums,) = reference_outputs(node_model("Conv", [image.astype("float32"), filters.astype("float32")], **attributes))
    return sums.astype(np.int32)


CONVOLUTIONS = [
    ((2, 3, 19, 17), (5, 3, 3, 3), {"pads": [1, 2, 0, 1]}),
    ((1, 4, 9, 11), (6, 2, 2, 3), {"group": 2, "strides": [2, 3], "dilations": [2, 2], "pads": [4, 5, 4, 5]}),
    ((2, 4, 7, 7), (4, 1, 3, 3), {"group": 4, "auto_pad": "SAME_LOWER", "strides": [2, 2]}),
    ((1, 45, 4, 4), (130, 45, 3, 3), {}),
    ((1, 2, 300), (3, 2, 5), {"pads": [2, 2]}),
    ((1, 2, 4, 5, 6), (3, 2, 2, 2, 2), {"pads": [1, 0, 1, 0, 1, 0]}),
]


@pytest.mark.parametrize(("image_shape", "filter_shape", "attributes"), CONVOLUTIONS)
@pytest.mark.parametrize(("image_type", "filter_type"), [("uint8", "int8"), ("int8", "uint8")])
def test_convolutions(draw, image_shape, filter_shape, attributes, image_type, filter_type):
    image, filters = draw_codes(draw, image_shape, image_type), draw_codes(draw, filter_shape, filter_type)
    image_zero, filter_zeros = draw_codes(draw, (), image_type), draw_codes(draw, filter_shape[:1], filter_type)
    expected = exact_convolution(less(image, image_zero), less(filters.T, filter_zeros).T, **attributes)
    check_node("ConvInteger", [image, filters, image_zero, filter_zeros], expected, **attributes)


def requantized(sums, scale, zero_point):
    limits = np.iinfo(zero_point.dtype)
    codes = np.rint(sums.astype(np.float32) * scale) + zero_point
    return np.clip(codes, limits.min, limits.max).astype(zero_point.dtype)


@pytest.mark.parametrize("scale_shape", [(), (4,)])
def test_qlinear_conv(draw, scale_shape):
    image, filters = draw_codes(draw, (2, 3, 6, 4), "uint8"), draw_codes(draw, (4, 3, 3, 3), "int8")
    scales, bias = draw.positive(scale_shape), draw.integers((4,), -9999, 9999, "int32")
    parameters = [np.float32(0.5), np.uint8(99), filters, scales, np.int8(0), np.float32(256), np.uint8(120), bias]
    sums = exact_convolution(less(image, 99), filters, pads=[1] * 4) + bias[:, None, None]
    expected = requantized(sums, scales.reshape(-1, 1, 1) / 512, np.uint8(120))
    check_node("QLinearConv", [image, *parameters], expected, pads=[1] * 4)
    image, expected = np.moveaxis(image, 1, -1), np.moveaxis(expected, 1, -1)
    check_quantized("QLinearConv", [image, *parameters], "uint8", expected, pads=[1] * 4, channels_last=1)


@pytest.mark.parametrize("declares_ranks", [True, False])
def test_qlinear_matmul_scales_rows_and_columns(draw, declares_ranks):
    left, right = draw_codes(draw, (4, 9), "int8"), draw_codes(draw, (9, 4), "int8")
    rows, columns, zeros = draw.positive((4,)), draw.positive((4,)), draw((4,), "int8")
    graph = Graph(21)
    row_scales = graph.input(rows) if declares_ranks else graph.Squeeze(graph.input(rows, ["rows"]))
    result = graph.QLinearMatMul(graph.input(left), row_scales, zeros, right, columns, zeros, 256.0, np.int8(3))
    sums = less(left, zeros[:, None]) @ less(right, zeros)
    check_model(graph.build(result), requantized(sums, np.outer(rows, columns) / 256, np.int8(3)))


def test_qlinear_matmul_of_float8():
    left, right, zero = (np.array(values, ml_dtypes.float8_e4m3fn) for values in ([[1, 2.5]], [[4], [-6]], 0))
    graph = Graph(21)
    result = graph.QLinearMatMul(left, 2.0, zero, right, 3.0, zero, 4.0, zero)
    check_model(graph.build(graph.Cast(result, to=TensorProto.FLOAT)), np.float32([[-16]]))


@pytest.mark.parametrize("transposed", [0, 1])
@pytest.mark.parametrize("quantized", [False, True])
def test_qgemm(draw, transposed, quantized):
    left, right = draw_codes(draw, (5, 7), "uint8"), draw((7, 6), "int8")
    operands = [left.T if transposed else left, np.float32(0.1), np.uint8(128), right.T if transposed else right]
    operands += [draw.positive((6,)), draw((6,), "int8"), draw((6,), "int32")]
    operands += [np.float32(3), np.uint8(100)] if quantized else []
    result_type = "uint8" if quantized else "float32"
    check_quantized("QGemm", operands, result_type, alpha=0.5, transA=transposed, transB=transposed)


@pytest.mark.parametrize("scale_shape", [(), (1,), (6,)])
@pytest.mark.parametrize("complete", [False, True])
def test_products_with_float_results(draw, scale_shape, complete):
    right, scale = draw((7, 6), "int8"), draw.positive(scale_shape)
    zero, bias = (draw(scale_shape, "int8"), draw((6,))) if complete else (None, None)
    check_quantized("DynamicQuantizeMatMul", [draw((2, 5, 7)), right, scale, zero, bias], "float32")
    left = draw_codes(draw, (2, 5, 7), "uint8")
    operands = [left, right, np.float32([0.01]), scale, np.uint8([77]) if complete else None, zero, bias]
    check_quantized("MatMulIntegerToFloat", operands, "float32")


@pytest.mark.parametrize(
    ("operator", "shapes", "message"),
    [
        ("MatMulInteger", [(2, 3), (4, 5)], "cannot be multiplied"),
        ("MatMulInteger", [(2, 3), (3, 5), (3,)], "zero points of shape"),
        ("MatMulInteger", [(2, 3), (3, 5), (), (3, 5)], "zero points of shape"),
        ("MatMulInteger", [(2, 3), (3,), (), (3,)], "zero points of shape"),
        ("ConvInteger", [(1, 2, 4, 4), (3, 1, 2, 2)], "2 channels"),
        ("ConvInteger", [(1, 2, 4), (3, 2, 2, 2)], "3 axes"),
        ("ConvInteger", [(1, 2, 4, 4), (3, 2, 5, 5)], "does not fit"),
        ("ConvInteger", [(1, 2, 4, 4), (3, 2, 2, 2), (2,)], "zero points of shape"),
        ("ConvInteger", [(1, 2, 4, 4), (3, 2, 2, 2), (), (2,)], "zero points of shape"),
    ],
)
def test_shapes_that_do_not_fit_are_refused(operator, shapes, message):
    model = node_model(operator, [np.zeros(shape, np.uint8) for shape in shapes])
    with pytest.raises(sardonyx.Error, match=f"{operator}.*{message}"):
        open_session(model).run(None, model.feeds)
