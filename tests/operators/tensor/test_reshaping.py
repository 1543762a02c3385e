"""Operators that give the same elements another shape or order."""

import itertools
import math

import numpy as np
import pytest

from tests.support import EXACT, LEVELS, Graph, Sampler, check_model, check_node, open_session

# Data movement depends only on the size of an element.
ONE_TYPE_PER_SIZE = ["bool", "float16", "float32", "int64"]


@pytest.mark.parametrize(
    ("shape", "target", "allowzero", "expected"),
    [
        ((2, 3, 4), [4, 6], 0, (4, 6)),
        ((2, 3, 4), [-1], 0, (24,)),
        ((2, 3, 4), [0, -1], 0, (2, 12)),
        ((2, 3, 4), [-1, 0, 2, 1], 0, (4, 3, 2, 1)),
        ((2, 3, 4), [2, -1], 1, (2, 12)),
        ((1, 1), [], 0, ()),
        ((), [1, -1, 1], 0, (1, 1, 1)),
        ((0, 3), [0, 7], 0, (0, 7)),
        ((2, 0, 3), [3, -1], 0, (3, 0)),
        ((3, 0), [0, 5], 1, (0, 5)),
    ],
    ids=str,
)
def test_reshape(shape, target, allowzero, expected, draw):
    x = draw(shape)
    check_node("Reshape", [x, target], x.reshape(expected), allowzero=allowzero)


@pytest.mark.parametrize(
    ("shape", "axis", "expected"),
    [
        ((2, 3, 4), None, (2, 12)),
        ((2, 3, 4), 0, (1, 24)),
        ((2, 3, 4), 3, (24, 1)),
        ((2, 3, 4), -1, (6, 4)),
        ((2, 3, 4), -3, (1, 24)),
        ((), 0, (1, 1)),
        ((0, 3, 4), 1, (0, 12)),
        ((2, 3, 0), 2, (6, 0)),
    ],
    ids=str,
)
def test_flatten(shape, axis, expected, draw):
    x = draw(shape)
    check_node("Flatten", [x], x.reshape(expected), axis=axis)


@pytest.mark.parametrize(
    ("operator", "shape", "axes", "expected"),
    [
        ("Squeeze", (1, 3, 1, 2), [0], (3, 1, 2)),
        ("Squeeze", (1, 3, 1, 2), [-2, 0], (3, 2)),
        ("Squeeze", (1, 3, 1, 2), None, (3, 2)),
        ("Squeeze", (1, 1), None, ()),
        ("Squeeze", (2, 3), None, (2, 3)),
        ("Squeeze", (1, 0, 1), None, (0,)),
        ("Unsqueeze", (), [0], (1,)),
        ("Unsqueeze", (2, 3), [-1], (2, 3, 1)),
        ("Unsqueeze", (2, 3), [3, 0], (1, 2, 3, 1)),
        ("Unsqueeze", (2, 3), [-2, 1, -5], (1, 1, 2, 1, 3)),
        ("Unsqueeze", (0,), [1], (0, 1)),
    ],
    ids=str,
)
def test_squeeze_and_unsqueeze_with_axes_as_attribute_and_as_input(operator, shape, axes, expected, draw):
    x = draw(shape)
    check_node(operator, [x], x.reshape(expected), opset=11, axes=axes)
    check_node(operator, [x, axes], x.reshape(expected), opset=13)


@pytest.mark.parametrize("dtype", ONE_TYPE_PER_SIZE)
@pytest.mark.parametrize(
    ("shape", "perm"),
    [
        ((), None),
        ((2, 3, 4), None),
        ((2, 3, 4), [0, 1, 2]),
        ((2, 0, 4), [2, 0, 1]),
        ((16, 16), [1, 0]),
        ((67, 33), [1, 0]),
        ((2, 19, 5, 7), [0, 2, 3, 1]),
        ((2, 5, 3, 8), [0, 2, 1, 3]),
        ((2, 1, 3, 2, 1, 2, 3), [6, 4, 0, 5, 2, 1, 3]),
        ((3, 131, 257), [0, 2, 1]),
    ],
    ids=str,
)
def test_transpose(shape, perm, dtype, draw):
    x = draw(shape, dtype)
    check_node("Transpose", [x], np.transpose(x, perm), tolerance=EXACT, perm=perm)


