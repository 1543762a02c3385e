"""The contrib operators whose weights are quantised in blocks."""

import math

import ml_dtypes
import numpy as np
import pytest

import sardonyx
from tests.support import Tolerance, check_model, open_session
from tests.support.quantized import check_quantized, draw_codes, quantized_model

SUM_TOLERANCE = Tolerance(1e-4, 1e-4)


def packed(codes, bits):
    """Packs the last axis, low bits first, and pads it to whole bytes."""
    per_byte = 8 // bits
    padded = np.pad(codes, [(0, 0)] * (codes.ndim - 1) + [(0, -codes.shape[-1] % per_byte)])
    parts = padded.reshape(*codes.shape[:-1], padded.shape[-1] // per_byte, per_byte)
    return (parts << (np.arange(per_byte) * bits)).sum(axis=-1).astype(np.uint8)


@pytest.mark.parametrize("bits", [2, 4, 8])
@pytest.mark.parametrize(
    ("rows", "depth", "block_size", "zero_points", "extras"),
    [
        ((1,), 96, 32, "default", False),
        ((), 41, 16, "packed", False),
        ((2, 3), 1100, 1024, "float", False),
        ((270,), 530, 64, "packed", False),
        ((3, 4), 80, 16, "packed", True),
        ((2,), 80, 16, "float", True),
        ((9,), 0, 16, "default", True),
        ((0,), 32, 16, "default", False),
    ],
)
def test_matmul_n_bits(draw, bits, rows, depth, block_size, zero_points, extras):
    columns, blocks = 19, math.ceil(depth / block_size)
    left = draw((*rows, depth))
    codes = draw.integers((columns, blocks, block_size), 0, 2**bits - 1)
    scales = draw((columns, blocks)) / np.float32(2**bits)
    zeros = draw.integers(scales.shape, 0, 2**bits - 1)
    zeros, stored_zeros = {
        "default": (np.full_like(zeros, 2 ** (bits - 1)), None),
        "packed": (zeros, packed(zeros, bits)),
        "float": (zeros + 0.25, np.float32(zeros + 0.25)),
    }[zero_points]
    groups = (np.int32(draw.permutation(depth)) if extras else np.arange(depth)) // block_size
    bias = draw((columns,))

    weights = (codes.reshape(columns, -1)[:, :depth] - zeros[:, groups]) * scales[:, groups]
    expected = np.float32(left @ weights.T + (bias if extras else 0))
    operands = [left, packed(codes, bits), scales, stored_zeros, *([groups, bias] if extras else [])]
    attributes = {"K": depth, "N": columns, "bits": bits, "block_size": block_size}
    check_quantized("MatMulNBits", operands, "float32", expected, SUM_TOLERANCE, **attributes)


@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", SUM_TOLERANCE), ("float16", Tolerance(1e-2, 1e-2))])
def test_matmul_n_bits_reads_flat_parameters_as_onnx_runtime_does(draw, dtype, tolerance):
    weights = [draw_codes(draw, (5, 3, 16), "uint8"), draw((15,), dtype) / 8, draw_codes(draw, (10,), "uint8")]
    operands = [draw((4, 96), dtype), *weights, None, draw((5,), dtype)]
    check_quantized("MatMulNBits", operands, dtype, tolerance=tolerance, K=96, N=5, bits=4, block_size=32)


@pytest.mark.parametrize("quant_type", [0, 1])
@pytest.mark.parametrize(("rows", "depth"), [(1, 64), (11, 531)])
def test_matmul_bnb4(draw, quant_type, rows, depth):
    count = depth * 7
    operands = [draw((rows, depth)), draw_codes(draw, (-(-count // 2),), "uint8"), draw.positive((-(-count // 32),))]
    attributes = {"K": depth, "N": 7, "block_size": 32, "quant_type": quant_type}
    check_quantized("MatMulBnb4", operands, "float32", tolerance=SUM_TOLERANCE, **attributes)


@pytest.mark.parametrize(
    ("position", "operand", "attributes", "message"),
    [
        (0, np.zeros((2, 31), np.float32), {}, "K is 32"),
        (1, np.zeros((3, 2, 7), np.uint8), {}, "weights have the shape"),
        (2, np.ones((2, 3), np.float32), {}, "scales have the shape"),
        (3, np.zeros(6, np.uint8), {}, "zero points have the shape"),
        (4, np.zeros(31, np.int32), {}, "group indices have the shape"),
        (4, np.full(32, 2, np.int32), {}, "group 2 is out of range"),
        (5, np.zeros(4, np.float32), {}, "biases have the shape"),
        (5, None, {"block_size": 24}, "power of two"),
        (5, None, {"bits": 3}, "2, 4 or 8"),
    ],
)
def test_matmul_n_bits_refuses_what_does_not_fit(position, operand, attributes, message):
    operands = [np.zeros((2, 32), np.float32), np.zeros((3, 2, 8), np.uint8), np.ones(6, np.float32), None, None, None]
    operands[position] = operand
    model = quantized_model("MatMulNBits", operands, "float32", **{"K": 32, "N": 3, "block_size": 16, **attributes})
    with pytest.raises(sardonyx.Error, match=f"quantised.*{message}"):
        open_session(model).run(None, model.feeds)


def gather_model(codes, indices, scales, zero_points, **attributes):
    operands = [codes, indices, scales, zero_points]
    return quantized_model("GatherBlockQuantized", operands, scales.dtype, fed=0, block_size=16, **attributes)


@pytest.mark.parametrize("dtype", [ml_dtypes.int4, ml_dtypes.uint4])
@pytest.mark.parametrize(("gather_axis", "quantize_axis"), [(0, 2), (1, 1), (-1, 0)])
@pytest.mark.parametrize("has_zero_points", [False, True])
def test_gathering_4_bit_codes(draw, dtype, gather_axis, quantize_axis, has_zero_points):
    shape = [17, 19, 35]
    codes = draw(shape, "int8").astype(dtype)
    shape[quantize_axis] = math.ceil(shape[quantize_axis] / 16)
    zero_points = draw(shape, "int8").astype(dtype) if has_zero_points else None
    attributes = {"gather_axis": gather_axis, "quantize_axis": quantize_axis}
    model = gather_model(codes, np.int32([[3, -1], [0, 16]]), draw(shape), zero_points, **attributes)
    check_model(model, levels=["disabled", "all"])


@pytest.mark.parametrize("bits", [2, 4, 8])
@pytest.mark.parametrize("has_zero_points", [False, True])
def test_gathering_codes_packed_in_bytes(draw, bits, has_zero_points):
    codes = draw_codes(draw, (9, 48 * bits // 8), "uint8")
    zero_points = packed(draw.integers((9, 3), 0, 2**bits - 1), bits) if has_zero_points else None
    model = gather_model(codes, np.int64([8, 0, -2]), draw((9, 3), "float16"), zero_points, bits=bits)
    check_model(model, levels=["disabled", "all"])


def test_gathering_float8_codes_that_share_a_scale(draw):
    codes = draw((4, 16)).astype(ml_dtypes.float8_e4m3fn)
    check_model(gather_model(codes, np.int64(2), np.float32([[3]]), None), codes[2].astype(np.float32) * 3)


@pytest.mark.parametrize(("index", "blocks", "message"), [(4, 2, "index 4 is out of range"), (0, 3, "scale has")])
def test_gathering_refuses_what_does_not_fit(index, blocks, message):
    model = gather_model(np.zeros((4, 16), np.uint8), np.int64([index]), np.ones((4, blocks), np.float32), None)
    with pytest.raises(sardonyx.Error, match=f"quantised.*{message}"):
        open_session(model).run(None, {})
