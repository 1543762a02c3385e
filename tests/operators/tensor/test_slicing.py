"""Operators that cut tensors apart: Slice and Split."""

import numpy as np
import pytest

from tests.support import EXACT, Graph, Sampler, check_model, check_node

MAX, MIN = 2**63 - 1, -(2**63)

# name: (starts, ends, axes, steps, the same cut of a 4 x 5 x 6 array in NumPy)
SLICES = {
    "leading axes by default": ([1, 2], [3, 4], None, None, np.s_[1:3, 2:4]),
    "negative bounds": ([-4], [-1], [2], None, np.s_[:, :, -4:-1]),
    "axes negative and out of order": ([1, 2], [5, 3], [-1, 0], None, np.s_[2:3, :, 1:5]),
    "bounds far outside": ([MIN], [MAX], [1], None, np.s_[:]),
    "start past the end": ([9], [12], [1], None, np.s_[:, 5:]),
    "end before the start": ([3], [1], [0], None, np.s_[:0]),
    "step that does not divide": ([0], [5], [1], [2], np.s_[:, ::2]),
    "steps without axes": ([0, 1], [4, 5], None, [3, 2], np.s_[::3, 1::2]),
    "largest step": ([1], [MAX], [2], [MAX], np.s_[:, :, 1:2]),
    "reversed": ([-1], [MIN], [2], [-1], np.s_[:, :, ::-1]),
    "reversed on every axis": ([MAX] * 3, [MIN] * 3, [0, 1, 2], [-1, -2, -4], np.s_[::-1, ::-2, ::-4]),
    "backwards to zero leaves it out": ([4], [0], [1], [-1], np.s_[:, 4:0:-1]),
    "backwards to minus one is empty": ([4], [-1], [1], [-1], np.s_[:, :0]),
    "backwards from before the start clamps to the first": ([-9], [MIN], [1], [-1], np.s_[:, :1]),
    "smallest step": ([-1], [MIN], [2], [MIN], np.s_[:, :, -1:]),
}


@pytest.mark.parametrize("case", SLICES)
def test_slice(case, draw):
    *operands, cut = SLICES[case]
    x = draw((4, 5, 6))
    check_node("Slice", [x, *operands], x[cut], tolerance=EXACT)


def test_slice_with_attributes(draw):
    x = draw((4, 5, 6))
    check_node("Slice", [x], x[1:3, -2:], opset=9, starts=[1, -2], ends=[3, MAX])
    check_node("Slice", [x], x[:, :, :-1], opset=7, starts=[0], ends=[-1], axes=[2])


def test_slice_with_int32_bounds(draw):
    x = draw((4, 5), "int8")
    bounds = [np.int32([bound]) for bound in (2**31 - 1, -(2**31), -1, -2)]
    check_node("Slice", [x, *bounds], x[:, ::-2], opset=11)


@pytest.mark.parametrize(("start", "end", "step"), [(0, MAX, 1), (-1, MIN, -1)])
def test_slice_of_an_empty_axis(start, end, step, draw):
    x = draw((2, 0))
    check_node("Slice", [x, [start], [end], [1], [step]], x)


def slice_indices(size, start, end, step):
    """The specification's rule. It differs from Python's when a backward slice starts before the first element."""
    start, end = (bound + size if bound < 0 else bound for bound in (start, end))
    if step > 0:
        return np.arange(max(start, 0), min(end, size), step)
    return np.arange(min(max(start, 0), size - 1), max(end, -1), step)


def random_bounds(draw, size):
    """A start, an end and a step. Most select something, so that the next slice in a chain has work to do."""
    if draw.chance(0.15):
        return draw.integer(-size - 3, size + 3), draw.integer(-size - 3, size + 3), draw.choice([-2, -1, 1, 2])
    low = draw.choice([0, 1, -size, -size - 2])
    high = draw.choice([-1, size - 1, size, size + 2])
    step = draw.choice([1, 1, 2, 3])
    return (low, high, step) if draw.chance(0.6) else (high, low, -step)


@pytest.mark.parametrize("seed", range(80))
def test_random_slices_of_slices(seed):
    draw = Sampler(seed)
    rank = draw.integer(1, 4)
    expected = draw([draw.integer(3, 12) for _ in range(rank)], draw.choice(["uint8", "float16", "float32", "int64"]))
    graph = Graph()
    value = graph.input(expected, [None] * rank if draw.chance(0.5) else None)
    for _ in range(draw.integer(1, 3)):
        axes = [axis - draw.choice([0, rank]) for axis in draw.permutation(rank)[: draw.integer(1, rank)]]
        bounds = [random_bounds(draw, expected.shape[axis]) for axis in axes]
        for axis, (start, end, step) in zip(axes, bounds, strict=True):
            expected = expected.take(slice_indices(expected.shape[axis], start, end, step), axis)
        starts, ends, steps = zip(*bounds, strict=True)
        value = graph.Slice(value, starts, ends, axes, steps)
    check_model(graph.build(value), expected, tolerance=EXACT)


def split(x, sizes, axis):
    return np.split(x, np.cumsum(sizes)[:-1], axis)


@pytest.mark.parametrize(("sizes", "axis"), [([1, 3], 0), ([2, 1, 3], -1), ([6], 1), ([0, 6, 0], 1)], ids=str)
def test_split_with_sizes_as_attribute_and_as_input(sizes, axis, draw):
    x = draw((4, 6))
    check_node("Split", [x], split(x, sizes, axis), opset=11, axis=axis, split=sizes)
    check_node("Split", [x, sizes], split(x, sizes, axis), opset=13, axis=axis)
    check_node("Split", [x, sizes], split(x, sizes, axis), opset=18, axis=axis)


@pytest.mark.parametrize("opset", [7, 13])
def test_split_without_sizes_makes_equal_parts(opset, draw):
    x = draw((6, 2))
    check_node("Split", [x], np.split(x, 3), opset)


@pytest.mark.parametrize("sizes", [[2, 2, 2], [3, 3, 1], [3, 3, 3, 1], [4, 3], [5]], ids=str)
def test_split_into_a_number_of_outputs_shortens_only_the_last(sizes, draw):
    x = draw((2, sum(sizes)), "int16")
    check_node("Split", [x], split(x, sizes, 1), opset=18, axis=1, num_outputs=len(sizes))
