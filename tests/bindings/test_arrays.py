"""What `run` takes and what it gives."""

import gc
import sys
import tracemalloc
import types

import numpy as np
import pytest

import sardonyx
from tests.support import Graph

DTYPES = [
    "float16",
    "float32",
    "float64",
    "bool",
    "int8",
    "int16",
    "int32",
    "int64",
    "uint8",
    "uint16",
    "uint32",
    "uint64",
]
MATRIX = np.arange(12, dtype=np.float32).reshape(3, 4)


def identity(dtype, rank):
    """Returns a function that passes a value through a session."""
    graph = Graph()
    model = graph.build(graph.Identity(graph.input(np.zeros([1] * rank, dtype), dims=[None] * rank)))
    session = sardonyx.InferenceSession(model.data)
    return lambda value: session.run(None, {"input0": value})[0]


def unaligned(array):
    return np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("shape", [(), (5,), (2, 0), (2, 3, 4)])
def test_arrays_keep_type_shape_and_values(dtype, shape):
    array = np.arange(np.prod(shape)).astype(dtype).reshape(shape)
    np.testing.assert_array_equal(identity(dtype, len(shape))(array), array, strict=True)


@pytest.mark.parametrize(
    "array",
    [
        pytest.param(MATRIX.T, id="transposed"),
        pytest.param(MATRIX[::-1, ::2], id="stepped"),
        pytest.param(np.broadcast_to(MATRIX[0], (5, 4)), id="broadcast"),
        pytest.param(MATRIX.astype(">f4"), id="big-endian"),
        pytest.param(unaligned(MATRIX), id="unaligned"),
        pytest.param(np.frombuffer(MATRIX.tobytes(), np.float32).reshape(3, 4), id="read-only"),
        pytest.param(memoryview(MATRIX), id="buffer"),
    ],
)
def test_any_memory_layout_is_accepted(array):
    np.testing.assert_array_equal(identity(np.float32, 2)(array), np.asarray(array, np.float32), strict=True)


def test_both_spellings_of_int64_are_accepted():
    assert identity(np.int64, 1)(np.array([7], np.longlong)).tolist() == [7]


@pytest.mark.parametrize(
    ("dtype", "value"),
    [
        ("float32", [[0.5, 1], [2, 3]]),
        ("float32", 0.5),
        ("float32", np.float32(2)),
        ("float16", (1, 2)),
        ("int32", []),
        ("int64", [2**62 + 1]),
        ("uint8", [0, 255]),
        ("bool", [True, False]),
        ("float32", [np.inf, np.nan, 3.4028235e38, 1e-60]),
        ("float16", [-65519.0]),
        ("bfloat16", [1e38]),
        ("float8_e4m3fn", [448, -0.5]),
        ("int4", [-8, 7]),
        ("uint64", [2**64 - 1]),
        ("int8", [np.int64(-128), True]),
    ],
)
def test_lists_and_numbers_take_the_declared_type(dtype, value):
    expected = np.array(value, dtype)
    np.testing.assert_array_equal(identity(dtype, expected.ndim)(value), expected, strict=True)


@pytest.mark.parametrize(
    ("dtype", "value"),
    [
        ("int64", [0.5]),
        ("bool", [2]),
        ("int8", [300]),
        ("int8", [np.int64(128)]),
        ("uint8", [np.array(-1)]),
        ("int64", [2**63]),
        ("int4", [8]),
        ("float32", [1.0, -1e39]),
        ("complex64", [1e39j]),
        ("float16", [65520]),
        ("bfloat16", [3.4e38]),
        ("float8_e4m3fn", [500.0]),
        ("float32", [[1], [2, 3]]),
        ("float32", ["1"]),
        ("float32", None),
    ],
)
def test_a_value_that_the_declared_type_cannot_hold_is_refused(dtype, value):
    with pytest.raises(sardonyx.InvalidArgumentError, match="input0"):
        identity(dtype, 1)(value)


def test_a_contiguous_input_and_the_output_are_not_copied_into_numpy():
    through_session = identity(np.float32, 1)
    array = np.ones(1 << 20, np.float32)

    def numpy_peak(value):
        tracemalloc.start()
        through_session(value)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak

    assert numpy_peak(array) < array.nbytes / 100
    assert numpy_peak(array[::-1]) >= array.nbytes


def test_outputs_are_writable_and_share_memory_with_nothing():
    through_session = identity(np.float32, 2)
    first, second = through_session(MATRIX), through_session(MATRIX)
    del through_session
    gc.collect()

    first += 1
    np.testing.assert_array_equal(first, second + 1)
    np.testing.assert_array_equal(second, MATRIX)
    assert not np.shares_memory(second, MATRIX)


def test_a_run_keeps_no_reference_to_its_inputs(session):
    good, bad = np.ones((1, 3), np.float32), np.ones((1, 9), np.float32)
    counts = sys.getrefcount(good), sys.getrefcount(bad)
    session.run(None, {"input0": good})
    with pytest.raises(sardonyx.Error):
        session.run(None, {"input0": bad})
    assert (sys.getrefcount(good), sys.getrefcount(bad)) == counts


def test_outputs_come_in_the_order_asked_for(session, model):
    product, negation = (output.name for output in session.get_outputs())

    def widths(names):
        return [output.shape[1] for output in session.run(output_names=names, input_feed=model.feeds)]

    assert widths(None) == widths([]) == [4, 3]
    assert widths((negation, product)) == [3, 4]
    assert widths([negation]) == [3]


def test_the_feed_can_be_any_mapping(session, model):
    assert len(session.run(None, types.MappingProxyType(model.feeds))) == 2


@pytest.mark.parametrize("feed", [[MATRIX], {0: MATRIX}])
def test_a_feed_without_names_is_refused(session, feed):
    with pytest.raises(TypeError, match="input names"):
        session.run(None, feed)


def test_an_initializer_is_overridden_for_one_run_only():
    graph = Graph()
    model = graph.build(graph.input([1.0]) + graph.input_with_default([10.0]))
    session = sardonyx.InferenceSession(model.data)
    assert session.run(None, {**model.feeds, "constant0": [20]})[0].tolist() == [21]
    assert session.run(None, model.feeds)[0].tolist() == [11]
