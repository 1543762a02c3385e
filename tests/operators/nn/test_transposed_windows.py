"""ConvTranspose, Col2Im and DeformConv."""

import numpy as np
import pytest

from tests.support import NUMBERS, check_node
from tests.support.peer_checks import check_like_evaluator, check_like_float32, check_like_runtime, check_node_refused

# name: (input shape, weight shape, attributes)
TRANSPOSED = {
    "plain": ((2, 3, 4, 5), (3, 4, 3, 2), {}),
    "vocoder": ((1, 16, 90), (16, 24, 16), {"strides": [8], "pads": [4, 4]}),
    "decoder": ((2, 20, 5, 6), (20, 19, 4, 4), {"strides": [2, 2], "pads": [1] * 4}),
    "3-D": ((1, 4, 3, 2, 4), (4, 3, 2, 3, 2), {"strides": [2, 1, 2], "pads": [0, 1, 0, 1, 0, 1]}),
    "strides leave gaps": ((1, 2, 3, 3), (2, 1, 2, 1), {"strides": [3, 4], "output_padding": [2, 1]}),
    "dilations": ((1, 2, 4, 4), (2, 3, 3, 2), {"dilations": [2, 3], "strides": [2, 2], "pads": [3, 0, 1, 2]}),
    "groups": ((2, 6, 3, 4), (6, 5, 3, 3), {"group": 3, "strides": [2, 1]}),
    "depthwise": ((1, 19, 4, 3), (19, 1, 4, 4), {"group": 19, "strides": [2, 2], "pads": [1] * 4}),
    "two filters a channel": ((1, 3, 5), (3, 2, 3), {"group": 3, "strides": [2]}),
    "output shape": ((1, 2, 3, 4), (2, 2, 3, 3), {"strides": [2, 2], "output_shape": [6, 6]}),
    "same upper": ((1, 2, 3, 4), (2, 2, 3, 4), {"strides": [2, 2], "auto_pad": "SAME_UPPER"}),
    "same lower": ((1, 2, 3, 4), (2, 2, 3, 4), {"strides": [2, 2], "auto_pad": "SAME_LOWER"}),
    "valid": ((1, 2, 3, 4), (2, 2, 3, 4), {"strides": [2, 2], "auto_pad": "VALID"}),
}


def transposed_operands(case, draw):
    shape, weights, attributes = TRANSPOSED[case]
    bias = draw([weights[1] * attributes.get("group", 1)])
    return [draw(shape), draw.weights(weights, weights[0]), bias], attributes


@pytest.mark.parametrize("case", TRANSPOSED)
def test_conv_transpose(case, draw):
    operands, attributes = transposed_operands(case, draw)
    check_like_runtime("ConvTranspose", operands, **attributes)
    check_like_runtime("ConvTranspose", operands[:2], **attributes)


@pytest.mark.parametrize("dtype", ["float16", "float64"])
def test_conv_transpose_types(dtype, draw):
    operands, attributes = transposed_operands("groups", draw)
    check_like_float32("ConvTranspose", operands, dtype, **attributes)


@pytest.mark.parametrize(("shape", "length"), [((0, 2, 3), 5), ((1, 0, 3), 5), ((1, 2, 0), 2)])
def test_conv_transpose_of_nothing_is_its_bias(shape, length, draw):
    bias = draw([4])
    expected = np.broadcast_to(bias[:, None], (shape[0], 4, length))
    check_node("ConvTranspose", [draw(shape), draw((shape[1], 4, 3)), bias], expected)


# name: (input shape, image, block, attributes)
COLUMNS = {
    "overlapping": ((2, 12, 12), [4, 6], [2, 3], {}),
    "pads, strides, dilations": (
        (1, 4, 12),
        [5, 6],
        [2, 2],
        {"pads": [1, 0, 1, 0], "strides": [2, 1], "dilations": [2, 2]},
    ),
    "1-D": ((1, 6, 3), [8], [3], {"strides": [2]}),
    "3-D": ((1, 8, 18), [3, 3, 4], [2, 1, 2], {}),
}


@pytest.mark.parametrize("case", COLUMNS)
def test_col2im(case, draw):
    shape, image, block, attributes = COLUMNS[case]
    check_like_runtime("Col2Im", [draw(shape), image, block], **attributes)


@pytest.mark.parametrize("dtype", NUMBERS)
def test_col2im_types(dtype):
    columns = np.array([[[1, 2], [3, 4]]], dtype)
    check_node("Col2Im", [columns, [3], [2]], np.array([[[1, 5, 4]]], dtype))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("optional_inputs", [0, 2])
def test_deform_conv(optional_inputs, dtype, draw):
    attributes = {"group": 2, "offset_group": 2, "pads": [1, 0, 0, 0], "strides": [2, 1], "dilations": [1, 2]}
    shapes = [(2, 4, 4, 4), (2, 2, 2, 2), (2, 16, 2, 2), (2,), (2, 8, 2, 2)]
    operands = [draw(shape, dtype) for shape in shapes[: 3 + optional_inputs]]
    if dtype == "float32":
        check_like_evaluator("DeformConv", operands, **attributes)
    else:
        check_like_float32("DeformConv", operands, dtype, **attributes)


def test_deform_conv_with_whole_offsets_is_a_shifted_conv():
    x = np.array([[[1, 2, 3, 4]]], np.float32)
    weights = np.array([[[1, 10]]], np.float32)
    check_node("DeformConv", [x, weights, np.ones((1, 2, 3), np.float32)], np.array([[[32, 43, 4]]], np.float32))


@pytest.mark.parametrize(
    ("operator", "operands", "attributes", "message"),
    [
        ("ConvTranspose", [(1, 3, 4), (2, 2, 3)], {}, "3 channels"),
        ("ConvTranspose", [(1, 3, 4), (3, 2, 3)], {"group": 2}, "2 groups"),
        ("ConvTranspose", [(1, 3, 4), (3, 2, 3), (3,)], {}, "bias"),
        ("ConvTranspose", [(1, 3, 4), (3, 2, 3)], {"pads": [4, 4]}, "exceed"),
        ("ConvTranspose", [(1, 3, 4), (3, 2, 3)], {"strides": [0]}, "strides"),
        ("Col2Im", [(1, 4, 5), [3, 3], [2, 2]], {}, "5 blocks"),
        ("Col2Im", [(1, 5, 4), [3, 3], [2, 2]], {}, "5 rows"),
        ("Col2Im", [(1, 4, 4), [3, 3], [2, 0]], {}, "size 0"),
        ("DeformConv", [(1, 1, 3, 3), (1, 1, 2, 2), (1, 8, 2, 3)], {}, "offsets"),
        ("DeformConv", [(1, 1, 3, 3), (1, 1, 2, 2), (1, 8, 2, 2), (1,), (1, 3, 2, 2)], {}, "mask"),
    ],
)
def test_bad_input(operator, operands, attributes, message, draw):
    arrays = [draw(operand) if isinstance(operand, tuple) else operand for operand in operands]
    check_node_refused(operator, arrays, message, **attributes)


def test_col2im_concatenates_strings_in_the_order_of_the_taps():
    columns = np.array([[["a", "b"], ["c", "d"], ["e", "f"]]], object)
    check_node("Col2Im", [columns, [4], [3]], np.array([[["a", "bc", "de", "f"]]], object))
    check_node("Col2Im", [columns[:, :1], [3], [1]], np.array([[["a", "", "b"]]], object), strides=[2])
    check_node_refused("Col2Im", [columns, [5], [3]], "2 blocks")
