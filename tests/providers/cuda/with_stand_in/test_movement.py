"""Copies in words and tiles, gathers, scatters and TopK, at sizes that take several blocks and launches."""

import numpy as np
import pytest

import sardonyx
from tests.providers.cuda.device_checks import check_on_device, cpu_outputs, cuda_session
from tests.support import EXACT, Graph, Sampler, assert_outputs_match, node_model

SIZES = ["uint8", "float16", "float32", "int64"]


def numbered(shape, dtype):
    """No two neighbours along any axis are equal."""
    return (np.arange(np.prod(shape)) * 7 % 251).reshape(shape).astype(dtype)


def check_exactly(model, *expected):
    assert_outputs_match(cuda_session(model.data).run(None, model.feeds), list(expected), EXACT)


def on_device(graph, array):
    """A view of an input would stay on the host."""
    return graph.Gather(graph.input(array[::-1].copy()), np.arange(len(array))[::-1].copy())


def constants_behind(operator, operands, **attributes):
    return node_model(operator, operands, form="constant weights", **attributes)


@pytest.mark.parametrize("dtype", SIZES)
@pytest.mark.parametrize(
    ("shape", "order"),
    [
        ((2, 3, 37, 29), (0, 2, 3, 1)),
        ((2, 37, 29, 3), (0, 3, 1, 2)),
        ((70, 101), (1, 0)),
        ((40, 2, 3, 67), (3, 2, 1, 0)),
        ((5, 3, 3, 7), (0, 3, 1, 2)),
        ((3, 9, 5, 16), (0, 2, 1, 3)),
    ],
)
def test_transposes(gpu, dtype, shape, order):
    x = numbered(shape, dtype)
    graph = Graph()
    check_exactly(graph.build(graph.Transpose(on_device(graph, x), perm=order)), x.transpose(order))
    assert gpu.launches == 2


@pytest.mark.parametrize("dtype", SIZES)
@pytest.mark.parametrize("start", [0, 1, 2, 4, 16])
def test_words_narrow_with_the_address_of_a_slice(gpu, dtype, start):
    x = numbered((21, 80), dtype)
    graph = Graph()
    check_exactly(graph.build(graph.Slice(on_device(graph, x), [start], [start + 48], [1])), x[:, start : start + 48])
    assert gpu.launches == 2


@pytest.mark.parametrize(("parts", "launches"), [(3, 1), (12, 1), (29, 3)])
@pytest.mark.parametrize("axis", [0, 1, 2])
def test_concat_takes_a_launch_for_twelve_inputs(gpu, parts, launches, axis):
    whole = numbered((6, 9, 32), "float16")
    inputs = [np.take(whole, np.arange(index, 6 * index % 31 + index), axis, mode="wrap") for index in range(parts)]
    check_exactly(node_model("Concat", inputs, axis=axis), np.concatenate(inputs, axis))
    assert gpu.launches == launches


def test_concat_of_inputs_that_lie_differently():
    graph = Graph()
    arrays = [numbered(shape, "float32") for shape in [(2, 3, 4, 5, 70), (2, 3, 4, 70, 9), (2, 4, 3, 70, 2)]]
    orders = [(0, 1, 2, 4, 3), (0, 1, 2, 3, 4), (0, 2, 1, 3, 4)]
    views = [graph.Transpose(graph.input(x), perm=order) for x, order in zip(arrays, orders, strict=True)]
    expected = np.concatenate([x.transpose(order) for x, order in zip(arrays, orders, strict=True)], 4)
    check_exactly(graph.build(graph.Concat(*views, axis=4)), expected)


@pytest.mark.parametrize("dtype", SIZES)
@pytest.mark.parametrize("mode", ["constant", "reflect", "edge", "wrap"])
def test_pad_of_whole_rows(dtype, mode):
    x = numbered((7, 9, 16), dtype)
    constant = {"constant_values": 5} if mode == "constant" else {}
    expected = np.pad(x, [(2, 1), (3, 4), (0, 0)], mode, **constant)
    check_exactly(constants_behind("Pad", [x, [2, 3, 0, 1, 4, 0], np.array(5, dtype)], mode=mode), expected)


@pytest.mark.parametrize(("shape", "repeats"), [((5, 16), (3, 9)), ((1, 3, 1), (4, 1, 5)), ((2,) * 7, (2,) * 7)])
def test_tile(shape, repeats):
    x = numbered(shape, "float16")
    check_exactly(constants_behind("Tile", [x, list(repeats)]), np.tile(x, repeats))


@pytest.mark.parametrize("dtype", SIZES)
@pytest.mark.parametrize("width", [1, 6, 384])
def test_embeddings(gpu, dtype, width):
    table, tokens = numbered((50, width), dtype), Sampler().integers((2, 23), -50, 49)
    check_exactly(node_model("Gather", [table, tokens]), table[tokens])
    assert gpu.launches == 1


@pytest.mark.parametrize("reduction", ["none", "add", "mul", "min", "max"])
@pytest.mark.parametrize("dtype", ["float64", "float32", "float16", "int8"])
def test_repeated_indices_apply_in_order(reduction, dtype):
    draw = Sampler()
    graph = Graph(opset=18)
    table, updates = graph.input(draw((11, 8), dtype)), graph.input(draw((70, 8), dtype))
    rows = graph.input(draw.integers((70, 1), -11, 9))
    results = [
        graph.ScatterND(table, rows, updates, reduction=reduction),
        graph.ScatterElements(table, graph.Expand(rows, [70, 8]), updates, reduction=reduction),
        graph.ScatterElements(table, graph.input(draw.integers((70, 8), 0, 10)), updates, reduction=reduction),
    ]
    check_on_device(graph.build(*results), EXACT)


