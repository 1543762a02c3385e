"""MaxPool, AveragePool and their global forms."""

import numpy as np
import pytest

from tests.operators.nn.windows import average_pool, max_pool
from tests.support import EXACT, FLOATS, Graph, Sampler, check_model, check_node
from tests.support.peer_checks import check_node_refused

# name: (input shape, attributes)
WINDOWS = {
    "1-D": ((2, 3, 21), {"kernel_shape": [4], "strides": [3], "pads": [1, 2]}),
    "3-D": ((1, 2, 5, 6, 7), {"kernel_shape": [2, 3, 2], "strides": [2, 1, 3], "pads": [1, 0, 1, 0, 1, 1]}),
    "strides default to one": ((1, 2, 5, 6), {"kernel_shape": [2, 3]}),
    "after a stem": ((2, 35, 23, 24), {"kernel_shape": [3, 3], "strides": [2, 2], "pads": [1] * 4}),
    "one pixel windows": ((1, 3, 5, 5), {"kernel_shape": [1, 1], "strides": [2, 2]}),
    "window as large as the image": ((2, 17, 4, 5), {"kernel_shape": [4, 5]}),
    "window larger than the image": ((1, 3, 2, 2), {"kernel_shape": [5, 5], "pads": [2] * 4}),
    "padding only at the end": ((1, 2, 4, 5), {"kernel_shape": [3, 3], "pads": [0, 0, 2, 1]}),
    "dilations": ((1, 2, 8, 9), {"kernel_shape": [2, 3], "dilations": [3, 2], "pads": [1, 1, 1, 2]}),
    "ceil adds a partial window": ((1, 2, 6, 7), {"kernel_shape": [3, 2], "strides": [2, 2], "ceil_mode": 1}),
    "ceil reaches past the padding": (
        (1, 2, 6, 6),
        {"kernel_shape": [3, 3], "strides": [2, 2], "pads": [1] * 4, "ceil_mode": 1},
    ),
    "ceil drops a window that starts in the padding": (
        (1, 2, 5, 7),
        {"kernel_shape": [2, 2], "strides": [2, 2], "pads": [1] * 4, "ceil_mode": 1},
    ),
    "ceil drops a window that starts past the end": (
        (1, 2, 4, 6),
        {"kernel_shape": [1, 1], "strides": [2, 3], "ceil_mode": 1},
    ),
    "same upper": ((1, 2, 6, 7), {"kernel_shape": [3, 2], "strides": [2, 2], "auto_pad": "SAME_UPPER"}),
    "same lower": ((1, 2, 6, 7), {"kernel_shape": [3, 2], "strides": [2, 2], "auto_pad": "SAME_LOWER"}),
    "same with dilations": ((1, 2, 6, 7), {"kernel_shape": [2, 3], "dilations": [3, 2], "auto_pad": "SAME_UPPER"}),
    "valid": ((1, 2, 6, 7), {"kernel_shape": [3, 2], "strides": [2, 2], "auto_pad": "VALID"}),
    "empty batch": ((0, 2, 6, 7), {"kernel_shape": [2, 2]}),
}


def check_pools(x, attributes):
    check_node("MaxPool", [x], max_pool(x, **attributes), 22, EXACT, **attributes)
    for count_include_pad in (0, 1):
        averaging = {**attributes, "count_include_pad": count_include_pad}
        check_node("AveragePool", [x], average_pool(x, **averaging), 22, **averaging)


@pytest.mark.parametrize("case", WINDOWS)
def test_geometry(case, draw):
    shape, attributes = WINDOWS[case]
    # All values are negative, so that padding read as zero would win the maximum.
    check_pools(-draw.positive(shape), attributes)


@pytest.mark.parametrize("dtype", FLOATS)
def test_float_types(dtype, draw):
    shape, attributes = WINDOWS["padding only at the end"]
    check_pools(draw(shape, dtype), attributes)


@pytest.mark.parametrize("dtype", ["int8", "uint8"])
def test_max_pool_of_bytes(dtype, draw):
    shape, attributes = WINDOWS["padding only at the end"]
    x = draw.integers(shape, np.iinfo(dtype).min, np.iinfo(dtype).max, dtype)
    check_node("MaxPool", [x], max_pool(x, **attributes), opset=12, **attributes)


