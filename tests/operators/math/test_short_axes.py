"""Short and strided axes, whose lines go into the lanes of a vector, and narrow types, against NumPy."""

import numpy as np
import pytest

from tests.support import Sampler, assert_outputs_match, node_model, open_session

draw = Sampler(17)

# Contiguous lines on both sides of each threshold, lines with few or many neighbours, and a line of several blocks.
AXES = [
    *(((301, length), 1) for length in (1, 2, 3, 4, 5, 8, 15, 16, 24, 25, 33)),
    ((70, 32, 3), 1),
    ((5, 128, 9), 1),
    ((3, 129, 9), 1),
    ((2, 7, 1100), 1),
    ((300, 8), 0),
    ((2, 2500), 1),
]
TYPES = ["float32", "float64", "float16", "int64", "int32", "uint8", "int8"]


def run(operator, *operands, outputs=1, **attributes):
    model = node_model(
        operator, operands, 21, "constant weights" if len(operands) > 1 else "inputs", outputs, **attributes
    )
    return open_session(model).run(None, model.feeds)


def with_ties(shape, dtype):
    data = draw.integers(shape, 0, 120).astype(dtype)
    if data.dtype.kind == "f":
        data[draw.integers(shape, 0, 400) == 0] = np.nan
    return data


@pytest.mark.parametrize(("shape", "axis"), AXES)
@pytest.mark.parametrize("dtype", TYPES)
def test_extremes_and_their_positions(shape, axis, dtype):
    data = with_ties(shape, dtype)
    for name, find, fold in (("Max", np.argmax, np.max), ("Min", np.argmin, np.min)):
        np.testing.assert_array_equal(run(f"Reduce{name}", data, np.int64([axis]), keepdims=0)[0], fold(data, axis))
        np.testing.assert_array_equal(run(f"Arg{name}", data, axis=axis, keepdims=0)[0], find(data, axis))
        last = run(f"Arg{name}", data, axis=axis, keepdims=0, select_last_index=1)[0]
        np.testing.assert_array_equal(last, shape[axis] - 1 - find(np.flip(data, axis), axis))


@pytest.mark.parametrize(("shape", "axis"), AXES)
@pytest.mark.parametrize("dtype", ["float32", "int64"])
def test_the_best_one_of_top_k(shape, axis, dtype):
    data = with_ties(shape, dtype)
    # NaN is above every number.
    for largest, positions in (
        (1, np.argmax(data, axis, keepdims=True)),
        (0, np.argsort(data, axis, stable=True).take([0], axis)),
    ):
        values, found = run("TopK", data, np.int64([1]), outputs=2, axis=axis, largest=largest)
        np.testing.assert_array_equal(found, positions)
        np.testing.assert_array_equal(values, np.take_along_axis(data, positions, axis))


@pytest.mark.parametrize(("shape", "axis"), AXES)
@pytest.mark.parametrize("dtype", ["float32", "float64", "int64", "int32"])
def test_sums_and_running_sums(shape, axis, dtype):
    data = draw.integers(shape, 0, 120).astype(dtype)  # Every sum of these is exact.
    np.testing.assert_array_equal(run("ReduceSum", data, np.int64([axis]), keepdims=0)[0], data.sum(axis))
    np.testing.assert_array_equal(run("CumSum", data, np.int64(axis))[0], data.cumsum(axis))
    from_end = np.flip(np.flip(data, axis).cumsum(axis), axis) - data
    np.testing.assert_array_equal(run("CumSum", data, np.int64(axis), reverse=1, exclusive=1)[0], from_end)


def test_a_mean_of_integers_does_not_wrap_around():
    data = np.full((100, 3), 2**31 - 1, np.int32)

    np.testing.assert_array_equal(run("ReduceMean", data, np.int64([1]), keepdims=0)[0], data[:, 0])


@pytest.mark.parametrize(("shape", "axis"), AXES)
def test_softmax(shape, axis):
    data = draw(shape) * 5
    shifted = data.astype(np.float64) - data.max(axis, keepdims=True)
    logarithms = shifted - np.log(np.exp(shifted).sum(axis, keepdims=True))
    assert_outputs_match(run("LogSoftmax", data, axis=axis), [logarithms.astype(np.float32)])
    assert_outputs_match(run("Softmax", data, axis=axis), [np.exp(logarithms).astype(np.float32)])


@pytest.mark.parametrize("operator", ["Softmax", "LogSoftmax"])
def test_a_softmax_of_nan_or_infinity_is_nan(operator):
    rows = np.float32([[1, np.nan, 2], [np.nan] * 3, [np.inf, 0, 1], [-np.inf] * 3])

    assert np.isnan(run(operator, rows)[0]).all()


@pytest.mark.parametrize("dtype", ["uint8", "float16", "float32", "int64"])
@pytest.mark.parametrize("short", [2, 3, 4, 5, 8, 9, 24])
def test_transposing_a_narrow_matrix(dtype, short):
    data = draw.integers((2, 203, short), 0, 250).astype(dtype)
    np.testing.assert_array_equal(run("Transpose", data, perm=[0, 2, 1])[0], data.swapaxes(1, 2))
    np.testing.assert_array_equal(run("Transpose", data.swapaxes(1, 2).copy(), perm=[0, 2, 1])[0], data)


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int16", "uint16", "int32"])
def test_narrow_integers_divide_exactly_at_their_limits(dtype):
    limits = np.iinfo(dtype)
    values = np.unique(
        np.clip([limits.min, limits.min + 1, -7, -1, 1, 2, 3, 7, limits.max - 1, limits.max], limits.min, limits.max)
    )
    left, right = (grid.ravel() for grid in np.meshgrid(values, values[values != 0]))
    expected = (np.abs(left) // np.abs(right) * np.sign(left) * np.sign(right)).astype(dtype)

    np.testing.assert_array_equal(run("Div", left.astype(dtype), right.astype(dtype))[0], expected)


@pytest.mark.parametrize("distinct", [5, 3000])
def test_unique_with_few_and_many_values(distinct):
    data = draw.integers((5000,), 0, distinct) << 32

    assert_outputs_match(run("Unique", data, outputs=4), list(np.unique(data, True, True, True)))
