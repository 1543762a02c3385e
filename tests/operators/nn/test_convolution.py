"""Conv in one to three dimensions."""

import math

import numpy as np
import pytest

from tests.operators.nn.windows import convolve
from tests.support import FLOATS, Sampler, check_node

# name: (input shape, weight shape, attributes)
CONVOLUTIONS = {
    "1-D": ((2, 3, 20), (4, 3, 5), {"pads": [2, 1], "strides": [2]}),
    "1-D depthwise causal": ((1, 18, 33), (18, 1, 4), {"group": 18, "pads": [3, 0]}),
    "3-D": ((1, 2, 5, 6, 7), (3, 2, 2, 3, 2), {"pads": [1, 0, 1, 0, 1, 1], "strides": [2, 1, 2]}),
    "3-D depthwise": ((2, 5, 4, 5, 6), (5, 1, 3, 3, 3), {"group": 5, "pads": [1] * 6}),
    "stem": ((1, 3, 37, 41), (33, 3, 7, 7), {"pads": [3] * 4, "strides": [2, 2]}),
    "patches": ((2, 3, 17, 16), (20, 3, 4, 4), {"strides": [4, 4], "kernel_shape": [4, 4]}),
    "3x3": ((2, 17, 14, 15), (35, 17, 3, 3), {"pads": [1] * 4}),
    "3x3 deep": ((1, 130, 7, 7), (66, 130, 3, 3), {"pads": [1] * 4}),
    "3x3 with whole vectors of channels": ((1, 32, 12, 12), (64, 32, 3, 3), {"pads": [1] * 4}),
    "3x3 on one pixel": ((1, 5, 1, 1), (7, 5, 3, 3), {"pads": [1] * 4}),
    "kernel as large as the image": ((3, 4, 5, 6), (7, 4, 5, 6), {}),
    "pointwise": ((2, 33, 7, 9), (49, 33, 1, 1), {}),
    "pointwise deep": ((1, 1100, 3, 3), (20, 1100, 1, 1), {}),
    "pointwise with strides": ((2, 8, 7, 8), (17, 8, 1, 1), {"strides": [2, 2]}),
    "pointwise with padding": ((1, 8, 3, 3), (5, 8, 1, 1), {"pads": [1, 0, 0, 2]}),
    "pointwise that keeps its size by stride and padding": (
        (1, 4, 3, 3),
        (5, 4, 1, 1),
        {"pads": [1] * 4, "strides": [2, 2]},
    ),
    "pointwise in groups": ((2, 12, 4, 5), (18, 4, 1, 1), {"group": 3}),
    "depthwise": ((2, 35, 13, 19), (35, 1, 3, 3), {"group": 35, "pads": [1] * 4}),
    "depthwise with strides": ((1, 32, 14, 15), (32, 1, 3, 3), {"group": 32, "pads": [0, 0, 1, 1], "strides": [2, 2]}),
    "depthwise wider than the image": ((1, 17, 2, 3), (17, 1, 7, 7), {"group": 17, "pads": [3] * 4}),
    "depthwise with dilations": ((1, 9, 9, 9), (9, 1, 3, 3), {"group": 9, "pads": [2] * 4, "dilations": [2, 2]}),
    "depthwise with a multiplier": ((1, 5, 6, 6), (15, 1, 3, 3), {"group": 5}),
    "depthwise with two filters each": ((2, 19, 9, 13), (38, 1, 3, 3), {"group": 19, "pads": [1] * 4}),
    "groups with one filter each": ((1, 12, 6, 6), (4, 3, 3, 3), {"group": 4}),
    "one channel and one filter": ((1, 1, 6, 40), (1, 1, 3, 2), {}),
    "padding wider than the kernel": ((1, 3, 4, 4), (5, 3, 2, 2), {"pads": [3, 0, 1, 4]}),
    "strides wider than the kernel": ((1, 3, 11, 12), (5, 3, 2, 2), {"strides": [3, 5]}),
    "dilations in many channels": ((1, 32, 21, 23), (32, 32, 3, 3), {"dilations": [2, 3], "pads": [2, 3, 2, 3]}),
    "dilations near the size": ((2, 32, 9, 10), (40, 32, 3, 3), {"dilations": [6, 12], "pads": [6, 12, 6, 12]}),
    "3-D in many channels": ((1, 32, 4, 5, 6), (33, 32, 2, 3, 3), {"strides": [2, 1, 1], "pads": [1] * 6}),
    "groups of four": ((2, 20, 9, 8), (20, 4, 3, 3), {"group": 5, "strides": [2, 1], "pads": [1] * 4}),
    "unequal dilations": ((1, 3, 11, 12), (5, 3, 3, 2), {"dilations": [2, 5]}),
    "same upper": ((1, 3, 6, 7), (4, 3, 2, 4), {"auto_pad": "SAME_UPPER"}),
    "same lower": ((1, 3, 6, 7), (4, 3, 2, 4), {"auto_pad": "SAME_LOWER"}),
    "same with strides": ((1, 3, 6, 7), (4, 3, 3, 3), {"auto_pad": "SAME_UPPER", "strides": [2, 2]}),
    "same with dilations": ((1, 3, 6, 7), (4, 3, 2, 3), {"auto_pad": "SAME_LOWER", "dilations": [3, 2]}),
    "same never pads by less than zero": ((1, 3, 8, 8), (4, 3, 1, 1), {"auto_pad": "SAME_UPPER", "strides": [4, 4]}),
    "valid": ((1, 3, 6, 7), (4, 3, 3, 3), {"auto_pad": "VALID", "strides": [2, 2]}),
    "empty batch": ((0, 3, 6, 7), (4, 3, 3, 3), {}),
}