def test_oldest_opset(draw):
    shape, attributes = WINDOWS["1-D"]
    x = draw(shape)
    check_node("MaxPool", [x], max_pool(x, **attributes), opset=7, **attributes)
    check_node("AveragePool", [x], average_pool(x, **attributes), opset=7, **attributes)


def test_max_pool_keeps_minus_infinity():
    x = np.full((1, 3, 3, 3), -np.inf, np.float32)
    check_node("MaxPool", [x], x, kernel_shape=[3, 3], pads=[1] * 4)
    check_node("GlobalMaxPool", [x], x[:, :, :1, :1].copy())


@pytest.mark.parametrize(
    ("shape", "dtype"),
    [
        ((2, 3, 17), "float32"),
        ((2, 35, 7, 7), "float32"),
        ((1, 5, 1, 1), "float32"),
        ((1, 3, 2, 3, 4), "float32"),
        ((0, 3, 2, 2), "float32"),
        ((1, 2, 70, 70), "float16"),
        ((1, 3, 4, 5), "float64"),
    ],
    ids=str,
)
def test_global_pools(shape, dtype, draw):
    x = -draw.positive(shape, dtype)
    spatial_axes = tuple(range(2, x.ndim))
    check_node("GlobalMaxPool", [x], x.max(spatial_axes, keepdims=True), tolerance=EXACT)
    check_node("GlobalAveragePool", [x], x.mean(spatial_axes, np.float64, keepdims=True).astype(dtype))


def random_windows(draw):
    rank = draw.choice([1, 2, 2, 2, 2, 3])
    kernel = [draw.integer(1, 4) for _ in range(rank)]
    dilations = [draw.choice([1, 1, 2]) for _ in range(rank)]
    attributes = {
        "kernel_shape": kernel,
        "dilations": dilations,
        "strides": [draw.integer(1, 3) for _ in range(rank)],
        # With less padding than this, and an image no smaller than the window, every window covers some pixel.
        "pads": [draw.integer(0, taps // 2) for taps in kernel * 2],
        "ceil_mode": draw.integer(0, 1),
    }
    spans = [(taps - 1) * dilation + 1 for taps, dilation in zip(kernel, dilations, strict=True)]
    sizes = [span + draw.integer(0, 16 // rank) for span in spans]
    return (draw.integer(1, 2), draw.choice([1, 3, 8, 17, 33]), *sizes), attributes


@pytest.mark.parametrize("seed", range(80))
def test_random_pools_alone_and_after_a_convolution(seed):
    draw = Sampler(seed)
    shape, attributes = random_windows(draw)
    averaging = {**attributes, "count_include_pad": draw.integer(0, 1)}
    x = draw(shape) - 1
    graph = Graph(opset=22)
    plain = graph.input(x)
    # This convolution changes no value. It is there to hand the pools whichever layout convolutions prefer.
    channels = shape[1]
    convolved = graph.Conv(plain, np.eye(channels, dtype=np.float32).reshape(channels, channels, *[1] * (x.ndim - 2)))

    outputs = []
    for source in (plain, convolved):
        outputs += [graph.MaxPool(source, **attributes), graph.AveragePool(source, **averaging)]
    expected = [max_pool(x, **attributes), average_pool(x, **averaging)]
    check_model(graph.build(*outputs), expected * 2, levels=["disabled", "all"])


def vast_window(side):
    return {"kernel_shape": [side] * 3, "pads": [side - 1] * 3 + [0] * 3, "count_include_pad": 1}


def test_average_counts_a_vast_padding():
    pixel = np.full((1, 1, 1, 1, 1), 2.0**60, np.float32)
    check_node("AveragePool", [pixel], np.ones_like(pixel), tolerance=EXACT, **vast_window(2**20))


def test_window_whose_taps_cannot_be_counted_is_refused():
    check_node_refused("AveragePool", [np.ones((1, 1, 1, 1, 1), np.float32)], "too large", **vast_window(2**22))
