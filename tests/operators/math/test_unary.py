"""Elementwise operators with one tensor operand, and Clip."""

import math

import numpy as np
import pytest

from tests.support import EXACT, FLOATS, INTEGERS, NUMBERS, SIGNED, Tolerance, check_node

INF, NAN = math.inf, math.nan
SELU_ALPHA, SELU_GAMMA = 1.67326319217681884765625, 1.05070102214813232421875

erf = np.vectorize(math.erf, otypes=[np.float64])


def elu(x, alpha):
    return np.where(x < 0, alpha * np.expm1(x), x)


def tanh_gelu(x):
    return 0.5 * x * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)))


# name: (operator, attributes, its definition in float64)
FUNCTIONS = {
    "Abs": ("Abs", {}, np.abs),
    "Neg": ("Neg", {}, np.negative),
    "Sign": ("Sign", {}, np.sign),
    "Floor": ("Floor", {}, np.floor),
    "Ceil": ("Ceil", {}, np.ceil),
    "Round": ("Round", {}, np.rint),
    "Reciprocal": ("Reciprocal", {}, np.reciprocal),
    "Sqrt": ("Sqrt", {}, np.sqrt),
    "Exp": ("Exp", {}, np.exp),
    "Log": ("Log", {}, np.log),
    "Sin": ("Sin", {}, np.sin),
    "Cos": ("Cos", {}, np.cos),
    "Tanh": ("Tanh", {}, np.tanh),
    "Erf": ("Erf", {}, erf),
    "Sigmoid": ("Sigmoid", {}, lambda x: 1 / (1 + np.exp(-x))),
    "Relu": ("Relu", {}, lambda x: np.maximum(x, 0)),
    "LeakyRelu": ("LeakyRelu", {}, lambda x: np.where(x < 0, np.float32(0.01) * x, x)),
    "LeakyRelu steep": ("LeakyRelu", {"alpha": 3.0}, lambda x: np.where(x < 0, 3 * x, x)),
    "LeakyRelu negative": ("LeakyRelu", {"alpha": -0.5}, lambda x: np.where(x < 0, -0.5 * x, x)),
    "Elu": ("Elu", {}, lambda x: elu(x, 1)),
    "Elu scaled": ("Elu", {"alpha": 2.5}, lambda x: elu(x, 2.5)),
    "Selu": ("Selu", {}, lambda x: SELU_GAMMA * elu(x, SELU_ALPHA)),
    "Selu scaled": ("Selu", {"alpha": 2.0, "gamma": 3.0}, lambda x: 3 * elu(x, 2)),
    "Softplus": ("Softplus", {}, lambda x: np.logaddexp(x, 0)),
    "HardSigmoid": ("HardSigmoid", {}, lambda x: np.clip(np.float32(0.2) * x + 0.5, 0, 1)),
    "HardSigmoid shifted": ("HardSigmoid", {"alpha": 0.5, "beta": 0.25}, lambda x: np.clip(x / 2 + 0.25, 0, 1)),
    "HardSwish": ("HardSwish", {}, lambda x: x * np.clip(x / 6 + 0.5, 0, 1)),
    "Gelu": ("Gelu", {}, lambda x: 0.5 * x * (1 + erf(x / math.sqrt(2)))),
    "Gelu tanh": ("Gelu", {"approximate": "tanh"}, tanh_gelu),
}

# The specification writes the constants of these in float32, so either precision is right for float64 data.
FLOAT32_CONSTANTS = {"HardSwish", "Gelu"}


def check_function(name, x, tolerance=None):
    operator, attributes, definition = FUNCTIONS[name]
    if x.dtype == np.float64 and operator in FLOAT32_CONSTANTS:
        tolerance = Tolerance(1e-6, 1e-6)
    expected = np.asarray(definition(x.astype(np.float64))).astype(x.dtype)
    check_node(operator, [x], expected, tolerance=tolerance, **attributes)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("name", FUNCTIONS)
def test_ordinary_values(name, dtype):
    check_function(name, np.linspace(-9, 9, 7 * 43).astype(dtype).reshape(7, 43))


@pytest.mark.parametrize("name", FUNCTIONS)
def test_large_and_tiny_values(name):
    magnitudes = np.float32([1e-30, 1e-10, 1e-4, 17, 30, 87, 88.5, 90, 104, 1e3, 1e5, 1e10, 1e30])
    check_function(name, np.concatenate([magnitudes, -magnitudes]))


@pytest.mark.parametrize("name", FUNCTIONS)
def test_nan_and_infinities(name):
    # At minus infinity these are zero times infinity as written, and zero in the limit.
    specials = (
        [NAN, INF, 0.0, -0.0, 1.0] if FUNCTIONS[name][0] in ("HardSwish", "Gelu") else [NAN, INF, -INF, 0.0, -0.0]
    )
    # Seven copies put each value both in a whole vector and in the tail.
    check_function(name, np.float32(specials * 7))


@pytest.mark.parametrize("name", ["Tanh", "Erf", "Sin", "Sqrt", "Gelu"])
def test_small_results_keep_their_relative_accuracy(name):
    check_function(name, np.geomspace(1e-12, 0.1, 40, dtype=np.float32), Tolerance(1e-4, 0))