def test_many_updates_are_merged_from_sorted_runs(gpu):
    draw = Sampler()
    table, indices, updates = draw((300,)), draw.integers((8300,), 0, 299), draw((8300,))
    expected = table.copy()
    np.add.at(expected, indices, updates)
    check_exactly(node_model("ScatterElements", [table, indices, updates], reduction="add"), expected)
    assert gpu.launches >= 5


@pytest.mark.parametrize("dtype", ["float64", "float32", "float16", "int64", "uint8"])
def test_scattered_means(dtype):
    draw = Sampler()
    table, updates = draw((11, 3), dtype), draw((70, 3), dtype)
    rows = draw.integers((70, 1), 2, 9)
    limits = np.finfo(dtype) if table.dtype.kind == "f" else np.iinfo(dtype)
    table[:2] = [[limits.max], [limits.min]]
    rows[:14, 0] = [0, 1] * 7
    updates[:14] = table[rows[:14, 0]]
    if table.dtype.kind == "f":
        updates[[0, 1, 2, 3], [1, 1, 2, 2]] = [-np.inf, np.nan, np.inf, np.inf]
    check_on_device(node_model("ScatterND", [table, rows, updates], 29, reduction="mean"))


def test_a_reduction_reports_an_index_out_of_range():
    model = node_model("ScatterND", [np.zeros(3, np.float32), [[1], [3]], np.ones(2, np.float32)], reduction="add")
    with pytest.raises(sardonyx.Error, match="index 3 is out of range"):
        cuda_session(model.data).run(None, model.feeds)


@pytest.mark.parametrize("largest", [0, 1])
@pytest.mark.parametrize(
    ("dtype", "shape", "axis", "count", "launches"),
    [
        ("float32", (70, 8), 1, 2, 1),
        ("float16", (2, 100, 3), 1, 100, 1),
        ("float32", (150_000,), 0, 50, 3),
        ("float16", (4100, 2), 0, 7, 2),
        ("int8", (2, 5000), 1, 200, 2),
        ("int64", (700,), 0, 1, 2),
        ("float64", (9000,), 0, 2100, 3),
        ("uint32", (4200,), 0, 4000, 3),
    ],
)
def test_top_k(gpu, dtype, shape, axis, count, launches, largest):
    draw = Sampler()
    x = draw(shape, dtype)
    if x.dtype.kind == "f":
        x.flat[draw.integers((12,), 0, x.size - 1)] = [np.nan, -np.nan, np.inf, -np.inf, 0.0, -0.0] * 2
    model = constants_behind("TopK", [x, [count]], outputs=2, axis=axis, largest=largest)
    check_exactly(model, *cpu_outputs(model))
    assert gpu.launches == launches


def test_top_k_of_equal_numbers_takes_the_first():
    x = np.tile(np.float32([0.0, -0.0]), 3000)
    check_exactly(constants_behind("TopK", [x, [300]], outputs=2), x[:300], np.arange(300))


def test_positions_along_an_axis_stay_on_the_device():
    draw = Sampler()
    graph = Graph(opset=24)
    x = graph.input(numbered((3, 6, 8), "float16"))
    results = [
        graph.OneHot(graph.input(draw.integers((3, 5), -9, 9)), np.int64(7), np.float32([2, 5]), axis=1),
        graph.ReverseSequence(x, graph.input([6, 0, 3]), batch_axis=0, time_axis=1),
        graph.TensorScatter(x, graph.input(draw((3, 4, 8), "float16")), graph.input([0, 5, 9]), mode="circular"),
    ]
    assert check_on_device(graph.build(*results), EXACT) == {"OneHot", "ReverseSequence", "TensorScatter"}


@pytest.mark.parametrize("dtype", ["float32", "float16"])
@pytest.mark.parametrize(("shape", "axis"), [((3, 37, 5), 1), ((70, 9), 1), ((2, 40_000), 1), ((3000, 4), 0)])
def test_hardmax(dtype, shape, axis):
    x = numbered(shape, dtype)
    x.flat[77] = np.nan
    check_on_device(node_model("Hardmax", [x], axis=axis), EXACT)


@pytest.mark.parametrize(
    ("equation", "left", "right"),
    [
        ("bhd,bhd->bh", (3, 7, 6), (3, 7, 6)),
        ("bqd,bd->bq", (2, 9, 768), (2, 768)),
        ("d,qd->q", (131,), (11, 131)),
        ("d,d", (9001,), (9001,)),
        ("qd,d->q", (3, 0), (0,)),
    ],
)
def test_einsum_with_a_vector(equation, left, right):
    draw = Sampler()
    operands = [draw(left), draw.weights(right, max(right[-1], 1))]
    assert "InnerProducts" in check_on_device(node_model("Einsum", operands, equation=equation))


def test_inner_products_do_not_depend_on_addresses():
    draw = Sampler()
    graph = Graph()
    x, vector = draw((5, 64)), graph.input(draw((64,)))
    rows = [graph.Slice(on_device(graph, np.pad(x, [(0, 0), (n, 4 - n)])), [n], [n + 64], [1]) for n in (0, 1)]
    model = graph.build(*(graph.Einsum(each, vector, equation="qd,d->q") for each in rows))
    np.testing.assert_array_equal(*cuda_session(model.data).run(None, model.feeds))
