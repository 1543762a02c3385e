"""Inverse and hyperbolic functions, the less common activations, and operations on bits."""

import numpy as np
import pytest

from tests.support import FLOATS, INTEGERS, SIGNED, UNSIGNED, Graph, Tolerance, check_model, check_node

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


@pytest.mark.parametrize("dtype", SIGNED)
def test_shifts_of_signed_integers(dtype):
    limits = np.iinfo(dtype)
    x = np.array([[limits.min], [-5], [0], [5], [limits.max]], dtype)
    amounts = np.array([0, 1, limits.bits - 1, limits.bits, 127, -1, limits.min], dtype)
    in_range = (amounts >= 0) & (amounts < limits.bits)
    right = np.where(in_range, x >> amounts, -(x < 0).astype(dtype))
    check_node("BitShift", [x, amounts], right, 28, direction="RIGHT")
    check_node("BitShift", [x, amounts], np.where(in_range, x << amounts, 0), 28, direction="LEFT")


@pytest.mark.parametrize("dtype", FLOATS)
def test_expm1_and_log1p(dtype, draw):
    x = np.append(draw((40,)), [*SPECIAL, 100, -200]).astype(dtype)
    check_node("Expm1", [x], np.expm1(np.float64(x)).astype(dtype), 29)
    check_node("Log1p", [x], np.log1p(np.float64(x)).astype(dtype), 29)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("operator", ["Expm1", "Log1p"])
def test_small_arguments_keep_their_size_and_sign(operator, dtype):
    x = np.array([0, -0.0, 1e-7, -1e-7, np.finfo(dtype).smallest_subnormal], dtype)
    check_node(operator, [x], x, 29, Tolerance(1e-6, 0))
    graph = Graph(29)
    zeros = graph.node(operator, graph.input(x[:2]))[0]
    check_model(graph.build(graph.Reciprocal(zeros)), np.array([np.inf, -np.inf], dtype))


@pytest.mark.parametrize("dtype", FLOATS)
def test_floored_remainders_of_floats_have_the_sign_of_the_divisor(dtype):
    x = np.array([[0], [-0.0], [5], [-5], [4], [-4], [np.inf], [np.nan]], dtype)
    y = np.array([2, -2, np.inf, -np.inf, 0], dtype)
    graph = Graph(28)
    rest = graph.Mod(graph.input(x), graph.input(y))
    check_model(graph.build(rest, graph.Reciprocal(rest)), [np.mod(x, y), 1 / np.mod(x, y)])


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("axis", [0, -1])
def test_cumulative_log_sum_exp(axis, dtype, draw):
    special = [[-np.inf, -np.inf, 1, 2], [1, np.inf, np.inf, -np.inf], [np.inf, np.nan, 0, 0], [6e4, 6e4, -6e4, 0]]
    for x in (np.array(special, dtype), 30 * draw((3, 50, 4), dtype), draw((0, 3), dtype)):
        check_node("LogCumSumExp", [x], np.logaddexp.accumulate(np.float64(x), axis).astype(dtype), 29, axis=axis)
