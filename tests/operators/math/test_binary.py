"""Elementwise operators that broadcast two or more operands."""

import contextlib
import functools
import math

import numpy as np
import pytest

import sardonyx
from tests.support import (
    ALL_TYPES,
    EXACT,
    FLOATS,
    INTEGERS,
    NUMBERS,
    Graph,
    assert_outputs_match,
    check_model,
    check_node,
    node_model,
    open_session,
)

INF, NAN = math.inf, math.nan


def divide(a, b):
    """Integer division rounds towards zero."""
    return a / b if a.dtype.kind == "f" else (a - np.fmod(a, b)) // b


ARITHMETIC = {
    "Add": np.add,
    "Sub": np.subtract,
    "Mul": np.multiply,
    "Div": divide,
    "Min": np.minimum,
    "Max": np.maximum,
}
COMPARISONS = {
    "Equal": np.equal,
    "Less": np.less,
    "LessOrEqual": np.less_equal,
    "Greater": np.greater,
    "GreaterOrEqual": np.greater_equal,
}
LOGIC = {"And": np.logical_and, "Or": np.logical_or, "Xor": np.logical_xor}
DEFINITIONS = ARITHMETIC | COMPARISONS

BROADCASTS = {
    "scalars": ((), ()),
    "scalar and tensor": ((), (3, 19)),
    "one element of higher rank": ((1, 1, 1), (5,)),
    "row": ((4, 33), (33,)),
    "column": ((4, 33), (4, 1)),
    "outer": ((5, 1), (1, 17)),
    "channel": ((2, 5, 3, 7), (5, 1, 1)),
    "short rows": ((50, 2), (2,)),
    "alternating axes": ((2, 1, 3, 1, 2, 1, 2), (1, 2, 1, 3, 1, 2, 1)),
    "empty against one": ((0, 3), (1, 3)),
    "empty made by both": ((2, 1), (0,)),
    "enough for two threads": ((7, 101, 131), (101, 1)),
}


@pytest.mark.parametrize("case", BROADCASTS)
@pytest.mark.parametrize("operator", ["Sub", "Div", "Less"])
def test_broadcasting_in_both_orders(operator, case, draw):
    a, b = (draw.positive(shape) for shape in BROADCASTS[case])
    check_node(operator, [a, b], DEFINITIONS[operator](a, b))
    check_node(operator, [b, a], DEFINITIONS[operator](b, a))


@pytest.mark.parametrize("dtype", NUMBERS)
@pytest.mark.parametrize("operator", DEFINITIONS)
def test_types(operator, dtype, draw):
    a, b = draw((3, 21), dtype), draw.positive((21,), dtype)
    a[0] = b
    check_node(operator, [a, b], DEFINITIONS[operator](a, b))


@pytest.mark.parametrize("operator", DEFINITIONS)
def test_every_pair_of_special_values(operator):
    specials = np.float32([NAN, INF, -INF, 0.0, -0.0, 1.0, -2.0, 3e38])
    a, b = np.repeat(specials, specials.size), np.tile(specials, specials.size)
    check_node(operator, [a, b], DEFINITIONS[operator](a, b))


@pytest.mark.parametrize("operator", DEFINITIONS)
def test_int64_is_exact_beyond_float64(operator):
    a = np.int64([2**60 + 1, 2**60 + 1, -(2**60) - 3, 2**32, 2**31, 2**53 + 1])
    b = np.int64([3, 1, 7, 1, -1, -5]) if operator in ("Mul", "Div") else a[[1, 0, 2, 4, 3, 5]] + [1, -1, 0, 0, 0, -1]
    check_node(operator, [a, b], DEFINITIONS[operator](a, b))


@pytest.mark.parametrize("dtype", ["uint8", "uint32", "uint64"])
@pytest.mark.parametrize("operator", ["Div", "Max", "Less"])
def test_unsigned_values_with_the_top_bit_set(operator, dtype):
    top = np.iinfo(dtype).max
    a, b = np.array([top, 1, top - 1], dtype), np.array([2, top, top], dtype)
    check_node(operator, [a, b], DEFINITIONS[operator](a, b))


