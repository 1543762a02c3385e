"""Operators that combine the elements along axes: Reduce*, ArgMax, ArgMin and CumSum."""

import math

import numpy as np
import pytest

from tests.support import EXACT, FLOATS, NUMBERS, check_node

INF = math.inf
WIDE_INTEGERS = ["int32", "int64", "uint32", "uint64"]

REDUCTIONS = {
    "ReduceSum": np.sum,
    "ReduceMean": np.mean,
    "ReduceMax": np.max,
    "ReduceMin": np.min,
    "ReduceProd": np.prod,
    "ReduceL1": lambda x, **options: np.sum(np.abs(x), **options),
    "ReduceL2": lambda x, **options: np.sqrt(np.sum(x * x, **options)),
    "ReduceSumSquare": lambda x, **options: np.sum(x * x, **options),
}
SEARCHES = {"ArgMax": np.argmax, "ArgMin": np.argmin}


def reduced(operator, x, axes=None, keepdims=1):
    result = REDUCTIONS[operator](x.astype(np.float64), axis=tuple(axes) if axes else None, keepdims=bool(keepdims))
    return np.asarray(result).astype(x.dtype)


@pytest.mark.parametrize(
    ("axes", "keepdims"), [(None, 1), ([], 0), ([0], 1), ([-1], 0), ([1, 2], 1), ([3, -3], 0), ([0, 2], 1)], ids=str
)
@pytest.mark.parametrize("operator", REDUCTIONS)
def test_axes(operator, axes, keepdims, draw):
    x = draw((2, 3, 2, 19))
    check_node(operator, [x, axes], reduced(operator, x, axes, keepdims), keepdims=keepdims)


@pytest.mark.parametrize("operator", REDUCTIONS)
def test_axes_as_an_attribute_until_the_opset_that_made_them_an_input(operator, draw):
    x = draw((2, 3, 4))
    first_with_input = 13 if operator == "ReduceSum" else 18
    check_node(operator, [x], reduced(operator, x), opset=7)
    check_node(operator, [x], reduced(operator, x, [0, -1]), first_with_input - 1, axes=[0, -1])
    check_node(operator, [x, [0, -1]], reduced(operator, x, [0, -1]), first_with_input)


@pytest.mark.parametrize("axes", [None, []], ids=["absent", "empty"])
@pytest.mark.parametrize("operator", REDUCTIONS)
def test_noop_with_empty_axes_still_squares_and_takes_magnitudes(operator, axes, draw):
    x = draw((2, 3))
    check_node(operator, [x, axes], reduced(operator, x[None], [0], keepdims=0), noop_with_empty_axes=1)


@pytest.mark.parametrize("operator", REDUCTIONS)
def test_a_scalar_and_an_axis_of_one(operator):
    scalar, column = np.float32(-3), np.float32([[-3], [2]])
    check_node(operator, [scalar], reduced(operator, scalar))
    check_node(operator, [column, [1]], reduced(operator, column, [1]))


@pytest.mark.parametrize("dtype", FLOATS + WIDE_INTEGERS)
@pytest.mark.parametrize("operator", REDUCTIONS)
def test_types(operator, dtype, draw):
    x = draw((3, 5), dtype)
    check_node(operator, [x, [1]], reduced(operator, x, [1]))


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint8"])
@pytest.mark.parametrize("operator", ["ReduceMax", "ReduceMin"])
def test_extremes_of_narrow_types(operator, dtype, draw):
    x = draw((9, 2), dtype)
    check_node(operator, [x, [1]], reduced(operator, x, [1]))


@pytest.mark.parametrize(
    ("operator", "dtype", "identity"),
    [
        ("ReduceSum", "float32", 0),
        ("ReduceL1", "float32", 0),
        ("ReduceL2", "float32", 0),
        ("ReduceSumSquare", "float32", 0),
        ("ReduceProd", "float32", 1),
        ("ReduceMax", "float32", -INF),
        ("ReduceMin", "float32", INF),
        ("ReduceMax", "int32", -(2**31)),
        ("ReduceMin", "int64", 2**63 - 1),
        ("ReduceMin", "bool", True),
    ],
)
def test_empty_tensors(operator, dtype, identity):
    x = np.zeros((2, 0, 3), dtype)
    check_node(operator, [x, [1]], np.full((2, 1, 3), identity, dtype))
    check_node(operator, [x, [2]], np.zeros((2, 0), dtype), keepdims=0)


@pytest.mark.parametrize("length", [7, 8, 16, 17, 63, 65])
def test_lanes_past_the_end_take_no_part(length, draw):
    x = draw.positive((length, length))
    for axis in (0, 1):
        check_node("ReduceMax", [-x, [axis]], reduced("ReduceMax", -x, [axis]), tolerance=EXACT)
        check_node("ReduceMin", [x, [axis]], reduced("ReduceMin", x, [axis]), tolerance=EXACT)
        check_node("ReduceMean", [x, [axis]], reduced("ReduceMean", x, [axis]))


