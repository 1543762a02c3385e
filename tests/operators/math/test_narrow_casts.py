"""Casts that involve strings or the narrow number types, rounding to 16-bit floats, and BitCast."""

import ml_dtypes
import numpy as np
import pytest
from onnx import TensorProto

import sardonyx
from tests.support import EXACT, Graph, check_model, check_node, element_type, node_model, open_session

FLOAT8 = [ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e4m3fnuz, ml_dtypes.float8_e5m2, ml_dtypes.float8_e5m2fnuz]
FLOAT6 = [ml_dtypes.float6_e2m3fn, ml_dtypes.float6_e3m2fn]
SMALL_INTEGERS = [ml_dtypes.int4, ml_dtypes.uint4, ml_dtypes.int2, ml_dtypes.uint2]
ALL_BYTES = np.arange(256, dtype=np.uint8)
LEVELS = ["disabled", "all"]


def check_round_trip(numbers, through, expected, **attributes):
    graph = Graph(25)
    narrowed = graph.Cast(graph.input(numbers), to=element_type(through), **attributes)
    check_model(graph.build(graph.Cast(narrowed, to=element_type(expected.dtype))), expected, LEVELS, EXACT)


def around_every_tie(dtype):
    """Each value of the type, each midpoint, and the doubles on either side of the midpoints."""
    values = np.unique(ALL_BYTES[: 1 << ml_dtypes.finfo(dtype).bits].view(dtype).astype(np.float64))
    values = values[np.isfinite(values)]
    ties = (values[:-1] + values[1:]) / 2
    numbers = np.concatenate([values, ties, np.nextafter(ties, -np.inf), np.nextafter(ties, np.inf)])
    return numbers, np.concatenate([values, ties.astype(dtype).astype(np.float64), values[:-1], values[1:]])


@pytest.mark.parametrize("dtype", [*FLOAT8, ml_dtypes.float8_e8m0fnu])
def test_every_float8_code_has_its_value(dtype):
    graph = Graph(26)
    narrow = graph.BitCast(graph.input(ALL_BYTES), to=element_type(dtype))
    model = graph.build(graph.Cast(narrow, to=TensorProto.FLOAT))
    check_model(model, ALL_BYTES.view(dtype).astype(np.float32), LEVELS, EXACT)


@pytest.mark.parametrize("dtype", [*FLOAT8, *FLOAT6, ml_dtypes.float4_e2m1fn])
def test_doubles_round_once_to_the_nearest_even_narrow_float(dtype):
    numbers, expected = around_every_tie(dtype)
    check_round_trip(numbers, dtype, expected)


@pytest.mark.parametrize("dtype", FLOAT8)
@pytest.mark.parametrize("saturate", [0, 1])
def test_numbers_beyond_float8(dtype, saturate):
    numbers = np.float32([1e6, -1e6, np.inf, -np.inf, np.nan, 1e-30])
    largest = float(ml_dtypes.finfo(dtype).max)
    expected = (np.clip(numbers, -largest, largest) if saturate else numbers).astype(dtype).astype(np.float32)
    check_round_trip(numbers, dtype, expected, saturate=saturate)


@pytest.mark.parametrize(
    ("round_mode", "saturate", "expected"),
    [
        ("up", 1, [1, 2, 2, 0.5, 2.0**-127, 2.0**127, np.nan]),
        ("down", 1, [1, 1, 1, 0.25, 2.0**-127, 2.0**127, np.nan]),
        ("nearest", 0, [1, 1, 2, 0.25, np.nan, np.nan, np.nan]),
    ],
)
def test_rounding_to_powers_of_two(round_mode, saturate, expected):
    numbers = np.float32([1, 1.1, 1.5, 0.3, 0, np.inf, np.nan])
    check_round_trip(numbers, ml_dtypes.float8_e8m0fnu, np.float32(expected), round_mode=round_mode, saturate=saturate)


@pytest.mark.parametrize("dtype", SMALL_INTEGERS)
@pytest.mark.parametrize("count", [0, 1, 7, 3001])
def test_small_integers_keep_the_low_bits(dtype, count):
    integers = np.arange(count) - 9
    expected = integers.astype(np.int8).astype(dtype).astype(np.int32)
    check_round_trip(integers + 2**60, dtype, expected)


