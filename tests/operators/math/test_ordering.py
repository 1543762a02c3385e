"""Operators that depend on the order of values: TopK, ArgMax on long runs, Hardmax and Unique."""

import numpy as np
import pytest

from tests.support import ALL_TYPES, EXACT, NUMBERS, check_node


def top(x, k, axis, largest):
    """NaN is above every number, and of equal elements the earlier comes first."""
    ranks = np.unique(x, return_inverse=True)[1].reshape(x.shape)
    positions = np.argsort(-ranks if largest else ranks, axis, kind="stable").take(range(k), axis)
    return [np.take_along_axis(x, positions, axis), positions]


@pytest.mark.parametrize("largest", [0, 1])
@pytest.mark.parametrize("dtype", ["float32", "int64"])
@pytest.mark.parametrize(
    ("shape", "k", "axis"),
    [((30, 9), 9, 1), ((3, 5), 0, 1), ((0, 5), 2, 1), ((4, 50, 3), 7, 1), ((40, 999), 1, -1), ((2, 2000), 100, -1)],
)
def test_top_k(shape, k, axis, dtype, largest, draw):
    x = draw.integers(shape, -200, 200, dtype)
    check_node("TopK", [x, [k]], top(x, k, axis, largest), tolerance=EXACT, axis=axis, largest=largest)


@pytest.mark.parametrize("dtype", NUMBERS)
def test_top_k_of_each_type(dtype, draw):
    x = draw.integers((2, 30), -100, 100).astype(dtype)
    check_node("TopK", [x, [4]], top(x, 4, -1, largest=True), tolerance=EXACT)


@pytest.mark.parametrize("largest", [0, 1])
@pytest.mark.parametrize("k", [3, 70, 240])
def test_top_k_with_special_values(k, largest, draw):
    x = np.float32([np.nan, np.inf, -np.inf, 0.0, -0.0, 1])[draw.integers((250,), 0, 5)]
    check_node("TopK", [x, [k]], top(x, k, 0, largest), tolerance=EXACT, largest=largest)


def test_top_k_as_an_attribute(draw):
    x = draw((3, 5))
    check_node("TopK", [x], top(x, 2, -1, largest=True), opset=9, k=2)


@pytest.mark.parametrize("last", [0, 1])
@pytest.mark.parametrize("axis", [0, 1, 2])
@pytest.mark.parametrize(("operator", "find"), [("ArgMax", np.argmax), ("ArgMin", np.argmin)])
def test_extremes_of_long_runs(operator, find, axis, last, draw):
    x = draw.integers((5, 19, 141), -20, 20, "float32")
    x[1, 3, ::7], x[2, 5], x[3, :, 9] = np.nan, -np.inf, np.inf
    expected = x.shape[axis] - 1 - find(np.flip(x, axis), axis) if last else find(x, axis)
    check_node(operator, [x], expected, axis=axis, keepdims=0, select_last_index=last)


def test_extremes_of_many_short_rows(draw):
    x = draw.integers((3000, 3), 0, 2, "float32")
    check_node("ArgMax", [x], x.argmax(1), axis=1, keepdims=0)


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_hardmax_marks_the_first_maximum(dtype):
    x = np.array([[[1, 5], [5, 5]]], dtype)
    check_node("Hardmax", [x], np.array([[[0, 1], [1, 0]]], dtype))
    check_node("Hardmax", [x], np.ones_like(x), axis=0)
    check_node("Hardmax", [x], np.array([[[0, 1], [0, 0]]], dtype), opset=11)
    check_node("Hardmax", [x[:, :, :0]], x[:, :, :0])


@pytest.mark.parametrize("dtype", ALL_TYPES)
def test_unique_of_each_type(dtype, draw):
    x = draw.integers((4, 6), -3, 3).astype(dtype)
    check_node("Unique", [x], list(np.unique(x.ravel(), True, True, True)))


@pytest.mark.parametrize("axis", [0, 1, -1])
def test_unique_slices(axis, draw):
    x = np.moveaxis(draw.integers((20, 2, 1), -1, 1, "float32"), 0, axis).copy()
    values, first, inverse, counts = np.unique(x, True, True, True, axis)
    check_node("Unique", [x], [values, first, inverse.ravel(), counts], axis=axis)


def test_unique_in_order_of_appearance():
    x = np.float32([2, np.nan, -0.0, 2, 0, np.nan, 1])
    indices = [np.int64(part) for part in ([0, 1, 2, 6], [0, 1, 2, 0, 2, 1, 3], [2, 2, 2, 1])]
    check_node("Unique", [x], [x[indices[0]], *indices], sorted=0)
    check_node("Unique", [x[:0]], [x[:0], *(part[:0] for part in indices)], sorted=0)


@pytest.mark.parametrize("dtype", ["uint8", "float16", "float32", "int64"])
@pytest.mark.parametrize(("shape", "axis"), [((40000,), 0), ((3000, 3), 0)])
@pytest.mark.parametrize("k", [5, 1500])
def test_top_k_of_lines_that_are_read_in_blocks(k, shape, axis, dtype, draw):
    x = (draw.integers(shape, 0, 200) + np.linspace(0, 50, np.prod(shape)).reshape(shape)).astype(dtype)
    for largest in (0, 1):
        check_node("TopK", [x, [k]], top(x, k, axis, largest), tolerance=EXACT, axis=axis, largest=largest)