def test_extremes_of_infinities():
    x = np.float32([[-INF] * 19, [INF] * 19])
    check_node("ReduceMax", [x, [1]], x[:, :1])
    check_node("ReduceMin", [x, [1]], x[:, :1])


@pytest.mark.parametrize(
    ("operator", "values", "expected"),
    [
        ("ReduceSum", [2**60, 1, 2], 2**60 + 3),
        ("ReduceL1", [-(2**60), -1], 2**60 + 1),
        ("ReduceProd", [3**20, 3**19], 3**39),
        ("ReduceSumSquare", [2**30, 1], 2**60 + 1),
        ("ReduceMax", [2**60, 2**60 + 1, 2**31], 2**60 + 1),
        ("ReduceMin", [-(2**60), -(2**60) - 1, -1], -(2**60) - 1),
    ],
)
def test_int64_is_exact(operator, values, expected):
    check_node(operator, [values], np.int64(expected), keepdims=0)


@pytest.mark.parametrize("axes", [[0], [1], None], ids=str)
def test_long_sums(axes, draw):
    x = draw.positive((301, 401))
    check_node("ReduceSum", [x, axes], reduced("ReduceSum", x, axes))


def test_float16_sums_do_not_stall_or_overflow_on_the_way():
    check_node("ReduceSum", [np.ones(5000, np.float16)], np.float16([5000]))
    check_node("ReduceMean", [np.full(100, 60000, np.float16)], np.float16([60000]))


@pytest.mark.parametrize("keepdims", [0, 1])
@pytest.mark.parametrize("axis", [0, 1, -1])
@pytest.mark.parametrize("operator", SEARCHES)
def test_ties_go_to_the_first_index_unless_the_last_is_asked_for(operator, axis, keepdims, draw):
    x = draw.integers((3, 5, 37), -2, 2, "float32")
    first = SEARCHES[operator](x, axis, keepdims=bool(keepdims))
    last = x.shape[axis] - 1 - SEARCHES[operator](np.flip(x, axis), axis, keepdims=bool(keepdims))
    check_node(operator, [x], first, axis=axis, keepdims=keepdims)
    check_node(operator, [x], last, axis=axis, keepdims=keepdims, select_last_index=1)


@pytest.mark.parametrize("dtype", NUMBERS)
@pytest.mark.parametrize("operator", SEARCHES)
def test_search_types_and_defaults(operator, dtype, draw):
    x = draw((6, 3), dtype)
    check_node(operator, [x], SEARCHES[operator](x, 0, keepdims=True), opset=7)


@pytest.mark.parametrize(
    "x",
    [
        np.int64([2**60 + 1, 2**60 + 2, 2**60]),
        np.float32([-INF] * 3),
        np.float32([INF] * 3),
        np.zeros((0, 3), np.float32),
    ],
    ids=["int64", "minus infinity", "infinity", "no rows"],
)
@pytest.mark.parametrize("operator", SEARCHES)
def test_search_edges(operator, x):
    check_node(operator, [x], SEARCHES[operator](x, -1), axis=-1, keepdims=0)


@pytest.mark.parametrize("reverse", [0, 1])
@pytest.mark.parametrize("exclusive", [0, 1])
@pytest.mark.parametrize("axis", [np.int64(0), np.int32(-2), np.int64(2)], ids=str)
def test_cumulative_sum(axis, exclusive, reverse, draw):
    x = draw((2, 3, 19))
    sums = np.flip(np.cumsum(np.flip(x, axis), axis), axis) if reverse else np.cumsum(x, axis)
    check_node("CumSum", [x, axis], sums - x if exclusive else sums, exclusive=exclusive, reverse=reverse)


@pytest.mark.parametrize("dtype", FLOATS + WIDE_INTEGERS)
def test_cumulative_sum_types(dtype):
    check_node("CumSum", [np.array([[1, 2, 3]], dtype), 1], np.array([[1, 3, 6]], dtype))


def test_cumulative_sum_edges(draw):
    check_node("CumSum", [[2**60, 1, 1], 0], np.int64([2**60, 2**60 + 1, 2**60 + 2]))
    check_node("CumSum", [[1.0, INF, 2.0], 0], np.float32([0, 1, INF]), exclusive=1)
    check_node("CumSum", [draw((2, 0)), 1], draw((2, 0)), exclusive=1, reverse=1)


@pytest.mark.parametrize(("operator", "reduce"), [("ReduceSum", np.sum), ("ReduceMean", np.mean)])
def test_an_axis_may_be_listed_twice(operator, reduce, draw):
    data = draw((2, 3, 1))
    check_node(operator, [data, [1, -2]], reduce(data, 1, keepdims=True))
