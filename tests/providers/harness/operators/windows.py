"""Convolutions, pooling and resizing."""

import numpy as np

from tests.providers.harness.operators.case_graph import CaseRegistry

cases = CaseRegistry()

# Channels, filters, window and attributes.
_CONVOLUTIONS = {
    "stem": (3, 16, (7, 7), {"strides": [2, 2]}),
    "wide_stem": (3, 72, (4, 4), {"strides": [4, 4], "pads": [0] * 4}),
    "patches": (6, 20, (3, 2), {"strides": [3, 2], "pads": [0] * 4}),
    "three_by_three": (32, 40, (3, 3), {}),
    "pointwise": (24, 56, (1, 1), {}),
    "strided_pointwise": (16, 8, (1, 1), {"strides": [2, 2]}),
    "odd_channels": (5, 7, (3, 2), {"strides": [1, 3]}),
    "uneven_padding": (8, 8, (3, 3), {"pads": [0, 2, 1, 0], "strides": [2, 1]}),
    "same_lower": (8, 8, (4, 4), {"auto_pad": "SAME_LOWER", "strides": [2, 2]}),
    "dilated": (8, 12, (3, 3), {"dilations": [2, 3]}),
    "grouped": (12, 18, (3, 3), {"group": 3}),
    "depthwise": (19, 19, (5, 5), {"group": 19, "strides": [2, 2]}),
    "even_depthwise": (22, 22, (7, 7), {"group": 22}),
    "depthwise_multiplier": (8, 16, (3, 3), {"group": 8}),
    "one_axis": (10, 16, (3,), {"strides": [2]}),
    "three_axes": (4, 6, (3, 1, 2), {}),
}
_ACTIVATIONS = {
    "relu": lambda graph, x: graph.Relu(x),
    "relu6": lambda graph, x: graph.Clip(x * graph.number(4), graph.number(0), graph.number(6)),
    "leaky_relu": lambda graph, x: graph.LeakyRelu(x, alpha=0.2),
    "swish": lambda graph, x: x * graph.Sigmoid(x),
    "hard_swish": lambda graph, x: graph.HardSwish(x),
}
_POOLS = {
    "padded": {"kernel_shape": [3, 3], "strides": [2, 2], "pads": [1, 1, 1, 1]},
    "rounded_up": {"kernel_shape": [3, 2], "strides": [2, 2], "ceil_mode": 1},
    "uneven_padding": {"kernel_shape": [3, 3], "strides": [3, 2], "pads": [0, 1, 2, 0], "ceil_mode": 1},
    "dilated": {"kernel_shape": [2, 3], "dilations": [2, 2]},
}
_RESIZES = {
    "nearest": {"mode": "nearest", "coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"},
    "linear": {"mode": "linear"},
    "aligned_corners": {"mode": "linear", "coordinate_transformation_mode": "align_corners"},
    "cubic": {"mode": "cubic"},
}


def _image(graph, channels, axes=2, **distribution):
    sides = [graph.vary(14, 9), 11, 5][:axes]
    return graph.tensor(graph.vary(2, 1), channels, *sides, **distribution)


@cases.add(_CONVOLUTIONS)
def convolution(graph, channels, filters, window, attributes):
    return graph.convolve(_image(graph, channels, len(window)), channels, filters, *window, **attributes)


@cases.add(_ACTIVATIONS, slack=2)
def convolution_epilogue(graph, activate):
    x = _image(graph, 16)
    return [
        activate(graph, graph.convolve(x, 16, 16, 3, 3)),
        activate(graph, graph.convolve(x, 16, 16, 3, 3) + x),
        activate(graph, graph.convolve(x, 16, 16, 1, 1)) + x,
        activate(graph, graph.convolve(x, 16, 16, 3, 3, group=16) + graph.tensor(1, 16, 1, 1)),
    ]


@cases.add({"dense": 1, "strided": 2})
def large_depthwise_convolution(graph, stride):
    """At the usual size it fills a large GPU, which then takes other kernels."""
    x = graph.tensor(graph.vary(2, 1), 96, 56, 55 * stride)
    return [graph.Relu(graph.convolve(x, 96, 96, 3, taps, group=96, strides=[1, stride])) for taps in (3, 5, 7)]


@cases.add()
def convolution_with_fed_weights(graph):
    """Weights that change from run to run must not be packed once."""
    return graph.Conv(_image(graph, 8), graph.tensor(12, 8, 3, 3, scale=0.1), graph.tensor(12))


@cases.add()
def convolution_of_views(graph):
    from_channels_last = graph.Transpose(graph.tensor(2, 9, 7, 11), perm=[0, 3, 1, 2])
    some_channels = graph.Slice(from_channels_last, [3], [11], [1])
    joined = graph.Concat(graph.convolve(some_channels, 8, 5, 3, 3), graph.convolve(some_channels, 8, 8, 1, 1), axis=1)
    return graph.Flatten(joined)


@cases.add({"plain": 1, "grouped": 2})
def transposed_convolution(graph, group):
    weights = graph.parameter(8, 3, 3, 4, fan_in=24)
    attributes = {"strides": [2, 2], "pads": [1, 0, 1, 2], "output_padding": [1, 0], "group": group}
    return graph.ConvTranspose(_image(graph, 8), weights, graph.parameter(3 * group), **attributes)


@cases.add(_POOLS)
def pooling(graph, attributes):
    """The values are negative, so padding with zeros would show in a maximum."""
    x = _image(graph, 13, offset=-4)
    averages = [graph.AveragePool(x, count_include_pad=counts_padding, **attributes) for counts_padding in (0, 1)]
    return [graph.MaxPool(x, **attributes), *averages]


@cases.add()
def pooling_of_many_channels(graph):
    x = _image(graph, 32, offset=-4)
    return [graph.MaxPool(x, **_POOLS["padded"]), graph.AveragePool(x, **_POOLS["padded"])]


@cases.add(types=["float32", "float16"])
def indices_of_maxima(graph):
    return graph.node("MaxPool", _image(graph, 5), outputs=2, **_POOLS["padded"])


@cases.add()
def squeeze_and_excite(graph):
    x = graph.convolve(_image(graph, 8), 8, 20, 1, 1)
    return [x * graph.Sigmoid(graph.convolve(graph.GlobalAveragePool(x), 20, 20, 1, 1)), graph.GlobalMaxPool(x)]


@cases.add(_RESIZES, ["float32", "float16"])
def resize(graph, attributes):
    x = graph.tensor(2, 5, 8, 12)
    by_scale = graph.Resize(x, None, np.float32([1, 1, 2, 2]), **attributes)
    return [by_scale, graph.Resize(x, None, None, [2, 5, 13, 7], **attributes)]
