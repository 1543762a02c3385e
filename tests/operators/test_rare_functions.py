"""Inverse and hyperbolic functions, the less common activations, and operations on bits."""

import numpy as np
import pytest

from tests.support import FLOATS, INTEGERS, UNSIGNED, check_node

SPECIAL = [np.nan, np.inf, -np.inf, 0, -1, 1, 30, -30]

# name, which starts with the operator: (function[, attributes])
FUNCTIONS = {
    "Tan": (np.tan,),
    "Asin": (np.arcsin,),
    "Acos": (np.arccos,),
    "Atan": (np.arctan,),
    "Sinh": (np.sinh,),
    "Cosh": (np.cosh,),
    "Asinh": (np.arcsinh,),
    "Acosh": (np.arccosh,),
    "Atanh": (np.arctanh,),
    "Softsign": (lambda x: x / (1 + abs(x)),),
    "Mish": (lambda x: x * np.tanh(np.logaddexp(0, x)),),
    "Celu": (lambda x: np.where(x < 0, 2 * np.expm1(x / 2), x), {"alpha": 2.0}),
    "ThresholdedRelu": (lambda x: np.where(x > 1, x, 0),),
    "ThresholdedRelu below zero": (lambda x: np.where(x > -0.5, x, 0), {"alpha": -0.5}),
    "Shrink": (lambda x: np.where(abs(x) > 0.5, x, 0),),
    "Shrink with a bias": (lambda x: np.where(abs(x) > 1, x - np.sign(x) / 4, 0), {"lambd": 1.0, "bias": 0.25}),
}


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("case", FUNCTIONS)
def test_function(case, dtype, draw):
    function, *attributes = FUNCTIONS[case]
    x = np.append(draw((40,)), SPECIAL).astype(dtype)
    expected = function(x.astype(np.float64)).astype(dtype)
    check_node(case.split()[0], [x], expected, 22, **dict(*attributes))


def test_shrink_of_integers():
    check_node("Shrink", [np.int8([-5, -2, 0, 2, 5])], np.int8([-4, 0, 0, 0, 4]), lambd=2.0, bias=1.0)


@pytest.mark.parametrize("dtype", INTEGERS)
def test_bitwise_operators(dtype, draw):
    x, y = (draw.integers(shape, -(2**63), 2**63 - 1).astype(dtype) for shape in [(3, 1, 5), (4, 5)])
    check_node("BitwiseAnd", [x, y], x & y)
    check_node("BitwiseOr", [x, y], x | y)
    check_node("BitwiseXor", [x, y], x ^ y)
    check_node("BitwiseNot", [x], ~x)


@pytest.mark.parametrize("dtype", UNSIGNED)
def test_shifts_by_the_width_or_more_give_zero(dtype):
    limits = np.iinfo(dtype)
    amounts = [0, 1, limits.bits - 1, limits.bits, 64, 255]
    operands = [np.array(limits.max, dtype), np.array(amounts, dtype)]
    check_node("BitShift", operands, np.array([limits.max >> n for n in amounts], dtype), direction="RIGHT")
    check_node("BitShift", operands, np.array([limits.max << n & limits.max for n in amounts], dtype), direction="LEFT")
