"""Operators that build a tensor from copies of others: Concat, Tile, Pad and Trilu."""

import numpy as np
import pytest

from tests.support import ALL_TYPES, EXACT, Graph, check_model, check_node


@pytest.mark.parametrize(
    ("shapes", "axis"),
    [
        pytest.param([(2, 3)], 0, id="one operand"),
        pytest.param([(2, 3), (1, 3)], 0, id="first axis"),
        pytest.param([(2, 1, 4), (2, 3, 4), (2, 2, 4)], -2, id="middle axis"),
        pytest.param([(5, 1), (5, 17), (5, 2)], -1, id="last axis"),
        pytest.param([(2, 0), (2, 3), (2, 0)], 1, id="empty operands"),
        pytest.param([(0, 2), (0, 3)], 1, id="empty result"),
        pytest.param([(2, 1)] * 20, 1, id="many operands"),
        pytest.param([(3, 40, 257), (3, 61, 257)], 1, id="enough for two threads"),
    ],
)
def test_concat(shapes, axis, draw):
    operands = [draw(shape) for shape in shapes]
    check_node("Concat", operands, np.concatenate(operands, axis), tolerance=EXACT, axis=axis)


@pytest.mark.parametrize("axis", [0, 1])
def test_concat_of_computed_values_that_are_used_again(axis, draw):
    x = draw((3, 5))
    graph = Graph()
    value = graph.input(x)
    negated, magnitude = -value, graph.Abs(value)
    inner = graph.Concat(negated, value, negated, axis=axis)
    outer = graph.Concat(magnitude, inner, axis=axis)
    expected = [np.maximum(np.concatenate([abs(x), -x, x, -x], axis), 0), -x + abs(x), abs(x)]
    check_model(graph.build(graph.Relu(outer), negated + magnitude, magnitude), expected)


@pytest.mark.parametrize(
    ("shape", "repeats"),
    [
        ((3,), [4]),
        ((2, 3), [1, 1]),
        ((2, 3), [3, 2]),
        ((2, 1, 3), [1, 5, 2]),
        ((2, 3), [0, 2]),
        ((0, 3), [2, 2]),
        ((), []),
    ],
    ids=str,
)
def test_tile(shape, repeats, draw):
    x = draw(shape)
    check_node("Tile", [x, repeats], np.tile(x, repeats), tolerance=EXACT)


def onnx_pads(widths):
    """ONNX lists every beginning and then every end, where NumPy has a pair for each axis."""
    return [before for before, _ in widths] + [after for _, after in widths]


@pytest.mark.parametrize("mode", ["constant", "reflect", "edge", "wrap"])
@pytest.mark.parametrize(
    "widths",
    [
        pytest.param([(0, 0), (0, 0), (0, 0)], id="nothing"),
        pytest.param([(0, 0), (0, 0), (2, 3)], id="last axis"),
        pytest.param([(1, 0), (0, 0), (0, 0)], id="first axis"),
        pytest.param([(1, 2), (3, 0), (1, 4)], id="every axis"),
        pytest.param([(0, 0), (9, 5), (6, 11)], id="wider than the data"),
    ],
)
def test_pad_modes(widths, mode, draw):
    x = draw((3, 4, 5))
    check_node("Pad", [x, onnx_pads(widths)], np.pad(x, widths, mode), tolerance=EXACT, mode=mode)


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_pad_with_attributes(dtype, draw):
    x, widths = draw((2, 3), dtype), [(1, 0), (1, 2)]
    check_node("Pad", [x], np.pad(x, widths, constant_values=1.5), opset=10, pads=onnx_pads(widths), value=1.5)
    check_node("Pad", [x], np.pad(x, widths, "reflect"), opset=7, pads=onnx_pads(widths), mode="reflect")


def test_negative_pads_remove_elements(draw):
    x = draw((4, 5))
    check_node("Pad", [x, [-1, 0, -2, -1]], x[1:2, :4])
    check_node("Pad", [x, [-1, 2, 1, -3]], np.pad(x[1:, :2], [(0, 1), (2, 0)]))
    check_node("Pad", [x, [0, -2, 0, 2]], np.pad(x[:, 2:], [(0, 0), (0, 2)], "edge"), mode="edge")
    check_node("Pad", [x, [-4, 0, 0, 0]], x[:0])


@pytest.mark.parametrize("axes", [np.int64([2, 0]), np.int32([-1, -3])], ids=["int64", "negative int32"])
def test_pad_on_chosen_axes(axes, draw):
    x = draw((2, 3, 4))
    check_node("Pad", [x, [1, 2, 3, 0], None, axes], np.pad(x, [(2, 0), (0, 0), (1, 3)]))


def test_pad_of_an_empty_tensor_is_all_fill(draw):
    check_node("Pad", [draw((0, 2)), [1, 0, 2, 1], 7.0], np.full((3, 3), 7, np.float32))


def test_pad_keeps_all_bits_of_an_int64_fill():
    check_node("Pad", [np.int64([1]), [1, 0], 2**60 + 1], np.int64([2**60 + 1, 1]))


@pytest.mark.parametrize("upper", [0, 1])
@pytest.mark.parametrize("diagonal", [None, 1, -2, 9, -9, 2**63 - 1, -(2**63)])
def test_trilu(diagonal, upper, draw):
    x = draw((2, 4, 5))
    triangle = np.triu if upper else np.tril
    check_node("Trilu", [x, diagonal], triangle(x, np.clip(diagonal or 0, -9, 9)), tolerance=EXACT, upper=upper)


@pytest.mark.parametrize("shape", [(1, 1), (6, 2), (0, 3), (2, 3, 0)], ids=str)
def test_trilu_writes_zeros_over_infinities(shape):
    x = np.full(shape, -np.inf, np.float32)
    check_node("Trilu", [x], np.triu(x))


@pytest.mark.parametrize("dtype", ALL_TYPES)
def test_types(dtype, draw):
    x, fill = draw((3, 5), dtype), np.array(3).astype(dtype)
    graph = Graph()
    value = graph.input(x)
    model = graph.build(
        graph.Concat(value, x, axis=1), graph.Tile(value, [2, 2]), graph.Pad(value, [1] * 4, fill), graph.Trilu(value)
    )
    expected = [np.hstack([x, x]), np.tile(x, (2, 2)), np.pad(x, 1, constant_values=fill), np.triu(x)]
    check_model(model, expected, tolerance=EXACT)
