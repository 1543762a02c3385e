"""Resize and the operators that sample images, with and without runs of adjacent channels."""

import numpy as np
import pytest

from tests.providers.cuda.device_checks import check_on_device
from tests.support import EXACT, Graph, Tolerance

TOLERANCES = {"float32": Tolerance(1e-5, 1e-5), "float16": Tolerance(2e-3, 2e-3)}


def channels_last(graph, shape, dtype="float32"):
    """An image of that shape whose channels are adjacent."""
    order = [0, *range(2, len(shape)), 1]
    stored = graph.input(graph.draw([shape[axis] for axis in order], dtype))
    return graph.Transpose(stored, perm=np.argsort(order).tolist())


@pytest.mark.parametrize("dtype", TOLERANCES)
@pytest.mark.parametrize("channels", [3, 16])
@pytest.mark.parametrize(
    "method",
    [
        {"mode": "nearest"},
        {"mode": "linear"},
        {"mode": "cubic", "exclude_outside": 1},
        {"mode": "linear", "antialias": 1},
    ],
    ids=str,
)
def test_resize(gpu, dtype, channels, method):
    graph = Graph(opset=19)
    x = channels_last(graph, (2, channels, 5, 17), dtype)
    # What lies between convolutions is channels-last.
    x = graph.Conv(x, np.ones((channels, 1, 1, 1), dtype), group=channels)
    resized = graph.Resize(x, None, None, [2, channels, 11, 6], **method)
    result = graph.Conv(resized, np.ones((channels, 1, 1, 1), dtype), group=channels)
    check_on_device(graph.build(result), TOLERANCES[dtype])
    assert ("Interpolate<8" in gpu.take_kernels()) == (channels == 16 and method["mode"] != "nearest")


@pytest.mark.parametrize("rounding", ["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"])
@pytest.mark.parametrize("mapping", ["half_pixel", "asymmetric", "align_corners"])
def test_nearest_neighbours_are_those_of_cpu_at_every_tie(rounding, mapping):
    graph = Graph(opset=19)
    x = graph.input(np.arange(210, dtype=np.int32))
    method = {"nearest_mode": rounding, "coordinate_transformation_mode": mapping}
    by_scales = [graph.Resize(x, None, [scale], **method) for scale in (0.3, 0.5, 1.1, 3.0)]
    by_sizes = [graph.Resize(x, None, None, [size], **method) for size in (1, 49, 140, 419, 1260)]
    check_on_device(graph.build(*by_scales, *by_sizes), EXACT)


@pytest.mark.parametrize("channels", [2, 9, 16])
@pytest.mark.parametrize("axes", [2, 3])
def test_grid_sample(channels, axes):
    graph = Graph(opset=20)
    x = graph.random_input(2, channels, *[5, 4, 3][:axes])
    grid = graph.random_input(2, *[2, 3, 2][:axes], axes)
    methods = [("linear", "zeros", 0), ("nearest", "border", 1), ("cubic", "reflection", 0)]
    results = [graph.GridSample(x, grid, mode=mode, padding_mode=edge, align_corners=on) for mode, edge, on in methods]
    check_on_device(graph.build(*results), TOLERANCES["float32"])


@pytest.mark.parametrize("channels", [6, 16])
def test_boxes_offsets_and_neighbouring_channels(channels):
    graph = Graph(opset=20)
    x = graph.random_input(2, channels, 6, 7)
    boxes, images = graph.input(np.float32([[0.5, 1, 6, 4], [-3, -2, 3, 9]])), graph.input([1, 0])
    offsets, mask = graph.random_input(2, 24, 5, 5), graph.random_input(2, 12, 5, 5)
    results = [
        *(graph.RoiAlign(x, boxes, images, output_height=2, output_width=3, mode=mode) for mode in ("avg", "max")),
        graph.DeformConv(x, graph.weights(4, channels, 2, 3), offsets, None, mask, offset_group=2),
        graph.AffineGrid(graph.random_input(2, 2, 3), [2, 1, 4, 5]),
        graph.Col2Im(
            graph.random_input(2, 12, 15), [5, 6], [2, 3], strides=[2, 1], dilations=[1, 2], pads=[1, 2, 0, 1]
        ),
        graph.LRN(x, size=4, alpha=0.5),
    ]
    assert check_on_device(graph.build(*results)) >= {"RoiAlign", "DeformedWindows", "AffineGrid", "Col2Im", "LRN"}


@pytest.mark.parametrize("dtype", TOLERANCES)
@pytest.mark.parametrize(
    ("image", "block", "windows", "attributes"),
    [
        ([9, 13], [4, 4], 6, {"strides": [4, 4]}),
        ([20], [3], 4, {"dilations": [6], "strides": [4], "pads": [3, 2]}),
        ([3, 4, 5], [2, 1, 3], 24, {}),
    ],
)
def test_col2im(dtype, image, block, windows, attributes):
    graph = Graph(opset=20)
    columns = graph.input(graph.draw.integers((2, 3 * np.prod(block), windows), -9, 9, dtype))
    check_on_device(graph.build(graph.Col2Im(columns, image, block, **attributes)), EXACT)


@pytest.mark.parametrize("channels", [2, 16])
def test_float16_is_sampled_without_casts(channels):
    graph = Graph(opset=20)
    x, grid = (graph.input(graph.draw(shape, "float16")) for shape in ((2, channels, 5, 4), (2, 3, 2, 2)))
    assert "Cast" not in check_on_device(graph.build(graph.GridSample(x, grid)), TOLERANCES["float16"])
