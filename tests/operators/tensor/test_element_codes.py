"""Operators that only move elements, on strings and on types smaller than a byte.

The expected result is that of ONNX Runtime on numbers, each of which then picks an element from a list.
"""

from typing import NamedTuple

import ml_dtypes
import numpy as np
import pytest

import sardonyx
from tests.support import Graph, check_model, check_node, node_model, open_session, reference_outputs

# In order, so that a word compares as its position does.
WORDS = np.array(["", "A", "a", "a word too long to lie inside a string object", "ab", "b", "é"], object)
PACKED = {
    "int4": [0, -8, 7, 1, -1, 3, 4],
    "uint4": [0, 15, 8, 1, 7, 3, 4],
    "float4_e2m1fn": [0, -6, 0.5, 1.5, -0.0, 3, 4],
    "float6_e2m3fn": [0, -7.5, 0.125, 1.375, -0.0, 3, 4],
    "int2": [0, -2, 1, -1, 1, -2, 0],
    "uint2": [0, 3, 1, 2, 1, 3, 0],
}


class Data(NamedTuple):
    """An operand that holds elements."""

    positions: np.ndarray


def data(*shape, start=1):
    count = int(np.prod(shape))
    return Data(((start + np.arange(count) ** 2 // 2) % len(WORDS)).reshape(shape).astype(np.float32))


def case(operator, *operands, outputs=1, **attributes):
    label = "-".join([operator, *(str(value) for value in attributes.values())])
    return pytest.param(operator, operands, outputs, attributes, id=label)


ANY_TYPE_CASES = [
    case("Flatten", data(3, 1, 3), axis=2),
    case("Identity", data(3)),
    case("Pad", data(3, 3), [1, 0, 0, 2]),
    case("Pad", data(3, 3), [1, 0, -1, 2], data(start=3), mode="constant"),
    case("Pad", data(3, 3), [1, 0, 0, 2], mode="reflect"),
    case("Reshape", data(3, 5), [5, -1]),
    case("Reshape", data(0, 5), [-1]),
    case("Squeeze", data(1, 3), [0]),
    case("TensorScatter", data(2, 1, 5, 3), data(2, 1, 2, 3, start=4), [1, 3]),
    case("Transpose", data(3, 5)),
    case("Unsqueeze", data(), [0]),
]
STRING_CASES = [
    case("CenterCropPad", data(4, 2), [2, 4]),
    case("Compress", data(3, 2), [True, False, True], axis=0),
    case("Concat", data(2, 1), data(2, 0), data(2, 3, start=4), axis=1),
    case("DepthToSpace", data(1, 4, 2, 1), blocksize=2),
    case("Expand", data(3, 1), [2, 1, 2]),
    case("Gather", data(4, 2), [[3, -1], [0, 1]]),
    case("GatherElements", data(2, 3), [[1, 0, 1]]),
    case("GatherND", data(2, 3), [[1, 2], [0, 0]]),
    case("GridSample", data(1, 1, 2, 2), [[[[-0.6, 0.6], [3.0, 0.0]]]], mode="nearest"),
    case("OneHot", [2, 0], 3, data(2, start=5), axis=-1),
    case("Resize", data(1, 1, 2, 3), None, [1.0, 1.0, 2.0, 0.7]),
    case("ReverseSequence", data(3, 2), [3, 2]),
    case("ScatterElements", data(2, 3), [[1, 0, 1]], data(1, 3, start=4)),
    case("ScatterElements", data(2, 3), [[1, 0, 1]], data(1, 3, start=2), reduction="max"),
    case("ScatterND", data(3, 2), [[2], [0]], data(2, 2, start=4)),
    case("Slice", data(4, 3), [3], [0], [0], [-2]),
    case("SpaceToDepth", data(1, 1, 2, 4), blocksize=2),
    case("Split", data(5), [2, 3], outputs=2),
    case("Tile", data(2, 1), [2, 3]),
    case("Trilu", data(3, 3)),
    case("Unique", data(12)),
    case("Where", [True, False], data(3, 1), data(2, start=4)),
]
CASE_FIELDS = ("operator", "operands", "outputs", "attributes")


def check_moves(elements, operator, operands, outputs, attributes):
    def pick(positions):
        return elements[positions.astype(int).ravel()].reshape(positions.shape)

    numbers = [each.positions if isinstance(each, Data) else each for each in operands]
    expected = reference_outputs(node_model(operator, numbers, 24, outputs=outputs, **attributes))
    picked = [pick(each.positions) if isinstance(each, Data) else each for each in operands]
    check_node(operator, picked, [pick(output) for output in expected], 25, **attributes)


@pytest.mark.parametrize(CASE_FIELDS, ANY_TYPE_CASES + STRING_CASES)
def test_strings_move_like_numbers(operator, operands, outputs, attributes):
    check_moves(WORDS, operator, operands, outputs, attributes)


@pytest.mark.parametrize("name", PACKED)
@pytest.mark.parametrize(CASE_FIELDS, ANY_TYPE_CASES)
def test_packed_elements_move_like_numbers(name, operator, operands, outputs, attributes):
    check_moves(np.array(PACKED[name], getattr(ml_dtypes, name)), operator, operands, outputs, attributes)


@pytest.mark.parametrize("name", PACKED)
def test_constant_of_shape_repeats_a_packed_element(name):
    value = np.array(PACKED[name][1:2], getattr(ml_dtypes, name))
    check_node("ConstantOfShape", [[3, 3]], np.tile(value, (3, 3)), 25, value=value)


def test_strings_are_compared_across_inputs():
    left, right = WORDS[[[1], [0], [6]]], WORDS[[6, 2, 0, 1]]
    check_node("Equal", [left, right], left == right)


def test_only_the_empty_string_is_zero():
    check_node("NonZero", [WORDS[[0, 3, 0, 1]]], np.array([[1, 3]]))


def test_strings_in_sequences_and_shapes():
    graph = Graph()
    words = graph.input(WORDS[1:].reshape(2, 3), ["rows", 3])
    columns = graph.SequenceErase(graph.SplitToSequence(words, axis=1), 1)
    joined = graph.ConcatFromSequence(columns, axis=0)
    check_model(graph.build(graph.Reshape(joined, graph.Unsqueeze(graph.Size(joined), [0])), graph.Shape(words)))


def test_an_index_out_of_range_names_the_node():
    model = node_model("Gather", [WORDS, [7]])
    with pytest.raises(sardonyx.InvalidArgumentError, match=r"Gather.*7"):
        open_session(model).run(None, model.feeds)


@pytest.mark.parametrize(
    ("operator", "operands", "attributes", "cause"),
    [
        ("Concat", [WORDS, [1]], {"axis": 0}, "input 1 is int64"),
        ("Gather", [[1, 2], WORDS], {}, "input 0 is int64"),
        ("Gather", [WORDS, WORDS], {}, "input 1 is string"),
        ("ScatterND", [WORDS, [[0]], WORDS[:1]], {"reduction": "mul"}, "needs numbers"),
        ("Resize", [WORDS, None, [2.0]], {"mode": "linear"}, "nearest"),
    ],
)
def test_strings_are_not_taken_for_numbers(operator, operands, attributes, cause):
    with pytest.raises(sardonyx.Error, match=cause):
        open_session(node_model(operator, operands, **attributes))