@pytest.mark.parametrize("dtype", ["int8", "uint8", "uint16", "int32", "uint64"])
@pytest.mark.parametrize("operator", ["Add", "Sub", "Mul"])
def test_integers_wrap_around(operator, dtype):
    limits = np.iinfo(dtype)
    a, b = np.array([limits.max, limits.min, limits.max], dtype), np.array([1, 1, limits.max], dtype)
    check_node(operator, [a, b], DEFINITIONS[operator](a, b))


@pytest.mark.parametrize("dtype", ["int8", "int32", "int64"])
@pytest.mark.parametrize("operator", ["Div", "Mod"])
@pytest.mark.parametrize("divisor", [0, -1])
def test_divisions_that_trap_in_hardware_leave_the_session_working(divisor, operator, dtype):
    model = node_model(operator, [np.array([7], dtype), np.array([2], dtype)])
    session = open_session(model)
    # The result is undefined, so an error and any value are both acceptable.
    with contextlib.suppress(sardonyx.Error):
        session.run(None, model.with_inputs(np.array([np.iinfo(dtype).min], dtype), np.array([divisor], dtype)).feeds)
    assert_outputs_match(session.run(None, model.feeds), np.array([3 if operator == "Div" else 1], dtype))


@pytest.mark.parametrize("dtype", INTEGERS)
def test_integer_mod_takes_the_sign_of_the_divisor_unless_fmod(dtype, draw):
    a, b = draw((6, 7), dtype), draw((7,), dtype)
    b[b == 0] = 3
    check_node("Mod", [a, b], np.mod(a, b))
    check_node("Mod", [a, b], np.fmod(a, b), fmod=1)


def test_int64_mod_is_exact():
    a, b = np.int64([2**62 + 1, -(2**62) - 1, 2**53 + 1]), np.int64([10, 10, -2])
    check_node("Mod", [a, b], np.mod(a, b))
    check_node("Mod", [a, b], np.fmod(a, b), fmod=1)


@pytest.mark.parametrize("dtype", FLOATS)
def test_float_mod_is_exact(dtype):
    a = np.array([5.5, -5.5, 5.5, 60000, INF, 3, 3, NAN], dtype)
    b = np.array([2, 2, -2, 0.007, 2, 0, INF, 1], dtype)
    check_node("Mod", [a, b], np.fmod(a, b), tolerance=EXACT, fmod=1)


@pytest.mark.parametrize("exponent", [0.0, 1.0, 2.0, 3.0, 4.0, 0.5, -0.5, -1.0, -2.0, 2.5])
def test_pow_with_the_exponents_that_invite_shortcuts(exponent):
    x = np.float32([-3, -0.5, 0, 0.25, 1, 7, INF, NAN] * 3)
    check_node("Pow", [x, exponent], np.power(x, np.float32(exponent)))


def test_pow_with_a_one_element_exponent_still_broadcasts(draw):
    x = draw((5,))
    check_node("Pow", [x, [[[2.0]]]], (x * x).reshape(1, 1, 5))


@pytest.mark.parametrize("exponent_type", ["float16", "float32", "float64", "int32", "int64", "uint8"])
@pytest.mark.parametrize("base_type", [*FLOATS, "int32", "int64"])
def test_pow_has_the_type_of_its_base(base_type, exponent_type):
    base, exponent = np.array([[-2], [3]], base_type), np.array([0, 1, 2, 5], exponent_type)
    check_node("Pow", [base, exponent], np.array([[1, -2, 4, -32], [1, 3, 9, 243]], base_type))


def test_pow_of_an_integer_keeps_a_fractional_exponent():
    check_node("Pow", [np.int32([4, 10, 2]), [0.5, 0.5, 2.5]], np.int32([2, 3, 5]))


