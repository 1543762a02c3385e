"""Operators that write or mark elements by position."""

import numpy as np
import pytest

from tests.support import (
    ALL_TYPES,
    EXACT,
    NUMBERS,
    check_node,
    check_rejected,
    element_type,
    node_model,
    reference_outputs,
)
from tests.support.peer_checks import check_node_refused

REDUCTIONS = {"add": np.add, "mul": np.multiply, "min": np.minimum, "max": np.maximum}


def scattered(x, positions, updates, reduction):
    result = x.copy()
    if reduction == "none":
        result[positions] = updates
    else:
        REDUCTIONS[reduction].at(result, positions, updates)
    return result


def along_axis(indices, axis):
    positions = list(np.indices(indices.shape))
    positions[axis] = indices
    return tuple(positions)


@pytest.mark.parametrize("reduction", ["none", *REDUCTIONS])
@pytest.mark.parametrize(
    ("shape", "index_shape", "axis"),
    [((5,), (8,), 0), ((3, 4, 5), (2, 7, 3), 1), ((3, 4), (3, 0), 1), ((200, 90), (200, 60), -1)],
)
def test_scatter_elements(shape, index_shape, axis, reduction, draw):
    x, updates = draw(shape), draw(index_shape)
    indices = draw.integers(index_shape, -shape[axis], shape[axis] - 1, "int32")
    expected = scattered(x, along_axis(indices, axis), updates, reduction)
    check_node("ScatterElements", [x, indices, updates], expected, tolerance=EXACT, axis=axis, reduction=reduction)


@pytest.mark.parametrize("dtype", ALL_TYPES)
def test_each_type(dtype, draw):
    x, updates, indices = draw((3, 4), dtype), draw((5, 4), dtype), draw.integers((5, 4), 0, 2)
    operands, positions = [x, indices, updates], along_axis(indices, 0)
    check_node("Scatter", operands, scattered(x, positions, updates, "none"), opset=9)
    for reduction in ("add", "min"):
        check_node("ScatterElements", operands, scattered(x, positions, updates, reduction), reduction=reduction)
    check_node("OneHot", [[2, 0], 3, x[0, :2]], x[0][[[0, 0, 1], [1, 0, 0]]])
    check_node("EyeLike", [x], np.eye(3, 4, dtype=dtype))


@pytest.mark.parametrize("reduction", ["none", "add"])
def test_threads_keep_the_order_of_repeated_updates(reduction, draw):
    x, updates, indices = draw((9, 700)), draw((300, 700)), draw.integers((300, 1), 0, 8)
    expected = scattered(x, indices[:, 0], updates, reduction)
    check_node("ScatterND", [x, indices, updates], expected, tolerance=EXACT, reduction=reduction)


@pytest.mark.parametrize(("starts", "mode"), [(None, "linear"), ([0, 3], "linear"), ([4, 13], "circular")])
def test_tensor_scatter(starts, mode, draw):
    cache, update = draw((2, 3, 5, 4)), draw((2, 3, 2, 4))
    expected = cache.copy()
    for batch, start in enumerate(starts or [0, 0]):
        expected[batch][:, (start + np.arange(2)) % 5] = update[batch]
    check_node("TensorScatter", [cache, update, starts], expected, opset=24, mode=mode)


@pytest.mark.parametrize("axis", [0, 1, -1])
def test_one_hot_leaves_indices_out_of_range_off(axis):
    indices = np.float32([[0, 2.9, 3], [-1, -3, -4]])
    expected = np.moveaxis(np.eye(4, 3, dtype=np.int64)[[[0, 2, 3], [2, 0, 3]]], -1, axis)
    check_node("OneHot", [indices, 3.0, [5, 7]], 5 + 2 * expected, axis=axis)


@pytest.mark.parametrize("k", [-9, -1, 2])
def test_eye_like(k, draw):
    check_node("EyeLike", [draw((3, 4))], np.eye(3, 4, k, np.int32), k=k, dtype=element_type("int32"))


