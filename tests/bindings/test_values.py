"""Strings, narrow types, sequences, maps and optionals on their way into and out of `run`."""

import sys

import ml_dtypes
import numpy as np
import pytest

import sardonyx
from tests.support.passthrough import FLOAT, INT64, STRING, map_of, optional, passthrough_model, sequence, tensor

NARROW_TYPES = [
    "bfloat16",
    "float8_e4m3fn",
    "float8_e4m3fnuz",
    "float8_e5m2",
    "float8_e5m2fnuz",
    "float8_e8m0fnu",
    "float6_e2m3fn",
    "float6_e3m2fn",
    "float4_e2m1fn",
    "int4",
    "uint4",
    "int2",
    "uint2",
]
WORDS = [["naïve", ""], ["日本語", "a b"]]


def through(declared, value):
    session = sardonyx.InferenceSession(passthrough_model(declared).SerializeToString())
    return session.run(None, {"value0": value})[0]


@pytest.mark.parametrize(
    "source",
    [
        pytest.param(np.array(WORDS, object), id="objects"),
        pytest.param(np.array(WORDS), id="unicode"),
        pytest.param(np.array(WORDS, np.dtypes.StringDType()), id="variable-width"),
        pytest.param(np.char.encode(WORDS, "utf-8"), id="bytes"),
        pytest.param(np.array(WORDS, object).T.copy().T, id="transposed"),
        pytest.param(WORDS, id="lists"),
    ],
)
def test_strings_come_back_as_an_object_array(source):
    np.testing.assert_array_equal(through(tensor(STRING), source), np.array(WORDS, object), strict=True)


@pytest.mark.parametrize("source", ["alone", [], ["ends in nul\0"], ["not UTF-8: \udcff"]])
def test_unusual_strings_survive(source):
    assert through(tensor(STRING), source).tolist() == source


@pytest.mark.parametrize("name", NARROW_TYPES)
@pytest.mark.parametrize("shape", [(), (0,), (3, 5)])
def test_narrow_types_cross_as_ml_dtypes_arrays(name, shape):
    dtype = np.dtype(getattr(ml_dtypes, name))
    array = np.resize([1, -2, 0, -1, 3, 1, -1], shape).astype(np.int8).astype(dtype)
    result = through(tensor(dtype), array)
    assert result.dtype == dtype
    np.testing.assert_array_equal(result.astype(np.float32), array.astype(np.float32), strict=True)


@pytest.mark.parametrize(("dtype", "numbers"), [(ml_dtypes.bfloat16, [0.5, -3]), (ml_dtypes.int4, [-8, 7, 1])])
def test_lists_take_a_narrow_declared_type(dtype, numbers):
    assert through(tensor(dtype), numbers).tolist() == numbers


def test_a_narrow_type_without_ml_dtypes_names_the_package(monkeypatch):
    declared, array = tensor(ml_dtypes.bfloat16), np.ones(2, ml_dtypes.bfloat16)
    monkeypatch.setitem(sys.modules, "ml_dtypes", None)
    with pytest.raises(sardonyx.UnsupportedError, match=r"bfloat16.*ml-dtypes"):
        through(declared, array)


@pytest.mark.parametrize("declared", [sequence(tensor(FLOAT)), optional(sequence(tensor(FLOAT)))])
def test_a_sequence_is_a_list_of_new_arrays(declared):
    first = np.ones((2, 1), np.float32)
    members = through(declared, (first, [1, 2.5]))
    assert [(member.dtype, member.tolist()) for member in members] == [(FLOAT, [[1], [1]]), (FLOAT, [1, 2.5])]
    assert not np.shares_memory(members[0], first)


@pytest.mark.parametrize(
    ("declared", "value"),
    [
        (sequence(tensor(INT64)), []),
        (map_of(STRING, FLOAT), {"b": 0.5, "é": 2.0}),
        (map_of(INT64, STRING), {7: "seven", -1: ""}),
        (map_of(INT64, np.float64), {2**62: 0.1}),
        (map_of(STRING, INT64), {}),
        (sequence(map_of(INT64, FLOAT)), [{1: 0.25, 0: 0.75}, {}]),
        (optional(tensor(FLOAT)), None),
        (optional(tensor(FLOAT)), 1.5),
        (optional(sequence(tensor(FLOAT))), None),
    ],
)
def test_containers_keep_their_contents(declared, value):
    assert through(declared, value) == value


def test_an_optional_input_may_be_left_out():
    session = sardonyx.InferenceSession(passthrough_model(optional(tensor(FLOAT))).SerializeToString())
    assert session.run(None, {}) == [None]


@pytest.mark.parametrize(
    ("declared", "value", "cause"),
    [
        (tensor(STRING), np.ones(2), "strings.*float"),
        (tensor(STRING), ["a", None], "strings.*NoneType"),
        (tensor(STRING), ["\ud800"], "surrogates"),
        (tensor(ml_dtypes.int4), np.ones(2, np.int8), "int8.*int4"),
        (sequence(tensor(FLOAT)), np.ones(2, np.float32), "list.*ndarray"),
        (sequence(tensor(FLOAT)), [np.ones(2, np.float32), np.ones(2)], r"seq\(tensor\(float\)\)"),
        (map_of(INT64, FLOAT), [1], "dict.*list"),
        (map_of(INT64, FLOAT), {"a": 1.0}, "numbers"),
        (map_of(INT64, FLOAT), {1: [1.0, 2.0]}, "vectors"),
    ],
)
def test_a_value_of_the_wrong_kind_is_refused(declared, value, cause):
    with pytest.raises(sardonyx.InvalidArgumentError, match=f"value0.*{cause}"):
        through(declared, value)
