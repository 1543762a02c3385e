"""Zeros, infinities, NaN, subnormals and the ends of each type give what they give on `cpu`."""

import itertools

import numpy as np
import pytest

from tests.providers.cuda.device_checks import check_on_device
from tests.support import EXACT, element_type, node_model

SPECIAL = [0, -0.0, 1, -1, 0.5, -0.5, 2.5, 3, -3, 20, -20, 88, -88, 89, -104, 1e-40, 1e-20, 1e5, -1e7, 3e38, -3e38]
ROUNDING = ["Abs", "Neg", "Sign", "Floor", "Ceil", "Round", "IsNaN", "IsInf"]
ELEMENTARY = ["Reciprocal", "Sqrt", "Exp", "Log", "Erf", "Sin", "Cos", "Tan", "Asin", "Acos", "Atan"]
HYPERBOLIC = ["Sinh", "Cosh", "Tanh", "Asinh", "Acosh", "Atanh"]
ACTIVATIONS = ["Sigmoid", "Relu", "LeakyRelu", "Elu", "Selu", "Celu", "Gelu", "Mish", "Softplus", "Softsign", "Shrink"]

every_float = pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])


def special_values(dtype):
    with np.errstate(over="ignore"):
        return np.array([*SPECIAL, np.inf, -np.inf, np.nan]).astype(dtype)


@every_float
@pytest.mark.parametrize("operator", [*ROUNDING, *ELEMENTARY, *HYPERBOLIC, *ACTIVATIONS, "HardSigmoid", "HardSwish"])
def test_functions_of_one_float(operator, dtype):
    check_on_device(node_model(operator, [special_values(dtype)], 21))


@every_float
@pytest.mark.parametrize("operator", ["Add", "Sub", "Mul", "Div", "Mod", "Min", "Max", "PRelu", "Pow", "Less", "Equal"])
def test_functions_of_two_floats(operator, dtype):
    pairs = np.meshgrid(special_values(dtype), special_values(dtype))
    check_on_device(node_model(operator, list(pairs), 21, **({"fmod": 1} if operator == "Mod" else {})))


@pytest.mark.parametrize("dtype", ["int8", "int32", "int64"])
@pytest.mark.parametrize("operator", ["Add", "Sub", "Mul", "Div", "Mod", "Pow"])
def test_functions_of_two_integers(operator, dtype):
    values = np.array([np.iinfo(dtype).min, np.iinfo(dtype).max, -1, 1, 2, -2, 7, -7], dtype)
    check_on_device(node_model(operator, list(np.meshgrid(values, values)), 21))


@every_float
@pytest.mark.parametrize("target", ["bool", "int8", "uint8", "int32", "uint32", "int64", "float16", "float32"])
def test_casts(dtype, target):
    check_on_device(node_model("Cast", [special_values(dtype)], 21, to=element_type(target)), EXACT)


@every_float
def test_a_large_odd_exponent_keeps_the_sign(dtype):
    exponents = np.int64([0, 3, -3, 2**24 + 1, 2**24 + 2, -(2**30) - 1, 2**40 + 1])
    check_on_device(node_model("Pow", [np.array([-2, -1, -0.5, -0.0, 0.5, 1, -np.inf], dtype)[:, None], exponents]))


@pytest.mark.parametrize(
    ("operator", "operands", "attributes"),
    [
        *((f"Reduce{kind}", [[1]], {}) for kind in ("Sum", "Mean", "Max", "Min", "Prod")),
        *((operator, [], {"axis": 1}) for operator in ("ArgMax", "ArgMin", "Softmax", "LogSoftmax")),
        *((operator, [np.float32([1, 2, 3])], {}) for operator in ("LayerNormalization", "RMSNormalization")),
    ],
)
def test_rows(operator, operands, attributes):
    rows = np.float32(list(itertools.product([0, 1, -2, np.inf, -np.inf, np.nan], repeat=3)))
    check_on_device(node_model(operator, [rows, *operands], 23, "constant weights", **attributes))
