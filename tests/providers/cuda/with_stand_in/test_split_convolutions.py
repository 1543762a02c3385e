"""float32 convolutions on tensor cores keep float32's accuracy, range, infinities and NaN."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from tests.providers.cuda.device_checks import check_on_device, cuda_session
from tests.support import Graph, Sampler

UNIT = 2.0**-24
LARGEST = np.finfo(np.float32).max


def channels_last_model(image, filters, **attributes):
    """The Transposes are views, so a convolution on our kernel is the only launch."""
    graph = Graph()
    data = graph.Transpose(graph.input(np.moveaxis(image, 1, -1).copy()), perm=[0, 3, 1, 2])
    return graph.build(graph.Transpose(graph.Conv(data, filters, **attributes), perm=[0, 2, 3, 1]))


def convolved_in_pieces(gpu, image, filters):
    gpu.has_cudnn_engines = True
    model = channels_last_model(image.astype(np.float32), filters.astype(np.float32))
    (result,) = cuda_session(model.data).run(None, model.feeds)
    assert (gpu.launches, gpu.products, gpu.convolutions) == (1, 0, 0)
    return result


def terms_of(image, filters):
    """In float64, with the axes of the result and then the depth."""
    windows = np.moveaxis(sliding_window_view(image.astype(np.float64), filters.shape[2:], (2, 3)), 1, 3)
    return windows.reshape(*windows.shape[:3], 1, -1) * filters.reshape(len(filters), -1)


def gaussian(draw, shape):
    return draw(shape)


def positive(draw, shape):
    """Errors of one sign do not cancel."""
    return np.abs(draw(shape)) + np.float32(1)


def badly_scaled(draw, shape):
    return np.ldexp(draw(shape), draw.integers(shape, -55, 55, "int32"))


def halfway(draw, shape):
    """The low pieces are as large as they can be, and need all their bits."""
    return np.ldexp(np.float32(1 + 2.0**-11 - 2.0**-23), draw.integers(shape, 0, 1, "int32"))


# The stand-in has 8 multiprocessors, so the last shape is the one that takes large tiles.
@pytest.mark.parametrize(
    ("image_shape", "filter_shape"),
    [((1, 16, 6, 5), (33, 16, 2, 2)), ((1, 2052, 4, 4), (32, 2052, 3, 3)), ((2, 36, 13, 14), (65, 36, 2, 2))],
)
@pytest.mark.parametrize("numbers", [gaussian, positive, badly_scaled, halfway])
def test_each_error_is_within_the_stated_bound(gpu, numbers, image_shape, filter_shape):
    draw = Sampler()
    image, filters = numbers(draw, image_shape), numbers(draw, filter_shape)
    terms = terms_of(image, filters)
    errors = np.abs(convolved_in_pieces(gpu, image, filters) - terms.sum(-1)) / np.abs(terms).sum(-1)
    assert ("ProductTile<4, 2, 2" in gpu.take_kernels()) == (len(image) == 2)
    depth = terms.shape[-1]
    assert errors.max() <= (depth / 7 + 28) * UNIT
    if numbers is positive:
        # Sums that stayed on tensor cores would lose about a unit for every eight terms.
        assert errors.max() <= (np.sqrt(depth) / 4 + 8) * UNIT


@pytest.mark.parametrize(
    ("data_exponent", "weight_exponent"),
    [(-125, 100), (100, -125), (120, -3), (-140, 120), (-149, 100), (90, -145), (-70, -70), (37, 37)],
)
def test_the_range_is_that_of_float32(gpu, data_exponent, weight_exponent):
    draw = Sampler()
    image = np.ldexp(positive(draw, (1, 16, 3, 3)), data_exponent)
    filters = np.ldexp(draw((32, 16, 2, 2)), weight_exponent)
    terms = terms_of(image, filters)
    bound = 64 * UNIT * np.abs(terms).sum(-1) + 2.0**-149
    assert np.all(np.abs(convolved_in_pieces(gpu, image, filters) - terms.sum(-1)) <= bound)


@pytest.mark.parametrize("special", [np.inf, -np.inf, np.nan, LARGEST, -LARGEST])
@pytest.mark.parametrize("is_weight", [False, True])
def test_infinities_nan_and_the_largest_numbers(gpu, special, is_weight):
    """The other factors have a low piece that is zero, or of either sign, or are zero themselves."""
    draw = Sampler()
    partners = np.float32([0.5, -0.5, 0.5 + 2**-20, 0.5 - 2**-20, 0, 1e-30, 3])
    image, filters = (partners[draw.integers(shape, 0, 6)] for shape in [(1, 16, 4, 5), (34, 16, 2, 2)])
    (filters if is_weight else image)[-1, 5, 1, 1] = special
    with np.errstate(over="ignore", invalid="ignore"):
        expected = terms_of(image, filters).sum(-1).astype(np.float32)
    np.testing.assert_allclose(convolved_in_pieces(gpu, image, filters), expected, rtol=1e-5, atol=1e-4)


@pytest.mark.parametrize(
    ("image", "filters", "attributes"),
    [
        ((2, 20, 7, 6), (35, 20, 3, 3), {"pads": [1, 2, 0, 1], "strides": [1, 2]}),
        ((1, 32, 5, 6), (66, 16, 2, 3), {"group": 2, "dilations": [2, 2], "pads": [4, 5, 4, 5]}),
        ((1, 72, 30, 28), (32, 72, 1, 1), {}),
        ((2, 16, 19), (32, 16, 5), {"pads": [2, 2]}),
        ((1, 16, 3, 4, 5), (32, 16, 2, 2, 2), {"pads": [1, 0, 1, 0, 1, 0]}),
    ],
)
def test_windows_groups_and_epilogues(gpu, image, filters, attributes):
    gpu.has_cudnn_engines = True
    graph = Graph()
    x = graph.random_input(*image)
    first, second = (graph.Conv(x, graph.weights(*filters), graph.weights(filters[0]), **attributes) for _ in range(2))
    check_on_device(graph.build(graph.Relu(graph.HardSwish(first) + second)))
    assert "SplitArithmetic" in gpu.take_kernels()
    assert (gpu.products, gpu.convolutions) == (0, 0)


@pytest.mark.parametrize(
    ("capability", "options", "channels"),
    [(12, {}, 32), (9, {"use_tf32": 1}, 32), (9, {"split_float32": "never"}, 32), (9, {}, 12)],
)
def test_cudnn_keeps_what_would_gain_nothing(gpu, capability, options, channels):
    gpu.has_cudnn_engines = True
    gpu.compute_capability = capability
    draw = Sampler()
    model = channels_last_model(draw((1, channels, 5, 5)), draw((32, channels, 3, 3)))
    cuda_session(model.data, **options).run(None, model.feeds)
    assert gpu.convolutions == 1


def test_the_option_splits_on_any_gpu(gpu):
    gpu.compute_capability = 12
    draw = Sampler()
    image, filters = draw((1, 8, 5, 5)), draw((3, 8, 3, 3))
    model = channels_last_model(image, filters)
    (result,) = cuda_session(model.data, split_float32="always").run(None, model.feeds)
    assert "SplitArithmetic" in gpu.take_kernels()
    np.testing.assert_allclose(result, terms_of(image, filters).sum(-1), atol=1e-5)


@pytest.mark.parametrize(("channels", "products"), [(256, 0), (1024, 1)])
def test_the_widest_pointwise_convolutions_are_split_for_cublaslt(gpu, channels, products):
    gpu.computes = False
    model = channels_last_model(np.zeros((1, channels, 32, 32), np.float32), np.ones((512, channels, 1, 1), np.float32))
    cuda_session(model.data).run(None, model.feeds)
    assert (gpu.products, "SplitArithmetic" in gpu.take_kernels()) == (products, not products)
