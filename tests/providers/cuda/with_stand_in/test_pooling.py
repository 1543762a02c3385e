"""Pooling agrees with `cpu`, in whole packs of channels and in single ones."""

import numpy as np
import pytest

import sardonyx
from tests.providers.cuda.device_checks import check_on_device, cpu_outputs, cuda_session
from tests.support import EXACT, Graph, Sampler, node_model

# name: (spatial sizes, attributes)
WINDOWS = {
    "stem": ((9, 8), {"kernel_shape": [3, 3], "strides": [2, 2], "pads": [1] * 4}),
    "dilated": ((7, 12), {"kernel_shape": [2, 5], "dilations": [3, 2], "pads": [1, 3, 0, 4]}),
    "rounded up": ((10,), {"kernel_shape": [4], "strides": [3], "pads": [1, 0], "ceil_mode": 1}),
    "3-D": ((4, 3, 5), {"kernel_shape": [2, 2, 3], "strides": [2, 1, 2], "pads": [1, 0, 1, 0, 1, 1]}),
    "shared by teams": ((7, 9), {"kernel_shape": [4, 7], "strides": [3, 2], "pads": [1, 2, 0, 3]}),
}

every_window = pytest.mark.parametrize("window", WINDOWS)
every_type = pytest.mark.parametrize("dtype", ["float32", "float16", "int8", "uint8"])


def images(window, channels, dtype):
    shape = (2, channels, *WINDOWS[window][0])
    if np.dtype(dtype).kind != "f":
        return Sampler().integers(shape, np.iinfo(dtype).min, np.iinfo(dtype).max, dtype)
    x = Sampler().integers(shape, -9, 9, dtype)
    x.flat[::53], x.flat[5::71], x.flat[7::31] = np.nan, np.inf, -np.inf
    return x


def lanes(channels, dtype):
    return 16 // np.dtype(dtype).itemsize if channels % 16 == 0 else 1


@every_window
@every_type
@pytest.mark.parametrize("channels", [3, 32])
def test_maxima(gpu, window, dtype, channels):
    check_on_device(node_model("MaxPool", [images(window, channels, dtype)], **WINDOWS[window][1]), EXACT)
    (kernel,) = (name for name in gpu.take_kernels().splitlines() if "MaxPooling" in name)
    assert f", {lanes(channels, dtype)}>" in kernel


@every_window
@every_type
@pytest.mark.parametrize("order", [0, 1])
def test_indices_of_maxima(window, dtype, order):
    model = node_model("MaxPool", [images(window, 3, dtype)], outputs=2, storage_order=order, **WINDOWS[window][1])
    assert check_on_device(model, EXACT) == {"MaxPoolWithIndices"}


@every_window
@pytest.mark.parametrize(("dtype", "channels"), [("float32", 16), ("float16", 16), ("float32", 3), ("float16", 3)])
@pytest.mark.parametrize(
    ("operator", "attributes"), [("AveragePool", {}), ("AveragePool", {"count_include_pad": 1}), ("LpPool", {})]
)
def test_sums(gpu, window, dtype, channels, operator, attributes):
    check_on_device(node_model(operator, [images(window, channels, dtype)], **attributes, **WINDOWS[window][1]))
    assert "SumPooling" in gpu.take_kernels()


@pytest.mark.parametrize("operator", ["MaxPool", "AveragePool"])
def test_a_long_window_is_shared_by_several_warps(operator):
    x = Sampler().integers((1, 8, 700), -999, 999, "float32")
    check_on_device(node_model(operator, [x], kernel_shape=[601], strides=[70], pads=[50, 0]))


@pytest.mark.parametrize("dtype", ["float16", "float32"])
@pytest.mark.parametrize("sizes", [(8,), (7, 6), (5, 4, 7)])
@pytest.mark.parametrize("output", ["implied", "of the input", "larger"])
def test_unpooling(dtype, sizes, output):
    """With an even size the indices count through the implied shape, whatever that of the output is."""
    sizes = sizes if output == "of the input" else [size // 2 * 2 for size in sizes]
    window = {"kernel_shape": [2] * len(sizes), "strides": [2] * len(sizes)}
    graph = Graph()
    maxima, indices = graph.node("MaxPool", graph.input(graph.draw((2, 3, *sizes), dtype)), outputs=2, **window)
    shape = None if output == "implied" else [2, 3, *(size + (output == "larger") for size in sizes)]
    assert "MaxUnpool" in check_on_device(graph.build(graph.MaxUnpool(maxima, indices, shape, **window)), EXACT)


@pytest.mark.parametrize("dtype", ["float32", "float16"])
@pytest.mark.parametrize("size", [(9, 11), (10, 12)], ids=["implied", "larger"])
@pytest.mark.parametrize("counted", [(9, 11), None], ids=["through_implied", "through_output"])
def test_unpooling_of_windows_that_overlap(dtype, size, counted):
    draw = Sampler()
    window = {"kernel_shape": [3, 3], "strides": [2, 2], "pads": [1] * 4}
    values, indices = cpu_outputs(node_model("MaxPool", [draw((2, 3, *(counted or size)))], outputs=2, **window))
    operands = [draw(values.shape, dtype), indices, [2, 3, *size]]
    check_on_device(node_model("MaxUnpool", operands, **window), EXACT)


def test_the_last_of_the_values_with_one_index_wins():
    draw = Sampler()
    operands = [draw((2, 3, 4, 5)), draw.integers((2, 3, 4, 5), 0, 40), [2, 3, 9, 10]]
    check_on_device(node_model("MaxUnpool", operands, 21, "constant weights", kernel_shape=[2, 2]), EXACT)


@pytest.mark.parametrize("index", [-1, 3, 2**40])
def test_unpooling_refuses_an_index_outside_the_output(index):
    model = node_model("MaxUnpool", [np.float32([[[1, 2]]]), [[[0, index]]]], kernel_shape=[2])
    with pytest.raises(sardonyx.Error, match=f"index {index} is out of range"):
        cuda_session(model.data).run(None, model.feeds)