@pytest.mark.parametrize("dtype", ["uint8", "float32"])
@pytest.mark.parametrize(
    ("shape", "target"),
    [
        pytest.param((3, 1), [3, 5], id="last axis"),
        pytest.param((3, 1), [2, 1, 5], id="ones keep the size of the data"),
        pytest.param((2, 3, 4), [4], id="target of lower rank"),
        pytest.param((2, 3), [], id="empty target"),
        pytest.param((), [2, 3], id="scalar"),
        pytest.param((1, 3), [0, 3], id="one to zero"),
        pytest.param((0, 1), [1, 4], id="empty data"),
    ],
)
def test_expand(shape, target, dtype, draw):
    x = draw(shape, dtype)
    check_node("Expand", [x, target], x * np.ones(target, dtype), tolerance=EXACT)


def random_factors(draw, count):
    """A random shape that holds `count` elements."""
    shape = []
    for _ in range(draw.integer(0, 4)):
        shape.append(draw.choice([size for size in range(1, count + 1) if count % size == 0]))
        count //= shape[-1]
    return [*shape, count]


@pytest.mark.parametrize("seed", range(80))
def test_random_chains_of_reshapes_and_transposes(seed):
    draw = Sampler(seed)
    shape = [draw.choice([1, 2, 3, 4, 6]) for _ in range(draw.integer(2, 4))]
    expected = np.arange(math.prod(shape), dtype=draw.choice(["int16", "float32", "int64"])).reshape(shape)
    graph = Graph()
    value = graph.input(expected, ["batch", *shape[1:]] if draw.chance(0.5) else None)
    for _ in range(draw.integer(2, 7)):
        if draw.chance(0.5):
            perm = draw.permutation(expected.ndim)
            value, expected = graph.Transpose(value, perm=perm), expected.transpose(perm)
            continue
        target = random_factors(draw, expected.size)
        if draw.chance(0.5):
            target[draw.integer(0, len(target) - 1)] = -1
        value, expected = graph.Reshape(value, target), expected.reshape(target)
    check_model(graph.build(value), expected, tolerance=EXACT)


def test_squeeze_may_list_an_axis_twice(draw):
    data = draw((1, 3, 1))
    check_node("Squeeze", [data, [2, -1]], data[..., 0])


def reshaped_by_the_specification(shape, sizes):
    """None where that is an error."""
    if 0 in sizes[len(shape) :]:
        return None
    sizes = [shape[axis] if size == 0 else size for axis, size in enumerate(sizes)]
    known = math.prod(size for size in sizes if size != -1)
    if -1 in sizes and known > 0:
        sizes[sizes.index(-1)] = math.prod(shape) // known
    return sizes if -1 not in sizes and math.prod(sizes) == math.prod(shape) else None


@pytest.mark.parametrize("order", [*itertools.permutations([0, 1, 2]), *itertools.permutations([0, 1, None])], ids=str)
def test_a_computed_size_of_zero_copies_an_axis_at_every_level(order):
    """`order` lists the axes whose sizes are asked for, with None for what is left."""
    graph = Graph()
    x = graph.random_input(2, 3, 4, dims=["first", "second", "third"])
    sizes = graph.Concat(
        *([-1] if axis is None else graph.Shape(x, start=axis, end=axis + 1) for axis in order), axis=0
    )
    y = graph.Reshape(x, sizes)
    model = graph.build(y, graph.Shape(y), graph.Expand(graph.Relu(y), graph.Shape(y)), graph.Reshape(y, sizes))
    sessions = [open_session(model, level) for level in LEVELS]
    for shape in itertools.product([0, 2], [0, 3], [0, 4]):
        asked = [-1 if axis is None else shape[axis] for axis in order]
        once = reshaped_by_the_specification(shape, asked)
        twice = once and reshaped_by_the_specification(once, asked)
        for session in sessions if twice else []:
            result, its_shape, expanded, again = session.run(None, model.with_inputs(np.ones(shape, np.float32)).feeds)
            assert [*map(list, (result.shape, its_shape, expanded.shape, again.shape))] == [once, once, once, twice]
