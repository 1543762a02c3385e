"""Cast and CastLike, and the operators that hand their input on unchanged."""

import math

import numpy as np
import pytest

from tests.support import ALL_TYPES, EXACT, Graph, check_model, check_node, element_type

INF, NAN = math.inf, math.nan

# name: (values, the values after conversion)
CONVERSIONS = {
    "floats round towards zero": (np.float32([-2.9, -0.9, 0.9, 2.5, 3.5]), np.int32([-2, 0, 0, 2, 3])),
    "floats beyond int32": (np.float32([2**40, -(2**40)]), np.int64([2**40, -(2**40)])),
    "floats in the top half of uint32": (np.float32([2**31, 2**32 - 256]), np.uint32([2**31, 2**32 - 256])),
    "floats in the top half of uint64": (np.float64([2**63, 2**64 - 2048]), np.uint64([2**63, 2**64 - 2048])),
    "only zero is false": (np.float32([0.0, -0.0, 0.25, -1e-30, INF, NAN]), np.bool_([0, 0, 1, 1, 1, 1])),
    "tiny float64 is true": (np.float64([1e-300, 0]), np.bool_([1, 0])),
    "high bits alone are true": (np.int64([256, 2**32, -(2**63), 0]), np.bool_([1, 1, 1, 0])),
    "narrowing drops high bits": (np.int16([200, -200, 256]), np.int8([-56, 56, 0])),
    "narrowing int64": (np.int64([2**60 + 5, 2**31]), np.int32([5, -(2**31)])),
    "negative to unsigned": (np.int8([-1, -128]), np.uint64([2**64 - 1, 2**64 - 128])),
    "unsigned widens with zeros": (np.uint32([2**32 - 1]), np.int64([2**32 - 1])),
    "between the 64-bit integers": (np.uint64([2**64 - 1, 2**60 + 1]), np.int64([-1, 2**60 + 1])),
    "int32 to float64 is exact": (np.int32([2**24 + 1, 2**31 - 1]), np.float64([2**24 + 1, 2**31 - 1])),
    "large uint64 stays positive": (np.uint64([2**64 - 1]), np.float32([2**64])),
    "float16 ties go to even": (np.float32([2049, 2051, 1 + 2**-11]), np.float16([2048, 2052, 1])),
    "float16 overflows": (np.float32([65519, 65520, -1e9, NAN]), np.float16([65504, INF, -INF, NAN])),
    "integers overflow float16": (np.int32([70000, -70000]), np.float16([INF, -INF])),
    "float16 subnormals": (np.float32([2**-24, 2**-25, 3 * 2**-25]), np.float16([2**-24, 0, 2**-23])),
    "float64 overflows float32": (np.float64([1e300, -1e300, 1e-300]), np.float32([INF, -INF, 0])),
    "scalar": (np.float32(3.5), np.int64(3)),
    "empty": (np.zeros((2, 0), np.int64), np.zeros((2, 0), np.float16)),
}


@pytest.mark.parametrize("source", ALL_TYPES)
def test_cast_to_every_type(source, draw):
    x = np.abs(draw((3, 23), source))
    graph = Graph()
    value = graph.input(x)
    model = graph.build(*(graph.Cast(value, to=element_type(target)) for target in ALL_TYPES))
    check_model(model, [x.astype(target) for target in ALL_TYPES], tolerance=EXACT)


@pytest.mark.parametrize("case", CONVERSIONS)
def test_cast_edges(case):
    x, expected = CONVERSIONS[case]
    check_node("Cast", [x], expected, tolerance=EXACT, to=element_type(expected.dtype))


def test_every_float16_widens_exactly():
    halves = np.arange(2**16, dtype=np.uint16).view(np.float16)
    check_node("Cast", [halves], halves.astype(np.float32), tolerance=EXACT, to=element_type("float32"))


@pytest.mark.parametrize(("opset", "attributes"), [(7, {}), (19, {"saturate": 1}), (24, {"round_mode": "down"})])
def test_cast_attributes_for_float8_do_not_affect_other_types(opset, attributes):
    x = np.float32([1e9, 2051])
    check_node("Cast", [x], np.float16([INF, 2052]), opset, EXACT, to=element_type("float16"), **attributes)


@pytest.mark.parametrize("target", ["bool", "int8", "int64", "float16", "float32", "float64"])
def test_cast_like_takes_only_the_type_of_its_second_operand(target, draw):
    x = draw((2, 5)) * 4
    check_node("CastLike", [x, np.zeros((0, 7), target)], x.astype(target), tolerance=EXACT)


@pytest.mark.parametrize("dtype", ALL_TYPES)
def test_identity(dtype, draw):
    x = draw((2, 3), dtype)
    check_node("Identity", [x], x, tolerance=EXACT)


@pytest.mark.parametrize(
    ("opset", "more_operands", "attributes"),
    [(7, [], {"ratio": 0.75}), (10, [], {}), (12, [0.75], {"seed": 3}), (13, [], {}), (22, [0.5], {})],
)
def test_dropout_changes_nothing_in_inference(opset, more_operands, attributes, draw):
    x = draw((3, 5))
    check_node("Dropout", [x, *more_operands], x, opset, EXACT, **attributes)


@pytest.mark.parametrize("ratio", [None, 0.5])
def test_dropout_mask_is_all_true_when_training_is_off(ratio, draw):
    x = draw((3, 5))
    graph = Graph()
    model = graph.build(*graph.node("Dropout", graph.input(x, ["rows", 5]), ratio, False, outputs=2))
    check_model(model, [x, np.ones((3, 5), bool)])
