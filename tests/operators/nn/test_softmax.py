"""Softmax and LogSoftmax."""

import math

import numpy as np
import pytest

from tests.support import FLOATS, check_node

INF, NAN = math.inf, math.nan

pytestmark = pytest.mark.parametrize("operator", ["Softmax", "LogSoftmax"])


def softmax(operator, x, axis=-1):
    shifted = x.astype(np.float64) - x.max(axis, keepdims=True, initial=-INF)
    logarithms = shifted - np.log(np.exp(shifted).sum(axis, keepdims=True))
    return (logarithms if operator == "LogSoftmax" else np.exp(logarithms)).astype(x.dtype)


@pytest.mark.parametrize("axis", [None, 0, 1, -1, -2])
def test_normalises_one_axis_since_opset_13(operator, axis, draw):
    x = draw((3, 4, 19))
    check_node(operator, [x], softmax(operator, x, -1 if axis is None else axis), opset=13, axis=axis)


@pytest.mark.parametrize(("opset", "axis"), [(7, None), (7, 0), (11, 2), (12, None), (12, -2)])
def test_normalises_all_trailing_axes_together_before_opset_13(operator, opset, axis, draw):
    x = draw((3, 4, 5))
    rows = x.reshape(math.prod(x.shape[: 1 if axis is None else axis]), -1)
    check_node(operator, [x], softmax(operator, rows).reshape(x.shape), opset, axis=axis)


@pytest.mark.parametrize("shape", [(1,), (3, 7), (3, 16), (3, 17), (2, 65), (97, 1001), (0, 4), (4, 0)], ids=str)
def test_sizes(operator, shape, draw):
    # With every value far below zero, a lane past the end that is read as zero would win the maximum.
    x = draw(shape) - 200
    check_node(operator, [x], softmax(operator, x))


@pytest.mark.parametrize("dtype", FLOATS)
def test_types(operator, dtype, draw):
    x = draw((3, 21), dtype)
    check_node(operator, [x], softmax(operator, x))


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize(
    "row",
    [
        pytest.param([10000, 10001, 9999], id="large"),
        pytest.param([0, -200, -1000], id="underflow"),
        pytest.param([1, -INF, 2], id="masked by infinity"),
        pytest.param([1, np.finfo(np.float32).min, 2], id="masked by the lowest float"),
        pytest.param([np.finfo(np.float32).min] * 3, id="all the lowest float"),
        pytest.param([-INF] * 3, id="all minus infinity"),
        pytest.param([1, NAN, 2], id="NaN"),
    ],
)
def test_extreme_rows_and_their_neighbours(operator, row, axis):
    x = np.moveaxis(np.float32([[1, 2, 3], row, [0, 0, 0]]), 1, axis).copy()
    check_node(operator, [x], softmax(operator, x, axis), axis=axis)
