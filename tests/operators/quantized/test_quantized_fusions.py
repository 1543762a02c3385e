"""Quantised operators with constant weights, which are packed and fused, against plain arithmetic in NumPy."""

import ml_dtypes
import numpy as np
import pytest

import sardonyx
from tests.support import EXACT, Graph, check_model, element_type, open_session
from tests.support.quantized import draw_codes

BYTES = ("int8", "uint8")
CODE_RANGES = {"int8": (-128, 127), "uint8": (0, 255), ml_dtypes.int4: (-8, 7), ml_dtypes.uint4: (0, 15)}


@pytest.mark.parametrize("left_type", BYTES)
@pytest.mark.parametrize("right_type", BYTES)
def test_sums_of_extreme_codes_are_exact(left_type, right_type, draw):
    def extremes(shape, dtype):
        return np.where(draw.integers(shape, 0, 4) == 0, np.iinfo(dtype).min, np.iinfo(dtype).max).astype(dtype)

    left, right = extremes((7, 1030), left_type), extremes((1030, 21), right_type)
    zero_points = [draw_codes(draw, [], left_type), draw_codes(draw, [21], right_type)]
    graph = Graph()
    model = graph.build(graph.MatMulInteger(graph.input(left), right, *zero_points))
    expected = (left.astype(np.int32) - zero_points[0]) @ (right.astype(np.int32) - zero_points[1])
    check_model(model, [expected], tolerance=EXACT)


def blocked_weights(graph, shape, dtype, axis, block_size, has_zero_points):
    """A DequantizeLinear of random constants, and the numbers that it gives."""
    draw = graph.draw
    blocks = list(shape)
    blocks[axis] = -(-shape[axis] // block_size)
    codes, zero_points = (draw.integers(size, *CODE_RANGES[dtype]) for size in (shape, blocks))
    scales = draw.positive(blocks) / np.float32(CODE_RANGES[dtype][1] * 8)

    def spread(parameter):
        return parameter.repeat(block_size, axis).take(range(shape[axis]), axis)

    given = zero_points.astype(dtype) if has_zero_points else None
    weights = graph.DequantizeLinear(codes.astype(dtype), scales, given, axis=axis, block_size=block_size)
    return weights, ((codes - spread(zero_points) * has_zero_points) * spread(scales)).astype(np.float32)


@pytest.mark.parametrize("dtype", CODE_RANGES)
@pytest.mark.parametrize(("axis", "block_size"), [(0, 16), (0, 64), (0, 10), (1, 16)])
@pytest.mark.parametrize("has_zero_points", [False, True])
@pytest.mark.parametrize("transposed", [False, True])
def test_blocked_weights_into_a_product(dtype, axis, block_size, has_zero_points, transposed):
    graph = Graph(opset=21)
    weights, numbers = blocked_weights(graph, (37, 37), dtype, axis, block_size, has_zero_points)
    rows = graph.draw((1 + 4 * has_zero_points, 37))
    model = graph.build(graph.Gemm(graph.input(rows), weights, transB=int(transposed)))
    check_model(model, [rows @ (numbers.T if transposed else numbers)])


@pytest.mark.parametrize("dtype", CODE_RANGES)
@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("has_zero_points", [False, True])
def test_blocked_weights_as_an_embedding(dtype, axis, has_zero_points):
    graph = Graph(opset=21)
    weights, numbers = blocked_weights(graph, (21, 35), dtype, axis, 16, has_zero_points)
    indices = np.array([[3, -1], [20, 0]], np.int32)
    check_model(graph.build(graph.Gather(weights, graph.input(indices))), [numbers[indices]])


def test_shared_weights_are_packed_for_each_set_of_parameters(draw):
    graph = Graph()
    left, right = draw_codes(draw, (3, 8), "uint8"), draw_codes(draw, (8, 5), "int8")
    data, weights = graph.input(left), graph.constant(right)
    model = graph.build(*(graph.MatMulInteger(data, weights, np.uint8(0), np.int8(shift)) for shift in (1, 2)))
    check_model(model, [left.astype(np.int32) @ (right.astype(np.int32) - shift) for shift in (1, 2)])


def test_dynamic_quantization_with_an_epilogue(draw):
    graph = Graph()
    x = graph.random_input(2, 9, 24)
    codes, scale, zero_point = graph.node("DynamicQuantizeLinear", x, outputs=3)
    sums = graph.MatMulInteger(codes, draw.integers((24, 24), -60, 60, "int8"), zero_point, np.int8(0))
    scaled = graph.Cast(sums, to=element_type("float32")) * (scale * (draw.positive([24]) / np.float32(99)))
    check_model(graph.build(graph.Tanh(scaled + graph.weights(24) + x)))


@pytest.mark.parametrize("level", ["disabled", "all"])
@pytest.mark.parametrize(
    ("fault", "message"), [("scale", "scale has the shape"), ("zero point", "zero point has the shape")]
)
def test_parameters_of_the_wrong_shape_name_the_node(level, fault, message, draw):
    graph = Graph(opset=21)
    scales, zero_points = draw.positive([5 if fault == "scale" else 6]), np.zeros(6 if fault == "scale" else 5, np.int8)
    weights = graph.DequantizeLinear(draw_codes(draw, (8, 6), "int8"), scales, zero_points, name="faulty")
    model = graph.build(graph.random_input(2, 8) @ weights)
    with pytest.raises(sardonyx.Error, match=f"faulty.*{message}"):
        open_session(model, level).run(None, model.feeds)


@pytest.mark.parametrize("level", ["disabled", "all"])
@pytest.mark.parametrize(("block_size", "blocks"), [(24, 2), (16, 2), (32, 1)])
def test_blocks_that_do_not_fit_name_the_node(level, block_size, blocks, draw):
    graph = Graph()
    operands = [
        graph.random_input(1, 48),
        draw_codes(draw, (4, blocks, block_size // 2), "uint8"),
        draw.positive([4 * blocks]),
    ]
    model = graph.build(
        graph.MatMulNBits(*operands, domain="com.microsoft", name="faulty", K=48, N=4, block_size=block_size)
    )
    with pytest.raises(sardonyx.Error, match="faulty"):
        open_session(model, level).run(None, model.feeds)