@pytest.mark.parametrize("dtype", SMALL_INTEGERS)
def test_floats_beyond_a_small_integer_give_zero(dtype):
    numbers = np.float32([*np.arange(-20, 20, 0.5), np.nan, np.inf, -1e30])
    limits = ml_dtypes.iinfo(dtype)
    fits = (np.trunc(numbers) >= limits.min) & (np.trunc(numbers) <= limits.max)
    check_round_trip(numbers, dtype, np.where(fits, numbers, 0).astype(np.int32))


def test_one_small_integer_wraps_into_another():
    check_round_trip(np.array([-8, -1, 7], ml_dtypes.int4), ml_dtypes.uint4, np.int32([8, 15, 7]))


@pytest.mark.parametrize("dtype", FLOAT6)
@pytest.mark.parametrize("count", [1, 2, 3, 4, 5, 2051])
def test_six_bit_floats_cross_the_borders_of_bytes(dtype, count, draw):
    codes = draw.integers((count,), 0, 63, "uint8")
    numbers = codes.view(dtype)
    check_node("Cast", [numbers], numbers.astype(np.float32), 28, EXACT, to=TensorProto.FLOAT)
    check_node("Cast", [numbers.astype(np.float32)], numbers, 28, EXACT, to=element_type(dtype))

    listed = TensorProto(data_type=element_type(dtype), dims=[count], int32_data=codes)
    check_model(node_model("Constant", [], 28, value=listed), numbers, LEVELS, EXACT)


def test_one_narrow_type_becomes_another():
    graph = Graph(25)
    narrow = graph.CastLike(np.array([-8, 7, 5], ml_dtypes.int4), np.zeros(0, ml_dtypes.float4_e2m1fn))
    check_model(graph.build(graph.Cast(narrow, to=TensorProto.FLOAT)), np.float32([-6, 6, 4]))


@pytest.mark.parametrize(
    ("number", "dtype", "expected"),
    [
        (np.float64(1 + 2**-11 + 2**-40), np.float16, 1 + 2**-10),
        (np.float64(1 + 3 * 2**-11 - 2**-40), np.float16, 1 + 2**-10),
        (np.float64(2**-25 + 2**-60), np.float16, 2**-24),
        (np.float64(-1e300), np.float16, -np.inf),
        (np.float64(1e-300), ml_dtypes.bfloat16, 0),
        (np.float64(1 + 2**-8 + 2**-40), ml_dtypes.bfloat16, 1 + 2**-7),
        (np.int64(-(2**60) - 2**52 - 1), ml_dtypes.bfloat16, -(2**60) - 2**53),
        (np.int64(-(2**63)), ml_dtypes.bfloat16, -(2**63)),
        (np.uint64(2**63 + 2**55 + 1), ml_dtypes.bfloat16, 2**63 + 2**56),
        (np.int32(2**30 + 2**22 + 1), ml_dtypes.bfloat16, 2**30 + 2**23),
    ],
)
def test_wide_numbers_round_once_to_16_bit_floats(number, dtype, expected):
    check_round_trip(number, dtype, np.array(expected, np.float64))


@pytest.mark.parametrize("dtype", FLOAT8)
def test_float8_is_classified(dtype):
    graph = Graph(21)
    narrow = graph.constant(ALL_BYTES.view(dtype))
    values = ALL_BYTES.view(dtype).astype(np.float32)
    model = graph.build(graph.IsNaN(narrow), graph.IsInf(narrow, detect_negative=0))
    check_model(model, [np.isnan(values), np.isposinf(values)], LEVELS)