def check_convolution(draw, input_shape, weight_shape, attributes, dtype="float32", with_bias=True, opset=21):
    x, weights = draw(input_shape, dtype), draw.weights(weight_shape, math.prod(weight_shape[1:]), dtype)
    bias = draw(weight_shape[:1], dtype) if with_bias else None
    check_node("Conv", [x, weights, bias], convolve(x, weights, bias, **attributes), opset, **attributes)


@pytest.mark.parametrize("case", CONVOLUTIONS)
def test_geometry(case, draw):
    check_convolution(draw, *CONVOLUTIONS[case])


@pytest.mark.parametrize("opset", [7, 22])
def test_opsets(opset, draw):
    check_convolution(draw, *CONVOLUTIONS["same with strides"], with_bias=False, opset=opset)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("case", ["1-D", "pointwise in groups", "depthwise with dilations"])
def test_types(case, dtype, draw):
    check_convolution(draw, *CONVOLUTIONS[case], dtype)


@pytest.mark.parametrize("group", [1, 5])
def test_nan_reaches_only_the_windows_that_cover_it(group, draw):
    x, weights = draw((2, 5, 6, 7)), draw((5, 5 // group, 3, 3))
    # The first pixel, and the two on either side of a row's end, are what a kernel reads in place of padding.
    x[0, 0, 0, 0] = x[0, 4, 3, 6] = x[1, 2, 3, 0] = np.nan
    attributes = {"group": group, "pads": [1] * 4}
    check_node("Conv", [x, weights], convolve(x, weights, **attributes), **attributes)


def random_convolution(draw):
    rank = draw.choice([1, 2, 2, 2, 2, 3])
    group, channels, filters = draw.choice(
        [
            (1, draw.choice([1, 3, 8, 15, 17]), draw.choice([1, 7, 16, 17, 33, 65])),
            (draw.integer(2, 4), draw.integer(1, 9), draw.integer(1, 18)),
            (draw.choice([3, 8, 16, 17, 33]), 1, 1),
        ]
    )
    kernel = [draw.choice([1, 2, 3, 3, 5] if rank < 3 else [1, 2, 3]) for _ in range(rank)]
    dilations = [draw.choice([1, 1, 1, 2]) for _ in range(rank)]
    attributes = {"group": group, "dilations": dilations, "strides": [draw.choice([1, 1, 2, 3]) for _ in range(rank)]}
    if draw.chance(0.25):
        attributes["auto_pad"] = draw.choice(["SAME_UPPER", "SAME_LOWER", "VALID"])
    else:
        attributes["pads"] = [draw.integer(0, 2) for _ in range(2 * rank)]
    spans = [(taps - 1) * dilation + 1 for taps, dilation in zip(kernel, dilations, strict=True)]
    sizes = [span + draw.integer(0, 24 // rank) for span in spans]
    return (draw.integer(1, 2), group * channels, *sizes), (group * filters, channels, *kernel), attributes


@pytest.mark.parametrize("seed", range(120))
def test_random_convolution(seed):
    draw = Sampler(seed)
    check_convolution(draw, *random_convolution(draw), with_bias=draw.chance(0.5))


@pytest.mark.parametrize(("taps", "pad", "stride"), [(1, 0, 1), (3, 1, 1), (2, 0, 2)])
def test_an_empty_signal_gives_an_empty_result(taps, pad, stride, draw):
    signal, window = draw((1, 2, 0)), {"pads": [pad, pad], "strides": [stride]}
    check_node("Conv", [signal, draw((4, 2, taps))], np.zeros((1, 4, 0), "float32"), **window)
    check_node("MaxPool", [signal], signal, kernel_shape=[taps], **window)
