"""MaxPool's indices, MaxUnpool, LpPool and GlobalLpPool."""

import numpy as np
import pytest

from tests.support import FLOATS, Graph, check_model, check_node
from tests.support.peer_checks import check_like_float32, check_like_runtime, check_node_refused

WINDOWS = [
    ((2, 3, 11), {"kernel_shape": [3], "strides": [2], "pads": [1, 2]}),
    ((2, 5, 6, 7), {"kernel_shape": [3, 2], "strides": [2, 2], "ceil_mode": 1}),
    ((1, 2, 6, 7), {"kernel_shape": [2, 2], "dilations": [2, 3], "pads": [1, 0, 0, 1]}),
    ((1, 2, 3, 4, 5), {"kernel_shape": [2, 2, 3], "auto_pad": "SAME_UPPER"}),
]


@pytest.mark.parametrize("storage_order", [0, 1])
@pytest.mark.parametrize("dtype", ["float32", "float64", "int8"])
@pytest.mark.parametrize(("shape", "attributes"), WINDOWS)
def test_indices(shape, attributes, dtype, storage_order, draw):
    check_like_runtime("MaxPool", [draw(shape, dtype)], outputs=2, storage_order=storage_order, **attributes)


@pytest.mark.parametrize("dtype", ["int8", "uint8"])
def test_window_of_padding_gives_the_lowest_integer(dtype):
    x = np.array([[[3, 4]]], dtype)
    maxima = np.array([[[np.iinfo(dtype).min, 3, 4]]], dtype)
    check_node("MaxPool", [x], maxima, kernel_shape=[1], pads=[1, 0])
    check_node("MaxPool", [x], [maxima, np.array([[[-1, 0, 1]]])], kernel_shape=[1], pads=[1, 0])


@pytest.mark.parametrize("size", [4, 5])
def test_unpooling_puts_maxima_back(size):
    graph = Graph()
    x = graph.random_input(2, 3, size, size)
    window = {"kernel_shape": [2, 2], "strides": [2, 2]}
    maxima, indices = graph.node("MaxPool", x, outputs=2, **window)
    shape = graph.Shape(x) if size % 2 else None
    check_model(graph.build(graph.MaxUnpool(maxima, indices, shape, **window)))


@pytest.mark.parametrize("dtype", FLOATS)
def test_indices_that_count_through_the_implied_shape(dtype):
    values = np.array([[[[5], [7]]]], dtype)
    expected = np.array([[[[0, 0, 0], [5, 0, 0], [0, 0, 0], [0, 7, 0]]]], dtype)
    check_node("MaxUnpool", [values, [[[[2], [7]]]], [1, 1, 4, 3]], expected, kernel_shape=[2, 2], strides=[2, 2])


@pytest.mark.parametrize("order", [1, 2, 3])
@pytest.mark.parametrize(("shape", "attributes"), WINDOWS)
def test_lp_pools(shape, attributes, order, draw):
    check_like_runtime("LpPool", [draw(shape)], p=order, **attributes)
    check_like_runtime("GlobalLpPool", [draw(shape)], p=order)


@pytest.mark.parametrize("dtype", ["float16", "float64"])
def test_lp_pool_types(dtype, draw):
    # The squares of these overflow float16.
    x = draw((1, 2, 5)) * 300
    check_like_float32("LpPool", [x], dtype, kernel_shape=[2])
    check_like_float32("GlobalLpPool", [x], dtype)


def test_bad_input(draw):
    x = draw((1, 1, 2))
    check_node_refused("MaxUnpool", [x, [[[0, 3]]]], "index 3", kernel_shape=[2])
    check_node_refused("MaxUnpool", [x, [[[-1, 0]]]], "index -1", kernel_shape=[2])
    check_node_refused("MaxUnpool", [x, [[[0]]]], "one shape", kernel_shape=[2])
    check_node_refused("MaxUnpool", [x, [[[0, 1]]], [1, 2, 3]], "cannot be unpooled", kernel_shape=[2])
    check_node_refused("LpPool", [x], "'p' cannot be 0", kernel_shape=[2], p=0)


@pytest.mark.parametrize("outputs", [1, 2])
@pytest.mark.parametrize("dtype", FLOATS)
def test_the_first_nan_of_a_window_is_its_maximum(dtype, outputs):
    nan, inf = np.nan, np.inf
    windows = [[nan, 1, 2], [1, nan, inf], [2, 1, nan], [1, nan, nan], [-inf, -inf, -inf], [1, 3, 2]]
    x = np.tile(np.array(windows, dtype).ravel(), (1, 19, 1))
    maxima = np.tile(np.array([nan, nan, nan, nan, -inf, 3], dtype), (1, 19, 1))
    indices = np.int64([0, 4, 8, 10, 12, 16]) + 18 * np.arange(19).reshape(1, 19, 1)
    check_node("MaxPool", [x], [maxima, indices][:outputs], kernel_shape=[3], strides=[3])