def test_int64_pow_is_exact():
    check_node("Pow", [np.int64([3, -7, 2**20 + 1]), np.int64(3)], np.int64([27, -343, (2**20 + 1) ** 3]))
    check_node("Pow", [np.int64([3, -7, 2]), np.int64([39, 21, 62])], np.int64([3**39, (-7) ** 21, 2**62]))


@pytest.mark.parametrize(
    "shapes", [[(2, 3)], [(2, 3), (2, 3)], [(3,), (), (2, 1)], [(), (1,), (4, 1, 1), (2, 1), (19,)]], ids=len
)
@pytest.mark.parametrize("operator", ["Min", "Max", "Sum", "Mean"])
def test_any_number_of_operands(operator, shapes, draw):
    operands = [draw(shape) for shape in shapes]
    expected = functools.reduce(ARITHMETIC.get(operator, np.add), operands)
    check_node(operator, operands, expected / len(operands) if operator == "Mean" else expected)


@pytest.mark.parametrize("dtype", FLOATS)
def test_sum_and_mean_types(dtype):
    operands = [np.array(values, dtype) for values in ([1, 2], [3, 5], [5, -1])]
    check_node("Sum", operands, np.array([9, 6], dtype), opset=7)
    check_node("Mean", operands, np.array([3, 2], dtype), opset=7)


@pytest.mark.parametrize("operator", ["Add", "Sub", "Mul", "Div"])
def test_one_computed_value_as_both_operands(operator, draw):
    x = draw.positive((3, 19))
    graph = Graph()
    negated = -graph.input(x)
    check_model(graph.build(*graph.node(operator, negated, negated)), DEFINITIONS[operator](-x, -x))


@pytest.mark.parametrize("slope_shape", [(), (1,), (5,), (3, 1, 1), (2, 3, 4, 5)], ids=str)
def test_prelu_slopes(slope_shape, draw):
    x, slope = draw((2, 3, 4, 5)), draw(slope_shape)
    check_node("PRelu", [x, slope], np.where(x < 0, x * slope, x))


@pytest.mark.parametrize("dtype", [*FLOATS, "int32", "int64", "uint32", "uint64"])
def test_prelu_types(dtype, draw):
    x, slope = draw((3, 5), dtype), draw((5,), dtype)
    check_node("PRelu", [x, slope], np.where(x < 0, x * slope, x))


@pytest.mark.parametrize("operator", LOGIC)
def test_logic(operator, draw):
    a, b = draw((3, 1, 37), "bool"), draw((4, 1), "bool")
    check_node(operator, [a, b], LOGIC[operator](a, b), opset=7)


def test_equal_on_bools(draw):
    a, b = draw((3, 37), "bool"), draw((37,), "bool")
    check_node("Equal", [a, b], a == b)


@pytest.mark.parametrize("dtype", ALL_TYPES)
def test_where_types(dtype, draw):
    operands = [draw((3, 19), "bool"), draw((3, 19), dtype), draw((19,), dtype)]
    check_node("Where", operands, np.where(*operands), tolerance=EXACT)


@pytest.mark.parametrize(
    "shapes",
    [
        pytest.param([(), (), ()], id="scalars"),
        pytest.param([(), (2, 3), (3,)], id="scalar condition"),
        pytest.param([(2, 17), (), ()], id="scalar branches"),
        pytest.param([(2, 1, 1), (3, 1), (5,)], id="each adds an axis"),
        pytest.param([(1, 3), (0, 1), ()], id="empty"),
    ],
)
def test_where_broadcasts_all_three(shapes, draw):
    operands = [draw(shapes[0], "bool"), draw(shapes[1]), draw(shapes[2])]
    check_node("Where", operands, np.where(*operands), tolerance=EXACT)


def test_where_ignores_nan_in_the_branch_not_taken():
    check_node("Where", [[True, False, True], [1.0, NAN, -INF], [NAN, 2.0, INF]], np.float32([1, 2, -INF]))
