"""Operators that read or write by index, and NonZero."""

import numpy as np
import pytest

from tests.support import ALL_TYPES, EXACT, Graph, check_model, check_node


@pytest.mark.parametrize("index_type", ["int32", "int64"])
@pytest.mark.parametrize(
    ("shape", "index_shape", "axis"),
    [
        pytest.param((5,), (), 0, id="scalar result"),
        pytest.param((3, 4, 5), (), 1, id="scalar index drops the axis"),
        pytest.param((3, 4, 5), (1,), 1, id="one index keeps the axis"),
        pytest.param((50, 33), (2, 7), 0, id="embedding"),
        pytest.param((3, 4, 5), (2, 3), -2, id="middle axis"),
        pytest.param((3, 4, 5), (9,), -1, id="last axis"),
        pytest.param((3, 4), (0, 2), 1, id="no indices"),
        pytest.param((3, 0), (2,), 0, id="empty rows"),
        pytest.param((100, 257), (3, 130), 0, id="enough for two threads"),
    ],
)
def test_gather(shape, index_shape, axis, index_type, draw):
    x = draw(shape)
    indices = draw.integers(index_shape, -shape[axis], shape[axis] - 1, index_type)
    check_node("Gather", [x, indices], np.take(x, indices, axis), tolerance=EXACT, axis=axis)


@pytest.mark.parametrize("index_type", ["int32", "int64"])
@pytest.mark.parametrize(
    ("shape", "index_shape", "axis"),
    [
        pytest.param((5,), (8,), 0, id="vector"),
        pytest.param((3, 4, 5), (6, 4, 5), 0, id="first axis"),
        pytest.param((3, 4, 5), (3, 4, 2), -1, id="last axis"),
        pytest.param((3, 4, 5), (2, 7, 3), 1, id="indices smaller on the other axes"),
        pytest.param((3, 4), (1, 2), 1, id="an axis of one does not broadcast"),
        pytest.param((3, 4), (3, 0), 1, id="no indices"),
    ],
)
def test_gather_elements(shape, index_shape, axis, index_type, draw):
    x = draw(shape)
    indices = draw.integers(index_shape, -shape[axis], shape[axis] - 1, index_type)
    positions = list(np.indices(index_shape))
    positions[axis] = indices
    check_node("GatherElements", [x, indices], x[tuple(positions)], tolerance=EXACT, axis=axis)


@pytest.mark.parametrize(
    ("index_shape", "batch_dims"),
    [((3,), 0), ((1,), 0), ((5, 2), 0), ((2, 2, 3), 0), ((0, 2), 0), ((3, 1), 1), ((3, 5, 2), 1), ((3, 4, 2, 1), 2)],
    ids=str,
)
def test_gather_nd(index_shape, batch_dims, draw):
    x = draw((3, 4, 5))
    indices = draw.integers(index_shape, -3, 2)
    batch_positions = np.indices(index_shape[:-1])[:batch_dims]
    expected = x[(*batch_positions, *np.moveaxis(indices, -1, 0))]
    check_node("GatherND", [x, indices], expected, tolerance=EXACT, batch_dims=batch_dims)


@pytest.mark.parametrize(
    "indices",
    [
        pytest.param([[2], [0]], id="planes"),
        pytest.param([[-1, -2], [0, 1]], id="rows by negative index"),
        pytest.param([[[0, 1, 2], [2, 3, 4]], [[1, 1, 1], [0, 0, 0]]], id="elements"),
        pytest.param([1, 2], id="one tuple"),
        pytest.param(np.zeros((0, 2), np.int64), id="no updates"),
    ],
)
def test_scatter_nd(indices, draw):
    x = draw((3, 4, 5))
    positions = tuple(np.moveaxis(np.asarray(indices), -1, 0))
    updates = draw(x[positions].shape)
    expected = x.copy()
    expected[positions] = updates
    check_node("ScatterND", [x, indices, updates], expected, opset=11, tolerance=EXACT)


@pytest.mark.parametrize("dtype", ["float32", "float64", "int32", "int64", "uint8"])
@pytest.mark.parametrize(
    ("reduction", "combine"), [("add", np.add), ("mul", np.multiply), ("min", np.minimum), ("max", np.maximum)]
)
def test_scatter_nd_combines_repeated_indices(reduction, combine, dtype, draw):
    x, rows, updates = draw((4, 3), dtype), np.int64([1, 3, 1, -3]), draw((4, 3), dtype)
    expected = x.copy()
    combine.at(expected, rows, updates)
    check_node("ScatterND", [x, rows[:, None], updates], expected, reduction=reduction)


def test_scatter_nd_leaves_its_data_intact_for_other_readers():
    graph = Graph()
    data = -graph.input([1.0, 2.0, 3.0])
    scattered = graph.ScatterND(data, [[1]], [9.0])
    check_model(graph.build(scattered + data), np.float32([-2, 7, -6]))


@pytest.mark.parametrize("shape", [(9,), (3, 4), (2, 1, 3, 5), (0, 3)], ids=str)
def test_non_zero(shape, draw):
    x = draw(shape, "bool")
    check_node("NonZero", [x], np.int64(np.nonzero(x)))


@pytest.mark.parametrize(
    ("x", "expected"),
    [
        pytest.param(np.float32([0.0, -0.0, np.nan, 1e-30, -np.inf]), np.int64([[2, 3, 4]]), id="floats"),
        pytest.param(np.float16([-0.0, 2**-24]), np.int64([[1]]), id="float16"),
        pytest.param(np.int64([2**32, 0, -(2**63)]), np.int64([[0, 2]]), id="high bits"),
        pytest.param(np.zeros((2, 3), np.float32), np.zeros((2, 0), np.int64), id="all zero"),
        pytest.param(np.float32(5), np.zeros((0, 1), np.int64), id="scalar"),
    ],
)
def test_non_zero_values(x, expected):
    check_node("NonZero", [x], expected)


@pytest.mark.parametrize("dtype", ALL_TYPES)
def test_types(dtype, draw):
    x, row = draw((3, 4), dtype), draw((1, 4), dtype)
    graph = Graph()
    value = graph.input(x)
    results = [
        (graph.Gather(value, [3, 0], axis=1), x[:, [3, 0]]),
        (graph.GatherElements(value, [[2, 0, 1, 2]]), x[[[2, 0, 1, 2]], range(4)]),
        (graph.GatherND(value, [[2, 1]]), x[[2], [1]]),
        (graph.ScatterND(value, [[0]], row), np.vstack([row, x[1:]])),
        (graph.NonZero(value), np.int64(np.nonzero(x))),
    ]
    outputs, expected = zip(*results, strict=True)
    check_model(graph.build(*outputs), list(expected), tolerance=EXACT)
