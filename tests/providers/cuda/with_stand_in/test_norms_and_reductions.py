"""Rows in registers and in parts, groups in either layout, and reductions and scans along every kind of axis."""

import numpy as np
import pytest

from tests.providers.cuda.device_checks import check_on_device
from tests.support import Graph, Sampler, Tolerance, node_model

FLOATS = ["float32", "float16"]

# (rows, length, launches): a thread, part of a warp, a warp, a block, and parts, each aligned and not.
ROWS = [(70, 3, 1), (37, 96, 1), (9, 197, 1), (5, 768, 1), (2, 3001, 1), (2, 16392, 3), (1, 16385, 3)]


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize(("rows", "length", "launches"), ROWS)
@pytest.mark.parametrize("operator", ["LayerNormalization", "RMSNormalization", "Softmax", "LogSoftmax"])
def test_rows(gpu, operator, rows, length, launches, dtype):
    draw = Sampler()
    parameters = {"LayerNormalization": 2, "RMSNormalization": 1}.get(operator, 0)
    operands = [draw((rows, length), dtype) + 3, *(draw((length,), dtype) for _ in range(parameters))]
    check_on_device(node_model(operator, operands, 23), Tolerance(2e-3, 1e-7) if operator == "Softmax" else None)
    assert gpu.launches == launches


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize(("rows", "length", "launches"), [(5, 96, 1), (3, 197, 1), (2, 16392, 3)])
@pytest.mark.parametrize("sum_is", ["unread", "read", "an output"])
@pytest.mark.parametrize("operator", ["LayerNormalization", "RMSNormalization"])
def test_a_normalization_adds_its_residual(gpu, operator, sum_is, rows, length, launches, dtype):
    graph = Graph(23)
    tokens_first = graph.Transpose(graph.input(graph.draw((rows, 2, length), dtype)), perm=[1, 0, 2])
    total = graph.input(graph.draw((rows, length), dtype)) + tokens_first
    earlier_reader = graph.ReduceMax(total, [0])
    y = graph.node(operator, total, graph.draw((length,), dtype))[0]
    model = graph.build(y, *{"unread": [], "read": [earlier_reader], "an output": [total]}[sum_is])

    assert check_on_device(model) - {"ReduceMax"} == {"AddNormalization"}
    assert gpu.launches == launches + (sum_is == "read")


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize(
    ("width", "first_column", "is_plain"), [(104, 0, True), (112, 8, True), (112, 3, False), (107, 0, False)]
)
def test_only_aligned_rows_take_the_plain_kernel(gpu, width, first_column, is_plain, dtype):
    graph = Graph(23)
    x = graph.Slice(graph.input(graph.draw((3, 13, width), dtype)), [first_column], [first_column + 104], [2])
    total = x + graph.input(graph.draw((3, 13, 104), dtype))
    check_on_device(graph.build(graph.LayerNormalization(total, *graph.draw((2, 104), dtype)), total))
    assert (gpu.launches, "PlainRowPass" in gpu.take_kernels()) == (1, is_plain)


def test_a_gain_that_is_computed_after_the_sum_leaves_it_apart():
    graph = Graph(23)
    total = graph.random_input(3, 8) + graph.random_input(3, 8)
    assert "Add" in check_on_device(graph.build(graph.LayerNormalization(total, graph.ReduceMax(total, [0]))))


@pytest.mark.parametrize("operator", ["Softmax", "LogSoftmax"])
def test_a_long_row_with_a_part_that_is_wholly_masked(operator):
    x = Sampler()((3, 9000))
    x[0, :8500] = x[1] = -np.inf
    x[2, 8999] = np.nan
    check_on_device(node_model(operator, [x]))


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("channels_last", [False, True])
@pytest.mark.parametrize(
    ("shape", "groups"), [((2, 80, 4, 4), 8), ((1, 6, 33, 37), 2), ((3, 5, 7, 1), 5), ((1, 32, 24, 25), 1)], ids=str
)
def test_groups(gpu, shape, groups, channels_last, dtype):
    graph = Graph(21)
    x = graph.draw(shape, dtype) + 8
    x = (
        graph.Transpose(graph.input(x.transpose(0, 2, 3, 1).copy()), perm=[0, 3, 1, 2])
        if channels_last
        else graph.input(x)
    )
    y = graph.GroupNormalization(x, graph.draw(shape[1:2], dtype), graph.draw(shape[1:2], dtype), num_groups=groups)
    model = graph.build(graph.Transpose(y, perm=[0, 2, 3, 1]) if channels_last else y)

    check_on_device(model)
    assert gpu.launches == (3 if channels_last or groups == 1 else 1)
    assert ("BandMoments" in gpu.take_kernels()) == channels_last


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize(("shape", "launches"), [((2, 7, 7, 72), 1), ((2, 56, 57, 32), 2), ((1, 9, 5, 3), 1)], ids=str)
@pytest.mark.parametrize("operator", ["GlobalAveragePool", "GlobalMaxPool"])
def test_pooling_of_channels_last_images(gpu, operator, shape, launches, dtype):
    graph = Graph()
    x = graph.Transpose(graph.input(graph.draw(shape, dtype)), perm=[0, 3, 1, 2])
    check_on_device(graph.build(*graph.node(operator, x)))
    assert (gpu.launches, "ColumnFold" in gpu.take_kernels()) == (launches, True)


@pytest.mark.parametrize("axes", [[0], [1], [2], [3], [0, 2], [1, 3], [0, 1, 2, 3]], ids=str)
def test_sums_of_a_transposed_tensor(gpu, axes):
    graph = Graph()
    x = graph.Transpose(graph.input(graph.draw((3, 10, 9, 12), "int32")), perm=[2, 3, 0, 1])
    check_on_device(graph.build(graph.ReduceSum(x, axes)))
    assert gpu.launches == 1


@pytest.mark.parametrize("dtype", ["float32", "float16", "int32"])
@pytest.mark.parametrize(("shape", "axis"), [((2, 40003), 1), ((3001, 11), 0)])
@pytest.mark.parametrize("last", [0, 1])
@pytest.mark.parametrize("operator", ["ArgMin", "ArgMax"])
def test_ties_between_the_parts_of_a_search(gpu, operator, last, shape, axis, dtype):
    x = Sampler().integers(shape, -300, 300).astype(dtype)
    check_on_device(node_model(operator, [x], axis=axis, select_last_index=last))
    assert gpu.launches == 2


@pytest.mark.parametrize("dtype", ["float32", "int64"])
@pytest.mark.parametrize(("exclusive", "reverse"), [(0, 0), (1, 1)])
@pytest.mark.parametrize(
    ("shape", "axis", "launches"), [((37, 50), 1, 1), ((2, 999), 1, 1), ((2, 17001), 1, 2), ((301, 40), 0, 2)]
)
def test_running_sums(gpu, shape, axis, launches, exclusive, reverse, dtype):
    x = Sampler().integers(shape, -9, 9).astype(dtype)
    model = node_model("CumSum", [x, np.int64(axis)], form="constant weights", exclusive=exclusive, reverse=reverse)
    check_on_device(model)
    assert gpu.launches == launches
