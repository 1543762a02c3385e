"""QAttention and DynamicQuantizeLSTM."""

import numpy as np
import pytest

from tests.support import Tolerance
from tests.support.layers import Layer


def quantized(draw, shape, dtype):
    """Seven bits, so that the sums of ONNX Runtime do not saturate on AVX2."""
    return draw.integers(shape, -60 if dtype == "int8" else 0, 60, dtype)


@pytest.mark.parametrize("has_past", [False, True])
@pytest.mark.parametrize("columns", [(), (24,)], ids=["per tensor", "per column"])
@pytest.mark.parametrize("dtype", ["int8", "uint8"])
def test_attention(dtype, columns, has_past, draw):
    operands = [
        quantized(draw, (2, 3, 8), "uint8"),
        quantized(draw, (8, 24), dtype),
        draw((24,)),
        np.float32(0.02),
        draw.positive(columns) * np.float32(0.01),
        np.int32([3, 2]),
        np.uint8(30),
        draw.integers(columns, 0, 9, dtype),
        draw((2, 2, 2, 4, 4)) if has_past else None,
    ]
    Layer("QAttention", operands, 2 if has_past else 1, num_heads=2, unidirectional=int(has_past)).check()


@pytest.mark.parametrize(("direction", "directions"), [("forward", 1), ("bidirectional", 2)])
@pytest.mark.parametrize("per_column", [False, True])
@pytest.mark.parametrize("dtype", ["int8", "uint8"])
def test_lstm(dtype, per_column, direction, directions, draw):
    parameters = (directions, 24) if per_column else (directions,)
    zero = np.full(parameters, 0 if dtype == "int8" else 30, dtype)
    operands = [
        draw((5, 3, 4)),
        quantized(draw, (directions, 4, 24), dtype),
        quantized(draw, (directions, 6, 24), dtype),
        draw((directions, 48)),
        np.int32([5, 2, 4]),
        *(None, None, None),
        *(draw.positive(parameters) * np.float32(0.01), zero),
        *(draw.positive(parameters) * np.float32(0.005), zero),
    ]
    # ONNX Runtime also rounds the hidden state to eight bits at each step.
    Layer("DynamicQuantizeLSTM", operands, 3, direction=direction, hidden_size=6).check(tolerance=Tolerance(0, 5e-3))
