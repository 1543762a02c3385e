"""Columns as files really hold them."""

import numpy as np
import pyarrow as pa
import pytest

import sardonyx
from sardonyx import NodeArg
from sardonyx._arrow_columns import to_column, to_input

IMAGES = np.arange(12, dtype=np.float32).reshape(2, 2, 3)


def read(column, type_name="float", shape=("batch", 2, 3)):
    return to_input(
        "pixels", pa.chunked_array([column[:1], column[1:]]), NodeArg("x", f"tensor({type_name})", [*shape])
    )


@pytest.mark.parametrize(
    "column",
    [
        pa.array(IMAGES.tolist()),
        pa.array(IMAGES.reshape(2, 6).tolist(), pa.large_list(pa.float64())),
        pa.array(IMAGES.astype(int).reshape(2, 6).tolist(), pa.list_(pa.uint8(), 6)),
        pa.FixedShapeTensorArray.from_numpy_ndarray(IMAGES),
    ],
    ids=["nested", "flat", "fixed integers", "tensor"],
)
def test_every_form_gives_the_same_tensor(column):
    np.testing.assert_array_equal(read(column), IMAGES, strict=True)


def test_a_plain_column_fits_a_vector_or_a_matrix_of_one_column():
    assert read(pa.array(["a", "é"]), "string", ["batch"]).tolist() == ["a", "é"]
    assert read(pa.array([1, 2], pa.int32()), "int64", ["batch", 1]).tolist() == [[1], [2]]


@pytest.mark.parametrize(
    ("values", "words"),
    [([[1], [2, 3]], "1 and of 2"), ([[1], None], "nulls"), ([[1], [None]], "nulls"), ([[1.5], [2]], "truncated")],
)
def test_what_is_no_tensor_of_the_type_is_refused_by_name(values, words):
    with pytest.raises(sardonyx.InvalidArgumentError, match=f"pixels.*{words}"):
        read(pa.array(values), "int64", ["batch", "length"])


@pytest.mark.parametrize(
    ("type_name", "values"),
    [("float", [1.0, -1e39]), ("float16", [1.0, 65520.0]), ("float16", [1, 70000]), ("float", ["1", "1e39"])],
)
def test_a_number_that_would_become_infinite_is_refused_by_name(type_name, values):
    with pytest.raises(sardonyx.InvalidArgumentError, match=r"pixels.*out of its range"):
        read(pa.array(values), type_name, ["batch"])


@pytest.mark.parametrize("type_name", ["double", "float", "float16"])
@pytest.mark.parametrize("text", [pa.string(), pa.large_string(), pa.binary(), pa.dictionary(pa.int32(), pa.string())])
def test_text_is_infinite_only_if_it_says_so(type_name, text):
    assert read(pa.array(["inf", "-Infinity", "1"], text), type_name, ["batch"]).tolist() == [np.inf, -np.inf, 1]
    with pytest.raises(sardonyx.InvalidArgumentError, match=r"pixels.*-1e400.*out of its range"):
        read(pa.array(["inf", "-1e400"], text), type_name, ["batch"])


@pytest.mark.parametrize(("type_name", "dtype"), [("float", np.float32), ("float16", np.float16)])
def test_infinities_and_numbers_that_only_round_are_kept(type_name, dtype):
    values = [np.inf, -np.inf, np.nan, 1e-60, 0.1, float(np.finfo(dtype).max) * (1 + 1e-9)]
    np.testing.assert_array_equal(read(pa.array(values), type_name, ["batch"]), np.array(values, dtype), strict=True)


def test_outputs_become_lists_and_maps():
    assert to_column("y", IMAGES, 2).to_pylist() == IMAGES.tolist()
    assert to_column("y", np.array(["a", "b"], object), 2).to_pylist() == ["a", "b"]
    assert to_column("y", [{1: 0.25, 2: 0.75}], 1).to_pylist() == [[(1, 0.25), (2, 0.75)]]


@pytest.mark.parametrize("output", [np.array(1.0), IMAGES, None])
def test_an_output_without_an_entry_for_each_row_is_refused(output):
    with pytest.raises(sardonyx.InvalidArgumentError, match="3 rows"):
        to_column("y", output, 3)
