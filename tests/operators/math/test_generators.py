"""Operators that make a tensor from attributes, sizes or bounds."""

import numpy as np
import pytest
from onnx import helper

from tests.support import ALL_TYPES, EXACT, Graph, check_model, check_node, element_type


@pytest.mark.parametrize(
    ("attributes", "expected"),
    [
        ({"value_float": 1.5}, np.float32(1.5)),
        ({"value_floats": [1.5, -2.0]}, np.float32([1.5, -2])),
        ({"value_int": 2**60 + 1}, np.int64(2**60 + 1)),
        ({"value_ints": [3]}, np.int64([3])),
        ({"value": np.array(2.5, np.float64)}, np.float64(2.5)),
        ({"value": np.zeros((0, 2), np.int32)}, np.zeros((0, 2), np.int32)),
    ],
)
def test_constant_attributes(attributes, expected):
    graph = Graph()
    check_model(graph.build(graph.Constant(**attributes)), expected, tolerance=EXACT)


@pytest.mark.parametrize("dtype", ALL_TYPES)
def test_constant_stored_raw_and_in_typed_fields(dtype, draw):
    data = draw((2, 3), dtype)
    typed = helper.make_tensor("typed", element_type(dtype), data.shape, data.flatten().tolist(), raw=False)
    graph = Graph()
    check_model(graph.build(graph.Constant(value=data), graph.Constant(value=typed)), [data, data], tolerance=EXACT)


@pytest.mark.parametrize("shape", [[], [0], [5], [2, 0, 3], [2, 3, 7]], ids=str)
def test_constant_of_shape_defaults_to_float_zeros(shape):
    check_node("ConstantOfShape", [shape], np.zeros(shape, np.float32))


@pytest.mark.parametrize("dtype", ALL_TYPES)
def test_constant_of_shape_types(dtype):
    fill = np.array([np.iinfo(dtype).max if "int" in dtype else 0.1], dtype)
    check_node("ConstantOfShape", [[3, 7]], np.full((3, 7), fill[0]), tolerance=EXACT, value=fill)


@pytest.mark.parametrize(
    ("start", "end"), [(None, None), (1, None), (None, -1), (-2, None), (1, 3), (3, 1), (-10, 10), (4, None), (None, 0)]
)
def test_shape_slices_like_python(start, end, draw):
    x = draw((2, 3, 0, 5))
    check_node("Shape", [x], np.int64(x.shape[start:end]), start=start, end=end)


@pytest.mark.parametrize("shape", [(), (1,), (3, 0), (2, 3, 4)], ids=str)
def test_shape_and_size(shape, draw):
    x = draw(shape, "uint8")
    check_node("Shape", [x], np.array(shape, np.int64), opset=7)
    check_node("Size", [x], np.int64(x.size), opset=7)


@pytest.mark.parametrize("dtype", ["int16", "int32", "int64", "float32", "float64"])
@pytest.mark.parametrize(
    "bounds", [(0, 5, 1), (1, 10, 3), (1, 11, 3), (10, 3, -2), (4, 4, 1), (5, 4, 2), (0, 5, -1)], ids=str
)
def test_range(bounds, dtype):
    check_node("Range", [np.array(bound, dtype) for bound in bounds], np.arange(*bounds).astype(dtype))


@pytest.mark.parametrize("bounds", [(2**60 + 1, 2**60 + 8, 3), (0, 2**60 + 1, 2**59)], ids=["values", "count"])
def test_int64_range_is_exact(bounds):
    check_node("Range", list(bounds), np.int64(range(*bounds)))


def test_float_range_does_not_accumulate_rounding():
    step = np.float32(0.1)
    check_node("Range", [0.0, 4999.95, step], np.arange(50_000, dtype=np.float32) * step)


def test_float16_range_advances_where_adding_one_would_not():
    bounds = [np.float16(2040), np.float16(2060), np.float16(1)]
    check_node("Range", bounds, np.arange(2040, 2060).astype(np.float16), opset=27, tolerance=EXACT)
