"""BatchNormalization, LayerNormalization and RMSNormalization."""

import numpy as np
import pytest

from tests.support import FLOATS, Graph, Tolerance, check_model, check_node

DEFAULT_EPSILON = float(np.float32(1e-5))

# The specification rounds to float16 between the steps, and takes the statistics of float64 data in float32.
TOLERANCES = {"float16": Tolerance(4e-3, 4e-3), "float32": None, "float64": Tolerance(1e-5, 1e-6)}


def batch_norm(x, *parameters, epsilon=DEFAULT_EPSILON):
    scale, bias, mean, variance = (np.float64(values).reshape(-1, *[1] * (x.ndim - 2)) for values in parameters)
    return ((x - mean) / np.sqrt(variance + epsilon) * scale + bias).astype(x.dtype)


def batch_norm_parameters(draw, channels, dtype="float32"):
    return [*(draw((channels,), dtype) for _ in range(3)), draw.positive((channels,), dtype)]


def trailing_mean(x, axis):
    return x.mean(tuple(range(axis % x.ndim, x.ndim)), keepdims=True)


def layer_norm(x, scale, bias=None, axis=-1, epsilon=DEFAULT_EPSILON):
    """The result, the mean and the inverse of the standard deviation."""
    mean = trailing_mean(x.astype(np.float64), axis)
    inverse_deviation = 1 / np.sqrt(trailing_mean((x - mean) ** 2, axis) + epsilon)
    y = (x - mean) * inverse_deviation * scale + (0 if bias is None else bias)
    return [y.astype(x.dtype), mean.astype(np.float32), inverse_deviation.astype(np.float32)]


def rms_norm(x, scale, axis=-1, epsilon=DEFAULT_EPSILON):
    return (x / np.sqrt(trailing_mean(x.astype(np.float64) ** 2, axis) + epsilon) * scale).astype(x.dtype)


def check_both_norms(x, scale, bias, tolerance=None, **attributes):
    expected = layer_norm(x, scale, bias, **attributes)[0]
    check_node("LayerNormalization", [x, scale, bias], expected, 17, tolerance, **attributes)
    check_node("RMSNormalization", [x, scale], rms_norm(x, scale, **attributes), 23, tolerance, **attributes)


@pytest.mark.parametrize(
    "shape", [(4, 3), (2, 3, 19), (2, 17, 3, 5), (3, 3, 3, 3), (1, 2, 3, 4, 5), (0, 3, 2, 2)], ids=str
)
def test_batch_norm_shapes(shape, draw):
    operands = [draw(shape), *batch_norm_parameters(draw, shape[1])]
    check_node("BatchNormalization", operands, batch_norm(*operands))


@pytest.mark.parametrize(
    ("opset", "attributes"), [(7, {"spatial": 1}), (9, {"momentum": 0.5}), (14, {"training_mode": 0})]
)
def test_batch_norm_opsets(opset, attributes, draw):
    operands = [draw((2, 3, 4, 5)), *batch_norm_parameters(draw, 3)]
    check_node("BatchNormalization", operands, batch_norm(*operands, epsilon=0.5), opset, epsilon=0.5, **attributes)


@pytest.mark.parametrize(
    ("dtype", "parameter_type"), [("float16", "float16"), ("float16", "float32"), ("float64", "float64")]
)
def test_batch_norm_types(dtype, parameter_type, draw):
    operands = [draw((2, 3, 5), dtype), *batch_norm_parameters(draw, 3, parameter_type)]
    check_node("BatchNormalization", operands, batch_norm(*operands), tolerance=TOLERANCES[dtype])


def test_batch_norm_with_zero_variance_divides_by_the_root_of_epsilon():
    operands = [np.float32([[1, 2]]), [1.0, -1.0], [0.0, 0.0], [0.0, 0.0], [0.0, 0.0]]
    check_node("BatchNormalization", operands, batch_norm(*operands))


@pytest.mark.parametrize(
    "shape", [(1,), (7,), (3, 8), (3, 15), (3, 16), (2, 3, 17), (5, 65), (130, 769), (0, 8)], ids=str
)
def test_row_sizes(shape, draw):
    check_both_norms(draw(shape) + 1, draw(shape[-1:]), draw(shape[-1:]))


@pytest.mark.parametrize("axis", [0, 1, 2, -2])
def test_every_axis_from_the_given_one_is_normalised(axis, draw):
    x = draw((2, 3, 5))
    check_both_norms(x, draw(x.shape[axis:]), None, axis=axis, epsilon=0.25)


@pytest.mark.parametrize("shape", [(1,), (5,), (3, 1), (1, 3, 5), (2, 1, 5)], ids=str)
def test_scale_and_bias_broadcast(shape, draw):
    check_both_norms(draw((2, 3, 5)), draw(shape), draw(shape), axis=1)


@pytest.mark.parametrize("dtype", FLOATS)
def test_types_with_squares_that_overflow_float16(dtype, draw):
    check_both_norms(draw((3, 21), dtype) * 1000, draw((21,), dtype), draw((21,), dtype), TOLERANCES[dtype])


def test_constant_rows(draw):
    check_both_norms(np.float32([[0] * 16, [2] * 16]), draw((16,)), draw((16,)))


def test_nan_stays_in_its_row(draw):
    x = draw((3, 19))
    x[1, 0] = np.nan
    check_both_norms(x, draw((19,)), draw((19,)))


def test_layer_norm_with_a_mean_far_larger_than_the_deviation(draw):
    # The mean of the squares minus the square of the mean would lose the variance entirely in float32.
    x, scale = draw((4, 64)) + 3000, np.ones(64, np.float32)
    check_node("LayerNormalization", [x, scale], layer_norm(x, scale)[0], tolerance=Tolerance(0, 5e-3))


@pytest.mark.parametrize("outputs", [2, 3])
@pytest.mark.parametrize("axis", [1, -1])
def test_layer_norm_statistics(axis, outputs, draw):
    x = draw((2, 3, 5))
    scale = draw(x.shape[axis:])
    check_node("LayerNormalization", [x, scale], layer_norm(x, scale, axis=axis)[:outputs], axis=axis)


def test_layer_norm_statistics_of_float16_are_float32(draw):
    x, scale = draw((3, 8), "float16"), draw((8,), "float16")
    graph = Graph()
    _, *statistics = graph.node("LayerNormalization", graph.input(x), scale, outputs=3)
    check_model(graph.build(*statistics), layer_norm(x, scale)[1:])