def test_exp_and_log_keep_their_relative_accuracy_over_the_whole_range():
    check_function("Exp", np.linspace(-87, 88, 500, dtype=np.float32), Tolerance(1e-5, 0))
    check_function("Log", np.geomspace(1e-37, 1e38, 500, dtype=np.float32), Tolerance(1e-5, 0))


@pytest.mark.parametrize(
    "shape", [(), (0,), (2, 0, 3), (1,), (7,), (8,), (15,), (16,), (17,), (65,), (3, 33_335)], ids=str
)
@pytest.mark.parametrize("name", ["Neg", "Sigmoid"])
def test_sizes(name, shape, draw):
    check_function(name, draw(shape))


@pytest.mark.parametrize("dtype", FLOATS)
def test_round_takes_halves_to_even(dtype):
    x = np.array([-2.5, -1.5, -0.5, 0.5, 1.5, 2.5, 3.5], dtype)
    check_node("Round", [x], np.array([-2, -2, 0, 0, 2, 2, 4], dtype), tolerance=EXACT)


@pytest.mark.parametrize("name", ["Floor", "Ceil", "Round"])
def test_rounding_is_exact_beside_halves_and_beyond_int32(name):
    check_function(name, np.float32([0.49999997, -0.49999997, 8388607.5, 8388609, -8388609, 3e9, -3e9, 1e20]), EXACT)


@pytest.mark.parametrize(
    ("name", "dtype"),
    [(name, dtype) for name in ("Abs", "Sign") for dtype in INTEGERS]
    + [(name, dtype) for name in ("Neg", "Relu") for dtype in SIGNED],
)
def test_integers_are_exact(name, dtype):
    limits = np.iinfo(dtype)
    x = np.array([limits.min + 1, limits.min // 2, 0, 1, limits.max - 1, limits.max], dtype)
    check_node(name, [x], FUNCTIONS[name][2](x))


@pytest.mark.parametrize(
    ("name", "opset"),
    [("Relu", 7), ("Selu", 7), ("Sin", 7), ("Erf", 9), ("Round", 11), ("HardSwish", 14), ("Gelu", 20), ("Elu", 27)],
)
def test_opsets(name, opset, draw):
    x = draw((2, 5))
    check_node(name, [x], FUNCTIONS[name][2](x).astype(np.float32), opset)


def test_not(draw):
    x = draw((3, 37), "bool")
    check_node("Not", [x], ~x)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize(
    ("operator", "attributes", "expected"),
    [
        ("IsNaN", {}, [1, 0, 0, 0, 0]),
        ("IsInf", {}, [0, 1, 1, 0, 0]),
        ("IsInf", {"detect_negative": 0}, [0, 1, 0, 0, 0]),
        ("IsInf", {"detect_positive": 0}, [0, 0, 1, 0, 0]),
        ("IsInf", {"detect_negative": 0, "detect_positive": 0}, [0, 0, 0, 0, 0]),
    ],
)
def test_classification(operator, attributes, expected, dtype):
    x = np.array([NAN, INF, -INF, np.finfo(dtype).max, 0], dtype)
    check_node(operator, [x], np.array(expected, bool), **attributes)


@pytest.mark.parametrize("dtype", NUMBERS)
def test_clip_types(dtype, draw):
    x, low, high = draw((3, 11), dtype), np.array(1, dtype), np.array(5, dtype)
    check_node("Clip", [x, low, high], np.clip(x, low, high))


@pytest.mark.parametrize(
    ("low", "high", "expected"),
    [
        pytest.param(None, None, [-3, -1, 0, 2, 7], id="no bounds"),
        pytest.param(0.0, None, [0, 0, 0, 2, 7], id="lower only"),
        pytest.param(None, 1.0, [-3, -1, 0, 1, 1], id="upper only"),
        pytest.param(0.0, 6.0, [0, 0, 0, 2, 6], id="both"),
        pytest.param(-INF, INF, [-3, -1, 0, 2, 7], id="infinite"),
        pytest.param(2.0, 1.0, [1, 1, 1, 1, 1], id="crossed bounds give the upper one"),
    ],
)
def test_clip_bounds_as_inputs_and_as_attributes(low, high, expected):
    x = np.float32([-3, -1, 0, 2, 7])
    check_node("Clip", [x, low, high], np.float32(expected), opset=13)
    if low is None or high is None or low <= high:
        check_node("Clip", [x], np.float32(expected), opset=10, min=low, max=high)


@pytest.mark.parametrize("dtype", ["float16", "float64"])
def test_clip_attributes_take_the_type_of_the_data(dtype):
    check_node("Clip", [np.array([-3, 0.25, 7], dtype)], np.array([-1, 0.25, 2], dtype), opset=7, min=-1.0, max=2.0)


def test_clip_keeps_nan_and_bounds_infinities():
    check_node("Clip", [np.float32([NAN, INF, -INF] * 7), 0.0, 6.0], np.float32([NAN, 6, 0] * 7))


def test_clip_with_int64_bounds_that_float64_cannot_tell_apart():
    base = 2**60
    x = np.int64([base, base + 2, base + 4])
    check_node("Clip", [x, base + 1, base + 3], np.int64([base + 1, base + 2, base + 3]))