@pytest.mark.parametrize("axis", [None, 0, -1])
@pytest.mark.parametrize("condition", [[False, True, True], [True], [False]])
def test_compress(condition, axis, draw):
    x = draw((3, 4))
    check_node("Compress", [x, condition], np.compress(condition, x, axis), axis=axis)


@pytest.mark.parametrize("time_axis", [0, 1])
def test_reverse_sequence(time_axis, draw):
    operands = [draw((4, 4, 3), "int64"), [4, 0, 1, 3]]
    axes = {"time_axis": time_axis, "batch_axis": 1 - time_axis}
    expected = reference_outputs(node_model("ReverseSequence", operands, **axes))
    check_node("ReverseSequence", operands, expected, **axes)


X = np.ones((3, 4), np.float32)

# name, which starts with the operator: (good operands, bad operands, a part of the message)
BAD_INPUTS = {
    "ScatterElements index": ([X, [[2]], [[1.0]]], [X, [[3]], [[1.0]]], "index 3"),
    "ScatterElements updates": ([X, [[2]], [[1.0]]], [X, [[2]], [[1.0, 1.0]]], "one shape"),
    "ScatterElements width": ([X, [[0] * 4], X[:1]], [X[:, :3], [[0] * 4], X[:1]], "longer"),
    "OneHot depth": ([[1], 3, [0, 1]], [[1], -3, [0, 1]], "-3"),
    "OneHot values": ([[1], 3, [0.0, 1.0]], [[1], 3, [0.0]], "two values"),
    "Compress condition": ([X, [True] * 12], [X, [True] * 13], "index 12"),
    "ReverseSequence length": ([X, [3] * 4], [X, [3, 3, 3, 4]], "length 4"),
    "ReverseSequence batch": ([X, [3] * 4], [X[:, :2], [3] * 4], "one length"),
    "TopK of too many": ([X, [4]], [X, [5]], "k is 5"),
    "TopK of too few": ([X, [4]], [X, [-1]], "k is -1"),
}


@pytest.mark.parametrize("case", BAD_INPUTS)
def test_bad_input(case):
    good, bad, message = BAD_INPUTS[case]
    operator = case.split()[0]
    model = node_model(operator, good, form="symbolic inputs", outputs=2 if operator == "TopK" else 1)
    check_rejected(model, *bad, mentioning=f"{operator}.*{message}")


@pytest.mark.parametrize("start", [-1, 3, 2**63 - 1])
def test_tensor_scatter_beyond_the_cache(start):
    model = node_model("TensorScatter", [X, X[:, :2], [0, 1, 2]], 24, axis=1)
    # A device reports numbers of up to 56 bits.
    check_rejected(model, X, X[:, :2], [0, 1, start], mentioning=f"from index ({start}|{min(start, 2**55 - 1)})")


@pytest.mark.parametrize("dtype", NUMBERS)
def test_means_count_the_data_once_and_never_overflow(dtype):
    limits = np.finfo(dtype) if np.dtype(dtype).kind == "f" else np.iinfo(dtype)
    data = np.array([[limits.max, 1], [limits.min, 2], [7, 8]], dtype)
    updates = np.array([[limits.max, 2], [limits.min, 3], [limits.max, 6]], dtype)
    expected = np.array([[limits.max, 3], [limits.min, 2.5 if np.dtype(dtype).kind == "f" else 2], [7, 8]], dtype)
    check_node("ScatterND", [data, np.int32([[0], [1], [-3]]), updates], expected, 29, reduction="mean")
    check_node("ScatterElements", [data, [[0, 0], [1, -2], [0, 0]], updates], expected, 29, reduction="mean")
    check_node("ScatterElements", [data.T, [[0, 1, 0]] * 2, updates.T], expected.T, 29, reduction="mean", axis=1)


def test_means_of_integers_round_down():
    check_node("ScatterElements", [[-1, 1], [0, 1], [0, 0]], np.int64([-1, 0]), 29, reduction="mean")


@pytest.mark.parametrize("data", [np.array([True]), np.array(["a"], object)], ids=["bool", "text"])
def test_means_need_numbers(data):
    check_node_refused("ScatterElements", [data, [0], data], "needs numbers", 29, reduction="mean")