def text_model(texts, dtype):
    graph = Graph(25)
    return graph.build(graph.Cast(np.array(texts, object), to=element_type(dtype)))


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["3.14", "1E8", " -1e-5 ", "+INF", "-inf", "nAn"], np.float32([3.14, 1e8, -1e-5, np.inf, -np.inf, np.nan])),
        (["1e999", "1e-999", "0.1"], np.float64([np.inf, 0, 0.1])),
        (["1e99999", "-1E+99999", "1e-99999", "0e99999", "5e-324"], np.float64([np.inf, -np.inf, 0, 0, 5e-324])),
        (["1e" + "9" * 30, "1e-" + "9" * 30], np.float32([np.inf, 0])),
        (["1" + "0" * 5000, "1" + "0" * 6000 + "e-9", "0." + "0" * 6000 + "1e9"], np.float64([np.inf, np.inf, 0])),
        (["9007199254740993", "-9007199254740993", "100.5"], np.int64([2**53 + 1, -(2**53) - 1, 100])),
        (["18446744073709551615"], np.uint64([2**64 - 1])),
        (["0", "2"], np.array([False, True])),
    ],
)
def test_text_becomes_numbers(texts, expected):
    check_model(text_model(texts, expected.dtype), expected, LEVELS, EXACT)


@pytest.mark.parametrize("text", ["", "Hello", "1.5x", "+-1", "1e99999x"])
def test_text_that_is_no_number_is_refused(text):
    with pytest.raises(sardonyx.Error, match="is not a number"):
        open_session(text_model([text], "float32")).run(None, {})


@pytest.mark.parametrize(
    "numbers",
    [np.float32([0.25, -1e20, np.inf, -np.inf, np.nan]), np.int64([-(2**63), 7]), np.uint64([2**64 - 1])],
)
def test_numbers_survive_text(numbers):
    check_round_trip(numbers, object, numbers)


def texts_of(numbers):
    model = node_model("Cast", [numbers], 28, to=TensorProto.STRING)
    return open_session(model).run(None, model.feeds)[0]


@pytest.mark.parametrize(
    "dtype",
    ["float64", "float32", "float16", ml_dtypes.bfloat16, *FLOAT8, *FLOAT6, ml_dtypes.float8_e8m0fnu],
)
def test_every_bit_of_a_float_survives_text(dtype, draw):
    numbers = draw.integers((160_000,), 0, 63 if dtype in FLOAT6 else 255, "uint8").view(dtype)
    numbers = numbers[np.isfinite(numbers.astype(np.float64))][:20_000]
    texts = texts_of(numbers)
    model = node_model("Cast", [texts], 28, to=element_type(dtype))
    assert open_session(model).run(None, model.feeds)[0].tobytes() == numbers.tobytes()
    assert np.float64([*map(float, texts)]).astype(dtype).tobytes() == numbers.tobytes()


def test_text_has_eight_digits_where_those_are_enough():
    assert list(texts_of(np.float32([0.1, 0.3, 100, 1e20, -0.0, 1000.00006]))) == [
        "0.1",
        "0.30000001",
        "100",
        "1e+20",
        "-0",
        "1000.00006",
    ]
    assert list(texts_of(np.float64([0.1, 1 / 3, 123456789]))) == ["0.1", "0.3333333333333333", "123456789"]


def test_the_first_opset_names_the_type():
    graph = Graph(1)
    model = graph.build(graph.Cast(graph.Cast(graph.input([1.5, -2.5]), to="INT64"), to="FLOAT"))
    check_model(model, np.float32([1, -2]), LEVELS)


@pytest.mark.parametrize(("source", "target"), [("float32", "int32"), ("int64", "float64"), ("float16", "uint16")])
def test_bit_cast_keeps_the_bits_of_a_strided_tensor(draw, source, target):
    data = draw.positive((3, 4), source)
    graph = Graph(26)
    viewed = graph.BitCast(graph.Transpose(graph.input(data)), to=element_type(target))
    check_model(graph.build(viewed), data.view(target).T, LEVELS, EXACT)
    check_node("BitCast", [data], data.view(target), 26, EXACT, to=element_type(target))


def test_bit_cast_between_packed_types():
    graph = Graph(26)
    signed = graph.BitCast(graph.Cast(graph.input([1, 15, 8]), to=TensorProto.UINT4), to=TensorProto.INT4)
    check_model(graph.build(graph.Cast(signed, to=TensorProto.INT64)), np.int64([1, -1, -8]), LEVELS)


def test_bit_cast_refuses_another_width():
    graph = Graph(26)
    with pytest.raises(sardonyx.Error, match="differ in width"):
        open_session(graph.build(graph.BitCast(graph.input([1.0]), to=TensorProto.INT64)))
