"""An output of a convolution depends on its own window alone, whichever algorithm computes it."""

import itertools

import numpy as np
import pytest

from tests.support import LEVELS, Graph, open_session

# Between them these reach both sides of Winograd's squares, several blocks and panels, and squares that are cut off.
LAYERS = {
    "large image": {"image": (2, 32, 30, 27), "filters": 70},
    "small image": {"image": (1, 40, 9, 10), "filters": 33},
    "dilated": {"image": (1, 32, 29, 31), "filters": 32, "dilation": 2},
    "volume": {"image": (1, 32, 3, 21, 22), "filters": 32},
}


def convolve(x, w, dilation):
    """In float64, with the padding that keeps the size."""
    sizes = x.shape[2:]
    padded = np.pad(x.astype(np.float64), [(0, 0), (0, 0)] + [(dilation, dilation)] * len(sizes))
    total = 0.0
    with np.errstate(invalid="ignore"):
        for tap in itertools.product(range(3), repeat=len(sizes)):
            window = (slice(at * dilation, at * dilation + size) for at, size in zip(tap, sizes, strict=True))
            total = total + np.einsum("nc...,fc->nf...", padded[(..., *window)], w[(..., *tap)].astype(np.float64))
    return total


def check_windows(x, w, dilation=1):
    """The error of each output is a few roundings of what its own window can sum to."""
    graph = Graph()
    weights = graph.Cast(w, to=1) if w.dtype == np.float16 else w
    axes = x.ndim - 2
    model = graph.build(graph.Conv(graph.input(x), weights, pads=[dilation] * 2 * axes, dilations=[dilation] * axes))
    expected = convolve(x, w, dilation)
    is_finite = np.isfinite(expected)
    window_norms = np.sqrt(convolve(np.square(x, dtype=np.float64), np.ones_like(w[:1]), dilation))
    bound = 2e-5 * window_norms * np.sqrt(np.mean(np.square(w, dtype=np.float64)))
    for level in LEVELS:
        [actual] = open_session(model, level).run(None, model.feeds)
        np.testing.assert_array_equal(actual[~is_finite], expected[~is_finite], level)
        np.testing.assert_array_equal(
            (np.abs(actual - np.where(is_finite, expected, 0)) <= bound)[is_finite], True, level
        )


def draw_layer(layer):
    generator = np.random.default_rng(1)
    x = generator.standard_normal(layer["image"], np.float32)
    w = generator.standard_normal((layer["filters"], x.shape[1], *[3] * (x.ndim - 2)), np.float32) / 16
    return x, w


@pytest.mark.parametrize("layer", LAYERS.values(), ids=LAYERS)
@pytest.mark.parametrize("odd", [60.0, 1e4, -1e9, -3.4e38, np.inf, np.nan])
def test_an_odd_pixel_reaches_only_the_windows_that_hold_it(layer, odd):
    x, w = draw_layer(layer)
    x[-1, 3, ..., 5, 6] = x[0, -1, ..., -1, 0] = odd
    check_windows(x, w, layer.get("dilation", 1))


@pytest.mark.parametrize("layer", LAYERS.values(), ids=LAYERS)
@pytest.mark.parametrize("scale", [1.0, 1e-26])
def test_a_window_of_zeros_gives_zero(layer, scale):
    x, w = draw_layer(layer)
    x[..., 2:19, 3:-4] = 0
    check_windows(x * np.float32(scale), w, layer.get("dilation", 1))


@pytest.mark.parametrize("scale", [1.0, 2e-6, 1e5])
@pytest.mark.parametrize("odd", [1.0, -np.inf])
def test_float16_weights_are_not_rounded_again(scale, odd):
    x, w = draw_layer({"image": (1, 80, 7, 9), "filters": 70})
    x[0, 70, 3, 3] = odd
    check_windows(x, (w * scale).astype(np.float16))


def test_doubtful_squares_get_their_bias_residual_and_activation():
    x, w = draw_layer({"image": (1, 32, 22, 23), "filters": 32})
    x[..., 5:12, 6:15] = 0
    bias = np.linspace(-1, 1, 32, dtype=np.float32)
    sums = convolve(x, w, 1) + bias[:, None, None] + x
    for activation, expected in [("Relu", np.maximum(sums, 0)), ("Tanh", np.tanh(sums))]:
        graph = Graph()
        image = graph.input(x)
        model = graph.build(*graph.node(activation, graph.Conv(image, w, bias, pads=[1] * 4) + image))
        np.testing.assert_allclose(open_session(model).run(None, model.feeds)[0], expected, rtol=1e-4, atol=1e-5)


def test_level_disabled_sums_directly():
    x, w = draw_layer(LAYERS["large image"])
    x, w = np.round(x * 8), np.round(w * 128)
    graph = Graph()
    model = graph.build(graph.Conv(graph.input(x), w, pads=[1] * 4))
    np.testing.assert_array_equal(open_session(model, "disabled").run(None, model.feeds)[0], convolve(x, w, 1))


@pytest.mark.parametrize("weight", [0.0, 1e-6])
def test_a_loud_channel_that_counts_for_little_hides_no_outlier(weight):
    x, w = draw_layer(LAYERS["large image"])
    x[:, 0], w[:, 0] = 1e6, w[:, 0] * weight
    spiked = x.copy()
    spiked[0, 5, 9, 9] = -1e6
    graph = Graph()
    [actual] = open_session(graph.build(graph.Conv(graph.input(x), w, pads=[1] * 4))).run(None, {"input0": spiked})
    expected = convolve(x, w, 1)
    actual[0, :, 8:11, 8:11] = expected[0, :, 8:11, 8:11]
    np.testing.assert_allclose(actual, expected, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("layer", ["large image", "small image"])
def test_a_masked_filter_does_not_see_the_pixels_to_come(layer):
    x, w = draw_layer(LAYERS[layer])
    w[..., 1, 1:] = w[..., 2, :] = 0
    graph = Graph()
    session = open_session(graph.build(graph.Conv(graph.input(x), w, pads=[1] * 4)))
    [before] = session.run(None, {"input0": x})
    x[..., 5:, :] *= 1000
    np.testing.assert_array_equal(session.run(None, {"input0": x})[0][..., :5, :], before[..., :5, :])
